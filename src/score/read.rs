//! Reads responses and ground truth in the shapes that users hold them in.
//!
//! Either can be text, a chat message, an exported result or a list of calls. Each becomes a
//! [`Document`], whose attempts are then scored, or copied into a [`Truth`].

use super::{BadTruth, Call, Data, Method, Truth, silence, wildcard};
use crate::document::Document;
use crate::fault::{Cause, Status};
use crate::grammar::Rules;
use crate::literal::{self, RepeatedKeys};
use crate::message::{self, Arguments, Joined, Unreadable};
use crate::repair::Repairs;
use crate::scan::{self, Start};
use crate::tape::{Tape, Value, View};
use crate::text::{Cursor, Input, Text, chars};
use crate::with_units;

/// Room for the JSON of a few calls, so that its tape need not grow.
const USUAL_TOKENS: usize = 40;

/// Makes `document` the attempts in any value but text, and gives the source of its tape.
pub fn read_value<'v>(
    value: Value<'v>,
    start: Start,
    rules: &Rules,
    document: &mut Document,
) -> Result<Joined<'v>, Unreadable> {
    if message::starts_with_message(value) {
        let turn = message::read_turn(value)?;
        let content = turn.content();
        turn.parse(content.input(), start, rules, document);
        return Ok(content);
    }
    document.clear();
    // An exported result says whether it was cut off before it had any content.
    let is_cut = value.get("truncated").is_some_and(|it| matches!(it.view(), View::Bool(true)));
    document.pieces.is_truncated =
        is_cut && value.get("content").and_then(Value::text).is_none_or(Text::is_empty);
    match value.items().or_else(|| value.get("attempts")?.items()) {
        Some(items) => items.enumerate().try_for_each(|(at, item)| {
            add_call(item, rules, document).map_err(|error| error.within(at))
        })?,
        None => add_call(value, rules, document)?,
    }
    Ok(Joined::default())
}

/// Adds a call in one of the usual shapes, or a pair of a name and arguments.
fn add_call(value: Value, rules: &Rules, document: &mut Document) -> Result<(), Unreadable> {
    as_pair(value).map_or_else(|| message::read_call(value), Ok)?.add_to(document, 0, rules);
    // An exported attempt that failed has only part of its arguments, which could look right.
    if let Some(status) = value.get("status").and_then(Value::text).and_then(Status::named)
        && let (Some(cause), Some(attempt)) = (cause_of(status), document.attempts.last_mut())
    {
        attempt.fault = Some(cause.at(0));
    }
    Ok(())
}

fn as_pair(value: Value<'_>) -> Option<message::Call<'_>> {
    let mut items = value.items().filter(|items| items.len() == 2)?;
    let (name, arguments) = (items.next()?.text()?, items.next()?);
    let arguments = arguments.text().map_or(Arguments::Value(arguments), Arguments::Json);
    Some(message::Call::new(name, arguments, None))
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

/// An error about the argument called `name`, as a sentence.
pub fn describe(name: &str, error: &Unreadable) -> String {
    let dot = if error.place.is_empty() { "" } else { "." };
    format!("{name}{dot}{} {}", error.place, error.problem)
}

/// Reads ground truth for one method.
pub struct Reader<'a, D> {
    method: Method,
    rules: Rules<'a>,
    listed: Option<&'a D>,
}

impl<'a, D: Data> Reader<'a, D> {
    /// `rules` are the parser's. `listed` are the tools as the user gave them, for the preset
    /// `bfcl`.
    pub fn new(method: Method, rules: &Rules<'a>, listed: Option<&'a D>) -> Self {
        // A parser is made strict, or told why a reply ended, to judge the model, not the dataset.
        let Rules { format, tools, calls_in_reasoning, .. } = *rules;
        let rules =
            Rules { tools, calls_in_reasoning, allowed: Repairs::all(), ..Rules::new(format) };
        Self { method, rules, listed }
    }

    /// Makes `truth` the ground truth in `value`. `document` is room to work in.
    pub fn read_truth(
        &self,
        value: Value,
        truth: &mut Truth,
        document: &mut Document,
    ) -> Result<(), BadTruth> {
        if let Some(text) = value.text() {
            return self.read_truth_text(text.into(), truth, document);
        }
        truth.copy_of(|tape| Ok::<_, BadTruth>(tape.push_value(value)))?;
        if self.read_copy(truth)? { Ok(()) } else { self.read_rare(value, truth, document) }
    }

    /// As [`Self::read_truth`], for the value that `push` adds to a tape. `spare` is room too.
    #[inline]
    pub fn read_pushed<E: From<BadTruth>>(
        &self,
        push: impl FnOnce(&mut Tape) -> Result<usize, E>,
        truth: &mut Truth,
        spare: &mut Tape,
        document: &mut Document,
    ) -> Result<(), E> {
        truth.copy_of(push)?;
        if truth.answer().text().is_none() && self.read_copy(truth)? {
            return Ok(());
        }
        truth.swap_tape(spare);
        let value = spare.value(0, "".into());
        Ok(match value.text() {
            Some(text) => self.read_truth_text(text.into(), truth, document),
            None => self.read_rare(value, truth, document),
        }?)
    }

    /// Reads the copy on the truth's own tape where it lies, as most can be, or else is false.
    fn read_copy(&self, truth: &mut Truth) -> Result<bool, BadTruth> {
        let Method::Bfcl { underscores } = self.method else { return Ok(truth.read_if_plain()) };
        truth.read_bfcl(underscores, self.listed).map(|()| true)
    }

    fn read_rare(
        &self,
        value: Value,
        truth: &mut Truth,
        document: &mut Document,
    ) -> Result<(), BadTruth> {
        if wildcard::is_any(value) {
            return truth.set_any(&self.method);
        }
        let source = read_value(value, Start::Unknown, &self.rules, document)
            .map_err(|error| BadTruth(describe("expected", &error)))?;
        self.copy_calls(document, source.input(), truth)
    }

    /// As [`Self::read_truth`], for JSON text or a reply in the parser's format.
    pub fn read_truth_text(
        &self,
        input: Input,
        truth: &mut Truth,
        document: &mut Document,
    ) -> Result<(), BadTruth> {
        let (text, mut tape) = (without_bom(input.text), Tape::with_capacity(USUAL_TOKENS, 0));
        let json = with_units!(text, units => {
            literal::read_all(&mut Cursor::new(units, 0), 0, RepeatedKeys::Checked, &mut tape)
        });
        let is_bfcl = matches!(self.method, Method::Bfcl { .. });
        let problem = match json.map(|(index, _)| tape.value(index, text)) {
            Ok(value) if is_bfcl || !is_bare_answer(value) => {
                match self.read_truth(value, truth, document) {
                    Ok(()) => return Ok(()),
                    Err(problem) => Some(problem),
                }
            }
            Err(fault) if is_bfcl || silence::seems_json(text) => Some(BadTruth(format!(
                "expected is text, but not valid JSON. {}",
                fault.message(b"")
            ))),
            _ => None,
        };
        scan::parse(input, Start::Unknown, &self.rules, document);
        match problem {
            Some(problem) if is_bfcl || document.attempts.is_empty() => Err(problem),
            _ => self.copy_calls(document, input, truth),
        }
    }

    /// Expects the calls of `document`, which was read from `input`.
    fn copy_calls(
        &self,
        document: &mut Document,
        input: Input,
        truth: &mut Truth,
    ) -> Result<(), BadTruth> {
        let source = input.text;
        if document.attempts.is_empty() {
            silence::check(input, document)?;
            return truth.set_calls(&self.method, &[]);
        }
        for (at, attempt) in document.attempts.iter().enumerate() {
            // Tools give raw values their types. They do not say which calls can be expected, nor
            // which notes a dataset may keep beside a call's arguments.
            let has_notes = attempt.form.is_none()
                && attempt
                    .fault
                    .as_ref()
                    .is_some_and(|it| matches!(it.cause, Cause::StrayArgument(_)));
            if attempt.status() != Status::UnknownTool
                && !has_notes
                && let Some(error) = attempt.error(&document.tape, source)
            {
                let status = attempt.status().name();
                return Err(BadTruth(format!("expected[{at}] is no call, but {status}. {error}")));
            }
        }
        truth.set_calls(&self.method, &Call::all(document, source))?;
        let mut forms = document.attempts.iter().filter_map(|attempt| attempt.form);
        truth.has_guessed_types = self.rules.tools.is_none()
            && forms.any(|form| self.rules.format.forms[form].body.is_raw());
        Ok(())
    }
}

fn without_bom(text: Text<'_>) -> Text<'_> {
    let has_bom = with_units!(text, units => chars(units).next()) == Some(0xFEFF);
    let width = if matches!(text, Text::Utf8(_)) { '\u{FEFF}'.len_utf8() } else { 1 };
    if has_bom { text.slice(width..text.len()) } else { text }
}

/// Whether JSON is only a reply such as `42`.
fn is_bare_answer(value: Value) -> bool {
    match value.view() {
        View::Bool(_) | View::Int(_) | View::BigInt(_) => true,
        // This is the JSON of a value that pandas lacks.
        View::Float(number) => !number.is_nan(),
        _ => false,
    }
}
