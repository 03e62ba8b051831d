//! The error for a shape that is not understood.

use std::fmt;

use crate::tape::{Value, View};
use crate::text::Text;

/// What was not understood, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unreadable {
    /// The keys and indices that lead there, as in `2.tool_calls.0`. Empty for the value itself.
    pub place: String,
    /// What is there, and what should be. It reads on from the place: "is a number, not a call".
    pub problem: String,
}

impl Unreadable {
    #[cold]
    pub(super) fn new(problem: impl Into<String>) -> Self {
        Self { place: String::new(), problem: problem.into() }
    }

    /// `value` stands where `wanted` should.
    #[cold]
    pub(super) fn not(wanted: &str, value: Value) -> Self {
        Self::new(format!("is {}, not {wanted}", describe(value)))
    }

    /// The same error, seen from the container that has the value under `step`.
    #[cold]
    #[must_use]
    pub fn within(self, step: impl fmt::Display) -> Self {
        let dot = if self.place.is_empty() { "" } else { "." };
        Self { place: format!("{step}{dot}{}", self.place), ..self }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let place = if self.place.is_empty() { "the value" } else { &self.place };
        write!(out, "{place} {}", self.problem)
    }
}

impl std::error::Error for Unreadable {}

/// The start of the user's `text`, escaped so that it is safe to print.
pub(super) fn quote(text: Text) -> String {
    let start = text.slice(0..text.len().min(40)).to_utf8();
    format!("{:?}", String::from_utf8_lossy(&start))
}

fn describe(value: Value) -> String {
    match value.view() {
        View::Null => "null".into(),
        View::Bool(_) => "a truth value".into(),
        View::Int(_) | View::BigInt(_) | View::Float(_) => "a number".into(),
        View::Str(_) => "text".into(),
        View::List(_) => "a list".into(),
        View::Map(members) => {
            let keys = members.filter(|(_, value)| !value.is_null());
            let keys: Vec<_> = keys.filter_map(|(key, _)| key.text().map(quote)).take(6).collect();
            if keys.is_empty() {
                return "an empty object".into();
            }
            format!("an object with {}", keys.join(", "))
        }
    }
}
