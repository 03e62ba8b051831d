//! Scores the responses of records, and counts what `tool-call-parser score` shows.

use std::fmt::Write;
use std::num::NonZeroUsize;

use foldhash::HashMap;
use serde::{Serialize, Serializer};

use super::further_turns::Headers;
use super::{Parsing, Records, Response, Row, Side, counter, label};
use crate::document::Document;
use crate::fault::Status;
use crate::format::Format;
use crate::score::{Call, Method, Mistake, Reader, Reason, Step, Truth, Verdict};
use crate::tape::{Spacing, Value};
use crate::text::{Input, Text};

/// The version of the lines that `score -o` writes. Keys can be added without raising it.
pub const VERSION: u32 = 1;

/// An example shows this many calls of each side.
const MAX_SHOWN: usize = 8;

/// What to score by, and what to keep.
#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    /// How calls are compared.
    pub method: &'a Method,
    /// The tools of records with none of their own, for a method that reads them.
    pub tools: Option<Value<'a>>,
    /// The name of the file.
    pub file: &'a str,
    /// The group of a record that has none, if responses are counted in groups.
    pub usual_group: Option<&'a str>,
    /// Whether a line of JSON is written for each response.
    pub writes_lines: bool,
}

#[derive(Debug, Default, Serialize)]
struct Totals {
    responses: usize,
    correct: usize,
    value: f64,
}

#[derive(Debug, Serialize)]
struct Example {
    line: usize,
    path: String,
    message: String,
    expected: Vec<String>,
    given: Vec<String>,
}

/// How many responses go wrong at each tool, and at each of its arguments.
#[derive(Debug, Default, Serialize)]
pub struct Places {
    tools: HashMap<String, usize>,
    arguments: HashMap<String, usize>,
}

impl Places {
    /// Adds the counts of another block. They are many, so Python would take long over them.
    pub fn add(&mut self, other: Self) {
        for (all, more) in [(&mut self.tools, other.tools), (&mut self.arguments, other.arguments)]
        {
            for (place, count) in more {
                *all.entry(place).or_default() += count;
            }
        }
    }
}

/// Counts over the responses of a block.
#[derive(Debug, Default, Serialize)]
pub struct Scores {
    all: Totals,
    groups: HashMap<String, Totals>,
    /// How many responses have each reason, in the order of [`Reason::ALL`].
    #[serde(serialize_with = "by_reason")]
    reasons: [usize; Reason::ALL.len()],
    /// How many wrong responses go on with more turns.
    conversations: usize,
    /// The first of each.
    examples: HashMap<&'static str, Example>,
    /// Where they go wrong.
    #[serde(skip)]
    pub places: Places,
    /// See [`Scoring::writes_lines`].
    #[serde(skip)]
    pub lines: Vec<u8>,
}

fn by_reason<S: Serializer>(counts: &[usize], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(Reason::ALL.map(Reason::name).iter().zip(counts))
}

/// A response that has been judged.
struct Judged<'a> {
    row: &'a Row,
    path: &'a str,
    /// How many of the record's samples are missing directly before it.
    after_missing: usize,
    verdict: &'a Verdict,
    mistake: Option<Mistake<'a>>,
    group: Option<&'a str>,
}

impl Scores {
    /// Scores the responses in `records`, each against its record's ground truth.
    pub fn of(
        records: &mut Records,
        parsing: &Parsing,
        format: &Format,
        scoring: &Scoring,
    ) -> Self {
        let (mut scores, mut truth) = (Self::default(), Truth::default());
        let (mut document, mut all_turns) = (Document::default(), Document::default());
        let (method, headers) = (scoring.method, (!parsing.by_turns).then(|| Headers::of(format)));
        records.each(|records, row, responses| {
            let samples = responses.chunk_by(|one, next| one.sample == next.sample);
            if let Some(turns) = samples.clone().find(|it| it.len() > 1 && !parsing.by_turns) {
                return Err(several_turns(turns));
            }
            read_truth(records, row, parsing, scoring, &mut truth, &mut document)?;
            let group = records.side(row, Side::Group).map(label);
            let mut next_sample = 0;
            for turns in samples {
                let after_missing = turns[0].sample - next_sample;
                next_sample = turns[0].sample + 1;
                let mut add = |document: &Document, input: Input| {
                    let given = Call::all(document, input.text);
                    let verdict = &method.score(&truth, &given);
                    let may_mislead = headers.as_ref().filter(|_| !verdict.is_ok());
                    scores.conversations +=
                        usize::from(may_mislead.is_some_and(|it| it.are_in(document, input)));
                    let mistake = method.explain(verdict, &truth, |at| given[at]);
                    let group = group.as_deref().or(scoring.usual_group);
                    let judged = Judged {
                        row,
                        path: &turns[0].path,
                        after_missing,
                        verdict,
                        mistake,
                        group,
                    };
                    scores.count(&judged, &truth, &given);
                    if scoring.writes_lines {
                        scores.write_line(&judged, scoring.file, records.side(row, Side::Key));
                    }
                };
                if parsing.by_turns {
                    all_turns.clear();
                    let take =
                        &mut |turn: &Document, input: Input| append(turn, input, &mut all_turns);
                    turns.iter().try_for_each(|it| parsing.parse(row, it, &mut document, take))?;
                    add(&all_turns, "".into());
                } else {
                    parsing.parse(row, &turns[0], &mut document, &mut add)?;
                }
            }
            Ok(())
        });
        scores
    }

    fn count(&mut self, judged: &Judged, truth: &Truth, given: &[Call]) {
        let group = judged.group.map(|group| counter(&mut self.groups, group));
        for totals in group.into_iter().chain([&mut self.all]) {
            totals.responses += 1;
            totals.correct += usize::from(judged.verdict.is_ok());
            totals.value += judged.verdict.value;
        }
        self.reasons[judged.verdict.reason() as usize] += 1;
        let Some(mistake) = &judged.mistake else { return };
        let key =
            if let Some(Step::Key(key)) = mistake.path.first() { Some(label(*key)) } else { None };
        let key = key.as_deref();
        if let Some(tool) = mistake.tool().filter(|tool| !tool.is_empty()).map(Text::to_utf8) {
            let tool = String::from_utf8_lossy(&tool);
            *counter(&mut self.places.tools, &tool) += 1;
            if let Some(key) = key {
                *self.places.arguments.entry([&tool, "(", key, ")"].concat()).or_default() += 1;
            }
        }
        self.examples.entry(mistake.reason.name()).or_insert_with(|| Example {
            line: judged.row.line,
            path: judged.path.into(),
            message: mistake.to_string(),
            expected: if truth.is_any() {
                vec!["any call".into()]
            } else {
                show(&truth.calls().collect::<Vec<_>>(), mistake.wanted, key)
            },
            given: show(given, mistake.attempt, key),
        });
    }

    fn write_line(&mut self, judged: &Judged, file: &str, key: Option<Value>) {
        #[derive(Serialize)]
        struct Written<'a> {
            version: u32,
            file: &'a str,
            line: usize,
            path: &'a str,
            group: Option<&'a str>,
            ok: bool,
            value: f64,
            reason: &'a str,
            message: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            after_missing: Option<NonZeroUsize>,
        }
        let Judged { row, path, verdict, group, .. } = *judged;
        let (ok, value, reason) = (verdict.is_ok(), verdict.value, verdict.reason().name());
        let (line, message) = (row.line, judged.mistake.as_ref().map(Mistake::to_string));
        let line = Written {
            version: VERSION,
            file,
            line,
            path,
            group,
            ok,
            value,
            reason,
            message,
            after_missing: NonZeroUsize::new(judged.after_missing),
        };
        let out = &mut self.lines;
        out.extend_from_slice(b"{\"key\":");
        match key {
            Some(key) => key.write_json(Spacing::Compact, out),
            None => out.extend_from_slice(b"null"),
        }
        // The other keys go on in the same object.
        let brace = out.len();
        serde_json::to_writer(&mut *out, &line).expect("a vector takes every write");
        out[brace] = b',';
        out.push(b'\n');
    }
}

fn several_turns(turns: &[Response]) -> String {
    let (count, list) = (turns.len(), turns[0].path.rsplit_once('.').unwrap_or_default().0);
    format!(
        "the conversation has {count} turns of the model's: score all their calls with --turns, \
         or choose one, as with --field {list}{}-1",
        if list.is_empty() { "" } else { "." }
    )
}

fn read_truth(
    records: &Records,
    row: &Row,
    parsing: &Parsing,
    scoring: &Scoring,
    truth: &mut Truth,
    document: &mut Document,
) -> Result<(), String> {
    let expected = records.side(row, Side::Expected).filter(|expected| !expected.is_null());
    let expected = expected.ok_or(
        "the expected calls are null: write [] if no call is right, or {\"$any\": true} if any is",
    )?;
    let tools = records.side(row, Side::Tools).or(scoring.tools);
    let reader = Reader::new(*scoring.method, &(parsing.rules)(row), tools.as_ref());
    let read = reader.read_truth(expected, truth, document);
    read.map_err(|problem| problem.0)
}

/// Adds the attempts of one turn to those of the turns before it.
fn append(turn: &Document, input: Input, all: &mut Document) {
    for mut attempt in turn.attempts.iter().cloned() {
        for index in [&mut attempt.name, &mut attempt.arguments].into_iter().flatten() {
            *index = all.tape.push_value(turn.tape.value(*index, input.text));
        }
        all.attempts.push(attempt);
    }
}

/// Calls as `name(key=value)`: the one that is `blamed` if there is one, with that `key` first.
fn show(calls: &[Call], blamed: Option<(usize, Call)>, key: Option<&str>) -> Vec<String> {
    let show = |call: &Call| {
        let mut members: Vec<_> =
            call.arguments.and_then(Value::members).into_iter().flatten().collect();
        members.sort_by_key(|&(own, _)| Some(&*label(own)) != key);
        let write =
            |(key, value): (_, Value)| format!("{}={}", label(key), value.to_json(Spacing::Spaced));
        let members = members.into_iter().map(write).collect::<Vec<_>>().join(", ");
        let mut shown = format!("{}({members})", String::from_utf8_lossy(&call.name.to_utf8()));
        if call.status != Status::Ok {
            write!(shown, " [{}]", call.status.name()).expect("a string takes every write");
        }
        shown
    };
    blamed.map_or(calls, |(at, _)| &calls[at..=at]).iter().take(MAX_SHOWN).map(show).collect()
}
