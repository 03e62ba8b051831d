//! The drop-in's view of a response: the first call in the most preferred tag.

use std::ops::{ControlFlow, Range};

use crate::attempt::{Attempt, Ending};
use crate::format::{HERMES, Layout};
use crate::grammar::{self, Block, Outcome, Rules};
use crate::repair::Repairs;
use crate::scan::{Channel, Scanner, Sink, Start};
use crate::text::{Cursor, Unit, trim};
use crate::value::Builder;

/// What the drop-in forgives: what the original accepted, or silently got wrong.
const REPAIRS: Repairs = Repairs::PYTHON_LITERAL
    .union(Repairs::CONTROL_CHARACTER)
    .union(Repairs::NON_FINITE_NUMBER)
    .union(Repairs::PARAMETERS_KEY)
    .union(Repairs::ARGUMENTS_STRING)
    .union(Repairs::UNCLOSED_REASONING);

/// The first closed tag of its name.
#[derive(Debug)]
pub struct FirstCall<V> {
    /// The first attempt in it.
    pub attempt: Attempt<V>,
    /// What stands between its opener and its closer, untrimmed.
    pub body: Range<usize>,
}

/// Keeps the first block of one tag.
struct Finder<'t, U, V> {
    text: &'t [U],
    tags: usize,
    first: Option<Attempt<V>>,
    /// How the block ends, and where, as far as it has been read.
    end: (Ending, usize),
    /// Whether there is a reasoning closer further on, once that has been looked up.
    closer_follows: Option<bool>,
}

impl<U: Unit, V> Sink<V> for Finder<'_, U, V> {
    fn text(&mut self, _channel: Channel, _range: Range<usize>) {}

    #[inline]
    fn attempt(&mut self, attempt: Attempt<V>, is_certain: bool) -> ControlFlow<()> {
        if self.first.is_none() && attempt.tags == self.tags {
            self.end = (attempt.ending, attempt.span.end);
            self.first = Some(attempt);
        } else if self.end.0 == Ending::Sibling {
            self.end = (attempt.ending, attempt.span.end);
        }
        let is_read = self.first.is_some() && self.end.0 != Ending::Sibling;
        let (text, end) = (self.text, self.end.1);
        let closer_follows = || Cursor::new(text, end).seek_marker(HERMES.reasoning[0].close[0]);
        if is_read && (is_certain || !*self.closer_follows.get_or_insert_with(closer_follows)) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn retract(&mut self) {
        (self.first, self.end) = (None, (Ending::Open, 0));
    }
}

/// Finds the first call, trying the layout's tags in order of preference.
#[inline]
pub fn first_call<U: Unit, B: Builder>(
    text: &[U],
    layout: &Layout,
    builder: &mut B,
) -> Option<FirstCall<B::Value>> {
    let rules = Rules { allowed: REPAIRS, reads_any_body: true, ..Rules::new(layout) };
    for (index, tags) in layout.calls.iter().enumerate() {
        let mut finder =
            Finder { text, tags: index, first: None, end: (Ending::Open, 0), closer_follows: None };
        if &*tags.open == HERMES.reasoning[0].open {
            // Asked for by name, reasoning is a tag like any other.
            finder.read_reasoning(&rules, builder);
        } else {
            Scanner::new(Start::Unknown).advance(text, true, &rules, builder, &mut finder);
        }
        let Some(attempt) = finder.first else { continue };
        let mut cursor = Cursor::new(text, attempt.span.start);
        cursor.eat(&tags.open);
        let body_start = cursor.at;
        let body_end = match finder.end {
            (Ending::Closer(at), _) => Some(at),
            // Where reading found no closer, any closer makes it a tag with a broken body.
            (_, end) => [end.max(body_start), body_start].into_iter().find_map(|from| {
                cursor.at = from;
                cursor.seek_marker(&tags.close).then_some(cursor.at)
            }),
        };
        if let Some(body_end) = body_end {
            return Some(FirstCall { attempt, body: body_start..body_end });
        }
    }
    None
}

impl<U: Unit, V> Finder<'_, U, V> {
    #[cold]
    fn read_reasoning<B: Builder<Value = V>>(&mut self, rules: &Rules, builder: &mut B) {
        let mut cursor = Cursor::new(self.text, 0);
        if cursor.seek_marker(&rules.layout.calls[self.tags].open) {
            let mut block = Block::new(self.tags, Repairs::empty());
            if let Outcome::Attempt(mut attempt) =
                grammar::read(&mut cursor, &mut block, rules, builder, false)
            {
                attempt.judge(rules.allowed, None);
                self.end = (attempt.ending, attempt.span.end);
                self.first = Some(attempt);
            }
        }
    }
}

impl<V> FirstCall<V> {
    /// The body without white space at its ends.
    pub fn trimmed_body<U: Unit>(&self, text: &[U]) -> Range<usize> {
        trim(text, self.body.clone())
    }
}
