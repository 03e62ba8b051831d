//! The one JSON writer. Its output is strict: every reader accepts it, and it is valid UTF-8.

use std::io::{Result, Write};

use super::{Value, View};
use crate::text::{Text, chars};

/// What follows a comma and a colon.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spacing {
    /// Nothing.
    Compact,
    /// A space. The text is then that of Python's `json`, down to the spelling of floats.
    Spaced,
}

impl Value<'_> {
    /// Appends the value as JSON. Non-finite numbers, and keys of other types, become strings.
    pub fn write_json(self, spacing: Spacing, out: &mut Vec<u8>) {
        write(self, false, spacing, out).expect("a vector takes every write");
    }

    /// The value as JSON.
    pub fn to_json(self, spacing: Spacing) -> String {
        let mut out = Vec::new();
        self.write_json(spacing, &mut out);
        String::from_utf8(out).expect("JSON is written as UTF-8")
    }
}

fn write(value: Value, is_key: bool, spacing: Spacing, out: &mut Vec<u8>) -> Result<()> {
    let separate = |mark: u8, out: &mut Vec<u8>| {
        out.push(mark);
        out.extend((spacing == Spacing::Spaced).then_some(b' '));
    };
    match value.view() {
        View::Str(text) => write_string(text, out),
        View::Float(f64::INFINITY) => out.write_all(b"\"Infinity\""),
        View::Float(f64::NEG_INFINITY) => out.write_all(b"\"-Infinity\""),
        View::Float(number) if number.is_nan() => out.write_all(b"\"NaN\""),
        _ if is_key => write_string(value.to_json(spacing).as_str().into(), out),
        View::Null => out.write_all(b"null"),
        View::Bool(truth) => Ok(serde_json::to_writer(out, &truth)?),
        View::Int(number) => Ok(serde_json::to_writer(out, &number)?),
        View::Float(number) if spacing == Spacing::Spaced => write_as_python(number, out),
        View::Float(number) => Ok(serde_json::to_writer(out, &number)?),
        View::BigInt(decimal) => out.write_all(decimal.as_bytes()),
        View::List(items) => {
            out.push(b'[');
            for (index, item) in items.enumerate() {
                if index > 0 {
                    separate(b',', out);
                }
                write(item, false, spacing, out)?;
            }
            out.write_all(b"]")
        }
        View::Map(members) => {
            out.push(b'{');
            for (index, (key, value)) in members.enumerate() {
                if index > 0 {
                    separate(b',', out);
                }
                write(key, true, spacing, out)?;
                separate(b':', out);
                write(value, false, spacing, out)?;
            }
            out.write_all(b"}")
        }
    }
}

/// Rust takes to an exponent at the same sizes as Python, which gives it a sign and two digits.
fn write_as_python(number: f64, out: &mut Vec<u8>) -> Result<()> {
    let text = format!("{number:?}");
    let Some((digits, exponent)) = text.split_once('e') else {
        return out.write_all(text.as_bytes());
    };
    write!(out, "{digits}e{:+03}", exponent.parse::<i32>().expect("an exponent is an integer"))
}

/// Writes a string. A lone surrogate, which UTF-8 cannot hold, becomes an escape.
fn write_string(text: Text, out: &mut Vec<u8>) -> Result<()> {
    let bytes = text.to_utf8();
    // A surrogate starts with 0xED. Most strings have none, and nothing to escape.
    #[expect(clippy::needless_bitwise_bool, reason = "with no branch, the loop is vectorised")]
    let is_special = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\') | (byte == 0xED);
    if !bytes.iter().fold(false, |any, &byte| any | is_special(byte)) {
        out.reserve(bytes.len() + 2);
        out.push(b'"');
        out.extend_from_slice(&bytes);
        return out.write_all(b"\"");
    }
    if let Ok(valid) = simdutf8::basic::from_utf8(&bytes) {
        return Ok(serde_json::to_writer(out, valid)?);
    }
    out.push(b'"');
    for code in chars(&bytes) {
        match char::from_u32(code) {
            Some(char) => {
                let quoted = serde_json::to_vec(&char)?;
                out.write_all(&quoted[1..quoted.len() - 1])?;
            }
            None => write!(out, "\\u{code:04x}")?,
        }
    }
    out.write_all(b"\"")
}
