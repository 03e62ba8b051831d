//! One file of the catalog, and how its parts are put together.

use serde::Deserialize;
use serde_json::Value;

use crate::format::declaration::{Declaration, VERSION};

/// A built-in format.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// Its own name, which is its file's.
    #[serde(skip)]
    pub name: &'static str,
    /// What serving engines call it.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The families of models that write it.
    #[serde(default)]
    pub models: Vec<String>,
    /// A chat template writes it if it holds every string of one of these lists.
    #[serde(default)]
    pub signs: Vec<Vec<String>>,
    /// Where its syntax was taken from.
    pub source: String,
    /// A call of `f` with `n` as 1.
    pub example: String,
    /// Whether `auto` includes it.
    pub auto: bool,
    /// Its declaration, with the parts that it includes.
    pub declaration: Declaration,
}

impl Entry {
    /// Reads a built-in file. Tests read them all, so none of this fails for a user.
    pub(super) fn read(name: &'static str, json: &str, parts: &[(&str, &str)]) -> Self {
        let parse = |json| serde_json::from_str::<Value>(json).expect("built-in files are JSON");
        let mut file = parse(json);
        let included = file.as_object_mut().and_then(|file| file.remove("include"));
        for wanted in included.iter().filter_map(Value::as_array).flatten() {
            let (_, part) = parts.iter().find(|(part, _)| wanted == part).expect("a known part");
            merge(&mut file["declaration"], parse(part));
        }
        let mut entry: Self = serde_json::from_value(file).expect("built-in files are entries");
        entry.name = name;
        entry.declaration.name = name.into();
        entry.declaration.version = VERSION;
        entry
    }
}

/// Adds to `whole` what it lacks of `part`: fields, and the items of lists.
fn merge(whole: &mut Value, part: Value) {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            for (key, value) in part {
                merge(whole.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(whole), Value::Array(mut part)) => {
            part.retain(|item| !whole.contains(item));
            whole.extend(part);
        }
        (whole @ Value::Null, part) => *whole = part,
        _ => {}
    }
}
