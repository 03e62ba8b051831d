//! Valid JSON, read by `serde_json` straight into a [`Sink`], which is mostly a tape.
//!
//! `serde_json` differs from Python's `json` on large integers, `-0`, non-finite numbers, lone
//! surrogates and control characters. Each of those is declined, as are a long body and a key with
//! an escape.

use std::fmt;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{RepeatedKeys, keys};
use crate::tape::{Tape, Token};

/// The most text that `serde_json` is given. Long bodies are mostly long strings, on which the
/// lenient reader's vector scan is faster, and declining one late would waste the most.
const MAX_BODY: usize = 1024;

/// `serde_json` recurses, so deeper values are left to a reader that is safe on a small stack.
const MAX_RECURSION: usize = 12;

/// Takes values as they are read. `None` declines the whole text.
pub trait Sink {
    /// A whole value.
    type Value;
    /// A list or map that is being filled.
    type Open;

    /// Learns where a key is in the source, before its value is read.
    fn key(&mut self, key: Range<usize>);
    /// A scalar, or a string that is a part of the source.
    fn token(&mut self, token: Token) -> Option<Self::Value>;
    /// A string that had escapes.
    fn text(&mut self, text: &str) -> Option<Self::Value>;
    /// Starts a map or a list.
    fn open(&mut self, is_map: bool) -> Option<Self::Open>;
    /// Adds a member, or with no key an item.
    fn add(
        &mut self,
        open: &Self::Open,
        key: Option<Range<usize>>,
        value: Self::Value,
    ) -> Option<()>;
    /// Ends a map or a list that has had `count` additions.
    fn close(&mut self, open: Self::Open, is_map: bool, count: usize) -> Option<Self::Value>;
}

struct OntoTape<'t> {
    tape: &'t mut Tape,
    source: &'t [u8],
    keys: RepeatedKeys,
}

impl Sink for OntoTape<'_> {
    type Value = ();
    type Open = usize;

    #[inline]
    fn key(&mut self, key: Range<usize>) {
        self.tape.push_source(key);
    }

    #[inline]
    fn token(&mut self, token: Token) -> Option<()> {
        self.tape.push(token);
        Some(())
    }

    fn text(&mut self, text: &str) -> Option<()> {
        self.tape.push_text(text.into());
        Some(())
    }

    #[inline]
    fn open(&mut self, _is_map: bool) -> Option<usize> {
        Some(self.tape.open())
    }

    #[inline]
    fn add(&mut self, _open: &usize, _key: Option<Range<usize>>, (): ()) -> Option<()> {
        Some(())
    }

    #[inline]
    fn close(&mut self, index: usize, is_map: bool, count: usize) -> Option<()> {
        if is_map {
            return keys::close_map(self.tape, index, count, self.source, self.keys, 0).ok();
        }
        self.tape.close_list(index, count);
        Some(())
    }
}

/// Reads the object at offset `at` of `source` onto `tape` and gives its end, or declines.
#[inline]
pub fn read_valid(source: &str, at: usize, keys: RepeatedKeys, tape: &mut Tape) -> Option<usize> {
    let start = tape.next_index();
    let read = read_valid_into(source, at, OntoTape { tape, source: source.as_bytes(), keys });
    if read.is_none() {
        tape.truncate(start);
    }
    read.map(|((), end)| end)
}

/// The same for any sink. This also gives the object.
#[inline(always)]
pub fn read_valid_into<S: Sink>(source: &str, at: usize, sink: S) -> Option<(S::Value, usize)> {
    let mut body = source.get(at..)?;
    // An error costs an allocation, so a body in single quotes is not even tried.
    if !matches!(body.as_bytes(), [b'{', next, ..] if *next != b'\'') {
        return None;
    }
    if body.len() > MAX_BODY {
        // A short body is followed by a tag soon, and a long one mostly has escapes.
        let stop = memchr::memchr2(b'<', b'\\', &body.as_bytes()[..MAX_BODY])?;
        body = body[stop..].starts_with('<').then(|| &body[..stop])?;
    }
    let mut deserializer = serde_json::Deserializer::from_str(body);
    let mut target = Target { sink, source_address: source.as_ptr().addr(), depth: 0 };
    let object = deserializer.deserialize_map(Seed(&mut target)).ok()?;
    Some((object, at + deserializer.into_iter::<IgnoredAny>().byte_offset()))
}

struct Target<S> {
    sink: S,
    source_address: usize,
    depth: usize,
}

/// Gives one value to the sink.
struct Seed<'s, S>(&'s mut Target<S>);

impl<S: Sink> Seed<'_, S> {
    #[inline(always)]
    fn open<E: Error>(&mut self, is_map: bool) -> Result<S::Open, E> {
        self.0.depth += 1;
        (self.0.depth <= MAX_RECURSION)
            .then(|| self.0.sink.open(is_map))
            .flatten()
            .ok_or_else(decline)
    }

    #[inline(always)]
    fn close<E: Error>(self, open: S::Open, is_map: bool, count: usize) -> Result<S::Value, E> {
        self.0.depth -= 1;
        self.0.sink.close(open, is_map, count).ok_or_else(decline)
    }

    /// Where a part of the source is in it.
    #[inline]
    fn place_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.0.source_address;
        start..start + part.len()
    }

    #[inline(always)]
    fn push<E: Error>(self, token: Token) -> Result<S::Value, E> {
        self.0.sink.token(token).ok_or_else(decline)
    }
}

#[cold]
fn decline<E: Error>() -> E {
    E::custom("")
}

impl<'de, S: Sink> DeserializeSeed<'de> for Seed<'_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, S: Sink> Visitor<'de> for Seed<'_, S> {
    type Value = S::Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<S::Value, E> {
        self.push(Token::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<S::Value, E> {
        self.push(Token::Bool(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<S::Value, E> {
        self.push(Token::Int(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<S::Value, E> {
        self.push(Token::Int(value.try_into().map_err(|_| decline())?))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<S::Value, E> {
        // These may have been written as integers, which a visitor cannot see.
        if value.abs() >= 2_f64.powi(63) || (value == 0.0 && value.is_sign_negative()) {
            return Err(decline());
        }
        self.push(Token::Float(value))
    }

    #[inline]
    fn visit_borrowed_str<E: Error>(self, value: &'de str) -> Result<S::Value, E> {
        let Range { start, end } = self.place_of(value);
        self.push(Token::Source(start, end))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<S::Value, E> {
        self.0.sink.text(value).ok_or_else(decline)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<S::Value, A::Error> {
        let (list, mut count) = (self.open(false)?, 0);
        while let Some(item) = items.next_element_seed(Seed(self.0))? {
            self.0.sink.add(&list, None, item).ok_or_else(decline)?;
            count += 1;
        }
        self.close(list, false, count)
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<S::Value, A::Error> {
        let (map, mut count) = (self.open(true)?, 0);
        while let Some(key) = entries.next_key::<&str>()? {
            let key = self.place_of(key);
            self.0.sink.key(key.clone());
            let value = entries.next_value_seed(Seed(self.0))?;
            self.0.sink.add(&map, Some(key), value).ok_or_else(decline)?;
            count += 1;
        }
        self.close(map, true, count)
    }
}
