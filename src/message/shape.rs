//! Tells what kind of object a value is, and who speaks in it.

use super::fields::{fields, has_calls, is_among, label};
use crate::tape::Value;

/// Whose turn a message belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    /// The model whose calls are wanted.
    Model,
    /// A user, a tool, the system, or any other role.
    Other,
}

const MODEL_ROLES: [&str; 10] =
    ["assistant", "agent", "gpt", "model", "ai", "bot", "chatbot", "chatgpt", "bard", "bing"];

/// Roles of the model's whose text is the JSON of its calls.
const CALL_ROLES: [&str; 6] =
    ["function_call", "function-call", "function_calls", "tool_call", "tool-call", "tool_calls"];

/// Types that only the parts of a message's content have, and no item.
const PART_TYPES: [&str; 5] = ["output_text", "redacted_thinking", "refusal", "text", "thinking"];

/// Items of the Responses API that the server or the client adds, besides the tools' outputs.
const BOOKKEEPING_ITEMS: [&str; 8] = [
    "additional_tools",
    "compaction",
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "mcp_approval_response",
    "mcp_list_tools",
    "reasoning_deadline",
];

#[derive(Clone, Copy, Debug)]
pub(super) enum Shape<'a> {
    /// A message of the model's that is a whole turn.
    Message,
    /// A message of the model's that is an item, so that the turn may go on in the next.
    MessageItem,
    /// A message in one of the [`CALL_ROLES`].
    CallMessage,
    /// An item of the model's with no role: reasoning or a call.
    Item,
    /// A message in another role.
    OthersMessage,
    /// An item that is not the model's, such as a tool's output.
    OthersItem,
    /// A completion, with its choices.
    Completion(Value<'a>),
    /// A choice, which has a message or plain text.
    Choice,
    /// A response, with its items.
    Response(Value<'a>),
}

impl<'a> Shape<'a> {
    pub(super) fn of(value: Value<'a>) -> Option<Self> {
        let [role, from, kind, usage] = fields(value, ["role", "from", "type", "usage"]);
        let (role, kind) = (label(role.or(from)), label(kind));
        if kind.ends_with(b"_output") || is_among(&kind, &BOOKKEEPING_ITEMS) {
            Some(Self::OthersItem)
        } else if is_among(&role, &MODEL_ROLES) {
            // Anthropic's whole replies have this type too, but an item has no usage of its own.
            let is_item = *kind == *b"message" && usage.is_none();
            Some(if is_item { Self::MessageItem } else { Self::Message })
        } else if is_among(&role, &CALL_ROLES) {
            Some(Self::CallMessage)
        } else if !role.is_empty() {
            Some(Self::OthersMessage)
        } else if kind.ends_with(b"_call")
            || is_among(&kind, &["reasoning", "mcp_approval_request", "program"])
        {
            Some(Self::Item)
        } else {
            Self::of_envelope(value)
        }
    }

    fn of_envelope(value: Value<'a>) -> Option<Self> {
        let [choices, message, text, finish, output] =
            fields(value, ["choices", "message", "text", "finish_reason", "output"]);
        let has_objects = |list: &Value| {
            list.items().is_some_and(|mut items| items.all(|item| item.members().is_some()))
        };
        let has_message = message.is_some_and(|message| message.members().is_some());
        let is_choice = has_message || (text.and_then(Value::text).is_some() && finish.is_some());
        (choices.filter(has_objects).map(Self::Completion))
            .or(output.filter(has_objects).map(Self::Response))
            .or(is_choice.then_some(Self::Choice))
    }
}

/// Whether a message in this role is not the model's.
pub fn is_others_role(role: &[u8]) -> bool {
    !(role.is_empty() || is_among(role, &MODEL_ROLES) || is_among(role, &CALL_ROLES))
}

/// Whether a value is a list of typed parts: a message's content, with no message around it.
pub(super) fn is_content(value: Value) -> bool {
    let Some(parts) = value.items() else { return false };
    let (mut has_part, mut are_all_calls) = (false, parts.len() > 0);
    for part in parts {
        let [role, from, kind, name] = fields(part, ["role", "from", "type", "name"]);
        let is_part = is_among(&label(kind), &PART_TYPES);
        if role.or(from).is_some()
            || kind.is_none()
            || (is_part && (name.is_some() || has_calls(part)))
        {
            return false;
        }
        has_part |= is_part;
        are_all_calls &= label(kind).ends_with(b"tool_use");
    }
    has_part || are_all_calls
}

/// Whether a value is a message, its content, an item or an envelope, or a list that starts with one.
pub fn starts_with_message(value: Value) -> bool {
    value.items().map_or(Some(value), |mut items| items.next()).and_then(Shape::of).is_some()
        || is_content(value)
}

/// Who speaks in a message, an item or an envelope. `None` for any other value.
pub fn speaker(value: Value) -> Option<Speaker> {
    Shape::of(value).map(|shape| match shape {
        Shape::OthersMessage | Shape::OthersItem => Speaker::Other,
        _ => Speaker::Model,
    })
}
