//! Hints about memory, to the CPU and to the system. They change no result, and where they are not
//! known they do nothing.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::text::{Text, addresses};
use crate::with_units;

/// Prefetching more bytes than this costs as much as it saves.
const MOST_PREFETCHED: usize = 1024;

/// Starts loading these addresses into the cache. Responses and ground truth are mostly not there,
/// and waiting for one piece after another takes as long as the work on them.
#[inline]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch(Range { start, end }: Range<usize>) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const CACHE_LINE: usize = 64;
        let (mut at, end) = (start - start % CACHE_LINE, end.min(start + MOST_PREFETCHED));
        while at < end {
            // SAFETY: a prefetch reads nothing, and takes any address.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(at)) };
            at += CACHE_LINE;
        }
    }
}

/// Prefetches the first part of a long text. The CPU finds the rest by itself.
#[inline]
pub fn prefetch_text(text: Text) {
    let all = with_units!(text, units => addresses(units));
    if all.len() > MOST_PREFETCHED / 2 {
        prefetch(all);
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
