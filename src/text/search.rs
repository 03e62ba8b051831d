//! Searches through long text, with the widest vectors that the CPU has.
//!
//! Whole units are compared, so no byte of a wider character is a false hit. Vector code must be
//! inlined into the function that has the CPU's features, hence `inline(always)`. Each search has one
//! loop and one tail: on real responses, a mispredicted branch costs as much as 500 bytes do.

use std::hint::select_unpredictable;
use std::ops::BitOr;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Unit;

/// The size of the vectors. Narrower CPUs use several for one.
const VECTOR_BYTES: usize = 64;

/// The first offset from `from` on that has `first`, and at this `distance` after it one of
/// `seconds`, or else the last offset if that has `first`. A number too large for the width may find other units too.
#[inline(never)]
pub fn pair<U: Unit>(
    units: &[U],
    from: usize,
    first: u32,
    seconds: [u32; 4],
    distance: usize,
) -> Option<usize> {
    let last = units.len().checked_sub(1)?;
    let later = units.get(distance..)?;
    let found = if size_of_val(later) < VECTOR_BYTES {
        (from..later.len())
            .find(|&at| units[at].code() == first && seconds.contains(&later[at].code()))
    } else {
        dispatch!(Level::new(), simd => {
            let first = U::splat(simd, first);
            let (a, b) = (U::splat(simd, seconds[0]), U::splat(simd, seconds[1]));
            let (c, d) = (U::splat(simd, seconds[2]), U::splat(simd, seconds[3]));
            position(simd, [&units[..later.len()], later], from, #[inline(always)] |[here, next]| {
                here.simd_eq(first) & (next.simd_eq(a) | next.simd_eq(b) | next.simd_eq(c) | next.simd_eq(d))
            })
        })
    };
    found.or_else(|| (from <= last && units[last].code() == first).then_some(last))
}

/// As [`pair`], for any number of `firsts`, and a table of the seconds' low bytes.
#[inline(never)]
pub fn any<U: Unit>(
    units: &[U],
    mut from: usize,
    firsts: &[u32],
    is_second: &[bool; 256],
) -> Option<usize> {
    let has_second =
        |at: usize| units.get(at + 1).is_none_or(|next| is_second[(next.code() & 0xFF) as usize]);
    if size_of_val(units) < VECTOR_BYTES {
        return (from..units.len())
            .find(|&at| firsts.contains(&units[at].code()) && has_second(at));
    }
    let (&first, others) = firsts.split_first()?;
    dispatch!(Level::new(), simd => loop {
        let at = position(simd, [units; 2], from, #[inline(always)] |[here, _]| {
            let mut hits = here.simd_eq(U::splat(simd, first));
            for &other in others {
                hits |= here.simd_eq(U::splat(simd, other));
            }
            hits
        })?;
        if has_second(at) {
            break Some(at);
        }
        from = at + 1;
    })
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
                (units[hit], units[hit + 1]) = (U::ascii(b'<'), U::ascii(b'>'));
                let units = &units[..length];
                for from in [0, 1, hit / 2, hit, hit + 1, length] {
                    let found = (from..length).contains(&hit).then_some(hit);
                    assert_eq!(pair(units, from, 0x3C, [0x61, 0x3E, 0x62, 0x63], 1), found);
                    assert_eq!(any(units, from, &[0x5B, 0x3C], &[true; 256]), found);
                    let at_end = found.filter(|at| at + 1 == length);
                    assert_eq!(pair(units, from, 0x3C, [0x3C; 4], 1), at_end);
                    assert_eq!(any(units, from, &[0x3C], &[false; 256]), at_end);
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
}
