//! The drop-in's check of `available_tools`, with the original's answer for any list.

#![allow(unsafe_code)]

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyDict, PyList, PyString};

use super::containers::next_entry;
use super::strings;

/// Whether `tools` is empty or has this name. Like the original, this passes over entries that
/// are no dicts, and fails on a bad entry wherever it stands.
pub fn is_available(name: &Bound<PyString>, tools: &Bound<PyAny>) -> PyResult<bool> {
    let search = Search::new(name);
    let mut found = false;
    match tools.cast_exact::<PyList>() {
        Ok(list) if list.is_empty() => return Ok(true),
        Ok(list) => {
            for tool in list {
                found |= search.is_wanted(&tool)?;
            }
        }
        Err(_) if !tools.is_truthy()? => return Ok(true),
        Err(_) => {
            for tool in tools.try_iter()? {
                found |= search.look_up(&tool?)?;
            }
        }
    }
    Ok(found)
}

struct Search<'a, 'py> {
    wanted: &'a Bound<'py, PyString>,
    name_key: &'a Bound<'py, PyString>,
    function_key: &'a Bound<'py, PyString>,
    type_key: &'a Bound<'py, PyString>,
}

impl<'a, 'py> Search<'a, 'py> {
    fn new(wanted: &'a Bound<'py, PyString>) -> Self {
        let py = wanted.py();
        Self {
            wanted,
            name_key: intern!(py, "name"),
            function_key: intern!(py, "function"),
            type_key: intern!(py, "type"),
        }
    }

    /// Whether this entry of the list is the wanted tool.
    #[inline(always)]
    fn is_wanted(&self, tool: &Bound<'py, PyAny>) -> PyResult<bool> {
        match self.glance(tool) {
            Some(Glance::Name { is_wanted }) => Ok(is_wanted),
            Some(Glance::Function(function)) => match self.glance(&function) {
                Some(Glance::Name { is_wanted }) => Ok(is_wanted),
                _ => self.has_wanted_name(&function).map(|found| found == Some(true)),
            },
            None => self.look_up(tool),
        }
    }

    /// What a plain dict shows if it starts with its name, or is only a type and a function.
    /// Stepping to an entry takes half as long as looking a key up.
    #[inline(always)]
    fn glance(&self, dict: &Bound<'py, PyAny>) -> Option<Glance<'py>> {
        let dict = dict.cast_exact::<PyDict>().ok()?;
        with_critical_section(
            dict,
            #[inline(always)]
            || {
                let position = &mut 0;
                // SAFETY: the dict is locked, and no Python code runs here.
                let mut next = || unsafe { next_entry(dict, position) };
                let (key, value) = next()?;
                let first = self.key(&key)?;
                if first == Key::Name {
                    let is_wanted = strings::are_equal(&*value.cast_exact().ok()?, self.wanted);
                    return Some(Glance::Name { is_wanted });
                }
                let (key, other_value) = if dict.len() == 2 { next()? } else { return None };
                match (first, self.key(&key)?) {
                    (Key::Type, Key::Function) => Some(Glance::Function(other_value.to_owned())),
                    (Key::Function, Key::Type) => Some(Glance::Function(value.to_owned())),
                    _ => None,
                }
            },
        )
    }

    /// Keys that were written in Python source are interned, as ours are.
    #[inline(always)]
    fn key(&self, key: &Bound<PyAny>) -> Option<Key> {
        match key {
            _ if key.is(self.name_key) => Some(Key::Name),
            _ if key.is(self.type_key) => Some(Key::Type),
            _ if key.is(self.function_key) => Some(Key::Function),
            _ => Key::spelled(key),
        }
    }

    /// As [`Self::is_wanted`], for an entry of any shape.
    #[inline(never)]
    fn look_up(&self, tool: &Bound<'py, PyAny>) -> PyResult<bool> {
        if !tool.is_instance_of::<PyDict>() {
            return Ok(false);
        }
        if let Some(is_wanted) = self.has_wanted_name(tool)? {
            return Ok(is_wanted);
        }
        let Some(function) = item(tool, self.function_key)? else { return Ok(false) };
        Ok(self.has_wanted_name(&function)? == Some(true))
    }

    /// Whether the name in `container` is the wanted one, if it has any. Like the original, which
    /// puts names in a set, this fails on one that cannot be hashed.
    #[inline(always)]
    fn has_wanted_name(&self, container: &Bound<'py, PyAny>) -> PyResult<Option<bool>> {
        let Some(name) = item(container, self.name_key)? else { return Ok(None) };
        if let Ok(name) = name.cast_exact() {
            return Ok(Some(strings::are_equal(name, self.wanted)));
        }
        name.hash().and_then(|_| name.eq(self.wanted)).map(Some)
    }
}

enum Glance<'py> {
    /// The dict has "name", which is a string.
    Name { is_wanted: bool },
    /// It has this under "function", and no "name".
    Function(Bound<'py, PyAny>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    Name,
    Type,
    Function,
}

impl Key {
    #[inline(never)]
    fn spelled(key: &Bound<PyAny>) -> Option<Self> {
        match strings::ascii(key) {
            b"name" => Some(Self::Name),
            b"type" => Some(Self::Type),
            b"function" => Some(Self::Function),
            _ => None,
        }
    }
}

/// `container[key] if key in container else None`.
#[inline(always)]
fn item<'py>(
    container: &Bound<'py, PyAny>,
    key: &Bound<'py, PyString>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    match container.cast_exact::<PyDict>() {
        Ok(dict) => dict.get_item(key),
        Err(_) => container.contains(key)?.then(|| container.get_item(key)).transpose(),
    }
}
