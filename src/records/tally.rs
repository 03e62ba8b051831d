//! The counts that `tool-call-parser report` shows.

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::further_turns::Headers;
use super::{Parsing, Records, counter};
use crate::detect::detect_format;
use crate::document::{self, Attempt, Document};
use crate::fault::Status;
use crate::format::Format;
use crate::text::{Input, trim};
use crate::with_units;

/// A layout is cut after this many runs of segments, so that looping models make few of them.
const MAX_RUNS: usize = 6;

/// Counts over the responses of a block.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    /// How many responses have no call, one call and several.
    #[serde(serialize_with = "by_calls")]
    by_calls: [usize; 3],
    /// How many attempts have each status, in the order of [`Status::ALL`].
    #[serde(serialize_with = "by_status")]
    statuses: [usize; Status::ALL.len()],
    /// For each failed status, the line of the first record that has it.
    examples: HashMap<&'static str, usize>,
    /// How many attempts need each repair.
    repairs: HashMap<&'static str, usize>,
    /// How many calls go to each tool.
    tools: HashMap<String, usize>,
    /// How many responses have each order of segments. `+` follows a kind that is repeated.
    layouts: HashMap<String, usize>,
    /// How many responses were cut off.
    cut_off: usize,
    /// How many responses with no call look like each other format.
    other_formats: HashMap<&'static str, usize>,
    /// How many responses with no call end as a call does whose markers were stripped.
    stripped: usize,
    /// How many responses go on with more turns.
    conversations: usize,
}

fn by_calls<S: Serializer>(counts: &[usize], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(["none", "one", "several"].iter().zip(counts))
}

fn by_status<S: Serializer>(counts: &[usize], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(Status::ALL.map(Status::name).iter().zip(counts))
}

impl Tally {
    /// Parses and counts the responses in `records`.
    pub fn of(records: &mut Records, parsing: &Parsing, format: &Format) -> Self {
        let (mut tally, mut layout) = (Self::default(), String::new());
        let (mut document, mut spare) = (Document::default(), Document::default());
        let headers = (!parsing.by_turns).then(|| Headers::of(format));
        records.each(|_, row, responses| {
            let take = &mut |document: &Document, input: Input| {
                tally.add_attempts(row.line, document, input);
                write_layout(document, input, &mut layout);
                *counter(&mut tally.layouts, &layout) += 1;
                tally.cut_off += usize::from(document.pieces.is_truncated);
                if !document.attempts.iter().any(Attempt::is_whole) && !parsing.by_turns {
                    tally.add_suspicions(input, format, &mut spare);
                }
                tally.conversations +=
                    usize::from(headers.as_ref().is_some_and(|it| it.are_in(document, input)));
            };
            responses.iter().try_for_each(|it| parsing.parse(row, it, &mut document, take))
        });
        tally
    }

    fn add_attempts(&mut self, line: usize, document: &Document, input: Input) {
        let mut calls = 0;
        for attempt in &document.attempts {
            let status = attempt.status();
            self.statuses[status as usize] += 1;
            for repair in attempt.repairs.names() {
                *self.repairs.entry(repair).or_default() += 1;
            }
            if status == Status::Ok {
                calls += 1;
                let name = attempt.name_text(&document.tape, input.text).to_utf8();
                *counter(&mut self.tools, &String::from_utf8_lossy(&name)) += 1;
            } else {
                self.examples.entry(status.name()).or_insert(line);
            }
        }
        self.by_calls[calls.min(2)] += 1;
    }

    /// Looks for what could have hidden the calls of a response that seems to have none.
    fn add_suspicions(&mut self, input: Input, format: &Format, spare: &mut Document) {
        match detect_format(input, spare) {
            Some(other) if format.members.iter().all(|member| member.name != other) => {
                *self.other_formats.entry(other).or_default() += 1;
            }
            _ => self.stripped += usize::from(ends_in_stripped_call(input.as_str.as_bytes())),
        }
    }
}

fn write_layout(document: &Document, input: Input, layout: &mut String) {
    let attempts = document.attempts.iter().map(Attempt::segment);
    let segments =
        with_units!(input.text, text => document::segments(text, &document.pieces, attempts));
    layout.clear();
    let mut runs = segments.chunk_by(|one, next| one.kind == next.kind);
    for run in runs.by_ref().take(MAX_RUNS) {
        layout.extend([run[0].kind.name(), if run.len() > 1 { "+ " } else { " " }]);
    }
    layout.extend(runs.next().map(|_| "... "));
    layout.pop();
}

/// Whether the text ends like `name{"key": 1}` or `name{key:1}`. That is what is left of a call
/// whose name and arguments had a special token between them; prose and code put a space there.
fn ends_in_stripped_call(text: &[u8]) -> bool {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let starts_call = |brace: usize| {
        let (before, after) = (&text[..brace], &text[brace + 1..]);
        let name = before.iter().rev().take_while(is_word).count();
        let key = after.strip_prefix(b"\"").unwrap_or(after);
        let rest = &key[key.iter().take_while(is_word).count()..];
        // `\text{a:b}` is LaTeX.
        let is_name = name > 0 && !before[..brace - name].ends_with(b"\\");
        is_name && rest.len() < key.len() && matches!(rest, [b':', ..] | [b'"', b':', ..])
    };
    text[trim(text, 0..text.len())].ends_with(b"}")
        && memchr::memchr_iter(b'{', text).any(starts_call)
}
