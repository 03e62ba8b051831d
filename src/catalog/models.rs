//! Finds a model's family in its name.
//!
//! Only the model's own part of a hub id or path is read, so that an owner or a parent folder never
//! decides. That part is cut into *words*: runs of letters, runs of digits, and amounts such as
//! `0.6B` or `8k`. A family fits where a run of words spells it, whatever stands between them, so
//! `Qwen3.5`, `qwen3_5` and `qwen-35` are alike, and `Qwen3-5B` is not.
//!
//! Versions often change the format, so `Qwen3` does not fit `Qwen3.9`. A family that has kept one
//! format ends in `.x`. A family with a `/` counts only under that owner, and without `.x` is the
//! whole id of one model.

use std::ops::Range;

use super::entry::Entry;

/// The words that trainers and the hub's cache name the folders under a model's own with.
const CHECKPOINT_WORDS: &str = "actor adapter best checkpoint checkpoints ckpt dpo epoch final \
    global grpo hf huggingface iter last latest lora merged model output policy ppo rl sft \
    snapshots step steps v version weights";

/// What the names of runs count with a number, which is then no version. `5e-6` is a rate.
const COUNTED: &str = "bit bits bpw e ep epoch epochs gpu gpus k shot step steps";

/// Ends a family that has kept one format through its versions.
const ANY_VERSION: &str = ".x";

/// More characters than any file system allows a name. The rest of a longer one is not read.
const MAX_NAME: usize = 256;

/// The words of a name, in lower case.
fn words(name: &str) -> Vec<String> {
    let name: Vec<char> = name.chars().take(MAX_NAME).flat_map(char::to_lowercase).collect();
    let run = |from: usize, belongs: fn(&char) -> bool| {
        from + name[from..].iter().take_while(|char| belongs(char)).count()
    };
    let (mut words, mut at) = (Vec::new(), 0);
    while at < name.len() {
        let mut end = run(at, |char| char.is_alphabetic()).max(run(at, char::is_ascii_digit));
        if name[at].is_ascii_digit() {
            // In `qwen3.5b`, the 3 belongs to the name; in `qwen3-0.6b`, the 0 to the size.
            let stands_apart = at == 0 || !(name[at - 1].is_alphabetic() || name[at - 1] == '.');
            let has_fraction = stands_apart && name.get(end) == Some(&'.');
            let unit = if has_fraction { run(end + 1, char::is_ascii_digit) } else { end };
            let unit_end = run(unit, |char| char.is_alphabetic());
            let letters: String = name[unit..unit_end].iter().collect();
            let is_counted = stands_apart
                && COUNTED.split(' ').any(|known| known == letters)
                && !name.get(unit_end).is_some_and(char::is_ascii_digit)
                && (letters != "e" || name.get(unit_end) == Some(&'-'));
            if (is_counted || matches!(&*letters, "b" | "m" | "t")) && name[unit - 1] != '.' {
                end = unit_end;
            }
        }
        if end > at {
            words.push(name[at..end].iter().filter(|&&char| char != '.').collect());
        }
        at = end.max(at + 1);
    }
    words
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a folder is named like `checkpoint-500`, or after a commit.
fn is_checkpoint_folder(name: &str) -> bool {
    let is_commit = name.len() == 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_commit
        || words(name)
            .iter()
            .all(|word| is_number(word) || CHECKPOINT_WORDS.split(' ').any(|known| known == word))
}

/// The model's owner, or whatever stands in its place, and the model's own name.
pub(super) fn own_part(model: &str) -> (&str, &str) {
    let parts = model.trim().rsplit(['/', '\\']).filter(|part| !part.is_empty());
    // The hub's cache has a folder `models--OWNER--NAME` for each model.
    let mut parts =
        parts.flat_map(|part| part.rsplitn(if part.starts_with("models--") { 3 } else { 1 }, "--"));
    let mut name = parts.next().unwrap_or_default();
    // The folder above a checkpoint counts only with a version or size in its name, which rules
    // out an owner or a home folder.
    if is_checkpoint_folder(name) {
        let mut above = parts.clone();
        let folder = above.find(|part| !is_checkpoint_folder(part));
        if let Some(folder) =
            folder.filter(|name| name.contains(|char: char| char.is_ascii_digit()))
        {
            (name, parts) = (folder, above);
        }
    }
    (parts.next().unwrap_or_default(), name)
}

/// The words of `name` that spell `family`.
fn find(family: &str, name: &[String]) -> Option<Range<usize>> {
    let any_version = family.strip_suffix(ANY_VERSION);
    let spelling = words(any_version.unwrap_or(family)).concat();
    let is_exact = any_version.is_none() && family.ends_with(|char: char| char.is_ascii_digit());
    (0..name.len()).find_map(|start| {
        let (mut rest, mut end) = (spelling.as_str(), start);
        while !rest.is_empty() {
            rest = rest.strip_prefix(name.get(end)?.as_str())?;
            end += 1;
        }
        let is_minor = |word: &String| word.len() == 1 && is_number(word) && word != "0";
        (!(is_exact && name.get(end).is_some_and(is_minor))).then_some(start..end)
    })
}

/// A family that fits a name.
struct Fit {
    family: &'static str,
    format: &'static str,
    place: Range<usize>,
    is_fine_tune: bool,
}

/// The families that a model could be of, each with its format. No two have the same format.
pub(super) fn families_of(
    model: &str,
    entries: impl Iterator<Item = &'static Entry>,
) -> Vec<(&'static str, &'static str)> {
    let (owner, own_name) = own_part(model);
    let name = words(own_name);
    let mut fits = Vec::new();
    for entry in entries {
        for family in entry.families() {
            if let Some((its_owner, its_name)) = family.split_once('/') {
                let is_named = |place| family.ends_with(ANY_VERSION) || place == (0..name.len());
                if owner.eq_ignore_ascii_case(its_owner)
                    && find(its_name, &name).is_some_and(is_named)
                {
                    return vec![(family, entry.name)];
                }
            } else if let Some(place) = find(family, &name) {
                let is_fine_tune = entry.fine_tunes.contains(family);
                fits.push(Fit { family, format: entry.name, place, is_fine_tune });
            }
        }
    }
    // `Qwen3-Coder` says more than the `Qwen3` in it, and `Hermes-3` more than the `Llama-3.1`
    // after it.
    let is_within = |fit: &Fit, wider: &Fit| {
        fit.place != wider.place
            && wider.place.start <= fit.place.start
            && fit.place.end <= wider.place.end
    };
    let mut widest: Vec<_> =
        fits.iter().filter(|fit| !fits.iter().any(|wider| is_within(fit, wider))).collect();
    if widest.iter().any(|fit| fit.is_fine_tune) {
        widest.retain(|fit| fit.is_fine_tune);
    }
    // An entry's families are next to each other.
    widest.dedup_by_key(|fit| fit.format);
    widest.into_iter().map(|fit| (fit.family, fit.format)).collect()
}
