//! What the tests of the scanner and the grammars share: a parse, written out as one line.

use crate::builtin;
use crate::document::{Attempt, Channel, Document};
use crate::fault::Status;
use crate::grammar::Rules;
use crate::scan::{Start, parse};
use crate::tape::Spacing;
use crate::text::{Input, word};
use crate::tools::{Parameters, Toolset, Types, ValueSchema};

/// The usual rules for the built-in format with this name.
pub fn rules(format: &str) -> Rules<'static> {
    Rules::new(builtin::named(format).unwrap())
}

/// One tool, `f`, with these parameters.
pub fn tool_f(parameters: &[(&str, Types)]) -> Toolset {
    let declare = |&(key, types): &(&str, Types)| (word(key.as_bytes()), ValueSchema::of(types));
    let parameters = Parameters { named: parameters.iter().map(declare).collect(), others: None };
    Toolset::from_iter([(b"f"[..].into(), parameters)])
}

/// As [`check_from`], with no prompt.
#[track_caller]
pub fn check(rules: &Rules, cases: &[(&str, &str)]) {
    check_from(Start::Unknown, rules, cases);
}

/// As [`check`], with the same markup before and after each text.
#[track_caller]
pub fn check_between(rules: &Rules, [before, after]: [&str; 2], cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        check(rules, &[(&[before, text, after].concat(), expected)]);
    }
}

/// Asserts that each text gives the line beside it: the reasoning, the content, the attempts and
/// `cut off`, as far as there are any, with `; ` between them. A call is written as
/// `name {arguments} #id +repair`, and a failed attempt as its status.
#[track_caller]
pub fn check_from(start: Start, rules: &Rules, cases: &[(&str, &str)]) {
    let (mut document, mut wrong) = (Document::default(), Vec::new());
    for &(text, expected) in cases {
        // With no `str`, the lenient reader gets the JSON that `serde_json` otherwise does.
        for as_str in [text, ""] {
            parse(Input { text: text.into(), as_str }, start, rules, &mut document);
            let found = describe(&document, text);
            if found != expected {
                wrong.push(format!("{text:?}\n     gives {found}\n  expected {expected}"));
            }
        }
    }
    wrong.dedup();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn describe(document: &Document, text: &str) -> String {
    let mut parts = Vec::new();
    for (label, channel) in [("thinks", Channel::Reasoning), ("says", Channel::Content)] {
        let mut joined = String::new();
        document.pieces.ranges(channel, text.as_bytes(), |range| joined += &text[range]);
        parts.extend((!joined.is_empty()).then(|| format!("{label} {joined}")));
    }
    parts.extend(document.attempts.iter().map(|attempt| describe_attempt(attempt, document, text)));
    parts.extend(document.pieces.is_truncated.then(|| "cut off".into()));
    parts.join("; ")
}

fn describe_attempt(attempt: &Attempt, document: &Document, text: &str) -> String {
    if attempt.status() != Status::Ok {
        return attempt.status().name().into();
    }
    let value = |index| document.tape.value(index, text.into());
    let string = |index| String::from_utf8(value(index).text().unwrap().to_utf8().into()).unwrap();
    let arguments = attempt.arguments.map(|index| value(index).to_json(Spacing::Spaced));
    let mut words = vec![string(attempt.name.unwrap()), arguments.unwrap_or("{}".into())];
    words.extend(attempt.id.map(|id| format!("#{}", string(id))));
    words.extend(attempt.repairs.names().map(|repair| format!("+{repair}")));
    words.join(" ")
}
