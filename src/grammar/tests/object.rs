use crate::tests::{check, check_between, rules};

#[test]
fn any_order_and_spacing_is_read() {
    let cases = [
        (r#"{"name": "f", "arguments": {"a": 1}}"#, r#"f {"a": 1}"#),
        (r#"{"arguments":{"a":1},"name":"f"}"#, r#"f {"a": 1}"#),
        ("\n{ \"name\" : \"f\" ,\n\"arguments\" : { } }\n", "f {}"),
        (r#"{"id": "c1", "type": "function", "name": "f", "arguments": {}}"#, "f {} #c1"),
        (r#"{"name": "f", "arguments": {"a": "</tool_call>"}}"#, r#"f {"a": "</tool_call>"}"#),
    ];
    check_between(&rules("hermes"), ["<tool_call>", "</tool_call>"], &cases);
}

#[test]
fn a_deviation_with_one_reading_is_a_repair() {
    let cases = [
        ("{'name': 'f', 'arguments': {'a': True}}", r#"f {"a": true} +python_literal"#),
        (r#"{"name": "f", "parameters": {"a": 1}}"#, r#"f {"a": 1} +parameters_key"#),
        (r#"{"name": "f", "arguments": "{\"a\": 1}"}"#, r#"f {"a": 1} +arguments_string"#),
        (r#"{"name": "f", "arguments": {"a": 1}, "why": 2}"#, r#"f {"a": 1} +extra_keys"#),
        (r#"{"name": "f", "arguments": {"a": 1}"#, r#"f {"a": 1} +outer_brace"#),
        (
            r#"{"type": "function", "function": {"name": "f", "arguments": {}}}"#,
            "f {} +function_wrapper",
        ),
    ];
    check_between(&rules("hermes"), ["<tool_call>", "</tool_call>"], &cases);
}

#[test]
fn anything_else_fails_with_its_status() {
    let cases = [
        (r#"{"arguments": {}}"#, "missing_name"),
        (r#"{"name": 7, "arguments": {}}"#, "missing_name"),
        (r#"{"name": "f", "arguments": [1]}"#, "bad_arguments"),
        (r#"{"name": "f", "a": 1}"#, "bad_arguments"),
        (r#"{"name": "f", "arguments": {"a": 1, "a": 2}}"#, "malformed"),
        (r#"{"name": "f", "arguments": {"a": "C:\Users\new"}}"#, "malformed"),
    ];
    check_between(&rules("hermes"), ["<tool_call>", "</tool_call>"], &cases);
}

#[test]
fn the_name_can_be_the_key() {
    let cases = [(
        r#"<|tools_prefix|>[{"f": {"a": 1}}, {"g": {}}]<|tools_suffix|>"#,
        r#"f {"a": 1}; g {}"#,
    )];
    check(&rules("apertus"), &cases);
}
