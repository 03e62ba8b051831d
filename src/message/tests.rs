use serde_json::{Value as Json, json};

use super::*;
use crate::grammar::Finish;
use crate::tape::{Spacing, Tape, Token, Value};
use crate::text::Text;

fn push(json: &Json, tape: &mut Tape) {
    match json {
        Json::Null => _ = tape.push(Token::Null),
        Json::Bool(truth) => _ = tape.push(Token::Bool(*truth)),
        Json::Number(number) => _ = tape.push(Token::Int(number.as_i64().unwrap())),
        Json::String(text) => _ = tape.push_text(text.as_str().into()),
        Json::Array(items) => {
            let index = tape.open();
            for item in items {
                push(item, tape);
            }
            tape.close_list(index, items.len());
        }
        Json::Object(members) => {
            let index = tape.open();
            for (key, value) in members {
                tape.push_text(key.as_str().into());
                push(value, tape);
            }
            tape.close_map(index, members.len());
        }
    }
}

fn with_value<R>(json: &Json, read: impl FnOnce(Value) -> R) -> R {
    let mut tape = Tape::default();
    push(json, &mut tape);
    read(tape.value(0, "".into()))
}

fn string(text: Text) -> String {
    String::from_utf8(text.to_utf8().into()).unwrap()
}

fn show_call(call: Call) -> String {
    let arguments = match call.arguments {
        Arguments::Absent => String::new(),
        Arguments::Value(value) => value.to_json(Spacing::Compact),
        Arguments::Json(text) => format!("json {}", string(text)),
        Arguments::One(key, value) => format!("{key}={}", value.to_json(Spacing::Compact)),
    };
    let id = call.id.map_or_default(|id| format!("#{}", string(id)));
    format!("{}({arguments}){id}", string(call.name))
}

fn show(turn: &Turn) -> String {
    let parts = turn.parts.iter().map(|part| match *part {
        Part::Content(text) => string(text),
        Part::Reasoning(text) => format!("think {}", string(text)),
        Part::Call(call) => show_call(call),
        Part::EncodedCalls(text) => format!("calls {}", string(text)),
    });
    let ending = match turn.finish {
        Finish::Unknown => None,
        Finish::Stop => Some("finished".into()),
        Finish::Length => Some("cut off".into()),
    };
    parts.chain(ending).collect::<Vec<_>>().join(" | ")
}

/// Each turn, or the error, in a line.
fn check(cases: &[(Json, &str)]) {
    for (json, expected) in cases {
        let shown = with_value(json, |value| read_turn(value).map(|turn| show(&turn)));
        assert_eq!(shown.unwrap_or_else(|error| error.to_string()), *expected, "{json}");
    }
}

#[test]
fn reads_chat_messages() {
    let call = json!({"id": "1", "type": "function", "function": {"name": "f", "arguments": "{"}});
    let custom = json!({"id": "2", "type": "custom", "custom": {"name": "g", "input": "ls"}});
    let legacy = json!({"name": "f", "arguments": "{}"});
    check(&[
        (json!({"role": "assistant"}), ""),
        (json!([{"role": "Agent", "content": "hi", "reward": "high"}]), "hi"),
        (json!({"role": "assistant", "content": null, "refusal": "no"}), "no"),
        (json!({"role": "assistant", "reasoning": "x", "reasoning_content": "x"}), "think x"),
        (json!({"role": "assistant", "reasoning_content": "", "thinking": "x"}), "think x"),
        (json!({"role": "assistant", "function_call": legacy, "tool_calls": []}), "f(json {})"),
        (
            json!({"role": "assistant", "function_call": legacy, "tool_calls": [call]}),
            "f(json {)#1",
        ),
        (json!({"role": "assistant", "tool_calls": [custom]}), r#"g(input="ls")#2"#),
        (json!({"role": "assistant", "tool_calls": "[1]"}), "calls [1]"),
    ]);
}

#[test]
fn reads_envelopes_and_why_they_ended() {
    let message = json!({"role": "assistant", "content": "hi"});
    let choice = json!({"message": message, "finish_reason": "length", "stop_reason": 7});
    let item = json!({"type": "function_call", "id": "a", "call_id": "b", "name": "f"});
    check(&[
        (json!({"choices": [choice]}), "hi | cut off"),
        (json!({"choices": [choice, choice]}), "the value has 2 turns of the assistant's, not one"),
        (json!({"text": "hi", "finish_reason": "stop"}), "hi | finished"),
        (json!({"output": [item], "status": "incomplete", "text": {}}), "f()#b | cut off"),
        (json!({"output": [], "status": "completed"}), "finished"),
        (json!({"role": "assistant", "content": [], "stop_reason": "max_tokens"}), "cut off"),
    ]);
}

#[test]
fn reads_parts_and_blocks() {
    let with = |part: Json| json!({"role": "assistant", "content": ["a", part]});
    check(&[
        (with(json!({"type": "text", "text": null, "value": "b"})), "a | b"),
        (with(json!({"type": "thinking", "thinking": "b", "signature": "s"})), "a | think b"),
        (with(json!({"type": "thinking", "thinking": [{"text": "b"}]})), "a | think b"),
        (with(json!({"type": "reasoning", "value": "b"})), "a | think b"),
        (with(json!({"type": "redacted_thinking", "data": "b"})), "a"),
        (with(json!({"type": "web_search_tool_result", "content": "b"})), "a"),
        (with(json!({"type": "tool_use", "id": "1", "name": "f", "input": {}})), "a | f({})#1"),
        (with(json!({"type": "tool_call", "value": "{}"})), "a | calls {}"),
        (with(json!({"type": "tool_call", "text": {"name": "f"}})), "a | f()"),
        (json!({"from": "function_call", "value": "[]"}), "calls []"),
        (json!({"from": "gpt", "value": "a", "role": null, "content": null}), "a"),
    ]);
}

#[test]
fn names_the_place_of_what_it_cannot_read() {
    let advice = r#"which is not understood: text goes in "content", and calls in "tool_calls""#;
    check(&[
        (json!("hi"), r#"the value is text, not a message with a "role""#),
        (json!([{"role": "user"}]), "0 is not a message of the assistant's"),
        (json!({"role": "model", "parts": [1]}), &format!(r#"the value has "parts", {advice}"#)),
        (
            json!({"role": "assistant", "content": "", "toolCalls": [1]}),
            &format!(r#"the value has "toolCalls", {advice}"#),
        ),
        (
            json!({"role": "assistant", "content": [{"type": "\u{1b}x"}]}),
            r#"content.0 has the unknown type "\u{1b}x""#,
        ),
        (
            json!({"role": "assistant", "content": [{"toolUse": {}}]}),
            concat!(
                r#"content.0 is an object with "toolUse", "#,
                r#"not text, or a part with a "type" and its "text""#
            ),
        ),
        (
            json!({"message": {"role": "assistant", "tool_calls": [{"function": {"name": 1}}]}}),
            "message.tool_calls.0.function.name is a number, not text",
        ),
        (
            json!({"choices": [{"delta": {}}]}),
            r#"choices.0 is an object with "delta", not a choice with a "message""#,
        ),
    ]);
}

#[test]
fn cuts_a_conversation_into_turns() {
    let conversation = json!([
        {"role": "user", "content": [{"type": "anything"}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "s"}], "content": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "a"}]},
        {"type": "custom_tool_call", "call_id": "1", "name": "f", "input": "x"},
        {"type": "custom_tool_call_output", "call_id": "1", "output": "y"},
        {"type": "shell_call", "call_id": "2", "action": {"commands": []}},
        {"from": "observation", "value": "z"},
        {"role": "assistant", "content": "b"},
        {"role": "assistant", "content": "c"},
    ]);
    let turns = with_value(&conversation, |value| {
        let turns = read_turns(value).unwrap();
        turns.iter().map(|turn| format!("{}: {}", turn.index, show(turn))).collect::<Vec<_>>()
    });
    let first = r#"1: think s | a | f(input="x")#1"#;
    assert_eq!(turns, [first, r#"5: shell(action={"commands":[]})#2"#, "7: b", "8: c"]);
}

#[test]
fn refuses_calls_in_an_unknown_role() {
    let conversation = json!([{"role": "planner", "tool_calls": [{"name": "f"}]}]);
    let error = with_value(&conversation, |value| read_turns(value).unwrap_err());
    assert_eq!(error.to_string(), r#"0 has calls, but its role is not "assistant""#);
}

#[test]
fn tells_who_speaks() {
    for (json, expected) in [
        (json!({"from": "gpt"}), Some(Speaker::Model)),
        (json!({"type": "function_call"}), Some(Speaker::Model)),
        (json!({"role": "environment"}), Some(Speaker::Other)),
        (json!({"type": "function_call_output"}), Some(Speaker::Other)),
        (json!({"name": "f", "arguments": {}}), None),
        (json!({"choices": ["A", "B"], "output": "A"}), None),
    ] {
        assert_eq!(with_value(&json, speaker), expected, "{json}");
    }
}

#[test]
fn reads_bare_calls() {
    for (json, expected) in [
        (json!({"name": "f", "parameters": {"a": 1}, "arguments": null}), r#"f({"a":1})"#),
        (json!({"name": "f", "args": [1], "id": "7"}), "f([1])#7"),
        (json!({"function": {"name": "f", "input": "{}"}, "custom": null}), "f(json {})"),
        (json!({"name": "f", "city": "Oslo"}), r#"the value has "city", but no "arguments""#),
        (
            json!({"name": "f", "args": {}, "input": {}}),
            concat!(
                r#"the value is an object with "args", "input", "name", "#,
                "not a call with one set of arguments"
            ),
        ),
    ] {
        let shown = with_value(&json, |value| read_call(value).map(show_call));
        assert_eq!(shown.unwrap_or_else(|error| error.to_string()), expected);
    }
}
