//! Finds the types that a JSON Schema allows for each argument. This types raw values; it does
//! not validate, so whatever it cannot understand constrains nothing.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::strings;
use super::tools::{as_word, entry};
use crate::tools::{Declaration, Parameters, Types, schema_type};

/// How many `$ref`s and combinations are followed into one another.
const MAX_NESTING: usize = 24;

/// JSON Schema's name for a type in any known spelling, or None if it constrains nothing.
#[pyfunction]
pub fn json_schema_type(spelling: &str) -> Option<&'static str> {
    schema_type(spelling).map(|(name, _)| name)
}

/// What the schema of a tool says about its arguments.
pub fn parameters(root: &Bound<PyDict>) -> Parameters {
    let mut resolver = Resolver {
        root,
        known: HashMap::default(),
        gathered: HashSet::default(),
        anchors: OnceCell::new(),
    };
    resolver.parameters(root, 0)
}

struct Resolver<'a, 'py> {
    root: &'a Bound<'py, PyDict>,
    /// Subschemas by address: `None` while being resolved, which ends cycles.
    known: HashMap<usize, Option<Declaration>>,
    /// The schemas whose properties have been gathered.
    gathered: HashSet<usize>,
    anchors: OnceCell<HashMap<String, Bound<'py, PyAny>>>,
}

fn items<'py>(value: &Bound<'py, PyAny>) -> Vec<Bound<'py, PyAny>> {
    match (value.cast::<PyList>(), value.cast::<PyTuple>()) {
        (Ok(list), _) => list.iter().collect(),
        (_, Ok(tuple)) => tuple.iter().collect(),
        _ => vec![value.clone()],
    }
}

/// What any of `options` allows. With no options there is no constraint.
fn union(options: impl Iterator<Item = Declaration>) -> Declaration {
    let joined = options.reduce(|mut joined, option| {
        joined.or(&option);
        joined
    });
    joined.unwrap_or(Declaration::of(Types::all()))
}

fn named_type(name: &Bound<PyAny>) -> Declaration {
    let known = name.cast::<PyString>().ok().and_then(|name| schema_type(name.to_str().ok()?));
    Declaration::of(known.map_or(Types::all(), |(_, types)| types))
}

fn constant(value: &Bound<PyAny>) -> Declaration {
    if let Some(text) = value.cast().ok().and_then(|text| strings::view(text).ok()) {
        return Declaration { types: Types::STRING, choices: vec![as_word(text)] };
    }
    Declaration::of(match value {
        _ if value.is_none() => Types::NULL,
        _ if value.is_instance_of::<PyBool>() => Types::BOOLEAN,
        _ if value.is_instance_of::<PyInt>() => Types::INTEGER,
        _ if value.is_instance_of::<PyFloat>() => Types::NUMBER,
        _ if value.is_instance_of::<PyDict>() => Types::OBJECT,
        _ => Types::ARRAY,
    })
}

/// The subschemas that have a name: an `$anchor`, or up to draft 7 an `$id` that is a fragment.
fn anchors<'py>(root: &Bound<'py, PyDict>) -> HashMap<String, Bound<'py, PyAny>> {
    let (mut named, mut seen) = (HashMap::default(), HashSet::default());
    // With each value: whether its keys are names that the schema's author chose, not keywords.
    let mut pending = vec![(root.as_any().clone(), false)];
    while let Some((value, has_own_names)) = pending.pop() {
        if !seen.insert(value.as_ptr().addr()) {
            continue;
        }
        let Ok(schema) = value.cast::<PyDict>() else {
            pending.extend(items(&value).into_iter().map(|item| (item, false)));
            continue;
        };
        for (key, inner) in schema {
            match key.extract::<&str>().ok().filter(|_| !has_own_names) {
                Some("const" | "default" | "enum" | "examples") => {}
                Some("$defs" | "definitions" | "properties") => pending.push((inner, true)),
                _ => pending.push((inner, false)),
            }
        }
        let text = |key| entry(schema, key)?.extract::<String>().ok();
        let old_style = || Some(text(intern!(root.py(), "$id"))?.strip_prefix('#')?.to_owned());
        if let Some(name) = text(intern!(root.py(), "$anchor")).or_else(old_style) {
            named.insert(name, value);
        }
    }
    named
}

impl<'py> Resolver<'_, 'py> {
    fn parameters(&mut self, schema: &Bound<'py, PyDict>, nesting: usize) -> Parameters {
        let py = schema.py();
        let mut found = Parameters::default();
        if nesting > MAX_NESTING || !self.gathered.insert(schema.as_ptr().addr()) {
            return found;
        }
        // Some tool lists give the properties alone, with no object schema around them.
        let is_bare = nesting == 0
            && schema.iter().all(|(_, value)| value.is_instance_of::<PyDict>())
            && !schema.contains("$defs").unwrap_or(false);
        let properties =
            entry(schema, intern!(py, "properties")).and_then(|value| value.cast_into().ok());
        for (key, property) in
            properties.or_else(|| is_bare.then(|| schema.clone())).iter().flatten()
        {
            if let Some(key) = key.cast().ok().and_then(|key| strings::view(key).ok())
                && !property.is_none()
            {
                found.named.insert(as_word(key), self.declaration(&property, nesting));
            }
        }
        // Patterns are not matched: an unnamed argument may be what any of these allows.
        let patterns = entry(schema, intern!(py, "patternProperties"))
            .and_then(|value| value.cast_into::<PyDict>().ok());
        let additional = entry(schema, intern!(py, "additionalProperties"))
            .filter(Bound::is_instance_of::<PyDict>);
        let others: Vec<_> =
            patterns.iter().flat_map(PyDictMethods::values).chain(additional).collect();
        found.others = (!others.is_empty())
            .then(|| union(others.iter().map(|other| self.declaration(other, nesting))));

        let all =
            self.target(schema).into_iter().chain(Self::branches(schema, intern!(py, "allOf")));
        let any = [intern!(py, "anyOf"), intern!(py, "oneOf")]
            .into_iter()
            .flat_map(|key| Self::branches(schema, key));
        for (part, is_required) in all.map(|part| (part, true)).chain(any.map(|part| (part, false)))
        {
            let Ok(part) = part.cast() else { continue };
            let part = self.parameters(part, nesting + 1);
            found.others = found.others.or(part.others);
            for (key, declared) in part.named {
                let merge = if is_required { Declaration::and } else { Declaration::or };
                found
                    .named
                    .entry(key)
                    .and_modify(|known| merge(known, &declared))
                    .or_insert(declared);
            }
        }
        found
    }

    fn branches(schema: &Bound<'py, PyDict>, key: &Bound<'py, PyString>) -> Vec<Bound<'py, PyAny>> {
        entry(schema, key).map_or(Vec::new(), |branches| items(&branches))
    }

    fn declaration(&mut self, schema: &Bound<'py, PyAny>, nesting: usize) -> Declaration {
        let py = schema.py();
        let mut declared = Declaration::of(Types::all());
        let Some(schema) = schema.cast::<PyDict>().ok().filter(|_| nesting <= MAX_NESTING) else {
            return declared;
        };
        if let Some(names) = entry(schema, intern!(py, "type")) {
            declared = union(items(&names).iter().map(named_type));
        }
        if schema.len() == 1 && declared.types != Types::all() {
            return declared;
        }
        let values = entry(schema, intern!(py, "enum")).map(|values| items(&values));
        if let Some(values) =
            values.or_else(|| entry(schema, intern!(py, "const")).map(|value| vec![value]))
        {
            // An array's schema often lists its items' choices under its own `enum`.
            let listed = union(values.iter().map(constant));
            if declared.types.intersects(listed.types) {
                declared.and(&listed);
            }
        }
        for key in [intern!(py, "anyOf"), intern!(py, "oneOf")] {
            let branches = Self::branches(schema, key);
            declared.and(&union(branches.iter().map(|branch| self.shared(branch, nesting))));
        }
        for part in
            self.target(schema).into_iter().chain(Self::branches(schema, intern!(py, "allOf")))
        {
            declared.and(&self.shared(&part, nesting));
        }
        // OpenAPI's way to allow null.
        if entry(schema, intern!(py, "nullable"))
            .is_some_and(|flag| flag.is_truthy().unwrap_or(false))
        {
            declared.types |= Types::NULL;
        }
        declared
    }

    /// The declaration of a schema that others may refer to, worked out once.
    fn shared(&mut self, schema: &Bound<'py, PyAny>, nesting: usize) -> Declaration {
        let address = schema.as_ptr().addr();
        if let Some(known) = self.known.get(&address) {
            return known.clone().unwrap_or(Declaration::of(Types::all()));
        }
        self.known.insert(address, None);
        let declared = self.declaration(schema, nesting + 1);
        self.known.insert(address, Some(declared.clone()));
        declared
    }

    /// What a local `$ref` points to, by RFC 6901 or by an anchor.
    fn target(&self, schema: &Bound<'py, PyDict>) -> Option<Bound<'py, PyAny>> {
        let reference: String = entry(schema, intern!(schema.py(), "$ref"))?.extract().ok()?;
        let reference = percent_decode_str(&reference).decode_utf8().ok()?;
        let mut steps = reference.strip_prefix('#')?.split('/');
        if let Some(anchor) = steps.next().filter(|anchor| !anchor.is_empty()) {
            return self.anchors.get_or_init(|| anchors(self.root)).get(anchor).cloned();
        }
        steps.try_fold(self.root.as_any().clone(), |parent, step| match parent.cast::<PyList>() {
            Ok(list) => list.get_item(step.parse().ok()?).ok(),
            Err(_) => parent.get_item(step.replace("~1", "/").replace("~0", "~")).ok(),
        })
    }
}
