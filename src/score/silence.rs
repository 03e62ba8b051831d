//! Ground truth that is text in which the parser finds no attempt.
//!
//! Prose is a reply with no call. To take anything else for one would reward silence, so text that
//! is missing, broken, cut off or in another format is refused.

use super::BadTruth;
use crate::builtin;
use crate::detect::detect_format;
use crate::document::{Attempt, Channel, Document};
use crate::fault::Cause;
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
    let mut content = Vec::new();
    let keep = |range| content.extend_from_slice(&input.text.slice(range).to_utf8());
    with_units!(input.text, text => document.pieces.ranges(Channel::Content, text, keep));
    let content = content.trim_ascii();
    if document.pieces.is_truncated && content.is_empty() {
        return refuse("is cut off before its reply: write [] if no call is right");
    } else if input.text.is_empty() {
        return Ok(());
    }
    scan::parse(input, Start::Unknown, &Rules::new(builtin::auto()), document);
    // `[Paris(France)]` is an attempt only to a parser that expects Python.
    let is_meant = |it: &Attempt| it.fault.as_ref().is_none_or(|it| it.cause != Cause::Positional);
    let has_attempts = document.attempts.iter().any(is_meant);
    match has_attempts.then(|| detect_format(input, document)).flatten() {
        Some(format) => refuse(&format!(
            "has calls in the format {format}, which is not the parser's: pass what \
             Parser({format:?}) makes of it instead"
        )),
        _ if has_attempts || resembles_calls(content) => {
            refuse("seems to have calls, but the parser cannot read them: pass a list of calls")
        }
        // These are what `str` makes of the missing values of pandas.
        _ if matches!(content, b"nan" | b"<NA>") => {
            refuse("is the text of a missing value: write [] if no call is right")
        }
        _ => Ok(()),
    }
}

/// Whether a reply is like `[some tool(x=1)]`, or like `<tag> {"name": ..., "arguments": {...}}`.
fn resembles_calls(reply: &[u8]) -> bool {
    let Some(start) = reply.iter().position(|&byte| matches!(byte, b'(' | b'{')) else {
        return false;
    };
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    match (&reply[..start], reply[start], reply[start + 1..].trim_ascii()) {
        ([b'[', .., last], b'(', rest) if is_in_word(&last) && rest.ends_with(b")]") => {
            rest == b")]" || rest.iter().find(|byte| !is_in_word(byte)) == Some(&b'=')
        }
        (marker, b'{', [b'"' | b'\'', rest @ ..]) if rest.starts_with(b"name") => {
            let has_object = |key: &str| {
                let after =
                    memchr::memmem::find(rest, key.as_bytes()).map(|at| &rest[at + key.len()..]);
                after.and_then(|it| it.iter().find(|byte| !b"\"': ".contains(byte))) == Some(&b'{')
            };
            !marker.trim_ascii().iter().any(u8::is_ascii_whitespace)
                && (has_object("arguments") || has_object("parameters"))
        }
        _ => false,
    }
}
