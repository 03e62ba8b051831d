//! The scanner's dealings with calls: choosing a grammar, running it, and reporting the attempt.

use std::ops::{ControlFlow, Range};

use super::{Pass, Sink};
use crate::attempt::{Attempt, Ending};
use crate::fault::{Cause, Status};
use crate::format::Grammar;
use crate::grammar::{self, Block, Outcome};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, trim};
use crate::value::Builder;

impl<U: Unit, B: Builder, S: Sink<B>> Pass<'_, U, B, S> {
    /// Starts a block in the first call tags with this opener that fit the text after it.
    #[inline(always)]
    pub(super) fn opener(
        &mut self,
        first: usize,
        span: Range<usize>,
    ) -> ControlFlow<(), Option<Block>> {
        let in_reasoning = self.state.reasoning.is_some();
        if in_reasoning && span.start < self.state.tried_until {
            self.state.at = span.end;
            return ControlFlow::Continue(None);
        }
        let block = Block::new(first, self.needed_repairs(first));
        let is_clear = self.rules.layout.calls[first].rival.is_none()
            && !block.repairs.contains(Repairs::MISSING_WRAPPER);
        let Some(block) =
            (if is_clear { Some(block) } else { self.choose_block(first, span.start)? })
        else {
            self.state.at = span.end;
            return ControlFlow::Continue(None);
        };
        if !in_reasoning && let Some(section) = &mut self.state.section {
            section.empty_since = None;
            if let Some(junk) = section.junk_since.take() {
                self.unreadable(junk..span.start, Cause::Expected("a call"))?;
            }
        }
        ControlFlow::Continue(Some(block))
    }

    /// The repairs that a block in these call tags needs here, whatever is in it.
    #[inline(always)]
    fn needed_repairs(&self, tags: usize) -> Repairs {
        let tags = &self.rules.layout.calls[tags];
        let is_outside = self.state.section.is_none() && self.state.reasoning.is_none();
        let lacks_section = is_outside && !tags.format.sections.is_empty();
        let wrapper = if lacks_section { Repairs::MISSING_WRAPPER } else { Repairs::empty() };
        self.state.repairs | tags.frame.needs | wrapper
    }

    #[inline(never)]
    fn choose_block(&mut self, first: usize, start: usize) -> ControlFlow<(), Option<Block>> {
        let calls = &self.rules.layout.calls;
        let mut rivals = std::iter::successors(Some(first), |&index| calls[index].rival);
        let mut cursor = Cursor::new(self.text, start);
        // A text that ends while it still fits was cut off in that grammar.
        let fitting =
            rivals.find(|&index| grammar::fits(&mut cursor, &calls[index]) || cursor.starved);
        self.settled(&cursor)?;
        // Without their wrapper, tags such as `<invoke` are also ordinary text.
        let may_be_text = self.needed_repairs(first).contains(Repairs::MISSING_WRAPPER)
            && matches!(calls[first].frame.grammar, Grammar::Tagged(_));
        let chosen = fitting.or((!may_be_text).then_some(first));
        ControlFlow::Continue(chosen.map(|index| Block::new(index, self.needed_repairs(index))))
    }

    pub(super) fn try_unmarked_call(&mut self) -> ControlFlow<(), Option<Block>> {
        let layout = self.rules.layout;
        let mut cursor = Cursor::new(self.text, self.state.at);
        cursor.skip_space();
        let is_untried = cursor.at >= self.state.tried_until;
        let mut candidates = layout.unmarked.iter().copied().filter(|_| is_untried);
        let fitting = candidates.find(|&index| grammar::fits(&mut cursor, &layout.calls[index]));
        self.settled(&cursor)?;
        self.state.at_reply_start = false;
        if fitting.is_some() {
            self.text_until(cursor.at);
        }
        ControlFlow::Continue(fitting.map(|index| Block::new(index, Repairs::empty())))
    }

    #[inline(always)]
    pub(super) fn read_attempt(&mut self, unread: Block) -> ControlFlow<()> {
        let mut block = unread;
        let start = self.state.at;
        let is_draft = self.state.reasoning.is_some();
        let mut cursor = Cursor::new(self.text, start);
        let attempt = &mut Attempt::blank();
        let outcome =
            grammar::read(&mut cursor, &mut block, self.rules, self.builder, is_draft, attempt);
        if self.settled(&cursor).is_break() {
            self.state.block = Some(unread);
            if let Outcome::Attempt = outcome {
                self.sink.unfinished(attempt, is_draft);
            }
            return ControlFlow::Break(());
        }
        let state = &mut *self.state;
        state.block = None;
        match outcome {
            Outcome::Attempt => {
                let is_complete = attempt.is_whole()
                    || (self.rules.reads_any_body && attempt.ending != Ending::Open);
                if attempt.ending == Ending::Sibling && (is_complete || !is_draft) {
                    state.block = Some(block);
                }
                if !is_draft {
                    state.skip_to(cursor.at);
                    state.found_format.get_or_insert(self.rules.layout.calls[block.tags].format);
                    return self.report(attempt);
                }
                if is_complete {
                    (state.at, state.drafts_end, state.has_draft) =
                        (cursor.at, Some(cursor.at), true);
                    return ControlFlow::Continue(());
                }
                // Markers in a string that is cut off are data. A raw value has no quotes, so
                // there the draft is far more likely to have been abandoned.
                let grammar = self.rules.layout.calls[block.tags].frame.grammar;
                if attempt.status() == Status::Truncated && !matches!(grammar, Grammar::Tagged(_)) {
                    state.at = cursor.at;
                    return ControlFlow::Continue(());
                }
            }
            Outcome::Answer => {
                state.at = cursor.at;
                return ControlFlow::Continue(());
            }
            Outcome::ContentHeader if !is_draft => {
                state.skip_to(cursor.at);
                return ControlFlow::Continue(());
            }
            Outcome::ReasoningHeader(open) if !is_draft => {
                state.open_reasoning(open);
                state.skip_to(cursor.at);
                return ControlFlow::Continue(());
            }
            Outcome::Text | Outcome::ContentHeader | Outcome::ReasoningHeader(_) => {}
        }
        // It was text after all, and the markers in it count.
        state.drop_drafts();
        state.tried_until = cursor.at;
        state.at = (start + 1).min(self.text.len());
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn report(&mut self, attempt: &mut Attempt<B::Value>) -> ControlFlow<()> {
        attempt.judge(self.rules.allowed, self.rules.tools);
        self.sink.attempt(attempt, self.builder, !self.state.may_be_reasoning)
    }

    fn unreadable(&mut self, span: Range<usize>, cause: Cause) -> ControlFlow<()> {
        let span = trim(self.text, span);
        let at = if cause == Cause::Cut { self.text.len() } else { span.start };
        self.report(&mut Attempt { span, fault: Some(cause.at(at)), ..Attempt::blank() })
    }

    /// Leaves the section. One that has no call, or ends in something else, is a failed attempt.
    #[cold]
    pub(super) fn end_section(&mut self, end: usize, at_text_end: bool) -> ControlFlow<()> {
        let Some(section) = self.state.section.take() else { return ControlFlow::Continue(()) };
        let Some(start) = section.empty_since.or(section.junk_since) else {
            return ControlFlow::Continue(());
        };
        let is_cut = at_text_end
            && section.junk_since.is_none_or(|junk| {
                let mut cursor = Cursor::new(self.text, junk);
                self.rules.layout.eat_marker(&mut cursor);
                cursor.starved
            });
        self.unreadable(start..end, if is_cut { Cause::Cut } else { Cause::Expected("a call") })
    }
}
