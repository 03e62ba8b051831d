//! Short ASCII texts, held in one vector.
//!
//! Keys, names and most values are short, and of a length that the CPU cannot predict. A vector
//! takes any such length with no loop and no branch.

use std::ops::Range;

use bytemuck::{cast, cast_ref};
use wide::u8x16;

use super::Unit;

/// An ASCII text at the end of a vector, with 0xFF before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Short(u8x16);

impl Short {
    /// The most characters.
    pub const MAX: usize = 16;

    /// This part of `units`, if it is short and ASCII. What comes before it is read, and dropped.
    #[inline(always)]
    pub fn at<U: Unit>(units: &[U], Range { start, end }: Range<usize>) -> Option<Self> {
        const PADDINGS: [[u8; Short::MAX]; 2] = [[0xFF; Short::MAX], [0; Short::MAX]];
        let padding = u8x16::from(*PADDINGS.as_flattened().get(end - start..)?.first_chunk()?);
        let before = units.get(..end)?;
        let vector = before.last_chunk().map_or_else(|| padded(before), U::vector);
        ((vector & !padding).to_bitmask() == 0).then_some(Self(vector | padding))
    }

    /// The text, which has this `length`.
    #[inline]
    pub fn bytes(&self, length: usize) -> &[u8] {
        &cast_ref::<_, [u8; Self::MAX]>(&self.0)[Self::MAX - length..]
    }

    /// A hash whose high bits are well mixed.
    #[inline]
    pub fn hash(self) -> u64 {
        let [low, high]: [u64; 2] = cast(self.0);
        (low ^ high.rotate_left(33)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}

/// The vector that ends in `units`, which are too few to fill one.
#[cold]
fn padded<U: Unit>(units: &[U]) -> u8x16 {
    let mut padded = [U::zeroed(); Short::MAX];
    padded[Short::MAX - units.len()..].copy_from_slice(units);
    U::vector(&padded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_the_text_wherever_that_stands() {
        let bytes: Vec<u8> = (b'0'..).take(60).collect();
        let units: Vec<u16> = bytes.iter().map(|&byte| byte.into()).collect();
        for (start, length) in (0..20).flat_map(|start| (0..40).map(move |n| (start, n))) {
            let (short, text) =
                (Short::at(&units, start..start + length), &bytes[start..][..length]);
            assert_eq!(short, Short::at(text, 0..length));
            assert_eq!(
                short.as_ref().map(|short| short.bytes(length)),
                (length <= 16).then_some(text)
            );
        }
    }

    #[test]
    fn only_its_own_characters_must_be_ascii() {
        let units = [0x1_0061_u32, 0x61, 0xE9];
        assert_eq!(
            [0..2, 1..2, 1..3].map(|range| Short::at(&units, range).is_some()),
            [false, true, false]
        );
    }
}
