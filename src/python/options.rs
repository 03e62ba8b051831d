//! Checks the arguments that users pass. Every error says what to change.

use std::num::NonZeroUsize;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyList, PyMapping, PyString};

use super::{strings, wrong_type};
use crate::format::Format;
use crate::grammar::Finish;
use crate::repair::Repairs;
use crate::scan::{Context, Start};
use crate::{builtin, with_units};

/// The argument called `name`, which must be a string.
#[inline]
pub fn text_argument<'a, 'py>(
    name: &str,
    value: &'a Bound<'py, PyAny>,
) -> PyResult<&'a Bound<'py, PyString>> {
    value.cast().map_err(|_| not_text(name, value))
}

#[cold]
fn not_text(name: &str, value: &Bound<PyAny>) -> PyErr {
    wrong_type(&format!("{name} must be a str"), value)
}

/// Whether `value` holds items. Text and mappings can be iterated, but stand for one thing.
pub fn is_collection(value: &Bound<PyAny>) -> bool {
    let is_single = value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyBytes>()
        || value.is_instance_of::<PyMapping>();
    !is_single && value.try_iter().is_ok()
}

/// A new list of the items of a collection.
pub fn as_list<'py>(expectation: &str, value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    if !value.is_exact_instance_of::<PyList>() && !is_collection(value) {
        return Err(wrong_type(expectation, value));
    }
    Ok(value.py().get_type::<PyList>().call1((value,))?.cast_into()?)
}

/// One string, or a collection of them.
fn names(expectation: &str, value: &Bound<PyAny>) -> PyResult<Vec<String>> {
    if let Ok(name) = value.extract() {
        return Ok(vec![name]);
    }
    let items = value.try_iter().map_err(|_| wrong_type(expectation, value))?;
    items
        .map(|item| {
            item.and_then(|item| item.extract().map_err(|_| wrong_type(expectation, &item)))
        })
        .collect()
}

/// The custom tags and the format that has them, unless there are none.
pub fn tags(
    tags: Option<&Bound<PyAny>>,
    format: &Format,
) -> PyResult<Option<(Vec<String>, Format)>> {
    let tags = tags.map_or(Ok(Vec::new()), |tags| names("tags must be a list of str", tags))?;
    if tags.is_empty() {
        return Ok(None);
    }
    if !builtin::named(builtin::DEFAULT)
        .is_ok_and(|default| default.declaration == format.declaration)
    {
        let message =
            format!("tags apply to the hermes format only; leave them out for {}", format.name());
        return Err(PyValueError::new_err(message));
    }
    for tag in &tags {
        let advice = if tag.is_empty() || tag.contains(['<', '>']) || tag.starts_with('/') {
            "give the name without its brackets, such as \"tool_call\""
        } else if format!("<{tag}>") == format.declaration.reasoning[0].open {
            "it marks reasoning, which is in result.reasoning"
        } else {
            continue;
        };
        return Err(PyValueError::new_err(format!("{tag:?} cannot be a tag: {advice}")));
    }
    let format = Format::compile(builtin::with_tags(&tags)).map_err(PyValueError::new_err)?;
    Ok(Some((tags, format)))
}

/// The `repairs` option.
pub struct Allowed(pub Repairs);

impl FromPyObject<'_, '_> for Allowed {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        match value.cast::<PyBool>() {
            Ok(all) => Ok(Self(if all.is_true() { Repairs::all() } else { Repairs::empty() })),
            Err(_) => repairs(&value).map(Self),
        }
    }
}

pub fn repairs(value: &Bound<PyAny>) -> PyResult<Repairs> {
    let names = names("repairs must be True, False or a collection of names", value)?;
    let repairs = names.iter().map(|name| {
        Repairs::named(name).ok_or_else(|| {
            let known: Vec<_> = Repairs::all().names().collect();
            PyValueError::new_err(format!(
                "unknown repair {name:?}; choose from {}",
                known.join(", ")
            ))
        })
    });
    repairs.collect()
}

/// The `prompt` option.
#[inline]
pub fn start(prompt: Option<&Bound<PyAny>>, format: &Format) -> PyResult<Start> {
    let Some(prompt) = prompt else { return Ok(Start::Unknown) };
    let prompt = strings::view(text_argument("prompt", prompt)?)?;
    Ok(with_units!(prompt, units => Start::after(units, format)))
}

/// The `finish_reason` option.
#[inline]
pub fn finish(reason: Option<&Bound<PyAny>>) -> PyResult<Finish> {
    let Some(reason) = reason else { return Ok(Finish::Unknown) };
    Finish::named(&text_argument("finish_reason", reason)?.to_string_lossy()).ok_or_else(|| {
        PyValueError::new_err(format!(
            "unknown finish_reason {reason:?}; pass \"stop\", \"length\", another of OpenAI's \
             values, or None"
        ))
    })
}

/// Both of those.
#[inline]
pub fn context(
    format: &Format,
    prompt: Option<&Bound<PyAny>>,
    finish_reason: Option<&Bound<PyAny>>,
) -> PyResult<Context> {
    if prompt.is_none() && finish_reason.is_none() {
        return Ok(Context::default());
    }
    Ok(Context { start: start(prompt, format)?, finish: finish(finish_reason)? })
}

pub fn threads(threads: Option<&Bound<PyAny>>) -> PyResult<Option<NonZeroUsize>> {
    let Some(threads) = threads else { return Ok(None) };
    if !threads.is_exact_instance_of::<PyInt>() {
        return Err(wrong_type("threads must be an int or None", threads));
    }
    threads.extract().map(Some).map_err(|_| {
        PyValueError::new_err(format!(
            "threads must be 1 or more, or None for all allowed cores, not {threads}"
        ))
    })
}
