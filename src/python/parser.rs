//! The `Parser` class.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple, PyType};

use super::arrow::{self, ArrowResults};
use super::batch;
use super::builder::PyBuilder;
use super::options::{self, Allowed, text_argument};
use super::result::{Attempts, CallMaker, ParseResult, export};
use super::stream::Stream;
use super::strings::{self, with_python_units};
use super::tools::{self, Prepared, ToolList};
use crate::attempt::Attempt;
use crate::format::Layout;
use crate::grammar::Rules;
use crate::repair::Repairs;
use crate::scan::{self, Channel, Pieces, Scanner, Sink, Start};
use crate::tools::Tools;

/// Parses the tool calls of one format. It is immutable, so threads can share it.
///
/// `format` is one of `FORMATS`, or vLLM's or SGLang's name for it. `tools` are checked by name,
/// and give raw values their types. `tags` replace "tool_call" in the hermes format. `repairs`
/// is True, False, or those of `REPAIRS` to make. `validate` checks arguments against the tools'
/// schemas, and needs the extra "schema".
#[pyclass(frozen, module = "tool_call_parser")]
pub struct Parser {
    standard_layout: &'static Layout,
    custom_layout: Option<Layout>,
    allowed: Repairs,
    /// Whether arguments are checked against the tools' schemas.
    #[pyo3(get)]
    pub validate: bool,
    tools: Option<Py<PyList>>,
    pub prepared: Arc<Prepared>,
}

impl Parser {
    #[inline(always)]
    pub fn layout(&self) -> &Layout {
        self.custom_layout.as_ref().unwrap_or(self.standard_layout)
    }

    #[inline(always)]
    pub fn rules<'a>(&'a self, tools: Option<&'a dyn Tools>) -> Rules<'a> {
        Rules { tools, allowed: self.allowed, ..Rules::new(self.layout()) }
    }

    /// `tools` prepared for this parser, or else its own.
    pub fn prepare(&self, tools: Option<&Bound<PyAny>>) -> PyResult<Arc<Prepared>> {
        let Some(tools) = tools else { return Ok(self.prepared.clone()) };
        Prepared::new(tools, self.validate).map(Arc::new)
    }

    /// Parses `text` straight into Python objects, with `tools` in place of the parser's own.
    #[inline(always)]
    pub fn parse_with<'py>(
        &self,
        text: &Bound<'py, PyString>,
        tools: Option<&Bound<'py, PyAny>>,
        default_tools: &Prepared,
        start: Start,
        builder: &mut PyBuilder<'py>,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let (list, compiled);
        let (tools, validators) = match tools {
            None => (default_tools.as_tools(), default_tools.validators.as_ref()),
            Some(tools) => {
                list = ToolList::new(tools)?;
                compiled = self.validate.then(|| list.validators(text.py())).transpose()?;
                (list.as_tools(), compiled.as_ref())
            }
        };
        let rules = self.rules(tools);
        let maker = CallMaker { validators, source: text, source_start: 0 };
        let mut sink = ResultMaker {
            maker,
            attempts: Attempts::new(),
            pieces: Pieces::default(),
            error: None,
        };
        let mut scanner = Scanner::new(start);
        with_python_units!(strings::view(text)?, units => scanner.advance(units, true, &rules, builder, &mut sink));
        builder.finish()?;
        if let Some(error) = sink.error {
            return Err(*error);
        }
        sink.pieces.pads_calls = scanner.pads_calls(&rules);
        Bound::new(text.py(), ParseResult::of(sink.attempts, text.clone().unbind(), sink.pieces))
    }
}

/// Makes each attempt's object as soon as it is found.
struct ResultMaker<'a, 'py> {
    maker: CallMaker<'a, 'py>,
    attempts: Attempts,
    pieces: Pieces,
    error: Option<Box<PyErr>>,
}

impl<'py> Sink<PyBuilder<'py>> for ResultMaker<'_, 'py> {
    #[inline(always)]
    fn text(&mut self, channel: Channel, range: Range<usize>) {
        self.pieces.push(channel, range);
    }

    #[inline(always)]
    fn attempt(
        &mut self,
        attempt: &mut Attempt<Bound<'py, PyAny>>,
        builder: &mut PyBuilder<'py>,
        _is_certain: bool,
    ) -> ControlFlow<()> {
        let arguments = attempt.arguments.take();
        match self.maker.call(attempt, arguments, builder) {
            Ok(call) => self.attempts.push(call),
            Err(error) => {
                self.error = Some(Box::new(error));
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(())
    }

    fn retract(&mut self) {
        self.attempts.clear();
        self.pieces.clear();
    }
}

#[pymethods]
impl Parser {
    #[new]
    #[pyo3(
        signature = (format="hermes", tools=None, *, tags=None, repairs=Allowed(Repairs::all()), validate=false),
        text_signature = "(format='hermes', tools=None, *, tags=None, repairs=True, validate=False)"
    )]
    fn new(
        py: Python,
        format: &str,
        tools: Option<&Bound<PyAny>>,
        tags: Option<&Bound<PyAny>>,
        repairs: Allowed,
        validate: bool,
    ) -> PyResult<Self> {
        let format = options::format(format)?;
        let tools = tools.map(tools::as_list).transpose()?;
        let listed = tools.clone().unwrap_or_else(|| PyList::empty(py));
        Ok(Self {
            standard_layout: Layout::of(format),
            custom_layout: options::tags(tags, format)?,
            allowed: repairs.0,
            validate,
            prepared: Arc::new(Prepared::new(&listed, validate)?),
            tools: tools.map(Bound::unbind),
        })
    }

    /// Return a parser for the format that a model writes, given its hub id or path.
    #[classmethod]
    #[pyo3(signature = (model, tools=None, **options))]
    fn for_model<'py>(
        class: &Bound<'py, PyType>,
        model: &str,
        tools: Option<&Bound<'py, PyAny>>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        class.call((options::format_of_model(model)?.name, tools), options)
    }

    /// The format's own name, whatever alias it was asked for by.
    #[getter]
    fn format(&self) -> &'static str {
        self.layout().format.name
    }

    /// The tools that the parser was made with, or None.
    #[getter]
    fn tools<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyList>> {
        self.tools.as_ref().map(|tools| tools.bind(py).get_slice(0, usize::MAX))
    }

    /// The custom tags, or None.
    #[getter]
    fn tags<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.custom_layout.as_ref().map(|layout| PyTuple::new(py, layout.tag_names())).transpose()
    }

    /// The names of the repairs that the parser makes.
    #[getter]
    fn repairs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.allowed.names().collect::<Vec<_>>())
    }

    /// Parse one response. No text makes this raise.
    ///
    /// `tools` replace the parser's. `prompt` is what the model was given, or its tail: it says
    /// whether the response starts inside reasoning.
    #[pyo3(signature = (text, tools=None, *, prompt=None))]
    fn parse<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let (text, start) = (text_argument("text", text)?, options::start(prompt, self.layout())?);
        self.parse_with(text, tools, &self.prepared, start, &mut PyBuilder::new(text.py()))
    }

    /// Start on a response that arrives in chunks. `tools` and `prompt` are as for `parse`.
    #[pyo3(signature = (tools=None, *, prompt=None))]
    fn stream(
        this: &Bound<Self>,
        tools: Option<&Bound<PyAny>>,
        prompt: Option<&Bound<PyAny>>,
    ) -> PyResult<Stream> {
        let parser = this.get();
        Ok(Stream::new(
            this.clone().unbind(),
            parser.prepare(tools)?,
            options::start(prompt, parser.layout())?,
        ))
    }

    /// Parse many responses, on up to `threads` threads, and return their results in order.
    ///
    /// `tools` and `prompt` are as for `parse`, or a list with one for each row. A row that is
    /// None gives None.
    #[pyo3(signature = (texts, tools=None, *, prompt=None, threads=None))]
    fn parse_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        batch::parse(self, texts, tools, prompt, options::threads(threads)?)
    }

    /// Parse an Arrow column of strings into an Arrow table, with a row for each.
    ///
    /// Pass the result to `pyarrow.table` or `polars.DataFrame`. The other arguments are as for
    /// `parse_batch`.
    #[pyo3(signature = (column, tools=None, *, prompt=None, threads=None))]
    fn parse_arrow<'py>(
        &self,
        column: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<ArrowResults> {
        arrow::parse(self, column, tools, prompt, options::threads(threads)?)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let options = PyDict::new(py);
        options.set_item("tags", self.tags(py)?)?;
        // "All" is stored as such, so that it takes in the repairs of later releases.
        if self.allowed.is_all() {
            options.set_item("repairs", true)?;
        } else {
            options.set_item("repairs", self.repairs(py)?)?;
        }
        options.set_item("validate", self.validate)?;
        let recipe = (py.get_type::<Self>(), (self.format(), self.tools(py)), options);
        Ok((py.import("copyreg")?.getattr("__newobj_ex__")?, recipe.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __hash__(&self) -> usize {
        std::ptr::from_ref(self.standard_layout).addr() ^ usize::from(self.allowed.bits())
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "parser_repr"))?.call1((this,))
    }
}

/// Return the name of the format that a response is in, or None if nothing shows it.
#[pyfunction]
pub fn detect_format(text: &Bound<PyAny>) -> PyResult<Option<&'static str>> {
    let text = strings::view(text_argument("text", text)?)?;
    Ok(with_python_units!(text, units => scan::detect_format(units)).map(|format| format.name))
}
