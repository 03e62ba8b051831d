//! `parse_tool_call` and `extract_tool_call`, with the original's handling of their arguments.

use std::cell::RefCell;
use std::rc::Rc;

use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::available::is_available;
use super::builder::PyBuilder;
use super::log;
use super::options::text_argument;
use super::strings::{self, with_python_units};
use crate::attempt::Attempt;
use crate::fault::{Cause, Fault};
use crate::first_call::{Keep, first_body, first_call};
use crate::format::{HERMES, Layout};
use crate::value::Builder;

/// How many lists of custom tags each thread keeps layouts for.
const CACHED_LAYOUTS: usize = 8;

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
    let (py, text) = (text.py(), strings::view(text_argument("text", text)?)?);
    let custom = custom_layout(preferred_tags)?;
    let layout = custom.as_deref().unwrap_or_else(|| Layout::of(&HERMES));
    with_python_units!(text, units => {
        first_body(units, layout).map(|body| strings::new(py, &units[body])).transpose()
    })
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
    let (py, text) = (response.py(), strings::view(text_argument("response", response)?)?);
    let custom = custom_layout(preferred_tags)?;
    let layout = custom.as_deref().unwrap_or_else(|| Layout::of(&HERMES));
    let mut builder = PyBuilder::new(py);
    let found: Option<(Kept, _)> =
        with_python_units!(text, units => first_call(units, layout, &mut builder));
    builder.finish()?;
    match (found, available_tools) {
        (Some((Kept::Call(name, arguments), _)), None) => Ok((name, arguments, false)),
        (Some((Kept::Call(name, arguments), body)), Some(tools)) => {
            let tool = name.cast()?;
            match is_available(tool, tools) {
                Ok(true) => Ok((name, arguments, false)),
                Ok(false) => failure(py, Some(arguments), || {
                    Cause::UnknownTool.at(body.start).message(tool.to_string_lossy().as_bytes())
                }),
                Err(error) => unreadable_tools(py, error),
            }
        }
        (Some((Kept::Failed(failed), _)), _) => rejection(py, *failed, available_tools),
        (None, _) => failure(py, None, || {
            "The response has no closed tool call tag outside reasoning.".into()
        }),
    }
}

/// What is needed of the first attempt. A call is taken apart, as moving all of it is slow.
enum Kept<'py> {
    Call(Bound<'py, PyAny>, Bound<'py, PyAny>),
    Failed(Box<(Fault, Attempt<Bound<'py, PyAny>>)>),
}

impl<'py> Keep<PyBuilder<'py>> for Kept<'py> {
    #[inline(always)]
    fn keep(attempt: &mut Attempt<Bound<'py, PyAny>>, builder: &mut PyBuilder<'py>) -> Self {
        // Taking first would copy a fault's worth of bytes for every good call.
        if attempt.fault.is_some()
            && let Some(fault) = attempt.fault.take()
        {
            return Self::Failed(Box::new((fault, attempt.take())));
        }
        Self::Call(builder.key(&attempt.name[..]), builder.arguments(attempt.arguments.take()))
    }
}

#[inline(never)]
fn rejection<'py>(
    py: Python<'py>,
    (fault, attempt): (Fault, Attempt<Bound<'py, PyAny>>),
    tools: Option<&Bound<'py, PyAny>>,
) -> PyResult<Parsed<'py>> {
    // As in the original, a call with no name keeps its arguments if the tools can be read.
    let is_nameless = fault.cause == Cause::MissingName;
    if is_nameless && let Some(Err(error)) = tools.map(|tools| is_available(intern!(py, ""), tools))
    {
        return unreadable_tools(py, error);
    }
    failure(py, attempt.arguments.filter(|_| is_nameless), || fault.message(&attempt.name))
}

#[cold]
fn unreadable_tools(py: Python, error: PyErr) -> PyResult<Parsed> {
    if !error.is_instance_of::<PyException>(py) {
        return Err(error);
    }
    failure(py, None, || format!("The tools cannot be read: {error}"))
}

fn failure<'py>(
    py: Python<'py>,
    arguments: Option<Bound<'py, PyAny>>,
    reason: impl FnOnce() -> String,
) -> PyResult<Parsed<'py>> {
    log::debug(py, reason)?;
    let arguments = arguments.unwrap_or_else(|| PyDict::new(py).into_any());
    Ok((intern!(py, "-ERROR-").clone().into_any(), arguments, true))
}

/// The layout for `tags`, unless they leave the default in place.
#[inline(always)]
fn custom_layout(tags: Option<&Bound<PyAny>>) -> PyResult<Option<Rc<Layout>>> {
    match tags {
        Some(tags) if tags.is_truthy()? => layout_for(tags).map(Some),
        _ => Ok(None),
    }
}

fn layout_for(tags: &Bound<PyAny>) -> PyResult<Rc<Layout>> {
    thread_local! {
        static RECENT: RefCell<Vec<Rc<Layout>>> = const { RefCell::new(Vec::new()) };
    }
    let tags: smallvec::SmallVec<[Bound<PyString>; 4]> =
        match (tags.cast(), tags.cast_exact::<PyList>()) {
            (Ok(tag), _) => std::iter::once(Bound::clone(tag)).collect(),
            (_, Ok(list)) => list.iter().map(tag_name).collect::<PyResult<_>>()?,
            _ => tags.try_iter()?.map(|tag| tag_name(tag?)).collect::<PyResult<_>>()?,
        };
    let names: smallvec::SmallVec<[&str; 4]> =
        tags.iter().map(|tag| tag.to_str()).collect::<PyResult<_>>()?;
    Ok(RECENT.with_borrow_mut(|recent| {
        if let Some(known) =
            recent.iter().find(|layout| layout.tag_names().eq(names.iter().copied()))
        {
            return known.clone();
        }
        let layout = Rc::new(Layout::with_tags(&names));
        recent.truncate(CACHED_LAYOUTS - 1);
        recent.insert(0, layout.clone());
        layout
    }))
}

/// The original formats a tag of any type.
fn tag_name(tag: Bound<PyAny>) -> PyResult<Bound<PyString>> {
    tag.cast_into().or_else(|other| other.into_inner().str())
}
