//! Finds the keys of a map, in time that does not grow with its size.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::tape::{Members, Spacing, Value, View};
use crate::text::Text;

/// Up to this many keys are searched one by one.
const FEW: usize = 24;

/// Gives the text that a key which is no string goes by.
pub type Spell = fn(Value) -> Vec<u8>;

/// A key as JSON writes it, so that `1` and `"1"` are one key.
pub fn as_json(key: Value) -> Vec<u8> {
    key.to_json(Spacing::Compact).trim_matches('"').into()
}

/// The members of a map, where `None` stands for an empty one.
#[inline]
pub fn members(map: Option<Value<'_>>) -> impl Iterator<Item = (Value<'_>, Value<'_>)> {
    let mut members = map.and_then(Value::members);
    std::iter::from_fn(move || members.as_mut()?.next())
}

/// A map that is ready for looking keys up.
pub struct Keys<'a> {
    all: Option<Members<'a>>,
    /// Where the last search ended. Both sides mostly have their keys in one order.
    rest: Option<Members<'a>>,
    index: Option<Box<Index<'a>>>,
    spell: Spell,
}

type Index<'a> = HashMap<Cow<'a, [u8]>, (usize, Value<'a>)>;

impl<'a> Keys<'a> {
    #[inline]
    pub fn new(map: Option<Value<'a>>, spell: Spell) -> Self {
        let all = map.and_then(Value::members);
        Self { rest: all.clone(), all, index: None, spell }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.all.as_ref().map_or(0, ExactSizeIterator::len)
    }

    /// The value under `key`, which is a key of another map.
    #[inline]
    pub fn get(&mut self, key: Value) -> Option<Value<'a>> {
        self.find(key).map(|(_, value)| value)
    }

    /// The position of `key` among the members, and its value.
    #[inline]
    pub fn find(&mut self, key: Value) -> Option<(usize, Value<'a>)> {
        match key.view() {
            View::Str(text) => self.find_text(text),
            _ => self.search(Text::Utf8(&(self.spell)(key))),
        }
    }

    /// As [`Self::find`], for a string.
    #[inline]
    pub fn find_text(&mut self, text: Text) -> Option<(usize, Value<'a>)> {
        let (count, rest) = (self.len(), self.rest.as_mut()?);
        match rest.next() {
            Some((key, value)) if key.text() == Some(text) => Some((count - rest.len() - 1, value)),
            _ => self.search(text),
        }
    }

    fn search(&mut self, text: Text) -> Option<(usize, Value<'a>)> {
        let (mut members, spell) = (self.all.clone()?, self.spell);
        if members.len() > FEW {
            let spelling =
                |key: Value<'a>| key.text().map_or_else(|| spell(key).into(), Text::to_utf8);
            let entries =
                members.enumerate().map(|(at, (key, value))| (spelling(key), (at, value)));
            let index = self.index.get_or_insert_with(|| Box::new(entries.collect()));
            return index.get(&*text.to_utf8()).copied();
        }
        let found = members.by_ref().enumerate().find(|(_, (key, _))| match key.text() {
            Some(key) => key == text,
            None => Text::Utf8(&spell(*key)) == text,
        });
        let (at, (_, value)) = found?;
        self.rest = Some(members);
        Some((at, value))
    }
}
