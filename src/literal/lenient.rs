//! The reader for everything that `serde_json` declines: JSON of any length and width, Python
//! literals, a mixture of the two, and strings between quote tokens.
//!
//! Open brackets are kept in a list, not on the call stack, so a small stack is enough.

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

/// What is open outside every bracket.
const TOP: Open = Open { index: 0, items: 0, items_end: 0, closer: 0 };

/// The unit at offset `at`, as [`Unit::byte`] gives it, or 0 at the end.
#[inline]
fn byte_at<U: Unit>(units: &[U], at: usize) -> u8 {
    units.get(at).map_or(0, |unit| unit.byte())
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
        let (start, mut open, mut outer) = (self.tape.next_index(), TOP, SmallVec::new());
        let read = self.nested(MAX_DEPTH - 1 - depth, &mut open, &mut outer);
        if read.is_err() {
            match *outer.get(1).unwrap_or(&open) {
                Open { index, items, items_end, closer: b'}' } => {
                    self.tape.truncate(items_end);
                    _ = keys::close_map(self.tape, index, items, self.cursor.units, self.keys, 0);
                }
                _ => self.tape.truncate(start),
            }
        }
        read
    }

    /// `open` is the innermost bracket, and `outer` has those around it. The position is the local
    /// `at`, which stays in a register. The cursor is brought up to it only for tokens that are not
    /// plain.
    #[inline]
    fn nested(
        &mut self,
        most_open: usize,
        open: &mut Open,
        outer: &mut SmallVec<Open, 8>,
    ) -> Result<(), Fault> {
        let units = self.cursor.units;
        let (mut next, mut at) = self.past_blanks(units, self.cursor.at);
        loop {
            if open.closer == b'}' {
                at = match self.plain_string::<16>(units, next, at) {
                    Some(end) if byte_at(units, end + 1) == b':' => {
                        self.tape.push_source(at + 1..end);
                        end + 2
                    }
                    _ => self.with_cursor(at, Self::key)?,
                };
                (next, at) = self.past_blanks(units, at);
            }
            if let Some(end) = self.plain_string::<32>(units, next, at)
                && self.ends_string(byte_at(units, end + 1))
            {
                self.tape.push_source(at + 1..end);
                at = end + 1;
            } else if let b'-' | b'0'..=b'9' = next
                && let Some((number, after)) = number::read_plain(&units[at..])
            {
                self.tape.push(number);
                at = units.len() - after.len();
            } else if let b'{' | b'[' | b'(' = next {
                if outer.len() >= most_open {
                    return Err(Cause::TooDeep.at(at));
                }
                let opened = self.open(next);
                (next, at) = self.past_blanks(units, at + 1);
                if next != opened.closer {
                    outer.push(std::mem::replace(open, opened));
                    continue;
                }
                at += 1;
                self.close(opened, 0, at)?;
            } else {
                at = self.with_cursor(at, Self::atom)?;
            }

            // A value has ended: close brackets until one has another item.
            loop {
                if open.closer == TOP.closer {
                    self.cursor.at = at;
                    return Ok(());
                }
                next = byte_at(units, at);
                if next != b',' && next != open.closer {
                    (next, at) = self.past_blanks(units, at);
                }
                let items = open.items + 1;
                if next == b',' {
                    (next, at) = self.past_blanks(units, at + 1);
                    (open.items, open.items_end) = (items, self.tape.next_index());
                    if next != open.closer {
                        break;
                    }
                    // Python needs the comma of `(1,)`.
                    if (open.closer, items) != (b')', 1) {
                        *self.repairs |= Repairs::TRAILING_COMMA;
                    }
                    at += 1;
                } else if next == open.closer {
                    at += 1;
                } else if !(self.may_stay_open && outer.len() == 1) {
                    self.cursor.at = at;
                    return Err(separator_fault(self.cursor, open.closer));
                }
                if let Err(fault) = self.close(*open, items, at) {
                    (open.items, open.items_end) = (0, open.index + 1);
                    return Err(fault);
                }
                *open = outer.pop().unwrap_or(TOP);
            }
        }
    }

    /// Runs `read` with the cursor at offset `at`, and gives where that has got to.
    #[inline]
    fn with_cursor(
        &mut self,
        at: usize,
        read: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<usize, Fault> {
        std::hint::cold_path();
        self.cursor.at = at;
        read(self).map(|()| self.cursor.at)
    }

    /// The first unit from offset `at` on that is no blank, as in [`byte_at`], and its offset.
    #[inline]
    fn past_blanks(&mut self, units: &[U], mut at: usize) -> (u8, usize) {
        let mut next = byte_at(units, at);
        if next == b' ' {
            (next, at) = (byte_at(units, at + 1), at + 1);
        }
        // This holds for all below `$` but `"`. In Python, `#` starts a comment.
        if next ^ 1 <= b'"' {
            std::hint::cold_path();
            at = self.past_any_blanks(at);
            next = byte_at(units, at);
        }
        (next, at)
    }

    #[inline(never)]
    fn past_any_blanks(&mut self, at: usize) -> usize {
        self.cursor.at = at;
        skip_blanks(self.cursor, self.dialect);
        self.cursor.at
    }

    /// The offset of the last quote, if `first` at offset `at` starts a string that needs no
    /// decoding. It is expected to be shorter than `N`.
    #[inline]
    fn plain_string<const N: usize>(&mut self, units: &[U], first: u8, at: usize) -> Option<usize> {
        if first == b'"' {
            return plain_end::<U, N>(units, at + 1, b'"');
        }
        (first == b'\'').then_some(())?;
        self.is_python = true;
        *self.repairs |= Repairs::PYTHON_LITERAL;
        plain_end::<U, N>(units, at + 1, b'\'')
    }

    /// Whether a string is whole, given what follows its quote. Another quote would make that a
    /// triple one, and Python joins strings across white space.
    #[inline]
    fn ends_string(&self, next: u8) -> bool {
        matches!(next, b',' | b':' | b'}' | b']' | b')') || (!self.is_python && next == b'\n')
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
    fn close(&mut self, open: Open, items: usize, at: usize) -> Result<(), Fault> {
        match open.closer {
            b'}' => {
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

/// Where the text from offset `at` on has `quote`, unless it needs decoding before that.
#[inline]
fn plain_end<U: Unit, const N: usize>(units: &[U], at: usize, quote: u8) -> Option<usize> {
    let block = units.get(at..at + N).and_then(<[U]>::first_chunk::<N>);
    let end = match block.map(|units| block::string_stops(units, quote)) {
        Some(stops @ 1..) => at + stops.trailing_zeros() as usize,
        _ => far_string_stop(units, at, quote),
    };
    (byte_at(units, end) == quote).then_some(end)
}

#[inline(never)]
fn far_string_stop<U: Unit>(units: &[U], at: usize, quote: u8) -> usize {
    let mut cursor = Cursor::new(units, at);
    cursor.seek_string_stop(quote);
    cursor.at
}
