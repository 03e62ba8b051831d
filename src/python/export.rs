//! The way to `_export.py`, which writes the reprs of our objects.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyTuple, PyType};

/// A function of `_export.py`.
///
/// The name is interned, as CPython's attribute cache would keep thousands of fresh copies alive.
pub fn export<'py>(function: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let py = function.py();
    MODULE
        .get_or_try_init(py, || py.import("tool_call_parser._export").map(Bound::unbind))?
        .bind(py)
        .getattr(function)
}

/// What `pickle` stores: a class, and the arguments that make an equal object.
pub type Recipe<'py> = (Bound<'py, PyType>, Bound<'py, PyTuple>);
