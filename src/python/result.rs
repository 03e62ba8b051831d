//! The `ParseResult` class. Its texts and segments are made only when they are asked for.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;

use super::builder::Builder;
use super::export::{Recipe, export};
use super::plain::dict;
use super::segment::Segment;
use super::tool_call::ToolCall;
use super::tools::Validators;
use super::{chat_message, strings};
use crate::document::{self, Attempt, Channel, Pieces};
use crate::fault::Status;
use crate::with_units;

pub type Attempts = SmallVec<[Py<ToolCall>; 2]>;

/// All of a result but its attempts.
pub enum Texts {
    InResponse {
        response: Py<PyString>,
        pieces: Pieces,
        /// The reasoning that a message keeps apart from its text.
        reasoning_apart: Option<Py<PyString>>,
        /// Where the reply is, if `response` is a whole conversation.
        turn: Option<Box<Range<usize>>>,
    },
    /// Pickles of version 1 have only `content` and `reasoning`.
    Given {
        content: Py<PyString>,
        reasoning: Py<PyString>,
        truncated: Option<bool>,
        segments: Option<Vec<Py<Segment>>>,
        span: (usize, usize),
    },
}

/// Everything found in one response.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct ParseResult {
    pub attempts: Attempts,
    pub texts: Texts,
}

impl ParseResult {
    /// The result for `response`, which `builder` has the values of.
    #[inline(always)]
    pub fn of<'py>(
        response: &Bound<'py, PyString>,
        found: &[Attempt],
        pieces: Pieces,
        builder: Builder,
        validators: Option<&Validators>,
    ) -> PyResult<Bound<'py, Self>> {
        let attempts = Self::attempts_of(response, found, builder, validators)?;
        let (py, response) = (response.py(), response.clone().unbind());
        Bound::new(
            py,
            Self {
                attempts,
                texts: Texts::InResponse { response, pieces, reasoning_apart: None, turn: None },
            },
        )
    }

    #[inline(always)]
    pub fn attempts_of(
        response: &Bound<PyString>,
        found: &[Attempt],
        mut builder: Builder,
        validators: Option<&Validators>,
    ) -> PyResult<Attempts> {
        let mut attempts = Attempts::new();
        for attempt in found {
            attempts.push(ToolCall::of(attempt, &mut builder, validators, (response, 0))?);
        }
        Ok(attempts)
    }

    pub fn text<'py>(&self, py: Python<'py>, channel: Channel) -> PyResult<Bound<'py, PyString>> {
        match (&self.texts, channel) {
            (Texts::Given { content: text, .. }, Channel::Content)
            | (Texts::Given { reasoning: text, .. }, Channel::Reasoning) => {
                Ok(text.bind(py).clone())
            }
            (Texts::InResponse { response, pieces, reasoning_apart, .. }, _) => {
                let (text, mut ranges) =
                    (strings::view(response.bind(py))?, SmallVec::<[_; 4]>::new());
                let keep = |range| ranges.push(range);
                with_units!(text, units => pieces.ranges(channel, units, keep));
                match reasoning_apart.as_ref().filter(|_| channel == Channel::Reasoning) {
                    Some(apart) => {
                        Ok(apart.bind(py).add(strings::join(py, text, &ranges)?)?.cast_into()?)
                    }
                    None => strings::join(py, text, &ranges),
                }
            }
        }
    }

    fn knows_segments(&self) -> bool {
        !matches!(self.texts, Texts::Given { segments: None, .. })
    }
}

#[pymethods]
impl ParseResult {
    #[new]
    #[pyo3(signature = (attempts, content, reasoning, truncated=None, segments=None, span=(0, 0)))]
    fn new(
        attempts: Vec<Py<ToolCall>>,
        content: Py<PyString>,
        reasoning: Py<PyString>,
        truncated: Option<bool>,
        segments: Option<Vec<Py<Segment>>>,
        span: (usize, usize),
    ) -> Self {
        Self {
            attempts: attempts.into(),
            texts: Texts::Given { content, reasoning, truncated, segments, span },
        }
    }

    /// The attempts whose status is "ok".
    #[getter]
    fn calls<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let is_call = |attempt: &&Py<ToolCall>| attempt.get().verdict() == Status::Ok;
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

    /// Whether the response was cut off, by `finish_reason` or else by where its text ends.
    #[getter]
    pub fn truncated(&self) -> bool {
        let ends_in_call =
            || self.attempts.last().is_some_and(|last| last.get().verdict() == Status::Truncated);
        match &self.texts {
            Texts::InResponse { pieces, .. } => pieces.is_truncated,
            Texts::Given { truncated, .. } => truncated.unwrap_or_else(ends_in_call),
        }
    }

    /// Where the response is in the text: all of it, or one turn with the token that ends it.
    #[getter]
    fn span(&self, py: Python) -> PyResult<(usize, usize)> {
        Ok(match &self.texts {
            Texts::InResponse { turn: Some(turn), .. } => (turn.start, turn.end),
            Texts::InResponse { response, .. } => (0, strings::view(response.bind(py))?.len()),
            Texts::Given { span, .. } => *span,
        })
    }

    /// The parts of the response, in order.
    #[getter]
    fn segments(&self, py: Python) -> PyResult<Vec<Py<Segment>>> {
        let attempts = self.attempts.iter().map(Py::get);
        let make =
            |place, text: Bound<PyString>| Py::new(py, Segment { place, text: text.unbind() });
        match &self.texts {
            Texts::InResponse { response, pieces, .. } => {
                let text = strings::view(response.bind(py))?;
                let calls = attempts.map(ToolCall::segment);
                let places = with_units!(text, units => document::segments(units, pieces, calls));
                places
                    .into_iter()
                    .map(|place| {
                        make(place.clone(), strings::from_text(py, text.slice(place.span))?)
                    })
                    .collect()
            }
            Texts::Given { segments: Some(segments), .. } => {
                Ok(segments.iter().map(|segment| segment.clone_ref(py)).collect())
            }
            Texts::Given { .. } => {
                attempts.map(|attempt| make(attempt.segment(), attempt.raw(py)?)).collect()
            }
        }
    }

    /// Return the content and the calls as an OpenAI assistant message.
    fn to_openai<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        chat_message::to_openai(py, &self.attempts, self.content(py)?)
    }

    /// Return the content, the reasoning and the calls as a message for `apply_chat_template`.
    fn to_message<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        chat_message::to_message(py, &self.attempts, self.content(py)?, self.reasoning(py)?)
    }

    /// Return every field but `segments` and `span` in a dict of plain values.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (calls, attempts) = (PyList::empty(py), PyList::empty(py));
        for attempt in self.attempts.iter().map(Py::get) {
            attempts.append(attempt.to_dict(py)?)?;
            if attempt.verdict() == Status::Ok {
                calls.append(attempt.to_dict(py)?)?;
            }
        }
        Ok(dict!(py,
            "calls": calls,
            "attempts": attempts,
            "content": self.text(py, Channel::Content)?,
            "reasoning": self.text(py, Channel::Reasoning)?,
            "truncated": self.truncated(),
        ))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        let segments = self.knows_segments().then(|| self.segments(py)).transpose()?;
        let fields = (
            self.attempts(py)?,
            self.content(py)?,
            self.reasoning(py)?,
            self.truncated(),
            segments,
            self.span(py)?,
        );
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.attempts.iter().try_for_each(|attempt| visit.call(attempt))?;
        match &self.texts {
            Texts::InResponse { response, .. } => visit.call(response),
            Texts::Given { content, reasoning, .. } => {
                visit.call(content).and_then(|()| visit.call(reasoning))
            }
        }
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        // A result of version 1 is compared by the three fields that it has. The last, `span`, only
        // says where a result was found.
        let fields = if self.knows_segments() && other.knows_segments() { 5 } else { 3 };
        self.__reduce__(py)?.1.get_slice(0, fields).eq(other.__reduce__(py)?.1.get_slice(0, fields))
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "result_repr"))?.call1((this,))
    }
}
