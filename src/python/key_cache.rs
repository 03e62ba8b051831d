//! Remembers the strings of recent short keys and names, which saves making and hashing them.
//!
//! Longer ones are too varied: a table that held them would not stay in the CPU's cache.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings;
use crate::text::{Short, Text, Unit};
use crate::with_units;

const SLOT_BITS: u32 = 11;

type Slot = Option<(Short, Py<PyString>)>;

pub struct KeyCache(Box<[Slot; 1 << SLOT_BITS]>);

impl Default for KeyCache {
    fn default() -> Self {
        // Made on the heap, as it would not fit a small stack.
        let slots: Box<[_]> = (0..1 << SLOT_BITS).map(|_| None).collect();
        Self(slots.try_into().expect("the length is that of the array"))
    }
}

impl KeyCache {
    /// The string for this part of `units`, or `None` with an exception set.
    #[inline(always)]
    pub fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        range: Range<usize>,
    ) -> Option<Bound<'py, PyString>> {
        self.lend(py, units, range, Bound::clone)
    }

    /// Lends that string to `work`, which saves changing its count of references twice.
    #[inline(always)]
    pub fn lend<'py, U: Unit, R>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        range: Range<usize>,
        work: impl FnOnce(&Bound<'py, PyString>) -> R,
    ) -> Option<R> {
        let made = if let Some(short) = Short::at(units, range.clone()) {
            match &mut self.0[(short.hash() >> (64 - SLOT_BITS)) as usize] {
                Some((known, string)) if *known == short => return Some(work(string.bind(py))),
                slot => fill(slot, py, short, &units[range]),
            }
        } else {
            strings::try_new(py, &units[range])
        };
        Some(work(&made?))
    }

    /// As [`Self::get`], for a whole text.
    #[inline(never)]
    pub fn get_text<'py>(&mut self, py: Python<'py>, text: Text) -> Option<Bound<'py, PyString>> {
        with_units!(text, units => self.get(py, units, 0..units.len()))
    }
}

#[cold]
fn fill<'py, U: Unit>(
    slot: &mut Slot,
    py: Python<'py>,
    short: Short,
    units: &[U],
) -> Option<Bound<'py, PyString>> {
    let string = strings::try_new(py, units)?;
    if let Some((_, old)) = slot.replace((short, string.clone().unbind())) {
        old.drop_ref(py);
    }
    Some(string)
}
