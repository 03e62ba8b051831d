//! Keeps the values that messages quote short, and safe to print.

use std::fmt::Write;

/// A message shows this many characters of a value.
pub const MAX_SHOWN: usize = 120;

/// The start of some JSON, with the control characters that JSON allows escaped as well.
pub fn shorten(json: String) -> String {
    if json.len() <= MAX_SHOWN && json.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return json;
    }
    let (mut short, mut chars) = (String::new(), json.chars());
    for char in chars.by_ref().take(MAX_SHOWN) {
        if char.is_control() {
            write!(short, "\\u{:04x}", u32::from(char)).expect("a string takes every write");
        } else {
            short.push(char);
        }
    }
    short.extend(chars.next().map(|_| '…'));
    short
}
