//! Notices a key that a call gives twice.

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::text::Unit;

/// The keys of one call. A few are compared one by one; more are hashed.
pub(super) struct SeenKeys<'t, U> {
    few: SmallVec<[&'t [U]; 8]>,
    many: Option<HashSet<&'t [U]>>,
}

impl<U> Default for SeenKeys<'_, U> {
    fn default() -> Self {
        Self { few: SmallVec::new(), many: None }
    }
}

impl<'t, U: Unit> SeenKeys<'t, U> {
    pub fn is_empty(&self) -> bool {
        self.few.is_empty()
    }

    pub fn contains(&self, key: &[U]) -> bool {
        self.few.contains(&key) || self.many.as_ref().is_some_and(|many| many.contains(key))
    }

    /// Adds `key`, and says whether it is new.
    pub fn insert(&mut self, key: &'t [U]) -> bool {
        let is_new = !self.contains(key);
        if self.few.len() < self.few.inline_size() {
            self.few.push(key);
        } else {
            self.many.get_or_insert_default().insert(key);
        }
        is_new
    }
}
