//! Pairs the lines of two files of scores, and counts what changed.

use std::fs::File;
use std::io;
use std::num::NonZeroU32;

use foldhash::HashMap;
use serde::Serialize;

use super::scores::VERSION;
use super::shelf::{Fingerprint, Shelf};
use super::{Records, counter, label};
use crate::score::Reason;
use crate::tape::Value;

#[derive(Debug, Serialize)]
struct Example {
    key: String,
    message: String,
}

/// The responses that changed in one direction.
#[derive(Debug, Default, Serialize)]
struct Changes {
    /// How many have each reason, on the side where they are wrong.
    reasons: HashMap<&'static str, usize>,
    /// For each reason, the first.
    examples: HashMap<&'static str, Example>,
}

/// Counts of pairs.
#[derive(Debug, Default, Serialize)]
struct Pairs {
    responses: usize,
    correct_in_both: usize,
    fixed: usize,
    broken: usize,
}

/// What a [`Diff`] has found.
#[derive(Debug, Default, Serialize)]
pub struct Counts {
    all: Pairs,
    groups: HashMap<String, Pairs>,
    fixed: Changes,
    broken: Changes,
    /// How many responses each file has.
    responses: [usize; 2],
    /// Whether a key of the first file has several responses.
    has_repeats: bool,
}

/// Takes the whole of the first file, and then the second.
#[derive(Debug)]
pub struct Diff {
    /// The message of each response of the first file.
    messages: Shelf,
    /// Its reason, how many samples are missing before it, and the next response with its key.
    responses: Vec<(Reason, u16, Option<NonZeroU32>)>,
    /// For each key, the first and the last response that still lack a partner.
    waiting: HashMap<Fingerprint, (u32, u32)>,
    /// So far.
    pub counts: Counts,
}

/// What `diff` reads of a line.
struct Line<'a> {
    key: String,
    reason: Reason,
    after_missing: u16,
    message: Option<Value<'a>>,
    group: Option<Value<'a>>,
}

impl<'a> Line<'a> {
    fn read(record: Value<'a>) -> Result<Self, String> {
        let field = |name| record.get(name).filter(|value| !value.is_null());
        let foreign = || "it was not written by `score -o`".to_owned();
        let (version, reason) = field("version").zip(field("reason")).ok_or_else(foreign)?;
        let (version, reason) = (label(version), label(reason));
        if version.parse() != Ok(VERSION) {
            return Err(format!("it has version {version}, and this release reads {VERSION}"));
        }
        let key = match field("key") {
            Some(key) => label(key).into_owned(),
            None => format!("line {}", label(field("line").ok_or_else(foreign)?)),
        };
        let reason = Reason::ALL.into_iter().find(|it| it.name() == reason).ok_or_else(foreign)?;
        let after_missing =
            field("after_missing").and_then(|it| label(it).parse().ok()).unwrap_or(0);
        Ok(Self { key, reason, after_missing, message: field("message"), group: field("group") })
    }
}

impl Diff {
    /// A diff that keeps messages in `scratch` if they are many.
    pub fn new(scratch: File) -> Self {
        let (messages, waiting) = (Shelf::new(scratch), HashMap::default());
        Self { messages, responses: Vec::new(), waiting, counts: Counts::default() }
    }

    /// Takes in a block of the first file or of the second.
    pub fn add(&mut self, records: &mut Records, is_second: bool) -> io::Result<()> {
        records.try_update(|records, row| {
            let line = match Line::read(records.record(row)) {
                Ok(line) => line,
                Err(problem) => return Ok(Err(problem)),
            };
            self.counts.responses[usize::from(is_second)] += 1;
            if is_second { self.pair(line) } else { self.keep(&line) }.map(Ok)
        })
    }

    fn keep(&mut self, line: &Line) -> io::Result<()> {
        let number = self.messages.add(line.message.map_or_default(label).as_bytes())?;
        self.responses.push((line.reason, line.after_missing, None));
        let (_, last) = self.waiting.entry(Fingerprint::of(&line.key)).or_insert((number, number));
        if *last != number {
            self.responses[std::mem::replace(last, number) as usize].2 = NonZeroU32::new(number);
            self.counts.has_repeats = true;
        }
        Ok(())
    }

    /// Takes the first file's next sample under `key`, and gives its number unless it is missing.
    fn take(&mut self, key: Fingerprint) -> Option<u32> {
        let (first, _) = self.waiting.get_mut(&key)?;
        let (number, (_, missing, next)) = (*first, &mut self.responses[*first as usize]);
        if *missing > 0 {
            *missing -= 1;
            return None;
        }
        match next {
            Some(next) => *first = next.get(),
            None => _ = self.waiting.remove(&key),
        }
        Some(number)
    }

    fn pair(&mut self, line: Line) -> io::Result<()> {
        let key = Fingerprint::of(&line.key);
        for _ in 0..line.after_missing {
            self.take(key);
        }
        let Some(number) = self.take(key) else { return Ok(()) };
        let before = self.responses[number as usize].0;
        let [was_right, is_right] = [before, line.reason].map(|reason| reason == Reason::Correct);
        let Counts { all, groups, fixed, broken, .. } = &mut self.counts;
        for pairs in line.group.map(|group| counter(groups, &label(group))).into_iter().chain([all])
        {
            pairs.responses += 1;
            pairs.correct_in_both += usize::from(was_right && is_right);
            pairs.fixed += usize::from(!was_right && is_right);
            pairs.broken += usize::from(was_right && !is_right);
        }
        if was_right == is_right {
            return Ok(());
        }
        let (changes, reason) = if is_right { (fixed, before) } else { (broken, line.reason) };
        *changes.reasons.entry(reason.name()).or_default() += 1;
        if !changes.examples.contains_key(reason.name()) {
            let mut message = line.message.map_or_default(label).into_owned().into_bytes();
            if is_right {
                self.messages.read(number, &mut message)?;
            }
            let message = String::from_utf8_lossy(&message).into_owned();
            changes.examples.insert(reason.name(), Example { key: line.key, message });
        }
        Ok(())
    }
}
