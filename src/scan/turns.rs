//! Cuts a decoded conversation into the model's turns, and parses each.
//!
//! The scanner itself finds where a turn ends, so a header that an argument quotes ends nothing.
//! Only a broken call is cut at such a header: its open string would swallow the turns after it.

use std::ops::Range;

use super::{Scanner, Start, headers, padding, parse_turn};
use crate::document::{Attempt, Document, Ending, Piece, PieceKind};
use crate::format::{Format, Role, TurnRole};
use crate::grammar::{Finish, Rules};
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Input, Marker, Unit, trim};
use crate::with_units;

/// Parses each of the model's turns into `document`, and lets `take` have it with its span.
/// Offsets are those of the whole text, and `rules.finish` is about the last turn only.
pub fn parse_turns<E>(
    input: Input,
    start: Start,
    rules: &Rules,
    document: &mut Document,
    take: &mut impl FnMut(&mut Document, Range<usize>) -> Result<(), E>,
) -> Result<(), E> {
    with_units!(input.text, text => {
        let stripped = rules.format.stripped().filter(|_| !has_turn_tokens(text, rules.format));
        let format = stripped.unwrap_or(rules.format);
        let (rules, is_stripped) = (&Rules { format, ..*rules }, stripped.is_some());
        let mut turns = Turns::new(text, format, is_stripped);
        let origin = padding::end(text, format, start != Start::Unknown);
        let mut next = turns.first(origin);
        // If the prompt left no reasoning open, the text has all that opens any in a later turn.
        let shows_openers = next == Some(origin) && matches!(start, Start::Content | Start::AfterReasoning);
        while let Some(at) = next {
            let start = match at {
                _ if at == origin => start,
                _ if shows_openers && !turns.sees_reasoning_closer(at) => Start::Content,
                _ => Start::Unknown,
            };
            let scanner = turns.scan(input, at, start, rules, document);
            if !(at == origin && start == Start::Unknown && turns.is_system_prompt(&scanner)) {
                let end = turns.cut_glued_header(document).or(scanner.reply_end);
                let mut span = trim(text, at..end.unwrap_or(text.len()));
                // A call that was cut off keeps the white space at its end.
                let last_end = document.attempts.last().map_or(0, |last| last.span.end);
                span.end = span.end.max(last_end);
                take(document, span)?;
            }
            // After an empty turn only a header may start another, or the same would come again.
            let after = |end| if end > at { turns.after(end) } else { turns.next(end) };
            next = scanner.reply_end.and_then(after);
        }
    });
    Ok(())
}

/// Whether the text has a header's token, or ends with that of a turn's end. One of those in the
/// middle proves nothing: a model can spell it out, and then it is not stripped.
fn has_turn_tokens<U: Unit>(text: &[U], format: &Format) -> bool {
    let mut cursor = Cursor::new(text, 0);
    while let Some((_, (_, meaning))) = format.turn_tokens.next(&mut cursor) {
        if meaning.role != Role::End || cursor.peek_past_space().is_none() {
            return true;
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
    /// How far a broken call has run past its turn. Up to there every header ends a turn, even a
    /// quoted one, which also keeps time linear.
    swallowed_until: usize,
    /// The last responses with only brackets around them that have ended a turn.
    responses: Range<usize>,
    /// How far more of those have been looked for.
    searched_until: usize,
}

impl<'t, U: Unit> Turns<'t, U> {
    fn new(text: &'t [U], format: &'t Format, is_stripped: bool) -> Self {
        let has_none = format.members.iter().all(|member| member.turns.before_responses.is_empty());
        let (searched_until, responses) = (if has_none { usize::MAX } else { 0 }, 0..0);
        Self {
            text,
            format,
            is_stripped,
            has_closers: true,
            swallowed_until: 0,
            responses,
            searched_until,
        }
    }

    /// Parses the turn at offset `at`, and gives the scanner at its end.
    fn scan(
        &mut self,
        input: Input,
        at: usize,
        start: Start,
        rules: &Rules,
        document: &mut Document,
    ) -> Scanner {
        let scan = |end: usize, finish, document: &mut Document| {
            let input = Input {
                text: input.text.slice(0..end),
                as_str: input.as_str.get(..end).unwrap_or(""),
            };
            parse_turn(input, at, start, &Rules { finish, ..*rules }, document)
        };
        let scan_until = |end, document: &mut Document| {
            let scanner = scan(end, Finish::Stop, document);
            Scanner { reply_end: scanner.reply_end.or(Some(end)), ..scanner }
        };
        if let Some(end) = self.turn_end_in(at..self.swallowed_until.max(at)) {
            return scan_until(end, document);
        }
        if let Some(responses) = self.bare_responses(at) {
            let scanner = scan_until(responses.start, document);
            // Otherwise the closer is only quoted, in an argument or in reasoning.
            let is_closed = |last: &Attempt| matches!(last.ending, Ending::Closer(_));
            if document
                .attempts
                .last()
                .is_some_and(|last| is_closed(last) && last.span.end == responses.start)
            {
                self.responses = responses;
                return scanner;
            }
        }
        let scanner = scan(self.text.len(), Finish::Unknown, document);
        let mut broken = document.attempts.iter().filter(|attempt| !attempt.is_whole());
        if let Some(end) = broken.find_map(|attempt| self.turn_end_in(attempt.span.clone())) {
            self.swallowed_until = scanner.reply_end.unwrap_or(self.text.len());
            return scan_until(end, document);
        }
        // That the model stopped matters only to what it left open.
        let finish_matters = rules.finish == Finish::Length
            || (rules.finish == Finish::Stop && document.pieces.is_truncated);
        if finish_matters && scanner.reply_end.is_none() {
            return scan(self.text.len(), rules.finish, document);
        }
        scanner
    }

    /// The first responses that have only brackets around them, as Apertus's, between offset `at`
    /// and the next header.
    fn bare_responses(&mut self, at: usize) -> Option<Range<usize>> {
        (at >= self.searched_until).then_some(())?;
        let (markers, mut cursor) = (&self.format.turn_markers, Cursor::new(self.text, at));
        let found = markers.next(&mut cursor);
        self.searched_until = cursor.at;
        found.filter(|(_, (_, role))| *role == TurnRole::BareResponses)?;
        let (start, mut depth) = (cursor.at - 1, 0);
        let limit = markers.next(&mut cursor).map_or(self.text.len(), |(next, _)| next);
        let last = self.text[start..limit].iter().position(|unit| {
            depth += isize::from(unit.byte() == b'[') - isize::from(unit.byte() == b']');
            depth == 0
        })?;
        Some(start..start + last + 1)
    }

    /// Where the first turn that ends in `range` does so, if another's header is in it too.
    fn turn_end_in(&self, range: Range<usize>) -> Option<usize> {
        let (text, markers) = (&self.text[..range.end], &self.format.markers);
        let (mut cursor, mut end) = (Cursor::new(text, range.start), None);
        while !range.is_empty()
            && let Some((start, (_, meaning))) = markers.next(&mut cursor)
        {
            match meaning.role {
                Role::End => end = end.or(Some(cursor.at)),
                Role::OtherTurn => return end.or(Some(start)),
                Role::OwnTurn if end.is_some() => return end,
                _ => {}
            }
        }
        None
    }

    /// An agent loop can put a tool's turn directly after the model's last token. Stripped, its
    /// header then lacks the newline before it. This takes such a turn off, and gives its start.
    fn cut_glued_header(&self, document: &mut Document) -> Option<usize> {
        let pieces = self.is_stripped.then_some(&mut document.pieces.list)?;
        let is_response = |piece: &&Piece| matches!(piece.kind, PieceKind::ToolResponse { .. });
        let opener = Cursor::new(self.text, pieces.iter().find(is_response)?.start);
        let mut headers =
            self.format.members.iter().flat_map(|member| &member.turns.stripped_other);
        let end = headers.find_map(|header| opener.start_of(header.trim_start()))?;
        if document.attempts.last().is_some_and(|last| last.span.start >= end) {
            return None;
        }
        pieces.retain(|piece| piece.start < end);
        pieces.last_mut().into_iter().for_each(|last| last.end = last.end.min(end));
        document
            .attempts
            .last_mut()
            .into_iter()
            .for_each(|last| last.span.end = last.span.end.min(end));
        Some(end)
    }

    /// The first turn starts at offset `origin`, after any padding, unless a header is there.
    fn first(&mut self, origin: usize) -> Option<usize> {
        let mut cursor = Cursor::new(self.text, origin);
        cursor.skip_space();
        let start = cursor.at;
        // At the very start, a header lacks the newline that it has after another turn.
        let header = self.format.turn_markers.entries().iter().find_map(|(marker, role)| {
            cursor.eat_chars(marker.as_str().trim_start()).then_some(*role)
        });
        match header {
            Some(TurnRole::Own) => self.unless_blank(cursor.at),
            Some(TurnRole::Other) => self.next(start),
            _ => self.unless_blank(origin),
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
        if end == self.responses.start {
            return self.unless_blank(self.responses.end);
        }
        let mut cursor = Cursor::new(self.text, end);
        let mut tokens =
            self.format.members.iter().flat_map(|member| &member.turns.before_assistant);
        let needs_no_header = tokens.any(|token| cursor.start_of(token).is_some());
        cursor.skip_space();
        // Templates such as Gemma's write no header between two messages of the model's.
        match self.format.markers.sees(&mut cursor).map(|meaning| meaning.role) {
            Some(Role::Opener(_) | Role::SectionOpener | Role::ReasoningOpener(_))
                if headers::other_before(self.text, end, self.format).is_none() =>
            {
                Some(end)
            }
            None if needs_no_header && self.format.turn_markers.sees(&mut cursor).is_none() => {
                self.unless_blank(end)
            }
            _ => self.next(end),
        }
    }

    /// The turn after the model's next header, from offset `from` on.
    fn next(&mut self, from: usize) -> Option<usize> {
        let (markers, mut cursor) = (&self.format.turn_markers, Cursor::new(self.text, from));
        // The header that others' turns start with here, and its end. Later ones may be quoted.
        let (mut other, mut other_end) = (None, from);
        loop {
            let (start, &(ref marker, role)) = markers.next(&mut cursor)?;
            if role == TurnRole::Other
                && other.is_none_or(|it| {
                    headers::only_starts_text(it, self.text, other_end, self.format)
                })
            {
                (other, other_end) = (Some(marker), cursor.at);
            }
            let is_in_text = || {
                headers::other_at_turn_end(self.text, from, self.format)
                    .or(other)
                    .is_some_and(|it| headers::needs_token(it, self.format))
            };
            match role {
                TurnRole::Own if !self.is_stripped && headers::is_plain(marker) && is_in_text() => {
                }
                // Where the end of a tool's response is the header, another response may follow.
                TurnRole::Own if !self.is_stripped && self.sees_other_header(cursor.at) => {}
                TurnRole::Own => return self.unless_blank(cursor.at),
                // Two stripped headers can share the newline between them.
                TurnRole::Other if self.is_stripped => cursor.at = start + 1,
                // What a tool returns is data. In a sentence, the opener is only named.
                TurnRole::ResponseOpener(kind)
                    if self.has_closers
                        && setting::after(&mut cursor) == Side::LineEnd
                        && !self.is_only_named(marker, kind, from, start) =>
                {
                    let closer = &self.format.response_closers[kind];
                    self.has_closers =
                        cursor.try_to(|ahead| ahead.seek(closer).then_some(())).is_some();
                }
                _ => {}
            }
        }
    }

    /// Whether the opener of a response at offset `at` ends a sentence that starts at offset `from`
    /// or later. It does if text is before it in its line, and the next closer has its own opener.
    fn is_only_named(&self, opener: &Marker, kind: usize, from: usize, at: usize) -> bool {
        let mut next = Cursor::new(self.text, at + 1);
        setting::before(self.text, from, at) != Side::LineEnd
            && next.seek(opener)
            && !Cursor::new(&self.text[..next.at], at).seek(&self.format.response_closers[kind])
    }

    /// Templates that are told not to think can start a turn with just the closer.
    fn sees_reasoning_closer(&self, at: usize) -> bool {
        let mut cursor = Cursor::new(self.text, at);
        cursor.skip_space();
        let meaning = self.format.markers.sees(&mut cursor);
        meaning.is_some_and(|meaning| matches!(meaning.role, Role::ReasoningCloser(_)))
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
