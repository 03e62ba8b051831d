//! The grammar of `name(key=value, ...)`. Values are read as literals; nothing is evaluated.

use std::ops::Range;

use super::Reader;
use super::seen_keys::SeenKeys;
use crate::fault::{Cause, Fault};
use crate::text::{Cursor, Unit, set_word};
use crate::value::lenient::{self, Dialect, separator_fault, skip_blanks};
use crate::value::{Builder, Container};

/// Reads an identifier. Tools and their arguments also have dots and hyphens in their names.
fn identifier<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii();
    cursor.peek().filter(|&byte| is_letter(byte))?;
    let name =
        cursor.label(|byte| is_letter(byte) || byte.is_ascii_digit() || b".-".contains(&byte));
    (!name.is_empty()).then_some(name)
}

/// Reads a function's name, up to its parenthesis.
pub(super) fn read_name<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let name = identifier(cursor)?;
    cursor.label(|byte| byte == b' ');
    (cursor.peek() == Some(b'(')).then_some(name)
}

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    #[inline(never)]
    pub(super) fn python_call(&mut self) -> Result<(), Fault> {
        let units = self.cursor.units;
        let start = self.cursor.at;
        let Some(name) = read_name(self.cursor) else {
            self.cursor.at = start;
            return Err(self.cursor.fault(Cause::Expected("a function call")));
        };
        set_word(&mut self.call.attempt.name, units, name);
        self.resync_from = self.cursor.at;
        self.call.expect_arguments();
        self.call.value_starts(self.cursor.at);
        let arguments = self.call.open().expect("the arguments are within the limit");
        self.cursor.at += 1;

        let mut seen = SeenKeys::default();
        while skip_blanks(self.cursor, Dialect::Python) != Some(b')') {
            let key = self.keyword()?;
            if !seen.insert(&units[key.clone()]) {
                return Err(Cause::RepeatedKey.at(key.start));
            }
            self.call.has_arguments = true;
            self.call.key(&units[key]);
            lenient::read(self.cursor, Dialect::Python, &mut self.call)?;
            match skip_blanks(self.cursor, Dialect::Python) {
                Some(b',') => self.cursor.at += 1,
                Some(b')') => {}
                _ => return Err(separator_fault(self.cursor, b')')),
            }
            self.call.confirm();
        }
        self.cursor.at += 1;
        self.call.close(Container::Map, arguments);
        self.call.value_ends(self.cursor.at);
        Ok(())
    }

    /// Reads `key=`.
    fn keyword(&mut self) -> Result<Range<usize>, Fault> {
        let start = self.cursor.at;
        if let Some(key) = identifier(self.cursor)
            && skip_blanks(self.cursor, Dialect::Python) == Some(b'=')
            && self.cursor.peek_at(1) != Some(b'=')
        {
            self.cursor.at += 1;
            return Ok(key);
        }
        self.cursor.at = start;
        Err(self.cursor.fault(Cause::Positional))
    }
}
