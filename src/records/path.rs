//! Dotted paths into a record.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use crate::tape::{Spacing, Value, View};
use crate::text::Text;

/// A path such as `choices.*.message`. The empty path is the record itself.
#[derive(Clone, Copy, Debug)]
pub struct FieldPath<'p>(pub &'p str);

/// Runs `visit` with one more step at the end of `path`.
pub(super) fn with_step<R>(
    path: &mut String,
    step: impl Display,
    visit: impl FnOnce(&mut String) -> R,
) -> R {
    let length = path.len();
    path.extend((length > 0).then_some('.'));
    write!(path, "{step}").expect("a string takes every write");
    let result = visit(path);
    path.truncate(length);
    result
}

impl FieldPath<'_> {
    /// Whether it can lead to several values.
    pub fn has_star(self) -> bool {
        self.0.split('.').any(|step| step == "*")
    }

    /// Gives `take` every value at this path, with the path that leads to it alone. The result
    /// says whether the record has the field, which it does if a `*` stands for no item at all.
    #[inline]
    pub fn visit<'a>(self, record: Value<'a>, take: &mut dyn FnMut(&str, Value<'a>)) -> bool {
        match record.get(self.0) {
            Some(value) if !matches!(self.0, "" | "*") => {
                take(self.0, value);
                true
            }
            _ => descend(record, self.0, &mut String::new(), take),
        }
    }
}

fn descend<'a>(
    value: Value<'a>,
    rest: &str,
    path: &mut String,
    take: &mut dyn FnMut(&str, Value<'a>),
) -> bool {
    if rest.is_empty() {
        take(path, value);
        return true;
    }
    // A key may have dots of its own, as flattened records' keys do.
    let (step, rest) = match rest.split_once('.') {
        Some(split) if value.get(rest).is_none() => split,
        _ => (rest, ""),
    };
    // A request that failed has null in place of all that it would have held.
    if value.is_null() && !path.is_empty() {
        return descend(value, "", path, take);
    }
    let mut enter =
        |step: &dyn Display, child| with_step(path, step, |path| descend(child, rest, path, take));
    match (value.view(), step) {
        (View::List(items), "*") => {
            let is_empty = items.len() == 0;
            items.enumerate().fold(is_empty, |found, (at, item)| enter(&at, item) | found)
        }
        (View::List(mut items), _) => {
            let at = match step.strip_prefix('-') {
                Some(back) => back.parse().ok().and_then(|back| items.len().checked_sub(back)),
                None => step.parse().ok(),
            };
            at.is_some_and(|at| items.nth(at).is_some_and(|item| enter(&at, item)))
        }
        (View::Map(members), "*") => {
            members.fold(false, |found, (key, child)| enter(&label(key), child) | found)
        }
        _ => value.get(step).is_some_and(|child| enter(&step, child)),
    }
}

/// A key or a group as text. `7`, `7.0` and `"7"` are the same, as tables change ids' types.
pub fn label(value: Value<'_>) -> Cow<'_, str> {
    match value.view() {
        View::Str(Text::Utf8(bytes)) if let Ok(text) = str::from_utf8(bytes) => text.into(),
        View::Float(number) => number.to_string().into(),
        _ => value.to_json(Spacing::Spaced).into(),
    }
}
