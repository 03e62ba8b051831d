//! Reads one of BFCL's answers, and as much of the tools as its checker looks at.

use super::schemas::{Obstacle, Parameter};
use super::values::{Kind, Schema, allows_omission};
use crate::score::keys::Keys;
use crate::score::python_equality::as_key;
use crate::score::shorten::shorten;
use crate::score::truth::Expected;
use crate::score::wildcard;
use crate::score::{BadTruth, Truth};
use crate::tape::{Spacing, Token, Value};
use crate::text::Text;

/// A key of a tool's description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the key of its name")]
pub enum Field {
    Function,
    Name,
    Parameters,
    Properties,
    Required,
    Type,
    Items,
}

impl Field {
    /// The keys, in order of declaration.
    pub const KEYS: [&str; 7] =
        ["function", "name", "parameters", "properties", "required", "type", "items"];
}

/// JSON-like data that is read where it lies. Most of a list of tools is never looked at, so
/// copying it to a tape would cost more than all the rest of scoring.
pub trait Data: Sized {
    /// The value under a key of a map, unless it is `null`.
    fn field(&self, field: Field) -> Option<Self>;
    /// The text of a string.
    fn as_text(&self) -> Option<Text<'_>>;
    /// The items of a list.
    fn as_items(&self) -> Option<impl Iterator<Item = Self>>;
    /// The keys and values of a map, but for those that are `null`.
    fn as_members(&self) -> Option<impl Iterator<Item = (Self, Self)>>;
}

impl Data for Value<'_> {
    fn field(&self, field: Field) -> Option<Self> {
        self.get(Field::KEYS[field as usize]).filter(|value| !value.is_null())
    }

    fn as_text(&self) -> Option<Text<'_>> {
        self.text()
    }

    fn as_items(&self) -> Option<impl Iterator<Item = Self>> {
        self.items()
    }

    fn as_members(&self) -> Option<impl Iterator<Item = (Self, Self)>> {
        Some(self.members()?.filter(|(_, value)| !value.is_null()))
    }
}

#[cold]
fn misshapen(place: &str, value: Value) -> BadTruth {
    BadTruth(format!(
        "{place} is {}, but the preset bfcl takes BFCL's own ground truth: \
         [{{tool: {{parameter: [acceptable values]}}}}], [] for irrelevance or ANY for relevance",
        shorten(value.to_json(Spacing::Spaced))
    ))
}

impl Truth {
    /// Expects the answer on its tape. Of `tools`, only those that the answer names are read.
    pub(in crate::score) fn read_bfcl<D: Data>(
        &mut self,
        underscores: bool,
        tools: Option<&D>,
    ) -> Result<(), BadTruth> {
        self.is_any = wildcard::is_any(self.answer());
        if self.is_any { Ok(()) } else { read(self, tools, underscores) }
    }
}

fn read<D: Data>(truth: &mut Truth, tools: Option<&D>, underscores: bool) -> Result<(), BadTruth> {
    let answer = truth.tape.value(0, "".into());
    let calls = answer.items().ok_or_else(|| misshapen("expected", answer))?;
    BadTruth::check_count(calls.len())?;
    if wildcard::is_inside(answer) {
        return Err(BadTruth::wildcard_in_preset());
    }
    for (at, call) in calls.enumerate() {
        truth.calls.push(read_call(at, call)?);
    }
    for at in 0..truth.len() {
        let start = truth.schemas.parameters.len();
        let obstacle = match find_tool(truth, at, tools)? {
            Some(tool) => read_tool(truth, at, &tool),
            None => Some(Obstacle::Unusable("the tools lack this one, so BFCL's checker raises")),
        };
        truth.schemas.calls.push((start..truth.schemas.parameters.len(), obstacle));
        if underscores {
            let mut name = truth.name(at).to_utf8().into_owned();
            name.iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = b'_');
            truth.calls[at].name = truth.tape.push_text(Text::Utf8(&name));
        }
    }
    Ok(())
}

fn read_call(at: usize, call: Value) -> Result<Expected, BadTruth> {
    let bad = || misshapen(&format!("expected[{at}]"), call);
    let mut members = call.as_members().ok_or_else(bad)?;
    let (Some((name, arguments)), None) = (members.next(), members.next()) else {
        return Err(bad());
    };
    name.text().ok_or_else(bad)?;
    if !arguments.as_members().ok_or_else(bad)?.all(|(_, values)| values.items().is_some()) {
        return Err(bad());
    }
    Ok(Expected { name: name.index(), arguments: Some(arguments.index()) })
}

/// The first tool with the name of an expected call. In the simple categories, which have one tool
/// and one call, the original goes by the tool's name even if the answer has another.
fn find_tool<D: Data>(
    truth: &mut Truth,
    at: usize,
    tools: Option<&D>,
) -> Result<Option<D>, BadTruth> {
    let (mut count, mut last) = (0, None);
    for tool in tools.and_then(Data::as_items).into_iter().flatten() {
        let (name, tool) = match tool.field(Field::Name) {
            None => {
                tool.field(Field::Function).map_or((None, tool), |it| (it.field(Field::Name), it))
            }
            name => (name, tool),
        };
        let Some(name) = name.filter(|name| name.as_text().is_some()) else {
            return Err(BadTruth(format!(
                "tools[{count}] has no \"name\": the preset bfcl takes BFCL's own tools, each with \
                 \"name\" and \"parameters\""
            )));
        };
        if name.as_text() == Some(truth.name(at)) {
            return Ok(Some(tool));
        }
        (count, last) = (count + 1, Some((name, tool)));
    }
    let Some((name, tool)) = last else {
        return Err(BadTruth("the preset bfcl reads the tools' types: pass the tools too".into()));
    };
    let Some(name) = name.as_text().filter(|_| count == 1 && truth.len() == 1) else {
        return Ok(None);
    };
    truth.calls[at].name = truth.tape.push_text(name);
    Ok(Some(tool))
}

/// Adds the parameters of an expected call.
fn read_tool<D: Data>(truth: &mut Truth, at: usize, tool: &D) -> Option<Obstacle> {
    let schema = tool.field(Field::Parameters);
    let [properties, required] =
        [Field::Properties, Field::Required].map(|field| schema.as_ref()?.field(field));
    let (Some(properties), Some(required)) = (
        properties.as_ref().and_then(Data::as_members),
        required.as_ref().and_then(Data::as_items),
    ) else {
        return Some(Obstacle::Unusable(
            "the tool's parameters lack \"properties\" or \"required\", so BFCL's checker raises",
        ));
    };
    let answer = truth.calls[at].arguments.map(|index| truth.tape.value(index, "".into()));
    let start = truth.schemas.parameters.len();
    let mut rest = answer.map_or_default(|map| &map.tokens()[1..]);
    while let [_, values, ..] = rest {
        let (items, after) = rest[2..].split_at(values.length() - 1);
        let is_needed = matches!(values, Token::List(..)) && !allows_omission(items);
        truth.schemas.parameters.push(Parameter { is_needed, ..Parameter::default() });
        rest = after;
    }
    let parameters = &mut truth.schemas.parameters[start..];
    let mut answer_keys = Keys::new(answer, as_key);
    for (key, property) in properties {
        if let Some(at) = position(&mut answer_keys, &key) {
            (parameters[at].is_declared, parameters[at].schema) = (true, read_schema(&property));
        }
    }
    for key in required {
        let Some(at) = position(&mut answer_keys, &key) else {
            return Some(Obstacle::Unanswered(
                truth.tape.push_text(key.as_text().unwrap_or("".into())),
            ));
        };
        (parameters[at].is_required, parameters[at].is_needed) = (true, true);
    }
    None
}

/// Which of the answer's parameters `key` names.
#[inline(always)]
fn position<D: Data>(answer: &mut Keys, key: &D) -> Option<usize> {
    answer.find_text(key.as_text()?).filter(|(_, values)| !values.is_null()).map(|(at, _)| at)
}

fn read_schema<D: Data>(property: &D) -> Option<Schema> {
    let kind_of = |schema: &D| schema.field(Field::Type)?.as_text()?.with_utf8(Kind::named);
    let kind = kind_of(property)?;
    let items =
        if kind == Kind::List { Some(kind_of(&property.field(Field::Items)?)?) } else { None };
    Some(Schema { kind, items })
}
