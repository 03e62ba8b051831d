//! Growing text that is as narrow as its widest character allows.

use super::{Latin1, Text, Unit, chars};
use crate::with_units;

/// Owned text at one unit a character, so that offsets survive widening.
#[derive(Debug)]
pub enum Buffer {
    /// See [`Text::Latin1`].
    Latin1(Vec<Latin1>),
    /// See [`Text::Ucs2`].
    Ucs2(Vec<u16>),
    /// See [`Text::Ucs4`].
    Ucs4(Vec<u32>),
}

impl Default for Buffer {
    fn default() -> Self {
        Self::Latin1(Vec::new())
    }
}

impl Buffer {
    /// Everything pushed so far.
    #[inline]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Latin1(units) => Text::Latin1(units),
            Self::Ucs2(units) => Text::Ucs2(units),
            Self::Ucs4(units) => Text::Ucs4(units),
        }
    }

    /// Appends `text`.
    #[inline]
    pub fn push(&mut self, text: Text<'_>) {
        match (&mut *self, text) {
            (Self::Latin1(out), Text::Latin1(units)) => out.extend_from_slice(units),
            (Self::Ucs2(out), Text::Ucs2(units)) => out.extend_from_slice(units),
            (Self::Ucs4(out), Text::Ucs4(units)) => out.extend_from_slice(units),
            _ => with_units!(text, units => chars(units).for_each(|code| self.push_char(code))),
        }
    }

    fn push_char(&mut self, code: u32) {
        *self = match self {
            Self::Latin1(out) => {
                if Unit::push(out, code) {
                    return;
                }
                Self::Ucs2(out.iter().map(|unit| unit.0.into()).collect())
            }
            Self::Ucs2(out) => {
                if Unit::push(out, code) {
                    return;
                }
                Self::Ucs4(chars(out).collect())
            }
            Self::Ucs4(out) => return out.push(code),
        };
        self.push_char(code);
    }
}
