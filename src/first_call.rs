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

/// What a caller takes from the first attempt.
pub trait Keep<B: Builder> {
    /// Takes it.
    fn keep(attempt: &mut Attempt<B::Value>, builder: &mut B) -> Self;
}

impl<B: Builder> Keep<B> for () {
    fn keep(_attempt: &mut Attempt<B::Value>, _builder: &mut B) {}
}

/// Follows the first block of one tag.
struct Finder<'t, U, K> {
    text: &'t [U],
    tags: usize,
    kept: Option<K>,
    /// Where the block stands, as far as it has been read.
    span: Range<usize>,
    /// The start of its closer.
    closer: Option<usize>,
    /// Whether it has a further attempt.
    continues: bool,
    /// Whether there is a reasoning closer further on, once that has been looked up.
    closer_follows: Option<bool>,
}

impl<U: Unit, B: Builder, K: Keep<B>> Sink<B> for Finder<'_, U, K> {
    fn text(&mut self, _channel: Channel, _range: Range<usize>) {}

    #[inline(always)]
    fn attempt(
        &mut self,
        attempt: &mut Attempt<B::Value>,
        builder: &mut B,
        is_certain: bool,
    ) -> ControlFlow<()> {
        if self.kept.is_none() && attempt.tags == self.tags {
            (self.span.start, self.continues) = (attempt.span.start, true);
            self.kept = Some(K::keep(attempt, builder));
        }
        if self.continues {
            (self.span.end, self.continues) = (attempt.span.end, attempt.ending == Ending::Sibling);
            self.closer = if let Ending::Closer(at) = attempt.ending { Some(at) } else { None };
        }
        let is_read = self.kept.is_some() && !self.continues;
        let closer_follows = || contains(self.text, self.span.end, HERMES.reasoning[0].close[0]);
        if is_read && (is_certain || !*self.closer_follows.get_or_insert_with(closer_follows)) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn retract(&mut self) {
        (self.kept, self.continues) = (None, false);
    }
}

/// Whether `marker` is in `text` from offset `from` on.
#[inline(always)]
fn contains<U: Unit>(text: &[U], from: usize, marker: &str) -> bool {
    from < text.len() && Cursor::new(text, from).seek_marker(marker)
}

/// Where the body of the first closed tag is, without the white space at its ends.
#[inline]
pub fn first_body<U: Unit>(text: &[U], layout: &Layout) -> Option<Range<usize>> {
    let rules = Rules { skips_bodies: true, ..rules(layout) };
    find(text, &rules, &mut Arena::default()).map(|((), body)| trim(text, body))
}

/// What is kept of the first attempt in the first closed tag, and where that tag's body is.
#[inline(always)]
pub fn first_call<U: Unit, B: Builder, K: Keep<B>>(
    text: &[U],
    layout: &Layout,
    builder: &mut B,
) -> Option<(K, Range<usize>)> {
    find(text, &rules(layout), builder)
}

#[inline(always)]
fn rules(layout: &Layout) -> Rules<'_> {
    Rules { allowed: REPAIRS, reads_any_body: true, ..Rules::new(layout) }
}

/// Tries the layout's tags in order of preference.
#[inline(always)]
fn find<U: Unit, B: Builder, K: Keep<B>>(
    text: &[U],
    rules: &Rules,
    builder: &mut B,
) -> Option<(K, Range<usize>)> {
    for (index, tags) in rules.layout.calls.iter().enumerate() {
        // With no closer there is nothing to read. Where there is one, it mostly ends the text.
        let ends_with_closer = Cursor::new(text, text.len()).follows(&tags.close);
        if !ends_with_closer && !contains(text, 0, &tags.close) {
            continue;
        }
        let mut finder = Finder {
            text,
            tags: index,
            kept: None,
            span: 0..0,
            closer: None,
            continues: false,
            closer_follows: None,
        };
        if &*tags.open == HERMES.reasoning[0].open {
            read_first_tag(text, index, rules, builder, &mut finder);
        } else {
            Scanner::new(Start::Unknown).advance(text, true, rules, builder, &mut finder);
        }
        let Some(kept) = finder.kept else { continue };
        let body_start = finder.span.start + tags.opener_length::<U>();
        // Where reading found no closer, any closer makes it a tag with a broken body.
        let body_end = finder.closer.or_else(|| {
            [finder.span.end.max(body_start), body_start].into_iter().find_map(|from| {
                let mut cursor = Cursor::new(text, from);
                cursor.seek_marker(&tags.close).then_some(cursor.at)
            })
        });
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
