//! Decoded conversations give ordered turns, and no JSON makes the reader of messages panic.

#![no_main]

use tool_call_parser::literal::{RepeatedKeys, read_all};
use tool_call_parser::message::{read_turn, read_turns};
use tool_call_parser::tape::Tape;
use tool_call_parser::text::Cursor;
use tool_call_parser_fuzz::{Case, check_turns};

const MESSAGE_PARTS: &[&str] = &[
    r#"{"role":"assistant","#,
    r#"{"role":"user","#,
    r#"{"from":"function_call","value":"#,
    r#"{"type":"function_call","#,
    r#"{"type":"tool_use","#,
    r#"{"type":"text","text":"#,
    r#""content":"#,
    r#""tool_calls":["#,
    r#""function":{"#,
    r#""name":"f","#,
    r#""arguments":"#,
    r#""input":"#,
    r#""choices":["#,
    r#""message":"#,
    r#""<tool_call>{}""#,
    "null",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(case) = Case::new(bytes) else { return };
    check_turns(&case);

    let spell = |&byte: &u8| match byte.checked_sub(0x80) {
        Some(index) => MESSAGE_PARTS[usize::from(index) % MESSAGE_PARTS.len()].into(),
        None => char::from(byte).to_string(),
    };
    let (json, mut tape) = (String::from_iter(bytes[2..].iter().map(spell)), Tape::default());
    if let Ok((index, _)) =
        read_all(&mut Cursor::new(json.as_bytes(), 0), 0, RepeatedKeys::Kept, &mut tape)
    {
        let value = tape.value(index, json.as_str().into());
        if let (Ok(_), Ok(turns)) = (read_turn(value), read_turns(value)) {
            assert!(turns.len() <= 1, "{json}");
        }
    }
});
