//! The logger "tool_call_parser", at next to no cost while nobody listens.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict};

use super::containers::entries;

/// `logging.DEBUG`.
const DEBUG: i64 = 10;

/// Logs a message at DEBUG. It is made only if that level is enabled.
#[inline(always)]
pub fn debug(py: Python, message: impl FnOnce() -> String) -> PyResult<()> {
    if let Some(logger) = listening_logger(py)? {
        logger.call_method1(intern!(py, "debug"), ("%s", message()))?;
    }
    Ok(())
}

/// Our logger, if it is enabled for DEBUG. That cannot be until the program imports `logging`,
/// which takes longer than importing all of this package.
fn listening_logger(py: Python<'_>) -> PyResult<Option<&Bound<'_, PyAny>>> {
    static MODULES: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    if LOGGER.get(py).is_none()
        && !MODULES.import(py, "sys", "modules")?.contains(intern!(py, "logging"))?
    {
        return Ok(None);
    }
    let logger = LOGGER.get_or_try_init(py, || {
        py.import("logging")?.call_method1("getLogger", ("tool_call_parser",)).map(Bound::unbind)
    })?;
    let logger = logger.bind(py);
    let is_enabled = may_listen(logger)
        && logger.call_method1(intern!(py, "isEnabledFor"), (DEBUG,))?.is_truthy()?;
    Ok(is_enabled.then_some(logger))
}

/// False if the logger remembers that it is not enabled for DEBUG. Asking it would take as long as
/// searching 4 KB of text, so this reads `_cache`, in which `isEnabledFor` keeps its answers until a
/// level changes. A logger that has none is always asked.
#[inline]
fn may_listen(logger: &Bound<PyAny>) -> bool {
    static ANSWERS: PyOnceLock<Option<Py<PyDict>>> = PyOnceLock::new();
    let py = logger.py();
    let answers = ANSWERS.get_or_init(py, || logger.getattr("_cache").ok()?.extract().ok());
    let is_refusal = |(level, answer): (Bound<PyAny>, Bound<PyAny>)| {
        answer.is(PyBool::new(py, false)) && level.extract().is_ok_and(|level: i64| level == DEBUG)
    };
    !answers.as_ref().is_some_and(|answers| entries(answers.bind(py)).any(is_refusal))
}
