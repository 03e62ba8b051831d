//! A shortcut for the message that servers send most: a dict in OpenAI's chat shape.
//!
//! Its strings are read where they are, with no copy on a tape. Anything else in it leaves the
//! whole message to [`crate::message`], and the tests hold the two ways to the same result.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;

use super::{strings, to_tape};
use crate::message::{Arguments, Call, Part, Turn};
use crate::tape::Tape;
use crate::text::Text;

type Str<'py> = Bound<'py, PyString>;

pub struct UsualMessage<'py> {
    pub content: Str<'py>,
    pub reasoning: Option<Str<'py>>,
    calls: SmallVec<[UsualCall<'py>; 3]>,
}

struct UsualCall<'py> {
    name: Str<'py>,
    /// JSON text, or a dict.
    arguments: Bound<'py, PyAny>,
    id: Option<Str<'py>>,
}

impl<'py> UsualMessage<'py> {
    #[inline]
    pub fn of(message: &Bound<'py, PyAny>) -> Option<Self> {
        let content = intern!(message.py(), "").clone();
        let mut usual = Self { content, reasoning: None, calls: SmallVec::new() };
        let mut is_assistants = false;
        each_member(message, |key, value| {
            match key {
                "role" => is_assistants = word(&value)? == "assistant",
                "content" => usual.content = string(value)?,
                "reasoning_content" | "reasoning" => {
                    // Servers repeat it under the older name.
                    let text = string(value)?;
                    let is_repeat = |earlier| strings::are_equal(earlier, &text);
                    usual.reasoning.as_ref().is_none_or(is_repeat).then_some(())?;
                    usual.reasoning = Some(text);
                }
                "tool_calls" => {
                    for call in value.cast_exact::<PyList>().ok()? {
                        usual.calls.push(read_call(&call)?);
                    }
                }
                "annotations" => value.cast_exact::<PyList>().ok()?.is_empty().then_some(())?,
                _ => return None,
            }
            Some(())
        })?;
        is_assistants.then_some(usual)
    }

    /// The turn. `tape` must be empty, and takes the arguments that are dicts.
    #[inline]
    pub fn turn<'a>(&'a self, tape: &'a mut Tape) -> PyResult<Turn<'a>> {
        for call in self.calls.iter().filter(|call| call.arguments.is_exact_instance_of::<PyDict>())
        {
            to_tape::push_message(&call.arguments, &to_tape::to_data, tape)?;
        }
        let mut turn = Turn { parts: Vec::with_capacity(2 + self.calls.len()), ..Turn::default() };
        if let Some(reasoning) = &self.reasoning {
            turn.push_text(Part::Reasoning, text(reasoning)?);
        }
        turn.push_text(Part::Content, text(&self.content)?);
        let mut next = 0;
        for UsualCall { name, arguments, id } in &self.calls {
            let arguments = if let Ok(json) = arguments.cast_exact() {
                Arguments::Json(text(json)?)
            } else {
                let value = tape.value(next, "".into());
                next = value.end();
                Arguments::Value(value)
            };
            let id = id.as_ref().map(text).transpose()?.filter(|id| !id.is_empty());
            turn.parts.push(Part::Call(Call { name: text(name)?, arguments, id }));
        }
        Ok(turn)
    }
}

#[inline]
fn read_call<'py>(call: &Bound<'py, PyAny>) -> Option<UsualCall<'py>> {
    let (mut name, mut arguments, mut id) = (None, None, None);
    each_member(call, |key, value| match key {
        "id" => string(value).map(|text| id = Some(text)),
        "type" => (word(&value)? == "function").then_some(()),
        "index" => Some(()),
        "function" => each_member(&value, |key, value| match key {
            "name" => string(value).map(|text| name = Some(text)),
            "arguments" => {
                let is_usual = value.is_exact_instance_of::<PyString>()
                    || value.is_exact_instance_of::<PyDict>();
                is_usual.then(|| arguments = Some(value))
            }
            _ => None,
        }),
        _ => None,
    })?;
    Some(UsualCall { name: name?, arguments: arguments?, id })
}

/// Gives `take` the members of a dict that are not `None`, as long as it takes them.
#[inline(always)]
fn each_member<'py>(
    object: &Bound<'py, PyAny>,
    mut take: impl FnMut(&str, Bound<'py, PyAny>) -> Option<()>,
) -> Option<()> {
    let dict = object.cast_exact::<PyDict>().ok()?;
    for (key, value) in dict.iter().take(dict.len()).filter(|(_, value)| !value.is_none()) {
        take(word(&key)?, value)?;
    }
    Some(())
}

#[inline]
fn string(value: Bound<PyAny>) -> Option<Str> {
    value.cast_into_exact().ok()
}

#[inline(always)]
fn text<'a>(string: &'a Str) -> PyResult<Text<'a>> {
    Ok(strings::input(string)?.text)
}

/// The text of a string. One that is not ASCII gives none of its text, and so is no known word.
#[inline(always)]
fn word<'a>(value: &'a Bound<PyAny>) -> Option<&'a str> {
    Some(strings::input(value.cast_exact().ok()?).ok()?.as_str)
}
