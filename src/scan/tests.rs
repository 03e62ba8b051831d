use super::{Goal, Scanner, Start};
use crate::catalog;
use crate::document::Document;
use crate::grammar::{Finish, Rules};
use crate::repair::Repairs;
use crate::tests::{check_from, rules, tool_f};

/// In these texts, `CALL` stands for a whole call to `f`, and `BODY` for its JSON.
fn check(start: Start, rules: &Rules, cases: &[(&str, &str)]) {
    let spell_out = |text: &str| {
        text.replace("CALL", "<tool_call>BODY</tool_call>")
            .replace("BODY", r#"{"name": "f", "arguments": {}}"#)
    };
    for (text, expected) in cases {
        check_from(start, rules, &[(&spell_out(text), &spell_out(expected))]);
    }
}

#[test]
fn text_is_sorted_into_reasoning_content_and_calls() {
    let cases = [
        ("", ""),
        (" 1 < 2 ", "says  1 < 2 "),
        ("<think>\nHm.\n</think>\n\nOn it.\nCALL\nCALL", "thinks Hm.; says On it.; f {}; f {}"),
        ("<think>A</think><think>B</think>", "thinks AB"),
        ("Hm.</think>Hi.", "thinks Hm.; says Hi."),
    ];
    check(Start::Unknown, &rules("hermes"), &cases);
}

#[test]
fn a_draft_is_a_call_only_at_the_end_of_open_reasoning() {
    let cases = [
        ("<think>CALL</think>No.", "thinks CALL; says No."),
        ("CALL</think>No.", "thinks CALL; says No."),
        ("<think>So: CALL<|im_end|>", "thinks So:; f {} +unclosed_reasoning"),
        ("<think>CALL Or not", "thinks CALL Or not; cut off"),
    ];
    check(Start::Unknown, &rules("hermes"), &cases);
}

#[test]
fn calls_in_reasoning_count_on_request() {
    let cases = [("<think>Hm.CALL</think>Done.", "thinks Hm.; says Done.; f {}")];
    check(Start::Unknown, &Rules { calls_in_reasoning: true, ..rules("hermes") }, &cases);
}

#[test]
fn a_prompt_that_opened_reasoning_is_believed() {
    let cases =
        [("The tide is", "thinks The tide is; cut off"), ("Hm.</think>CALL", "thinks Hm.; f {}")];
    check(Start::Reasoning(0), &rules("hermes"), &cases);
}

#[test]
fn a_prompt_that_opened_none_leaves_a_closer_stray() {
    let cases = [("CALL</think>Hi.", "says Hi.; f {}")];
    check(Start::Content, &rules("hermes"), &cases);
}

#[test]
fn a_mention_is_text() {
    let cases = [
        ("Write `<tool_call>` first.", "says Write `<tool_call>` first."),
        ("<think>Hm.</think>A <think> tag.", "thinks Hm.; says A <think> tag."),
    ];
    check(Start::Unknown, &rules("hermes"), &cases);
}

#[test]
fn no_call_vanishes() {
    let cases = [
        ("BODY</tool_call>", "f {} +missing_wrapper"),
        (r#"<tool_call>{"name": </tool_call>CALL"#, "malformed; f {}"),
        ("<tool_call></tool_call>", "malformed"),
        ("<tool_call>BODYCALL", "f {} +missing_closer; f {}"),
    ];
    check(Start::Unknown, &rules("hermes"), &cases);
}

#[test]
fn a_section_holds_calls_and_nothing_else() {
    let cases = [
        (r#"<function_calls><invoke name="f"></invoke></function_calls>"#, "f {}"),
        (r#"<invoke name="f"></invoke>"#, "f {} +missing_wrapper"),
        ("<function_calls>f()</function_calls>", "malformed"),
        ("<function_calls>", "truncated; cut off"),
    ];
    check(Start::Unknown, &rules("invoke_xml"), &cases);
}

#[test]
fn the_reply_ends_at_its_token() {
    let cases = [
        ("Hi.<|im_end|>Bye.", "says Hi."),
        ("CALL<|im_end|><|im_start|>assistant\nCALL", "f {}; out_of_turn"),
        (r#"<tool_call>{"name": <|im_end|>"#, "malformed"),
        ("<tool_response>CALL</tool_response>Hi.", "says Hi."),
    ];
    check(Start::Unknown, &rules("hermes"), &cases);
}

#[test]
fn the_finish_reason_says_whether_an_open_call_was_cut_off() {
    let cases = [
        (Finish::Length, "truncated; cut off", "truncated; cut off"),
        (Finish::Stop, "malformed", "f {} +missing_closer"),
        (Finish::Unknown, "truncated; cut off", "f {} +missing_closer"),
    ];
    for (finish, open, unclosed) in cases {
        let texts = [(r#"<tool_call>{"name": "f"#, open), ("<tool_call>BODY", unclosed)];
        check(Start::Unknown, &Rules { finish, ..rules("hermes") }, &texts);
    }
}

#[test]
fn an_attempt_is_judged_by_the_tools_and_the_allowed_repairs() {
    let tools = tool_f(&[]);
    let strict = Rules { tools: Some(&tools), allowed: Repairs::empty(), ..rules("hermes") };
    let cases = [
        ("CALL", "f {}"),
        ("BODY</tool_call>", "malformed"),
        (r#"<tool_call>{"name": "g", "arguments": {}}</tool_call>"#, "unknown_tool"),
    ];
    check(Start::Unknown, &strict, &cases);
}

#[test]
fn the_usual_layout_reads_as_the_scanner_alone_reads_it() {
    let named = catalog::names().chain([catalog::AUTO]).map(|name| (name, rules(name)));
    let stripped =
        |(name, rules): (_, Rules<'static>)| Some((name, Rules::new(rules.format.stripped()?)));
    for (name, rules) in named.flat_map(|it| [Some(it), stripped(it)]).flatten() {
        let mut state = 7_usize;
        let (format, body) = (rules.format, r#"{"name": "f", "arguments": {"n": 1}}"#);
        let call = [format.forms[0].open.as_str(), body, format.forms[0].close.as_str()].concat();
        let reasoning = format.members[0].reasoning.first();
        let (opener, closer) = reasoning.map_or(("", ""), |kind| (&kind.open, &kind.close[0]));
        let markers = format.content_markers.entries();
        let mut pick = |count: usize| {
            state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            (state >> 16) % count
        };
        for _ in 0..1500 {
            let marker = markers.get(pick(markers.len().max(1))).map_or("", |it| it.0.as_str());
            let parts =
                [&call, &call, "\n", " ", "\u{a0}", "Hi.", "1 < 2", "[f()]", body, marker, marker];
            let mut text = [opener, "Hm.", closer].map(|part| [part, part, ""][pick(3)]).concat();
            text.extend((0..pick(5)).map(|_| parts[pick(parts.len())]));
            let starts =
                [Start::Unknown, Start::Content, Start::AfterReasoning, Start::Reasoning(0)];
            let start = starts[pick(if reasoning.is_some() { 4 } else { 3 })];
            let rules = &Rules { finish: [Finish::Unknown, Finish::Length][pick(2)], ..rules };
            let (mut usual, mut alone) = (Document::default(), Document::default());
            super::parse((*text).into(), start, rules, &mut usual);
            Scanner::new(start).advance((*text).into(), Goal::End, rules, &mut alone);
            let found = |it: &Document| format!("{:?}", (&it.attempts, &it.pieces));
            assert_eq!(found(&usual), found(&alone), "{name}, {start:?}: {text:?}");

            // The same as a turn, which has text before it and perhaps after it.
            let (header, gap) = ("header", ["", "\n"][pick(2)]);
            let text = format!(
                "{header}{gap}{text}{}{}",
                parts[pick(parts.len())],
                parts[pick(parts.len())]
            );
            let ended = super::parse_turn((*text).into(), header.len(), start, rules, &mut usual);
            let mut scanner = Scanner::from_offset(header.len(), start);
            alone = Document::default();
            scanner.advance((*text).into(), Goal::EndOfReply, rules, &mut alone);
            let end = |it: &Scanner| it.reply_end.map(|end| (end, it.markup_end));
            assert_eq!(
                (found(&usual), end(&ended)),
                (found(&alone), end(&scanner)),
                "{name}, {start:?}: {text:?}"
            );
        }
    }
}
