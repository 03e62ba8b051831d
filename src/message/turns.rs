//! Gathers messages, items and envelopes into the model's turns.

use super::fields::{Result, each, fields, has_calls, holds_something, label, under};
use super::shape::{Shape, is_content};
use super::turn::Turn;
use super::unreadable::Unreadable;
use crate::grammar::Finish;
use crate::tape::Value;

const A_MESSAGE: &str = "a message with a \"role\"";

/// Reads the one turn in a message or its content, an item, an envelope, or a list that has nothing else.
pub fn read_turn(value: Value<'_>) -> Result<Turn<'_>> {
    if is_content(value) {
        let mut turn = Turn::default();
        return each(value, |part| turn.add_part(part)).map(|()| turn);
    }
    let mut reader = Reader::default();
    each(value, |entry| match Shape::of(entry) {
        Some(Shape::OthersMessage) => Err(Unreadable::new("is not a message of the assistant's")),
        // The server ran this tool itself, in the middle of the reply.
        Some(Shape::OthersItem) => Ok(()),
        shape => reader.add(entry, shape),
    })?;
    match <[Turn; 1]>::try_from(reader.turns) {
        Ok([turn]) => Ok(turn),
        Err(turns) => {
            Err(Unreadable::new(format!("has {} turns of the assistant's, not one", turns.len())))
        }
    }
}

/// Reads the model's turns in a list of messages and items, or in one of those. Each choice of a
/// completion is a turn. What others say is not looked into.
pub fn read_turns(value: Value<'_>) -> Result<Vec<Turn<'_>>> {
    if is_content(value) {
        return Ok(vec![read_turn(value)?]);
    }
    let mut reader = Reader::default();
    each(value, |entry| reader.add(entry, Shape::of(entry)))?;
    Ok(reader.turns)
}

/// What the entry before was. An item joins the model's message or item next to it, but two
/// messages are two turns.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Last {
    #[default]
    Boundary,
    Message,
    Item,
}

#[derive(Default)]
struct Reader<'a> {
    turns: Vec<Turn<'a>>,
    last: Last,
    index: usize,
}

impl<'a> Reader<'a> {
    fn add(&mut self, entry: Value<'a>, shape: Option<Shape<'a>>) -> Result {
        let shape = shape.ok_or_else(|| Unreadable::not(A_MESSAGE, entry))?;
        match shape {
            Shape::Message => self.turn_for(Last::Message).add_entry(entry, shape)?,
            Shape::MessageItem | Shape::CallMessage | Shape::Item => {
                self.turn_for(Last::Item).add_entry(entry, shape)?;
            }
            Shape::OthersMessage | Shape::OthersItem => {
                if fields(entry, ["tool_calls"])[0].is_some_and(holds_something) {
                    return Err(Unreadable::new("has calls, but its role is not \"assistant\""));
                }
                self.last = Last::Boundary;
            }
            Shape::Choice => self.turn_for(Last::Boundary).add_choice(entry)?,
            Shape::Completion(choices) => {
                each(choices, |choice| self.turn_for(Last::Boundary).add_choice(choice))
                    .map_err(|error| error.within("choices"))?;
            }
            Shape::Response(items) => self.turn_for(Last::Boundary).add_response(entry, items)?,
        }
        self.index += 1;
        Ok(())
    }

    /// The turn that an entry of this `kind` belongs to.
    fn turn_for(&mut self, kind: Last) -> &mut Turn<'a> {
        let joins = matches!(
            (self.last, kind),
            (Last::Item, Last::Item | Last::Message) | (Last::Message, Last::Item)
        );
        if !joins {
            self.turns.push(Turn { index: self.index, ..Turn::default() });
        }
        self.last = kind;
        self.turns.last_mut().expect("an entry that joins follows one that started a turn")
    }
}

impl<'a> Turn<'a> {
    /// Adds a message or an item of the model's.
    fn add_entry(&mut self, entry: Value<'a>, shape: Shape) -> Result {
        self.note_ending(entry);
        match shape {
            Shape::Message | Shape::MessageItem => self.add_message(entry, false),
            Shape::CallMessage => self.add_message(entry, true),
            Shape::Item => self.add_part(entry),
            _ => Err(Unreadable::new("is not a message of the assistant's")),
        }
    }

    fn add_choice(&mut self, choice: Value<'a>) -> Result {
        match fields(choice, ["message", "text"]) {
            [None, None] => return Err(Unreadable::not("a choice with a \"message\"", choice)),
            [None, text] => under("text", text, |text| self.add_part(text))?,
            [message, _] => under("message", message, |message| {
                let shape =
                    Shape::of(message).ok_or_else(|| Unreadable::not(A_MESSAGE, message))?;
                self.add_entry(message, shape)
            })?,
        }
        if has_calls(choice) && !self.has_calls() {
            return Err(Unreadable::new("has calls that are in no \"message\""));
        }
        self.note_ending(choice);
        Ok(())
    }

    fn add_response(&mut self, response: Value<'a>, items: Value<'a>) -> Result {
        let [status] = fields(response, ["status"]);
        let add_item = |item| match Shape::of(item) {
            Some(Shape::OthersItem) => Ok(()),
            Some(shape) => self.add_entry(item, shape),
            None => Err(Unreadable::not("an item of a known \"type\"", item)),
        };
        each(items, add_item).map_err(|error| error.within("output"))?;
        match &*label(status) {
            b"" => {}
            b"completed" => self.finish = Finish::Stop,
            _ => self.finish = Finish::Length,
        }
        Ok(())
    }

    /// Takes the reason for which the model stopped, from OpenAI's, Anthropic's or Ollama's key.
    fn note_ending(&mut self, object: Value) {
        let reasons = fields(object, ["finish_reason", "stop_reason", "done_reason", "status"]);
        let reason = label(reasons.into_iter().flatten().find(|reason| !reason.is_missing()));
        self.finish = str::from_utf8(&reason).ok().and_then(Finish::named).unwrap_or(self.finish);
    }
}
