//! The presets' way to pair: each expected call in turn takes a given one, and never gives it back.

use super::difference::Difference;
use super::verdict::{Blame, Pairs, Taken};
use super::{Call, Extent, Pair, Truth, Verdict};

/// Pairs in the making.
pub struct Greedy<'a> {
    truth: &'a Truth,
    given: &'a [Call<'a>],
    pairs: Pairs,
    taken: Taken,
}

impl<'a> Greedy<'a> {
    #[inline]
    pub fn new(truth: &'a Truth, given: &'a [Call<'a>]) -> Self {
        Self { truth, given, pairs: Pairs::new(), taken: smallvec::from_elem(false, given.len()) }
    }

    /// The attempts that an expected call can still take: readable, and of its name.
    #[inline]
    pub fn free(&self, expected: usize) -> impl Iterator<Item = (usize, &'a Call<'a>)> {
        let name = self.truth.name(expected);
        let calls = self.given.iter().enumerate();
        calls.filter(move |&(at, call)| !self.taken[at] && call.is_readable() && call.name == name)
    }

    #[inline]
    pub fn take(&mut self, pair: Pair) {
        self.taken[pair.attempt] = true;
        self.pairs.push(pair);
    }

    /// The verdict. An expected call that took none is first paired with any that is left of its
    /// name, and `judge` says what is wrong with that, so that the reason can name an argument.
    #[inline]
    pub fn finish(mut self, judge: impl Fn(usize, &Call) -> Option<Difference>) -> Verdict {
        let (attempts, count, chosen) = (self.given.len(), self.truth.len(), self.pairs.len());
        if chosen == attempts && chosen == count && self.pairs.iter().all(Pair::is_whole) {
            return Verdict::of(self.pairs, attempts, count, Blame::NONE);
        }
        for expected in 0..count {
            if self.pairs[..chosen].binary_search_by_key(&expected, |pair| pair.expected).is_err() {
                let left = self.free(expected).next();
                if let Some((attempt, call)) = left {
                    self.take(Pair::of(attempt, expected, judge(expected, call).as_ref()));
                }
            }
        }
        self.pairs.sort_unstable_by_key(|pair| pair.expected);
        let blame = Blame::of(&self.pairs, self.given, count, Call::is_readable, Extent::Exact);
        Verdict::of(self.pairs, attempts, count, blame)
    }
}
