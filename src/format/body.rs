//! The compiled bodies: for each grammar, the markers that it reads.

use super::declaration::{self, Declaration};
use crate::text::{Marker, MarkerSet};

/// See [`declaration::Body`].
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "JSON is the usual body, and a box is one more load")]
pub enum Body {
    /// A JSON object with the name and the arguments.
    Json(JsonBody),
    /// The arguments as one object.
    Arguments(ArgumentsBody),
    /// Tagged keys with raw values.
    Tagged(Box<TaggedBody>),
    /// Nested elements.
    Elements(Box<ElementsBody>),
    /// A Python call.
    Python(declaration::Python),
    /// Plain text.
    Text(declaration::Plain),
    /// Calls in other forms.
    Calls,
}

/// See [`declaration::Json`].
#[derive(Debug)]
pub struct JsonBody {
    /// The key of the name.
    pub name_key: Marker,
    /// The key of the arguments.
    pub arguments_key: Marker,
    /// What models write in its place: `parameters`, or else `arguments`.
    pub other_arguments_key: Marker,
    /// The key of the id.
    pub id_key: Marker,
    /// Those with their quotes and colon: in double quotes, and in single ones.
    pub quoted_keys: [[Marker; 4]; 2],
    /// Whether the object is `{NAME: ARGUMENTS}` instead.
    pub name_is_key: bool,
}

/// See [`declaration::Arguments`].
#[derive(Debug)]
pub struct ArgumentsBody {
    /// The token that strings stand between.
    pub quote: Marker,
    /// That token and its pieces, each with how many characters it lacks.
    pub quote_pieces: MarkerSet<usize>,
    /// The two shortest pieces. Every other has one of them in it.
    pub quote_ends: MarkerSet<usize>,
    /// The argument that plain text is given as.
    pub text_key: String,
}

/// See [`declaration::Tag`].
#[derive(Debug)]
pub struct Tag {
    /// Starts the opening tag.
    pub open: Marker,
    /// The attribute that holds the name.
    pub attribute: Marker,
    /// Ends the opening tag.
    pub end: Marker,
    /// The closing tag.
    pub close: Marker,
}

/// See [`declaration::Tagged`].
#[derive(Debug)]
pub struct TaggedBody {
    /// The tag that names the tool.
    pub call: Option<Tag>,
    /// A marker that may follow it.
    pub after_name: Marker,
    /// The tag that names an argument.
    pub key: Tag,
    /// The markers around a value's type.
    pub type_markers: (Marker, Marker),
    /// Comes just before the value.
    pub value_open: Marker,
    /// A tag that holds the arguments as JSON.
    pub json_tag: Option<Tag>,
    /// Whether the template puts a newline on each side of a value.
    pub pads_values: bool,
    /// Whether attributes escape characters as entities.
    pub entities: bool,
    /// The end of a CDATA section, if values can be those.
    pub cdata_end: Marker,
    /// All the markup that must not be taken for a value's text.
    pub markup: MarkerSet<Markup>,
}

/// The three things that nest in a tagged call, from the inside out.
const VALUE: usize = 0;
const CALL: usize = 1;
const WRAPPER: usize = 2;

/// What a marker in a raw value is. The number is its level: 0 for a value, 1 for a call and 2
/// for what wraps calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markup {
    /// Starts the tag that names an argument.
    Key,
    /// Starts the tag that names a tool.
    Call,
    /// Starts an XML tag that has the same closer as this level.
    Element(usize),
    /// Opens this level.
    Open(usize),
    /// Closes it.
    Close(usize),
    /// Ends the turn.
    End,
    /// Neither opens nor closes anything.
    Token,
    /// Starts any other closing tag.
    OtherCloser,
}

/// See [`declaration::Elements`].
#[derive(Debug)]
pub struct ElementsBody {
    /// The tag that names the tool.
    pub call: Tag,
    /// Comes before every element's tags.
    pub prefix: Marker,
    /// The name of a list's items.
    pub item: String,
}

impl Tag {
    fn new(tag: &declaration::Tag) -> Self {
        let [open, attribute, end, close] =
            [&tag.open, &tag.attribute, &tag.end, &tag.close].map(|text| Marker::new(text));
        Self { open, attribute, end, close }
    }
}

impl JsonBody {
    fn new(json: &declaration::Json) -> Self {
        let [name_key, arguments_key, id_key] = json.keys().map(Marker::new);
        let other = if json.arguments_key == "parameters" { "arguments" } else { "parameters" };
        let keys = [name_key.as_str(), arguments_key.as_str(), other, id_key.as_str()];
        let quoted = |quote| keys.map(|key| Marker::new(&format!("{quote}{key}{quote}:")));
        Self {
            quoted_keys: ['"', '\''].map(quoted),
            name_key,
            arguments_key,
            other_arguments_key: Marker::new(other),
            id_key,
            name_is_key: json.name_is_key,
        }
    }
}

impl TaggedBody {
    fn new(tagged: &declaration::Tagged, form: &declaration::Form, member: &Declaration) -> Self {
        let mut markup = vec![
            (tagged.key.close.clone(), Markup::Close(VALUE)),
            (tagged.key.open.clone(), Markup::Key),
            (tagged.value_open.clone(), Markup::Open(VALUE)),
        ];
        if let Some(call) = &tagged.call {
            markup.extend([
                (call.open.clone(), Markup::Call),
                (call.close.clone(), Markup::Close(CALL)),
            ]);
        }
        let wrappers = member.calls.iter().map(|form| (&form.open, &form.close));
        for (open, close) in
            wrappers.chain(member.sections.iter().map(|(open, close)| (open, close)))
        {
            let level = if tagged.call.is_none() && *close == form.close { CALL } else { WRAPPER };
            if !close.is_empty() {
                markup.extend([
                    (open.clone(), Markup::Open(level)),
                    (close.clone(), Markup::Close(level)),
                ]);
            }
        }
        for (level, tag) in [(VALUE, Some(&tagged.key)), (CALL, tagged.call.as_ref())] {
            let Some(tag) = tag else { continue };
            if let Some(name) = tag.close.strip_prefix("</").and_then(|rest| rest.strip_suffix('>'))
            {
                markup.push((format!("<{name}"), Markup::Element(level)));
            }
            if tag.end.len() > 1 {
                markup.push((tag.end.clone(), Markup::Token));
            }
        }
        let ends = member.end_of_turn.iter().chain(&member.turns.other);
        let is_token =
            |end: &&String| !member.line_markers.contains(end) && !end.starts_with(['\r', '\n']);
        markup.extend(ends.filter(is_token).map(|end| (end.clone(), Markup::End)));
        markup.push((tagged.after_name.clone(), Markup::Token));
        markup
            .extend(tagged.key.close.starts_with("</").then(|| ("</".into(), Markup::OtherCloser)));

        let markup = markup.into_iter().map(|(text, kind)| (Marker::new(&text), kind)).collect();
        let (type_open, type_close) = tagged.type_markers.clone().unwrap_or_default();
        Self {
            call: tagged.call.as_ref().map(Tag::new),
            after_name: Marker::new(&tagged.after_name),
            key: Tag::new(&tagged.key),
            type_markers: (Marker::new(&type_open), Marker::new(&type_close)),
            value_open: Marker::new(&tagged.value_open),
            json_tag: tagged.json_tag.as_ref().map(Tag::new),
            pads_values: tagged.pads_values,
            entities: tagged.entities,
            cdata_end: Marker::new(if tagged.cdata { "]]>" } else { "" }),
            markup: MarkerSet::new(markup, |kind| {
                !matches!(kind, Markup::End | Markup::Element(_))
            }),
        }
    }
}

/// Fewer characters of a token than this could be anything.
const SHORTEST_PIECE: usize = 3;

/// Each start and end of `token` that has up to `longest` characters, with how many it lacks.
fn pieces(token: &str, longest: usize) -> MarkerSet<usize> {
    let chars: Vec<_> = token.chars().collect();
    let of_length = |length| {
        let lost = chars.len() - length;
        [&chars[lost..], &chars[..length]]
            .map(|piece| (Marker::new(&String::from_iter(piece)), lost))
    };
    MarkerSet::new(
        (SHORTEST_PIECE..=longest.min(chars.len())).flat_map(of_length).collect(),
        |_| false,
    )
}

impl Body {
    pub(super) fn new(form: &declaration::Form, member: &Declaration) -> Self {
        match &form.body {
            declaration::Body::Json(json) => Self::Json(JsonBody::new(json)),
            declaration::Body::Arguments(arguments) => Self::Arguments(ArgumentsBody {
                quote: Marker::new(&arguments.quote),
                quote_pieces: pieces(&arguments.quote, usize::MAX),
                quote_ends: pieces(&arguments.quote, SHORTEST_PIECE),
                text_key: arguments.text_key.clone(),
            }),
            declaration::Body::Tagged(tagged) => {
                Self::Tagged(Box::new(TaggedBody::new(tagged, form, member)))
            }
            declaration::Body::Elements(elements) => Self::Elements(Box::new(ElementsBody {
                call: Tag::new(&elements.call),
                prefix: Marker::new(&elements.prefix),
                item: elements.item.clone(),
            })),
            declaration::Body::Python(python) => Self::Python(python.clone()),
            declaration::Body::Text(text) => Self::Text(text.clone()),
            declaration::Body::Calls => Self::Calls,
        }
    }

    /// The tag that names the tool, in the grammars that have one.
    pub fn call_tag(&self) -> Option<&Tag> {
        match self {
            Self::Tagged(tagged) => tagged.call.as_ref(),
            Self::Elements(elements) => Some(&elements.call),
            _ => None,
        }
    }

    /// Whether its values are raw text, with no quotes or brackets to show where they end.
    pub fn is_raw(&self) -> bool {
        matches!(self, Self::Tagged(_) | Self::Elements(_) | Self::Text(_))
    }

    /// Whether each of its arguments has a tag.
    pub fn has_tagged_values(&self) -> bool {
        matches!(self, Self::Tagged(_) | Self::Elements(_))
    }

    /// Whether one opener can start a list of such bodies.
    #[inline]
    pub fn comes_in_lists(&self) -> bool {
        matches!(self, Self::Json(_) | Self::Python(_))
    }

    /// The token that its strings stand between, if it has one.
    pub fn quote(&self) -> Option<&Marker> {
        match self {
            Self::Arguments(body) if !body.quote.is_empty() => Some(&body.quote),
            _ => None,
        }
    }

    pub(super) fn inner_markers(&self) -> Vec<&Marker> {
        match self {
            Self::Tagged(tagged) => {
                let TaggedBody { key, value_open, after_name, .. } = &**tagged;
                let mut markers = vec![&key.open, &key.close, value_open, after_name];
                markers.extend((!value_open.is_empty()).then_some(&key.end));
                markers
            }
            Self::Elements(elements) => vec![&elements.prefix],
            _ => Vec::from_iter(self.quote()),
        }
    }
}
