//! Compares numbers by what they are worth, and strings without their case.

use num_bigint::BigInt;

use crate::tape::View;
use crate::text::{Text, chars, trim};
use crate::with_units;

/// Whether both are numbers, and differ by `tolerance` at most. NaN equals itself, so that an
/// answer always matches itself.
#[inline]
#[expect(clippy::float_cmp, reason = "equality is what is asked")]
pub fn numbers_agree(one: &View, other: &View, tolerance: f64) -> bool {
    match (one, other) {
        (View::Int(one), View::Int(other)) if tolerance < 1.0 => one == other,
        (&View::Float(one), &View::Float(other)) => {
            one == other || (one - other).abs() <= tolerance || (one.is_nan() && other.is_nan())
        }
        _ => distance(one, other).is_some_and(|distance| distance <= tolerance),
    }
}

/// The float nearest to a number. It is infinite for an integer past the range of floats.
#[expect(clippy::cast_precision_loss, reason = "it is the nearest that is wanted")]
pub fn to_float(number: &View) -> Option<f64> {
    match *number {
        View::Int(number) => Some(number as f64),
        View::BigInt(decimal) => decimal.parse().ok(),
        View::Float(number) => Some(number),
        _ => None,
    }
}

fn distance(one: &View, other: &View) -> Option<f64> {
    /// Floats hold every integer below this.
    const EXACT: f64 = 9_007_199_254_740_992.0;
    let integer = |number: &View| -> Option<BigInt> {
        match *number {
            View::Int(number) => Some(number.into()),
            View::BigInt(decimal) => decimal.parse().ok(),
            View::Float(number) if number.fract() == 0.0 => format!("{number:.0}").parse().ok(),
            _ => None,
        }
    };
    let floats = (to_float(one)?, to_float(other)?);
    if floats.0.abs().max(floats.1.abs()) >= EXACT
        && let (Some(one), Some(other)) = (integer(one), integer(other))
    {
        return (one - other).magnitude().to_string().parse().ok();
    }
    Some((floats.0 - floats.1).abs())
}

/// Whether two strings are equal but for case and outer white space.
pub fn equal_but_for_case(one: Text, other: Text) -> bool {
    fn folded(bytes: &[u8]) -> impl Iterator<Item = u32> {
        chars(bytes).flat_map(|code| {
            // Going by way of capitals unites ß with ss and ς with σ, as case folding does. It
            // would also unite the dotless i with i, which folding does not.
            let letter = char::from_u32(code).filter(|&letter| letter != 'ı');
            let capitals =
                letter.into_iter().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
            capitals
                .flat_map(char::to_lowercase)
                .map(u32::from)
                .chain(letter.is_none().then_some(code))
        })
    }
    let [one, other] = [one, other]
        .map(|text| text.slice(with_units!(text, units => trim(units, 0..units.len()))).to_utf8());
    if one.is_ascii() && other.is_ascii() {
        return one.eq_ignore_ascii_case(&other);
    }
    folded(&one).eq(folded(&other))
}
