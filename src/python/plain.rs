//! Plain dicts and lists that share no mutable object with what they were made from.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};

use super::to_tape;
use crate::tape::{MAX_DEPTH, Spacing, Tape};

/// A dict with these literal keys.
macro_rules! dict {
    ($py:expr, $($key:literal: $value:expr),+ $(,)?) => {{
        let dict = PyDict::new($py);
        $(dict.set_item(intern!($py, $key), $value)?;)+
        dict
    }};
}
pub(super) use dict;

/// Return JSON that every reader accepts: non-finite numbers as strings, lone surrogates escaped.
#[pyfunction]
pub fn strict_json(value: &Bound<PyAny>) -> PyResult<String> {
    let mut tape = Tape::default();
    let index = to_tape::push(value, &to_tape::refuse, &mut tape)?;
    Ok(tape.value(index, "".into()).to_json(Spacing::Spaced))
}

pub fn deep_copy<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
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

/// A copy of the dicts and lists in a user's list. Unlike a parsed value, those can be shared,
/// contain themselves, and nest to any depth.
pub fn snapshot<'py>(list: &Bound<'py, PyList>) -> PyResult<Bound<'py, PyList>> {
    let (whole, mut copies) = (list.get_slice(0, usize::MAX), HashMap::default());
    let mut pending = vec![whole.clone().into_any()];
    while let Some(outer) = pending.pop() {
        let entries: Vec<_> = if let Ok(dict) = outer.cast::<PyDict>() {
            dict.iter().collect()
        } else {
            let items = (0_usize..).zip(outer.cast::<PyList>()?);
            items.map(|(at, item)| (PyInt::new(list.py(), at).into_any(), item)).collect()
        };
        for (key, inner) in entries {
            let copy = match copies.entry(inner.as_ptr().addr()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) if let Some(copy) = shallow_copy(&inner)? => {
                    pending.push(copy.clone());
                    new.insert(copy)
                }
                Entry::Vacant(_) => continue,
            };
            outer.set_item(key, &*copy)?;
        }
    }
    Ok(whole)
}

fn shallow_copy<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    Ok(match (value.cast::<PyDict>(), value.cast::<PyList>()) {
        (Ok(dict), _) => Some(dict.copy()?.into_any()),
        (_, Ok(list)) => Some(list.get_slice(0, usize::MAX).into_any()),
        _ => None,
    })
}
