//! The keys of the last object in a long list, which the next object mostly repeats.
//!
//! A key that is spelled as expected is not scanned or looked up again.

use bytemuck::cast_slice;

use crate::text::Unit;

/// Objects are remembered once this many items lie on the stack below them.
const MIN_HEIGHT: usize = 8;

const MEMBERS_A_LEVEL: usize = 16;
const PLACES: usize = 4 * MEMBERS_A_LEVEL;

/// For each place: a key as written, from its quote to its colon, and its value.
pub struct RecentKeys<'t, U, V>(Vec<Option<(&'t [U], V)>>);

/// A member's position in its object, and that object's depth.
#[derive(Clone, Copy)]
pub struct Place(usize);

impl Place {
    /// The place of the next key, in an object that takes up the stack from `start` to `height`.
    #[inline(always)]
    pub fn of(start: usize, height: usize, depth: usize) -> Option<Self> {
        (start >= MIN_HEIGHT)
            .then(|| Self(((height - start) / 2 + depth * MEMBERS_A_LEVEL) % PLACES))
    }
}

impl<'t, U: Unit, V: Clone> RecentKeys<'t, U, V> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// The key that was last seen in this place, and what follows it, if `rest` starts with it.
    #[inline(always)]
    pub fn repeated(&self, place: Place, rest: &'t [U]) -> Option<(V, &'t [U])> {
        let (written, key) = self.0.get(place.0)?.as_ref()?;
        let (start, after) = rest.split_at_checked(written.len())?;
        (cast_slice::<U, u8>(start) == cast_slice::<U, u8>(written)).then(|| (key.clone(), after))
    }

    #[inline(never)]
    pub fn remember(&mut self, place: Place, written: &'t [U], key: V) {
        self.0.resize(PLACES, None);
        self.0[place.0] = Some((written, key));
    }
}
