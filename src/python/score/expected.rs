//! The `Expected` class: ground truth and tools, read once.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict, PyList};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::{Scorer, helper};
use crate::grammar::Rules;
use crate::python::builder::to_object;
use crate::python::plain::deep_copy;
use crate::python::tools::{Prepared, Validators};
use crate::python::{memory, strings};
use crate::scan::Start;
use crate::score::{ANY_KEY, Method, Spellings, Truth, Verdict};
use crate::text::Text;

/// Ground truth that `Scorer.prepare` has read. It passes as `expected`.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct Expected {
    pub(super) truth: Arc<Truth>,
    pub(super) spellings: Option<Spellings>,
    /// What it was read from, if [`Truth::has_guessed_types`].
    pub(super) reply: Option<Py<PyAny>>,
    /// The tools that it was given.
    pub(super) tools: Option<Py<PyList>>,
    /// The same as a parser takes them. A preset seldom needs that.
    pub(super) for_parser: PyOnceLock<Arc<Prepared>>,
    /// The scorer that prepared it.
    pub(super) scorer: Py<Scorer>,
}

impl Expected {
    /// Checks that a scorer can use this. Only the options of the default rules may differ.
    #[inline]
    pub(super) fn check(&self, py: Python, user: &Scorer) -> PyResult<()> {
        let own = self.scorer.get();
        let is_alike = || {
            let are_rules =
                matches!((own.method, user.method), (Method::Rules(_), Method::Rules(_)));
            (are_rules || own.method == user.method)
                && own.settings.validate == user.settings.validate
        };
        if std::ptr::eq(own, user) || is_alike() {
            return Ok(());
        }
        Err(PyValueError::new_err(format!(
            "expected was prepared by {}: prepare it with the scorer that uses it",
            self.scorer.bind(py).repr()?
        )))
    }

    /// Its tools, if it has any and the scorer that is its `user` parses with them.
    #[inline]
    pub(super) fn tools_for(&self, py: Python, user: &Scorer) -> PyResult<Option<&Arc<Prepared>>> {
        let Some(list) = self.tools.as_ref().filter(|_| user.parses_with_tools) else {
            return Ok(None);
        };
        self.for_parser.get_or_try_init(py, || user.settings.prepare(Some(list.bind(py)))).map(Some)
    }

    /// Starts loading it into the cache, and the head of its truth.
    #[inline]
    pub(super) fn prefetch(&self) {
        memory::prefetch::<{ memory::lines::<Self>() }>(std::ptr::from_ref(self).addr());
        memory::prefetch::<{ memory::lines::<Truth>() }>(Arc::as_ptr(&self.truth).addr());
    }

    /// The verdict on a response that is right by its spelling. For any other, the rest of the
    /// truth is needed, and starts to load.
    #[inline]
    pub(super) fn recognise(
        &self,
        response: Text,
        start: Start,
        rules: &Rules,
        validators: Option<&Validators>,
    ) -> Option<Verdict> {
        let spellings = self.spellings.as_ref().filter(|_| validators.is_none());
        let verdict = spellings.and_then(|it| it.recognise(response, start, rules));
        if verdict.is_none() {
            self.truth.addresses().into_iter().for_each(memory::prefetch::<4>);
        }
        verdict
    }

    /// Ground truth in plain values, from which the same is prepared.
    fn plain<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if self.truth.is_any() {
            return [(ANY_KEY, true)].into_py_dict(py).map(Bound::into_any);
        }
        if let Method::Bfcl { .. } = self.scorer.get().method {
            return to_object(py, self.truth.answer());
        }
        let calls = PyList::empty(py);
        for call in self.truth.calls() {
            let arguments = call.arguments.map(|map| to_object(py, map)).transpose()?;
            let arguments = arguments.unwrap_or_else(|| PyDict::new(py).into_any());
            calls.append((strings::from_text(py, call.name)?, arguments))?;
        }
        Ok(calls.into_any())
    }
}

#[pymethods]
impl Expected {
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<impl IntoPyObject<'py> + use<'py>> {
        let tools = self.tools.as_ref().map(|tools| tools.clone_ref(py));
        let expected =
            self.reply.as_ref().map_or_else(|| self.plain(py), |it| deep_copy(it.bind(py)))?;
        Ok((self.scorer.getattr(py, intern!(py, "prepare"))?, (expected, tools)))
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        helper(intern!(py, "expected_repr"))?.call1((self.plain(py)?, &self.tools))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.scorer)?;
        visit.call(&self.reply)?;
        visit.call(&self.tools)
    }
}
