//! Decodes long runs of text whose escapes are *plain*: they mean the same in JSON and in Python.

use bytemuck::cast_slice;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use crate::text::{BLOCK, Unit, block};

/// The character that each one-letter escape common to JSON and Python stands for, or 0.
pub const SIMPLE_ESCAPES: [u8; 256] = {
    let mut table = [0; 256];
    table[b'"' as usize] = b'"';
    table[b'\\' as usize] = b'\\';
    table[b'b' as usize] = 0x08;
    table[b'f' as usize] = 0x0C;
    table[b'n' as usize] = b'\n';
    table[b'r' as usize] = b'\r';
    table[b't' as usize] = b'\t';
    table
};

/// The value of each hexadecimal digit, and -1 for other bytes. A table has no branches to miss.
const HEX_DIGITS: [i8; 256] = {
    let (mut table, mut value) = ([-1; 256], 0_i8);
    while value < 16 {
        table[b"0123456789abcdef"[value.cast_unsigned() as usize] as usize] = value;
        table[b"0123456789ABCDEF"[value.cast_unsigned() as usize] as usize] = value;
        value += 1;
    }
    table
};

/// How many units are searched at once.
const WINDOW: usize = 2 * BLOCK;

/// How many are collected before they are appended.
const STAGE: usize = 512;

/// Copies from the backslash at offset `at` while the text has only plain escapes, and returns the
/// offset reached. The last two windows of the text are left to the caller.
#[inline]
pub fn copy_escaped<U: Unit>(units: &[U], at: usize, quote: u8, out: &mut Vec<U>) -> usize {
    let is_plain = |letter: u8| letter == b'u' || SIMPLE_ESCAPES[usize::from(letter)] != 0;
    if units.len() - at <= 2 * WINDOW || !is_plain(units[at + 1].byte()) {
        return at;
    }
    dispatch!(Level::new(), simd => copy_windows(simd, units, at, quote, out))
}

/// One search finds all the escapes of a window, and every copy has a fixed length, which the
/// next one partly overwrites. Neither then waits for the escape before it.
#[inline(always)]
fn copy_windows<S: Simd, U: Unit>(
    simd: S,
    units: &[U],
    mut at: usize,
    quote: u8,
    out: &mut Vec<U>,
) -> usize {
    let (mut stage, mut staged) = ([U::zeroed(); STAGE + WINDOW], 0);
    'text: while let Some(window) = units[at..].first_chunk::<{ 2 * WINDOW + 1 }>() {
        if staged >= STAGE - WINDOW {
            out.extend_from_slice(&stage[..std::mem::take(&mut staged)]);
        }
        let (mut stops, mut from) = (string_stops(simd, &window.as_chunks().0[0], quote), 0);
        while stops != 0 {
            let stop = stops.trailing_zeros() as usize;
            copy_part(&window[from % WINDOW..], stop - from, &mut stage[staged % STAGE..]);
            staged += stop - from;
            let escaped = SIMPLE_ESCAPES[usize::from(window[stop + 1].byte())];
            if escaped == 0 || window[stop].byte() != b'\\' {
                out.extend_from_slice(&stage[..std::mem::take(&mut staged)]);
                let start = at + stop;
                at = copy_unicode_escapes(units, start, out);
                if at == start {
                    return at;
                }
                continue 'text;
            }
            stage[staged % STAGE] = U::ascii(escaped);
            (staged, from) = (staged + 1, stop + 2);
            stops &= !(3 << stop);
        }
        if from < WINDOW {
            copy_part(&window[from..], WINDOW - from, &mut stage[staged % STAGE..]);
            staged += WINDOW - from;
        }
        at += from.max(WINDOW);
    }
    out.extend_from_slice(&stage[..staged]);
    at
}

/// Copies at least `length` units, and at most a window.
#[inline(always)]
fn copy_part<U: Unit>(source: &[U], length: usize, target: &mut [U]) {
    target[..BLOCK].copy_from_slice(&source[..BLOCK]);
    if size_of::<U>() == 1 || length > BLOCK {
        target[BLOCK..WINDOW].copy_from_slice(&source[BLOCK..WINDOW]);
    }
}

/// As [`block::string_stops`], with wider vectors where the units are bytes.
#[inline(always)]
fn string_stops<S: Simd, U: Unit>(simd: S, window: &[U; WINDOW], quote: u8) -> u64 {
    if size_of::<U>() > 1 {
        return block::string_stops(window, quote);
    }
    let bytes = u8x64::from_slice(simd, cast_slice(window));
    (bytes.simd_eq(quote) | bytes.simd_eq(b'\\') | bytes.simd_le(0x1F)).to_bitmask()
}

/// Decodes from offset `at` while the text is `\u` escapes of whole characters that fit a unit,
/// and returns the offset reached.
#[inline(never)]
pub fn copy_unicode_escapes<U: Unit>(units: &[U], at: usize, out: &mut Vec<U>) -> usize {
    let mut rest = &units[at..];
    while let Some(([backslash, letter, digits @ ..], after)) = rest.split_first_chunk::<6>()
        && [backslash.byte(), letter.byte()] == *b"\\u"
        && let Some(code @ (..0xD800 | 0xE000..)) = hex_value(digits)
        && U::push(out, code)
    {
        rest = after;
    }
    units.len() - rest.len()
}

/// The number that up to eight hexadecimal `digits` spell.
#[inline]
pub fn hex_value<U: Unit>(digits: &[U]) -> Option<u32> {
    // One that is no digit makes the whole negative.
    let add = |code: i64, unit: &U| code << 4 | i64::from(HEX_DIGITS[usize::from(unit.byte())]);
    digits.iter().fold(0, add).try_into().ok()
}
