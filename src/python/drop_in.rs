//! `parse_tool_call` and `extract_tool_call`, with the original's handling of their arguments.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::LazyLock;

use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::available::is_available;
use super::builder::{Builder, Scratch};
use super::options::text_argument;
use super::{log, memory, strings};
use crate::fault::Cause;
use crate::first_call::{Glance, Tags};
use crate::literal::RepeatedKeys;
use crate::repair::Repairs;
use crate::text::{Input, Unit};
use crate::with_units;

/// How many lists of custom tags each thread keeps compiled.
const CACHED_TAGS: usize = 8;

static DEFAULT_TAGS: LazyLock<Tags> = LazyLock::new(|| Tags::new(vec!["tool_call".into()]));

type Parsed<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, bool);

/// Return the stripped body of the first closed tag, or None if there is none.
///
/// `preferred_tags` are tried in order; None and [] mean "tool_call". Tags in reasoning are
/// passed over, and a closing tag inside a JSON string is data.
#[pyfunction]
#[pyo3(signature = (text, preferred_tags=None))]
pub fn extract_tool_call<'py>(
    text: &Bound<'py, PyAny>,
    preferred_tags: Option<&Bound<'py, PyAny>>,
) -> PyResult<Option<Bound<'py, PyString>>> {
    let (py, input) = (text.py(), strings::input(text_argument("text", text)?)?);
    let custom = custom_tags(preferred_tags)?;
    let tags = custom.as_deref().unwrap_or_else(|| &DEFAULT_TAGS);
    let body = Scratch::with(|scratch| tags.first_body(input, &mut scratch.document));
    body.map(|body| strings::from_text(py, input.text.slice(body))).transpose()
}

/// Return `(name, arguments, is_error)` for the first tool call in a response.
///
/// A failure gives `("-ERROR-", {}, True)`. A call that names no tool, or one that is not among
/// `available_tools`, gives `("-ERROR-", arguments, True)`. The reason is logged at DEBUG on the
/// logger "tool_call_parser".
#[pyfunction]
#[pyo3(signature = (response, available_tools=None, preferred_tags=None))]
pub fn parse_tool_call<'py>(
    response: &Bound<'py, PyAny>,
    available_tools: Option<&Bound<'py, PyAny>>,
    preferred_tags: Option<&Bound<'py, PyAny>>,
) -> PyResult<Parsed<'py>> {
    let (py, input) = (response.py(), strings::input(text_argument("response", response)?)?);
    memory::prefetch_text(input.text);
    let custom = custom_tags(preferred_tags)?;
    Scratch::with(|scratch| {
        // Custom tags can begin alike, or be those of reasoning, which only the scanner sorts out.
        let glance = match custom {
            None => with_units!(input.text, text => glance(py, text, input.as_str, scratch)),
            Some(_) => Glance::Unsure,
        };
        match glance {
            Glance::Call((name, arguments)) => checked(name, arguments, available_tools),
            Glance::NoCall => no_call(py),
            Glance::Unsure => scanned(
                py,
                custom.as_deref().unwrap_or(&DEFAULT_TAGS),
                input,
                available_tools,
                scratch,
            ),
        }
    })
}

type Call<'py> = (Bound<'py, PyString>, Bound<'py, PyAny>);

/// The call in the usual layout.
#[inline(never)]
fn glance<'py, U: Unit>(
    py: Python<'py>,
    text: &[U],
    as_str: &str,
    scratch: &mut Scratch,
) -> Glance<Call<'py>> {
    let arguments = |at: usize, repairs: &mut Repairs| {
        scratch.read_object(py, (text, as_str), at, RepeatedKeys::Kept, repairs)
    };
    match DEFAULT_TAGS.glance(text, arguments) {
        Glance::Call((name, arguments)) => scratch
            .keys
            .get(py, text, name)
            .map_or(Glance::Unsure, |name| Glance::Call((name, arguments))),
        Glance::NoCall => Glance::NoCall,
        Glance::Unsure => Glance::Unsure,
    }
}

#[inline(never)]
fn scanned<'py>(
    py: Python<'py>,
    tags: &Tags,
    input: Input,
    tools: Option<&Bound<'py, PyAny>>,
    scratch: &mut Scratch,
) -> PyResult<Parsed<'py>> {
    // A glance that could not make an object has left the error.
    PyErr::take(py).map_or(Ok(()), Err)?;
    let Scratch { document, keys } = scratch;
    let Some(first) = tags.first_call(input, document) else { return no_call(py) };
    let (attempt, tape) = (&document.attempts[first], &document.tape);
    let reason = || attempt.error(tape, input.text).unwrap_or_default();
    // As in the original, a call with no name keeps its arguments if the tools can be read.
    if attempt.fault.as_ref().is_some_and(|fault| fault.cause != Cause::MissingName) {
        return failure(py, None, reason);
    }
    let mut builder = Builder { py, keys, tape, source: input.text };
    let (name, arguments) = (builder.name(attempt)?, builder.arguments(attempt)?);
    if attempt.fault.is_none() {
        return checked(name, arguments, tools);
    }
    match tools.map(|tools| is_available(&name, tools)) {
        Some(Err(error)) => unreadable_tools(py, error),
        _ => failure(py, Some(arguments), reason),
    }
}

/// The answer for a call, which must be to one of `tools` if there are any.
#[inline(always)]
fn checked<'py>(
    name: Bound<'py, PyString>,
    arguments: Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
) -> PyResult<Parsed<'py>> {
    let py = name.py();
    match tools.map_or(Ok(true), |tools| is_available(&name, tools)) {
        Ok(true) => Ok((name.into_any(), arguments, false)),
        Ok(false) => failure(py, Some(arguments), || {
            format!("The call names {:?}, which is not an available tool.", name.to_string_lossy())
        }),
        Err(error) => unreadable_tools(py, error),
    }
}

fn no_call(py: Python) -> PyResult<Parsed> {
    failure(py, None, || "The response has no closed tool call tag outside reasoning.".into())
}

#[cold]
fn unreadable_tools(py: Python, error: PyErr) -> PyResult<Parsed> {
    if !error.is_instance_of::<PyException>(py) {
        return Err(error);
    }
    failure(py, None, || format!("The tools cannot be read: {error}"))
}

#[inline(never)]
fn failure<'py>(
    py: Python<'py>,
    arguments: Option<Bound<'py, PyAny>>,
    reason: impl FnOnce() -> String,
) -> PyResult<Parsed<'py>> {
    log::debug(py, reason)?;
    let arguments = arguments.unwrap_or_else(|| PyDict::new(py).into_any());
    Ok((intern!(py, "-ERROR-").clone().into_any(), arguments, true))
}

/// `tags` compiled, unless they leave the default in place.
#[inline(always)]
fn custom_tags(tags: Option<&Bound<PyAny>>) -> PyResult<Option<Rc<Tags>>> {
    match tags {
        Some(tags) if tags.is_truthy()? => compiled(tags).map(Some),
        _ => Ok(None),
    }
}

#[inline(never)]
fn compiled(tags: &Bound<PyAny>) -> PyResult<Rc<Tags>> {
    thread_local! {
        static RECENT: RefCell<Vec<Rc<Tags>>> = const { RefCell::new(Vec::new()) };
    }
    let tags: smallvec::SmallVec<Bound<PyString>, 4> =
        match (tags.cast(), tags.cast_exact::<PyList>()) {
            (Ok(tag), _) => std::iter::once(Bound::clone(tag)).collect(),
            (_, Ok(list)) => list.iter().map(tag_name).collect::<PyResult<_>>()?,
            _ => tags.try_iter()?.map(|tag| tag_name(tag?)).collect::<PyResult<_>>()?,
        };
    let names: smallvec::SmallVec<&str, 4> =
        tags.iter().map(|tag| tag.to_str()).collect::<PyResult<_>>()?;
    Ok(RECENT.with_borrow_mut(|recent| {
        if let Some(known) = recent.iter().find(|known| known.names.iter().eq(&names)) {
            return known.clone();
        }
        recent.truncate(CACHED_TAGS - 1);
        recent.insert(0, Rc::new(Tags::new(names.iter().map(|&name| name.into()).collect())));
        recent[0].clone()
    }))
}

/// The original formats a tag of any type.
fn tag_name(tag: Bound<PyAny>) -> PyResult<Bound<PyString>> {
    tag.cast_into().or_else(|other| other.into_inner().str())
}
