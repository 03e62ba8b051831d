//! The preset `bfcl`: the checker of bfcl-eval 2026.3.23 for its Python categories.
//!
//! An *answer* is a list of `{tool: {parameter: [acceptable value, ...]}}`, where `""` among the
//! values lets the parameter be left out. The original's three kinds of category come to one rule:
//! as many calls as expected, in any order, paired greedily. Its quirks are kept on purpose. It
//! *raises* on some schemas, answers and values; that fails the whole response, even if another
//! pairing would have passed, so the checks here run in the original's order.

mod answer;
mod values;

pub use answer::{Data, Field, Schemas, read};

use super::greedy::Greedy;
use super::keys::{self, Keys};
use super::mistake::Difference;
use super::python_equality::as_key;
use super::verdict::{Blame, Pairs};
use super::{Call, Extent, Pair, Reason, Truth, Verdict};
use crate::tape::Value;
use answer::Obstacle;
use values::{Failure, allows_omission};

const RAISES: &str = "BFCL's checker raises an error here";

pub fn score(truth: &Truth, given: &[Call]) -> Verdict {
    if truth.is_any() {
        return Verdict::of_any(given, Call::is_readable, Extent::Exact);
    }
    // A response that cannot be decoded has no calls, and so passes where none is expected.
    if truth.len() == 0 && (given.is_empty() || !given.iter().all(Call::is_readable)) {
        return Verdict::of(Pairs::new(), 0, 0, Blame::NONE);
    }
    let mut greedy = Greedy::new(truth, given);
    for expected in 0..truth.len() {
        let chosen = greedy.free(expected).find_map(|(attempt, call)| {
            let reason = match check(truth, expected, call.arguments) {
                Ok(()) => Reason::Correct,
                Err(difference) if difference.note == Some(RAISES) => difference.reason,
                Err(_) => return None,
            };
            Some(Pair { attempt, expected, reason })
        });
        if let Some(pair) = chosen {
            greedy.take(pair);
        }
    }
    greedy.finish(|expected, call| {
        check(truth, expected, call.arguments).map_or_else(|it| it.reason, |()| Reason::Correct)
    })
}

/// Checks the arguments of a call against those of the answer's call number `expected`.
pub fn check(truth: &Truth, expected: usize, given: Option<Value>) -> Result<(), Difference> {
    let answer = truth.arguments(expected);
    let (parameters, obstacle) = truth.schemas.of(expected);
    if let Some(obstacle) = obstacle {
        return Err(explain(truth, obstacle, answer, given));
    }
    let first_missing = |is_needed: &dyn Fn(usize, Value) -> bool| {
        let mut given_keys = Keys::new(given, as_key);
        let mut members = keys::members(answer).enumerate();
        let (_, (key, values)) = members
            .find(|&(at, (key, values))| is_needed(at, values) && given_keys.get(key).is_none())?;
        Some(Difference::missing(given, key, Some(values)).among())
    };
    let first_required = || first_missing(&|at, _| parameters[at].is_required);

    // The original looks for required parameters first. Counting is cheaper, so that is left until
    // something is wrong.
    let (mut answer_keys, mut needed) = (Keys::new(answer, as_key), 0);
    for (key, value) in keys::members(given) {
        let found = answer_keys.find(key).filter(|&(at, _)| parameters[at].is_declared);
        let difference = match found.and_then(|(at, values)| Some((at, values, values.items()?))) {
            None => Difference::extra(value),
            Some((at, values, items)) => {
                needed += usize::from(parameters[at].is_needed);
                let wrong = |reason| Difference::wrong(reason, values, value).among();
                match values::check(parameters[at].schema, &items, value) {
                    Ok(()) => continue,
                    Err(Failure::Type) => wrong(Reason::WrongType),
                    Err(Failure::Value) => wrong(Reason::WrongValue),
                    Err(Failure::Raises) => wrong(Reason::WrongType).noting(RAISES),
                }
            }
        };
        return Err(first_required().unwrap_or(difference));
    }
    if needed == parameters.iter().filter(|parameter| parameter.is_needed).count() {
        return Ok(());
    }
    let is_expected =
        |_, values: Value| values.items().is_some_and(|items| !allows_omission(items));
    first_required().or_else(|| first_missing(&is_expected)).map_or(Ok(()), Err)
}

/// Why no arguments can pass.
#[cold]
fn explain(
    truth: &Truth,
    obstacle: Obstacle,
    answer: Option<Value>,
    given: Option<Value>,
) -> Difference {
    match obstacle {
        Obstacle::Unanswered(key) => {
            let key = truth.value(key);
            let found = Keys::new(given, as_key).get(key);
            let difference = found.map_or(Difference::missing(given, key, None), Difference::extra);
            difference
                .noting("the tool requires it and the answer lacks it, so BFCL passes no call")
        }
        Obstacle::Unusable(note) => Difference::of(Reason::WrongValue, answer, given).noting(note),
    }
}
