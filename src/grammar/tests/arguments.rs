use crate::tests::{check, check_between, rules};

#[test]
fn the_body_is_one_object() {
    let cases = [
        (r#"{"a": 1}"#, r#"f {"a": 1}"#),
        ("{}", "f {}"),
        (r#"{"a": [1,]}"#, r#"f {"a": [1]} +trailing_comma"#),
        ("[1]", "bad_arguments"),
        (r#"{"a": b}"#, "malformed"),
    ];
    check_between(&rules("llama"), ["<function=f>", "</function>"], &cases);
}

#[test]
fn strings_between_quote_tokens_have_no_escapes() {
    let cases = [
        ("{a:1}", r#"f {"a": 1}"#),
        (r#"{a:<|"|>x\n, "y"}<|"|>}"#, r#"f {"a": "x\\n, \"y\"}"}"#),
        (r#"{a:{b:[<|"|>c<|"|>,true]}}"#, r#"f {"a": {"b": ["c", true]}}"#),
    ];
    check_between(&rules("gemma4"), ["<|tool_call>call:f", "<tool_call|>"], &cases);
}

#[test]
fn plain_text_is_an_argument_where_the_format_names_one() {
    let cases = [
        ("Action: f\nAction Input: {\"a\": 1}", r#"f {"a": 1}"#),
        ("Action: f\nAction Input: high water", r#"f {"input": "high water"}"#),
    ];
    check(&rules("react"), &cases);
}
