//! Searches through long text, with the widest vectors that the CPU has.
//!
//! Whole units are compared, so no byte of a wider character is a false hit. Each search has one
//! loop and one tail: on real responses, a mispredicted branch costs as much as 500 bytes do.

#![allow(unsafe_code)]

use std::ops::BitOr;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Unit;

/// The offset of the first unit from `from` on that is one of two ASCII characters.
#[inline(never)]
pub fn either<U: Unit>(units: &[U], from: usize, [one, other]: [u8; 2]) -> Option<usize> {
    if one == other {
        return dispatch!(Level::new(), simd => {
            let wanted = U::splat(simd, one);
            position(units, from, #[inline(always)] |at| load(simd, units, at).simd_eq(wanted))
        });
    }
    dispatch!(Level::new(), simd => {
        let (one, other) = (U::splat(simd, one), U::splat(simd, other));
        position(units, from, #[inline(always)] |at| {
            let vector = load(simd, units, at);
            vector.simd_eq(one) | vector.simd_eq(other)
        })
    })
}

/// The offset of the first `one` from `from` on that has `other` at this `distance` after it.
#[inline(never)]
pub fn pair<U: Unit>(
    units: &[U],
    from: usize,
    [one, other]: [u8; 2],
    distance: usize,
) -> Option<usize> {
    let later = units.get(distance..)?;
    let units = &units[..later.len()];
    dispatch!(Level::new(), simd => {
        let (one, other) = (U::splat(simd, one), U::splat(simd, other));
        position(units, from, #[inline(always)] |at| {
            load(simd, units, at).simd_eq(one) & load(simd, later, at).simd_eq(other)
        })
    })
}

/// The text from `from` up to the first `stop`, or else to the end, if all of it is ASCII.
#[inline]
pub fn ascii_until(bytes: &[u8], from: usize, stop: u8) -> Option<&str> {
    let end = dispatch!(Level::new(), simd => {
        let (stop, last_ascii) = (u8::splat(simd, stop), u8::splat(simd, 0x7F));
        position(bytes, from, #[inline(always)] |at| {
            let vector = load(simd, bytes, at);
            vector.simd_eq(stop) | vector.simd_gt(last_ascii)
        })
    });
    if end.is_some_and(|end| !bytes[end].is_ascii()) {
        return None;
    }
    // SAFETY: the search stops at the first byte that is not ASCII, so all before it are UTF-8.
    Some(unsafe { str::from_utf8_unchecked(&bytes[from..end.unwrap_or(bytes.len())]) })
}

/// The first offset from `from` on that `hits`, which tests a vector of units at a time, reports.
#[inline(always)]
fn position<U, S: Simd, M: SimdMask<S> + BitOr<Output = M>>(
    units: &[U],
    from: usize,
    hits: impl Fn(usize) -> M,
) -> Option<usize> {
    let joined = |low: M, high: M, shift| {
        u128::from(low.to_bitmask()) | u128::from(high.to_bitmask()) << shift
    };
    let last = units.len().saturating_sub(M::LEN);
    // The first step is shortened, so that no later load spans two cache lines.
    let mut step = 2 * M::LEN - (units.as_ptr().addr() / size_of::<U>() + from) % M::LEN;
    let mut at = from;
    while at + M::LEN < last {
        let (low, high) = (hits(at), hits(at + M::LEN));
        if (low | high).any_true() {
            return Some(at + joined(low, high, M::LEN).trailing_zeros() as usize);
        }
        (at, step) = (at + step, 2 * M::LEN);
    }
    if at >= units.len() {
        return None;
    }
    // The last two vectors overlap each other, and what has been passed.
    let start = at.min(last);
    let rest = joined(hits(start), hits(last), last - start) >> (at - start);
    (rest != 0).then(|| at + rest.trailing_zeros() as usize)
}

/// The vector of units at offset `at`. Zeros fill up a text that is shorter than one.
#[inline(always)]
fn load<S: Simd, U: Unit>(simd: S, units: &[U], at: usize) -> U::Vector<S> {
    let lanes = cast_slice(units);
    match lanes.get(at..at + U::Vector::<S>::LEN) {
        Some(lanes) => U::Vector::from_slice(simd, lanes),
        None => U::Vector::from_slice(simd, cast_slice(&padded(cast_slice(units)))),
    }
}

#[cold]
#[inline(never)]
fn padded(bytes: &[u8]) -> [u32; 16] {
    let mut padded = [0; 16];
    bytemuck::cast_slice_mut(&mut padded)[..bytes.len()].copy_from_slice(bytes);
    padded
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Latin1;

    /// Tries every place of a hit, and every start, in texts of up to a few vectors.
    fn check_every_place<U: Unit>(filler: U) {
        let lanes = 64 / size_of::<U>();
        for length in (0..5 * lanes).filter(|length| length % lanes < 3 || length % 7 == 0) {
            for hit in 0..=length {
                let mut units = vec![filler; length + 3];
                (units[hit], units[hit + 2]) = (U::ascii(b'<'), U::ascii(b'>'));
                let units = &units[..length];
                for from in [0, 1, hit / 2, hit, hit + 1, length] {
                    let found = (from..length).contains(&hit).then_some(hit);
                    assert_eq!(either(units, from, *b"<<"), found);
                    assert_eq!(either(units, from, *b"[<"), found);
                    assert_eq!(pair(units, from, *b"<>", 2), found.filter(|at| at + 2 < length));
                    assert_eq!(pair(units, from, *b"<>", 1), None);
                }
            }
        }
    }

    #[test]
    fn searches_find_whole_units_at_every_place() {
        check_every_place(b'a');
        check_every_place(Latin1(0xBC));
        check_every_place(0x3C3C_u16);
        check_every_place(0x1_003C_u32);
    }

    #[test]
    fn only_ascii_is_given_as_text() {
        for length in [0, 1, 63, 64, 127, 128, 300] {
            let text = "a".repeat(length);
            let until = |end: &str| {
                ascii_until(format!("é{text}{end}").as_bytes(), 2, b'<').map(str::to_owned)
            };
            assert_eq!(until(""), Some(text.clone()));
            assert_eq!(until("<é"), Some(text.clone()));
            assert_eq!(until("é<"), None);
        }
    }
}
