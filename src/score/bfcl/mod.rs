//! The preset `bfcl`: the checker of bfcl-eval 2026.3.23 for its Python categories.
//!
//! An *answer* is a list of `{tool: {parameter: [acceptable value, ...]}}`, where `""` among the
//! values lets the parameter be left out. The original's three kinds of category come to one rule:
//! as many calls as expected, in any order, paired greedily. Its quirks are kept on purpose. It
//! *raises* on some schemas, answers and values; that fails the whole response, even if another
//! pairing would have passed, so the checks here run in the original's order.

mod answer;
pub mod schemas;
mod values;

pub use answer::{Data, Field};

use super::difference::Difference;
use super::greedy::Greedy;
use super::keys::{self, Keys};
use super::python_equality::as_key;
use super::spellings::Speller;
use super::tokens::Sides;
use super::verdict::{Blame, Pairs};
use super::{Call, Extent, Pair, Reason, Truth, Verdict};
use crate::tape::{Token, Value};
use crate::text::Unit;
use crate::with_units;
use schemas::{Obstacle, Parameter};
use values::{Failure, Kind};

const RAISES: &str = "BFCL's checker raises an error here";

pub fn score(truth: &Truth, given: &[Call]) -> Verdict {
    if truth.is_any() {
        return Verdict::of_any(given, Call::is_readable, Extent::Exact);
    }
    // A response that cannot be decoded has no calls, and so passes where none is expected.
    if truth.len() == 0 && (given.is_empty() || !given.iter().all(Call::is_readable)) {
        return Verdict::of(Pairs::new(), 0, 0, Blame::NONE);
    }
    if let ([call], 1) = (given, truth.len())
        && call.is_readable()
        && call.name == truth.name(0)
    {
        return Verdict::of_one(Pair::of(0, 0, check(truth, 0, call.arguments).err().as_ref()));
    }
    let mut greedy = Greedy::new(truth, given);
    for expected in 0..truth.len() {
        let chosen = greedy.free(expected).find_map(|(attempt, call)| {
            let difference = check(truth, expected, call.arguments).err();
            let is_final = difference.is_none_or(|it| it.note == Some(RAISES));
            is_final.then(|| Pair::of(attempt, expected, difference.as_ref()))
        });
        if let Some(pair) = chosen {
            greedy.take(pair);
        }
    }
    greedy.finish(|expected, call| check(truth, expected, call.arguments).err())
}

/// Spells the arguments of the answer's call number `expected`.
pub fn spell(truth: &Truth, expected: usize, speller: &mut Speller) -> Option<()> {
    let (parameters, None) = truth.schemas.of(expected) else { return None };
    keys::members(truth.arguments(expected)).zip(parameters).try_for_each(|((key, values), it)| {
        let passes =
            |value: Value| it.is_declared && values::check(it.schema, values, value).is_ok();
        speller.member(key, it.is_needed, values.items().into_iter().flatten(), passes)
    })
}

/// Checks the arguments of a call against those of the answer's call number `expected`.
#[inline(always)]
pub fn check(truth: &Truth, expected: usize, given: Option<Value>) -> Result<(), Difference> {
    if let (Some(answer), Some(given), (parameters, None)) =
        (truth.arguments(expected), given, truth.schemas.of(expected))
        && with_units!(given.origin().1, source => passes_in_order(&answer, parameters, &given, source))
    {
        return Ok(());
    }
    check_in_any_order(truth, expected, given)
}

/// Whether the `given` arguments pass, and are in the answer's order, as most are. They were read
/// from `source`.
#[inline(never)]
fn passes_in_order<U: Unit>(
    answer: &Value,
    parameters: &[Parameter],
    given: &Value,
    source: &[U],
) -> bool {
    let sides = Sides { expected: answer.origin().0, given: given.origin().0, source };
    let (wanted, found) = (answer.tokens(), given.tokens());
    // The offsets of each side's next key among its tokens.
    let (mut next_wanted, mut next_found) = (1, 1);
    for parameter in parameters {
        let [key, values, items @ ..] = &wanted[next_wanted..] else { return false };
        match &found[next_found..] {
            [given_key, value, ..] if sides.agree(key, given_key) => {
                let kind = Kind::of_token(value);
                let is_listed = !matches!(kind, Kind::List | Kind::Dict)
                    && parameter.schema.is_some_and(|schema| schema.kind == kind)
                    && matches!(*values, Token::List(count, tokens) if count == tokens
                        && items[..count].iter().any(|item| sides.agree(item, value)));
                let passes = || {
                    let values = sides.expected.value(answer.index() + next_wanted + 1, "".into());
                    let value = sides.given.value(given.index() + next_found + 1, U::view(source));
                    values::check(parameter.schema, values, value).is_ok()
                };
                if !(is_listed || passes()) {
                    return false;
                }
                next_found += 1 + value.length();
            }
            _ if parameter.is_needed => return false,
            _ => {}
        }
        next_wanted += 1 + values.length();
    }
    next_found == found.len()
}

#[inline(never)]
fn check_in_any_order(
    truth: &Truth,
    expected: usize,
    given: Option<Value>,
) -> Result<(), Difference> {
    let answer = truth.arguments(expected);
    let (parameters, obstacle) = truth.schemas.of(expected);
    if let Some(obstacle) = obstacle {
        return Err(explain(truth, obstacle, answer, given));
    }
    let first_missing = |is_needed: fn(&Parameter) -> bool| {
        let mut given_keys = Keys::new(given, as_key);
        let mut members = keys::members(answer).zip(parameters);
        let ((key, values), _) =
            members.find(|&((key, _), it)| is_needed(it) && given_keys.get(key).is_none())?;
        Some(Difference::missing(given, key, Some(values)).among())
    };
    let first_required = || first_missing(|parameter| parameter.is_required);

    // The original looks for required parameters first. Counting is cheaper, so that is left until
    // something is wrong.
    let (mut answer_keys, mut needed) = (Keys::new(answer, as_key), 0);
    for (key, value) in keys::members(given) {
        let found = answer_keys.find(key).filter(|&(at, _)| parameters[at].is_declared);
        let difference = if let Some((at, values)) = found {
            let Parameter { is_needed, schema, .. } = parameters[at];
            needed += usize::from(is_needed);
            let wrong = |reason| Difference::wrong(reason, values, value).among();
            match values::check(schema, values, value) {
                Ok(()) => continue,
                Err(Failure::Type) => wrong(Reason::WrongType),
                Err(Failure::Value) => wrong(Reason::WrongValue),
                Err(Failure::Raises) => wrong(Reason::WrongType).noting(RAISES),
            }
        } else {
            Difference::extra(value)
        };
        return Err(first_required().unwrap_or(difference));
    }
    if needed == parameters.iter().filter(|parameter| parameter.is_needed).count() {
        return Ok(());
    }
    first_required().or_else(|| first_missing(|parameter| parameter.is_needed)).map_or(Ok(()), Err)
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
