//! Gives records the sides that other files have for their keys.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashMap;

use super::shelf::{Fingerprint, Shelf};
use super::{Records, Row, Side, Sides, label, no_field};
use crate::tape::{Spacing, Token, Value};

/// Stands for a side on which two records with one key disagree. It is not JSON.
const CONFLICT: &[u8] = b"?";

/// The sides of the joined files' records.
#[derive(Debug)]
pub struct Join {
    paths: Sides<String>,
    /// A line of JSON for each side, which is empty if no record with the key has it.
    shelf: Shelf,
    /// For each key, its number on the shelf.
    numbers: HashMap<Fingerprint, u32>,
    /// For each number, whether a record has asked for it.
    is_used: Vec<AtomicBool>,
}

fn lines(entry: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', entry)
        .map(move |end| &entry[std::mem::replace(&mut start, end + 1)..end])
}

impl Join {
    /// A join that keeps the sides at `paths`, in `scratch` if they are many.
    pub fn new(paths: Sides<String>, scratch: File) -> Self {
        Self { paths, shelf: Shelf::new(scratch), numbers: HashMap::default(), is_used: Vec::new() }
    }

    fn path(&self, side: usize) -> &str {
        self.paths[side].as_deref().unwrap_or_default()
    }

    fn key(&self, records: &Records, row: &Row) -> Result<Fingerprint, String> {
        let key = records.side(row, Side::Key).filter(|key| !key.is_null());
        Ok(Fingerprint::of(&label(key.ok_or_else(|| no_field(self.path(Side::Key as usize)))?)))
    }

    /// Takes in a block of a joined file.
    pub fn add(&mut self, records: &mut Records) -> io::Result<()> {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        records.find_sides(&self.paths);
        records.try_update(|records, row| {
            let key = match self.key(records, row) {
                Ok(key) => key,
                Err(problem) => return Ok(Err(problem)),
            };
            if records.side(row, Side::Expected).is_some_and(has_non_finite_number) {
                return Ok(Err("joined ground truth cannot have NaN or Infinity".into()));
            }
            let known = self.numbers.get(&key);
            match known {
                Some(&number) => self.shelf.read(number, &mut old)?,
                None => old = vec![b'\n'; row.sides.len()],
            }
            merge(&old, records, row, &mut new);
            if known.is_none() || new != old {
                self.numbers.insert(key, self.shelf.add(&new)?);
                self.is_used.push(false.into());
            }
            Ok(Ok(()))
        })
    }

    /// Gives each record the sides that it lacks, and rejects those with no partner.
    pub fn fill(&self, records: &mut Records) {
        let mut entry = Vec::new();
        records.update(|records, row| {
            let Some(&number) = self.numbers.get(&self.key(records, row)?) else {
                let key = records.side(row, Side::Key).map_or_default(label);
                let path = self.path(Side::Key as usize);
                return Err(format!("no record of the joined files has the {path} {key:?}"));
            };
            self.is_used[number as usize].store(true, Relaxed);
            let read = self.shelf.read(number, &mut entry);
            read.map_err(|error| format!("its partner cannot be read back: {error}"))?;
            for (side, json) in lines(&entry).enumerate() {
                let has_own = row.sides[side].is_some_and(|own| !records.value(own).is_null());
                if has_own || json.is_empty() {
                    continue;
                }
                if json == CONFLICT {
                    let path = self.path(side);
                    return Err(format!("its partners in the joined files differ in {path:?}"));
                }
                row.sides[side] = Some(records.append_json(json)?);
            }
            Ok(())
        });
    }

    /// How many keys no record has asked for.
    pub fn unused(&self) -> usize {
        self.numbers
            .values()
            .filter(|&&number| !self.is_used[number as usize].load(Relaxed))
            .count()
    }
}

/// Such a number would come back from the shelf as a string.
fn has_non_finite_number(value: Value) -> bool {
    let tokens = &value.origin().0.tokens()[value.index()..value.end()];
    tokens.iter().any(|token| matches!(token, Token::Float(number) if !number.is_finite()))
}

/// Makes `new` the entry that has the sides of both `old` and `row`.
fn merge(old: &[u8], records: &Records, row: &Row, new: &mut Vec<u8>) {
    new.clear();
    for (side, (old, own)) in lines(old).zip(row.sides).enumerate() {
        let start = new.len();
        if let Some(own) = own.filter(|_| side != Side::Key as usize) {
            records.value(own).write_json(Spacing::Compact, new);
        }
        let kept = match (old, &new[start..]) {
            (b"", _) | (b"null", [_, ..]) => None,
            (_, b"" | b"null") => Some(old),
            (_, own) => (own != old).then_some(CONFLICT),
        };
        if let Some(kept) = kept {
            new.truncate(start);
            new.extend_from_slice(kept);
        }
        new.push(b'\n');
    }
}
