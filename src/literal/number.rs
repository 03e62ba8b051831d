//! Numbers, in JSON's and Python's spellings, with exactly the value that Python gives them.

use num_bigint::BigInt;

use crate::fault::{Cause, Fault, MAX_DIGITS};
use crate::repair::Repairs;
use crate::tape::{Tape, Token};
use crate::text::{Cursor, Unit, block, word};

/// The most digits that always fit 64 bits.
const MAX_PLAIN_DIGITS: usize = 19;

const POWERS_OF_TEN: [u64; MAX_PLAIN_DIGITS] = {
    let (mut powers, mut exponent) = ([1; MAX_PLAIN_DIGITS], 1);
    while exponent < MAX_PLAIN_DIGITS {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A number of any size.
#[derive(Debug, PartialEq)]
pub enum Number {
    /// A float, or an integer that fits 64 bits.
    Small(Token),
    /// A larger integer, in decimal.
    Big(String),
}

impl Number {
    /// Adds the number to `tape`.
    pub fn push_to(self, tape: &mut Tape) {
        match self {
            Self::Small(token) => tape.push(token),
            Self::Big(decimal) => tape.push_big_int(&decimal),
        };
    }
}

fn continues_number(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.'
}

/// How many digits `units` start with, and their value, all worked out at once.
#[inline]
fn leading_digits<U: Unit>(units: &[U; 8]) -> (usize, u64) {
    const ONES: u64 = u64::MAX / 0xFF;
    // A byte is a digit if this leaves it below 10, which adding 0x76 shows in its top bit.
    let bytes = u64::from_le_bytes(block::narrow(units)) ^ (0x30 * ONES);
    let count = ((bytes | bytes.wrapping_add(0x76 * ONES)) & (0x80 * ONES)).trailing_zeros() / 8;
    // Each product adds neighbours, the earlier of them scaled, to a lane of twice the width.
    let digits = bytes.unbounded_shl(64 - 8 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    (count as usize, fours.wrapping_mul(10_000 << 32 | 1) >> 32)
}

/// Appends the digits at the start of `rest` to `value`, and gives what follows them.
#[inline]
fn take_digits<'t, U: Unit>(mut rest: &'t [U], value: &mut u64) -> Option<&'t [U]> {
    loop {
        let (count, digits) = leading_digits(rest.first_chunk()?);
        *value = value.wrapping_mul(POWERS_OF_TEN[count]).wrapping_add(digits);
        rest = &rest[count..];
        if count < 8 {
            return Some(rest);
        }
    }
}

/// The JSON number that starts `text`, and what follows it, if it is short, has no exponent and is
/// not at the very end.
#[inline]
pub fn read_plain<U: Unit>(text: &[U]) -> Option<(Token, &[U])> {
    let is_negative = text.first()?.byte() == b'-';
    let text = if is_negative {
        // As a branch, this does not hold up the reading of the digits.
        std::hint::cold_path();
        &text[1..]
    } else {
        text
    };
    let mut digits = 0;
    let mut rest = take_digits(text, &mut digits)?;
    let whole = text.len() - rest.len();
    if !(1..MAX_PLAIN_DIGITS).contains(&whole) || (whole > 1 && text[0].byte() == b'0') {
        return None;
    }
    let scalar = if let (point, fraction) = rest.split_first()?
        && point.byte() == b'.'
    {
        rest = take_digits(fraction, &mut digits)?;
        let places = fraction.len() - rest.len();
        if places == 0 || whole + places > MAX_PLAIN_DIGITS {
            return None;
        }
        let value = quotient(&text[..=whole + places], digits, places)?;
        Token::Float(if is_negative { -value } else { value })
    } else {
        Token::Int(if is_negative { -digits.cast_signed() } else { digits.cast_signed() })
    };
    let next = rest.first()?.byte();
    (next == b',' || next == b'}' || !continues_number(next)).then_some((scalar, rest))
}

/// The float for the number that is `written`, which is `digits / 10^places`.
#[inline(always)]
#[expect(clippy::cast_precision_loss, reason = "both casts are exact")]
fn quotient<U: Unit>(written: &[U], digits: u64, places: usize) -> Option<f64> {
    if written.len() > f64::DIGITS as usize + 1 {
        return long_float(written);
    }
    // Both operands are exact, so the division rounds correctly.
    Some(digits.cast_signed() as f64 / POWERS_OF_TEN[places].cast_signed() as f64)
}

#[inline(never)]
fn long_float<U: Unit>(written: &[U]) -> Option<f64> {
    U::view(written).with_utf8(|text| fast_float2::parse(text).ok())
}

/// Reads any number.
#[inline(never)]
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
    if matches!(number, Number::Small(Token::Float(value)) if !value.is_finite()) {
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
    Ok(Number::Small(Token::Float(if is_negative { -value } else { value })))
}

fn integer(digits: &str, radix: u32, is_negative: bool) -> Result<Number, Cause> {
    if let Ok(small) = i64::from_str_radix(digits, radix) {
        return Ok(Number::Small(Token::Int(if is_negative { -small } else { small })));
    }
    if digits.len() > MAX_DIGITS {
        return Err(Cause::HugeInteger);
    }
    let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix).ok_or(Cause::NotLiteral)?;
    // In another radix, fewer digits can still be too many for Python to print.
    let decimal = magnitude.to_string();
    if decimal.len() > MAX_DIGITS {
        return Err(Cause::HugeInteger);
    }
    let decimal = if is_negative { format!("-{decimal}") } else { decimal };
    Ok(decimal.parse().map_or(Number::Big(decimal), |small| Number::Small(Token::Int(small))))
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
            let expected = (Number::Small(Token::Int(value)), Repairs::PYTHON_LITERAL);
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
    fn plain_floats_round_as_the_standard_library_does() {
        let mut state = 2027_u64;
        let random = std::iter::repeat_with(|| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 1) >> (state >> 61)
        });
        // Over ten, these lie half way between two floats, or just beside that.
        let ties = [(1 << 53) + 1, (1 << 53) + 3]
            .into_iter()
            .flat_map(|tie| [tie * 10, tie * 5, tie * 10 + 1]);
        for digits in random.take(20_000).chain(ties).map(|digits| digits.to_string()) {
            for point in 1..digits.len() {
                let text = format!("{}.{}", &digits[..point], &digits[point..]);
                let read =
                    read_plain(format!("{text},{:8}", "").as_bytes()).map(|(scalar, _)| scalar);
                assert_eq!(read, Some(Token::Float(text.parse().unwrap())), "{text}");
            }
        }
    }

    #[test]
    fn the_short_path_agrees_with_the_full_one() {
        for text in ["0", "-0", "-0.0", "0.1", "123456789.012345", "-999999999999999999"] {
            let short = read_plain(format!("{text},{:8}", "").as_bytes()).map(|(scalar, _)| scalar);
            let full = number(text).map(|(number, _)| number);
            assert_eq!(format!("{:?}", short.map(Number::Small)), format!("{full:?}"));
        }
    }
}
