//! The grammar of one JSON object that holds the name and the arguments.
//!
//! The object itself is never built. One that has just those two members, in any order and
//! spacing, is read straight through. Any other, and a broken one, is read member by member in
//! [`super::object_members`].

use std::ops::Range;

use super::{Grammar, Reading, object_members};
use crate::document::Attempt;
use crate::fault::Fault;
use crate::format::{Form, JsonBody};
use crate::literal::{self, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::{Cursor, Unit};

/// What a well-formed object holds.
pub struct WholeObject {
    name: usize,
    arguments: usize,
    arguments_span: Range<usize>,
    repairs: Repairs,
    /// Where the object ends.
    pub end: usize,
}

impl WholeObject {
    /// Makes it the contents of `attempt`.
    #[inline(always)]
    pub fn give_to(self, attempt: &mut Attempt) {
        (attempt.name, attempt.arguments) = (Some(self.name), Some(self.arguments));
        attempt.arguments_span = Some(self.arguments_span);
        attempt.repairs |= self.repairs;
    }
}

impl Grammar for JsonBody {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, _form: &Form) -> bool {
        cursor.peek() == Some(b'{')
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        let (start, keys) = (call.tape.next_index(), call.rules.repeated_keys());
        let Some(object) =
            self.read_whole(call.cursor.units, call.as_str, call.cursor.at, keys, call.tape)
        else {
            call.tape.truncate(start);
            return object_members::read(self, call);
        };
        (call.cursor.at, call.has_arguments) = (object.end, true);
        object.give_to(call.attempt);
        Ok(())
    }
}

/// The first unit from offset `at` on that is no blank, and its offset.
#[inline(always)]
pub fn past_blanks<U: Unit>(units: &[U], mut at: usize) -> Option<(u8, usize)> {
    loop {
        match units.get(at)?.byte() {
            next @ b'!'.. => return Some((next, at)),
            b' ' | b'\n' | b'\r' | b'\t' => at += 1,
            _ => return None,
        }
    }
}

impl JsonBody {
    /// Reads the object at offset `at`, if it is well formed. Otherwise, what has been added to
    /// `tape` means nothing. The position is a local, and no cursor, so that it stays in a
    /// register.
    #[inline(always)]
    pub fn read_whole<U: Unit>(
        &self,
        units: &[U],
        as_str: &str,
        at: usize,
        keys: RepeatedKeys,
        tape: &mut Tape,
    ) -> Option<WholeObject> {
        let (mut name, mut arguments, mut repairs) = (None, None, Repairs::empty());
        let (mut separator, mut end) = past_blanks(units, at).filter(|_| !self.name_is_key)?;
        for expected in *b"{," {
            let (quote, at) = past_blanks(units, end + 1).filter(|_| separator == expected)?;
            let is_python = quote == b'\'';
            if is_python {
                repairs |= Repairs::PYTHON_LITERAL;
            }
            let [name_key, arguments_key, other_key, _] = &self.quoted_keys[usize::from(is_python)];
            if name_key.is_at(units, at)? {
                let (quote, start) = past_blanks(units, at + name_key.length::<U>())?;
                if quote != b'"' {
                    repairs |= (quote == b'\'').then_some(Repairs::PYTHON_LITERAL)?;
                }
                let mut cursor = Cursor::new(units, start + 1);
                (cursor.seek_string_stop(quote)? == quote && cursor.at > start + 1).then_some(())?;
                (name, end) = (Some(tape.push_source(start + 1..cursor.at)), cursor.at + 1);
            } else {
                let mut key = arguments_key;
                if !key.is_at(units, at)? {
                    key = other_key.is_at(units, at)?.then_some(other_key)?;
                    repairs |= Repairs::PARAMETERS_KEY;
                }
                let (_, start) =
                    past_blanks(units, at + key.length::<U>()).filter(|&(next, _)| next == b'{')?;
                let index = tape.next_index();
                end = literal::read_object(units, as_str, start, keys, &mut repairs, tape)?;
                arguments = Some((index, start..end));
            }
            (separator, end) = past_blanks(units, end)?;
        }
        let (arguments, arguments_span) = arguments.filter(|_| separator == b'}')?;
        Some(WholeObject { name: name?, arguments, arguments_span, repairs, end: end + 1 })
    }
}
