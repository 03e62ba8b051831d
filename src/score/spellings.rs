//! Knows a right response by its spelling, without reading its JSON.
//!
//! Most responses are right, and spell each value as `json.dumps` does. So when ground truth is
//! prepared, its keys and acceptable values are written out once, and a response's text is compared
//! with those. A *spelling* is kept only if the parser reads it back and the scorer then passes it.
//! No rule of either is repeated here: where the text differs in any way, they decide.

use std::ops::Range;

use smallvec::SmallVec;

use super::Verdict;
use crate::document::Pieces;
use crate::grammar::{Rules, WholeObject, past_blanks};
use crate::literal::{self, ARGUMENT_DEPTH, RepeatedKeys};
use crate::repair::Repairs;
use crate::scan::Start;
use crate::scan::usual::{self, Calls};
use crate::tape::{Spacing, Tape, Token, Value};
use crate::text::{Cursor, Text, Unit, chars};
use crate::with_units;

/// The most parts inside one call. Each has a bit in a mask.
const MOST_INSIDE: usize = u64::BITS as usize;

/// A tool's name, a key with its quotes and colon, or a value. The parts *inside* one come directly
/// after it: a name's keys, and a key's values.
#[derive(Clone, Copy, Debug)]
struct Part {
    /// Where it is in the bytes.
    start: u16,
    end: u16,
    /// How many characters that is.
    chars: u16,
    inside: u8,
    /// How many keys that a call must have it stands for: those of a name, or a key itself.
    needed: u8,
}

/// The right ways to write each expected call. Those of most ground truth are held in line, as to
/// wait for memory elsewhere takes as long as comparing them does.
#[derive(Clone, Debug)]
pub struct Spellings {
    parts: SmallVec<Part, 18>,
    /// UTF-8.
    bytes: SmallVec<u8, 208>,
}

/// Writes [`Spellings`]. A step gives `None` if the ground truth is too large or too odd for them.
pub(super) struct Speller {
    parts: Vec<Part>,
    bytes: Vec<u8>,
    /// Which part is the name of the call being written.
    name: usize,
    /// Room to read a value back in.
    tape: Tape,
}

impl Speller {
    pub fn new() -> Self {
        let (parts, bytes) = (Vec::with_capacity(32), Vec::with_capacity(512));
        Self { parts, bytes, name: 0, tape: Tape::default() }
    }

    /// Starts the next call.
    pub fn call(&mut self, name: Text) -> Option<()> {
        self.name = self.parts.len();
        self.add(|bytes| bytes.extend_from_slice(&name.to_utf8()))
    }

    /// Adds a key of that call, with those of `values` that the scorer `passes`.
    pub fn member<'v>(
        &mut self,
        key: Value,
        is_needed: bool,
        values: impl Iterator<Item = Value<'v>>,
        passes: impl Fn(Value) -> bool,
    ) -> Option<()> {
        let index = self.parts.len();
        self.add_if(key, |read| read.text().is_some() && read.text() == key.text())?
            .then_some(())?;
        self.bytes.push(b':');
        for value in values {
            self.add_if(value, &passes)?;
        }
        let parts = &mut self.parts;
        let inside = |part: usize| u8::try_from(parts.len() - part - 1).ok();
        let (in_key, in_call) = (inside(index)?, inside(self.name)?);
        let key = &mut parts[index];
        (key.end, key.chars) = (key.end.checked_add(1)?, key.chars + 1);
        (key.inside, key.needed) = (in_key, is_needed.into());
        let name = &mut parts[self.name];
        (name.inside, name.needed) = (in_call, name.needed + u8::from(is_needed));
        (usize::from(in_call) <= MOST_INSIDE).then_some(())
    }

    /// What has been written.
    pub fn finish(self) -> Spellings {
        Spellings { parts: self.parts[..].into(), bytes: self.bytes[..].into() }
    }

    fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Option<()> {
        let Self { bytes, parts, .. } = self;
        let start = bytes.len();
        write(bytes);
        let added = &bytes[start..];
        let chars = if added.is_ascii() { added.len() } else { chars(added).count() };
        let [start, end, chars] = [start, bytes.len(), chars].map(|n| u16::try_from(n).ok());
        parts.push(Part { start: start?, end: end?, chars: chars?, inside: 0, needed: 0 });
        Some(())
    }

    /// Adds `value` as JSON if what is read back from that `passes`, and says whether it did.
    fn add_if(&mut self, value: Value, passes: impl Fn(Value) -> bool) -> Option<bool> {
        let start = self.bytes.len();
        self.add(|bytes| value.write_json(Spacing::Spaced, bytes))?;
        let Self { bytes, parts, tape, .. } = self;
        // These read back as they were written, so the reading is spared.
        let is_itself = match value.token() {
            Token::Null | Token::Bool(_) | Token::Int(_) => true,
            // An escape would have made it longer.
            _ => {
                matches!(value.text(), Some(Text::Utf8(text)) if bytes.len() - start == text.len() + 2)
            }
        };
        let is_kept = if is_itself {
            passes(value)
        } else {
            tape.clear();
            let mut cursor = Cursor::new(bytes, start);
            let read = literal::read_all(&mut cursor, ARGUMENT_DEPTH, RepeatedKeys::Checked, tape);
            read.is_ok_and(|(index, repairs)| {
                repairs.is_empty() && passes(tape.value(index, Text::Utf8(bytes)))
            })
        };
        if !is_kept {
            bytes.truncate(start);
            parts.pop();
        }
        Some(is_kept)
    }
}

impl Spellings {
    /// The verdict on a response in the usual layout that spells the expected calls in their order.
    /// Of any other it cannot tell.
    #[inline]
    pub fn recognise(&self, text: Text, start: Start, rules: &Rules) -> Option<Verdict> {
        rules.format.has_usual_calls.then_some(())?;
        with_units!(text, text => self.count_calls(text, start, rules)).map(Verdict::in_order)
    }

    #[inline(never)]
    fn count_calls<U: Unit>(&self, text: &[U], start: Start, rules: &Rules) -> Option<usize> {
        let mut matcher = Matcher { text, rules, bytes: &self.bytes, left: &self.parts, count: 0 };
        usual::read(text, start, rules, &mut Pieces::default(), &mut matcher).ok()?;
        matcher.left.is_empty().then_some(matcher.count)
    }
}

/// Goes through a response's calls and the expected ones together.
struct Matcher<'a, U> {
    text: &'a [U],
    rules: &'a Rules<'a>,
    bytes: &'a [u8],
    /// The parts of the calls that are still to come.
    left: &'a [Part],
    /// How many have been matched.
    count: usize,
}

impl<U: Unit> Matcher<'_, U> {
    /// Where `part` ends, if the text has it at offset `at`.
    #[inline(always)]
    fn end_of(&self, part: Part, at: usize) -> Option<usize> {
        let bytes = &self.bytes[part.start.into()..part.end.into()];
        let end = at + if U::IS_UTF8 { bytes.len() } else { part.chars.into() };
        (Text::Utf8(bytes) == U::view(self.text.get(at..end)?)).then_some(end)
    }

    /// Which of the `keys` that has no bit in `seen` is at offset `at`, and where it ends.
    #[inline(always)]
    fn key_at(&self, keys: &[Part], seen: u64, at: usize) -> Option<(usize, usize)> {
        let mut index = 0;
        loop {
            let key = *keys.get(index)?;
            if seen >> index & 1 == 0
                && let Some(end) = self.end_of(key, at)
            {
                return Some((index, end));
            }
            index += 1 + usize::from(key.inside);
        }
    }
}

impl<U: Unit> Calls for Matcher<'_, U> {
    type Arguments = ();

    #[inline]
    fn arguments(&mut self, brace: usize, _repairs: &mut Repairs) -> Option<((), usize)> {
        let (name, keys) = self.left.split_first()?;
        let (keys, mut seen, mut needed) = (&keys[..name.inside.into()], 0, name.needed);
        let (mut sign, mut at) = past_blanks(self.text, brace + 1)?;
        if sign != b'}' {
            loop {
                let (index, end) = self.key_at(keys, seen, at)?;
                (seen, needed) = (seen | 1 << index, needed - keys[index].needed);
                let (_, start) = past_blanks(self.text, end)?;
                // The sign after it tells 1 from the start of 12.
                (sign, at) =
                    keys[index + 1..][..keys[index].inside.into()].iter().find_map(|&it| {
                        let next = past_blanks(self.text, self.end_of(it, start)?)?;
                        matches!(next.0, b',' | b'}').then_some(next)
                    })?;
                if sign == b'}' {
                    break;
                }
                (_, at) = past_blanks(self.text, at + 1)?;
            }
        }
        (needed == 0).then_some(((), at + 1))
    }

    #[inline]
    fn add(&mut self, _span: Range<usize>, _closer: usize, object: WholeObject<()>) -> Option<()> {
        let (&name, keys) = self.left.split_first()?;
        (self.end_of(name, object.name.start)? == object.name.end).then_some(())?;
        (self.left, self.count) = (&keys[name.inside.into()..], self.count + 1);
        // In a Python literal, a string could be read otherwise than it was read back.
        usual::accept(self.text, &object, self.rules)
            .filter(|_| object.repairs.is_empty())
            .map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Document;
    use crate::score::{self, Method, Reader, Truth};

    fn recognises(expected: &str, arguments: &[&str]) -> bool {
        let (rules, method) =
            (crate::tests::rules("hermes"), Method::Rules(score::Rules::default()));
        let (reader, mut truth) = (Reader::<Value>::new(method, &rules, None), Truth::default());
        reader.read_truth_text(expected.into(), &mut truth, &mut Document::default()).unwrap();
        let call = |json| format!(r#"<tool_call>{{"name": "f", "arguments": {json}}}</tool_call>"#);
        let text = format!("<think>é</think>{}", arguments.iter().map(call).collect::<String>());
        let (spellings, wide) = (method.spell(&truth).unwrap(), text.chars().map(u32::from));
        let verdict = spellings.recognise(text.as_str().into(), Start::Unknown, &rules);
        let wide: Vec<_> = wide.collect();
        assert_eq!(spellings.recognise(Text::Ucs4(&wide), Start::Unknown, &rules), verdict);
        verdict.is_some()
    }

    #[test]
    fn keys_may_come_in_any_order_and_spacing() {
        let expected = r#"[["f", {"a": {"$one_of": [1, 12]}, "é": ["→\n"], "c": null}]]"#;
        for right in [r#"{"a": 12, "é": ["→\n"]}"#, r#"{ "c":null,"é":["→\n"] , "a":1 }"#] {
            assert!(recognises(expected, &[right]), "{right}");
        }
        for other in [
            r#"{"a": 123, "é": ["→\n"]}"#,
            r#"{"a": 1.0, "é": ["→\n"]}"#,
            r#"{"a": 1, "a": 12, "é": ["→\n"]}"#,
            r#"{"a": 1, "é": ["→\n"],}"#,
            r#"{"a": 1, "c": null}"#,
        ] {
            assert!(!recognises(expected, &[other]), "{other}");
        }
    }

    #[test]
    fn there_must_be_as_many_calls_as_expected() {
        let counts = [0, 1, 2, 3].map(|count| &["{}"; 3][..count]);
        let found = counts.map(|calls| recognises(r#"[["f", {}], ["f", {}]]"#, calls));
        assert_eq!(found, [false, false, true, false]);
    }

    #[test]
    fn a_spelling_that_reads_as_another_value_is_dropped() {
        assert!(!recognises(r#"[["f", {"a": Infinity}]]"#, &[r#"{"a": "Infinity"}"#]));
    }
}
