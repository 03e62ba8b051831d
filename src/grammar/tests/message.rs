use crate::tests::{check, check_between, rules};

#[test]
fn a_recipient_makes_a_call_on_any_channel() {
    let cases = [
        ("<|channel|>commentary to=functions.f <|constrain|>json", r#"f {"a": 1}"#),
        ("<|channel|>analysis to=functions.f", r#"f {"a": 1}"#),
        (" to=functions.f<|channel|>commentary json", r#"f {"a": 1}"#),
        ("<|channel|>commentary to=browser.open", r#"browser.open {"a": 1}"#),
    ];
    check_between(&rules("harmony"), ["", r#"<|message|>{"a": 1}<|call|>"#], &cases);
}

#[test]
fn other_messages_are_routed_by_their_headers() {
    let cases = [
        ("<|channel|>analysis<|message|>Hm.<|end|>", "thinks Hm."),
        ("<|channel|>final<|message|>Hi.<|return|>", "says Hi."),
        ("<|channel|>final to=assistant<|message|>Hi.<|return|>", "says Hi."),
        ("<|channel|>analysis to=python<|message|>1 + 1<|call|>", r#"python {"code": "1 + 1"}"#),
    ];
    check(&rules("harmony"), &cases);
}

#[test]
fn a_lost_channel_token_leaves_no_channel_in_a_name() {
    let cases = [
        (" to=functions.fcommentary<|message|>{}<|call|>", "malformed"),
        (" to=functions.fanalysis<|message|>{}<|call|>", "malformed"),
    ];
    check(&rules("harmony"), &cases);
}
