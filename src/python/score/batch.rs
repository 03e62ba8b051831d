//! `Scorer.score_batch` and `Scorer.score_arrow`.
//!
//! A row whose response is text has a *job*, which needs no Python, and so can be done on any
//! thread. Ground truth that is made of Python objects has to be read first, with the GIL.

use std::cell::OnceCell;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

use super::reading::{Room, no_truth};
use super::result::Against;
use super::{Expected, Score, Scorer, helper};
use crate::batch;
use crate::python::arrow::ArrowResults;
use crate::python::arrow_rows::Rows;
use crate::python::builder::validate;
use crate::python::rows::{self, ByRow, check_length, in_row};
use crate::python::tools::Prepared;
use crate::python::{arrow_import, strings, wrong_type};
use crate::scan::{self, Context};
use crate::score::{Call, Method, Table, Truth, Verdict};
use crate::text::Input;

/// The weight of the rows that a thread takes at a time.
const RUN_WEIGHT: usize = 1 << 20;

/// So many rows take a few milliseconds.
const ROWS_WITH_GIL: usize = 2048;

const ONE_FOR_EACH: &str = "expected must be a list or column with one for each response";

/// The arguments of a batch.
pub struct Columns<'a, 'py> {
    pub responses: &'a Bound<'py, PyAny>,
    pub expected: &'a Bound<'py, PyAny>,
    pub tools: Option<&'a Bound<'py, PyAny>>,
    pub prompt: Option<&'a Bound<'py, PyAny>>,
    pub finish_reason: Option<&'a Bound<'py, PyAny>>,
}

#[derive(Clone, Copy)]
enum Answer<'a> {
    Prepared(&'a Expected),
    Read(&'a Truth),
    Text(Input<'a>),
    /// A null in a column of text, which is an error.
    Null,
}

#[derive(Clone, Copy)]
struct Job<'a> {
    answer: Answer<'a>,
    tools: &'a Prepared,
}

/// What is made of the rows of a run.
trait Scores: Default + Send {
    fn skip(&mut self);
    fn add_right(&mut self, verdict: Verdict);
    fn add(&mut self, method: &Method, against: Against, given: &[Call]);
}

impl Scores for Vec<Option<Score>> {
    fn skip(&mut self) {
        self.push(None);
    }

    fn add_right(&mut self, verdict: Verdict) {
        self.push(Some(Score::right(verdict)));
    }

    fn add(&mut self, method: &Method, against: Against, given: &[Call]) {
        self.push(Some(Score::of(method, against, given)));
    }
}

impl Scores for Table {
    fn skip(&mut self) {
        self.push(None, None);
    }

    fn add_right(&mut self, verdict: Verdict) {
        self.push(Some(&verdict), None);
    }

    fn add(&mut self, method: &Method, against: Against, given: &[Call]) {
        let (truth, verdict) = (against.truth(), method.score(against.truth(), given));
        self.push(Some(&verdict), method.explain(&verdict, truth, |at| given[at]).as_ref());
    }
}

/// Each row's tools, as they were given and as the parser takes them.
struct RowTools<'py> {
    given: ByRow<Option<Bound<'py, PyAny>>>,
    prepared: ByRow<Arc<Prepared>>,
}

impl<'py> RowTools<'py> {
    fn new(py: Python, scorer: &Scorer, given: ByRow<Option<Bound<'py, PyAny>>>) -> PyResult<Self> {
        let prepared = if scorer.parses_with_tools {
            rows::prepare(py, &scorer.settings, &given)?
        } else {
            ByRow::Same(Arc::default())
        };
        Ok(Self { given, prepared })
    }

    /// The job for a row, unless its ground truth has yet to be read with the GIL.
    fn job<'a>(
        &'a self,
        scorer: &Scorer,
        row: usize,
        expected: &'a Bound<PyAny>,
    ) -> PyResult<Option<Job<'a>>> {
        let expected = scorer.typed_alike(expected, self.given.get(row).as_ref())?;
        let mut tools = self.prepared.get(row);
        let answer = match (scorer.prepared(expected)?, expected.cast::<PyString>()) {
            (Some(prepared), _) => {
                if self.given.get(row).is_none() {
                    tools = prepared.tools_for(expected.py(), scorer)?.unwrap_or(tools);
                }
                Answer::Prepared(prepared)
            }
            (None, Ok(text)) if reads_text_alone(scorer) => Answer::Text(strings::input(text)?),
            _ => return Ok(None),
        };
        Ok(Some(Job { answer, tools }))
    }
}

/// Whether ground truth that is text can be read without the tools' own objects.
fn reads_text_alone(scorer: &Scorer) -> bool {
    !matches!(scorer.method, Method::Bfcl { .. })
}

pub fn score_list<'py>(
    scorer: &Scorer,
    columns: &Columns<'_, 'py>,
    threads: Option<NonZeroUsize>,
) -> PyResult<Bound<'py, PyList>> {
    let py = columns.responses.py();
    let list = rows::responses("responses must be a list", columns.responses)?;
    let list = without_filling(columns.responses, list)?;
    let (responses, count): (Vec<_>, _) = (list.iter().collect(), list.len());
    let expected = expected_rows(scorer, columns.expected, count)?;
    let contexts = rows::contexts(&scorer.settings, columns.prompt, columns.finish_reason, count)?;
    let tools = RowTools::new(py, scorer, rows::tool_lists(columns.tools, count)?)?;
    let mut jobs = Vec::with_capacity(count);
    for (row, (response, expected)) in responses.iter().zip(&expected).enumerate() {
        let job_or_score = || {
            if let Ok(text) = response.cast::<PyString>()
                && let Some(job) = tools.job(scorer, row, expected)?
            {
                return Ok(Some((strings::input(text)?, job)));
            }
            // Reading Python objects is most of the work on any other row, so it is done here.
            if !response.is_none() {
                pause(py, row)?;
                let given = tools.given.get(row).as_ref();
                list.set_item(row, scorer.score_one(response, expected, given, contexts(row))?)?;
            }
            Ok(None)
        };
        jobs.push(job_or_score().map_err(|error| in_row(py, row, error))?);
    }
    let length = |job: &Option<(Input, Job)>| job.map_or(0, |(response, _)| response.text.len());
    let runs = batch::runs(jobs.iter().map(length).map(batch::weight), RUN_WEIGHT);
    run(
        py,
        scorer,
        &runs,
        &|row| Ok(jobs[row]),
        &contexts,
        threads,
        |rows, scores: Vec<Option<Score>>| {
            for (row, score) in rows.zip(scores) {
                if let Some(score) = score {
                    list.set_item(row, score)?;
                }
            }
            Ok(())
        },
    )?;
    Ok(list)
}

pub fn score_column(
    scorer: &Scorer,
    columns: &Columns,
    threads: Option<NonZeroUsize>,
) -> PyResult<ArrowResults> {
    let py = columns.responses.py();
    if columns.responses.is_instance_of::<PyList>() {
        return Err(wrong_type(
            "responses must be an Arrow column of strings (score_batch takes lists)",
            columns.responses,
        ));
    }
    let chunks = arrow_import::strings(columns.responses)?.into_responses()?;
    let responses = Rows::of(&chunks)?;
    let count = responses.len();
    let contexts = rows::contexts(&scorer.settings, columns.prompt, columns.finish_reason, count)?;
    let tools = RowTools::new(py, scorer, rows::tool_lists(columns.tools, count)?)?;

    // A column that cannot be taken as strings is read as Python objects, which says what is wrong.
    let answer_strings =
        reads_text_alone(scorer).then(|| arrow_import::strings(columns.expected).ok()).flatten();
    let answers = answer_strings.as_ref().map(|it| Rows::of(&it.chunks)).transpose()?;
    let answers = answers.filter(|answers| answers.len() == count);
    let objects = if answers.is_some() {
        Vec::new()
    } else {
        expected_rows(scorer, columns.expected, count)?
    };
    let truths: Vec<_> = objects.iter().map(|_| OnceCell::new()).collect();
    let job_of = |row: usize| {
        if let Some(job) = tools.job(scorer, row, &objects[row])? {
            return Ok(job);
        }
        pause(py, row)?;
        let prepared = tools.prepared.get(row);
        let given = tools.given.get(row).as_ref();
        let truth = scorer.own_truth(scorer.typed_alike(&objects[row], given)?, given, prepared)?;
        Ok(Job {
            answer: Answer::Read(truths[row].get_or_init(|| Box::new(truth))),
            tools: prepared,
        })
    };
    let jobs = (0..objects.len()).map(|row| {
        responses.has(row).then(|| job_of(row).map_err(|error| in_row(py, row, error))).transpose()
    });
    let (jobs, prepared) = (jobs.collect::<PyResult<Vec<_>>>()?, &tools.prepared);

    // Each thread checks its own rows for UTF-8, which also brings them into its cache.
    let read_row = |row: usize| {
        let Some(response) = responses.text(row)? else { return Ok(None) };
        let job = match &answers {
            Some(answers) => {
                let answer = answers.text(row)?.map_or(Answer::Null, |it| Answer::Text(it.into()));
                Some(Job { answer, tools: prepared.get(row) })
            }
            None => jobs[row],
        };
        Ok(job.map(|job| (response.into(), job)))
    };
    let mut batches = Vec::new();
    run(
        py,
        scorer,
        &responses.runs(RUN_WEIGHT),
        &read_row,
        &contexts,
        threads,
        |_, table: Table| {
            batches.push(table.finish());
            Ok(())
        },
    )?;
    Ok(ArrowResults { schema: Table::default().finish().schema(), batches })
}

/// Lets Ctrl-C and other threads in, while rows are read with the GIL.
fn pause(py: Python, row: usize) -> PyResult<()> {
    if (row + 1).is_multiple_of(ROWS_WITH_GIL) {
        py.detach(|| ());
    }
    py.check_signals()
}

/// The `rows` of `column`, without the keys that Arrow has filled in with nulls.
fn without_filling<'py>(
    column: &Bound<'py, PyAny>,
    rows: Bound<'py, PyList>,
) -> PyResult<Bound<'py, PyList>> {
    let is_nested = |row: Bound<PyAny>| !(row.is_instance_of::<PyString>() || row.is_none());
    if column.is_instance_of::<PyList>() || !rows.iter().any(is_nested) {
        return Ok(rows);
    }
    Ok(helper(intern!(column.py(), "without_filling"))?.call1((column, rows))?.cast_into()?)
}

fn expected_rows<'py>(
    scorer: &Scorer,
    expected: &Bound<'py, PyAny>,
    count: usize,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    // Arrow's own check names the row that is not UTF-8.
    let rows = rows::items(ONE_FOR_EACH, expected).map_err(|error| {
        let is_undecodable =
            error.is_instance_of::<pyo3::exceptions::PyUnicodeDecodeError>(expected.py());
        let first_bad = || {
            let chunks = arrow_import::strings(expected).ok()?.chunks;
            let rows = Rows::of(&chunks).ok()?;
            (0..rows.len()).find_map(|row| rows.text(row).err())
        };
        is_undecodable.then(first_bad).flatten().unwrap_or(error)
    })?;
    check_length("expected", &rows, count)?;
    // The other methods let an expected null be left out.
    let rows =
        if scorer.method == Method::ToolRl { without_filling(expected, rows)? } else { rows };
    Ok(rows.iter().collect())
}

/// Does the job that `read_row` gives for each row, and hands `take` the scores of each of `runs`,
/// in order. Of several errors, that of the first row is raised.
fn run<'a, S: Scores>(
    py: Python,
    scorer: &Scorer,
    runs: &[Range<usize>],
    read_row: &(impl Fn(usize) -> PyResult<Option<(Input<'a>, Job<'a>)>> + Sync),
    contexts: &(impl Fn(usize) -> Context + Sync),
    threads: Option<NonZeroUsize>,
    mut take: impl FnMut(Range<usize>, S) -> PyResult<()>,
) -> PyResult<()> {
    let work = |run: usize| {
        let mut output = S::default();
        Room::with(|room| {
            runs[run].clone().try_for_each(|row| {
                let Some((response, job)) = read_row(row).map_err(|error| (None, error))? else {
                    output.skip();
                    return Ok(());
                };
                job.score(scorer, response, contexts(row), room, &mut output)
                    .map_err(|error| (Some(row), error))
            })
        })?;
        Ok(output)
    };
    let mut finish = |run: usize, done: Result<S, (Option<usize>, PyErr)>| match done {
        Ok(output) => take(runs[run].clone(), output),
        Err((Some(row), error)) => Err(in_row(py, row, error)),
        Err((None, names_its_row)) => Err(names_its_row),
    };
    // One run takes less time than getting the GIL back can.
    let keeps_gil = runs.len() == 1 || scorer.settings.validate;
    rows::share(py, runs.len(), threads, keeps_gil, &work, &mut finish)
}

impl Job<'_> {
    fn score(
        &self,
        scorer: &Scorer,
        response: Input,
        context: Context,
        room: &mut Room,
        output: &mut impl Scores,
    ) -> PyResult<()> {
        let (tools, source) = (self.tools.as_tools(), response.text);
        let rules = &scorer.settings.rules(tools, context.finish);
        let truth = match self.answer {
            Answer::Prepared(expected) => {
                let validators = self.tools.validators.as_ref();
                if let Some(verdict) = expected.recognise(source, context.start, rules, validators)
                {
                    output.add_right(verdict);
                    return Ok(());
                }
                Against::Prepared(&expected.truth)
            }
            Answer::Read(truth) => Against::Raw(truth),
            Answer::Null => return Err(no_truth()),
            Answer::Text(input) => {
                scorer.read_truth_text(input, tools, &mut room.expected)?;
                Against::Raw(&room.expected.truth)
            }
        };
        scan::parse(response, context.start, rules, &mut room.document);
        if let Some(validators) = &self.tools.validators {
            Python::attach(|py| validate(py, validators, &mut room.document, source))?;
        }
        output.add(&scorer.method, truth, &Call::all(&room.document, source));
        Ok(())
    }
}
