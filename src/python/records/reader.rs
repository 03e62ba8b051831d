//! The `Reader` class: the command's options, and what each subcommand does with a block.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::toolsets::Toolsets;
use super::{Join, Records, to_json};
use crate::document::Document;
use crate::python::builder::{to_object, validate};
use crate::python::parser::Parser;
use crate::python::result::ParseResult;
use crate::python::score::Scorer;
use crate::python::settings::Settings;
use crate::python::tools::Prepared;
use crate::python::{options, strings, to_tape};
use crate::records::{
    self, Body, FieldPath, Parsing, Places, Response, Row, Scores, Scoring, Side, Sides, Tally,
};
use crate::scan::Context;
use crate::score::Method;
use crate::tape::Tape;
use crate::text::Input;

/// A response's line and path, the fields kept from its record, and the result of each turn.
type Parsed<'py> = (usize, String, Vec<Option<Bound<'py, PyAny>>>, Vec<Bound<'py, ParseResult>>);

/// A response's line, path and text.
type Plain<'py> = (usize, String, Option<Bound<'py, PyString>>);

/// Finds, parses and scores the responses in blocks of records. Threads can share it.
#[pyclass(frozen, module = "tool_call_parser._core")]
pub struct Reader {
    settings: Settings,
    method: Option<Method>,
    /// Whether parsing has a use for tools.
    parses_with_tools: bool,
    /// The parser's tools as its only value, if it has any.
    usual_tools: Option<Tape>,
    toolsets: Toolsets,
    sides: Sides<String>,
    /// Those that each record must have.
    needed: Sides<String>,
    join: Option<Py<Join>>,
    context: Context,
    by_turns: bool,
    /// Those of every block that has been scored.
    places: Mutex<Places>,
}

impl Reader {
    fn tools<'a>(&'a self, toolsets: &'a [Arc<Prepared>], row: &Row) -> Option<&'a Arc<Prepared>> {
        let tools = toolsets.get(row.toolset).unwrap_or(&self.settings.prepared);
        self.parses_with_tools.then_some(tools)
    }

    /// Runs `work` without the GIL, unless it validates: validators are Python's.
    fn run<R: Send>(
        &self,
        py: Python,
        records: &mut Records,
        work: impl FnOnce(&mut records::Records, Parsing) -> R + Send,
    ) -> R {
        let Records { block, toolsets } = records;
        let run = || {
            let tools = |row: &Row| self.tools(toolsets, row);
            let rules = |row: &Row| {
                self.settings.rules(tools(row).and_then(|it| it.as_tools()), self.context.finish)
            };
            let check = |row: &Row, document: &mut Document, input: Input| {
                let Some(validators) = tools(row).and_then(|it| it.validators.as_ref()) else {
                    return Ok(());
                };
                let checked = Python::attach(|py| validate(py, validators, document, input.text));
                checked.map_err(|error| format!("a call cannot be validated: {error}"))
            };
            let (validate, start) =
                (self.settings.validate.then_some(&check as _), self.context.start);
            work(block, Parsing { rules: &rules, validate, start, by_turns: self.by_turns })
        };
        if self.settings.validate { run() } else { py.detach(run) }
    }

    fn parse<'py>(
        &self,
        py: Python<'py>,
        response: &Response,
        tools: &Arc<Prepared>,
    ) -> PyResult<Vec<Bound<'py, ParseResult>>> {
        let context = response.context(self.context);
        let (settings, validators) = (&self.settings, tools.validators.as_ref());
        match &response.body {
            Body::Turn(turn) => {
                Ok(vec![settings.parse_turn(py, turn, tools.as_tools(), validators, context)?])
            }
            Body::Text(input) if self.by_turns => {
                let settings = Settings { prepared: tools.clone(), ..settings.clone() };
                let text = strings::from_text(py, input.text)?;
                settings.parse_turns(&text, None, context)?.extract()
            }
            Body::Text(input) => {
                let text = strings::from_text(py, input.text)?;
                Ok(vec![settings.parse_text(&text, None, tools, context)?])
            }
        }
    }
}

#[pymethods]
impl Reader {
    #[new]
    fn new(
        judge: &Bound<PyAny>,
        sides: Sides<String>,
        needed: Sides<String>,
        join: Option<Py<Join>>,
        prompt: Option<&Bound<PyAny>>,
        finish_reason: Option<&Bound<PyAny>>,
        by_turns: bool,
    ) -> PyResult<Self> {
        let scorer = judge.cast::<Scorer>().ok().map(Bound::get);
        let parser = match scorer {
            Some(scorer) => scorer.parser.get(),
            None => judge.cast::<Parser>()?.get(),
        };
        let to_tape = |tools: &Py<_>| {
            let mut tape = Tape::default();
            to_tape::push(tools.bind(judge.py()).as_any(), &to_tape::refuse, &mut tape)
                .map(|_| tape)
        };
        Ok(Self {
            settings: scorer.map_or(&parser.settings, |scorer| &scorer.settings).clone(),
            method: scorer.map(|scorer| scorer.method),
            parses_with_tools: scorer.is_none_or(|scorer| scorer.parses_with_tools),
            usual_tools: scorer.and(parser.tools.as_ref()).map(to_tape).transpose()?,
            toolsets: Toolsets::default(),
            sides,
            needed,
            join,
            context: options::context(&parser.settings.format, prompt, finish_reason)?,
            by_turns,
            places: Mutex::default(),
        })
    }

    /// Look up each record's `field` and sides. The other methods need this first.
    fn prepare(&self, py: Python, records: &mut Records, field: &str, is_encoded: bool) {
        let join = self.join.as_ref().map(|join| join.borrow(py));
        let (join, block) = (join.as_ref().map(|join| &join.0), &mut records.block);
        py.detach(|| {
            block.find_field(FieldPath(field), is_encoded);
            block.find_sides(&self.sides);
            if let Some(join) = join {
                join.fill(block);
            }
            if let Some(Method::Bfcl { .. }) = self.method {
                block.apply_bfcl_categories();
            }
            block.require(&self.needed);
        });
        if let (Some(path), true) = (&self.needed[Side::Tools as usize], self.parses_with_tools) {
            self.toolsets.assign(py, records, &self.settings, path);
        }
    }

    /// Return the counts of `report`.
    fn tally(&self, py: Python, records: &mut Records) -> String {
        let format = &self.settings.format;
        self.run(py, records, |block, parsing| to_json(&Tally::of(block, &parsing, format)))
    }

    /// Return the counts of `score`, and its lines if it `writes_lines`.
    fn score<'py>(
        &self,
        py: Python<'py>,
        records: &mut Records,
        file: &str,
        usual_group: Option<&str>,
        writes_lines: bool,
    ) -> (String, Bound<'py, PyBytes>) {
        let method = self.method.as_ref().expect("the reader was given a scorer");
        let tools = self.usual_tools.as_ref().map(|tape| tape.value(0, "".into()));
        let (counts, lines) = self.run(py, records, |block, parsing| {
            let scoring = Scoring { method, tools, file, usual_group, writes_lines };
            let scores = Scores::of(block, &parsing, &self.settings.format, &scoring);
            let counts = to_json(&scores);
            self.places.lock().unwrap_or_else(PoisonError::into_inner).add(scores.places);
            (counts, scores.lines)
        });
        (counts, PyBytes::new(py, &lines))
    }

    /// Return the counts of wrong tools and arguments, over all that `score` has been given.
    fn places(&self) -> String {
        to_json(&*self.places.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Return each response's line, path, fields to `keep`, and the result of each of its turns.
    ///
    /// With `lines`, this is only a second look at the records on those.
    #[pyo3(signature = (records, keep, lines=None))]
    fn results<'py>(
        &self,
        py: Python<'py>,
        records: &mut Records,
        keep: Vec<String>,
        lines: Option<Vec<usize>>,
    ) -> PyResult<Vec<Parsed<'py>>> {
        let (Records { block, toolsets }, mut results) = (records, Vec::new());
        let is_wanted = |row: &Row| lines.as_ref().is_none_or(|lines| lines.contains(&row.line));
        let counts = (block.responses, block.missing);
        block.try_update(|block, row| {
            if !is_wanted(row) {
                return Ok(Ok(()));
            }
            let pick = |path: &String| block.pick(row, FieldPath(path)).map(|it| to_object(py, it));
            let kept =
                keep.iter().map(pick).map(Option::transpose).collect::<PyResult<Vec<_>>>()?;
            let tools = self.tools(toolsets, row).unwrap_or(&self.settings.prepared);
            let add = |_: &_, responses: &[Response]| {
                responses.iter().try_for_each(|response| {
                    let turns =
                        self.parse(py, response, tools).map_err(|error| error.to_string())?;
                    results.push((row.line, response.path.to_string(), kept.clone(), turns));
                    Ok(())
                })
            };
            PyResult::Ok(block.with_responses(row, add))
        })?;
        if lines.is_some() {
            (block.responses, block.missing) = counts;
        }
        Ok(results)
    }

    /// Return each response's line, path and text. It has none if its calls are already parsed.
    #[staticmethod]
    fn texts<'py>(py: Python<'py>, records: &mut Records) -> PyResult<Vec<Plain<'py>>> {
        let mut texts = Vec::new();
        records.block.each(|_, row, responses| {
            texts.extend(responses.iter().map(|response| {
                let text = response.text().map(|text| strings::from_text(py, text.text()));
                Ok((row.line, response.path.to_string(), text.transpose()?))
            }));
            Ok(())
        });
        texts.into_iter().collect()
    }
}
