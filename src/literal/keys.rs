//! Maps that are read member by member, and keys that they have twice.

use foldhash::HashMap;

use super::RepeatedKeys;
use crate::fault::{Cause, Fault};
use crate::tape::{Spacing, Tape, Token, Value, View};
use crate::text::{Text, Unit};

/// A map whose members are being pushed on a tape.
#[derive(Clone, Copy, Debug)]
pub struct OpenMap {
    /// Where it starts.
    pub index: usize,
    /// How many members are whole: what follows them cannot change them.
    pub members: usize,
    /// Where they end.
    end: usize,
}

impl OpenMap {
    /// Starts a map.
    #[inline]
    pub fn new(tape: &mut Tape) -> Self {
        let index = tape.open();
        Self { index, members: 0, end: index + 1 }
    }

    /// Says that another member is whole.
    #[inline]
    pub fn confirm(&mut self, tape: &Tape) {
        (self.members, self.end) = (self.members + 1, tape.next_index());
    }

    /// Ends the map with its whole members. It was read from `source`, up to offset `at`.
    #[inline]
    pub fn close<U: Unit>(self, tape: &mut Tape, source: &[U], at: usize) -> Result<(), Fault> {
        tape.truncate(self.end);
        close_map(tape, self.index, self.members, source, RepeatedKeys::Checked, at)
    }
}

/// Makes a map of the tape from `index` on. Of checked keys that are equal, only the first stays.
#[inline(always)]
pub(super) fn close_map<U: Unit>(
    tape: &mut Tape,
    index: usize,
    members: usize,
    source: &[U],
    keys: RepeatedKeys,
    at: usize,
) -> Result<(), Fault> {
    tape.close_map(index, members);
    if keys == RepeatedKeys::Kept
        || members < 2
        || surely_differ(&tape.tokens()[index + 1..], source)
    {
        return Ok(());
    }
    drop_repeats(tape, index, U::view(source), at)
}

/// Whether the length and the two ends of each key tell it from the others, as they nearly always
/// do.
#[inline(never)]
fn surely_differ<U: Unit>(mut members: &[Token], source: &[U]) -> bool {
    let mut seen = [0_u64; 4];
    while let [key, value, rest @ ..] = members {
        let &Token::Source(start, end) = key else { return false };
        let key = &source[start..end];
        let code = |unit: Option<&U>| unit.map_or(0, |unit| unit.code() as usize);
        let hash = key.len().wrapping_mul(37) + code(key.first()) * 5 + code(key.last());
        let (word, bit) = (&mut seen[hash / 64 % 4], 1 << (hash % 64));
        if *word & bit != 0 {
            return false;
        }
        *word |= bit;
        members = match *value {
            Token::List(_, tokens) | Token::Map(_, tokens) => &rest[tokens..],
            _ => rest,
        };
    }
    true
}

/// What makes two keys the same: their spelling in JSON, or else their value in a Python dict,
/// where `1`, `1.0` and `True` are one.
fn identities(key: Value) -> impl Iterator<Item = (bool, Vec<u8>)> {
    let (spelling, number) = match key.view() {
        View::Str(text) => (text.to_utf8().into_owned(), None),
        view => {
            let number = match view {
                View::Bool(truth) => u8::from(truth).to_string(),
                View::Float(number) if number.fract() == 0.0 => format!("{:.0}", number + 0.0),
                _ => key.to_json(Spacing::Compact),
            };
            (key.to_json(Spacing::Compact).trim_matches('"').into(), Some(number.into_bytes()))
        }
    };
    [(false, spelling)].into_iter().chain(number.map(|number| (true, number)))
}

#[cold]
fn drop_repeats(tape: &mut Tape, index: usize, source: Text, at: usize) -> Result<(), Fault> {
    let members = tape.value(index, source).members().expect("the map has been closed");
    let (count, mut first_values) = (members.len(), HashMap::default());
    let (mut repeats, mut fault) = (Vec::new(), None);
    for (key, value) in members {
        let firsts = identities(key).map(|identity| *first_values.entry(identity).or_insert(value));
        let Some(first) = firsts.min_by_key(|first| first.index()) else { continue };
        if first.index() != value.index() {
            repeats.push(key.index()..value.end());
            if fault.is_none() && !are_identical(first, value) {
                let at = if let Token::Source(start, _) = tape.tokens()[key.index()] {
                    start
                } else {
                    at
                };
                fault = Some(Cause::RepeatedKey.at(at));
            }
        }
    }
    let mut dropped = repeats.iter().cloned().flatten().peekable();
    tape.retain_from(index, |token| dropped.next_if_eq(&token).is_none());
    tape.close_map(index, count - repeats.len());
    fault.map_or(Ok(()), Err)
}

/// Whether two values are the same in type and value. The order of keys is free.
pub fn are_identical(one: Value, other: Value) -> bool {
    match (one.view(), other.view()) {
        (View::Str(one), View::Str(other)) => one == other,
        (View::List(one), View::List(other)) => {
            one.len() == other.len() && one.zip(other).all(|(one, other)| are_identical(one, other))
        }
        (View::Map(mut one), View::Map(other)) => {
            let other: HashMap<_, _> =
                other.map(|(key, value)| (identities(key).next(), value)).collect();
            one.len() == other.len()
                && one.all(|(key, value)| {
                    other
                        .get(&identities(key).next())
                        .is_some_and(|&other| are_identical(value, other))
                })
        }
        (View::Null, View::Null) => true,
        (View::Bool(one), View::Bool(other)) => one == other,
        (View::Int(one), View::Int(other)) => one == other,
        (View::BigInt(one), View::BigInt(other)) => one == other,
        (View::Float(one), View::Float(other)) => one.to_bits() == other.to_bits(),
        _ => false,
    }
}
