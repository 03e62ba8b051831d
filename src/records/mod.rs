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
mod further_turns;
mod join;
mod json;
mod parsing;
mod path;
mod response;
mod scores;
mod shelf;
mod tally;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

pub use diff::Diff;
pub use framing::{Framer, Framing};
pub use join::Join;
pub use parsing::Parsing;
pub use path::{FieldPath, label};
pub use response::{Body, Response};
pub use scores::{Places, Scores, Scoring};
pub use tally::Tally;

use crate::tape::{Tape, Token, Value};
use crate::text::Text;

/// A tape of more bytes than this is not used again.
const MAX_SPARE_TAPE: usize = 8 << 20;

/// Bytes that someone else owns.
pub type Chunk = Box<dyn AsRef<[u8]> + Send + Sync>;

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
#[derive(Default)]
pub struct Records {
    /// What the tape's strings may lie in.
    source: Option<Chunk>,
    /// Room to read other JSON text in.
    scratch: Tape,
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
    /// How many were null, or had no turn of the model's.
    pub missing: usize,
}

impl Records {
    /// No records yet, on a tape that an earlier block has left, if there is one.
    fn new() -> Self {
        let mut records = Self::default();
        records.tape = spare_tapes().pop().unwrap_or_default();
        records
    }

    fn push(&mut self, line: usize, record: usize) {
        self.rows.push(Row { line, toolset: 0, record, sides: Sides::default(), found: 0..0 });
    }

    #[inline]
    fn value(&self, index: usize) -> Value<'_> {
        let source = self.source.as_deref().map_or(&[][..], AsRef::as_ref);
        self.tape.value(index, Text::Utf8(source))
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
        let mut found = smallvec::SmallVec::<_, 4>::new();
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
                row.sides[side] = path.as_deref().and_then(pick).map(|index| {
                    let is_absent = records.value(index).is_missing();
                    if is_absent { records.tape.push(Token::Null) } else { index }
                });
            }
            Ok(())
        });
    }

    /// Rejects the records that lack one of these sides, and reads tools stored as JSON text.
    pub fn require(&mut self, paths: &Sides<String>) {
        self.update(|records, row| {
            if let Some(tools) = &mut row.sides[Side::Tools as usize] {
                let list =
                    records.decoded(*tools).filter(|&it| records.value(it).items().is_some());
                *tools = list.unwrap_or(*tools);
            }
            let mut lacking = paths.iter().zip(row.sides).filter(|(_, side)| side.is_none());
            lacking.find_map(|(path, _)| path.as_deref()).map_or(Ok(()), |path| Err(no_field(path)))
        });
    }

    /// The list or map that a string is the JSON of, as datasets often store nested fields.
    fn decoded(&mut self, index: usize) -> Option<usize> {
        let text = self.value(index).text()?.to_utf8().into_owned();
        let index = self.append_json(&text).ok()?;
        matches!(self.tape.tokens()[index], Token::List(..) | Token::Map(..)).then_some(index)
    }
}

/// Fresh memory for each block would cost a tenth of the time, in page faults.
fn spare_tapes() -> MutexGuard<'static, Vec<Tape>> {
    static TAPES: Mutex<Vec<Tape>> = Mutex::new(Vec::new());
    TAPES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Records {
    fn drop(&mut self) {
        if (1..MAX_SPARE_TAPE).contains(&self.tape.capacity()) {
            self.tape.clear();
            spare_tapes().push(std::mem::take(&mut self.tape));
        }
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
