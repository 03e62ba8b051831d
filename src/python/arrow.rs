//! `Parser.parse_arrow`.

use std::num::NonZeroUsize;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::arrow_rows::Rows;
use super::builder::validate;
use super::settings::Settings;
use super::{arrow_import, memory, rows};
use crate::batch;
use crate::document::Document;
use crate::table::Table;

/// Each run of rows becomes a record batch. There are about this many, so that threads end together.
const RUNS: usize = 16;

/// The least and the most weight of a run. Only long ones fill huge pages.
const RUN_WEIGHTS: (usize, usize) = (2 << 20, 16 << 20);

/// A table with a row for each response. Arrow libraries read it with no copy.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct ArrowResults {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

#[pymethods]
impl ArrowResults {
    /// Export the table by the Arrow PyCapsule interface. It has only one schema to offer.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let _ = requested_schema;
        let reader =
            RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(
            py,
            FFI_ArrowArrayStream::new(Box::new(reader)),
            arrow_import::STREAM,
        )
    }

    fn __len__(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn __repr__(&self) -> String {
        format!(
            "<ArrowResults with {} rows: pass it to pyarrow.table or polars.DataFrame>",
            self.__len__()
        )
    }
}

pub fn parse<'py>(
    parser: &Settings,
    column: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    prompt: Option<&Bound<'py, PyAny>>,
    finish_reason: Option<&Bound<'py, PyAny>>,
    threads: Option<NonZeroUsize>,
) -> PyResult<ArrowResults> {
    let py = column.py();
    let chunks = arrow_import::strings(column)?.into_responses()?;
    let column = Rows::of(&chunks)?;
    let context = rows::contexts(parser, prompt, finish_reason, column.len())?;
    let tools = rows::prepare(py, parser, &rows::tool_lists(tools, column.len())?)?;
    let weight: usize = column.lengths(0..column.len()).map(batch::weight).sum();
    let runs = column.runs((weight / RUNS).clamp(RUN_WEIGHTS.0, RUN_WEIGHTS.1));

    let work = |job: usize| {
        let (run, mut document) = (runs[job].clone(), Document::default());
        let bytes = column.lengths(run.clone()).sum();
        let mut table = Table::new(run.len(), bytes, memory::prefer_huge_pages);
        for row in run {
            let (Some(text), tools) = (column.text(row)?, tools.get(row)) else {
                table.skip();
                continue;
            };
            parser.parse_into(text.into(), tools.as_tools(), context(row), &mut document);
            if let Some(validators) = &tools.validators {
                Python::attach(|py| validate(py, validators, &mut document, text.into()))?;
            }
            table.push(&document, text);
        }
        PyResult::Ok(table.finish())
    };
    let mut batches = Vec::with_capacity(runs.len());
    rows::share(py, runs.len(), threads, parser.validate, &work, &mut |_, batch| {
        batch.map(|batch| batches.push(batch))
    })?;
    Ok(ArrowResults { schema: Table::default().finish().schema(), batches })
}
