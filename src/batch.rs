//! Many responses: cut into runs of rows, and shared out between threads.
//!
//! Threads are scoped, not pooled, so a forked child inherits nothing that it could wait on.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use crate::grammar::Rules;
use crate::scan::{Start, Transcript};
use crate::text::Text;
use crate::value::{Arena, Node};
use crate::with_units;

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

/// The results for one run of rows.
#[derive(Debug, Default)]
pub struct Parsed {
    /// Every value.
    pub arena: Arena,
    /// A transcript for each row that has a text.
    pub rows: Vec<Option<Transcript<Node>>>,
}

impl Parsed {
    /// Parses a run of rows.
    pub fn of<'a>(rows: impl Iterator<Item = Option<(Text<'a>, Start, Rules<'a>)>>) -> Self {
        let mut arena = Arena::default();
        let rows = rows.map(|row| {
            let (text, start, rules) = row?;
            Some(with_units!(text, units => Transcript::of(units, start, &rules, &mut arena)))
        });
        Self { rows: rows.collect(), arena }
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
    /// A result that is ready now.
    pub fn ready(&mut self) -> Option<(usize, T)> {
        self.done.try_recv().ok()
    }

    /// Takes a job that nobody has begun, to do it in some other way.
    pub fn claim(&mut self) -> Option<usize> {
        claim(self.next, self.count)
    }
}

impl<T> Iterator for Jobs<'_, T> {
    /// A job's number and its result, in no particular order.
    type Item = (usize, T);

    fn next(&mut self) -> Option<(usize, T)> {
        self.ready()
            .or_else(|| self.claim().map(|job| (job, (self.work)(job))))
            .or_else(|| self.done.recv().ok())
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

/// How long the calling thread takes to adopt a run that another has parsed, and to parse one.
///
/// Where cores share no cache, the first can take longer. Only trying shows that.
#[derive(Debug, Default)]
pub struct Pace {
    /// The runs that it has adopted.
    pub adopted: Timings,
    /// Those that it has parsed itself.
    pub parsed: Timings,
}

/// A number of runs, and their time together.
#[derive(Debug, Default)]
pub struct Timings {
    runs: u32,
    time: Duration,
}

impl Timings {
    /// Counts a run.
    pub fn add(&mut self, time: Duration) {
        (self.runs, self.time) = (self.runs + 1, self.time + time);
    }
}

impl Pace {
    /// How many runs of each kind make a fair comparison.
    const MIN_RUNS: u32 = 3;
    /// One more run is parsed for each so many that are adopted, as the pace drifts.
    const SAMPLING: u32 = 12;

    /// Whether the next run should be parsed, even if it could be adopted.
    pub fn needs_sample(&self) -> bool {
        self.parsed.runs < Self::MIN_RUNS + self.adopted.runs / Self::SAMPLING
    }

    /// Whether other threads help, for all that is known.
    pub fn sharing_pays(&self) -> bool {
        let Self { adopted, parsed } = self;
        adopted.runs.min(parsed.runs) < Self::MIN_RUNS
            || adopted.time / adopted.runs < parsed.time / parsed.runs
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cover_every_row_once() {
        assert_eq!(runs([5, 5, 20, 1].into_iter(), 10), [0..2, 2..3, 3..4]);
        assert!(runs(std::iter::empty(), 10).is_empty());
    }

    #[test]
    fn sharing_ends_only_once_adopting_has_proved_slower() {
        for (adopting, expected_runs) in [(9, 100), (11, 6)] {
            let (mut pace, mut runs) = (Pace::default(), 0);
            while runs < 100 && pace.sharing_pays() {
                if pace.needs_sample() {
                    pace.parsed.add(Duration::from_micros(10));
                } else {
                    pace.adopted.add(Duration::from_micros(adopting));
                }
                runs += 1;
            }
            assert_eq!(runs, expected_runs);
        }
    }

    #[test]
    fn every_job_is_done_once() {
        let mut results =
            share(100, NonZeroUsize::new(4), &|job| job * 2, |jobs| jobs.collect::<Vec<_>>());
        results.sort_unstable();
        assert_eq!(results, (0..100).map(|job| (job, job * 2)).collect::<Vec<_>>());
    }
}
