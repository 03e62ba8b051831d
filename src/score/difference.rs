//! Comparing two calls yields a *difference*: only a reason and the values concerned, which costs
//! next to nothing.

use std::mem::discriminant;

use super::Reason;
use super::keys::{self, Keys, Spell};
use crate::tape::{Value, View};

/// What is wrong with the arguments of a call. Values are known by their indices.
#[derive(Clone, Copy, Debug)]
pub(super) struct Difference {
    pub reason: Reason,
    pub expected: Option<usize>,
    /// The given value or, if `missing_key` is set, the map that lacks it.
    pub given: Option<usize>,
    /// It is on the truth's tape, as `expected` is.
    pub missing_key: Option<usize>,
    /// Whether `expected` is a list of acceptable values.
    pub lists_values: bool,
    /// What a preset has to add.
    pub note: Option<&'static str>,
}

impl Difference {
    pub fn of(reason: Reason, expected: Option<Value>, given: Option<Value>) -> Self {
        let (expected, given) = (expected.map(Value::index), given.map(Value::index));
        Self { reason, expected, given, missing_key: None, lists_values: false, note: None }
    }

    pub fn wrong(reason: Reason, expected: Value, given: Value) -> Self {
        Self::of(reason, Some(expected), Some(given))
    }

    /// Two values that differ, in their types or else in themselves.
    pub fn between(expected: Value, given: Value) -> Self {
        let is_same = have_same_type(&expected.view(), &given.view());
        Self::wrong(if is_same { Reason::WrongValue } else { Reason::WrongType }, expected, given)
    }

    pub fn missing(map: Option<Value>, key: Value, expected: Option<Value>) -> Self {
        Self { missing_key: Some(key.index()), ..Self::of(Reason::MissingArgument, expected, map) }
    }

    pub fn extra(given: Value) -> Self {
        Self::of(Reason::ExtraArgument, None, Some(given))
    }

    /// The first key of the map `given` that `expected` lacks.
    pub fn first_extra(
        expected: Option<Value>,
        given: Option<Value>,
        spell: Spell,
    ) -> Option<Self> {
        let mut known = Keys::new(expected, spell);
        let (_, value) = keys::members(given).find(|&(key, _)| known.get(key).is_none())?;
        Some(Self::extra(value))
    }

    /// Says that the expected value is a list of acceptable ones.
    pub fn among(self) -> Self {
        Self { lists_values: true, ..self }
    }

    pub fn noting(self, note: &'static str) -> Self {
        Self { note: Some(note), ..self }
    }

    /// Whether `value` itself, rather than something in it, has the wrong type.
    pub fn is_wrong_type_of(&self, value: Value) -> bool {
        self.reason == Reason::WrongType && self.given == Some(value.index())
    }

    /// Replaces `first`, unless its reason comes no later.
    pub fn keep_if_first(self, first: &mut Option<Self>) {
        if first.as_ref().is_none_or(|first| self.reason < first.reason) {
            *first = Some(self);
        }
    }
}

/// Whether two values have the same one of JSON's types.
fn have_same_type(one: &View, other: &View) -> bool {
    let is_number = |view: &View| matches!(view, View::Int(_) | View::BigInt(_) | View::Float(_));
    discriminant(one) == discriminant(other) || (is_number(one) && is_number(other))
}
