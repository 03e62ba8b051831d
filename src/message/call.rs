//! One call that has been taken out of the text already, by a server or a dataset's author.

use std::borrow::Cow;

use super::fields::{Result, fields, is_among, label, present};
use super::unreadable::{Unreadable, quote};
use crate::tape::Value;
use crate::text::Text;
use crate::tools::Tools;

/// A call, not yet checked.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The tool's name.
    pub name: Text<'a>,
    /// What the tool is given.
    pub arguments: Arguments<'a>,
    /// What the tool's response will refer to.
    pub id: Option<Text<'a>>,
    /// The namespace or MCP server that has the tool.
    pub server: Option<Text<'a>>,
    /// The object that it was read from, if keys of that could be arguments in the wrong place.
    object: Option<Value<'a>>,
}

impl<'a> Call<'a> {
    /// A call that has nothing beside these.
    #[inline]
    pub fn new(name: Text<'a>, arguments: Arguments<'a>, id: Option<Text<'a>>) -> Self {
        Self { name, arguments, id, server: None, object: None }
    }

    /// The first key beside the arguments that the tool declares as a parameter.
    pub(super) fn stray_argument(&self, tools: &dyn Tools) -> Option<Cow<'a, [u8]>> {
        let keys = present(self.object?).map(|(key, _)| key);
        keys.filter(|key| !is_among(key, &LABEL_KEYS) && !is_among(key, &ARGUMENT_KEYS)).find(
            |key| {
                self.name.with_utf8(|name| tools.parameters(name)).is_some_and(|it| it.names(key))
            },
        )
    }
}

/// The forms that a call's arguments come in.
#[derive(Clone, Copy, Debug)]
pub enum Arguments<'a> {
    /// There are none.
    Absent,
    /// Any value but text and null. It should be an object, but a model can write anything.
    Value(Value<'a>),
    /// Text that should be the JSON of an object. Servers pass on whatever the model wrote.
    Json(Text<'a>),
    /// The key and value of the only argument, such as the free text `input` of a custom tool.
    One(&'static str, Value<'a>),
}

/// The keys that a call's arguments can be under. The last is where Anthropic puts arguments that
/// were cut off.
pub const ARGUMENT_KEYS: [&str; 5] = ["arguments", "parameters", "input", "args", "partial_json"];

/// Keys of a call that are not arguments, even when it has none.
const LABEL_KEYS: [&str; 7] = ["name", "type", "id", "call_id", "index", "status", "namespace"];

/// Reads `{"name": ..., "arguments": ...}`, alone or under `function` or `custom`. The arguments
/// may also be under `parameters`, `input` or `args`.
pub fn read_call(value: Value<'_>) -> Result<Call<'_>> {
    let [function, custom, kind] = fields(value, ["function", "custom", "type"]);
    let kind = kind.and_then(Value::text);
    let is_custom = ["custom", "custom_tool_call"].iter().any(|&name| kind == Some(name.into()));
    let call = match (function, custom) {
        (Some(inner), _) if !is_custom || custom.is_none() => {
            read_bare(inner, is_custom).map_err(|error| error.within("function"))?
        }
        (_, Some(inner)) => read_bare(inner, true).map_err(|error| error.within("custom"))?,
        _ => return read_bare(value, is_custom),
    };
    Ok(Call { id: read_id(value).or(call.id), ..call })
}

/// An item of the Responses API has both keys, and the tool's response refers to `call_id`.
pub(super) fn read_id(call: Value<'_>) -> Option<Text<'_>> {
    let [call_id, use_id, id] = fields(call, ["call_id", "tool_use_id", "id"]);
    call_id.or(use_id).or(id)?.text().filter(|id| !id.is_empty())
}

fn read_bare(call: Value<'_>, is_custom: bool) -> Result<Call<'_>> {
    let [name] = fields(call, ["name"]);
    let name = name.ok_or_else(|| Unreadable::not("a call with a \"name\"", call))?;
    let name = name.text().ok_or_else(|| Unreadable::not("text", name).within("name"))?;
    let mut given = fields(call, ARGUMENT_KEYS).into_iter().flatten();
    let arguments = match (given.next(), given.next()) {
        (Some(_), Some(_)) => {
            return Err(Unreadable::not("a call with one set of arguments", call));
        }
        (Some(value), None) => match value.text() {
            Some(_) if is_custom => Arguments::One("input", value),
            Some(text) => Arguments::Json(text),
            None => Arguments::Value(value),
        },
        (None, _) => match present(call).find(|(key, _)| !is_among(key, &LABEL_KEYS)) {
            Some((key, _)) => {
                let key = quote(Text::Utf8(&key));
                return Err(Unreadable::new(format!("has {key}, but no \"arguments\"")));
            }
            None => Arguments::Absent,
        },
    };
    // Items of APIs and exported calls have keys of their own, such as `output`.
    let [kind, status] = fields(call, ["type", "status"]);
    let is_bare = status.is_none() && matches!(&*label(kind), b"" | b"function");
    let servers = fields(call, ["namespace", "server_label", "server_name"]);
    let server = servers.into_iter().flatten().find_map(Value::text).filter(|it| !it.is_empty());
    Ok(Call { name, arguments, id: read_id(call), server, object: is_bare.then_some(call) })
}
