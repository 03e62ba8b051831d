//! Turns a fuzzer's bytes into a response that is rich in a format's own markup.

use std::sync::{Arc, LazyLock};

use serde_json::Value;
use tool_call_parser::format::Format;
use tool_call_parser::grammar::{Finish, Rules};
use tool_call_parser::scan::Start;
use tool_call_parser::text::word;
use tool_call_parser::tools::{Parameters, Toolset, Types, ValueSchema};
use tool_call_parser::{builtin, catalog};

const COMMON: &[&str] = &[
    r#"{"name": "f", "arguments": "#,
    r#"{"a": "x", "n": 1}"#,
    r#""name""#,
    r#""arguments""#,
    r#""parameters""#,
    "f(a='x')",
    r#" name="a""#,
    r#" key="n""#,
    r#" tool="f""#,
    r#" string="false""#,
    " to=functions.f",
    "<![CDATA[",
    "```",
    "'''",
    "\\ud83c",
    "true",
    "None",
    "thirty-two characters of padding",
    "é",
    "\u{3000}",
    "🌊",
];

/// Each built-in format, with its markup.
static FORMATS: LazyLock<Vec<(Arc<Format>, Vec<String>)>> = LazyLock::new(|| {
    let formats = catalog::names().chain([catalog::AUTO]).map(|name| builtin::named(name).unwrap());
    formats.map(|format| (format.clone(), markup(format))).collect()
});

/// A response, and how to parse it.
pub struct Case {
    pub text: String,
    pub start: Start,
    options: u8,
    format: Arc<Format>,
    tools: Toolset,
}

impl Case {
    /// The first byte chooses a built-in format. The rest are as for [`Self::of`].
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let (&index, bytes) = bytes.split_first()?;
        let (format, markup) = &FORMATS[usize::from(index) % FORMATS.len()];
        Self::of(format.clone(), markup, bytes)
    }

    /// The first byte chooses the options. Of the rest, those past ASCII stand for `markup`.
    pub fn of(format: Arc<Format>, markup: &[String], bytes: &[u8]) -> Option<Self> {
        let (&options, bytes) = bytes.split_first()?;
        let mut text = String::new();
        // `auto` has more markers than there are such bytes.
        let offset = usize::from(options) * (markup.len() / 0x80) * 7;
        for &byte in bytes {
            match byte.checked_sub(0x80) {
                Some(index) => text.push_str(&markup[(usize::from(index) + offset) % markup.len()]),
                None => text.push(byte.into()),
            }
        }
        let start = match options % 4 {
            0 => Start::Content,
            1 if !format.reasoning.is_empty() => Start::Reasoning(0),
            _ => Start::Unknown,
        };
        Some(Self { text, start, options, format, tools: tools() })
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules {
            tools: (self.options & 0x80 != 0).then_some(&self.tools),
            calls_in_reasoning: self.options & 0x60 == 0x60,
            finish: [Finish::Unknown, Finish::Stop, Finish::Length]
                [usize::from(self.options >> 2 & 7) % 3],
            ..Rules::new(&self.format)
        }
    }
}

fn tools() -> Toolset {
    let arguments = [("a", Types::STRING), ("n", Types::NUMBER | Types::ARRAY)];
    let named = arguments.map(|(key, types)| (word(key.as_bytes()), ValueSchema::of(types)));
    let parameters = Parameters { named: named.into_iter().collect(), others: None };
    Toolset::from_iter([(b"f"[..].into(), parameters)])
}

/// Every string in the declarations of `format`, and pieces of calls that all formats have.
pub fn markup(format: &Format) -> Vec<String> {
    let mut all: Vec<String> = COMMON.iter().map(|&text| text.into()).collect();
    let mut pending = vec![serde_json::json!(format.members)];
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => all.push(text.replace("{name}", "f")),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                let is_markup =
                    |key: &str| !["customary", "needs", "grammar", "name"].contains(&key);
                pending.extend(
                    fields.into_iter().filter(|(key, _)| is_markup(key)).map(|(_, value)| value),
                );
            }
            _ => {}
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}
