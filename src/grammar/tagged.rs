//! The grammar of tagged keys with raw values.

use std::borrow::Cow;
use std::ops::Range;

use super::Reader;
use super::raw_value::{self, Stated};
use super::seen_keys::SeenKeys;
use super::tag_head::{eat_head, eat_key, unescape};
use crate::fault::{Cause, Fault};
use crate::format::Tagged;
use crate::repair::Repairs;
use crate::text::{Unit, word};
use crate::tools::Parameters;
use crate::value::{Builder, Container};

/// The fault of text between a call's arguments.
pub(super) const STRAY_TEXT: Cause = Cause::Expected("an argument or the end of the call");

/// What is known about the call being read.
pub(super) struct Call<'a, 't, U> {
    pub syntax: &'static Tagged,
    /// Whether its opening tag has a line of its own.
    pub is_on_lines: bool,
    pub parameters: Option<&'a Parameters>,
    pub seen: SeenKeys<'t, U>,
    /// The first fault. Reading goes on after it, to find where the call ends.
    pub fault: Option<Fault>,
}

impl<'t, U: Unit, B: Builder> Reader<'_, 't, U, B> {
    #[inline(never)]
    pub(super) fn tagged(&mut self, syntax: &'static Tagged) -> Result<(), Fault> {
        let mut call = Call {
            syntax,
            is_on_lines: false,
            parameters: None,
            seen: SeenKeys::default(),
            fault: None,
        };
        self.call.expect_arguments();
        match eat_head(self.cursor, &syntax.call) {
            Some(head) => {
                let name = self.name(syntax, head.name);
                self.call.attempt.name = word(&name);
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
        call.is_on_lines = self.cursor.peek() == Some(b'\n');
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
            && call.seen.is_empty()
            && self.call.attempt.name.contains(&b' ');
        if is_prose && !self.rules.declares(&self.call.attempt.name) {
            self.call.attempt.name.clear();
            return Err(Cause::Expected("the tool's name").at(self.resync_from));
        }
        self.call.close(Container::Map, arguments);
        Ok(())
    }

    pub(super) fn name(&self, syntax: &Tagged, range: Range<usize>) -> Cow<'t, [U]> {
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
                let fault = self.cursor.fault(STRAY_TEXT);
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
        let declared = call.parameters.and_then(|parameters| parameters.get(&word(&key)));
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

    pub(super) fn unpadded(&self, syntax: &Tagged, mut value: Range<usize>) -> Range<usize> {
        let is_padding = |unit: Option<&U>| syntax.pads_values && unit == Some(&U::ascii(b'\n'));
        value.start += usize::from(is_padding(self.cursor.units[value.clone()].first()));
        value.end -= usize::from(is_padding(self.cursor.units[value.clone()].last()));
        value
    }

    /// Notes that the arguments' text certainly reaches offset `at`.
    pub(super) fn reach(&mut self, at: usize) {
        if !self.cursor.starved
            && let Some(span) = &mut self.call.attempt.arguments_span
        {
            span.end = at;
        }
    }
}
