//! The `Scorer` class.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::batch::{self, Columns};
use super::helper;
use super::options::{self, ARGUMENTS, CALLS, ORDER};
use super::{Expected, Score};
use crate::python::arrow::ArrowResults;
use crate::python::options::{context, threads as thread_count};
use crate::python::parser::Parser;
use crate::python::plain::deep_copy;
use crate::python::settings::Settings;
use crate::python::{tools, wrong_type};
use crate::score::{Method, Rules};

/// Scores responses against the expected calls. It is immutable, so threads can share it.
///
/// `parser` reads responses that are text. With `order="exact"`, calls must keep the expected
/// order. `calls` and `arguments` are "exact", "superset" to let extra ones pass, or "subset" to
/// let missing ones pass; `arguments` can also be "ignore". Numbers may differ by `tolerance`.
/// `normalize="case"` ignores the case and outer white space of strings.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct Scorer {
    /// The parser that reads text.
    #[pyo3(get)]
    pub parser: Py<Parser>,
    /// The parser's settings, as the method needs them.
    pub settings: Settings,
    pub method: Method,
    /// See [`Method::parses_with_tools`].
    pub parses_with_tools: bool,
}

impl Scorer {
    fn of(py: Python, parser: Option<&Bound<PyAny>>, method: Method) -> PyResult<Self> {
        let parser = parser.map_or_else(|| py.get_type::<Parser>().call0(), |it| Ok(it.clone()))?;
        let expectation = "parser must be a Parser, such as Parser(\"hermes\")";
        let parser = parser.cast::<Parser>().map_err(|_| wrong_type(expectation, &parser))?;
        let mut settings = parser.get().settings.clone();
        if method == (Method::Bfcl { underscores: true }) {
            settings.uses_underscores = true;
            settings.prepared = settings
                .prepare(parser.get().tools.as_ref().map(|tools| tools.bind(py).as_any()))?;
        }
        let parses_with_tools = method.parses_with_tools(&settings.format);
        Ok(Self { parser: parser.clone().unbind(), settings, method, parses_with_tools })
    }

    fn rules(&self) -> Option<Rules> {
        if let Method::Rules(rules) = self.method { Some(rules) } else { None }
    }

    /// The preset's name if it is one, and the keyword arguments that are not at their defaults.
    fn recipe<'py>(&self, py: Python<'py>) -> PyResult<(Option<&'static str>, Bound<'py, PyDict>)> {
        let (options, preset) = (PyDict::new(py), options::preset_of(&self.method));
        let rules = self.rules().unwrap_or_default();
        for ((name, value), usual) in
            options::names(&rules).into_iter().zip(options::names(&Rules::default()))
        {
            if (name, value) != usual {
                options.set_item(name, value)?;
            }
        }
        if let Some(tolerance) = self.tolerance().filter(|&tolerance| tolerance > 0.0) {
            options.set_item("tolerance", tolerance)?;
        }
        if let Some(normalize) = self.normalize() {
            options.set_item("normalize", normalize)?;
        }
        if let Some((_, true)) = preset {
            options.set_item("underscores", true)?;
        }
        Ok((preset.map(|(name, _)| name), options))
    }
}

#[pymethods]
impl Scorer {
    #[new]
    #[pyo3(signature = (
        parser=None, *, order="any", calls="exact", arguments="exact", tolerance=0.0, normalize=None
    ))]
    fn new(
        py: Python,
        parser: Option<&Bound<PyAny>>,
        order: &str,
        calls: &str,
        arguments: &str,
        tolerance: f64,
        normalize: Option<&str>,
    ) -> PyResult<Self> {
        let rules = options::rules(order, calls, arguments, tolerance, normalize)?;
        Self::of(py, parser, Method::Rules(rules))
    }

    /// Return a scorer that gives the verdicts and numbers of "bfcl" or "toolrl", quirks included.
    ///
    /// `underscores` is for a model that BFCL shows the name `a.b` as `a_b`.
    #[staticmethod]
    #[pyo3(signature = (name, parser=None, underscores=false))]
    fn preset(
        py: Python,
        name: &str,
        parser: Option<&Bound<PyAny>>,
        underscores: bool,
    ) -> PyResult<Self> {
        Self::of(py, parser, options::preset(name, underscores)?)
    }

    /// The option `order`, or None for a preset.
    #[getter]
    fn order(&self) -> Option<&'static str> {
        ORDER.name(self.rules()?.keeps_order)
    }

    /// The option `calls`, or None for a preset.
    #[getter]
    fn calls(&self) -> Option<&'static str> {
        CALLS.name(self.rules()?.calls)
    }

    /// The option `arguments`, or None for a preset.
    #[getter]
    fn arguments(&self) -> Option<&'static str> {
        ARGUMENTS.name(self.rules()?.arguments)
    }

    /// The option `tolerance`, or None for a preset.
    #[getter]
    fn tolerance(&self) -> Option<f64> {
        Some(self.rules()?.tolerance)
    }

    /// The option `normalize`, or None for a preset.
    #[getter]
    fn normalize(&self) -> Option<&'static str> {
        self.rules()?.ignores_case.then_some("case")
    }

    /// Score one response: text, a `ParseResult`, a message or a list of calls.
    ///
    /// `expected` is any of those, JSON text of one, `ANY`, or what `prepare` gave. The other
    /// arguments are as for `Parser.parse`. No text of a model makes this raise.
    #[pyo3(signature = (response, expected, tools=None, *, prompt=None, finish_reason=None))]
    fn score<'py>(
        &self,
        response: &Bound<'py, PyAny>,
        expected: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, Score>> {
        let context = context(&self.settings.format, prompt, finish_reason)?;
        self.score_one(response, expected, tools, context)
    }

    /// Read and check ground truth and its tools once, to score many responses against them.
    #[pyo3(signature = (expected, tools=None))]
    fn prepare<'py>(
        this: &Bound<'py, Self>,
        expected: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Expected> {
        let (py, scorer) = (this.py(), this.get());
        let expected = scorer.typed_alike(expected, tools)?;
        let (list, prepared) = (tools.map(tools::as_list).transpose()?, scorer.prepared(expected)?);
        let list = list.or_else(|| Some(prepared?.tools.as_ref()?.bind(py).clone()));
        let for_parser = PyOnceLock::new();
        let own = match list.as_ref().filter(|_| scorer.parses_with_tools) {
            Some(list) => for_parser.get_or_try_init(py, || scorer.settings.prepare(Some(list)))?,
            None => &scorer.settings.prepared,
        };
        let truth = match prepared {
            Some(prepared) => prepared.truth.clone(),
            None => Arc::new(scorer.own_truth(expected, list.as_ref().map(Bound::as_any), own)?),
        };
        let (spellings, tools) = (scorer.method.spell(&truth), list.map(Bound::unbind));
        let reply = prepared.and_then(|it| it.reply.as_ref()).map_or(expected, |it| it.bind(py));
        let reply =
            truth.has_guessed_types().then(|| deep_copy(reply).map(Bound::unbind)).transpose()?;
        Ok(Expected { truth, spellings, reply, tools, for_parser, scorer: this.clone().unbind() })
    }

    /// Score many responses, on up to `threads` threads, and return their scores in order.
    ///
    /// `expected` has one item for each row. The other arguments are as for `Parser.parse_batch`.
    /// A response that is None gives None.
    #[pyo3(signature = (
        responses, expected, tools=None, *, prompt=None, finish_reason=None, threads=None
    ))]
    fn score_batch<'py>(
        &self,
        responses: &Bound<'py, PyAny>,
        expected: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let columns = Columns { responses, expected, tools, prompt, finish_reason };
        batch::score_list(self, &columns, thread_count(threads)?)
    }

    /// Score an Arrow column of strings into an Arrow table, with a row for each.
    ///
    /// Pass the result to `pyarrow.table` or `polars.DataFrame`. The other arguments are as for
    /// `score_batch`.
    #[pyo3(signature = (
        responses, expected, tools=None, *, prompt=None, finish_reason=None, threads=None
    ))]
    fn score_arrow<'py>(
        &self,
        responses: &Bound<'py, PyAny>,
        expected: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<ArrowResults> {
        let columns = Columns { responses, expected, tools, prompt, finish_reason };
        batch::score_column(self, &columns, thread_count(threads)?)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let class = py.get_type::<Self>();
        if let Some((name, underscores)) = options::preset_of(&self.method) {
            let arguments = (name, &self.parser, underscores);
            return Ok((helper(intern!(py, "preset"))?, arguments.into_pyobject(py)?));
        }
        let recipe = (class, (&self.parser,), self.recipe(py)?.1);
        Ok((py.import("copyreg")?.getattr("__newobj_ex__")?, recipe.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        Ok(self.method == other.method && self.parser.bind(py).eq(&other.parser)?)
    }

    fn __hash__(&self, py: Python) -> PyResult<isize> {
        (&self.parser, self.order(), self.calls(), self.arguments()).into_pyobject(py)?.hash()
    }

    fn __repr__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (preset, options) = self.recipe(py)?;
        helper(intern!(py, "scorer_repr"))?.call1((preset, &self.parser, options))
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.parser)
    }
}
