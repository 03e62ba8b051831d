//! `Parser.parse_arrow`.

use std::num::NonZeroUsize;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::arrow_rows::Rows;
use super::builder::{Builder, Scratch};
use super::settings::Settings;
use super::{arrow_import, rows};
use crate::batch::Parsed;
use crate::table;

/// The weight of the rows in one record batch of the result.
const RUN_WEIGHT: usize = 2 << 20;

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

/// Validators are Python functions, so rows that need them come back unwritten.
enum Done<'a> {
    Written(RecordBatch),
    Unvalidated(Parsed, Vec<Option<&'a str>>),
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
    let chunks = arrow_import::string_chunks(column)?;
    let column = Rows::of(&chunks)?;
    let context = rows::contexts(parser, prompt, finish_reason, column.len())?;
    let tools = rows::prepare(py, parser, &rows::tool_lists(tools, column.len())?)?;
    let runs = column.runs(RUN_WEIGHT);

    let work = |job: usize| {
        let texts = column.texts(runs[job].clone())?;
        let parsed = Parsed::of(runs[job].clone().zip(&texts).map(|(row, text)| {
            let rules = parser.rules(tools.get(row).as_tools(), context(row).finish);
            Some(((*text)?.into(), context(row).start, rules))
        }));
        PyResult::Ok(if parser.validate {
            Done::Unvalidated(parsed, texts)
        } else {
            Done::Written(table::record_batch(&parsed, &texts))
        })
    };
    let mut batches = Vec::with_capacity(runs.len());
    rows::share(py, runs.len(), threads, &work, &mut |job, done| {
        batches.push(match done? {
            Done::Written(batch) => batch,
            Done::Unvalidated(mut parsed, texts) => {
                let Parsed { tape, attempts, rows } = &mut parsed;
                for ((row, found), &text) in runs[job].clone().zip(rows).zip(&texts) {
                    if let (Some((own, _)), Some(text), Some(validators)) =
                        (found, text, &tools.get(row).validators)
                    {
                        Scratch::with(|Scratch { keys, .. }| {
                            Builder { py, keys, tape, source: text.into() }
                                .validate(&mut attempts[own.clone()], validators)
                        })?;
                    }
                }
                table::record_batch(&parsed, &texts)
            }
        });
        Ok(())
    })?;
    Ok(ArrowResults { schema: table::schema(), batches })
}
