//! Decides whether a call starts here, and in which of the format's forms.
//!
//! Forms can share an opener, an opener can also be ordinary text, and some calls have none. In
//! each case the text that follows decides.

use std::ops::Range;

use super::{Expecting, Flow, GO_ON, Pass};
use crate::call::{self, Block};
use crate::fault::Cause;
use crate::format::Meaning;
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};
use crate::{grammar, recover};

impl<U: Unit> Pass<'_, U> {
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
        if self.state.expecting == Expecting::MoreCalls
            && !in_section
            && start >= self.state.tried_until
        {
            let more = self.more_of_a_list(&mut cursor);
            self.settled(&cursor)?;
            if let Some(block) = more {
                self.state.skip_to(cursor.at);
                return self.begin(block, cursor.at);
            }
            cursor.at = start;
        }
        let next = cursor.peek();
        let may_be_call =
            self.state.expecting == Expecting::AnyCall || matches!(next, Some(b'[' | b'{'));
        let mut block = None;
        if start < self.state.tried_until {
            // An earlier try has read this text, and found no call.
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

    /// After a call: moves to another list of calls, or to more calls after a separator.
    fn more_of_a_list(&self, cursor: &mut Cursor<U>) -> Option<Block> {
        let forms = &self.rules.format.forms;
        let mut candidates = self.state.first_form.into_iter().chain(0..forms.len());
        let index = candidates.find(|&index| forms[index].body.comes_in_lists())?;
        let (form, is_separated) = (&forms[index], cursor.eat_byte(b',') || cursor.eat_byte(b';'));
        cursor.skip_space();
        let is_list = cursor.peek() == Some(b'[');
        // A list that is a form of its own is found as any other.
        let is_due = is_separated || (is_list && !form.open.is_empty());
        (is_due && grammar::fits(cursor, form, true)).then(|| {
            if form.open.is_empty() { self.block(index) } else { self.without_opener(index) }
                .guessed()
        })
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
}
