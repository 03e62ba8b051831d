//! One file of the catalog, and how its parts are put together.

use serde::Deserialize;
use serde_json::{Value, json};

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
    /// The families of models that write it. The module `models` says how they are spelled.
    #[serde(default)]
    pub models: Vec<String>,
    /// Families whose names may also name the model that they were tuned from.
    #[serde(default)]
    pub fine_tunes: Vec<String>,
    /// A chat template writes it if it holds every string of one of these lists.
    #[serde(default)]
    pub signs: Vec<Vec<String>>,
    /// Formats whose signs its templates may have as well.
    #[serde(default)]
    pub outranks: Vec<String>,
    /// Where its syntax was taken from.
    pub source: String,
    /// A call of `f` with `n` as 1.
    pub example: String,
    /// Whether `auto` includes it.
    pub auto: bool,
    /// Its declaration, with the parts that it includes.
    pub declaration: Declaration,
    /// The same without the file's `outside_auto`: markers that other models write as plain text.
    pub shared: Declaration,
}

impl Entry {
    /// Every family of models that writes it.
    pub fn families(&self) -> impl Iterator<Item = &String> {
        self.models.iter().chain(&self.fine_tunes)
    }

    /// Reads a built-in file. Tests read them all, so none of this fails for a user.
    pub(super) fn read(name: &'static str, json: &str, parts: &[(&str, &str)]) -> Self {
        let parse = |json| serde_json::from_str::<Value>(json).expect("built-in files are JSON");
        let mut file = parse(json);
        let mut take = |key| file.as_object_mut().and_then(|file| file.remove(key));
        let (included, outside_auto) = (take("include"), take("outside_auto"));
        merge(&mut file["declaration"], json!({"version": VERSION, "name": name}));
        for wanted in included.iter().filter_map(Value::as_array).flatten() {
            let (_, part) = parts.iter().find(|(part, _)| wanted == part).expect("a known part");
            merge(&mut file["declaration"], parse(part));
        }
        file["shared"] = file["declaration"].clone();
        merge(&mut file["declaration"], outside_auto.unwrap_or_default());
        Self { name, ..serde_json::from_value(file).expect("built-in files are entries") }
    }
}

/// Adds to `whole` what it lacks of `part`: fields, and the items of lists.
pub(super) fn merge(whole: &mut Value, part: Value) {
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
