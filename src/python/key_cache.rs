//! Remembers the strings of recent keys and tool names, which saves making and hashing them.

use std::cell::Cell;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings;
use crate::text::{Short, Unit};
use crate::with_short;

const SLOT_BITS: u32 = 12;

/// A slot is only a pointer, so that the table stays in the CPU's cache.
type Slot = Cell<Option<Py<PyString>>>;

pub struct KeyCache(Box<[Slot; 1 << SLOT_BITS]>);

impl KeyCache {
    pub fn new() -> Self {
        // Made on the heap, as it would not fit a small stack.
        let slots: Box<[Slot]> = (0..1 << SLOT_BITS).map(|_| Slot::default()).collect();
        Self(slots.try_into().ok().expect("the length is that of the array"))
    }

    /// The string for `units`, or `None` with an exception set.
    #[inline(never)]
    pub fn get<'py, U: Unit>(&self, py: Python<'py>, units: &[U]) -> Option<Bound<'py, PyString>> {
        let slot = with_short!(units, short => {
            let slot = &self.0[(short.hash() >> (64 - SLOT_BITS)) as usize];
            if let Some(known) = known(py, slot, short) {
                return Some(known);
            }
            Some(slot)
        }, else None);
        remember(py, slot, units)
    }
}

#[inline(always)]
fn known<'py, const N: usize>(
    py: Python<'py>,
    slot: &Slot,
    short: Short<N>,
) -> Option<Bound<'py, PyString>> {
    let string = slot.take()?.into_bound(py);
    let found = short.is(strings::leading_bytes(&string)).then(|| string.clone());
    slot.set(Some(string.unbind()));
    found
}

#[cold]
#[inline(never)]
fn remember<'py, U: Unit>(
    py: Python<'py>,
    slot: Option<&Slot>,
    units: &[U],
) -> Option<Bound<'py, PyString>> {
    let string = strings::try_new(py, units)?;
    if let Some(old) = slot.and_then(|slot| slot.replace(Some(string.clone().unbind()))) {
        old.drop_ref(py);
    }
    Some(string)
}
