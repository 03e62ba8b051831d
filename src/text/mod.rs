//! Text in the widths that it arrives in.
//!
//! Python stores a string in 1, 2 or 4 bytes a character; Arrow and files use UTF-8. The engine
//! reads each in place, so nothing is encoded and offsets are the caller's own indices.

pub mod block;
mod buffer;
mod cursor;
pub mod search;
mod short;
mod unit;

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::cast_slice;
use smallvec::SmallVec;

use crate::with_short;
use unit::is_ascii;

pub use block::BLOCK;
pub use buffer::Buffer;
pub use cursor::Cursor;
pub use short::Short;
pub use unit::{Latin1, Unit};

/// A short text such as a tool's name, as UTF-8 in which lone surrogates are allowed.
pub type Word = SmallVec<[u8; WORD_INLINE]>;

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
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Self::Utf8(one), Self::Utf8(other)) => one == other,
            _ => {
                with_units!(*self, one => with_units!(*other, other => chars(one).eq(chars(other))))
            }
        }
    }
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
                with_units!(self, units => chars(units).for_each(|code| unit::encode_utf8(code, &mut bytes)));
                bytes.into()
            }
        }
    }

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
#[inline(never)]
pub fn word<U: Unit>(units: &[U]) -> Word {
    if units.len() > WORD_INLINE {
        return any_word(units);
    }
    with_short!(units, short => {
        let mut inline = [0; WORD_INLINE];
        for (at, piece) in short.pieces() {
            inline[at..][..piece.len()].copy_from_slice(&piece);
        }
        Word::from_buf_and_len(inline, units.len())
    }, else any_word(units))
}

fn any_word<U: Unit>(units: &[U]) -> Word {
    if U::IS_UTF8 || (size_of::<U>() == 1 && is_ascii(cast_slice(units))) {
        return Word::from_slice(cast_slice(units));
    }
    let mut word = Word::new();
    chars(units).for_each(|code| unit::encode_utf8(code, &mut word));
    word
}

/// Makes `target` the part of `units` in `range`.
///
/// A block of fixed size is copied where possible, so that nothing branches on the length.
#[inline(always)]
pub fn set_word<U: Unit>(target: &mut Word, units: &[U], range: Range<usize>) {
    match units[range.start..].first_chunk::<BLOCK>().map(block::narrow) {
        Some(bytes) if range.len() <= BLOCK && (U::IS_UTF8 || is_ascii(&bytes)) => {
            let mut inline = [0; WORD_INLINE];
            inline[..BLOCK].copy_from_slice(&bytes);
            *target = Word::from_buf_and_len(inline, range.len());
        }
        _ => *target = word(&units[range]),
    }
}

/// Whether `units` spell the ASCII text `expected`.
#[inline(always)]
pub fn equals<U: Unit>(units: &[U], expected: &str) -> bool {
    units.len() == expected.len() && compare(units, expected.as_bytes()) == Some(true)
}

/// Whether `units` start with the UTF-8 in `bytes`, unless that takes decoding, or more units.
#[inline(always)]
fn compare<U: Unit>(units: &[U], bytes: &[u8]) -> Option<bool> {
    /// The bits in which `N` units differ from `N` bytes, and the bits of those bytes.
    #[inline(always)]
    fn chunk<U: Unit, const N: usize>(units: &[U], bytes: &[u8], at: usize) -> [u64; 2] {
        let word = |bytes: [u8; N]| {
            let mut word = [0; 8];
            word[..N].copy_from_slice(&bytes);
            u64::from_ne_bytes(word)
        };
        let (Some(units), Some(bytes)) =
            (units[at..].first_chunk::<N>(), bytes[at..].first_chunk())
        else {
            return [1, 0];
        };
        [word(block::narrow(units)) ^ word(*bytes), word(*bytes)]
    }
    // Chunks of a fixed size, the last overlapping, compile to a few word or vector compares.
    let join = |[a, b]: [u64; 2], [c, d]: [u64; 2]| [a | c, b | d];
    let length = bytes.len();
    let units = units.get(..length)?;
    let [differences, bits] = match length {
        8.. => {
            let mut all =
                join(chunk::<U, 8>(units, bytes, 0), chunk::<U, 8>(units, bytes, length - 8));
            let mut at = 8;
            while at + 8 < length {
                all = join(all, chunk::<U, 8>(units, bytes, at));
                at += 8;
            }
            all
        }
        4.. => join(chunk::<U, 4>(units, bytes, 0), chunk::<U, 4>(units, bytes, length - 4)),
        2.. => join(chunk::<U, 2>(units, bytes, 0), chunk::<U, 2>(units, bytes, length - 2)),
        1 => chunk::<U, 1>(units, bytes, 0),
        0 => [0, 0],
    };
    if U::IS_UTF8 || bits & 0x8080_8080_8080_8080 == 0 { Some(differences == 0) } else { None }
}

/// White space as Python's `str.isspace` defines it.
#[inline(always)]
fn is_space(code: u32) -> bool {
    matches!(code, 0x09..=0x0D | 0x1C..=0x20)
        || (code >= 0x85 && char::from_u32(code).is_some_and(char::is_whitespace))
}

/// `range` without white space at either end, as `str.strip` leaves it.
#[inline(always)]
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
