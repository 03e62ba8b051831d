//! The `Stream` and `Event` classes.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;

use super::builder::{Builder, Scratch};
use super::containers::list_of;
use super::export::{Recipe, export};
use super::instance::{self, Instance};
use super::options::{self, text_argument};
use super::result::ParseResult;
use super::settings::Settings;
use super::strings;
use super::tool_call::{Attempts, ToolCall};
use super::tools::Prepared;
use crate::document::Channel;
use crate::grammar::Finish;
use crate::scan::Start;
use crate::stream::{self, Event as Found};
use crate::text::Text;

/// Something that a chunk made certain.
#[pyclass(frozen, get_all, module = "tool_call_parser")]
pub struct Event {
    /// "reasoning", "content", "partial" or "call".
    kind: Py<PyString>,
    /// The new text. For "partial" it is raw argument text: show it, but never run it.
    text: Py<PyString>,
    /// For "partial" and "call", the tool's name once it is known. Otherwise None.
    name: Option<Py<PyString>>,
    /// For "call", the finished attempt, whatever its status. Otherwise None.
    call: Option<Py<ToolCall>>,
}

impl Instance for Event {
    #[inline]
    fn release(self, py: Python) {
        self.kind.drop_ref(py);
        self.text.drop_ref(py);
        instance::release(self.name, py);
        instance::release(self.call, py);
    }
}

#[pymethods]
impl Event {
    #[new]
    #[pyo3(signature = (kind, text, name=None, call=None))]
    fn new(
        kind: Py<PyString>,
        text: Py<PyString>,
        name: Option<Py<PyString>>,
        call: Option<Py<ToolCall>>,
    ) -> Self {
        Self { kind, text, name, call }
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        Ok((
            py.get_type::<Self>(),
            (&self.kind, &self.text, &self.name, &self.call).into_pyobject(py)?,
        ))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.text)?;
        visit.call(&self.call)
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "event_repr"))?.call1((this,))
    }
}

/// One response that arrives in chunks. `Parser.stream` makes it.
#[pyclass(module = "tool_call_parser")]
pub struct Stream {
    settings: Settings,
    tools: Arc<Prepared>,
    state: State,
    attempts: Attempts,
    /// The name of the open call.
    name: Option<Py<PyString>>,
}

enum State {
    Open(Box<stream::Stream>),
    Finished(Py<ParseResult>),
}

impl Stream {
    pub fn new(settings: Settings, tools: Arc<Prepared>, start: Start) -> Self {
        let state = State::Open(Box::new(stream::Stream::new(start)));
        Self { settings, tools, state, attempts: Attempts::new(), name: None }
    }

    /// The events that the last step found. Text that is just the `chunk` is that same object.
    #[inline]
    fn events<'py>(
        &mut self,
        py: Python<'py>,
        chunk: Option<(&Bound<'py, PyString>, usize)>,
    ) -> PyResult<Bound<'py, PyList>> {
        let State::Open(stream) = &self.state else { return Ok(PyList::empty(py)) };
        let text = stream.text();
        let slice = |range: &std::ops::Range<usize>| match chunk {
            Some((chunk, length))
                if *range == (text.len() - length..text.len())
                    && chunk.is_exact_instance_of::<PyString>() =>
            {
                Ok(chunk.clone())
            }
            _ => strings::from_text(py, text.slice(range.clone())),
        };
        let mut events = SmallVec::<Bound<Event>, 4>::new();
        for (index, found) in stream.events().iter().enumerate() {
            let (kind, text, call) = match found {
                Found::Text(Channel::Content, range) => {
                    (intern!(py, "content"), slice(range)?, None)
                }
                Found::Text(Channel::Reasoning, range) => {
                    (intern!(py, "reasoning"), slice(range)?, None)
                }
                Found::Partial(range) => (intern!(py, "partial"), slice(range)?, None),
                Found::Name(name) => {
                    self.name = (!name.is_empty())
                        .then(|| strings::from_text(py, Text::Utf8(name)))
                        .transpose()?
                        .map(Bound::unbind);
                    let is_followed = matches!(
                        stream.events().get(index + 1),
                        Some(Found::Partial(_) | Found::Attempt(_))
                    );
                    if is_followed || name.is_empty() {
                        continue;
                    }
                    (intern!(py, "partial"), intern!(py, "").clone(), None)
                }
                Found::Attempt(number) => {
                    let (attempt, tape) =
                        (&stream.document().attempts[*number], &stream.document().tape);
                    let (source, validators) = (
                        (&slice(&attempt.span)?, attempt.span.start),
                        self.tools.validators.as_ref(),
                    );
                    let call = Scratch::with(|Scratch { keys, .. }| {
                        ToolCall::of(
                            attempt,
                            &mut Builder { py, keys, tape, source: text },
                            validators,
                            source,
                        )
                    })?;
                    self.attempts.push(call.clone_ref(py));
                    (intern!(py, "call"), intern!(py, "").clone(), Some(call))
                }
                Found::Retract => {
                    self.attempts.clear();
                    continue;
                }
            };
            let name = self
                .name
                .as_ref()
                .filter(|_| !matches!(found, Found::Text(..)))
                .map(|name| name.clone_ref(py));
            events.push(instance::new(py, || Event {
                kind: kind.clone().unbind(),
                text: text.unbind(),
                name,
                call,
            })?);
        }
        list_of(py, &events)
    }
}

#[pymethods]
impl Stream {
    /// Take the next chunk, and return the events that it made certain.
    fn feed<'py>(&mut self, chunk: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
        let chunk = text_argument("chunk", chunk)?;
        let State::Open(stream) = &mut self.state else {
            return Err(PyValueError::new_err(
                "the stream is finished: start another with parser.stream()",
            ));
        };
        let text = strings::view(chunk)?;
        stream.feed(text, &self.settings.rules(self.tools.as_tools(), Finish::Unknown));
        self.events(chunk.py(), Some((chunk, text.len())))
    }

    /// End the response, and return the events that were held back.
    ///
    /// `finish_reason` is as for `Parser.parse`.
    #[pyo3(signature = (finish_reason=None))]
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        finish_reason: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let State::Open(stream) = &mut self.state else { return Ok(PyList::empty(py)) };
        stream.finish(&self.settings.rules(self.tools.as_tools(), options::finish(finish_reason)?));
        let (response, pieces) =
            (strings::from_text(py, stream.text())?, stream.document().pieces.clone());
        let events = self.events(py, None)?;
        let mut result = ParseResult::blank(&response)?;
        (result.attempts, result.pieces) = (std::mem::take(&mut self.attempts), pieces);
        self.state = State::Finished(result.finish().unbind());
        Ok(events)
    }

    /// What `Parser.parse` gives for the whole text. It is there after `finish`.
    #[getter]
    fn result(&self, py: Python) -> PyResult<Py<ParseResult>> {
        match &self.state {
            State::Finished(result) => Ok(result.clone_ref(py)),
            State::Open(_) => {
                Err(PyValueError::new_err("the stream has no result yet: call finish() first"))
            }
        }
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.attempts.iter().try_for_each(|attempt| visit.call(attempt))?;
        if let State::Finished(result) = &self.state { visit.call(result) } else { Ok(()) }
    }

    fn __repr__(&self) -> String {
        let format = self.settings.format.name();
        match &self.state {
            State::Open(stream) => {
                format!("<Stream of {format}, {} characters so far>", stream.text().len())
            }
            State::Finished(_) => format!("<Stream of {format}, finished>"),
        }
    }
}
