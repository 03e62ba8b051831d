//! A position in a text that remembers whether it has looked past the end.

use std::ops::Range;

use super::{BLOCK, Unit, block, compare, equals, is_space, search, trim};
use crate::fault::{Cause, Fault};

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

impl<'t, U: Unit> Cursor<'t, U> {
    /// A cursor at offset `at`.
    pub fn new(units: &'t [U], at: usize) -> Self {
        Self { units, at, starved: false }
    }

    /// The unit `ahead` places on, as [`Unit::byte`] gives it.
    #[inline(always)]
    pub fn peek_at(&mut self, ahead: usize) -> Option<u8> {
        let Some(unit) = self.units.get(self.at + ahead) else {
            self.starved = true;
            return None;
        };
        Some(unit.byte())
    }

    /// The next unit.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        self.peek_at(0)
    }

    /// Steps over the next unit if it is `byte`.
    #[inline(always)]
    pub fn eat_byte(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// Steps over `marker` if it comes next.
    #[inline(always)]
    pub fn eat(&mut self, marker: &str) -> bool {
        let bytes = marker.as_bytes();
        match compare(&self.units[self.at..], bytes) {
            Some(found) => {
                self.at += if found { bytes.len() } else { 0 };
                found
            }
            None => self.eat_chars(marker),
        }
    }

    /// For a marker that is not ASCII, or that the text is too short for.
    #[inline(never)]
    fn eat_chars(&mut self, marker: &str) -> bool {
        let rest = &self.units[self.at..];
        if let Some(start) = marker.as_bytes().get(..rest.len())
            && let Some(may_follow) = compare(rest, start)
        {
            self.starved |= may_follow;
            return false;
        }
        // UTF-8 never gets here, so a unit is a character.
        let mut units = rest.iter();
        for expected in marker.chars() {
            let unit = units.next();
            if unit.is_none_or(|unit| unit.code() != u32::from(expected)) {
                self.starved |= unit.is_none();
                return false;
            }
        }
        self.at = self.units.len() - units.len();
        true
    }

    /// Whether `marker` comes next. Its many callers share one copy, which keeps the wheel small.
    #[inline(never)]
    pub fn sees(&mut self, marker: &str) -> bool {
        self.look(|cursor| cursor.eat(marker))
    }

    /// Runs `test`, then goes back to where the cursor was.
    #[inline(always)]
    pub fn look<R>(&mut self, test: impl FnOnce(&mut Self) -> R) -> R {
        let start = self.at;
        let result = test(self);
        self.at = start;
        result
    }

    /// Whether the text just before the cursor is the ASCII text `expected`.
    #[inline(always)]
    pub fn follows(&self, expected: &str) -> bool {
        self.at >= expected.len()
            && equals(&self.units[self.at - expected.len()..self.at], expected)
    }

    /// Steps over units while `accept` holds, and says which they were.
    #[inline(always)]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.at;
        while self.peek().is_some_and(&accept) {
            self.at += 1;
        }
        start..self.at
    }

    /// Steps over a name, key or id: like `take_while`, but within one line, and trimmed.
    #[inline(always)]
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
        if let Some(units) = self.units[self.at..].first_chunk() {
            let bytes = block::narrow(units);
            let mut hits = block::matches(&bytes, b'\n');
            for &stop in stops {
                hits |= block::matches(&bytes, stop);
            }
            if hits != 0 {
                let start = self.at;
                self.at += hits.trailing_zeros() as usize;
                return trim(self.units, start..self.at);
            }
        }
        self.long_label_before(stops)
    }

    #[inline(never)]
    fn long_label_before(&mut self, stops: &[u8]) -> Range<usize> {
        self.label(|byte| stops.iter().all(|&stop| stop != byte))
    }

    /// Steps over white space of any kind.
    #[inline(always)]
    pub fn skip_space(&mut self) {
        match &self.units[self.at..] {
            [unit, ..] if unit.is_solid() => {}
            [newline, next, ..] if newline.byte() == b'\n' && next.is_solid() => self.at += 1,
            _ => self.skip_any_space(),
        }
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

    /// Moves to the next of two ASCII characters, or else to the end.
    #[inline(always)]
    pub fn seek(&mut self, either: [u8; 2]) -> bool {
        let Some(found) = search::either(self.units, self.at, either) else {
            self.exhaust();
            return false;
        };
        self.at = found;
        true
    }

    /// Moves to the next `marker`, which starts with an ASCII character, or else to the end.
    #[inline(never)]
    pub fn seek_marker(&mut self, marker: &str) -> bool {
        while self.seek([marker.as_bytes()[0]; 2]) {
            if self.sees(marker) {
                return true;
            }
            self.at += 1;
            self.pass_lookalikes(marker);
        }
        false
    }

    /// The first character of `marker` may come thickly, as `<` does in HTML. This steps over
    /// those that its last but one does not follow.
    #[inline(always)]
    fn pass_lookalikes(&mut self, marker: &str) {
        if let &[first, .., telling, _] = marker.as_bytes()
            && marker.is_ascii()
        {
            self.at = search::skip_to_pair(self.units, self.at, [first, telling], marker.len() - 2);
        }
    }

    /// Moves to the next `quote`, backslash or control character, and returns it.
    #[inline(always)]
    pub fn seek_string_stop(&mut self, quote: u8) -> Option<u8> {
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

    /// A fault at the cursor: `cause`, unless the text may simply have been cut off.
    #[cold]
    pub fn fault(&self, cause: Cause) -> Fault {
        if self.starved { Cause::Cut.at(self.units.len()) } else { cause.at(self.at) }
    }

    /// Steps over `marker`, or fails.
    #[inline(never)]
    pub fn expect(&mut self, marker: &'static str) -> Result<(), Fault> {
        if self.eat(marker) { Ok(()) } else { Err(self.fault(Cause::ExpectedMarker(marker))) }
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
        assert!(cursor.eat("<｜a｜>"));
        assert_eq!(cursor.peek(), Some(b'b'));
    }
}
