//! The scanner's dealings with calls: choosing a form, reading a block, and recording attempts.

use std::ops::{ControlFlow, Range};

use super::{Expecting, Flow, GO_ON, Goal, Pass, Section};
use crate::call::{self, Block, Outcome};
use crate::document::{Attempt, Document, Ending};
use crate::fault::{Cause, Status};
use crate::format::{Body, Head, Meaning, Role, Tag};
use crate::grammar::{Finish, OtherMessage, Reading};
use crate::recover;
use crate::repair::Repairs;
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Unit, trim};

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
            if let Some((object, closer)) =
                call::read_single(self.text, self.as_str, span.end, form, keys, tape)
            {
                state.skip_to(closer + form.close.length::<U>());
                state.first_form.get_or_insert(index);
                let attempt = attempts.push_mut(Attempt::default());
                (attempt.span, attempt.form) = (span.start..state.at, Some(index));
                (attempt.is_opened, attempt.ending) = (true, Ending::Closer(closer));
                object.give_to(attempt);
                attempt.note_deviations(state.repairs | form.needs, form.customary);
                return self.conclude_attempt();
            }
            tape.truncate(tape_start);
        }
        std::hint::cold_path();
        self.open_block(index, meaning, span)
    }

    /// Starts a block in the first form with this opener that fits the text after it.
    #[inline(never)]
    pub(super) fn open_block(
        &mut self,
        first: usize,
        meaning: &Meaning,
        span: Range<usize>,
    ) -> Flow {
        let (form, block) = (&self.rules.format.forms[first], self.block(first));
        let is_clear = form.next_with_opener.is_none()
            && !(form.is_tentative || meaning.is_ignorable || meaning.opens_section)
            && !block.repairs.contains(Repairs::MISSING_WRAPPER)
            && self.state.reasoning.is_none();
        if is_clear {
            self.begin(block, span.start)
        } else {
            self.choose_form(first, meaning, span)
        }
    }

    /// A block of this form, with the repairs that it needs here, whatever is in it.
    #[inline]
    fn block(&self, index: usize) -> Block {
        let form = &self.rules.format.forms[index];
        let lacks_section =
            form.needs_section && self.state.section.is_none() && self.state.reasoning.is_none();
        let wrapper = if lacks_section { Repairs::MISSING_WRAPPER } else { Repairs::empty() };
        Block::new(index, self.state.repairs | form.needs | wrapper)
    }

    #[inline]
    fn begin(&mut self, block: Block, start: usize) -> Flow {
        if let Some(section) = &mut self.state.section {
            section.empty_since = None;
            if let Some(junk) = section.junk_since.take() {
                self.unreadable(junk..start, Cause::Expected("a call"), None)?;
            }
        }
        self.state.block = Some(block);
        GO_ON
    }

    #[inline(never)]
    fn choose_form(&mut self, first: usize, meaning: &Meaning, span: Range<usize>) -> Flow {
        let (forms, in_reasoning) = (&self.rules.format.forms, self.state.reasoning.is_some());
        let is_tried =
            span.start < self.state.tried_until && (in_reasoning || forms[first].is_tentative);
        let has_other_role = meaning.is_ignorable || meaning.opens_section;
        let mut cursor = Cursor::new(self.text, span.start);
        let mut alike = std::iter::successors(Some(first), |&index| forms[index].next_with_opener);
        // A text that ends while it still fits was cut off in that form.
        let fitting = alike.find(|&index| {
            !is_tried
                && (call::fits(&mut cursor, &forms[index])
                    || (cursor.starved && !forms[index].is_tentative && !has_other_role))
        });
        self.settled(&cursor)?;
        // Without their wrapper, tags such as `<invoke` are also ordinary text.
        let may_be_text = forms[first].is_tentative
            || (forms[first].body.is_raw()
                && self.block(first).repairs.contains(Repairs::MISSING_WRAPPER))
            || (in_reasoning && self.rules.calls_in_reasoning);
        match fitting.or((!(may_be_text || has_other_role || is_tried)).then_some(first)) {
            Some(index) => {
                let mut block = self.block(index);
                // A word with a list of calls stuck to it is no prose, even if they are broken.
                let is_stuck = self.text[span.start].byte().is_ascii_alphabetic()
                    && self.text.get(span.end).is_some_and(|next| next.byte() == b'[');
                block.is_guess = forms[index].is_tentative && !is_stuck;
                return self.begin(block, span.start);
            }
            None if has_other_role && !in_reasoning => {
                return self.marker_in_content(meaning, span);
            }
            None if has_other_role => {
                (self.state.at, self.state.drafts_end) = (span.end, Some(span.end));
            }
            None => self.state.at = span.end,
        }
        GO_ON
    }

    /// Where a call is expected: starts a block if one is there, though no marker says so.
    #[inline]
    pub(super) fn try_unmarked_call(&mut self) -> Flow {
        let mut cursor = Cursor::new(self.text, self.state.at);
        cursor.skip_space();
        let (format, next) = (self.rules.format, cursor.peek());
        if next.is_none()
            || (next == Some(b'<') && !format.guesses_at_tags)
            || format.markers.sees(&mut cursor).is_some()
        {
            self.settled(&cursor)?;
            self.state.expecting = Expecting::Nothing;
            return GO_ON;
        }
        self.guess_form(cursor)
    }

    #[inline(never)]
    fn guess_form(&mut self, mut cursor: Cursor<U>) -> Flow {
        let (format, start, in_section) =
            (self.rules.format, cursor.at, self.state.section.is_some());
        let is_reply_start = self.state.markup_end == self.state.reply_start;
        if is_reply_start && format.ignored_at_start.iter().any(|marker| cursor.eat(marker)) {
            self.settled(&cursor)?;
            self.state.skip_to(cursor.at);
            self.state.expecting = Expecting::Nothing;
            return GO_ON;
        }
        let next = cursor.peek();
        let may_be_call =
            self.state.expecting == Expecting::AnyCall || matches!(next, Some(b'[' | b'{'));
        let mut block = None;
        if start < self.state.tried_until {
        } else if let Some(form) =
            format.json_in_section.filter(|_| in_section && next == Some(b'{'))
        {
            block = Some(self.block(form).without_opener());
        } else if let Some(&form) = format.unmarked.iter().find(|&&form| {
            may_be_call && !in_section && call::fits(&mut cursor, &format.forms[form])
        }) {
            block = Some(Block::new(form, self.state.repairs | format.forms[form].needs).guessed());
        } else {
            for &form in &format.recoverable {
                cursor.at = start;
                if recover::lacks_only_opener(
                    &mut cursor,
                    &format.forms[form],
                    self.rules,
                    in_section,
                ) {
                    block = Some(self.without_opener(form));
                    break;
                }
            }
        }
        self.settled(&cursor)?;
        self.state.expecting = Expecting::Nothing;
        let Some(block) = block else {
            self.state.tried_until = self.state.tried_until.max(cursor.at);
            return GO_ON;
        };
        self.text_until(start);
        self.begin(block, start)
    }

    fn without_opener(&self, form: usize) -> Block {
        let mut block = self.block(form).without_opener();
        block.repairs |= Repairs::MISSING_WRAPPER;
        block
    }

    /// At what starts like a body, in the content: starts a block if its closer follows it.
    #[cold]
    pub(super) fn bare_body(&mut self, form: usize, span: Range<usize>) -> Flow {
        let mut cursor = Cursor::new(self.text, span.start);
        let is_call = span.start >= self.state.tried_until
            && !self.state.is_after_breakage
            && recover::lacks_only_opener(
                &mut cursor,
                &self.rules.format.forms[form],
                self.rules,
                false,
            );
        self.settled(&cursor)?;
        if is_call {
            return self.begin(self.without_opener(form), span.start);
        }
        (self.state.at, self.state.tried_until) = (span.end, self.state.tried_until.max(cursor.at));
        GO_ON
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
    fn conclude_attempt(&mut self) -> Flow {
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

    /// Records an attempt of which nothing can be read. Its fault is at its start, or else `at`.
    #[cold]
    fn unreadable(&mut self, span: Range<usize>, cause: Cause, at: Option<usize>) -> Flow {
        let span = trim(self.text, span);
        let fault = Some(cause.at(at.unwrap_or(span.start)));
        self.document.attempts.push(Attempt { fault, span, ..Attempt::default() });
        self.conclude_attempt()
    }

    /// Leaves the section. One that has no call, or ends in something else, is a failed attempt.
    #[inline(never)]
    pub(super) fn end_section(&mut self, end: usize, at_text_end: bool) -> Flow {
        let Some(section) = self.state.section.take() else { return GO_ON };
        let Some(start) = section.empty_since.or(section.junk_since) else { return GO_ON };
        let is_cut = at_text_end
            && section.junk_since.is_none_or(|junk| {
                let mut cursor = Cursor::new(self.text, junk);
                self.rules.format.markers.eat(&mut cursor);
                cursor.starved
            });
        match (is_cut, self.rules.finish) {
            (false, _) => self.unreadable(start..end, Cause::Expected("a call"), None),
            // A stop string has taken the rest of the section's closer.
            (true, Finish::Stop) if section.empty_since.is_none() => GO_ON,
            (true, Finish::Stop) => self.unreadable(start..end, Cause::Unfinished, Some(end)),
            (true, _) => self.unreadable(start..end, Cause::Cut, Some(end)),
        }
    }

    /// Whether this marker closes the tag that names a tool, and is no mere repetition. A call with
    /// no arguments leaves nothing else when that tag is lost.
    pub(super) fn closes_lost_tag(&self, role: Role, span: &Range<usize>) -> bool {
        let Role::Closer(form) = role else { return false };
        let (before, marker) = (&self.text[..span.start], &self.text[span.clone()]);
        let is_repeated =
            before.strip_suffix(&[U::ascii(b'\n')]).unwrap_or(before).ends_with(marker);
        let is_tag = |tag: &Tag| U::view(marker) == tag.close.as_str().into();
        !is_repeated && self.rules.format.forms[form].body.call_tag().is_some_and(is_tag)
    }

    /// Whether a call's inner or closing marker, with no call open, shows that there was one.
    pub(super) fn is_orphaned(&self, role: Role, span: Range<usize>) -> bool {
        let (state, forms) = (&*self.state, &self.rules.format.forms);
        if self.rules.as_original || state.is_after_breakage {
            return false;
        }
        let body = &self.text[trim(self.text, state.markup_end..span.start)];
        let is_in_sentence = setting::before(self.text, state.markup_end, span.start)
            == Side::Space
            && body.last().is_some_and(|unit| !b"}])>".contains(&unit.byte()));
        match role {
            Role::Inner => true,
            Role::Closer(form)
                if matches!(
                    (&forms[form].head, &forms[form].body),
                    (Head::None, Body::Json(_))
                ) && forms[form].next_with_opener.is_none()
                    && self.rules.format.members.len() == 1 =>
            {
                !is_in_sentence
                    && body.iter().any(|unit| matches!(unit.byte(), b'{' | b'}' | b'(' | b'<'))
            }
            _ => !is_in_sentence && (!body.is_empty() || self.closes_lost_tag(role, &span)),
        }
    }

    /// Records the call that stray markup of this role belongs to.
    #[cold]
    pub(super) fn orphan(&mut self, role: Role, span: Range<usize>) -> Flow {
        // Where all markers have one prefix, that is what is left of one which was cut off.
        let mut cursor = Cursor::new(self.text, span.start);
        self.rules.format.markers.eat(&mut cursor);
        if role == Role::Inner && cursor.starved && self.rules.finish != Finish::Stop {
            self.settled(&cursor)?;
            self.state.skip_to(self.text.len());
            return self.unreadable(span.start..self.text.len(), Cause::Cut, Some(self.text.len()));
        }
        cursor.at = span.end;
        recover::eat_orphaned_markup(&mut cursor, self.rules.format, role);
        self.settled(&cursor)?;
        self.state.skip_to(cursor.at);
        self.unreadable(span.start..cursor.at, Cause::StrayMarkup, None)
    }

    /// Whether what resembles call markup stands at the cursor, with no call open.
    #[inline]
    pub(super) fn is_orphaned_lookalike(&self, cursor: &mut Cursor<U>) -> bool {
        let state = &*self.state;
        !(self.rules.as_original || state.is_after_breakage || state.section.is_some())
            && cursor
                .look(|ahead| recover::eat_lookalike(ahead, self.rules.format, state.markup_end))
                .is_some()
    }

    #[cold]
    pub(super) fn orphaned_lookalike(&mut self, start: usize) -> Flow {
        let mut cursor = Cursor::new(self.text, start);
        let role = recover::eat_lookalike(&mut cursor, self.rules.format, self.state.markup_end);
        self.orphan(role.expect("it has been seen"), start..cursor.at)
    }
}
