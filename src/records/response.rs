//! Finds the responses in a record's field. Messages go through [`crate::message`].

use std::borrow::Cow;

use smallvec::SmallVec;

use super::path::with_step;
use super::{FieldPath, Records, Row, Side, label, no_field};
use crate::fault::Status;
use crate::grammar::Finish;
use crate::message::{self, Arguments, Call, Joined, Part, Speaker, Turn, Unreadable};
use crate::scan::{Context, Start};
use crate::tape::{Items, Token, Value, View};
use crate::text::{Input, Text};

/// How the names of fields end that datasets store as JSON text.
const ENCODED_FIELDS: [&str; 6] =
    ["message", "messages", "conversation", "conversations", "call", "calls"];

const TEXTS_TO_LOOK_AT: usize = 20;
const NULL: &str = "null";

/// What the model said.
#[derive(Clone, Debug)]
pub enum Body<'a> {
    /// As it wrote it.
    Text(Input<'a>),
    /// As a server or a dataset has laid it out.
    Turn(Turn<'a>),
}

/// One response of a record.
#[derive(Clone, Debug)]
pub struct Response<'a> {
    /// Where it is in the record.
    pub path: Cow<'a, str>,
    /// What it is.
    pub body: Body<'a>,
    /// Why it ended, unless that is as for all responses.
    pub finish: Option<Finish>,
    /// Whether the model has had a turn before it.
    pub is_later_turn: bool,
    /// Which of the record's samples it belongs to. The turns of a conversation are one sample.
    pub sample: usize,
}

#[derive(Default)]
struct Found<'a> {
    responses: SmallVec<Response<'a>, 1>,
    samples: usize,
    missing: usize,
}

impl Records {
    /// Whether most of the first texts in the field are the JSON of messages with a turn of the
    /// model's. A model can write such a text itself, but not as a rule.
    pub fn has_encoded_messages(&mut self, field: FieldPath) -> bool {
        let mut texts = Vec::new();
        for row in &self.rows {
            field.visit(self.record(row), &mut |_, it| {
                let is_text = it.text().is_some_and(|text| !text.is_empty() && text != NULL.into());
                texts.extend(is_text.then(|| it.index()));
            });
        }
        texts.truncate(TEXTS_TO_LOOK_AT);
        let is_encoded =
            |&&index: &_| self.decoded_field(index).is_some_and(|it| has_turn(self.value(it)));
        2 * texts.iter().filter(is_encoded).count() > texts.len()
    }

    /// Looks up each record's field, and rejects those that lack it. If it `is_encoded`, or has such
    /// a name, its texts may be the JSON of messages.
    pub fn find_field(&mut self, field: FieldPath, is_encoded: bool) {
        let (mut found, mut paths) = (Vec::with_capacity(self.rows.len()), String::new());
        self.update(|records, row| {
            let start = found.len();
            let has_field = field.visit(records.record(row), &mut |path, value| {
                paths.push_str(path);
                found.push((value.index(), paths.len() - path.len()..paths.len()));
            });
            row.found = start..found.len();
            for (index, path) in &mut found[start..] {
                let path = &paths[path.clone()];
                if is_encoded && records.value(*index).text() == Some(NULL.into()) {
                    *index = records.tape.push(Token::Null);
                } else if is_encoded || ENCODED_FIELDS.iter().any(|name| path.ends_with(name)) {
                    let decoded = records.decoded_field(*index);
                    *index =
                        decoded.filter(|&it| is_parsed(records.value(it), path)).unwrap_or(*index);
                }
            }
            if has_field { Ok(()) } else { Err(no_field(field.0)) }
        });
        (self.found, self.paths) = (found, paths);
    }

    /// The value that a text is the JSON of, or the messages that it is Python's print of.
    fn decoded_field(&mut self, index: usize) -> Option<usize> {
        self.decoded(index).or_else(|| {
            let text = self.value(index).text()?.to_utf8().into_owned();
            self.append_printed(&text).ok().filter(|&it| has_roles(self.value(it)))
        })
    }

    /// Gives `work` the responses of each record, and rejects the record if either side fails.
    pub fn each(&mut self, mut work: impl FnMut(&Self, &Row, &[Response]) -> Result<(), String>) {
        self.update(|records, row| {
            records.with_responses(row, |records, it| work(records, row, it))
        });
    }

    /// Gives `work` the responses of one record, and counts them unless either side fails.
    #[inline]
    pub fn with_responses(
        &mut self,
        row: &Row,
        work: impl FnOnce(&Self, &[Response]) -> Result<(), String>,
    ) -> Result<(), String> {
        let mut found = Found::default();
        for (index, path) in &self.found[row.found.clone()] {
            found.add(self.value(*index), self.paths[path.clone()].into())?;
        }
        if let Some(reasons) = self.side(row, Side::Finish) {
            found.set_finish(reasons)?;
        }
        work(self, &found.responses)?;
        let (responses, missing) = (found.responses.len(), found.missing);
        let missing = missing.max(usize::from(responses == 0));
        drop(found);
        self.responses += responses;
        self.missing += missing;
        Ok(())
    }
}

impl<'a> Response<'a> {
    /// What is known of it, given what is `usual`. A prompt is about a conversation's first turn.
    #[inline]
    pub fn context(&self, usual: Context) -> Context {
        let start = if self.is_later_turn { Start::Unknown } else { usual.start };
        Context { start, finish: self.finish.unwrap_or(usual.finish) }
    }

    /// The text of the reply, unless calls have been taken out of it.
    pub fn text(&self) -> Option<Joined<'a>> {
        let is_text = |part: &Part| matches!(part, Part::Content(_) | Part::Reasoning(_));
        match &self.body {
            Body::Text(input) => Some(Joined::Borrowed(input.text)),
            Body::Turn(turn) => turn.parts.iter().all(is_text).then(|| turn.content()),
        }
    }
}

impl<'a> Found<'a> {
    fn push(&mut self, path: Cow<'a, str>, body: Body<'a>) {
        let sample = self.samples;
        let is_later_turn = self.responses.last().is_some_and(|last| last.sample == sample);
        self.responses.push(Response { path, body, finish: None, is_later_turn, sample });
    }

    fn add(&mut self, value: Value<'a>, path: Cow<'a, str>) -> Result<(), String> {
        let is_map = |item: Value| item.members().is_some();
        match value.view() {
            View::Str(text) => self.push(path, Body::Text(input(text))),
            View::List(items) if let Some(turn) = bare_calls(items.clone(), &path) => {
                self.push(path, Body::Turn(turn));
            }
            View::List(items) if !items.clone().all(is_map) => {
                let mut add = |(at, item)| self.add(item, step(&path, at).into());
                return items.enumerate().try_for_each(&mut add);
            }
            View::List(items) if items.len() == 0 => self.missing += 1,
            _ if value.is_missing() => self.missing += 1,
            View::List(_) | View::Map(_) => return self.add_messages(value, &path),
            _ => return Err(format!("{path:?} is {}, not text or a message", label(value))),
        }
        self.samples += 1;
        Ok(())
    }

    fn add_messages(&mut self, value: Value<'a>, path: &str) -> Result<(), String> {
        let turns = message::read_turns(value).map_err(|error| explain(&error, path))?;
        // Where only the model speaks, its turns are samples for one prompt.
        let is_others = |item| message::speaker(item) == Some(Speaker::Other);
        let is_conversation = value.items().is_some_and(|mut items| items.any(is_others));
        let count = turns.len();
        // One message of someone else's is no sample: a `*` leads to those too.
        if count == 0 && message::speaker(value) != Some(Speaker::Other) {
            (self.missing, self.samples) = (self.missing + 1, self.samples + 1);
        }
        for (at, turn) in turns.into_iter().enumerate() {
            let path = match value.view() {
                View::List(_) => step(path, turn.index),
                _ if count > 1 => step(&step(path, "choices"), at),
                _ => path.into(),
            };
            self.push(path.into(), Body::Turn(turn));
            match self.responses.last_mut() {
                // Why a conversation ended says nothing of its earlier turns.
                Some(turn) if is_conversation && at + 1 < count => {
                    turn.finish = Some(Finish::Unknown);
                }
                _ => self.samples += 1,
            }
        }
        Ok(())
    }

    /// Takes one reason for all the samples, or a list with one for each. A conversation's is that
    /// of its last turn.
    fn set_finish(&mut self, reasons: Value) -> Result<(), String> {
        let read = |reason: Value| match label(reason) {
            _ if reason.is_null() => Ok(Finish::Unknown),
            name => Finish::named(&name).ok_or_else(|| {
                format!("the finish reason {name:?} is not \"stop\", \"length\" or the like")
            }),
        };
        let each: SmallVec<Finish, 8> = match reasons.items() {
            Some(items) => items.map(read).collect::<Result<_, _>>()?,
            None => smallvec::from_elem(read(reasons)?, self.samples),
        };
        if each.len() != self.samples && !self.responses.is_empty() {
            let (reasons, samples) = (each.len(), self.samples);
            return Err(format!("there are {reasons} finish reasons for {samples} responses"));
        }
        for turns in self.responses.chunk_by_mut(|one, next| one.sample == next.sample) {
            let last = turns.last_mut().expect("a chunk is not empty");
            last.finish = Some(each[last.sample]);
        }
        Ok(())
    }
}

/// `text`, ready for the fastest reader if it has no lone surrogate.
#[inline]
pub(super) fn input(text: Text) -> Input {
    match text {
        Text::Utf8(bytes) if let Ok(text) = simdutf8::basic::from_utf8(bytes) => text.into(),
        _ => text.into(),
    }
}

fn step(path: &str, step: impl std::fmt::Display) -> String {
    with_step(&mut path.to_owned(), step, |path| path.clone())
}

fn explain(error: &Unreadable, path: &str) -> String {
    match (path, &*error.place) {
        ("", "") => format!("the record {}", error.problem),
        (place, "") => format!("{place:?} {}", error.problem),
        (path, place) => format!("{:?} {}", step(path, place), error.problem),
    }
}

/// Whether a value is messages with roles, a completion or a response.
fn has_roles(value: Value) -> bool {
    let has_role =
        |it: Value| ["role", "from", "choices", "output"].iter().any(|key| it.get(key).is_some());
    value.items().map_or(has_role(value), |mut items| items.any(has_role))
}

/// Whether a value [`has_roles`], or is a list of blocks or items, and the model speaks in it.
fn has_turn(value: Value) -> bool {
    (has_roles(value) || (value.items().is_some() && message::starts_with_message(value)))
        && message::read_turns(value).is_ok_and(|turns| !turns.is_empty())
}

/// Whether the value at `path` is a message or a call, or a list of either.
fn is_parsed(value: Value, path: &str) -> bool {
    let first = value.items().map_or(Some(value), |mut items| items.next());
    let is_call = |it: Value| it.get("name").or(it.get("function")).is_some();
    message::starts_with_message(value) || (path.contains("call") && first.is_none_or(is_call))
}

/// A list of calls with no message around it, in the usual shapes or as BFCL's results have them:
/// `{name: JSON text}`. An empty list is that only in a field that would hold calls.
fn bare_calls<'a>(items: Items<'a>, path: &str) -> Option<Turn<'a>> {
    if items.len() == 0 && !(path == "result" || path.ends_with("calls")) {
        return None;
    }
    let keyed = |item: Value<'a>| {
        let (name, json) = item.members().filter(|members| members.len() == 1)?.next()?;
        let json = json.text().filter(|json| path == "result" && !json.is_empty())?;
        Some(Call::new(name.text()?, Arguments::Json(json), None))
    };
    let read = |item: Value<'a>| {
        // What `parse` wrote of a failed attempt is no call.
        let status = item.get("status").and_then(Value::text).and_then(Status::named);
        let has_failed = item.get("error").is_some_and(|error| !error.is_null())
            || status.is_some_and(|status| status != Status::Ok);
        item.members().filter(|_| !has_failed && message::speaker(item).is_none())?;
        message::read_call(item).ok().or_else(|| keyed(item)).map(Part::Call)
    };
    Some(Turn { parts: items.map(read).collect::<Option<_>>()?, ..Turn::default() })
}
