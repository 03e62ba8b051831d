//! Reads a user's declaration, and finds what is wrong with it. Each message says what to change.
//!
//! These are the faults that show in the declaration itself. `trial` finds the rest, by use.

use super::declaration::{Body, Declaration, Form, Tag, UNNAMED, VERSION};
use super::form::{Field, Part, parse_pattern};
use crate::repair::Repairs;

/// The most bytes in a string of a declaration, and the most items in a list.
const MAX_BYTES: usize = 256;
const MAX_ITEMS: usize = 64;

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

impl Declaration {
    /// Reads a declaration that a user wrote.
    pub fn from_json(fields: &serde_json::Value) -> Result<Self, String> {
        // The version comes first, as a later one may have fields that this one would refuse.
        match fields["version"].as_u64() {
            Some(version) if version > VERSION.into() => {
                return Err(format!(
                    "the format is of version {version}, and this release reads up to {VERSION}: \
                     upgrade tool-call-parser"
                ));
            }
            Some(1..) => {}
            _ => {
                return Err(format!("the format has no valid version: add \"version\": {VERSION}"));
            }
        }
        check_sizes("", fields)?;
        let mut declaration: Self = serde_path_to_error::deserialize(fields)
            .map_err(|error| format!("the format's declaration is wrong at {error}"))?;
        if declaration.name.is_empty() {
            declaration.name = UNNAMED.into();
        }
        Ok(declaration)
    }
}

/// Fails if `declaration` cannot work.
pub(super) fn check(declaration: &Declaration) -> Result<(), String> {
    let Declaration { calls, reasoning, sections, suffixes, tool_responses, .. } = declaration;
    require(!calls.is_empty(), "a format needs at least one way to write a call")?;
    require(
        calls.len().max(reasoning.len()) * (1 + suffixes.len()) <= MAX_ITEMS,
        &format!("a format has at most {MAX_ITEMS} forms or kinds of reasoning, in all suffixes"),
    )?;
    for (index, form) in calls.iter().enumerate() {
        check_form(form, declaration).map_err(|problem| declaration.about_form(index, &problem))?;
    }
    for kind in reasoning {
        require(
            !kind.close.iter().any(String::is_empty)
                && (!kind.close.is_empty() || kind.ends_at_call),
            "reasoning needs a closing marker",
        )?;
    }
    require(
        sections.iter().all(|(open, _)| !open.is_empty()),
        "each of the sections needs an opening marker",
    )?;
    require(
        tool_responses.iter().all(|(open, close)| !open.is_empty() && !close.is_empty()),
        "each of the tool_responses needs an opening and a closing marker",
    )?;
    check_meanings(declaration)
}

/// Fails if anything in the JSON of a declaration is too large, or a string has no text. `field` is
/// the name of the field that holds `value`.
fn check_sizes(field: &str, value: &serde_json::Value) -> Result<(), String> {
    match value {
        serde_json::Value::String(text) if text.len() > MAX_BYTES => {
            Err(format!("a string in {field:?} has {} bytes: use at most {MAX_BYTES}", text.len()))
        }
        serde_json::Value::String(text) if !text.is_empty() && text.trim().is_empty() => {
            Err(format!("{text:?} in {field:?} is only white space: give it some text"))
        }
        serde_json::Value::Array(items) if items.len() > MAX_ITEMS => {
            Err(format!("{field:?} has {} items: use at most {MAX_ITEMS}", items.len()))
        }
        serde_json::Value::Array(items) => {
            items.iter().try_for_each(|item| check_sizes(field, item))
        }
        serde_json::Value::Object(fields) => {
            fields.iter().try_for_each(|(field, value)| check_sizes(field, value))
        }
        _ => Ok(()),
    }
}

const CALL_OPENER: &str = "the opener of a call";
const CALL_CLOSER: &str = "the closer of a call";
const SECTION_OPENER: &str = "the opener of a section";
const REASONING_CLOSER: &str = "the closer of reasoning";
const SHARED_CLOSER: &str = "a shared closer of reasoning";
const ASSISTANT: &str = "in turns.assistant";
const IGNORED: &str = "in ignored";

/// The meanings that one marker can have at once, as the text around it tells them apart.
const COMPATIBLE: [[&str; 2]; 11] = [
    ["in end_of_turn", "in turns.other"],
    [CALL_OPENER, CALL_CLOSER],
    [CALL_OPENER, SECTION_OPENER],
    [CALL_OPENER, ASSISTANT],
    [CALL_OPENER, IGNORED],
    [CALL_CLOSER, SHARED_CLOSER],
    [CALL_CLOSER, IGNORED],
    [REASONING_CLOSER, SHARED_CLOSER],
    [REASONING_CLOSER, IGNORED],
    [SHARED_CLOSER, IGNORED],
    [ASSISTANT, IGNORED],
];

/// Each marker that counts outside a call, with what it means in a message's words.
fn meanings(declaration: &Declaration) -> Result<Vec<(&String, &'static str)>, String> {
    let mut all = Vec::new();
    for form in &declaration.calls {
        all.extend([(&form.open, CALL_OPENER), (&form.close, CALL_CLOSER)]);
        all.extend(form.body.call_tag().map(|tag| (&tag.close, CALL_CLOSER)));
    }
    for (open, close) in &declaration.sections {
        all.extend([(open, SECTION_OPENER), (close, "the closer of a section")]);
    }
    for (open, close) in &declaration.tool_responses {
        all.extend([(open, "the opener of a tool response"), (close, "the closer of one")]);
    }
    for kind in &declaration.reasoning {
        let closer = if kind.shares_closers { SHARED_CLOSER } else { REASONING_CLOSER };
        all.push((&kind.open, "the opener of reasoning"));
        all.extend(kind.close.iter().map(|close| (close, closer)));
    }
    all.retain(|(marker, _)| !marker.is_empty());
    for (markers, meaning) in [
        (&declaration.end_of_turn, "in end_of_turn"),
        (&declaration.weak_end_of_turn, "in weak_end_of_turn"),
        (&declaration.turns.assistant, ASSISTANT),
        (&declaration.turns.other, "in turns.other"),
        (&declaration.ignored, IGNORED),
    ] {
        require(
            !markers.iter().any(String::is_empty),
            &format!("a marker {meaning} is empty: leave it out"),
        )?;
        all.extend(markers.iter().map(|marker| (marker, meaning)));
    }
    let super::declaration::Turns { before_assistant, before_responses, .. } = &declaration.turns;
    require(
        !before_assistant.iter().chain(before_responses).any(String::is_empty),
        "a marker in turns is empty: leave it out",
    )?;
    Ok(all)
}

fn check_meanings(declaration: &Declaration) -> Result<(), String> {
    let mut all = meanings(declaration)?;
    let heads = declaration.calls.iter().flat_map(|form| &form.head);
    for marker in &declaration.line_markers {
        require(
            all.iter().any(|(known, _)| *known == marker)
                || heads.clone().any(|head| head.contains(marker)),
            &format!("line_markers has {marker:?}, which is none of the format's markers"),
        )?;
    }
    all.sort_unstable();
    all.dedup();
    for alike in all.chunk_by(|one, other| one.0 == other.0) {
        for (index, &(marker, one)) in alike.iter().enumerate() {
            let clashes = |&&(_, other): &&(_, &str)| {
                !COMPATIBLE.contains(&[one, other]) && !COMPATIBLE.contains(&[other, one])
            };
            if let Some((_, other)) = alike[index + 1..].iter().find(clashes) {
                return Err(format!(
                    "{marker:?} is both {one} and {other}: make them differ, or leave one out"
                ));
            }
        }
    }
    Ok(())
}

fn check_form(form: &Form, declaration: &Declaration) -> Result<(), String> {
    for name in form.customary.iter().chain(&form.needs) {
        require(Repairs::named(name).is_some(), &format!("{name:?} is not the name of a repair"))?;
    }
    for marker in [&form.open, &form.tail, &form.close] {
        require(
            !marker.starts_with(char::is_whitespace),
            &format!(
                "{marker:?} starts with white space: take that off. line_markers lists what must \
                 start a line"
            ),
        )?;
    }
    require(
        !form.open.is_empty() || form.close.is_empty() || form.routed || !form.head.is_empty(),
        "a call with a closing marker needs an opening marker too",
    )?;
    let mut names_tool = form.routed || !form.head.is_empty();
    for pattern in &form.head {
        names_tool &= check_pattern(pattern)?;
    }
    if form.routed {
        let message = declaration.message.as_ref();
        require(
            message.is_some_and(|header| {
                !header
                    .attributes
                    .iter()
                    .chain([&header.body, &header.recipient])
                    .any(String::is_empty)
            }),
            "a routed form needs the format's \"message\", with its \"recipient\" and \"body\", \
             and no empty attribute",
        )?;
        require(form.head.is_empty(), "a form has a head or is routed, not both")?;
    }
    if let Body::Tagged(tagged) = &form.body {
        // Otherwise, a text that is cut off in an argument's tag would be a whole call.
        let ends = tagged.call.iter().map(|tag| &tag.close).chain([&form.close]);
        for end in ends.chain(&declaration.end_of_turn).chain(&declaration.turns.other) {
            require(
                end.is_empty() || !tagged.key.open.starts_with(end),
                &format!(
                    "the key's tag starts with {end:?}, which ends a call: change one of them"
                ),
            )?;
        }
    }
    check_body(form, names_tool)
}

/// Checks a pattern of a head, and says whether it has the tool's name.
fn check_pattern(pattern: &str) -> Result<bool, String> {
    let parts = parse_pattern(pattern);
    require(!parts.is_empty(), "a pattern of the head is empty: leave it out")?;
    require(
        !parts.windows(2).any(|pair| matches!(pair, [Part::Field(_), Part::Field(_)])),
        &format!("the head {pattern:?} needs a marker between its fields"),
    )?;
    for part in &parts {
        if let Part::Marker(marker) = part
            && let Some((field, _)) =
                marker.as_str().split_once('{').and_then(|(_, rest)| rest.split_once('}'))
            && field.starts_with(|char: char| char.is_ascii_alphabetic())
        {
            return Err(format!(
                "a head has no field {{{field}}}: use {{name}}, {{id}}, {{server}}, {{name_in_id}} \
                 or {{label}}"
            ));
        }
    }
    Ok(parts.iter().any(|part| matches!(part, Part::Field(Field::Name | Field::NameInId))))
}

fn check_body(form: &Form, names_tool: bool) -> Result<(), String> {
    let needs_name = "the form does not say where the tool's name is: put {name} in its head";
    require(
        !form.open.is_empty()
            || form.routed
            || matches!(form.body, Body::Json(_) | Body::Arguments(_) | Body::Python(_)),
        "raw values could be any text, so their form needs an opening marker",
    )?;
    match &form.body {
        Body::Json(json) => {
            let [name, arguments, id] = json.keys();
            require(name != arguments, "the name and the arguments need different keys")?;
            require(
                json.id_key.is_empty() || (id != name && id != arguments),
                "the id needs a key of its own",
            )
        }
        Body::Arguments(_) => require(names_tool, needs_name),
        Body::Tagged(tagged) => {
            require(names_tool || tagged.call.is_some(), needs_name)?;
            require(tagged.call.is_some() || !form.close.is_empty(), "the form needs a closer")?;
            require(!tagged.key.end.is_empty(), "the key's tag needs an \"end\"")?;
            require(
                tagged
                    .type_markers
                    .iter()
                    .all(|(open, close)| !open.is_empty() && !close.is_empty()),
                "type_markers needs an opening and a closing marker",
            )?;
            tagged.call.iter().chain([&tagged.key]).chain(&tagged.json_tag).try_for_each(check_tag)
        }
        Body::Elements(elements) => {
            require(
                !elements.prefix.is_empty() && !elements.item.is_empty(),
                "elements need a \"prefix\" and an \"item\"",
            )?;
            check_tag(&elements.call)
        }
        Body::Text(text) => {
            require(names_tool || !text.name.is_empty(), "plain text needs the tool's name")?;
            require(!text.key.is_empty(), "plain text needs the name of its argument")
        }
        Body::Calls => require(form.routed, "only a routed form can hold other calls"),
        Body::Python(_) => Ok(()),
    }
}

fn check_tag(tag: &Tag) -> Result<(), String> {
    require(!tag.open.is_empty() && !tag.close.is_empty(), "a tag needs \"open\" and \"close\"")?;
    require(tag.open != tag.close, "a tag's \"open\" and \"close\" must differ")?;
    require(
        tag.attribute.is_empty() || !tag.end.is_empty(),
        "a tag with attributes needs an \"end\"",
    )
}
