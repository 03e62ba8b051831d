//! Remembers the strings of recent keys and tool names, which saves making and hashing them.
//!
//! Each thread has a cache of its own, so free-threaded Python needs no lock.

use std::cell::RefCell;
use std::rc::Rc;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings;
use crate::text::{Unit, is_ascii, narrow};

const SLOT_BITS: u32 = 12;

/// The longest text that is cached.
const MAX_LENGTH: usize = 32;

/// The first and last bytes of an ASCII text, and its length: together, the whole text.
#[derive(Clone, Copy, Default)]
struct Fingerprint {
    words: [u64; 4],
    length: usize,
}

impl Fingerprint {
    #[inline(always)]
    fn of(bytes: &[u8]) -> Option<Self> {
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
            17..=MAX_LENGTH => [word(0), word(length - 8), word(8), word(length - 16)],
            _ => return None,
        };
        let [first, last, second, third] = words;
        ((first | last | second | third) & 0x8080_8080_8080_8080 == 0)
            .then_some(Self { words, length })
    }

    #[inline(always)]
    fn slot(&self) -> usize {
        let [first, last, second, _] = self.words;
        let mixed = (first ^ last.rotate_left(29) ^ second).wrapping_add(self.length as u64);
        (mixed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
    }

    /// Compares in registers; the derived `==` would go through memory.
    #[inline(always)]
    fn is(&self, other: &Self) -> bool {
        let differences = self.words.iter().zip(other.words).map(|(one, other)| one ^ other);
        differences.fold((self.length ^ other.length) as u64, |all, bits| all | bits) == 0
    }
}

type Slot = RefCell<(Fingerprint, Option<Py<PyString>>)>;

/// A handle on this thread's cache.
#[derive(Clone)]
pub struct KeyCache(Rc<[Slot; 1 << SLOT_BITS]>);

impl KeyCache {
    #[inline(always)]
    pub fn of_thread() -> Self {
        thread_local! {
            static CACHE: KeyCache = KeyCache::empty();
        }
        // A thread that is ending has lost its cache.
        CACHE.try_with(Self::clone).unwrap_or_else(|_| Self::empty())
    }

    #[cold]
    fn empty() -> Self {
        // Made on the heap, as it would not fit a small stack.
        let slots: Rc<[Slot]> = (0..1 << SLOT_BITS).map(|_| Slot::default()).collect();
        Self(slots.try_into().ok().expect("the length is that of the array"))
    }

    /// The string for `units`, or `None` with an exception set.
    #[inline(always)]
    pub fn get<'py, U: Unit>(&self, py: Python<'py>, units: &[U]) -> Option<Bound<'py, PyString>> {
        let mut narrowed;
        let fingerprint = if size_of::<U>() == 1 {
            Fingerprint::of(bytemuck::cast_slice(units))
        } else if units.len() <= MAX_LENGTH && is_ascii(units) {
            narrowed = [0; MAX_LENGTH];
            narrow(units, &mut narrowed);
            Fingerprint::of(&narrowed[..units.len()])
        } else {
            None
        };
        let Some(fingerprint) = fingerprint else { return new_string(py, units) };
        let slot = &self.0[fingerprint.slot()];
        if let (known, Some(string)) = &*slot.borrow()
            && known.is(&fingerprint)
        {
            return Some(string.bind(py).clone());
        }
        let string = new_string(py, units)?;
        if let (_, Some(old)) = slot.replace((fingerprint, Some(string.clone().unbind()))) {
            old.drop_ref(py);
        }
        Some(string)
    }
}

#[inline(never)]
fn new_string<'py, U: Unit>(py: Python<'py>, units: &[U]) -> Option<Bound<'py, PyString>> {
    strings::try_new(py, units)
}
