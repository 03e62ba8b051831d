//! Formats: declared as data, and compiled once into what the scanner and the grammars look for.
//!
//! [`declaration`] explains the words *marker*, *form*, *head* and *body*. Built-in formats, users'
//! own, the drop-in's tags and `auto` all go through [`Format::compile`]; `auto` is merely compiled
//! from many declarations at once.

mod body;
mod check;
mod compile;
pub mod declaration;
mod form;
mod roles;

use std::sync::OnceLock;

pub use body::{ArgumentsBody, Body, ElementsBody, JsonBody, Markup, Tag, TaggedBody};
pub use form::{Field, Form, Head, MessageHead, Part};
pub use roles::{Meaning, Role, TurnRole, is_plain_tag};

use crate::text::{Marker, MarkerSet};
use declaration::Declaration;

/// A compiled format.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Format {
    /// What it was compiled from. That of `auto` has only a name.
    pub declaration: Declaration,
    /// The declarations that it reads: for `auto` many, and otherwise just its own.
    pub members: Vec<Declaration>,
    /// Every way to write a call: first the declared ones, then those that repairs allow.
    pub forms: Vec<Form>,
    /// The markers that count anywhere.
    pub markers: MarkerSet<Meaning>,
    /// Those, and what shows a damaged call in the content.
    pub content_markers: MarkerSet<Meaning>,
    /// What is looked for between two of the model's turns.
    pub turn_markers: MarkerSet<TurnRole>,
    /// The tokens that start or end a turn.
    pub turn_tokens: MarkerSet<Meaning>,
    /// The kinds of reasoning block.
    pub reasoning: Vec<ReasoningKind>,
    /// The closers of the kinds of tool response.
    pub response_closers: Vec<Marker>,
    /// Markup that counts only at the start of the reply.
    pub ignored_at_start: Vec<Marker>,
    /// The forms that are tried, with no marker to go by, where a call is expected.
    pub unmarked: Vec<usize>,
    /// The forms that are tried there without their opener.
    pub recoverable: Vec<usize>,
    /// The form of a JSON call directly inside a section of tagged calls.
    pub json_in_section: Option<usize>,
    /// Whether any of the last four has it look for calls that no marker announces.
    pub guesses: bool,
    /// Whether what it looks for then can start with `<`.
    pub guesses_at_tags: bool,
    /// The opener and closer of the first kind of reasoning, if they can mean nothing else.
    pub usual_reasoning: Option<[Marker; 2]>,
    /// Whether the first form is just a JSON object between two markers that always count.
    pub has_usual_calls: bool,
    /// Whether every call starts with a marker or, if that is lost, with a bracket.
    pub has_usual_prose: bool,
    /// The same format for a conversation whose special tokens were stripped.
    stripped: OnceLock<Option<Box<Format>>>,
}

/// What the scanner needs to know about a kind of reasoning block.
#[derive(Clone, Copy, Debug)]
pub struct ReasoningKind {
    /// Whether a closer that comes before any opener shows that the prompt opened the block.
    pub may_open_in_prompt: bool,
    /// Whether the opener of a call closes it.
    pub ends_at_call: bool,
}

/// How much of damaged text a format looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Lost, misspelled and stray markers too.
    Damage,
    /// Only the markers as they are declared, as the drop-in must.
    Exact,
}

impl Format {
    /// The public name.
    pub fn name(&self) -> &str {
        &self.declaration.name
    }

    /// The declaration that a form is from.
    pub fn owner(&self, form: usize) -> &Declaration {
        &self.members[self.forms[form].owner]
    }
}
