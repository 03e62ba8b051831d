//! Cuts a decoded conversation into the model's turns, and parses each.
//!
//! The scanner itself finds where a turn ends, so a header that an argument quotes ends nothing.

use std::ops::Range;

use super::{Goal, Scanner, Start};
use crate::document::Document;
use crate::format::{Format, Role, TurnRole};
use crate::grammar::{Finish, Rules};
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Input, Unit, trim};
use crate::with_units;

/// Parses each of the model's turns into `document`, and lets `take` have it with its span.
/// Offsets are those of the whole text, and `rules.finish` is about the last turn only.
pub fn parse_turns<E>(
    input: Input,
    start: Start,
    rules: &Rules,
    document: &mut Document,
    take: &mut dyn FnMut(&mut Document, Range<usize>) -> Result<(), E>,
) -> Result<(), E> {
    with_units!(input.text, text => {
        let stripped = rules.format.stripped().filter(|_| !has_turn_tokens(text, rules.format));
        let format = stripped.unwrap_or(rules.format);
        let mut turns = Turns { text, format, is_stripped: stripped.is_some(), has_closers: true };
        let mut next = turns.first();
        while let Some(at) = next {
            let start = if at == 0 { start } else { Start::Unknown };
            let scanner = scan_turn(input, Scanner::from_offset(at, start), &Rules { format, ..*rules }, document);
            if !(at == 0 && start == Start::Unknown && turns.is_system_prompt(&scanner)) {
                take(document, trim(text, at..scanner.reply_end.unwrap_or(text.len())))?;
            }
            next = scanner.reply_end.and_then(|end| turns.after(end));
        }
    });
    Ok(())
}

/// Parses the turn that `fresh` stands at, and gives the scanner at its end.
fn scan_turn(input: Input, fresh: Scanner, rules: &Rules, document: &mut Document) -> Scanner {
    let mut scan = |mut scanner: Scanner, finish| {
        document.clear();
        scanner.advance(input, Goal::EndOfReply, &Rules { finish, ..*rules }, document);
        scanner
    };
    let scanner = scan(fresh.clone(), Finish::Unknown);
    let is_last = scanner.reply_end.is_none();
    if is_last && rules.finish != Finish::Unknown { scan(fresh, rules.finish) } else { scanner }
}

/// Whether the text has a header's token, or ends with that of a turn's end. One of those in the
/// middle proves nothing: a model can spell it out, and then it is not stripped.
fn has_turn_tokens<U: Unit>(text: &[U], format: &Format) -> bool {
    let mut cursor = Cursor::new(text, 0);
    while let Some((_, (_, meaning))) = format.markers.next(&mut cursor) {
        match meaning.role {
            Role::OtherTurn | Role::OwnTurn => return true,
            Role::End if cursor.peek_past_space().is_none() => return true,
            _ => {}
        }
    }
    false
}

/// Finds where the model's turns start.
struct Turns<'t, U> {
    text: &'t [U],
    format: &'t Format,
    is_stripped: bool,
    /// False once the rest is known to close no tool response, which keeps time linear.
    has_closers: bool,
}

impl<U: Unit> Turns<'_, U> {
    /// The first turn starts at once, unless the text starts with a header.
    fn first(&mut self) -> Option<usize> {
        let mut cursor = Cursor::new(self.text, 0);
        cursor.skip_space();
        // At the very start, a header lacks the newline that it has after another turn.
        let header = self.format.turn_markers.entries().iter().find_map(|(marker, role)| {
            let mut rest = marker.as_str().trim_start().chars();
            cursor.try_to(|ahead| rest.all(|char| ahead.eat_char(char)).then_some(*role))
        });
        match header {
            Some(TurnRole::Own) => self.unless_blank(cursor.at),
            Some(TurnRole::Other) => self.next(0),
            Some(TurnRole::ResponseOpener(_)) | None => self.unless_blank(0),
        }
    }

    /// Whether what `scanner` has read, with no header before it, was a system prompt. In a text
    /// that has tokens to end them, a turn of the model's would not run into the user's.
    fn is_system_prompt(&self, scanner: &Scanner) -> bool {
        let Some(end) = scanner.reply_end.filter(|&end| end < scanner.markup_end) else {
            return false;
        };
        let mut cursor = Cursor::new(self.text, end);
        let Some((header, meaning)) = self.format.markers.eat(&mut cursor) else { return false };
        let headers = &self.format.members[meaning.owner].turns.after_system;
        headers.iter().any(|known| known == header.as_str())
            && std::iter::from_fn(|| self.format.markers.next(&mut cursor))
                .any(|(_, (_, meaning))| meaning.role == Role::End)
    }

    /// The turn after one that has ended at offset `end`.
    fn after(&mut self, end: usize) -> Option<usize> {
        let mut cursor = Cursor::new(self.text, end);
        cursor.skip_space();
        // Templates such as Gemma's write no header between two messages of the model's.
        match self.format.markers.sees(&mut cursor).map(|meaning| meaning.role) {
            Some(Role::Opener(_) | Role::SectionOpener | Role::ReasoningOpener(_)) => Some(end),
            _ => self.next(end),
        }
    }

    /// The turn after the model's next header, from offset `from` on.
    fn next(&mut self, from: usize) -> Option<usize> {
        let (markers, mut cursor) = (&self.format.turn_markers, Cursor::new(self.text, from));
        loop {
            let (start, &(_, role)) = markers.next(&mut cursor)?;
            match role {
                // Where the end of a tool's response is the header, another response may follow.
                TurnRole::Own if !self.is_stripped && self.sees_other_header(cursor.at) => {}
                TurnRole::Own => return self.unless_blank(cursor.at),
                // What is left of a stripped header can overlap the marker after it.
                TurnRole::Other if self.is_stripped => cursor.at = start + 1,
                // What a tool returns is data. In a sentence, the opener is only named.
                TurnRole::ResponseOpener(kind)
                    if self.has_closers && setting::after(&mut cursor) == Side::LineEnd =>
                {
                    let closer = &self.format.response_closers[kind];
                    self.has_closers =
                        cursor.try_to(|ahead| ahead.seek(closer).then_some(())).is_some();
                }
                TurnRole::Other | TurnRole::ResponseOpener(_) => {}
            }
        }
    }

    fn sees_other_header(&self, at: usize) -> bool {
        let mut cursor = Cursor::new(self.text, at);
        cursor.skip_space();
        self.format.turn_markers.sees(&mut cursor) == Some(&TurnRole::Other)
    }

    /// `at`, unless nothing follows it: a header at the end only asks for the next turn.
    fn unless_blank(&self, at: usize) -> Option<usize> {
        Cursor::new(self.text, at).peek_past_space().map(|_| at)
    }
}
