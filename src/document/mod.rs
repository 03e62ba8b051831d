//! The one record of a parsed response. Python objects, JSON, Arrow, segments and scores are all
//! made from it.
//!
//! An *attempt* is anything that was meant as a call; it is a *call* if nothing is wrong with it.
//! The text outside attempts is kept as *pieces*: ranges of the response, each of one kind.

mod attempt;
mod pieces;
mod segments;

pub use attempt::{Attempt, Ending};
pub use pieces::{Channel, Piece, PieceKind, Pieces, Trimmer};
pub use segments::{Segment, SegmentKind, segments};

use crate::tape::Tape;

/// See the module. Reuse one for many responses: that saves every allocation.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The attempts' names and arguments.
    pub tape: Tape,
    /// Every attempt, in order.
    pub attempts: Vec<Attempt>,
    /// The rest of the text.
    pub pieces: Pieces,
}

impl Document {
    /// About how many bytes it has allocated.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.tape.capacity() + size_of::<Attempt>() * self.attempts.capacity()
    }

    /// Forgets the response, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.tape.clear();
        self.attempts.clear();
        self.pieces.clear();
    }
}
