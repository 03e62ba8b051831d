//! Expected values that stand for several.
//!
//! `{"$any": true}` is any value. `{"$one_of": [1, 2], "optional": true}` is one of those listed,
//! and with `optional` its key may also be left out. Ground truth keeps them in this spelling,
//! with the marking key first, so one look tells them from other maps.

use super::BadTruth;
use crate::tape::{Items, Members, Spacing, Tape, Token, Value, View};

/// The key that marks "any value".
pub const ANY_KEY: &str = "$any";
/// The key of a list of acceptable values.
const ONE_OF_KEY: &str = "$one_of";
/// The key, beside [`ONE_OF_KEY`], that allows leaving the value out.
const OPTIONAL_KEY: &str = "optional";

pub enum Wildcard<'a> {
    Any,
    OneOf { values: Items<'a>, is_optional: bool },
}

impl<'a> Wildcard<'a> {
    /// The wildcard that a map of copied ground truth is, if it is one.
    #[inline]
    pub fn of(members: &Members<'a>) -> Option<Self> {
        let (key, value) = members.clone().next().filter(|_| members.len() <= 2)?;
        match key.text()? {
            key if key == ANY_KEY.into() => Some(Self::Any),
            key if key == ONE_OF_KEY.into() => {
                Some(Self::OneOf { values: value.items()?, is_optional: members.len() > 1 })
            }
            _ => None,
        }
    }

    /// The wildcard that a map of the user's spells, if any. A key with `null` counts as absent.
    pub fn read(map: Value<'a>) -> Result<Option<Self>, BadTruth> {
        let (mut any, mut values, mut optional, mut has_others) = (None, None, None, false);
        for (key, value) in map.members().into_iter().flatten() {
            match key.text() {
                _ if value.is_null() => {}
                Some(key) if key == ANY_KEY.into() => any = Some(value.view()),
                Some(key) if key == ONE_OF_KEY.into() => values = Some(value.view()),
                Some(key) if key == OPTIONAL_KEY.into() => optional = Some(value.view()),
                _ => has_others = true,
            }
        }
        match (any, values, optional, has_others) {
            (None, None, ..) => Ok(None),
            (Some(View::Bool(true)), None, None, false) => Ok(Some(Self::Any)),
            (None, Some(View::List(values)), optional @ (None | Some(View::Bool(_))), false)
                if values.len() > 0 || matches!(optional, Some(View::Bool(true))) =>
            {
                let is_optional = matches!(optional, Some(View::Bool(true)));
                Ok(Some(Self::OneOf { values, is_optional }))
            }
            _ => Err(BadTruth(format!(
                "{} is no wildcard: write {{\"{ANY_KEY}\": true}}, or {{\"{ONE_OF_KEY}\": [...]}} \
                 with at least one value and, if need be, \"{OPTIONAL_KEY}\": true",
                super::shorten::shorten(map.to_json(Spacing::Spaced))
            ))),
        }
    }
}

/// Whether a key is one that only a wildcard has.
#[inline]
pub fn is_mark(key: Value) -> bool {
    key.text().is_some_and(|key| key == ANY_KEY.into() || key == ONE_OF_KEY.into())
}

/// Whether a value of the user's spells "any".
pub fn is_any(value: Value) -> bool {
    matches!(Wildcard::read(value), Ok(Some(Wildcard::Any)))
}

/// Whether there is a wildcard in its one spelling anywhere in `value`.
#[inline]
pub fn is_inside(value: Value) -> bool {
    let (tape, source) = value.origin();
    let is_wildcard = |at| {
        tape.value(value.index() + at, source).members().as_ref().and_then(Wildcard::of).is_some()
    };
    value
        .tokens()
        .iter()
        .enumerate()
        .any(|(at, token)| matches!(token, Token::Map(1 | 2, _)) && is_wildcard(at))
}

/// Whether the key of this expected value may be left out.
pub fn may_be_absent(expected: Value) -> bool {
    match expected.view() {
        View::Null => true,
        View::Map(members) => match Wildcard::of(&members) {
            Some(Wildcard::OneOf { mut values, is_optional }) => {
                is_optional || values.any(may_be_absent)
            }
            _ => false,
        },
        _ => false,
    }
}

/// Copies an expected value to `tape`, with its wildcards checked and in their one spelling.
/// If there is one, `has_wildcards` is set.
pub fn copy(value: Value, has_wildcards: &mut bool, tape: &mut Tape) -> Result<usize, BadTruth> {
    let copy_list = |items: Items, has_wildcards: &mut bool, tape: &mut Tape| {
        let (index, count) = (tape.open(), items.len());
        for item in items {
            copy(item, has_wildcards, tape)?;
        }
        tape.close_list(index, count);
        Ok(index)
    };
    let members = match value.view() {
        View::List(items) => return copy_list(items, has_wildcards, tape),
        View::Map(members) => members,
        _ => return Ok(tape.push_value(value)),
    };
    let push_flag = |key: &str, tape: &mut Tape| {
        tape.push_text(key.into());
        tape.push(Token::Bool(true));
    };
    let (index, wildcard) = (tape.open(), Wildcard::read(value)?);
    *has_wildcards |= wildcard.is_some();
    let count = match wildcard {
        Some(Wildcard::Any) => {
            push_flag(ANY_KEY, tape);
            1
        }
        Some(Wildcard::OneOf { values, is_optional }) => {
            tape.push_text(ONE_OF_KEY.into());
            copy_list(values, has_wildcards, tape)?;
            if is_optional {
                push_flag(OPTIONAL_KEY, tape);
            }
            1 + usize::from(is_optional)
        }
        None => {
            // In a column of structs, the other rows get a wildcard's keys too, with `null`.
            let mut count = 0;
            for (key, value) in members.filter(|&(key, _)| !is_mark(key)) {
                tape.push_value(key);
                copy(value, has_wildcards, tape)?;
                count += 1;
            }
            count
        }
    };
    tape.close_map(index, count);
    Ok(index)
}
