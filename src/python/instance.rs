//! Makes and frees the objects that every parse gives.
//!
//! PyO3's own way goes through `object.__new__`, clears the memory, and looks up the thread for each
//! reference that it drops. For a short call, that takes as long as reading its JSON. The classes
//! are PyO3's in all else, and it still makes the instances that Python code asks for.

#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};

use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::{PyClass, ffi};

/// A class whose instances are made here. It must be given to [`adopt`].
pub trait Instance: PyClass<Frozen = True> + Sync {
    /// Whether it holds other objects, so that the garbage collector must know of it.
    const HOLDS_OBJECTS: bool = true;

    /// Drops it. Each `Py` in it must go by `drop_ref`: PyO3 does not know that the thread is
    /// attached here, and would put a plain drop off until its next call.
    fn release(self, py: Python);
}

/// Drops an optional field, for [`Instance::release`].
#[inline]
pub fn release<T>(field: Option<Py<T>>, py: Python) {
    if let Some(field) = field {
        field.drop_ref(py);
    }
}

/// An instance, as PyO3 lays out that of a frozen class.
#[repr(C)]
struct Object<T> {
    header: ffi::PyObject,
    value: T,
}

/// Has this module free the instances of `T`, and checks what it assumes of them.
pub fn adopt<T: Instance>(py: Python) {
    let class = T::type_object_raw(py);
    // SAFETY: the class is alive, and no other thread uses it before the module has been made.
    unsafe {
        let has = |flag| ffi::PyType_HasFeature(class, flag) != 0;
        assert!(has(ffi::Py_TPFLAGS_HAVE_GC) && !has(ffi::Py_TPFLAGS_BASETYPE));
        assert_eq!((*class).tp_basicsize.cast_unsigned(), size_of::<Object<T>>());
        (*class).tp_dealloc = Some(free::<T>);
    }
}

/// A new instance that no one else has seen, and that can therefore still be changed.
pub struct Unshared<'py, T>(Bound<'py, T>);

impl<'py, T: Instance> Unshared<'py, T> {
    /// An instance. Its `value` is made only once it has its place, which saves moving it there.
    #[inline(always)]
    pub fn new(py: Python<'py>, value: impl FnOnce() -> T) -> Option<Self> {
        // SAFETY: the function gives room for an instance, or null with an exception set. Its
        // value is written before anything can look at it, and `adopt` has checked its place.
        unsafe {
            let object: *mut Object<T> = ffi::PyObject_GC_New(T::type_object_raw(py));
            (!object.is_null()).then(|| {
                (&raw mut (*object).value).write(value());
                Self(Bound::from_owned_ptr(py, object.cast()).cast_into_unchecked())
            })
        }
    }

    /// The finished instance.
    #[inline]
    pub fn finish(self) -> Bound<'py, T> {
        if T::HOLDS_OBJECTS {
            // SAFETY: the instance is whole, and has not been tracked yet.
            unsafe { ffi::PyObject_GC_Track(self.0.as_ptr().cast()) };
        }
        self.0
    }
}

/// A new instance with this value.
#[inline(always)]
pub fn new<T: Instance>(py: Python<'_>, value: impl FnOnce() -> T) -> PyResult<Bound<'_, T>> {
    Unshared::new(py, value).map(Unshared::finish).ok_or_else(|| PyErr::fetch(py))
}

impl<T: Instance> Deref for Unshared<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.0.get()
    }
}

impl<T: Instance> DerefMut for Unshared<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only reference, and the garbage collector does not know of it.
        unsafe { &mut (*self.0.as_ptr().cast::<Object<T>>()).value }
    }
}

/// The class's `tp_dealloc`.
unsafe extern "C" fn free<T: Instance>(object: *mut ffi::PyObject) {
    // SAFETY: Python calls this on an attached thread, for an instance that has no reference left.
    // An instance of a class on the heap holds a reference to its class.
    unsafe {
        let class = ffi::Py_TYPE(object);
        ffi::PyObject_GC_UnTrack(object.cast());
        (&raw const (*object.cast::<Object<T>>()).value).read().release(Python::assume_attached());
        ffi::PyObject_GC_Del(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}
