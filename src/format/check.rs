//! Finds what is wrong with a declaration. Each message says what to change.

use super::declaration::{Body, Declaration, Form, Tag};
use super::form::{Field, Part, parse_pattern};
use crate::repair::Repairs;

/// The most bytes in a marker, and the most forms or kinds of reasoning in a declaration.
const MAX_MARKER: usize = 256;
const MAX_ITEMS: usize = 64;

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// Fails if `declaration` cannot work.
pub(super) fn check(declaration: &Declaration) -> Result<(), String> {
    let Declaration { calls, reasoning, sections, suffixes, .. } = declaration;
    require(!calls.is_empty(), "a format needs at least one way to write a call")?;
    let variants = 1 + suffixes.len();
    require(
        calls.len().max(reasoning.len()) * variants <= MAX_ITEMS,
        &format!("a format has at most {MAX_ITEMS} forms, and as many kinds of reasoning"),
    )?;
    for (index, form) in calls.iter().enumerate() {
        check_form(form, declaration).map_err(|problem| match calls.len() {
            1 => problem,
            _ => format!("calls[{index}]: {problem}"),
        })?;
    }
    for kind in reasoning {
        require(
            kind.close.iter().all(|close| !close.is_empty())
                && (!kind.close.is_empty() || kind.ends_at_call),
            "reasoning needs a closing marker",
        )?;
        for marker in kind.close.iter().chain([&kind.open]).filter(|marker| !marker.is_empty()) {
            require(
                calls.iter().all(|form| form.open != *marker),
                &format!("{marker:?} cannot mark both reasoning and calls: change one of them"),
            )?;
        }
    }
    require(
        sections.iter().all(|(open, _)| !open.is_empty()),
        "a section needs an opening marker",
    )?;
    let mut responses = declaration.tool_responses.iter();
    require(
        responses.all(|(open, close)| !open.is_empty() && !close.is_empty()),
        "a tool response needs an opening and a closing marker",
    )?;
    let mut markers = declaration.clone();
    let mut problem = Ok(());
    markers.for_each_marker(&mut |marker| {
        if marker.len() > MAX_MARKER {
            problem = Err(format!("a marker has at most {MAX_MARKER} bytes"));
        } else if !marker.is_empty() && marker.trim().is_empty() {
            problem = Err(format!("the marker {marker:?} is only white space: give it some text"));
        }
    });
    problem
}

fn check_form(form: &Form, declaration: &Declaration) -> Result<(), String> {
    for name in form.customary.iter().chain(&form.needs) {
        require(Repairs::named(name).is_some(), &format!("{name:?} is not the name of a repair"))?;
    }
    let mut names_tool = form.routed || !form.head.is_empty();
    for pattern in &form.head {
        let has_name = |part: &Part| matches!(part, Part::Field(Field::Name | Field::NameInId));
        names_tool &= parse_pattern(pattern).iter().any(has_name);
    }
    if form.routed {
        let message = declaration.message.as_ref();
        require(
            message.is_some_and(|header| !header.body.is_empty() && !header.recipient.is_empty()),
            "a routed form needs the format's \"message\", with its \"recipient\" and \"body\"",
        )?;
        require(form.head.is_empty(), "a form has a head or is routed, not both")?;
    }
    let needs_name = "the form does not say where the tool's name is: put {name} in its head";
    match &form.body {
        Body::Json(json) => {
            let keys = [(&json.name_key, "name"), (&json.arguments_key, "arguments")];
            let [name, arguments] =
                keys.map(|(key, usual)| if key.is_empty() { usual } else { key });
            require(name != arguments, "the name and the arguments need different keys")
        }
        Body::Arguments(_) => require(names_tool, needs_name),
        Body::Tagged(tagged) => {
            require(names_tool || tagged.call.is_some(), needs_name)?;
            require(tagged.call.is_some() || !form.close.is_empty(), "the form needs a closer")?;
            require(!tagged.key.end.is_empty(), "the key's tag needs an \"end\"")?;
            tagged.call.iter().chain([&tagged.key]).chain(&tagged.json_tag).try_for_each(check_tag)
        }
        Body::Elements(elements) => {
            require(!elements.prefix.is_empty(), "elements need a \"prefix\"")?;
            check_tag(&elements.call)
        }
        Body::Text(text) => {
            require(!form.open.is_empty(), "plain text needs an opening marker")?;
            require(names_tool || !text.name.is_empty(), "plain text needs the tool's name")?;
            require(!text.key.is_empty(), "plain text needs the name of its argument")
        }
        Body::Calls => require(form.routed, "only a routed form can hold other calls"),
        Body::Python(_) => Ok(()),
    }
}

fn check_tag(tag: &Tag) -> Result<(), String> {
    require(!tag.open.is_empty() && !tag.close.is_empty(), "a tag needs \"open\" and \"close\"")?;
    require(
        tag.attribute.is_empty() || !tag.end.is_empty(),
        "a tag with attributes needs an \"end\"",
    )
}
