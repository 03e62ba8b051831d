//! Finds the next of many markers.
//!
//! The search has two steps. A *candidate* is a place whose first few units could be those of some
//! marker; vector code finds those. The second and third unit then pick a small group of markers
//! to compare in full, the longest first.

use std::cmp::Reverse;

use super::{Cursor, Marker, Unit, search};

/// What a misspelled marker may have more or less of.
const FILLERS: [char; 5] = [' ', '|', '｜', '▁', '_'];

/// The fewest characters that show a piece or misspelling to be a marker's.
const MIN_RESEMBLANCE: usize = 4;

/// Markers, each with what it means.
#[derive(Debug)]
pub struct MarkerSet<T> {
    /// Longest first.
    entries: Vec<(Marker, T)>,
    /// For text of whole characters, and for UTF-8.
    /// They are boxed, so that compiling a format fits a small stack.
    indexes: Box<[Index; 2]>,
    /// The entries whose misspellings count, and their characters without the fillers.
    skeletons: Vec<(usize, Box<[char]>)>,
    /// By the [`group`] of their second and third character: whether any skeleton has those.
    has_skeleton: [bool; 256],
}

/// Where to look, in one encoding. Tables go by a unit's low byte, which may let others through.
#[derive(Debug)]
struct Index {
    firsts: Vec<u32>,
    /// The first unit and the second ones, if all markers share the first.
    pair: Option<search::Pair>,
    is_first: [bool; 256],
    followers: search::Followers,
    /// Where each group's entries start in `members`.
    groups: [u32; 257],
    members: Vec<u32>,
}

/// How text resembles a marker that it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resemblance {
    /// It is the marker with other bars or spaces in it.
    Misspelled,
    /// It is the start of the marker.
    Piece,
}

#[inline]
fn low(code: u32) -> usize {
    (code & 0xFF) as usize
}

#[inline]
fn group(second: u32, third: u32) -> usize {
    low(second.wrapping_mul(31).wrapping_add(third))
}

/// The bit of [`search::Followers`] for misspelled markers. The others go by their length.
const LOOKALIKES: u8 = 1;

impl Index {
    /// `other_followers` are what can come second and third in a misspelled marker.
    fn new<T>(entries: &[(Marker, T)], other_followers: &[char], is_utf8: bool) -> Self {
        let (mut firsts, mut seconds, mut has_single) = (Vec::new(), Vec::new(), false);
        let (mut is_first, mut by_group) = ([false; 256], vec![Vec::new(); 256]);
        let mut followers = [[0; 256], [0; 256], [LOOKALIKES; 256]];
        for (number, (marker, _)) in (0..).zip(entries) {
            let start: Vec<u32> = marker.codes(is_utf8).take(4).collect();
            firsts.push(start[0]);
            is_first[low(start[0])] = true;
            seconds.extend(start.get(1));
            has_single |= start.len() == 1;
            let bit = LOOKALIKES << start.len();
            for (ahead, table) in (1..).zip(&mut followers) {
                match start.get(ahead) {
                    Some(&code) => table[low(code)] |= bit,
                    None => table.iter_mut().for_each(|groups| *groups |= bit),
                }
            }
            match start[..] {
                [_, second, third, ..] => by_group[group(second, third)].push(number),
                _ => by_group.iter_mut().for_each(|group| group.push(number)),
            }
        }
        for char in other_followers {
            let codes: Vec<_> = Marker::new(&char.to_string()).codes(is_utf8).collect();
            seconds.push(codes[0]);
            followers[0][low(codes[0])] |= LOOKALIKES;
            codes.iter().take(2).for_each(|&code| followers[1][low(code)] |= LOOKALIKES);
        }
        for codes in [&mut firsts, &mut seconds] {
            codes.sort_unstable();
            codes.dedup();
        }
        let has_pair = firsts.len() == 1 && !has_single;
        let mut groups = [0; 257];
        for (index, group) in by_group.iter().enumerate() {
            groups[index + 1] =
                groups[index] + u32::try_from(group.len()).expect("markers are few");
        }
        let pair = has_pair.then(|| search::Pair::new(firsts[0], &seconds, 1)).flatten();
        Self { firsts, pair, is_first, followers, groups, members: by_group.concat() }
    }
}

impl<T> MarkerSet<T> {
    /// A set of these markers. Empty ones are left out, and of equal ones the first counts.
    /// [`Self::eat_lookalike`] knows those whose meaning `has_lookalikes`.
    pub fn new(mut entries: Vec<(Marker, T)>, has_lookalikes: impl Fn(&T) -> bool) -> Self {
        entries.retain(|(marker, _)| !marker.is_empty());
        entries.sort_by_key(|(marker, _)| Reverse(marker.as_str().len()));
        let (mut skeletons, mut has_skeleton) = (Vec::new(), [false; 256]);
        let mut other_followers = Vec::new();
        for (number, (marker, meaning)) in entries.iter().enumerate() {
            let text = marker.as_str();
            let skeleton: Box<[char]> = text.chars().filter(|c| !FILLERS.contains(c)).collect();
            // With other spaces, a marker such as `<invoke` or `Action:` would be ordinary prose.
            let is_distinct = text.starts_with(['<', '[', ']'])
                && (!text.ends_with(char::is_alphanumeric) || text.contains(['|', '｜']));
            if has_lookalikes(meaning) && is_distinct && skeleton.len() >= MIN_RESEMBLANCE {
                has_skeleton[group(skeleton[1].into(), skeleton[2].into())] = true;
                other_followers.extend(FILLERS.iter().chain(&skeleton[1..3]));
                skeletons.push((number, skeleton));
            }
        }
        let indexes = [false, true].map(|is_utf8| Index::new(&entries, &other_followers, is_utf8));
        Self { entries, indexes: Box::new(indexes), skeletons, has_skeleton }
    }

    /// Every marker, with its meaning.
    pub fn entries(&self) -> &[(Marker, T)] {
        &self.entries
    }

    #[inline]
    fn index<U: Unit>(&self) -> &Index {
        &self.indexes[usize::from(U::IS_UTF8)]
    }

    /// What `marker` means, if it is in the set and no longer one starts with it.
    pub fn sure_meaning(&self, marker: &Marker) -> Option<&T> {
        let starts_alike = |(other, _): &&(Marker, T)| other.as_str().starts_with(marker.as_str());
        let (longest, meaning) = self.entries.iter().find(starts_alike)?;
        (longest == marker).then_some(meaning)
    }

    /// Whether a marker can start with `unit`.
    #[inline]
    pub fn may_start_with<U: Unit>(&self, unit: U) -> bool {
        self.index::<U>().is_first[low(unit.code())]
    }

    /// Moves to the next candidate, or else to the end.
    #[inline]
    pub fn seek_candidate<U: Unit>(&self, cursor: &mut Cursor<U>) -> bool {
        // Markers often follow each other, with a newline or two between them.
        for _ in 0..3 {
            match cursor.units.get(cursor.at) {
                Some(&unit) if self.may_start_with(unit) => return true,
                Some(unit) if unit.byte() == b'\n' => cursor.at += 1,
                Some(_) => break,
                None => return cursor.go_to(None),
            }
        }
        self.search(cursor)
    }

    /// The same where the next is likely to be far away.
    #[inline(never)]
    pub fn search<U: Unit>(&self, cursor: &mut Cursor<U>) -> bool {
        let (index, units) = (self.index::<U>(), cursor.units);
        cursor.go_to(match &index.pair {
            Some(pair) => search::pair(units, cursor.at, pair, &index.followers),
            None => search::any(units, cursor.at, &index.firsts, &index.followers),
        })
    }

    /// Steps over the marker at the cursor, if there is one.
    #[inline(always)]
    pub fn eat<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<&(Marker, T)> {
        let Some(&[_, second, third]) = cursor.units.get(cursor.at..cursor.at + 3) else {
            return self.eat_at_end(cursor);
        };
        let (index, group) = (self.index::<U>(), group(second.code(), third.code()));
        for &number in
            &index.members[index.groups[group] as usize..index.groups[group + 1] as usize]
        {
            let entry = &self.entries[number as usize];
            if cursor.eat(&entry.0) {
                return Some(entry);
            }
        }
        None
    }

    #[cold]
    fn eat_at_end<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<&(Marker, T)> {
        cursor.peek()?;
        self.may_start_with(cursor.units[cursor.at]).then_some(())?;
        let second = cursor.units.get(cursor.at + 1).map(|unit| low(unit.code()));
        second.is_none_or(|second| self.index::<U>().followers[0][second] != 0).then_some(())?;
        self.entries.iter().find(|(marker, _)| cursor.eat(marker))
    }

    /// The meaning of the marker at the cursor, if there is one.
    #[inline(never)]
    pub fn sees<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<&T> {
        cursor.peek()?;
        self.may_start_with(cursor.units[cursor.at]).then_some(())?;
        cursor.look(|ahead| self.eat(ahead)).map(|(_, meaning)| meaning)
    }

    /// Steps over the next marker, and gives its start. Otherwise moves to the end.
    #[inline(never)]
    pub fn next<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<(usize, &(Marker, T))> {
        while self.seek_candidate(cursor) {
            let start = cursor.at;
            if let Some(entry) = self.eat(cursor) {
                return Some((start, entry));
            }
            cursor.at += 1;
        }
        None
    }

    /// Steps over what resembles a marker, at a candidate that is none.
    #[inline(never)]
    pub fn eat_lookalike<U: Unit>(&self, cursor: &mut Cursor<U>) -> Option<(Resemblance, &T)> {
        let start = cursor.at;
        let opening = cursor
            .look(|ahead| Some([ahead.next_char()?, next_solid(ahead)?, next_solid(ahead)?]))?;
        if !self.has_skeleton[group(opening[1].into(), opening[2].into())] {
            return None;
        }
        let mut longest_piece = None;
        for (number, skeleton) in
            self.skeletons.iter().filter(|(_, skeleton)| skeleton.starts_with(&opening))
        {
            let (marker, meaning) = &self.entries[*number];
            if skeleton.iter().all(|&char| next_solid(cursor) == Some(char)) {
                return Some((Resemblance::Misspelled, meaning));
            }
            cursor.at = start;
            let shared = marker.as_str().chars().take_while(|&char| cursor.eat_char(char)).count();
            if shared >= MIN_RESEMBLANCE && longest_piece.is_none_or(|(end, _)| end < cursor.at) {
                longest_piece = Some((cursor.at, meaning));
            }
            cursor.at = start;
        }
        let (end, meaning) = longest_piece?;
        cursor.at = end;
        Some((Resemblance::Piece, meaning))
    }
}

/// Steps over a few fillers and the character after them, and gives that.
fn next_solid<U: Unit>(cursor: &mut Cursor<U>) -> Option<char> {
    std::iter::from_fn(|| cursor.next_char()).take(4).find(|char| !FILLERS.contains(char))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(markers: &[&'static str]) -> MarkerSet<&'static str> {
        MarkerSet::new(markers.iter().map(|&text| (Marker::new(text), text)).collect(), |_| true)
    }

    fn all<U: Unit>(set: &MarkerSet<&'static str>, units: &[U]) -> Vec<&'static str> {
        let mut cursor = Cursor::new(units, 0);
        std::iter::from_fn(|| set.next(&mut cursor)).map(|(_, entry)| entry.1).collect()
    }

    #[test]
    fn the_search_agrees_with_a_naive_one() {
        let alphabet =
            ["<", "a", "b", ">", "é", "§", "工", "🌊", "\n", "a long run of plain text "];
        let sets: [&[&str]; 4] =
            [&["<a>", "<b", "<a>b"], &["§", "§a", "工🌊"], &["\nab", "aa", "aab"], &["é<", "🌊"]];
        let mut state = 7_usize;
        for (markers, length) in sets.into_iter().flat_map(|set| (0..300).map(move |n| (set, n))) {
            let pick = |_| {
                state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
                alphabet[(state >> 16) % alphabet.len()]
            };
            let text: String = (0..length).map(pick).collect();
            let (mut expected, mut rest) = (Vec::<&str>::new(), &text[..]);
            while let Some(first) = rest.chars().next() {
                let found =
                    markers.iter().filter(|m| rest.starts_with(**m)).max_by_key(|m| m.len());
                expected.extend(found);
                rest = &rest[found.map_or(first.len_utf8(), |marker| marker.len())..];
            }
            let exact = MarkerSet::new(set(markers).entries, |_| false);
            assert_eq!(all::<u8>(&exact, text.as_bytes()), expected);
            assert_eq!(all(&exact, &text.chars().map(u32::from).collect::<Vec<_>>()), expected);
        }
    }

    #[test]
    fn lookalikes_have_other_bars_or_spaces_or_are_pieces() {
        let set = set(&["<tool_call>", "<invoke"]);
        let eaten = |text: &'static str| {
            let mut cursor = Cursor::new(text.as_bytes(), 0);
            set.eat_lookalike(&mut cursor).map(|(how, _)| (how, &text[..cursor.at]))
        };
        assert_eq!(eaten("< ｜tool call｜>x"), Some((Resemblance::Misspelled, "< ｜tool call｜>")));
        assert_eq!(eaten("<tool_ca{"), Some((Resemblance::Piece, "<tool_ca")));
        assert_eq!([eaten("<top>"), eaten("< invoke it"), eaten(" <tool_call>")], [None; 3]);
    }
}
