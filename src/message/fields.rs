//! Looks into objects and lists, and names the place of an error on the way out.

use std::borrow::Cow;

use super::unreadable::Unreadable;
use crate::tape::{Value, View};
use crate::text::Text;

pub(super) type Result<T = ()> = std::result::Result<T, Unreadable>;

/// The members of an object that are not null, with their keys in UTF-8.
#[inline]
pub(super) fn present(object: Value<'_>) -> impl Iterator<Item = (Cow<'_, [u8]>, Value<'_>)> {
    let mut members = object.members();
    // A loop, since `flatten` and `filter_map` take three times as many instructions here.
    std::iter::from_fn(move || {
        loop {
            let (key, value) = members.as_mut()?.next()?;
            if let Some(key) = key.text().filter(|_| !value.is_null()) {
                return Some((key.to_utf8(), value));
            }
        }
    })
}

/// The values under `keys`, found in one pass. Inlined, the keys are compared as constants.
#[inline(always)]
pub(super) fn fields<'a, const N: usize>(
    object: Value<'a>,
    keys: [&str; N],
) -> [Option<Value<'a>>; N] {
    let mut found = [None; N];
    let Some(members) = object.members() else { return found };
    for (key, value) in members {
        if let Some(key) = key.text()
            && let Some(index) = keys.iter().position(|&wanted| key == wanted.into())
            && !value.is_null()
        {
            found[index] = Some(value);
        }
    }
    found
}

/// A role, type or status in UTF-8, to match on. Empty if it is absent or not text.
pub(super) fn label(value: Option<Value<'_>>) -> Cow<'_, [u8]> {
    value.and_then(Value::text).map_or_default(Text::to_utf8)
}

/// Whether `key` is one of `keys`.
pub(super) fn is_among(key: &[u8], keys: &[&str]) -> bool {
    keys.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(key))
}

/// Whether a value is a text, list or object with something in it.
pub(super) fn holds_something(value: Value) -> bool {
    match value.view() {
        View::Str(text) => !text.is_empty(),
        View::List(items) => items.len() > 0,
        View::Map(_) => present(value).next().is_some(),
        _ => false,
    }
}

/// Whether an object has something under one of OpenAI's keys for calls.
pub(super) fn has_calls(object: Value) -> bool {
    fields(object, ["tool_calls", "function_call"]).into_iter().flatten().any(holds_something)
}

/// Reads the value under `key`, if there is one.
pub(super) fn under<'a>(
    key: &str,
    value: Option<Value<'a>>,
    read: impl FnOnce(Value<'a>) -> Result,
) -> Result {
    value.map_or(Ok(()), read).map_err(|error| error.within(key))
}

/// Reads each item of a list, or else the value itself.
pub(super) fn each<'a>(value: Value<'a>, mut read: impl FnMut(Value<'a>) -> Result) -> Result {
    let Some(items) = value.items() else { return read(value) };
    items.enumerate().try_for_each(|(index, item)| read(item).map_err(|error| error.within(index)))
}
