//! Text in the widths that it arrives in.
//!
//! Python stores a string in 1, 2 or 4 bytes a character; Arrow and files use UTF-8. The engine
//! reads each in place, so nothing is encoded and offsets are the caller's own indices.

mod buffer;
mod cursor;
mod unit;

use std::ops::Range;

use smallvec::SmallVec;

pub use buffer::Buffer;
pub use cursor::Cursor;
pub use unit::{BLOCK, Latin1, Unit};

/// A short text such as a tool's name, as UTF-8 in which lone surrogates are allowed.
pub type Word = SmallVec<[u8; 48]>;

/// Borrowed text of any width.
#[derive(Clone, Copy, Debug)]
pub enum Text<'t> {
    /// UTF-8 in which lone surrogates are allowed.
    Utf8(&'t [u8]),
    /// One byte a character.
    Latin1(&'t [Latin1]),
    /// Two bytes a character. Surrogates are characters of their own, never pairs.
    Ucs2(&'t [u16]),
    /// Four bytes a character.
    Ucs4(&'t [u32]),
}

/// Evaluates `$body` with `$units` bound to the slice inside a [`Text`], whatever its width.
#[macro_export]
macro_rules! with_units {
    ($text:expr, $units:ident => $body:expr) => {
        match $text {
            $crate::text::Text::Utf8($units) => $body,
            $crate::text::Text::Latin1($units) => $body,
            $crate::text::Text::Ucs2($units) => $body,
            $crate::text::Text::Ucs4($units) => $body,
        }
    };
}

impl Text<'_> {
    /// The length in code units.
    pub fn len(self) -> usize {
        with_units!(self, units => units.len())
    }

    /// Whether there is no text.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The part between two code unit offsets.
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        with_units!(self, units => Unit::view(&units[range]))
    }
}

/// The code points of `units`.
pub fn chars<U: Unit>(mut units: &[U]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let (code, width) = U::first_char(units)?;
        units = &units[width..];
        Some(code)
    })
}

/// `units` as a [`Word`].
#[inline]
pub fn word<U: Unit>(units: &[U]) -> Word {
    match U::as_utf8(units) {
        Some(bytes) => Word::from_slice(bytes),
        None if is_ascii(units) => units.iter().map(|unit| unit.byte()).collect(),
        None => {
            let mut bytes = Word::new();
            chars(units).for_each(|code| unit::encode_utf8(code, &mut bytes));
            bytes
        }
    }
}

/// Whether every unit is ASCII.
#[inline]
pub fn is_ascii<U: Unit>(units: &[U]) -> bool {
    U::union(units) < 0x80
}

/// Whether `units` spell the ASCII text `expected`.
#[inline(always)]
pub fn equals<U: Unit>(units: &[U], expected: &str) -> bool {
    units.len() == expected.len() && starts_with(units, expected.as_bytes())
}

#[inline(always)]
fn starts_with<U: Unit>(units: &[U], ascii: &[u8]) -> bool {
    if size_of::<U>() == 1 {
        return bytemuck::cast_slice(units).starts_with(ascii);
    }
    units.len() >= ascii.len()
        && units.iter().zip(ascii).all(|(unit, &byte)| unit.code() == u32::from(byte))
}

/// White space as Python's `str.isspace` defines it.
#[inline(always)]
fn is_space(code: u32) -> bool {
    matches!(code, 0x09..=0x0D | 0x1C..=0x20)
        || (code >= 0x85 && char::from_u32(code).is_some_and(char::is_whitespace))
}

/// `range` without white space at either end, as `str.strip` leaves it.
#[inline]
pub fn trim<U: Unit>(units: &[U], range: Range<usize>) -> Range<usize> {
    let mut cursor = Cursor::new(&units[..range.end], range.start);
    cursor.skip_space();
    let (start, mut end) = (cursor.at, range.end);
    while let Some((code, width)) = U::last_char(&units[start..end])
        && is_space(code)
    {
        end -= width;
    }
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trim_strips_what_python_strips() {
        let text = "\u{1c}\u{a0} a\u{200b} \u{3000}\n";
        assert_eq!(&text[trim(text.as_bytes(), 0..text.len())], "a\u{200b}");
    }

    #[test]
    fn a_word_keeps_lone_surrogates() {
        let units = [0x61_u16, 0xD800, 0xE9];
        assert_eq!(chars(&word(&units)).collect::<Vec<_>>(), [0x61, 0xD800, 0xE9]);
    }
}
