//! `ToolCall` and `ParseResult`. Text that is rarely read is made only when it is asked for.

use std::ops::Range;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use super::builder::PyBuilder;
use super::options;
use super::strings::{self, with_python_units};
use super::tools::Validators;
use crate::attempt::Attempt;
use crate::fault::Status;
use crate::repair::Repairs;
use crate::scan::{Channel, Pieces};
use crate::text::Text;
use crate::value::{Arena, Node};

struct Failure {
    status: Status,
    error: Option<String>,
    position: Option<usize>,
}

/// One attempt at a tool call. It is a call if its status is "ok".
#[pyclass(frozen, module = "tool_call_parser")]
pub struct ToolCall {
    /// The tool's name, or "" if none could be read.
    #[pyo3(get)]
    pub name: Py<PyString>,
    /// The arguments. For a broken attempt, those that were whole before the fault.
    #[pyo3(get)]
    arguments: Py<PyAny>,
    /// The id that the model wrote, or None.
    #[pyo3(get)]
    id: Option<Py<PyString>>,
    failure: Option<Box<Failure>>,
    repairs: Repairs,
    span: Range<usize>,
    /// The response from offset `source_start` on, at least to the end of the span.
    source: Py<PyString>,
    source_start: usize,
}

/// What is needed to turn the attempts of one response into objects.
pub struct CallMaker<'a, 'py> {
    pub validators: Option<&'a Validators>,
    pub source: &'a Bound<'py, PyString>,
    pub source_start: usize,
}

impl<'py> CallMaker<'_, 'py> {
    #[inline(always)]
    pub fn call<V>(
        &self,
        attempt: &Attempt<V>,
        arguments: Option<Bound<'py, PyAny>>,
        builder: &mut PyBuilder<'py>,
    ) -> PyResult<Py<ToolCall>> {
        let py = builder.py();
        builder.finish()?;
        let name = builder.name(&attempt.name)?;
        let arguments = builder.arguments(arguments);
        let schema_fault = match self.validators {
            Some(validators) if attempt.fault.is_none() => {
                validators.check(&name, &arguments, attempt.span.start)?
            }
            _ => None,
        };
        let failure = attempt.fault.as_ref().or(schema_fault.as_ref()).map(|fault| {
            let error = Some(fault.message(&attempt.name));
            Box::new(Failure { status: fault.status(), error, position: Some(fault.at) })
        });
        let id =
            attempt.id.as_deref().map(|id| strings::from_text(py, Text::Utf8(id))).transpose()?;
        let call = ToolCall {
            name: name.unbind(),
            arguments: arguments.unbind(),
            id: id.map(Bound::unbind),
            failure,
            repairs: attempt.repairs,
            span: attempt.span.clone(),
            source: self.source.clone().unbind(),
            source_start: self.source_start,
        };
        Py::new(py, call)
    }

    /// As [`Self::call`], for an attempt that was read without the GIL.
    pub fn call_from(
        &self,
        attempt: &Attempt<Node>,
        arena: &Arena,
        builder: &mut PyBuilder<'py>,
    ) -> PyResult<Py<ToolCall>> {
        let arguments = attempt.arguments.map(|node| arena.rebuild(node, builder));
        self.call(attempt, arguments, builder)
    }
}

/// A function of `_export.py`, which turns our objects into text and plain values.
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

#[pymethods]
impl ToolCall {
    #[new]
    #[pyo3(signature = (name, arguments, status="ok", error=None, error_position=None, repairs=None, start=0, raw=None, id=None))]
    #[expect(clippy::too_many_arguments, reason = "one for each field")]
    fn new(
        name: Bound<PyString>,
        arguments: Bound<PyDict>,
        status: &str,
        error: Option<String>,
        error_position: Option<usize>,
        repairs: Option<&Bound<PyAny>>,
        start: usize,
        raw: Option<Bound<PyString>>,
        id: Option<Py<PyString>>,
    ) -> PyResult<Self> {
        let known = Status::ALL.into_iter().find(|known| known.name() == status);
        let status =
            known.ok_or_else(|| PyValueError::new_err(format!("unknown status {status:?}")))?;
        let raw = raw.unwrap_or_else(|| PyString::new(name.py(), ""));
        Ok(Self {
            name: name.unbind(),
            arguments: arguments.into_any().unbind(),
            id,
            failure: (status != Status::Ok)
                .then(|| Box::new(Failure { status, error, position: error_position })),
            repairs: repairs.map_or(Ok(Repairs::empty()), options::repairs)?,
            span: start..start.saturating_add(strings::view(&raw)?.len()),
            source: raw.unbind(),
            source_start: start,
        })
    }

    /// The verdict, a member of the string enum `Status`.
    #[getter]
    fn status(&self, py: Python) -> PyResult<Py<PyAny>> {
        static MEMBERS: PyOnceLock<Vec<Py<PyAny>>> = PyOnceLock::new();
        let members = MEMBERS.get_or_try_init(py, || {
            let class = py.import("tool_call_parser._status")?.getattr("Status")?;
            Status::ALL
                .iter()
                .map(|status| class.call1((status.name(),)).map(Bound::unbind))
                .collect()
        })?;
        Ok(members[self.verdict() as usize].clone_ref(py))
    }

    /// Why this is not a call, as a sentence fit to show the model, or None.
    #[getter]
    fn error(&self) -> Option<&str> {
        self.failure.as_ref()?.error.as_deref()
    }

    /// The index in the response that `error` speaks of, or None.
    #[getter]
    fn error_position(&self) -> Option<usize> {
        self.failure.as_ref()?.position
    }

    /// The names of the deviations that had to be forgiven, or would have had to be.
    #[getter]
    fn repairs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.repairs.names().collect::<SmallVec<[_; 4]>>())
    }

    /// Where the attempt starts and ends in the response.
    #[getter]
    fn span(&self) -> (usize, usize) {
        (self.span.start, self.span.end)
    }

    /// The attempt as the model wrote it.
    #[getter]
    fn raw<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        let range = self.span.start - self.source_start..self.span.end - self.source_start;
        strings::from_text(py, strings::view(self.source.bind(py))?.slice(range))
    }

    /// Return every field in a dict of plain values.
    fn to_dict<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "call_to_dict"))?.call1((this,))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        let fields = (
            &self.name,
            &self.arguments,
            self.verdict().name(),
            self.error(),
            self.error_position(),
            self.repairs(py)?,
            self.span.start,
            self.raw(py)?,
            &self.id,
        );
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "call_repr"))?.call1((this,))
    }
}

impl ToolCall {
    fn verdict(&self) -> Status {
        self.failure.as_ref().map_or(Status::Ok, |failure| failure.status)
    }
}

pub type Attempts = SmallVec<[Py<ToolCall>; 2]>;

enum Texts {
    InResponse { response: Py<PyString>, pieces: Pieces },
    Given { content: Py<PyString>, reasoning: Py<PyString> },
}

/// Everything found in one response.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct ParseResult {
    attempts: Attempts,
    texts: Texts,
}

impl ParseResult {
    #[inline(always)]
    pub fn of(attempts: Attempts, response: Py<PyString>, pieces: Pieces) -> Self {
        Self { attempts, texts: Texts::InResponse { response, pieces } }
    }

    fn text<'py>(&self, py: Python<'py>, channel: Channel) -> PyResult<Bound<'py, PyString>> {
        match (&self.texts, channel) {
            (Texts::Given { content: text, .. }, Channel::Content)
            | (Texts::Given { reasoning: text, .. }, Channel::Reasoning) => {
                Ok(text.bind(py).clone())
            }
            (Texts::InResponse { response, pieces }, _) => {
                let text = strings::view(response.bind(py))?;
                strings::join(
                    py,
                    text,
                    &with_python_units!(text, units => pieces.ranges(channel, units)),
                )
            }
        }
    }
}

#[pymethods]
impl ParseResult {
    #[new]
    fn new(attempts: Vec<Py<ToolCall>>, content: Py<PyString>, reasoning: Py<PyString>) -> Self {
        Self { attempts: attempts.into(), texts: Texts::Given { content, reasoning } }
    }

    /// The attempts whose status is "ok".
    #[getter]
    fn calls<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let is_call = |attempt: &&Py<ToolCall>| attempt.get().failure.is_none();
        if self.attempts.iter().all(|attempt| is_call(&attempt)) {
            return self.attempts(py);
        }
        PyList::new(py, self.attempts.iter().filter(is_call).collect::<Vec<_>>())
    }

    /// Every attempt, in the order of the response.
    #[getter]
    fn attempts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        PyList::new(py, &self.attempts)
    }

    /// The text outside reasoning and attempts.
    #[getter]
    fn content<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.text(py, Channel::Content)
    }

    /// The reasoning, without its markers.
    #[getter]
    fn reasoning<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        self.text(py, Channel::Reasoning)
    }

    /// Return the content and the calls as an OpenAI assistant message.
    fn to_openai<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "result_to_openai"))?.call1((this,))
    }

    /// Return every field in a dict of plain values.
    fn to_dict<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "result_to_dict"))?.call1((this,))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        let fields = (self.attempts(py)?, self.content(py)?, self.reasoning(py)?);
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "result_repr"))?.call1((this,))
    }
}
