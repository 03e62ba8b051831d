//! Tests on a few dozen units at once, for work too small to repay a call to [`super::search`].
//!
//! Units are first narrowed to bytes, so each test is written once for every width.

use bytemuck::{cast, cast_slice};
use wide::u8x16;

use super::Unit;

/// How many units a block usually has.
pub const BLOCK: usize = 32;

/// A bit for each unit that is `quote`, a backslash or a control character.
#[inline]
pub fn string_stops<U: Unit, const N: usize>(block: &[U; N], quote: u8) -> u64 {
    bits(block, |bytes| {
        bytes.simd_eq(u8x16::splat(quote))
            | bytes.simd_eq(u8x16::splat(b'\\'))
            | bytes.min(u8x16::splat(0x1F)).simd_eq(bytes)
    })
}

/// A bit for each unit that [`Unit::byte`] turns into `wanted`.
#[inline]
pub fn matches<U: Unit>(block: &[U; BLOCK], wanted: u8) -> u64 {
    bits(block, |bytes| bytes.simd_eq(u8x16::splat(wanted)))
}

/// The results of `test` for a block of 16, 32, 48 or 64 units.
#[inline(always)]
fn bits<U: Unit, const N: usize>(block: &[U; N], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let vectors = block.as_chunks().0;
    (0..N / 16).fold(
        0,
        #[inline(always)]
        |bits, index| {
            bits | u64::from(test(U::vector(&vectors[index])).to_bitmask()) << (16 * index)
        },
    )
}

/// What [`Unit::byte`] gives for each of `units`, of which there are up to 32.
#[inline]
pub fn narrow<U: Unit, const N: usize>(units: &[U; N]) -> [u8; N] {
    if size_of::<U>() == 1 {
        return *cast_slice(units).first_chunk().expect("a unit is a byte");
    }
    let mut padded = [[U::zeroed(); 16]; 2];
    padded.as_flattened_mut()[..N].copy_from_slice(units);
    let bytes: [u8; 32] = cast([U::vector(&padded[0]), U::vector(&padded[1])]);
    *bytes.first_chunk().expect("there are at most 32 units")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn string_stops_sees_whole_units_only() {
        for filler in [0x2222_u16, 0x8000, 0xFF0A] {
            let mut block = [filler; BLOCK];
            (block[1], block[9], block[31]) = (0x22, 0x5C, 0x0A);
            assert_eq!(string_stops(&block, b'"'), 1 << 1 | 1 << 9 | 1 << 31);
        }
    }

    #[test]
    fn narrowing_agrees_with_byte() {
        for code in (0..0x11_0000_u32).step_by(13) {
            let units = [0x61, code, 0x62, code + 1];
            assert_eq!(narrow(&units), units.map(Unit::byte));
            if let Ok(code) = u16::try_from(code) {
                assert_eq!(narrow(&[code; 32]), [code.byte(); 32]);
            }
        }
    }
}
