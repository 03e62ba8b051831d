//! Remembers the strings of recent keys and tool names, which saves making and hashing them.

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
    #[inline]
    pub fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        range: Range<usize>,
    ) -> Option<Bound<'py, PyString>> {
        if let Some(short) = Short::at(units, range.clone())
            && let Some((text, known)) = self.slot(&short)
            && *text == short
        {
            return Some(known.bind(py).clone());
        }
        self.remember(py, units, range)
    }

    /// The same for a whole text.
    #[inline(never)]
    pub fn get_text<'py>(&mut self, py: Python<'py>, text: Text) -> Option<Bound<'py, PyString>> {
        with_units!(text, units => self.get(py, units, 0..units.len()))
    }

    #[inline]
    fn slot(&mut self, short: &Short) -> &mut Slot {
        &mut self.0[(short.hash() >> (64 - SLOT_BITS)) as usize]
    }

    #[inline(never)]
    fn remember<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        range: Range<usize>,
    ) -> Option<Bound<'py, PyString>> {
        let string = strings::try_new(py, units, range.clone())?;
        if let Some(short) = Short::at(units, range)
            && let Some((_, old)) = self.slot(&short).replace((short, string.clone().unbind()))
        {
            old.drop_ref(py);
        }
        Some(string)
    }
}
