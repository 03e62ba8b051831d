//! Numbers, in JSON's and Python's spellings, with exactly the value that Python gives them.

use num_bigint::BigInt;

use super::{MAX_DIGITS, Scalar};
use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, word};

/// Powers of ten that a float holds exactly.
const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// A number of any size.
#[derive(Debug, PartialEq)]
pub enum Number {
    /// A float, or an integer that fits 64 bits.
    Small(Scalar),
    /// A larger integer.
    Big(BigInt),
}

fn continues_number(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.'
}

/// Reads a JSON number of few digits and no exponent, which is nearly every number.
#[inline(always)]
pub fn read_short<U: Unit>(cursor: &mut Cursor<U>) -> Option<Scalar> {
    let units = cursor.units;
    let is_negative = units.get(cursor.at)?.byte() == b'-';
    let start = cursor.at + usize::from(is_negative);
    let (mut at, mut digits) = (start, 0_i64);
    let mut take_digits = |at: &mut usize| {
        let from = *at;
        while let Some(digit @ b'0'..=b'9') = units.get(*at).map(|unit| unit.byte()) {
            digits = digits.wrapping_mul(10).wrapping_add((digit - b'0').into());
            *at += 1;
        }
        *at - from
    };
    let whole = take_digits(&mut at);
    if whole == 0 || whole > 18 || (whole > 1 && units[start].byte() == b'0') {
        return None;
    }
    let scalar = if units.get(at)?.byte() == b'.' {
        at += 1;
        let fraction = take_digits(&mut at);
        if fraction == 0 || whole + fraction > 15 {
            return None;
        }
        // Both operands are exact, so the quotient is correctly rounded.
        #[expect(clippy::cast_precision_loss, reason = "15 digits fit a float")]
        let value = digits as f64 / POWERS_OF_TEN[fraction];
        Scalar::Float(if is_negative { -value } else { value })
    } else {
        Scalar::Int(if is_negative { -digits } else { digits })
    };
    if continues_number(units.get(at)?.byte()) {
        return None;
    }
    cursor.at = at;
    Some(scalar)
}

/// Reads any number.
pub fn read<U: Unit>(cursor: &mut Cursor<U>, repairs: &mut Repairs) -> Result<Number, Fault> {
    let start = cursor.at;
    let is_negative = cursor.eat_byte(b'-');
    if is_negative || cursor.eat_byte(b'+') {
        cursor.take_while(|byte| byte == b' ');
    }
    let digits_start = cursor.at;
    if matches!(cursor.peek(), Some(b'0'..=b'9' | b'.')) {
        cursor.take_while(continues_number);
        if matches!(cursor.peek(), Some(b'+' | b'-'))
            && (cursor.follows("e") || cursor.follows("E"))
        {
            cursor.at += 1;
            cursor.take_while(continues_number);
        }
    }
    let token = word(&cursor.units[digits_start..cursor.at]);
    let token = str::from_utf8(&token).unwrap_or_default();
    let is_json = digits_start == start + usize::from(is_negative) && is_json(token);
    let number = if is_json { decimal(token, is_negative) } else { python(token, is_negative) };
    let number = number.map_err(|cause| {
        cursor.at = start;
        cursor.fault(cause)
    })?;
    if !is_json {
        *repairs |= Repairs::PYTHON_LITERAL;
    }
    if matches!(number, Number::Small(Scalar::Float(value)) if !value.is_finite()) {
        *repairs |= Repairs::NON_FINITE_NUMBER;
    }
    Ok(number)
}

/// Whether `token`, should it be a number at all, is spelled as JSON spells it.
fn is_json(token: &str) -> bool {
    let bytes = token.as_bytes();
    let whole = bytes.iter().take_while(|byte| byte.is_ascii_digit()).count();
    (whole == 1 || (whole > 1 && bytes[0] != b'0'))
        && matches!(bytes[whole..], [] | [b'.', b'0'..=b'9', ..] | [b'e' | b'E', ..])
        && !bytes.contains(&b'_')
}

fn decimal(token: &str, is_negative: bool) -> Result<Number, Cause> {
    if token.bytes().all(|byte| byte.is_ascii_digit()) {
        return integer(token, 10, is_negative);
    }
    let value: f64 = token.parse().map_err(|_| Cause::NotLiteral)?;
    Ok(Number::Small(Scalar::Float(if is_negative { -value } else { value })))
}

fn integer(digits: &str, radix: u32, is_negative: bool) -> Result<Number, Cause> {
    if digits.len() > MAX_DIGITS {
        return Err(Cause::HugeInteger);
    }
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix).ok_or(Cause::NotLiteral)?;
    let value = if is_negative { -magnitude } else { magnitude };
    Ok(i64::try_from(&value).map_or(Number::Big(value), |small| Number::Small(Scalar::Int(small))))
}

#[cold]
fn python(token: &str, is_negative: bool) -> Result<Number, Cause> {
    let radix = match token.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => 10,
    };
    // An underscore stands between two digits, or between a prefix such as `0x` and a digit.
    let is_digit = |char: char| char.is_digit(radix);
    let underscores_fit = token.match_indices('_').all(|(at, _)| {
        (token[..at].ends_with(is_digit) || (radix != 10 && at == 2))
            && token[at + 1..].starts_with(is_digit)
    });
    let token = token.replace('_', "");
    let is_padded_integer = token.starts_with('0')
        && token.bytes().all(|byte| byte.is_ascii_digit())
        && token.bytes().any(|byte| byte != b'0');
    match radix {
        _ if !underscores_fit || is_padded_integer => Err(Cause::NotLiteral),
        10 => decimal(&token, is_negative),
        _ => integer(&token[2..], radix, is_negative),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Option<(Number, Repairs)> {
        let (text, mut repairs) = (format!("{text},"), Repairs::empty());
        let number = read(&mut Cursor::new(text.as_bytes(), 0), &mut repairs).ok()?;
        Some((number, repairs))
    }

    #[test]
    fn python_spellings_need_a_repair() {
        for (text, value) in [("0x_ff", 255), ("1_000", 1000), ("+1", 1), ("- 0b11", -3), ("00", 0)]
        {
            let expected = (Number::Small(Scalar::Int(value)), Repairs::PYTHON_LITERAL);
            assert_eq!(number(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn what_neither_language_reads_is_refused() {
        for text in ["007", "1__0", "1_", "1_.5", "0x", "1e", "1.2.3", ".", "1j", "-", "0x1e-1"] {
            assert_eq!(number(text), None, "{text}");
        }
    }

    #[test]
    fn the_short_path_agrees_with_the_full_one() {
        for text in ["0", "-0", "-0.0", "0.1", "123456789.012345", "-999999999999999999"] {
            let short = read_short(&mut Cursor::new(format!("{text},").as_bytes(), 0));
            let full = number(text).map(|(number, _)| number);
            assert_eq!(format!("{:?}", short.map(Number::Small)), format!("{full:?}"));
        }
    }
}
