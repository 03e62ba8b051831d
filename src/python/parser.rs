//! The `Parser` class.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple, PyType};
use pyo3::{PyTraverseError, PyVisit, intern};

use super::arrow::{self, ArrowResults};
use super::builder::Scratch;
use super::export::export;
use super::format::{self, Format};
use super::options::{self, Allowed, text_argument};
use super::plain::snapshot;
use super::result::ParseResult;
use super::settings::Settings;
use super::stream::Stream;
use super::tools::{self, Prepared, ToolList};
use super::{batch, strings};
use crate::repair::Repairs;
use crate::{builtin, detect};

/// Parses the tool calls of one format. It is immutable, so threads can share it.
///
/// `format` is a `Format`, one of `FORMATS`, or vLLM's or SGLang's name for it. `tools` are checked
/// by name, and give raw values their types. `tags` replace "tool_call" in the hermes format.
/// `repairs` is True, False, or those of `REPAIRS` to make. `validate` checks arguments against the
/// tools' schemas, and needs the extra "schema". With `calls_in_reasoning`, calls inside reasoning
/// count.
#[pyclass(frozen, module = "tool_call_parser")]
pub struct Parser {
    pub settings: Settings,
    tags: Option<Vec<String>>,
    /// A copy of its own, which must not reach users.
    pub tools: Option<Py<PyList>>,
}

#[pymethods]
impl Parser {
    #[new]
    #[pyo3(
        signature = (
            format=Format::named(builtin::DEFAULT).expect("it is built in"), tools=None, *,
            tags=None, repairs=Allowed(Repairs::all()), validate=false, calls_in_reasoning=false
        ),
        text_signature = "(format='hermes', tools=None, *, tags=None, repairs=True, \
                          validate=False, calls_in_reasoning=False)"
    )]
    fn new(
        py: Python,
        format: Format,
        tools: Option<&Bound<PyAny>>,
        tags: Option<&Bound<PyAny>>,
        repairs: Allowed,
        validate: bool,
        calls_in_reasoning: bool,
    ) -> PyResult<Self> {
        let tools = tools.map(|tools| snapshot(&tools::as_list(tools)?)).transpose()?;
        let listed = tools.clone().unwrap_or_else(|| PyList::empty(py));
        let (tags, tagged) = options::tags(tags, &format.0)?.unzip();
        let format = tagged.map_or(format.0, Arc::new);
        let prepared = Arc::new(Prepared::new(py, &ToolList::new(&listed)?, validate)?);
        let settings = Settings {
            format,
            allowed: repairs.0,
            calls_in_reasoning,
            validate,
            uses_underscores: false,
            prepared,
        };
        Ok(Self { settings, tags, tools: tools.map(Bound::unbind) })
    }

    /// Return a parser for the format that a model writes.
    ///
    /// `model` is a hub id, the path of a checkpoint, or a tokenizer. Its chat template decides if
    /// it has one here, and otherwise its name. Nothing is downloaded.
    #[classmethod]
    #[pyo3(signature = (model, tools=None, **options))]
    fn for_model<'py>(
        class: &Bound<'py, PyType>,
        model: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        class.call((format::of_model(model)?, tools), options)
    }

    /// Return a parser for the format that a chat template writes. It is searched, never run.
    #[classmethod]
    #[pyo3(signature = (chat_template, tools=None, **options))]
    fn for_template<'py>(
        class: &Bound<'py, PyType>,
        chat_template: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        class.call((format::of_template(chat_template)?, tools), options)
    }

    /// The format's own name, whatever alias it was asked for by.
    #[getter]
    fn format(&self) -> &str {
        self.settings.format.name()
    }

    /// The format itself.
    #[getter]
    fn declaration(&self) -> Format {
        Format(self.settings.format.clone())
    }

    /// Whether arguments are checked against the tools' schemas.
    #[getter]
    fn validate(&self) -> bool {
        self.settings.validate
    }

    /// Whether calls inside reasoning count.
    #[getter]
    fn calls_in_reasoning(&self) -> bool {
        self.settings.calls_in_reasoning
    }

    /// A copy of the tools that the parser was made with, or None.
    #[getter]
    fn tools<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyList>>> {
        self.tools.as_ref().map(|tools| snapshot(tools.bind(py))).transpose()
    }

    /// The custom tags, or None.
    #[getter]
    fn tags<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        self.tags.as_ref().map(|tags| PyTuple::new(py, tags)).transpose()
    }

    /// The names of the repairs that the parser makes.
    #[getter]
    fn repairs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.settings.allowed.names().collect::<Vec<_>>())
    }

    /// Parse one response. No text makes this raise.
    ///
    /// `tools` replace the parser's. `prompt` is what the model was given, or its tail: it says
    /// whether the response starts inside reasoning. `finish_reason` is why it ended, as the
    /// server says: "stop", "length", another of OpenAI's values, or None for unknown.
    #[pyo3(signature = (text, tools=None, *, prompt=None, finish_reason=None))]
    fn parse<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let (text, settings) = (text_argument("text", text)?, &self.settings);
        settings.parse_text(
            text,
            tools,
            &settings.prepared,
            options::context(&settings.format, prompt, finish_reason)?,
        )
    }

    /// Parse an assistant's message: a dict or object in OpenAI's, Anthropic's, TRL's or ShareGPT's
    /// shape.
    ///
    /// Its text is parsed as usual, and calls that a server has parsed are checked as any other. A
    /// shape that is not understood raises ValueError. The other arguments are as for `parse`.
    #[pyo3(signature = (message, tools=None, *, prompt=None, finish_reason=None))]
    fn parse_message<'py>(
        &self,
        message: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let context = options::context(&self.settings.format, prompt, finish_reason)?;
        self.settings.parse_message(message, tools, context)
    }

    /// Parse a list of messages, or decoded text, and return a result for each assistant turn.
    ///
    /// `prompt` is what came before the conversation, and `finish_reason` is why its last turn
    /// ended.
    #[pyo3(signature = (conversation, tools=None, *, prompt=None, finish_reason=None))]
    fn parse_turns<'py>(
        &self,
        conversation: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let context = options::context(&self.settings.format, prompt, finish_reason)?;
        self.settings.parse_turns(conversation, tools, context)
    }

    /// Start on a response that arrives in chunks. `tools` and `prompt` are as for `parse`.
    #[pyo3(signature = (tools=None, *, prompt=None))]
    fn stream(
        &self,
        tools: Option<&Bound<PyAny>>,
        prompt: Option<&Bound<PyAny>>,
    ) -> PyResult<Stream> {
        let settings = &self.settings;
        Ok(Stream::new(
            settings.clone(),
            settings.prepare(tools)?,
            options::start(prompt, &settings.format)?,
        ))
    }

    /// Parse many responses, on up to `threads` threads, and return their results in order.
    ///
    /// `tools`, `prompt` and `finish_reason` are as for `parse`, or a list with one for each row.
    /// A row that is None gives None.
    #[pyo3(signature = (texts, tools=None, *, prompt=None, finish_reason=None, threads=None))]
    fn parse_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyList>> {
        batch::parse(
            &self.settings,
            texts,
            tools,
            prompt,
            finish_reason,
            options::threads(threads)?,
        )
    }

    /// Parse an Arrow column of strings into an Arrow table, with a row for each.
    ///
    /// Pass the result to `pyarrow.table` or `polars.DataFrame`. The other arguments are as for
    /// `parse_batch`.
    #[pyo3(signature = (column, tools=None, *, prompt=None, finish_reason=None, threads=None))]
    fn parse_arrow<'py>(
        &self,
        column: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        prompt: Option<&Bound<'py, PyAny>>,
        finish_reason: Option<&Bound<'py, PyAny>>,
        threads: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<ArrowResults> {
        arrow::parse(
            &self.settings,
            column,
            tools,
            prompt,
            finish_reason,
            options::threads(threads)?,
        )
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let options = PyDict::new(py);
        options.set_item("tags", self.tags(py)?)?;
        // "All" is stored as such, so that it takes in the repairs of later releases.
        if self.settings.allowed.is_all() {
            options.set_item("repairs", true)?;
        } else {
            options.set_item("repairs", self.repairs(py)?)?;
        }
        options.set_item("validate", self.validate())?;
        options.set_item("calls_in_reasoning", self.calls_in_reasoning())?;
        let format = if self.tags.is_some() {
            Format::named(builtin::DEFAULT)?
        } else {
            Format(self.settings.format.clone())
        };
        let recipe = (py.get_type::<Self>(), (format.recipe(py)?, self.tools(py)?), options);
        Ok((py.import("copyreg")?.getattr("__newobj_ex__")?, recipe.into_pyobject(py)?))
    }

    fn __eq__(&self, py: Python, other: &Self) -> PyResult<bool> {
        self.__reduce__(py)?.1.eq(other.__reduce__(py)?.1)
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = std::hash::DefaultHasher::new();
        (self.format(), self.settings.allowed.bits()).hash(&mut hasher);
        hasher.finish()
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.tools)
    }

    fn __repr__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        export(intern!(this.py(), "parser_repr"))?.call1((this,))
    }
}

/// Return the name of the format that a response is in, or None if nothing shows it.
#[pyfunction]
pub fn detect_format(text: &Bound<PyAny>) -> PyResult<Option<&'static str>> {
    let input = strings::input(text_argument("text", text)?)?;
    Ok(Scratch::with(|scratch| detect::detect_format(input, &mut scratch.document)))
}
