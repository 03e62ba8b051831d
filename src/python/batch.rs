//! `Parser.parse_batch`.
//!
//! Most of a result's cost is making its Python objects, which takes the GIL. So other threads only
//! parse, and the calling thread makes the objects of whatever run is at hand.

use std::num::NonZeroUsize;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::builder::{Builder, Scratch};
use super::result::ParseResult;
use super::rows::{self, ByRow};
use super::settings::Settings;
use super::{strings, wrong_type};
use crate::batch::{self, Parsed};

/// The weight of the rows that a thread takes at a time.
const RUN_WEIGHT: usize = 256 * 1024;

/// Fewer runs than this take a millisecond or so, and a thread can take half of that to start.
const MIN_SHARED_RUNS: usize = 32;

/// Other Python threads get the GIL after every so many runs, which take a few milliseconds.
const RUNS_WITH_GIL: usize = 16;

pub fn parse<'py>(
    parser: &Settings,
    texts: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    prompt: Option<&Bound<'py, PyAny>>,
    finish_reason: Option<&Bound<'py, PyAny>>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyList>> {
    // Each text in this list is replaced by its result in turn.
    let (py, list) = (texts.py(), rows::responses("texts must be a list of str", texts)?);
    let context = rows::contexts(parser, prompt, finish_reason, list.len())?;
    let mut tools_by_row = rows::tool_lists(tools, list.len())?;
    let shared = match &mut tools_by_row {
        ByRow::Same(list @ Some(_)) => Some(parser.prepare(list.take().as_ref())?),
        _ => None,
    };
    let tools = shared.as_ref().unwrap_or(&parser.prepared);

    // Reading each row's tools takes the GIL, and longer than reading its text.
    if threads == NonZeroUsize::new(1) || matches!(tools_by_row, ByRow::Each(_)) || is_light(&list)
    {
        let mut weight = 0;
        for (row, item) in list.iter().enumerate() {
            let Some(text) = &text_of(row, item)? else { continue };
            let result =
                parser.parse_text(text, tools_by_row.get(row).as_ref(), tools, context(row));
            list.set_item(row, result.map_err(|error| rows::in_row(py, row, error))?)?;
            weight += batch::weight(strings::length(text));
            if weight > RUNS_WITH_GIL * RUN_WEIGHT {
                weight = 0;
                py.detach(|| ());
                py.check_signals()?;
            }
        }
        return Ok(list);
    }
    let texts: Vec<_> =
        list.iter().enumerate().map(|(row, item)| text_of(row, item)).collect::<PyResult<_>>()?;
    let inputs: Vec<_> = texts
        .iter()
        .map(|text| text.as_ref().map(strings::input).transpose())
        .collect::<PyResult<_>>()?;
    let runs = batch::runs(
        inputs.iter().map(|input| batch::weight(input.map_or(0, |input| input.text.len()))),
        RUN_WEIGHT,
    );
    let work = |job: usize| {
        let row = |row: usize| {
            Some((
                inputs[row]?,
                context(row).start,
                parser.rules(tools.as_tools(), context(row).finish),
            ))
        };
        Parsed::of(runs[job].clone().map(row))
    };
    batch::share(runs.len(), threads, &work, |jobs| {
        let done = std::iter::from_fn(|| jobs.at_hand().or_else(|| py.detach(|| jobs.next())));
        for (finished, (job, Parsed { tape, attempts, rows })) in done.enumerate() {
            for (row, found) in runs[job].clone().zip(rows) {
                let (Some((own, pieces)), Some(text), Some(input)) =
                    (found, &texts[row], inputs[row])
                else {
                    continue;
                };
                let result = Scratch::with(|Scratch { keys, .. }| {
                    let builder = Builder { py, keys, tape: &tape, source: input.text };
                    ParseResult::of(
                        text,
                        &attempts[own],
                        pieces,
                        builder,
                        tools.validators.as_ref(),
                    )
                });
                list.set_item(row, result?.finish())?;
            }
            if (finished + 1).is_multiple_of(RUNS_WITH_GIL) {
                py.detach(|| ());
            }
            // One long text is a run too, so Ctrl-C cannot wait for several.
            py.check_signals()?;
        }
        PyResult::Ok(())
    })?;
    Ok(list)
}

/// Whether `texts` are too little work to share, by a look at a few of them.
fn is_light(texts: &Bound<PyList>) -> bool {
    const LOOKED_AT: usize = 16;
    let step = texts.len().div_ceil(LOOKED_AT).max(1);
    let length = |text: Bound<PyAny>| text.cast().map_or(0, strings::length);
    let weight: usize = texts.iter().step_by(step).map(|text| batch::weight(length(text))).sum();
    weight * step < MIN_SHARED_RUNS * RUN_WEIGHT
}

fn text_of(row: usize, item: Bound<'_, PyAny>) -> PyResult<Option<Bound<'_, PyString>>> {
    match item.cast_into().map_err(pyo3::CastIntoError::into_inner) {
        Ok(text) => Ok(Some(text)),
        Err(item) if item.is_none() => Ok(None),
        Err(item) => Err(wrong_type(&format!("texts[{row}] must be a str or None"), &item)),
    }
}
