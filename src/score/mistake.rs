//! Says where a response went wrong.
//!
//! Scoring keeps only a [`Difference`]. The path to its values, and the words, are found here when
//! they are asked for.

use std::fmt::{self, Write};

use super::difference::Difference;
use super::shorten::{MAX_SHOWN, shorten};
use super::wildcard::Wildcard;
use super::{Call, Reason, Truth, Verdict};
use crate::fault::Status;
use crate::tape::{Items, Spacing, Tape, Value, View};
use crate::text::Text;

/// A step down from a call's arguments.
#[derive(Clone, Copy, Debug)]
pub enum Step<'a> {
    /// To the value under this key.
    Key(Value<'a>),
    /// To this item of a list.
    Item(usize),
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let key = match self {
            Self::Key(key) => shorten(key.to_json(Spacing::Spaced)),
            Self::Item(at) => return write!(out, "[{at}]"),
        };
        let is_word = |key: &&str| {
            !key.is_empty() && key.chars().all(|char| char.is_alphanumeric() || char == '_')
        };
        match key.strip_prefix('"').and_then(|key| key.strip_suffix('"')).filter(is_word) {
            Some(word) => write!(out, ".{word}"),
            None => write!(out, "[{key}]"),
        }
    }
}

/// The fault that a verdict's reason stands for. It displays as the message.
#[derive(Clone, Debug)]
pub struct Mistake<'a> {
    /// What kind of fault it is.
    pub reason: Reason,
    /// The attempt concerned, and its index.
    pub attempt: Option<(usize, Call<'a>)>,
    /// The expected call concerned, and its index.
    pub wanted: Option<(usize, Call<'a>)>,
    /// The way from the arguments to the value that is wrong. It is empty for other faults.
    pub path: Vec<Step<'a>>,
    /// What was expected there.
    pub expected: Option<Value<'a>>,
    /// What was given there.
    pub given: Option<Value<'a>>,
    lists_values: bool,
    note: Option<&'static str>,
}

impl<'a> Mistake<'a> {
    pub(super) fn new(
        verdict: &Verdict,
        truth: &'a Truth,
        attempt: impl FnOnce(usize) -> Call<'a>,
        compare: impl FnOnce(usize, &Call<'a>) -> Option<Difference>,
    ) -> Self {
        let mut mistake = Self {
            reason: verdict.reason(),
            attempt: verdict.attempt().map(|at| (at, attempt(at))),
            wanted: verdict.blame.expected.map(|at| (at, truth.call(at))),
            path: Vec::new(),
            expected: None,
            given: None,
            lists_values: false,
            note: None,
        };
        if (Reason::MissingArgument..=Reason::WrongValue).contains(&mistake.reason)
            && let (Some((_, call)), Some((expected, _))) = (mistake.attempt, mistake.wanted)
            && let Some(difference) = compare(expected, &call)
        {
            let Difference { expected, given, missing_key, lists_values, note, .. } = difference;
            let mut path = Vec::new();
            let given =
                call.arguments.zip(given).map(|(all, index)| descend(all, index, &mut path));
            path.extend(missing_key.map(|key| Step::Key(truth.value(key))));
            let expected = expected.map(|index| truth.value(index));
            let given = given.filter(|_| missing_key.is_none());
            mistake = Self { path, expected, given, lists_values, note, ..mistake };
        }
        mistake
    }

    /// What it displays as.
    pub fn message(&self) -> String {
        let mut message = String::with_capacity(MAX_SHOWN);
        write!(message, "{self}").expect("a string takes every write");
        message
    }

    /// The tool concerned: the expected one where there is one, and else the one that was called.
    pub fn tool(&self) -> Option<Text<'a>> {
        self.wanted.or(self.attempt).map(|(_, call)| call.name)
    }

    /// What was expected at the path and what was given, in the words of the message.
    fn sides(&self) -> [String; 2] {
        let mut expected = match self.expected {
            None if self.reason == Reason::MissingArgument => "a value".into(),
            None => "nothing".into(),
            Some(value) => match value.items() {
                Some(values) if self.lists_values => describe_each(values),
                _ => describe(value),
            },
        };
        let mut given = self.given.map_or("nothing".into(), |value| value.to_json(Spacing::Spaced));
        // Long values that start alike are shown from shortly before where they differ.
        let alike =
            expected.bytes().zip(given.bytes()).take_while(|(one, other)| one == other).count();
        if alike > MAX_SHOWN * 3 / 4 && expected != given {
            let start = given.floor_char_boundary(alike - MAX_SHOWN / 4);
            expected.replace_range(..start, "…");
            given.replace_range(..start, "…");
        }
        [expected, given].map(shorten)
    }
}

impl fmt::Display for Mistake<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = |call: Option<(usize, Call)>| call.map(|(_, call)| quote(call.name));
        let got = fmt::from_fn(|out| out.write_str(&name(self.attempt).unwrap_or_default()));
        let wanted =
            fmt::from_fn(|out| out.write_str(name(self.wanted).as_deref().unwrap_or("any tool")));
        let Some((at, call)) = self.attempt else {
            return match self.wanted {
                Some((at, _)) if self.reason == Reason::MissingCall => {
                    write!(
                        out,
                        "calls: expected a call to {wanted} (expected[{at}]), got none for it"
                    )
                }
                _ => write!(out, "calls: expected a call to {wanted}, got no call"),
            };
        };
        write!(out, "calls[{at}]")?;
        match self.reason {
            Reason::UnwantedCall | Reason::FailedAttempt if call.status != Status::Ok => {
                let what = if self.reason == Reason::UnwantedCall { "no" } else { "a" };
                let tool = if call.name.is_empty() { String::new() } else { format!(" at {got}") };
                write!(
                    out,
                    ": expected {what} call, got a failed attempt{tool} ({})",
                    call.status.name()
                )
            }
            Reason::UnwantedCall => write!(out, ": expected no call, got one to {got}"),
            Reason::ExtraCall => write!(out, ": expected no further call, got one to {got}"),
            Reason::WrongTool => write!(out, ".name: expected {wanted}, got {got}"),
            Reason::WrongOrder => {
                let place = self.wanted.map_or(0, |(at, _)| at);
                write!(
                    out,
                    ": expected this call to {got} later (expected[{place}]), got it too early"
                )
            }
            _ => {
                out.write_str(".arguments")?;
                self.path.iter().try_for_each(|step| write!(out, "{step}"))?;
                let [expected, given] = self.sides();
                write!(out, ": expected {expected}, got {given}")?;
                self.note.map_or(Ok(()), |note| write!(out, " ({note})"))
            }
        }
    }
}

/// The value at index `target` inside `value`. The steps down to it are added to `path`.
fn descend<'a>(mut value: Value<'a>, target: usize, path: &mut Vec<Step<'a>>) -> Value<'a> {
    let holds = |inner: &Value| (inner.index()..inner.end()).contains(&target);
    loop {
        let next = match value.view() {
            View::List(items) => items
                .enumerate()
                .find(|(_, item)| holds(item))
                .map(|(at, item)| (Step::Item(at), item)),
            View::Map(mut members) => {
                members.find(|(_, inner)| holds(inner)).map(|(key, inner)| (Step::Key(key), inner))
            }
            _ => None,
        };
        let Some((step, inner)) = next else { return value };
        path.push(step);
        value = inner;
    }
}

fn describe(expected: Value) -> String {
    match expected.members().as_ref().and_then(Wildcard::of) {
        Some(Wildcard::Any) => "any value".into(),
        Some(Wildcard::OneOf { values, .. }) => describe_each(values),
        None => expected.to_json(Spacing::Spaced),
    }
}

fn describe_each(values: Items) -> String {
    if values.len() == 0 {
        return "nothing".into();
    }
    values.map(describe).collect::<Vec<_>>().join(" or ")
}

fn quote(text: Text) -> String {
    let mut tape = Tape::default();
    let index = tape.push_text(text);
    shorten(tape.value(index, text).to_json(Spacing::Spaced))
}
