use crate::tests::{check, check_between, rules};

#[test]
fn keywords_are_read_as_literals() {
    let cases = [
        ("[f(a=1)]", r#"f {"a": 1}"#),
        ("[f(), sea.tide(a=None,)]", r#"f {}; sea.tide {"a": null}"#),
        ("[f(a=(1, 'x'), b={'c': True})]", r#"f {"a": [1, "x"], "b": {"c": true}}"#),
        ("f(a=1)", r#"f {"a": 1} +missing_wrapper"#),
        ("[f(a=1) g()]", r#"f {"a": 1} +missing_comma; g {}"#),
    ];
    check_between(&rules("pythonic"), ["<|tool_call_start|>", "<|tool_call_end|>"], &cases);
}

#[test]
fn nothing_is_evaluated_or_guessed() {
    let cases = [
        ("[f(a=1 + 1)]", "malformed"),
        ("[f(a=x)]", "malformed"),
        ("[f(a=1, a=2)]", "malformed"),
        ("[f(a=x), g()]", "malformed; g {}"),
    ];
    check_between(&rules("pythonic"), ["<|tool_call_start|>", "<|tool_call_end|>"], &cases);
}

#[test]
fn with_no_marker_only_a_list_of_calls_counts() {
    let cases = [
        ("[f(a=1)]", r#"f {"a": 1}"#),
        ("[1] is a note.", "says [1] is a note."),
        ("Use f(a=1).", "says Use f(a=1)."),
    ];
    check(&rules("pythonic"), &cases);
}
