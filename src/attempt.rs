//! One try at a tool call, and the checks that decide whether it is one.

use std::ops::Range;

use crate::fault::{Cause, Fault, Status};
use crate::repair::Repairs;
use crate::text::Word;
use crate::tools::Tools;

/// What comes after an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Another attempt in the same tag or list.
    Sibling,
    /// The closing tag, which starts at this offset.
    Closer(usize),
    /// Neither.
    Open,
}

/// An attempt, with its values in the form that a [`Builder`](crate::value::Builder) makes.
#[derive(Clone, Debug)]
pub struct Attempt<V> {
    /// The tool's name. Empty if none could be read.
    pub name: Word,
    /// The id that the model wrote.
    pub id: Option<Box<[u8]>>,
    /// The arguments, as far as they could be read. `None` stands for an empty object.
    pub arguments: Option<V>,
    /// Why this is not a call.
    pub fault: Option<Fault>,
    /// What had to be forgiven.
    pub repairs: Repairs,
    /// Deviations that are the norm in this format, and so no repairs.
    pub customs: Repairs,
    /// Where the attempt stands, its tags included.
    pub span: Range<usize>,
    /// The part of the arguments' text that is certain. Only streams ask for it.
    pub arguments_span: Option<Range<usize>>,
    /// What comes after it.
    pub ending: Ending,
    /// Which of the layout's call tags it is in. Stray text in a section is in none.
    pub tags: usize,
}

impl<V> Attempt<V> {
    /// An attempt to fill in. That is done in place: moving one costs as much as reading a key.
    #[inline(always)]
    pub fn blank() -> Self {
        Self {
            name: Word::new(),
            id: None,
            arguments: None,
            fault: None,
            repairs: Repairs::empty(),
            customs: Repairs::empty(),
            span: 0..0,
            arguments_span: None,
            ending: Ending::Open,
            tags: usize::MAX,
        }
    }

    /// Moves the attempt out, and leaves a blank.
    #[inline(always)]
    #[must_use]
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::blank())
    }

    /// The verdict.
    pub fn status(&self) -> Status {
        self.fault.as_ref().map_or(Status::Ok, Fault::status)
    }

    /// Whether the attempt could be read to its end, whatever it says.
    pub fn is_whole(&self) -> bool {
        !self.fault.as_ref().is_some_and(Fault::is_syntax)
    }

    /// Fails the attempt if it needs a repair that is not `allowed`, or names no declared tool.
    #[inline]
    pub fn judge(&mut self, allowed: Repairs, tools: Option<&dyn Tools>) {
        let refused = self.repairs.difference(allowed);
        if !refused.is_empty() && self.is_whole() {
            self.fault = Some(Cause::Refused(refused).at(self.span.start));
        } else if self.fault.is_none() && tools.is_some_and(|tools| !tools.declares(&self.name)) {
            self.fault = Some(Cause::UnknownTool.at(self.span.start));
        }
    }
}
