//! The rows of an imported column. Producers pass on bytes that are not UTF-8, so each is checked.
//!
//! Arrow's own `validate_full` names no row, uses no vector code, and cannot be shared between the
//! threads that go on to read the rows.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, GenericStringArray, OffsetSizeTrait, StringViewArray};
use arrow_schema::DataType;
use pyo3::prelude::*;

use super::arrow_import::invalid;
use crate::batch;

/// A view holds a string of up to this many bytes itself.
const MAX_INLINE: usize = 12;

/// The bytes of each row that is not null.
pub struct Rows<'a>(Vec<Option<&'a [u8]>>);

impl<'a> Rows<'a> {
    /// The rows of these chunks, each of one of the three string types or of the null type.
    pub fn of(chunks: &'a [ArrayRef]) -> PyResult<Self> {
        let mut rows = Self(Vec::with_capacity(chunks.iter().map(Array::len).sum()));
        for chunk in chunks {
            match chunk.data_type() {
                DataType::Utf8 => rows.add(chunk.as_string::<i32>(), at_offset),
                DataType::LargeUtf8 => rows.add(chunk.as_string::<i64>(), at_offset),
                DataType::Utf8View => rows.add(chunk.as_string_view(), in_view),
                _ => {
                    rows.0.resize(rows.0.len() + chunk.len(), None);
                    Ok(())
                }
            }?;
        }
        Ok(rows)
    }

    /// A null row's bytes may be anything, and are never read.
    fn add<A: Array>(
        &mut self,
        chunk: &'a A,
        bytes: impl Fn(&'a A, usize) -> Option<&'a [u8]>,
    ) -> PyResult<()> {
        let nulls = chunk.nulls();
        for row in 0..chunk.len() {
            let outside =
                || invalid(format!("row {} lies outside the column's data", self.0.len()));
            let is_valid = nulls.is_none_or(|nulls| nulls.is_valid(row));
            let bytes = is_valid.then(|| bytes(chunk, row).ok_or_else(outside)).transpose()?;
            self.0.push(bytes);
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// How many bytes each row of a run has.
    pub fn lengths(&self, run: Range<usize>) -> impl Iterator<Item = usize> {
        self.0[run].iter().map(|row| row.map_or(0, <[u8]>::len))
    }

    /// Cuts them into runs of about this `weight`.
    pub fn runs(&self, weight: usize) -> Vec<Range<usize>> {
        batch::runs(self.lengths(0..self.len()).map(batch::weight), weight)
    }

    /// Whether a row is not null.
    pub fn has(&self, row: usize) -> bool {
        self.0[row].is_some()
    }

    /// The text of a row.
    pub fn text(&self, row: usize) -> PyResult<Option<&'a str>> {
        let text = self.0[row].map(simdutf8::basic::from_utf8).transpose();
        text.map_err(|_| invalid(format!("row {row} is not valid UTF-8")))
    }
}

fn at_offset<O: OffsetSizeTrait>(array: &GenericStringArray<O>, row: usize) -> Option<&[u8]> {
    let offsets = array.value_offsets();
    array.value_data().get(offsets[row].to_usize()?..offsets[row + 1].to_usize()?)
}

fn in_view(array: &StringViewArray, row: usize) -> Option<&[u8]> {
    let view = &array.views()[row];
    let [length, _prefix, buffer, start] =
        bytemuck::cast::<u128, [u32; 4]>(*view).map(|field| field as usize);
    if length <= MAX_INLINE {
        return Some(&bytemuck::bytes_of(view)[size_of::<u32>()..][..length]);
    }
    array.data_buffers().get(buffer)?.get(start..start + length)
}
