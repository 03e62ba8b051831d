//! Short ASCII texts, handled in four pieces.
//!
//! Keys, names and most values are short, and of a length that the CPU cannot predict. Four
//! overlapping pieces of `N` units cover any length from `N` to `4 * N` with no loop and no branch.

use super::{Unit, block, is_ascii};

/// An ASCII text of `N` to `4 * N` characters.
#[derive(Clone, Copy)]
pub struct Short<const N: usize> {
    pieces: [[u8; N]; 4],
    length: usize,
}

/// Evaluates `$body` with `$short` bound to `$units` as a [`Short`], if they are 1 to 64 ASCII
/// characters, and otherwise `$other`.
#[macro_export]
macro_rules! with_short {
    ($units:expr, $short:ident => $body:expr, else $other:expr) => {{
        use $crate::text::Short;
        if let Some($short) = Short::<4>::of($units) {
            $body
        } else if let Some($short) = Short::<16>::of($units) {
            $body
        } else if let Some($short) = Short::<1>::of($units) {
            $body
        } else {
            $other
        }
    }};
}

impl<const N: usize> Short<N> {
    /// `units`, if they are ASCII and of a length that fits.
    #[inline(always)]
    pub fn of<U: Unit>(units: &[U]) -> Option<Self> {
        let length = units.len();
        let [a, b, c, d] = Self::offsets(length)?;
        let piece = |at: usize| units[at..].first_chunk::<N>().map(block::narrow);
        let pieces = [piece(a)?, piece(b)?, piece(c)?, piece(d)?];
        is_ascii(pieces.as_flattened()).then_some(Self { pieces, length })
    }

    #[inline(always)]
    fn offsets(length: usize) -> Option<[usize; 4]> {
        let last = length.checked_sub(N).filter(|&last| last <= 3 * N)?;
        Some([0, last.min(N), last.min(2 * N), last])
    }

    /// Each piece with its offset. Together they cover `0..length`, and nothing beyond.
    #[inline(always)]
    pub fn pieces(&self) -> impl Iterator<Item = (usize, [u8; N])> {
        Self::offsets(self.length).unwrap_or_default().into_iter().zip(self.pieces)
    }

    /// Whether `bytes` are this text.
    #[inline(always)]
    pub fn is(&self, bytes: &[u8]) -> bool {
        let matches = |(at, piece)| bytes[at..].first_chunk() == Some(&piece);
        bytes.len() == self.length && self.pieces().fold(true, |all, piece| all & matches(piece))
    }

    /// A hash whose high bits are well mixed.
    #[inline(always)]
    pub fn hash(&self) -> u64 {
        let mix = |hash: u64, bytes: &[u8]| {
            let mut word = [0; 8];
            word[..bytes.len()].copy_from_slice(bytes);
            hash.rotate_left(23) ^ u64::from_le_bytes(word)
        };
        let words = self.pieces.iter().flat_map(|piece| piece.chunks(8));
        words.fold(self.length as u64, mix).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_pieces_are_the_text_at_every_length() {
        for length in 0..70 {
            let bytes: Vec<u8> = (b'0'..).take(length).collect();
            let units: Vec<u16> = bytes.iter().map(|&byte| byte.into()).collect();
            let copy = with_short!(&units, short => {
                let mut copy = vec![0; length];
                for (at, piece) in short.pieces() {
                    copy[at..at + piece.len()].copy_from_slice(&piece);
                }
                assert!(short.is(&bytes));
                Some(copy)
            }, else None);
            assert_eq!(copy, (1..=64).contains(&length).then_some(bytes));
        }
    }

    #[test]
    fn every_character_counts() {
        for length in 1..=64 {
            for at in 0..length {
                let (plain, mut other) = (vec![b'a'; length], vec![b'a'; length]);
                other[at] = b'b';
                assert!(with_short!(&plain, short => !short.is(&other), else false));
                let mut wide = vec![0x61_u32; length];
                wide[at] = 0x1_0061;
                assert!(with_short!(&wide, _short => false, else true));
            }
        }
    }
}
