//! Python's `==`, which both presets' originals use: `True`, `1` and `1.0` are all equal.

use super::keys::{self, Keys};
use super::scalars::numbers_agree;
use crate::tape::{Value, View};

fn without_bool(view: View) -> View {
    if let View::Bool(truth) = view { View::Int(truth.into()) } else { view }
}

/// Spells a key that is no string so that it equals no string. No UTF-8 has the first byte.
pub fn as_key(key: Value) -> Vec<u8> {
    let spelling = match without_bool(key.view()) {
        View::Int(number) => number.to_string().into(),
        View::Float(number) if number.fract() == 0.0 => format!("{:.0}", number + 0.0).into(),
        _ => keys::as_json(key),
    };
    [vec![0xFF], spelling].concat()
}

pub fn equal(one: Value, other: Value) -> bool {
    match (one.view(), other.view()) {
        (View::Str(one), View::Str(other)) => one == other,
        (View::Null, View::Null) => true,
        (View::List(one), View::List(other)) => {
            one.len() == other.len() && one.zip(other).all(|(one, other)| equal(one, other))
        }
        (View::Map(mut members), View::Map(_)) => {
            let mut others = Keys::new(Some(other), as_key);
            members.len() == others.len()
                && members
                    .all(|(key, value)| others.get(key).is_some_and(|other| equal(value, other)))
        }
        (one, other) => equal_numbers(one, other),
    }
}

pub fn equal_numbers(one: View, other: View) -> bool {
    numbers_agree(&without_bool(one), &without_bool(other), 0.0)
}
