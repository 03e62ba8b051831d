//! No text makes a grammar or the drop-in panic, and every width gives the same result.

#![no_main]

use std::sync::LazyLock;

use tool_call_parser::detect::detect_format;
use tool_call_parser::document::Document;
use tool_call_parser::first_call::{Glance, Tags};
use tool_call_parser::grammar::onto_tape;
use tool_call_parser::literal::RepeatedKeys;
use tool_call_parser::tape::{Spacing, Tape};
use tool_call_parser::text::{Input, Text};
use tool_call_parser_fuzz::{Case, check_widths};

static TAGS: LazyLock<Tags> = LazyLock::new(|| Tags::new(vec!["tool_call".into(), "think".into()]));

fn drop_in(input: Input) -> impl PartialEq + std::fmt::Debug {
    let document = &mut Document::default();
    let status = TAGS.first_call(input, document).map(|first| document.attempts[first].status());
    let body = TAGS.first_body(input, document).map(|body| input.text.slice(body));
    assert_eq!(status.is_some(), body.is_some());
    (status, body, detect_format(input, document))
}

/// What a glance shows is what the scanner finds.
fn check_glance(text: &str) {
    static USUAL: LazyLock<Tags> = LazyLock::new(|| Tags::new(vec!["tool_call".into()]));
    let (document, tape) = (&mut Document::default(), &mut Tape::default());
    let first = USUAL.first_call(text.into(), document).map(|first| &document.attempts[first]);
    match USUAL.glance(text.as_bytes(), onto_tape(text.as_bytes(), text, RepeatedKeys::Kept, tape))
    {
        Glance::Call((name, arguments)) => {
            let json =
                |tape: &Tape, index| tape.value(index, text.into()).to_json(Spacing::Compact);
            let call = first.filter(|attempt| attempt.fault.is_none()).expect(text);
            assert_eq!(call.name_text(&document.tape, text.into()), text[name].into());
            assert_eq!(json(&document.tape, call.arguments.unwrap()), json(tape, arguments));
        }
        Glance::NoCall => assert!(first.is_none(), "{text:?}"),
        Glance::Unsure => {}
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(case) = Case::new(bytes) else { return };
    check_widths(&case);
    check_glance(&case.text);
    let wide: Vec<u32> = case.text.chars().map(u32::from).collect();
    assert_eq!(
        drop_in(case.text.as_str().into()),
        drop_in(Text::Ucs4(&wide).into()),
        "{:?}",
        case.text
    );
});
