//! A shortcut for the message that servers send most: a dict in OpenAI's chat shape.
//!
//! Its strings are read where they are, with no copy on a tape. Anything else in it leaves the
//! whole message to [`crate::message`], and the tests hold the two ways to the same result.

#![allow(unsafe_code)]

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;

use super::builder::{Builder, Scratch};
use super::containers::each_entry;
use super::instance::Unshared;
use super::result::ParseResult;
use super::tool_call::ToolCall;
use super::tools::Validators;
use super::{strings, to_tape};
use crate::grammar::Rules;
use crate::literal::RepeatedKeys;
use crate::message::{self, Apart, Arguments, Call};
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
    calls: SmallVec<UsualCall<'py>, 4>,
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
        let (mut is_assistants, mut calls) = (false, None);
        let take = |key: &Bound<PyAny>, value: &Bound<'py, PyAny>| {
            match strings::ascii(key) {
                _ if value.is_none() => {}
                key if key == b"role" => is_assistants = strings::ascii(value) == b"assistant",
                key if key == b"content" => self.content = text(value)?,
                key if key == b"reasoning_content" || key == b"reasoning" => {
                    match (text(value)?, &self.reasoning) {
                        // Servers repeat it under the older name.
                        (Some(text), Some(earlier)) => {
                            strings::are_equal(earlier, &text).then_some(())?;
                        }
                        (text, None) => self.reasoning = text,
                        (None, _) => {}
                    }
                }
                key if key == b"tool_calls" => {
                    calls = Some(value.cast_exact::<PyList>().ok()?.clone());
                }
                key if key == b"annotations" => {
                    value.cast_exact::<PyList>().ok()?.is_empty().then_some(())?;
                }
                _ => return None,
            }
            Some(())
        };
        // SAFETY: `take` only looks at strings and a length, and takes references.
        unsafe { each_entry(message, take) }?;
        if let Some(calls) = calls {
            for call in calls {
                self.calls.push(UsualCall::read(&call)?);
            }
        }
        (is_assistants && !(calls_in_reasoning && self.reasoning.is_some())).then_some(())
    }

    /// Parses it as [`message::Turn::parse`] would, and uses it up.
    #[inline]
    pub fn parse(
        &mut self,
        py: Python<'py>,
        start: Start,
        rules: &Rules,
        validators: Option<&Validators>,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let content = self.content.as_ref().unwrap_or_else(|| intern!(py, ""));
        let mut blank = ParseResult::blank(content)?;
        let result = &mut *blank;
        result.reasoning_apart = self.reasoning.take().map(Bound::unbind);
        let apart =
            Apart { reasoning: result.reasoning_apart.is_some(), calls: !self.calls.is_empty() };
        let start = message::begin(apart, start, rules, &mut result.pieces);
        Scratch::with(|scratch| {
            if self.content.is_some() {
                result.read(content, start, rules, validators, scratch)?;
            }
            let count = self.calls.len();
            for (index, call) in self.calls.iter_mut().enumerate() {
                let source = (content, strings::length(content));
                let sound = validators.is_none().then(|| call.if_sound(source, rules, scratch));
                result.attempts.push(if let Some(sound) = sound.flatten() {
                    sound
                } else {
                    let rules = &message::rules_for_part(rules, index + 1 == count);
                    let call = call.checked(source, rules, validators, scratch)?;
                    result.pieces.is_truncated |= message::is_cut(call.get().verdict(), rules);
                    call
                });
            }
            PyResult::Ok(())
        })?;
        Ok(blank.finish())
    }
}

impl<'py> UsualCall<'py> {
    #[inline]
    fn read(call: &Bound<'py, PyAny>) -> Option<Self> {
        let (mut name, mut arguments, mut id, mut function) = (None, None, None, None);
        // SAFETY: both closures only look at strings, and take references.
        unsafe {
            each_entry(call, |key, value| {
                match strings::ascii(key) {
                    _ if value.is_none() => {}
                    key if key == b"id" => id = text(value)?,
                    key if key == b"type" => (strings::ascii(value) == b"function").then_some(())?,
                    key if key == b"index" => {}
                    key if key == b"function" => function = Some(value.clone()),
                    _ => return None,
                }
                Some(())
            })?;
            each_entry(&function?, |key, value| {
                match strings::ascii(key) {
                    _ if value.is_none() => {}
                    key if key == b"name" => name = text(value)?,
                    key if key == b"arguments" => arguments = Some(value.clone()),
                    _ => return None,
                }
                Some(())
            })?;
        }
        let is_usual = |arguments: &Bound<PyAny>| {
            arguments.is_exact_instance_of::<PyString>()
                || arguments.is_exact_instance_of::<PyDict>()
        };
        Some(Self { name: name?, arguments: arguments.filter(is_usual)?, id })
    }

    /// The call at offset `at` of `content`, if it has just a JSON object and nothing is wrong.
    #[inline]
    fn if_sound(
        &mut self,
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
        let mut call = Unshared::new(py, call)?;
        call.id = self.id.take().map(|id| id.into_any().unbind());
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
        Call::new(view(&self.name)?, arguments, id).add_to(document, at, rules);
        let mut builder = Builder { py, keys, tape: &document.tape, source: "".into() };
        ToolCall::of(&document.attempts[0], &mut builder, validators, (content, 0))
    }
}

/// A plain string, with `None` for an empty one.
#[inline(always)]
#[expect(clippy::option_option, reason = "the outer one says whether it is usual")]
fn text<'py>(value: &Bound<'py, PyAny>) -> Option<Option<Str<'py>>> {
    let text = value.cast_exact().ok()?;
    Some((strings::length(text) > 0).then(|| text.clone()))
}
