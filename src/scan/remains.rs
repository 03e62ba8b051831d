//! What is left of calls that no grammar can start on. Each becomes a failed attempt, so that no
//! call vanishes into the content.
//!
//! That is a section with no call or with other text in it, or an *orphan*: a call's markup that
//! stands where no call is open.

use std::ops::Range;

use super::{Flow, GO_ON, Pass};
use crate::document::Attempt;
use crate::fault::Cause;
use crate::format::{Body, Head, Role, Tag};
use crate::grammar::Finish;
use crate::recover;
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Unit, trim};

impl<U: Unit> Pass<'_, U> {
    /// Records an attempt of which nothing can be read. Its fault is at its start, or else `at`.
    #[cold]
    pub(super) fn unreadable(
        &mut self,
        span: Range<usize>,
        cause: Cause,
        at: Option<usize>,
    ) -> Flow {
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
