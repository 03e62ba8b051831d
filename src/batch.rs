//! Many responses: cut into runs of rows, and shared out between threads.
//!
//! Threads are scoped, not pooled, so a forked child inherits nothing that it could wait on.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crate::document::{Attempt, Document, Pieces};
use crate::grammar::Rules;
use crate::scan::{self, Start};
use crate::tape::Tape;
use crate::text::Input;

/// The work of a row beyond its length, as a number of code units.
const ROW_WEIGHT: usize = 1024;

/// The work of a text, for cutting runs.
pub fn weight(length: usize) -> usize {
    length + ROW_WEIGHT
}

/// Cuts rows into runs of about `target` weight each.
pub fn runs(weights: impl Iterator<Item = usize>, target: usize) -> Vec<Range<usize>> {
    let (mut runs, mut run, mut total) = (Vec::new(), 0..0, 0);
    for weight in weights {
        (run.end, total) = (run.end + 1, total + weight);
        if total >= target {
            runs.push(run.clone());
            (run.start, total) = (run.end, 0);
        }
    }
    runs.extend((!run.is_empty()).then_some(run));
    runs
}

/// The documents of a run of rows, in a few allocations.
#[derive(Debug)]
pub struct Parsed {
    /// The values of all rows.
    pub tape: Tape,
    /// Their attempts.
    pub attempts: Vec<Attempt>,
    /// For each row that has a text: which attempts are its own, and its pieces.
    pub rows: Vec<Option<(Range<usize>, Pieces)>>,
}

impl Parsed {
    /// Parses a run of rows.
    pub fn of<'a>(rows: impl Iterator<Item = Option<(Input<'a>, Start, Rules<'a>)>>) -> Self {
        let (mut document, mut attempts) =
            (Document::default(), Vec::with_capacity(rows.size_hint().0));
        let rows = rows.map(|row| {
            let ((input, start, rules), first) = (row?, attempts.len());
            scan::parse_more(input, start, &rules, &mut document);
            attempts.append(&mut document.attempts);
            Some((first..attempts.len(), std::mem::take(&mut document.pieces)))
        });
        Self { rows: rows.collect(), attempts, tape: document.tape }
    }
}

/// Jobs that worker threads, and the thread that asks for results, take in turn.
pub struct Jobs<'a, T> {
    count: usize,
    next: &'a AtomicUsize,
    work: &'a (dyn Fn(usize) -> T + Sync),
    done: Receiver<(usize, T)>,
}

impl<T> Jobs<'_, T> {
    /// The next result, if that takes no waiting for another thread.
    pub fn at_hand(&mut self) -> Option<(usize, T)> {
        let do_one = || claim(self.next, self.count).map(|job| (job, (self.work)(job)));
        self.done.try_recv().ok().or_else(do_one)
    }
}

impl<T> Iterator for Jobs<'_, T> {
    /// A job's number and its result, in no particular order.
    type Item = (usize, T);

    fn next(&mut self) -> Option<(usize, T)> {
        self.at_hand().or_else(|| self.done.recv().ok())
    }
}

fn claim(next: &AtomicUsize, count: usize) -> Option<usize> {
    Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&job| job < count)
}

/// Runs `count` jobs on up to `threads` threads, this one included, while `consume` takes the
/// results. Should it stop early, the workers end after the job in hand.
pub fn share<T: Send, R>(
    count: usize,
    threads: Option<NonZeroUsize>,
    work: &(dyn Fn(usize) -> T + Sync),
    consume: impl FnOnce(&mut Jobs<T>) -> R,
) -> R {
    // Looking up the allowed cores and starting a thread take as long as a few jobs.
    let useful = count / 4;
    let threads = match threads {
        _ if useful < 2 => 1,
        Some(threads) => threads.get(),
        None => thread::available_parallelism().map_or(1, NonZeroUsize::get),
    };
    let next = &AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, done) = mpsc::channel();
        for _ in 1..threads.min(useful) {
            let sender = sender.clone();
            let worker = move || {
                while let Some(job) = claim(next, count)
                    && sender.send((job, work(job))).is_ok()
                {}
            };
            // Where no more threads can be had, those that there are do all the work.
            if thread::Builder::new().spawn_scoped(scope, worker).is_err() {
                break;
            }
        }
        drop(sender);
        consume(&mut Jobs { count, next, work, done })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cover_every_row_once() {
        assert_eq!(runs([5, 5, 20, 1].into_iter(), 10), [0..2, 2..3, 3..4]);
        assert_eq!(runs(std::iter::empty(), 10), []);
    }

    #[test]
    fn every_job_is_done_once() {
        let mut results =
            share(100, NonZeroUsize::new(4), &|job| job * 2, |jobs| jobs.collect::<Vec<_>>());
        results.sort_unstable();
        assert_eq!(results, (0..100).map(|job| (job, job * 2)).collect::<Vec<_>>());
    }
}
