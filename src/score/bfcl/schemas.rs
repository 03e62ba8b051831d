//! What is kept of the tools beside one of BFCL's answers.

use std::ops::Range;

use super::values::Schema;

/// What the tool says of a parameter in the answer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parameter {
    pub is_declared: bool,
    pub is_required: bool,
    /// Whether the tool requires it, or the answer does.
    pub is_needed: bool,
    /// `None` if the original cannot read it.
    pub schema: Option<Schema>,
}

/// What keeps every call from matching an expected one.
#[derive(Clone, Copy, Debug)]
pub enum Obstacle {
    /// The answer lacks a required parameter, whose name is at this index of the tape.
    Unanswered(usize),
    /// The original raises on the tool, as these words say.
    Unusable(&'static str),
}

/// The parameters of each expected call, in the answer's order.
#[derive(Clone, Debug, Default)]
pub struct Schemas {
    pub(super) calls: Vec<(Range<usize>, Option<Obstacle>)>,
    pub(super) parameters: Vec<Parameter>,
}

impl Schemas {
    pub fn clear(&mut self) {
        self.calls.clear();
        self.parameters.clear();
    }

    #[inline]
    pub fn addresses(&self) -> [usize; 2] {
        [self.calls.as_ptr().addr(), self.parameters.as_ptr().addr()]
    }

    #[inline]
    pub fn of(&self, call: usize) -> (&[Parameter], Option<Obstacle>) {
        let (range, obstacle) = &self.calls[call];
        (&self.parameters[range.clone()], *obstacle)
    }
}
