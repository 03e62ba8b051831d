//! No text makes a grammar panic, spans are in order, and every width gives the same result.

#![no_main]

use tool_call_parser::attempt::Attempt;
use tool_call_parser::fault::Status;
use tool_call_parser::first_call::{Keep, first_body, first_call};
use tool_call_parser::format::{HERMES, Layout};
use tool_call_parser::scan::{Channel, Transcript, detect_format};
use tool_call_parser::text::{Unit, chars};
use tool_call_parser::value::{Arena, Node};
use tool_call_parser_fuzz::{Case, describe};

struct Verdict(Status);

impl Keep<Arena> for Verdict {
    fn keep(attempt: &mut Attempt<Node>, _arena: &mut Arena) -> Self {
        Self(attempt.status())
    }
}

fn read<U: Unit>(text: &[U], case: &Case) -> Vec<String> {
    let position = |at: usize| chars(&text[..at]).count();
    let mut arena = Arena::default();
    let found = Transcript::of(text, case.start, &case.rules(), &mut arena);
    assert!(
        found
            .attempts
            .iter()
            .flat_map(|attempt| [attempt.span.start, attempt.span.end])
            .is_sorted()
    );

    let mut seen: Vec<_> =
        found.attempts.iter().map(|attempt| describe(attempt, &arena, position)).collect();
    for channel in [Channel::Content, Channel::Reasoning] {
        let ranges = found.pieces.ranges(channel, text).into_iter();
        seen.push(
            ranges.flat_map(|range| chars(&text[range])).filter_map(char::from_u32).collect(),
        );
    }
    let first = first_call(text, &Layout::with_tags(["tool_call", "think"]), &mut arena);
    seen.push(format!(
        "{:?}",
        first.map(|(Verdict(status), body)| (status, chars(&text[body]).collect::<Vec<_>>()))
    ));
    seen.push(format!(
        "{:?}",
        first_body(text, Layout::of(&HERMES)).map(|body| position(body.end))
    ));
    seen.extend(detect_format(text).map(|format| format.name.to_owned()));
    seen
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(case) = Case::new(bytes) else { return };
    let wide: Vec<u32> = case.text.chars().map(u32::from).collect();
    let expected = read(case.text.as_bytes(), &case);
    assert_eq!(read(&wide, &case), expected, "{:?}", case.text);
    if let Ok(ucs2) = wide.iter().map(|&code| code.try_into()).collect::<Result<Vec<u16>, _>>() {
        assert_eq!(read(&ucs2, &case), expected, "{:?}", case.text);
    }
});
