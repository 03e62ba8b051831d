//! No text makes a grammar or the drop-in panic, and every width gives the same result.

#![no_main]

use std::sync::LazyLock;

use tool_call_parser::detect::detect_format;
use tool_call_parser::document::Document;
use tool_call_parser::first_call::Tags;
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

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(case) = Case::new(bytes) else { return };
    check_widths(&case);
    let wide: Vec<u32> = case.text.chars().map(u32::from).collect();
    assert_eq!(
        drop_in(case.text.as_str().into()),
        drop_in(Text::Ucs4(&wide).into()),
        "{:?}",
        case.text
    );
});
