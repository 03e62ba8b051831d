//! `Scorer`, `Score` and `Expected`. The rules themselves are in [`crate::score`].

mod batch;
mod expected;
mod options;
mod reading;
mod result;
mod scorer;
mod values;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyString;

pub use expected::Expected;
pub use result::Score;
pub use scorer::Scorer;

/// A function of `_scoring.py`.
fn helper<'py>(function: &Bound<'py, PyString>) -> PyResult<Bound<'py, PyAny>> {
    static MODULE: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    let py = function.py();
    let import = || py.import("tool_call_parser._scoring").map(Bound::unbind);
    MODULE.get_or_try_init(py, import)?.bind(py).getattr(function)
}
