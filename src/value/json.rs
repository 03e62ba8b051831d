//! Valid JSON, read by `serde_json` straight into the assembler.
//!
//! `serde_json` differs from Python's `json` on large integers, `-0`, non-finite numbers, lone
//! surrogates and control characters. Each of those is declined, and read by [`lenient`], as are
//! bodies that are long, or that have escapes or characters beyond ASCII.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::lenient::{self, Dialect};
use super::{Assembler, Builder, Container, Scalar};
use crate::fault::Fault;
use crate::text::{Cursor, Unit, search};

/// The longest body that `serde_json` is given. Long bodies are mostly long strings, on which
/// the lenient reader's vector scan is faster, and declining one late would waste the most.
const MAX_BODY: usize = 512;

/// `serde_json` recurses, so deeper values are left to a reader that is safe on a small stack.
const MAX_RECURSION: usize = 12;

/// Reads the value at the cursor. The value's own end decides where the cursor stops.
#[inline]
pub fn read<U: Unit, B: Builder>(
    cursor: &mut Cursor<U>,
    assembler: &mut Assembler<B>,
) -> Result<(), Fault> {
    if let Some(length) = read_valid(cursor.units, cursor.at, assembler) {
        cursor.at += length;
        return Ok(());
    }
    lenient::read(cursor, Dialect::Json, assembler)
}

/// Reads the object at offset `at` and gives its length, or declines.
#[inline(always)]
fn read_valid<U: Unit, B: Builder>(
    units: &[U],
    at: usize,
    assembler: &mut Assembler<B>,
) -> Option<usize> {
    // Encoding a wide body takes longer than the lenient reader takes to read it in place.
    if size_of::<U>() > 1 {
        return None;
    }
    let bytes: &[u8] = bytemuck::cast_slice(units);
    // An error costs an allocation, so a body in single quotes is not even tried.
    if !matches!(bytes[at..], [b'{', next, ..] if next != b'\'') {
        return None;
    }
    // The body ends before the next tag. If that is in a string, this reading fails, harmlessly.
    // `serde_json` takes twice as long over escapes as the lenient reader does.
    let body = search::ascii_until(&bytes[..bytes.len().min(at + MAX_BODY)], at, *b"<\\");
    if !matches!(bytes.get(at + body.len()), None | Some(b'<')) {
        return None;
    }
    deserialize(body, assembler)
}

#[inline(never)]
fn deserialize<B: Builder>(body: &str, assembler: &mut Assembler<B>) -> Option<usize> {
    let mut deserializer = serde_json::Deserializer::from_str(body);
    let checkpoint = assembler.checkpoint();
    if Seed::<B, false>(assembler).deserialize(&mut deserializer).is_err() {
        assembler.restart(checkpoint);
        return None;
    }
    Some(deserializer.into_iter::<IgnoredAny>().byte_offset())
}

/// Passes one key or value on to the assembler.
struct Seed<'a, 'b, B: Builder, const IS_KEY: bool>(&'a mut Assembler<'b, B>);

impl<B: Builder, const IS_KEY: bool> Seed<'_, '_, B, IS_KEY> {
    fn open<E: Error>(&mut self) -> Result<usize, E> {
        self.0.open().filter(|_| self.0.depth() <= MAX_RECURSION).ok_or_else(decline)
    }

    #[expect(clippy::unnecessary_wraps, reason = "the visitor's methods return this")]
    fn scalar<E>(self, scalar: Scalar) -> Result<(), E> {
        self.0.scalar(scalar);
        Ok(())
    }
}

#[cold]
fn decline<E: Error>() -> E {
    E::custom("")
}

impl<'de, B: Builder, const IS_KEY: bool> DeserializeSeed<'de> for Seed<'_, '_, B, IS_KEY> {
    type Value = ();

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if IS_KEY { deserializer.deserialize_str(self) } else { deserializer.deserialize_any(self) }
    }
}

impl<'de, B: Builder, const IS_KEY: bool> Visitor<'de> for Seed<'_, '_, B, IS_KEY> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar(Scalar::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar(Scalar::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.scalar(Scalar::Int(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.scalar(Scalar::Int(value.try_into().map_err(|_| decline())?))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        // These may have been written as integers, which a visitor cannot see.
        if value.abs() >= 2_f64.powi(63) || (value == 0.0 && value.is_sign_negative()) {
            return Err(decline());
        }
        self.scalar(Scalar::Float(value))
    }

    #[inline]
    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        if IS_KEY {
            self.0.key(value.as_bytes());
        } else {
            self.0.string(value.as_bytes());
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let start = self.open()?;
        while items.next_element_seed(Seed::<B, false>(self.0))?.is_some() {}
        self.0.close(Container::List, start);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let start = self.open()?;
        while entries.next_key_seed(Seed::<B, true>(self.0))?.is_some() {
            entries.next_value_seed(Seed::<B, false>(self.0))?;
        }
        self.0.close(Container::Map, start);
        Ok(())
    }
}
