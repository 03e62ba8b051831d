//! The `ParseResult` class. Its texts and segments are made only when they are asked for.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};
use smallvec::SmallVec;

use super::builder::{Builder, Scratch};
use super::containers::list_of;
use super::export::{Recipe, export};
use super::instance::{self, Instance, Unshared};
use super::plain::dict;
use super::segment::Segment;
use super::tool_call::{Attempts, ToolCall};
use super::tools::Validators;
use super::usual_calls::UsualCalls;
use super::{chat_message, memory, strings};
use crate::document::{self, Attempt, Channel, Pieces};
use crate::fault::Status;
use crate::grammar::Rules;
use crate::scan::usual::Rest;
use crate::scan::{self, Start};
use crate::with_units;

/// The texts of a result that was not parsed, but made by hand or from a pickle. Pickles of version
/// 1 have only `content` and `reasoning`.
struct Given {
    content: Py<PyString>,
    reasoning: Py<PyString>,
    segments: Option<Vec<Py<Segment>>>,
}

/// Everything found in one response.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct ParseResult {
    pub attempts: Attempts,
    response: Py<PyString>,
    pub pieces: Pieces,
    /// The reasoning that a message keeps apart from its text.
    pub reasoning_apart: Option<Py<PyString>>,
    /// Where the reply is, unless it is all of `response`.
    pub span: Option<Box<(usize, usize)>>,
    given: Option<Box<Given>>,
}

impl ParseResult {
    #[inline]
    fn empty(response: &Bound<PyString>) -> Self {
        Self {
            attempts: Attempts::new(),
            response: response.clone().unbind(),
            pieces: Pieces::default(),
            reasoning_apart: None,
            span: None,
            given: None,
        }
    }

    /// A result for `response` that has nothing in it yet.
    #[inline]
    pub fn blank<'py>(response: &Bound<'py, PyString>) -> PyResult<Unshared<'py, Self>> {
        let py = response.py();
        Unshared::new(py, || Self::empty(response)).ok_or_else(|| PyErr::fetch(py))
    }

    /// The result for `response`, which has been parsed. `builder` has its values.
    pub fn of<'py>(
        response: &Bound<'py, PyString>,
        found: &[Attempt],
        pieces: Pieces,
        builder: Builder,
        validators: Option<&Validators>,
    ) -> PyResult<Unshared<'py, Self>> {
        let mut result = Self::blank(response)?;
        result.pieces = pieces;
        result.add(response, found, builder, validators)?;
        Ok(result)
    }

    #[inline(never)]
    fn add(
        &mut self,
        response: &Bound<PyString>,
        found: &[Attempt],
        mut builder: Builder,
        validators: Option<&Validators>,
    ) -> PyResult<()> {
        for attempt in found {
            self.attempts.push(ToolCall::of(attempt, &mut builder, validators, (response, 0))?);
        }
        Ok(())
    }

    /// Parses its own `response` into this blank result.
    #[inline(always)]
    pub fn read(
        &mut self,
        response: &Bound<PyString>,
        start: Start,
        rules: &Rules,
        validators: Option<&Validators>,
        scratch: &mut Scratch,
    ) -> PyResult<()> {
        let (input, Self { attempts, pieces, .. }) = (strings::input(response)?, &mut *self);
        memory::prefetch_text(input.text);
        let usual = with_units!(input.text, text => {
            let (as_str, takes_calls) = (input.as_str, validators.is_none());
            UsualCalls { response, text, as_str, rules, takes_calls, scratch, attempts }
                .read(start, pieces)
        });
        usual.or_else(|rest| self.read_rest(response, rest, rules, validators, scratch))
    }

    #[inline(never)]
    fn read_rest(
        &mut self,
        response: &Bound<PyString>,
        rest: Rest,
        rules: &Rules,
        validators: Option<&Validators>,
        Scratch { document, keys }: &mut Scratch,
    ) -> PyResult<()> {
        let (py, input) = (response.py(), strings::input(response)?);
        if PyErr::occurred(py) {
            return Err(PyErr::fetch(py));
        }
        self.attempts.clear();
        document.clear();
        self.pieces.move_to(&mut document.pieces);
        scan::parse_rest(input, rest, rules, document);
        document.pieces.move_to(&mut self.pieces);
        let builder = Builder { py, keys, tape: &document.tape, source: input.text };
        self.add(response, &document.attempts, builder, validators)
    }

    pub fn text<'py>(&self, py: Python<'py>, channel: Channel) -> PyResult<Bound<'py, PyString>> {
        if let Some(Given { content, reasoning, .. }) = self.given.as_deref() {
            return Ok(if channel == Channel::Content { content } else { reasoning }
                .bind(py)
                .clone());
        }
        let (text, mut ranges) = (strings::view(self.response.bind(py))?, SmallVec::<_, 4>::new());
        let keep = |range| ranges.push(range);
        with_units!(text, units => self.pieces.ranges(channel, units, keep));
        match self.reasoning_apart.as_ref().filter(|_| channel == Channel::Reasoning) {
            Some(apart) => {
                Ok(apart.bind(py).add(strings::join(py, text, &ranges)?)?.cast_into()?)
            }
            None => strings::join(py, text, &ranges),
        }
    }

    fn knows_segments(&self) -> bool {
        self.given.as_ref().is_none_or(|given| given.segments.is_some())
    }
}

impl Instance for ParseResult {
    #[inline]
    fn release(self, py: Python) {
        let Self { attempts, response, reasoning_apart, given, .. } = self;
        for attempt in attempts {
            attempt.drop_ref(py);
        }
        response.drop_ref(py);
        instance::release(reasoning_apart, py);
        if let Some(given) = given {
            std::hint::cold_path();
            given.content.drop_ref(py);
            given.reasoning.drop_ref(py);
            given.segments.into_iter().flatten().for_each(|segment| segment.drop_ref(py));
        }
    }
}

#[pymethods]
impl ParseResult {
    #[new]
    #[pyo3(signature = (attempts, content, reasoning, truncated=None, segments=None, span=(0, 0)))]
    fn new(
        py: Python,
        attempts: Vec<Py<ToolCall>>,
        content: Py<PyString>,
        reasoning: Py<PyString>,
        truncated: Option<bool>,
        segments: Option<Vec<Py<Segment>>>,
        span: (usize, usize),
    ) -> Self {
        let ends_in_call =
            || attempts.last().is_some_and(|last| last.get().verdict() == Status::Truncated);
        Self {
            pieces: Pieces {
                is_truncated: truncated.unwrap_or_else(ends_in_call),
                ..Pieces::default()
            },
            attempts: attempts.into(),
            span: Some(Box::new(span)),
            given: Some(Box::new(Given { content, reasoning, segments })),
            ..Self::empty(intern!(py, ""))
        }
    }

    /// The attempts whose status is "ok".
    #[getter]
    fn calls<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let is_call = |attempt: &&Py<ToolCall>| attempt.get().verdict() == Status::Ok;
        if self.attempts.iter().all(|attempt| is_call(&attempt)) {
            return list_of(py, &self.attempts);
        }
        PyList::new(py, self.attempts.iter().filter(is_call).collect::<Vec<_>>())
    }

    /// Every attempt, in the order of the response.
    #[getter]
    fn attempts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        list_of(py, &self.attempts)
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
        self.pieces.is_truncated
    }

    /// Where the response is in the text: all of it, or one turn with the token that ends it.
    #[getter]
    fn span(&self, py: Python) -> (usize, usize) {
        self.span
            .as_deref()
            .copied()
            .unwrap_or_else(|| (0, strings::length(self.response.bind(py))))
    }

    /// The parts of the response, in order.
    #[getter]
    fn segments(&self, py: Python) -> PyResult<Vec<Py<Segment>>> {
        let attempts = self.attempts.iter().map(Py::get);
        let make =
            |place, text: Bound<PyString>| Py::new(py, Segment { place, text: text.unbind() });
        match self.given.as_deref() {
            None => {
                let (text, pieces) = (strings::view(self.response.bind(py))?, &self.pieces);
                let calls = attempts.map(ToolCall::segment);
                let places = with_units!(text, units => document::segments(units, pieces, calls));
                places
                    .into_iter()
                    .map(|place| {
                        make(place.clone(), strings::from_text(py, text.slice(place.span))?)
                    })
                    .collect()
            }
            Some(Given { segments: Some(segments), .. }) => {
                Ok(segments.iter().map(|segment| segment.clone_ref(py)).collect())
            }
            Some(_) => attempts.map(|attempt| make(attempt.segment(), attempt.raw(py)?)).collect(),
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
            self.span(py),
        );
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        self.attempts.iter().try_for_each(|attempt| visit.call(attempt))?;
        visit.call(&self.response)?;
        let mut texts = self.given.iter().flat_map(|given| [&given.content, &given.reasoning]);
        texts.try_for_each(|text| visit.call(text))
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
