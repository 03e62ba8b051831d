//! Makes Python objects of the values on a tape, and keeps each thread's memory between calls.

#![allow(unsafe_code)]

use std::cell::{RefCell, RefMut};
use std::slice::Iter;

use num_bigint::BigInt;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use super::key_cache::KeyCache;
use super::strings;
use super::tools::Validators;
use crate::document::{Attempt, Document};
use crate::tape::{Pool, Tape, Token, Value};
use crate::text::{Text, Unit};
use crate::with_units;

/// The most memory, in bytes, that a thread's document keeps between calls.
pub const KEPT_BYTES: usize = 256 * 1024;

/// What a thread reuses from call to call. Free-threaded Python needs no lock for it.
#[derive(Default)]
pub struct Scratch {
    pub document: Document,
    pub keys: KeyCache,
}

impl Scratch {
    /// Lends this thread's.
    #[inline]
    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        let own = SCRATCH.try_with(std::ptr::from_ref).ok();
        // SAFETY: a thread's locals are not destroyed while it runs this function.
        let mut own = own.and_then(|own| unsafe { &*own }.try_borrow_mut().ok()).map(Loan);
        // A thread that is ending has lost its own, and a finalizer can run while it is lent.
        let mut spare = None;
        work(match &mut own {
            Some(Loan(own)) => own,
            None => Self::spare(&mut spare),
        })
    }

    #[cold]
    fn spare(place: &mut Option<Box<Self>>) -> &mut Self {
        place.insert(Box::default())
    }
}

/// A thread's scratch while it is lent. A document that has grown large is let go afterwards.
struct Loan<'a>(RefMut<'a, Scratch>);

impl Drop for Loan<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.0.document.capacity() > KEPT_BYTES {
            std::hint::cold_path();
            self.0.document = Document::default();
        }
    }
}

/// The object for `value`.
pub fn to_object<'py>(py: Python<'py>, value: Value) -> PyResult<Bound<'py, PyAny>> {
    let (tape, source) = value.origin();
    Scratch::with(|scratch| {
        Builder { py, keys: &mut scratch.keys, tape, source }.value(value.index())
    })
}

/// Makes the objects of one response.
pub struct Builder<'a, 'py> {
    pub py: Python<'py>,
    pub keys: &'a mut KeyCache,
    pub tape: &'a Tape,
    /// The text that the tape was read from.
    pub source: Text<'a>,
}

impl<'py> Builder<'_, 'py> {
    /// The value at `index` of the tape.
    #[inline(always)]
    pub fn value(&mut self, index: usize) -> PyResult<Bound<'py, PyAny>> {
        let (py, tape, keys) = (self.py, self.tape, &mut *self.keys);
        let tokens = tape.tokens()[index..].iter();
        with_units!(self.source, source => Walk { py, keys, tape, source, tokens }.any_value())
            .ok_or_else(|| PyErr::fetch(py))
    }

    /// An attempt's name.
    #[inline(always)]
    pub fn name(&mut self, attempt: &Attempt) -> PyResult<Bound<'py, PyString>> {
        let name = match attempt.name.map(|index| self.tape.tokens()[index]) {
            Some(Token::Source(start, end)) => {
                with_units!(self.source, units => self.keys.get(self.py, units, start..end))
            }
            _ => self.keys.get_text(self.py, attempt.name_text(self.tape, self.source)),
        };
        name.ok_or_else(|| PyErr::fetch(self.py))
    }

    /// An attempt's arguments.
    #[inline]
    pub fn arguments(&mut self, attempt: &Attempt) -> PyResult<Bound<'py, PyAny>> {
        let Some(index) = attempt.arguments else { return Ok(PyDict::new(self.py).into_any()) };
        self.value(index)
    }

    /// Fails those of the calls whose arguments break their schemas.
    pub fn validate(&mut self, attempts: &mut [Attempt], validators: &Validators) -> PyResult<()> {
        for call in attempts.iter_mut().filter(|attempt| attempt.fault.is_none()) {
            call.fault =
                validators.check(&self.name(call)?, &self.arguments(call)?, call.span.start)?;
        }
        Ok(())
    }
}

/// A builder on its way through the tokens of one value, with the width of the source known.
struct Walk<'a, 'py, U> {
    py: Python<'py>,
    keys: &'a mut KeyCache,
    tape: &'a Tape,
    source: &'a [U],
    tokens: Iter<'a, Token>,
}

/// An object, or `None` with an exception set. This fits a register; a `PyResult` does not.
type Made<'py> = Option<Bound<'py, PyAny>>;

impl<'py, U: Unit> Walk<'_, 'py, U> {
    #[inline]
    fn any_value(&mut self) -> Made<'py> {
        match *self.tokens.next()? {
            Token::Map(members, _) => self.map(members),
            ref other => self.rare_value(other),
        }
    }

    /// As [`Self::any_value`], with the commonest scalars in line.
    #[inline(always)]
    fn item(&mut self) -> Made<'py> {
        match *self.tokens.next()? {
            Token::Source(start, end) => {
                strings::try_new_at(self.py, self.source, start..end).map(Bound::into_any)
            }
            // SAFETY: the function returns a new reference, or null with an exception set.
            Token::Int(value) => unsafe {
                Bound::from_owned_ptr_or_opt(self.py, ffi::PyLong_FromLongLong(value))
            },
            // SAFETY: as above.
            Token::Float(value) if !value.is_nan() => unsafe {
                Bound::from_owned_ptr_or_opt(self.py, ffi::PyFloat_FromDouble(value))
            },
            Token::Map(members, _) => self.map(members),
            ref other => self.rare_value(other),
        }
    }

    #[inline(never)]
    fn rare_value(&mut self, token: &Token) -> Made<'py> {
        match *token {
            Token::List(items, _) => self.list(items),
            Token::Source(start, end) => {
                strings::try_new_at(self.py, self.source, start..end).map(Bound::into_any)
            }
            other => scalar(self.py, self.tape, other),
        }
    }

    fn list(&mut self, items: usize) -> Made<'py> {
        // SAFETY: `PyList_New` gives a new list of this many empty places, or null with an
        // exception set. Each place takes over an item's reference. A list with empty places may be
        // freed.
        unsafe {
            let list = Bound::from_owned_ptr_or_opt(self.py, ffi::PyList_New(items.cast_signed()))?;
            for index in 0..items.cast_signed() {
                ffi::PyList_SET_ITEM(list.as_ptr(), index, self.item()?.into_ptr());
            }
            Some(list)
        }
    }

    #[inline(never)]
    fn map(&mut self, members: usize) -> Made<'py> {
        // SAFETY: the function returns a new reference, or null with an exception set.
        let dict = unsafe { Bound::from_owned_ptr_or_opt(self.py, ffi::PyDict_New()) }?;
        for _ in 0..members {
            let key = match *self.tokens.next()? {
                Token::Source(start, end) => {
                    self.keys.get(self.py, self.source, start..end)?.into_any()
                }
                Token::Pooled(pool, start, end) => {
                    self.keys.get_text(self.py, self.tape.pooled(pool, start..end))?.into_any()
                }
                ref other => self.rare_value(other)?,
            };
            let value = self.item()?;
            // SAFETY: all three objects are alive. The function sets an exception if it fails.
            (unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } == 0)
                .then_some(())?;
        }
        Some(dict)
    }
}

/// The object for a token that is no container, and no part of the source.
fn scalar<'py>(py: Python<'py>, tape: &Tape, token: Token) -> Made<'py> {
    // One object for every NaN, as in the `json` module, so that equal results compare equal.
    static NAN: PyOnceLock<Py<PyFloat>> = PyOnceLock::new();
    let made = match token {
        Token::Bool(value) => Ok(PyBool::new(py, value).to_owned().into_any()),
        Token::Int(value) => Ok(PyInt::new(py, value).into_any()),
        Token::Float(value) if value.is_nan() => {
            Ok(NAN.get_or_init(py, || PyFloat::new(py, value).unbind()).bind(py).clone().into_any())
        }
        Token::Float(value) => Ok(PyFloat::new(py, value).into_any()),
        Token::Pooled(pool, start, end) => {
            strings::from_text(py, tape.pooled(pool, start..end)).map(Bound::into_any)
        }
        Token::BigInt(start, end) => {
            let number = BigInt::parse_bytes(&tape.pooled(Pool::Utf8, start..end).to_utf8(), 10);
            // Hexadecimal is exempt from `sys.set_int_max_str_digits`.
            py.get_type::<PyInt>().call1((number.expect("these are digits").to_str_radix(16), 16))
        }
        _ => Ok(py.None().into_bound(py)),
    };
    made.map_err(|error| error.restore(py)).ok()
}
