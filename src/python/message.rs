//! `Parser.parse_message` and `Parser.parse_turns`.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString};

use super::builder::{Builder, Scratch};
use super::result::ParseResult;
use super::settings::Settings;
use super::to_tape::to_data;
use super::tools::Validators;
use super::usual_message::UsualMessage;
use super::{options, strings, to_tape, wrong_type};
use crate::grammar::Finish;
use crate::message::{self, Turn, Unreadable};
use crate::scan::{self, Context, Start};
use crate::tape::Tape;
use crate::tools::Tools;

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
            let mut usual = UsualMessage::default();
            if usual.read(message, self.calls_in_reasoning).is_some() {
                let rules = &self.rules(tools, context.finish);
                return usual.parse(message.py(), context.start, rules, validators);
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
                        let (found, pieces) = (&turn.attempts, turn.pieces.clone());
                        let mut result = ParseResult::of(text, found, pieces, builder, validators)?;
                        result.span = Some(Box::new((span.start, span.end)));
                        results.append(result.finish())
                    })
                });
            }
            let entries =
                options::as_list("conversation must be a str or a list of messages", conversation)?;
            let context = |is_first, is_last| Context {
                start: if is_first { context.start } else { Start::Unknown },
                finish: if is_last { context.finish } else { Finish::Unknown },
            };
            let own = entries.iter().enumerate().filter(|(_, entry)| !is_others(entry));
            let usual = own.map(|(index, entry)| {
                let mut usual = UsualMessage::default();
                usual.read(&entry, self.calls_in_reasoning).map(|()| (index, usual))
            });
            if let Some(mut usual) = usual.collect::<Option<Vec<_>>>() {
                let last = usual.len();
                return (1..).zip(&mut usual).try_for_each(|(count, (index, message))| {
                    let Context { start, finish } = context(*index == 0, count == last);
                    results.append(message.parse(
                        py,
                        start,
                        &self.rules(tools, finish),
                        validators,
                    )?)
                });
            }
            let mut tape = Tape::default();
            push_conversation(&entries, &mut tape)?;
            let turns = message::read_turns(tape.value(0, "".into()))
                .map_err(|error| unreadable("conversation", error))?;
            (1..).zip(&turns).try_for_each(|(count, turn)| {
                let context = context(turn.index == 0, count == turns.len());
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
        known: Context,
    ) -> PyResult<Bound<'py, ParseResult>> {
        let content = strings::from_text(py, turn.content().text())?;
        let input = strings::input(&content)?;
        Scratch::with(|Scratch { document, keys }| {
            let apart = turn.parse(input, known.start, &self.rules(tools, known.finish), document);
            let builder = Builder { py, keys, tape: &document.tape, source: input.text };
            let (found, pieces) = (&document.attempts, document.pieces.clone());
            let mut result = ParseResult::of(&content, found, pieces, builder, validators)?;
            if !apart.text().is_empty() {
                result.reasoning_apart = Some(strings::from_text(py, apart.text())?.unbind());
            }
            Ok(result.finish())
        })
    }
}

/// Puts a list of messages on `tape`, without what users and tools say: that can be long, and can
/// hold any object, such as an image.
fn push_conversation(entries: &Bound<PyList>, tape: &mut Tape) -> PyResult<()> {
    let list = tape.open();
    for mut entry in entries {
        if !entry.is_instance_of::<PyDict>() {
            // What is no message gets its error from the reader, which names its place.
            entry = to_data(&entry).unwrap_or(entry);
        }
        if is_others(&entry) {
            let map = tape.open();
            tape.push_text("role".into());
            tape.push_text("user".into());
            tape.close_map(map, 1);
        } else {
            to_tape::push_message(&entry, &to_data, tape)?;
        }
    }
    tape.close_list(list, entries.len());
    Ok(())
}

/// Whether `entry` is a dict in a role that is not the model's, with no calls for the reader to
/// refuse.
fn is_others(entry: &Bound<PyAny>) -> bool {
    let get =
        |key| entry.cast::<PyDict>().ok()?.get_item(key).ok()?.filter(|value| !value.is_none());
    let role = get(intern!(entry.py(), "role")).and_then(|role| role.cast_into::<PyString>().ok());
    role.is_some_and(|role| {
        strings::input(&role).is_ok_and(|role| message::is_others_role(role.as_str.as_bytes()))
    }) && get(intern!(entry.py(), "tool_calls")).is_none()
}
