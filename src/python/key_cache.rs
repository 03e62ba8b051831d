//! Remembers the strings of recent keys and tool names, which saves making and hashing them.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::strings;
use crate::text::{Short, Text, Unit};
use crate::with_units;

const SLOT_BITS: u32 = 11;

/// Strings by their text, which is in `N` parts.
struct Table<const N: usize>(Box<[Slot<N>; 1 << SLOT_BITS]>);

type Slot<const N: usize> = Option<([Short; N], Py<PyString>)>;

impl<const N: usize> Default for Table<N> {
    fn default() -> Self {
        // Made on the heap, as it would not fit a small stack.
        let slots: Box<[_]> = (0..1 << SLOT_BITS).map(|_| None).collect();
        Self(slots.try_into().expect("the length is that of the array"))
    }
}

impl<const N: usize> Table<N> {
    #[inline(always)]
    fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        parts: [Short; N],
        units: &[U],
        range: Range<usize>,
    ) -> Option<Bound<'py, PyString>> {
        let hash = parts.iter().fold(0, |hash, part| hash ^ part.hash());
        match &mut self.0[(hash >> (64 - SLOT_BITS)) as usize] {
            Some((known, string)) if *known == parts => Some(string.bind(py).clone()),
            slot => Self::fill(slot, py, parts, &units[range]),
        }
    }

    #[inline(never)]
    fn fill<'py, U: Unit>(
        slot: &mut Slot<N>,
        py: Python<'py>,
        parts: [Short; N],
        units: &[U],
    ) -> Option<Bound<'py, PyString>> {
        let string = strings::try_new(py, units)?;
        if let Some((_, old)) = slot.replace((parts, string.clone().unbind())) {
            old.drop_ref(py);
        }
        Some(string)
    }
}

/// Most keys are short, and many tools' names up to twice that long.
#[derive(Default)]
pub struct KeyCache(Table<1>, Table<2>);

impl KeyCache {
    /// The string for this part of `units`, or `None` with an exception set.
    #[inline(always)]
    pub fn get<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        range: Range<usize>,
    ) -> Option<Bound<'py, PyString>> {
        match Short::at(units, range.clone()) {
            Some(short) => self.0.get(py, [short], units, range),
            None => self.get_long(py, units, range),
        }
    }

    #[inline(never)]
    fn get_long<'py, U: Unit>(
        &mut self,
        py: Python<'py>,
        units: &[U],
        range: Range<usize>,
    ) -> Option<Bound<'py, PyString>> {
        let middle = range.end.min(range.start + Short::MAX);
        match (Short::at(units, range.start..middle), Short::at(units, middle..range.end)) {
            (Some(first), Some(rest)) => self.1.get(py, [first, rest], units, range),
            _ => strings::try_new(py, &units[range]),
        }
    }

    /// The same for a whole text.
    #[inline(never)]
    pub fn get_text<'py>(&mut self, py: Python<'py>, text: Text) -> Option<Bound<'py, PyString>> {
        with_units!(text, units => self.get(py, units, 0..units.len()))
    }
}
