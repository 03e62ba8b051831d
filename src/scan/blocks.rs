//! Reads the attempts of a block, which is what one opener starts, and records them.

use std::ops::{ControlFlow, Range};

use super::{Expecting, Flow, GO_ON, Goal, Pass, Section};
use crate::call::{self, Block, Outcome};
use crate::document::{Attempt, Document, Ending};
use crate::fault::{Cause, Status};
use crate::format::Meaning;
use crate::grammar::{OtherMessage, Reading, onto_tape};
use crate::text::{Cursor, Unit};

impl<U: Unit> Pass<'_, U> {
    /// Deals with the opener of a call outside reasoning.
    #[inline(always)]
    pub(super) fn opener(&mut self, index: usize, meaning: &Meaning, span: Range<usize>) -> Flow {
        let (form, state) = (&self.rules.format.forms[index], &mut *self.state);
        if form.is_plain_json
            && state.section.is_none()
            && !matches!(self.goal, Goal::FirstBlock { skips_body: true, .. })
        {
            let Document { tape, attempts, .. } = &mut *self.document;
            let (tape_start, keys) = (tape.next_index(), self.rules.repeated_keys());
            if let Some((object, closer)) = call::read_single(
                self.text,
                span.end,
                form,
                onto_tape(self.text, self.as_str, keys, tape),
            ) {
                state.skip_to(closer + form.close.length::<U>());
                state.first_form.get_or_insert(index);
                let attempt = object.add_to(attempts, tape, index, (span.start..state.at, closer));
                attempt.note_deviations(state.repairs | form.needs, form.customary);
                return self.conclude_attempt();
            }
            tape.truncate(tape_start);
        }
        std::hint::cold_path();
        self.open_block(index, meaning, span)
    }

    #[inline(never)]
    pub(super) fn read_attempt(&mut self, mut block: Block) -> Flow {
        let (start, form) = (self.state.at, &self.rules.format.forms[block.form]);
        let is_draft = self.state.reasoning.is_some() && !self.rules.calls_in_reasoning;
        let Document { tape, attempts, .. } = &mut *self.document;
        let tape_start = tape.next_index();
        let mut call = Reading {
            cursor: Cursor::new(self.text, start),
            as_str: self.as_str,
            rules: self.rules,
            form,
            tape,
            attempt: attempts.push_mut(Attempt::default()),
            objection: None,
            text_key: None,
            resync_from: start,
            is_draft,
            is_past_end: self.state.reply_end.is_some(),
            has_arguments: false,
            in_fence: false,
            lacks_brace: false,
        };
        let skips_body =
            matches!(self.goal, Goal::FirstBlock { skips_body: true, .. }) && block.is_new;
        let outcome = if skips_body && call::skip_last_block(&mut call, &block) {
            Outcome::Attempt
        } else {
            call::read(&mut call, &mut block)
        };
        let (end, starved, has_sibling) =
            (call.cursor.at, call.cursor.starved, call.attempt.ending == Ending::Sibling);
        drop(call);
        if starved && self.waits() {
            if outcome == Outcome::Attempt {
                return ControlFlow::Break(Some(is_draft || self.state.reply_end.is_some()));
            }
            self.document.attempts.pop();
            return ControlFlow::Break(None);
        }
        // Where a format has a marker that starts as a body does, a broken one ends where it
        // starts.
        let outcome = if end == start && start < self.text.len() { Outcome::Text } else { outcome };
        self.state.block = has_sibling.then_some(block);
        if outcome == Outcome::Attempt && !is_draft {
            self.state.skip_to(end);
            self.state.first_form.get_or_insert(block.form);
            return self.conclude_attempt();
        }
        self.pass_over(outcome, start..end);
        self.document.tape.truncate(tape_start);
        GO_ON
    }

    /// Goes on after what was read as an attempt, but is a draft or something else.
    #[inline(never)]
    fn pass_over(&mut self, outcome: Outcome, span: Range<usize>) {
        let Some(attempt) = self.document.attempts.pop() else { return };
        let (state, forms) = (&mut *self.state, &self.rules.format.forms);
        let in_reasoning = state.reasoning.is_some();
        match outcome {
            Outcome::Attempt
                if attempt.is_whole()
                    || (self.rules.as_original && attempt.ending != Ending::Open) =>
            {
                (state.at, state.drafts_end, state.has_draft) = (span.end, Some(span.end), true);
            }
            // Markers in a string that is cut off are data. A raw value has no quotes, so there
            // the draft is far more likely to have been abandoned.
            Outcome::Attempt
                if attempt.status() == Status::Truncated
                    && attempt.form.is_some_and(|form| !forms[form].body.is_raw()) =>
            {
                state.at = span.end;
            }
            Outcome::Answer => state.at = span.end,
            Outcome::Message(OtherMessage::Reasoning(kind)) if !in_reasoning => {
                self.open_reasoning(kind, span);
            }
            Outcome::Message(message) if !in_reasoning => {
                if message == OtherMessage::Calls {
                    state.section = Some(Section {
                        empty_since: Some(span.start),
                        junk_since: None,
                        is_implied: true,
                    });
                }
                state.skip_to(span.end.max(span.start + 1).min(self.text.len()));
            }
            // The header that leads to a draft is held back with it.
            Outcome::Message(OtherMessage::Calls) => {
                (state.at, state.drafts_end) = (span.end, Some(span.end));
            }
            // It was text after all, and the markers in it count.
            _ => {
                state.drop_drafts();
                (state.block, state.tried_until) = (None, span.end.max(span.start + 1));
                state.at = (span.start + 1).min(self.text.len());
            }
        }
    }

    /// Checks the document's last attempt, and stops if that reaches the goal.
    #[inline(always)]
    pub(super) fn conclude_attempt(&mut self) -> Flow {
        let (state, Document { tape, attempts, .. }) = (&mut *self.state, &mut *self.document);
        let Some(attempt) = attempts.last_mut() else { return GO_ON };
        attempt.judge(tape, U::view(self.text), self.rules.allowed, self.rules.tools);
        if let Goal::FirstBlock { form, reasoning_closer, .. } = self.goal {
            let is_read = attempt.form == Some(form) && attempt.ending != Ending::Sibling;
            let may_be_draft = state.may_be_reasoning && state.at < self.text.len();
            if is_read && !(may_be_draft && state.is_before(reasoning_closer, self.text)) {
                return ControlFlow::Break(None);
            }
        }
        state.is_after_breakage =
            !attempt.is_whole() && attempt.ending == Ending::Open && attempt.form.is_some();
        if state.reasoning.is_none() && !state.is_after_breakage {
            state.expecting = Expecting::MoreCalls;
        }
        if state.reply_end.is_some() {
            attempt.fault = Some(Cause::OutOfTurn.at(attempt.span.start));
        }
        GO_ON
    }
}
