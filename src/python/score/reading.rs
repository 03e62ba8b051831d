//! Scores one response, whichever Python objects it and its ground truth come as.

use std::cell::RefCell;
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyList, PyString};

use super::values::{self, Object};
use super::{Expected, Score};
use crate::document::Document;
use crate::format::Body;
use crate::python::builder::{Builder, Scratch};
use crate::python::parser::Parser;
use crate::python::settings::Settings;
use crate::python::tools::{self, Validators};
use crate::python::{strings, wrong_type};
use crate::scan::Context;
use crate::score::{Method, Reader, Truth, describe};
use crate::tape::{Tape, Value};
use crate::text::{Input, Text};
use crate::tools::Tools;

/// Memory that one response after another is scored in.
#[derive(Default)]
pub struct Room {
    pub document: Document,
    pub truth: Arc<Truth>,
    /// The user's objects.
    tape: Tape,
}

impl Room {
    /// Lends this thread's room.
    #[inline]
    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static ROOM: RefCell<Room> = RefCell::default());
        // Reading a user's object runs Python code, which could be scoring too.
        ROOM.with(|room| match room.try_borrow_mut() {
            Ok(mut room) => work(&mut room),
            Err(_) => work(&mut Self::default()),
        })
    }
}

/// A truth to fill in: the last one, unless a score has kept that.
fn unshared(truth: &mut Arc<Truth>) -> &mut Truth {
    if Arc::strong_count(truth) > 1 {
        *truth = Arc::default();
    }
    Arc::make_mut(truth)
}

/// A scorer's parser and method.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub parser: &'a Parser,
    pub method: &'a Method,
}

impl<'a> Judge<'a> {
    #[inline]
    pub fn settings(&self) -> &'a Settings {
        &self.parser.settings
    }

    /// Whether the parser has a use for tools. A preset's original checks nothing as it decodes,
    /// so then they only give raw values their types.
    #[inline]
    pub fn parses_with_tools(&self) -> bool {
        matches!(self.method, Method::Rules(_))
            || self
                .settings()
                .format
                .forms
                .iter()
                .any(|form| matches!(form.body, Body::Tagged(_) | Body::Elements(_)))
    }

    /// `expected`, if it has been prepared.
    #[inline]
    pub fn prepared<'e>(&self, expected: &'e Bound<PyAny>) -> PyResult<Option<&'e Expected>> {
        let Ok(prepared) = expected.cast_exact::<Expected>() else { return Ok(None) };
        prepared.get().check(expected.py(), self.method, self.settings().validate)?;
        Ok(Some(prepared.get()))
    }

    #[inline]
    pub fn score(
        &self,
        response: &Bound<PyAny>,
        expected: &Bound<PyAny>,
        tools: Option<&Bound<PyAny>>,
        context: Context,
        room: &mut Room,
    ) -> PyResult<Score> {
        let (py, prepared) = (response.py(), self.prepared(expected)?);
        let own = prepared.and_then(|it| it.tools.as_ref()).map(|(_, tools)| &**tools);
        let mut work = |checked: Option<&dyn Tools>, validators: Option<&Validators>| {
            if prepared.is_none() {
                self.read_truth(expected, tools, checked, room)?;
            }
            let text = response.cast::<PyString>().ok();
            let source = if let Some(text) = text {
                let input = strings::input(text)?;
                self.settings().parse_into(input, checked, context, &mut room.document);
                input.text
            } else {
                self.read_calls(response, checked, context, room)?;
                "".into()
            };
            if let Some(validators) = validators {
                validate(py, validators, &mut room.document, source)?;
            }
            let truth = prepared.map_or(&room.truth, |prepared| &prepared.truth);
            let verdict = self.method.score_document(truth, &room.document, source);
            let mut score = Score::of(self.method, verdict, truth, &room.document);
            if let Some(text) = text {
                score.read_from(text);
            }
            Ok(score)
        };
        if !self.parses_with_tools() {
            return work(None, None);
        }
        self.settings().with_tools(tools, own.unwrap_or(&self.settings().prepared), work)
    }

    fn with_reader<R>(
        &self,
        tools: Option<&dyn Tools>,
        context: Context,
        read: impl FnOnce(Reader) -> R,
    ) -> R {
        let parse = |input: Input, document: &mut Document| {
            self.settings().parse_into(input, tools, context, document)
        };
        read(Reader { parse: &parse, tools, allowed: self.settings().allowed })
    }

    #[inline(never)]
    fn read_calls(
        &self,
        response: &Bound<PyAny>,
        tools: Option<&dyn Tools>,
        context: Context,
        room: &mut Room,
    ) -> PyResult<()> {
        if is_scalar(response) {
            let expectation = "response must be a str, a ParseResult, a message or a list of calls";
            return Err(wrong_type(expectation, response));
        }
        room.tape.clear();
        let index = values::push(response, &mut room.tape)?;
        let value = room.tape.value(index, "".into());
        self.with_reader(tools, context, |reader| reader.read_value(value, &mut room.document))
            .map_err(|error| PyValueError::new_err(describe("response", &error)))
    }

    /// Reads `expected` into the room's truth. `listed` are `tools` as the user gave them.
    #[inline(never)]
    pub fn read_truth(
        &self,
        expected: &Bound<PyAny>,
        listed: Option<&Bound<PyAny>>,
        tools: Option<&dyn Tools>,
        room: &mut Room,
    ) -> PyResult<()> {
        if expected.is_none() {
            return Err(no_truth());
        } else if is_scalar(expected) {
            return Err(wrong_type(
                "expected must be a list of calls, a message or text",
                expected,
            ));
        }
        let schemas = match (self.method, listed) {
            (Method::Bfcl { .. }, Some(list)) if list.is_instance_of::<PyList>() => {
                Some(list.clone())
            }
            (Method::Bfcl { .. }, Some(other)) => Some(tools::listed(other)?.into_any()),
            (Method::Bfcl { .. }, None) => self.parser.tools(expected.py()).map(Bound::into_any),
            _ => None,
        };
        let (schemas, truth) = (schemas.map(Object), unshared(&mut room.truth));
        if let Method::Bfcl { underscores } = *self.method
            && !expected.is_instance_of::<PyString>()
        {
            return truth.set_bfcl(
                underscores,
                |tape| values::push(expected, tape),
                schemas.as_ref(),
            );
        }
        room.tape.clear();
        let index = values::push(expected, &mut room.tape)?;
        let value = room.tape.value(index, "".into());
        Ok(self.with_reader(tools, Context::default(), |reader| {
            reader.read_truth(self.method, value, schemas.as_ref(), truth, &mut room.document)
        })?)
    }

    /// Reads ground truth that is text into the room's truth, for a method that reads no tools.
    pub fn read_truth_text(
        &self,
        input: Input,
        tools: Option<&dyn Tools>,
        room: &mut Room,
    ) -> Result<(), crate::score::BadTruth> {
        let (truth, document) = (unshared(&mut room.truth), &mut room.document);
        self.with_reader(tools, Context::default(), |reader| {
            reader.read_truth_text::<Value>(self.method, input, None, truth, document)
        })
    }
}

fn is_scalar(value: &Bound<PyAny>) -> bool {
    value.is_none()
        || value.is_instance_of::<PyInt>()
        || value.is_exact_instance_of::<PyFloat>()
        || value.is_instance_of::<PyBytes>()
}

#[cold]
pub fn no_truth() -> PyErr {
    PyTypeError::new_err("expected is None: pass [] if no call is right, or ANY if any is")
}

/// Fails those of the document's calls whose arguments break their schemas.
pub fn validate(
    py: Python,
    validators: &Validators,
    document: &mut Document,
    source: Text,
) -> PyResult<()> {
    Scratch::with(|Scratch { keys, .. }| {
        Builder { py, keys, tape: &document.tape, source }
            .validate(&mut document.attempts, validators)
    })
}
