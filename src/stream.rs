//! Streaming: a buffer, and the same scanner as for a whole text.
//!
//! While a call is open, the scanner cannot go on, and reading the call again for each chunk
//! would take quadratic time. So a cheap, resumable scan, the *watch*, follows the arguments, and
//! the grammar runs again only when they may have ended. The watch decides when events come, never
//! what the result is.

use std::ops::Range;

use crate::document::{Attempt, Channel, Document, PieceKind, Trimmer};
use crate::format::Format;
use crate::grammar::Rules;
use crate::recover::{Skim, Token};
use crate::scan::{Goal, Scanner, Start};
use crate::text::{Buffer, Cursor, Input, Text, Unit, Word};
use crate::with_units;

/// Reading the same text again is free up to this many units.
const FREE_REREADING: usize = 16 * 1024;

/// Something that a chunk made certain. Ranges are in [`Stream::text`].
#[derive(Debug)]
pub enum Event {
    /// New content or reasoning.
    Text(Channel, Range<usize>),
    /// The name of the open call has become known, or a new call has no name yet.
    Name(Word),
    /// New raw text of the open call's arguments.
    Partial(Range<usize>),
    /// A finished attempt, by its number in [`Stream::document`].
    Attempt(usize),
    /// All attempts so far stood in reasoning.
    Retract,
}

/// How many times the scanner may read the text that it is stuck on.
const REREADINGS: usize = 6;

/// The same, after a chunk with a closing bracket, which makes the call's end likely.
const REREADINGS_AT_CLOSER: usize = 24;

/// Follows the arguments of the open call.
#[derive(Debug)]
struct Watch {
    call_start: usize,
    form: Option<usize>,
    name: Word,
    is_draft: bool,
    /// The arguments have been reported up to here, once they have begun.
    shown: Option<usize>,
    follower: Follower,
}

#[derive(Debug)]
enum Follower {
    /// Before or after the arguments, where only the grammar can tell.
    Idle,
    Brackets(Skim),
    /// Raw values, which only a marker can end.
    Raw,
}

/// Turns what the scanner finds into events.
#[derive(Debug)]
struct Reporter {
    /// The last piece that has been seen, which may still grow, and the end of the text reported.
    last_piece: usize,
    reported: usize,
    content: Trimmer,
    reasoning: Trimmer,
    watch: Option<Watch>,
    events: Vec<Event>,
}

/// A response that arrives in chunks.
#[derive(Debug)]
pub struct Stream {
    buffer: Buffer,
    scanner: Scanner,
    document: Document,
    reporter: Reporter,
    /// How much the scanner has read since it last moved on.
    reread: usize,
}

impl Stream {
    /// A stream that has had no text.
    pub fn new(start: Start) -> Self {
        Self {
            buffer: Buffer::default(),
            scanner: Scanner::new(start),
            document: Document::default(),
            reporter: Reporter {
                last_piece: 0,
                reported: 0,
                content: Trimmer::new(Channel::Content),
                reasoning: Trimmer::new(Channel::Reasoning),
                watch: None,
                events: Vec::new(),
            },
            reread: 0,
        }
    }

    /// All the text so far.
    pub fn text(&self) -> Text<'_> {
        self.buffer.text()
    }

    /// The pieces so far, and the attempts among [`Self::events`].
    pub fn document(&self) -> &Document {
        &self.document
    }

    /// What the last chunk, or the end, made certain.
    pub fn events(&self) -> &[Event] {
        &self.reporter.events
    }

    /// Takes the next chunk.
    #[inline]
    pub fn feed(&mut self, chunk: Text<'_>, rules: &Rules) {
        let old_length = self.text().len();
        self.buffer.push(chunk);
        self.reporter.events.clear();
        let rereadings = with_units!(self.buffer.text(), text => {
            self.reporter.follow(text, old_length, rules.format)
        });
        let backlog = self.text().len() - self.scanner.position();
        if rereadings.is_some_and(|times| self.reread <= times * backlog + FREE_REREADING) {
            self.advance(Goal::Certain, rules);
        }
    }

    /// Ends the response.
    pub fn finish(&mut self, rules: &Rules) {
        self.reporter.events.clear();
        self.advance(Goal::End, rules);
        let (length, pads_calls) = (self.text().len(), self.document.pieces.pads_calls);
        let Reporter { content, reasoning, events, .. } = &mut self.reporter;
        for (channel, trimmer) in [(Channel::Reasoning, reasoning), (Channel::Content, content)] {
            trimmer.finish(length, pads_calls, |range| events.push(Event::Text(channel, range)));
        }
    }

    fn advance(&mut self, goal: Goal, rules: &Rules) {
        let Self { buffer, scanner, document, reporter, .. } = self;
        let (start, retractions) = (scanner.position(), scanner.retractions);
        document.tape.clear();
        document.attempts.clear();
        let is_draft = scanner.advance(Input::from(buffer.text()), goal, rules, document);
        let open = is_draft.and_then(|is_draft| Some((document.attempts.pop()?, is_draft)));
        if scanner.retractions != retractions {
            (reporter.last_piece, reporter.reported, reporter.watch) = (0, 0, None);
            reporter.content = Trimmer::new(Channel::Content);
            reporter.events.push(Event::Retract);
        }
        with_units!(buffer.text(), text => reporter.report(text, rules.format, document, open));
        let is_stuck = self.scanner.position() == start;
        self.reread = if is_stuck { self.reread + self.text().len() - start } else { 0 };
    }
}

impl Reporter {
    /// Follows the open call through the text from `old_length` on. Unless that shows it to be
    /// still open, this gives how many rereadings are worth it.
    #[inline]
    fn follow<U: Unit>(&mut self, text: &[U], old_length: usize, format: &Format) -> Option<usize> {
        if let Some(watch) = &mut self.watch
            && let Some((certain_end, may_have_ended)) = watch.follow(text, format)
        {
            watch.show(certain_end, &mut self.events);
            may_have_ended.then_some(())?;
        }
        let closes = |unit: &U| matches!(unit.byte(), b'>' | b']' | b'}' | b')');
        Some(if text[old_length..].iter().any(closes) { REREADINGS_AT_CLOSER } else { REREADINGS })
    }

    /// Makes events of what a scan has added to `document`, and of the call that it left `open`.
    #[inline]
    fn report<U: Unit>(
        &mut self,
        text: &[U],
        format: &Format,
        document: &Document,
        open: Option<(Attempt, bool)>,
    ) {
        for (number, attempt) in document.attempts.iter().enumerate() {
            self.report_text(text, document, attempt.span.start);
            self.catch_up(text, format, document, attempt, false);
            self.watch = None;
            self.events.push(Event::Attempt(number));
        }
        self.report_text(text, document, text.len());
        if let Some((attempt, is_draft)) = open {
            self.catch_up(text, format, document, &attempt, is_draft);
            if let Some(watch) = &mut self.watch
                && let Some((end, _)) = watch.follow(text, format)
            {
                watch.show(end, &mut self.events);
            }
        }
    }

    /// Reports the new content and reasoning that start before offset `end`.
    #[inline]
    fn report_text<U: Unit>(&mut self, text: &[U], document: &Document, end: usize) {
        let pieces = document.pieces.list.iter().enumerate().skip(self.last_piece);
        for (number, piece) in pieces.take_while(|(_, piece)| piece.start < end) {
            self.last_piece = number;
            let (PieceKind::Text(channel), true) = (piece.kind, piece.end > self.reported) else {
                continue;
            };
            self.watch.take_if(|watch| watch.call_start < piece.end);
            let new = piece.start.max(std::mem::replace(&mut self.reported, piece.end))..piece.end;
            let trimmer =
                if channel == Channel::Content { &mut self.content } else { &mut self.reasoning };
            trimmer.push(text, new, |range| self.events.push(Event::Text(channel, range)));
        }
    }

    /// Brings the watch and its events up to what the grammar has read of `attempt`.
    fn catch_up<U: Unit>(
        &mut self,
        text: &[U],
        format: &Format,
        document: &Document,
        attempt: &Attempt,
        is_draft: bool,
    ) {
        let (call_start, form) = (attempt.span.start, attempt.form);
        self.watch.take_if(|watch| {
            (watch.call_start, watch.is_draft, watch.form) != (call_start, is_draft, form)
        });
        let is_new = self.watch.is_none();
        let watch = self.watch.get_or_insert_with(|| Watch {
            call_start,
            form,
            name: Word::new(),
            is_draft,
            shown: None,
            follower: Follower::Idle,
        });
        let name =
            attempt.name_text(&document.tape, U::view(text)).with_utf8(|name| Word::from(name));
        if !is_draft && (is_new || watch.name != name) {
            watch.name.clone_from(&name);
            self.events.push(Event::Name(name));
        }
        let Some(arguments) = attempt.arguments_span.clone().filter(|span| span.start < text.len())
        else {
            return;
        };
        if watch.shown.is_none() {
            watch.shown = Some(arguments.start);
            if form.is_some_and(|form| format.forms[form].body.is_raw()) {
                watch.follower = Follower::Raw;
            } else if b"{(".contains(&text[arguments.start].byte()) {
                watch.follower = Follower::Brackets(Skim::new(arguments.start, 0));
            }
        }
        watch.show(arguments.end, &mut self.events);
    }
}

impl Watch {
    /// How far the arguments certainly reach, and whether they may end there.
    #[inline]
    fn follow<U: Unit>(&mut self, text: &[U], format: &Format) -> Option<(usize, bool)> {
        let mut cursor = Cursor::new(text, self.shown?);
        match &mut self.follower {
            Follower::Idle => None,
            Follower::Brackets(skim) => {
                let end = loop {
                    match skim.next(&mut cursor, format, &format.forms[self.form?]) {
                        None => return Some((skim.at, false)),
                        Some(Token::Comma(_)) => {}
                        Some(Token::Balanced(at)) => break at + 1,
                        Some(Token::Marker(at)) => break at,
                        Some(Token::Unpaired(string)) => break string.start,
                    }
                };
                self.follower = Follower::Idle;
                Some((end, true))
            }
            Follower::Raw => {
                while format.content_markers.seek_candidate(&mut cursor) {
                    let is_marker = format.content_markers.sees(&mut cursor).is_some();
                    if is_marker || cursor.starved {
                        return Some((cursor.at, is_marker));
                    }
                    cursor.at += 1;
                }
                Some((text.len(), false))
            }
        }
    }

    /// Reports the arguments up to `end`.
    #[inline]
    fn show(&mut self, end: usize, events: &mut Vec<Event>) {
        if let Some(shown) = self.shown.filter(|&shown| shown < end) {
            self.shown = Some(end);
            if !self.is_draft {
                events.push(Event::Partial(shown..end));
            }
        }
    }
}
