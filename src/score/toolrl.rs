//! The preset `toolrl`: the reward for correctness of qiancheng0/ToolRL, from -3 to 3.
//!
//! A response earns up to one point for the overlap of the tools' names. Each expected call adds
//! up to one for the overlap of its keys, and one for each right value. The points are scaled by
//! the most that could be earned. Sums are taken in the original's order, to give the same floats.

use smallvec::SmallVec;

use super::difference::Difference;
use super::greedy::Greedy;
use super::keys::{self, Keys};
use super::python_equality::{as_key, equal};
use super::verdict::real;
use super::{Call, Pair, Truth, Verdict};
use crate::tape::Value;

const LOWEST: f64 = -3.0;
const HIGHEST: f64 = 3.0;

pub fn score(truth: &Truth, given: &[Call]) -> Verdict {
    let mut greedy = Greedy::new(truth, given);
    let mut points = overlap(shared_names(truth, given), truth.len(), given.len());
    let mut most = 1;
    for expected in 0..truth.len() {
        let arguments = truth.arguments(expected);
        most += 1 + Keys::new(arguments, as_key).len();
        let (mut best, mut best_points) = (None, 0.0);
        for (attempt, call) in greedy.free(expected) {
            let (points, difference) = fit(arguments, call.arguments);
            if points > best_points {
                best = Some(Pair::of(attempt, expected, difference.as_ref()));
                best_points = points;
            }
        }
        if let Some(pair) = best {
            greedy.take(pair);
            points += best_points;
        }
    }
    let value = match truth.len() {
        0 => 0.0,
        _ if !given.iter().all(Call::is_readable) => LOWEST,
        _ => (HIGHEST - LOWEST) * points / real(most) + LOWEST,
    };
    let judge = |expected, call: &Call| fit(truth.arguments(expected), call.arguments).1;
    Verdict { value, ..greedy.finish(judge) }
}

/// The points for a pair's arguments, and what is wrong with them.
pub fn fit(expected: Option<Value>, given: Option<Value>) -> (f64, Option<Difference>) {
    let (mut given_keys, mut first) = (Keys::new(given, as_key), None);
    let (mut count, mut shared, mut right) = (0, 0, 0);
    for (key, wanted) in keys::members(expected) {
        let value = given_keys.get(key);
        count += 1;
        shared += usize::from(value.is_some());
        match value {
            Some(value) if equal(wanted, value) => right += 1,
            Some(value) => Difference::between(wanted, value).keep_if_first(&mut first),
            None => Difference::missing(given, key, Some(wanted)).keep_if_first(&mut first),
        }
    }
    if shared < given_keys.len()
        && let Some(extra) = Difference::first_extra(expected, given, as_key)
    {
        extra.keep_if_first(&mut first);
    }
    (overlap(shared, count, given_keys.len()) + real(right), first)
}

/// How many names both sides have, with repeats counted.
fn shared_names(truth: &Truth, given: &[Call]) -> usize {
    let mut is_met: SmallVec<bool, 16> = smallvec::from_elem(false, truth.len());
    for call in given {
        if let Some(at) = (0..truth.len()).find(|&at| !is_met[at] && truth.name(at) == call.name) {
            is_met[at] = true;
        }
    }
    is_met.iter().filter(|&&is_met| is_met).count()
}

/// Jaccard's index of two collections of these sizes. Two empty ones are alike.
fn overlap(shared: usize, one: usize, other: usize) -> f64 {
    if one + other == 0 { 1.0 } else { real(shared) / real(one + other - shared) }
}
