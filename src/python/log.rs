//! The logger "tool_call_parser", at next to no cost while nobody listens.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;

/// `logging.NOTSET`.
const NOT_SET: i64 = 0;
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
    let is_enabled = may_listen(logger)?
        && logger.call_method1(intern!(py, "isEnabledFor"), (DEBUG,))?.is_truthy()?;
    Ok(is_enabled.then_some(logger))
}

/// False if the levels of the logger and the root show that it is not enabled for DEBUG. Asking it
/// would take as long as searching 4 KB of text, so this reads the two objects' dicts.
#[inline]
fn may_listen(logger: &Bound<PyAny>) -> PyResult<bool> {
    static FIELDS: PyOnceLock<[Py<PyDict>; 2]> = PyOnceLock::new();
    let py = logger.py();
    let fields =
        |logger: &Bound<PyAny>| PyResult::Ok(logger.getattr("__dict__")?.cast_into()?.unbind());
    for fields in FIELDS.get_or_try_init(py, || {
        PyResult::Ok([fields(logger)?, fields(&logger.getattr("root")?)?])
    })? {
        // A level that is no int counts as unset, so that it cannot make a failed parse raise here.
        let level =
            fields.bind(py).get_item(intern!(py, "level"))?.and_then(|level| level.extract().ok());
        if let Some(level) = level.filter(|&level: &i64| level != NOT_SET) {
            return Ok(level <= DEBUG);
        }
    }
    Ok(true)
}
