//! Notices a whole conversation that was read as one reply.

use memchr::memmem::Finder;

use crate::document::{Document, PieceKind};
use crate::format::Format;
use crate::text::Input;

/// What starts a further turn of the model's, with its special tokens and without them.
pub(super) struct Headers<'f> {
    whole: Vec<Finder<'f>>,
    stripped: Vec<Finder<'f>>,
}

impl<'f> Headers<'f> {
    pub(super) fn of(format: &'f Format) -> Self {
        let turns = &format.declaration.turns;
        let [whole, stripped] = [&turns.assistant, &turns.stripped_assistant]
            .map(|headers| headers.iter().map(Finder::new).collect());
        Self { whole, stripped }
    }

    /// Whether the text, which was parsed into `document` as one reply, has one.
    pub(super) fn are_in(&self, document: &Document, input: Input) -> bool {
        let text = input.as_str.as_bytes();
        let has = |headers: &[Finder], text| headers.iter().any(|it| it.find(text).is_some());
        // A whole header before the reply's end only starts another message of the same turn.
        let overrun = document.pieces.list.last().filter(|piece| piece.kind == PieceKind::Overrun);
        overrun.and_then(|piece| text.get(piece.start..)).is_some_and(|rest| has(&self.whole, rest))
            || has(&self.stripped, text)
    }
}
