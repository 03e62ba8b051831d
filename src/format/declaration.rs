//! A format as plain data. Built-in formats and users' own are written in this one form.
//!
//! A *marker* is a fixed piece of text that means something, such as `<tool_call>`. A *form* is
//! one way to write a call: an opening marker, perhaps a *head* that holds the tool's name, a
//! *body* in one of a few grammars, and a closing marker. An empty string stands for no marker.
//!
//! Users store declarations as JSON, so fields can be added here, but never renamed or removed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The version that declarations are written with.
pub const VERSION: u32 = 1;

/// The name of a format that its user has not named.
pub const UNNAMED: &str = "custom";

/// An opening and a closing marker.
pub type Pair = (String, String);

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares structs whose fields may all be left out of the JSON, and are when they are empty.
macro_rules! sparse_structs {
    ($($(#[$doc:meta])* pub struct $name:ident {
        $($(#[$field_doc:meta])* pub $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {$(
            $(#[$field_doc])*
            #[serde(skip_serializing_if = "is_default")]
            pub $field: $type,
        )*}

        impl $name {
            /// The names of its fields.
            pub const FIELDS: &[&str] = &[$(stringify!($field)),*];
        }
    )*};
}

sparse_structs! {
    /// Everything that a format marks.
    pub struct Declaration {
        /// See [`VERSION`].
        pub version: u32,
        /// What `Parser.format` says.
        pub name: String,
        /// The ways to write a call. Of several with one opener, the first that fits is used.
        pub calls: Vec<Form>,
        /// The markers around a run of calls. If there are any, a call outside them needs the
        /// repair `missing_wrapper`. With no closer, a section lasts until other markup.
        pub sections: Vec<Pair>,
        /// The kinds of reasoning block.
        pub reasoning: Vec<Reasoning>,
        /// The header of each message, where a turn is several messages routed by their headers.
        pub message: Option<Message>,
        /// The markers around a tool's output. Everything between them is data.
        pub tool_responses: Vec<Pair>,
        /// Each of these ends the reply.
        pub end_of_turn: Vec<String>,
        /// Ends of turn that could also be ordinary text, such as `<sep>`. They count only
        /// before another marker, or at the end of the text.
        pub weak_end_of_turn: Vec<String>,
        /// The headers of turns.
        pub turns: Turns,
        /// Markup with no meaning here, such as a wrapper around the content. It is left out.
        pub ignored: Vec<String>,
        /// The same, but only as the first thing in the reply.
        pub ignored_at_start: Vec<String>,
        /// Those of the markers that count only at the start of a line.
        pub line_markers: Vec<String>,
        /// What checkpoints add to every marker, before its closing `>`, `|>` or `｜>`. The
        /// markers also count with no suffix.
        pub suffixes: Vec<String>,
        /// Whether the template puts white space between the content and the markup after it.
        pub pads_calls: bool,
    }

    /// What starts a turn. Where one header begins with another, the longer one counts.
    pub struct Turns {
        /// What comes just before the model's text. In a reply it is ignored.
        pub assistant: Vec<String>,
        /// What starts anyone else's turn. It ends a reply. One that the model itself writes to
        /// stop is in `end_of_turn` too.
        pub other: Vec<String>,
        /// Tokens that start a whole conversation, and may have a system prompt after them.
        pub start: Vec<String>,
        /// Those of `other` that can end a system prompt which has no header of its own.
        pub after_system: Vec<String>,
        /// Those of `end_of_turn` after which the model's next message has no header.
        pub before_assistant: Vec<String>,
        /// Closers of a call after which tools' responses stand in square brackets, with no header.
        pub before_responses: Vec<String>,
        /// What is left of `assistant` in a conversation whose special tokens were stripped.
        pub stripped_assistant: Vec<String>,
        /// What is left of `other` there.
        pub stripped_other: Vec<String>,
    }

    /// A kind of reasoning block.
    pub struct Reasoning {
        /// Opens the block. It is empty if only the prompt or a message's header does that.
        pub open: String,
        /// Each of these closes it.
        pub close: Vec<String>,
        /// Whether the closers close other things too. Otherwise, a closer that comes before any
        /// opener shows that the prompt opened the block.
        pub shares_closers: bool,
        /// Whether the opener of a call closes it as well.
        pub ends_at_call: bool,
    }

    /// A header such as Harmony's: words and tokens in any order, up to the marker `body`.
    /// Reasoning that it starts is closed as the format's first kind of reasoning is.
    pub struct Message {
        /// Comes before the channel's name.
        pub channel: String,
        /// Other tokens that a header can have, each before a word that is passed over.
        pub attributes: Vec<String>,
        /// Comes before the recipient. A message to any recipient not listed below is a call.
        pub recipient: String,
        /// Ends the header.
        pub body: String,
        /// The start of a recipient that is no part of the tool's name.
        pub name_prefix: String,
        /// The channels that calls are sent on. A call on any other counts too, but a name that
        /// ends in one of these, in a header with no channel, shows that `channel` was lost.
        pub call_channels: Vec<String>,
        /// Messages on these channels are reasoning, unless they are calls.
        pub reasoning_channels: Vec<String>,
        /// Messages to these recipients are reasoning.
        pub reasoning_recipients: Vec<String>,
        /// These recipients count as none.
        pub content_recipients: Vec<String>,
        /// Recipients whose message is plain text, each with the argument that it is given as.
        pub text_recipients: BTreeMap<String, String>,
    }

    /// One way to write a call.
    pub struct Form {
        /// The opening marker. With none, the call must start the reply.
        pub open: String,
        /// Whether the opener could be ordinary text, and so counts only where a call follows.
        pub tentative: bool,
        /// Patterns for what stands between the opener and the body; the first that fits is used.
        /// A pattern is markers and the fields `{name}`, `{id}` and `{server}`. White space
        /// around a marker is free. `{name_in_id}` is an id of the form `functions.NAME:INDEX`,
        /// and `{label}` a word that is passed over.
        pub head: Vec<String>,
        /// Whether the head is the format's message header, which `open` is a part of.
        pub routed: bool,
        /// The grammar of the body.
        pub body: Body,
        /// A marker between the body and the closer.
        pub tail: String,
        /// The closing marker.
        pub close: String,
        /// The names of deviations that are the norm here, and so need no repair.
        pub customary: Vec<String>,
        /// The names of repairs that this form is in itself.
        pub needs: Vec<String>,
    }

    /// A JSON object that holds the name and the arguments. A list of them is `several_calls`.
    pub struct Json {
        /// The key of the name, if it is not `name`.
        pub name_key: String,
        /// The key of the arguments, if it is not `arguments`.
        pub arguments_key: String,
        /// The key of the call's id, if it is not `id`.
        pub id_key: String,
        /// Whether the object is `{NAME: ARGUMENTS}` instead.
        pub name_is_key: bool,
    }

    /// The arguments as one object, after a head that has the name.
    pub struct Arguments {
        /// A token that strings stand between, unescaped. Keys then need no quotes.
        pub quote: String,
        /// The argument that a body is given as if it is plain text. Otherwise that is a fault.
        pub text_key: String,
    }

    /// A tag for each argument, with its value as raw text. In place of those tags, a JSON object
    /// is the repair `json_body`.
    pub struct Tagged {
        /// The tag that names the tool, unless the head does. The form's `open` may be its start.
        pub call: Option<Tag>,
        /// A marker that may follow that tag.
        pub after_name: String,
        /// The tag that names an argument.
        pub key: Tag,
        /// Markers that may follow that tag, around the name of the value's type.
        pub type_markers: Option<Pair>,
        /// Comes just before the value.
        pub value_open: String,
        /// A tag that holds all the arguments as a JSON object, and needs no repair.
        pub json_tag: Option<Tag>,
        /// Whether the template puts a newline on each side of a value.
        pub pads_values: bool,
        /// Whether attributes escape characters as XML's entities.
        pub entities: bool,
        /// Whether a value may be wrapped in `<![CDATA[` and `]]>`.
        pub cdata: bool,
    }

    /// A tag that carries a name: `open`, the name or attributes, `end`, the contents, `close`.
    pub struct Tag {
        /// Starts the opening tag.
        pub open: String,
        /// The attribute that holds the name. With none, the name follows `open` directly.
        pub attribute: String,
        /// Ends the opening tag.
        pub end: String,
        /// The closing tag.
        pub close: String,
    }

    /// An element for each argument, named after its key. Objects and lists are nested elements.
    pub struct Elements {
        /// The tag that names the tool. The form's `open` may be its start.
        pub call: Tag,
        /// Comes before the `<` of every element's opening and closing tag.
        pub prefix: String,
        /// The name of the elements that are a list's items.
        pub item: String,
    }

    /// `name(key=value)`. Without brackets around them, calls are `missing_wrapper`.
    pub struct Python {
        /// The start of a function's name that is no part of the tool's, if it is there.
        pub name_prefix: String,
        /// The same at its end.
        pub name_suffix: String,
        /// A function that a call may be the one argument of, such as `print`.
        pub wrapper: String,
    }

    /// Plain text, as the one argument of a fixed tool. With no closer, it lasts to the reply's
    /// end.
    pub struct Plain {
        /// The tool.
        pub name: String,
        /// The argument.
        pub key: String,
    }
}

/// The grammar of a call's body.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "grammar", rename_all = "snake_case")]
pub enum Body {
    /// See [`Json`].
    Json(Json),
    /// See [`Arguments`].
    Arguments(Arguments),
    /// See [`Tagged`].
    Tagged(Box<Tagged>),
    /// See [`Elements`].
    Elements(Elements),
    /// See [`Python`].
    Python(Python),
    /// See [`Plain`].
    Text(Plain),
    /// For a routed form: a message to a tool holds calls in the format's other forms.
    Calls,
}

impl Default for Body {
    fn default() -> Self {
        Self::Json(Json::default())
    }
}

impl Body {
    /// The tag that names the tool, in the grammars that have one.
    pub fn call_tag(&self) -> Option<&Tag> {
        match self {
            Self::Tagged(tagged) => tagged.call.as_ref(),
            Self::Elements(elements) => Some(&elements.call),
            _ => None,
        }
    }
}

impl Form {
    /// The tag that names the tool, if the opener is its start, or that and its first attribute.
    pub fn opening_tag(&self) -> Option<&Tag> {
        self.body.call_tag().filter(|tag| {
            self.open.strip_prefix(&tag.open).is_some_and(|rest| {
                rest.is_empty() || !tag.attribute.is_empty() && rest.starts_with(' ')
            })
        })
    }
}

impl Json {
    /// The keys of the name, the arguments and the id.
    pub fn keys(&self) -> [&str; 3] {
        [(&self.name_key, "name"), (&self.arguments_key, "arguments"), (&self.id_key, "id")]
            .map(|(key, usual)| if key.is_empty() { usual } else { key })
    }
}

impl Declaration {
    /// A message about one of the forms, which says which if there are several.
    pub fn about_form(&self, index: usize, message: &str) -> String {
        if self.calls.len() == 1 { message.into() } else { format!("calls[{index}]: {message}") }
    }

    /// Runs `visit` on every marker, but for those in the patterns of heads.
    pub(super) fn for_each_marker(&mut self, visit: &mut dyn FnMut(&mut String)) {
        let mut tags = Vec::new();
        for form in &mut self.calls {
            [&mut form.open, &mut form.tail, &mut form.close].into_iter().for_each(&mut *visit);
            match &mut form.body {
                Body::Tagged(tagged) => {
                    let Tagged {
                        call, key, json_tag, after_name, value_open, type_markers, ..
                    } = &mut **tagged;
                    tags.extend(call.iter_mut().chain([key]).chain(json_tag));
                    let types = type_markers.iter_mut().flat_map(|(open, close)| [open, close]);
                    types.chain([after_name, value_open]).for_each(&mut *visit);
                }
                Body::Elements(elements) => tags.push(&mut elements.call),
                Body::Arguments(arguments) => visit(&mut arguments.quote),
                _ => {}
            }
        }
        let tags = tags.into_iter().flat_map(|tag| [&mut tag.open, &mut tag.end, &mut tag.close]);
        let pairs = self.sections.iter_mut().chain(&mut self.tool_responses);
        let reasoning = self
            .reasoning
            .iter_mut()
            .flat_map(|kind| kind.close.iter_mut().chain([&mut kind.open]));
        let Turns { assistant, other, start, before_assistant, before_responses, .. } =
            &mut self.turns;
        let lists = [
            &mut self.end_of_turn,
            &mut self.weak_end_of_turn,
            &mut self.ignored,
            &mut self.ignored_at_start,
            &mut self.line_markers,
            assistant,
            other,
            start,
            before_assistant,
            before_responses,
        ];
        tags.chain(pairs.flat_map(|(open, close)| [open, close]))
            .chain(reasoning)
            .chain(lists.into_iter().flatten())
            .for_each(visit);
    }
}
