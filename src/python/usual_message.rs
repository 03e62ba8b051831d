//! A shortcut for the message that servers send most: a dict in OpenAI's chat shape.
//!
//! Its strings are read where they are, with no copy on a tape. Anything else in it leaves the whole
//! message to [`crate::message`], and the tests hold the two ways to the same result.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;

use super::strings;
use crate::message::{Arguments, Call, Part, Turn};
use crate::text::Text;

type Str<'py> = Bound<'py, PyString>;

pub struct UsualMessage<'py> {
    pub content: Str<'py>,
    pub reasoning: Option<Str<'py>>,
    /// The name, the arguments' JSON and the id of each call.
    calls: SmallVec<[(Str<'py>, Str<'py>, Option<Str<'py>>); 4]>,
}

impl<'py> UsualMessage<'py> {
    #[inline]
    pub fn of(message: &Bound<'py, PyAny>) -> Option<Self> {
        let (mut content, mut reasoning, mut calls) = (None, None, SmallVec::new());
        let mut is_assistants = false;
        each_member(message, |key, value| {
            match key {
                b"role" => is_assistants = word(&value)? == b"assistant",
                b"content" => content = Some(string(value)?),
                b"reasoning_content" | b"reasoning" => {
                    // Servers repeat it under the older name.
                    let text = string(value)?;
                    let earlier = reasoning.replace(text.clone());
                    earlier
                        .is_none_or(|earlier| strings::are_equal(&earlier, &text))
                        .then_some(())?;
                }
                b"tool_calls" => {
                    for call in value.cast_exact::<PyList>().ok()? {
                        calls.push(read_call(&call)?);
                    }
                }
                b"annotations" => value.cast_exact::<PyList>().ok()?.is_empty().then_some(())?,
                _ => return None,
            }
            Some(())
        })?;
        let content = content.unwrap_or_else(|| intern!(message.py(), "").clone());
        is_assistants.then_some(Self { content, reasoning, calls })
    }

    #[inline]
    pub fn turn(&self) -> PyResult<Turn<'_>> {
        let mut turn = Turn { parts: Vec::with_capacity(2 + self.calls.len()), ..Turn::default() };
        if let Some(reasoning) = &self.reasoning {
            turn.push_text(Part::Reasoning, strings::view(reasoning)?);
        }
        turn.push_text(Part::Content, strings::view(&self.content)?);
        for (name, arguments, id) in &self.calls {
            turn.parts.push(Part::Call(Call {
                name: strings::view(name)?,
                arguments: Arguments::Json(strings::view(arguments)?),
                id: id.as_ref().map(strings::view).transpose()?.filter(|id| !id.is_empty()),
            }));
        }
        Ok(turn)
    }
}

#[inline]
fn read_call<'py>(call: &Bound<'py, PyAny>) -> Option<(Str<'py>, Str<'py>, Option<Str<'py>>)> {
    let (mut name, mut arguments, mut id) = (None, None, None);
    each_member(call, |key, value| match key {
        b"id" => string(value).map(|text| id = Some(text)),
        b"type" => (word(&value)? == b"function").then_some(()),
        b"index" => Some(()),
        b"function" => each_member(&value, |key, value| match key {
            b"name" => string(value).map(|text| name = Some(text)),
            b"arguments" => string(value).map(|text| arguments = Some(text)),
            _ => None,
        }),
        _ => None,
    })?;
    Some((name?, arguments?, id))
}

/// Gives `take` the members of a dict that are not `None`, as long as it takes them.
#[inline]
fn each_member<'py>(
    object: &Bound<'py, PyAny>,
    mut take: impl FnMut(&[u8], Bound<'py, PyAny>) -> Option<()>,
) -> Option<()> {
    let mut members = object.cast_exact::<PyDict>().ok()?.iter();
    members.try_for_each(
        |(key, value)| if value.is_none() { Some(()) } else { take(word(&key)?, value) },
    )
}

#[inline]
fn string(value: Bound<PyAny>) -> Option<Str> {
    value.cast_into_exact().ok()
}

/// The bytes of a string that has one for each character.
#[inline]
fn word<'a>(value: &'a Bound<PyAny>) -> Option<&'a [u8]> {
    match strings::view(value.cast_exact().ok()?).ok()? {
        Text::Latin1(units) => Some(bytemuck::cast_slice(units)),
        _ => None,
    }
}
