//! The `ToolCall` class. Text that is rarely read is made only when it is asked for.

use std::ops::Range;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;

use super::builder::Builder;
use super::export::{Recipe, export};
use super::instance::{self, Instance};
use super::plain::{deep_copy, dict};
use super::tools::Validators;
use super::{options, strings};
use crate::document::{Attempt, Segment, SegmentKind};
use crate::fault::Status;
use crate::repair::Repairs;

pub type Attempts = SmallVec<Py<ToolCall>, 4>;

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
    pub arguments: Py<PyAny>,
    /// The id that the model wrote, or None.
    #[pyo3(get)]
    pub id: Option<Py<PyAny>>,
    /// The server that the model named, in a format that has those. Otherwise None.
    #[pyo3(get)]
    pub server: Option<Py<PyAny>>,
    failure: Option<Box<Failure>>,
    pub repairs: Repairs,
    span: Range<usize>,
    is_opened: bool,
    is_closed: bool,
    /// The response from offset `source_start` on, at least to the end of the span.
    source: Py<PyString>,
    source_start: usize,
}

impl ToolCall {
    /// The object for `attempt`. `source` is the response from offset `source_start` on.
    #[inline]
    pub fn of(
        attempt: &Attempt,
        builder: &mut Builder,
        validators: Option<&Validators>,
        (source, source_start): (&Bound<PyString>, usize),
    ) -> PyResult<Py<Self>> {
        let (name, arguments) = (builder.name(attempt)?, builder.arguments(attempt)?);
        let schema_fault = match validators {
            Some(validators) if attempt.fault.is_none() => {
                validators.check(&name, &arguments, attempt.span.start)?
            }
            _ => None,
        };
        let failure = attempt.fault.as_ref().or(schema_fault.as_ref()).map(|fault| {
            let error =
                Some(fault.message(&attempt.name_text(builder.tape, builder.source).to_utf8()));
            Box::new(Failure { status: fault.status(), error, position: Some(fault.at) })
        });
        let mut label = |index: Option<usize>| {
            index.map(|index| builder.value(index).map(Bound::unbind)).transpose()
        };
        let Segment { span, is_opened, is_closed, .. } = attempt.segment();
        let (id, server) = (label(attempt.id)?, label(attempt.server)?);
        let call = || Self {
            id,
            server,
            failure,
            is_opened,
            is_closed,
            source_start,
            ..Self::sound(name, arguments, attempt.repairs, source, span)
        };
        instance::new(source.py(), call).map(Bound::unbind)
    }

    /// A call with nothing wrong, and no id, at `span` of `response`. It has both its markers,
    /// unless that is empty.
    #[inline]
    pub fn sound(
        name: Bound<PyString>,
        arguments: Bound<PyAny>,
        repairs: Repairs,
        response: &Bound<PyString>,
        span: Range<usize>,
    ) -> Self {
        Self {
            name: name.unbind(),
            arguments: arguments.unbind(),
            id: None,
            server: None,
            failure: None,
            repairs,
            is_opened: !span.is_empty(),
            is_closed: !span.is_empty(),
            span,
            source: response.clone().unbind(),
            source_start: 0,
        }
    }

    #[inline]
    pub fn verdict(&self) -> Status {
        self.failure.as_ref().map_or(Status::Ok, |failure| failure.status)
    }

    pub fn segment(&self) -> Segment {
        let Self { is_opened, is_closed, .. } = *self;
        Segment {
            kind: SegmentKind::of_attempt(self.verdict()),
            span: self.span.clone(),
            is_opened,
            is_closed,
        }
    }
}

impl Instance for ToolCall {
    #[inline]
    fn release(self, py: Python) {
        self.name.drop_ref(py);
        self.arguments.drop_ref(py);
        self.source.drop_ref(py);
        instance::release(self.id, py);
        instance::release(self.server, py);
    }
}

#[pymethods]
impl ToolCall {
    #[new]
    #[pyo3(signature = (
        name, arguments, status="ok", error=None, error_position=None, repairs=None, start=0,
        raw=None, id=None, server=None
    ))]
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
        server: Option<Py<PyString>>,
    ) -> PyResult<Self> {
        let known = Status::named(status.into());
        let status =
            known.ok_or_else(|| PyValueError::new_err(format!("unknown status {status:?}")))?;
        let raw = raw.unwrap_or_else(|| PyString::new(name.py(), ""));
        Ok(Self {
            name: name.unbind(),
            arguments: arguments.into_any().unbind(),
            id: id.map(Py::into_any),
            server: server.map(Py::into_any),
            is_opened: false,
            is_closed: false,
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
    pub fn error(&self) -> Option<&str> {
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
        PyTuple::new(py, self.repairs.names().collect::<SmallVec<_, 4>>())
    }

    /// Where the attempt starts and ends in the response.
    #[getter]
    pub fn span(&self) -> (usize, usize) {
        (self.span.start, self.span.end)
    }

    /// The attempt as the model wrote it.
    #[getter]
    pub fn raw<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyString>> {
        let range = self.span.start - self.source_start..self.span.end - self.source_start;
        strings::from_text(py, strings::view(self.source.bind(py))?.slice(range))
    }

    /// Return every field in a dict of plain values.
    pub fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let dict = dict!(py,
            "name": &self.name,
            "arguments": deep_copy(self.arguments.bind(py))?,
            "id": &self.id,
            "status": match self.verdict() {
                Status::Ok => intern!(py, "ok").clone(),
                status => PyString::new(py, status.name()),
            },
            "error": self.error(),
            "repairs": self.repairs.names().collect::<Vec<_>>(),
            "span": <[usize; 2]>::from(self.span()),
            "raw": self.raw(py)?,
        );
        if let Some(server) = &self.server {
            dict.set_item(intern!(py, "server"), server)?;
        }
        Ok(dict)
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
            &self.server,
        );
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.name)?;
        visit.call(&self.arguments)?;
        visit.call(&self.source)
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "call_repr"))?.call1((this,))
    }
}
