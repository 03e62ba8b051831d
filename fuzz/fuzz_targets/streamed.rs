//! A stream gives the result of the whole text, and with a prompt its events add up to it.

#![no_main]

use std::convert::identity;

use tool_call_parser::scan::{Channel, Start, Transcript};
use tool_call_parser::stream::{Event, Stream};
use tool_call_parser::text::Text;
use tool_call_parser::value::Arena;
use tool_call_parser_fuzz::{Case, describe};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&size, bytes)) = bytes.split_first() else { return };
    let Some(case) = Case::new(bytes) else { return };
    let text: Vec<u32> = case.text.chars().map(u32::from).collect();
    let (rules, mut arena) = (case.rules(), Arena::default());
    let whole = Transcript::of(&text, case.start, &rules, &mut arena);

    let mut stream = Stream::new(case.start);
    let (mut attempts, mut shown) = (Vec::new(), [Vec::new(), Vec::new()]);
    for chunk in text.chunks(usize::from(size % 16) + 1).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => stream.feed(Text::Ucs4(chunk), &rules),
            None => stream.finish(&rules),
        }
        for event in stream.events() {
            match event {
                Event::Attempt(attempt) => {
                    attempts.push(describe(attempt, stream.arena(), identity))
                }
                Event::Retract => attempts.clear(),
                Event::Text(channel, range) => shown[*channel as usize].extend(range.clone()),
                Event::Partial(range) => assert!(range.end <= stream.text().len()),
                Event::Name(_) => {}
            }
        }
    }

    let expected: Vec<_> =
        whole.attempts.iter().map(|attempt| describe(attempt, &arena, identity)).collect();
    assert_eq!(attempts, expected, "{:?}", case.text);
    for channel in [Channel::Content, Channel::Reasoning] {
        let ranges = whole.pieces.ranges(channel, &text);
        assert_eq!(stream.pieces().ranges(channel, &text), ranges, "{:?}", case.text);
        if !matches!(case.start, Start::Unknown) {
            assert_eq!(
                shown[channel as usize],
                Vec::from_iter(ranges.into_iter().flatten()),
                "{:?}",
                case.text
            );
        }
    }
});
