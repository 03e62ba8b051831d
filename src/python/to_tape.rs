//! Copies Python values to a tape, so that the core can read them as it reads parsed ones.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use super::{strings, wrong_type};
use crate::tape::{MAX_DEPTH, Tape, Token};

/// Turns an object that JSON has no type for into one that it has, as `default` does in `json`.
pub type Convert<'a, 'py> = &'a dyn Fn(&Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>;

/// A [`Convert`] that takes nothing.
pub fn refuse<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    Err(wrong_type("a value must be of one of JSON's types", object))
}

/// Adds `object` to `tape`, and gives its index. Its strings need no source.
pub fn push<'py>(
    object: &Bound<'py, PyAny>,
    convert: Convert<'_, 'py>,
    tape: &mut Tape,
) -> PyResult<usize> {
    push_at(0, object, convert, tape)
}

fn push_at<'py>(
    depth: usize,
    object: &Bound<'py, PyAny>,
    convert: Convert<'_, 'py>,
    tape: &mut Tape,
) -> PyResult<usize> {
    // A call's arguments can be as deep as the limit, inside a few levels of a message.
    if depth > MAX_DEPTH + 8 {
        return Err(PyValueError::new_err("a value nests too deeply, or contains itself"));
    }
    let push =
        |inner: &Bound<'py, PyAny>, tape: &mut Tape| push_at(depth + 1, inner, convert, tape);
    if let Ok(text) = object.cast::<PyString>() {
        Ok(tape.push_text(strings::view(text)?))
    } else if let Ok(dict) = object.cast::<PyDict>() {
        // `convert` runs Python code, which could change the dict under an iterator.
        let (index, members) = (tape.open(), dict.iter().collect::<Vec<_>>());
        for (key, value) in &members {
            push(key, tape)?;
            push(value, tape)?;
        }
        tape.close_map(index, members.len());
        Ok(index)
    } else if let Ok(list) = object.cast::<PyList>() {
        let index = tape.open();
        let count = list.iter().try_fold(0, |count, item| push(&item, tape).map(|_| count + 1))?;
        tape.close_list(index, count);
        Ok(index)
    } else if let Ok(tuple) = object.cast::<PyTuple>() {
        push_at(depth, &tuple.to_list(), convert, tape)
    } else if object.is_none() {
        Ok(tape.push(Token::Null))
    } else if let Ok(truth) = object.cast::<PyBool>() {
        Ok(tape.push(Token::Bool(truth.is_true())))
    } else if object.is_instance_of::<PyInt>() {
        Ok(match object.extract() {
            Ok(small) => tape.push(Token::Int(small)),
            Err(_) => {
                let plain = object.py().get_type::<PyInt>().call1((object,))?;
                tape.push_big_int(plain.str()?.to_str()?)
            }
        })
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Ok(tape.push(Token::Float(number.value())))
    } else {
        push(&convert(object)?, tape)
    }
}
