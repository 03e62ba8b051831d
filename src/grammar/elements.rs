//! The grammar of an element for each argument, named after its key.
//!
//! Every tag has a prefix that no text has, so nothing needs escaping. An element holds raw text,
//! or more elements: a list's items, or an object's members. The schema is followed downward.

use std::ops::Range;

use super::tag::eat_opening;
use super::tagged::read_call_tag;
use super::{Grammar, Reading, raw_value};
use crate::document::Ending;
use crate::fault::{Cause, Fault};
use crate::format::{ElementsBody, Form};
use crate::literal::{ARGUMENT_DEPTH, OpenMap};
use crate::tape::MAX_DEPTH;
use crate::text::{Cursor, Unit, setting, trim};
use crate::tools::{Types, ValueSchema};

impl Grammar for ElementsBody {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, _form: &Form) -> bool {
        cursor.skip_space();
        eat_opening(cursor, &self.call).is_some()
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        if read_call_tag(&self.call, false, call)? {
            return Ok(());
        }
        call.attempt.arguments_span = Some(call.cursor.at..call.cursor.at);
        let (parameters, mut map) = (call.parameters(), OpenMap::new(call.tape));
        call.attempt.arguments = Some(map.index);
        let read = self.members(&mut map, &|key| parameters?.get(key), ARGUMENT_DEPTH, call);
        read.and(map.close(call.tape, call.cursor.units, call.cursor.at))?;
        let closer = call.cursor.at;
        if !call.cursor.eat(&self.call.close) {
            return Err(call.cursor.lacks(&self.call.close));
        }
        call.attempt.ending = Ending::Closer(closer);
        Ok(())
    }
}

/// Gives the schema of the member with a key.
type Schema<'s> = dyn Fn(&[u8]) -> Option<&'s ValueSchema> + 's;

impl ElementsBody {
    /// Steps over an element's opening or closing tag, and gives its name.
    fn eat_tag<U: Unit>(&self, cursor: &mut Cursor<U>, start: &str) -> Option<Range<usize>> {
        cursor.try_to(|ahead| {
            (ahead.eat(&self.prefix) && ahead.eat(start) && ahead.peek()? != b'/').then_some(())?;
            let name = ahead.label_before(b"<>");
            ahead.eat_byte(b'>').then_some(name)
        })
    }

    /// Steps over white space and an opening tag, unless that starts the next call.
    fn eat_child<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<Range<usize>> {
        cursor.skip_space();
        let is_call = cursor
            .look(|ahead| eat_opening(ahead, &self.call).is_some_and(|call| !call.name.is_empty()));
        if is_call { None } else { self.eat_tag(cursor, "<") }
    }

    /// Reads elements as the members of a map that is inside `depth` containers, itself included.
    fn members<U: Unit>(
        &self,
        map: &mut OpenMap,
        schema: &Schema,
        depth: usize,
        call: &mut Reading<U>,
    ) -> Result<(), Fault> {
        while let Some(key) = self.eat_child(&mut call.cursor) {
            call.tape.push_source(key.clone());
            let declared = U::view(&call.cursor.units[key.clone()]).with_utf8(schema);
            self.element(key, declared, depth, call)?;
            map.confirm(call.tape);
        }
        Ok(())
    }

    /// Reads the contents and the closing tag of the element `name`.
    fn element<U: Unit>(
        &self,
        name: Range<usize>,
        declared: Option<&ValueSchema>,
        depth: usize,
        call: &mut Reading<U>,
    ) -> Result<(), Fault> {
        let (units, start) = (call.cursor.units, call.cursor.at);
        let allows = |types| declared.is_some_and(|declared| declared.types.contains(types));
        match call.cursor.look(|ahead| self.eat_child(ahead)) {
            Some(_) if depth + 1 >= MAX_DEPTH => return Err(Cause::TooDeep.at(start)),
            Some(first)
                if U::view(&units[first.clone()]) == self.item.as_str().into()
                    && (allows(Types::ARRAY) || !allows(Types::OBJECT)) =>
            {
                let (index, mut count) = (call.tape.open(), 0);
                while let Some(item) = self.eat_child(&mut call.cursor) {
                    if units[item.clone()] != units[first.clone()] {
                        return Err(
                            Cause::Expected("an item or the end of the list").at(item.start)
                        );
                    }
                    self.element(item, declared.and_then(ValueSchema::item), depth + 1, call)?;
                    count += 1;
                }
                call.tape.close_list(index, count);
            }
            Some(_) => {
                let mut map = OpenMap::new(call.tape);
                self.members(&mut map, &|key| declared?.member(key), depth + 1, call)?;
                map.close(call.tape, units, call.cursor.at)?;
            }
            None => {
                let raw = self.raw_text(call)?;
                let index = call.tape.next_index();
                match trim(units, raw.clone()).is_empty() && !allows(Types::STRING) {
                    true if allows(Types::ARRAY) => {
                        call.tape.open();
                        call.tape.close_list(index, 0);
                    }
                    true if allows(Types::OBJECT) => {
                        call.tape.open();
                        call.tape.close_map(index, 0);
                    }
                    _ => raw_value::read(raw, None, declared, depth, call)?,
                }
            }
        }
        let closer = call.cursor.at;
        match self.eat_tag(&mut call.cursor, "</") {
            Some(found) if units[found.clone()] == units[name] => Ok(()),
            _ => {
                call.cursor.at = closer;
                Err(call.cursor.fault(Cause::Expected("the element's closing tag")))
            }
        }
    }

    /// Steps over text, up to a prefix that is not just a word of it.
    fn raw_text<U: Unit>(&self, call: &mut Reading<U>) -> Result<Range<usize>, Fault> {
        let start = call.cursor.at;
        loop {
            let was_starved = call.cursor.starved;
            if !call.cursor.seek(&self.prefix) {
                call.cursor.starved = was_starved;
                call.reach(call.cursor.at.saturating_sub(self.prefix.as_str().len()).max(start));
                call.cursor.exhaust();
                return Err(call.cursor.fault(Cause::Cut));
            }
            let here = call.cursor.at;
            call.reach(here);
            call.cursor.eat(&self.prefix);
            if !setting::is_word(&mut call.cursor, start, here) {
                call.cursor.at = here;
                return Ok(start..here);
            }
        }
    }
}
