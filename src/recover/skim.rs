//! A resumable scan that knows only brackets, strings and markers.
//!
//! It finds the end of a call that cannot be read, and tells a stream when a call may have ended.

use std::ops::Range;

use crate::format::{Body, Form, Format};
use crate::text::{Cursor, Unit};

/// Something that the scan came across, with its offset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// The bracket that closes the outermost one.
    Balanced(usize),
    /// A comma directly inside the outermost bracket.
    Comma(usize),
    /// A marker outside any string. The scan goes no further.
    Marker(usize),
    /// A string whose last quote has a letter after it, and so probably opens the next string.
    Unpaired(Range<usize>),
}

/// The state of a scan.
#[derive(Clone, Debug)]
pub struct Skim {
    /// Everything before this offset has been scanned.
    pub at: usize,
    start: usize,
    depth: usize,
    /// The open string's delimiter and start.
    string: Option<(Delimiter, usize)>,
    /// Whether a quote here would open a string, as opposed to being an apostrophe or inches.
    value_is_due: bool,
}

impl Skim {
    /// A scan from offset `at`, inside `depth` brackets.
    pub fn new(at: usize, depth: usize) -> Self {
        Self { at, start: at, depth, string: None, value_is_due: depth > 0 }
    }

    /// The next token, or `None` when that takes more text.
    #[inline]
    pub fn next<U: Unit>(
        &mut self,
        outer: &mut Cursor<U>,
        format: &Format,
        form: &Form,
    ) -> Option<Token> {
        let cursor = &mut Cursor::new(outer.units, self.at);
        let token = loop {
            let step = match self.string {
                Some((delimiter, start)) => self.in_string(cursor, form, delimiter, start),
                None => self.outside_strings(cursor, format, form),
            };
            match step {
                Err(Starved) => break None,
                Ok(token) => {
                    self.at = cursor.at;
                    if token.is_some() {
                        break token;
                    }
                }
            }
        };
        outer.starved |= token.is_none();
        token
    }

    #[inline]
    fn in_string<U: Unit>(
        &mut self,
        cursor: &mut Cursor<U>,
        form: &Form,
        delimiter: Delimiter,
        start: usize,
    ) -> Result<Option<Token>, Starved> {
        let stop = match delimiter.first_byte(form) {
            first @ ..0x80 => cursor.seek_string_stop(first),
            _ => cursor.peek(),
        };
        self.at = cursor.at;
        if stop.ok_or(Starved)? == b'\\' && !matches!(delimiter, Delimiter::Token) {
            cursor.peek_at(1).ok_or(Starved)?;
            cursor.at += 2;
        } else if delimiter.eat(cursor, form) {
            let next = cursor.peek().ok_or(Starved)?;
            (self.string, self.value_is_due) = (None, next == b' ');
            return Ok(next.is_ascii_alphanumeric().then_some(Token::Unpaired(start..self.at)));
        } else {
            Starved::check(cursor)?;
            cursor.at += 1;
        }
        Ok(None)
    }

    #[inline]
    fn outside_strings<U: Unit>(
        &mut self,
        cursor: &mut Cursor<U>,
        format: &Format,
        form: &Form,
    ) -> Result<Option<Token>, Starved> {
        let (at, byte) = (cursor.at, cursor.peek().ok_or(Starved)?);
        if let Some(delimiter) = self.string_opener(cursor, form, byte)? {
            self.string = Some((delimiter, at));
            return Ok(None);
        }
        if format.markers.may_start_with(cursor.units[at]) {
            let meaning = format.markers.sees(cursor);
            Starved::check(cursor)?;
            if meaning.is_some_and(|meaning| !meaning.starts_line || cursor.follows("\n")) {
                return Ok(Some(Token::Marker(at)));
            }
        }
        cursor.at += 1;
        // White space and a string's prefix leave a value due.
        if !matches!(byte, b' ' | b'\n' | b'\r' | b'\t' | b'r' | b'R' | b'u' | b'b' | b'f') {
            self.value_is_due = matches!(byte, b'{' | b'[' | b'(' | b',' | b':' | b'=' | b'+');
        }
        // Prose is full of parentheses, and its apostrophes must not start strings.
        let takes_any_bracket =
            self.depth > 0 || matches!(form.body, Body::Python(_)) || at == self.start;
        match byte {
            b'{' => self.depth += 1,
            b'[' | b'(' if takes_any_bracket => self.depth += 1,
            b'}' | b']' | b')' if self.depth > 0 => {
                self.depth -= 1;
                return Ok((self.depth == 0).then_some(Token::Balanced(at)));
            }
            b',' if self.depth == 1 => return Ok(Some(Token::Comma(at))),
            _ => {}
        }
        Ok(None)
    }

    /// Steps over the delimiter of a string that starts here.
    #[inline]
    fn string_opener<U: Unit>(
        &self,
        cursor: &mut Cursor<U>,
        form: &Form,
        byte: u8,
    ) -> Result<Option<Delimiter>, Starved> {
        let found = match (byte, form.body.quote()) {
            (b'"' | b'\'', _) if self.depth > 0 && self.value_is_due => {
                let is_triple = Delimiter::Triple(byte).eat(cursor, form);
                cursor.at += usize::from(!is_triple);
                Some(if is_triple { Delimiter::Triple(byte) } else { Delimiter::Single(byte) })
            }
            (_, Some(quote)) => cursor.eat(quote).then_some(Delimiter::Token),
            _ => return Ok(None),
        };
        Starved::check(cursor).map(|()| found)
    }
}

/// What opens and closes a string.
#[derive(Clone, Copy, Debug)]
enum Delimiter {
    Single(u8),
    Triple(u8),
    /// The form's quote token, between two of which nothing is escaped.
    Token,
}

impl Delimiter {
    #[inline]
    fn first_byte(self, form: &Form) -> u8 {
        match self {
            Self::Single(quote) | Self::Triple(quote) => quote,
            Self::Token => form.body.quote().map_or(0, |quote| quote.as_str().as_bytes()[0]),
        }
    }

    #[inline]
    fn eat<U: Unit>(self, cursor: &mut Cursor<U>, form: &Form) -> bool {
        match self {
            Self::Single(quote) => cursor.eat_byte(quote),
            Self::Triple(quote) => {
                let found = (0..3).all(|ahead| cursor.peek_at(ahead) == Some(quote));
                cursor.at += if found { 3 } else { 0 };
                found
            }
            Self::Token => form.body.quote().is_some_and(|quote| cursor.eat(quote)),
        }
    }
}

/// The text ended before a step could be decided.
struct Starved;

impl Starved {
    #[inline]
    fn check<U>(cursor: &Cursor<U>) -> Result<(), Self> {
        if cursor.starved { Err(Self) } else { Ok(()) }
    }
}
