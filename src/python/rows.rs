//! What `parse_batch` and `parse_arrow` share: arguments that may differ by row.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyList, PyString};

use super::options::{self, as_list, is_collection};
use super::schema_parts::{rare_shape, type_of};
use super::settings::Settings;
use super::tools::{self, Prepared};
use super::{arrow_import, strings};
use crate::batch;
use crate::scan::Context;
use crate::text::Unit;
use crate::tools::Types;
use crate::with_units;

/// How long the GIL is left alone at a time. It is the default switch interval, which
/// is what taking the GIL back from a busy thread costs.
const STRETCH: Duration = Duration::from_millis(5);

/// An argument that is given once, or for each row.
#[derive(Clone)]
pub enum ByRow<T> {
    Same(T),
    Each(Vec<T>),
}

impl<T> ByRow<T> {
    #[inline]
    pub fn get(&self, row: usize) -> &T {
        match self {
            Self::Same(value) => value,
            Self::Each(values) => &values[row],
        }
    }
}

/// A new list of the items of a list, an iterator or a column, with `None` for each null.
#[inline]
pub fn items<'py>(expectation: &str, column: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let list = match column.cast_exact::<PyList>() {
        Ok(list) => list.get_slice(0, usize::MAX),
        Err(_) => column_items(expectation, column)?,
    };
    for (row, item) in list.iter().enumerate() {
        if !item.is_instance_of::<PyString>() && is_pandas_null(&item)? {
            list.set_item(row, list.py().None())?;
        }
    }
    Ok(list)
}

/// The [`items`] of a column of responses.
#[inline]
pub fn responses<'py>(
    expectation: &str,
    column: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyList>> {
    let list = items(expectation, column)?;
    // Pandas would copy every row of a column that it does not keep in Arrow.
    if !column.is_instance_of::<PyList>()
        && (!column.hasattr("iloc")? || column.getattr("dtype")?.hasattr("pyarrow_dtype")?)
        && let Ok(strings) = arrow_import::strings(column)
    {
        strings.into_responses()?;
    }
    Ok(list)
}

fn column_items<'py>(
    expectation: &str,
    column: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyList>> {
    if is_table(column)? {
        let message = format!("{expectation}, not a table: pass one column, as table[name]");
        return Err(PyTypeError::new_err(message));
    }
    // Iterating over these gives wrappers, not Python's own lists and strings.
    for convert in ["to_pylist", "to_list"] {
        if column.hasattr(convert)? {
            return as_list(expectation, &column.call_method0(convert)?);
        }
    }
    as_list(expectation, column)
}

/// Whether `value` is a table of pandas, Polars, Arrow or datasets.
fn is_table(value: &Bound<PyAny>) -> PyResult<bool> {
    let class = value.get_type();
    Ok(class.hasattr("columns")? || class.hasattr("column_names")?)
}

/// Whether `item` is NaN or `pandas.NA`.
fn is_pandas_null(item: &Bound<PyAny>) -> PyResult<bool> {
    Ok(match item.cast::<PyFloat>() {
        Ok(number) => number.value().is_nan(),
        Err(_) => type_of(item).is_empty() && item.get_type().name()? == "NAType",
    })
}

pub fn check_length(name: &str, values: &Bound<PyList>, rows: usize) -> PyResult<()> {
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

/// Reads the argument called `name`: a string or nothing, for all rows, or a column of those.
///
/// `convert` gets `None` for a missing argument and for a null row. Its errors name the row.
#[inline]
pub fn by_row<'py, T>(
    name: &str,
    value: Option<&Bound<'py, PyAny>>,
    rows: usize,
    convert: impl Fn(Option<&Bound<'py, PyAny>>) -> PyResult<T>,
) -> PyResult<ByRow<T>> {
    let Some(column) = value.filter(|value| !value.is_instance_of::<PyString>()) else {
        return convert(value).map(ByRow::Same);
    };
    let values = items(&format!("{name} must be a str, or a list of one for each row"), column)?;
    each(name, &values, rows, convert)
}

fn each<'py, T>(
    name: &str,
    values: &Bound<'py, PyList>,
    rows: usize,
    mut convert: impl FnMut(Option<&Bound<'py, PyAny>>) -> PyResult<T>,
) -> PyResult<ByRow<T>> {
    check_length(name, values, rows)?;
    let converted = values.iter().enumerate().map(|(row, value)| {
        convert((!value.is_none()).then_some(&value))
            .map_err(|error| in_row(value.py(), row, error))
    });
    converted.collect::<PyResult<_>>().map(ByRow::Each)
}

/// Gives each row's `prompt` and `finish_reason`.
#[inline]
pub fn contexts(
    parser: &Settings,
    prompt: Option<&Bound<PyAny>>,
    finish_reason: Option<&Bound<PyAny>>,
    rows: usize,
) -> PyResult<impl Fn(usize) -> Context + Sync + use<>> {
    let starts = by_row("prompt", prompt, rows, |prompt| options::start(prompt, &parser.format))?;
    let finishes = by_row("finish_reason", finish_reason, rows, options::finish)?;
    Ok(move |row| Context { start: *starts.get(row), finish: *finishes.get(row) })
}

/// Does `count` jobs without the GIL, and gives each one's number and result to `take`, with it.
/// They come in order, so that of several errors the first is raised. Jobs that call validators,
/// which are Python functions, are done by this thread alone, which then `keeps_gil`.
pub fn share<T: Send>(
    py: Python,
    count: usize,
    threads: Option<NonZeroUsize>,
    keeps_gil: bool,
    work: &(dyn Fn(usize) -> T + Sync),
    take: &mut dyn FnMut(usize, T) -> PyResult<()>,
) -> PyResult<()> {
    if keeps_gil {
        return (0..count)
            .try_for_each(|job| take(job, work(job)).and_then(|()| py.check_signals()));
    }
    let (mut waiting, mut next) = (foldhash::HashMap::default(), 0);
    batch::share(count, threads, work, |jobs| {
        loop {
            let done: Vec<_> = py.detach(|| {
                let (began, first) = (Instant::now(), jobs.next());
                let more =
                    std::iter::from_fn(|| (began.elapsed() < STRETCH).then(|| jobs.next())?);
                first.into_iter().chain(more).collect()
            });
            if done.is_empty() {
                return Ok(());
            }
            py.check_signals()?;
            waiting.extend(done);
            while let Some(result) = waiting.remove(&next) {
                take(next, result)?;
                next += 1;
            }
        }
    })
}

/// Each row's tools, where `None` means the parser's own.
#[inline]
pub fn tool_lists<'py>(
    tools: Option<&Bound<'py, PyAny>>,
    rows: usize,
) -> PyResult<ByRow<Option<Bound<'py, PyAny>>>> {
    let Some(tools) = tools else { return Ok(ByRow::Same(None)) };
    let is_list = type_of(tools) == Types::ARRAY;
    if !is_list && (!holds_items(tools)? || is_table(tools)?) {
        return Ok(ByRow::Same(Some(tools.clone())));
    }
    let lists = items("tools must be a list of tools, or a list of such lists", tools)?;
    let is_column = !is_list && tools.len().is_ok();
    if !has_rows(&lists, is_column)? {
        return Ok(ByRow::Same(Some(lists.into_any())));
    }
    // Rows with the same text get the same list, which is then prepared once.
    let decoded = PyDict::new(tools.py());
    each("tools", &lists, rows, |list| {
        let Some(text) = list.filter(|list| list.is_instance_of::<PyString>()) else {
            return Ok(list.cloned());
        };
        if !decoded.contains(text)? {
            decoded.set_item(text, tools::listed(text)?)?;
        }
        decoded.get_item(text)
    })
}

/// A pydantic model can be iterated too, but stands for one thing.
fn holds_items(value: &Bound<PyAny>) -> PyResult<bool> {
    Ok(is_collection(value) && !value.hasattr("model_dump")?)
}

/// Whether the items of `tools` are each a row's tools, and not the tools of all rows.
fn has_rows(tools: &Bound<PyList>, is_column: bool) -> PyResult<bool> {
    for item in tools {
        let Ok(text) = item.cast::<PyString>() else {
            let holds_tools = || rare_shape(tools.py(), "holds_tools", (&item,))?.is_truthy();
            return Ok(item.is_none() || holds_items(&item)? || (is_column && holds_tools()?));
        };
        let opener = with_units!(strings::view(text)?, units => {
            units.iter().map(|unit| unit.byte()).find(|byte| !byte.is_ascii_whitespace())
        });
        // The text of one tool is an entry in a list, and a row in a column.
        if opener != Some(b'{') || is_column {
            return Ok(matches!(opener, Some(b'[' | b'{')));
        }
    }
    Ok(false)
}

/// Prepares each distinct list of tools once.
pub fn prepare(
    py: Python,
    parser: &Settings,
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
