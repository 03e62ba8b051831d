//! Dicts and lists, read and made with no more checks than CPython's own.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::{PyDict, PyList};

/// The key and value at `position`, which moves on.
///
/// # Safety
/// The dict must not change while they are in use.
#[inline]
pub unsafe fn next_entry<'a, 'py>(
    dict: &'a Bound<'py, PyDict>,
    position: &mut isize,
) -> Option<(Borrowed<'a, 'py, PyAny>, Borrowed<'a, 'py, PyAny>)> {
    let (py, mut key, mut value) = (dict.py(), MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: unless it gives 0, the function lends references that the dict keeps alive.
    unsafe {
        let lent = |place: MaybeUninit<_>| {
            Borrowed::from_ptr_or_opt(py, place.assume_init()).unwrap_unchecked()
        };
        (ffi::PyDict_Next(dict.as_ptr(), position, key.as_mut_ptr(), value.as_mut_ptr()) != 0)
            .then(|| (lent(key), lent(value)))
    }
}

/// Lends each key and value of a plain dict to `take`, as long as that gives `Some`.
///
/// # Safety
/// `take` must run no Python code, and lock no object.
#[inline]
pub unsafe fn each_entry<'py>(
    dict: &Bound<'py, PyAny>,
    mut take: impl FnMut(&Bound<'py, PyAny>, &Bound<'py, PyAny>) -> Option<()>,
) -> Option<()> {
    let (dict, mut position) = (dict.cast_exact::<PyDict>().ok()?, 0);
    with_critical_section(dict, || {
        for _ in 0..dict.len() {
            // SAFETY: the dict is locked, and the caller vouches that it stays so.
            let (key, value) = unsafe { next_entry(dict, &mut position) }?;
            take(&key, &value)?;
        }
        Some(())
    })
}

/// The keys and values of a dict. If it changes meanwhile, some may be missed or come twice.
#[inline]
pub fn entries<'py>(
    dict: &Bound<'py, PyDict>,
) -> impl Iterator<Item = (Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    // Counting saves the last call, which would only find the end.
    let (mut position, mut left) = (0, dict.len());
    std::iter::from_fn(move || {
        left = left.checked_sub(1)?;
        with_critical_section(dict, || {
            // SAFETY: the dict is locked until both have a reference of their own.
            let (key, value) = unsafe { next_entry(dict, &mut position) }?;
            Some((key.to_owned(), value.to_owned()))
        })
    })
}

/// A list of `length` items. It is `None`, with an exception set, if it or one of them is.
#[inline]
pub fn new_list<'py>(
    py: Python<'py>,
    length: usize,
    mut item: impl FnMut(usize) -> Option<Bound<'py, PyAny>>,
) -> Option<Bound<'py, PyList>> {
    // SAFETY: `PyList_New` gives a new list of this many empty places, or null with an exception
    // set. Each place takes over an item's reference. A list with empty places may be freed.
    unsafe {
        let list = Bound::from_owned_ptr_or_opt(py, ffi::PyList_New(length.cast_signed()))?;
        for index in 0..length {
            ffi::PyList_SET_ITEM(list.as_ptr(), index.cast_signed(), item(index)?.into_ptr());
        }
        Some(list.cast_into_unchecked())
    }
}

/// A list of these objects.
#[inline]
pub fn list_of<'py>(
    py: Python<'py>,
    items: &[impl AsRef<Py<PyAny>>],
) -> PyResult<Bound<'py, PyList>> {
    new_list(py, items.len(), |index| Some(items[index].as_ref().bind(py).clone()))
        .ok_or_else(|| PyErr::fetch(py))
}
