//! BFCL's tests of one value: first of its type, and then of what it is.
//!
//! A value must have the type that the schema names, or that of the first acceptable value. Where
//! those two differ, the answer is taken for the name of a variable, and is compared as it stands.
//! Otherwise strings are *standardised*: some punctuation is dropped, and case is ignored. The
//! original indexes whatever it finds where a list should be, so a string counts as its letters.

use crate::score::keys::Keys;
use crate::score::python_equality::{as_key, equal, equal_numbers};
use crate::score::scalars::to_float;
use crate::tape::{Items, Token, Value, View};
use crate::text::{Text, chars};

/// One of Python's types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    None,
    Bool,
    Int,
    Float,
    Str,
    List,
    Dict,
}

impl Kind {
    /// The type that BFCL's schemas spell so. It knows none of JSON Schema's other names.
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"string" | b"any" => Self::Str,
            b"integer" => Self::Int,
            b"float" => Self::Float,
            b"boolean" => Self::Bool,
            b"array" | b"tuple" => Self::List,
            b"dict" => Self::Dict,
            _ => return None,
        })
    }

    #[inline]
    pub fn of(value: Value) -> Self {
        Self::of_token(&value.token())
    }

    #[inline]
    pub fn of_token(token: &Token) -> Self {
        match token {
            Token::Null => Self::None,
            Token::Bool(_) => Self::Bool,
            Token::Int(_) | Token::BigInt(..) => Self::Int,
            Token::Float(_) => Self::Float,
            Token::Source(..) | Token::Pooled(..) => Self::Str,
            Token::List(..) => Self::List,
            Token::Map(..) => Self::Dict,
        }
    }

    /// The type of the first of `values` that is not `""`.
    #[inline]
    fn of_first(mut values: Items) -> Option<Self> {
        values.find(|&value| !is_blank(&value.token())).map(Self::of)
    }
}

/// A parameter's type, and that of its items if it is a list.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    pub kind: Kind,
    pub items: Option<Kind>,
}

#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Type,
    Value,
    Raises,
}

/// Whether a value passes, unless the original raises.
type Passes = Result<bool, Failure>;

#[inline]
fn is_blank(token: &Token) -> bool {
    matches!(token, Token::Source(start, end) | Token::Pooled(_, start, end) if start == end)
}

/// Whether `""` is among the items of a list, given as their tokens.
#[inline]
pub fn allows_omission(mut items: &[Token]) -> bool {
    while let [item, ..] = items
        && !is_blank(item)
    {
        items = &items[item.length()..];
    }
    !items.is_empty()
}

#[inline(never)]
pub fn check(schema: Option<Schema>, acceptable: Value, value: Value) -> Result<(), Failure> {
    let mut acceptable = acceptable.items().ok_or(Failure::Raises)?;
    let Schema { kind: declared, items } = schema.ok_or(Failure::Raises)?;
    let (mut kind, mut as_float) = (Kind::of(value), None);
    if (declared, kind) == (Kind::Float, Kind::Int) {
        let float = to_float(&value.view()).filter(|float| float.is_finite());
        (kind, as_float) = (Kind::Float, Some(float.ok_or(Failure::Raises)?));
    }
    let answered = Kind::of_first(acceptable.clone());
    let has_type = match items {
        _ if kind != declared => answered == Some(kind),
        Some(items) => acceptable.clone().any(|list| has_item_types(value, items, list)),
        None => true,
    };
    if !has_type {
        return Err(Failure::Type);
    }
    let is_variable = answered.is_some_and(|answered| answered != declared);
    let passes = match (value.view(), as_float) {
        (_, Some(float)) => acceptable.any(|one| equal_numbers(one.view(), View::Float(float))),
        (View::Str(_), _) if !is_variable => acceptable.any(|one| are_alike(one, value)),
        (View::Map(_), _) if !is_variable => any(acceptable, |one| meets_dict(one, value))?,
        (View::List(given), _) if !is_variable && items == Some(Kind::Dict) => {
            any(acceptable, |one| meets_dicts(one, given.clone()))?
        }
        (View::List(given), _) if !is_variable => {
            // All are read before any is compared, so a later one can still raise.
            acceptable.try_fold(false, |found, one| Ok(meets_list(one, given.clone())? || found))?
        }
        _ => acceptable.any(|one| equal(one, value)),
    };
    if passes { Ok(()) } else { Err(Failure::Value) }
}

fn any(values: Items, test: impl Fn(Value) -> Passes) -> Passes {
    values.map(test).find(|passes| !matches!(passes, Ok(false))).unwrap_or(Ok(false))
}

fn has_item_types(value: Value, declared: Kind, acceptable: Value) -> bool {
    let Some(acceptable) = acceptable.items() else { return true };
    let answered = Kind::of_first(acceptable);
    let mut kinds = value.items().into_iter().flatten().map(Kind::of);
    kinds.all(|kind| kind == declared || Some(kind) == answered)
}

/// A value where the original wants a list.
enum Sequence<'a> {
    Items(Items<'a>),
    /// The letters of a string. An empty dict counts as having none.
    Letters(Vec<u32>),
}

impl<'a> Sequence<'a> {
    fn of(value: Value<'a>) -> Result<Self, Failure> {
        match value.view() {
            View::List(items) => Ok(Self::Items(items)),
            View::Str(text) => Ok(Self::Letters(chars(&text.to_utf8()).collect())),
            View::Map(members) if members.len() == 0 => Ok(Self::Letters(Vec::new())),
            _ => Err(Failure::Raises),
        }
    }
}

fn is_like_letter(letter: u32, value: Value) -> bool {
    value.text().is_some_and(|text| standardise_alike(Text::Ucs4(&[letter]), text))
}

fn meets_list(acceptable: Value, given: Items) -> Passes {
    Ok(match Sequence::of(acceptable)? {
        Sequence::Items(items) => {
            items.len() == given.len() && items.zip(given).all(|(one, other)| are_alike(one, other))
        }
        Sequence::Letters(letters) => {
            letters.len() == given.len()
                && letters.into_iter().zip(given).all(|(letter, item)| is_like_letter(letter, item))
        }
    })
}

fn meets_dicts(acceptable: Value, given: Items) -> Passes {
    if acceptable.members().is_some_and(|members| members.len() != given.len()) {
        return Ok(false);
    }
    match Sequence::of(acceptable)? {
        Sequence::Items(dicts) if dicts.len() == given.len() => {
            let mut results = dicts.zip(given).map(|(one, other)| meets_dict(one, other));
            results.find(|passes| !matches!(passes, Ok(true))).unwrap_or(Ok(true))
        }
        Sequence::Letters(letters) if letters.len() == given.len() => {
            if letters.is_empty() {
                Ok(true)
            } else {
                Err(Failure::Raises)
            }
        }
        _ => Ok(false),
    }
}

/// In an acceptable dict, each key has a list of acceptable values again.
fn meets_dict(acceptable: Value, given: Value) -> Passes {
    if is_blank(&acceptable.token()) {
        return Ok(false);
    }
    let (wanted, members) = acceptable.members().zip(given.members()).ok_or(Failure::Raises)?;
    let (mut wanted_keys, mut passes) = (Keys::new(Some(acceptable), as_key), true);
    for (key, value) in members {
        passes = match wanted_keys.get(key).map(Sequence::of).transpose()? {
            Some(Sequence::Items(mut values)) => values.any(|one| are_alike(one, value)),
            Some(Sequence::Letters(letters)) => letters.iter().any(|&it| is_like_letter(it, value)),
            None => false,
        };
        if !passes {
            break;
        }
    }
    let mut given_keys = Keys::new(Some(given), as_key);
    for (_, values) in wanted.filter(|&(key, _)| given_keys.get(key).is_none()) {
        // This is Python's `"" in values`.
        let may_be_absent = match values.view() {
            View::List(_) => allows_omission(&values.tokens()[1..]),
            View::Str(_) => true,
            View::Map(_) => values.get("").is_some(),
            _ => return Err(Failure::Raises),
        };
        if !may_be_absent {
            return Ok(false);
        }
    }
    Ok(passes)
}

/// Whether two values are equal, once standardised if they are strings.
#[inline]
fn are_alike(one: Value, other: Value) -> bool {
    match (one.text(), other.text()) {
        (Some(one), Some(other)) => one == other || standardise_alike(one, other),
        _ => equal(one, other),
    }
}

fn standardise_alike(one: Text, other: Text) -> bool {
    fn kept(bytes: &[u8]) -> impl Iterator<Item = u8> {
        let is_dropped =
            |byte| matches!(byte, b' ' | b',' | b'.' | b'/' | b'-' | b'_' | b'*' | b'^');
        bytes.iter().copied().filter(move |&byte| !is_dropped(byte))
    }
    // A sigma's small form depends on its neighbours, so whole runs are lowered, and only after
    // the punctuation has gone. Lone surrogates stay as they are.
    fn lowered(bytes: &[u8]) -> Vec<u8> {
        let (bytes, mut lowered) = (kept(bytes).collect::<Vec<_>>(), Vec::new());
        for chunk in bytes.utf8_chunks() {
            lowered.extend(chunk.valid().to_lowercase().as_bytes());
            lowered.extend(chunk.invalid());
        }
        lowered
    }
    let plain = |byte: u8| if byte == b'\'' { b'"' } else { byte.to_ascii_lowercase() };
    let (one, other) = (one.to_utf8(), other.to_utf8());
    if one.is_ascii() && other.is_ascii() {
        return kept(&one).map(plain).eq(kept(&other).map(plain));
    }
    lowered(&one).into_iter().map(plain).eq(lowered(&other).into_iter().map(plain))
}
