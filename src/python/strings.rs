//! Python strings, read in place and made without a detour through UTF-8.

#![allow(unsafe_code)]

use std::ops::Range;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::types::string::PyStringData;

use crate::text::{Buffer, Input, Short, Text, Unit};
use crate::with_units;

/// The string's own buffer, to be parsed. An ASCII one is UTF-8 too, which `serde_json` can read.
#[inline]
pub fn input<'a>(string: &'a Bound<PyString>) -> PyResult<Input<'a>> {
    as_ascii(string).map_or_else(|| view(string).map(Input::from), |text| Ok(text.into()))
}

/// The string's own buffer. Unlike `to_str`, this attaches no UTF-8 copy to the string.
#[inline]
pub fn view<'a>(string: &'a Bound<PyString>) -> PyResult<Text<'a>> {
    // SAFETY: `data` decodes a C bit field, whose layout PyO3 matches on the platforms that we
    // build for, and the tests read every width. The buffer is immutable while it is borrowed.
    Ok(match unsafe { string.data() }? {
        PyStringData::Ucs1(bytes) => Text::Latin1(bytemuck::cast_slice(bytes)),
        PyStringData::Ucs2(units) => Text::Ucs2(units),
        PyStringData::Ucs4(units) => Text::Ucs4(units),
    })
}

/// The text of a string, if it is ASCII.
#[inline]
fn as_ascii<'a>(string: &'a Bound<PyString>) -> Option<&'a str> {
    // SAFETY: as in `view`. Only an ASCII string has its characters directly after the shortest
    // header, and ASCII is UTF-8. The flag that says so cannot be read from Python 3.14 on.
    unsafe {
        let start = after_header(string.as_ptr());
        (ffi::PyUnicode_DATA(string.as_ptr()).cast() == start)
            .then(|| str::from_utf8_unchecked(std::slice::from_raw_parts(start, length(string))))
    }
}

/// The text of a plain ASCII string, to match against known words. Anything else gives none.
#[inline]
pub fn ascii<'a>(object: &'a Bound<PyAny>) -> &'a [u8] {
    object.cast_exact().ok().and_then(as_ascii).unwrap_or_default().as_bytes()
}

/// How many characters a string has. No Python code runs, even for a subclass.
#[inline]
pub fn length(string: &Bound<PyString>) -> usize {
    // SAFETY: it is a live string.
    unsafe { ffi::PyUnicode_GET_LENGTH(string.as_ptr()) }.cast_unsigned()
}

/// Whether two strings have the same text. No Python code runs, even for a subclass.
#[inline]
pub fn are_equal(one: &Bound<PyString>, other: &Bound<PyString>) -> bool {
    length(one) == length(other) && have_same_units(one, other)
}

#[inline(never)]
fn have_same_units(one: &Bound<PyString>, other: &Bound<PyString>) -> bool {
    if let (Some(one), Some(other)) = (as_ascii(one), as_ascii(other)) {
        return one == other;
    }
    // Equal strings always have the same width.
    match (view(one), view(other)) {
        (Ok(Text::Latin1(one)), Ok(Text::Latin1(other))) => {
            bytemuck::cast_slice::<_, u8>(one) == bytemuck::cast_slice::<_, u8>(other)
        }
        (Ok(Text::Ucs2(one)), Ok(Text::Ucs2(other))) => one == other,
        (Ok(Text::Ucs4(one)), Ok(Text::Ucs4(other))) => one == other,
        _ => false,
    }
}

/// A new string.
#[inline]
pub fn new<'py, U: Unit>(py: Python<'py>, units: &[U]) -> PyResult<Bound<'py, PyString>> {
    try_new(py, units).ok_or_else(|| PyErr::fetch(py))
}

/// As [`try_new`], for a part of `units`.
#[inline(always)]
pub fn try_new_at<'py, U: Unit>(
    py: Python<'py>,
    units: &[U],
    range: Range<usize>,
) -> Option<Bound<'py, PyString>> {
    let Some(short) = Short::at(units, range.clone()) else { return try_new(py, &units[range]) };
    // A copy out of the vector would have to wait for its store.
    let text = if size_of::<U>() == 1 {
        bytemuck::cast_slice(&units[range])
    } else {
        short.bytes(range.end - range.start)
    };
    // SAFETY: `PyUnicode_New` gives a new compact ASCII str, whose characters follow its header.
    // They are written before anyone else can see them.
    unsafe {
        let string =
            Bound::from_owned_ptr_or_opt(py, ffi::PyUnicode_New(text.len().cast_signed(), 0x7F))?;
        after_header(string.as_ptr()).copy_from_nonoverlapping(text.as_ptr(), text.len());
        Some(string.cast_into_unchecked())
    }
}

/// Where the characters of a compact ASCII string are.
///
/// # Safety
/// It must be a live string.
#[inline]
unsafe fn after_header(string: *mut ffi::PyObject) -> *mut u8 {
    // SAFETY: every string has at least this header.
    unsafe {
        std::ptr::NonNull::new_unchecked(string).cast::<ffi::PyASCIIObject>().add(1).cast().as_ptr()
    }
}

/// A new string, or `None` with an exception set. This fits a register; a `PyResult` does not.
#[inline(never)]
pub fn try_new<'py, U: Unit>(py: Python<'py>, units: &[U]) -> Option<Bound<'py, PyString>> {
    // The widths end at powers of two, so the union of all bits tells which is needed.
    let bits = U::union(units);
    let length = units.len().cast_signed();
    if U::IS_UTF8 && bits >= 0x80 {
        let (bytes, errors) = (units.as_ptr().cast(), c"surrogatepass".as_ptr());
        // SAFETY: the pointer and length are those of a live slice, and the result is a new str.
        return unsafe {
            let string = ffi::PyUnicode_DecodeUTF8(bytes, length, errors);
            Some(Bound::from_owned_ptr_or_opt(py, string)?.cast_into_unchecked())
        };
    }
    // SAFETY: `PyUnicode_New` gives a new str with room for `length` characters of the width that
    // `bits` selects, by the thresholds below. All are written before anyone else can see it.
    unsafe {
        let string = ffi::PyUnicode_New(length, bits.min(char::MAX.into()));
        let string = Bound::from_owned_ptr_or_opt(py, string)?;
        let data = ffi::PyUnicode_DATA(string.as_ptr());
        #[expect(clippy::cast_possible_truncation, reason = "`bits` shows that every unit fits")]
        match bits {
            0..0x100 => fill(units, data.cast::<u8>(), |code| code as u8),
            0x100..0x1_0000 => fill(units, data.cast::<u16>(), |code| code as u16),
            _ => fill(units, data.cast::<u32>(), |code| code),
        }
        Some(string.cast_into_unchecked())
    }
}

/// Copies `units` to `out`, narrowing each.
///
/// # Safety
/// `out` must be aligned, and valid for writing `units.len()` items.
#[inline]
unsafe fn fill<U: Unit, T>(units: &[U], out: *mut T, narrow: impl Fn(u32) -> T) {
    // SAFETY: the caller vouches for `out`, and a new string cannot overlap `units`.
    unsafe {
        if size_of::<U>() == size_of::<T>() {
            out.cast::<U>().copy_from_nonoverlapping(units.as_ptr(), units.len());
        } else {
            for (index, unit) in units.iter().enumerate() {
                out.add(index).write(narrow(unit.code()));
            }
        }
    }
}

/// A new string from text of any width.
pub fn from_text<'py>(py: Python<'py>, text: Text) -> PyResult<Bound<'py, PyString>> {
    with_units!(text, units => new(py, units))
}

/// A new string made of these parts of `text`.
pub fn join<'py>(
    py: Python<'py>,
    text: Text,
    ranges: &[Range<usize>],
) -> PyResult<Bound<'py, PyString>> {
    if let [range] = ranges {
        return from_text(py, text.slice(range.clone()));
    }
    let mut joined = Buffer::default();
    for range in ranges {
        joined.push(text.slice(range.clone()));
    }
    from_text(py, joined.text())
}
