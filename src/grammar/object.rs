//! The grammar of one JSON object that holds the name and the arguments.
//!
//! The object itself is never built. Its name, arguments and id are read where they stand, in any
//! order and spacing; any other member is set aside for [`super::object_members`].

use super::object_members::{self, Key, Member};
use super::{Grammar, Reading};
use crate::fault::{Cause, Fault};
use crate::format::{Form, JsonBody};
use crate::literal::{CALL_DEPTH, Dialect, separator_fault, skip_blanks};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};

impl Grammar for JsonBody {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, _form: &Form) -> bool {
        cursor.peek() == Some(b'{')
    }

    #[inline]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        if !call.cursor.eat_byte(b'{') {
            return Err(call.cursor.fault(Cause::Expected("a JSON object")));
        }
        let mut others = Vec::new();
        let read = self.members(call, &mut others);
        if others.is_empty() { read } else { object_members::sort_out(self, call, others, read) }
    }
}

impl JsonBody {
    #[inline]
    fn members<U: Unit>(
        &self,
        call: &mut Reading<U>,
        others: &mut Vec<Member>,
    ) -> Result<(), Fault> {
        if skip_blanks(&mut call.cursor, Dialect::Json) == Some(b'}') {
            call.cursor.at += 1;
            return Ok(());
        }
        loop {
            let key = match self.eat_known_key(call) {
                Some(key) => key,
                None => object_members::read_key(self, call)?,
            };
            let next = skip_blanks(&mut call.cursor, Dialect::Json);
            match key {
                Key::Name
                    if call.attempt.name.is_none()
                        && let Some(name) = eat_word(call) =>
                {
                    call.attempt.name = Some(name);
                }
                Key::Id
                    if call.attempt.id.is_none()
                        && let Some(id) = eat_word(call) =>
                {
                    call.attempt.id = Some(id);
                }
                Key::Arguments | Key::OtherArguments
                    if next == Some(b'{') && !call.has_arguments =>
                {
                    call.has_arguments = true;
                    if key == Key::OtherArguments {
                        call.attempt.repairs |= Repairs::PARAMETERS_KEY;
                    }
                    call.read_arguments(Dialect::Json)?;
                }
                _ => set_aside(key, call, others)?,
            }
            match skip_blanks(&mut call.cursor, Dialect::Json) {
                Some(b'}') => break,
                Some(b',') => call.cursor.at += 1,
                _ => {
                    call.lacks_brace = true;
                    return Err(separator_fault(&mut call.cursor, b'}'));
                }
            }
            if skip_blanks(&mut call.cursor, Dialect::Json) == Some(b'}') {
                call.attempt.repairs |= Repairs::TRAILING_COMMA;
                break;
            }
        }
        call.cursor.at += 1;
        Ok(())
    }

    /// Steps over one of the call's own keys and its colon, if it is spelled plainly.
    #[inline]
    fn eat_known_key<U: Unit>(&self, call: &mut Reading<U>) -> Option<Key> {
        if self.name_is_key {
            return None;
        }
        let is_python = call.cursor.peek() == Some(b'\'');
        let [name, arguments, other, id] = &self.quoted_keys[usize::from(is_python)];
        let key = if call.cursor.eat(name) {
            Key::Name
        } else if call.cursor.eat(arguments) {
            Key::Arguments
        } else if call.cursor.eat_any(other) {
            Key::OtherArguments
        } else {
            call.cursor.eat_any(id).then_some(Key::Id)?
        };
        if is_python {
            call.attempt.repairs |= Repairs::PYTHON_LITERAL;
        }
        Some(key)
    }
}

/// Reads a string that is not empty and needs no decoding, if a comma or brace follows it.
#[inline]
fn eat_word<U: Unit>(call: &mut Reading<U>) -> Option<usize> {
    let quote = call.cursor.peek().filter(|quote| matches!(quote, b'"' | b'\''))?;
    let text = call.cursor.try_to(|ahead| {
        ahead.at += 1;
        let start = ahead.at;
        (ahead.seek_string_stop(quote)? == quote && ahead.at > start).then_some(())?;
        ahead.at += 1;
        matches!(ahead.peek()?, b',' | b'}').then_some(start..ahead.at - 1)
    })?;
    if quote == b'\'' {
        call.attempt.repairs |= Repairs::PYTHON_LITERAL;
    }
    Some(call.tape.push_source(text))
}

#[inline(never)]
fn set_aside<U: Unit>(
    key: Key,
    call: &mut Reading<U>,
    others: &mut Vec<Member>,
) -> Result<(), Fault> {
    let (value, at) = (call.tape.next_index(), call.cursor.at);
    call.has_arguments |= matches!(key, Key::Arguments | Key::OtherArguments);
    let read = call.literals(Dialect::Json).value(CALL_DEPTH);
    if call.tape.next_index() > value {
        others.push(Member { key, value, at });
    }
    read
}
