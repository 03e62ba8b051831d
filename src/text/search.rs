//! Searches through long text, with the widest vectors that the CPU has.
//!
//! Whole units are compared, so no byte of a wider character is a false hit. Vector code must be
//! inlined into the function that has the CPU's features, hence `inline(always)`. Each search has
//! one loop and one tail: on real responses, a mispredicted branch costs as much as 500 bytes do.

use std::ops::BitOr;

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

use super::Unit;

/// The size of the vectors. Narrower CPUs use several for one.
const VECTOR_BYTES: usize = 64;

/// What may follow the first unit of a hit. There is a table for each of the next three units, by
/// its low byte. Each bit stands for a group of markers, and one must be set in all three.
pub type Followers = [[u8; 256]; 3];

/// A unit, and at some distance after it one of a few others. Vector code tests both at once.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    first: u32,
    /// Each of the others, at the index of its low four bits. One shuffle then looks them all up.
    seconds: [u8; 16],
    distance: usize,
}

impl Pair {
    /// The pair, if `seconds` are bytes that fit the table. Place 0 is for wide units' high bytes.
    pub fn new(first: u32, seconds: &[u32], distance: usize) -> Option<Self> {
        let mut table = [0; 16];
        for &second in seconds {
            let second = u8::try_from(second).ok().filter(|second| second % 16 != 0)?;
            (std::mem::replace(&mut table[usize::from(second % 16)], second) == 0).then_some(())?;
        }
        Some(Self { first, seconds: table, distance })
    }
}

/// Whether the units after offset `at` are among `followers`, as far as there are any.
#[inline(always)]
fn is_followed<U: Unit>(units: &[U], at: usize, followers: &Followers) -> bool {
    let groups = |ahead: usize| {
        units
            .get(at + 1 + ahead)
            .map_or(u8::MAX, |next| followers[ahead][(next.code() & 0xFF) as usize])
    };
    groups(0) & groups(1) & groups(2) != 0
}

/// As [`any`] for the first unit of `pair`, but places that lack its second may be passed over.
#[inline]
pub fn pair<U: Unit>(
    units: &[U],
    from: usize,
    pair: &Pair,
    followers: &Followers,
) -> Option<usize> {
    let later = units.get(pair.distance..).filter(|later| size_of_val(*later) >= VECTOR_BYTES);
    let Some(later) = later else { return any(units, from, &[pair.first], followers) };
    dispatch!(Level::new(), simd => {
        // In most text the first unit alone is rare, and testing just that is twice as fast.
        let (first, accept) = (U::splat(simd, pair.first), |at| is_followed(units, at, followers));
        let hit = position(
            simd,
            [units; 2],
            from,
            #[inline(always)]
            |[here, _]| here.simd_eq(first),
            |_| true,
        )?;
        if accept(hit) && (pair.distance == 1 || hit >= later.len()) {
            return Some(hit);
        }
        let table = u8x64::block_splat(u8x16::from_slice(simd, &pair.seconds));
        let found = position(
            simd,
            [&units[..later.len()], later],
            hit,
            #[inline(always)]
            |[here, next]| {
                let second = table.swizzle_dyn_within_blocks(next.to_bytes() & 0x0F);
                here.simd_eq(first) & next.simd_eq(U::Long::from_bytes(second))
            },
            accept,
        );
        let mut tail = later.len().max(hit)..units.len();
        found.or_else(|| tail.find(|&at| units[at].code() == pair.first && accept(at)))
    })
}

/// The first offset from `from` on that has one of `firsts`, and then `followers`. A number that
/// is too large for the width may find other units too.
#[inline(never)]
pub fn any<U: Unit>(
    units: &[U],
    from: usize,
    firsts: &[u32],
    followers: &Followers,
) -> Option<usize> {
    let accept = |at| is_followed(units, at, followers);
    if size_of_val(units) < VECTOR_BYTES {
        return (from..units.len()).find(|&at| firsts.contains(&units[at].code()) && accept(at));
    }
    let (&first, others) = firsts.split_first()?;
    let (&second, others) = others.split_first().unwrap_or((&first, &[]));
    let (&third, others) = others.split_first().unwrap_or((&first, &[]));
    dispatch!(Level::new(), simd => {
        let (first, second) = (U::splat(simd, first), U::splat(simd, second));
        let third = U::splat(simd, third);
        position(simd, [units; 2], from, #[inline(always)] |[here, _]| {
            let mut hits = here.simd_eq(first) | here.simd_eq(second) | here.simd_eq(third);
            for &other in others {
                hits |= here.simd_eq(U::splat(simd, other));
            }
            hits
        }, accept)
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
    while rest.len() > 2 * M::LEN && other_rest.len() > 2 * M::LEN {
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
        let mut followers = [[0; 256], [1; 256], [1; 256]];
        followers[0][0x3E] = 1;
        let (wanted, lanes) =
            (Pair::new(0x3C, &[0x61, 0x3E], 1).unwrap(), VECTOR_BYTES / size_of::<U>());
        for length in (0..5 * lanes).filter(|length| length % lanes < 3 || length % 7 == 0) {
            for hit in 0..=length {
                let mut units = vec![filler; length + 3];
                // A near miss sends the search into its second loop.
                units[hit / 3] = U::ascii(b'<');
                (units[hit], units[hit + 1]) = (U::ascii(b'<'), U::ascii(b'>'));
                let units = &units[..length];
                for from in [0, 1, hit / 2, hit, hit + 1, length] {
                    let is_hit = |&at: &usize| {
                        units[at].code() == 0x3C && is_followed(units, at, &followers)
                    };
                    let naive = (from..length).find(is_hit);
                    assert_eq!(pair(units, from, &wanted, &followers), naive);
                    assert_eq!(any(units, from, &[0x5B, 0x7B, 0x3C], &followers), naive);
                }
            }
        }
    }

    #[test]
    fn searches_agree_with_a_naive_one_at_every_place() {
        check_every_place(b'a');
        check_every_place(Latin1(0xBC));
        check_every_place(0x3C3C_u16);
        check_every_place(0x1_003C_u32);
    }
}
