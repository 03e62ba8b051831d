//! Walks a response from marker to marker, and sorts it into content, reasoning and attempts.
//!
//! The scanner is resumable. A whole text is one [`Scanner::advance`]; a stream is many, and each
//! stops before the first step that more text could change. This file has the state and the walk.
//! [`usual`] reads the start of a whole text or turn, as far as it needs no state.
//! [`markers`] says what each marker does, [`forms`] decides where a call starts, [`blocks`] reads
//! it, and [`remains`] records what is left of one that cannot be read.
//!
//! A *draft* is a call inside reasoning. It is reasoning, unless it ends a text whose reasoning
//! was never closed.

mod blocks;
mod forms;
mod headers;
mod markers;
mod padding;
mod prompt;
mod remains;
#[cfg(test)]
mod tests;
mod turns;
pub mod usual;

use std::ops::{ControlFlow, Range};

pub use prompt::Start;
pub use turns::parse_turns;

use crate::call::Block;
use crate::document::{Channel, Document, PieceKind};
use crate::fault::Status;
use crate::grammar::{Finish, Rules};
use crate::repair::Repairs;
use crate::text::{Cursor, Input, Marker, Unit, trim};
use crate::with_units;

/// Parses a whole response into `document`, in place of what that held.
#[inline(always)]
pub fn parse(input: Input, start: Start, rules: &Rules, document: &mut Document) {
    document.clear();
    parse_more(input, start, rules, document);
}

/// The same into a document that has no attempt. Its values and pieces stay.
#[inline(always)]
pub fn parse_more(input: Input, start: Start, rules: &Rules, document: &mut Document) {
    let tape_start = document.tape.next_index();
    let usual = with_units!(input.text, text => {
        usual::read_into(text, input.as_str, start, rules, document)
    });
    if let Err(rest) = usual {
        document.tape.truncate(tape_start);
        document.attempts.clear();
        parse_rest(input, rest, rules, document);
    }
}

/// Parses what [`usual::read`] has left. The document must have its pieces, and no attempt.
#[inline(never)]
pub fn parse_rest(input: Input, rest: usual::Rest, rules: &Rules, document: &mut Document) {
    rest.scanner(0).advance(input, Goal::End, rules, document);
}

/// Parses the turn at offset `at` of a conversation into `document`, in place of what that held,
/// and gives the scanner at its end.
fn parse_turn(
    input: Input,
    at: usize,
    start: Start,
    rules: &Rules,
    document: &mut Document,
) -> Scanner {
    document.clear();
    let usual = with_units!(input.text, text => {
        usual::read_turn((text, input.as_str), at, start, rules, document)
    });
    usual.unwrap_or_else(|rest| {
        document.tape.clear();
        document.attempts.clear();
        let mut scanner = rest.scanner(at);
        scanner.advance(input, Goal::EndOfReply, rules, document);
        scanner
    })
}

/// What is known of a response beside its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// Where its prompt left off.
    pub start: Start,
    /// Why it ended.
    pub finish: Finish,
}

/// How far a scan goes.
#[derive(Clone, Copy, Debug)]
pub enum Goal<'g> {
    /// As far as is certain, as more text will come.
    Certain,
    /// To the end of the text.
    End,
    /// To the end of the reply.
    EndOfReply,
    /// Through the first block of a form, once no later marker can show that it was a draft.
    FirstBlock {
        /// The form.
        form: usize,
        /// That marker.
        reasoning_closer: &'g Marker,
        /// Whether only the extent of its body is wanted, not what it says.
        skips_body: bool,
    },
}

/// An open run of calls.
#[derive(Clone, Copy, Debug)]
struct Section {
    /// The start of its opener, until it has had an attempt.
    empty_since: Option<usize>,
    /// The start of text in it that is no call.
    junk_since: Option<usize>,
    /// Whether only a message's header has opened it so far.
    is_implied: bool,
}

/// Whether a call that no marker announces could start here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expecting {
    Nothing,
    /// At the start of the reply, or after markup.
    AnyCall,
    /// After a call, where only a list or an object is more than prose.
    MoreCalls,
}

/// The state of a scan.
#[derive(Clone, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Scanner {
    /// Where scanning goes on.
    at: usize,
    /// Everything before this is in the document.
    recorded: usize,
    /// Where the reply starts, and where the last markup or attempt ends.
    reply_start: usize,
    markup_end: usize,
    /// The kind of reasoning that is open.
    reasoning: Option<usize>,
    /// Whether the prompt may have opened reasoning, for all that is known so far.
    may_be_reasoning: bool,
    /// Whether reasoning has closed.
    has_reasoned: bool,
    /// Whether the content has more than white space so far.
    has_content: bool,
    expecting: Expecting,
    section: Option<Section>,
    block: Option<Block>,
    /// The kind and the start of the tool response that is open.
    response: Option<(usize, usize)>,
    /// In reasoning: the end of a run of whole drafts and markup, which is held back. If nothing
    /// but white space follows, the run ended the reasoning.
    drafts_end: Option<usize>,
    /// Whether that run has a draft in it.
    has_draft: bool,
    /// Drafts and unmarked calls are not tried in text that an earlier try has read. That keeps
    /// time linear, and keeps what a broken call quotes from becoming a call.
    tried_until: usize,
    /// Whether the last attempt broke off, so that stray markup is the rest of it.
    is_after_breakage: bool,
    /// Repairs that every further attempt needs.
    repairs: Repairs,
    /// Where the reply has ended.
    reply_end: Option<usize>,
    /// For [`Goal::FirstBlock`]: whether the reasoning closer is still to come, once that is known.
    closer_follows: Option<bool>,
    /// The form of the first attempt, whose member `auto` does not know beforehand.
    first_form: Option<usize>,
    /// How many times everything so far turned out to be reasoning, and was recorded anew.
    pub retractions: u8,
}

/// One call of [`Scanner::advance`].
struct Pass<'p, U> {
    state: &'p mut Scanner,
    text: &'p [U],
    as_str: &'p str,
    goal: Goal<'p>,
    rules: &'p Rules<'p>,
    document: &'p mut Document,
}

impl Scanner {
    /// A scan that has not begun.
    #[inline]
    pub fn new(start: Start) -> Self {
        Self::from_offset(0, start)
    }

    #[inline]
    fn from_offset(at: usize, start: Start) -> Self {
        let reasoning = if let Start::Reasoning(kind) = start { Some(kind) } else { None };
        Self {
            at,
            recorded: at,
            reply_start: at,
            markup_end: at,
            reasoning,
            may_be_reasoning: start == Start::Unknown,
            has_reasoned: start == Start::AfterReasoning,
            has_content: false,
            expecting: if reasoning.is_some() { Expecting::Nothing } else { Expecting::AnyCall },
            section: None,
            block: None,
            response: None,
            drafts_end: None,
            has_draft: false,
            tried_until: 0,
            is_after_breakage: false,
            repairs: Repairs::empty(),
            reply_end: None,
            closer_follows: None,
            first_form: None,
            retractions: 0,
        }
    }

    /// The offset that the next [`Self::advance`] starts reading from.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Scans on, and adds what it finds to `document`. `input` is all the text so far.
    ///
    /// If a call is still open at a [`Goal::Certain`], this says whether it is a draft, and what
    /// could be read of it is the document's last attempt. The caller takes that off again.
    #[inline(always)]
    pub fn advance(
        &mut self,
        input: Input,
        goal: Goal,
        rules: &Rules,
        document: &mut Document,
    ) -> Option<bool> {
        with_units!(input.text, text => {
            Pass { state: self, text, as_str: input.as_str, goal, rules, document }.run()
        })
    }

    /// Passes over markup that ends at `end`.
    #[inline]
    fn skip_to(&mut self, end: usize) {
        (self.at, self.recorded, self.markup_end) = (end, end, end);
    }

    /// Whether `closer` is still to come. It is searched for only once.
    #[inline(never)]
    fn is_before<U: Unit>(&mut self, closer: &Marker, text: &[U]) -> bool {
        *self.closer_follows.get_or_insert_with(|| Cursor::new(text, self.at).seek(closer))
    }

    /// Lets what was held back be recorded as reasoning.
    #[inline]
    fn drop_drafts(&mut self) {
        (self.drafts_end, self.has_draft) = (None, false);
    }
}

/// Whether a pass goes on. It stops with what [`Scanner::advance`] gives.
type Flow<T = ()> = ControlFlow<Option<bool>, T>;

const GO_ON: Flow = ControlFlow::Continue(());

impl<U: Unit> Pass<'_, U> {
    #[inline(never)]
    fn run(&mut self) -> Option<bool> {
        loop {
            if let ControlFlow::Break(open_call) = self.step() {
                return open_call;
            }
        }
    }

    #[inline]
    fn step(&mut self) -> Flow {
        if let Some(block) = self.state.block {
            std::hint::cold_path();
            return self.read_attempt(block);
        } else if self.state.response.is_some() {
            return self.pass_tool_response();
        } else if self.state.expecting != Expecting::Nothing && self.rules.format.guesses {
            return self.try_unmarked_call();
        }
        self.next_marker()
    }

    /// Deals with the text up to the next marker, and with that marker, which may open a block.
    #[inline]
    fn next_marker(&mut self) -> Flow {
        let (format, in_reasoning) = (self.rules.format, self.state.reasoning.is_some());
        let markers = if in_reasoning { &format.markers } else { &format.content_markers };
        let mut cursor = Cursor::new(self.text, self.state.at);
        while markers.seek_candidate(&mut cursor) {
            let start = cursor.at;
            let found = markers.eat(&mut cursor);
            let counts = if let Some((_, meaning)) = found {
                self.counts(meaning, start, &mut cursor)
            } else {
                std::hint::cold_path();
                !in_reasoning && self.is_orphaned_lookalike(&mut cursor)
            };
            if counts || cursor.starved && self.waits() {
                self.text_until(start);
                self.settled(&cursor)?;
                return match found {
                    Some((_, meaning)) => self.marker(meaning, start..cursor.at),
                    None => self.orphaned_lookalike(start),
                };
            }
            (cursor.at, cursor.starved) =
                (if found.is_some() { cursor.at } else { start + 1 }, false);
        }
        self.text_until(self.text.len());
        if self.waits() { ControlFlow::Break(None) } else { self.finish() }
    }

    /// Whether more text will come.
    #[inline]
    fn waits(&self) -> bool {
        matches!(self.goal, Goal::Certain)
    }

    /// Stops the pass if what `cursor` read could change with more text.
    #[inline]
    fn settled(&self, cursor: &Cursor<U>) -> Flow {
        if cursor.starved && self.waits() { ControlFlow::Break(None) } else { GO_ON }
    }

    /// Adds a piece, unless the reply has ended.
    #[inline]
    fn record(&mut self, kind: PieceKind, range: Range<usize>) {
        if self.state.reply_end.is_none() && !self.rules.as_original {
            self.document.pieces.push(kind, range);
        }
    }

    /// Takes everything up to `end` as text.
    #[inline]
    fn text_until(&mut self, end: usize) {
        self.state.at = end;
        // The drop-in records no text.
        if self.state.recorded != end
            && (!self.rules.as_original || self.state.drafts_end.is_some())
        {
            self.record_text(end);
        } else {
            self.state.recorded = end;
        }
    }

    #[inline(never)]
    fn record_text(&mut self, end: usize) {
        let state = &mut *self.state;
        if let Some(held) = state.drafts_end {
            if trim(self.text, held..end).is_empty() {
                state.drafts_end = Some(end);
                return;
            }
            state.drop_drafts();
        }
        let range = std::mem::replace(&mut state.recorded, end)..end;
        if state.reasoning.is_some() {
            self.record(PieceKind::Text(Channel::Reasoning), range);
        } else if !self.rules.as_original {
            self.content(range);
        }
    }

    fn content(&mut self, range: Range<usize>) {
        let (state, mut cursor) =
            (&mut *self.state, Cursor::new(&self.text[..range.end], range.start));
        cursor.skip_space();
        let text_start = Some(cursor.at).filter(|&at| at < range.end);
        if let Some(section) = &mut state.section {
            section.junk_since = section.junk_since.or(text_start);
            return;
        }
        state.has_content |= text_start.is_some();
        // White space between markup, before any content, is the template's.
        if state.has_content || state.markup_end == state.reply_start {
            self.record(PieceKind::Text(Channel::Content), range);
        }
    }

    /// At the end of the text.
    #[inline]
    fn finish(&mut self) -> Flow {
        if self.state.has_draft {
            return self.reread_drafts();
        }
        if self.state.section.is_some() {
            self.end_section(self.text.len(), true)?;
        }
        self.complete();
        ControlFlow::Break(None)
    }

    /// What was held back has ended the reasoning: reads it again, now for real.
    #[cold]
    fn reread_drafts(&mut self) -> Flow {
        self.state.drop_drafts();
        self.state.reasoning = None;
        self.state.repairs = Repairs::UNCLOSED_REASONING;
        self.state.at = self.state.recorded;
        GO_ON
    }

    /// Adds what is known of the response as a whole.
    #[inline]
    fn complete(&mut self) {
        let (state, format) = (&*self.state, self.rules.format);
        let Document { pieces, attempts, .. } = &mut *self.document;
        pieces.pads_calls =
            state.first_form.map_or(&format.declaration, |form| format.owner(form)).pads_calls;
        pieces.is_truncated = match self.rules.finish {
            Finish::Unknown if state.reply_end.is_none() => {
                state.reasoning.is_some()
                    || attempts.last().is_some_and(|last| last.status() == Status::Truncated)
            }
            finish => finish == Finish::Length,
        };
        if let Some(end) = state
            .reply_end
            .filter(|&end| end < self.text.len() && !matches!(self.goal, Goal::EndOfReply))
        {
            pieces.push(PieceKind::Overrun, end..self.text.len());
        }
    }
}
