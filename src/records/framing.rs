//! Where one record of a file ends and the next begins.

use std::ops::Range;

use crate::text::Cursor;

/// How a file separates its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    /// A record a line.
    Lines,
    /// The items of a JSON array, or objects one after another, over any number of lines.
    Values,
}

/// Finds the ends of records in a file that arrives in chunks.
#[derive(Clone, Debug)]
pub struct Framer {
    framing: Framing,
    /// How many arrays around the records are open.
    open_arrays: usize,
    /// How many brackets of the present record are open.
    depth: usize,
    in_string: bool,
    after_backslash: bool,
}

impl Framer {
    /// A framer at the start of a record.
    pub fn new(framing: Framing) -> Self {
        Self { framing, open_arrays: 0, depth: 0, in_string: false, after_backslash: false }
    }

    /// The records of a block that starts and ends between records.
    pub fn records(framing: Framing, block: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let (mut framer, mut at) = (Self::new(framing), 0);
        std::iter::from_fn(move || {
            let is_separator =
                |byte: &&u8| framing == Framing::Values && b" \t\r\n,[]".contains(byte);
            let start = at + block[at..].iter().take_while(is_separator).count();
            at = framer.next_end(block, start).unwrap_or(block.len());
            (start < block.len()).then_some(start..at)
        })
    }

    /// The end of the first and of the last record that `chunk` completes.
    pub fn ends(&mut self, chunk: &[u8]) -> Option<(usize, usize)> {
        let first = self.next_end(chunk, 0)?;
        let last = match self.framing {
            Framing::Lines => memchr::memrchr(b'\n', chunk).map(|at| at + 1),
            Framing::Values => {
                std::iter::successors(Some(first), |&at| self.next_end(chunk, at)).last()
            }
        };
        Some((first, last?))
    }

    /// Whether an array was opened and not closed.
    pub fn is_inside_array(&self) -> bool {
        self.open_arrays > 0
    }

    fn next_end(&mut self, bytes: &[u8], from: usize) -> Option<usize> {
        if self.framing == Framing::Lines {
            return memchr::memchr(b'\n', &bytes[from..]).map(|at| from + at + 1);
        }
        let mut cursor = Cursor::new(bytes, from);
        loop {
            let is_escaped = self.after_backslash;
            let byte = if self.in_string && !is_escaped {
                cursor.seek_string_stop(b'"')
            } else {
                cursor.peek()
            }?;
            cursor.at += 1;
            self.after_backslash = self.in_string && !is_escaped && byte == b'\\';
            let closes = match byte {
                _ if is_escaped => false,
                b'"' => {
                    self.in_string = !self.in_string;
                    !self.in_string
                }
                // JSON has no line end in a string: a quote was lost, and must not spoil the rest.
                b'\n' => std::mem::take(&mut self.in_string),
                _ if self.in_string => false,
                b'[' if self.depth == 0 => {
                    self.open_arrays += 1;
                    false
                }
                b']' if self.depth == 0 => {
                    self.open_arrays = self.open_arrays.saturating_sub(1);
                    true
                }
                b'{' | b'[' => {
                    self.depth += 1;
                    false
                }
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    true
                }
                byte => byte == b',',
            };
            if closes && self.depth == 0 {
                return Some(cursor.at);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ARRAY: &str = "[\n {\"a\": \"}\\\"\\\\\"},\n {\"b\": [1, {}]}, \"text\"\n]\n";

    #[test]
    fn an_array_gives_its_items() {
        let records: Vec<_> =
            Framer::records(Framing::Values, ARRAY.as_bytes()).map(|at| &ARRAY[at]).collect();
        assert_eq!(records, ["{\"a\": \"}\\\"\\\\\"}", "{\"b\": [1, {}]}", "\"text\""]);
    }

    #[test]
    fn ends_do_not_depend_on_the_chunks() {
        let mut framer = Framer::new(Framing::Values);
        let ends = ARRAY.bytes().enumerate().filter(|&(_, byte)| framer.ends(&[byte]).is_some());
        assert_eq!(ends.map(|(at, _)| &ARRAY[at..=at]).collect::<String>(), "},},\"]");
        assert!(!framer.is_inside_array());
    }
}
