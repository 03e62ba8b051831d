//! Shortcuts for the usual case, in which a right call repeats the expected one token for token.
//!
//! They only ever say "the same" or "I cannot tell", and the full comparison then decides. Reading
//! the tapes' tokens directly takes a third of the instructions of going through each [`Value`].

use crate::tape::{Pool, Tape, Token, Value};
use crate::text::{Text, Unit};
use crate::with_units;

/// The text of a string token of `tape`, which was read from `source`.
#[inline(always)]
fn text<'a>((tape, source): (&'a Tape, Text<'a>), token: &Token) -> Option<Text<'a>> {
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
        _ => Some(text(owner.origin(), token)? == wanted),
    }
}

/// The tapes of the ground truth and of a response, and the response's text.
pub struct Sides<'a, U> {
    pub expected: &'a Tape,
    pub given: &'a Tape,
    pub source: &'a [U],
}

impl<U: Unit> Sides<'_, U> {
    /// Whether a token of the ground truth is the same as one of the response.
    #[inline(always)]
    #[expect(clippy::float_cmp, reason = "equality is what is asked")]
    pub fn agree(&self, one: &Token, other: &Token) -> bool {
        if let (&Token::Pooled(Pool::Utf8, start, end), &Token::Source(from, to)) = (one, other) {
            return self.expected.pooled(Pool::Utf8, start..end) == U::view(&self.source[from..to]);
        }
        match (one, other) {
            (Token::Int(one), Token::Int(other)) => one == other,
            (Token::Pooled(..), _) => self.texts_agree(one, other),
            (Token::Float(one), Token::Float(other)) => one == other,
            (Token::Bool(one), Token::Bool(other)) => one == other,
            (Token::List(one, _), Token::List(other, _))
            | (Token::Map(one, _), Token::Map(other, _)) => one == other,
            (one, other) => matches!((one, other), (Token::Null, Token::Null)),
        }
    }

    #[inline(never)]
    fn texts_agree(&self, one: &Token, other: &Token) -> bool {
        text((self.expected, "".into()), one) == text((self.given, U::view(self.source)), other)
    }
}

/// Whether `given` surely equals `expected`, which is ground truth with no wildcard.
#[inline]
pub fn repeats(expected: Value, given: Value) -> bool {
    let (ones, others) = (expected.tokens(), given.tokens());
    let (expected, (given, source)) = (expected.origin().0, given.origin());
    ones.len() == others.len()
        && with_units!(source, source => {
            let sides = Sides { expected, given, source };
            // The maps themselves are the first tokens.
            (1..ones.len()).all(|at| sides.agree(&ones[at], &others[at]))
        })
}
