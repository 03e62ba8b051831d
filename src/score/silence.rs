//! Ground truth that is text in which the parser finds no attempt.
//!
//! Prose is a reply with no call. To take anything else for one would reward silence, so text that
//! is missing, broken, cut off or in another format is refused.

use super::BadTruth;
use crate::builtin;
use crate::detect::detect_format;
use crate::document::{Channel, Document};
use crate::grammar::Rules;
use crate::scan::{self, Start};
use crate::text::{Input, Text, chars};
use crate::with_units;

/// Whether text that is not JSON was meant to be, or is missing altogether.
pub fn seems_json(text: Text) -> bool {
    let marks = with_units!(text, units => {
        let mut marks =
            chars(units).filter_map(char::from_u32).filter(|char| !char.is_whitespace());
        [marks.next(), marks.next()]
    });
    matches!(marks, [None | Some('{'), _] | [Some('['), Some('{' | '[' | '(') | None])
}

/// Checks that `input`, which has been parsed into `document`, is a whole reply with no call.
pub fn check(input: Input, document: &mut Document) -> Result<(), BadTruth> {
    let refuse = |problem: &str| Err(BadTruth(format!("expected {problem}")));
    if document.pieces.is_truncated {
        return refuse("is cut off before any call: write [] if no call is right");
    } else if input.text.is_empty() {
        return Ok(());
    }
    let mut content = Vec::new();
    let keep = |range| content.extend_from_slice(&input.text.slice(range).to_utf8());
    with_units!(input.text, text => document.pieces.ranges(Channel::Content, text, keep));
    scan::parse(input, Start::Unknown, &Rules::new(builtin::auto()), document);
    let has_attempts = !document.attempts.is_empty();
    match has_attempts.then(|| detect_format(input, document)).flatten() {
        Some(format) => refuse(&format!(
            "has calls in the format {format}, which is not the parser's: pass what \
             Parser({format:?}) makes of it instead"
        )),
        _ if has_attempts || resembles_calls(content.trim_ascii()) => {
            refuse("seems to have calls, but the parser cannot read them: pass a list of calls")
        }
        // These are what `str` makes of the missing values of pandas.
        _ if matches!(content.trim_ascii(), b"nan" | b"<NA>") => {
            refuse("is the text of a missing value: write [] if no call is right")
        }
        _ => Ok(()),
    }
}

/// Whether a reply is like `[some tool(x=1)]`, or like `<any_marker> {"name": ..., "arguments": ...}`.
fn resembles_calls(reply: &[u8]) -> bool {
    let Some(start) = reply.iter().position(|&byte| matches!(byte, b'(' | b'{')) else {
        return false;
    };
    match (reply[..start].trim_ascii(), reply[start], reply[start + 1..].trim_ascii()) {
        ([b'[', ..], b'(', rest) => {
            rest.ends_with(b")]") && (rest == b")]" || rest.contains(&b'='))
        }
        (marker, b'{', [b'"' | b'\'', key @ ..]) => {
            let has = |word: &[u8]| memchr::memmem::find(key, word).is_some();
            !marker.iter().any(u8::is_ascii_whitespace)
                && key.starts_with(b"name")
                && (has(b"arguments") || has(b"parameters"))
        }
        _ => false,
    }
}
