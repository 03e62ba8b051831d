//! Asks the CPU for memory before it is needed. Responses and ground truth are mostly not in its
//! cache, and waiting for one piece after another takes longer than the work on them.

use std::ops::Range;

use crate::text::{Text, addresses};
use crate::with_units;

/// The size of a cache line.
const LINE: usize = 64;

/// More than this costs as much as it saves.
const MOST: usize = 1024;

/// Starts loading these addresses, up to [`MOST`] bytes of them. It is only a hint.
#[inline(always)]
pub fn start(Range { start, end }: Range<usize>) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let (mut at, end) = (start - start % LINE, end.min(start + MOST));
        while at < end {
            #[allow(unsafe_code)]
            // SAFETY: a prefetch reads nothing, and takes any address.
            unsafe {
                _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(at));
            }
            at += LINE;
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, end, LINE);
}

/// Starts loading the first part of a text. The CPU finds the rest by itself.
#[inline(always)]
pub fn text(text: Text) {
    let all = with_units!(text, units => addresses(units));
    if all.len() > MOST / 2 {
        start(all);
    }
}
