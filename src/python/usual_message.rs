//! A shortcut for the message that servers send most: a dict in OpenAI's chat shape.
//!
//! Its strings are read where they are, with no copy on a tape. Anything else in it leaves the
//! whole message to [`crate::message`], and the tests hold the two ways to the same result.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;

use super::builder::{Builder, Scratch};
use super::containers::entries;
use super::instance::Draft;
use super::result::ParseResult;
use super::tool_call::ToolCall;
use super::tools::Validators;
use super::{strings, to_tape};
use crate::grammar::Rules;
use crate::literal::RepeatedKeys;
use crate::message::{self, Arguments, Call};
use crate::repair::Repairs;
use crate::scan::Start;
use crate::tape::Tape;
use crate::text::{Text, Unit};
use crate::with_units;

type Str<'py> = Bound<'py, PyString>;

/// Its texts are not empty.
#[derive(Default)]
pub struct UsualMessage<'py> {
    content: Option<Str<'py>>,
    reasoning: Option<Str<'py>>,
    calls: SmallVec<[UsualCall<'py>; 4]>,
}

struct UsualCall<'py> {
    name: Str<'py>,
    /// JSON text, or a dict.
    arguments: Bound<'py, PyAny>,
    id: Option<Str<'py>>,
}

impl<'py> UsualMessage<'py> {
    /// Fills in this empty message, if `message` is a usual one by these rules.
    #[inline]
    pub fn read(&mut self, message: &Bound<'py, PyAny>, calls_in_reasoning: bool) -> Option<()> {
        let mut is_assistants = false;
        for (key, value) in members(message)? {
            match strings::ascii(&key) {
                _ if value.is_none() => {}
                b"role" => is_assistants = strings::ascii(&value) == b"assistant",
                b"content" => self.content = text(value)?,
                b"reasoning_content" | b"reasoning" => {
                    let Some(text) = text(value)? else { continue };
                    // Servers repeat it under the older name.
                    let is_repeat = |earlier| strings::are_equal(earlier, &text);
                    self.reasoning.as_ref().is_none_or(is_repeat).then_some(())?;
                    self.reasoning = Some(text);
                }
                b"tool_calls" => {
                    for call in value.cast_exact::<PyList>().ok()? {
                        self.calls.push(UsualCall::read(&call)?);
                    }
                }
                b"annotations" => value.cast_exact::<PyList>().ok()?.is_empty().then_some(())?,
                _ => return None,
            }
        }
        (is_assistants && !(calls_in_reasoning && self.reasoning.is_some())).then_some(())
    }

    /// Parses it as [`message::Turn::parse`] would.
    #[inline]
    pub fn parse(
        &self,
        py: Python<'py>,
        start: Start,
        rules: &Rules,
        validators: Option<&Validators>,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let content = self.content.as_ref().unwrap_or_else(|| intern!(py, ""));
        let (mut draft, input) = (ParseResult::draft(content)?, strings::input(content)?);
        let result = &mut *draft;
        result.reasoning_apart = self.reasoning.clone().map(Bound::unbind);
        let start = message::begin(self.reasoning.is_some(), start, rules, &mut result.pieces);
        Scratch::with(|scratch| {
            if self.content.is_some() {
                result.read(content, start, rules, validators, scratch)?;
            }
            for (index, call) in self.calls.iter().enumerate() {
                let source = (content, input.text.len());
                let sound = validators.is_none().then(|| call.if_sound(source, rules, scratch));
                result.attempts.push(if let Some(sound) = sound.flatten() {
                    sound
                } else {
                    let rules = &message::rules_for_part(rules, index + 1 == self.calls.len());
                    let call = call.checked(source, rules, validators, scratch)?;
                    result.pieces.is_truncated |= message::is_cut(call.get().verdict(), rules);
                    call
                });
            }
            PyResult::Ok(())
        })?;
        Ok(draft.finish())
    }
}

impl<'py> UsualCall<'py> {
    #[inline(always)]
    fn read(call: &Bound<'py, PyAny>) -> Option<Self> {
        let (mut name, mut arguments, mut id) = (None, None, None);
        for (key, value) in members(call)? {
            match strings::ascii(&key) {
                _ if value.is_none() => {}
                b"id" => id = text(value)?,
                b"type" => (strings::ascii(&value) == b"function").then_some(())?,
                b"index" => {}
                b"function" => {
                    for (key, value) in members(&value)? {
                        match strings::ascii(&key) {
                            _ if value.is_none() => {}
                            b"name" => name = text(value)?,
                            b"arguments" => arguments = Some(value),
                            _ => return None,
                        }
                    }
                }
                _ => return None,
            }
        }
        let is_usual = |arguments: &Bound<PyAny>| {
            arguments.is_exact_instance_of::<PyString>()
                || arguments.is_exact_instance_of::<PyDict>()
        };
        Some(Self { name: name?, arguments: arguments.filter(is_usual)?, id })
    }

    /// The call at offset `at` of `content`, if it has just a JSON object and nothing is wrong.
    #[inline(always)]
    fn if_sound(
        &self,
        (content, at): (&Str<'py>, usize),
        rules: &Rules,
        scratch: &mut Scratch,
    ) -> Option<Py<ToolCall>> {
        let (py, mut repairs) = (content.py(), Repairs::empty());
        let json = strings::input(self.arguments.cast_exact().ok()?).ok()?;
        let (arguments, end) = with_units!(json.text, units => {
            units.first().filter(|unit| unit.byte() == b'{')?;
            scratch.read_object(py, (units, json.as_str), 0, RepeatedKeys::Checked, &mut repairs)?
        });
        let name = strings::input(&self.name).ok()?.text;
        (end == json.text.len() && rules.accepts(name, repairs)).then_some(())?;
        let call = || ToolCall::sound(self.name.clone(), arguments, repairs, content, at..at);
        let mut call = Draft::new(py, call)?;
        call.id = self.id.clone().map(|id| id.into_any().unbind());
        Some(call.finish().unbind())
    }

    /// The same, whatever is wrong with it.
    #[inline(never)]
    fn checked(
        &self,
        (content, at): (&Str<'py>, usize),
        rules: &Rules,
        validators: Option<&Validators>,
        Scratch { document, keys }: &mut Scratch,
    ) -> PyResult<Py<ToolCall>> {
        fn view<'a>(string: &'a Str) -> PyResult<Text<'a>> {
            Ok(strings::input(string)?.text)
        }
        let (py, mut tape) = (content.py(), Tape::default());
        // An object that could not be made has left its error.
        PyErr::take(py).map_or(Ok(()), Err)?;
        let arguments = if let Ok(json) = self.arguments.cast_exact() {
            Arguments::Json(view(json)?)
        } else {
            let index = to_tape::push_message(&self.arguments, &to_tape::to_data, &mut tape)?;
            Arguments::Value(tape.value(index, "".into()))
        };
        let id = self.id.as_ref().map(view).transpose()?;
        document.clear();
        Call { name: view(&self.name)?, arguments, id }.add_to(document, at, rules);
        let mut builder = Builder { py, keys, tape: &document.tape, source: "".into() };
        ToolCall::of(&document.attempts[0], &mut builder, validators, (content, 0))
    }
}

/// The members of a plain dict.
#[inline(always)]
fn members<'py>(
    object: &Bound<'py, PyAny>,
) -> Option<impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)>> {
    Some(entries(object.cast_exact().ok()?))
}

/// A plain string, with `None` for an empty one.
#[inline(always)]
#[expect(clippy::option_option, reason = "the outer one says whether it is usual")]
fn text(value: Bound<PyAny>) -> Option<Option<Str>> {
    let text = value.cast_into_exact().ok()?;
    Some((strings::length(&text) > 0).then_some(text))
}
