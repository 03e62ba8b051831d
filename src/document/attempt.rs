//! One try at a tool call, and the checks that decide whether it is one.

use std::ops::Range;

use super::{Segment, SegmentKind};
use crate::fault::{Cause, Fault, Status};
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::Text;
use crate::tools::Tools;

/// What comes after an attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Another attempt in the same tag or list.
    Sibling,
    /// The closer, which starts at this offset.
    Closer(usize),
    /// Neither.
    #[default]
    Open,
}

/// An attempt. Its values are on a tape, and are given as indices into it.
#[derive(Clone, Debug, Default)]
pub struct Attempt {
    /// The tool's name, a string that is not empty, if one could be read.
    pub name: Option<usize>,
    /// The arguments, a map, as far as they could be read. `None` stands for an empty one.
    pub arguments: Option<usize>,
    /// The id that the model wrote, a string.
    pub id: Option<usize>,
    /// The server that it named, a string.
    pub server: Option<usize>,
    /// Why this is not a call.
    pub fault: Option<Fault>,
    /// What had to be forgiven.
    pub repairs: Repairs,
    /// Deviations that are the norm in this form, and so no repairs.
    pub customary: Repairs,
    /// Where the attempt stands, its markers included.
    pub span: Range<usize>,
    /// The part of the arguments' text that is certain, which streams show.
    pub arguments_span: Option<Range<usize>>,
    /// Whether it starts with its opener.
    pub is_opened: bool,
    /// What comes after it.
    pub ending: Ending,
    /// Which of the format's forms it is in. Stray markup and text are in none.
    pub form: Option<usize>,
}

impl Attempt {
    /// The verdict.
    pub fn status(&self) -> Status {
        self.fault.as_ref().map_or(Status::Ok, |fault| fault.status())
    }

    /// Whether the attempt could be read to its end, whatever it says.
    #[inline]
    pub fn is_whole(&self) -> bool {
        !self.fault.as_ref().is_some_and(|fault| fault.is_syntax())
    }

    /// The tool's name, which is empty if none could be read.
    #[inline]
    pub fn name_text<'a>(&self, tape: &'a Tape, source: Text<'a>) -> Text<'a> {
        self.name.and_then(|name| tape.value(name, source).text()).unwrap_or(Text::Utf8(&[]))
    }

    /// Adds `more` to its deviations, and sets those apart that are `customary`.
    #[inline]
    pub fn note_deviations(&mut self, more: Repairs, customary: Repairs) {
        let deviations = self.repairs | more;
        (self.repairs, self.customary) = (deviations.difference(customary), deviations & customary);
    }

    /// Fails the attempt if it needs a repair that is not `allowed`, or names no declared tool.
    #[inline]
    pub fn judge(
        &mut self,
        tape: &Tape,
        source: Text,
        allowed: Repairs,
        tools: Option<&dyn Tools>,
    ) {
        if !allowed.contains(self.repairs) || tools.is_some() {
            self.check(tape, source, allowed, tools);
        }
    }

    #[inline(never)]
    fn check(&mut self, tape: &Tape, source: Text, allowed: Repairs, tools: Option<&dyn Tools>) {
        let refused = self.repairs.difference(allowed);
        if !refused.is_empty() && self.is_whole() {
            self.fault = Some(Cause::Refused(refused).at(self.span.start));
        } else if let (None, Some(tools)) = (&self.fault, tools)
            && !tools.has(self.name_text(tape, source))
        {
            self.fault = Some(Cause::UnknownTool.at(self.span.start));
        }
    }

    /// Its place among the segments.
    pub fn segment(&self) -> Segment {
        let is_closed = matches!(self.ending, Ending::Closer(_));
        Segment {
            kind: SegmentKind::of_attempt(self.status()),
            span: self.span.clone(),
            is_opened: self.is_opened,
            is_closed,
        }
    }

    /// Why this is not a call, as a sentence for the model.
    pub fn error(&self, tape: &Tape, source: Text) -> Option<String> {
        Some(self.fault.as_ref()?.message(&self.name_text(tape, source).to_utf8()))
    }
}
