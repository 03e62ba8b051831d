//! A scanned response: its attempts, and which parts of it are content and reasoning.

use std::ops::{ControlFlow, Range};

use smallvec::SmallVec;

use super::{Scanner, Sink, Start};
use crate::attempt::Attempt;
use crate::grammar::Rules;
use crate::text::{Unit, trim};
use crate::value::Builder;

/// The two kinds of text outside attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// What the model says.
    Content,
    /// What it thinks.
    Reasoning,
}

/// Where the content and the reasoning are. Their text is put together only on demand.
#[derive(Clone, Debug, Default)]
pub struct Pieces {
    ranges: SmallVec<[(Channel, Range<usize>); 4]>,
    /// See [`Scanner::pads_calls`].
    pub pads_calls: bool,
}

impl Pieces {
    /// Adds a piece.
    #[inline]
    pub fn push(&mut self, channel: Channel, range: Range<usize>) {
        match self.ranges.last_mut() {
            Some((last, joined)) if *last == channel && joined.end == range.start => {
                joined.end = range.end;
            }
            _ => self.ranges.push((channel, range)),
        }
    }

    /// Forgets every piece.
    pub fn clear(&mut self) {
        self.ranges.clear();
    }

    /// The length of a channel before it is trimmed.
    pub fn length(&self, channel: Channel) -> usize {
        self.ranges.iter().filter(|(of, _)| *of == channel).map(|(_, range)| range.len()).sum()
    }

    /// The ranges of `text` that make up a channel.
    pub fn ranges<U: Unit>(&self, channel: Channel, text: &[U]) -> SmallVec<[Range<usize>; 4]> {
        let mut ranges = SmallVec::new();
        let mut trimmer = Trimmer::new(channel);
        for (_, range) in self.ranges.iter().filter(|(of, _)| *of == channel) {
            trimmer.push(text, range.clone(), |range| ranges.push(range));
        }
        trimmer.finish(text.len(), self.pads_calls, |range| ranges.push(range));
        ranges
    }
}

/// Takes the template's white space off the two ends of a channel, piece by piece.
///
/// Only white space that touches markup goes, so a reply with no markup comes back as it is.
#[derive(Clone, Debug)]
pub struct Trimmer {
    channel: Channel,
    has_text: bool,
    /// White space that is kept only if text follows.
    held: SmallVec<[Range<usize>; 2]>,
    /// Whether there has been markup since the last text.
    touches_markup: bool,
    end: usize,
}

impl Trimmer {
    /// A trimmer that has seen nothing.
    pub fn new(channel: Channel) -> Self {
        // Reasoning always starts after an opener, even if that is in the prompt.
        let touches_markup = channel == Channel::Reasoning;
        Self { channel, has_text: false, held: SmallVec::new(), touches_markup, end: 0 }
    }

    /// Takes the next piece, and passes on what is certain to stay.
    #[inline]
    pub fn push<U: Unit>(
        &mut self,
        text: &[U],
        piece: Range<usize>,
        mut keep: impl FnMut(Range<usize>),
    ) {
        self.touches_markup |= piece.start != self.end;
        self.end = piece.end;
        let core = trim(text, piece.clone());
        if core.is_empty() {
            return self.hold(piece);
        }
        if !self.has_text && self.touches_markup {
            self.held.clear();
            keep(core.clone());
        } else {
            self.hold(piece.start..core.end);
            self.held.drain(..).for_each(keep);
        }
        (self.has_text, self.touches_markup) = (true, false);
        self.hold(core.end..piece.end);
    }

    #[inline]
    fn hold(&mut self, range: Range<usize>) {
        match self.held.last_mut() {
            _ if range.is_empty() => {}
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.held.push(range),
        }
    }

    /// Passes on the white space at the end, unless it is the template's.
    pub fn finish(&mut self, text_length: usize, pads_calls: bool, keep: impl FnMut(Range<usize>)) {
        let touches_markup = self.touches_markup || self.end != text_length;
        let is_padded = pads_calls || !self.has_text || self.channel == Channel::Reasoning;
        if !(touches_markup && is_padded) {
            self.held.drain(..).for_each(keep);
        }
    }
}

/// Everything found in one response.
#[derive(Debug)]
pub struct Transcript<V> {
    /// Every attempt, in order.
    pub attempts: SmallVec<[Attempt<V>; 2]>,
    /// The rest of the text.
    pub pieces: Pieces,
}

impl<V> Transcript<V> {
    /// Scans a whole response.
    #[inline(never)]
    pub fn of<U: Unit, B: Builder<Value = V>>(
        text: &[U],
        start: Start,
        rules: &Rules,
        builder: &mut B,
    ) -> Self {
        let mut transcript = Self { attempts: SmallVec::new(), pieces: Pieces::default() };
        let mut scanner = Scanner::new(start);
        scanner.advance(text, true, rules, builder, &mut transcript);
        transcript.pieces.pads_calls = scanner.pads_calls(rules);
        transcript
    }
}

impl<B: Builder> Sink<B> for Transcript<B::Value> {
    #[inline]
    fn text(&mut self, channel: Channel, range: Range<usize>) {
        self.pieces.push(channel, range);
    }

    #[inline]
    fn attempt(
        &mut self,
        attempt: &mut Attempt<B::Value>,
        _builder: &mut B,
        _is_certain: bool,
    ) -> ControlFlow<()> {
        self.attempts.push(attempt.take());
        ControlFlow::Continue(())
    }

    fn retract(&mut self) {
        self.attempts.clear();
        self.pieces.clear();
    }
}
