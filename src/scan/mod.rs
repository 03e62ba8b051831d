//! Walks a response from marker to marker, and sorts it into content, reasoning and attempts.
//!
//! The scanner is resumable. A whole text is one [`Scanner::advance`]; a stream is many, and
//! each stops before the first step that more text could change.

mod blocks;
mod detect;
mod prompt;
mod transcript;

use std::ops::{ControlFlow, Range};

pub use detect::detect_format;
pub use prompt::Start;
pub use transcript::{Channel, Pieces, Transcript, Trimmer};

use crate::attempt::Attempt;
use crate::format::{Format, Marker, Reasoning, Role};
use crate::grammar::{Block, Rules};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, trim};
use crate::value::Builder;

/// Takes what the scanner finds, in the order of the text.
pub trait Sink<B: Builder> {
    /// Takes text outside markup and attempts.
    fn text(&mut self, channel: Channel, range: Range<usize>);

    /// Takes a finished attempt, and may stop the scan. Until it `is_certain`, a later closing
    /// marker can still show that it stood in reasoning.
    fn attempt(
        &mut self,
        attempt: &mut Attempt<B::Value>,
        builder: &mut B,
        is_certain: bool,
    ) -> ControlFlow<()>;

    /// Forgets everything so far: it was reasoning, which will be reported anew.
    fn retract(&mut self);

    /// Takes what can be read of an attempt that needs more text.
    fn unfinished(&mut self, _attempt: &Attempt<B::Value>, _is_draft: bool) {}
}

/// An open run of calls.
#[derive(Clone, Copy, Debug)]
struct Section {
    /// The start of its opener, until it has had an attempt.
    empty_since: Option<usize>,
    /// The start of text in it that is no call.
    junk_since: Option<usize>,
}

/// The state of a scan.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Scanner {
    /// Where scanning goes on.
    at: usize,
    /// Everything before this has been reported.
    reported: usize,
    /// The reasoning that is open.
    reasoning: Option<&'static Reasoning>,
    /// Whether the prompt may have opened reasoning, for all that is known so far.
    may_be_reasoning: bool,
    /// Whether the open reasoning, or else the reply, has had no text yet.
    is_blank: bool,
    /// Whether an unmarked call could start here.
    at_reply_start: bool,
    section: Option<Section>,
    block: Option<Block>,
    /// In reasoning: the end of a run of whole calls and markup, which is held back. If nothing
    /// but white space follows, the run ended the reasoning.
    drafts_end: Option<usize>,
    /// Whether that run has a call in it.
    has_draft: bool,
    /// Drafts and unmarked calls are not tried in text that an earlier try has read. That keeps
    /// time linear, and keeps what a broken call quotes from becoming a call.
    tried_until: usize,
    /// Repairs that every further attempt needs.
    repairs: Repairs,
    /// The format of the first attempt, which only `auto` does not know beforehand.
    found_format: Option<&'static Format>,
}

/// One call of [`Scanner::advance`].
struct Pass<'p, U, B, S> {
    state: &'p mut Scanner,
    text: &'p [U],
    is_finished: bool,
    rules: &'p Rules<'p>,
    builder: &'p mut B,
    sink: &'p mut S,
}

impl Scanner {
    /// A scan that has not begun.
    #[inline]
    pub fn new(start: Start) -> Self {
        Self {
            at: 0,
            reported: 0,
            reasoning: if let Start::Reasoning(open) = start { Some(open) } else { None },
            may_be_reasoning: matches!(start, Start::Unknown),
            is_blank: true,
            at_reply_start: !matches!(start, Start::Reasoning(_)),
            section: None,
            block: None,
            drafts_end: None,
            has_draft: false,
            tried_until: 0,
            repairs: Repairs::empty(),
            found_format: None,
        }
    }

    /// The offset that the next [`Self::advance`] starts reading from.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Whether white space between the content and the markup after it is the template's.
    pub fn pads_calls(&self, rules: &Rules) -> bool {
        self.found_format.unwrap_or(rules.layout.format).pads_calls
    }

    /// Scans as far as is certain. `text` is all the text so far.
    #[inline]
    pub fn advance<U: Unit, B: Builder, S: Sink<B>>(
        &mut self,
        text: &[U],
        is_finished: bool,
        rules: &Rules,
        builder: &mut B,
        sink: &mut S,
    ) {
        let mut pass = Pass { state: self, text, is_finished, rules, builder, sink };
        while pass.step().is_continue() {}
    }
}

impl<U: Unit, B: Builder, S: Sink<B>> Pass<'_, U, B, S> {
    #[inline(always)]
    fn step(&mut self) -> ControlFlow<()> {
        let block = match self.state.block {
            Some(block) => Some(block),
            None if self.state.at_reply_start && !self.rules.layout.unmarked.is_empty() => {
                self.try_unmarked_call()?
            }
            None => self.next_marker()?,
        };
        match block {
            Some(block) => self.read_attempt(block),
            None => ControlFlow::Continue(()),
        }
    }

    /// Deals with the text up to the next marker, and with that marker, which may open a block.
    #[inline(always)]
    fn next_marker(&mut self) -> ControlFlow<(), Option<Block>> {
        let layout = self.rules.layout;
        let mut cursor = Cursor::new(self.text, self.state.at);
        while layout.seek_candidate(&mut cursor) {
            let start = cursor.at;
            let marker = layout.eat_marker(&mut cursor);
            if cursor.starved && !self.is_finished {
                self.text_until(start);
                return ControlFlow::Break(());
            }
            if let Some(marker) = marker {
                self.text_until(start);
                if let Role::Opener(first) = marker.role {
                    return self.opener(first, start..cursor.at);
                }
                self.marker(marker, start..cursor.at)?;
                return ControlFlow::Continue(None);
            }
            layout.pass_candidate(&mut cursor);
        }
        self.text_until(self.text.len());
        if self.is_finished {
            self.finish().map_continue(|()| None)
        } else {
            ControlFlow::Break(())
        }
    }

    /// Stops the pass if what `cursor` read could change with more text.
    #[inline(always)]
    fn settled(&self, cursor: &Cursor<U>) -> ControlFlow<()> {
        if cursor.starved && !self.is_finished {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Takes everything up to `end` as text.
    #[inline(always)]
    fn text_until(&mut self, end: usize) {
        let state = &mut *self.state;
        state.at = end;
        if let Some(held) = state.drafts_end {
            if trim(self.text, held..end).is_empty() {
                state.drafts_end = Some(end);
                return;
            }
            state.drop_drafts();
        }
        let range = state.reported..end;
        if range.is_empty() {
            return;
        }
        state.reported = end;
        if state.is_blank {
            let mut cursor = Cursor::new(&self.text[..end], range.start);
            cursor.skip_space();
            state.is_blank = cursor.at == end;
        }
        match (&mut state.section, state.reasoning) {
            (_, Some(_)) => self.sink.text(Channel::Reasoning, range),
            (None, None) => self.sink.text(Channel::Content, range),
            (Some(section), None) => {
                let junk = trim(self.text, range);
                section.junk_since =
                    section.junk_since.or((!junk.is_empty()).then_some(junk.start));
            }
        }
    }

    #[inline(always)]
    fn marker(&mut self, marker: &Marker, span: Range<usize>) -> ControlFlow<()> {
        if let Some(open) = self.state.reasoning {
            self.marker_in_reasoning(marker, open, span);
            return ControlFlow::Continue(());
        }
        if self.state.section.is_some() && !matches!(marker.role, Role::Closer) {
            let end = if let Role::SectionCloser = marker.role { span.end } else { span.start };
            self.end_section(end, false)?;
        }
        let state = &mut *self.state;
        match marker.role {
            Role::SectionOpener => {
                state.section = Some(Section { empty_since: Some(span.start), junk_since: None });
            }
            Role::ReasoningOpener(open) => state.open_reasoning(open),
            Role::ReasoningCloser(open) if state.may_be_reasoning && open.close_implies_open => {
                self.sink.retract();
                self.sink.text(Channel::Reasoning, 0..span.start);
                state.found_format = None;
                state.close_reasoning();
            }
            _ => {}
        }
        state.skip_to(span.end);
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn marker_in_reasoning(&mut self, marker: &Marker, open: &Reasoning, span: Range<usize>) {
        match marker.role {
            Role::ReasoningCloser(closed) if closed.open == open.open => {
                self.state.drop_drafts();
                self.text_until(span.start);
                self.state.close_reasoning();
                self.state.skip_to(span.end);
            }
            // The model repeats the opener that ended the prompt.
            Role::ReasoningOpener(_) if self.state.is_blank && self.state.drafts_end.is_none() => {
                self.state.skip_to(span.end);
            }
            Role::ReasoningOpener(_) | Role::ReasoningCloser(_) => self.state.at = span.end,
            Role::Closer if self.state.drafts_end.is_none() => self.state.at = span.end,
            _ => (self.state.at, self.state.drafts_end) = (span.end, Some(span.end)),
        }
    }

    #[inline(always)]
    fn finish(&mut self) -> ControlFlow<()> {
        if self.state.has_draft {
            self.state.drop_drafts();
            // What was held back ended the reasoning: read it again, now for real.
            self.state.reasoning = None;
            self.state.repairs = Repairs::UNCLOSED_REASONING;
            self.state.at = self.state.reported;
            return ControlFlow::Continue(());
        }
        if self.state.section.is_some() {
            self.end_section(self.text.len(), true)?;
        }
        ControlFlow::Break(())
    }
}

impl Scanner {
    /// Passes over markup that ends at `end`.
    #[inline(always)]
    fn skip_to(&mut self, end: usize) {
        (self.at, self.reported) = (end, end);
    }

    /// Lets what was held back be reported as reasoning.
    #[inline(always)]
    fn drop_drafts(&mut self) {
        (self.drafts_end, self.has_draft) = (None, false);
    }

    #[inline(always)]
    fn open_reasoning(&mut self, open: &'static Reasoning) {
        self.reasoning = Some(open);
        (self.may_be_reasoning, self.is_blank, self.at_reply_start) = (false, true, false);
    }

    #[inline(always)]
    fn close_reasoning(&mut self) {
        self.reasoning = None;
        (self.may_be_reasoning, self.is_blank, self.at_reply_start) = (false, false, true);
    }
}
