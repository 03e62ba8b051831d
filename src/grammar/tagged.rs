//! The grammar of tagged keys with raw values.
//!
//! Values are not escaped, so a marker in one ends it only if the structure goes on after it.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::Reader;
use super::raw_value::{self, Stated};
use super::tag_head::{eat_head, eat_key, sees_call, unescape};
use crate::fault::{Cause, Fault};
use crate::format::{Role, Tagged};
use crate::repair::Repairs;
use crate::text::{Unit, set_word, trim, word};
use crate::tools::{Declaration, Parameters};
use crate::value::{Builder, Container};

/// The keys of one call. A few are compared one by one; more are hashed.
pub(super) struct SeenKeys<'t, U> {
    few: SmallVec<[&'t [U]; 8]>,
    many: Option<HashSet<&'t [U]>>,
}

impl<U> Default for SeenKeys<'_, U> {
    fn default() -> Self {
        Self { few: SmallVec::new(), many: None }
    }
}

impl<'t, U: Unit> SeenKeys<'t, U> {
    fn contains(&self, key: &[U]) -> bool {
        self.few.contains(&key) || self.many.as_ref().is_some_and(|many| many.contains(key))
    }

    /// Adds `key`, and says whether it is new.
    pub fn insert(&mut self, key: &'t [U]) -> bool {
        let is_new = !self.contains(key);
        if self.few.len() < self.few.inline_size() {
            self.few.push(key);
        } else {
            self.many.get_or_insert_default().insert(key);
        }
        is_new
    }
}

/// What is known about the call being read.
struct Call<'a, 't, U> {
    syntax: &'static Tagged,
    parameters: Option<&'a Parameters>,
    seen: SeenKeys<'t, U>,
    /// The first fault. Reading goes on after it, to find where the call ends.
    fault: Option<Fault>,
}

impl<'t, U: Unit, B: Builder> Reader<'_, 't, U, B> {
    pub(super) fn tagged(&mut self, syntax: &'static Tagged) -> Result<(), Fault> {
        let mut call = Call { syntax, parameters: None, seen: SeenKeys::default(), fault: None };
        self.call.expect_arguments();
        match eat_head(self.cursor, &syntax.call) {
            Some(head) => {
                let name = self.name(syntax, head.name);
                set_word(&mut self.call.attempt.name, &name);
                if head.is_empty {
                    return Ok(());
                }
            }
            None if self.cursor.eat(syntax.call.open) => {
                call.fault = Some(self.cursor.fault(Cause::Expected("the tool's name")));
            }
            None => call.fault = Some(self.cursor.fault(Cause::ExpectedMarker(syntax.call.open))),
        }
        if self.cursor.peek().is_none() || self.cursor.starved {
            // The name may have been cut short.
            if syntax.call.end.is_empty() {
                self.call.attempt.name.clear();
            }
            return Err(self.cursor.fault(Cause::Cut));
        }
        call.parameters =
            self.rules.tools.and_then(|tools| tools.parameters(&self.call.attempt.name));

        if call.fault.is_none() {
            self.call.value_starts(self.cursor.at);
        }
        let arguments = self.call.open().expect("the arguments are within the limit");
        let read = self.tagged_arguments(&mut call);
        if let Some(fault) = call.fault.or(read.err()) {
            return Err(fault);
        }
        let is_prose = syntax.call.end.is_empty()
            && call.seen.few.is_empty()
            && self.call.attempt.name.contains(&b' ');
        if is_prose && !self.rules.declares(&self.call.attempt.name) {
            self.call.attempt.name.clear();
            return Err(Cause::Expected("the tool's name").at(self.resync_from));
        }
        self.call.close(Container::Map, arguments);
        Ok(())
    }

    fn name(&self, syntax: &Tagged, range: Range<usize>) -> Cow<'t, [U]> {
        let units = &self.cursor.units[range];
        if syntax.escapes_attributes && units.contains(&U::ascii(b'&')) {
            return Cow::Owned(unescape(units));
        }
        Cow::Borrowed(units)
    }

    /// Reads arguments up to and including the call's closing tag.
    fn tagged_arguments(&mut self, call: &mut Call<'_, 't, U>) -> Result<(), Fault> {
        let syntax = call.syntax;
        loop {
            self.cursor.skip_space();
            self.reach(self.cursor.at);
            if let Some(head) = eat_key(self.cursor, syntax) {
                self.tagged_argument(call, head.name, head.stated, head.is_empty)?;
            } else if self.cursor.eat(syntax.call.close) {
                return Ok(());
            } else if !self.tags.close.is_empty() && self.cursor.sees(&self.tags.close) {
                if call.fault.is_none() {
                    self.call.attempt.repairs |= Repairs::MISSING_CLOSER;
                }
                return Ok(());
            } else {
                let at_marker = self.rules.layout.sees_marker(self.cursor).is_some();
                let fault =
                    self.cursor.fault(Cause::Expected("an argument or the end of the call"));
                if at_marker || self.cursor.starved || self.is_draft {
                    if self.cursor.starved {
                        self.cursor.exhaust();
                    }
                    return Err(fault);
                }
                call.fault.get_or_insert(fault);
                self.cursor.at += 1;
                self.rules.layout.seek_candidate(self.cursor);
            }
        }
    }

    fn tagged_argument(
        &mut self,
        call: &mut Call<'_, 't, U>,
        key: Range<usize>,
        stated: Option<Stated>,
        is_empty: bool,
    ) -> Result<(), Fault> {
        let units = self.cursor.units;
        if !call.seen.insert(&units[key.clone()]) {
            call.fault.get_or_insert(Cause::RepeatedKey.at(key.start));
        }
        let key = self.name(call.syntax, key);
        let declared = call.parameters.and_then(|parameters| {
            parameters.named.get(&word(&key)).or(parameters.others.as_ref())
        });
        let start = self.cursor.at;
        let end = if is_empty { start } else { self.value_end(call, declared)? };
        if call.fault.is_none() {
            self.call.key(&key);
            let value = self.unpadded(call.syntax, start..end);
            let customs = self.tags.frame.customs;
            match raw_value::read(&units[value.clone()], stated, declared, customs, &mut self.call)
            {
                Ok(()) => self.call.confirm(),
                Err(fault) => call.fault = Some(fault.cause.at(value.start + fault.at)),
            }
        }
        Ok(())
    }

    fn unpadded(&self, syntax: &Tagged, mut value: Range<usize>) -> Range<usize> {
        let is_padding = |unit: Option<&U>| syntax.pads_values && unit == Some(&U::ascii(b'\n'));
        value.start += usize::from(is_padding(self.cursor.units[value.clone()].first()));
        value.end -= usize::from(is_padding(self.cursor.units[value.clone()].last()));
        value
    }

    /// Notes that the arguments' text certainly reaches offset `at`.
    fn reach(&mut self, at: usize) {
        if !self.cursor.starved
            && let Some(span) = &mut self.call.attempt.arguments_span
        {
            span.end = at;
        }
    }

    /// Finds the end of the value at the cursor, and moves to the structure after it.
    fn value_end(
        &mut self,
        call: &mut Call<'_, 't, U>,
        declared: Option<&Declaration>,
    ) -> Result<usize, Fault> {
        let (syntax, start) = (call.syntax, self.cursor.at);
        // The last closing tag that was taken for data, with the white space after it.
        let mut passed_closer: Option<Range<usize>> = None;
        // How many calls that the value quotes are open.
        let mut quoted_calls = 0_usize;
        let mut declared = declared;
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
                if self.structure_goes_on(call, is_inline) {
                    return Ok(here);
                }
                passed_closer = Some(here..self.cursor.at);
            } else if self.cursor.eat(syntax.call.close) {
                if quoted_calls > 0 {
                    quoted_calls -= 1;
                    continue;
                }
                let closer = passed_closer.clone();
                let value = &self.cursor.units[self.unpadded(syntax, start..here)];
                let is_whole =
                    declared.take().is_some_and(|declared| raw_value::is_whole(value, declared));
                let may_end = starts_line || !is_padded || closer.is_some();
                if is_whole || (may_end && self.call_ends_here(syntax)) {
                    self.cursor.at = here;
                    match closer {
                        Some(closer) if closer.end == here => return Ok(closer.start),
                        Some(closer) => {
                            let cause = Cause::Expected("an argument or the end of the call");
                            call.fault.get_or_insert(cause.at(closer.end));
                        }
                        None => self.call.attempt.repairs |= Repairs::MISSING_CLOSER,
                    }
                    return Ok(here);
                }
            } else if let Some(goes_on) = sees_call(self.cursor, syntax) {
                quoted_calls += usize::from(goes_on);
                self.cursor.at += 1;
            } else if quoted_calls == 0 && self.next_argument_starts(call, start, starts_line) {
                match passed_closer {
                    Some(closer) => {
                        let cause = Cause::Expected("an argument or the end of the call");
                        call.fault.get_or_insert(cause.at(closer.end));
                    }
                    None => self.call.attempt.repairs |= Repairs::MISSING_CLOSER,
                }
                return Ok(here);
            } else {
                self.rules.layout.pass_candidate(self.cursor);
            }
        }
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

    /// Inside a value: whether the next argument starts here, after a lost closing tag.
    fn next_argument_starts(
        &mut self,
        call: &Call<'_, 't, U>,
        value_start: usize,
        starts_line: bool,
    ) -> bool {
        let (syntax, units, here) = (call.syntax, self.cursor.units, self.cursor.at);
        let head = self.cursor.look(|ahead| {
            let head = eat_key(ahead, syntax)?;
            ahead.skip_space();
            (!ahead.sees(syntax.key.close)).then_some(head)
        });
        let Some(head) = head.filter(|head| !call.seen.contains(&units[head.name.clone()])) else {
            return false;
        };
        let is_plausible = match self.is_declared(call, head.name) {
            Some(is_declared) => is_declared && (starts_line || !syntax.pads_values),
            None => starts_line,
        };
        is_plausible && !trim(units, value_start..here).is_empty()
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
            sees_call(ahead, syntax).is_some() || {
                let role = layout.eat_marker(ahead).map(|marker| marker.role);
                matches!(role, Some(Role::Opener(_) | Role::SectionOpener)) && {
                    ahead.skip_space();
                    sees_call(ahead, syntax).is_some()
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
