//! What `parse_batch` and `parse_arrow` share: arguments that may differ by row.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::options::{self, as_list, is_collection};
use super::parser::Parser;
use super::tools::Prepared;
use crate::scan::Start;

/// How long the GIL is held, or left alone, at a time. It is the default switch interval, which
/// is what taking the GIL back from a busy thread costs.
pub const STRETCH: Duration = Duration::from_millis(5);

/// An argument that is given once, or for each row.
#[derive(Clone)]
pub enum ByRow<T> {
    Same(T),
    Each(Vec<T>),
}

impl<T> ByRow<T> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> &T {
        match self {
            Self::Same(value) => value,
            Self::Each(values) => &values[row],
        }
    }
}

/// A new list of the items of a list, an iterator or an Arrow-backed column.
#[inline]
pub fn items<'py>(expectation: &str, column: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    if let Ok(list) = column.cast_exact::<PyList>() {
        return Ok(list.get_slice(0, usize::MAX));
    }
    // Iterating over these gives wrappers, not Python's own lists and strings.
    for convert in ["to_pylist", "to_list"] {
        if column.hasattr(convert)? {
            return as_list(expectation, &column.call_method0(convert)?);
        }
    }
    as_list(expectation, column)
}

fn check_length(name: &str, values: &Bound<PyList>, rows: usize) -> PyResult<()> {
    match values.len() {
        length if length == rows => Ok(()),
        length => Err(PyValueError::new_err(format!(
            "{name} has {length} rows, but there are {rows} texts"
        ))),
    }
}

/// Says in an error about an argument which row it is about.
pub fn in_row(py: Python, row: usize, error: PyErr) -> PyErr {
    let class = error.get_type(py);
    if class.is(py.get_type::<PyValueError>()) || class.is(py.get_type::<PyTypeError>()) {
        return PyErr::from_type(class, format!("row {row}: {}", error.value(py)));
    }
    error
}

/// Where each row's response starts.
#[inline]
pub fn starts(
    parser: &Parser,
    prompt: Option<&Bound<PyAny>>,
    rows: usize,
) -> PyResult<ByRow<Start>> {
    let Some(prompts) = prompt.filter(|prompt| !prompt.is_instance_of::<PyString>()) else {
        return options::start(prompt, parser.layout()).map(ByRow::Same);
    };
    let prompts = items("prompt must be a str, or a list of one for each row", prompts)?;
    check_length("prompt", &prompts, rows)?;
    let starts = prompts.iter().enumerate().map(|(row, prompt)| {
        options::start((!prompt.is_none()).then_some(&prompt), parser.layout())
            .map_err(|error| in_row(prompt.py(), row, error))
    });
    starts.collect::<PyResult<_>>().map(ByRow::Each)
}

/// Each row's tools, where `None` means the parser's own.
#[inline]
pub fn tool_lists<'py>(
    tools: Option<&Bound<'py, PyAny>>,
    rows: usize,
) -> PyResult<ByRow<Option<Bound<'py, PyAny>>>> {
    let Some(tools) = tools else { return Ok(ByRow::Same(None)) };
    let lists = items("tools must be a list of tools, or a list of such lists", tools)?;
    let is_row = |item: Bound<PyAny>| item.is_none() || is_collection(&item);
    if !lists.iter().next().is_some_and(is_row) {
        return Ok(ByRow::Same(Some(lists.into_any())));
    }
    check_length("tools", &lists, rows)?;
    Ok(ByRow::Each(lists.iter().map(|list| (!list.is_none()).then_some(list)).collect()))
}

/// Prepares each distinct list of tools once.
pub fn prepare(
    py: Python,
    parser: &Parser,
    lists: &ByRow<Option<Bound<PyAny>>>,
) -> PyResult<ByRow<Arc<Prepared>>> {
    let lists = match lists {
        ByRow::Same(list) => return parser.prepare(list.as_ref()).map(ByRow::Same),
        ByRow::Each(lists) => lists,
    };
    let mut known: HashMap<_, Arc<Prepared>> = HashMap::default();
    let prepared = lists.iter().enumerate().map(|(row, list)| {
        let address = list.as_ref().map(Bound::as_ptr);
        if let Some(prepared) = known.get(&address) {
            return Ok(prepared.clone());
        }
        py.check_signals()?;
        let prepared = parser.prepare(list.as_ref()).map_err(|error| in_row(py, row, error))?;
        Ok(known.entry(address).or_insert(prepared).clone())
    });
    prepared.collect::<PyResult<_>>().map(ByRow::Each)
}
