//! Ground truth, read and checked once, so that many responses can be scored against it.

use std::fmt;

use super::wildcard::{self, Wildcard};
use super::{Call, Data, Method, bfcl};
use crate::fault::Status;
use crate::tape::{Tape, Value};
use crate::text::Text;

/// The most calls that can be expected of one response. Pairing takes up to the cube of this.
pub const MAX_EXPECTED: usize = 256;

/// Why ground truth cannot be used, as a sentence that says what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadTruth(pub String);

impl fmt::Display for BadTruth {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl BadTruth {
    pub(super) fn wildcard_in_preset() -> Self {
        Self("the preset's original has no such ANY or OneOf: use Scorer() for these".into())
    }

    pub(super) fn check_count(count: usize) -> Result<(), Self> {
        if count > MAX_EXPECTED {
            return Err(Self(format!(
                "{count} calls are expected, and the limit is {MAX_EXPECTED}: score them in parts"
            )));
        }
        Ok(())
    }
}

/// Where an expected call's name and arguments are on the tape.
#[derive(Clone, Copy, Debug)]
pub(super) struct Expected {
    pub name: usize,
    pub arguments: Option<usize>,
}

/// The calls that are expected of a response. The default expects none.
///
/// Each `set_` method replaces what it held and keeps the memory, so one can serve many rows.
#[derive(Clone, Debug, Default)]
pub struct Truth {
    pub(super) tape: Tape,
    pub(super) calls: Vec<Expected>,
    pub(super) schemas: bfcl::Schemas,
    pub(super) has_wildcards: bool,
    is_any: bool,
}

impl Truth {
    fn clear(&mut self) {
        self.tape.clear();
        self.calls.clear();
        self.schemas.clear();
        (self.is_any, self.has_wildcards) = (false, false);
    }

    /// Expects any call.
    pub fn set_any(&mut self, method: &Method) -> Result<(), BadTruth> {
        self.clear();
        self.is_any = true;
        if *method == Method::ToolRl { Err(BadTruth::wildcard_in_preset()) } else { Ok(()) }
    }

    /// Expects copies of `calls`, whatever their status. The preset `bfcl` needs [`Self::set_bfcl`] instead.
    pub fn set_calls(&mut self, method: &Method, calls: &[Call]) -> Result<(), BadTruth> {
        self.clear();
        assert!(!matches!(method, Method::Bfcl { .. }), "BFCL's answers are not plain calls");
        BadTruth::check_count(calls.len())?;
        for (at, call) in calls.iter().enumerate() {
            let bad = |problem: &dyn fmt::Display| BadTruth(format!("expected[{at}]: {problem}"));
            let name = self.tape.push_text(call.name);
            let mut arguments = None;
            if let Some(map) = call.arguments {
                let index = wildcard::copy(map, &mut self.has_wildcards, &mut self.tape);
                arguments = Some(index.map_err(|problem| bad(&problem))?);
                if self.has_wildcards && *method == Method::ToolRl {
                    return Err(bad(&BadTruth::wildcard_in_preset()));
                } else if self.has_wildcards
                    && let Ok(Some(Wildcard::OneOf { .. })) = Wildcard::read(map)
                {
                    return Err(bad(&"the arguments cannot be a OneOf; each of them can"));
                }
            }
            self.calls.push(Expected { name, arguments });
        }
        Ok(())
    }

    /// Expects one of BFCL's answers, which `push` adds to the tape, giving its index. Of `tools`,
    /// only those that the answer names are read.
    pub fn set_bfcl<D: Data, E: From<BadTruth>>(
        &mut self,
        underscores: bool,
        push: impl FnOnce(&mut Tape) -> Result<usize, E>,
        tools: Option<&D>,
    ) -> Result<(), E> {
        self.clear();
        let answer = push(&mut self.tape)?;
        self.is_any = wildcard::is_any(self.value(answer));
        if !self.is_any {
            bfcl::read(self, answer, tools, underscores)?;
        }
        Ok(())
    }

    /// What [`Self::set_bfcl`] was given.
    pub fn answer(&self) -> Value<'_> {
        self.value(0)
    }

    /// About how many bytes it has allocated.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.tape.capacity()
    }

    /// Whether any call is right.
    pub fn is_any(&self) -> bool {
        self.is_any
    }

    /// The expected calls. With the preset `bfcl`, each argument is a list of acceptable values.
    pub fn calls(&self) -> impl ExactSizeIterator<Item = Call<'_>> {
        (0..self.len()).map(|at| self.call(at))
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.calls.len()
    }

    #[inline]
    pub(super) fn value(&self, index: usize) -> Value<'_> {
        self.tape.value(index, "".into())
    }

    #[inline(always)]
    pub(super) fn name(&self, at: usize) -> Text<'_> {
        self.value(self.calls[at].name).text().expect("a name is a string")
    }

    #[inline]
    pub(super) fn arguments(&self, at: usize) -> Option<Value<'_>> {
        self.calls[at].arguments.map(|index| self.value(index))
    }

    pub(super) fn call(&self, at: usize) -> Call<'_> {
        Call { name: self.name(at), arguments: self.arguments(at), status: Status::Ok }
    }
}
