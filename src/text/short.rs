//! Short ASCII texts, held in two vectors.
//!
//! Keys, names and most values are short, and of a length that the CPU cannot predict. Two vectors
//! that may overlap cover any such length with no loop and no branch.

use std::ops::Range;

use bytemuck::{cast, cast_ref};
use wide::u8x16;

use super::Unit;

const LANES: usize = 16;

/// An ASCII text of up to 32 characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Short {
    /// Its first 16 characters and its last 16. A shorter text has zeros before it in both.
    ends: [u8x16; 2],
    length: usize,
}

impl Short {
    /// This part of `units`, if it is short and ASCII. What comes before it is read, and dropped.
    #[inline]
    pub fn at<U: Unit>(units: &[U], Range { start, end }: Range<usize>) -> Option<Self> {
        const MASKS: [[u8; LANES]; 2] = [[0; LANES], [0xFF; LANES]];
        let length = Some(end - start).filter(|&length| length <= 2 * LANES)?;
        let lanes = length.min(LANES);
        let mask = u8x16::from(*MASKS.as_flattened()[lanes..].first_chunk()?);
        let before = &units[..end];
        let ends = match (before[..start + lanes].last_chunk(), before.last_chunk()) {
            (Some(first), Some(last)) => [U::vector(first) & mask, U::vector(last) & mask],
            _ => Self::padded(&before[start..]),
        };
        ((ends[0] | ends[1]).to_bitmask() == 0).then_some(Self { ends, length })
    }

    /// The vectors of a text that has too little before it.
    #[cold]
    fn padded<U: Unit>(units: &[U]) -> [u8x16; 2] {
        let mut padded = [U::zeroed(); LANES];
        padded[LANES - units.len()..].copy_from_slice(units);
        [U::vector(&padded); 2]
    }

    /// Two pieces that cover the text, each with its offset.
    #[inline]
    pub fn pieces(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let [first, last]: &[[u8; LANES]; 2] = cast_ref(&self.ends);
        let rest = (self.length > LANES).then(|| (self.length - LANES, &last[..]));
        [(0, &first[LANES - self.length.min(LANES)..])].into_iter().chain(rest)
    }

    /// A hash whose high bits are well mixed.
    #[inline]
    pub fn hash(&self) -> u64 {
        let [low, high]: [u64; 2] = cast(self.ends[0] + self.ends[1]);
        (low ^ high.rotate_left(33)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_are_the_text_wherever_it_stands() {
        let bytes: Vec<u8> = (b'0'..).take(70).collect();
        let units: Vec<u16> = bytes.iter().map(|&byte| byte.into()).collect();
        for (start, length) in (0..20).flat_map(|start| (0..40).map(move |n| (start, n))) {
            let (range, mut copy) = (start..start + length, vec![0; length]);
            let short = Short::at(&units, range.clone());
            assert_eq!(short, Short::at(&bytes[range.clone()], 0..length));
            assert_eq!(short.is_some(), length <= 32);
            for (at, piece) in short.iter().flat_map(Short::pieces) {
                copy[at..at + piece.len()].copy_from_slice(piece);
            }
            assert!(short.is_none() || copy == bytes[range]);
        }
    }

    #[test]
    fn every_character_counts() {
        for (length, at) in (1..=32).flat_map(|length| (0..length).map(move |at| (length, at))) {
            let mut units = vec![0x61_u32; length];
            let plain = Short::at(&units, 0..length);
            units[at] = 0x62;
            assert_ne!(Short::at(&units, 0..length), plain);
            units[at] = 0x1_0061;
            assert_eq!(Short::at(&units, 0..length), None);
        }
    }
}
