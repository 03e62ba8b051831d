//! A declaration is refused, or else works as a built-in one does.

#![no_main]

use serde_json::Value;
use tool_call_parser::format::declaration::Declaration;
use tool_call_parser::{builtin, catalog};
use tool_call_parser_fuzz::{Case, check_stream, check_turns, check_widths, markup};

/// What markers are made of. With so few, they often overlap.
const PIECES: [&str; 16] =
    ["", "<", ">", "[", "]", "/", "a", "ab", "{", "\"", "\n", " ", "§", "工", "🌊", "{name}"];

fn strings<'v>(value: &'v mut Value, found: &mut Vec<&'v mut String>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields.values_mut().for_each(|field| strings(field, found)),
        _ => {}
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A built-in format, and three of its strings to replace, each with up to four pieces.
    let Some(([format, changes @ ..], text)) = bytes.split_first_chunk::<10>() else { return };
    let entry = catalog::entries().cycle().nth((*format).into()).unwrap();
    let (mut fields, mut found) = (serde_json::json!(entry.declaration), Vec::new());
    strings(&mut fields, &mut found);
    for &[which, one, other] in changes.as_chunks().0.iter().filter(|change| change[0] < 0x80) {
        let index = usize::from(which) % found.len();
        let pieces = [one % 16, one / 16, other % 16, other / 16];
        *found[index] = pieces.map(|piece| PIECES[usize::from(piece)]).concat();
    }
    let Ok(format) = Declaration::from_json(&fields).and_then(builtin::compiled) else { return };
    let markup = markup(&format);
    let Some(case) = Case::of(format, &markup, text) else { return };
    check_widths(&case);
    check_stream(&case, 1 + text.len() % 3);
    check_turns(&case);
});
