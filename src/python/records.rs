//! The command's private view of [`crate::records`].

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::builder::PyBuilder;
use super::parser::Parser;
use super::{options, strings};
use crate::fault::Status;
use crate::records::{self, FieldPath, Framing, Tally};
use crate::scan::Start;
use crate::text::Text;

fn framing(by_lines: bool) -> Framing {
    if by_lines { Framing::Lines } else { Framing::Values }
}

/// Finds the ends of records in a file that is read in chunks.
#[pyclass(module = "tool_call_parser._core")]
pub struct Framer(records::Framer);

#[pymethods]
impl Framer {
    #[new]
    fn new(by_lines: bool) -> Self {
        Self(records::Framer::new(framing(by_lines)))
    }

    /// Return the end of the first and of the last record that the next chunk completes.
    fn ends(&mut self, chunk: &[u8]) -> Option<(usize, usize)> {
        self.0.ends(chunk)
    }

    /// Whether a JSON array was opened and not closed.
    #[getter]
    fn is_inside_array(&self) -> bool {
        self.0.is_inside_array()
    }
}

/// The responses in a block of whole records. Lines count from 0 at the start of the block.
#[pyclass(frozen, module = "tool_call_parser._core")]
pub struct Records(records::Records);

impl Records {
    fn at(&self, index: usize) -> PyResult<&records::Response> {
        self.0.responses.get(index).ok_or_else(|| pyo3::exceptions::PyIndexError::new_err(index))
    }
}

#[pymethods]
impl Records {
    #[new]
    fn new(py: Python, block: &[u8], by_lines: bool, field: Option<&str>) -> Self {
        Self(py.detach(|| {
            records::Records::read(block, framing(by_lines), field.map(FieldPath).as_ref())
        }))
    }

    /// How many line ends the block has.
    #[getter]
    fn lines(&self) -> usize {
        self.0.lines
    }

    /// How many of the model's messages have no text as their content.
    #[getter]
    fn textless(&self) -> usize {
        self.0.textless
    }

    /// The line of each bad record, and what is wrong with it.
    #[getter]
    fn problems(&self) -> Vec<(usize, String)> {
        self.0.problems.clone()
    }

    fn __len__(&self) -> usize {
        self.0.responses.len()
    }

    /// Return the line, path and text of a response.
    fn response<'py>(
        &self,
        py: Python<'py>,
        index: usize,
    ) -> PyResult<(usize, &str, Bound<'py, PyString>)> {
        let response = self.at(index)?;
        Ok((response.line, &response.path, strings::from_text(py, self.0.text(response))?))
    }

    /// Return every value at `path` in the record of a response.
    fn values<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        path: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (arena, builder) = (&self.0.arena, &mut PyBuilder::new(py));
        let found = FieldPath(path).values(self.at(index)?.record, arena);
        let values: Vec<_> =
            found.into_iter().map(|(_, node)| arena.rebuild(node, builder)).collect();
        builder.finish()?;
        Ok(PyList::new(py, values)?.into_any())
    }

    /// Count the responses, each by its own parser. None passes one over.
    fn tally<'py>(
        &self,
        py: Python<'py>,
        parsers: Vec<Option<Py<Parser>>>,
        prompt: Option<&Bound<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let first = parsers.iter().flatten().next();
        let start = first
            .map_or(Ok(Start::Unknown), |parser| options::start(prompt, parser.get().layout()))?;
        let mut tally = Tally::default();
        py.detach(|| {
            for (index, (response, parser)) in self.0.responses.iter().zip(&parsers).enumerate() {
                if let Some(parser) = parser.as_ref().map(Py::get) {
                    tally.add(
                        index,
                        self.0.text(response),
                        start,
                        &parser.rules(parser.prepared.as_tools()),
                    );
                }
            }
        });
        let tools = tally
            .tools
            .iter()
            .map(|(name, count)| Ok((strings::from_text(py, Text::Utf8(name))?, *count)));
        let statuses = Status::ALL.map(Status::name).into_iter();
        let counts = PyDict::new(py);
        counts.set_item(
            "by_calls",
            ["none", "one", "several"].into_iter().zip(tally.by_calls).collect::<Vec<_>>(),
        )?;
        counts.set_item("statuses", statuses.clone().zip(tally.statuses).collect::<Vec<_>>())?;
        counts.set_item(
            "examples",
            statuses
                .zip(tally.examples)
                .filter_map(|(status, index)| Some((status, index?)))
                .collect::<Vec<_>>(),
        )?;
        counts.set_item("repairs", Vec::from_iter(tally.repairs))?;
        counts.set_item("tools", tools.collect::<PyResult<Vec<_>>>()?)?;
        counts.set_item("other_formats", Vec::from_iter(tally.other_formats))?;
        Ok(counts)
    }
}
