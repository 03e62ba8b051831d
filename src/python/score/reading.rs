//! Scores one response, whichever Python objects it and its ground truth come as.

use std::cell::Cell;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyList, PyString};

use super::result::Against;
use super::values::{Object, to_data};
use super::{Expected, Score, Scorer};
use crate::document::Document;
use crate::grammar::Finish;
use crate::message::Joined;
use crate::python::builder::{KEPT_BYTES, validate};
use crate::python::settings::Settings;
use crate::python::tools::{self, Prepared};
use crate::python::{instance, memory, strings, to_tape, wrong_type};
use crate::scan::Context;
use crate::score::{BadTruth, Method, Reader, Truth, describe, read_value};
use crate::tape::{Tape, Value};
use crate::text::Input;
use crate::tools::Tools;

/// Memory that one response after another is scored in.
#[derive(Default)]
pub struct Room {
    pub document: Document,
    pub truth: Truth,
    /// The user's objects.
    tape: Tape,
}

impl Room {
    /// Lends this thread's room, or a new one if that is in use: reading a user's object runs
    /// Python code, which could be scoring too.
    #[inline]
    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static ROOM: Cell<Option<Box<Room>>> = const { Cell::new(None) });
        let mut room = ROOM.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = work(&mut room);
        if room.document.capacity() + room.truth.capacity() + room.tape.capacity() <= KEPT_BYTES {
            _ = ROOM.try_with(|own| own.set(Some(room)));
        }
        result
    }
}

impl Scorer {
    #[inline]
    pub fn settings(&self) -> &Settings {
        &self.parser.get().settings
    }

    /// `expected`, if it has been prepared.
    #[inline]
    pub(super) fn prepared<'e>(
        &self,
        expected: &'e Bound<PyAny>,
    ) -> PyResult<Option<&'e Expected>> {
        let Ok(prepared) = expected.cast_exact::<Expected>() else { return Ok(None) };
        prepared.get().check(expected.py(), self)?;
        Ok(Some(prepared.get()))
    }

    #[inline]
    pub(super) fn score_one<'py>(
        &self,
        response: &Bound<'py, PyAny>,
        expected: &Bound<PyAny>,
        listed: Option<&Bound<PyAny>>,
        context: Context,
    ) -> PyResult<Bound<'py, Score>> {
        let (settings, prepared) = (self.settings(), self.prepared(expected)?);
        let input = response.cast::<PyString>().ok().map(strings::input).transpose()?;
        input.inspect(|input| memory::prefetch_text(input.text));
        prepared.inspect(|it| it.truth.addresses().into_iter().for_each(memory::prefetch));
        let own = prepared.and_then(|it| it.tools.as_ref()).map(|(_, tools)| tools);
        let given = listed.filter(|_| self.parses_with_tools);
        settings.with_tools(given, own.unwrap_or(&settings.prepared), |tools, validators| {
            let (tools, validators) =
                if self.parses_with_tools { (tools, validators) } else { (None, None) };
            Room::with(|room| {
                if prepared.is_none() {
                    self.read_truth(expected, listed, tools, room)?;
                }
                let Room { document, truth, tape } = room;
                let joined;
                let source = if let Some(input) = input {
                    settings.parse_into(input, tools, context, document);
                    input.text
                } else {
                    joined = self.read_calls(response, tools, context, tape, document)?;
                    joined.text()
                };
                if let Some(validators) = validators {
                    validate(response.py(), validators, document, source)?;
                }
                let truth = prepared.map_or(Against::Raw(truth), |it| Against::Prepared(&it.truth));
                instance::new(response.py(), || Score::of(&self.method, truth, document, source))
            })
        })
    }

    #[inline(never)]
    fn read_calls<'t>(
        &self,
        response: &Bound<PyAny>,
        tools: Option<&dyn Tools>,
        context: Context,
        tape: &'t mut Tape,
        document: &mut Document,
    ) -> PyResult<Joined<'t>> {
        if is_scalar(response) {
            let expectation = "response must be a str, a ParseResult, a message or a list of calls";
            return Err(wrong_type(expectation, response));
        }
        tape.clear();
        let (index, rules) = (
            to_tape::push_message(response, &to_data, tape)?,
            self.settings().rules(tools, context.finish),
        );
        read_value(tape.value(index, "".into()), context.start, &rules, document)
            .map_err(|error| PyValueError::new_err(describe("response", &error)))
    }

    /// Reads `expected` to keep it. `listed` are `tools` as the user gave them.
    pub(super) fn own_truth(
        &self,
        expected: &Bound<PyAny>,
        listed: Option<&Bound<PyAny>>,
        tools: &Prepared,
    ) -> PyResult<Truth> {
        Room::with(|room| {
            self.read_truth(expected, listed, tools.as_tools(), room)?;
            Ok(room.truth.clone())
        })
    }

    /// Reads `expected` into the room's truth.
    #[inline(never)]
    fn read_truth(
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
        let listed = match (self.method, listed) {
            (Method::Bfcl { .. }, Some(list)) if list.is_instance_of::<PyList>() => {
                Some(list.clone())
            }
            (Method::Bfcl { .. }, Some(other)) => Some(tools::listed(other)?.into_any()),
            (Method::Bfcl { .. }, None) => {
                self.parser.get().tools(expected.py()).map(Bound::into_any)
            }
            _ => None,
        };
        let (listed, truth) = (listed.map(Object), &mut room.truth);
        // Most ground truth is used where it is first copied to.
        let push = |tape: &mut Tape| to_tape::push(expected, &to_data, tape);
        if let Method::Bfcl { underscores } = self.method
            && !expected.is_instance_of::<PyString>()
        {
            return truth.set_bfcl(underscores, push, listed.as_ref());
        }
        if truth.set_if_plain(push)? {
            return Ok(());
        }
        truth.swap_tape(&mut room.tape);
        let rules = self.settings().rules(tools, Finish::Unknown);
        let reader = Reader::new(self.method, &rules, listed.as_ref());
        Ok(reader.read_truth(room.tape.value(0, "".into()), truth, &mut room.document)?)
    }

    /// Reads ground truth that is text into the room's truth, for a method that reads no tools.
    pub(super) fn read_truth_text(
        &self,
        input: Input,
        tools: Option<&dyn Tools>,
        room: &mut Room,
    ) -> Result<(), BadTruth> {
        let rules = self.settings().rules(tools, Finish::Unknown);
        let reader = Reader::<Value>::new(self.method, &rules, None);
        reader.read_truth_text(input, &mut room.truth, &mut room.document)
    }
}

#[inline]
fn is_scalar(value: &Bound<PyAny>) -> bool {
    !value.is_exact_instance_of::<PyList>()
        && (value.is_none()
            || value.is_instance_of::<PyInt>()
            || value.is_instance_of::<PyFloat>()
            || value.is_instance_of::<PyBytes>())
}

#[cold]
pub fn no_truth() -> PyErr {
    PyTypeError::new_err("expected is None: pass [] if no call is right, or ANY if any is")
}
