//! Reads JSON and Python literals onto a tape.
//!
//! `serde_json` reads ordinary valid JSON ([`json`]). The [`lenient`] reader takes what it
//! declines: other notations, other widths of text, and damage, each deviation from JSON being a
//! repair.

mod dialect;
mod escapes;
mod json;
mod keys;
mod lenient;
pub mod number;
mod string;

pub use dialect::{Dialect, keyword, separator_fault, skip_blanks};
pub use json::{Sink, read_valid, read_valid_into};
pub use keys::{OpenMap, are_identical};
pub use lenient::Reader;

use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::{Cursor, Unit};

/// How many containers are open around the arguments of a call: the call itself.
pub const CALL_DEPTH: usize = 1;

/// The same for the value of an argument.
pub const ARGUMENT_DEPTH: usize = 2;

/// What becomes of a key that a map has twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepeatedKeys {
    /// With different values it is a fault. Otherwise it is kept once.
    Checked,
    /// Both stay on the tape, so that the last counts, as in Python's `json`.
    Kept,
}

/// Reads the JSON object at offset `at`, which holds a call's arguments, and gives its end if it is
/// whole. `as_str` is as in [`crate::text::Input`].
#[inline(always)]
pub fn read_object<U: Unit>(
    units: &[U],
    as_str: &str,
    at: usize,
    keys: RepeatedKeys,
    repairs: &mut Repairs,
    tape: &mut Tape,
) -> Option<usize> {
    if U::IS_UTF8
        && let Some(end) = read_valid(as_str, at, keys, tape)
    {
        return Some(end);
    }
    let mut cursor = Cursor::new(units, at);
    Reader::new(&mut cursor, Dialect::Json, keys, repairs, tape).value(CALL_DEPTH).ok()?;
    Some(cursor.at)
}

/// Reads a text that is one JSON value and nothing else, from the cursor on. This gives the
/// value's index, and the repairs that it needs.
pub fn read_all<U: Unit>(
    cursor: &mut Cursor<U>,
    depth: usize,
    keys: RepeatedKeys,
    tape: &mut Tape,
) -> Result<(usize, Repairs), Fault> {
    let (index, mut repairs) = (tape.next_index(), Repairs::empty());
    let read = Reader::new(cursor, Dialect::Json, keys, &mut repairs, tape).value(depth);
    let read = read.and_then(|()| match skip_blanks(cursor, Dialect::Json) {
        None => Ok((index, repairs)),
        Some(_) => Err(Cause::TrailingText.at(cursor.at)),
    });
    read.inspect_err(|_| tape.truncate(index))
}
