//! A *unit* is one element of a text's buffer: a byte of UTF-8, or a character of 1, 2 or 4 bytes.
//! Here is what differs between them: decoding, encoding and loading vectors.

use bytemuck::{Pod, Zeroable, cast, cast_slice};
use fearless_simd::{Simd, SimdBase, u8x64, u16x32, u32x16};
use wide::{i16x8, i32x8, u8x16, u16x8};

use super::Text;

/// A character of a one-byte Python string. A plain `u8` is a byte of UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Latin1(pub u8);

/// A list of units for each width.
#[derive(Clone, Debug, Default)]
pub struct Widths {
    /// See [`Text::Utf8`].
    pub utf8: Vec<u8>,
    /// See [`Text::Latin1`].
    pub latin1: Vec<Latin1>,
    /// See [`Text::Ucs2`].
    pub ucs2: Vec<u16>,
    /// See [`Text::Ucs4`].
    pub ucs4: Vec<u32>,
}

/// A code unit of one of the four widths.
pub trait Unit: Pod + Eq + std::hash::Hash + Send + Sync {
    /// Whether the units are bytes of UTF-8, rather than whole characters.
    const IS_UTF8: bool = false;

    /// 64 bytes of units, for [`search`](super::search).
    type Long<S: Simd>: SimdBase<S, Element: Pod, ByteVector = u8x64<S>>;

    /// A vector of as much of `code` as a unit holds.
    fn splat<S: Simd>(simd: S, code: u32) -> Self::Long<S>;

    /// The list of this width.
    fn select(widths: &Widths) -> &Vec<Self>;

    /// The same, to change.
    fn select_mut(widths: &mut Widths) -> &mut Vec<Self>;

    /// The unit's number.
    fn code(self) -> u32;

    /// The unit that is the character `code` by itself, if this width has one.
    fn of(code: u32) -> Option<Self>;

    /// The unit with this number: an ASCII character, or else a raw byte.
    fn ascii(byte: u8) -> Self;

    /// `units` with their width named.
    fn view(units: &[Self]) -> Text<'_>;

    /// What [`Self::byte`] gives for each of `units`.
    fn vector(units: &[Self; 16]) -> u8x16;

    /// The bitwise or of all `units`, which tells how wide the widest is.
    #[inline]
    fn union(units: &[Self]) -> u32 {
        let word: [u8; 8] = union_of_words(units).to_ne_bytes();
        let unit = |bytes| bytemuck::pod_read_unaligned::<Self>(bytes).code();
        word.chunks(size_of::<Self>()).fold(0, |bits, bytes| bits | unit(bytes))
    }

    /// Whether the unit is ASCII, and surely no white space.
    #[inline]
    fn is_solid(self) -> bool {
        matches!(self.byte(), 0x21..0x80)
    }

    /// The unit if it is ASCII, and otherwise some byte that is not.
    #[inline]
    fn byte(self) -> u8 {
        self.code().min(u8::MAX.into()).to_le_bytes()[0]
    }

    /// The first character, and how many units it takes.
    #[inline]
    fn first_char(units: &[Self]) -> Option<(u32, usize)> {
        units.first().map(|unit| (unit.code(), 1))
    }

    /// The last character, and how many units it takes.
    #[inline]
    fn last_char(units: &[Self]) -> Option<(u32, usize)> {
        units.last().map(|unit| (unit.code(), 1))
    }

    /// Appends a character, unless it is too wide.
    #[inline]
    fn push(out: &mut Vec<Self>, code: u32) -> bool {
        Self::of(code).map(|unit| out.push(unit)).is_some()
    }
}

/// Whether every byte is ASCII. For a fixed length, this takes a single branch.
#[inline]
pub(super) fn is_ascii(bytes: &[u8]) -> bool {
    union_of_words(bytes) & 0x8080_8080_8080_8080 == 0
}

/// The bitwise or of `units`, taken a 64-bit word at a time.
#[inline]
fn union_of_words<U: Unit>(units: &[U]) -> u64 {
    let bytes: &[u8] = cast_slice(units);
    let word = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
    // The last word overlaps, so that no loop over single units is left.
    match bytes.last_chunk() {
        Some(last) => bytes.as_chunks().0.iter().fold(word(last), |bits, chunk| bits | word(chunk)),
        None => units.iter().fold(0, |bits, unit| bits | u64::from(unit.code())),
    }
}

macro_rules! by_width {
    ($field:ident, $long:ident, $narrow:expr) => {
        type Long<S: Simd> = $long<S>;

        #[inline(always)]
        #[allow(clippy::cast_possible_truncation, reason = "callers check what they find")]
        fn splat<S: Simd>(simd: S, code: u32) -> $long<S> {
            $long::splat(simd, code as _)
        }

        #[inline]
        fn select(widths: &Widths) -> &Vec<Self> {
            &widths.$field
        }

        #[inline]
        fn select_mut(widths: &mut Widths) -> &mut Vec<Self> {
            &mut widths.$field
        }

        #[inline]
        fn vector(units: &[Self; 16]) -> u8x16 {
            $narrow(cast(*units))
        }
    };
}

#[inline]
fn narrow_ucs2([low, high]: [u16x8; 2]) -> u8x16 {
    // Packing takes its input as signed, so the top half of the range is brought down first.
    let capped = |units: u16x8| cast(units.min(u16x8::splat(0xFF)));
    u8x16::narrow_i16x8(capped(low), capped(high))
}

#[inline]
fn narrow_ucs4([low, high]: [i32x8; 2]) -> u8x16 {
    u8x16::narrow_i16x8(i16x8::from_i32x8_saturate(low), i16x8::from_i32x8_saturate(high))
}

macro_rules! wide_unit {
    ($unit:ty, $variant:ident, $field:ident, $long:ident, $narrow:expr) => {
        impl Unit for $unit {
            #[inline]
            fn code(self) -> u32 {
                self.into()
            }

            #[inline]
            fn of(code: u32) -> Option<Self> {
                code.try_into().ok()
            }

            #[inline]
            fn ascii(byte: u8) -> Self {
                byte.into()
            }

            #[inline]
            fn view(units: &[Self]) -> Text<'_> {
                Text::$variant(units)
            }

            by_width!($field, $long, $narrow);
        }
    };
}

wide_unit!(u16, Ucs2, ucs2, u16x32, narrow_ucs2);
wide_unit!(u32, Ucs4, ucs4, u32x16, narrow_ucs4);

impl Unit for Latin1 {
    #[inline]
    fn code(self) -> u32 {
        self.0.into()
    }

    #[inline]
    fn of(code: u32) -> Option<Self> {
        code.try_into().ok().map(Self)
    }

    #[inline]
    fn ascii(byte: u8) -> Self {
        Self(byte)
    }

    #[inline]
    fn view(units: &[Self]) -> Text<'_> {
        Text::Latin1(units)
    }

    by_width!(latin1, u8x64, std::convert::identity);
}

impl Unit for u8 {
    const IS_UTF8: bool = true;

    #[inline]
    fn code(self) -> u32 {
        self.into()
    }

    #[inline]
    fn of(code: u32) -> Option<Self> {
        code.try_into().ok().filter(u8::is_ascii)
    }

    #[inline]
    fn ascii(byte: u8) -> Self {
        byte
    }

    #[inline]
    fn view(units: &[Self]) -> Text<'_> {
        Text::Utf8(units)
    }

    by_width!(utf8, u8x64, std::convert::identity);

    #[inline]
    fn first_char(units: &[Self]) -> Option<(u32, usize)> {
        let &lead = units.first()?;
        let width = lead.leading_ones() as usize;
        let Some(rest) = units.get(1..width).filter(|rest| (1..=3).contains(&rest.len())) else {
            return Some((if lead.is_ascii() { lead.into() } else { 0xFFFD }, 1));
        };
        let high = u32::from(lead & (0x7F >> width));
        Some((rest.iter().fold(high, |code, byte| code << 6 | u32::from(byte & 0x3F)), width))
    }

    #[inline]
    fn last_char(units: &[Self]) -> Option<(u32, usize)> {
        let start = units.iter().rposition(|byte| byte & 0xC0 != 0x80)?;
        Self::first_char(&units[start..]).map(|(code, _)| (code, units.len() - start))
    }

    #[inline(always)]
    fn push(out: &mut Vec<Self>, code: u32) -> bool {
        if (0x800..0x1_0000).contains(&code) {
            out.extend_from_slice(&three_bytes(code));
        } else {
            encode_utf8(code, out);
        }
        true
    }
}

/// Appends `code` as UTF-8. A surrogate is encoded like any other three-byte character.
#[inline]
pub(super) fn encode_utf8(code: u32, out: &mut impl Extend<u8>) {
    if let Some(char) = char::from_u32(code) {
        out.extend(char.encode_utf8(&mut [0; 4]).bytes());
    } else {
        out.extend(three_bytes(code));
    }
}

/// The UTF-8 of U+0800 to U+FFFF, which most scripts that get escaped are in.
#[inline]
fn three_bytes(code: u32) -> [u8; 3] {
    let bits = |shift: u32| (code >> shift).to_le_bytes()[0];
    [0xE0 | bits(12), 0x80 | bits(6) & 0x3F, 0x80 | bits(0) & 0x3F]
}
