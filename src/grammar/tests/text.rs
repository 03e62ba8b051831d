use crate::builtin;
use crate::format::declaration::Declaration;
use crate::grammar::Rules;
use crate::tests::{check, rules};

#[test]
fn a_tag_is_a_tool_and_its_text_the_argument() {
    let body = serde_json::json!({"grammar": "text", "name": "search", "key": "query"});
    let form = serde_json::json!({"open": "<search>", "body": body, "close": "</search>"});
    let declaration = Declaration::from_json(&serde_json::json!({"version": 1, "calls": [form]}));
    let format = builtin::compiled(declaration.unwrap()).unwrap();
    let cases = [
        ("<search>tides</search>", r#"search {"query": "tides"}"#),
        ("<search>1</search>", r#"search {"query": "1"}"#),
        (r#"<search>a < "b"</search>"#, r#"search {"query": "a < \"b\""}"#),
        ("<search>tid", "truncated; cut off"),
    ];
    check(&Rules::new(&format), &cases);
}

#[test]
fn with_no_closer_the_text_lasts_to_the_end_of_the_reply() {
    let cases =
        [("<|python_tag|>x = 1\ny = 2<|eom_id|>", r#"code_interpreter {"code": "x = 1\ny = 2"}"#)];
    check(&rules("llama"), &cases);
}
