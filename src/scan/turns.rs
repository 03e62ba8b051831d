//! Cuts a decoded conversation into the model's turns, and parses each.
//!
//! The scanner itself finds where a turn ends, so a header that an argument quotes ends nothing.

use super::{Goal, Scanner, Start};
use crate::document::Document;
use crate::format::{Format, Role, TurnRole};
use crate::grammar::{Finish, Rules};
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Input, Unit};
use crate::with_units;

/// Parses each of the model's turns into `document`, and lets `take` have it. Offsets are those of
/// the whole text, and `rules.finish` is about the last turn only.
pub fn parse_turns<E>(
    input: Input,
    start: Start,
    rules: &Rules,
    document: &mut Document,
    take: &mut dyn FnMut(&Document) -> Result<(), E>,
) -> Result<(), E> {
    let has_turns = with_units!(input.text, text => has_turn_tokens(text, rules.format));
    let format =
        if has_turns { rules.format } else { rules.format.stripped().unwrap_or(rules.format) };
    let mut next = with_units!(input.text, text => first_turn(text, format));
    let has_closers = &mut true;
    while let Some(at) = next {
        let mut scan = |finish| {
            let mut scanner =
                Scanner::from_offset(at, if at == 0 { start } else { Start::Unknown });
            document.clear();
            scanner.advance(input, Goal::EndOfReply, &Rules { format, finish, ..*rules }, document);
            scanner.reply_end
        };
        let mut end = scan(Finish::Unknown);
        if end.is_none() && rules.finish != Finish::Unknown {
            end = scan(rules.finish);
        }
        take(document)?;
        next = end.and_then(
            |end| with_units!(input.text, text => next_turn(text, end, format, has_closers)),
        );
    }
    Ok(())
}

/// Whether the text has any token that starts or ends a turn.
fn has_turn_tokens<U: Unit>(text: &[U], format: &Format) -> bool {
    let mut cursor = Cursor::new(text, 0);
    let mut markers = std::iter::from_fn(|| format.markers.next(&mut cursor));
    markers.any(|(_, (_, meaning))| {
        matches!(meaning.role, Role::End | Role::OtherTurn | Role::OwnTurn)
    })
}

/// Where the model's first turn starts: at once, unless the text starts with a header.
fn first_turn<U: Unit>(text: &[U], format: &Format) -> Option<usize> {
    let mut cursor = Cursor::new(text, 0);
    // At the very start, a header lacks the newline that it has after another turn.
    let header = format.turn_markers.entries().iter().find_map(|(marker, role)| {
        let eat = |ahead: &mut Cursor<U>| {
            marker.as_str().trim_start().chars().all(|char| ahead.eat_char(char)).then_some(*role)
        };
        cursor.try_to(|ahead| {
            ahead.skip_space();
            eat(ahead)
        })
    });
    match header {
        Some(TurnRole::Own) => non_blank(text, cursor.at),
        Some(TurnRole::Other) => next_turn(text, 0, format, &mut true),
        Some(TurnRole::ResponseOpener(_)) | None => non_blank(text, 0),
    }
}

/// Where the model's next turn starts, from offset `from` on. `has_closers` is false once the rest
/// is known to close no tool response, which keeps time linear.
fn next_turn<U: Unit>(
    text: &[U],
    from: usize,
    format: &Format,
    has_closers: &mut bool,
) -> Option<usize> {
    let mut cursor = Cursor::new(text, from);
    loop {
        match format.turn_markers.next(&mut cursor)?.1.1 {
            TurnRole::Own => return non_blank(text, cursor.at),
            // Two headers can share the newline between them.
            TurnRole::Other => cursor.at -= usize::from(cursor.follows("\n")),
            // What a tool returns is data. In a sentence, the opener is only named.
            TurnRole::ResponseOpener(kind)
                if *has_closers && setting::after(&mut cursor) == Side::LineEnd =>
            {
                *has_closers = cursor
                    .try_to(|ahead| ahead.seek(&format.response_closers[kind]).then_some(()))
                    .is_some();
            }
            TurnRole::ResponseOpener(_) => {}
        }
    }
}

/// `at`, unless nothing follows it: a header at the end only asks for the next turn.
fn non_blank<U: Unit>(text: &[U], at: usize) -> Option<usize> {
    let is_blank = Cursor::new(text, at).peek_past_space().is_none();
    (!is_blank).then_some(at)
}
