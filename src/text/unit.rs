//! What differs between the widths: decoding, encoding and vector search.

use bytemuck::{Pod, Zeroable, cast, cast_slice};
use wide::{u8x16, u16x8, u32x4};

use super::Text;

/// How many units the vector searches look at.
pub const BLOCK: usize = 32;

/// A character of a one-byte Python string. A plain `u8` is a byte of UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Latin1(pub u8);

/// A code unit of one of the four widths.
pub trait Unit: Pod + Eq + std::hash::Hash + Send + Sync {
    /// Whether the units are bytes of UTF-8, rather than whole characters.
    const IS_UTF8: bool = false;

    /// The unit's number.
    fn code(self) -> u32;

    /// The unit that is the character `code` by itself, if this width has one.
    fn of(code: u32) -> Option<Self>;

    /// The unit with this number: an ASCII character, or else a raw byte.
    fn ascii(byte: u8) -> Self;

    /// `units` with their width named.
    fn view(units: &[Self]) -> Text<'_>;

    /// A bit for each unit that is `quote`, a backslash or a control character.
    fn string_stops(block: &[Self; BLOCK], quote: u8) -> u32;

    /// A bit for each unit that is `wanted`.
    fn matches(block: &[Self; BLOCK], wanted: Self) -> u32;

    /// The bitwise or of all `units`, which tells how wide the widest is.
    #[inline(always)]
    fn union(units: &[Self]) -> u32 {
        // Whole words, the last of them overlapping, so that no loop over single units is left.
        let bytes: &[u8] = cast_slice(units);
        let word = |bytes: &[u8; 8]| u64::from_ne_bytes(*bytes);
        let Some(last) = bytes.last_chunk() else {
            return units.iter().fold(0, |bits, unit| bits | unit.code());
        };
        let mut bits =
            bytes.as_chunks().0.iter().fold(word(last), |bits, chunk| bits | word(chunk));
        let unit_bits = 8 * size_of::<Self>();
        for shift in [32, 16, 8].into_iter().filter(|&shift| shift >= unit_bits) {
            bits |= bits >> shift;
        }
        u32::try_from(bits & ((1 << unit_bits) - 1)).unwrap_or(u32::MAX)
    }

    /// The first unit of `char`, if this width can hold it.
    #[inline(always)]
    fn lead(char: char) -> Option<Self> {
        if Self::IS_UTF8 {
            return Some(Self::ascii(char.encode_utf8(&mut [0; 4]).as_bytes()[0]));
        }
        Self::of(char.into())
    }

    /// The unit if it is ASCII, and otherwise some byte that is not.
    #[inline(always)]
    fn byte(self) -> u8 {
        u8::try_from(self.code()).unwrap_or(u8::MAX)
    }

    /// `units` as UTF-8, where that needs no copy.
    #[inline(always)]
    fn as_utf8(_units: &[Self]) -> Option<&[u8]> {
        None
    }

    /// The first character, and how many units it takes.
    #[inline(always)]
    fn first_char(units: &[Self]) -> Option<(u32, usize)> {
        units.first().map(|unit| (unit.code(), 1))
    }

    /// The last character, and how many units it takes.
    #[inline(always)]
    fn last_char(units: &[Self]) -> Option<(u32, usize)> {
        units.last().map(|unit| (unit.code(), 1))
    }

    /// Appends a character, unless it is too wide.
    #[inline(always)]
    fn push(out: &mut Vec<Self>, code: u32) -> bool {
        Self::of(code).map(|unit| out.push(unit)).is_some()
    }

    /// The index of the first unit that is one of two ASCII characters.
    ///
    /// `memchr` searches the raw bytes at every width; a hit in part of a wider character is
    /// passed over.
    #[inline(always)]
    fn find(units: &[Self], [one, other]: [u8; 2]) -> Option<usize> {
        let mut from = 0;
        loop {
            let bytes = cast_slice(&units[from..]);
            let hit = if one == other {
                memchr::memchr(one, bytes)
            } else {
                memchr::memchr2(one, other, bytes)
            };
            let index = from + hit? / size_of::<Self>();
            if size_of::<Self>() == 1 || [one, other].contains(&units[index].byte()) {
                return Some(index);
            }
            from = index + 1;
        }
    }
}

macro_rules! vector_searches {
    ($vector:ty, $lanes:literal) => {
        #[inline(always)]
        fn matches(block: &[Self; BLOCK], wanted: Self) -> u32 {
            let vectors: [$vector; BLOCK / $lanes] = cast(*block);
            let wanted = <$vector>::splat(cast(wanted));
            let hits = vectors.into_iter().map(|vector| vector.simd_eq(wanted).to_bitmask());
            hits.enumerate().fold(0, |all, (index, hits)| all | hits << (index * $lanes))
        }

        #[inline(always)]
        fn string_stops(block: &[Self; BLOCK], quote: u8) -> u32 {
            let vectors: [$vector; BLOCK / $lanes] = cast(*block);
            let mut stops = 0;
            for (index, vector) in vectors.into_iter().enumerate() {
                let hits = vector.simd_eq(<$vector>::splat(quote.into()))
                    | vector.simd_eq(<$vector>::splat(b'\\'.into()))
                    | (vector & <$vector>::splat(!0x1F)).simd_eq(<$vector>::splat(0));
                stops |= hits.to_bitmask() << (index * $lanes);
            }
            stops
        }
    };
}

macro_rules! wide_unit {
    ($unit:ty, $variant:ident, $vector:ty, $lanes:literal) => {
        impl Unit for $unit {
            #[inline(always)]
            fn code(self) -> u32 {
                self.into()
            }

            #[inline(always)]
            fn of(code: u32) -> Option<Self> {
                code.try_into().ok()
            }

            #[inline(always)]
            fn ascii(byte: u8) -> Self {
                byte.into()
            }

            #[inline(always)]
            fn view(units: &[Self]) -> Text<'_> {
                Text::$variant(units)
            }

            vector_searches!($vector, $lanes);
        }
    };
}

wide_unit!(u16, Ucs2, u16x8, 8);
wide_unit!(u32, Ucs4, u32x4, 4);

impl Unit for Latin1 {
    #[inline(always)]
    fn code(self) -> u32 {
        self.0.into()
    }

    #[inline(always)]
    fn of(code: u32) -> Option<Self> {
        code.try_into().ok().map(Self)
    }

    #[inline(always)]
    fn ascii(byte: u8) -> Self {
        Self(byte)
    }

    #[inline(always)]
    fn view(units: &[Self]) -> Text<'_> {
        Text::Latin1(units)
    }

    vector_searches!(u8x16, 16);

    #[inline(always)]
    fn as_utf8(units: &[Self]) -> Option<&[u8]> {
        (Self::union(units) < 0x80).then_some(cast_slice(units))
    }
}

impl Unit for u8 {
    const IS_UTF8: bool = true;

    #[inline(always)]
    fn code(self) -> u32 {
        self.into()
    }

    #[inline(always)]
    fn of(code: u32) -> Option<Self> {
        code.try_into().ok().filter(u8::is_ascii)
    }

    #[inline(always)]
    fn ascii(byte: u8) -> Self {
        byte
    }

    #[inline(always)]
    fn view(units: &[Self]) -> Text<'_> {
        Text::Utf8(units)
    }

    vector_searches!(u8x16, 16);

    #[inline(always)]
    fn as_utf8(units: &[Self]) -> Option<&[u8]> {
        Some(units)
    }

    #[inline(always)]
    fn first_char(units: &[Self]) -> Option<(u32, usize)> {
        let &lead = units.first()?;
        let width = lead.leading_ones() as usize;
        let Some(rest) = units.get(1..width).filter(|rest| (1..=3).contains(&rest.len())) else {
            return Some((if lead.is_ascii() { lead.into() } else { 0xFFFD }, 1));
        };
        let high = u32::from(lead & (0x7F >> width));
        Some((rest.iter().fold(high, |code, byte| code << 6 | u32::from(byte & 0x3F)), width))
    }

    #[inline(always)]
    fn last_char(units: &[Self]) -> Option<(u32, usize)> {
        let start = units.iter().rposition(|byte| byte & 0xC0 != 0x80)?;
        Self::first_char(&units[start..]).map(|(code, _)| (code, units.len() - start))
    }

    #[inline(always)]
    fn push(out: &mut Vec<Self>, code: u32) -> bool {
        encode_utf8(code, out);
        true
    }
}

/// Appends `code` as UTF-8. A surrogate is encoded like any other three-byte character.
#[inline]
pub(super) fn encode_utf8(code: u32, out: &mut impl Extend<u8>) {
    if let Some(char) = char::from_u32(code) {
        out.extend(char.encode_utf8(&mut [0; 4]).bytes());
    } else {
        let six_bits = |shift: u32| 0x80 | (code >> shift).to_le_bytes()[0] & 0x3F;
        out.extend([0xED, six_bits(6), six_bits(0)]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_passes_over_bytes_of_wider_characters() {
        assert_eq!(u16::find(&[0x3C41, 0x413C, 0x3C], [b'<'; 2]), Some(2));
        assert_eq!(u32::find(&[0x1_003C, 0x5B00], [b'<', b'[']), None);
    }

    #[test]
    fn string_stops_sees_whole_units_only() {
        let mut block = [0x2222_u16; BLOCK];
        (block[1], block[9], block[31]) = (0x22, 0x5C, 0x0A);
        assert_eq!(u16::string_stops(&block, b'"'), 1 << 1 | 1 << 9 | 1 << 31);
    }
}
