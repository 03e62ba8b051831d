//! A text that may come in parts.

use crate::text::{Input, Text};

/// Texts put end to end. A single one is not copied.
#[derive(Clone, Debug)]
pub enum Joined<'a> {
    /// At most one text.
    Borrowed(Text<'a>),
    /// Several, as UTF-8 in which lone surrogates are allowed.
    Owned(Vec<u8>),
}

impl Default for Joined<'_> {
    fn default() -> Self {
        Self::Borrowed("".into())
    }
}

impl<'a> Joined<'a> {
    /// The whole text.
    #[inline]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Borrowed(text) => *text,
            Self::Owned(bytes) => Text::Utf8(bytes),
        }
    }

    /// The same, to be parsed.
    pub fn input(&self) -> Input<'_> {
        self.text().into()
    }

    #[inline]
    pub(super) fn push(&mut self, text: Text<'a>) {
        if self.text().is_empty() { *self = Self::Borrowed(text) } else { self.push_copy(text) }
    }

    pub(super) fn push_copy(&mut self, text: Text) {
        match self {
            Self::Owned(bytes) => bytes.extend_from_slice(&text.to_utf8()),
            Self::Borrowed(own) => *self = Self::Owned([own.to_utf8(), text.to_utf8()].concat()),
        }
    }
}
