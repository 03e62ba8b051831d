//! Text in the widths that it arrives in.
//!
//! Python stores a string in 1, 2 or 4 bytes a character; Arrow and files use UTF-8. The engine
//! reads each in place, so nothing is encoded and offsets are the caller's own indices.

pub mod block;
mod buffer;
mod cursor;
mod marker;
mod marker_set;
mod search;
pub mod setting;
mod short;
mod unit;

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::cast_slice;
use smallvec::SmallVec;

use unit::is_ascii;

pub use block::BLOCK;
pub use buffer::Buffer;
pub use cursor::{Cursor, Needle};
pub use marker::Marker;
pub use marker_set::{MarkerSet, Resemblance};
pub use short::Short;
pub use unit::{Latin1, Unit, Widths};

/// A short text such as a tool's name, as UTF-8 in which lone surrogates are allowed.
pub type Word = SmallVec<u8, WORD_INLINE>;

const WORD_INLINE: usize = 48;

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

/// A text to parse.
#[derive(Clone, Copy, Debug)]
pub struct Input<'t> {
    /// The text.
    pub text: Text<'t>,
    /// The same, if it is known to be valid UTF-8, which `serde_json` needs. Otherwise empty.
    pub as_str: &'t str,
}

impl<'t> From<&'t str> for Input<'t> {
    fn from(text: &'t str) -> Self {
        Self { text: text.into(), as_str: text }
    }
}

impl<'t> From<Text<'t>> for Input<'t> {
    fn from(text: Text<'t>) -> Self {
        Self { text, as_str: "" }
    }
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

impl<'t> From<&'t str> for Text<'t> {
    fn from(text: &'t str) -> Self {
        Self::Utf8(text.as_bytes())
    }
}

/// Texts are equal if they have the same characters, whatever their widths.
impl PartialEq for Text<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Utf8(one), Self::Utf8(other)) => one == other,
            (Self::Utf8(bytes), other) | (other, Self::Utf8(bytes)) => {
                // No character has more units than it has bytes.
                bytes.len() >= other.len() && spells(bytes, other)
            }
            (one, other) => one.len() == other.len() && have_same_chars(one, other),
        }
    }
}

#[inline(never)]
fn spells(bytes: &[u8], text: Text) -> bool {
    if !is_ascii(bytes) {
        return have_same_chars(Text::Utf8(bytes), text);
    }
    with_units!(text, units => {
        let is_same = |(unit, &byte): (u32, &u8)| unit == u32::from(byte);
        units.len() == bytes.len() && units.iter().map(|unit| unit.code()).zip(bytes).all(is_same)
    })
}

#[inline(never)]
fn have_same_chars(one: Text, other: Text) -> bool {
    with_units!(one, one => with_units!(other, other => chars(one).eq(chars(other))))
}

impl<'t> Text<'t> {
    /// The text as UTF-8 in which lone surrogates are allowed. ASCII is not copied.
    #[inline]
    pub fn to_utf8(self) -> Cow<'t, [u8]> {
        match self {
            Self::Utf8(bytes) => bytes.into(),
            Self::Latin1(units) if is_ascii(cast_slice(units)) => cast_slice(units).into(),
            _ => {
                let mut bytes = Vec::with_capacity(2 * self.len());
                let push = |code| unit::encode_utf8(code, &mut bytes);
                with_units!(self, units => chars(units).for_each(push));
                bytes.into()
            }
        }
    }

    /// Runs `read` on a short text as UTF-8, with no allocation.
    #[inline]
    pub fn with_utf8<R>(self, read: impl FnOnce(&[u8]) -> R) -> R {
        match self {
            Self::Utf8(bytes) => read(bytes),
            _ => read(&with_units!(self, units => word(units))),
        }
    }

    /// The length in code units.
    #[inline]
    pub fn len(self) -> usize {
        with_units!(self, units => units.len())
    }

    /// Whether there is no text.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The part between two code unit offsets.
    #[inline]
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        with_units!(self, units => Unit::view(&units[range]))
    }
}

/// The addresses that `items` take up in memory.
#[inline]
pub fn addresses<T>(items: &[T]) -> Range<usize> {
    items.as_ptr().addr()..items.as_ptr_range().end.addr()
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
#[inline(never)]
pub fn word<U: Unit>(units: &[U]) -> Word {
    if U::IS_UTF8 || (size_of::<U>() == 1 && is_ascii(cast_slice(units))) {
        return Word::from(cast_slice::<U, u8>(units));
    }
    if units.len() <= WORD_INLINE && U::union(units) < 0x80 {
        let mut bytes = [0; WORD_INLINE];
        bytes.iter_mut().zip(units).for_each(|(byte, unit)| *byte = unit.code().to_le_bytes()[0]);
        return Word::inline_with_length(bytes, units.len());
    }
    let mut word = Word::new();
    chars(units).for_each(|code| unit::encode_utf8(code, &mut word));
    word
}

/// Whether `units` spell the ASCII text `expected`.
#[inline]
pub fn equals<U: Unit>(units: &[U], expected: &str) -> bool {
    if size_of::<U>() == 1 {
        return cast_slice::<U, u8>(units) == expected.as_bytes();
    }
    let differences = |all, (unit, byte): (&U, u8)| all | unit.code() ^ u32::from(byte);
    units.len() == expected.len() && units.iter().zip(expected.bytes()).fold(0, differences) == 0
}

/// White space as Python's `str.isspace` defines it.
#[inline]
fn is_space(code: u32) -> bool {
    matches!(code, 0x09..=0x0D | 0x1C..=0x20)
        || (code >= 0x85 && char::from_u32(code).is_some_and(char::is_whitespace))
}

/// `range` without white space at either end, as `str.strip` leaves it.
#[inline]
pub fn trim<U: Unit>(units: &[U], range: Range<usize>) -> Range<usize> {
    let is_solid = |unit: Option<&U>| unit.is_some_and(|unit| unit.is_solid());
    let text = &units[range.clone()];
    if is_solid(text.first()) && is_solid(text.last()) { range } else { trim_slowly(units, range) }
}

#[inline(never)]
fn trim_slowly<U: Unit>(units: &[U], range: Range<usize>) -> Range<usize> {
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
