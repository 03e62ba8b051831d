//! What the prompt says about the start of the response.

use crate::format::{Layout, Reasoning, Role};
use crate::text::{Cursor, Unit, trim};

/// Where a response starts.
#[derive(Clone, Copy, Debug, Default)]
pub enum Start {
    /// No prompt was given, so only a closing marker can show that reasoning was open.
    #[default]
    Unknown,
    /// Outside reasoning.
    Content,
    /// Inside this reasoning.
    Reasoning(&'static Reasoning),
}

impl Start {
    /// Reads `prompt` backwards, as far as its last reasoning marker or turn token.
    pub fn after<U: Unit>(prompt: &[U], layout: &Layout) -> Self {
        let candidates =
            (0..prompt.len()).rev().filter(|&at| layout.may_start_marker(prompt[at].byte()));
        for start in candidates {
            let mut cursor = Cursor::new(prompt, start);
            match layout.eat_marker(&mut cursor).map(|marker| marker.role) {
                Some(Role::ReasoningOpener(open)) => {
                    // A template puts the opener last, on its own line or after another token.
                    // Within a sentence, it is an instruction that mentions the tag.
                    let before = prompt[..start].last().map_or(b'\n', |unit| unit.byte());
                    let is_last = trim(prompt, cursor.at..prompt.len()).is_empty();
                    if is_last || b"\n>]".contains(&before) {
                        return Self::Reasoning(open);
                    }
                }
                Some(Role::ReasoningCloser(_) | Role::Turn) => break,
                _ => {}
            }
        }
        Self::Content
    }
}
