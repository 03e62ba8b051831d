//! Keeps records by key without keeping them in memory.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{Error, Read, Result, Seek, SeekFrom, Write};
use std::sync::{LazyLock, Mutex, PoisonError};

/// This many bytes stay in memory, which is all of most benchmarks.
const IN_MEMORY: usize = if cfg!(test) { 64 } else { 8 << 20 };

/// Stands for a key of any length. At 96 bits, no two keys of any real file have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint([u32; 3]);

impl Fingerprint {
    pub fn of(key: &str) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let [bits @ .., _]: [u32; 4] =
            bytemuck::cast([0_u8, 1].map(|half| HASHER.hash_one((half, key))));
        Self(bits)
    }
}

/// Byte strings, each known by its number. All but the latest are in a scratch file.
#[derive(Debug)]
pub struct Shelf {
    file: Mutex<File>,
    /// How many bytes the file has.
    written: usize,
    latest: Vec<u8>,
    /// Where each string starts, and where the last one ends.
    bounds: Vec<usize>,
}

impl Shelf {
    /// `file` must be empty, and open to read and write.
    pub fn new(file: File) -> Self {
        Self { file: file.into(), written: 0, latest: Vec::new(), bounds: vec![0] }
    }

    /// Stores `bytes`, and gives their number.
    pub fn add(&mut self, bytes: &[u8]) -> Result<u32> {
        let number =
            u32::try_from(self.bounds.len() - 1).map_err(|_| Error::other("too many keys"))?;
        if self.latest.len() >= IN_MEMORY {
            let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
            file.seek(SeekFrom::End(0))?;
            file.write_all(&self.latest)?;
            self.written += self.latest.len();
            self.latest.clear();
        }
        self.latest.extend_from_slice(bytes);
        self.bounds.push(self.written + self.latest.len());
        Ok(number)
    }

    /// Makes `out` the string with this number.
    pub fn read(&self, number: u32, out: &mut Vec<u8>) -> Result<()> {
        let (start, end) = (self.bounds[number as usize], self.bounds[number as usize + 1]);
        out.clear();
        if let Some(start) = start.checked_sub(self.written) {
            out.extend_from_slice(&self.latest[start..end - self.written]);
            return Ok(());
        }
        out.resize(end - start, 0);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start as u64))?;
        file.read_exact(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_come_back_from_the_file_and_from_memory() {
        let path = std::env::temp_dir().join(format!("shelf-{}", std::process::id()));
        let mut shelf = Shelf::new(File::create_new(&path).unwrap());
        let (string, mut out) = (|number: u8| vec![number; usize::from(number % 40)], Vec::new());
        for number in 0..200 {
            assert_eq!(shelf.add(&string(number)).unwrap(), u32::from(number));
            for earlier in [number / 2, number] {
                shelf.read(earlier.into(), &mut out).unwrap();
                assert_eq!(out, string(earlier));
            }
        }
        assert!(shelf.written > 0);
        std::fs::remove_file(path).unwrap();
    }
}
