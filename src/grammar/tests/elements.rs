use crate::grammar::Rules;
use crate::tests::{check, rules, tool_f};
use crate::tools::Types;

/// Checks the elements of a call to `f`. They are given without the prefix that every tag has.
fn check_elements(rules: &Rules, cases: &[(&str, &str)]) {
    for (elements, expected) in cases {
        let text = format!(r#"<tool_call><invoke name="f">{elements}</invoke></tool_call>"#);
        check(rules, &[(&text.replace('<', "]<]minimax[>[<"), expected)]);
    }
}

#[test]
fn elements_nest_as_objects_and_lists() {
    let cases = [
        ("<a>1</a>", r#"f {"a": 1}"#),
        ("<a><b>x</b><c>true</c></a>", r#"f {"a": {"b": "x", "c": true}}"#),
        ("<a><item>1</item><item>x</item></a>", r#"f {"a": [1, "x"]}"#),
        ("<a></a>", r#"f {"a": ""}"#),
        ("<a>1</a><a>2</a>", "malformed"),
        ("<a>1</b>", "malformed"),
    ];
    check_elements(&rules("minimax_m3"), &cases);
}

#[test]
fn the_schema_says_what_an_empty_element_is() {
    let tools = tool_f(&[("l", Types::ARRAY), ("o", Types::OBJECT), ("s", Types::STRING)]);
    let cases = [
        ("<l></l><o></o><s></s>", r#"f {"l": [], "o": {}, "s": ""}"#),
        ("<s>1</s>", r#"f {"s": "1"}"#),
    ];
    check_elements(&Rules { tools: Some(&tools), ..rules("minimax_m3") }, &cases);
}
