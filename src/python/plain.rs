//! Results as plain dicts and lists. An export shares no mutable object with its result.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use super::result::ParseResult;
use super::tool_call::ToolCall;
use super::{strings, to_tape};
use crate::document::Channel;
use crate::fault::Status;
use crate::tape::{MAX_DEPTH, Spacing, Tape};

type Dict<'py> = Bound<'py, PyDict>;

/// A dict with these literal keys.
macro_rules! dict {
    ($py:expr, $($key:literal: $value:expr),+ $(,)?) => {{
        let dict = PyDict::new($py);
        $(dict.set_item(intern!($py, $key), $value)?;)+
        dict
    }};
}

/// Return JSON that every reader accepts: non-finite numbers as strings, lone surrogates escaped.
#[pyfunction]
pub fn strict_json(value: &Bound<PyAny>) -> PyResult<String> {
    let mut tape = Tape::default();
    let index = to_tape::push(value, &to_tape::refuse, &mut tape)?;
    Ok(tape.value(index, "".into()).to_json(Spacing::Spaced))
}

pub fn call_to_dict<'py>(py: Python<'py>, call: &ToolCall) -> PyResult<Dict<'py>> {
    let dict = dict!(py,
        "name": &call.name,
        "arguments": deep_copy(call.arguments.bind(py))?,
        "id": &call.id,
        "status": match call.verdict() {
            Status::Ok => intern!(py, "ok").clone(),
            status => PyString::new(py, status.name()),
        },
        "error": call.error(),
        "repairs": call.repairs.names().collect::<Vec<_>>(),
        "span": <[usize; 2]>::from(call.span()),
        "raw": call.raw(py)?,
    );
    if let Some(server) = &call.server {
        dict.set_item(intern!(py, "server"), server)?;
    }
    Ok(dict)
}

pub fn result_to_dict<'py>(py: Python<'py>, result: &ParseResult) -> PyResult<Dict<'py>> {
    let (calls, attempts) = (PyList::empty(py), PyList::empty(py));
    for attempt in result.attempts.iter().map(Py::get) {
        attempts.append(call_to_dict(py, attempt)?)?;
        if attempt.verdict() == Status::Ok {
            calls.append(call_to_dict(py, attempt)?)?;
        }
    }
    Ok(dict!(py,
        "calls": calls,
        "attempts": attempts,
        "content": result.text(py, Channel::Content)?,
        "reasoning": result.text(py, Channel::Reasoning)?,
        "truncated": result.truncated(),
    ))
}

/// The message that OpenAI's API takes.
pub fn to_openai<'py>(py: Python<'py>, result: &ParseResult) -> PyResult<Dict<'py>> {
    let mut numbers = 0..;
    let make_id = |_: &ToolCall| Ok(format!("call_{}", numbers.next().unwrap_or(0_usize)));
    let write =
        |arguments: &Bound<'py, PyAny>| Ok(PyString::new(py, &strict_json(arguments)?).into_any());
    let (calls, content) =
        (tool_calls(py, result, make_id, write)?, result.text(py, Channel::Content)?);
    let content = (calls.is_empty() || !content.is_empty()?).then_some(content);
    with_calls(dict!(py, "role": intern!(py, "assistant"), "content": content), calls)
}

/// The message that chat templates take.
pub fn to_message<'py>(py: Python<'py>, result: &ParseResult) -> PyResult<Dict<'py>> {
    let content = result.text(py, Channel::Content)?;
    let message = dict!(py, "role": intern!(py, "assistant"), "content": content);
    let reasoning = result.text(py, Channel::Reasoning)?;
    if !reasoning.is_empty()? {
        message.set_item(intern!(py, "reasoning_content"), reasoning)?;
    }
    let mut serial = 0;
    let make_id = |call: &ToolCall| {
        serial += 1;
        short_id(py, call, serial)
    };
    with_calls(message, tool_calls(py, result, make_id, deep_copy)?)
}

/// Some templates take any message that has the key for one with calls.
fn with_calls<'py>(message: Dict<'py>, calls: Bound<'py, PyList>) -> PyResult<Dict<'py>> {
    if !calls.is_empty() {
        message.set_item(intern!(message.py(), "tool_calls"), calls)?;
    }
    Ok(message)
}

/// The calls in OpenAI's shape. One without an id gets the next from `make_id` that no other has.
fn tool_calls<'py>(
    py: Python<'py>,
    result: &ParseResult,
    mut make_id: impl FnMut(&ToolCall) -> PyResult<String>,
    write: impl Fn(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyList>> {
    let calls = result.attempts.iter().map(Py::get).filter(|call| call.verdict() == Status::Ok);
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

fn deep_copy<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    match copy_parsed(value, 0)? {
        Some(copy) => Ok(copy),
        None => value.py().import("copy")?.call_method1("deepcopy", (value,)),
    }
}

/// A copy, unless a user has put in `value` what no parser makes.
fn copy_parsed<'py>(
    value: &Bound<'py, PyAny>,
    depth: usize,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let is_immutable = |value: &Bound<PyAny>| {
        value.is_exact_instance_of::<PyString>()
            || value.is_exact_instance_of::<PyInt>()
            || value.is_exact_instance_of::<PyFloat>()
            || value.is_exact_instance_of::<PyBool>()
            || value.is_none()
    };
    if depth == MAX_DEPTH {
        Ok(None)
    } else if let Ok(dict) = value.cast_exact::<PyDict>() {
        let copy = dict.copy()?;
        for (key, inner) in copy.iter().filter(|(_, inner)| !is_immutable(inner)) {
            let Some(inner) = copy_parsed(&inner, depth + 1)? else { return Ok(None) };
            copy.set_item(key, inner)?;
        }
        Ok(Some(copy.into_any()))
    } else if let Ok(list) = value.cast_exact::<PyList>() {
        let copy = list.get_slice(0, usize::MAX);
        for (index, inner) in copy.iter().enumerate().filter(|(_, inner)| !is_immutable(inner)) {
            let Some(inner) = copy_parsed(&inner, depth + 1)? else { return Ok(None) };
            copy.set_item(index, inner)?;
        }
        Ok(Some(copy.into_any()))
    } else {
        Ok(None)
    }
}
