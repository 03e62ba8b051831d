//! The lenient reader agrees with `serde_json` on valid JSON, and nothing makes the readers panic.

#![no_main]

use serde_json::Value;
use tool_call_parser::literal::{RepeatedKeys, read_all};
use tool_call_parser::records::{Framing, Records};
use tool_call_parser::repair::Repairs;
use tool_call_parser::tape::{Spacing, Tape};
use tool_call_parser::text::{Cursor, Unit};

fn rewritten<U: Unit>(text: &[U]) -> Option<(String, Repairs)> {
    let tape = &mut Tape::default();
    let (index, repairs) = read_all(&mut Cursor::new(text, 0), 0, RepeatedKeys::Kept, tape).ok()?;
    Some((tape.value(index, U::view(text)).to_json(Spacing::Compact), repairs))
}

/// `serde_json` reads `-0` as a float, and Python as an integer.
fn same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.keys().eq(other.keys())
                && one.values().zip(other.values()).all(|(one, other)| same(one, other))
        }
        _ => one == other || (one.as_f64() == Some(0.0) && other.as_f64() == Some(0.0)),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for framing in [Framing::Lines, Framing::Values] {
        Records::from_json(&[], Box::new(bytes.to_vec()), 0..bytes.len(), framing, 0);
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    let read = rewritten(bytes);
    assert_eq!(rewritten(&Vec::from_iter(text.chars().map(u32::from))), read);
    let is_shallow = text.matches(['[', '{']).count() < 126;
    if let Some(expected) = serde_json::from_str::<Value>(text).ok().filter(|_| is_shallow) {
        let (json, repairs) = read.expect("valid JSON is read");
        assert_eq!(repairs, Repairs::empty());
        assert!(same(&serde_json::from_str(&json).unwrap(), &expected));
    }
});
