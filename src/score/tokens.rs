//! Shortcuts for the usual case, in which a right call repeats the expected one token for token.
//!
//! They only ever say "the same" or "I cannot tell", and the full comparison then decides. Reading
//! the tapes' tokens directly takes a third of the instructions of going through each [`Value`].

use crate::tape::{Pool, Token, Value};
use crate::text::Text;

/// The text of a string token of the tape that `owner` is on.
#[inline(always)]
fn text<'a>(owner: &Value<'a>, token: &Token) -> Option<Text<'a>> {
    let (tape, source) = owner.origin();
    match *token {
        Token::Source(start, end) => Some(source.slice(start..end)),
        Token::Pooled(pool, start, end) => Some(tape.pooled(pool, start..end)),
        _ => None,
    }
}

/// Whether a token of the tape that `owner` is on is the string `wanted`, or `None` if it is none.
#[inline(always)]
pub fn spells(owner: &Value, token: &Token, wanted: Text) -> Option<bool> {
    match (token, wanted) {
        (&Token::Pooled(Pool::Utf8, start, end), Text::Utf8(bytes)) => Some(
            end - start == bytes.len() && owner.origin().0.pooled(Pool::Utf8, start..end) == wanted,
        ),
        _ => Some(text(owner, token)? == wanted),
    }
}

/// Whether a token of the ground truth `expected` is the same as one of `given`.
#[inline(always)]
#[expect(clippy::float_cmp, reason = "equality is what is asked")]
fn are_same(expected: &Value, one: &Token, given: &Value, other: &Token) -> bool {
    match (one, other, given.origin().1) {
        (&Token::Pooled(Pool::Utf8, start, end), &Token::Source(from, to), Text::Utf8(source)) => {
            expected.origin().0.pooled(Pool::Utf8, start..end) == Text::Utf8(&source[from..to])
        }
        (Token::Pooled(..), ..) => are_same_text(expected, one, given, other),
        (Token::Int(one), Token::Int(other), _) => one == other,
        (Token::Float(one), Token::Float(other), _) => one == other,
        (Token::Bool(one), Token::Bool(other), _) => one == other,
        (Token::List(one, _), Token::List(other, _), _)
        | (Token::Map(one, _), Token::Map(other, _), _) => one == other,
        (one, other, _) => matches!((one, other), (Token::Null, Token::Null)),
    }
}

#[inline(never)]
fn are_same_text(expected: &Value, one: &Token, given: &Value, other: &Token) -> bool {
    text(expected, one) == text(given, other)
}

/// Whether `given` surely equals `expected`, which has no wildcard.
#[inline]
pub fn repeats(expected: Value, given: Value) -> bool {
    let (ones, others) = (expected.tokens(), given.tokens());
    ones.len() == others.len()
        && ones.iter().zip(others).all(|(one, other)| are_same(&expected, one, &given, other))
}

/// Whether `given` is a scalar, and surely an item of the list `expected`.
#[inline(always)]
pub fn is_listed(expected: Value, given: Value) -> bool {
    match (expected.tokens(), &given.token()) {
        (_, Token::List(..) | Token::Map(..)) => false,
        ([Token::List(count, _), items @ ..], other) if *count == items.len() => {
            items.iter().any(|one| are_same(&expected, one, &given, other))
        }
        _ => false,
    }
}
