//! The reader for everything that [`super::json`] declines: JSON of any length and width, Python
//! literals, a mixture of the two, and Gemma's notation. Each deviation from JSON is a repair.
//!
//! Open brackets are kept in a list, not on the call stack, so a small stack is enough.

use smallvec::SmallVec;

use super::number::{self, Number};
use super::recent_keys::{Place, RecentKeys};
use super::string::{Decoder, starts_string};
use super::{Assembler, Builder, Container, Scalar};
use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, block};

/// Which notation the text is meant to be in. It decides where the notations disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// JSON.
    Json,
    /// Python literals.
    Python,
    /// JSON with bare keys, and unescaped strings between two of this token.
    Quoted(&'static str),
}

/// A bracket that is still open.
#[derive(Clone, Copy)]
struct Open {
    start: usize,
    closer: u8,
    container: Container,
}

impl Open {
    /// Stands in for a bracket around the outermost value.
    const NONE: Self = Self { start: 0, closer: 0, container: Container::Group };
}

struct Reader<'r, 't, 'b, U, B: Builder> {
    cursor: &'r mut Cursor<'t, U>,
    assembler: &'r mut Assembler<'b, B>,
    dialect: Dialect,
    decoder: Decoder<U>,
    recent_keys: RecentKeys<'t, U, B::Value>,
}

/// Reads the value at the cursor.
#[inline(never)]
pub fn read<U: Unit, B: Builder>(
    cursor: &mut Cursor<U>,
    dialect: Dialect,
    assembler: &mut Assembler<B>,
) -> Result<(), Fault> {
    Reader {
        cursor,
        assembler,
        dialect,
        decoder: Decoder::new(dialect),
        recent_keys: RecentKeys::new(),
    }
    .value()
}

/// Reads a text that is one value and nothing else.
pub fn read_all<U: Unit, B: Builder>(
    units: &[U],
    dialect: Dialect,
    assembler: &mut Assembler<B>,
) -> Result<(), Fault> {
    let mut cursor = Cursor::new(units, 0);
    read(&mut cursor, dialect, assembler)?;
    match skip_blanks(&mut cursor, dialect) {
        None => Ok(()),
        Some(_) => Err(Cause::TrailingText.at(cursor.at)),
    }
}

/// Steps over what may stand between two tokens, and returns what comes next.
#[inline(always)]
pub fn skip_blanks<U: Unit>(cursor: &mut Cursor<U>, dialect: Dialect) -> Option<u8> {
    loop {
        match cursor.peek()? {
            b' ' | b'\n' | b'\r' | b'\t' => cursor.at += 1,
            b'#' if dialect == Dialect::Python => drop(cursor.take_while(|byte| byte != b'\n')),
            next => return Some(next),
        }
    }
}

/// The scalar that the word at the cursor names, and the repair that its spelling needs.
#[inline(never)]
pub fn keyword<U: Unit>(cursor: &mut Cursor<U>) -> Option<(Scalar, Repairs)> {
    let (spelling, scalar, repairs) = match cursor.peek()? {
        b't' => ("true", Scalar::Bool(true), Repairs::empty()),
        b'f' => ("false", Scalar::Bool(false), Repairs::empty()),
        b'n' => ("null", Scalar::Null, Repairs::empty()),
        b'T' => ("True", Scalar::Bool(true), Repairs::PYTHON_LITERAL),
        b'F' => ("False", Scalar::Bool(false), Repairs::PYTHON_LITERAL),
        b'N' if cursor.peek_at(1) == Some(b'o') => ("None", Scalar::Null, Repairs::PYTHON_LITERAL),
        b'N' => ("NaN", Scalar::Float(f64::NAN), Repairs::NON_FINITE_NUMBER),
        b'I' => ("Infinity", Scalar::Float(f64::INFINITY), Repairs::NON_FINITE_NUMBER),
        b'-' => ("-Infinity", Scalar::Float(f64::NEG_INFINITY), Repairs::NON_FINITE_NUMBER),
        _ => return None,
    };
    cursor.eat(spelling).then_some((scalar, repairs))
}

/// The fault for what is at the cursor, where a comma or a closing bracket belongs.
#[cold]
pub fn separator_fault<U: Unit>(cursor: &mut Cursor<U>, closer: u8) -> Fault {
    let next = cursor.peek();
    cursor.fault(match (next, closer) {
        (Some(b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'('), _) => Cause::NotLiteral,
        (_, b'}') => Cause::Expected("',' or '}'"),
        (_, b']') => Cause::Expected("',' or ']'"),
        _ => Cause::Expected("',' or ')'"),
    })
}

/// The first unit of `rest`, as [`Unit::byte`] gives it, or 0 at the end.
#[inline(always)]
fn first<U: Unit>(rest: &[U]) -> u8 {
    rest.first().map_or(0, |unit| unit.byte())
}

impl<'t, U: Unit, B: Builder> Reader<'_, 't, '_, U, B> {
    /// Reads a value. The unread text is the local `rest`, which stays in registers; the cursor
    /// is brought up to it only for tokens that are not plain.
    fn value(&mut self) -> Result<(), Fault> {
        let mut rest = self.after_blanks(&self.cursor.units[self.cursor.at..]);
        let mut outer: SmallVec<[Open; 8]> = SmallVec::new();
        let mut innermost = Open::NONE;
        loop {
            if innermost.container == Container::Map {
                rest = self.key(rest, innermost.start)?;
                rest = self.after_blanks(rest);
            }
            self.assembler.value_starts(self.offset(rest));
            if let Some((text, after)) = self.plain_string::<32>(rest)
                && self.ends_string(first(after))
            {
                self.assembler.string(text);
                rest = after;
            } else if let bracket @ (b'{' | b'[' | b'(') = first(rest) {
                let opened =
                    self.open(bracket).ok_or_else(|| Cause::TooDeep.at(self.offset(rest)))?;
                rest = self.after_blanks(&rest[1..]);
                if first(rest) != opened.closer {
                    outer.push(std::mem::replace(&mut innermost, opened));
                    continue;
                }
                rest = &rest[1..];
                let empty = if bracket == b'{' { Container::Map } else { Container::List };
                self.assembler.close(empty, opened.start);
            } else if let Some((number, after)) = number::read_plain(rest) {
                self.assembler.scalar(number);
                rest = after;
            } else {
                rest = self.with_cursor(rest, Self::atom)?;
            }

            // A value has ended: close brackets until one has another item.
            loop {
                self.assembler.value_ends(self.offset(rest));
                if innermost.closer == Open::NONE.closer {
                    self.cursor.at = self.offset(rest);
                    return Ok(());
                }
                if first(rest) != b',' {
                    rest = self.after_blanks(rest);
                }
                if first(rest) == b',' {
                    rest = self.after_blanks(&rest[1..]);
                    let is_first_of_tuple = innermost.container == Container::Group;
                    match innermost.container {
                        Container::Map => self.assembler.confirm(),
                        _ => innermost.container = Container::List,
                    }
                    if first(rest) != innermost.closer {
                        break;
                    }
                    if !is_first_of_tuple {
                        self.assembler.attempt.repairs |= Repairs::TRAILING_COMMA;
                    }
                } else if first(rest) != innermost.closer {
                    self.cursor.at = self.offset(rest);
                    return Err(separator_fault(self.cursor, innermost.closer));
                }
                rest = &rest[1..];
                self.assembler.close(innermost.container, innermost.start);
                innermost = outer.pop().unwrap_or(Open::NONE);
            }
        }
    }

    #[inline(always)]
    fn offset(&self, rest: &[U]) -> usize {
        self.cursor.units.len() - rest.len()
    }

    /// Runs `read` with the cursor at `rest`, and gives what is left.
    #[inline(always)]
    fn with_cursor(
        &mut self,
        rest: &[U],
        read: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<&'t [U], Fault> {
        self.cursor.at = self.offset(rest);
        read(self)?;
        Ok(&self.cursor.units[self.cursor.at..])
    }

    #[inline(always)]
    fn after_blanks(&mut self, rest: &'t [U]) -> &'t [U] {
        let is_token = |unit: &U| matches!(unit.byte(), b'"' | b'$'..);
        match rest {
            [space, next, ..] if space.byte() == b' ' && is_token(next) => &rest[1..],
            [unit, ..] if is_token(unit) => rest,
            _ => {
                self.cursor.at = self.offset(rest);
                skip_blanks(self.cursor, self.dialect);
                &self.cursor.units[self.cursor.at..]
            }
        }
    }

    /// The text of the string that starts `rest`, and what follows it, if it needs no decoding.
    /// It is expected to be shorter than `N`.
    #[inline(always)]
    fn plain_string<const N: usize>(&mut self, rest: &'t [U]) -> Option<(&'t [U], &'t [U])> {
        let (quote, inside) = rest.split_first()?;
        match quote.byte() {
            b'"' => self.until_quote::<N>(inside, b'"'),
            b'\'' => {
                self.decoder.is_python = true;
                self.assembler.attempt.repairs |= Repairs::PYTHON_LITERAL;
                self.until_quote::<N>(inside, b'\'')
            }
            _ => None,
        }
    }

    #[inline(always)]
    fn until_quote<const N: usize>(
        &self,
        inside: &'t [U],
        quote: u8,
    ) -> Option<(&'t [U], &'t [U])> {
        let length = match inside.first_chunk::<N>().map(|units| block::string_stops(units, quote))
        {
            Some(stops @ 1..) => stops.trailing_zeros() as usize,
            _ => self.long_run(inside, quote),
        };
        let (text, [closer, after @ ..]) = inside.split_at_checked(length)? else { return None };
        (closer.byte() == quote).then_some((text, after))
    }

    /// Whether a string is whole, given what follows its quote. Another quote would make that a
    /// triple one, and Python joins strings across white space.
    #[inline(always)]
    fn ends_string(&self, next: u8) -> bool {
        matches!(next, b',' | b':' | b'}' | b']' | b')')
            || (!self.decoder.is_python && next == b'\n')
    }

    #[inline(never)]
    fn long_run(&self, inside: &[U], quote: u8) -> usize {
        let start = self.offset(inside);
        let mut cursor = Cursor::new(self.cursor.units, start);
        cursor.seek_string_stop(quote);
        cursor.at - start
    }

    #[inline(always)]
    fn open(&mut self, bracket: u8) -> Option<Open> {
        let start = self.assembler.open()?;
        let (closer, container) = match bracket {
            b'{' => (b'}', Container::Map),
            b'[' => (b']', Container::List),
            _ => {
                self.assembler.attempt.repairs |= Repairs::PYTHON_LITERAL;
                (b')', Container::Group)
            }
        };
        Some(Open { start, closer, container })
    }

    /// Reads a key and its colon, in the object whose members start at `start` on the stack.
    #[inline(always)]
    fn key(&mut self, rest: &'t [U], start: usize) -> Result<&'t [U], Fault> {
        let place = Place::of(start, self.assembler.stack().len(), self.assembler.depth());
        if let Some((key, after)) = place.and_then(|place| self.recent_keys.repeated(place, rest)) {
            self.assembler.stack().push(key);
            return Ok(after);
        }
        match self.plain_string::<16>(rest) {
            Some((key, [colon, after @ ..])) if colon.byte() == b':' => {
                self.assembler.key(key);
                if let (Some(place), Some(key)) = (place, self.assembler.stack().last()) {
                    self.recent_keys.remember(
                        place,
                        &rest[..rest.len() - after.len()],
                        key.clone(),
                    );
                }
                Ok(after)
            }
            _ => self.with_cursor(rest, Self::any_key),
        }
    }

    #[inline(never)]
    fn any_key(&mut self) -> Result<(), Fault> {
        if matches!(self.cursor.peek(), Some(b'"' | b'\'')) {
            self.string(true)?;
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
        let units = self.cursor.units;
        if let Dialect::Quoted(token) = self.dialect {
            let key = match self.between_tokens(token)? {
                Some(key) => key,
                None => &units[self.cursor.label_before(b":,{}<")],
            };
            self.assembler.key(key);
            return Ok(());
        }
        if starts_string(self.cursor) {
            return self.string(true);
        }
        let start = self.cursor.at;
        self.assembler.scalar_key();
        self.scalar().map_err(|fault| match fault.cause {
            Cause::NotLiteral => Cause::Expected("a key in quotes").at(start),
            _ => fault,
        })?;
        self.assembler.attempt.repairs |= Repairs::PYTHON_LITERAL;
        Ok(())
    }

    fn string(&mut self, is_key: bool) -> Result<(), Fault> {
        let text = self.decoder.decode(self.cursor, &mut self.assembler.attempt.repairs)?;
        match (text, is_key) {
            (Ok(units), true) => self.assembler.key(units),
            (Ok(units), false) => self.assembler.string(units),
            (Err(widened), true) => self.assembler.key(widened),
            (Err(widened), false) => self.assembler.string(widened),
        }
        Ok(())
    }

    /// Reads any value that starts with no bracket.
    #[inline(never)]
    fn atom(&mut self) -> Result<(), Fault> {
        match (self.cursor.peek(), self.dialect) {
            (Some(b'"' | b'\'' | b'r' | b'R' | b'u' | b'U'), _) if starts_string(self.cursor) => {
                self.string(false)
            }
            (Some(b'<'), Dialect::Quoted(token)) => {
                let text = self.between_tokens(token)?;
                self.assembler.string(text.ok_or_else(|| self.cursor.fault(Cause::NotLiteral))?);
                Ok(())
            }
            (Some(b',' | b'}' | b']' | b')'), _) => {
                Err(self.cursor.fault(Cause::Expected("a value")))
            }
            _ => self.scalar(),
        }
    }

    fn scalar(&mut self) -> Result<(), Fault> {
        if let Some((scalar, repairs)) = keyword(self.cursor) {
            self.assembler.attempt.repairs |= repairs;
            self.assembler.scalar(scalar);
        } else {
            match number::read(self.cursor, &mut self.assembler.attempt.repairs)? {
                Number::Small(scalar) => self.assembler.scalar(scalar),
                Number::Big(value) => self.assembler.big_int(&value),
            }
        }
        Ok(())
    }

    /// Reads a string between two quote tokens, if one starts here.
    fn between_tokens(&mut self, token: &str) -> Result<Option<&'t [U]>, Fault> {
        if !self.cursor.eat(token) {
            return Ok(None);
        }
        let start = self.cursor.at;
        if !self.cursor.seek_marker(token) {
            return Err(self.cursor.fault(Cause::Cut));
        }
        let text = &self.cursor.units[start..self.cursor.at];
        self.cursor.eat(token);
        Ok(Some(text))
    }
}
