//! The notations that values are written in, and the tokens that they share.

use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::tape::Token;
use crate::text::{Cursor, Marker, Unit};

/// Which notation the text is meant to be in. It decides where the notations disagree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect<'d> {
    /// JSON.
    Json,
    /// Python literals.
    Python,
    /// JSON with bare keys, and unescaped strings between two of this marker.
    Quoted(&'d Marker),
}

/// Steps over what may stand between two tokens, and returns what comes next.
#[inline]
pub fn skip_blanks<U: Unit>(cursor: &mut Cursor<U>, dialect: Dialect) -> Option<u8> {
    let byte = |at: usize| cursor.units.get(at).map_or(0, |unit| unit.byte());
    let at = cursor.at + usize::from(byte(cursor.at) == b' ');
    let next @ (b'"' | b'$'..) = byte(at) else { return skip_any_blanks(cursor, dialect) };
    cursor.at = at;
    Some(next)
}

#[inline(never)]
fn skip_any_blanks<U: Unit>(cursor: &mut Cursor<U>, dialect: Dialect) -> Option<u8> {
    loop {
        match cursor.peek()? {
            b' ' | b'\n' | b'\r' | b'\t' => cursor.at += 1,
            b'#' if matches!(dialect, Dialect::Python) => {
                cursor.take_while(|byte| byte != b'\n');
            }
            next => return Some(next),
        }
    }
}

/// The scalar that the word at the cursor names, and the repair that its spelling needs.
#[inline(never)]
pub fn keyword<U: Unit>(cursor: &mut Cursor<U>) -> Option<(Token, Repairs)> {
    let (spelling, token, repairs) = match cursor.peek()? {
        b't' => ("true", Token::Bool(true), Repairs::empty()),
        b'f' => ("false", Token::Bool(false), Repairs::empty()),
        b'n' => ("null", Token::Null, Repairs::empty()),
        b'T' => ("True", Token::Bool(true), Repairs::PYTHON_LITERAL),
        b'F' => ("False", Token::Bool(false), Repairs::PYTHON_LITERAL),
        b'N' if cursor.peek_at(1) == Some(b'o') => ("None", Token::Null, Repairs::PYTHON_LITERAL),
        b'N' => ("NaN", Token::Float(f64::NAN), Repairs::NON_FINITE_NUMBER),
        b'I' => ("Infinity", Token::Float(f64::INFINITY), Repairs::NON_FINITE_NUMBER),
        b'-' => ("-Infinity", Token::Float(f64::NEG_INFINITY), Repairs::NON_FINITE_NUMBER),
        _ => return None,
    };
    cursor.eat(spelling).then_some((token, repairs))
}

/// The fault for what is at the cursor, where a comma or a closing bracket belongs.
#[cold]
pub fn separator_fault<U: Unit>(cursor: &mut Cursor<U>, closer: u8) -> Fault {
    let next = cursor.peek();
    cursor.fault(match (next, closer) {
        (Some(b'+' | b'-' | b'*' | b'/' | b'%' | b'^' | b'('), _) => Cause::NotLiteral,
        (_, b'}') => Cause::Expected("',' or '}'"),
        (_, b']') => Cause::Expected("',' or ']'"),
        _ => Cause::Expected("',' or ')'"),
    })
}
