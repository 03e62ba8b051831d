//! The reader for everything that `serde_json` declines: Python's JSON, Python literals, a
//! mixture of the two, and Gemma's notation. It notes each deviation from JSON as a repair.
//!
//! Open brackets are kept in a list, not on the call stack, so a small stack is enough.

use smallvec::SmallVec;

use super::number::{self, Number};
use super::string::{Decoder, starts_string};
use super::{Assembler, Builder, Container, Scalar};
use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};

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
struct Open {
    start: usize,
    closer: u8,
    container: Container,
}

struct Reader<'r, 't, 'b, U, B: Builder> {
    cursor: &'r mut Cursor<'t, U>,
    assembler: &'r mut Assembler<'b, B>,
    dialect: Dialect,
    decoder: Decoder<U>,
}

/// Reads the value at the cursor.
pub fn read<U: Unit, B: Builder>(
    cursor: &mut Cursor<U>,
    dialect: Dialect,
    assembler: &mut Assembler<B>,
) -> Result<(), Fault> {
    Reader { cursor, assembler, dialect, decoder: Decoder::new(dialect) }.value()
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
#[inline]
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

/// The fault for `next` standing where a comma or a closing bracket belongs.
#[cold]
pub fn separator_fault<U: Unit>(cursor: &Cursor<U>, next: Option<u8>, closer: u8) -> Fault {
    cursor.fault(match (next, closer) {
        (Some(b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'('), _) => Cause::NotLiteral,
        (_, b'}') => Cause::Expected("',' or '}'"),
        (_, b']') => Cause::Expected("',' or ']'"),
        _ => Cause::Expected("',' or ')'"),
    })
}

impl<U: Unit, B: Builder> Reader<'_, '_, '_, U, B> {
    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        skip_blanks(self.cursor, self.dialect)
    }

    fn value(&mut self) -> Result<(), Fault> {
        let mut open: SmallVec<[Open; 8]> = SmallVec::new();
        loop {
            let next = self.next();
            self.assembler.value_starts(self.cursor.at);
            match next {
                Some(b'"') => self.string::<false>()?,
                Some(bracket @ (b'{' | b'[' | b'(')) => {
                    let opened = self.open(bracket)?;
                    if self.next() != Some(opened.closer) {
                        if opened.container == Container::Map {
                            self.key()?;
                        }
                        open.push(opened);
                        continue;
                    }
                    self.cursor.at += 1;
                    let empty = if bracket == b'{' { Container::Map } else { Container::List };
                    self.assembler.close(empty, opened.start);
                }
                _ => self.atom(next)?,
            }
            // A value has ended: close brackets until one has another item.
            loop {
                self.assembler.value_ends(self.cursor.at);
                let Some(innermost) = open.last_mut() else { return Ok(()) };
                if self.has_another_item(innermost)? {
                    break;
                }
                self.assembler.close(innermost.container, innermost.start);
                open.pop();
            }
        }
    }

    #[inline(always)]
    fn open(&mut self, bracket: u8) -> Result<Open, Fault> {
        let start = self.assembler.open().ok_or_else(|| Cause::TooDeep.at(self.cursor.at))?;
        self.cursor.at += 1;
        let (closer, container) = match bracket {
            b'{' => (b'}', Container::Map),
            b'[' => (b']', Container::List),
            _ => {
                self.assembler.repairs |= Repairs::PYTHON_LITERAL;
                (b')', Container::Group)
            }
        };
        Ok(Open { start, closer, container })
    }

    /// Steps over a comma and the next key, or over the closing bracket.
    #[inline(always)]
    fn has_another_item(&mut self, open: &mut Open) -> Result<bool, Fault> {
        let next = self.next();
        if next == Some(b',') {
            self.cursor.at += 1;
            let is_first_of_tuple = open.container == Container::Group;
            match open.container {
                Container::Map => self.assembler.confirm(),
                _ => open.container = Container::List,
            }
            if self.next() != Some(open.closer) {
                if open.container == Container::Map {
                    self.key()?;
                }
                return Ok(true);
            }
            if !is_first_of_tuple {
                self.assembler.repairs |= Repairs::TRAILING_COMMA;
            }
        } else if next != Some(open.closer) {
            return Err(separator_fault(self.cursor, next, open.closer));
        }
        self.cursor.at += 1;
        Ok(false)
    }

    /// Reads a key and its colon.
    #[inline(always)]
    fn key(&mut self) -> Result<(), Fault> {
        if matches!(self.cursor.peek(), Some(b'"' | b'\'')) {
            self.string::<true>()?;
        } else {
            self.unusual_key()?;
        }
        if self.next() != Some(b':') {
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
                None => &units[self.cursor.label(|byte| !b":,{}<".contains(&byte))],
            };
            self.assembler.key(key);
            return Ok(());
        }
        if starts_string(self.cursor) {
            return self.string::<true>();
        }
        let start = self.cursor.at;
        self.assembler.scalar_key();
        self.scalar().map_err(|fault| match fault.cause {
            Cause::NotLiteral => Cause::Expected("a key in quotes").at(start),
            _ => fault,
        })?;
        self.assembler.repairs |= Repairs::PYTHON_LITERAL;
        Ok(())
    }

    #[inline(always)]
    fn string<const IS_KEY: bool>(&mut self) -> Result<(), Fault> {
        if let Some(units) = self.decoder.plain(self.cursor, &mut self.assembler.repairs) {
            Self::report::<IS_KEY>(self.assembler, units);
            return Ok(());
        }
        self.decoded_string::<IS_KEY>()
    }

    #[inline(never)]
    fn decoded_string<const IS_KEY: bool>(&mut self) -> Result<(), Fault> {
        match self.decoder.decode(self.cursor, &mut self.assembler.repairs)? {
            Ok(units) => Self::report::<IS_KEY>(self.assembler, units),
            Err(widened) => Self::report::<IS_KEY>(self.assembler, widened),
        }
        Ok(())
    }

    #[inline(always)]
    fn report<const IS_KEY: bool>(assembler: &mut Assembler<B>, units: &[impl Unit]) {
        if IS_KEY { assembler.key(units) } else { assembler.string(units) }
    }

    /// Reads a value that starts with neither a bracket nor a double quote.
    #[inline(always)]
    fn atom(&mut self, next: Option<u8>) -> Result<(), Fault> {
        match (next, self.dialect) {
            (Some(b'\''), _) => self.string::<false>(),
            (Some(b'r' | b'R' | b'u' | b'U'), _) if starts_string(self.cursor) => {
                self.decoded_string::<false>()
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

    #[inline(always)]
    fn scalar(&mut self) -> Result<(), Fault> {
        if let Some(scalar) = number::read_short(self.cursor) {
            self.assembler.scalar(scalar);
        } else if let Some((scalar, repairs)) = keyword(self.cursor) {
            self.assembler.repairs |= repairs;
            self.assembler.scalar(scalar);
        } else {
            match number::read(self.cursor, &mut self.assembler.repairs)? {
                Number::Small(scalar) => self.assembler.scalar(scalar),
                Number::Big(value) => self.assembler.big_int(&value),
            }
        }
        Ok(())
    }
}

impl<'t, U: Unit, B: Builder> Reader<'_, 't, '_, U, B> {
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
