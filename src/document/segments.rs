//! The structure of a response, as users see it. It is worked out only when it is asked for.

use std::ops::Range;

use super::{Channel, PieceKind, Pieces};
use crate::fault::Status;
use crate::text::{Unit, trim};

/// What a segment is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SegmentKind {
    /// A block of reasoning.
    Reasoning,
    /// What the model says.
    Content,
    /// An attempt.
    Attempt,
    /// A tool's output.
    ToolResponse,
    /// A marker that opens or closes nothing.
    Stray,
    /// What follows the end of the reply.
    Overrun,
}

impl SegmentKind {
    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::Reasoning,
        Self::Content,
        Self::Attempt,
        Self::ToolResponse,
        Self::Stray,
        Self::Overrun,
    ];

    /// The kind of an attempt with this status.
    #[inline]
    pub fn of_attempt(status: Status) -> Self {
        if status == Status::OutOfTurn { Self::Overrun } else { Self::Attempt }
    }

    /// The public name.
    pub fn name(self) -> &'static str {
        ["reasoning", "content", "attempt", "tool_response", "stray", "overrun"][self as usize]
    }
}

/// A part of a response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// What it is.
    pub kind: SegmentKind,
    /// Where it is, its own markers included.
    pub span: Range<usize>,
    /// Whether its opener is in the text.
    pub is_opened: bool,
    /// Whether its closer is.
    pub is_closed: bool,
}

/// The segments of `text`, given its pieces and the segments of its attempts.
pub fn segments<U: Unit>(
    text: &[U],
    pieces: &Pieces,
    attempts: impl Iterator<Item = Segment>,
) -> Vec<Segment> {
    // Attempts after the reply's end are a part of the overrun.
    let mut attempts = attempts.filter(|attempt| attempt.kind != SegmentKind::Overrun).peekable();
    let mut segments = Vec::<Segment>::new();
    for piece in &pieces.list {
        let comes_first = |attempt: &Segment| {
            attempt.span.start <= piece.start && piece.kind != PieceKind::ReasoningApart
        };
        segments.extend(std::iter::from_fn(|| attempts.next_if(comes_first)));
        let span = trim(text, piece.start..piece.end);
        let (kind, is_opened, is_closed) = match piece.kind {
            PieceKind::Text(Channel::Content) => (SegmentKind::Content, false, false),
            PieceKind::Text(Channel::Reasoning) | PieceKind::ReasoningApart => {
                (SegmentKind::Reasoning, false, false)
            }
            PieceKind::ReasoningOpener => (SegmentKind::Reasoning, true, false),
            PieceKind::ReasoningCloser => (SegmentKind::Reasoning, false, true),
            PieceKind::ToolResponse { is_closed } => (SegmentKind::ToolResponse, true, is_closed),
            PieceKind::Stray => (SegmentKind::Stray, false, false),
            PieceKind::Overrun => (SegmentKind::Overrun, false, false),
        };
        match segments.last_mut() {
            _ if span.is_empty() && piece.kind != PieceKind::ReasoningApart => {}
            Some(last)
                if [kind, last.kind] == [SegmentKind::Reasoning; 2]
                    && !is_opened
                    && !last.is_closed =>
            {
                (last.span.end, last.is_closed) = (span.end, is_closed);
            }
            _ => segments.push(Segment { kind, span, is_opened, is_closed }),
        }
    }
    segments.extend(attempts);
    segments
}
