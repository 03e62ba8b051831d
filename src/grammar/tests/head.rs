use crate::tests::{check, check_between, rules};

#[test]
fn the_first_pattern_that_fits_gives_the_fields() {
    let cases = [
        (r#"[TOOL_CALLS]f[ARGS]{"a": 1}"#, r#"f {"a": 1}"#),
        (r#"[TOOL_CALLS] f [ARGS] {"a": 1}"#, r#"f {"a": 1}"#),
        (r#"[TOOL_CALLS]f[CALL_ID]c1[ARGS]{"a": 1}"#, r#"f {"a": 1} #c1"#),
        ("[TOOL_CALLS]f[ARGS]{}[TOOL_CALLS]g[ARGS]{}", "f {}; g {}"),
        ("[TOOL_CALLS][ARGS]{}", "missing_name"),
        ("[TOOL_CALLS]f[AR", "truncated; cut off"),
    ];
    check(&rules("mistral"), &cases);
}

#[test]
fn a_name_is_taken_out_of_an_id() {
    let cases = [
        ("functions.f:0", "f {} #functions.f:0"),
        ("functions.sea.tide:12", "sea.tide {} #functions.sea.tide:12"),
    ];
    check_between(
        &rules("kimi_k2"),
        [
            "<|tool_calls_section_begin|><|tool_call_begin|>",
            "<|tool_call_argument_begin|>{}<|tool_call_end|><|tool_calls_section_end|>",
        ],
        &cases,
    );
}
