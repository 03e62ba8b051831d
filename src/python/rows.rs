//! What `parse_batch` and `parse_arrow` share: arguments that may differ by row, and work that
//! runs without the GIL.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString, PyTuple};

use super::parser::Parser;
use super::tools::{Prepared, as_list};
use super::{options, wrong_type};
use crate::batch;
use crate::scan::Start;

/// How long the GIL is left alone at a time. Taking it back can cost a whole switch interval.
pub const STRETCH: Duration = Duration::from_millis(1);

/// An argument that is given once, or for each row.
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

/// The items of a list, an iterator or an Arrow-backed column.
pub fn items<'py>(
    expectation: &str,
    column: &Bound<'py, PyAny>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    if let Ok(list) = column.cast::<PyList>() {
        return Ok(list.iter().collect());
    }
    // Iterating over these gives wrappers, not Python's own lists and strings.
    for convert in ["to_pylist", "to_list"] {
        if !column.is_instance_of::<PyTuple>() && column.hasattr(convert)? {
            return items(expectation, &column.call_method0(convert)?);
        }
    }
    let is_single = column.is_instance_of::<PyString>()
        || column.is_instance_of::<PyBytes>()
        || column.is_instance_of::<PyDict>();
    match column.try_iter() {
        Ok(items) if !is_single => items.collect(),
        _ => Err(wrong_type(expectation, column)),
    }
}

fn one_a_row<T>(name: &str, values: Vec<T>, rows: usize) -> PyResult<Vec<T>> {
    if values.len() == rows {
        return Ok(values);
    }
    Err(PyValueError::new_err(format!(
        "{name} has {} rows, but there are {rows} texts",
        values.len()
    )))
}

/// Says in an error which row it is about.
pub fn in_row(py: Python, row: usize, error: PyErr) -> PyErr {
    PyErr::from_type(error.get_type(py), format!("row {row}: {}", error.value(py)))
}

/// Where each row's response starts.
pub fn starts(
    parser: &Parser,
    prompt: Option<&Bound<PyAny>>,
    rows: usize,
) -> PyResult<ByRow<Start>> {
    let Some(prompts) = prompt.filter(|prompt| !prompt.is_instance_of::<PyString>()) else {
        return options::start(prompt, parser.layout()).map(ByRow::Same);
    };
    let prompts = one_a_row(
        "prompt",
        items("prompt must be a str, or a list of one for each row", prompts)?,
        rows,
    )?;
    let starts = prompts.iter().enumerate().map(|(row, prompt)| {
        options::start((!prompt.is_none()).then_some(prompt), parser.layout())
            .map_err(|error| in_row(prompt.py(), row, error))
    });
    starts.collect::<PyResult<_>>().map(ByRow::Each)
}

/// Each row's tools, where `None` means the parser's own.
pub fn tool_lists<'py>(
    tools: Option<&Bound<'py, PyAny>>,
    rows: usize,
) -> PyResult<ByRow<Option<Bound<'py, PyAny>>>> {
    let Some(tools) = tools else { return Ok(ByRow::Same(None)) };
    let items = items("tools must be a list of tools, or a list of such lists", tools)?;
    let is_row = |item: &Bound<PyAny>| item.is_none() || as_list(item).is_ok();
    if !items.first().is_some_and(is_row) {
        return Ok(ByRow::Same(Some(PyList::new(tools.py(), items)?.into_any())));
    }
    let lists =
        one_a_row("tools", items, rows)?.into_iter().map(|list| (!list.is_none()).then_some(list));
    Ok(ByRow::Each(lists.collect()))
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

/// Does `count` jobs without the GIL, and passes each result to `take` with it, in any order.
pub fn run<T: Send>(
    py: Python,
    count: usize,
    threads: Option<NonZeroUsize>,
    work: &(dyn Fn(usize) -> T + Sync),
    mut take: impl FnMut(usize, T) -> PyResult<()>,
) -> PyResult<()> {
    batch::share(count, threads, work, |jobs| {
        let mut remaining = count;
        while remaining > 0 {
            let done = py.detach(|| {
                let (began, mut done) = (Instant::now(), Vec::new());
                while began.elapsed() < STRETCH
                    && let Some(result) = jobs.next()
                {
                    done.push(result);
                }
                done
            });
            remaining -= done.len();
            for (job, result) in done {
                take(job, result)?;
                py.check_signals()?;
            }
        }
        Ok(())
    })
}
