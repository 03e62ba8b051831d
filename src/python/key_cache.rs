//! Remembers the strings of recent keys and tool names, which saves making and hashing them.
//!
//! Each thread has a cache of its own, so free-threaded Python needs no lock.

use std::cell::Cell;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings;
use crate::text::Unit;

const SLOT_BITS: u32 = 9;

/// The first and last bytes of a text of up to 32 bytes, with its length and width: together,
/// the whole text.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Fingerprint {
    words: [u64; 4],
    shape: u64,
}

impl Fingerprint {
    #[inline(always)]
    fn of<U: Unit>(units: &[U]) -> Option<Self> {
        let bytes: &[u8] = bytemuck::cast_slice(units);
        let length = bytes.len();
        let word =
            |at: usize| bytes[at..].first_chunk().map_or(0, |word| u64::from_ne_bytes(*word));
        let half = |at: usize| {
            bytes[at..].first_chunk().map_or(0, |half| u32::from_ne_bytes(*half).into())
        };
        let words = match length {
            1..4 => [
                u64::from(bytes[0]) << 8 | u64::from(bytes[length / 2]),
                bytes[length - 1].into(),
                0,
                0,
            ],
            4..8 => [half(0), half(length - 4), 0, 0],
            8..=16 => [word(0), word(length - 8), 0, 0],
            17..=32 => [word(0), word(length - 8), word(8), word(length - 16)],
            _ => return None,
        };
        // The same bytes are other text in UTF-8 than in Latin-1, unless they are ASCII.
        let is_ascii = words.iter().fold(0, |bits, word| bits | word) & 0x8080_8080_8080_8080 == 0;
        let is_utf8 = !is_ascii && U::of(0x80).is_none();
        Some(Self {
            words,
            shape: (length << 8 | size_of::<U>() << 1 | usize::from(is_utf8)) as u64,
        })
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        let [first, last, middle, _] = self.words;
        let mixed = first ^ last.rotate_left(29) ^ middle.rotate_left(13) ^ self.shape << 40;
        (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
    }
}

type Slots = [(Fingerprint, Option<Py<PyString>>); 1 << SLOT_BITS];

thread_local! {
    static SLOTS: Cell<Option<Box<Slots>>> = const { Cell::new(None) };
}

/// This thread's cache, taken out at its first use and put back on drop. A finalizer that
/// parses meanwhile starts an empty one.
#[derive(Default)]
pub struct KeyCache(Option<Box<Slots>>);

impl KeyCache {
    /// The string for `units`.
    #[inline(always)]
    pub fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
    ) -> PyResult<Bound<'py, PyString>> {
        let Some(fingerprint) = Fingerprint::of(units) else { return new_string(py, units) };
        let slots = self.0.get_or_insert_with(take_slots);
        let slot = &mut slots[fingerprint.slot()];
        if let (known, Some(string)) = slot
            && *known == fingerprint
        {
            return Ok(string.bind(py).clone());
        }
        let string = new_string(py, units)?;
        slot.0 = fingerprint;
        if let Some(old) = slot.1.replace(string.clone().unbind()) {
            old.drop_ref(py);
        }
        Ok(string)
    }
}

#[inline(never)]
fn new_string<'py, U: Unit>(py: Python<'py>, units: &[U]) -> PyResult<Bound<'py, PyString>> {
    strings::new(py, units)
}

#[inline(never)]
fn take_slots() -> Box<Slots> {
    SLOTS.try_with(Cell::take).ok().flatten().unwrap_or_else(empty_slots)
}

#[cold]
fn empty_slots() -> Box<Slots> {
    // Made on the heap, as it would not fit a small stack.
    let slots: Box<[_]> = (0..1 << SLOT_BITS).map(|_| Default::default()).collect();
    slots.try_into().ok().expect("the length is that of the array")
}

impl Drop for KeyCache {
    #[inline]
    fn drop(&mut self) {
        if let Some(slots) = self.0.take() {
            // Once the thread is ending, there is nothing to keep the cache for.
            let _ = SLOTS.try_with(|cell| cell.set(Some(slots)));
        }
    }
}
