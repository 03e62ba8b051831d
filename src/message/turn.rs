//! What the reader gives.

use super::call::Call;
use crate::grammar::Finish;
use crate::text::Text;

/// All that the model says before someone else speaks.
#[derive(Clone, Debug, Default)]
pub struct Turn<'a> {
    /// Where it starts in the list of messages; 0 if there was no list.
    pub index: usize,
    /// Its texts and calls, in order. No text is empty.
    pub parts: Vec<Part<'a>>,
    /// Why it ended, if the server says.
    pub finish: Finish,
}

/// A piece of a [`Turn`].
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// Text of the reply, which may still have calls and reasoning in the model's own markup.
    Content(Text<'a>),
    /// Reasoning that was set apart.
    Reasoning(Text<'a>),
    /// A call that was set apart.
    Call(Call<'a>),
    /// Text that should be the JSON of a call or of a list of calls, as ShareGPT keeps them.
    EncodedCalls(Text<'a>),
}

impl Part<'_> {
    /// Whether it holds a call, or several.
    pub fn is_call(&self) -> bool {
        matches!(self, Self::Call(_) | Self::EncodedCalls(_))
    }
}

impl<'a> Turn<'a> {
    /// Whether a call was set apart.
    pub fn has_calls(&self) -> bool {
        self.parts.iter().any(Part::is_call)
    }

    /// Adds `text` as the kind of part that `part` makes.
    #[inline]
    pub fn push_text(&mut self, part: fn(Text<'a>) -> Part<'a>, text: Text<'a>) {
        self.parts.extend((!text.is_empty()).then(|| part(text)));
    }
}
