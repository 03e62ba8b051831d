//! Streaming: a buffer, the same scanner, and a watch on the open call.
//!
//! While a call is open, the scanner cannot go on, and reading the call again for each chunk
//! would take quadratic time. So a cheap, resumable scan follows the arguments, and the grammar
//! runs again only when they may have ended. The watch decides when events come, never what the
//! result is.

use std::ops::{ControlFlow, Range};

use crate::attempt::Attempt;
use crate::format::{Grammar, Layout};
use crate::grammar::{Rules, Skim, Token};
use crate::scan::{Channel, Pieces, Scanner, Sink, Start, Trimmer};
use crate::text::{Buffer, Cursor, Text, Unit, Word};
use crate::value::{Arena, Node};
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
    /// A finished attempt. Its values are in [`Stream::arena`] until the next chunk.
    Attempt(Box<Attempt<Node>>),
    /// All attempts so far stood in reasoning.
    Retract,
}

/// How promising it is to run the scanner, as a number of times that it may read stuck text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prospect {
    None = 0,
    Possible = 6,
    Likely = 24,
}

/// Follows the arguments of the open call.
#[derive(Debug)]
struct Watch {
    call_start: usize,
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
    pieces: Pieces,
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
    arena: Arena,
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
            arena: Arena::default(),
            reporter: Reporter {
                pieces: Pieces::default(),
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

    /// The values of the attempts among [`Self::events`].
    pub fn arena(&self) -> &Arena {
        &self.arena
    }

    /// What the last chunk, or the end, made certain.
    pub fn events(&self) -> &[Event] {
        &self.reporter.events
    }

    /// Where the content and the reasoning are.
    pub fn pieces(&self) -> &Pieces {
        &self.reporter.pieces
    }

    /// Takes the next chunk.
    #[inline]
    pub fn feed(&mut self, chunk: Text<'_>, rules: &Rules) {
        let old_length = self.text().len();
        self.buffer.push(chunk);
        self.reporter.events.clear();
        let prospect = with_units!(self.buffer.text(), text => self.reporter.follow(text, old_length, rules.layout));
        let backlog = self.text().len() - self.scanner.position();
        if prospect != Prospect::None && self.reread <= prospect as usize * backlog + FREE_REREADING
        {
            self.advance(false, rules);
        }
    }

    /// Ends the response.
    pub fn finish(&mut self, rules: &Rules) {
        self.reporter.events.clear();
        self.advance(true, rules);
        let (length, pads_calls) = (self.text().len(), self.scanner.pads_calls(rules));
        let Reporter { pieces, content, reasoning, events, .. } = &mut self.reporter;
        pieces.pads_calls = pads_calls;
        for (channel, trimmer) in [(Channel::Reasoning, reasoning), (Channel::Content, content)] {
            trimmer.finish(length, pads_calls, |range| events.push(Event::Text(channel, range)));
        }
    }

    fn advance(&mut self, is_finished: bool, rules: &Rules) {
        let rules = Rules { locates_arguments: true, ..*rules };
        let start = self.scanner.position();
        self.arena.clear();
        with_units!(self.buffer.text(), text => {
            let mut sink = Reporting { reporter: &mut self.reporter, text, layout: rules.layout };
            self.scanner.advance(text, is_finished, &rules, &mut self.arena, &mut sink);
        });
        let is_stuck = self.scanner.position() == start;
        self.reread = if is_stuck { self.reread + self.text().len() - start } else { 0 };
    }
}

impl Reporter {
    /// Follows the open call through the text from `old_length` on.
    #[inline]
    fn follow<U: Unit>(&mut self, text: &[U], old_length: usize, layout: &Layout) -> Prospect {
        if let Some(watch) = &mut self.watch
            && let Some((certain_end, may_have_ended)) = watch.follow(text, layout)
        {
            watch.show(certain_end, &mut self.events);
            if !may_have_ended {
                return Prospect::None;
            }
        }
        let closes = |unit: &U| matches!(unit.byte(), b'>' | b']' | b'}' | b')');
        if text[old_length..].iter().any(closes) { Prospect::Likely } else { Prospect::Possible }
    }
}

impl Watch {
    /// How far the arguments certainly reach, and whether they may end there.
    #[inline]
    fn follow<U: Unit>(&mut self, text: &[U], layout: &Layout) -> Option<(usize, bool)> {
        let mut cursor = Cursor::new(text, self.shown?);
        match &mut self.follower {
            Follower::Idle => None,
            Follower::Brackets(skim) => {
                let end = loop {
                    match skim.next(&mut cursor, layout) {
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
                while layout.seek_candidate(&mut cursor) {
                    let is_marker = layout.sees_marker(&mut cursor).is_some();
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

/// The reporter, for the length of one scan.
struct Reporting<'r, U> {
    reporter: &'r mut Reporter,
    text: &'r [U],
    layout: &'r Layout,
}

impl<U: Unit> Reporting<'_, U> {
    /// Brings the watch and its events up to what the grammar has read of `attempt`.
    fn catch_up(&mut self, attempt: &Attempt<Node>, is_draft: bool, is_open: bool) {
        let Reporter { watch, events, .. } = &mut *self.reporter;
        let call_start = attempt.span.start;
        watch.take_if(|watch| watch.call_start != call_start || watch.is_draft != is_draft);
        let is_new = watch.is_none();
        let watch = watch.get_or_insert_with(|| Watch {
            call_start,
            name: Word::new(),
            is_draft,
            shown: None,
            follower: Follower::Idle,
        });
        if !is_draft && (is_new || watch.name != attempt.name) {
            watch.name.clone_from(&attempt.name);
            events.push(Event::Name(attempt.name.clone()));
        }
        let Some(arguments) =
            attempt.arguments_span.clone().filter(|span| span.start < self.text.len())
        else {
            return;
        };
        if watch.shown.is_none() {
            watch.shown = Some(arguments.start);
            watch.follower = match self.layout.calls[attempt.tags].frame.grammar {
                Grammar::Tagged(_) => Follower::Raw,
                grammar if b"{(".contains(&self.text[arguments.start].byte()) => {
                    Follower::Brackets(Skim::new(arguments.start, grammar, 0))
                }
                _ => Follower::Idle,
            };
        }
        watch.show(arguments.end, events);
        if is_open && let Some((end, _)) = watch.follow(self.text, self.layout) {
            watch.show(end, events);
        }
    }
}

impl<U: Unit> Sink<Arena> for Reporting<'_, U> {
    fn text(&mut self, channel: Channel, range: Range<usize>) {
        let Reporter { pieces, content, reasoning, events, watch } = &mut *self.reporter;
        watch.take_if(|watch| watch.call_start < range.end);
        pieces.push(channel, range.clone());
        let trimmer = if channel == Channel::Content { content } else { reasoning };
        trimmer.push(self.text, range, |range| events.push(Event::Text(channel, range)));
    }

    fn attempt(
        &mut self,
        attempt: &mut Attempt<Node>,
        _arena: &mut Arena,
        _is_certain: bool,
    ) -> ControlFlow<()> {
        self.catch_up(attempt, false, false);
        self.reporter.watch = None;
        self.reporter.events.push(Event::Attempt(Box::new(attempt.take())));
        ControlFlow::Continue(())
    }

    fn retract(&mut self) {
        self.reporter.pieces.clear();
        self.reporter.content = Trimmer::new(Channel::Content);
        self.reporter.events.push(Event::Retract);
    }

    fn unfinished(&mut self, attempt: &Attempt<Node>, is_draft: bool) {
        self.catch_up(attempt, is_draft, true);
    }
}
