//! Checks an imported column, because producers pass on bytes that are not UTF-8.
//!
//! Arrow's own `validate_full` names no row of the column, and does not use vector code.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;
use simdutf8::basic::from_utf8;

/// A row, and what is wrong with it.
type Flaw = (usize, &'static str);

/// A view holds a string of up to this many bytes itself.
const MAX_INLINE: usize = 12;

/// About how many bytes checking `chunk` reads.
pub fn size(chunk: &ArrayRef) -> usize {
    match chunk.data_type() {
        DataType::Utf8 => chunk.as_string::<i32>().value_data().len(),
        DataType::LargeUtf8 => chunk.as_string::<i64>().value_data().len(),
        DataType::Utf8View => chunk.as_string_view().lengths().map(|length| length as usize).sum(),
        _ => 0,
    }
}

/// The first row that is neither null nor a string.
pub fn first_flaw(chunks: &[ArrayRef]) -> Option<Flaw> {
    let mut first_row = 0;
    for chunk in chunks {
        let flaw = match chunk.data_type() {
            DataType::Utf8 => in_offsets(chunk.as_string::<i32>()),
            DataType::LargeUtf8 => in_offsets(chunk.as_string::<i64>()),
            DataType::Utf8View => in_views(chunk.as_string_view()),
            _ => None,
        };
        if let Some((row, flaw)) = flaw {
            return Some((first_row + row, flaw));
        }
        first_row += chunk.len();
    }
    None
}

fn in_offsets<O: OffsetSizeTrait>(array: &GenericStringArray<O>) -> Option<Flaw> {
    let offsets = array.value_offsets();
    let bytes = |from: usize, to: usize| {
        array.value_data().get(offsets[from].to_usize()?..offsets[to].to_usize()?)
    };
    // Rows are valid if all their bytes are, and each starts where a character does.
    let is_sound = offsets.is_sorted()
        && bytes(0, array.len()).and_then(|all| from_utf8(all).ok()).is_some_and(|all| {
            offsets.iter().all(|&offset| all.is_char_boundary((offset - offsets[0]).as_usize()))
        });
    if is_sound { None } else { in_rows(array, |row| bytes(row, row + 1)) }
}

fn in_views(array: &StringViewArray) -> Option<Flaw> {
    in_rows(array, |row| {
        let view = &array.views()[row];
        let [length, _prefix, buffer, start] =
            bytemuck::cast::<u128, [u32; 4]>(*view).map(|field| field as usize);
        if length <= MAX_INLINE {
            return Some(&bytemuck::bytes_of(view)[size_of::<u32>()..][..length]);
        }
        array.data_buffers().get(buffer)?.get(start..start + length)
    })
}

/// A null row's bytes may be anything, and are never read.
fn in_rows<'a>(array: &impl Array, bytes: impl Fn(usize) -> Option<&'a [u8]>) -> Option<Flaw> {
    (0..array.len()).filter(|&row| array.is_valid(row)).find_map(|row| match bytes(row) {
        None => Some((row, "lies outside the column's data")),
        Some(bytes) => from_utf8(bytes).is_err().then_some((row, "is not valid UTF-8")),
    })
}
