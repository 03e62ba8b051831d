//! The built-in formats, as data.
//!
//! Each has a JSON file in `formats/`: its declaration, in the form that users write, and what is
//! known about it, such as its aliases and the models that write it. A file may `include` *parts*:
//! pieces of a declaration that many formats share, such as ChatML's turns, kept in `parts/`.
//!
//! A file is parsed when it is first needed, so naming one format does not pay for the rest.

mod entry;
mod models;
mod templates;

use std::sync::OnceLock;

pub use entry::Entry;

use crate::format::declaration::{Declaration, VERSION};

/// Pairs each name with the text of its file.
macro_rules! files {
    ($folder:literal: $($name:ident)*) => {
        &[$((stringify!($name), include_str!(concat!($folder, "/", stringify!($name), ".json")))),*]
    };
}

/// Where two formats share an opener and a grammar, `auto` takes the earlier.
const FORMATS: &[(&str, &str)] = files!("formats":
    hermes qwen3_xml glm deepseek_v3 deepseek_v31 deepseek_dsml kimi_k2 kimi_k3 mistral json
    llama3_json pythonic harmony gemma4 function_gemma minimax_m2 seed_oss granite phi4_mini
    llama_function llama muse inkling minimax_m3 hunyuan cohere command_r minicpm5 nemotron_json
    beam k2_horizon tool_calls_json apertus dots step3 gigachat3 gigachat35 mimo internlm longcat
    zaya ergo iquest ernie45 ernie55 xing4 plamo3 solar_open functionary_v32 sarashina
    granite_20b_fc openhands react invoke_xml mcp_xml tool_code
);

const PARTS: &[(&str, &str)] = files!("parts":
    chatml cohere_turns deepseek_turns gemma_turns gigachat_turns granite_turns llama3_turns
    llama4_turns minimax_turns think tool_response
);

/// The name of the format that is all the others at once. It has no file.
pub const AUTO: &str = "auto";

/// What serving engines call their parsers that have no format of their own.
const TEMPLATE_DRIVEN: [&str; 2] = ["hf", "response_template"];

fn entry(index: usize) -> &'static Entry {
    static ENTRIES: [OnceLock<Entry>; FORMATS.len()] = [const { OnceLock::new() }; FORMATS.len()];
    let (name, json) = FORMATS[index];
    ENTRIES[index].get_or_init(|| Entry::read(name, json, PARTS))
}

/// Every built-in format.
pub fn entries() -> impl Iterator<Item = &'static Entry> + Clone {
    (0..FORMATS.len()).map(entry)
}

/// The names of the built-in formats, without `auto`.
pub fn names() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().map(|&(name, _)| name)
}

/// The declaration of the format whose own name this is.
pub fn declaration(name: &str) -> Option<Declaration> {
    names().position(|own| own == name).map(|index| entry(index).declaration.clone())
}

/// The fields that a user's own format starts with.
pub fn custom_defaults() -> serde_json::Value {
    let mut fields = serde_json::json!({"version": VERSION, "pads_calls": true});
    for (_, part) in
        PARTS.iter().filter(|(name, _)| ["think", "chatml", "llama3_turns"].contains(name))
    {
        entry::merge(&mut fields, serde_json::from_str(part).expect("built-in files are JSON"));
    }
    fields
}

/// The declarations that `auto` is made of.
pub fn in_auto() -> impl Iterator<Item = Declaration> {
    entries().filter(|entry| entry.auto).map(|entry| entry.shared.clone())
}

/// The own name of the format with this name or alias, which may be [`AUTO`].
pub fn resolve(name: &str) -> Result<&'static str, String> {
    let wanted = name.trim().to_lowercase().replace(['-', ' '], "_");
    if let Some(own) = names().chain([AUTO]).find(|own| *own == wanted) {
        return Ok(own);
    }
    let aliases = entries()
        .flat_map(|entry| entry.aliases.iter().map(move |alias| (alias.as_str(), entry.name)));
    if let Some((_, own)) = aliases.clone().find(|(alias, _)| alias.replace('-', "_") == wanted) {
        return Ok(own);
    }
    if TEMPLATE_DRIVEN.contains(&wanted.as_str()) {
        return Err(format!(
            "{name:?} is no one format: it follows the checkpoint's template. Use \
             Parser.for_template(chat_template), or Parser.for_model(checkpoint)"
        ));
    }
    let spellings = names().chain([AUTO]).chain(aliases.map(|(alias, _)| alias));
    Err(format!(
        "unknown format {name:?}; the nearest are {}. tool_call_parser.FORMATS lists them all",
        nearest(&wanted, spellings)
    ))
}

/// The own name of the format that a model writes, going by its hub id or path alone.
pub fn for_model(model: &str) -> Result<&'static str, String> {
    const ADVICE: &str = "Give its checkpoint or tokenizer, name the format, or use \"auto\"";
    match models::families_of(model, entries())[..] {
        [(_, format)] => Ok(format),
        [] => {
            let families = entries().flat_map(Entry::families).map(String::as_str);
            let nearest = nearest(&models::own_part(model).1.to_lowercase(), families);
            Err(format!(
                "unknown model {model:?}; the nearest known families are {nearest}. {ADVICE}"
            ))
        }
        [(one, its_format), (other, other_format), ..] => Err(format!(
            "the model {model:?} could be {one}, which writes {its_format}, or {other}, which \
             writes {other_format}. {ADVICE}"
        )),
    }
}

/// The declaration of the format that a chat template writes.
pub fn for_template(template: &str) -> Result<Declaration, String> {
    const ADVICE: &str = "Name the format, or declare it with Format";
    let text = templates::searchable(template);
    match templates::formats_of(&text, entries())[..] {
        [entry] => Ok(templates::with_suffix(entry.declaration.clone(), &text)),
        [] => Err(format!("the chat template writes no known format of tool calls. {ADVICE}")),
        [one, other, ..] => Err(format!(
            "the chat template has the markers of both {} and {}. {ADVICE}",
            one.name, other.name
        )),
    }
}

/// Whether a chat template has anything to say about calls, in a known format or not.
pub fn template_has_calls(template: &str) -> bool {
    let text = templates::searchable(template);
    text.contains("tool_calls") || !templates::formats_of(&text, entries()).is_empty()
}

/// The three choices that are most like `wanted`, as a list for a message.
fn nearest<'a>(wanted: &str, choices: impl Iterator<Item = &'a str>) -> String {
    let wanted: String = wanted.chars().take(64).collect();
    let likeness = |choice: &str| strsim::jaro_winkler(&wanted, &choice.to_lowercase());
    let mut choices: Vec<_> = choices.collect();
    choices.sort_by(|one, other| likeness(other).total_cmp(&likeness(one)));
    choices.truncate(3);
    choices.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_and_alias_resolves_to_its_own_format() {
        for entry in entries() {
            assert_eq!(declaration(entry.name).unwrap().name, entry.name);
            for spelling in entry.aliases.iter().map(String::as_str).chain([entry.name]) {
                assert_eq!(resolve(spelling), Ok(entry.name));
            }
        }
    }
}
