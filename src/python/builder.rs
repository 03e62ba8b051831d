//! Builds values as Python objects, in the same pass that reads them.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::rc::Rc;

use num_bigint::BigInt;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use super::key_cache::KeyCache;
use super::strings;
use crate::text::Unit;
use crate::value::{Builder, Scalar};

/// The most items that a thread keeps room for between calls.
const KEPT_STACK: usize = 4096;

/// What a thread's builders hand on to each other. Free-threaded Python needs no lock for it.
struct Scratch {
    keys: KeyCache,
    /// An empty stack, kept for its allocation.
    stack: Cell<Vec<Bound<'static, PyAny>>>,
}

impl Scratch {
    #[cold]
    fn new() -> Rc<Self> {
        Rc::new(Self { keys: KeyCache::new(), stack: Cell::default() })
    }
}

/// Making an object fails only when memory runs out. The readers need not know: the first error
/// is kept for [`PyBuilder::finish`], and `None` stands in for the object.
pub struct PyBuilder<'py> {
    py: Python<'py>,
    scratch: Rc<Scratch>,
    stack: Vec<Bound<'py, PyAny>>,
    error: Option<Box<PyErr>>,
}

impl<'py> PyBuilder<'py> {
    #[inline(always)]
    pub fn new(py: Python<'py>) -> Self {
        thread_local! {
            static SCRATCH: Rc<Scratch> = Scratch::new();
        }
        // A thread that is ending has lost its own.
        let scratch = SCRATCH.try_with(Rc::clone).unwrap_or_else(|_| Scratch::new());
        Self { py, stack: scratch.stack.take(), scratch, error: None }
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
        self.scratch.keys.get(self.py, name).ok_or_else(|| PyErr::fetch(self.py))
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

impl Drop for PyBuilder<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.stack.is_empty() && self.stack.capacity() <= KEPT_STACK {
            // Collecting keeps the allocation, and ends its tie to this builder's lifetime.
            let emptied = std::mem::take(&mut self.stack).into_iter().map_while(|_| None);
            self.scratch.stack.set(emptied.collect());
        }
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
        self.scratch.keys.get(self.py, units).map_or_else(|| self.raised(), Bound::into_any)
    }

    #[inline(always)]
    fn stack(&mut self) -> &mut Vec<Self::Value> {
        &mut self.stack
    }

    #[inline]
    fn list(&mut self, start: usize) -> Self::Value {
        let items = &self.stack[start..];
        // SAFETY: `PyList_New` gives a new list of this many empty places, or null with an exception
        // set. Each place takes over an item's reference, which the stack then forgets.
        unsafe {
            let list = ffi::PyList_New(items.len().cast_signed());
            if list.is_null() {
                self.stack.truncate(start);
            } else {
                for (index, item) in (0..).zip(items) {
                    ffi::PyList_SET_ITEM(list, index, item.as_ptr());
                }
                self.stack.set_len(start);
            }
            self.adopt(list)
        }
    }

    #[inline]
    fn map(&mut self, start: usize) -> Self::Value {
        // SAFETY: the function returns a new reference, or null with an exception set.
        let dict = unsafe { self.adopt(ffi::PyDict_New()) };
        let is_filled = self.stack[start..].as_chunks().0.iter().all(|[key, value]| {
            // SAFETY: all three objects are alive, and the function checks that the first is a dict.
            unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) == 0 }
        });
        let dict = if is_filled { dict } else { self.raised() };
        self.stack.truncate(start);
        dict
    }
}
