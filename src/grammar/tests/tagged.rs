use crate::grammar::Rules;
use crate::tests::{check_between, rules, tool_f};
use crate::tools::Types;

#[test]
fn with_no_schema_only_exact_json_is_typed() {
    let cases = [
        ("<parameter=a>\n1\n</parameter>", r#"f {"a": 1}"#),
        ("<parameter=a>\n007\n</parameter>", r#"f {"a": "007"}"#),
        ("<parameter=a>\n[1, null]\n</parameter>", r#"f {"a": [1, null]}"#),
        ("<parameter=a>\n x\n\n</parameter>", r#"f {"a": " x\n"}"#),
        ("", "f {}"),
    ];
    check_between(
        &rules("qwen3_xml"),
        ["<tool_call>\n<function=f>\n", "\n</function>\n</tool_call>"],
        &cases,
    );
}

#[test]
fn the_schema_types_a_value() {
    let tools = tool_f(&[("s", Types::STRING), ("b", Types::BOOLEAN)]);
    let cases = [
        ("<parameter=s>\n1\n</parameter>", r#"f {"s": "1"}"#),
        ("<parameter=s>\nnull\n</parameter>", r#"f {"s": "null"}"#),
        ("<parameter=b>\nTrue\n</parameter>", r#"f {"b": true}"#),
        ("<parameter=b>\nmaybe\n</parameter>", r#"f {"b": "maybe"}"#),
    ];
    check_between(
        &Rules { tools: Some(&tools), ..rules("qwen3_xml") },
        ["<tool_call>\n<function=f>\n", "\n</function>\n</tool_call>"],
        &cases,
    );
}

#[test]
fn markup_in_a_value_is_text_only_where_that_is_evident() {
    let cases = [
        (
            "<parameter=a>\nPut </parameter> last.\n</parameter>",
            r#"f {"a": "Put </parameter> last."}"#,
        ),
        (
            "<parameter=a>\n<parameter=b>x</parameter>\n</parameter>",
            r#"f {"a": "<parameter=b>x</parameter>"}"#,
        ),
        ("<parameter=a>\nx<parameter=b>y\n</parameter>", "malformed"),
        ("<parameter=a>\n1\n</parameter>\n<parameter=a>\n2\n</parameter>", "malformed"),
        ("<parameter=\"a\">\n1\n</parameter>", r#"f {"a": 1} +damaged_tag"#),
        (r#"{"a": 1}"#, r#"f {"a": 1} +json_body"#),
    ];
    check_between(
        &rules("qwen3_xml"),
        ["<tool_call>\n<function=f>\n", "\n</function>\n</tool_call>"],
        &cases,
    );
}

#[test]
fn a_key_can_have_a_tag_apart_from_its_value() {
    let cases = [
        ("f<arg_key>a</arg_key><arg_value>1</arg_value>", r#"f {"a": 1}"#),
        ("f\n<arg_key>a</arg_key>\n<arg_value>1</arg_value>\n", r#"f {"a": 1}"#),
        ("f", "f {}"),
    ];
    check_between(&rules("glm"), ["<tool_call>", "</tool_call>"], &cases);
}
