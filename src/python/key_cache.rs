//! Remembers the strings of recent keys and tool names, which saves making and hashing them.

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings;
use crate::text::{Short, Unit};
use crate::with_short;

const SLOT_BITS: u32 = 12;

/// A slot is only a pointer, so that the table stays in the CPU's cache.
pub struct KeyCache(Box<[Option<Py<PyString>>; 1 << SLOT_BITS]>);

impl Default for KeyCache {
    fn default() -> Self {
        // Made on the heap, as it would not fit a small stack.
        let slots: Box<[_]> = (0..1 << SLOT_BITS).map(|_| None).collect();
        Self(slots.try_into().expect("the length is that of the array"))
    }
}

impl KeyCache {
    /// The string for `units`, or `None` with an exception set.
    #[inline(never)]
    pub fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
    ) -> Option<Bound<'py, PyString>> {
        // Most keys have this length. On its own, their path needs half the registers.
        match Short::<4>::of(units) {
            Some(short) => self.get_short(py, units, short),
            None => self.get_any(py, units),
        }
    }

    #[inline(never)]
    fn get_any<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
    ) -> Option<Bound<'py, PyString>> {
        with_short!(units, short => self.get_short(py, units, short), else strings::try_new(py, units))
    }

    #[inline(always)]
    fn get_short<'py, U: Unit, const N: usize>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        short: Short<N>,
    ) -> Option<Bound<'py, PyString>> {
        let slot = (short.hash() >> (64 - SLOT_BITS)) as usize;
        if let Some(known) = &self.0[slot]
            && short.is(strings::leading_bytes(known.bind(py)))
        {
            return Some(known.bind(py).clone());
        }
        self.remember(py, slot, units)
    }

    #[cold]
    #[inline(never)]
    fn remember<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        slot: usize,
        units: &[U],
    ) -> Option<Bound<'py, PyString>> {
        let string = strings::try_new(py, units)?;
        let old = self.0[slot].replace(string.clone().unbind());
        if let Some(old) = old {
            old.drop_ref(py);
        }
        Some(string)
    }
}
