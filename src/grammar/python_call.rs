//! The grammar of `name(key=value, ...)`. Values are read as literals; nothing is evaluated.

use std::ops::Range;

use super::{Grammar, Reading};
use crate::fault::{Cause, Fault};
use crate::format::Form;
use crate::format::declaration::Python;
use crate::literal::{ARGUMENT_DEPTH, Dialect, OpenMap, separator_fault, skip_blanks};
use crate::text::{Cursor, Text, Unit, word};

/// Tools and their arguments also have dots and hyphens in their names.
const IN_IDENTIFIER: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-');
        byte += 1;
    }
    table
};

/// The most white space between a list's bracket and an odd name.
const MAX_INDENT: usize = 32;

#[inline]
fn identifier<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii();
    cursor.peek().filter(|&byte| is_letter(byte))?;
    let name = cursor.label(|byte| IN_IDENTIFIER[usize::from(byte)]);
    (!name.is_empty()).then_some(name)
}

/// Reads a function's name, up to its parenthesis.
fn eat_name<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let name = identifier(cursor)?;
    if cursor.peek() == Some(b' ') {
        cursor.label(|byte| byte == b' ');
    }
    (cursor.peek() == Some(b'(')).then_some(name)
}

/// Reads what may be a name that Python does not allow, such as ToolACE's `Market Trends`. Only a
/// declared tool, or a keyword after it, can show that it is not prose.
#[cold]
fn eat_odd_name<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    cursor
        .peek()
        .filter(|&byte| byte.is_ascii_alphanumeric() || byte == b'/' || !byte.is_ascii())?;
    let name = cursor.label(|byte| !b"()[]<>\"`=,".contains(&byte));
    (!name.is_empty() && cursor.peek() == Some(b'(')).then_some(name)
}

/// Reads an argument's key, up to its `=`.
#[inline]
fn eat_key<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let key = identifier(cursor)?;
    (skip_blanks(cursor, Dialect::Python)? == b'=' && cursor.peek_at(1) != Some(b'='))
        .then_some(key)
}

/// Whether a key follows the parenthesis at the cursor. An aside, as in `size (n=30)`, is set off.
fn sees_keyword<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    !cursor.follows(" ")
        && cursor.look(|ahead| {
            ahead.at += 1;
            ahead.skip_space();
            eat_key(ahead).is_some()
        })
}

/// Whether an odd `name`, with the parenthesis at the cursor, rather starts a list in a program.
fn is_code<U: Unit>(name: Range<usize>, cursor: &mut Cursor<U>) -> bool {
    let name = word(&cursor.units[name]);
    let has = |part: &str| memchr::memmem::find(&name, part.as_bytes()).is_some();
    (has("for ") && has(" in ")) || !(cursor.peek_at(1) == Some(b')') || sees_keyword(cursor))
}

fn starts_list<U: Unit>(cursor: &Cursor<U>) -> bool {
    let mut before =
        cursor.units[..cursor.at].iter().rev().take(MAX_INDENT).map(|unit| unit.byte());
    before.find(|byte| !byte.is_ascii_whitespace()) == Some(b'[')
}

impl Grammar for Python {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, form: &Form) -> bool {
        // Llama's code has the same opener, and can be `[x for x in range(9)]`.
        let may_be_code = form.next_with_opener.is_some() && !form.open.is_empty();
        let is_listed = |cursor: &mut Cursor<U>| {
            starts_list(cursor)
                && cursor.look(|ahead| {
                    eat_odd_name(ahead).is_some_and(|name| !(may_be_code && is_code(name, ahead)))
                })
        };
        if form.next_with_opener.is_none() || self.name_suffix.is_empty() || cursor.follows("[") {
            return cursor.try_to(eat_name).is_some() || is_listed(cursor);
        }
        // Where calls have a suffix, that alone tells one with no brackets around it from code.
        is_listed(cursor)
            || identifier(cursor).is_some_and(|name| {
                let name = word(&cursor.units[name]);
                memchr::memmem::find(&name, self.name_suffix.as_bytes()).is_some()
            })
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        let (rules, units) = (call.rules, call.cursor.units);
        let eat_evident = |ahead: &mut Cursor<U>| {
            rules.tools?;
            let name = eat_odd_name(ahead)?;
            (rules.declares(&word(&units[name.clone()])) || sees_keyword(ahead)).then_some(name)
        };
        let Some(mut name) =
            call.cursor.try_to(eat_name).or_else(|| call.cursor.try_to(eat_evident))
        else {
            return Err(call.cursor.fault(Cause::Expected("a function call")));
        };
        call.resync_from = call.cursor.at;
        let is_wrapper =
            !self.wrapper.is_empty() && U::view(&units[name.clone()]) == Text::from(&*self.wrapper);
        let wrapped = call.cursor.try_to(|ahead| {
            is_wrapper.then(|| ahead.at += 1)?;
            skip_blanks(ahead, Dialect::Python);
            eat_name(ahead)
        });
        if is_wrapper && call.cursor.starved {
            return Err(call.cursor.fault(Cause::Cut));
        }
        name = wrapped.clone().unwrap_or(name);
        if !(self.name_prefix.is_empty() && self.name_suffix.is_empty()) {
            name = self.without_affixes(name, call);
        }
        call.set_name(name);

        let start = call.cursor.at;
        call.attempt.arguments_span = Some(start..start);
        let mut map = OpenMap::new(call.tape);
        call.attempt.arguments = Some(map.index);
        let read = keywords(&mut map, call);
        read.and(map.close(call.tape, units, call.cursor.at))?;
        call.attempt.arguments_span = Some(start..call.cursor.at);
        if wrapped.is_some()
            && !(skip_blanks(&mut call.cursor, Dialect::Python).is_some()
                && call.cursor.eat_byte(b')'))
        {
            return Err(call.cursor.fault(Cause::Expected("')'")));
        }
        Ok(())
    }
}

impl Python {
    fn without_affixes<U: Unit>(&self, mut name: Range<usize>, call: &Reading<U>) -> Range<usize> {
        let spelling = word(&call.cursor.units[name.clone()]);
        let length = |affix: &str| if U::IS_UTF8 { affix.len() } else { affix.chars().count() };
        if call.rules.declares(&spelling) {
            return name;
        }
        let rest = spelling.strip_prefix(self.name_prefix.as_bytes());
        name.start += rest.map_or(0, |_| length(&self.name_prefix));
        if rest.unwrap_or(&spelling).ends_with(self.name_suffix.as_bytes()) {
            name.end -= length(&self.name_suffix);
        }
        name
    }
}

/// Reads the arguments, with their parentheses.
fn keywords<U: Unit>(map: &mut OpenMap, call: &mut Reading<U>) -> Result<(), Fault> {
    call.cursor.at += 1;
    while skip_blanks(&mut call.cursor, Dialect::Python) != Some(b')') {
        let key = call.cursor.try_to(eat_key);
        call.tape.push_source(key.ok_or_else(|| call.cursor.fault(Cause::Positional))?);
        (call.cursor.at, call.has_arguments) = (call.cursor.at + 1, true);
        call.literals(Dialect::Python).value(ARGUMENT_DEPTH)?;
        match skip_blanks(&mut call.cursor, Dialect::Python) {
            Some(b',') => call.cursor.at += 1,
            Some(b')') => {}
            _ => return Err(separator_fault(&mut call.cursor, b')')),
        }
        map.confirm(call.tape);
    }
    call.cursor.at += 1;
    Ok(())
}
