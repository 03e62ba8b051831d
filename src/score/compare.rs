//! How the default rules compare arguments: as JSON, with wildcards on the expected side.

use super::difference::Difference;
use super::keys::{self, Keys};
use super::scalars::{equal_but_for_case, numbers_agree};
use super::wildcard::{Wildcard, may_be_absent};
use super::{Extent, Reason, Rules};
use crate::tape::{Items, Value, View};

/// How well one map meets another.
#[derive(Default)]
pub struct Fit {
    /// How many keys have the right value.
    pub right: usize,
    /// How many are wrong, missing or extra. Those that the rules forgive count as neither.
    pub wrong: usize,
    /// Of what is wrong, the first with the first reason.
    pub difference: Option<Difference>,
}

impl Fit {
    fn add(&mut self, count: usize, difference: Difference) {
        self.wrong += count;
        difference.keep_if_first(&mut self.difference);
    }
}

impl Rules {
    /// Compares the arguments of two calls.
    #[inline]
    pub(super) fn fit(&self, expected: Option<Value>, given: Option<Value>) -> Fit {
        let members = expected.and_then(Value::members);
        match self.arguments {
            Some(extent) if members.as_ref().and_then(Wildcard::of).is_none() => {
                self.fit_maps(expected, given, extent)
            }
            _ => Fit::default(),
        }
    }

    fn fit_maps(&self, expected: Option<Value>, given: Option<Value>, extent: Extent) -> Fit {
        let (mut fit, mut given_keys, mut shared) =
            (Fit::default(), Keys::new(given, keys::as_json), 0);
        for (key, wanted) in keys::members(expected) {
            if let Some(value) = given_keys.get(key) {
                shared += 1;
                match self.compare(wanted, value) {
                    Ok(()) => fit.right += 1,
                    Err(difference) => fit.add(1, difference),
                }
            } else if extent != Extent::Subset && !may_be_absent(wanted) {
                fit.add(1, Difference::missing(given, key, Some(wanted)));
            }
        }
        if extent != Extent::Superset
            && shared < given_keys.len()
            && let Some(extra) = Difference::first_extra(expected, given, keys::as_json)
        {
            fit.add(given_keys.len() - shared, extra);
        }
        fit
    }

    pub(super) fn compare(&self, expected: Value, given: Value) -> Result<(), Difference> {
        let is_equal = match (expected.view(), given.view()) {
            (View::Str(one), View::Str(other)) => {
                one == other || (self.ignores_case && equal_but_for_case(one, other))
            }
            (View::Null, View::Null) => true,
            (View::Bool(one), View::Bool(other)) => one == other,
            (View::List(wanted), View::List(items)) if wanted.len() == items.len() => {
                return wanted.zip(items).try_for_each(|(one, other)| self.compare(one, other));
            }
            (View::Map(members), view) => match (Wildcard::of(&members), view) {
                (Some(Wildcard::Any), _) => true,
                (Some(Wildcard::OneOf { values, .. }), _) => {
                    return self.compare_each(expected, values, given);
                }
                (None, View::Map(_)) => {
                    let fit = self.fit_maps(Some(expected), Some(given), Extent::Exact);
                    return fit.difference.map_or(Ok(()), Err);
                }
                (None, _) => false,
            },
            (one, other) => numbers_agree(&one, &other, self.tolerance),
        };
        if is_equal { Ok(()) } else { Err(Difference::between(expected, given)) }
    }

    /// Compares `given` with the `values` that the wildcard `expected` lists.
    fn compare_each(&self, expected: Value, values: Items, given: Value) -> Result<(), Difference> {
        if values.len() == 0 {
            return Err(Difference::extra(given));
        }
        let (mut reason, is_single) = (Reason::WrongType, values.len() == 1);
        for value in values {
            let Err(difference) = self.compare(value, given) else { return Ok(()) };
            if is_single {
                return Err(difference);
            }
            if !difference.is_wrong_type_of(given) {
                reason = Reason::WrongValue;
            }
        }
        Err(Difference::wrong(reason, expected, given))
    }
}
