//! Reads records from JSON text.

use std::ops::Range;

use super::{Chunk, Framer, Framing, Records};
use crate::fault::{Cause, Fault};
use crate::literal::{self, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::{Cursor, Text, trim};

/// What Python's `json` module writes or reads beyond strict JSON.
const TOLERATED: Repairs = Repairs::NON_FINITE_NUMBER.union(Repairs::CONTROL_CHARACTER);

impl Records {
    /// Reads `head`, a record that starts on `line` in an earlier chunk of the file, and then those
    /// in a `part` of this `chunk`. They are not copied.
    pub fn from_json(
        head: &[u8],
        chunk: Chunk,
        part: Range<usize>,
        framing: Framing,
        line: usize,
    ) -> Self {
        let mut records = Self::new();
        let line = records.add_all(head, 0, framing, line, |records, text, start| {
            records.append_json(&text[start..])
        });
        let text = &(*chunk).as_ref()[..part.end];
        records.add_all(text, part.start, framing, line, |records, text, start| {
            read_json(text, start, TOLERATED, &mut records.tape)
        });
        records.source = Some(chunk);
        records
    }

    /// Adds the records from offset `from` of `text` on, and gives the line after them.
    fn add_all(
        &mut self,
        text: &[u8],
        from: usize,
        framing: Framing,
        mut line: usize,
        read: fn(&mut Self, &[u8], usize) -> Result<usize, String>,
    ) -> usize {
        let count_lines = |range: Range<usize>| match framing {
            Framing::Lines => usize::from(text[range].ends_with(b"\n")),
            Framing::Values => memchr::memchr_iter(b'\n', &text[range]).count(),
        };
        let mut counted = from;
        for record in Framer::records(framing, &text[from..]) {
            let (start, end) = (from + record.start, from + record.end);
            line += count_lines(std::mem::replace(&mut counted, start)..start);
            let Ok(record) = simdutf8::basic::from_utf8(&text[start..end]) else {
                self.problems.push((line, "the text is not UTF-8".into()));
                continue;
            };
            // Files that were joined have a byte order mark at the start of each part.
            let start = end - record.trim_start_matches('\u{feff}').len();
            if trim(text, start..end).is_empty() {
                continue;
            }
            match read(self, &text[..end], start) {
                Ok(record) => self.push(line, record),
                Err(problem) => self.problems.push((line, format!("not valid JSON: {problem}"))),
            }
        }
        line + count_lines(counted..text.len())
    }

    /// Adds a value that is not in the source, and gives its index.
    pub(super) fn append_json(&mut self, json: &[u8]) -> Result<usize, String> {
        self.append(json, TOLERATED)
    }

    /// The same for a value as Python prints it, which is how pandas puts one in CSV.
    pub(super) fn append_printed(&mut self, printed: &[u8]) -> Result<usize, String> {
        self.append(printed, TOLERATED | Repairs::PYTHON_LITERAL)
    }

    fn append(&mut self, text: &[u8], tolerated: Repairs) -> Result<usize, String> {
        self.scratch.clear();
        let index = read_json(text, 0, tolerated, &mut self.scratch)?;
        Ok(self.tape.push_value(self.scratch.value(index, Text::Utf8(text))))
    }
}

/// Reads the one value from `start` to the end of `source`.
fn read_json(
    source: &[u8],
    start: usize,
    tolerated: Repairs,
    tape: &mut Tape,
) -> Result<usize, String> {
    let explain = |fault: Fault| {
        let column = String::from_utf8_lossy(&source[start..fault.at]).chars().count() + 1;
        match fault.cause {
            Cause::Cut => "the record is cut off".to_owned(),
            Cause::TooDeep => "the record nests too deeply".to_owned(),
            Cause::Expected(what) => format!("expected {what} at character {column}"),
            Cause::TrailingText => format!("extra text at character {column}"),
            _ => {
                let rest =
                    String::from_utf8_lossy(&source[fault.at..source.len().min(fault.at + 20)]);
                format!("{:?} at character {column} is no JSON value", rest.trim_end())
            }
        }
    };
    let mut cursor = Cursor::new(source, start);
    let (index, repairs) =
        literal::read_all(&mut cursor, 0, RepeatedKeys::Kept, tape).map_err(explain)?;
    match repairs.difference(tolerated).complaints().next() {
        Some(complaint) => Err(format!("the record {complaint}")),
        None => Ok(index),
    }
}
