//! Makes a document of a turn, so that it can be treated as any parsed response.
//!
//! The turn's *content* takes the place of the response: it is parsed as usual, and spans are
//! offsets into it. What was set apart from the content is not in it, and so has an empty span:
//! reasoning at its start, and calls at its end.

use super::arguments;
use super::call::{Arguments, Call, read_call};
use super::fields::fields;
use super::joined::Joined;
use super::turn::{Part, Turn};
use crate::document::{Attempt, Channel, Document, Piece, PieceKind, Pieces};
use crate::fault::{Cause, Located, Status};
use crate::grammar::{Finish, Rules};
use crate::literal::{self, RepeatedKeys};
use crate::repair::Repairs;
use crate::scan::{self, Start};
use crate::tape::{Tape, Value};
use crate::text::{Cursor, Input, Text};
use crate::with_units;

const REASONING_APART: Piece = Piece { kind: PieceKind::ReasoningApart, start: 0, end: 0 };

/// What a server has set apart from a turn's content.
#[derive(Clone, Copy, Debug)]
pub struct Apart {
    /// Reasoning.
    pub reasoning: bool,
    /// At least one call.
    pub calls: bool,
}

/// Gives the empty `pieces` of a turn what is known before its content is read, and says where
/// that starts.
#[inline]
pub fn begin(apart: Apart, start: Start, rules: &Rules, pieces: &mut Pieces) -> Start {
    pieces.is_truncated = rules.finish == Finish::Length;
    match start {
        _ if apart.reasoning => {
            pieces.list.push(REASONING_APART);
            Start::AfterReasoning
        }
        // Reasoning has ended before a call, and the server may have dropped it.
        Start::Reasoning(_) if apart.calls && !rules.calls_in_reasoning => Start::Unknown,
        start => start,
    }
}

/// The rules for one part of a turn. Only the last can have been cut off.
pub fn rules_for_part<'a>(rules: &Rules<'a>, is_last: bool) -> Rules<'a> {
    Rules { finish: if is_last { rules.finish } else { Finish::Stop }, ..*rules }
}

/// Whether a last attempt with this status shows that its turn was cut off.
pub fn is_cut(status: Status, rules: &Rules) -> bool {
    rules.finish == Finish::Unknown && status == Status::Truncated
}

impl<'a> Turn<'a> {
    /// The text of the reply, without what was set apart.
    #[inline]
    pub fn content(&self) -> Joined<'a> {
        let mut content = Joined::default();
        for part in &self.parts {
            if let Part::Content(text) = part {
                content.push(*text);
            }
        }
        content
    }

    /// Parses the turn into `document`, and gives the reasoning that was set apart.
    ///
    /// `content` is [`Self::content`], in any width, and is the source of the document's tape.
    /// `rules.finish` overrules the server's word, unless it is unknown.
    pub fn parse(
        &self,
        content: Input,
        start: Start,
        rules: &Rules,
        document: &mut Document,
    ) -> Joined<'a> {
        let finish = if rules.finish == Finish::Unknown { self.finish } else { rules.finish };
        let (rules, end) = (&Rules { finish, ..*rules }, content.text.len());
        let mut reasoning = Joined::default();
        for part in &self.parts {
            if let Part::Reasoning(text) = part {
                reasoning.push(*text);
            }
        }
        let has_reasoned = !reasoning.text().is_empty();
        document.clear();
        let calls = self.has_calls();
        let start =
            begin(Apart { reasoning: has_reasoned, calls }, start, rules, &mut document.pieces);
        if end > 0 {
            scan::parse_more(content, start, rules, document);
        }
        let in_content = document.attempts.len();
        if has_reasoned && rules.calls_in_reasoning {
            reasoning = add_calls_in(reasoning, rules, document);
        }
        let in_texts = document.attempts.len();
        for (index, part) in self.parts.iter().enumerate() {
            let rules = &rules_for_part(rules, index + 1 == self.parts.len());
            match *part {
                Part::Call(call) => call.add_to(document, end, rules),
                Part::EncodedCalls(text) => add_encoded(text, end, rules, &mut reasoning, document),
                Part::Content(_) | Part::Reasoning(_) => {}
            }
        }
        let Document { attempts, pieces, .. } = document;
        attempts[..in_texts].rotate_left(in_content);
        if !has_reasoned && !reasoning.text().is_empty() {
            pieces.list.insert(0, REASONING_APART);
        }
        pieces.is_truncated |= attempts.last().is_some_and(|last| is_cut(last.status(), rules));
        reasoning
    }
}

impl Call<'_> {
    /// Checks the call, and adds it as an attempt whose span is empty, at offset `at`. Its values
    /// need no source.
    #[inline]
    pub fn add_to(self, document: &mut Document, at: usize, rules: &Rules) {
        self.add_repaired(Repairs::empty(), document, at, rules);
    }

    fn add_repaired(self, repairs: Repairs, document: &mut Document, at: usize, rules: &Rules) {
        let tape = &mut document.tape;
        let mut attempt = Attempt {
            name: (!self.name.is_empty()).then(|| tape.push_text(self.name)),
            id: self.id.map(|id| tape.push_text(id)),
            server: self.server.map(|server| tape.push_text(server)),
            span: at..at,
            repairs,
            ..Attempt::default()
        };
        attempt.fault = match arguments::read(self.arguments, rules.finish, &mut attempt, tape) {
            Err(mut fault) if fault.is_syntax() => {
                note_stop(&mut fault, rules.finish);
                Some(fault)
            }
            _ if self.name.is_empty() => Some(Cause::MissingName.at(at)),
            read => read.err().or_else(|| {
                let key = self.stray_argument(rules.tools?)?;
                Some(Cause::StrayArgument(String::from_utf8_lossy(&key).into()).at(at))
            }),
        };
        attempt.judge(tape, "".into(), rules.allowed, rules.tools);
        document.attempts.push(attempt);
    }
}

/// A call that the model itself left open is malformed, not truncated.
fn note_stop(fault: &mut Located, finish: Finish) {
    if fault.cause == Cause::Cut && finish == Finish::Stop {
        fault.cause = Cause::Unfinished;
    }
}

/// Adds the attempts in reasoning that was set apart, and gives the rest of it.
#[cold]
fn add_calls_in<'a>(reasoning: Joined<'a>, rules: &Rules, document: &mut Document) -> Joined<'a> {
    let has_kind = !rules.format.declaration.reasoning.is_empty();
    let start = if has_kind { Start::Reasoning(0) } else { Start::Content };
    let mut rest = Joined::default();
    let added = add_text(reasoning.text(), start, 0, rules, &mut rest, document);
    if added.is_ok() { rest } else { reasoning }
}

/// Parses a text that is not the content. If it has attempts, this adds them at offset `at`, and
/// its prose to `reasoning`. Otherwise it gives the text's pieces.
fn add_text(
    text: Text,
    start: Start,
    at: usize,
    rules: &Rules,
    reasoning: &mut Joined,
    document: &mut Document,
) -> Result<(), Pieces> {
    let mut parsed = Document::default();
    scan::parse(text.into(), start, rules, &mut parsed);
    if parsed.attempts.is_empty() {
        return Err(parsed.pieces);
    }
    for channel in [Channel::Reasoning, Channel::Content] {
        let keep = |range| reasoning.push_copy(text.slice(range));
        with_units!(text, units => parsed.pieces.ranges(channel, units, keep));
    }
    for found in parsed.attempts {
        let [name, arguments, id, server] = [found.name, found.arguments, found.id, found.server]
            .map(|index| Some(document.tape.push_value(parsed.tape.value(index?, text))));
        let (fault, repairs, span) = (found.fault, found.repairs, at..at);
        let plain = Attempt::default();
        document.attempts.push(Attempt {
            name,
            arguments,
            id,
            server,
            fault,
            repairs,
            span,
            ..plain
        });
    }
    Ok(())
}

fn starts_as_json(text: Text) -> bool {
    matches!(with_units!(text, units => Cursor::new(units, 0).peek_past_space()), Some(b'{' | b'['))
}

/// What follows the reasoning that `text` starts with, which is added to `reasoning`.
fn after_reasoning<'t>(text: Text<'t>, pieces: &Pieces, reasoning: &mut Joined) -> Text<'t> {
    let before_content =
        pieces.list.iter().take_while(|it| it.kind != PieceKind::Text(Channel::Content));
    let Some(closer) = before_content.filter(|it| it.kind == PieceKind::ReasoningCloser).last()
    else {
        return text;
    };
    let keep = |range| reasoning.push_copy(text.slice(range));
    with_units!(text, units => pieces.ranges(Channel::Reasoning, units, keep));
    text.slice(closer.end..text.len())
}

/// Adds the calls in their JSON text. Whatever else the text is, it counts as an attempt.
fn add_encoded(
    mut text: Text,
    at: usize,
    rules: &Rules,
    reasoning: &mut Joined,
    document: &mut Document,
) {
    // LLaMA-Factory lets such a turn have reasoning, and markers around its calls.
    if !starts_as_json(text) {
        match add_text(text, Start::Unknown, at, rules, reasoning, document) {
            Ok(()) => return,
            Err(pieces) => text = after_reasoning(text, &pieces, reasoning),
        }
    }
    let mut tape = Tape::default();
    let read = with_units!(text, units => {
        literal::read_all(&mut Cursor::new(units, 0), 0, RepeatedKeys::Checked, &mut tape)
    });
    let (value, repairs) = match read {
        Ok((index, repairs)) => (tape.value(index, text), repairs),
        Err(mut fault) => {
            note_stop(&mut fault, rules.finish);
            return document.attempts.push(Attempt {
                fault: Some(fault),
                span: at..at,
                ..Attempt::default()
            });
        }
    };
    let mut add = |value: Value| {
        if let Ok(call) = read_call(value) {
            return call.add_repaired(repairs, document, at, rules);
        }
        let name = fields(value, ["name"])[0].and_then(Value::text).unwrap_or("".into());
        Call::new(name, Arguments::Absent, None).add_to(document, at, rules);
        let cause = match value.members() {
            None => Cause::Expected("a JSON object"),
            Some(_) if name.is_empty() => Cause::MissingName,
            Some(_) => Cause::FlatArguments,
        };
        document.attempts.last_mut().expect("it was just added").fault = Some(cause.at(at));
    };
    match value.items() {
        Some(items) => items.for_each(add),
        None if value.is_null() => {}
        None => add(value),
    }
}
