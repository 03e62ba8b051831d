//! Tells which kind of header a conversation uses.
//!
//! One format can serve models that mark turns with special tokens, and others that use plain words
//! or tags. Among tokens a plain header is only text, and so is a token among plain headers.

use crate::format::{Format, TurnRole, is_plain_tag};
use crate::text::{Cursor, Marker, Unit};

/// Whether a header is like ` ASSISTANT:` or `<assistant>`, which anyone could write in a text.
pub(super) fn is_plain(header: &Marker) -> bool {
    let text = header.as_str();
    text.starts_with(' ') || (is_plain_tag(text) && !text.starts_with("</"))
}

/// Whether the turn that another's `header` starts can end only at a header that is a token. A
/// format can have both kinds, for different models.
pub(super) fn needs_token(header: &Marker, format: &Format) -> bool {
    let starts_plainly = header.as_str().split_inclusive('>').next().is_some_and(is_plain_tag);
    let is_own_token = |(it, role): &(Marker, TurnRole)| *role == TurnRole::Own && !is_plain(it);
    !(starts_plainly || is_start(header, format))
        && format.turn_markers.entries().iter().any(is_own_token)
}

fn is_start(header: &Marker, format: &Format) -> bool {
    let mut starts = format.members.iter().flat_map(|member| &member.turns.start);
    starts.any(|start| start == header.as_str())
}

/// Whether a `header` that ends at offset `end` starts a conversation, and shows nothing of how
/// its turns are marked. A tag directly after it that is no token, as Laguna's `<user>`, does.
pub(super) fn only_starts_text<U: Unit>(
    header: &Marker,
    text: &[U],
    end: usize,
    format: &Format,
) -> bool {
    let mut cursor = Cursor::new(text, end);
    let sees_tag = cursor.peek() == Some(b'<') && format.markers.sees(&mut cursor).is_none();
    is_start(header, format) && !sees_tag
}

/// The header of another's that ends at offset `end`.
pub(super) fn other_before<'f, U: Unit>(
    text: &[U],
    end: usize,
    format: &'f Format,
) -> Option<&'f Marker> {
    let mut headers = format.turn_markers.entries().iter();
    let cursor = Cursor::new(text, end);
    let found = headers
        .find(|(it, role)| *role == TurnRole::Other && cursor.start_of(it.as_str()).is_some());
    found.map(|(header, _)| header)
}

/// The header of another's that has ended a turn at offset `end`. It is before that offset, or
/// starts with the tag that closes the turn.
pub(super) fn other_at_turn_end<'f, U: Unit>(
    text: &[U],
    end: usize,
    format: &'f Format,
) -> Option<&'f Marker> {
    let mut tags = format.members.iter().flat_map(|member| &member.weak_end_of_turn);
    other_before(text, end, format).or_else(|| {
        let start = tags.find_map(|tag| Cursor::new(text, end).start_of(tag))?;
        let (header, role) = format.turn_markers.eat(&mut Cursor::new(text, start))?;
        (*role == TurnRole::Other).then_some(header)
    })
}
