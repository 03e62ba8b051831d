//! Checks the arguments that users pass. Every error says what to change.

use std::num::NonZeroUsize;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyList, PyMapping, PyString};

use super::strings::{self, with_python_units};
use super::wrong_type;
use crate::format::{self, Format, HERMES, Layout};
use crate::repair::Repairs;
use crate::scan::Start;

/// The argument called `name`, which must be a string.
#[inline(always)]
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

pub fn format(name: &str) -> PyResult<&'static Format> {
    format::named(name).map_err(|nearest| {
        PyValueError::new_err(format!(
            "unknown format {name:?}; the nearest are {}. tool_call_parser.FORMATS lists them all",
            nearest.join(", ")
        ))
    })
}

pub fn format_of_model(model: &str) -> PyResult<&'static Format> {
    format::for_model(model).map_err(|nearest| {
        PyValueError::new_err(format!(
            "unknown model {model:?}; the nearest known families are {}. Name the format instead, or use \"auto\"",
            nearest.join(", ")
        ))
    })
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

/// The layout for custom tags, unless there are none.
pub fn tags(tags: Option<&Bound<PyAny>>, format: &Format) -> PyResult<Option<Layout>> {
    let tags = tags.map_or(Ok(Vec::new()), |tags| names("tags must be a list of str", tags))?;
    if tags.is_empty() {
        return Ok(None);
    }
    if format.name != HERMES.name {
        let message =
            format!("tags apply to the hermes format only; leave them out for {}", format.name);
        return Err(PyValueError::new_err(message));
    }
    for tag in &tags {
        let advice = if tag.is_empty() || tag.contains(['<', '>']) || tag.starts_with('/') {
            "give the name without its brackets, such as \"tool_call\""
        } else if format!("<{tag}>") == HERMES.reasoning[0].open {
            "it marks reasoning, which is in result.reasoning"
        } else {
            continue;
        };
        return Err(PyValueError::new_err(format!("{tag:?} cannot be a tag: {advice}")));
    }
    Ok(Some(Layout::with_tags(&tags)))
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

#[inline(always)]
pub fn start(prompt: Option<&Bound<PyAny>>, layout: &Layout) -> PyResult<Start> {
    let Some(prompt) = prompt else { return Ok(Start::Unknown) };
    let prompt = strings::view(text_argument("prompt", prompt)?)?;
    Ok(with_python_units!(prompt, units => Start::after(units, layout)))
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
