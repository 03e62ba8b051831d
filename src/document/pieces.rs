//! Where the text outside attempts is. Content and reasoning are put together only on demand.

use std::ops::Range;

use smallvec::SmallVec;

use crate::text::{Unit, trim};

/// The two kinds of text that a model writes outside calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// What it says.
    Content,
    /// What it thinks.
    Reasoning,
}

/// What a piece is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PieceKind {
    /// Text of this channel.
    Text(Channel),
    /// The marker before reasoning.
    ReasoningOpener,
    /// The marker after it.
    ReasoningCloser,
    /// Reasoning that a message keeps apart from its text. The piece is empty.
    ReasoningApart,
    /// A tool's output, with its opener, and its closer if it has one.
    ToolResponse {
        /// Whether it has its closer.
        is_closed: bool,
    },
    /// A marker that opens or closes nothing.
    Stray,
    /// What follows the end of the reply.
    Overrun,
}

/// A range of the response.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// What it is.
    pub kind: PieceKind,
    /// Where it starts.
    pub start: usize,
    /// Where it ends.
    pub end: usize,
}

/// All that is known of a response beside its attempts.
#[derive(Clone, Debug, Default)]
pub struct Pieces {
    /// In the order of the text.
    pub list: SmallVec<Piece, 4>,
    /// Whether white space between the content and the markup after it is the template's.
    pub pads_calls: bool,
    /// Whether the text was cut off.
    pub is_truncated: bool,
}

impl Pieces {
    /// Adds a piece. Text goes on the piece before it, if that is of its channel and touches it.
    #[inline]
    pub fn push(&mut self, kind: PieceKind, range: Range<usize>) {
        match self.list.last_mut() {
            Some(last)
                if matches!(kind, PieceKind::Text(_))
                    && (last.kind, last.end) == (kind, range.start) =>
            {
                last.end = range.end;
            }
            _ => self.list.push(Piece { kind, start: range.start, end: range.end }),
        }
    }

    /// Adds a piece as it is, unless it is empty.
    #[inline]
    pub fn add(&mut self, kind: PieceKind, Range { start, end }: Range<usize>) {
        if start < end {
            self.list.push(Piece { kind, start, end });
        }
    }

    /// Moves everything to `other`, which has no piece.
    #[inline]
    pub fn move_to(&mut self, other: &mut Self) {
        (other.pads_calls, other.is_truncated) = (self.pads_calls, self.is_truncated);
        if !self.list.is_empty() {
            other.list = std::mem::take(&mut self.list);
        }
    }

    /// Forgets every piece.
    #[inline]
    pub fn clear(&mut self) {
        self.list.clear();
    }

    /// Gives `keep` the ranges of `text` that make up a channel.
    #[inline]
    pub fn ranges<U: Unit>(
        &self,
        channel: Channel,
        text: &[U],
        mut keep: impl FnMut(Range<usize>),
    ) {
        let mut trimmer = Trimmer::new(channel);
        for piece in self.list.iter().filter(|piece| piece.kind == PieceKind::Text(channel)) {
            trimmer.push(text, piece.start..piece.end, &mut keep);
        }
        trimmer.finish(text.len(), self.pads_calls, keep);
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
    held: SmallVec<Range<usize>, 2>,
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
