//! What each marker does to the scan, and when it is only text, as it is between backticks.

use std::ops::{ControlFlow, Range};

use super::{Expecting, Flow, GO_ON, Goal, Pass, Scanner, Section, Start};
use crate::document::{Channel, PieceKind};
use crate::format::{Format, Head, Meaning, Role};
use crate::recover;
use crate::repair::Repairs;
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Unit, trim};

impl<U: Unit> Pass<'_, U> {
    /// Whether the marker from offset `start` to the cursor is markup, rather than a mention.
    #[inline]
    pub(super) fn counts(&self, meaning: &Meaning, start: usize, cursor: &mut Cursor<U>) -> bool {
        // Nearly every marker starts its line, or follows another.
        let is_plain = start == self.state.markup_end || self.text[start - 1].byte() == b'\n';
        (is_plain && !matches!(meaning.role, Role::WeakEnd | Role::Inner))
            || self.counts_in_text(meaning, start, cursor)
    }

    #[inline(never)]
    fn counts_in_text(&self, meaning: &Meaning, start: usize, cursor: &mut Cursor<U>) -> bool {
        let (state, format) = (&*self.state, self.rules.format);
        let in_reasoning = state.reasoning.is_some();
        let before = setting::before(self.text, state.markup_end, start);
        if meaning.starts_line && before != Side::LineEnd {
            return false;
        }
        let marker_follows = |cursor: &mut Cursor<U>| {
            cursor.look(|ahead| {
                ahead.skip_space();
                ahead.peek().is_none() || format.markers.sees(ahead).is_some()
            })
        };
        let is_inside_line = |cursor: &mut Cursor<U>| {
            before != Side::LineEnd
                && setting::after(cursor) != Side::LineEnd
                && !marker_follows(cursor)
        };
        let is_mention = match meaning.role {
            Role::BareBody(_) => return true,
            Role::WeakEnd => !marker_follows(cursor),
            Role::End => self.closes_element(start..cursor.at) && !marker_follows(cursor),
            Role::Inner => {
                !meaning.starts_line && cursor.look(|ahead| self.is_prose_tag(start, ahead))
            }
            Role::ResponseOpener(_) | Role::ResponseCloser => is_inside_line(cursor),
            Role::ReasoningOpener(_) | Role::ReasoningCloser(_) => {
                state.has_reasoned
                    && !in_reasoning
                    && !meaning.is_ignorable
                    && is_inside_line(cursor)
            }
            _ => false,
        };
        let may_be_quoted = !in_reasoning || meaning.role.ends_reply();
        !(is_mention || (may_be_quoted && setting::is_quoted_tag(cursor, start)))
    }

    /// Whether a token such as `</s>` closes the HTML element whose tag is the last before it.
    fn closes_element(&self, token: Range<usize>) -> bool {
        let [open, slash, name @ ..] = &self.text[token.clone()] else { return false };
        let mut pieces = self.text[self.state.markup_end..token.start].rsplit(|unit| unit == open);
        slash.byte() == b'/'
            && pieces.next().is_some_and(|last| last.starts_with(name))
            && pieces.next().is_some()
    }

    /// Whether the start of an argument's tag, up to the cursor, is only a word or a part of one.
    fn is_prose_tag(&self, start: usize, cursor: &mut Cursor<U>) -> bool {
        let last = self.text[cursor.at - 1].byte();
        if last.is_ascii_alphanumeric() && cursor.peek().is_none_or(|next| next != b' ') {
            return true;
        }
        if !b">[]".contains(&last) {
            cursor.label_before(b"<>");
            cursor.eat_byte(b'>');
        }
        let from = self.state.markup_end;
        setting::before(self.text, from, start) != Side::LineEnd
            && setting::is_word(cursor, from, start)
    }

    #[inline(always)]
    pub(super) fn marker(&mut self, meaning: &Meaning, span: Range<usize>) -> Flow {
        match (self.state.reasoning, meaning.role) {
            (Some(kind), _) if meaning.closes >> kind & 1 == 1 => {
                if self.state.drafts_end.is_some() {
                    self.state.drop_drafts();
                    self.text_until(span.start);
                }
                self.close_reasoning(span);
                GO_ON
            }
            (None, Role::ReasoningOpener(kind)) if self.state.section.is_none() => {
                self.open_reasoning(kind, span);
                GO_ON
            }
            (None, Role::Opener(form)) => self.opener(form, meaning, span),
            (None, _) => self.marker_in_content(meaning, span),
            (Some(kind), _) => self.marker_in_reasoning(kind, meaning, span),
        }
    }

    #[inline]
    pub(super) fn open_reasoning(&mut self, kind: usize, opener: Range<usize>) {
        self.state.skip_to(opener.end);
        self.record(PieceKind::ReasoningOpener, opener);
        let state = &mut *self.state;
        (state.reasoning, state.may_be_reasoning, state.expecting) =
            (Some(kind), false, Expecting::Nothing);
    }

    #[inline]
    fn close_reasoning(&mut self, closer: Range<usize>) {
        self.state.skip_to(closer.end);
        self.record(PieceKind::ReasoningCloser, closer);
        let state = &mut *self.state;
        (state.reasoning, state.may_be_reasoning) = (None, false);
        (state.has_reasoned, state.expecting) = (true, Expecting::AnyCall);
    }

    #[inline(never)]
    pub(super) fn marker_in_content(&mut self, meaning: &Meaning, span: Range<usize>) -> Flow {
        let role = match meaning.role {
            Role::Opener(_) if meaning.opens_section => Role::SectionOpener,
            Role::Opener(_) | Role::Closer(_) if meaning.is_ignorable => Role::Ignored,
            role => role,
        };
        let lacks_call = role == Role::Inner || self.closes_lost_tag(role, &span);
        if let Some(section) = &mut self.state.section {
            match role {
                Role::Closer(_) | Role::Inner => {
                    section.junk_since = section.junk_since.or(lacks_call.then_some(span.start));
                    self.state.skip_to(span.end);
                    return GO_ON;
                }
                Role::BareBody(_) => {}
                Role::SectionOpener if section.is_implied && section.junk_since.is_none() => {
                    self.state.section = None;
                }
                Role::SectionCloser => {
                    self.end_section(span.end, false)?;
                    self.state.skip_to(span.end);
                    return GO_ON;
                }
                _ => self.end_section(span.start, false)?,
            }
        }
        match role {
            Role::SectionOpener => {
                self.state.section = Some(Section {
                    empty_since: Some(span.start),
                    junk_since: None,
                    is_implied: false,
                });
                self.state.expecting = Expecting::AnyCall;
            }
            Role::ReasoningOpener(kind) => self.open_reasoning(kind, span.clone()),
            Role::ReasoningCloser(kind)
                if self.state.may_be_reasoning
                    && self.rules.format.reasoning[kind].may_open_in_prompt =>
            {
                self.retract(kind, span);
                return GO_ON;
            }
            Role::End | Role::WeakEnd | Role::OtherTurn => return self.end_reply(role, span),
            Role::ResponseOpener(kind) => self.state.response = Some((kind, span.start)),
            Role::BareBody(form) => return self.bare_body(form, span),
            Role::Closer(_) | Role::SectionCloser | Role::Inner
                if self.is_orphaned(role, span.clone()) =>
            {
                return self.orphan(role, span);
            }
            Role::Ignored | Role::OwnTurn => self.state.expecting = Expecting::AnyCall,
            _ if meaning.is_ignorable => {}
            Role::ReasoningCloser(_) => {
                self.record(PieceKind::Stray, span.clone());
                self.state.expecting = Expecting::AnyCall;
            }
            _ => self.record(PieceKind::Stray, span.clone()),
        }
        self.state.is_after_breakage &= role == Role::Inner;
        self.state.skip_to(span.end);
        GO_ON
    }

    /// At a closer that shows that the prompt opened reasoning: records all before it as that.
    #[cold]
    fn retract(&mut self, kind: usize, closer: Range<usize>) {
        let (start, retractions) = (self.state.reply_start, self.state.retractions + 1);
        self.document.attempts.clear();
        self.document.pieces.clear();
        *self.state =
            Scanner { retractions, ..Scanner::from_offset(start, Start::Reasoning(kind)) };
        // If calls count there, they must be read again.
        if !self.rules.calls_in_reasoning {
            self.record(PieceKind::Text(Channel::Reasoning), start..closer.start);
            self.close_reasoning(closer);
        }
    }

    #[cold]
    fn marker_in_reasoning(&mut self, kind: usize, meaning: &Meaning, span: Range<usize>) -> Flow {
        let (state, counts_calls) = (&mut *self.state, self.rules.calls_in_reasoning);
        let is_blank = |end| trim(self.text, state.markup_end..end).is_empty();
        match meaning.role {
            Role::Opener(form) => {
                if self.rules.format.reasoning[kind].ends_at_call {
                    self.close_reasoning(span.start..span.start);
                }
                return self.open_block(form, meaning, span);
            }
            // Such markup cannot stand in reasoning, so a call has lost its start.
            Role::Inner if self.rules.format.reasoning[kind].ends_at_call => {
                return self.orphan_after_reasoning(meaning, span);
            }
            Role::Closer(form)
                if matches!(self.rules.format.forms[form].head, Head::Message(_))
                    && !state.has_draft
                    && meaning.closes == 0
                    && setting::before(self.text, state.markup_end, span.start) != Side::Space =>
            {
                return self.orphan_after_reasoning(meaning, span);
            }
            role if role.ends_reply() && state.has_draft => return self.reread_drafts(),
            role if role.ends_reply() => {
                state.drop_drafts();
                self.text_until(span.start);
                self.state.reasoning = None;
                return self.end_reply(role, span);
            }
            // The model repeats the opener that ended the prompt.
            Role::ReasoningOpener(_) if state.drafts_end.is_none() && is_blank(span.start) => {
                let is_first = state.markup_end == state.reply_start;
                state.skip_to(span.end);
                self.record(
                    if is_first { PieceKind::ReasoningOpener } else { PieceKind::Stray },
                    span,
                );
            }
            Role::ResponseOpener(kind) if counts_calls => {
                state.response = Some((kind, span.start));
                state.skip_to(span.end);
            }
            Role::SectionOpener | Role::SectionCloser if counts_calls => state.skip_to(span.end),
            Role::ReasoningOpener(_)
            | Role::ReasoningCloser(_)
            | Role::ResponseOpener(_)
            | Role::ResponseCloser => {
                state.at = span.end;
            }
            Role::Closer(_) if state.drafts_end.is_none() => state.at = span.end,
            _ => (state.at, state.drafts_end) = (span.end, Some(span.end)),
        }
        GO_ON
    }

    fn orphan_after_reasoning(&mut self, meaning: &Meaning, span: Range<usize>) -> Flow {
        let mut cursor = Cursor::new(self.text, span.end);
        recover::eat_orphaned_markup(&mut cursor, self.rules.format, meaning.role);
        self.settled(&cursor)?;
        self.state.drop_drafts();
        self.text_until(span.start);
        self.close_reasoning(span.start..span.start);
        self.orphan(meaning.role, span)
    }

    fn end_reply(&mut self, role: Role, span: Range<usize>) -> Flow {
        let end = if role == Role::OtherTurn {
            end_before(self.text, span.clone(), self.rules.format)
        } else {
            span.end
        };
        let state = &mut *self.state;
        // Padding repeats the end of the turn, and is no overrun.
        if state.reply_end.is_none_or(|earlier| {
            earlier == state.markup_end && trim(self.text, earlier..span.start).is_empty()
        }) {
            state.reply_end = Some(end);
        }
        (state.may_be_reasoning, state.has_reasoned, state.is_after_breakage) =
            (false, false, false);
        state.repairs = Repairs::empty();
        state.expecting =
            if role == Role::OtherTurn { Expecting::Nothing } else { Expecting::AnyCall };
        state.skip_to(span.end);
        if matches!(self.goal, Goal::EndOfReply) {
            self.complete();
            return ControlFlow::Break(None);
        }
        GO_ON
    }

    /// Goes on to the end of the open tool response. Everything in it is data.
    #[cold]
    pub(super) fn pass_tool_response(&mut self) -> Flow {
        let Some((kind, start)) = self.state.response else { return GO_ON };
        let (closer, mut cursor) =
            (&self.rules.format.response_closers[kind], Cursor::new(self.text, self.state.at));
        let is_closed = cursor.seek(closer) && cursor.eat(closer);
        if !is_closed && self.waits() {
            // The text may end in the start of the closer.
            self.state.at = self.state.at.max(cursor.at.saturating_sub(closer.as_str().len()));
            return ControlFlow::Break(None);
        }
        self.record(PieceKind::ToolResponse { is_closed }, start..cursor.at);
        self.state.response = None;
        self.state.skip_to(cursor.at);
        GO_ON
    }
}

/// Where a reply ends that has another's `header` after it. A tag that could be prose makes a
/// header only with the one that closes the reply, which is the model's own.
pub(super) fn end_before<U: Unit>(text: &[U], header: Range<usize>, format: &Format) -> usize {
    let mut cursor = Cursor::new(&text[..header.end], header.start);
    let mut tags = format.members.iter().flat_map(|member| &member.weak_end_of_turn);
    _ = tags.any(|tag| cursor.eat_chars(tag));
    cursor.at
}
