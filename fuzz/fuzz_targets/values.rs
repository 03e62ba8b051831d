//! The lenient reader agrees with `serde_json` on valid JSON, and nothing makes the readers panic.

#![no_main]

use serde_json::Value;
use tool_call_parser::records::{FieldPath, Framing, Records};
use tool_call_parser::repair::Repairs;
use tool_call_parser::text::Cursor;
use tool_call_parser::value::{Arena, Assembler};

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
        Records::read(bytes, framing, Some(&FieldPath("*.0")));
    }
    let Ok(text) = str::from_utf8(bytes) else { return };
    let mut arena = Arena::default();
    let wide: Vec<u32> = text.chars().map(u32::from).collect();
    let reads = [
        Assembler::read_data(&mut Cursor::new(bytes, 0), &mut arena),
        Assembler::read_data(&mut Cursor::new(&wide, 0), &mut arena),
    ];
    // Our limit on nesting counts the two levels of the call around a value.
    let is_shallow = text.matches(['[', '{']).count() < 126;
    let Some(expected) = serde_json::from_str::<Value>(text).ok().filter(|_| is_shallow) else {
        return;
    };
    for read in reads {
        let (node, repairs) = read.expect("valid JSON is read");
        assert_eq!(repairs, Repairs::empty());
        let mut json = Vec::new();
        arena.write_json(node, &mut json);
        assert!(same(&serde_json::from_slice(&json).unwrap(), &expected));
    }
});
