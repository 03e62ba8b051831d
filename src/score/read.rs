//! Reads responses and ground truth in the shapes that users hold them in.
//!
//! Either can be text, a chat message, an exported result or a list of calls. Each becomes a
//! [`Document`], whose attempts are then scored, or copied into a [`Truth`].

use smallvec::SmallVec;

use super::{BadTruth, Call, Data, Method, Truth, Verdict, wildcard};
use crate::document::{Attempt, Document};
use crate::fault::{Cause, Status};
use crate::literal::{self, RepeatedKeys};
use crate::message::{self, Arguments, Part, Turn, Unreadable};
use crate::repair::Repairs;
use crate::tape::{Items, Tape, Value, View};
use crate::text::{Cursor, Input, Text, chars};
use crate::tools::Tools;
use crate::with_units;

impl<'a> Call<'a> {
    /// An attempt, whose values are on `tape` and may point into `source`.
    #[inline]
    pub fn of(attempt: &Attempt, tape: &'a Tape, source: Text<'a>) -> Self {
        let arguments = attempt.arguments.map(|index| tape.value(index, source));
        Self { name: attempt.name_text(tape, source), arguments, status: attempt.status() }
    }

    /// Every attempt of a document that was read from `source`.
    #[inline]
    pub fn all(document: &'a Document, source: Text<'a>) -> SmallVec<[Self; 4]> {
        let mut calls = SmallVec::new();
        for attempt in &document.attempts {
            calls.push(Self::of(attempt, &document.tape, source));
        }
        calls
    }
}

impl Method {
    /// Judges the attempts of a document that was read from `source`.
    #[inline]
    pub fn score_document(&self, truth: &Truth, document: &Document, source: Text) -> Verdict {
        self.score(truth, &Call::all(document, source))
    }
}

/// A parser, as far as scoring needs one.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    /// Parses a text into an empty document.
    pub parse: &'a dyn Fn(Input, &mut Document),
    /// The tools that calls must name.
    pub tools: Option<&'a dyn Tools>,
    /// The repairs that arguments given as JSON text may need.
    pub allowed: Repairs,
}

impl Reader<'_> {
    /// Makes `document` the attempts in any value but text. They point into no source.
    pub fn read_value(&self, value: Value, document: &mut Document) -> Result<(), Unreadable> {
        document.clear();
        let first = value.items().map_or(Some(value), |mut items| items.next());
        if first.and_then(message::speaker).is_some() {
            return self.add_turn(&message::read_turn(value)?, document);
        }
        match value.items().or_else(|| value.get("attempts")?.items()) {
            Some(items) => self.add_calls(items, document),
            None => self.add_call(value, document),
        }
    }

    fn add_calls(&self, items: Items, document: &mut Document) -> Result<(), Unreadable> {
        let add = |(at, item)| self.add_call(item, document).map_err(|error| error.within(at));
        items.enumerate().try_for_each(add)
    }

    /// Adds a call in one of the usual shapes, or a pair of a name and arguments.
    fn add_call(&self, value: Value, document: &mut Document) -> Result<(), Unreadable> {
        let pair =
            value.items().and_then(|mut items| match (items.next(), items.next(), items.len()) {
                (Some(name), Some(arguments), 0) => Some((name.text()?, arguments)),
                _ => None,
            });
        let Some((name, arguments)) = pair else {
            let call = message::read_call(value)?;
            let status = value.get("status").and_then(Value::text);
            let status = Status::ALL.into_iter().find(|known| status == Some(known.name().into()));
            self.add(call.name, call.arguments, status.and_then(cause_of), document);
            return Ok(());
        };
        let arguments = match arguments.view() {
            View::Null => Arguments::Absent,
            View::Str(text) => Arguments::Json(text),
            _ => Arguments::Value(arguments),
        };
        self.add(name, arguments, None, document);
        Ok(())
    }

    fn add(&self, name: Text, arguments: Arguments, known: Option<Cause>, document: &mut Document) {
        let (tape, mut attempt) = (&mut document.tape, Attempt::default());
        attempt.name = (!name.is_empty()).then(|| tape.push_text(name));
        let mut cause = attempt.name.is_none().then_some(Cause::MissingName);
        match arguments {
            Arguments::Absent => {}
            Arguments::Value(value) => attempt.arguments = Some(tape.push_value(value)),
            Arguments::Json(text) if first_mark(text).is_none() => {}
            Arguments::Json(text) => {
                let mut read = Tape::default();
                match read_json(text, &mut read) {
                    Ok((index, repairs)) => {
                        (attempt.arguments, attempt.repairs) =
                            (Some(tape.push_value(read.value(index, text))), repairs)
                    }
                    Err(fault) => cause = Some(fault),
                }
            }
            Arguments::One(key, value) => {
                let map = tape.open();
                tape.push_text(key.into());
                tape.push_value(value);
                tape.close_map(map, 1);
                attempt.arguments = Some(map);
            }
        }
        if attempt.arguments.take_if(|map| tape.value(*map, name).members().is_none()).is_some() {
            cause = cause.or(Some(Cause::NotAnObject));
        }
        attempt.fault = known.or(cause).map(|cause| cause.at(0));
        attempt.judge(tape, "".into(), self.allowed, self.tools);
        document.attempts.push(attempt);
    }

    fn add_turn(&self, turn: &Turn, document: &mut Document) -> Result<(), Unreadable> {
        for part in &turn.parts {
            match *part {
                Part::Reasoning(_) => {}
                Part::Call(call) => self.add(call.name, call.arguments, None, document),
                Part::EncodedCalls(text) => {
                    let mut tape = Tape::default();
                    match read_json(text, &mut tape).map(|(index, _)| tape.value(index, text)) {
                        Ok(value) => match value.items() {
                            Some(items) => self.add_calls(items, document)?,
                            None => self.add_call(value, document)?,
                        },
                        Err(cause) => self.add("".into(), Arguments::Absent, Some(cause), document),
                    }
                }
                Part::Content(text) => {
                    let mut parsed = Document::default();
                    (self.parse)(text.into(), &mut parsed);
                    for mut attempt in parsed.attempts {
                        let mut copy =
                            |index| document.tape.push_value(parsed.tape.value(index, text));
                        attempt.name = attempt.name.map(&mut copy);
                        attempt.arguments = attempt.arguments.map(&mut copy);
                        document.attempts.push(attempt);
                    }
                }
            }
        }
        Ok(())
    }

    /// Makes `truth` the ground truth in `value`. Only the preset `bfcl` reads `tools`. `document`
    /// is room to work in.
    pub fn read_truth<D: Data>(
        &self,
        method: &Method,
        value: Value,
        tools: Option<&D>,
        truth: &mut Truth,
        document: &mut Document,
    ) -> Result<(), BadTruth> {
        if let Some(text) = value.text() {
            return self.read_truth_text(method, text.into(), tools, truth, document);
        }
        if let Method::Bfcl { underscores } = *method {
            return truth.set_bfcl(underscores, |tape| Ok(tape.push_value(value)), tools);
        }
        if wildcard::is_any(value) {
            return truth.set_any(method);
        }
        // Tools give raw values their types. They do not say which calls can be expected.
        let read = Self { tools: None, ..*self }.read_value(value, document);
        read.map_err(|error| BadTruth(describe("expected", &error)))?;
        truth.set_calls(method, &Call::all(document, "".into()))
    }

    /// As [`Self::read_truth`], for JSON text or a reply in the parser's format.
    pub fn read_truth_text<D: Data>(
        &self,
        method: &Method,
        input: Input,
        tools: Option<&D>,
        truth: &mut Truth,
        document: &mut Document,
    ) -> Result<(), BadTruth> {
        let mut tape = Tape::default();
        let json = read_json(input.text, &mut tape).ok().filter(|(_, repairs)| repairs.is_empty());
        let not_json =
            || BadTruth("expected is text, but neither valid JSON nor a reply with calls".into());
        let problem = match json.map(|(index, _)| tape.value(index, input.text)) {
            Some(value) if matches!(value.view(), View::List(_) | View::Map(_) | View::Null) => {
                let Err(problem) = self.read_truth(method, value, tools, truth, document) else {
                    return Ok(());
                };
                Some(problem)
            }
            _ => seems_json(input.text).then(not_json),
        };
        if matches!(method, Method::Bfcl { .. }) {
            return Err(
                problem.unwrap_or_else(|| BadTruth("expected is text, but not valid JSON".into()))
            );
        }
        document.clear();
        (self.parse)(input, document);
        match problem {
            Some(problem) if document.attempts.is_empty() => Err(problem),
            _ => truth.set_calls(method, &Call::all(document, input.text)),
        }
    }
}

/// An error about the argument called `name`, as a sentence.
pub fn describe(name: &str, error: &Unreadable) -> String {
    let dot = if error.place.is_empty() { "" } else { "." };
    format!("{name}{dot}{} {}", error.place, error.problem)
}

/// The first two characters that are not white space.
fn marks(text: Text) -> [Option<char>; 2] {
    with_units!(text, units => {
        let mut marks = chars(units).filter_map(char::from_u32).filter(|char| !char.is_whitespace());
        [marks.next(), marks.next()]
    })
}

fn first_mark(text: Text) -> Option<char> {
    marks(text)[0]
}

/// Whether text that is not valid JSON was meant to be, or is missing altogether. To take it for
/// a reply with no call would reward silence.
fn seems_json(text: Text) -> bool {
    matches!(marks(text), [None | Some('{'), _] | [Some('['), Some('{' | '[' | '(') | None])
}

/// A cause that gives an attempt this status again.
fn cause_of(status: Status) -> Option<Cause> {
    Some(match status {
        Status::Ok => return None,
        Status::Truncated => Cause::Cut,
        Status::Malformed => Cause::Expected("a call"),
        Status::MissingName => Cause::MissingName,
        Status::BadArguments => Cause::NotAnObject,
        Status::UnknownTool => Cause::UnknownTool,
        Status::SchemaError => Cause::Schema("invalid arguments".into()),
        Status::TooDeep => Cause::TooDeep,
        Status::OutOfTurn => Cause::OutOfTurn,
    })
}

fn read_json(text: Text, tape: &mut Tape) -> Result<(usize, Repairs), Cause> {
    let read = with_units!(text, units => {
        literal::read_all(&mut Cursor::new(units, 0), 0, RepeatedKeys::Checked, tape)
    });
    read.map_err(|fault| fault.cause)
}
