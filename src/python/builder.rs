//! Builds values as Python objects, in the same pass that reads them.

#![allow(unsafe_code)]

use num_bigint::BigInt;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use super::key_cache::KeyCache;
use super::strings;
use crate::text::Unit;
use crate::value::{Builder, Scalar};

/// Making an object fails only when memory runs out. The readers need not know: the first error
/// is kept for [`PyBuilder::finish`], and `None` stands in for the object.
pub struct PyBuilder<'py> {
    py: Python<'py>,
    keys: KeyCache,
    error: Option<Box<PyErr>>,
}

impl<'py> PyBuilder<'py> {
    #[inline(always)]
    pub fn new(py: Python<'py>) -> Self {
        Self { py, keys: KeyCache::of_thread(), error: None }
    }

    pub fn py(&self) -> Python<'py> {
        self.py
    }

    /// Fails if any value so far could not be made.
    #[inline(always)]
    pub fn finish(&mut self) -> PyResult<()> {
        self.error.take().map_or(Ok(()), |error| Err(*error))
    }

    /// A tool's name.
    #[inline]
    pub fn name(&self, name: &[u8]) -> PyResult<Bound<'py, PyString>> {
        self.keys.get(self.py, name).ok_or_else(|| PyErr::fetch(self.py))
    }

    /// An attempt's arguments.
    #[inline(always)]
    pub fn arguments(&self, arguments: Option<Bound<'py, PyAny>>) -> Bound<'py, PyAny> {
        arguments.unwrap_or_else(|| PyDict::new(self.py).into_any())
    }

    #[cold]
    fn failed(&mut self, error: PyErr) -> Bound<'py, PyAny> {
        self.error.get_or_insert(Box::new(error));
        self.py.None().into_bound(self.py)
    }

    #[cold]
    fn raised(&mut self) -> Bound<'py, PyAny> {
        self.failed(PyErr::fetch(self.py))
    }

    /// Takes over what a constructor of the C API returned.
    ///
    /// # Safety
    /// `object` must be a new reference, or null with an exception set.
    #[inline(always)]
    unsafe fn adopt(&mut self, object: *mut ffi::PyObject) -> Bound<'py, PyAny> {
        // SAFETY: the caller vouches for the pointer.
        unsafe { Bound::from_owned_ptr_or_opt(self.py, object) }.unwrap_or_else(|| self.raised())
    }
}

impl<'py> Builder for PyBuilder<'py> {
    type Value = Bound<'py, PyAny>;

    #[inline(always)]
    fn scalar(&mut self, scalar: Scalar) -> Self::Value {
        // One object for every NaN, as in the `json` module, so that equal results compare equal.
        static NAN: PyOnceLock<Py<PyFloat>> = PyOnceLock::new();
        let py = self.py;
        match scalar {
            Scalar::Null => py.None().into_bound(py),
            Scalar::Bool(value) => PyBool::new(py, value).to_owned().into_any(),
            Scalar::Float(value) if value.is_nan() => {
                NAN.get_or_init(py, || PyFloat::new(py, value).unbind()).bind(py).clone().into_any()
            }
            // SAFETY: the function returns a new reference, or null with an exception set.
            Scalar::Float(value) => unsafe { self.adopt(ffi::PyFloat_FromDouble(value)) },
            // SAFETY: as above.
            Scalar::Int(value) => unsafe { self.adopt(ffi::PyLong_FromLongLong(value)) },
        }
    }

    fn big_int(&mut self, value: &BigInt) -> Self::Value {
        // Hexadecimal is exempt from `sys.set_int_max_str_digits`.
        let made = self.py.get_type::<PyInt>().call1((value.to_str_radix(16), 16));
        made.unwrap_or_else(|error| self.failed(error))
    }

    #[inline]
    fn string<U: Unit>(&mut self, units: &[U]) -> Self::Value {
        strings::try_new(self.py, units).map_or_else(|| self.raised(), Bound::into_any)
    }

    #[inline(always)]
    fn key<U: Unit>(&mut self, units: &[U]) -> Self::Value {
        self.keys.get(self.py, units).map_or_else(|| self.raised(), Bound::into_any)
    }

    #[inline]
    fn list(&mut self, items: impl ExactSizeIterator<Item = Self::Value>) -> Self::Value {
        let length = items.len().cast_signed();
        // SAFETY: `PyList_New` gives a new list of `length` empty places, or null with an exception
        // set. The items come from a drained vector, whose length is exact, so each place is
        // filled once, with a reference that the list takes over.
        unsafe {
            let list = ffi::PyList_New(length);
            if !list.is_null() {
                for (index, item) in (0..length).zip(items) {
                    ffi::PyList_SET_ITEM(list, index, item.into_ptr());
                }
            }
            self.adopt(list)
        }
    }

    #[inline]
    fn map(&mut self, mut entries: impl ExactSizeIterator<Item = Self::Value>) -> Self::Value {
        // SAFETY: the function returns a new reference, or null with an exception set.
        let dict = unsafe { self.adopt(ffi::PyDict_New()) };
        while let (Some(key), Some(value)) = (entries.next(), entries.next()) {
            // SAFETY: all three objects are alive, and the function checks that the first is a dict.
            if unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } != 0 {
                return self.raised();
            }
        }
        dict
    }
}
