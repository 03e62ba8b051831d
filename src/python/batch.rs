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
use crate::batch::{self, Jobs, Pace, Parsed};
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
    /// Since when runs have been finished without letting go of the GIL.
    held_since: Option<Instant>,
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
    let mut batch = Batch { parser, rows, starts, tools, tools_by_row, builder, held_since: None };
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

/// A run that another thread has parsed, or else one that nobody has begun.
fn next_run(py: Python, jobs: &mut Jobs<Parsed>) -> Option<(usize, Option<Parsed>)> {
    let finished = |(job, parsed)| (job, Some(parsed));
    jobs.ready()
        .map(finished)
        .or_else(|| jobs.claim().map(|job| (job, None)))
        .or_else(|| py.detach(|| jobs.next()).map(finished))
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
        let mut pending = vec![true; runs.len()];
        let mut pace = Pace::default();
        // Reading each row's tools takes the GIL, and longer than reading its text.
        if runs.len() >= MIN_SHARED_RUNS && matches!(self.tools_by_row, ByRow::Same(_)) {
            let (parser, tools, starts) = (self.parser, self.tools, self.starts.clone());
            let work = |job: usize| {
                let rules = parser.rules(tools.as_tools());
                let rows = runs[job].clone();
                Parsed::of(rows.map(|row| Some((texts[row]?, *starts.get(row), rules))))
            };
            batch::share(runs.len(), threads, &work, |jobs| {
                while pace.sharing_pays()
                    && let Some((job, parsed)) = next_run(py, jobs)
                {
                    pending[job] = false;
                    self.finish_run(runs[job].clone(), parsed, &mut pace)?;
                }
                PyResult::Ok(())
            })?;
        }
        for (run, _) in runs.iter().zip(pending).filter(|&(_, is_pending)| is_pending) {
            self.finish_run(run.clone(), None, &mut pace)?;
        }
        Ok(())
    }

    /// Makes the results of a run, from what another thread has `parsed` or else from its texts.
    fn finish_run(
        &mut self,
        run: Range<usize>,
        parsed: Option<Parsed>,
        pace: &mut Pace,
    ) -> PyResult<()> {
        let (py, start) = (self.rows.py(), Instant::now());
        if let Some(parsed) = parsed.filter(|_| !pace.needs_sample()) {
            self.adopt(run, parsed)?;
            pace.adopted.add(start.elapsed());
        } else {
            self.parse_here(run)?;
            pace.parsed.add(start.elapsed());
        }
        py.check_signals()?;
        if self.held_since.get_or_insert(start).elapsed() > STRETCH {
            py.detach(|| ());
            self.held_since = None;
        }
        Ok(())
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
