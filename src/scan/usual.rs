//! The first part of every whole text's scan: the *usual layout*, read straight through.
//!
//! Nearly every response is a block of reasoning and then either plain prose or well-formed calls
//! with only blanks between them. That takes no state but a position, so a [`Scanner`] is made
//! only at the first thing that is not usual, to go on from there.

use std::ops::Range;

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

impl From<Rest> for Scanner {
    fn from(rest: Rest) -> Self {
        let (start, markup_end, at) = match rest {
            Rest::All(start) => (start, 0, 0),
            Rest::InReasoning { start, at } => (Start::Reasoning(0), start, at),
            Rest::AfterReasoning(end) => (Start::AfterReasoning, end, end),
        };
        Self { at, reply_start: 0, ..Self::from_offset(markup_end, start) }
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
    let reasoning = match (&format.usual_reasoning, start) {
        (Some([opener, closer]), Start::Unknown | Start::Content)
            if opener.is_at(text, 0) == Some(true) =>
        {
            pieces.add(PieceKind::ReasoningOpener, 0..opener.length::<U>());
            Some((opener.length::<U>(), closer))
        }
        (Some([_, closer]), Start::Reasoning(0)) => Some((0, closer)),
        (_, Start::Reasoning(_)) => return Err(Rest::All(start)),
        _ => None,
    };
    // Where the text after any reasoning starts.
    let mut answer = 0;
    if let Some((start, closer)) = reasoning {
        let end = reasoning_end(text, start, closer, &format.markers)
            .map_err(|at| Rest::InReasoning { start, at })?;
        answer = end + closer.length::<U>();
        pieces.add(PieceKind::Text(Channel::Reasoning), start..end);
        pieces.add(PieceKind::ReasoningCloser, end..answer);
    }
    let rest = if answer == 0 { Rest::All(start) } else { Rest::AfterReasoning(answer) };
    let first = past_blanks(text, answer).ok_or(rest)?.1;
    let content_end =
        if format.has_usual_calls && format.forms[0].open.is_at(text, first) == Some(true) {
            read_calls(text, first, format, calls).ok_or(rest)?;
            pieces.pads_calls = format.owner(0).pads_calls;
            // With no markup before them, blanks may be the model's own.
            if answer == 0 { first } else { answer }
        } else {
            pieces.pads_calls = format.declaration.pads_calls;
            format.has_usual_prose.then(|| prose_end(text, first, format)).flatten().ok_or(rest)?
        };
    pieces.add(PieceKind::Text(Channel::Content), answer..content_end);
    pieces.is_truncated = rules.finish == Finish::Length;
    Ok(())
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
    format.content_markers.search(&mut cursor);
    (cursor.at == text.len() || is_last_token(text, cursor.at, format)).then_some(cursor.at)
}

/// Reads the calls from the opener at offset `at` on, if they end the reply.
#[inline]
fn read_calls<U: Unit>(
    text: &[U],
    mut at: usize,
    format: &Format,
    calls: &mut impl Calls,
) -> Option<()> {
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
            _ if end == text.len() || Cursor::new(text, end).peek_past_space().is_none() => {
                return Some(());
            }
            _ => return is_last_token(text, end, format).then_some(()),
        }
    }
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
