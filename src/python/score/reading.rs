//! Scores one response, whichever Python objects it and its ground truth come as.

use std::cell::Cell;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyList, PyString};

use super::result::Against;
use super::values::{Object, to_data};
use super::{Expected, Score, Scorer};
use crate::document::Document;
use crate::grammar::{Finish, Rules};
use crate::message::Joined;
use crate::python::builder::{KEPT_BYTES, validate};
use crate::python::tools::{self, Prepared};
use crate::python::{instance, memory, strings, to_tape, wrong_type};
use crate::scan::{self, Context, Start};
use crate::score::{BadTruth, Call, Method, Reader, Truth, describe, read_value};
use crate::tape::{Tape, Value};
use crate::text::Input;
use crate::tools::Tools;

/// Memory that one response after another is scored in.
#[derive(Default)]
pub struct Room {
    pub document: Document,
    /// A response that is made of the user's objects.
    tape: Tape,
    pub expected: TruthRoom,
}

/// Ground truth, and memory to read it in.
#[derive(Default)]
pub struct TruthRoom {
    pub truth: Truth,
    tape: Tape,
    document: Document,
}

impl Room {
    /// Lends this thread's room, or a new one if that is in use: reading a user's object runs
    /// Python code, which could be scoring too.
    #[inline]
    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        thread_local!(static ROOM: Cell<Option<Box<Room>>> = const { Cell::new(None) });
        let mut room = ROOM.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let result = work(&mut room);
        let TruthRoom { truth, tape, document } = &room.expected;
        let for_truth = truth.capacity() + tape.capacity() + document.capacity();
        if room.document.capacity() + room.tape.capacity() + for_truth <= KEPT_BYTES {
            _ = ROOM.try_with(|own| own.set(Some(room)));
        }
        result
    }
}

impl Scorer {
    /// `expected`, unless it was prepared from a reply with no tools to give its raw values their
    /// types, and there are some now. Then this is that reply, to be read as the response will be.
    #[inline]
    pub(super) fn typed_alike<'e, 'py>(
        &self,
        expected: &'e Bound<'py, PyAny>,
        listed: Option<&Bound<PyAny>>,
    ) -> PyResult<&'e Bound<'py, PyAny>> {
        let has_tools = listed.is_some() || self.settings.prepared.as_tools().is_some();
        let Some(prepared) = has_tools.then(|| self.prepared(expected)).transpose()?.flatten()
        else {
            return Ok(expected);
        };
        Ok(prepared.reply.as_ref().map_or(expected, |reply| reply.bind(expected.py())))
    }

    /// `expected`, if it has been prepared.
    #[inline]
    pub(super) fn prepared<'e>(
        &self,
        expected: &'e Bound<PyAny>,
    ) -> PyResult<Option<&'e Expected>> {
        let Ok(prepared) = expected.cast_exact::<Expected>() else { return Ok(None) };
        prepared.get().prefetch();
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
        let expected = self.typed_alike(expected, listed)?;
        let (py, settings, prepared) = (response.py(), &self.settings, self.prepared(expected)?);
        let input = response.cast::<PyString>().ok().map(strings::input).transpose()?;
        input.inspect(|input| memory::prefetch_text(input.text));
        let own = prepared.map_or(Ok(None), |it| it.tools_for(py, self))?;
        let given = listed.filter(|_| self.parses_with_tools);
        settings.with_tools(given, own.unwrap_or(&settings.prepared), |tools, validators| {
            let (tools, validators) =
                if self.parses_with_tools { (tools, validators) } else { (None, None) };
            let rules = &settings.rules(tools, context.finish);
            if let (Some(prepared), Some(input)) = (prepared, input)
                && let Some(verdict) =
                    prepared.recognise(input.text, context.start, rules, validators)
            {
                return instance::new(py, || Score::right(verdict));
            }
            Room::with(|Room { document, tape, expected: room }| {
                let joined;
                let source = if let Some(input) = input {
                    scan::parse(input, context.start, rules, document);
                    input.text
                } else {
                    joined = read_calls(response, context.start, rules, tape, document)?;
                    joined.text()
                };
                if let Some(validators) = validators {
                    validate(py, validators, document, source)?;
                }
                let given = &Call::all(document, source);
                let truth = if let Some(prepared) = prepared {
                    Against::Prepared(&prepared.truth)
                } else {
                    self.read_truth(expected, listed, tools, room)?;
                    Against::Raw(&room.truth)
                };
                instance::new(py, || Score::of(&self.method, truth, given))
            })
        })
    }

    /// Reads `expected` to keep it. `listed` are `tools` as the user gave them.
    pub(super) fn own_truth(
        &self,
        expected: &Bound<PyAny>,
        listed: Option<&Bound<PyAny>>,
        tools: &Prepared,
    ) -> PyResult<Truth> {
        Room::with(|Room { expected: room, .. }| {
            self.read_truth(expected, listed, tools.as_tools(), room)?;
            Ok(room.truth.clone())
        })
    }

    /// The tools that the user has `listed`, or else the parser's, if the method reads them itself.
    #[inline]
    fn tools_to_read<'py>(
        &self,
        py: Python<'py>,
        listed: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Option<Object<'py>>> {
        let list = match listed {
            _ if !matches!(self.method, Method::Bfcl { .. }) => None,
            Some(list) if list.is_instance_of::<PyList>() => Some(list.clone()),
            Some(other) => Some(tools::listed(other)?.into_any()),
            None => self.parser.get().tools.as_ref().map(|tools| tools.bind(py).clone().into_any()),
        };
        Ok(list.map(Object))
    }

    /// Reads `expected` into the room's truth.
    #[inline(never)]
    fn read_truth(
        &self,
        expected: &Bound<PyAny>,
        listed: Option<&Bound<PyAny>>,
        tools: Option<&dyn Tools>,
        TruthRoom { truth, tape, document }: &mut TruthRoom,
    ) -> PyResult<()> {
        if expected.is_none() {
            return Err(no_truth());
        } else if is_scalar(expected) {
            return Err(wrong_type(
                "expected must be a list of calls, a message or text",
                expected,
            ));
        }
        let rules = self.settings.rules(tools, Finish::Unknown);
        let listed = self.tools_to_read(expected.py(), listed)?;
        let push = |tape: &mut Tape| to_tape::push(expected, &to_data, tape);
        Reader::new(self.method, &rules, listed.as_ref()).read_pushed(push, truth, tape, document)
    }

    /// Reads ground truth that is text into the room's truth, for a method that reads no tools.
    pub(super) fn read_truth_text(
        &self,
        input: Input,
        tools: Option<&dyn Tools>,
        room: &mut TruthRoom,
    ) -> Result<(), BadTruth> {
        let rules = self.settings.rules(tools, Finish::Unknown);
        let reader = Reader::<Value>::new(self.method, &rules, None);
        reader.read_truth_text(input, &mut room.truth, &mut room.document)
    }
}

/// Reads a response that is not text into `document`.
#[inline(never)]
fn read_calls<'t>(
    response: &Bound<PyAny>,
    start: Start,
    rules: &Rules,
    tape: &'t mut Tape,
    document: &mut Document,
) -> PyResult<Joined<'t>> {
    if is_scalar(response) {
        let expectation = "response must be a str, a ParseResult, a message or a list of calls";
        return Err(wrong_type(expectation, response));
    }
    tape.clear();
    let index = to_tape::push_message(response, &to_data, tape)?;
    read_value(tape.value(index, "".into()), start, rules, document)
        .map_err(|error| PyValueError::new_err(describe("response", &error)))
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
