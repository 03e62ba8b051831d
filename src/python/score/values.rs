//! Lets the core read what users pass: calls and ground truth from a tape, and tools in place.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString};

use super::helper;
use crate::python::schema_parts::{entry, is_absent, plain, rare_shape};
use crate::python::strings;
use crate::score::{BadTruth, Data, Field};
use crate::text::Text;

impl From<BadTruth> for PyErr {
    fn from(problem: BadTruth) -> Self {
        PyValueError::new_err(problem.0)
    }
}

/// The [`Convert`](crate::python::to_tape::Convert) for the objects in a response or in ground
/// truth.
pub fn to_data<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    helper(intern!(object.py(), "to_data"))?.call1((object,))
}

/// A part of a list of tools.
pub struct Object<'py>(pub Bound<'py, PyAny>);

impl<'py> Object<'py> {
    /// The object as a `T`. JSON text, a numpy array or the like is converted if it can be.
    #[inline]
    fn cast<T: pyo3::PyTypeCheck>(&self) -> Option<Bound<'py, T>> {
        match self.0.cast() {
            Ok(object) => Some(object.clone()),
            Err(_) if self.0.is_instance_of::<PyString>() => {
                rare_shape(self.0.py(), "decoded", (&self.0,)).ok()?.cast_into().ok()
            }
            Err(_) => plain(self.0.clone()).ok()?.cast_into().ok(),
        }
    }
}

impl Data for Object<'_> {
    #[inline(always)]
    fn field(&self, field: Field) -> Option<Self> {
        static KEYS: PyOnceLock<[Py<PyString>; Field::KEYS.len()]> = PyOnceLock::new();
        let py = self.0.py();
        let keys =
            KEYS.get_or_init(py, || Field::KEYS.map(|key| PyString::intern(py, key).unbind()));
        let key = keys[field as usize].bind(py);
        match self.0.cast() {
            Ok(dict) => entry(dict, key).map(Self),
            Err(_) => entry(&self.cast()?, key).map(Self),
        }
    }

    #[inline(always)]
    fn as_text(&self) -> Option<Text<'_>> {
        Some(strings::input(self.0.cast().ok()?).ok()?.text)
    }

    fn as_items(&self) -> Option<impl Iterator<Item = Self>> {
        Some(self.cast::<PyList>()?.into_iter().map(Self))
    }

    fn as_members(&self) -> Option<impl Iterator<Item = (Self, Self)>> {
        let members = self.cast::<PyDict>()?.into_iter().filter(|(_, value)| !is_absent(value));
        Some(members.map(|(key, value)| (Self(key), Self(value))))
    }
}
