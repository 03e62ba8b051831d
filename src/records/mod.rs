//! The command's hot path: from a block of a JSON file to responses, and on to counts.

mod field;
mod framing;
mod tally;

use std::ops::Range;

pub use field::FieldPath;
pub use framing::{Framer, Framing};
pub use tally::Tally;

use crate::fault::Cause;
use crate::repair::Repairs;
use crate::text::{Cursor, Text, trim};
use crate::value::{Arena, Assembler, Builder, Node};

/// What Python's `json` module writes or reads beyond strict JSON.
const TOLERATED: Repairs = Repairs::NON_FINITE_NUMBER.union(Repairs::CONTROL_CHARACTER);

/// One response of a record.
#[derive(Debug)]
pub struct Response {
    /// How many lines of the block come before its record.
    pub line: usize,
    /// Where it is in the record, as a dotted path.
    pub path: String,
    /// The whole record.
    pub record: Node,
    text: Node,
}

/// The responses in a block of whole records.
#[derive(Debug, Default)]
pub struct Records {
    /// Holds the records.
    pub arena: Arena,
    /// In the order of the file.
    pub responses: Vec<Response>,
    /// The line of each bad record, and what is wrong with it.
    pub problems: Vec<(usize, String)>,
    /// How many of the model's messages have no text as their content.
    pub textless: usize,
    /// How many line ends the block has.
    pub lines: usize,
}

impl Records {
    /// Reads `block`, and takes from each record the responses at `field`. With no field, each
    /// record stands for one empty response, which lets the caller look for the right field.
    pub fn read(block: &[u8], framing: Framing, field: Option<&FieldPath>) -> Self {
        let mut records = Self { arena: Arena::with_utf8_capacity(block.len()), ..Self::default() };
        let mut counted = 0;
        let mut count_lines_to = |lines: &mut usize, end: usize| {
            *lines += memchr::memchr_iter(b'\n', &block[counted..end]).count();
            counted = end;
        };
        for record in Framer::records(framing, block) {
            let Range { start, end } = record;
            count_lines_to(&mut records.lines, start);
            if let Err(problem) = records.add(&block[start..end], field) {
                records.problems.push((records.lines, problem));
            }
        }
        count_lines_to(&mut records.lines, block.len());
        records
    }

    /// The text of a response.
    pub fn text(&self, response: &Response) -> Text<'_> {
        self.arena.text(response.text).expect("a response is a string")
    }

    fn add(&mut self, record: &[u8], field: Option<&FieldPath>) -> Result<(), String> {
        let text = simdutf8::basic::from_utf8(record).map_err(|_| "the text is not UTF-8")?;
        // Files that were joined have a byte order mark at the start of each part.
        let record = text.trim_start_matches('\u{feff}').as_bytes();
        if trim(record, 0..record.len()).is_empty() {
            return Ok(());
        }
        let record =
            self.read_json(record).map_err(|problem| format!("not valid JSON: {problem}"))?;
        let (line, first) = (self.lines, self.responses.len());
        let Some(field) = field else {
            let text = self.arena.string::<u8>(&[]);
            self.responses.push(Response { line, path: String::new(), record, text });
            return Ok(());
        };
        let found = field.responses(record, &mut self.arena, &mut |path, text| match text {
            Some(text) => self.responses.push(Response { line, path: path.into(), record, text }),
            None => self.textless += 1,
        });
        found.inspect_err(|_| self.responses.truncate(first))
    }

    fn read_json(&mut self, record: &[u8]) -> Result<Node, String> {
        let mut cursor = Cursor::new(record, 0);
        let column = |at: usize| String::from_utf8_lossy(&record[..at]).chars().count() + 1;
        let (node, repairs) =
            Assembler::read_data(&mut cursor, &mut self.arena).map_err(|fault| {
                match fault.cause {
                    Cause::Cut => "the record is cut off".to_owned(),
                    Cause::TooDeep => "the record nests too deeply".to_owned(),
                    Cause::Expected(what) => {
                        format!("expected {what} at character {}", column(fault.at))
                    }
                    _ => format!("unreadable value at character {}", column(fault.at)),
                }
            })?;
        cursor.skip_space();
        if cursor.at < record.len() {
            return Err(format!("extra text at character {}", column(cursor.at)));
        }
        match repairs.difference(TOLERATED).complaints().next() {
            Some(complaint) => Err(format!("the record {complaint}")),
            None => Ok(node),
        }
    }
}
