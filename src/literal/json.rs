//! Valid JSON, read by `serde_json` straight onto the tape.
//!
//! `serde_json` differs from Python's `json` on large integers, `-0`, non-finite numbers, lone
//! surrogates and control characters. Each of those is declined, as is a long body.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::{RepeatedKeys, keys};
use crate::tape::{Tape, Token};

/// The most text that `serde_json` is given. Long bodies are mostly long strings, on which the
/// lenient reader's vector scan is faster, and declining one late would waste the most.
const MAX_BODY: usize = 1024;

/// `serde_json` recurses, so deeper values are left to a reader that is safe on a small stack.
const MAX_RECURSION: usize = 12;

/// Reads the object at offset `at` of `source` and gives its end, or declines.
#[inline(never)]
pub fn read_valid(source: &str, at: usize, keys: RepeatedKeys, tape: &mut Tape) -> Option<usize> {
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
    let (start, mut deserializer) = (tape.next_index(), serde_json::Deserializer::from_str(body));
    let mut target = Target { source, tape, keys, depth: 0 };
    if deserializer.deserialize_map(Seed::<false>(&mut target)).is_err() {
        tape.truncate(start);
        return None;
    }
    Some(at + deserializer.into_iter::<IgnoredAny>().byte_offset())
}

struct Target<'t> {
    source: &'t str,
    tape: &'t mut Tape,
    keys: RepeatedKeys,
    depth: usize,
}

/// Puts one key or value on the tape.
struct Seed<'s, 't, const IS_KEY: bool>(&'s mut Target<'t>);

impl<const IS_KEY: bool> Seed<'_, '_, IS_KEY> {
    #[inline]
    fn open<E: Error>(&mut self) -> Result<usize, E> {
        self.0.depth += 1;
        if self.0.depth > MAX_RECURSION { Err(decline()) } else { Ok(self.0.tape.open()) }
    }

    #[inline]
    #[expect(clippy::unnecessary_wraps, reason = "the visitor's methods return this")]
    fn push<E>(self, token: Token) -> Result<(), E> {
        self.0.tape.push(token);
        Ok(())
    }
}

#[cold]
fn decline<E: Error>() -> E {
    E::custom("")
}

impl<'de, const IS_KEY: bool> DeserializeSeed<'de> for Seed<'_, '_, IS_KEY> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if IS_KEY { deserializer.deserialize_str(self) } else { deserializer.deserialize_any(self) }
    }
}

impl<'de, const IS_KEY: bool> Visitor<'de> for Seed<'_, '_, IS_KEY> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.push(Token::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.push(Token::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.push(Token::Int(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.push(Token::Int(value.try_into().map_err(|_| decline())?))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        // These may have been written as integers, which a visitor cannot see.
        if value.abs() >= 2_f64.powi(63) || (value == 0.0 && value.is_sign_negative()) {
            return Err(decline());
        }
        self.push(Token::Float(value))
    }

    #[inline]
    fn visit_borrowed_str<E>(self, value: &'de str) -> Result<(), E> {
        let start = value.as_ptr().addr() - self.0.source.as_ptr().addr();
        self.push(Token::Source(start, start + value.len()))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.0.tape.push_text(value.into());
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let (index, mut count) = (self.open()?, 0);
        while items.next_element_seed(Seed::<false>(self.0))?.is_some() {
            count += 1;
        }
        self.0.depth -= 1;
        self.0.tape.close_list(index, count);
        Ok(())
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let (index, mut count) = (self.open()?, 0);
        while entries.next_key_seed(Seed::<true>(self.0))?.is_some() {
            entries.next_value_seed(Seed::<false>(self.0))?;
            count += 1;
        }
        let Target { source, tape, keys, depth } = self.0;
        *depth -= 1;
        keys::close_map(tape, index, count, source.as_bytes(), *keys, 0).map_err(|_| decline())
    }
}
