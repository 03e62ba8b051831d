//! Reads what is inside one message or item of the model's.

use std::ops::Range;

use foldhash::HashSet;
use memchr::memmem;

use super::call::{Arguments, Call, read_call, read_id};
use super::fields::{
    Result, each, fields, has_calls, holds_something, is_among, label, present, under,
};
use super::turn::{Part, Turn};
use super::unreadable::{Unreadable, quote};
use crate::tape::Value;
use crate::text::Text;

/// Keys of a message that hold nothing that the model wrote.
const LABEL_KEYS: [&str; 15] = [
    "role",
    "from",
    "type",
    "id",
    "name",
    "model",
    "status",
    "phase",
    "provider_state",
    "usage",
    "finish_reason",
    "stop_reason",
    "stop_sequence",
    "stop_details",
    "tool_call_id",
];

/// Types of parts that have neither the model's text nor a call, besides the tools' results.
const SILENT_PARTS: [&str; 13] = [
    "audio",
    "audio_url",
    "compaction",
    "container_upload",
    "document",
    "file",
    "image",
    "image_url",
    "input_audio",
    "input_image",
    "redacted_thinking",
    "video",
    "video_url",
];

/// OpenAI's built-in tools, with the keys that may hold what the model wrote. The item's type is
/// the tool's with `_call` after it.
const BUILT_IN_TOOLS: [(&str, &[&str]); 9] = [
    ("apply_patch", &["operation"]),
    ("code_interpreter", &["code"]),
    ("computer", &["action", "actions"]),
    ("file_search", &["queries"]),
    ("image_generation", &["revised_prompt"]),
    ("local_shell", &["action"]),
    ("shell", &["action"]),
    ("tool_search", &["arguments"]),
    ("web_search", &["action"]),
];

impl<'a> Turn<'a> {
    /// Adds a message. With `holds_calls`, its text is the JSON of calls.
    pub(super) fn add_message(&mut self, message: Value<'a>, holds_calls: bool) -> Result {
        const KEYS: [&str; 8] = [
            "reasoning_content",
            "reasoning",
            "thinking",
            "content",
            "value",
            "refusal",
            "tool_calls",
            "function_call",
        ];
        let found = fields(message, KEYS).map(|value| value.filter(|value| !value.is_missing()));
        let first_part = self.parts.len();
        let [reasonings @ .., content, value, refusal, tool_calls, function_call] = found;
        // Servers repeat the reasoning and the first call under older names, for older clients.
        let mut reasonings = KEYS.into_iter().zip(reasonings);
        if let Some((key, text)) = reasonings.find(|(_, text)| text.is_some_and(holds_something)) {
            under(key, text, |text| self.add_texts(Part::Reasoning, text))?;
        }
        let (key, content) =
            if content.is_some() { ("content", content) } else { ("value", value) };
        under(key, content, |content| {
            if holds_calls { self.add_calls(content) } else { each(content, |p| self.add_part(p)) }
        })?;
        under("refusal", refusal, |text| self.add_texts(Part::Content, text))?;
        if tool_calls.is_some_and(holds_something) {
            let listed = self.parts.len();
            under("tool_calls", tool_calls, |calls| self.add_calls(calls))?;
            self.drop_blocks_listed_again(first_part..listed);
        } else {
            let function_call = function_call.filter(|&call| holds_something(call));
            under("function_call", function_call, |call| self.add_calls(call))?;
        }
        let has_reply = content.is_some() || found.into_iter().flatten().any(holds_something);
        let has_read_calls = self.parts[first_part..].iter().any(Part::is_call);
        refuse_unread(message, &KEYS, has_reply, has_read_calls)
    }

    /// Adapters such as LangChain's keep a call as a block of the content, and list it in
    /// `tool_calls` too. This drops those among `blocks` whose id and name a later part has.
    fn drop_blocks_listed_again(&mut self, blocks: Range<usize>) {
        if !self.parts[blocks.clone()].iter().any(Part::is_call) {
            return;
        }
        let identity = |part: &Part| match part {
            Part::Call(call) => Some([call.id?, call.name].map(|it| it.to_utf8().into_owned())),
            _ => None,
        };
        let listed: HashSet<_> = self.parts[blocks.end..].iter().filter_map(identity).collect();
        let is_listed = |part: &mut Part| identity(part).is_some_and(|it| listed.contains(&it));
        self.parts.extract_if(blocks, is_listed).for_each(drop);
    }

    /// Adds a part of a message's content, or an item with no role.
    pub(super) fn add_part(&mut self, part: Value<'a>) -> Result {
        if let Some(text) = part.text() {
            self.push_text(Part::Content, text);
            return Ok(());
        }
        let [kind, text, value] = fields(part, ["type", "text", "value"]);
        let (key, payload) = if text.is_some() { ("text", text) } else { ("value", value) };
        match &*label(kind) {
            b"text" | b"output_text" | b"input_text" | b"incomplete_text" | b""
                if payload.is_some() =>
            {
                under(key, payload, |text| self.add_texts(Part::Content, text))
            }
            b"refusal" => self.add_first(Part::Content, part, ["refusal", key]),
            b"thinking" | b"incomplete_thinking" | b"reasoning" | b"reasoning_text" => {
                // A summary only stands in for reasoning that the server keeps to itself.
                let keys = ["thinking", "reasoning", key, "content", "summary"];
                self.add_first(Part::Reasoning, part, keys)
            }
            b"tool_call" | b"function_call" if payload.is_some() => {
                under(key, payload, |calls| self.add_calls(calls))
            }
            b"tool_call"
            | b"function_call"
            | b"function"
            | b"custom_tool_call"
            | b"mcp_call"
            | b"mcp_approval_request"
            | b"tool_use"
            | b"incomplete_tool_use"
            | b"server_tool_use"
            | b"mcp_tool_use" => self.add_calls(part),
            b"" | b"text" | b"output_text" | b"input_text" => {
                Err(Unreadable::not("text, or a part with a \"type\" and its \"text\"", part))
            }
            kind if kind.ends_with(b"tool_result") || is_among(kind, &SILENT_PARTS) => Ok(()),
            kind => self.add_built_in_call(kind, part),
        }
    }

    fn add_built_in_call(&mut self, kind: &[u8], item: Value<'a>) -> Result {
        let tool = kind.strip_suffix(b"_call");
        let Some(&(name, keys)) = BUILT_IN_TOOLS.iter().find(|(n, _)| Some(n.as_bytes()) == tool)
        else {
            let kind = quote(Text::Utf8(kind));
            return Err(Unreadable::new(format!("has the unknown type {kind}")));
        };
        let argument = |&key| Some(Arguments::One(key, fields(item, [key])[0]?));
        let arguments = keys.iter().find_map(argument).unwrap_or(Arguments::Absent);
        self.parts.push(Part::Call(Call::new(name.into(), arguments, read_id(item))));
        Ok(())
    }

    /// Adds a call or a list of them, as objects or as JSON text.
    fn add_calls(&mut self, calls: Value<'a>) -> Result {
        each(calls, |call| {
            match call.text() {
                Some(text) => self.push_text(Part::EncodedCalls, text),
                None => self.parts.push(Part::Call(read_call(call)?)),
            }
            Ok(())
        })
    }

    /// Adds the texts under the first of `keys` that has any.
    fn add_first<const N: usize>(
        &mut self,
        part: fn(Text<'a>) -> Part<'a>,
        object: Value<'a>,
        keys: [&str; N],
    ) -> Result {
        let mut found = keys.into_iter().zip(fields(object, keys));
        let first = found.find(|(_, texts)| texts.is_some_and(holds_something));
        first.map_or(Ok(()), |(key, texts)| under(key, texts, |texts| self.add_texts(part, texts)))
    }

    /// Adds a text, or a list of texts or of objects with a `text`.
    fn add_texts(&mut self, part: fn(Text<'a>) -> Part<'a>, texts: Value<'a>) -> Result {
        each(texts, |item| {
            let text = item.text().or_else(|| fields(item, ["text"])[0]?.text());
            self.push_text(part, text.ok_or_else(|| Unreadable::not("text", item))?);
            Ok(())
        })
    }
}

/// Refuses a message in which a call could hide: under a key that speaks of calls, one level
/// down if none was read, behind a recipient, or under any key if the reply was not where replies
/// are.
fn refuse_unread(message: Value, read: &[&str], has_reply: bool, has_read_calls: bool) -> Result {
    for (key, value) in present(message) {
        if is_among(&key, read) || is_among(&key, &LABEL_KEYS) || !holds_something(value) {
            continue;
        }
        let lower = key.to_ascii_lowercase();
        let names_calls = [&b"calls"[..], b"tool_call", b"toolcall", b"functioncall", b"tool_use"]
            .iter()
            .any(|word| memmem::find(&lower, word).is_some());
        let is_addressed = *key == *b"recipient" && *label(Some(value)) != *b"all";
        let hides_calls = !has_read_calls && has_calls(value);
        if !has_reply || names_calls || is_addressed || hides_calls {
            let key = quote(Text::Utf8(&key));
            return Err(Unreadable::new(format!(
                "has {key}, which is not understood: text goes in \"content\", and calls in \
                 \"tool_calls\""
            )));
        }
    }
    Ok(())
}
