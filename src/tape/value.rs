//! Looks at the values on a tape.

use super::{Tape, Token};
use crate::text::Text;

/// A value on a tape, with the source that its strings may lie in.
#[derive(Clone, Copy, Debug)]
pub struct Value<'a> {
    tape: &'a Tape,
    source: Text<'a>,
    index: usize,
}

/// What a value is.
#[derive(Clone, Debug)]
pub enum View<'a> {
    /// `null` or `None`.
    Null,
    /// A truth value.
    Bool(bool),
    /// An integer that fits 64 bits.
    Int(i64),
    /// A larger integer, in decimal.
    BigInt(&'a str),
    /// A float.
    Float(f64),
    /// A string.
    Str(Text<'a>),
    /// A list.
    List(Items<'a>),
    /// A map. As in Python, a key can be any scalar.
    Map(Members<'a>),
}

impl<'a> Value<'a> {
    #[inline]
    pub(super) fn new(tape: &'a Tape, index: usize, source: Text<'a>) -> Self {
        Self { tape, source, index }
    }

    /// Where the value is on its tape.
    #[inline]
    pub fn index(self) -> usize {
        self.index
    }

    /// Its tape, and the text that that was read from.
    #[inline]
    pub fn origin(self) -> (&'a Tape, Text<'a>) {
        (self.tape, self.source)
    }

    /// Its first token.
    #[inline]
    pub fn token(self) -> Token {
        self.tape.tokens[self.index]
    }

    /// All its tokens.
    #[inline]
    pub fn tokens(self) -> &'a [Token] {
        &self.tape.tokens[self.index..self.end()]
    }

    /// What the value is.
    #[inline(always)]
    pub fn view(self) -> View<'a> {
        match self.token() {
            Token::Null => View::Null,
            Token::Bool(value) => View::Bool(value),
            Token::Int(value) => View::Int(value),
            Token::Float(value) => View::Float(value),
            Token::BigInt(start, end) => View::BigInt(digits(self.tape, start, end)),
            Token::Source(start, end) => View::Str(self.source.slice(start..end)),
            Token::Pooled(pool, start, end) => View::Str(self.tape.pooled(pool, start..end)),
            Token::List(items, _) => View::List(self.inside(items)),
            Token::Map(members, _) => View::Map(Members(self.inside(2 * members))),
        }
    }

    #[inline(always)]
    fn inside(self, left: usize) -> Items<'a> {
        Items { next: Self { index: self.index + 1, ..self }, left }
    }

    /// The text of a string.
    #[inline(always)]
    pub fn text(self) -> Option<Text<'a>> {
        match self.token() {
            Token::Source(start, end) => Some(self.source.slice(start..end)),
            Token::Pooled(pool, start, end) => Some(self.tape.pooled(pool, start..end)),
            _ => None,
        }
    }

    /// The items of a list.
    #[inline]
    pub fn items(self) -> Option<Items<'a>> {
        if let Token::List(items, _) = self.token() { Some(self.inside(items)) } else { None }
    }

    /// The keys and values of a map.
    #[inline]
    pub fn members(self) -> Option<Members<'a>> {
        let Token::Map(members, _) = self.token() else { return None };
        Some(Members(self.inside(2 * members)))
    }

    /// The value under `key` in a map. As in Python's `json`, the last of equal keys counts.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        let mut last = None;
        for (found, value) in self.members()? {
            if found.text() == Some(key.into()) {
                last = Some(value.index);
            }
        }
        last.map(|index| Self { index, ..self })
    }

    /// Whether the value is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.token(), Token::Null)
    }

    /// Whether it is null, or the NaN that pandas writes in place of that.
    #[inline]
    pub fn is_missing(self) -> bool {
        self.is_null() || matches!(self.token(), Token::Float(number) if number.is_nan())
    }

    /// The index after the value's last token.
    #[inline]
    pub fn end(self) -> usize {
        self.index + self.token().length()
    }
}

#[cold]
pub(super) fn digits(tape: &Tape, start: usize, end: usize) -> &str {
    str::from_utf8(&tape.pools.utf8[start..end]).expect("digits are ASCII")
}

/// The items of a list.
#[derive(Clone, Debug)]
pub struct Items<'a> {
    next: Value<'a>,
    left: usize,
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        self.left = self.left.checked_sub(1)?;
        let item = self.next;
        self.next.index = item.end();
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Items<'_> {}

/// The keys and values of a map.
#[derive(Clone, Debug)]
pub struct Members<'a>(Items<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (Value<'a>, Value<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some((self.0.next()?, self.0.next()?))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.left / 2, Some(self.0.left / 2))
    }
}

impl ExactSizeIterator for Members<'_> {}
