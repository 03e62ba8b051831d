//! The first part of the scan of a whole text or turn: the *usual layout*, read straight through.
//!
//! Nearly every response is a block of reasoning and then either plain prose or well-formed calls
//! with only blanks between them. That takes no state but a position, so a [`Scanner`] is made
//! only at the first thing that is not usual, to go on from there.

use std::ops::Range;

use super::markers::end_before;
use super::{Scanner, Start};
use crate::call::read_single;
use crate::document::{Attempt, Channel, Document, PieceKind, Pieces};
use crate::format::{Format, Role};
use crate::grammar::{Finish, Rules, WholeObject, onto_tape, past_blanks};
use crate::literal::RepeatedKeys;
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::{Cursor, Marker, MarkerSet, Unit};

/// Takes the calls of the usual layout, which are all in the format's first form.
pub trait Calls {
    /// What it makes of a call's arguments.
    type Arguments;

    /// Reads the arguments at offset `at` and notes their repairs. It gives them, and their end.
    fn arguments(&mut self, at: usize, repairs: &mut Repairs) -> Option<(Self::Arguments, usize)>;

    /// Takes a call whose closer starts at offset `closer`. `None` leaves it to the scanner.
    fn add(
        &mut self,
        span: Range<usize>,
        closer: usize,
        object: WholeObject<Self::Arguments>,
    ) -> Option<()>;
}

/// The repairs of a call of the usual layout, unless `rules` make it a failed attempt.
#[inline]
pub fn accept<U: Unit, A>(text: &[U], object: &WholeObject<A>, rules: &Rules) -> Option<Repairs> {
    let form = &rules.format.forms[0];
    let repairs = (object.repairs | form.needs).difference(form.customary);
    rules.accepts(U::view(&text[object.name.clone()]), repairs).then_some(repairs)
}

/// Where a scanner must go on. It reads every call, so those that were taken must be dropped.
#[derive(Clone, Copy, Debug)]
pub enum Rest {
    /// At the very start.
    All(Start),
    /// Inside reasoning.
    InReasoning {
        /// Where its text starts.
        start: usize,
        /// How far that has no marker.
        at: usize,
    },
    /// At this offset, where reasoning has closed.
    AfterReasoning(usize),
}

impl Rest {
    /// The scanner that goes on, in a reply that starts at offset `reply_start`.
    pub(super) fn scanner(self, reply_start: usize) -> Scanner {
        let (start, markup_end, at) = match self {
            Self::All(start) => (start, reply_start, reply_start),
            Self::InReasoning { start, at } => (Start::Reasoning(0), start, at),
            Self::AfterReasoning(end) => (Start::AfterReasoning, end, end),
        };
        Scanner { at, reply_start, ..Scanner::from_offset(markup_end, start) }
    }
}

/// Reads as much of `text` as is usual into `calls` and `pieces`.
#[inline]
pub fn read<U: Unit>(
    text: &[U],
    start: Start,
    rules: &Rules,
    pieces: &mut Pieces,
    calls: &mut impl Calls,
) -> Result<(), Rest> {
    let format = rules.format;
    let answer = Answer::after_reasoning(text, 0, start, format, pieces)?;
    if answer.has_calls(text, format) {
        let ends_text = |&end: &usize| is_blank_from(text, end) || is_last_token(text, end, format);
        read_calls(text, answer.first, format, calls).filter(ends_text).ok_or(answer.rest)?;
        answer.note_calls(format, pieces);
    } else {
        let end = format.has_usual_prose.then(|| prose_end(text, answer.start, format));
        pieces.add(
            PieceKind::Text(Channel::Content),
            answer.start..end.flatten().ok_or(answer.rest)?,
        );
        pieces.pads_calls = format.declaration.pads_calls;
    }
    pieces.is_truncated = rules.finish == Finish::Length;
    Ok(())
}

/// As [`read_into`], for the turn at offset `at` of a conversation. This gives the scanner at its
/// end. Prose is left to the scanner, which knows when a marker in it is only mentioned.
#[inline(never)]
pub(super) fn read_turn<U: Unit>(
    (text, as_str): (&[U], &str),
    at: usize,
    start: Start,
    rules: &Rules,
    Document { tape, attempts, pieces }: &mut Document,
) -> Result<Scanner, Rest> {
    let (format, mut from) = (rules.format, at);
    // The line break after a header is a part of the turn.
    if let (Some([opener, _]), Start::Unknown) = (&format.usual_reasoning, start)
        && text.get(at).is_some_and(|unit| unit.byte() == b'\n')
        && opener.is_at(text, at + 1) == Some(true)
    {
        from += 1;
        pieces.add(PieceKind::Text(Channel::Content), at..from);
    }
    let answer = Answer::after_reasoning(text, from, start, format, pieces)?;
    let calls = &mut AsAttempts { text, as_str, rules, tape, attempts };
    let end = answer.has_calls(text, format).then(|| read_calls(text, answer.first, format, calls));
    let scanner =
        end.flatten().and_then(|end| end_of_turn(text, end, format)).ok_or(answer.rest)?;
    answer.note_calls(format, pieces);
    pieces.is_truncated = rules.finish == Finish::Length;
    Ok(scanner)
}

/// What follows the reasoning, or all of a reply that has none.
struct Answer {
    start: usize,
    /// Where the blanks at its start end.
    first: usize,
    /// How a scanner would read it.
    rest: Rest,
}

impl Answer {
    /// Reads any reasoning at offset `at` into `pieces`.
    #[inline]
    fn after_reasoning<U: Unit>(
        text: &[U],
        at: usize,
        start: Start,
        format: &Format,
        pieces: &mut Pieces,
    ) -> Result<Self, Rest> {
        let reasoning = match (&format.usual_reasoning, start) {
            (Some([opener, closer]), Start::Unknown | Start::Content)
                if opener.is_at(text, at) == Some(true) =>
            {
                pieces.add(PieceKind::ReasoningOpener, at..at + opener.length::<U>());
                Some((at + opener.length::<U>(), closer))
            }
            (Some([_, closer]), Start::Reasoning(0)) => Some((at, closer)),
            (_, Start::Reasoning(_)) => return Err(Rest::All(start)),
            _ => None,
        };
        let (start, rest) = if let Some((start, closer)) = reasoning {
            let end = reasoning_end(text, start, closer, &format.markers)
                .map_err(|at| Rest::InReasoning { start, at })?;
            let after = end + closer.length::<U>();
            pieces.add(PieceKind::Text(Channel::Reasoning), start..end);
            pieces.add(PieceKind::ReasoningCloser, end..after);
            (after, Rest::AfterReasoning(after))
        } else {
            (at, Rest::All(start))
        };
        Ok(Self { start, first: past_blanks(text, start).ok_or(rest)?.1, rest })
    }

    #[inline]
    fn has_calls<U: Unit>(&self, text: &[U], format: &Format) -> bool {
        format.has_usual_calls && format.forms[0].open.is_at(text, self.first) == Some(true)
    }

    /// Records what stands before the calls, which have been read.
    #[inline]
    fn note_calls(&self, format: &Format, pieces: &mut Pieces) {
        pieces.pads_calls = format.owner(0).pads_calls;
        // With no markup before them, blanks may be the model's own.
        if matches!(self.rest, Rest::All(_)) {
            pieces.add(PieceKind::Text(Channel::Content), self.start..self.first);
        }
    }
}

/// Where `closer` starts, if none of `markers` comes before it from offset `at` on. Otherwise this
/// gives the start of the one that does, or the end of the text.
#[inline]
pub fn reasoning_end<U: Unit, T>(
    text: &[U],
    at: usize,
    closer: &Marker,
    markers: &MarkerSet<T>,
) -> Result<usize, usize> {
    let mut cursor = Cursor::new(text, at);
    while markers.search(&mut cursor) {
        if closer.is_at(text, cursor.at) == Some(true) {
            return Ok(cursor.at);
        } else if markers.sees(&mut cursor).is_some() {
            break;
        }
        cursor.at += 1;
    }
    Err(cursor.at)
}

/// The end of the prose at offset `at`, if it has nothing like a marker, and ends the reply.
#[inline(never)]
fn prose_end<U: Unit>(text: &[U], at: usize, format: &Format) -> Option<usize> {
    let mut cursor = Cursor::new(text, at);
    cursor.skip_space();
    let starts_markup =
        b"{[".contains(&cursor.peek()?) || format.content_markers.may_start_with(text[cursor.at]);
    (!starts_markup).then_some(())?;
    // A marker can start with a line break.
    cursor.at = at;
    format.content_markers.search(&mut cursor);
    (cursor.at == text.len() || is_last_token(text, cursor.at, format)).then_some(cursor.at)
}

/// Reads the calls from the opener at offset `at` on, and gives the end of the last.
#[inline]
fn read_calls<U: Unit>(
    text: &[U],
    mut at: usize,
    format: &Format,
    calls: &mut impl Calls,
) -> Option<usize> {
    let form = &format.forms[0];
    loop {
        let (object, closer) = read_single(
            text,
            at + form.open.length::<U>(),
            form,
            |at: usize, repairs: &mut Repairs| calls.arguments(at, repairs),
        )?;
        let end = closer + form.close.length::<U>();
        calls.add(at..end, closer, object)?;
        match past_blanks(text, end) {
            Some((_, next)) if form.open.is_at(text, next) == Some(true) => at = next,
            _ => return Some(end),
        }
    }
}

#[inline]
fn is_blank_from<U: Unit>(text: &[U], at: usize) -> bool {
    at == text.len() || Cursor::new(text, at).peek_past_space().is_none()
}

/// The scanner at the end of a turn, if that directly follows the call that ends at offset `at`.
fn end_of_turn<U: Unit>(text: &[U], at: usize, format: &Format) -> Option<Scanner> {
    let mut cursor = Cursor::new(text, at);
    let reply_end = match format.content_markers.eat(&mut cursor).map(|(_, it)| it.role) {
        Some(Role::End) => Some(cursor.at),
        // In a format with unmarked calls, a header of plain words could be the start of one.
        Some(Role::OtherTurn) if format.has_usual_prose => {
            Some(end_before(text, at..cursor.at, format))
        }
        _ => is_blank_from(text, at).then_some(None)?,
    };
    Some(Scanner { reply_end, ..Scanner::from_offset(cursor.at, Start::Content) })
}

/// Whether the text from offset `at` on is just the token that ends a turn.
#[inline(never)]
fn is_last_token<U: Unit>(text: &[U], at: usize, format: &Format) -> bool {
    let mut cursor = Cursor::new(text, at);
    format.content_markers.eat(&mut cursor).is_some_and(|(_, meaning)| {
        meaning.role == Role::End && !meaning.starts_line && cursor.at == text.len()
    })
}

/// As [`read`], into a document that has no attempt.
#[inline(never)]
pub(super) fn read_into<U: Unit>(
    text: &[U],
    as_str: &str,
    start: Start,
    rules: &Rules,
    Document { tape, attempts, pieces }: &mut Document,
) -> Result<(), Rest> {
    read(text, start, rules, pieces, &mut AsAttempts { text, as_str, rules, tape, attempts })
}

struct AsAttempts<'a, U> {
    text: &'a [U],
    as_str: &'a str,
    rules: &'a Rules<'a>,
    tape: &'a mut Tape,
    attempts: &'a mut Vec<Attempt>,
}

impl<U: Unit> Calls for AsAttempts<'_, U> {
    type Arguments = usize;

    #[inline]
    fn arguments(&mut self, at: usize, repairs: &mut Repairs) -> Option<(usize, usize)> {
        onto_tape(self.text, self.as_str, RepeatedKeys::Checked, self.tape)(at, repairs)
    }

    #[inline]
    fn add(&mut self, span: Range<usize>, closer: usize, object: WholeObject<usize>) -> Option<()> {
        let (rules, attempt) =
            (self.rules, object.add_to(self.attempts, self.tape, 0, (span, closer)));
        attempt.note_deviations(rules.format.forms[0].needs, rules.format.forms[0].customary);
        attempt.judge(self.tape, U::view(self.text), rules.allowed, rules.tools);
        Some(())
    }
}
