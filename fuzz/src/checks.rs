//! What holds of any text in any format.

use std::convert::{Infallible, identity};
use std::ops::Range;

use tool_call_parser::document::{Attempt, Channel, Document, SegmentKind, segments};
use tool_call_parser::grammar::{Finish, Rules};
use tool_call_parser::scan::{Start, parse, parse_turns};
use tool_call_parser::stream::{Event, Stream};
use tool_call_parser::tape::{Spacing, Tape};
use tool_call_parser::text::{Input, Text, Unit, chars};
use tool_call_parser::with_units;

use crate::Case;

const CHANNELS: [Channel; 2] = [Channel::Content, Channel::Reasoning];

/// All that a user can see of an attempt, with `position` applied to its offsets.
fn describe(
    attempt: &Attempt,
    tape: &Tape,
    source: Text,
    position: impl Fn(usize) -> usize,
) -> String {
    let json = |index: usize| tape.value(index, source).to_json(Spacing::Compact);
    let values = [attempt.name, attempt.id, attempt.server].map(|index| index.map(json));
    let arguments = attempt.arguments.map_or("{}".into(), json);
    let fault = attempt.fault.as_ref().map(|fault| (&fault.cause, position(fault.at)));
    let span = position(attempt.span.start)..position(attempt.span.end);
    format!("{values:?} {arguments} {fault:?} {:?} {span:?}", attempt.repairs)
}

fn offsets<U: Unit>(document: &Document, channel: Channel, text: &[U]) -> Vec<usize> {
    let mut offsets = Vec::new();
    document.pieces.ranges(channel, text, |range| offsets.extend(range));
    offsets
}

fn assert_ordered(spans: impl Iterator<Item = Range<usize>>, within: Range<usize>, case: &Case) {
    let edges = spans.flat_map(|span| [span.start, span.end]);
    let edges: Vec<_> = [within.start].into_iter().chain(edges).chain([within.end]).collect();
    assert!(edges.is_sorted(), "{edges:?} {:?}", case.text);
}

/// All that a user can see of a whole response, with offsets in characters.
fn read(input: Input, case: &Case) -> Vec<String> {
    let mut document = Document::default();
    parse(input, case.start, &case.rules(), &mut document);
    with_units!(input.text, text => {
        let position = |at: usize| chars(&text[..at]).count();
        let attempts = document.attempts.iter();
        assert_ordered(attempts.clone().map(|attempt| attempt.span.clone()), 0..text.len(), case);
        let mut seen: Vec<_> = attempts
            .clone()
            .map(|attempt| describe(attempt, &document.tape, input.text, position))
            .collect();
        for channel in CHANNELS {
            let units: Vec<_> =
                offsets(&document, channel, text).into_iter().map(|at| text[at]).collect();
            seen.push(chars(&units).filter_map(char::from_u32).collect());
        }
        let parts = segments(text, &document.pieces, attempts.map(Attempt::segment));
        // Where calls count in reasoning, they lie inside its segment.
        let are_nested = case.rules().calls_in_reasoning;
        let outer =
            parts.iter().filter(|part| !(are_nested && part.kind == SegmentKind::Reasoning));
        assert_ordered(outer.map(|part| part.span.clone()), 0..text.len(), case);
        for part in &parts {
            seen.push(format!("{:?} {}", part.kind, position(part.span.end)));
        }
        seen
    })
}

/// Nothing panics, spans are in order, and every width gives the same result.
pub fn check_widths(case: &Case) {
    let wide: Vec<u32> = case.text.chars().map(u32::from).collect();
    let expected = read(case.text.as_str().into(), case);
    assert_eq!(read(Text::Ucs4(&wide).into(), case), expected, "{:?}", case.text);
    if let Ok(ucs2) = wide.iter().map(|&code| code.try_into()).collect::<Result<Vec<u16>, _>>() {
        assert_eq!(read(Text::Ucs2(&ucs2).into(), case), expected, "{:?}", case.text);
    }
}

/// A stream gives the result of the whole text, and with a prompt its events add up to it.
pub fn check_stream(case: &Case, chunk_length: usize) {
    let text: Vec<u32> = case.text.chars().map(u32::from).collect();
    let (rules, source, mut whole) = (case.rules(), Text::Ucs4(&text), Document::default());
    parse(source.into(), case.start, &rules, &mut whole);

    let mut stream = Stream::new(case.start);
    let (mut attempts, mut shown) = (Vec::new(), [Vec::new(), Vec::new()]);
    for chunk in text.chunks(chunk_length).map(Some).chain([None]) {
        match chunk {
            Some(chunk) => {
                stream.feed(Text::Ucs4(chunk), &Rules { finish: Finish::Unknown, ..rules })
            }
            None => stream.finish(&rules),
        }
        let Document { tape, attempts: new, .. } = stream.document();
        for event in stream.events() {
            match event {
                Event::Attempt(number) => {
                    attempts.push(describe(&new[*number], tape, stream.text(), identity))
                }
                Event::Retract => attempts.clear(),
                Event::Text(channel, range) => shown[*channel as usize].extend(range.clone()),
                Event::Partial(range) => assert!(range.end <= stream.text().len()),
                Event::Name(_) => {}
            }
        }
    }

    let expected =
        whole.attempts.iter().map(|attempt| describe(attempt, &whole.tape, source, identity));
    assert_eq!(attempts, Vec::from_iter(expected), "{:?}", case.text);
    let (streamed, pieces) = (&stream.document().pieces, &whole.pieces);
    let parts = |pieces| segments(&text, pieces, whole.attempts.iter().map(Attempt::segment));
    assert_eq!(
        (parts(streamed), streamed.is_truncated),
        (parts(pieces), pieces.is_truncated),
        "{:?}",
        case.text
    );
    for channel in CHANNELS {
        let expected = offsets(&whole, channel, &text);
        assert_eq!(offsets(stream.document(), channel, &text), expected, "{:?}", case.text);
        assert!(
            case.start == Start::Unknown || shown[channel as usize] == expected,
            "{:?}",
            case.text
        );
    }
}

/// The turns of a conversation are in order, and each holds its own attempts.
pub fn check_turns(case: &Case) {
    let mut turns = Vec::new();
    let take = &mut |document: &mut Document, span: Range<usize>| {
        assert_ordered(
            document.attempts.iter().map(|attempt| attempt.span.clone()),
            span.clone(),
            case,
        );
        turns.push(span);
        Ok::<_, Infallible>(())
    };
    let Ok(()) = parse_turns(
        case.text.as_str().into(),
        case.start,
        &case.rules(),
        &mut Document::default(),
        take,
    );
    assert_ordered(turns.into_iter(), 0..case.text.len(), case);
}
