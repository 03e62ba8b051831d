//! Makes Python objects of the values on a tape, and keeps each thread's memory between calls.

#![allow(unsafe_code)]

use std::cell::{RefCell, RefMut};
use std::ops::Range;
use std::slice::Iter;

use num_bigint::BigInt;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use super::containers::new_list;
use super::key_cache::KeyCache;
use super::strings;
use super::tools::Validators;
use crate::document::{Attempt, Document};
use crate::literal::{self, RepeatedKeys, Sink};
use crate::repair::Repairs;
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

    /// The dict for the JSON object at offset `at` of a text, and its end, if that is whole. This
    /// is as [`literal::read_object`], but where `serde_json` reads it, no tape is needed.
    #[inline(always)]
    pub fn read_object<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        (text, as_str): (&[U], &str),
        at: usize,
        repeated: RepeatedKeys,
        repairs: &mut Repairs,
    ) -> Option<(Bound<'py, PyAny>, usize)> {
        let objects = Objects { py, keys: &mut self.keys, source: as_str.as_bytes() };
        if U::IS_UTF8
            && let Some(read) = literal::read_valid_into(as_str, at, objects)
        {
            return Some(read);
        }
        self.read_by_tape(py, text, at, repeated, repairs)
    }

    #[inline(never)]
    fn read_by_tape<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        source: &[U],
        at: usize,
        repeated: RepeatedKeys,
        repairs: &mut Repairs,
    ) -> Option<(Bound<'py, PyAny>, usize)> {
        // `serde_json` may have stopped because an object could not be made.
        (!(U::IS_UTF8 && PyErr::occurred(py))).then_some(())?;
        let (tape, keys) = (&mut self.document.tape, &mut self.keys);
        tape.clear();
        let end = literal::read_object(source, "", at, repeated, repairs, tape)?;
        Some((Walk { py, keys, tape, source, tokens: tape.tokens().iter() }.any_value()?, end))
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
}

/// Fails those of the document's calls whose arguments break their schemas.
pub fn validate(
    py: Python,
    validators: &Validators,
    Document { tape, attempts, .. }: &mut Document,
    source: Text,
) -> PyResult<()> {
    Scratch::with(|Scratch { keys, .. }| {
        let mut builder = Builder { py, keys, tape, source };
        for call in attempts.iter_mut().filter(|attempt| attempt.fault.is_none()) {
            let (name, arguments) = (builder.name(call)?, builder.arguments(call)?);
            call.fault = validators.check(&name, &arguments, call.span.start)?;
        }
        Ok(())
    })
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
            plain @ (Token::Source(..) | Token::Int(_) | Token::Float(_)) => {
                plain_scalar(self.py, self.source, plain)
            }
            Token::Map(members, _) => self.map(members),
            ref other => self.rare_value(other),
        }
    }

    #[inline(never)]
    fn rare_value(&mut self, token: &Token) -> Made<'py> {
        match *token {
            Token::List(items, _) => self.list(items),
            Token::Pooled(pool, start, end) => {
                let text = self.tape.pooled(pool, start..end);
                with_units!(text, units => strings::try_new(self.py, units)).map(Bound::into_any)
            }
            Token::BigInt(start, end) => big_int(self.py, self.tape.pooled(Pool::Utf8, start..end)),
            plain => plain_scalar(self.py, self.source, plain),
        }
    }

    fn list(&mut self, items: usize) -> Made<'py> {
        new_list(self.py, items, |_| self.item()).map(Bound::into_any)
    }

    #[inline(never)]
    fn map(&mut self, members: usize) -> Made<'py> {
        // SAFETY: the function returns a new reference, or null with an exception set.
        let dict = unsafe { Bound::from_owned_ptr_or_opt(self.py, ffi::PyDict_New()) }?;
        for _ in 0..members {
            match self.tokens.next()? {
                &Token::Source(start, end) => {
                    let value = self.item()?;
                    self.keys
                        .lend(self.py, self.source, start..end, |key| set(&dict, key, &value))??;
                }
                &Token::Pooled(pool, start, end) => {
                    let key = self.keys.get_text(self.py, self.tape.pooled(pool, start..end))?;
                    set(&dict, &key, &self.any_value()?)?;
                }
                other => set(&dict, &self.rare_value(other)?, &self.any_value()?)?,
            }
        }
        Some(dict)
    }
}

/// Makes objects of valid JSON as it is read, with no tape between. It declines a key that is there
/// twice.
struct Objects<'a, 'py> {
    py: Python<'py>,
    keys: &'a mut KeyCache,
    source: &'a [u8],
}

impl<'py> Sink for Objects<'_, 'py> {
    type Value = Bound<'py, PyAny>;
    type Open = Bound<'py, PyAny>;

    #[inline]
    fn key(&mut self, _key: Range<usize>) {}

    #[inline(always)]
    fn token(&mut self, token: Token) -> Made<'py> {
        plain_scalar(self.py, self.source, token)
    }

    fn text(&mut self, text: &str) -> Made<'py> {
        strings::try_new(self.py, text.as_bytes()).map(Bound::into_any)
    }

    #[inline(always)]
    fn open(&mut self, is_map: bool) -> Made<'py> {
        // SAFETY: both functions return a new reference, or null with an exception set.
        unsafe {
            Bound::from_owned_ptr_or_opt(
                self.py,
                if is_map { ffi::PyDict_New() } else { ffi::PyList_New(0) },
            )
        }
    }

    #[inline(always)]
    fn add(
        &mut self,
        open: &Self::Open,
        key: Option<Range<usize>>,
        value: Self::Value,
    ) -> Option<()> {
        if let Some(key) = key {
            return self.keys.lend(self.py, self.source, key, |key| set(open, key, &value))?;
        }
        // SAFETY: both objects are alive, and the function checks the type of the first.
        (unsafe { ffi::PyList_Append(open.as_ptr(), value.as_ptr()) } == 0).then_some(())
    }

    #[inline(always)]
    fn close(&mut self, open: Self::Open, is_map: bool, count: usize) -> Made<'py> {
        // SAFETY: what was opened as a map is a dict.
        (!is_map || unsafe { open.cast_unchecked::<PyDict>() }.len() == count).then_some(open)
    }
}

/// Sets a key of a dict, or gives `None` with an exception set.
#[inline]
fn set(dict: &Bound<PyAny>, key: &Bound<PyAny>, value: &Bound<PyAny>) -> Option<()> {
    // SAFETY: the objects are alive, and the function checks the type of the first.
    (unsafe { ffi::PyDict_SetItem(dict.as_ptr(), key.as_ptr(), value.as_ptr()) } == 0).then_some(())
}

/// The object for a token that is no container, and needs no pool.
#[inline(always)]
fn plain_scalar<'py, U: Unit>(py: Python<'py>, source: &[U], token: Token) -> Made<'py> {
    // One object for every NaN, as in the `json` module, so that equal results compare equal.
    static NAN: PyOnceLock<Py<PyFloat>> = PyOnceLock::new();
    match token {
        Token::Source(start, end) => {
            strings::try_new_at(py, source, start..end).map(Bound::into_any)
        }
        // SAFETY: the function returns a new reference, or null with an exception set.
        Token::Int(value) => unsafe {
            Bound::from_owned_ptr_or_opt(py, ffi::PyLong_FromLongLong(value))
        },
        Token::Float(value) if value.is_nan() => {
            std::hint::cold_path();
            Some(
                NAN.get_or_init(py, || PyFloat::new(py, value).unbind())
                    .bind(py)
                    .clone()
                    .into_any(),
            )
        }
        // SAFETY: as above.
        Token::Float(value) => unsafe {
            Bound::from_owned_ptr_or_opt(py, ffi::PyFloat_FromDouble(value))
        },
        Token::Bool(value) => Some(PyBool::new(py, value).to_owned().into_any()),
        _ => Some(py.None().into_bound(py)),
    }
}

#[cold]
fn big_int<'py>(py: Python<'py>, decimal: Text) -> Made<'py> {
    let number = BigInt::parse_bytes(&decimal.to_utf8(), 10).expect("these are digits");
    // Hexadecimal is exempt from `sys.set_int_max_str_digits`.
    let made = py.get_type::<PyInt>().call1((number.to_str_radix(16), 16));
    made.map_err(|error| error.restore(py)).ok()
}
