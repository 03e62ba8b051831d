//! `Parser.parse_batch`.

use std::num::NonZeroUsize;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::builder::PyBuilder;
use super::parser::Parser;
use super::result::CallMaker;
use super::rows;
use super::{strings, wrong_type};
use crate::batch::{self, Parsed};

/// The weight of the rows that a thread takes at a time.
const RUN_WEIGHT: usize = 128 * 1024;

pub fn parse<'py>(
    parser: &Parser,
    texts: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    prompt: Option<&Bound<'py, PyAny>>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyList>> {
    let py = texts.py();
    let items = rows::items("texts must be a list of str", texts)?;
    let texts = items.iter().enumerate().map(|(row, item)| match item.cast::<PyString>() {
        Ok(text) => Ok(Some((text, strings::view(text)?))),
        Err(_) if item.is_none() => Ok(None),
        Err(_) => Err(wrong_type(&format!("texts[{row}] must be a str or None"), item)),
    });
    let texts: Vec<_> = texts.collect::<PyResult<_>>()?;
    let starts = rows::starts(parser, prompt, texts.len())?;
    let tools = rows::prepare(py, parser, &rows::tool_lists(tools, texts.len())?)?;
    let views: Vec<_> = texts.iter().map(|text| text.map(|(_, view)| view)).collect();
    let runs = batch::runs(
        views.iter().map(|view| batch::weight(view.map_or(0, |view| view.len()))),
        RUN_WEIGHT,
    );
    let mut results = vec![None; texts.len()];
    let builder = &mut PyBuilder::new(py);
    let work = |job: usize| {
        Parsed::of(runs[job].clone().map(|row| {
            Some((views[row]?, *starts.get(row), parser.rules(tools.get(row).as_tools())))
        }))
    };
    rows::run(py, runs.len(), threads, &work, |job, mut parsed| {
        for (row, transcript) in runs[job].clone().zip(&mut parsed.rows) {
            let (Some(transcript), Some((source, _))) = (transcript, texts[row]) else { continue };
            let validators = tools.get(row).validators.as_ref();
            let result = CallMaker { builder, validators, source, source_start: 0 }
                .result(transcript, |node, builder| parsed.arena.rebuild(node, builder))?;
            results[row] = Some(Bound::new(py, result)?);
        }
        Ok(())
    })?;
    PyList::new(py, results)
}
