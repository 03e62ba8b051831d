//! The pieces of a schema as users hold it: its keywords, lists, dicts and references.

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::strings;
use crate::text::{Text, Word, word};
use crate::tools::{Types, schema_type};
use crate::with_units;

/// Calls a function of `_tools.py`, which knows the rarer shapes of tools and schemas.
pub fn rare_shape<'py>(
    py: Python<'py>,
    function: &str,
    arguments: impl pyo3::call::PyCallArgs<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    py.import(intern!(py, "tool_call_parser._tools"))?.call_method1(function, arguments)
}

pub fn as_word(text: Text) -> Word {
    with_units!(text, units => word(units))
}

/// The characters of a string that may be a keyword. Anything else is empty.
pub fn keyword<'a>(key: &'a Bound<PyAny>) -> &'a [u8] {
    match key.cast().ok().and_then(|key| strings::view(key).ok()) {
        Some(Text::Latin1(units)) => bytemuck::cast_slice(units),
        _ => b"",
    }
}

/// Arrow fills the keys that a record lacks with `None`, and pandas with NaN.
pub fn is_absent(value: &Bound<PyAny>) -> bool {
    value.is_none() || value.cast_exact::<PyFloat>().is_ok_and(|number| number.value().is_nan())
}

/// The value under `key`, unless it is absent.
#[inline]
pub fn entry<'py>(
    dict: &Bound<'py, PyDict>,
    key: &Bound<'py, PyString>,
) -> Option<Bound<'py, PyAny>> {
    dict.get_item(key).ok().flatten().filter(|value| !is_absent(value))
}

/// The JSON type of a value, or none if it is of another class.
pub fn type_of(value: &Bound<PyAny>) -> Types {
    match value {
        _ if value.is_instance_of::<PyString>() => Types::STRING,
        _ if value.is_instance_of::<PyDict>() => Types::OBJECT,
        _ if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() => Types::ARRAY,
        _ if value.is_none() => Types::NULL,
        _ if value.is_instance_of::<PyBool>() => Types::BOOLEAN,
        _ if value.is_instance_of::<PyInt>() => Types::INTEGER,
        _ => match value.cast::<PyFloat>() {
            Ok(number) if number.value().fract() == 0.0 => Types::INTEGER,
            Ok(_) => Types::NUMBER,
            Err(_) => Types::empty(),
        },
    }
}

/// The type that a string names, in any known spelling.
pub fn named_type(name: &Bound<PyAny>) -> Option<(&'static str, Types)> {
    schema_type(str::from_utf8(keyword(name)).ok()?)
}

/// `value` in JSON's own classes, if it is a numpy array, a mapping, a model or the like.
pub fn plain(value: Bound<PyAny>) -> PyResult<Bound<PyAny>> {
    if type_of(&value).is_empty() { rare_shape(value.py(), "plain", (value,)) } else { Ok(value) }
}

/// The items of a list or tuple. Any other value stands for a list of itself.
pub fn items<'py>(value: &Bound<'py, PyAny>) -> Vec<Bound<'py, PyAny>> {
    match (value.cast::<PyList>(), value.cast::<PyTuple>()) {
        (Ok(list), _) => list.iter().collect(),
        (_, Ok(tuple)) => tuple.iter().collect(),
        _ => vec![value.clone()],
    }
}

/// Subschemas by the `$ref` that names them: `#` and an anchor, or an `$id`.
pub type Names<'py> = HashMap<String, Bound<'py, PyAny>>;

fn names<'py>(root: &Bound<'py, PyAny>) -> Names<'py> {
    let (mut named, mut seen) = (Names::default(), HashSet::default());
    // With each value: whether its keys are names that the schema's author chose, not keywords.
    let mut pending = vec![(root.clone(), false)];
    while let Some((value, has_own_names)) = pending.pop() {
        if !seen.insert(value.as_ptr().addr()) {
            continue;
        }
        let Ok(schema) = value.cast::<PyDict>() else {
            pending.extend(items(&value).into_iter().map(|item| (item, false)));
            continue;
        };
        for (key, inner) in schema {
            match (if has_own_names { b"" } else { keyword(&key) }, inner.extract::<&str>()) {
                (b"$id", Ok(id)) => drop(named.insert(id.to_owned(), value.clone())),
                (b"$anchor" | b"$dynamicAnchor", Ok(anchor)) => {
                    named.insert(format!("#{anchor}"), value.clone());
                }
                (b"const" | b"default" | b"enum" | b"examples", _) => {}
                (b"$defs" | b"definitions" | b"properties", _) => pending.push((inner, true)),
                _ => pending.push((inner, false)),
            }
        }
    }
    named
}

/// Finds what the references in one tool's schema point to.
pub struct References<'py> {
    root: Bound<'py, PyAny>,
    names: Option<Names<'py>>,
}

impl<'py> References<'py> {
    pub fn new(root: Bound<'py, PyAny>) -> Self {
        Self { root, names: None }
    }

    /// What `reference` points to, by RFC 6901 or by name, and the base of references in there.
    ///
    /// A base is the nearest enclosing schema with an `$id`, or else the root.
    pub fn target(
        &mut self,
        reference: &Bound<PyAny>,
        base: &Bound<'py, PyAny>,
    ) -> Option<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
        let reference = percent_decode_str(reference.extract().ok()?).decode_utf8().ok()?;
        let (id, fragment) = reference.split_once('#').unwrap_or((&reference, ""));
        let base = if id.is_empty() { base.clone() } else { self.named(id)? };
        let mut steps = fragment.split('/');
        if let Some(anchor) = steps.next().filter(|anchor| !anchor.is_empty()) {
            return Some((self.named(&format!("#{anchor}"))?, base));
        }
        let target = steps.try_fold(base.clone(), |parent, step| {
            let by_key = parent.get_item(step.replace("~1", "/").replace("~0", "~")).ok();
            by_key.or_else(|| parent.get_item(step.parse::<usize>().ok()?).ok())
        });
        Some((target.filter(|target| !is_absent(target))?, base))
    }

    fn named(&mut self, name: &str) -> Option<Bound<'py, PyAny>> {
        let names = self.names.get_or_insert_with(|| names(&self.root));
        // An `$id` and a reference to it may each be relative to the root's address.
        let is_tail = |long: &str, short: &str| {
            long.strip_suffix(short.trim_start_matches('/')).is_some_and(|head| head.ends_with('/'))
        };
        let relative = || names.iter().find(|(id, _)| is_tail(id, name) || is_tail(name, id));
        names.get(name).or_else(|| Some(relative()?.1)).cloned()
    }
}
