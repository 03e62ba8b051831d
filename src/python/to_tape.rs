//! Copies Python values to a tape, so that the core can read them as it reads parsed ones.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::containers::entries;
use super::{strings, wrong_type};
use crate::tape::{MAX_DEPTH, Tape, Token};

/// Turns an object that JSON has no type for into one that it has, as `default` does in `json`.
pub type Convert<'a, 'py> = &'a dyn Fn(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>;

/// A [`Convert`] that takes nothing.
pub fn refuse<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    Err(wrong_type("a value must be of one of JSON's types", object))
}

/// The [`Convert`] for the objects in a message.
pub fn to_data<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static FUNCTION: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    FUNCTION.import(object.py(), "tool_call_parser._objects", "to_data")?.call1((object,))
}

/// Adds `object` to `tape`, and gives its index. Its strings need no source.
pub fn push<'py>(
    object: &Bound<'py, PyAny>,
    convert: Convert<'_, 'py>,
    tape: &mut Tape,
) -> PyResult<usize> {
    Copier { convert, tape, cuts: false }.push(object, None)
}

/// As [`push`], for values that a model wrote, which must not raise. What nests too deeply is
/// left out, far enough down that its call is too deep all the same.
pub fn push_message<'py>(
    object: &Bound<'py, PyAny>,
    convert: Convert<'_, 'py>,
    tape: &mut Tape,
) -> PyResult<usize> {
    Copier { convert, tape, cuts: true }.push(object, None)
}

/// A call's arguments can be as deep as the limit, inside a message whose objects each count twice.
const MOST_OPEN: usize = MAX_DEPTH + 16;

/// An object that is being copied, and the one that it is in.
struct Open<'a, 'py> {
    object: &'a Bound<'py, PyAny>,
    depth: usize,
    outer: Option<&'a Self>,
}

struct Copier<'a, 'py> {
    convert: Convert<'a, 'py>,
    tape: &'a mut Tape,
    cuts: bool,
}

impl<'py> Copier<'_, 'py> {
    #[inline(always)]
    fn push(&mut self, object: &Bound<'py, PyAny>, outer: Option<&Open>) -> PyResult<usize> {
        match object.cast::<PyString>() {
            // ASCII goes on as UTF-8, which is the quickest to compare.
            Ok(text) => Ok(self.tape.push_text(strings::input(text)?.text)),
            Err(_) => self.push_other(object, outer),
        }
    }

    fn push_other(&mut self, object: &Bound<'py, PyAny>, outer: Option<&Open>) -> PyResult<usize> {
        let open = &Open { object, depth: outer.map_or(0, |outer| outer.depth + 1), outer };
        if open.depth > MOST_OPEN {
            self.cut(open)
        } else if let Ok(dict) = object.cast::<PyDict>() {
            let (index, mut count) = (self.tape.open(), 0);
            let length = dict.len();
            for (key, value) in entries(dict) {
                self.push(&key, Some(open))?;
                self.push(&value, Some(open))?;
                count += 1;
                // `convert` runs Python code, which could change it.
                if dict.len() != length {
                    return Err(PyValueError::new_err("a dict changed while it was being read"));
                }
            }
            self.tape.close_map(index, count);
            Ok(index)
        } else if let Ok(list) = object.cast::<PyList>() {
            self.push_items(list.iter(), open)
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            self.push_items(tuple.iter(), open)
        } else if object.is_none() {
            Ok(self.tape.push(Token::Null))
        } else if let Ok(truth) = object.cast::<PyBool>() {
            Ok(self.tape.push(Token::Bool(truth.is_true())))
        } else if object.is_instance_of::<PyInt>() {
            let Ok(small) = object.extract() else {
                let plain = object.py().get_type::<PyInt>().call1((object,))?;
                return Ok(self.tape.push_big_int(plain.str()?.to_str()?));
            };
            Ok(self.tape.push(Token::Int(small)))
        } else if let Ok(number) = object.cast::<PyFloat>() {
            Ok(self.tape.push(Token::Float(number.value())))
        } else {
            self.push(&(self.convert)(object)?, Some(open))
        }
    }

    fn push_items(
        &mut self,
        mut items: impl Iterator<Item = Bound<'py, PyAny>>,
        open: &Open,
    ) -> PyResult<usize> {
        let index = self.tape.open();
        let count =
            items.try_fold(0, |count, item| self.push(&item, Some(open)).map(|_| count + 1))?;
        self.tape.close_list(index, count);
        Ok(index)
    }

    #[cold]
    fn cut(&mut self, open: &Open) -> PyResult<usize> {
        let mut around = std::iter::successors(Some(open), |open| open.outer);
        let mut seen = foldhash::HashSet::default();
        if self.cuts && around.all(|open| seen.insert(open.object.as_ptr())) {
            return Ok(self.tape.push(Token::Null));
        }
        Err(PyValueError::new_err("a value nests too deeply, or contains itself"))
    }
}
