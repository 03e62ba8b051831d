//! JSON-like values, kept flat.
//!
//! A *tape* is a list of tokens in the order of the text: a container's token comes first, and then
//! those of its items. A string that needs no decoding is only a range of the *source*, the text
//! that was read; any other lies in one of the tape's *pools*. So reading allocates next to
//! nothing, and needs no Python. Python objects, JSON, Arrow and scores are all made from a tape,
//! through [`Value`].

mod json;
mod value;

use std::ops::Range;

pub use json::Spacing;
pub use value::{Items, Members, Value, View};

use crate::text::{Text, Unit, Widths};
use crate::with_units;

/// A call nests fewer levels than this. The call and its arguments are the first two.
pub const MAX_DEPTH: usize = 128;

/// One value, or the start of a container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token {
    /// `null` or `None`.
    Null,
    /// A truth value.
    Bool(bool),
    /// An integer that fits 64 bits.
    Int(i64),
    /// A float.
    Float(f64),
    /// A larger integer, in decimal, from one offset of the UTF-8 pool to another.
    BigInt(usize, usize),
    /// A string, from one offset of the source to another.
    Source(usize, usize),
    /// A string, from one offset of a pool to another.
    Pooled(Pool, usize, usize),
    /// A list: how many items it has, and how many tokens they take.
    List(usize, usize),
    /// A map: how many members it has, and how many tokens their keys and values take.
    Map(usize, usize),
}

impl Token {
    /// How many tokens the value that starts with this one takes.
    #[inline]
    pub fn length(&self) -> usize {
        if let Self::List(_, inside) | Self::Map(_, inside) = self { 1 + inside } else { 1 }
    }
}

/// Decoded strings keep their width, so there is a pool for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pool {
    /// See [`Text::Utf8`].
    Utf8,
    /// See [`Text::Latin1`].
    Latin1,
    /// See [`Text::Ucs2`].
    Ucs2,
    /// See [`Text::Ucs4`].
    Ucs4,
}

impl Pool {
    #[inline]
    fn of<U: Unit>() -> Self {
        match U::view(&[]) {
            Text::Utf8(_) => Self::Utf8,
            Text::Latin1(_) => Self::Latin1,
            Text::Ucs2(_) => Self::Ucs2,
            Text::Ucs4(_) => Self::Ucs4,
        }
    }
}

/// Any number of values. Each is known by the index of its first token.
#[derive(Clone, Debug, Default)]
pub struct Tape {
    tokens: Vec<Token>,
    pools: Widths,
}

fn append<T: Copy>(pool: &mut Vec<T>, units: &[T]) -> Range<usize> {
    pool.extend_from_slice(units);
    pool.len() - units.len()..pool.len()
}

impl Tape {
    /// An empty tape with room for this many tokens, and bytes of UTF-8.
    pub fn with_capacity(tokens: usize, bytes: usize) -> Self {
        let pools = Widths { utf8: Vec::with_capacity(bytes), ..Widths::default() };
        Self { tokens: Vec::with_capacity(tokens), pools }
    }

    /// The value that starts at `index`. `source` is the text that it was read from.
    #[inline]
    pub fn value<'a>(&'a self, index: usize, source: Text<'a>) -> Value<'a> {
        Value::new(self, index, source)
    }

    /// The index that the next token will have.
    #[inline]
    pub fn next_index(&self) -> usize {
        self.tokens.len()
    }

    /// Adds a token, and gives its index.
    #[inline(always)]
    pub fn push(&mut self, token: Token) -> usize {
        self.tokens.push(token);
        self.tokens.len() - 1
    }

    /// Adds a copy of a string that is not in the source.
    #[inline]
    pub fn push_text(&mut self, text: Text) -> usize {
        if let Text::Utf8(bytes) = text { self.push_units(bytes) } else { self.push_any_text(text) }
    }

    #[inline(never)]
    fn push_any_text(&mut self, text: Text) -> usize {
        with_units!(text, units => self.push_units(units))
    }

    fn push_units<U: Unit>(&mut self, units: &[U]) -> usize {
        let start = append(self.pool(), units).start;
        self.push_pooled::<U>(start)
    }

    /// The pool of one width, to decode a string into.
    #[inline]
    pub fn pool<U: Unit>(&mut self) -> &mut Vec<U> {
        U::select_mut(&mut self.pools)
    }

    /// Adds the string that is in a pool from offset `start` on.
    #[inline]
    pub fn push_pooled<U: Unit>(&mut self, start: usize) -> usize {
        let end = self.pool::<U>().len();
        self.push(Token::Pooled(Pool::of::<U>(), start, end))
    }

    /// Adds the string that is this part of the source.
    #[inline(always)]
    pub fn push_source(&mut self, range: Range<usize>) -> usize {
        self.push(Token::Source(range.start, range.end))
    }

    /// Copies `source` to a pool, so that the values from `start` on no longer need it.
    #[inline]
    pub fn detach<U: Unit>(&mut self, start: usize, source: &[U]) {
        let offset = append(self.pool(), source).start;
        for token in &mut self.tokens[start..] {
            if let Token::Source(start, end) = *token {
                *token = Token::Pooled(Pool::of::<U>(), offset + start, offset + end);
            }
        }
    }

    /// Every token.
    #[inline]
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// Keeps only the tokens for whose index `keep` holds, from `start` on. No container that has
    /// been closed may lose one, unless it is closed again.
    pub fn retain_from(&mut self, start: usize, mut keep: impl FnMut(usize) -> bool) {
        let mut index = start;
        let is_dropped = |_: &mut Token| {
            index += 1;
            !keep(index - 1)
        };
        self.tokens.extract_if(start.., is_dropped).for_each(drop);
    }

    /// About how many bytes it has allocated.
    #[inline]
    pub fn capacity(&self) -> usize {
        let Widths { utf8, latin1, ucs2, ucs4 } = &self.pools;
        let units = utf8.capacity() + latin1.capacity() + 2 * ucs2.capacity() + 4 * ucs4.capacity();
        units + size_of::<Token>() * self.tokens.capacity()
    }

    /// Adds an integer past 64 bits, given in decimal.
    pub fn push_big_int(&mut self, decimal: &str) -> usize {
        let range = append(&mut self.pools.utf8, decimal.as_bytes());
        self.push(Token::BigInt(range.start, range.end))
    }

    /// Starts a container. Push its contents, and then close it with the index that this gives.
    #[inline]
    pub fn open(&mut self) -> usize {
        self.push(Token::Null)
    }

    /// Makes a list of everything since `index`.
    #[inline]
    pub fn close_list(&mut self, index: usize, items: usize) {
        self.tokens[index] = Token::List(items, self.tokens.len() - index - 1);
    }

    /// Makes a map of everything since `index`: keys and values in turn.
    #[inline]
    pub fn close_map(&mut self, index: usize, members: usize) {
        self.tokens[index] = Token::Map(members, self.tokens.len() - index - 1);
    }

    /// Drops every token from `index` on.
    #[inline]
    pub fn truncate(&mut self, index: usize) {
        self.tokens.truncate(index);
    }

    /// Drops every value, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.tokens.clear();
        self.pools.utf8.clear();
        self.pools.latin1.clear();
        self.pools.ucs2.clear();
        self.pools.ucs4.clear();
    }

    /// The pool that nearly all strings are in.
    #[inline]
    pub fn utf8_pool(&self) -> &[u8] {
        &self.pools.utf8
    }

    /// A part of a pool.
    #[inline]
    pub fn pooled(&self, pool: Pool, range: Range<usize>) -> Text<'_> {
        match pool {
            Pool::Utf8 => Text::Utf8(&self.pools.utf8[range]),
            Pool::Latin1 => Text::Latin1(&self.pools.latin1[range]),
            Pool::Ucs2 => Text::Ucs2(&self.pools.ucs2[range]),
            Pool::Ucs4 => Text::Ucs4(&self.pools.ucs4[range]),
        }
    }

    /// Adds a copy of a value of another tape.
    pub fn push_value(&mut self, value: Value) -> usize {
        let (index, (tape, source)) = (self.next_index(), value.origin());
        for &token in value.tokens() {
            match token {
                Token::Source(start, end) => self.push_text(source.slice(start..end)),
                Token::Pooled(pool, start, end) => self.push_text(tape.pooled(pool, start..end)),
                Token::BigInt(start, end) => self.push_big_int(value::digits(tape, start, end)),
                token => self.push(token),
            };
        }
        index
    }
}
