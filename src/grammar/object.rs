//! The grammar of one JSON object that holds the name and the arguments.

use super::Reader;
use crate::fault::{Cause, Fault};
use crate::text::{Unit, set_word};
use crate::value::lenient::{self, Dialect};
use crate::value::{Builder, json};

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    #[inline(always)]
    pub(super) fn object(&mut self) -> Result<(), Fault> {
        let (start, checkpoint) = (self.cursor.at, self.call.checkpoint());
        if self.eat_usual_opening() {
            self.json_value()?;
            if self.cursor.eat_byte(b'}') {
                return Ok(());
            }
            self.call.restart(checkpoint);
        }
        self.cursor.at = start;
        if self.cursor.peek() != Some(b'{') {
            return Err(self.cursor.fault(Cause::Expected("a JSON object")));
        }
        self.json_value()
    }

    /// Steps over `{"name": "...", "arguments": `. Templates teach models exactly that, and
    /// matching it as text saves a third of the time of a small call.
    #[inline(always)]
    fn eat_usual_opening(&mut self) -> bool {
        let cursor = &mut *self.cursor;
        if !cursor.eat(r#"{"name": ""#) {
            return false;
        }
        let start = cursor.at;
        cursor.seek_string_stop(b'"');
        let name = start..cursor.at;
        let says_arguments = cursor.eat(r#"", "arguments": "#);
        if !says_arguments && !cursor.eat(r#"", "parameters": "#) {
            return false;
        }
        set_word(&mut self.call.attempt.name, cursor.units, name);
        self.call.resume_at_arguments(!says_arguments);
        true
    }

    #[inline(always)]
    pub(super) fn json_value(&mut self) -> Result<(), Fault> {
        if self.rules.locates_arguments {
            lenient::read(self.cursor, Dialect::Json, &mut self.call)
        } else {
            json::read(self.cursor, &mut self.call)
        }
    }
}
