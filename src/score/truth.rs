//! Ground truth, read and checked once, so that many responses can be scored against it.

use std::fmt;

use super::bfcl::schemas::Schemas;
use super::tokens::spells;
use super::wildcard::{self, Wildcard, is_mark};
use super::{BadTruth, Call, MAX_EXPECTED, Method};
use crate::fault::Status;
use crate::literal::CALL_DEPTH;
use crate::message::has_distinct_keys;
use crate::tape::{MAX_DEPTH, Tape, Token, Value};
use crate::text::Text;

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
    pub(super) schemas: Schemas,
    pub(super) has_wildcards: bool,
    pub(super) is_any: bool,
    pub(super) has_guessed_types: bool,
}

impl Truth {
    pub(super) fn clear(&mut self) {
        self.tape.clear();
        self.calls.clear();
        self.schemas.clear();
        (self.is_any, self.has_wildcards, self.has_guessed_types) = (false, false, false);
    }

    /// Expects any call.
    pub fn set_any(&mut self, method: &Method) -> Result<(), BadTruth> {
        self.clear();
        self.is_any = true;
        if *method == Method::ToolRl { Err(BadTruth::wildcard_in_preset()) } else { Ok(()) }
    }

    /// Expects copies of `calls`, whatever their status. The preset `bfcl` needs an answer instead.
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

    /// Makes its tape the value that `push` adds, for a `read_` method to find the calls in.
    #[inline]
    pub(super) fn copy_of<E>(
        &mut self,
        push: impl FnOnce(&mut Tape) -> Result<usize, E>,
    ) -> Result<(), E> {
        self.clear();
        push(&mut self.tape).map(drop)
    }

    /// Expects the calls on its tape where they lie, if they are *plain*: a list in the commonest
    /// shapes, with no wildcard and nothing to refuse.
    #[inline]
    pub(super) fn read_if_plain(&mut self) -> bool {
        let items = self.tape.value(0, "".into()).items().filter(|it| it.len() <= MAX_EXPECTED);
        let add = |call| plain_call(call).map(|call| self.calls.push(call));
        items.and_then(|mut items| items.try_for_each(add)).is_some()
    }

    /// Exchanges its tape for another, and expects nothing.
    pub(super) fn swap_tape(&mut self, other: &mut Tape) {
        std::mem::swap(&mut self.tape, other);
        self.clear();
    }

    /// With the preset `bfcl`, the whole answer.
    pub fn answer(&self) -> Value<'_> {
        self.value(0)
    }

    /// About how many bytes it has allocated.
    #[inline]
    pub fn capacity(&self) -> usize {
        self.tape.capacity()
    }

    /// Where the things start that scoring reads first.
    #[inline]
    pub fn addresses(&self) -> [usize; 5] {
        let (tokens, texts) = (self.tape.tokens().as_ptr(), self.tape.utf8_pool().as_ptr());
        let [calls, parameters] = self.schemas.addresses();
        [self.calls.as_ptr().addr(), tokens.addr(), texts.addr(), calls, parameters]
    }

    /// Whether it was read from raw values, with no tools to give them their types.
    pub fn has_guessed_types(&self) -> bool {
        self.has_guessed_types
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

/// See [`Truth::read_if_plain`]. A call is `{"name": ..., "arguments": {...}}`, or a pair of those.
#[inline]
fn plain_call(call: Value) -> Option<Expected> {
    let is = |token, key: &str| spells(&call, token, key.into()) == Some(true);
    let (name, arguments) = match call.tokens() {
        [Token::Map(2, _), first, Token::Pooled(..), second, ..]
            if is(first, "name") && is(second, "arguments") =>
        {
            (2, 4)
        }
        [Token::List(2, _), Token::Pooled(..), ..] => (1, 2),
        _ => return None,
    };
    let (tape, source) = call.origin();
    let [name, arguments] = [name, arguments].map(|at| tape.value(call.index() + at, source));
    let is_plain_map = |at| {
        let Some(members) = tape.value(at, source).members() else { return true };
        has_distinct_keys(members.clone()) && !members.into_iter().any(|(key, _)| is_mark(key))
    };
    // So few tokens cannot nest too deeply.
    let is_plain = arguments.members().is_some()
        && arguments.tokens().len() + CALL_DEPTH < MAX_DEPTH
        && !name.text()?.is_empty()
        && (arguments.index()..arguments.end()).all(is_plain_map);
    is_plain.then(|| Expected { name: name.index(), arguments: Some(arguments.index()) })
}
