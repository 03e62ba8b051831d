//! Searches through long text, with the widest vectors that the CPU has.
//!
//! Whole units are compared, so no byte of a wider character is a false hit. Vector code must be
//! inlined into the function that has the CPU's features, hence `inline(always)`. Each search has one
//! loop and one tail: on real responses, a mispredicted branch costs as much as 500 bytes do.

use std::ops::BitOr;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Unit;

/// The size of the vectors. Narrower CPUs use several for one.
const VECTOR_BYTES: usize = 64;

/// A unit, and at this `distance` after it one of four others. A number that is too large for a
/// width may find other units too.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    pub first: u32,
    pub seconds: [u32; 4],
    pub distance: usize,
}

/// The first offset from `from` on that has `pair`, or else the last if that has its first unit.
#[inline]
pub fn pair<U: Unit>(units: &[U], from: usize, pair: &Pair) -> Option<usize> {
    let (last, later) = (units.len().checked_sub(1)?, units.get(pair.distance..)?);
    let has_second = |at: usize| pair.seconds.contains(&later[at].code());
    let found = if size_of_val(later) < VECTOR_BYTES {
        (from..later.len()).find(|&at| units[at].code() == pair.first && has_second(at))
    } else {
        dispatch!(Level::new(), simd => {
            // In most text the first unit alone is rare, and testing just that is three times as fast.
            let (units, first) = (&units[..later.len()], U::splat(simd, pair.first));
            let hit = position(simd, [units; 2], from, #[inline(always)] |[here, _]| here.simd_eq(first), |_| true)?;
            if has_second(hit) {
                return Some(hit);
            }
            let (a, b) = (U::splat(simd, pair.seconds[0]), U::splat(simd, pair.seconds[1]));
            let (c, d) = (U::splat(simd, pair.seconds[2]), U::splat(simd, pair.seconds[3]));
            position(simd, [units, later], hit + 1, #[inline(always)] |[here, next]| {
                here.simd_eq(first) & (next.simd_eq(a) | next.simd_eq(b) | next.simd_eq(c) | next.simd_eq(d))
            }, |_| true)
        })
    };
    found.or_else(|| (from <= last && units[last].code() == pair.first).then_some(last))
}

/// The first offset from `from` on that has one of `firsts`, and whose next two units are in
/// `followers`, as far as there are any. Those are tables of low bytes.
#[inline]
pub fn any<U: Unit>(
    units: &[U],
    from: usize,
    firsts: &[u32],
    followers: &[[bool; 256]; 2],
) -> Option<usize> {
    let follows = |at: usize, table: &[bool; 256]| {
        units.get(at).is_none_or(|next| table[(next.code() & 0xFF) as usize])
    };
    let is_followed = |at: usize| follows(at + 1, &followers[0]) && follows(at + 2, &followers[1]);
    if size_of_val(units) < VECTOR_BYTES {
        return (from..units.len())
            .find(|&at| firsts.contains(&units[at].code()) && is_followed(at));
    }
    let (&first, &second, others) =
        (firsts.first()?, firsts.get(1).or(firsts.first())?, firsts.get(2..).unwrap_or_default());
    dispatch!(Level::new(), simd => {
        let (first, second) = (U::splat(simd, first), U::splat(simd, second));
        position(simd, [units; 2], from, #[inline(always)] |[here, _]| {
            let mut hits = here.simd_eq(first) | here.simd_eq(second);
            for &other in others {
                hits |= here.simd_eq(U::splat(simd, other));
            }
            hits
        }, is_followed)
    })
}

/// The first offset from `from` on that `test` reports and `accept` takes. `test` is given a vector
/// from each of two texts of one length, which must be at least a vector's.
#[inline(always)]
fn position<U: Unit, S: Simd, M: SimdMask<S> + BitOr<Output = M>>(
    simd: S,
    [units, others]: [&[U]; 2],
    from: usize,
    test: impl Fn([U::Long<S>; 2]) -> M,
    accept: impl Fn(usize) -> bool,
) -> Option<usize> {
    let others = &others[..units.len()];
    // `high` has the hits from `distance` units further on.
    let first = |at: usize, low: u64, distance: usize, high: u64| {
        let mut hits = u128::from(low) | u128::from(high) << distance;
        while hits != 0 && !accept(at + hits.trailing_zeros() as usize) {
            hits &= hits - 1;
        }
        (hits != 0).then(|| at + hits.trailing_zeros() as usize)
    };
    let (mut rest, mut other_rest) = (units.get(from..)?, others.get(from..)?);
    // The first step is shortened, so that no later load spans two cache lines.
    let mut step = 2 * M::LEN - rest.as_ptr().addr() / size_of::<U>() % M::LEN;
    while rest.len() > 2 * M::LEN {
        let (low, high) =
            (test(load(simd, [rest, other_rest], 0)), test(load(simd, [rest, other_rest], M::LEN)));
        if (low | high).any_true()
            && let Some(at) =
                first(units.len() - rest.len(), low.to_bitmask(), M::LEN, high.to_bitmask())
        {
            return Some(at);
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
    first(at, low, last - start, high)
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
        let with_seconds = |seconds| Pair { first: 0x3C, seconds, distance: 1 };
        let lanes = VECTOR_BYTES / size_of::<U>();
        for length in (0..5 * lanes).filter(|length| length % lanes < 3 || length % 7 == 0) {
            for hit in 0..=length {
                let mut units = vec![filler; length + 3];
                (units[hit], units[hit + 1]) = (U::ascii(b'<'), U::ascii(b'>'));
                let units = &units[..length];
                for from in [0, 1, hit / 2, hit, hit + 1, length] {
                    let found = (from..length).contains(&hit).then_some(hit);
                    assert_eq!(pair(units, from, &with_seconds([0x61, 0x3E, 0x62, 0x63])), found);
                    assert_eq!(any(units, from, &[0x5B, 0x3C], &[[true; 256]; 2]), found);
                    let at_end = found.filter(|at| at + 1 == length);
                    assert_eq!(pair(units, from, &with_seconds([0x3C; 4])), at_end);
                    assert_eq!(any(units, from, &[0x3C], &[[false; 256]; 2]), at_end);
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
