//! Finds the format that a chat template writes. The template is searched as text, and never run.
//!
//! Each format has *signs*: lists of strings that its templates hold. A template can hold the
//! signs of two formats, since many build on `<tool_call>`; the one that *outranks* the other wins.

use super::entry::Entry;
use crate::format::declaration::Declaration;

/// The template without Jinja's comments, and with its strings' quotes unescaped.
pub(super) fn searchable(template: &str) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, comment)) = rest.split_once("{#")
        && let Some((_, after)) = comment.split_once("#}")
    {
        text += before;
        rest = after;
    }
    (text + rest).replace("\\\"", "\"")
}

/// The formats whose signs `text` has, but for those that another of them outranks.
pub(super) fn formats_of(
    text: &str,
    entries: impl Iterator<Item = &'static Entry>,
) -> Vec<&'static Entry> {
    let has = |sign: &Vec<String>| sign.iter().all(|piece| text.contains(piece));
    let fits: Vec<_> = entries.filter(|entry| entry.signs.iter().any(has)).collect();
    let is_outranked = |name| fits.iter().flat_map(|fit| &fit.outranks).any(|lower| lower == name);
    fits.iter().copied().filter(|fit| !is_outranked(fit.name)).collect()
}

/// Adds the suffix that this checkpoint gives its markers, if the format has such suffixes.
///
/// A suffix is a colon and a word. It stands in the first opener, or else in a string of its own
/// that the template builds its markers from.
pub(super) fn with_suffix(mut declaration: Declaration, text: &str) -> Declaration {
    if declaration.suffixes.is_empty() {
        return declaration;
    }
    let stem = declaration.calls[0].open.trim_end_matches('>');
    let found = [(stem, '>'), ("'", '\''), ("\"", '"')].into_iter().find_map(|(before, after)| {
        text.split(&format!("{before}:")).skip(1).find_map(|rest| {
            let length =
                rest.find(|char: char| !char.is_ascii_alphanumeric() && !"_-.".contains(char))?;
            (length > 0 && rest[length..].starts_with(after))
                .then(|| format!(":{}", &rest[..length]))
        })
    });
    if let Some(suffix) = found.filter(|suffix| !declaration.suffixes.contains(suffix)) {
        declaration.suffixes = vec![suffix];
    }
    declaration
}
