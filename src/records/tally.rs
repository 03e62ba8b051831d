//! The counts that `tool-call-parser report` shows.

use foldhash::HashMap;

use crate::attempt::Attempt;
use crate::fault::Status;
use crate::grammar::Rules;
use crate::scan::{Start, Transcript, detect_format};
use crate::text::{Text, Word};
use crate::value::Arena;
use crate::with_units;

/// Counts over any number of responses.
#[derive(Debug, Default)]
pub struct Tally {
    /// How many responses have no call, one call and several.
    pub by_calls: [usize; 3],
    /// How many attempts have each status, in the order of [`Status::ALL`].
    pub statuses: [usize; Status::ALL.len()],
    /// For each status, the number of the first response that has it.
    pub examples: [Option<usize>; Status::ALL.len()],
    /// How many attempts need each repair.
    pub repairs: HashMap<&'static str, usize>,
    /// How many calls go to each tool.
    pub tools: HashMap<Word, usize>,
    /// How many responses with no call look like each other format.
    pub other_formats: HashMap<&'static str, usize>,
    arena: Arena,
}

impl Tally {
    /// Parses and counts response number `index`.
    pub fn add(&mut self, index: usize, text: Text, start: Start, rules: &Rules) {
        self.arena.clear();
        let found =
            with_units!(text, units => Transcript::of(units, start, rules, &mut self.arena));
        let has_whole_attempt = found.attempts.iter().any(Attempt::is_whole);
        let mut calls = 0;
        for attempt in found.attempts {
            let status = attempt.status();
            self.statuses[status as usize] += 1;
            self.examples[status as usize].get_or_insert(index);
            for repair in attempt.repairs.names() {
                *self.repairs.entry(repair).or_default() += 1;
            }
            if status == Status::Ok {
                calls += 1;
                *self.tools.entry(attempt.name).or_default() += 1;
            }
        }
        self.by_calls[calls.min(2)] += 1;
        if !has_whole_attempt
            && let Some(format) = with_units!(text, units => detect_format(units))
            && !rules.layout.format.members().any(|member| member.name == format.name)
        {
            *self.other_formats.entry(format.name).or_default() += 1;
        }
    }
}
