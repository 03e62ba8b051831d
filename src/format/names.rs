//! Finds a format by its name, an alias or a model's name.

use super::{AUTO, FORMATS, Format};

/// Models whose names hold another family's pattern, but whose calls have no known format.
const LOOKALIKES: [&str; 1] = ["deepseek-r1-distill"];

/// The format with this name or alias, or else the nearest names.
pub fn named(name: &str) -> Result<&'static Format, Vec<&'static str>> {
    let spellings = FORMATS.into_iter().chain([&AUTO]).flat_map(|format| {
        format.aliases.iter().chain([&format.name]).map(move |&spelling| (spelling, format))
    });
    let wanted = normalise(name);
    match spellings.clone().find(|(spelling, _)| normalise(spelling) == wanted) {
        Some((_, format)) => Ok(format),
        None => Err(nearest(&wanted, spellings.map(|(spelling, _)| spelling))),
    }
}

/// The format that a model writes, or else the nearest model families.
///
/// The last part of a hub id or path that names a family decides, so that an owner such as
/// `mistralai` or a parent folder does not outvote the model itself.
pub fn for_model(model: &str) -> Result<&'static Format, Vec<&'static str>> {
    let families = FORMATS
        .into_iter()
        .flat_map(|format| format.models.iter().map(move |&pattern| (pattern, format)));
    let model = normalise(model);
    let mut parts = model.rsplit(['/', '\\']);
    let found = parts.clone().find_map(|part| {
        // A fine-tune puts its own name first, as in Hermes-3-Llama-3.1, but a base model's name
        // can be the start of a longer one, as in Qwen3-Coder.
        let matches = families.clone().filter_map(|(pattern, format)| {
            Some((position(part, pattern)?, std::cmp::Reverse(pattern.len()), format))
        });
        matches.min_by_key(|&(at, length, _)| (at, length))
    });
    match found {
        Some((.., format)) if !LOOKALIKES.iter().any(|other| model.contains(other)) => Ok(format),
        _ => Err(nearest(parts.next().unwrap_or(""), families.map(|(pattern, _)| pattern))),
    }
}

/// Where `pattern` stands in `name` as whole words. A later version, such as `qwen3.9` for
/// `qwen3`, is a match only for families that have kept one format through their versions.
fn position(name: &str, pattern: &str) -> Option<usize> {
    let changes_with_version = ["qwen3", "deepseek-v3"].contains(&pattern);
    name.match_indices(pattern).map(|(at, _)| at).find(|&at| {
        let after = &name.as_bytes()[at + pattern.len()..];
        let is_in_word = name[..at].ends_with(|char: char| char.is_ascii_alphanumeric())
            || after.first().is_some_and(u8::is_ascii_alphanumeric);
        let is_later_version = matches!(after, [b'.', b'0'..=b'9', ..]);
        !(is_in_word || changes_with_version && is_later_version)
    })
}

fn normalise(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', ' '], "-")
}

fn nearest(wanted: &str, choices: impl Iterator<Item = &'static str>) -> Vec<&'static str> {
    let wanted: String = wanted.chars().take(64).collect();
    let mut scored: Vec<_> =
        choices.map(|choice| (strsim::jaro_winkler(&wanted, &normalise(choice)), choice)).collect();
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    scored.into_iter().take(3).map(|(_, choice)| choice).collect()
}
