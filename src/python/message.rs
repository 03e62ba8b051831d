//! `Parser.parse_message` and `Parser.parse_turns`.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyList, PyString};

use super::builder::{Builder, Scratch};
use super::result::{ParseResult, Texts};
use super::settings::Settings;
use super::tools::Validators;
use super::usual_message::UsualMessage;
use super::{options, strings, to_tape, wrong_type};
use crate::grammar::Finish;
use crate::message::{self, Turn, Unreadable};
use crate::scan::{self, Context, Start};
use crate::tape::Tape;
use crate::tools::Tools;

/// The [`to_tape::Convert`] for the objects in a message.
pub fn to_data<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static FUNCTION: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    FUNCTION.import(object.py(), "tool_call_parser._objects", "to_data")?.call1((object,))
}

fn unreadable(argument: &str, error: Unreadable) -> PyErr {
    PyValueError::new_err(error.within(argument).to_string())
}

impl Settings {
    /// Parses a message into a result.
    pub fn parse_message<'py>(
        &self,
        message: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        context: Context,
    ) -> PyResult<Bound<'py, ParseResult>> {
        self.with_tools(tools, &self.prepared, |tools, validators| {
            if let Some(usual) = UsualMessage::of(message) {
                return self.parse_usual(&usual, tools, validators, context);
            }
            let (py, mut tape) = (message.py(), Tape::default());
            let index = to_tape::push_message(message, &to_data, &mut tape)?;
            let value = tape.value(index, "".into());
            if value.members().is_none() && value.items().is_none() {
                let expectation = "message must be a dict or an object (text is for parse)";
                return Err(wrong_type(expectation, message));
            }
            let turn = message::read_turn(value).map_err(|error| unreadable("message", error))?;
            self.parse_turn(py, &turn, tools, validators, context)
        })
    }

    /// Parses a conversation, as text or as messages, into a result for each of the model's turns.
    pub fn parse_turns<'py>(
        &self,
        conversation: &Bound<'py, PyAny>,
        tools: Option<&Bound<'py, PyAny>>,
        context: Context,
    ) -> PyResult<Bound<'py, PyList>> {
        let (py, results) = (conversation.py(), PyList::empty(conversation.py()));
        self.with_tools(tools, &self.prepared, |tools, validators| {
            if let Ok(text) = conversation.cast::<PyString>() {
                let (input, rules) = (strings::input(text)?, self.rules(tools, context.finish));
                return Scratch::with(|Scratch { document, keys }| {
                    scan::parse_turns(input, context.start, &rules, document, &mut |turn, span| {
                        let builder = Builder { py, keys, tape: &turn.tape, source: input.text };
                        let attempts =
                            ParseResult::attempts_of(text, &turn.attempts, builder, validators)?;
                        let (response, pieces) = (text.clone().unbind(), turn.pieces.clone());
                        let texts = Texts::InResponse {
                            response,
                            pieces,
                            reasoning_apart: None,
                            turn: Some(Box::new(span)),
                        };
                        results.append(ParseResult { attempts, texts })
                    })
                });
            }
            let mut tape = Tape::default();
            push_conversation(conversation, &mut tape)?;
            let turns = message::read_turns(tape.value(0, "".into()))
                .map_err(|error| unreadable("conversation", error))?;
            turns.iter().enumerate().try_for_each(|(index, turn)| {
                let context = Context {
                    start: if turn.index == 0 { context.start } else { Start::Unknown },
                    finish: if index + 1 == turns.len() { context.finish } else { Finish::Unknown },
                };
                results.append(self.parse_turn(py, turn, tools, validators, context)?)
            })
        })?;
        Ok(results)
    }

    /// Parses a turn into a result.
    pub fn parse_turn<'py>(
        &self,
        py: Python<'py>,
        turn: &Turn,
        tools: Option<&dyn Tools>,
        validators: Option<&Validators>,
        context: Context,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let content = strings::from_text(py, turn.content().text())?;
        self.result_of(turn, (&content, None), tools, validators, context)
    }

    #[inline]
    fn parse_usual<'py>(
        &self,
        message: &UsualMessage<'py>,
        tools: Option<&dyn Tools>,
        validators: Option<&Validators>,
        context: Context,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let reasoning = message.reasoning.as_ref().filter(|_| !self.calls_in_reasoning);
        self.result_of(&message.turn()?, (&message.content, reasoning), tools, validators, context)
    }

    /// `content` is the turn's. So is `reasoning`, if the caller has it as a string already.
    fn result_of<'py>(
        &self,
        turn: &Turn,
        (content, reasoning): (&Bound<'py, PyString>, Option<&Bound<'py, PyString>>),
        tools: Option<&dyn Tools>,
        validators: Option<&Validators>,
        context: Context,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let (py, input) = (content.py(), strings::input(content)?);
        Scratch::with(|Scratch { document, keys }| {
            let apart =
                turn.parse(input, context.start, &self.rules(tools, context.finish), document);
            let reasoning_apart = match reasoning {
                _ if apart.text().is_empty() => None,
                Some(reasoning) => Some(reasoning.clone().unbind()),
                None => Some(strings::from_text(py, apart.text())?.unbind()),
            };
            let builder = Builder { py, keys, tape: &document.tape, source: input.text };
            let attempts =
                ParseResult::attempts_of(content, &document.attempts, builder, validators)?;
            let (response, pieces) = (content.clone().unbind(), document.pieces.clone());
            let texts = Texts::InResponse { response, pieces, reasoning_apart, turn: None };
            Bound::new(py, ParseResult { attempts, texts })
        })
    }
}

/// Puts a list of messages on `tape`, without what users and tools say: that can be long, and can
/// hold any object, such as an image.
fn push_conversation(conversation: &Bound<PyAny>, tape: &mut Tape) -> PyResult<()> {
    let py = conversation.py();
    let expectation = "conversation must be a str or a list of messages";
    let (list, entries) = (tape.open(), options::as_list(expectation, conversation)?);
    for mut entry in &entries {
        if !entry.is_instance_of::<PyDict>() {
            // What is no message gets its error from the reader, which names its place.
            entry = to_data(&entry).unwrap_or(entry);
        }
        if let Ok(dict) = entry.cast::<PyDict>()
            && let Some(role) = dict.get_item(intern!(py, "role"))?
            && let Ok(role) = role.cast::<PyString>()
            && strings::view(role)?.with_utf8(message::is_others_role)
            && dict.get_item(intern!(py, "tool_calls"))?.is_none_or(|calls| calls.is_none())
        {
            let map = tape.open();
            tape.push_text("role".into());
            tape.push_text(strings::view(role)?);
            tape.close_map(map, 1);
        } else {
            to_tape::push_message(&entry, &to_data, tape)?;
        }
    }
    tape.close_list(list, entries.len());
    Ok(())
}
