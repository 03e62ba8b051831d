//! A result as an assistant's message, for OpenAI's API or for a chat template.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::plain::{deep_copy, dict, strict_json};
use super::strings;
use super::tool_call::ToolCall;
use crate::fault::Status;

/// The message that OpenAI's API takes.
pub fn to_openai<'py>(
    py: Python<'py>,
    attempts: &[Py<ToolCall>],
    content: Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyDict>> {
    let mut numbers = 0..;
    let make_id = |_: &ToolCall| Ok(format!("call_{}", numbers.next().unwrap_or(0_usize)));
    let write =
        |arguments: &Bound<'py, PyAny>| Ok(PyString::new(py, &strict_json(arguments)?).into_any());
    let calls = tool_calls(py, attempts, make_id, write)?;
    let content = (calls.is_empty() || !content.is_empty()?).then_some(content);
    with_calls(dict!(py, "role": intern!(py, "assistant"), "content": content), calls)
}

/// The message that chat templates take.
pub fn to_message<'py>(
    py: Python<'py>,
    attempts: &[Py<ToolCall>],
    content: Bound<'py, PyString>,
    reasoning: Bound<'py, PyString>,
) -> PyResult<Bound<'py, PyDict>> {
    let message = dict!(py, "role": intern!(py, "assistant"), "content": content);
    if !reasoning.is_empty()? {
        message.set_item(intern!(py, "reasoning_content"), reasoning)?;
    }
    let mut serial = 0;
    let make_id = |call: &ToolCall| {
        serial += 1;
        short_id(py, call, serial)
    };
    with_calls(message, tool_calls(py, attempts, make_id, deep_copy)?)
}

/// Some templates take any message that has the key for one with calls.
fn with_calls<'py>(
    message: Bound<'py, PyDict>,
    calls: Bound<'py, PyList>,
) -> PyResult<Bound<'py, PyDict>> {
    if !calls.is_empty() {
        message.set_item(intern!(message.py(), "tool_calls"), calls)?;
    }
    Ok(message)
}

/// The calls in OpenAI's shape. One without an id gets the next from `make_id` that no other has.
fn tool_calls<'py>(
    py: Python<'py>,
    attempts: &[Py<ToolCall>],
    mut make_id: impl FnMut(&ToolCall) -> PyResult<String>,
    write: impl Fn(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyList>> {
    let calls = attempts.iter().map(Py::get).filter(|call| call.verdict() == Status::Ok);
    let own_id = |call: &ToolCall| {
        let id = call.id.as_ref()?.bind(py).cast::<PyString>().ok()?;
        strings::view(id).is_ok_and(|text| !text.is_empty()).then(|| id.clone())
    };
    let (list, mut written) = (PyList::empty(py), None::<HashSet<String>>);
    for call in calls.clone() {
        let id = loop {
            if let Some(id) = own_id(call) {
                break id;
            }
            let ids = || calls.clone().filter_map(own_id).map(|id| id.to_string()).collect();
            let id = make_id(call)?;
            if !written.get_or_insert_with(ids).contains(&id) {
                break strings::new(py, id.as_bytes())?;
            }
        };
        let function = dict!(py, "name": &call.name, "arguments": write(call.arguments.bind(py))?);
        list.append(dict!(py, "id": id, "type": intern!(py, "function"), "function": function))?;
    }
    Ok(list)
}

/// Nine letters and digits, as Mistral's templates demand. Templates match responses to calls by
/// id over a whole conversation, so it is a hash of the call: unlike a count, that differs from
/// turn to turn, and unlike a random one, it is the same in every run.
fn short_id(py: Python, call: &ToolCall, serial: usize) -> PyResult<String> {
    const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let (start, end) = call.span();
    let text = if start == end { call.arguments.bind(py).repr()? } else { call.raw(py)? };
    let (name, text) = (strings::view(call.name.bind(py))?, strings::view(&text)?);
    let mut hash = FixedState::default().hash_one((name.to_utf8(), text.to_utf8(), start, serial));
    let next = |_| {
        let digit = DIGITS[(hash % 62) as usize];
        hash /= 62;
        char::from(digit)
    };
    Ok((0..9).map(next).collect())
}
