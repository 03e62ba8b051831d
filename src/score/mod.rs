//! Scores a response's calls against the expected ones. Nothing here needs Python.
//!
//! The *given* calls are the attempts of one response. The [`Truth`] holds the *expected* calls,
//! read and checked once. A [`Method`] is a way to judge: the default [`Rules`] with their options,
//! or a *preset* that repeats another project's scorer. It *pairs* given calls with expected ones,
//! and gives a [`Verdict`], which is only numbers and a [`Reason`]. Where the response went wrong
//! is worked out when someone asks, as a [`Mistake`].

mod bad_truth;
mod bfcl;
mod compare;
mod difference;
mod greedy;
mod keys;
mod mistake;
mod pairing;
mod python_equality;
mod read;
mod reason;
mod rules;
mod scalars;
mod shorten;
mod silence;
mod spellings;
mod table;
mod tokens;
mod toolrl;
mod truth;
mod verdict;
mod wildcard;

pub use bad_truth::{BadTruth, MAX_EXPECTED};
pub use bfcl::{Data, Field};
pub use mistake::{Mistake, Step};
pub use read::{Reader, describe, read_value};
pub use reason::Reason;
pub use rules::{Extent, Rules};
pub use spellings::Spellings;
pub use table::Table;
pub use truth::Truth;
pub use verdict::{Pair, Verdict};
pub use wildcard::ANY_KEY;

use smallvec::SmallVec;

use crate::document::{Attempt, Document};
use crate::fault::Status;
use crate::format::{Form, Format};
use crate::tape::{Tape, Value};
use crate::text::Text;
use difference::Difference;
use spellings::Speller;

/// An attempt of a response, or an expected call.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The tool's name.
    pub name: Text<'a>,
    /// A map with no key twice. `None` stands for an empty one.
    pub arguments: Option<Value<'a>>,
    /// Whether it is a call, or why not.
    pub status: Status,
}

impl<'a> Call<'a> {
    /// An attempt, whose values are on `tape` and may point into `source`.
    #[inline]
    pub fn of(attempt: &Attempt, tape: &'a Tape, source: Text<'a>) -> Self {
        let arguments = attempt.arguments.map(|index| tape.value(index, source));
        Self { name: attempt.name_text(tape, source), arguments, status: attempt.status() }
    }

    /// Every attempt of a document that was read from `source`.
    #[inline(always)]
    pub fn all(document: &'a Document, source: Text<'a>) -> SmallVec<Self, 4> {
        let mut calls = SmallVec::new();
        for attempt in &document.attempts {
            calls.push(Self::of(attempt, &document.tape, source));
        }
        calls
    }

    /// Whether a scorer that knows no list of tools would take it for a call.
    fn is_readable(&self) -> bool {
        matches!(self.status, Status::Ok | Status::UnknownTool | Status::SchemaError)
    }
}

/// A way to judge responses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// The default rules.
    Rules(Rules),
    /// The checker of the Berkeley Function Calling Leaderboard, for its Python categories.
    Bfcl {
        /// Whether the model was shown `a.b` as `a_b`.
        underscores: bool,
    },
    /// ToolRL's reward for correctness.
    ToolRl,
}

impl Method {
    /// Whether responses in `format` are parsed with their tools. A preset's original checks
    /// nothing as it decodes, so then tools only serve to give raw values their types.
    pub fn parses_with_tools(&self, format: &Format) -> bool {
        // Text that is only what no other form fits, as Llama's code, is of no other type.
        let has_types_to_give = |it: &Form| {
            it.body.has_tagged_values() || (it.body.is_raw() && it.is_first_with_opener)
        };
        matches!(self, Self::Rules(_)) || format.forms.iter().any(has_types_to_give)
    }

    /// Judges `given`. `truth` must have been read for this method.
    pub fn score(&self, truth: &Truth, given: &[Call]) -> Verdict {
        match self {
            Self::Rules(rules) => rules.score(truth, given),
            Self::Bfcl { .. } => bfcl::score(truth, given),
            Self::ToolRl => toolrl::score(truth, given),
        }
    }

    /// The right ways to write the calls of `truth`, if they can be listed. Those of the default
    /// rules hold for all of their options.
    pub fn spell(&self, truth: &Truth) -> Option<Spellings> {
        let spell_arguments = match self {
            Self::Rules(_) if !truth.is_any() => rules::spell,
            Self::Bfcl { .. } if !truth.is_any() => bfcl::spell,
            _ => return None,
        };
        let mut speller = Speller::new();
        for at in 0..truth.len() {
            speller.call(truth.name(at))?;
            spell_arguments(truth, at, &mut speller)?;
        }
        Some(speller.finish())
    }

    /// What is wrong, if anything. `verdict` is what [`Self::score`] gave for `truth`, and
    /// `attempt` gives one of the calls that it was given. Only [`Verdict::attempt`] is asked for.
    pub fn explain<'a>(
        &self,
        verdict: &Verdict,
        truth: &'a Truth,
        attempt: impl FnOnce(usize) -> Call<'a>,
    ) -> Option<Mistake<'a>> {
        let difference = |expected: usize, call: &Call<'a>| -> Option<Difference> {
            let arguments = truth.arguments(expected);
            match self {
                Self::Rules(rules) => rules.fit(arguments, call.arguments).difference,
                Self::Bfcl { .. } => bfcl::check(truth, expected, call.arguments).err(),
                Self::ToolRl => toolrl::fit(arguments, call.arguments).1,
            }
        };
        (!verdict.is_ok()).then(|| Mistake::new(verdict, truth, attempt, difference))
    }

    /// The same in words. It is empty if nothing is wrong.
    #[inline(never)]
    pub fn message<'a>(
        &self,
        verdict: &Verdict,
        truth: &'a Truth,
        attempt: impl FnOnce(usize) -> Call<'a>,
    ) -> String {
        self.explain(verdict, truth, attempt).map_or_default(|it| it.message())
    }
}
