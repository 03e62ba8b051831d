//! What scoring gives, and which of a response's faults is named as the reason.

use smallvec::SmallVec;

use super::difference::Difference;
use super::{Call, Extent, Reason};

/// A given and an expected call of the same name, which are judged together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The index among the response's attempts.
    pub attempt: usize,
    /// The index among the expected calls.
    pub expected: usize,
    /// What is wrong with the arguments. A *whole* match has [`Reason::Correct`].
    pub reason: Reason,
}

impl Pair {
    #[inline]
    pub(super) fn of(attempt: usize, expected: usize, difference: Option<&Difference>) -> Self {
        Self { attempt, expected, reason: difference.map_or(Reason::Correct, |it| it.reason) }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.reason == Reason::Correct
    }
}

/// Pairs, in the order of the expected calls.
pub type Pairs = SmallVec<Pair, 3>;

/// A reason, and the calls that it is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Blame {
    pub reason: Reason,
    pub attempt: Option<usize>,
    pub expected: Option<usize>,
}

/// The score of one response.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// The reward: from 0 to 1, unless a preset has another range.
    pub value: f64,
    /// The pairs that `value` comes from.
    pub pairs: Pairs,
    pub(super) blame: Blame,
    pub(super) matches: usize,
    pub(super) attempts: usize,
    pub(super) expected: usize,
}

impl Verdict {
    /// The verdict that follows from `pairs`: 1 or 0, with their whole matches.
    #[inline]
    pub(super) fn of(pairs: Pairs, attempts: usize, expected: usize, blame: Blame) -> Self {
        let value = f64::from(blame.reason == Reason::Correct);
        let matches = pairs.iter().filter(|pair| pair.is_whole()).count();
        Self { value, pairs, blame, matches, attempts, expected }
    }

    /// A verdict that was stored without its counts. `pairs` are attempts and expected calls.
    pub fn given(value: f64, reason: Reason, pairs: &[(usize, usize)]) -> Self {
        let pairs = pairs.iter().map(|&(attempt, expected)| Pair { attempt, expected, reason });
        Self { value, ..Self::of(pairs.collect(), 0, 0, Blame { reason, ..Blame::NONE }) }
    }

    /// The verdict where each side has one call, and they are this pair. Most responses are so.
    #[inline]
    pub(super) fn of_one(pair: Pair) -> Self {
        let blame = if pair.is_whole() { Blame::NONE } else { Blame::on(&pair) };
        Self::of(Pairs::inline([pair]), 1, 1, blame)
    }

    /// The verdict where each of `count` calls matches the expected one in its place.
    #[inline]
    pub(super) fn in_order(count: usize) -> Self {
        let first = std::array::from_fn(|at| Pair::of(at, at, None));
        let mut pairs = Pairs::inline_with_length(first, count.min(first.len()));
        if count > first.len() {
            pairs.extend((first.len()..count).map(|at| Pair::of(at, at, None)));
        }
        let blame = Blame::NONE;
        Self { value: 1.0, pairs, blame, matches: count, attempts: count, expected: count }
    }

    /// The verdict where any call is right. Each call is taken to be an expected one.
    pub(super) fn of_any<'a>(
        given: &[Call<'a>],
        is_call: impl Fn(&Call<'a>) -> bool,
        calls: Extent,
    ) -> Self {
        let matches = given.iter().filter(|call| is_call(call)).count();
        let failed = given.iter().position(|call| !is_call(call));
        let reason = match failed {
            None if given.is_empty() && calls != Extent::Subset => Reason::NoCall,
            Some(_) if matches == 0 || calls != Extent::Superset => Reason::FailedAttempt,
            _ => Reason::Correct,
        };
        let blame = Blame { reason, attempt: failed, expected: None };
        Self { matches, ..Self::of(Pairs::new(), given.len(), matches.max(1), blame) }
    }

    /// Whether the response is right.
    pub fn is_ok(&self) -> bool {
        self.reason() == Reason::Correct
    }

    /// Why the response got its score.
    pub fn reason(&self) -> Reason {
        self.blame.reason
    }

    /// The index of the attempt that the reason is about.
    pub fn attempt(&self) -> Option<usize> {
        self.blame.attempt
    }

    /// The share of the attempts that are whole matches.
    pub fn precision(&self) -> f64 {
        self.share(self.matches, self.attempts)
    }

    /// The share of the expected calls that have a whole match.
    pub fn recall(&self) -> f64 {
        self.share(self.matches, self.expected)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        self.share(2 * self.matches, self.attempts + self.expected)
    }

    fn share(&self, part: usize, all: usize) -> f64 {
        if self.attempts + self.expected == 0 { 1.0 } else { real(part) / real(all.max(1)) }
    }
}

/// A count as a float.
#[expect(clippy::cast_precision_loss, reason = "no count comes near 2^53")]
pub(super) fn real(count: usize) -> f64 {
    count as f64
}

/// For each attempt, whether it is in a pair.
pub(super) type Taken = SmallVec<bool, 16>;

impl Blame {
    pub const NONE: Self = Self { reason: Reason::Correct, attempt: None, expected: None };

    /// The first reason that applies. `pairs` must leave no two calls of one name unpaired.
    pub fn of<'a>(
        pairs: &[Pair],
        given: &[Call<'a>],
        expected: usize,
        is_call: impl Fn(&Call<'a>) -> bool,
        calls: Extent,
    ) -> Self {
        let mut taken: Taken = smallvec::from_elem(false, given.len());
        for pair in pairs {
            taken[pair.attempt] = true;
        }
        let spare = taken.iter().position(|taken| !taken);
        let unmet = (0..expected).find(|&at| pairs.get(at).is_none_or(|pair| pair.expected != at));
        let has_extra = spare.is_some() && calls != Extent::Superset;
        let has_missing = unmet.is_some() && calls != Extent::Subset;
        if !has_extra && !has_missing {
            let flawed = pairs.iter().filter(|pair| !pair.is_whole());
            return flawed.min_by_key(|pair| pair.reason).map_or(Self::NONE, Self::on);
        }
        let failed = given.iter().position(|call| !is_call(call));
        let (reason, attempt, expected) = match (spare, unmet) {
            _ if given.is_empty() => (Reason::NoCall, None, unmet),
            _ if expected == 0 => (Reason::UnwantedCall, spare, None),
            _ if failed.is_some() => (Reason::FailedAttempt, failed, None),
            (Some(_), Some(_)) => (Reason::WrongTool, spare, unmet),
            (None, _) => (Reason::MissingCall, None, unmet),
            (_, None) => (Reason::ExtraCall, spare, None),
        };
        Self { reason, attempt, expected }
    }

    pub fn on(pair: &Pair) -> Self {
        Self { reason: pair.reason, attempt: Some(pair.attempt), expected: Some(pair.expected) }
    }
}
