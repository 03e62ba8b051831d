//! A position in a text that remembers whether it has looked past the end.
//!
//! Such a cursor is *starved*: more text could change what it found. That is how the same code
//! tells a stream to wait, and a whole text that it was cut off.

use std::ops::Range;

use super::{BLOCK, Marker, Unit, block, equals, is_space, search, trim};

/// The longest name, key or id in a header, in characters. Lookahead never goes further.
const MAX_LABEL: usize = 1024;

/// Reads a text from left to right.
///
/// Every test that more text could answer differently marks the cursor *starved*. A result
/// reached without starving holds for every continuation, which is all that streaming needs
/// to share the grammars with whole-text parsing.
#[derive(Debug)]
pub struct Cursor<'t, U> {
    /// The whole text.
    pub units: &'t [U],
    /// The offset of the next unit.
    pub at: usize,
    /// Whether anything so far depended on where the text ends.
    pub starved: bool,
}

/// What a cursor can step over: a [`Marker`], or a few ASCII characters of a grammar's syntax.
pub trait Needle {
    /// Its text.
    fn text(&self) -> &str;

    /// Steps over it, if it comes next.
    fn eat<U: Unit>(&self, cursor: &mut Cursor<U>) -> bool;
}

impl Needle for str {
    fn text(&self) -> &str {
        self
    }

    #[inline]
    fn eat<U: Unit>(&self, cursor: &mut Cursor<U>) -> bool {
        match cursor.units.get(cursor.at..cursor.at + self.len()) {
            Some(next) => cursor.step_if(equals(next, self), self.len()),
            None => cursor.eat_chars(self),
        }
    }
}

impl Needle for Marker {
    fn text(&self) -> &str {
        self.as_str()
    }

    #[inline]
    fn eat<U: Unit>(&self, cursor: &mut Cursor<U>) -> bool {
        if let Some(found) = self.is_at(cursor.units, cursor.at) {
            cursor.step_if(found, self.length::<U>())
        } else {
            cursor.starved = true;
            false
        }
    }
}

impl<'t, U: Unit> Cursor<'t, U> {
    /// A cursor at offset `at`.
    pub fn new(units: &'t [U], at: usize) -> Self {
        Self { units, at, starved: false }
    }

    /// The unit `ahead` places on, as [`Unit::byte`] gives it.
    #[inline]
    pub fn peek_at(&mut self, ahead: usize) -> Option<u8> {
        let Some(unit) = self.units.get(self.at + ahead) else {
            self.starved = true;
            return None;
        };
        Some(unit.byte())
    }

    /// The next unit.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.peek_at(0)
    }

    /// Steps over the next unit if it is `byte`.
    #[inline]
    pub fn eat_byte(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.step_if(found, 1)
    }

    /// Steps over the next character, and gives it. A lone surrogate is U+FFFD.
    pub fn next_char(&mut self) -> Option<char> {
        self.peek()?;
        let (code, width) = U::first_char(&self.units[self.at..])?;
        self.at += width;
        Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    /// Steps over the next character if it is `wanted`.
    pub fn eat_char(&mut self, wanted: char) -> bool {
        self.try_to(|ahead| ahead.next_char().filter(|&char| char == wanted)).is_some()
    }

    /// Steps over `needle` if it comes next. An empty one always does.
    #[inline]
    pub fn eat(&mut self, needle: &(impl Needle + ?Sized)) -> bool {
        needle.eat(self)
    }

    #[inline]
    fn step_if(&mut self, found: bool, length: usize) -> bool {
        if found {
            self.at += length;
        }
        found
    }

    /// As [`Self::eat`], for text in any script that has not been made a marker.
    #[inline(never)]
    pub fn eat_chars(&mut self, text: &str) -> bool {
        let eat_all =
            |ahead: &mut Self| text.chars().all(|char| ahead.eat_char(char)).then_some(());
        self.try_to(eat_all).is_some()
    }

    /// Steps over `marker` if there is such a marker, and it comes next.
    #[inline(never)]
    pub fn eat_any(&mut self, marker: &Marker) -> bool {
        !marker.is_empty() && self.eat(marker)
    }

    /// Whether `needle` comes next. An empty one never does.
    #[inline(never)]
    pub fn sees(&mut self, needle: &(impl Needle + ?Sized)) -> bool {
        !needle.text().is_empty() && self.look(|cursor| cursor.eat(needle))
    }

    /// Runs `read`, and goes back to where the cursor was if that finds nothing.
    #[inline]
    pub fn try_to<R>(&mut self, read: impl FnOnce(&mut Self) -> Option<R>) -> Option<R> {
        let start = self.at;
        let found = read(self);
        if found.is_none() {
            self.at = start;
        }
        found
    }

    /// Runs `test`, then goes back to where the cursor was.
    #[inline]
    pub fn look<R>(&mut self, test: impl FnOnce(&mut Self) -> R) -> R {
        let start = self.at;
        let result = test(self);
        self.at = start;
        result
    }

    /// Whether the text just before the cursor is the ASCII text `expected`.
    #[inline]
    pub fn follows(&self, expected: &str) -> bool {
        self.at >= expected.len()
            && equals(&self.units[self.at - expected.len()..self.at], expected)
    }

    /// Where `text`, in any script, starts if it ends at the cursor.
    pub fn start_of(&self, text: &str) -> Option<usize> {
        let start =
            self.at.checked_sub(if U::IS_UTF8 { text.len() } else { text.chars().count() })?;
        Self::new(self.units, start).eat_chars(text).then_some(start)
    }

    /// Steps over units while `accept` holds, and says which they were.
    #[inline]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.at;
        while self.peek().is_some_and(&accept) {
            self.at += 1;
        }
        start..self.at
    }

    /// Steps over a name, key or id: like `take_while`, but within one line, and trimmed.
    #[inline]
    pub fn label(&mut self, accept: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.at;
        let most_units = if U::IS_UTF8 { 4 * MAX_LABEL } else { MAX_LABEL };
        let window = &self.units[start..self.units.len().min(start + most_units)];
        let length = window.iter().position(|unit| unit.byte() == b'\n' || !accept(unit.byte()));
        self.at += length.unwrap_or(window.len());
        if U::IS_UTF8 && self.at - start > MAX_LABEL {
            let mut char_starts =
                (start..self.at).filter(|&at| self.units[at].byte() & 0xC0 != 0x80);
            self.at = char_starts.nth(MAX_LABEL).unwrap_or(self.at);
        }
        self.starved |= self.at == self.units.len();
        trim(self.units, start..self.at)
    }

    /// As [`Self::label`], up to any of some ASCII characters.
    #[inline(always)]
    pub fn label_before(&mut self, stops: &[u8]) -> Range<usize> {
        for (index, units) in self.units[self.at..].as_chunks().0.iter().take(2).enumerate() {
            let bytes = block::narrow(units);
            let mut hits = block::matches(&bytes, b'\n');
            for &stop in stops {
                hits |= block::matches(&bytes, stop);
            }
            if hits != 0 {
                let start = self.at;
                self.at += index * BLOCK + hits.trailing_zeros() as usize;
                return trim(self.units, start..self.at);
            }
        }
        self.long_label_before(stops)
    }

    /// As [`Self::label_before`], or up to one of `markers` if that comes first. One that starts
    /// with an ASCII letter or digit counts only after a space, as a name could hold it.
    #[inline(never)]
    pub fn label_before_marker(&mut self, stops: &[u8], markers: [&Marker; 2]) -> Range<usize> {
        let start = self.at;
        for _ in 0..MAX_LABEL {
            let Some(byte) = self.peek() else { break };
            let may_be_marker = !byte.is_ascii_alphanumeric() || self.follows(" ");
            if byte == b'\n'
                || stops.contains(&byte)
                || (may_be_marker && markers.iter().any(|&marker| self.sees(marker)))
            {
                break;
            }
            self.next_char();
        }
        trim(self.units, start..self.at)
    }

    #[inline(never)]
    fn long_label_before(&mut self, stops: &[u8]) -> Range<usize> {
        self.label(|byte| stops.iter().all(|&stop| stop != byte))
    }

    /// Steps over white space of any kind.
    #[inline]
    pub fn skip_space(&mut self) {
        let byte = |at: usize| self.units.get(at).map_or(0, |unit| unit.byte());
        let mut at = self.at;
        while byte(at) == b'\n' {
            at += 1;
        }
        if matches!(byte(at), 0x21..0x80) { self.at = at } else { self.skip_any_space() }
    }

    #[inline(never)]
    fn skip_any_space(&mut self) {
        while let Some(byte) = self.peek() {
            match byte {
                0x21..0x80 => return,
                b' ' | b'\n' => self.at += 1,
                _ => match U::first_char(&self.units[self.at..]) {
                    Some((code, width)) if is_space(code) => self.at += width,
                    _ => return,
                },
            }
        }
    }

    /// Moves to the end of the text.
    pub fn exhaust(&mut self) {
        self.at = self.units.len();
        self.starved = true;
    }

    /// Moves to what a search has `found`, or else to the end.
    #[inline]
    pub fn go_to(&mut self, found: Option<usize>) -> bool {
        match found {
            Some(at) => self.at = at,
            None => self.exhaust(),
        }
        found.is_some()
    }

    /// Moves to the next `marker`, or else to the end.
    #[inline(never)]
    pub fn seek(&mut self, marker: &Marker) -> bool {
        const ANY: &search::Followers = &[[1; 256]; 3];
        let Some(first) = marker.spelling::<U>().first() else { return self.go_to(None) };
        loop {
            let found = match marker.pair() {
                Some(pair) => search::pair(self.units, self.at, pair, ANY),
                None => search::any(self.units, self.at, &[first.code()], ANY),
            };
            if !self.go_to(found) || self.sees(marker) {
                return found.is_some();
            }
            self.at += 1;
        }
    }

    /// The next unit that is no white space.
    pub fn peek_past_space(&mut self) -> Option<u8> {
        self.look(|ahead| {
            ahead.skip_space();
            ahead.peek()
        })
    }

    /// Moves to the next `quote`, backslash or control character, and returns it.
    #[inline(always)]
    pub fn seek_string_stop(&mut self, quote: u8) -> Option<u8> {
        if let Some(units) = self.units.get(self.at..).and_then(<[U]>::first_chunk::<BLOCK>)
            && let stops @ 1.. = block::string_stops(units, quote)
        {
            let length = stops.trailing_zeros() as usize % BLOCK;
            self.at += length;
            return Some(units[length].byte());
        }
        let found;
        (self.at, found) = Cursor::new(self.units, self.at).after_long_string(quote);
        self.starved |= found.is_none();
        found
    }

    /// This takes a cursor of its own, so that the caller's can stay in registers.
    #[inline(never)]
    fn after_long_string(mut self, quote: u8) -> (usize, Option<u8>) {
        let found = self.seek_far_string_stop(quote);
        (self.at, found)
    }

    #[inline]
    fn seek_far_string_stop(&mut self, quote: u8) -> Option<u8> {
        while let Some(units) = self.units[self.at..].first_chunk::<BLOCK>() {
            let stops = block::string_stops(units, quote);
            if stops != 0 {
                self.at += stops.trailing_zeros() as usize;
                return self.peek();
            }
            self.at += BLOCK;
        }
        match self.units.last_chunk::<BLOCK>() {
            // The last block overlaps what has been passed; those bits are shifted out.
            Some(units) => {
                let rest = self.units.len() - self.at;
                let stops = (block::string_stops(units, quote) | 1 << BLOCK) >> (BLOCK - rest);
                self.at += stops.trailing_zeros() as usize;
            }
            None => drop(self.take_while(|byte| byte != quote && byte != b'\\' && byte >= 0x20)),
        }
        self.peek()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_possible_match_starves() {
        for (text, starved) in [("<to", true), ("<tx", false), ("", true), ("<｜", false)] {
            let mut cursor = Cursor::new(text.as_bytes(), 0);
            assert!(!cursor.eat("<tool>"));
            assert_eq!(cursor.starved, starved, "{text}");
        }
    }

    #[test]
    fn wide_markers_match_in_wide_text() {
        let units: Vec<u16> = "<｜a｜>b".encode_utf16().collect();
        let mut cursor = Cursor::new(&units, 0);
        assert!(cursor.eat(&Marker::new("<｜a｜>")));
        assert_eq!(cursor.peek(), Some(b'b'));
    }
}
