//! Finds the keys of a map, in time that does not grow with its size.

use std::borrow::Cow;

use foldhash::HashMap;

use super::tokens;
use crate::tape::{Spacing, Token, Value};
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
    map: Option<Value<'a>>,
    tokens: &'a [Token],
    count: usize,
    /// The member after the last one found: its position, and its key's offset among the map's
    /// tokens. A search starts there and goes round, as both sides mostly keep one order.
    next: (usize, usize),
    index: Option<Box<Index<'a>>>,
    spell: Spell,
}

type Index<'a> = HashMap<Cow<'a, [u8]>, (usize, Value<'a>)>;

/// What [`Keys::next`] is for the first member.
const FIRST: (usize, usize) = (0, 1);

impl<'a> Keys<'a> {
    #[inline]
    pub fn new(map: Option<Value<'a>>, spell: Spell) -> Self {
        let tokens = map.map_or_default(Value::tokens);
        let count = if let [Token::Map(count, _), ..] = *tokens { count } else { 0 };
        Self { map, tokens, count, next: FIRST, index: None, spell }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.count
    }

    /// The value under `key`, which is a key of another map.
    #[inline(always)]
    pub fn get(&mut self, key: Value) -> Option<Value<'a>> {
        self.find(key).map(|(_, value)| value)
    }

    /// The position of `key` among the members, and its value.
    #[inline(always)]
    pub fn find(&mut self, key: Value) -> Option<(usize, Value<'a>)> {
        match key.text() {
            Some(text) => self.find_text(text),
            None => self.look_up(Text::Utf8(&(self.spell)(key))),
        }
    }

    /// As [`Self::find`], for a string.
    #[inline(always)]
    pub fn find_text(&mut self, text: Text) -> Option<(usize, Value<'a>)> {
        let (map, (mut position, mut offset)) = (self.map.as_ref()?, self.next);
        for _ in 0..self.count.min(FEW) {
            if position == self.count {
                (position, offset) = FIRST;
            }
            let [key, value, ..] = &self.tokens[offset..] else { break };
            let Some(is_found) = tokens::spells(map, key, text) else { return self.look_up(text) };
            let found = (position, map.index() + offset + 1);
            (position, offset) = (position + 1, offset + 1 + value.length());
            if is_found {
                self.next = (position, offset);
                let (tape, source) = map.origin();
                return Some((found.0, tape.value(found.1, source)));
            }
        }
        if self.count > FEW { self.look_up(text) } else { None }
    }

    /// Finds a key by hashing, where there are many, or some that are no strings.
    #[cold]
    fn look_up(&mut self, text: Text) -> Option<(usize, Value<'a>)> {
        let spelling =
            |key: Value<'a>| key.text().map_or_else(|| (self.spell)(key).into(), Text::to_utf8);
        let entries =
            members(self.map).enumerate().map(|(at, (key, value))| (spelling(key), (at, value)));
        let index = self.index.get_or_insert_with(|| Box::new(entries.collect()));
        index.get(&*text.to_utf8()).copied()
    }
}
