//! Searches through long text, with the widest vectors that the CPU has.
//!
//! Whole units are compared, so no byte of a wider character is a false hit. Each search has one
//! loop and one tail: on real responses, a mispredicted branch costs as much as 500 bytes do.

#![allow(unsafe_code)]

use std::hint::select_unpredictable;
use std::ops::BitOr;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Unit;

/// The size of the vectors. Narrower CPUs use several for one.
const VECTOR_BYTES: usize = 64;

/// The offset of the first unit from `from` on that is one of two ASCII characters.
#[inline(never)]
pub fn either<U: Unit>(units: &[U], from: usize, [one, other]: [u8; 2]) -> Option<usize> {
    if size_of_val(units) < VECTOR_BYTES {
        return (from..units.len()).find(|&at| [one, other].contains(&units[at].byte()));
    }
    if one == other {
        return dispatch!(Level::new(), simd => {
            let wanted = U::splat(simd, one);
            position(simd, [units; 2], from, #[inline(always)] |[vector, _]| vector.simd_eq(wanted))
        });
    }
    dispatch!(Level::new(), simd => {
        let (one, other) = (U::splat(simd, one), U::splat(simd, other));
        position(simd, [units; 2], from, #[inline(always)] |[vector, _]| {
            vector.simd_eq(one) | vector.simd_eq(other)
        })
    })
}

/// Steps from `from` towards the first `one` that has `other` at this `distance` after it. Near
/// the end of the text, or in a short one, this stops early.
#[inline(never)]
pub fn skip_to_pair<U: Unit>(
    units: &[U],
    from: usize,
    [one, other]: [u8; 2],
    distance: usize,
) -> usize {
    let Some(later) = units.get(distance..).filter(|later| size_of_val(*later) >= VECTOR_BYTES)
    else {
        return from;
    };
    let units = &units[..later.len()];
    let found = dispatch!(Level::new(), simd => {
        let (one, other) = (U::splat(simd, one), U::splat(simd, other));
        position(simd, [units, later], from, #[inline(always)] |[vector, later]| {
            vector.simd_eq(one) & later.simd_eq(other)
        })
    });
    found.unwrap_or(from.max(units.len()))
}

/// The ASCII text from `from` on, up to the first `one` or `other`.
#[inline(always)]
pub fn ascii_until(bytes: &[u8], from: usize, [one, other]: [u8; 2]) -> &str {
    let end = if bytes.len() < VECTOR_BYTES {
        (from..bytes.len()).find(|&at| [one, other].contains(&bytes[at]) || !bytes[at].is_ascii())
    } else {
        dispatch!(Level::new(), simd => {
            let [one, other, last] = [u8::splat(simd, one), u8::splat(simd, other), u8::splat(simd, 0x7F)];
            position(simd, [bytes; 2], from, #[inline(always)] |[vector, _]| {
                vector.simd_eq(one) | vector.simd_eq(other) | vector.simd_gt(last)
            })
        })
    };
    // SAFETY: the search stops at the first byte that is not ASCII, so all before it are UTF-8.
    unsafe { str::from_utf8_unchecked(&bytes[from..end.unwrap_or(bytes.len())]) }
}

/// The first offset from `from` on that `test` reports. It is given a vector from each of two
/// texts of one length, which must be at least a vector's.
#[inline(always)]
fn position<U: Unit, S: Simd, M: SimdMask<S> + BitOr<Output = M>>(
    simd: S,
    [units, others]: [&[U]; 2],
    from: usize,
    test: impl Fn([U::Long<S>; 2]) -> M,
) -> Option<usize> {
    let others = &others[..units.len()];
    let first = |low_at: usize, low: u64, high_at: usize, high: u64| {
        let (at, bits) = select_unpredictable(low != 0, (low_at, low), (high_at, high));
        (bits != 0).then(|| at + bits.trailing_zeros() as usize)
    };
    let (mut rest, mut other_rest) = (units.get(from..)?, others.get(from..)?);
    // The first step is shortened, so that no later load spans two cache lines.
    let mut step = 2 * M::LEN - rest.as_ptr().addr() / size_of::<U>() % M::LEN;
    while rest.len() > 2 * M::LEN {
        let (low, high) =
            (test(load(simd, [rest, other_rest], 0)), test(load(simd, [rest, other_rest], M::LEN)));
        if (low | high).any_true() {
            let at = units.len() - rest.len();
            return first(at, low.to_bitmask(), at + M::LEN, high.to_bitmask());
        }
        (rest, other_rest, step) = (&rest[step..], &other_rest[step..], 2 * M::LEN);
    }
    if rest.is_empty() {
        return None;
    }
    // The last two vectors overlap each other, and what has been passed.
    let (at, last) = (units.len() - rest.len(), units.len() - M::LEN);
    let start = at.min(last);
    let low = test(load(simd, [units, others], start)).to_bitmask() >> (at - start);
    let high = test(load(simd, [units, others], last)).to_bitmask() >> (at - start);
    first(at, low, last + (at - start), high)
}

#[inline(always)]
fn load<S: Simd, U: Unit>(simd: S, [one, other]: [&[U]; 2], at: usize) -> [U::Long<S>; 2] {
    let range = at..at + U::Long::<S>::LEN;
    let (one, other) = (cast_slice(&one[range.clone()]), cast_slice(&other[range]));
    [U::Long::from_slice(simd, one), U::Long::from_slice(simd, other)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Latin1;

    /// Tries every place of a hit, and every start, in texts of up to a few vectors.
    fn check_every_place<U: Unit>(filler: U) {
        let lanes = VECTOR_BYTES / size_of::<U>();
        for length in (0..5 * lanes).filter(|length| length % lanes < 3 || length % 7 == 0) {
            for hit in 0..=length {
                let mut units = vec![filler; length + 3];
                (units[hit], units[hit + 2]) = (U::ascii(b'<'), U::ascii(b'>'));
                let units = &units[..length];
                for from in [0, 1, hit / 2, hit, hit + 1, length] {
                    let found = (from..length).contains(&hit).then_some(hit);
                    assert_eq!(either(units, from, *b"<<"), found);
                    assert_eq!(either(units, from, *b"[<"), found);
                    if length >= lanes + 2 {
                        let end = from.max(length - 2);
                        let stop = found.map_or(end, |at| at.min(end));
                        assert_eq!(skip_to_pair(units, from, *b"<>", 2), stop);
                        assert_eq!(skip_to_pair(units, from, *b"<<", 2), end);
                    }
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
            for end in ["", "<é", "[", "é<"] {
                assert_eq!(ascii_until(format!("é{text}{end}").as_bytes(), 2, *b"<["), text);
            }
        }
    }
}
