//! The default rules: the best pairing, with partial credit.

use super::compare::Fit;
use super::pairing::{self, Edge, Weight};
use super::spellings::Speller;
use super::verdict::{Blame, Pairs, real};
use super::wildcard::{Wildcard, may_be_absent};
use super::{Call, MAX_EXPECTED, Pair, Reason, Truth, Verdict, keys, tokens};
use crate::fault::Status;
use crate::tape::Value;

/// How the given calls, or a call's keys, may differ from the expected ones.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    /// Not at all.
    #[default]
    Exact,
    /// There may be more.
    Superset,
    /// There may be fewer.
    Subset,
}

/// The options of the default rules.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    /// Whether pairs must keep the expected order.
    pub keeps_order: bool,
    /// Whether extra or missing calls pass.
    pub calls: Extent,
    /// The same for a call's own keys. With `None`, arguments are not looked at.
    pub arguments: Option<Extent>,
    /// The greatest difference between numbers that count as equal.
    pub tolerance: f64,
    /// Whether the case and outer white space of strings are ignored.
    pub ignores_case: bool,
}

impl Default for Rules {
    fn default() -> Self {
        let (calls, arguments) = (Extent::Exact, Some(Extent::Exact));
        Self { keeps_order: false, calls, arguments, tolerance: 0.0, ignores_case: false }
    }
}

// A pair's weight is an integer, so that sums are exact and no order of adding changes them. The
// high bits hold its credit. The low bits have a counter for each reason that a pair can have:
// so of pairings with equal credit, one with the same reasons wins however the calls are ordered.
const COUNTER_BITS: u32 = MAX_EXPECTED.ilog2() + 1;
const TIE_BITS: u32 = 5 * COUNTER_BITS;
/// The credit of a whole match.
const FULL_CREDIT: Weight = 1 << 64;

fn edge(attempt: usize, fit: &Fit) -> Edge {
    let reason = fit.difference.as_ref().map_or(Reason::Correct, |difference| difference.reason);
    let counter = match reason {
        Reason::Correct => 4,
        Reason::WrongValue => 3,
        Reason::WrongType => 2,
        Reason::ExtraArgument => 1,
        _ => 0,
    };
    let right = 1 + fit.right as Weight;
    let credit = FULL_CREDIT * right / (right + fit.wrong as Weight);
    Edge { attempt, reason, weight: credit << TIE_BITS | 1 << (counter * COUNTER_BITS) }
}

fn is_call(call: &Call) -> bool {
    call.status == Status::Ok
}

impl Rules {
    pub(super) fn score(&self, truth: &Truth, given: &[Call]) -> Verdict {
        if truth.is_any() {
            let verdict = Verdict::of_any(given, is_call, self.calls);
            let value = if verdict.is_ok() { 1.0 } else { verdict.precision() };
            return Verdict { value, ..verdict };
        }
        let count = truth.len();
        let can_pair =
            |expected: usize, call: &Call| is_call(call) && call.name == truth.name(expected);
        let fit = |expected: usize, call: &Call| match (truth.arguments(expected), call.arguments) {
            (Some(wanted), Some(given))
                if !truth.has_wildcards && tokens::repeats(wanted, given) =>
            {
                Fit::default()
            }
            (wanted, given) => self.fit(wanted, given),
        };
        if let ([call], 1) = (given, count)
            && can_pair(0, call)
        {
            let fit = fit(0, call);
            let verdict = Verdict::of_one(Pair::of(0, 0, fit.difference.as_ref()));
            return if verdict.is_ok() {
                verdict
            } else {
                with_credit(verdict, edge(0, &fit).weight)
            };
        }
        // Most right responses have the calls in the expected order, and need no search.
        if given.len() == count
            && given
                .iter()
                .enumerate()
                .all(|(at, call)| can_pair(at, call) && fit(at, call).wrong == 0)
        {
            return Verdict::in_order(count);
        }
        self.search(count, given, &|expected, attempt| {
            can_pair(expected, &given[attempt])
                .then(|| edge(attempt, &fit(expected, &given[attempt])))
        })
    }

    fn search(&self, count: usize, given: &[Call], weigh: pairing::Weigh) -> Verdict {
        let attempts = given.len();
        let blame_for = |pairs: &Pairs| Blame::of(pairs, given, count, is_call, self.calls);
        let mut best = pairing::in_any_order(count, attempts, weigh);
        let mut blame = blame_for(&best.pairs);
        if self.keeps_order {
            let free = std::mem::replace(&mut best, pairing::in_order(count, attempts, weigh));
            if blame == Blame::NONE && best.matches < free.matches {
                let is_early = |two: &&[Pair]| two[1].attempt < two[0].attempt;
                let swapped = free.pairs.windows(2).find(is_early).expect("or they were in order");
                blame = Blame { reason: Reason::WrongOrder, ..Blame::on(&swapped[1]) };
            }
        }
        let verdict =
            Verdict { matches: best.matches, ..Verdict::of(best.pairs, attempts, count, blame) };
        if verdict.is_ok() { verdict } else { with_credit(verdict, best.weight) }
    }
}

/// Spells the arguments of the call number `expected`, as the strictest rules pass them.
pub(super) fn spell(truth: &Truth, expected: usize, speller: &mut Speller) -> Option<()> {
    fn wildcard(value: Value<'_>) -> Option<Wildcard<'_>> {
        Wildcard::of(&value.members()?)
    }
    let arguments = truth.arguments(expected);
    arguments.and_then(wildcard).is_none().then_some(())?;
    keys::members(arguments).try_for_each(|(key, wanted)| {
        let passes = |value: Value| Rules::default().compare(wanted, value).is_ok();
        let is_needed = !may_be_absent(wanted);
        match wildcard(wanted) {
            Some(Wildcard::OneOf { values, .. }) => speller.member(key, is_needed, values, passes),
            _ => speller.member(key, is_needed, std::iter::once(wanted), passes),
        }
    })
}

/// Gives a response that is not right the partial credit for pairs of this `weight`.
#[expect(clippy::cast_precision_loss, reason = "the sum is rounded once, here")]
fn with_credit(verdict: Verdict, weight: Weight) -> Verdict {
    let credit = (weight >> TIE_BITS) as f64 / FULL_CREDIT as f64;
    let value = credit / real(verdict.attempts.max(verdict.expected));
    Verdict { value: value.min(1.0_f64.next_down()), ..verdict }
}
