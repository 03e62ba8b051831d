//! The command's hot path: from a part of a file to counts and scores. Nothing here needs Python.
//!
//! A file is a run of *records*, such as the lines of JSON Lines or the rows of Parquet. It is read
//! a *block* of whole records at a time, onto one tape. A record's *field* holds any number of
//! *responses*. Its other fields, the *sides*, say how to read and judge them: the tools, the
//! expected calls and so on. A record that cannot be used is *rejected*, with a problem that says
//! why, and spoils no other.

mod arrow;
mod bfcl;
mod diff;
mod framing;
mod join;
mod parsing;
mod path;
mod response;
mod scores;
mod shelf;
mod tally;

use std::ops::Range;

use foldhash::HashMap;

pub use diff::Diff;
pub use framing::{Framer, Framing};
pub use join::Join;
pub use parsing::Parsing;
pub use path::{FieldPath, label};
pub use response::{Body, Response};
pub use scores::{Scores, Scoring};
pub use tally::Tally;

use crate::fault::{Cause, Fault};
use crate::literal::{self, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::{Tape, Token, Value};
use crate::text::{Cursor, Text, trim};

/// What Python's `json` module writes or reads beyond strict JSON.
const TOLERATED: Repairs = Repairs::NON_FINITE_NUMBER.union(Repairs::CONTROL_CHARACTER);

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A field beside the responses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// What the record is known by in other files.
    Key,
    /// The tools that the model was given.
    Tools,
    /// Why the response ended.
    Finish,
    /// The ground truth.
    Expected,
    /// What the record is counted under.
    Group,
}

/// Something for each [`Side`], in order of declaration.
pub type Sides<T> = [Option<T>; 5];

/// One record. Its values are indices into the block's tape.
#[derive(Clone, Debug)]
pub struct Row {
    /// The line that it starts on, or its number in a table.
    pub line: usize,
    /// Which of the block's lists of tools it has, as the caller numbers them.
    pub toolset: usize,
    record: usize,
    sides: Sides<usize>,
    /// The values at the field, among the block's.
    found: Range<usize>,
}

/// What is wrong with the record on a line.
pub type Problem = (usize, String);

/// The records of a block.
#[derive(Debug, Default)]
pub struct Records {
    /// The block, and after it any other JSON text that has been read.
    source: Vec<u8>,
    tape: Tape,
    /// Those that are not rejected, in the order of the file.
    pub rows: Vec<Row>,
    /// Each value at the field, and where its path is in `paths`.
    found: Vec<(usize, Range<usize>)>,
    paths: String,
    /// What is wrong with each of the others.
    pub problems: Vec<Problem>,
    /// How many responses have been worked on.
    pub responses: usize,
    /// How many were null.
    pub missing: usize,
}

impl Records {
    /// Reads a block of JSON that starts on `line`.
    pub fn from_json(block: Vec<u8>, framing: Framing, mut line: usize) -> Self {
        let (mut records, mut counted) = (Self::default(), 0);
        records.tape.pool::<u8>().reserve(block.len());
        for Range { mut start, end } in Framer::records(framing, &block) {
            line += match framing {
                Framing::Lines => usize::from(start > 0),
                Framing::Values => memchr::memchr_iter(b'\n', &block[counted..start]).count(),
            };
            counted = start;
            let Ok(text) = simdutf8::basic::from_utf8(&block[start..end]) else {
                records.problems.push((line, "the text is not UTF-8".into()));
                continue;
            };
            // Files that were joined have a byte order mark at the start of each part.
            start = end - text.trim_start_matches(BYTE_ORDER_MARK).len();
            if trim(&block, start..end).is_empty() {
                continue;
            }
            match read_json(&block[..end], start, &mut records.tape) {
                Ok(record) => records.push(line, record),
                Err(problem) => records.problems.push((line, format!("not valid JSON: {problem}"))),
            }
        }
        Self { source: block, ..records }
    }

    fn push(&mut self, line: usize, record: usize) {
        self.rows.push(Row { line, toolset: 0, record, sides: Sides::default(), found: 0..0 });
    }

    #[inline]
    fn value(&self, index: usize) -> Value<'_> {
        self.tape.value(index, Text::Utf8(&self.source))
    }

    /// The whole of a record.
    pub fn record(&self, row: &Row) -> Value<'_> {
        self.value(row.record)
    }

    /// One of a record's sides, if it has it.
    #[inline]
    pub fn side(&self, row: &Row, side: Side) -> Option<Value<'_>> {
        row.sides[side as usize].map(|index| self.value(index))
    }

    /// Runs `change` on each row, and rejects those for which it gives a problem.
    pub fn update(&mut self, mut change: impl FnMut(&mut Self, &mut Row) -> Result<(), String>) {
        let mut rows = std::mem::take(&mut self.rows);
        rows.retain_mut(|row| {
            change(self, row).map_err(|problem| self.problems.push((row.line, problem))).is_ok()
        });
        self.rows = rows;
    }

    /// As [`Self::update`], for a change that can also fail as a whole. It stops at that.
    pub fn try_update<E>(
        &mut self,
        mut change: impl FnMut(&mut Self, &mut Row) -> Result<Result<(), String>, E>,
    ) -> Result<(), E> {
        let mut failure = None;
        self.update(|records, row| match failure {
            None => change(records, row).map_err(|error| failure = Some(error)).unwrap_or(Ok(())),
            Some(_) => Ok(()),
        });
        failure.map_or(Ok(()), Err)
    }

    /// The value at `path` in a record. A path with a `*` gives a list.
    pub fn pick(&mut self, row: &Row, path: FieldPath) -> Option<Value<'_>> {
        let mut found = smallvec::SmallVec::<[_; 4]>::new();
        let take = &mut |_: &str, value: Value| found.push(value.index()..value.end());
        if !path.visit(self.record(row), take) {
            return None;
        } else if !path.has_star() {
            return Some(self.value(found[0].start));
        }
        let (list, items) = (self.tape.open(), found.len());
        for index in found.into_iter().flatten() {
            self.tape.push(self.tape.tokens()[index]);
        }
        self.tape.close_list(list, items);
        Some(self.value(list))
    }

    /// Looks up the sides that each record has itself.
    pub fn find_sides(&mut self, paths: &Sides<String>) {
        self.update(|records, row| {
            for (side, path) in paths.iter().enumerate() {
                let pick = |path| Some(records.pick(row, FieldPath(path))?.index());
                row.sides[side] = path.as_deref().and_then(pick);
            }
            Ok(())
        });
    }

    /// Rejects the records that lack one of these sides, and reads tools stored as JSON text.
    pub fn require(&mut self, paths: &Sides<String>) {
        self.update(|records, row| {
            if let Some(tools) = &mut row.sides[Side::Tools as usize] {
                *tools = records.decoded(*tools).unwrap_or(*tools);
            }
            let mut lacking = paths.iter().zip(row.sides).filter(|(_, side)| side.is_none());
            lacking.find_map(|(path, _)| path.as_deref()).map_or(Ok(()), |path| Err(no_field(path)))
        });
    }

    /// The list that a string is the JSON of, as datasets often store nested fields.
    fn decoded(&mut self, index: usize) -> Option<usize> {
        let text = self.value(index).text()?.to_utf8().into_owned();
        let list = self.append_json(&text).ok()?;
        matches!(self.tape.tokens()[list], Token::List(..)).then_some(list)
    }

    fn append_json(&mut self, json: &[u8]) -> Result<usize, String> {
        let start = self.source.len();
        self.source.extend_from_slice(json);
        read_json(&self.source, start, &mut self.tape)
    }
}

/// The count under `key`. Only a new key is copied.
#[inline]
fn counter<'m, T: Default>(counts: &'m mut HashMap<String, T>, key: &str) -> &'m mut T {
    if !counts.contains_key(key) {
        counts.insert(key.into(), T::default());
    }
    counts.get_mut(key).expect("the key is there now")
}

fn no_field(path: &str) -> String {
    format!("the record has no field {path:?}")
}

/// Reads the one value from `start` to the end of `source`.
fn read_json(source: &[u8], start: usize, tape: &mut Tape) -> Result<usize, String> {
    let explain = |fault: Fault| {
        let column = String::from_utf8_lossy(&source[start..fault.at]).chars().count() + 1;
        match fault.cause {
            Cause::Cut => "the record is cut off".to_owned(),
            Cause::TooDeep => "the record nests too deeply".to_owned(),
            Cause::Expected(what) => format!("expected {what} at character {column}"),
            Cause::TrailingText => format!("extra text at character {column}"),
            _ => format!("unreadable value at character {column}"),
        }
    };
    let mut cursor = Cursor::new(source, start);
    let (index, repairs) =
        literal::read_all(&mut cursor, 0, RepeatedKeys::Kept, tape).map_err(explain)?;
    match repairs.difference(TOLERATED).complaints().next() {
        Some(complaint) => Err(format!("the record {complaint}")),
        None => Ok(index),
    }
}
