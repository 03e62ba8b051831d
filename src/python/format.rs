//! The `Format` class: a declaration that is known to work, and the ways to make one.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyString, PyTuple};
use serde_json::{Value, json};

use super::wrong_type;
use crate::format::declaration::Declaration;
use crate::{builtin, catalog, format};

/// A way to write tool calls. It is immutable, and `Parser` takes it in place of a name.
///
/// Make one with `json`, `python`, `tags`, `named` or `from_dict`. The first three also take the
/// keywords of `replace`. Unless those say otherwise, reasoning is between "<think>" and
/// "</think>", and turns are marked as in ChatML or Llama 3.
#[pyclass(frozen, eq, hash, module = "tool_call_parser")]
pub(super) struct Format(pub Arc<format::Format>);

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.0.declaration == other.0.declaration
    }
}

impl Hash for Format {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.declaration.hash(state);
    }
}

/// An argument that is a `Format` or the name of one.
impl FromPyObject<'_, '_> for Format {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        if let Ok(format) = value.cast::<Self>() {
            return Ok(Self(format.get().0.clone()));
        }
        let name = value.cast::<PyString>();
        Self::named(
            &name.map_err(|_| wrong_type("format must be a str or a Format", &value))?.to_cow()?,
        )
    }
}

fn to_json(value: &Bound<PyAny>) -> PyResult<Value> {
    let text: String = value.py().import("json")?.call_method1("dumps", (value,))?.extract()?;
    serde_json::from_str(&text)
        .map_err(|error| PyValueError::new_err(format!("a format must be plain JSON: {error}")))
}

/// Spells out the short ways to give a field: `None`, and one marker or pair in place of a list.
fn in_full(field: &str, value: Value) -> Value {
    let is_pair =
        |value: &Value| matches!(value.as_array().map(Vec::as_slice), Some([Value::String(_), _]));
    let is_one = match field {
        "reasoning" | "sections" | "tool_responses" => is_pair(&value) || value.is_object(),
        "name" | "version" | "pads_calls" | "turns" | "message" => false,
        "calls" => value.is_object(),
        _ => value.is_string(),
    };
    match if is_one { json!([value]) } else { value } {
        Value::Array(kinds) if field == "reasoning" => {
            let spell_out = |kind: Value| {
                if !is_pair(&kind) {
                    return kind;
                }
                json!({"open": kind[0], "close": in_full("close", kind[1].clone())})
            };
            kinds.into_iter().map(spell_out).collect()
        }
        value => value,
    }
}

/// A call's marker without the white space that a prompt shows around it, and a model may vary.
fn bare(marker: &str) -> &str {
    Some(marker.trim()).filter(|text| !text.is_empty()).unwrap_or(marker)
}

impl Format {
    /// The format that `declaration` declares, if it can work.
    pub fn of(declaration: Declaration) -> PyResult<Self> {
        builtin::compiled(declaration).map(Self).map_err(PyValueError::new_err)
    }

    fn of_fields(fields: &Value) -> PyResult<Self> {
        Self::of(Declaration::from_json(fields).map_err(PyValueError::new_err)?)
    }

    /// `base`, with the keywords in `changes` as its fields.
    fn changed(mut base: Value, changes: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let fields = base.as_object_mut().expect("a declaration is an object");
        for (field, value) in changes.into_iter().flatten() {
            let (field, value): (String, _) = (field.extract()?, to_json(&value)?);
            if !Declaration::FIELDS.contains(&field.as_str()) {
                let known = Declaration::FIELDS.join(", ");
                return Err(PyTypeError::new_err(format!(
                    "a format has no {field:?}; its fields are {known}"
                )));
            }
            match in_full(&field, value) {
                Value::Null => fields.remove(&field),
                value => fields.insert(field, value),
            };
        }
        Self::of_fields(&base)
    }

    /// A user's own format, with these ways to write a call.
    fn custom(calls: Value, changes: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut fields = catalog::custom_defaults();
        fields["calls"] = calls;
        Self::changed(fields, changes)
    }

    fn fields(&self) -> Value {
        json!(self.0.declaration)
    }

    /// What `Parser` is given to make this format again: its name, if that is enough.
    pub fn recipe(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        if builtin::has(&self.0) {
            return Ok(PyString::new(py, self.name()).into_any());
        }
        Bound::new(py, self).map(Bound::into_any)
    }
}

#[pymethods]
impl Format {
    /// Return the format whose calls are JSON objects between two markers.
    ///
    /// With no `close`, a call ends with its object. With no `open`, it must start the reply.
    #[staticmethod]
    #[pyo3(signature = (open, close="", *, name_key="name", arguments_key="arguments", **fields))]
    fn json(
        open: &str,
        close: &str,
        name_key: &str,
        arguments_key: &str,
        fields: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        if name_key.is_empty() || arguments_key.is_empty() {
            return Err(PyValueError::new_err("name_key and arguments_key cannot be empty"));
        }
        let body = json!({"grammar": "json", "name_key": name_key, "arguments_key": arguments_key});
        Self::custom(json!([{"open": bare(open), "body": body, "close": bare(close)}]), fields)
    }

    /// Return the format whose calls are Python's, between two markers.
    ///
    /// They may be a list in brackets, or one on each line.
    #[staticmethod]
    #[pyo3(signature = (open, close="", **fields))]
    fn python(open: &str, close: &str, fields: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let customary = ["python_literal", "trailing_comma", "several_calls", "missing_wrapper"];
        let body = json!({"grammar": "python"});
        let (open, close) = (bare(open), bare(close));
        let form = json!({"open": open, "body": body, "close": close, "customary": customary});
        Self::custom(json!([form]), fields)
    }

    /// Return the format in which a tag is a tool, and the text in it is its one argument.
    ///
    /// With `{"search": "query"}`, `<search>tides</search>` is `search(query="tides")`.
    #[staticmethod]
    #[pyo3(signature = (tags, **fields))]
    fn tags(tags: &Bound<PyAny>, fields: Option<&Bound<PyDict>>) -> PyResult<Self> {
        const EXPECTED: &str =
            "tags must map each tag to its argument's name, as {\"search\": \"query\"} does";
        let items = tags.cast::<PyMapping>().map_err(|_| wrong_type(EXPECTED, tags))?.items()?;
        let forms = items.iter().map(|item| {
            let (tag, key): (String, String) =
                item.extract().map_err(|_| PyTypeError::new_err(EXPECTED))?;
            if tag.is_empty()
                || tag.trim() != tag
                || tag.contains(['<', '>'])
                || tag.starts_with('/')
            {
                return Err(PyValueError::new_err(format!(
                    "{tag:?} cannot be a tag: give the name without its brackets, \
                     such as \"search\""
                )));
            }
            let body = json!({"grammar": "text", "name": tag, "key": key});
            Ok(json!({"open": format!("<{tag}>"), "body": body, "close": format!("</{tag}>")}))
        });
        Self::custom(forms.collect::<PyResult<_>>()?, fields)
    }

    /// Return a built-in format, given one of `FORMATS` or vLLM's or SGLang's name for it.
    #[staticmethod]
    pub fn named(name: &str) -> PyResult<Self> {
        builtin::named(name).cloned().map(Self).map_err(PyValueError::new_err)
    }

    /// Return the format that a dict from `to_dict` declares.
    #[staticmethod]
    fn from_dict(declaration: &Bound<PyAny>) -> PyResult<Self> {
        let mapping = declaration.cast::<PyMapping>();
        let fields = PyDict::new(declaration.py());
        fields.update(
            mapping
                .map_err(|_| wrong_type("a format's declaration must be a dict", declaration))?,
        )?;
        Self::of_fields(&to_json(&fields)?)
    }

    /// Return the declaration as plain JSON values, with its "version".
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let text = serde_json::to_string(&self.0.declaration).expect("a declaration is JSON");
        py.import("json")?.call_method1("loads", (text,))
    }

    /// Return a copy with other values for fields of the declaration, such as `reasoning`.
    ///
    /// A field takes what it holds in `to_dict`, or None for nothing. One marker, or one pair of
    /// markers, may stand for a list of them.
    #[pyo3(signature = (**fields))]
    fn replace(&self, fields: Option<&Bound<PyDict>>) -> PyResult<Self> {
        if self.0.declaration.calls.is_empty() {
            return Err(PyValueError::new_err("auto is many formats at once: change one of those"));
        }
        Self::changed(self.fields(), fields)
    }

    /// What `Parser.format` says.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Whether each argument has a tag, so that its value is text until a schema gives it a type.
    #[getter]
    fn has_raw_values(&self) -> bool {
        self.0.forms.iter().any(|form| form.body.has_tagged_values())
    }

    fn __reduce__<'py>(
        this: &Bound<'py, Self>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let (py, format) = (this.py(), this.get());
        // A built-in format is stored by name, so that it takes in the changes of later releases.
        let (maker, argument) = if builtin::has(&format.0) {
            ("named", PyString::new(py, format.name()).into_any())
        } else {
            ("from_dict", format.to_dict(py)?)
        };
        Ok((this.get_type().getattr(maker)?, PyTuple::new(py, [argument])?))
    }

    fn __repr__(this: &Bound<Self>) -> PyResult<String> {
        let (maker, arguments) = Self::__reduce__(this)?;
        Ok(format!("Format.{}({})", maker.getattr("__name__")?, arguments.get_item(0)?.repr()?))
    }
}

/// The format that a chat template writes, given one or a collection of named ones.
pub(super) fn of_template(template: &Bound<PyAny>) -> PyResult<Format> {
    let text = checkpoint(template.py())?.call_method1("template_text", (template,))?;
    of_template_text(&text.cast::<PyString>()?.to_string_lossy())
}

fn of_template_text(template: &str) -> PyResult<Format> {
    Format::of(catalog::for_template(template).map_err(PyValueError::new_err)?)
}

/// The format that a model writes. Its template decides, if it has one that speaks of calls.
pub(super) fn of_model(model: &Bound<PyAny>) -> PyResult<Format> {
    let found = checkpoint(model.py())?.call_method1("template_and_name", (model,))?;
    let (template, name): (Option<Bound<PyString>>, Bound<PyString>) = found.extract()?;
    match template.as_ref().map(PyStringMethods::to_string_lossy) {
        Some(template) if catalog::template_has_calls(&template) => of_template_text(&template),
        _ => Format::named(
            catalog::for_model(&name.to_string_lossy()).map_err(PyValueError::new_err)?,
        ),
    }
}

fn checkpoint(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("tool_call_parser._checkpoint")
}
