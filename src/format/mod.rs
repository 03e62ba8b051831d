//! Formats as data: which markers a model writes, and which grammar reads what is between them.

pub mod declaration;
mod layout;
mod names;
mod table;

pub use layout::{CallTags, Layout, Marker, Role};
pub use names::{for_model, named};
pub use table::{AUTO, FORMATS, HERMES, JSON, LLAMA3_JSON};

use crate::repair::Repairs;
use crate::value::lenient::Dialect;

/// One row of the table of formats.
#[derive(Debug)]
pub struct Format {
    /// The public name.
    pub name: &'static str,
    /// What vLLM and SGLang call it.
    pub aliases: &'static [&'static str],
    /// Parts of the names of models that write it, in lower case. The longest match wins.
    pub models: &'static [&'static str],
    /// The ways in which it writes a call. Of several with one opener, the first that fits is used.
    pub frames: &'static [Frame],
    /// The markers around a run of calls, if it has any.
    pub sections: &'static [(&'static str, &'static str)],
    /// The markers around reasoning.
    pub reasoning: &'static [Reasoning],
    /// Tokens that end or start a turn, or are otherwise markup with no meaning here.
    pub turn_tokens: &'static [&'static str],
    /// Whether the template puts white space between the content and the calls.
    pub pads_calls: bool,
}

/// The markers of a reasoning block.
#[derive(Debug)]
pub struct Reasoning {
    /// Opens the block.
    pub open: &'static str,
    /// Each of these closes it.
    pub close: &'static [&'static str],
    /// Whether the closers close nothing else, so that one implies an opener in the prompt.
    pub close_implies_open: bool,
}

/// One way to write a call.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// The opening marker. If empty, the call starts the reply, unmarked.
    pub open: &'static str,
    /// The closing marker, or empty.
    pub close: &'static str,
    /// What stands between them.
    pub grammar: Grammar,
    /// Deviations that are the norm here, and so need no repair.
    pub customs: Repairs,
    /// Repairs that this frame is in itself.
    pub needs: Repairs,
}

/// The syntax of a call.
#[derive(Clone, Copy, Debug)]
pub enum Grammar {
    /// One JSON object that holds the name and the arguments.
    Object,
    /// A name in a header, then the arguments as one object.
    Header(&'static Header),
    /// Tagged keys with raw values.
    Tagged(&'static Tagged),
    /// `name(key=value)`.
    Python,
    /// A Harmony message, whose header says whether it is a call.
    Harmony,
}

/// The markers of [`Grammar::Header`].
#[derive(Debug)]
pub struct Header {
    /// Comes before the name.
    pub prefix: &'static str,
    /// Comes between the name and the arguments.
    pub separator: &'static str,
    /// Where the call's id is.
    pub id: CallId,
    /// The notation of the arguments.
    pub dialect: Dialect,
}

/// Where a header has the call's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallId {
    /// It has none.
    Absent,
    /// After the name and this marker, if at all.
    After(&'static str),
    /// In place of the name, as `functions.NAME:INDEX`.
    HoldsName,
}

/// The markers of [`Grammar::Tagged`].
#[derive(Debug)]
pub struct Tagged {
    /// The tag that names the tool.
    pub call: Tag,
    /// The tag that names an argument.
    pub key: Tag,
    /// Comes between that tag and the value, or is empty.
    pub value_open: &'static str,
    /// Whether the template puts a newline on each side of a value.
    pub pads_values: bool,
    /// Whether attributes escape `&` and `"` as entities.
    pub escapes_attributes: bool,
}

/// A tag that carries a name: `open`, the name or attributes, `end`, the contents, `close`.
#[derive(Debug)]
pub struct Tag {
    /// Starts the opening tag.
    pub open: &'static str,
    /// The attribute that holds the name. If empty, the name follows `open` directly.
    pub attribute: &'static str,
    /// Ends the opening tag, or is empty.
    pub end: &'static str,
    /// The closing tag.
    pub close: &'static str,
}

impl Format {
    /// Whether values are raw text that the tools' schemas give types to.
    pub fn uses_schemas(&self) -> bool {
        self.members()
            .flat_map(|format| format.frames)
            .any(|frame| matches!(frame.grammar, Grammar::Tagged(_)))
    }

    /// The formats that this one reads: all of them for `auto`, and otherwise itself.
    pub fn members(&self) -> impl Iterator<Item = &'static Self> {
        FORMATS
            .iter()
            .copied()
            .filter(move |format| self.name == AUTO.name || self.name == format.name)
    }
}
