//! Reads tool lists in every shape that users hold them in.

use std::cell::OnceCell;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyMapping, PyString};
use smallvec::SmallVec;

use super::{options, schema, strings, wrong_type};
use crate::fault::{Cause, Fault};
use crate::format::Format;
use crate::text::{Text, Unit, Word, word};
use crate::tools::{Parameters, Tools, Toolset};
use crate::with_units;

struct Tool<'py> {
    name: Bound<'py, PyString>,
    schema: Option<Bound<'py, PyDict>>,
    parameters: OnceCell<Box<Parameters>>,
}

/// Tools that were passed for one call. Only the schemas of those that are called get read.
pub struct ToolList<'py>(SmallVec<[Tool<'py>; 4]>);

impl<'py> ToolList<'py> {
    pub fn new(tools: &Bound<'py, PyAny>) -> PyResult<Self> {
        if let Ok(list) = tools.cast::<PyList>() {
            let mut read = SmallVec::with_capacity(list.len());
            for (index, tool) in list.iter().enumerate() {
                read.push(read_tool(index, tool)?);
            }
            return Ok(Self(read));
        }
        Self::new(as_list(tools)?.as_any())
    }

    pub fn as_tools(&self) -> Option<&dyn Tools> {
        (!self.0.is_empty()).then_some(self)
    }

    /// Compiles a validator for each tool.
    pub fn validators(&self, py: Python) -> PyResult<Validators> {
        let schemas: Vec<_> = self.0.iter().map(|tool| (&tool.name, &tool.schema)).collect();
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
        let schema = tool.schema.as_ref()?;
        Some(tool.parameters.get_or_init(|| Box::new(schema::parameters(schema))))
    }
}

pub fn as_word(text: Text) -> Word {
    with_units!(text, units => word(units))
}

/// A new list of the tools in any collection.
pub fn as_list<'py>(tools: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyList>> {
    options::as_list("tools must be a list of tools, even of one", tools)
}

/// The value under `key`. Arrow fills the keys that a record lacks with `None`.
#[inline(always)]
pub fn entry<'py>(
    dict: &Bound<'py, PyDict>,
    key: &Bound<'py, PyString>,
) -> Option<Bound<'py, PyAny>> {
    dict.get_item(key).ok().flatten().filter(|value| !value.is_none())
}

#[inline(always)]
fn as_dict(
    value: Bound<'_, PyAny>,
    expectation: impl FnOnce() -> String,
) -> PyResult<Bound<'_, PyDict>> {
    value.cast_into().or_else(|other| {
        let other = other.into_inner();
        let mapping = other.cast::<PyMapping>().map_err(|_| wrong_type(&expectation(), &other))?;
        let dict = PyDict::new(other.py());
        dict.update(mapping).map(|()| dict)
    })
}

#[inline(always)]
fn read_tool(index: usize, tool: Bound<PyAny>) -> PyResult<Tool> {
    let py = tool.py();
    let (name, schema) = if tool.is_instance_of::<PyString>() {
        (tool, None)
    } else {
        let mut spec = as_dict(tool, || format!("tools[{index}] must be a dict or a name"))?;
        let mut name = entry(&spec, intern!(py, "name"));
        if name.is_none()
            && let Some(function) = entry(&spec, intern!(py, "function"))
        {
            spec = as_dict(function, || format!("tools[{index}][\"function\"] must be a dict"))?;
            name = entry(&spec, intern!(py, "name"));
        }
        let schema = entry(&spec, intern!(py, "parameters"))
            .or_else(|| entry(&spec, intern!(py, "input_schema")))
            .or_else(|| entry(&spec, intern!(py, "inputSchema")))
            .map(|schema| {
                as_dict(schema, || format!("the schema of tools[{index}] must be a dict"))
            });
        (
            name.ok_or_else(|| {
                bad_tool(index, "has no \"name\", at its top or under \"function\"")
            })?,
            schema.transpose()?,
        )
    };
    let name = name.cast_into::<PyString>().map_err(|other| {
        wrong_type(&format!("the name of tools[{index}] must be a str"), &other.into_inner())
    })?;
    match with_units!(strings::view(&name)?, units => units.first().map(|unit| unit.byte())) {
        None => Err(bad_tool(index, "has an empty name")),
        Some(b'{' | b'[') => {
            Err(bad_tool(index, "is JSON text, not a name: decode it with json.loads"))
        }
        _ => Ok(Tool { name, schema, parameters: OnceCell::new() }),
    }
}

#[cold]
fn bad_tool(index: usize, problem: &str) -> PyErr {
    PyValueError::new_err(format!("tools[{index}] {problem}"))
}

/// For each tool's name, a function from arguments to a complaint or `None`.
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
#[derive(Default)]
pub struct Prepared {
    toolset: Toolset,
    pub validators: Option<Validators>,
}

impl Prepared {
    pub fn new(tools: &Bound<PyAny>, format: &Format, validates: bool) -> PyResult<Self> {
        let list = ToolList::new(tools)?;
        let uses_schemas = format.uses_schemas();
        let mut toolset = Toolset::default();
        for tool in &list.0 {
            toolset.entry(as_word(strings::view(&tool.name)?)[..].into()).or_insert_with(|| {
                tool.schema
                    .as_ref()
                    .filter(|_| uses_schemas)
                    .map(schema::parameters)
                    .unwrap_or_default()
            });
        }
        Ok(Self {
            toolset,
            validators: validates.then(|| list.validators(tools.py())).transpose()?,
        })
    }

    pub fn as_tools(&self) -> Option<&dyn Tools> {
        (!self.toolset.is_empty()).then_some(&self.toolset)
    }
}
