//! Hints about memory, to the CPU and to the system. They change no result, and where they are not
//! known they do nothing.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::text::{Text, addresses};
use crate::with_units;

/// How many bytes the CPU loads at a time.
const CACHE_LINE: usize = 64;

/// The most cache lines that a `T` can touch.
pub const fn lines<T>() -> usize {
    size_of::<T>().div_ceil(CACHE_LINE) + 1
}

/// Starts loading `LINES` cache lines from `address` on. Responses and ground truth are mostly not
/// in the cache, and waiting for one piece after another takes as long as the work on them. A fixed
/// number of lines needs no loop, whose end the CPU could not predict.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<const LINES: usize>(address: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..LINES {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let at = std::ptr::without_provenance(address.wrapping_add(line * CACHE_LINE));
        // SAFETY: a prefetch reads nothing, and takes any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(at) };
    }
}

/// Prefetches the first part of a long text. The CPU finds the rest by itself.
#[inline]
pub fn prefetch_text(text: Text) {
    const LINES: usize = 16;
    let all = with_units!(text, units => addresses(units));
    if all.len() > LINES * CACHE_LINE / 2 {
        prefetch::<LINES>(all.start);
    }
}

/// Asks Linux for huge pages at these addresses, as NumPy does for its arrays. A fault for each
/// small page of a new column takes longer than parsing what goes on it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn prefer_huge_pages(Range { start, end }: Range<usize>) {
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let whole = start.next_multiple_of(HUGE_PAGE)..end - end % HUGE_PAGE;
        if !whole.is_empty() {
            let first = std::ptr::without_provenance_mut(whole.start);
            // SAFETY: this advice leaves what is in the memory as it is. It may fail.
            unsafe { libc::madvise(first, whole.len(), libc::MADV_HUGEPAGE) };
        }
    }
}
