//! What stands on each side of a marker: a quote, a space, or the edge of a line. That shows
//! whether it is markup, or only talked about.

use std::ops::Range;

use super::{Cursor, Unit};

const QUOTES: &[u8] = b"`\"'";

/// What is on one side of a marker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Nothing but white space, as far as the line goes.
    LineEnd,
    /// A space, and then more text.
    Space,
    /// A quote, or the punctuation that a word can have there.
    Punctuation,
    /// Any other character, directly.
    Text,
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}

/// What comes before offset `at`, in text that starts at offset `from`.
pub fn before<U: Unit>(units: &[U], from: usize, at: usize) -> Side {
    let text = &units[from.min(at)..at];
    match text.iter().rposition(|unit| !is_blank(unit.byte())).map(|at| (at, text[at].byte())) {
        None | Some((_, b'\n')) => Side::LineEnd,
        Some((last, _)) if last + 1 < text.len() => Side::Space,
        Some((_, byte)) if QUOTES.contains(&byte) || byte == b'(' => Side::Punctuation,
        Some(_) => Side::Text,
    }
}

/// What comes after the cursor.
pub fn after<U: Unit>(cursor: &mut Cursor<U>) -> Side {
    cursor.look(|ahead| match (ahead.take_while(is_blank).len(), ahead.peek()) {
        (_, None | Some(b'\n')) => Side::LineEnd,
        (1.., _) => Side::Space,
        (_, Some(byte)) if QUOTES.contains(&byte) || b".,;:!?)".contains(&byte) => {
            Side::Punctuation
        }
        _ => Side::Text,
    })
}

/// Whether what reaches from offset `at` to the cursor is set in a line of prose as a word is.
/// The text starts at offset `from`.
pub fn is_word<U: Unit>(cursor: &mut Cursor<U>, from: usize, at: usize) -> bool {
    match before(cursor.units, from, at) {
        Side::Text => false,
        Side::LineEnd => after(cursor) == Side::Space,
        Side::Space => after(cursor) != Side::Text,
        // A value can end in a quote, and its closing tag at the end of the line.
        Side::Punctuation => matches!(after(cursor), Side::Space | Side::Punctuation),
    }
}

/// Whether `span` has the same backtick or quote directly on both sides.
#[inline]
pub fn is_quoted<U: Unit>(cursor: &mut Cursor<U>, span: Range<usize>) -> bool {
    let quote = span.start.checked_sub(1).map(|at| cursor.units[at].byte());
    matches!(quote, Some(b'`' | b'"' | b'\''))
        && cursor.look(|ahead| {
            ahead.at = span.end;
            ahead.peek() == quote
        })
}

/// As [`is_quoted`] from offset `at` to the cursor, or else to the end of the tag that that starts.
pub fn is_quoted_tag<U: Unit>(cursor: &mut Cursor<U>, at: usize) -> bool {
    let has_quote = at > 0 && QUOTES.contains(&cursor.units[at - 1].byte());
    has_quote
        && (is_quoted(cursor, at..cursor.at)
            || (!cursor.follows(">")
                && cursor.look(|ahead| {
                    ahead.label_before(b"<>");
                    ahead.eat_byte(b'>') && is_quoted(ahead, at..ahead.at)
                })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_has_prose_on_its_line_and_abuts_nothing() {
        let is_word = |text: &str| {
            let at = text.find('§').unwrap();
            super::is_word(&mut Cursor::new(text.as_bytes(), at + '§'.len_utf8()), 0, at)
        };
        for text in ["a § b", "a §\n", "§ is it", "use `§`", "see §.", "f(\"§\")"] {
            assert!(is_word(text), "{text}");
        }
        for text in ["a§ b", "a §b", "a\n  §\nb", "§", "\"a\"§\n", "\n§\"b\"", "a §<"] {
            assert!(!is_word(text), "{text}");
        }
    }
}
