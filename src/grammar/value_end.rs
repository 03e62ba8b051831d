//! Where a raw value ends.
//!
//! Raw values have no escapes, so a marker in one ends it only if the call's structure goes on
//! after it. Where a closing tag seems lost, the value ends only if it is surely whole.

use std::ops::Range;

use super::tag_head::{eat_head, eat_key, sees_call};
use super::tagged::{Call, STRAY_TEXT};
use super::{Reader, raw_value};
use crate::fault::{Cause, Fault};
use crate::format::{Role, Tagged};
use crate::repair::Repairs;
use crate::text::{Unit, trim, word};
use crate::tools::Declaration;
use crate::value::Builder;

impl<'t, U: Unit, B: Builder> Reader<'_, 't, U, B> {
    /// Finds the end of the value at the cursor, and moves to the structure after it.
    pub(super) fn value_end(
        &mut self,
        call: &mut Call<'_, 't, U>,
        mut declared: Option<&Declaration>,
    ) -> Result<usize, Fault> {
        let (syntax, start) = (call.syntax, self.cursor.at);
        // The last closing tag that was taken for data, with the white space after it.
        let mut passed_closer: Option<Range<usize>> = None;
        // How many calls that the value quotes are open.
        let mut quoted_calls = 0_usize;
        let is_padded = syntax.pads_values && self.cursor.peek() == Some(b'\n');
        loop {
            let was_starved = self.cursor.starved;
            if !self.cursor.seek([b'<'; 2]) {
                self.cursor.starved = was_starved;
                self.reach(self.cursor.at);
                self.cursor.exhaust();
                return Err(self.cursor.fault(Cause::Cut));
            }
            let here = self.cursor.at;
            self.reach(here);
            let starts_line = self.cursor.follows("\n");
            if quoted_calls == 0 && self.cursor.eat(syntax.key.close) {
                let is_inline = is_padded && !starts_line && self.cursor.peek() != Some(b'\n');
                self.cursor.skip_space();
                // A misspelled key tag on the next line is a fault, not part of this value.
                let key_tag = syntax.key.open.trim_end_matches('=');
                if self.structure_goes_on(call, is_inline)
                    || (is_padded && starts_line && self.cursor.sees(key_tag))
                    || self.is_surely_whole(syntax, start..here, &mut declared)
                {
                    return Ok(here);
                }
                passed_closer = Some(here..self.cursor.at);
            } else if self.cursor.eat(syntax.call.close) {
                if quoted_calls > 0 {
                    quoted_calls -= 1;
                    continue;
                }
                let is_whole = self.is_surely_whole(syntax, start..here, &mut declared);
                let may_end = starts_line || !is_padded || passed_closer.is_some();
                if is_whole || (may_end && self.call_ends_here(syntax)) {
                    self.cursor.at = here;
                    return Ok(self.end_at_structure(call, passed_closer));
                }
            } else if self.quoted_call_starts(call) {
                quoted_calls += 1;
                self.cursor.at += 1;
            } else if quoted_calls == 0 && self.next_argument_starts(call, start, starts_line) {
                return Ok(self.end_at_structure(call, passed_closer));
            } else {
                self.rules.layout.pass_candidate(self.cursor);
            }
        }
    }

    /// Whether the schema shows that a value ends here. It is asked once, which keeps time linear.
    fn is_surely_whole(
        &self,
        syntax: &Tagged,
        value: Range<usize>,
        declared: &mut Option<&Declaration>,
    ) -> bool {
        let value = &self.cursor.units[self.unpadded(syntax, value)];
        declared.take().is_some_and(|declared| raw_value::is_whole(value, declared))
    }

    /// After a value's closing tag: whether what follows shows that it was one.
    ///
    /// Where the template gives that tag a line of its own, an `inline` one needs more proof.
    fn structure_goes_on(&mut self, call: &Call<'_, 't, U>, is_inline: bool) -> bool {
        let syntax = call.syntax;
        if let Some(head) = self.cursor.look(|ahead| eat_key(ahead, syntax)) {
            return !is_inline || self.is_declared(call, head.name) != Some(false);
        }
        !is_inline
            && (self.cursor.sees(syntax.call.close)
                || (!self.tags.close.is_empty() && self.cursor.sees(&self.tags.close))
                || self.next_call_starts(syntax)
                || self.cursor.peek().is_none()
                || self.turn_ends())
    }

    /// Whether the tool's schema names this key, if it names any.
    fn is_declared(&self, call: &Call<'_, 't, U>, key: Range<usize>) -> Option<bool> {
        let named = &call.parameters.filter(|parameters| !parameters.named.is_empty())?.named;
        Some(named.contains_key(&word(&self.name(call.syntax, key))))
    }

    /// The end of a value that runs into the structure at the cursor.
    fn end_at_structure(
        &mut self,
        call: &mut Call<'_, 't, U>,
        passed_closer: Option<Range<usize>>,
    ) -> usize {
        match passed_closer {
            Some(closer) if closer.end == self.cursor.at => return closer.start,
            Some(closer) => drop(call.fault.get_or_insert(STRAY_TEXT.at(closer.end))),
            None => self.call.attempt.repairs |= Repairs::MISSING_CLOSER,
        }
        self.cursor.at
    }

    /// Inside a value: whether a call starts here, laid out as this one is.
    fn quoted_call_starts(&mut self, call: &Call<'_, 't, U>) -> bool {
        let syntax = call.syntax;
        self.cursor.look(|ahead| {
            let head = eat_head(ahead, &syntax.call);
            let is_alike = head.is_some_and(|head| !head.is_empty && !head.name.is_empty())
                && (!call.is_on_lines || ahead.peek() == Some(b'\n'));
            is_alike && {
                ahead.skip_space();
                ahead.sees(syntax.call.close) || eat_key(ahead, syntax).is_some()
            }
        })
    }

    /// Inside a value: whether the next argument starts here, after a lost closing tag.
    fn next_argument_starts(
        &mut self,
        call: &Call<'_, 't, U>,
        value_start: usize,
        starts_line: bool,
    ) -> bool {
        let (syntax, units, here) = (call.syntax, self.cursor.units, self.cursor.at);
        let Some(head) = eat_key(self.cursor, syntax) else { return false };
        let is_plausible = match self.is_declared(call, head.name.clone()) {
            Some(is_declared) => is_declared && (starts_line || !syntax.pads_values),
            // Three tags in a row are no accident, wherever they stand.
            None => starts_line || !syntax.value_open.is_empty(),
        };
        let starts = is_plausible
            && !call.seen.contains(&units[head.name])
            && !trim(units, value_start..here).is_empty()
            && self.has_own_value(call);
        self.cursor.at = here;
        starts
    }

    /// After a key tag inside a value: whether a value follows that does not close as a quotation.
    fn has_own_value(&mut self, call: &Call<'_, 't, U>) -> bool {
        let syntax = call.syntax;
        self.cursor.skip_space();
        let start = self.cursor.at;
        while self.cursor.seek([b'<'; 2]) {
            let is_empty = self.cursor.at == start;
            if self.cursor.eat(syntax.key.close) {
                self.cursor.skip_space();
                return !is_empty && self.structure_goes_on(call, false);
            }
            if self.cursor.sees(syntax.key.open) || self.cursor.sees(syntax.call.close) {
                break;
            }
            self.rules.layout.pass_candidate(self.cursor);
        }
        true
    }

    /// After a call's closing tag inside a value: whether the call really ends there.
    ///
    /// It does if only closing markup stands between it and the next call or the end. At the end,
    /// one closing tag alone could be part of a value that was cut off.
    fn call_ends_here(&mut self, syntax: &'static Tagged) -> bool {
        let mut closers = 0;
        loop {
            self.cursor.skip_space();
            if self.cursor.peek().is_none() {
                return closers > 0;
            }
            if self.next_call_starts(syntax) {
                return true;
            }
            let start = self.cursor.at;
            match self.rules.layout.eat_marker(self.cursor) {
                Some(marker)
                    if matches!(marker.role, Role::SectionCloser | Role::Turn)
                        || marker.text == self.tags.close =>
                {
                    closers += 1;
                }
                _ => {
                    self.cursor.at = start;
                    return false;
                }
            }
        }
    }

    fn next_call_starts(&mut self, syntax: &Tagged) -> bool {
        let layout = self.rules.layout;
        self.cursor.look(|ahead| {
            sees_call(ahead, syntax) || {
                let role = layout.eat_marker(ahead).map(|marker| marker.role);
                matches!(role, Some(Role::Opener(_) | Role::SectionOpener)) && {
                    ahead.skip_space();
                    sees_call(ahead, syntax)
                }
            }
        })
    }

    fn turn_ends(&mut self) -> bool {
        let role = self.rules.layout.sees_marker(self.cursor);
        matches!(role, Some(Role::SectionCloser))
            || (matches!(role, Some(Role::Turn)) && {
                let layout = self.rules.layout;
                self.cursor.look(|ahead| {
                    layout.eat_marker(ahead);
                    ahead.skip_space();
                    ahead.peek().is_none()
                })
            })
    }
}
