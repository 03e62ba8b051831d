//! What the prompt says about the start of the response.

use crate::format::{Format, Role};
use crate::text::{Cursor, Unit, trim};

/// Where a response starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Start {
    /// No prompt was given, so only a closing marker can show that reasoning was open.
    #[default]
    Unknown,
    /// Outside reasoning.
    Content,
    /// After reasoning that the prompt has closed.
    AfterReasoning,
    /// Inside this kind of reasoning.
    Reasoning(usize),
}

impl Start {
    /// Reads `prompt` backwards, as far as its last reasoning marker or turn token.
    pub fn after<U: Unit>(prompt: &[U], format: &Format) -> Self {
        for start in (0..prompt.len()).rev().filter(|&at| format.markers.may_start_with(prompt[at]))
        {
            let mut cursor = Cursor::new(prompt, start);
            let role = format.markers.eat(&mut cursor).map(|(_, meaning)| meaning.role);
            let is_last = || trim(prompt, cursor.at..prompt.len()).is_empty();
            match role {
                Some(Role::ReasoningOpener(kind)) => {
                    // A template puts the opener last, on its own line or after another token.
                    // Within a sentence, it is an instruction that mentions the tag.
                    let before = prompt[..start].last().map_or(b'\n', |unit| unit.byte());
                    if is_last() || b"\n>]".contains(&before) {
                        return Self::Reasoning(kind);
                    }
                }
                Some(Role::ReasoningCloser(_)) if is_last() => return Self::AfterReasoning,
                // With no opener of its own, reasoning starts with the turn. A template may write its
                // first words, as Apriel's does.
                Some(Role::OwnTurn)
                    if format.members.len() == 1 && format.declaration.message.is_none() =>
                {
                    let has_no_opener = format
                        .declaration
                        .reasoning
                        .first()
                        .is_some_and(|kind| kind.open.is_empty());
                    return if has_no_opener { Self::Unknown } else { Self::Content };
                }
                Some(Role::ReasoningCloser(_) | Role::OwnTurn | Role::Ignored) => break,
                Some(role) if role.ends_reply() => break,
                _ => {}
            }
        }
        Self::Content
    }
}
