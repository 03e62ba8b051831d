//! Names the format of a response, by reading it as `auto` does.

use super::{Start, Transcript};
use crate::attempt::Attempt;
use crate::format::{AUTO, Format, Grammar, JSON, LLAMA3_JSON, Layout, Role};
use crate::grammar::Rules;
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};
use crate::value::{Arena, Node};

/// The format of the first call in `text`, or else the only format that has its markup.
pub fn detect_format<U: Unit>(text: &[U]) -> Option<&'static Format> {
    let layout = Layout::of(&AUTO);
    let found = Transcript::of(text, Start::Unknown, &Rules::new(layout), &mut Arena::default());
    let mut attempts = found.attempts.iter().filter(|attempt| attempt.tags < layout.calls.len());
    match attempts.clone().find(|attempt| attempt.is_whole()).or_else(|| attempts.next()) {
        Some(attempt) => Some(format_of(attempt, text, layout)),
        None => format_of_markup(text, layout),
    }
}

/// Tells apart the formats that `auto` reads with one frame.
fn format_of<U: Unit>(attempt: &Attempt<Node>, text: &[U], layout: &Layout) -> &'static Format {
    let tags = &layout.calls[attempt.tags];
    if tags.format.name == JSON.name && attempt.customs.contains(Repairs::PARAMETERS_KEY) {
        let is_bare = text.get(attempt.span.start).is_some_and(|unit| unit.byte() == b'{');
        return if is_bare { &LLAMA3_JSON } else { &JSON };
    }
    let has_closer =
        |close: &str| !close.is_empty() && Cursor::new(text, attempt.span.end).seek_marker(close);
    let closed_twin = layout.calls.iter().find(|twin| {
        tags.close.is_empty()
            && matches!(
                (tags.frame.grammar, twin.frame.grammar),
                (Grammar::Object, Grammar::Object)
            )
            && twin.open == tags.open
            && has_closer(&twin.close)
    });
    closed_twin.unwrap_or(tags).format
}

fn format_of_markup<U: Unit>(text: &[U], layout: &Layout) -> Option<&'static Format> {
    let mut cursor = Cursor::new(text, 0);
    std::iter::from_fn(|| layout.next_marker(&mut cursor)).find_map(|(_, marker)| {
        match marker.role {
            Role::ReasoningOpener(_) | Role::ReasoningCloser(_) | Role::SectionOpener => {
                marker.owner
            }
            Role::Opener(index)
                if matches!(layout.calls[index].frame.grammar, Grammar::Harmony) =>
            {
                marker.owner
            }
            _ => None,
        }
    })
}
