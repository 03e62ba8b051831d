//! The command's private view of [`crate::records`]. Counts reach Python as JSON text.

mod reader;
mod toolsets;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

pub use reader::Reader;

use super::arrow_import;
use super::builder::to_object;
use super::tools::Prepared;
use crate::records::{self, FieldPath, Framing, Problem, Sides};

fn framing(by_lines: bool) -> Framing {
    if by_lines { Framing::Lines } else { Framing::Values }
}

fn to_json(counts: &impl serde::Serialize) -> String {
    serde_json::to_string(counts).expect("counts are JSON")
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

    /// Return the end of the first and of the last record that the next chunk completes, and the
    /// number of line ends between those.
    fn ends(&mut self, chunk: &[u8]) -> Option<(usize, usize, usize)> {
        let (first, last) = self.0.ends(chunk)?;
        Some((first, last, memchr::memchr_iter(b'\n', &chunk[first..last]).count()))
    }

    /// Whether a JSON array was opened and not closed.
    #[getter]
    fn is_inside_array(&self) -> bool {
        self.0.is_inside_array()
    }
}

/// A block of whole records. Its length is the number of those that have not been rejected.
#[pyclass(module = "tool_call_parser._core")]
#[derive(Default)]
pub struct Records {
    block: records::Records,
    /// The records' own tools, by [`records::Row::toolset`].
    toolsets: Vec<Arc<Prepared>>,
}

#[pymethods]
impl Records {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Read the JSON in `head + chunk[start:end]`, which starts on `line`.
    #[staticmethod]
    fn from_json(
        py: Python,
        head: &[u8],
        chunk: PyBackedBytes,
        start: usize,
        end: usize,
        by_lines: bool,
        line: usize,
    ) -> Self {
        let (chunk, framing) = (Box::new(chunk), framing(by_lines));
        let block =
            py.detach(|| records::Records::from_json(head, chunk, start..end, framing, line));
        Self { block, ..Self::default() }
    }

    /// Read an Arrow array of structs, whose first row has the number `line`.
    #[staticmethod]
    fn from_arrow(rows: &Bound<PyAny>, line: usize) -> PyResult<Self> {
        let table = arrow_import::any_array(rows)?;
        let block = rows.py().detach(|| records::Records::from_arrow(&table, line));
        Ok(Self { block, ..Self::default() })
    }

    fn __len__(&self) -> usize {
        self.block.rows.len()
    }

    /// The line of each rejected record, and what is wrong with it.
    #[getter]
    fn problems(&self) -> Vec<Problem> {
        self.block.problems.clone()
    }

    /// How many responses have been worked on.
    #[getter]
    fn responses(&self) -> usize {
        self.block.responses
    }

    /// How many were missing.
    #[getter]
    fn missing(&self) -> usize {
        self.block.missing
    }

    /// Return the first few records.
    fn first<'py>(&self, py: Python<'py>, count: usize) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let rows = self.block.rows.iter().take(count);
        rows.map(|row| to_object(py, self.block.record(row))).collect()
    }

    /// Return whether the texts in this field are the JSON of messages.
    fn have_encoded_messages(&mut self, path: &str) -> bool {
        self.block.has_encoded_messages(FieldPath(path))
    }

    /// Return whether any record has this field.
    fn have(&self, path: &str) -> bool {
        let has = |row| FieldPath(path).visit(self.block.record(row), &mut |_, _| ());
        self.block.rows.iter().any(has)
    }
}

/// The fields that other files have for each key.
#[pyclass(module = "tool_call_parser._core")]
pub struct Join(records::Join);

#[pymethods]
impl Join {
    #[new]
    fn new(sides: Sides<String>, scratch: PathBuf) -> PyResult<Self> {
        Ok(Self(records::Join::new(sides, File::create_new(scratch)?)))
    }

    /// Take in a block of a joined file.
    fn add(&mut self, py: Python, records: &mut Records) -> PyResult<()> {
        Ok(py.detach(|| self.0.add(&mut records.block))?)
    }

    /// How many keys no record has asked for.
    #[getter]
    fn unused(&self) -> usize {
        self.0.unused()
    }
}

/// Pairs the lines of two files of scores.
#[pyclass(module = "tool_call_parser._core")]
pub struct Diff(records::Diff);

#[pymethods]
impl Diff {
    #[new]
    fn new(scratch: PathBuf) -> PyResult<Self> {
        Ok(Self(records::Diff::new(File::create_new(scratch)?)))
    }

    /// Take in a block. All those of the first file come first.
    fn add(&mut self, py: Python, records: &mut Records, is_second: bool) -> PyResult<()> {
        Ok(py.detach(|| self.0.add(&mut records.block, is_second))?)
    }

    /// Return the counts so far.
    fn counts(&self) -> String {
        to_json(&self.0.counts)
    }
}
