//! The drop-in's view of a response: the first call in the most preferred tag.

use std::ops::{ControlFlow, Range};

use crate::attempt::{Attempt, Ending};
use crate::format::{HERMES, Layout};
use crate::grammar::{self, Block, Rules};
use crate::repair::Repairs;
use crate::scan::{Channel, Scanner, Sink, Start};
use crate::text::{Cursor, Unit, trim};
use crate::value::{Arena, Builder};

/// What the drop-in forgives: what the original accepted, or silently got wrong.
const REPAIRS: Repairs = Repairs::PYTHON_LITERAL
    .union(Repairs::CONTROL_CHARACTER)
    .union(Repairs::NON_FINITE_NUMBER)
    .union(Repairs::PARAMETERS_KEY)
    .union(Repairs::ARGUMENTS_STRING)
    .union(Repairs::UNCLOSED_REASONING)
    .union(Repairs::EXTRA_KEYS);

/// Follows the first block of one tag.
struct Finder<'t, U, F, R> {
    text: &'t [U],
    tags: usize,
    /// Takes what is wanted from the block's first attempt.
    keep: F,
    /// Where the block starts, and what was kept.
    first: Option<(usize, R)>,
    /// How the block ends, and where, as far as it has been read.
    end: (Ending, usize),
    /// Whether there is a reasoning closer further on, once that has been looked up.
    closer_follows: Option<bool>,
}

impl<U: Unit, B: Builder, R, F: Fn(&mut Attempt<B::Value>, &mut B) -> R> Sink<B>
    for Finder<'_, U, F, R>
{
    fn text(&mut self, _channel: Channel, _range: Range<usize>) {}

    #[inline(always)]
    fn attempt(
        &mut self,
        attempt: &mut Attempt<B::Value>,
        builder: &mut B,
        is_certain: bool,
    ) -> ControlFlow<()> {
        if self.first.is_none() && attempt.tags == self.tags {
            self.end = (attempt.ending, attempt.span.end);
            self.first = Some((attempt.span.start, (self.keep)(attempt, builder)));
        } else if self.end.0 == Ending::Sibling {
            self.end = (attempt.ending, attempt.span.end);
        }
        let is_read = self.first.is_some() && self.end.0 != Ending::Sibling;
        let rest = &self.text[self.end.1..];
        let closer_follows = || contains(rest, HERMES.reasoning[0].close[0]);
        if is_read && (is_certain || !*self.closer_follows.get_or_insert_with(closer_follows)) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn retract(&mut self) {
        (self.first, self.end) = (None, (Ending::Open, 0));
    }
}

#[inline(always)]
fn contains<U: Unit>(text: &[U], marker: &str) -> bool {
    !text.is_empty() && Cursor::new(text, 0).seek_marker(marker)
}

/// Where the body of the first closed tag is, without the white space at its ends.
#[inline]
pub fn first_body<U: Unit>(text: &[U], layout: &Layout) -> Option<Range<usize>> {
    let rules = Rules { skips_bodies: true, ..rules(layout) };
    find(text, &rules, &mut Arena::default(), |_, _| ()).map(|((), body)| trim(text, body))
}

/// What `keep` takes from the first attempt in the first closed tag, and where that tag's body is.
#[inline(always)]
pub fn first_call<U: Unit, B: Builder, R>(
    text: &[U],
    layout: &Layout,
    builder: &mut B,
    keep: impl Fn(&mut Attempt<B::Value>, &mut B) -> R + Copy,
) -> Option<(R, Range<usize>)> {
    find(text, &rules(layout), builder, keep)
}

#[inline(always)]
fn rules(layout: &Layout) -> Rules<'_> {
    Rules { allowed: REPAIRS, reads_any_body: true, ..Rules::new(layout) }
}

/// Tries the layout's tags in order of preference.
#[inline(always)]
fn find<U: Unit, B: Builder, R>(
    text: &[U],
    rules: &Rules,
    builder: &mut B,
    keep: impl Fn(&mut Attempt<B::Value>, &mut B) -> R + Copy,
) -> Option<(R, Range<usize>)> {
    for (index, tags) in rules.layout.calls.iter().enumerate() {
        // With no closer there is nothing to read. Where there is one, it mostly ends the text.
        let ends_with_closer = Cursor::new(text, text.len()).follows(&tags.close);
        if !ends_with_closer && !contains(text, &tags.close) {
            continue;
        }
        let (first, end) = (None, (Ending::Open, 0));
        let mut finder = Finder { text, tags: index, keep, first, end, closer_follows: None };
        if &*tags.open == HERMES.reasoning[0].open {
            read_first_tag(text, index, rules, builder, &mut finder);
        } else {
            Scanner::new(Start::Unknown).advance(text, true, rules, builder, &mut finder);
        }
        let Some((start, kept)) = finder.first else { continue };
        let body_start = start
            + if U::IS_UTF8 || tags.open.is_ascii() {
                tags.open.len()
            } else {
                tags.open.chars().count()
            };
        let body_end = match finder.end {
            (Ending::Closer(at), _) => Some(at),
            // Where reading found no closer, any closer makes it a tag with a broken body.
            (_, end) => [end.max(body_start), body_start].into_iter().find_map(|from| {
                let mut cursor = Cursor::new(text, from);
                cursor.seek_marker(&tags.close).then_some(cursor.at)
            }),
        };
        if let Some(body_end) = body_end {
            return Some((kept, body_start..body_end));
        }
    }
    None
}

/// Reads the first tag wherever it stands. Asked for by name, reasoning is a tag like any other.
#[cold]
fn read_first_tag<U: Unit, B: Builder>(
    text: &[U],
    tags: usize,
    rules: &Rules,
    builder: &mut B,
    finder: &mut impl Sink<B>,
) {
    let mut cursor = Cursor::new(text, 0);
    if cursor.seek_marker(&rules.layout.calls[tags].open) {
        let (block, attempt) = (&mut Block::new(tags, Repairs::empty()), &mut Attempt::blank());
        grammar::read(&mut cursor, block, rules, builder, false, attempt);
        attempt.judge(rules.allowed, None);
        let _ = finder.attempt(attempt, builder, true);
    }
}
