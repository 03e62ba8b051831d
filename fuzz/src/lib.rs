//! Turns a fuzzer's bytes into responses that are rich in a format's own markup.

use std::sync::OnceLock;

use tool_call_parser::attempt::Attempt;
use tool_call_parser::format::{AUTO, CallId, FORMATS, Format, Grammar, Layout};
use tool_call_parser::grammar::Rules;
use tool_call_parser::scan::Start;
use tool_call_parser::text::word;
use tool_call_parser::tools::{Declaration, Parameters, Toolset, Types};
use tool_call_parser::value::lenient::Dialect;
use tool_call_parser::value::{Arena, Node};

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
    "analysis",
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

/// The markup of each format, and then of `auto`.
static MARKUP: [OnceLock<Vec<&str>>; FORMATS.len() + 1] = [const { OnceLock::new() }; _];

/// A response, and how to parse it.
pub struct Case {
    pub text: String,
    pub start: Start,
    format: &'static Format,
    tools: Option<Toolset>,
}

impl Case {
    /// The first two bytes choose the options. Of the rest, those past ASCII stand for markup.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        let [format, options, rest @ ..] = bytes else { return None };
        let index = usize::from(*format) % MARKUP.len();
        let format = FORMATS.get(index).copied().unwrap_or(&AUTO);
        let markup = MARKUP[index].get_or_init(|| markup(format));
        let mut text = String::new();
        for &byte in rest {
            match byte.checked_sub(0x80) {
                Some(index) => text.push_str(markup[usize::from(index) % markup.len()]),
                None => text.push(byte.into()),
            }
        }
        let starts = [Start::Unknown, Start::Content, Start::Reasoning(&format.reasoning[0])];
        let tools = (options & 0x80 != 0).then(tools);
        Some(Self { text, start: starts[usize::from(options % 3)], format, tools })
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules {
            tools: self.tools.as_ref().map(|tools| tools as _),
            ..Rules::new(Layout::of(self.format))
        }
    }
}

fn tools() -> Toolset {
    let arguments = [("a", Types::STRING), ("n", Types::NUMBER | Types::ARRAY)];
    let named = arguments.map(|(key, types)| (word(key.as_bytes()), Declaration::of(types)));
    let parameters = Parameters { named: named.into_iter().collect(), others: None };
    Toolset::from_iter([(b"f"[..].into(), parameters)])
}

fn markup(format: &'static Format) -> Vec<&'static str> {
    let mut all = COMMON.to_vec();
    for member in format.members() {
        all.extend(member.turn_tokens.first());
        all.extend(member.sections.iter().flat_map(|&(open, close)| [open, close]));
        for reasoning in member.reasoning {
            all.extend([reasoning.open].iter().chain(reasoning.close));
        }
        for frame in member.frames {
            all.extend([frame.open, frame.close]);
            match frame.grammar {
                Grammar::Header(header) => {
                    all.extend([header.prefix, header.separator]);
                    if let CallId::After(marker) = header.id {
                        all.push(marker);
                    }
                    if let Dialect::Quoted(token) = header.dialect {
                        all.push(token);
                    }
                }
                Grammar::Tagged(tagged) => {
                    all.extend(
                        [&tagged.call, &tagged.key]
                            .iter()
                            .flat_map(|tag| [tag.open, tag.end, tag.close]),
                    );
                    all.push(tagged.value_open);
                }
                Grammar::Harmony => all.push("<|message|>"),
                Grammar::Object | Grammar::Python => {}
            }
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}

/// All that a user can see of an attempt, with `position` applied to its offsets.
pub fn describe(
    attempt: &Attempt<Node>,
    arena: &Arena,
    position: impl Fn(usize) -> usize,
) -> String {
    let mut json = Vec::new();
    attempt.arguments.inspect(|&arguments| arena.write_json(arguments, &mut json));
    let fault = attempt.fault.as_ref().map(|fault| (&fault.cause, position(fault.at)));
    let span = position(attempt.span.start)..position(attempt.span.end);
    let (name, json) = (String::from_utf8_lossy(&attempt.name), String::from_utf8(json).unwrap());
    format!("{name} {:?} {json} {fault:?} {:?} {span:?}", attempt.id, attempt.repairs)
}
