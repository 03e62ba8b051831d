//! `Parser.parse_arrow`.

use std::num::NonZeroUsize;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchIterator};
use arrow_schema::{DataType, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::builder::{Builder, Scratch};
use super::settings::Settings;
use super::{arrow_import, rows};
use crate::batch::{self, Parsed};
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

/// The strings of a column.
pub fn texts(chunks: &[ArrayRef]) -> Vec<Option<&str>> {
    let mut texts = Vec::with_capacity(chunks.iter().map(Array::len).sum());
    for chunk in chunks {
        match chunk.data_type() {
            DataType::Utf8 => texts.extend(chunk.as_string::<i32>()),
            DataType::LargeUtf8 => texts.extend(chunk.as_string::<i64>()),
            DataType::Utf8View => texts.extend(chunk.as_string_view()),
            _ => texts.resize(texts.len() + chunk.len(), None),
        }
    }
    texts
}

/// Validators are Python functions, so rows that need them come back unwritten.
enum Done {
    Written(RecordBatch),
    Unvalidated(Parsed),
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
    let texts = texts(&chunks);
    let context = rows::contexts(parser, prompt, finish_reason, texts.len())?;
    let tools = rows::prepare(py, parser, &rows::tool_lists(tools, texts.len())?)?;
    let runs =
        batch::runs(texts.iter().map(|text| batch::weight(text.map_or(0, str::len))), RUN_WEIGHT);

    let work = |job: usize| {
        let run = runs[job].clone();
        let parsed = Parsed::of(run.clone().map(|row| {
            Some((
                texts[row]?.into(),
                context(row).start,
                parser.rules(tools.get(row).as_tools(), context(row).finish),
            ))
        }));
        if parser.validate {
            Done::Unvalidated(parsed)
        } else {
            Done::Written(table::record_batch(&parsed, &texts[run]))
        }
    };
    let mut batches = vec![None; runs.len()];
    rows::share(py, runs.len(), threads, &work, &mut |job, done| {
        let run = runs[job].clone();
        batches[job] = Some(match done {
            Done::Written(batch) => batch,
            Done::Unvalidated(mut parsed) => {
                let Parsed { tape, attempts, rows } = &mut parsed;
                for (row, found) in run.clone().zip(rows) {
                    if let (Some((own, _)), Some(text), Some(validators)) =
                        (found, texts[row], &tools.get(row).validators)
                    {
                        Scratch::with(|Scratch { keys, .. }| {
                            Builder { py, keys, tape, source: text.into() }
                                .validate(&mut attempts[own.clone()], validators)
                        })?;
                    }
                }
                table::record_batch(&parsed, &texts[run])
            }
        });
        Ok(())
    })?;
    Ok(ArrowResults { schema: table::schema(), batches: batches.into_iter().flatten().collect() })
}
