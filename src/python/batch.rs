//! `Parser.parse_batch`.
//!
//! Most of a result's cost is making its Python objects, which takes the GIL. So the calling
//! thread parses its share of the rows straight into objects, and lets go of the GIL between
//! stretches. Other threads parse into arenas without it, and leave only the objects to make.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::time::Instant;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::builder::PyBuilder;
use super::parser::Parser;
use super::result::{CallMaker, ParseResult};
use super::rows::{self, ByRow, STRETCH};
use super::tools::Prepared;
use super::{strings, wrong_type};
use crate::batch::{self, Parsed};
use crate::scan::Start;
use crate::text::Text;

/// The weight of the rows that a thread takes at a time.
const RUN_WEIGHT: usize = 256 * 1024;

/// Fewer runs than this take a millisecond or so, and a thread can take half of that to start.
const MIN_SHARED_RUNS: usize = 32;

/// Up to this many rows are parsed one after another, with no look at their lengths.
const FEW_ROWS: usize = 8;

struct Batch<'a, 'py> {
    parser: &'a Parser,
    /// The texts, each replaced by its result in turn.
    rows: Bound<'py, PyList>,
    starts: ByRow<Start>,
    tools: &'a Prepared,
    tools_by_row: ByRow<Option<Bound<'py, PyAny>>>,
    builder: PyBuilder<'py>,
}

pub fn parse<'py>(
    parser: &Parser,
    texts: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    prompt: Option<&Bound<'py, PyAny>>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyList>> {
    let rows = rows::items("texts must be a list of str", texts)?;
    let starts = rows::starts(parser, prompt, rows.len())?;
    let mut tools_by_row = rows::tool_lists(tools, rows.len())?;
    let shared = match &mut tools_by_row {
        ByRow::Same(list @ Some(_)) => Some(parser.prepare(list.take().as_ref())?),
        _ => None,
    };
    let tools = shared.as_ref().unwrap_or(&parser.prepared);
    let builder = PyBuilder::new(texts.py());
    let mut batch = Batch { parser, rows, starts, tools, tools_by_row, builder };
    match batch.rows.len() {
        count @ ..=FEW_ROWS => batch.parse_here(0..count)?,
        _ => batch.share(threads)?,
    }
    Ok(batch.rows)
}

fn text_of<'a, 'py>(
    row: usize,
    item: &'a Bound<'py, PyAny>,
) -> PyResult<Option<&'a Bound<'py, PyString>>> {
    match item.cast() {
        Ok(text) => Ok(Some(text)),
        Err(_) if item.is_none() => Ok(None),
        Err(_) => Err(wrong_type(&format!("texts[{row}] must be a str or None"), item)),
    }
}

impl Batch<'_, '_> {
    fn share(&mut self, threads: Option<NonZeroUsize>) -> PyResult<()> {
        let py = self.rows.py();
        // These keep the texts alive for the other threads while the list is overwritten.
        let items: Vec<_> = self.rows.iter().collect();
        let texts = items
            .iter()
            .enumerate()
            .map(|(row, item)| text_of(row, item)?.map(strings::view).transpose());
        let texts: Vec<_> = texts.collect::<PyResult<_>>()?;
        let runs = batch::runs(
            texts.iter().map(|text| batch::weight(text.map_or(0, Text::len))),
            RUN_WEIGHT,
        );
        if let [run] = &runs[..] {
            return self.parse_here(run.clone());
        }
        // Reading each row's tools takes the GIL, and longer than reading its text.
        let works_alone =
            matches!(self.tools_by_row, ByRow::Each(_)) || runs.len() < MIN_SHARED_RUNS;
        let threads = if works_alone { Some(NonZeroUsize::MIN) } else { threads };

        let (parser, tools, starts) = (self.parser, self.tools, self.starts.clone());
        let work = |job: usize| {
            let rules = parser.rules(tools.as_tools());
            Parsed::of(runs[job].clone().map(|row| Some((texts[row]?, *starts.get(row), rules))))
        };
        batch::share(runs.len(), threads, &work, |jobs| {
            let mut held_since = Instant::now();
            for _ in 0..runs.len() {
                if let Some((job, parsed)) = jobs.ready() {
                    self.adopt(runs[job].clone(), parsed)?;
                } else if let Some(job) = jobs.claim() {
                    self.parse_here(runs[job].clone())?;
                } else if let Some((job, parsed)) = py.detach(|| jobs.next()) {
                    self.adopt(runs[job].clone(), parsed)?;
                }
                py.check_signals()?;
                if held_since.elapsed() > STRETCH {
                    py.detach(|| ());
                    held_since = Instant::now();
                }
            }
            Ok(())
        })
    }

    fn parse_here(&mut self, run: Range<usize>) -> PyResult<()> {
        for row in run {
            let item = self.rows.get_item(row)?;
            let Some(text) = text_of(row, &item)? else { continue };
            let (tools, start) = (self.tools_by_row.get(row).as_ref(), *self.starts.get(row));
            let result = self.parser.parse_with(text, tools, self.tools, start, &mut self.builder);
            self.rows
                .set_item(row, result.map_err(|error| rows::in_row(item.py(), row, error))?)?;
        }
        Ok(())
    }

    fn adopt(&mut self, run: Range<usize>, mut parsed: Parsed) -> PyResult<()> {
        for (row, transcript) in run.zip(&mut parsed.rows) {
            let Some(transcript) = transcript else { continue };
            let text = self.rows.get_item(row)?.cast_into::<PyString>()?;
            let maker = CallMaker {
                validators: self.tools.validators.as_ref(),
                source: &text,
                source_start: 0,
            };
            let attempts = transcript
                .attempts
                .iter()
                .map(|attempt| maker.call_from(attempt, &parsed.arena, &mut self.builder));
            let attempts = attempts.collect::<PyResult<_>>()?;
            self.rows.set_item(
                row,
                ParseResult::of(attempts, text.unbind(), std::mem::take(&mut transcript.pieces)),
            )?;
        }
        Ok(())
    }
}
