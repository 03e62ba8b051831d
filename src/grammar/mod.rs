//! Reads one attempt at a time: the item itself, by its grammar, and then how it ends.
//!
//! A *block* is what one opener starts. It usually holds one item, but may hold a list.

mod ending;
mod harmony;
mod header;
mod object;
mod python_call;
mod raw_value;
mod seen_keys;
mod skim;
mod tag_head;
mod tagged;
mod value_end;

use std::ops::Range;

pub use skim::{Skim, Token};

use crate::attempt::{Attempt, Ending};
use crate::fault::{Cause, Fault};
use crate::format::{CallTags, Grammar, Layout, Reasoning, Role};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};
use crate::tools::Tools;
use crate::value::{Assembler, Builder};

const FENCE: &str = "```";

/// What stays the same throughout a response.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    /// The format's markers.
    pub layout: &'a Layout,
    /// The declared tools, if there are any.
    pub tools: Option<&'a dyn Tools>,
    /// The repairs that may be made.
    pub allowed: Repairs,
    /// Whether a tag may hold any text, so that a closed one is complete even if it is no call.
    pub reads_any_body: bool,
    /// Whether only the extent of a body is wanted, not what it says.
    pub skips_bodies: bool,
    /// Whether [`Attempt::arguments_span`] is wanted, which `serde_json` cannot give.
    pub locates_arguments: bool,
}

impl<'a> Rules<'a> {
    /// Every repair, and no tools.
    pub fn new(layout: &'a Layout) -> Self {
        Self {
            layout,
            tools: None,
            allowed: Repairs::all(),
            reads_any_body: false,
            skips_bodies: false,
            locates_arguments: false,
        }
    }

    fn declares(&self, name: &[u8]) -> bool {
        self.tools.is_some_and(|tools| tools.declares(name))
    }
}

/// The state of a block between its items.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Which of the layout's call tags it is in.
    pub tags: usize,
    /// Repairs that every item needs.
    pub repairs: Repairs,
    /// Whether the opener is still to be read.
    pub is_new: bool,
    in_list: bool,
    in_fence: bool,
}

impl Block {
    /// A block whose opener comes next.
    pub fn new(tags: usize, repairs: Repairs) -> Self {
        Self { tags, repairs, is_new: true, in_list: false, in_fence: false }
    }
}

/// What an opener turned out to start.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    /// An attempt. The cursor is where scanning goes on.
    Attempt,
    /// Ordinary text. The cursor is as far as it was read.
    Text,
    /// A whole value that is no call, and ends at the cursor. Markers in its strings are data.
    Answer,
    /// The header of a message of content, which ends at the cursor.
    ContentHeader,
    /// The header of a message of reasoning, which ends at the cursor.
    ReasoningHeader(&'static Reasoning),
}

/// Reads one attempt. Each grammar adds its methods in a file of its own.
struct Reader<'r, 't, U, B: Builder> {
    cursor: &'r mut Cursor<'t, U>,
    rules: &'r Rules<'r>,
    tags: &'r CallTags,
    block: &'r mut Block,
    call: Assembler<'r, B>,
    /// Inside reasoning, where a broken attempt is only text and its end does not matter.
    is_draft: bool,
    /// Where a search for the end of a broken item starts: no string is open there.
    resync_from: usize,
}

/// Whether the text at the cursor starts the way that a call in `tags` does.
#[inline(never)]
pub fn fits<U: Unit>(cursor: &mut Cursor<U>, tags: &CallTags) -> bool {
    cursor.look(|ahead| {
        if !tags.grammar_reads_opener {
            if !ahead.eat(&tags.open) {
                return false;
            }
            ahead.skip_space();
        }
        match tags.frame.grammar {
            Grammar::Object | Grammar::Python => {
                let in_fence = eat_fence(ahead);
                let in_list = ahead.eat_byte(b'[');
                ahead.skip_space();
                // A fenced `f(x=1)` is far more often sample code than a call.
                let is_code = in_fence && !in_list && matches!(tags.frame.grammar, Grammar::Python);
                !is_code && starts_item(ahead, tags.frame.grammar)
            }
            Grammar::Header(header) => header::read_name(ahead, header, &tags.close).is_ok(),
            Grammar::Tagged(tagged) => tag_head::sees_call(ahead, tagged),
            Grammar::Harmony => !tags.open.is_empty() || ahead.sees("to=functions."),
        }
    })
}

/// Steps over the start of a code fence, its language included.
#[inline(always)]
fn eat_fence<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    if cursor.peek() != Some(b'`') || !cursor.eat(FENCE) {
        return false;
    }
    cursor.label(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    cursor.skip_space();
    true
}

/// Whether another item of a block starts at the cursor.
#[inline(always)]
fn starts_item<U: Unit>(cursor: &mut Cursor<U>, grammar: Grammar) -> bool {
    match grammar {
        Grammar::Object => cursor.peek() == Some(b'{'),
        Grammar::Python => cursor.look(python_call::read_name).is_some(),
        Grammar::Tagged(tagged) => cursor.sees(tagged.call.open),
        Grammar::Header(_) | Grammar::Harmony => false,
    }
}

/// Steps over a block whose closer is the last marker that means anything, and gives the start of
/// that closer. Whatever the body says, it can end nowhere else.
fn eat_last_block<U: Unit>(
    cursor: &mut Cursor<U>,
    tags: &CallTags,
    layout: &Layout,
) -> Option<usize> {
    let mut ahead = Cursor::new(cursor.units, cursor.at + 1);
    let (closer, _) = layout.next_marker(&mut ahead).filter(|(_, next)| next.text == tags.close)?;
    let end = ahead.at;
    let mut later = std::iter::from_fn(|| layout.next_marker(&mut ahead));
    later.all(|(_, marker)| matches!(marker.role, Role::Turn)).then_some(())?;
    cursor.at = end;
    Some(closer)
}

/// Reads the next attempt of `block`, which starts at the cursor, into a blank `attempt`.
#[inline(never)]
pub fn read<U: Unit, B: Builder>(
    cursor: &mut Cursor<U>,
    block: &mut Block,
    rules: &Rules,
    builder: &mut B,
    is_draft: bool,
    attempt: &mut Attempt<B::Value>,
) -> Outcome {
    let (tags, resync_from) = (&rules.layout.calls[block.tags], cursor.at);
    if rules.skips_bodies
        && block.is_new
        && let Some(closer) = eat_last_block(cursor, tags, rules.layout)
    {
        (attempt.span, attempt.ending, attempt.tags) =
            (resync_from..cursor.at, Ending::Closer(closer), block.tags);
        return Outcome::Attempt;
    }
    let call = Assembler::new(builder, attempt);
    Reader { cursor, rules, tags, block, call, is_draft, resync_from }.attempt()
}

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    #[inline(always)]
    fn attempt(&mut self) -> Outcome {
        let start = self.cursor.at;
        let is_first = std::mem::take(&mut self.block.is_new);
        if is_first {
            self.open_block();
        }
        let item_start = self.cursor.at;
        self.resync_from = item_start;
        let read = match self.tags.frame.grammar {
            Grammar::Object => self.object(),
            Grammar::Header(header) => self.header(header),
            Grammar::Tagged(tagged) => self.tagged(tagged),
            Grammar::Python => self.python_call(),
            Grammar::Harmony => match self.harmony() {
                Ok(read) => read,
                Err(other_message) => return other_message,
            },
        };
        let arguments = self.call.take_arguments();
        // Nearly every call is marked, whole, named, alone and closed.
        if let (Ok(()), Ok(_)) = (&read, &arguments)
            && !self.tags.open.is_empty()
            && !self.call.attempt.name.is_empty()
            && let Some(closer) = self.eat_usual_closer()
        {
            self.record(start..self.cursor.at, Ending::Closer(closer), arguments.ok().flatten());
            return Outcome::Attempt;
        }
        let is_guess = is_first && self.tags.open.is_empty();
        self.conclude(start, is_guess.then_some(item_start), read, arguments)
    }

    /// Ends any attempt. `guess` is the start of an item that no marker announced.
    #[inline(never)]
    fn conclude(
        &mut self,
        start: usize,
        guess: Option<usize>,
        read: Result<(), Fault>,
        arguments: Result<Option<B::Value>, Cause>,
    ) -> Outcome {
        let (arguments, unusable) = match arguments {
            Ok(arguments) => (arguments, None),
            Err(cause) => (None, Some(cause)),
        };
        if guess.is_some_and(|at| !self.is_meant_as_call(at, read.is_ok(), unusable.as_ref())) {
            return if read.is_ok() { Outcome::Answer } else { Outcome::Text };
        }
        let mut fault = read.err();
        let Some((end, ending)) = self.end(&mut fault, guess.is_some()) else {
            return Outcome::Text;
        };
        let nameless = self.call.attempt.name.is_empty().then_some(Cause::MissingName);
        self.call.attempt.fault = fault.or(nameless.or(unusable).map(|cause| cause.at(start)));
        self.record(start..end, ending, arguments);
        Outcome::Attempt
    }

    #[inline(always)]
    fn record(&mut self, span: Range<usize>, ending: Ending, arguments: Option<B::Value>) {
        let attempt = &mut *self.call.attempt;
        let deviations = attempt.repairs | self.block.repairs;
        attempt.customs = deviations & self.tags.frame.customs;
        attempt.repairs = deviations.difference(attempt.customs);
        (attempt.span, attempt.ending, attempt.tags) = (span, ending, self.block.tags);
        attempt.arguments = arguments;
    }

    /// Steps over the opener, and the fence and bracket that may follow it.
    #[inline(always)]
    fn open_block(&mut self) {
        if !self.tags.grammar_reads_opener {
            // The scanner has matched it.
            self.cursor.at += self.tags.opener_length::<U>();
            self.cursor.skip_space();
        }
        match self.tags.frame.grammar {
            Grammar::Object if self.cursor.peek() == Some(b'{') => {}
            grammar @ (Grammar::Object | Grammar::Python) => self.open_brackets(grammar),
            _ => {}
        }
    }

    #[inline(never)]
    fn open_brackets(&mut self, grammar: Grammar) {
        self.open_fence();
        let bracket = self.cursor.at;
        if self.cursor.eat_byte(b'[') {
            self.cursor.skip_space();
            self.block.in_list = starts_item(self.cursor, grammar) || self.cursor.starved;
            if self.block.in_list {
                self.block.repairs |= Repairs::SEVERAL_CALLS;
            } else {
                self.cursor.at = bracket;
            }
        } else if let Grammar::Python = grammar {
            self.block.repairs |= Repairs::MISSING_WRAPPER;
        }
    }

    #[inline(always)]
    fn open_fence(&mut self) {
        if eat_fence(self.cursor) {
            self.block.in_fence = true;
            self.block.repairs |= Repairs::CODE_FENCE;
        }
    }

    /// With no marker to go by: whether this is a call, rather than prose or a JSON answer.
    fn is_meant_as_call(
        &self,
        item_start: usize,
        is_whole: bool,
        unusable: Option<&Cause>,
    ) -> bool {
        let name = &self.call.attempt.name;
        if name.is_empty() {
            return false;
        }
        self.rules.declares(name)
            || match self.tags.frame.grammar {
                Grammar::Object => self.call.has_arguments && unusable != Some(&Cause::NotAnObject),
                Grammar::Python => {
                    // `[Note (see below)]` is prose, but `[note(below)]` is a broken call.
                    let head = &self.cursor.units[item_start..self.resync_from];
                    let is_tight = head.last().is_some_and(|unit| unit.byte() != b' ');
                    is_whole || self.call.has_arguments || (self.block.in_list && is_tight)
                }
                _ => true,
            }
    }
}
