//! Reads tool lists. Names and the usual dicts are read here, and other shapes by `_tools.py`.

use std::cell::OnceCell;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};
use smallvec::SmallVec;

use super::schema::Reader;
use super::schema_parts::{as_word, entry, is_absent, items, keyword, rare_shape, type_of};
use super::strings;
use crate::fault::{Cause, Fault};
use crate::text::{Text, Unit, Word};
use crate::tools::{NodeId, Parameters, Schemas, Tools, Types};
use crate::with_units;

struct Tool<'py> {
    name: Bound<'py, PyString>,
    schema: Option<Bound<'py, PyDict>>,
    parameters: OnceCell<Option<Box<Parameters>>>,
}

impl<'py> Tool<'py> {
    fn new(name: Bound<'py, PyString>, schema: Option<Bound<'py, PyDict>>) -> Self {
        Self { name, schema, parameters: OnceCell::new() }
    }

    /// A name, or a well-formed dict in OpenAI's, Anthropic's or MCP's shape.
    #[inline]
    fn usual(tool: &Bound<'py, PyAny>) -> Option<Self> {
        let py = tool.py();
        let Ok(outer) = tool.cast::<PyDict>() else {
            return Some(Self::new(usual_name(tool.clone())?, None));
        };
        let function;
        let (spec, name) = if let Some(name) = entry(outer, intern!(py, "name")) {
            (outer, name)
        } else {
            function = entry(outer, intern!(py, "function"))?.cast_into::<PyDict>().ok()?;
            (&function, entry(&function, intern!(py, "name"))?)
        };
        let schema = entry(spec, intern!(py, "parameters"))
            .or_else(|| entry(spec, intern!(py, "input_schema")));
        let schema = match schema {
            Some(schema) => Some(schema.cast_into::<PyDict>().ok().filter(|it| !it.is_empty())?),
            None if has_no_schema(spec) && (spec.is(outer) || outer.len() <= 2) => None,
            // Bedrock has the same key, with the schema one level further down.
            None => Some(entry(spec, intern!(py, "inputSchema"))?.cast_into::<PyDict>().ok())?
                .filter(|schema| entry(schema, intern!(py, "json")).is_none())
                .map(Some)?,
        };
        Some(Self::new(usual_name(name)?, schema))
    }
}

/// A string that is neither empty nor, perhaps, JSON text.
#[inline]
fn usual_name(name: Bound<'_, PyAny>) -> Option<Bound<'_, PyString>> {
    let name = name.cast_into::<PyString>().ok()?;
    let first = with_units!(strings::view(&name).ok()?, units => units.first()?.byte());
    (first > b' ' && first != b'{' && first != b'[').then_some(name)
}

fn has_no_schema(spec: &Bound<PyDict>) -> bool {
    let is_label = |key: &[u8]| matches!(key, b"name" | b"description" | b"type" | b"strict");
    spec.len() == 1 || spec.iter().all(|(key, value)| is_label(keyword(&key)) || is_absent(&value))
}

/// Tools that were passed for one call. Only the schemas of those that are called get read.
pub struct ToolList<'py>(SmallVec<Tool<'py>, 4>);

impl<'py> ToolList<'py> {
    pub fn new(tools: &Bound<'py, PyAny>) -> PyResult<Self> {
        let Ok(list) = tools.cast::<PyList>() else { return Self::new(listed(tools)?.as_any()) };
        let mut read = Self(SmallVec::with_capacity(list.len()));
        for (index, tool) in list.iter().enumerate() {
            match Tool::usual(&tool) {
                Some(tool) => read.0.push(tool),
                None => read.add_rare(index, &tool)?,
            }
        }
        Ok(read)
    }

    #[cold]
    fn add_rare(&mut self, index: usize, tool: &Bound<'py, PyAny>) -> PyResult<()> {
        for pair in rare_shape(tool.py(), "read", (tool, format!("tools[{index}]")))?.try_iter()? {
            let (name, schema) = pair?.extract()?;
            self.0.push(Tool::new(name, schema));
        }
        Ok(())
    }

    /// Writes each dot in their names as an underscore.
    #[cold]
    pub fn use_underscores(&mut self) -> PyResult<()> {
        self.0.iter_mut().try_for_each(|tool| {
            tool.name = tool.name.call_method1("replace", (".", "_"))?.cast_into()?;
            Ok(())
        })
    }

    pub fn as_tools(&self) -> Option<&dyn Tools> {
        (!self.0.is_empty()).then_some(self)
    }

    /// Compiles a validator for each tool.
    pub fn validators(&self, py: Python) -> PyResult<Validators> {
        let schemas = self
            .0
            .iter()
            .map(|tool| Ok((&tool.name, tool.schema.as_ref().map(Reader::standard).transpose()?)));
        let schemas = schemas.collect::<PyResult<Vec<_>>>()?;
        let module = py.import(intern!(py, "tool_call_parser._validation"))?;
        let compiled = module.call_method1(intern!(py, "validators"), (schemas,))?;
        Ok(Validators(compiled.cast_into()?.unbind()))
    }

    fn find(&self, name: &[u8]) -> Option<&Tool<'py>> {
        let is_ascii = name.is_ascii();
        self.0.iter().find(|tool| match strings::view(&tool.name) {
            Ok(Text::Latin1(units)) if is_ascii => bytemuck::cast_slice::<_, u8>(units) == name,
            Ok(text) => *as_word(text) == *name,
            Err(_) => false,
        })
    }
}

impl Tools for ToolList<'_> {
    fn declares(&self, name: &[u8]) -> bool {
        self.find(name).is_some()
    }

    fn parameters(&self, name: &[u8]) -> Option<&Parameters> {
        let tool = self.find(name)?;
        let read = || {
            let mut reader = Reader::default();
            let root = reader.read(tool.schema.as_ref()?).ok()?;
            Some(Box::new(Parameters::of(&Arc::new(Schemas::new(reader.nodes)), root)))
        };
        tool.parameters.get_or_init(read).as_deref()
    }
}

/// The tools in any collection, or in JSON text.
pub fn listed<'py>(tools: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    if type_of(tools) == Types::ARRAY {
        return PyList::new(tools.py(), items(tools));
    }
    Ok(rare_shape(tools.py(), "listed", (tools,))?.cast_into()?)
}

/// A new list of the tools, as data that can be pickled and compared.
pub fn as_list<'py>(tools: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    let list = listed(tools)?;
    if is_data(&list) {
        return Ok(list);
    }
    Ok(rare_shape(tools.py(), "as_data", (list,))?.cast_into()?)
}

/// Whether a value is made of JSON's own classes throughout, with no NaN.
fn is_data(value: &Bound<PyAny>) -> bool {
    let (mut pending, mut seen) = (vec![value.clone()], HashSet::default());
    while let Some(value) = pending.pop() {
        let types = type_of(&value);
        if types.is_empty() || (types == Types::NUMBER && is_absent(&value)) {
            return false;
        }
        if types.intersects(Types::OBJECT | Types::ARRAY) && seen.insert(value.as_ptr().addr()) {
            match value.cast::<PyDict>() {
                Ok(dict) => pending.extend(dict.iter().map(|(_, inner)| inner)),
                Err(_) => pending.extend(items(&value)),
            }
        }
    }
    true
}

/// For each tool's name, a function from arguments to a complaint or `None`.
///
/// They are compiled from JSON text and hold no object of the user's, so they are in no cycle.
pub struct Validators(Py<PyDict>);

impl Validators {
    /// The fault of a call at offset `at`, if its arguments break the schema.
    pub fn check(
        &self,
        name: &Bound<PyString>,
        arguments: &Bound<PyAny>,
        at: usize,
    ) -> PyResult<Option<Fault>> {
        let Some(validator) = self.0.bind(name.py()).get_item(name)? else { return Ok(None) };
        let complaint: Option<String> = validator.call1((arguments,))?.extract()?;
        Ok(complaint.map(|complaint| Cause::Schema(complaint.into()).at(at)))
    }
}

/// Tools in a form that needs no GIL and outlives the call that passed them.
///
/// It holds no object of the user's, so the garbage collector need not look inside.
#[derive(Default)]
pub struct Prepared {
    tools: HashMap<Word, PreparedTool>,
    schemas: Option<Arc<Schemas>>,
    pub validators: Option<Validators>,
}

struct PreparedTool {
    schema: Option<NodeId>,
    /// Worked out on first use, because JSON formats rarely ask.
    parameters: OnceLock<Box<Parameters>>,
}

impl Prepared {
    pub fn new(py: Python, list: &ToolList, validates: bool) -> PyResult<Self> {
        let (mut prepared, mut reader) = (Self::default(), Reader::default());
        prepared.tools.reserve(list.0.len());
        // Of two tools with one name, the first counts.
        for tool in list.0.iter().rev() {
            let schema = tool.schema.as_ref().map(|schema| reader.read(schema)).transpose()?;
            let name = as_word(strings::view(&tool.name)?);
            prepared.tools.insert(name, PreparedTool { schema, parameters: OnceLock::new() });
        }
        prepared.schemas = (!reader.nodes.is_empty()).then(|| Arc::new(Schemas::new(reader.nodes)));
        prepared.validators = validates.then(|| list.validators(py)).transpose()?;
        Ok(prepared)
    }

    pub fn as_tools(&self) -> Option<&dyn Tools> {
        (!self.tools.is_empty()).then_some(self)
    }
}

impl Tools for Prepared {
    fn declares(&self, name: &[u8]) -> bool {
        self.tools.contains_key(name)
    }

    fn parameters(&self, name: &[u8]) -> Option<&Parameters> {
        let tool = self.tools.get(name)?;
        let (schemas, root) = (self.schemas.as_ref()?, tool.schema?);
        Some(tool.parameters.get_or_init(|| Box::new(Parameters::of(schemas, root))))
    }
}
