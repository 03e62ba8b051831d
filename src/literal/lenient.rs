//! The reader for everything that `serde_json` declines: JSON of any length and width, Python
//! literals, a mixture of the two, and strings between quote tokens.
//!
//! Open brackets are kept in a list, not on the call stack, so a small stack is enough.

use std::ops::Range;

use smallvec::SmallVec;

use super::dialect::{Dialect, keyword, separator_fault, skip_blanks};
use super::string::{self, starts_string};
use super::{RepeatedKeys, keys, number};
use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::tape::{MAX_DEPTH, Tape};
use crate::text::{Cursor, Marker, Unit, block};

/// A bracket that is still open.
#[derive(Clone, Copy)]
struct Open {
    /// Where its container is on the tape.
    index: usize,
    /// How many of its items have had their comma, and where on the tape those end.
    items: usize,
    items_end: usize,
    closer: u8,
}

/// Reads values, and notes the repairs that they need.
pub struct Reader<'r, 't, U> {
    cursor: &'r mut Cursor<'t, U>,
    tape: &'r mut Tape,
    repairs: &'r mut Repairs,
    dialect: Dialect<'r>,
    keys: RepeatedKeys,
    /// See [`string::read`].
    is_python: bool,
    /// Whether the outermost map may lack its closing brace.
    pub may_stay_open: bool,
}

/// The first unit of `rest`, as [`Unit::byte`] gives it, or 0 at the end.
#[inline]
fn first<U: Unit>(rest: &[U]) -> u8 {
    rest.first().map_or(0, |unit| unit.byte())
}

impl<'r, 't, U: Unit> Reader<'r, 't, U> {
    /// A reader at the cursor. `repairs` are those that the call has needed so far.
    #[inline]
    pub fn new(
        cursor: &'r mut Cursor<'t, U>,
        dialect: Dialect<'r>,
        keys: RepeatedKeys,
        repairs: &'r mut Repairs,
        tape: &'r mut Tape,
    ) -> Self {
        let is_python =
            matches!(dialect, Dialect::Python) || repairs.contains(Repairs::PYTHON_LITERAL);
        Self { cursor, tape, repairs, dialect, keys, is_python, may_stay_open: false }
    }

    /// Reads a value that stands inside `depth` containers. Of a broken map, the whole members
    /// stay on the tape; of any other broken value, nothing does.
    #[inline(never)]
    pub fn value(&mut self, depth: usize) -> Result<(), Fault> {
        let (start, mut open) = (self.tape.next_index(), SmallVec::new());
        let read = self.nested(MAX_DEPTH - 1 - depth, &mut open);
        if read.is_err() {
            match open.first() {
                Some(&Open { index, items, items_end, closer: b'}' }) => {
                    self.tape.truncate(items_end);
                    _ = keys::close_map(self.tape, index, items, self.cursor.units, self.keys, 0);
                }
                _ => self.tape.truncate(start),
            }
        }
        read
    }

    /// The unread text is the local `rest`, which stays in registers. The cursor is brought up to
    /// it only for tokens that are not plain.
    #[inline]
    fn nested(&mut self, most_open: usize, open: &mut SmallVec<[Open; 8]>) -> Result<(), Fault> {
        let mut rest = self.after_blanks(&self.cursor.units[self.cursor.at..]);
        let mut in_map = false;
        loop {
            if in_map {
                rest = self.member_key(rest)?;
                rest = self.after_blanks(rest);
            }
            if let Some((text, after)) = self.plain_string::<32>(rest)
                && self.ends_string(first(after))
            {
                self.tape.push_source(text);
                rest = after;
            } else if let bracket @ (b'{' | b'[' | b'(') = first(rest) {
                if open.len() >= most_open {
                    return Err(Cause::TooDeep.at(self.offset(rest)));
                }
                let opened = self.open(bracket);
                rest = self.after_blanks(&rest[1..]);
                if first(rest) != opened.closer {
                    open.push(opened);
                    in_map = bracket == b'{';
                    continue;
                }
                rest = &rest[1..];
                self.close(opened, 0, rest)?;
            } else if let Some((number, after)) = number::read_plain(rest) {
                self.tape.push(number);
                rest = after;
            } else {
                rest = self.with_cursor(rest, Self::atom)?;
            }

            // A value has ended: close brackets until one has another item.
            loop {
                let is_outermost = open.len() == 1;
                let Some(innermost) = open.last_mut() else {
                    self.cursor.at = self.offset(rest);
                    return Ok(());
                };
                if first(rest) != b',' {
                    rest = self.after_blanks(rest);
                }
                let items = innermost.items + 1;
                if first(rest) == b',' {
                    rest = self.after_blanks(&rest[1..]);
                    (innermost.items, innermost.items_end) = (items, self.tape.next_index());
                    if first(rest) != innermost.closer {
                        in_map = innermost.closer == b'}';
                        break;
                    }
                    // Python needs the comma of `(1,)`.
                    if (innermost.closer, items) != (b')', 1) {
                        *self.repairs |= Repairs::TRAILING_COMMA;
                    }
                    rest = &rest[1..];
                } else if first(rest) == innermost.closer {
                    rest = &rest[1..];
                } else if !(self.may_stay_open && is_outermost) {
                    self.cursor.at = self.offset(rest);
                    return Err(separator_fault(self.cursor, innermost.closer));
                }
                let closed = *innermost;
                if let Err(fault) = self.close(closed, items, rest) {
                    (innermost.items, innermost.items_end) = (0, closed.index + 1);
                    return Err(fault);
                }
                open.pop();
            }
        }
    }

    #[inline]
    fn offset(&self, rest: &[U]) -> usize {
        self.cursor.units.len() - rest.len()
    }

    /// Runs `read` with the cursor at `rest`, and gives what is left.
    #[inline]
    fn with_cursor(
        &mut self,
        rest: &[U],
        read: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<&'t [U], Fault> {
        self.cursor.at = self.offset(rest);
        read(self)?;
        Ok(&self.cursor.units[self.cursor.at..])
    }

    #[inline]
    fn after_blanks(&mut self, rest: &'t [U]) -> &'t [U] {
        let is_token = |unit: &U| matches!(unit.byte(), b'"' | b'$'..);
        match rest {
            [space, next, ..] if space.byte() == b' ' && is_token(next) => &rest[1..],
            [unit, ..] if is_token(unit) => rest,
            _ => self.after_any_blanks(rest),
        }
    }

    #[inline(never)]
    fn after_any_blanks(&mut self, rest: &'t [U]) -> &'t [U] {
        self.cursor.at = self.offset(rest);
        skip_blanks(self.cursor, self.dialect);
        &self.cursor.units[self.cursor.at..]
    }

    /// Where the text of the string that starts `rest` is, and what follows it, if it needs no
    /// decoding. It is expected to be shorter than `N`.
    #[inline]
    fn plain_string<const N: usize>(&mut self, rest: &'t [U]) -> Option<(Range<usize>, &'t [U])> {
        let (quote, inside) = rest.split_first()?;
        let quote = quote.byte();
        if quote == b'\'' {
            self.is_python = true;
            *self.repairs |= Repairs::PYTHON_LITERAL;
        } else if quote != b'"' {
            return None;
        }
        let start = self.offset(inside);
        let length = match inside.first_chunk::<N>().map(|units| block::string_stops(units, quote))
        {
            Some(stops @ 1..) => stops.trailing_zeros() as usize,
            _ => self.long_run(start, quote),
        };
        let [closer, after @ ..] = inside.get(length..)? else { return None };
        (closer.byte() == quote).then_some((start..start + length, after))
    }

    /// Whether a string is whole, given what follows its quote. Another quote would make that a
    /// triple one, and Python joins strings across white space.
    #[inline]
    fn ends_string(&self, next: u8) -> bool {
        matches!(next, b',' | b':' | b'}' | b']' | b')') || (!self.is_python && next == b'\n')
    }

    #[inline(never)]
    fn long_run(&self, start: usize, quote: u8) -> usize {
        let mut cursor = Cursor::new(self.cursor.units, start);
        cursor.seek_string_stop(quote);
        cursor.at - start
    }

    #[inline]
    fn open(&mut self, bracket: u8) -> Open {
        let closer = match bracket {
            b'{' => b'}',
            b'[' => b']',
            _ => {
                *self.repairs |= Repairs::PYTHON_LITERAL;
                b')'
            }
        };
        let index = self.tape.open();
        Open { index, items: 0, items_end: index + 1, closer }
    }

    #[inline]
    fn close(&mut self, open: Open, items: usize, rest: &[U]) -> Result<(), Fault> {
        match open.closer {
            b'}' => {
                let at = self.offset(rest);
                return keys::close_map(
                    self.tape,
                    open.index,
                    items,
                    self.cursor.units,
                    self.keys,
                    at,
                );
            }
            // Parentheses around one value with no comma are no tuple.
            b')' if (items, open.items) == (1, 0) => {
                self.tape.retain_from(open.index, |index| index != open.index);
            }
            _ => self.tape.close_list(open.index, items),
        }
        Ok(())
    }

    #[inline]
    fn member_key(&mut self, rest: &'t [U]) -> Result<&'t [U], Fault> {
        match self.plain_string::<16>(rest) {
            Some((key, [colon, after @ ..])) if colon.byte() == b':' => {
                self.tape.push_source(key);
                Ok(after)
            }
            _ => self.with_cursor(rest, Self::key),
        }
    }

    /// Reads any key, and its colon.
    #[inline(never)]
    pub fn key(&mut self) -> Result<(), Fault> {
        if matches!(self.cursor.peek(), Some(b'"' | b'\'')) {
            self.string()?;
        } else {
            self.unusual_key()?;
        }
        if skip_blanks(self.cursor, self.dialect) != Some(b':') {
            return Err(self.cursor.fault(Cause::Expected("':' after the key")));
        }
        self.cursor.at += 1;
        Ok(())
    }

    fn unusual_key(&mut self) -> Result<(), Fault> {
        if let Dialect::Quoted(quote) = self.dialect {
            if !self.quoted(quote)? {
                self.tape.push_source(self.cursor.label_before(b":,{}<"));
            }
            return Ok(());
        }
        if starts_string(self.cursor) {
            return self.string();
        }
        let start = self.cursor.at;
        self.scalar().map_err(|fault| match fault.cause {
            Cause::NotLiteral => Cause::Expected("a key in quotes").at(start),
            _ => fault,
        })?;
        *self.repairs |= Repairs::PYTHON_LITERAL;
        Ok(())
    }

    fn string(&mut self) -> Result<(), Fault> {
        string::read(self.cursor, self.dialect, &mut self.is_python, self.repairs, self.tape)
    }

    /// Reads any value that starts with no bracket.
    #[inline(never)]
    fn atom(&mut self) -> Result<(), Fault> {
        if let Dialect::Quoted(quote) = self.dialect
            && self.quoted(quote)?
        {
            return Ok(());
        }
        match self.cursor.peek() {
            Some(b'"' | b'\'' | b'r' | b'R' | b'u' | b'U') if starts_string(self.cursor) => {
                self.string()
            }
            Some(b',' | b'}' | b']' | b')') => Err(self.cursor.fault(Cause::Expected("a value"))),
            _ => self.scalar(),
        }
    }

    fn scalar(&mut self) -> Result<(), Fault> {
        if let Some((token, repairs)) = keyword(self.cursor) {
            *self.repairs |= repairs;
            self.tape.push(token);
        } else {
            number::read(self.cursor, self.repairs)?.push_to(self.tape);
        }
        Ok(())
    }

    /// Reads a string between two quote tokens, if one starts here.
    fn quoted(&mut self, quote: &Marker) -> Result<bool, Fault> {
        if !self.cursor.eat(quote) {
            return Ok(false);
        }
        let start = self.cursor.at;
        if !self.cursor.seek(quote) {
            return Err(self.cursor.fault(Cause::Cut));
        }
        self.tape.push_source(start..self.cursor.at);
        self.cursor.at += quote.length::<U>();
        Ok(true)
    }
}
