//! What a grammar works with: the rules of a response, and the state of the call being read.

use std::ops::Range;

use crate::document::Attempt;
use crate::fault::{Cause, Fault};
use crate::format::{Form, Format};
use crate::literal::{self, CALL_DEPTH, Dialect, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::{Tape, Value};
use crate::text::{Cursor, Text, Unit};
use crate::tools::{Parameters, Tools};

/// Why a response ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Finish {
    /// That is not known.
    #[default]
    Unknown,
    /// The model, or a stop string, ended it.
    Stop,
    /// It was cut off.
    Length,
}

impl Finish {
    /// What a server means by this `finish_reason`, in OpenAI's, Anthropic's or vLLM's words.
    pub fn named(reason: &str) -> Option<Self> {
        match reason.to_ascii_lowercase().as_str() {
            "stop" | "tool_calls" | "function_call" | "end_turn" | "tool_use" | "stop_sequence" => {
                Some(Self::Stop)
            }
            "length"
            | "content_filter"
            | "max_tokens"
            | "max_output_tokens"
            | "incomplete"
            | "model_context_window_exceeded"
            | "refusal"
            | "abort"
            | "error"
            | "repetition" => Some(Self::Length),
            _ => None,
        }
    }
}

/// What stays the same throughout a response.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    /// The format.
    pub format: &'a Format,
    /// The declared tools, if there are any.
    pub tools: Option<&'a dyn Tools>,
    /// The repairs that may be made.
    pub allowed: Repairs,
    /// Why the response ended.
    pub finish: Finish,
    /// Whether calls inside reasoning count.
    pub calls_in_reasoning: bool,
    /// Whether a body is read as the original module does: a tag may hold any text, the last of
    /// equal keys counts, and keys beside the arguments are passed over.
    pub as_original: bool,
}

impl<'a> Rules<'a> {
    /// Every repair, and no tools.
    #[inline]
    pub fn new(format: &'a Format) -> Self {
        Self {
            format,
            tools: None,
            allowed: Repairs::all(),
            finish: Finish::Unknown,
            calls_in_reasoning: false,
            as_original: false,
        }
    }

    /// Whether there are tools, and one has this name.
    pub fn declares(&self, name: &[u8]) -> bool {
        self.tools.is_some_and(|tools| tools.declares(name))
    }

    /// Whether [`Attempt::judge`] would pass a well-formed call with this name and these repairs.
    #[inline]
    pub fn accepts(&self, name: Text, repairs: Repairs) -> bool {
        self.allowed.contains(repairs) && self.tools.is_none_or(|tools| tools.has(name))
    }

    /// What becomes of a key that is there twice.
    #[inline]
    pub fn repeated_keys(&self) -> RepeatedKeys {
        if self.as_original { RepeatedKeys::Kept } else { RepeatedKeys::Checked }
    }
}

/// One attempt, while it is being read.
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Reading<'r, 't, U> {
    /// Where reading has got to.
    pub cursor: Cursor<'t, U>,
    /// See [`crate::text::Input::as_str`].
    pub as_str: &'t str,
    /// The rules.
    pub rules: &'r Rules<'r>,
    /// The attempt's form.
    pub form: &'r Form,
    /// Takes its values.
    pub tape: &'r mut Tape,
    /// Takes the rest.
    pub attempt: &'r mut Attempt,
    /// What is wrong with an item that could be read to its end.
    pub objection: Option<Fault>,
    /// The argument that the body is given as, if the head says that it is plain text.
    pub text_key: Option<&'r str>,
    /// Where a search for the end of a broken item starts: no string is open there.
    pub resync_from: usize,
    /// Whether it stands in reasoning, where a broken one is only text, whose end does not matter.
    pub is_draft: bool,
    /// Whether the reply has ended before it.
    pub is_past_end: bool,
    /// Whether the text showed that it means to pass arguments.
    pub has_arguments: bool,
    /// Whether the body is in a code fence.
    pub in_fence: bool,
    /// Whether the body lacks nothing but its last brace, at the cursor.
    pub lacks_brace: bool,
}

impl<'r, 't, U: Unit> Reading<'r, 't, U> {
    /// The value at `index` of the tape.
    #[inline]
    pub fn value(&self, index: usize) -> Value<'_> {
        self.tape.value(index, U::view(self.cursor.units))
    }

    /// The tool's name so far.
    pub fn name(&self) -> Text<'_> {
        self.attempt.name_text(self.tape, U::view(self.cursor.units))
    }

    /// Whether that is a declared tool's.
    pub fn is_declared(&self) -> bool {
        self.rules.tools.is_some_and(|tools| tools.has(self.name()))
    }

    /// What the tool's schema says about its arguments.
    pub fn parameters(&self) -> Option<&'r Parameters> {
        let tools = self.rules.tools?;
        self.name().with_utf8(|name| tools.parameters(name))
    }

    /// Makes this part of the text the tool's name.
    #[inline]
    pub(super) fn set_name(&mut self, range: Range<usize>) {
        self.attempt.name = (!range.is_empty()).then(|| self.tape.push_source(range));
    }

    /// A name or key without the quotes around it, which are a repair. A lone quote is a fault.
    #[inline]
    pub(super) fn unquoted(&mut self, label: Range<usize>) -> Result<Range<usize>, Fault> {
        let quote = |unit: Option<&U>| {
            unit.map(|unit| unit.byte()).filter(|byte| matches!(byte, b'"' | b'\''))
        };
        let units = &self.cursor.units[label.clone()];
        match (quote(units.first()), quote(units.last())) {
            (None, None | Some(b'\'')) if !starts_with_other_quote(units) => Ok(label),
            (first @ Some(_), last) if first == last && units.len() > 1 => {
                self.attempt.repairs |= Repairs::DAMAGED_TAG;
                Ok(label.start + 1..label.end - 1)
            }
            _ => Err(Cause::Expected("a name without a stray quote").at(label.start)),
        }
    }

    /// Fails if the tool's name has what is left of a marker in it.
    #[inline]
    pub(super) fn check_name(&self) -> Result<(), Fault> {
        let is_markup = |byte: &u8| matches!(byte, b'[' | b']' | b'|' | b'>');
        if self.name().with_utf8(|name| name.iter().any(is_markup)) && !self.is_declared() {
            return Err(Cause::Expected("a name without markup").at(self.attempt.span.start));
        }
        Ok(())
    }

    /// A reader of literals at the cursor.
    #[inline]
    pub(super) fn literals<'a>(&'a mut self, dialect: Dialect<'a>) -> literal::Reader<'a, 't, U> {
        let keys = self.rules.repeated_keys();
        literal::Reader::new(&mut self.cursor, dialect, keys, &mut self.attempt.repairs, self.tape)
    }

    /// Reads the object at the cursor, which holds the arguments. Its whole members are kept even
    /// if it is broken.
    #[inline(never)]
    pub(super) fn read_arguments(&mut self, dialect: Dialect) -> Result<(), Fault> {
        let (start, index) = (self.cursor.at, self.tape.next_index());
        self.attempt.arguments = Some(index);
        if U::IS_UTF8
            && matches!(dialect, Dialect::Json)
            && let Some(end) =
                literal::read_valid(self.as_str, start, self.rules.repeated_keys(), self.tape)
        {
            (self.cursor.at, self.attempt.arguments_span) = (end, Some(start..end));
            return Ok(());
        }
        let read = self.literals(dialect).value(CALL_DEPTH);
        self.attempt.arguments_span =
            Some(start..if read.is_ok() { self.cursor.at } else { start });
        if self.tape.next_index() == index {
            self.attempt.arguments = None;
        }
        read
    }

    /// Notes that the arguments' text certainly reaches offset `at`.
    #[inline]
    pub(super) fn reach(&mut self, at: usize) {
        if !self.cursor.starved
            && let Some(span) = &mut self.attempt.arguments_span
        {
            span.end = at;
        }
    }
}

#[inline]
fn starts_with_other_quote<U: Unit>(label: &[U]) -> bool {
    label.first().is_some_and(|unit| unit.byte() >= b'`')
        && matches!(U::first_char(label), Some((0x60 | 0x2018 | 0x201C, _)))
}
