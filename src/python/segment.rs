//! The `Segment` class.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::export::{Recipe, export};
use super::strings;
use crate::document::{self, SegmentKind};

/// A part of a response: reasoning, content, an attempt, or something that should not be there.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct Segment {
    pub place: document::Segment,
    /// The segment as the model wrote it, its own markers included.
    #[pyo3(get)]
    pub text: Py<PyString>,
}

#[pymethods]
impl Segment {
    #[new]
    #[pyo3(signature = (kind, text, start=0, opened=false, closed=false))]
    fn new(
        kind: &str,
        text: &Bound<PyString>,
        start: usize,
        opened: bool,
        closed: bool,
    ) -> PyResult<Self> {
        let known = SegmentKind::ALL.into_iter().find(|known| known.name() == kind);
        let kind = known.ok_or_else(|| PyValueError::new_err(format!("unknown kind {kind:?}")))?;
        let (py, text) = (text.py(), strings::view(text)?);
        let span = start..start.saturating_add(text.len());
        let place = document::Segment { kind, span, is_opened: opened, is_closed: closed };
        // A copy is no subclass, and so can be in no cycle.
        Ok(Self { place, text: strings::from_text(py, text)?.unbind() })
    }

    /// "reasoning", "content", "attempt", "tool_response", "stray" or "overrun".
    #[getter]
    fn kind(&self) -> &'static str {
        self.place.kind.name()
    }

    /// Where the segment starts and ends in the response.
    #[getter]
    fn span(&self) -> (usize, usize) {
        (self.place.span.start, self.place.span.end)
    }

    /// Whether its opening marker is in the text.
    #[getter]
    fn opened(&self) -> bool {
        self.place.is_opened
    }

    /// Whether its closing marker is in the text.
    #[getter]
    fn closed(&self) -> bool {
        self.place.is_closed
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Recipe<'py>> {
        let fields = (self.kind(), &self.text, self.place.span.start, self.opened(), self.closed());
        Ok((py.get_type::<Self>(), fields.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> bool {
        self.place == other.place && strings::are_equal(self.text.bind(py), other.text.bind(py))
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "segment_repr"))?.call1((this,))
    }
}
