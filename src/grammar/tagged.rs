//! The grammar of a tag for each argument, such as `<parameter=port>Cork</parameter>`. The value
//! is *raw*: it has no quotes or escapes, so [`super::value_end`] must find where it ends.

use super::tag::{Opening, eat_key, eat_opening, push_name, sees_call};
use super::value_end::{Argument, State, ValueEnd};
use super::{Finish, Grammar, Reading, arguments, raw_value};
use crate::document::Ending;
use crate::fault::{Cause, Fault};
use crate::format::{Form, Tag, TaggedBody};
use crate::literal::{ARGUMENT_DEPTH, Dialect, OpenMap};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};

/// The arguments of the call being read.
struct Arguments<'r> {
    state: State<'r>,
    map: OpenMap,
    /// Whether the last value was of another type than text, and so can have no tag in it.
    last_is_typed: bool,
}

impl Grammar for TaggedBody {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, form: &Form) -> bool {
        cursor.skip_space();
        match &self.call {
            Some(_) => sees_call(cursor, self),
            None => cursor.sees(&self.key.open) || cursor.sees(&form.close),
        }
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        let mut fault = None;
        if let Some(tag) = &self.call {
            match read_call_tag(tag, self.entities, call) {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(cut) if cut.cause == Cause::Cut => return Err(cut),
                Err(other) => fault = Some(other),
            }
        }
        if !self.after_name.is_empty() {
            call.cursor.try_to(|ahead| {
                ahead.skip_space();
                ahead.eat(&self.after_name).then_some(())
            });
        }
        let start = call.cursor.at;
        let is_on_lines = matches!(call.cursor.peek(), Some(b'\n' | b'\r'));
        call.cursor.skip_space();
        if fault.is_none() && self.read_json_arguments(call)? {
            return self.read_end(call).ok_or_else(|| call.cursor.fault(STRAY_TEXT));
        }
        call.attempt.arguments_span = fault.is_none().then_some(start..start);
        let map = OpenMap::new(call.tape);
        call.attempt.arguments = Some(map.index);
        let parameters = call.parameters();
        let state = State { body: self, parameters, is_on_lines, unclosed_until: 0, fault };
        let mut arguments = Arguments { state, map, last_is_typed: false };
        let read = arguments.read_all(call);
        let closed = arguments.map.close(call.tape, call.cursor.units, call.cursor.at);
        arguments.state.fault.map_or(read, Err).and(closed)?;

        // With nothing to end the name, a sentence in the tags must not pass for one.
        let is_endless = self.call.as_ref().is_some_and(|tag| tag.end.is_empty());
        let is_prose =
            |name: &[u8]| name.contains(&b' ') || name.iter().all(u8::is_ascii_punctuation);
        let is_set_off = start > 0 && call.cursor.units[start - 1].byte() == b' ';
        if is_endless
            && arguments.map.members == 0
            && (call.name().with_utf8(is_prose) || is_set_off)
            && !call.is_declared()
        {
            call.attempt.name = None;
            return Err(Cause::Expected("the tool's name").at(call.resync_from));
        }
        Ok(())
    }
}

/// The fault of text between a call's arguments.
const STRAY_TEXT: Cause = Cause::Expected("an argument or the end of the call");

/// Reads the tag that names the tool, and says whether it closes itself.
pub(super) fn read_call_tag<U: Unit>(
    tag: &Tag,
    entities: bool,
    call: &mut Reading<U>,
) -> Result<bool, Fault> {
    let start = call.cursor.at;
    let Some(opening) = eat_opening(&mut call.cursor, tag) else {
        return Err(if call.cursor.eat(&tag.open) {
            call.cursor.fault(Cause::Expected("the tool's name"))
        } else {
            call.cursor.lacks(&tag.open)
        });
    };
    if call.cursor.starved && tag.end.is_empty() {
        // The name may have been cut short.
        return Err(call.cursor.fault(Cause::Cut));
    }
    if !opening.name.is_empty() {
        let name = push_name(opening.name.clone(), entities, call)?;
        call.attempt.name = call.value(name).text().filter(|name| !name.is_empty()).map(|_| name);
    }
    if opening.is_empty {
        call.attempt.ending = Ending::Closer(start);
    }
    Ok(opening.is_empty)
}

impl TaggedBody {
    /// Reads the arguments if they are one JSON object, in place of tags.
    fn read_json_arguments<U: Unit>(&self, call: &mut Reading<U>) -> Result<bool, Fault> {
        let tag = self.json_tag.as_ref().filter(|tag| eat_opening(&mut call.cursor, tag).is_some());
        call.cursor.skip_space();
        if call.cursor.peek() != Some(b'{') || call.attempt.name.is_none() {
            return if tag.is_some() {
                Err(call.cursor.fault(Cause::Expected("a JSON object")))
            } else {
                Ok(false)
            };
        }
        call.resync_from = call.cursor.at;
        let read = arguments::read_object(Dialect::Json, call);
        call.lacks_brace = false;
        read?;
        call.cursor.skip_space();
        match tag {
            Some(tag) if !call.cursor.eat(&tag.close) => return Err(call.cursor.lacks(&tag.close)),
            Some(_) => call.cursor.skip_space(),
            None => call.attempt.repairs |= Repairs::JSON_BODY,
        }
        Ok(true)
    }

    /// Steps over the call's closing tag, or finds that the call has ended without it.
    fn read_end<U: Unit>(&self, call: &mut Reading<U>) -> Option<()> {
        let start = call.cursor.at;
        if self.call.as_ref().is_some_and(|tag| call.cursor.eat(&tag.close)) {
            call.attempt.ending = Ending::Closer(start);
            return Some(());
        }
        if call.cursor.sees(&call.form.close) {
            if self.call.is_some() {
                call.attempt.repairs |= Repairs::MISSING_CLOSER;
            }
            return Some(());
        }
        // More arguments could have followed, unless the model is known to have stopped here.
        let is_customary = call.form.customary.contains(Repairs::MISSING_CLOSER);
        let has_stopped = match call.rules.format.markers.sees(&mut call.cursor) {
            // A message ends as reasoning does, whatever is in it.
            Some(meaning) => {
                meaning.role.ends_reply()
                    || (is_customary && meaning.closes != 0 && meaning.is_ignorable)
            }
            None if call.cursor.starved && call.rules.finish != Finish::Length => {
                let mut rest = Cursor::new(call.cursor.units, start);
                let is_cut_closer =
                    self.call.as_ref().is_some_and(|tag| !rest.eat(&tag.close) && rest.starved);
                let is_at_end =
                    start == rest.units.len() || (is_cut_closer && rest.units.len() - start > 1);
                let has_stopped = is_at_end && (is_customary || call.rules.finish == Finish::Stop);
                if has_stopped {
                    call.cursor.exhaust();
                }
                has_stopped
            }
            None => false,
        };
        has_stopped.then(|| call.attempt.repairs |= Repairs::MISSING_CLOSER)
    }
}

impl Arguments<'_> {
    /// Reads arguments up to and including the call's closing tag.
    fn read_all<U: Unit>(&mut self, call: &mut Reading<U>) -> Result<(), Fault> {
        loop {
            call.cursor.skip_space();
            call.reach(call.cursor.at);
            if let Some((key, has_opener)) = eat_key(&mut call.cursor, self.state.body) {
                self.read_one(key, has_opener, call)?;
            } else if self.state.body.read_end(call).is_some() {
                return Ok(());
            } else if self.last_is_typed && call.cursor.eat(&self.state.body.key.close) {
                call.attempt.repairs |= Repairs::DAMAGED_TAG;
            } else {
                let at_marker = call.rules.format.markers.sees(&mut call.cursor).is_some();
                let fault = call.cursor.fault(STRAY_TEXT);
                if at_marker || call.cursor.starved || call.is_draft {
                    return Err(fault);
                }
                self.state.fault.get_or_insert(fault);
                call.cursor.at += 1;
                call.rules.format.content_markers.seek_candidate(&mut call.cursor);
            }
        }
    }

    fn read_one<U: Unit>(
        &mut self,
        key: Opening,
        has_opener: bool,
        call: &mut Reading<U>,
    ) -> Result<(), Fault> {
        let index = call.tape.next_index();
        let declared = match push_name(key.name.clone(), self.state.body.entities, call) {
            Ok(name) => self
                .state
                .parameters
                .zip(call.value(name).text())
                .and_then(|(all, key)| key.with_utf8(|key| all.get(key))),
            Err(fault) => {
                self.state.fault.get_or_insert(fault);
                None
            }
        };
        let found = if key.is_empty {
            ValueEnd::Value(call.cursor.at..call.cursor.at)
        } else {
            self.state.value_end(&Argument { key: key.name, declared, has_opener }, call)?
        };
        match found {
            ValueEnd::Value(raw) if self.state.fault.is_none() => {
                match raw_value::read(raw, key.stated, declared, ARGUMENT_DEPTH, call) {
                    Ok(()) => {
                        self.map.confirm(call.tape);
                        self.last_is_typed = call.value(index + 1).text().is_none();
                    }
                    Err(fault) => self.state.fault = Some(fault),
                }
            }
            _ => call.tape.truncate(index),
        }
        Ok(())
    }
}
