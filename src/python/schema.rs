//! The one reader of tools' schemas.
//!
//! Users' schemas come in dialects: BFCL's type names, OpenAPI's `nullable`, Gemini's snake case,
//! properties with no object schema around them, and `None` for absent keys. One pass gives the
//! nodes that type raw values and, for validation, the same schema in standard JSON Schema. What
//! it cannot understand types nothing, and is passed on for the validator to refuse.

use foldhash::HashMap;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::schema_parts::{
    References, as_word, entry, is_absent, items, keyword, named_type, plain, rare_shape, type_of,
};
use super::strings;
use crate::tools::{Link, Node, NodeId, Types};

/// Reads schemas into one list of nodes.
#[derive(Default)]
pub struct Reader<'py> {
    pub nodes: Vec<Node>,
    /// The subschemas of the tool being read, in the order of their nodes.
    found: Vec<Found<'py>>,
    /// Their positions in `found`, by address.
    positions: HashMap<usize, usize>,
    /// The node of the tool's whole schema.
    root: NodeId,
    /// If the standard form is wanted, the subschemas in it that are referred to.
    definitions: Option<Bound<'py, PyDict>>,
}

#[derive(Clone)]
struct Found<'py> {
    schema: Bound<'py, PyAny>,
    /// What its references are relative to.
    base: Bound<'py, PyAny>,
    /// Its standard form, if that is wanted.
    standard: Option<Bound<'py, PyDict>>,
}

impl<'py> Reader<'py> {
    /// Adds a tool's schema, and gives its node.
    pub fn read(&mut self, schema: &Bound<'py, PyDict>) -> PyResult<NodeId> {
        let schema = &unwrapped(schema);
        self.root = self.nodes.len();
        self.found.clear();
        self.positions.clear();
        let mut references = References::new(schema.as_any().clone());
        self.add(schema.as_any().clone(), schema)?;
        // Reading a subschema finds those inside it. This takes no stack, however deep they go.
        while let Some(found) = self.found.get(self.nodes.len() - self.root).cloned() {
            let node = self.node(found, &mut references)?;
            self.nodes.push(node);
        }
        Ok(self.root)
    }

    /// A tool's schema as standard JSON Schema. Each sound reference is to `#/$defs/<number>`.
    pub fn standard(schema: &Bound<'py, PyDict>) -> PyResult<Bound<'py, PyDict>> {
        let definitions = PyDict::new(schema.py());
        let mut reader = Self { definitions: Some(definitions.clone()), ..Self::default() };
        reader.read(schema)?;
        let root = reader.found[0].standard.as_ref().expect("it was asked for").copy()?;
        root.set_item("$defs", definitions)?;
        if let Some(draft) = entry(&unwrapped(schema), intern!(schema.py(), "$schema")) {
            root.set_item("$schema", draft)?;
        }
        Ok(root)
    }

    /// The node of a subschema, and what stands for it in the standard form.
    fn add(
        &mut self,
        schema: Bound<'py, PyAny>,
        base: &Bound<'py, PyAny>,
    ) -> PyResult<(NodeId, Option<Bound<'py, PyDict>>)> {
        let next = self.found.len();
        let position = *self.positions.entry(schema.as_ptr().addr()).or_insert(next);
        if position < next {
            return Ok((self.root + position, self.reference(position)?));
        }
        let standard = self.definitions.as_ref().map(|_| PyDict::new(schema.py()));
        self.found.push(Found { schema, base: base.clone(), standard: standard.clone() });
        Ok((self.root + position, standard))
    }

    fn reference(&self, position: usize) -> PyResult<Option<Bound<'py, PyDict>>> {
        let Some(definitions) = &self.definitions else { return Ok(None) };
        definitions.set_item(position.to_string(), &self.found[position].standard)?;
        let reference = PyDict::new(definitions.py());
        reference.set_item("$ref", format!("#/$defs/{position}"))?;
        Ok(Some(reference))
    }

    fn node(&mut self, found: Found<'py>, references: &mut References<'py>) -> PyResult<Node> {
        let py = found.schema.py();
        let schema = match found.schema.cast_into::<PyDict>() {
            Ok(schema) => schema,
            Err(other) => rare_shape(py, "subschema", (other.into_inner(),))?.cast_into()?,
        };
        let is_bare = self.nodes.len() == self.root && !has_properties(&schema);
        let mut reading =
            Reading { reader: self, node: Node::default(), base: found.base, out: found.standard };
        let (mut listed, mut reference) = (None, None);
        for (key, value) in &schema {
            match keyword(&key) {
                b"const" if value.is_none() && means_null(&schema) => listed = Some(vec![value]),
                _ if is_absent(&value) => {}
                name if is_bare && is_parameter(name, &value, &schema) => {
                    reading.property(&key, value)?;
                }
                b"description" | b"title" | b"default" | b"examples" | b"$defs" | b"defs"
                | b"definitions" | b"$anchor" | b"$dynamicAnchor" | b"$schema" => {}
                b"$id" if keyword(&value).starts_with(b"#") => {}
                b"$id" => reading.base = schema.as_any().clone(),
                b"$ref" | b"ref" | b"$dynamicRef" | b"$recursiveRef" => reference = Some(value),
                b"type" | b"type_" => reading.types(&plain(value)?)?,
                b"nullable" => reading.node.is_nullable = value.is_truthy()?,
                b"const" => listed = Some(vec![plain(value)?]),
                b"enum" if listed.is_none() => listed = Some(items(&plain(value)?)),
                _ => reading.other(&key, plain(value)?)?,
            }
        }
        if let Some(reference) = reference {
            reading.refer(&reference, references)?;
        }
        if let Some(listed) = listed {
            reading.choices(listed)?;
        }
        if let Some(out) = reading.out.filter(|_| reading.node.is_nullable) {
            rare_shape(py, "allow_null", (out,))?;
        }
        Ok(reading.node)
    }
}

/// A tool's schema, without the object that Vercel's AI SDK keeps it in.
fn unwrapped<'py>(schema: &Bound<'py, PyDict>) -> Bound<'py, PyDict> {
    let inner =
        entry(schema, intern!(schema.py(), "jsonSchema")).and_then(|it| it.cast_into().ok());
    inner.filter(|inner| has_properties(inner) && !has_properties(schema)).unwrap_or(schema.clone())
}

/// Whether the keyword `properties` is there, and not just a parameter of that name.
fn has_properties(schema: &Bound<PyDict>) -> bool {
    let py = schema.py();
    let is_schema = |properties: &Bound<PyDict>| {
        entry(properties, intern!(py, "type")).is_some_and(|name| name.is_instance_of::<PyString>())
            && entry(schema, intern!(py, "type")).is_none_or(|name| named_type(&name).is_none())
    };
    entry(schema, intern!(py, "properties")).is_some_and(|value| !value.cast().is_ok_and(is_schema))
}

/// Whether an entry of a tool's schema that has no `properties` is a parameter, not a keyword.
fn is_parameter(key: &[u8], value: &Bound<PyAny>, schema: &Bound<PyDict>) -> bool {
    match key {
        [b'$', ..]
        | [b'x', b'-', ..]
        | b"additionalProperties"
        | b"additional_properties"
        | b"patternProperties"
        | b"unevaluatedProperties"
        | b"propertyNames"
        | b"definitions"
        | b"defs"
        | b"dependentSchemas"
        | b"dependentRequired"
        | b"not"
        | b"if"
        | b"then"
        | b"else" => false,
        b"type_" if named_type(value).is_some_and(|(name, _)| name == "object") => false,
        b"type" | b"title" | b"description" => {
            value.is_instance_of::<PyDict>() || is_shorthand(schema)
        }
        _ => value.is_instance_of::<PyDict>() || named_type(value).is_some(),
    }
}

/// Whether a tool's schema is like `{"title": "string", "year": "int"}`, where the keys are
/// parameters. A `type` that is alone, or names a container, is the keyword.
fn is_shorthand(schema: &Bound<PyDict>) -> bool {
    let mut entries = schema.iter().filter(|(_, value)| !is_absent(value));
    entries.all(|(key, value)| match (keyword(&key), named_type(&value)) {
        (b"type" | b"type_", Some((name, _))) => {
            !["object", "array"].contains(&name) && schema.len() > 1
        }
        (b"required", None) => true,
        (_, named) => named.is_some() || value.is_instance_of::<PyDict>(),
    })
}

/// Whether `"const": None` is all that the schema says. Beside more, it is a filled-in key.
fn means_null(schema: &Bound<PyDict>) -> bool {
    schema.iter().all(|(key, value)| match keyword(&key) {
        b"const" | b"default" => true,
        b"title" | b"description" => !value.is_none(),
        _ => false,
    })
}

/// One subschema, while its keywords are read.
struct Reading<'a, 'py> {
    reader: &'a mut Reader<'py>,
    node: Node,
    base: Bound<'py, PyAny>,
    out: Option<Bound<'py, PyDict>>,
}

impl<'py> Reading<'_, 'py> {
    fn write(&self, key: impl IntoPyObject<'py>, value: impl IntoPyObject<'py>) -> PyResult<()> {
        self.out.as_ref().map_or(Ok(()), |out| out.set_item(key, value))
    }

    fn types(&mut self, names: &Bound<'py, PyAny>) -> PyResult<()> {
        if let Some((name, types)) = named_type(names) {
            self.node.types = types;
            return self.write("type", name);
        }
        let (mut types, mut standard) = (Types::empty(), Vec::new());
        for name in items(names) {
            let (name, allowed) = match (named_type(&name), keyword(&name)) {
                (Some((name, allowed)), _) => (name.to_owned(), allowed),
                (_, b"any" | b"Any" | b"TYPE_UNSPECIFIED") => return Ok(()),
                _ if name.is_none() => ("null".to_owned(), Types::NULL),
                _ if !name.is_truthy()? => return Ok(()),
                _ => (name.to_string(), Types::all()),
            };
            types |= allowed;
            if !standard.contains(&name) {
                standard.push(name);
            }
        }
        if !types.is_empty() {
            self.node.types = types;
        }
        self.write("type", standard)
    }

    fn property(&mut self, key: &Bound<'py, PyAny>, schema: Bound<'py, PyAny>) -> PyResult<()> {
        let (id, standard) = self.reader.add(schema, &self.base)?;
        if let Ok(key) = key.cast() {
            self.node.links.push(Link::Property(as_word(strings::view(key)?), id));
        }
        let Some(out) = &self.out else { return Ok(()) };
        out.call_method1("setdefault", ("properties", PyDict::new(out.py())))?
            .set_item(key, standard)
    }

    /// Reads a keyword that holds subschemas, or passes on one that does not.
    fn other(&mut self, key: &Bound<'py, PyAny>, value: Bound<'py, PyAny>) -> PyResult<()> {
        type Linker = Option<fn(NodeId) -> Link>;
        let name = keyword(key);
        let (link, is_map): (Linker, _) = match name {
            b"properties" => return self.properties(value),
            b"allOf" | b"all_of" => (Some(|id| Link::AnyOf(vec![id])), false),
            b"items" | b"prefixItems" | b"additionalItems" | b"unevaluatedItems" => {
                (Some(Link::Items), false)
            }
            b"additionalProperties" | b"additional_properties" | b"unevaluatedProperties" => {
                (Some(Link::Others), false)
            }
            b"patternProperties" => (Some(Link::Others), true),
            b"dependentSchemas" | b"dependencies" => (None, true),
            b"anyOf" | b"any_of" | b"oneOf" | b"one_of" | b"contains" | b"propertyNames"
            | b"not" | b"if" | b"then" | b"else" => (None, false),
            _ => return self.pass_on(key, value),
        };
        let mut ids = Vec::new();
        let mut add = |part: Bound<'py, PyAny>| match type_of(&part) {
            // Branches always get a node. Elsewhere, `false` gives the clearest complaint as it is.
            Types::BOOLEAN if !name.ends_with(b"Of") && !name.ends_with(b"_of") => Ok(Some(part)),
            // `dependencies` also maps a key to a list of the keys that it needs.
            Types::ARRAY if is_map => Ok(Some(part)),
            _ => self.reader.add(part, &self.base).map(|(id, standard)| {
                ids.push(id);
                standard.map(Bound::into_any)
            }),
        };
        let standard = if let Some(map) = value.cast::<PyDict>().ok().filter(|_| is_map) {
            let standard = PyDict::new(key.py());
            for (key, part) in map.copy()?.iter().filter(|(_, part)| !is_absent(part)) {
                standard.set_item(key, add(plain(part)?)?)?;
            }
            Some(standard.into_any())
        } else if type_of(&value) == Types::ARRAY {
            let parts = items(&value).into_iter().map(add).collect::<PyResult<Vec<_>>>()?;
            Some(PyList::new(key.py(), parts)?.into_any())
        } else {
            add(value)?
        };
        if let Some(link) = link {
            self.node.links.extend(ids.into_iter().map(link));
        } else if matches!(name, b"anyOf" | b"any_of" | b"oneOf" | b"one_of") && !ids.is_empty() {
            self.node.links.push(Link::AnyOf(ids));
        }
        standard.map_or(Ok(()), |standard| self.pass_on(key, standard))
    }

    fn pass_on(&self, key: &Bound<'py, PyAny>, value: Bound<'py, PyAny>) -> PyResult<()> {
        let Some(out) = &self.out else { return Ok(()) };
        rare_shape(key.py(), "set_keyword", (out, key, value)).map(drop)
    }

    fn properties(&mut self, mut value: Bound<'py, PyAny>) -> PyResult<()> {
        if !value.is_instance_of::<PyDict>() {
            value = rare_shape(value.py(), "properties", (value,))?;
        }
        let Ok(properties) = value.cast::<PyDict>() else { return self.write("properties", value) };
        self.node.links.reserve(properties.len());
        let mut present = properties.iter().filter(|(_, schema)| !is_absent(schema));
        present.try_for_each(|(key, schema)| self.property(&key, schema))
    }

    fn refer(
        &mut self,
        reference: &Bound<'py, PyAny>,
        references: &mut References<'py>,
    ) -> PyResult<()> {
        let Some((target, base)) = references.target(reference, &self.base) else {
            return self.write("$ref", reference);
        };
        let (id, _) = self.reader.add(target, &base)?;
        self.node.links.push(Link::AnyOf(vec![id]));
        match (self.reader.reference(id - self.reader.root)?, &self.out) {
            (Some(reference), Some(out)) => out.update(reference.as_mapping()),
            _ => Ok(()),
        }
    }

    /// Reads the values of `enum` or `const`, once the declared types are known.
    fn choices(&mut self, values: Vec<Bound<'py, PyAny>>) -> PyResult<()> {
        let values = values.into_iter().map(plain).collect::<PyResult<Vec<_>>>()?;
        let listed: Types = values.iter().map(type_of).collect();
        let telling = if listed == Types::NULL { listed } else { listed - Types::NULL };
        if !self.node.types.intersects(telling) {
            let Some(out) = &self.out else { return Ok(()) };
            return rare_shape(out.py(), "set_foreign_enum", (out, values)).map(drop);
        }
        // Those who name null among the types often leave it out of the list.
        let has_types = !self.node.types.is_all();
        self.node.types &= if has_types { listed | Types::NULL } else { listed };
        for text in values.iter().filter_map(|value| value.cast().ok()) {
            self.node.links.push(Link::Choice(as_word(strings::view(text)?)));
        }
        self.write("enum", values)
    }
}
