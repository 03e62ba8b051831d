//! A compiled *form*, which is one way to write a call, and its *head*, which holds the name.

use super::body::Body;
use super::declaration::{self, Declaration};
use crate::repair::Repairs;
use crate::text::Marker;

/// One way to write a call.
#[derive(Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Form {
    /// The opening marker.
    pub open: Marker,
    /// What follows it.
    pub head: Head,
    /// What follows that.
    pub body: Body,
    /// A marker between the body and the closer.
    pub tail: Marker,
    /// The closing marker.
    pub close: Marker,
    /// Deviations that are the norm here, and so need no repair.
    pub customary: Repairs,
    /// Repairs that this form is in itself.
    pub needs: Repairs,
    /// Whether its opener counts only where a call follows.
    pub is_tentative: bool,
    /// Whether the opener is the start of the head or the body, which therefore reads it.
    pub leaves_opener: bool,
    /// Whether it is just a JSON object between two markers that always count.
    pub is_plain_json: bool,
    /// Whether it belongs in a section.
    pub needs_section: bool,
    /// Whether no earlier form has the same opener.
    pub is_first_with_opener: bool,
    /// The next form with the same opener.
    pub next_with_opener: Option<usize>,
    /// Which of the format's members declares it.
    pub owner: usize,
}

/// What stands between the opener and the body.
#[derive(Debug)]
pub enum Head {
    /// Nothing.
    None,
    /// One of these patterns.
    Patterns(Vec<Vec<Part>>),
    /// A message's header.
    Message(Box<MessageHead>),
}

/// A part of a head's pattern.
#[derive(Debug, PartialEq)]
pub enum Part {
    /// Fixed text.
    Marker(Marker),
    /// Text that the model chooses.
    Field(Field),
}

/// What a field of a head holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// The tool's name.
    Name,
    /// The call's id.
    Id,
    /// The server that has the tool.
    Server,
    /// An id of the form `functions.NAME:INDEX`.
    NameInId,
    /// Nothing that is kept.
    Label,
}

const FIELDS: [(&str, Field); 5] = [
    ("{name}", Field::Name),
    ("{id}", Field::Id),
    ("{server}", Field::Server),
    ("{name_in_id}", Field::NameInId),
    ("{label}", Field::Label),
];

/// Cuts a pattern into fields and markers. A marker ends at white space, and where a tag starts.
pub(super) fn parse_pattern(mut pattern: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let field_at = |text: &str| FIELDS.into_iter().find(|(spelling, _)| text.starts_with(spelling));
    loop {
        pattern = pattern.trim_start();
        let length = if let Some((spelling, field)) = field_at(pattern) {
            parts.push(Part::Field(field));
            spelling.len()
        } else if pattern.is_empty() {
            return parts;
        } else {
            let ends = |&(at, char): &(usize, char)| {
                char.is_whitespace() || char == '<' || field_at(&pattern[at..]).is_some()
            };
            let length =
                pattern.char_indices().skip(1).find(ends).map_or(pattern.len(), |(at, _)| at);
            parts.push(Part::Marker(Marker::new(&pattern[..length])));
            length
        };
        pattern = &pattern[length..];
    }
}

/// See [`declaration::Message`].
#[derive(Debug)]
pub struct MessageHead {
    /// Its words.
    pub declared: declaration::Message,
    /// Comes before the channel.
    pub channel: Marker,
    /// Tokens that come before a word which is passed over.
    pub attributes: Vec<Marker>,
    /// Comes before the recipient.
    pub recipient: Marker,
    /// Ends the header.
    pub body: Marker,
    /// The kind of reasoning that a message can be.
    pub reasoning: Option<usize>,
}

impl Form {
    /// Compiles a form of `member`, whose first kind of `reasoning` has the given number.
    pub(super) fn new(
        declared: &declaration::Form,
        member: &Declaration,
        owner: usize,
        reasoning: Option<usize>,
    ) -> Self {
        let repairs =
            |names: &[String]| names.iter().filter_map(|name| Repairs::named(name)).collect();
        let head = match &member.message {
            Some(message) if declared.routed => Head::Message(Box::new(MessageHead {
                declared: message.clone(),
                channel: Marker::new(&message.channel),
                attributes: message.attributes.iter().map(|text| Marker::new(text)).collect(),
                recipient: Marker::new(&message.recipient),
                body: Marker::new(&message.body),
                reasoning,
            })),
            _ if declared.head.is_empty() => Head::None,
            _ => Head::Patterns(declared.head.iter().map(|text| parse_pattern(text)).collect()),
        };
        let (open, body) = (Marker::new(&declared.open), Body::new(declared, member));
        Self {
            is_plain_json: matches!((&head, &body), (Head::None, Body::Json(_)))
                && !(declared.tentative || declared.close.is_empty())
                && declared.tail.is_empty()
                && member.sections.is_empty(),
            leaves_opener: match &head {
                Head::Message(message) => message.channel == open,
                _ => declared.opening_tag().is_some(),
            },
            open,
            head,
            body,
            tail: Marker::new(&declared.tail),
            close: Marker::new(&declared.close),
            customary: repairs(&declared.customary),
            needs: repairs(&declared.needs),
            is_tentative: declared.tentative,
            needs_section: !member.sections.is_empty() && !declared.routed,
            is_first_with_opener: true,
            next_with_opener: None,
            owner,
        }
    }

    /// Whether its head starts with fixed text, which shows where the name starts.
    pub fn head_starts_with_marker(&self) -> bool {
        let starts = |parts: &Vec<Part>| matches!(parts.first(), Some(Part::Marker(_)));
        matches!(&self.head, Head::Patterns(patterns) if patterns.iter().all(starts))
    }

    /// Whether it can have `<` next, once any opener that is a marker has been passed.
    pub(super) fn may_go_on_with_tag(&self) -> bool {
        let is_tag = |marker: &Marker| marker.as_str().starts_with('<');
        match &self.head {
            Head::None => self.body.is_raw(),
            Head::Patterns(all) => all
                .iter()
                .any(|parts| matches!(parts.first(), Some(Part::Marker(first)) if is_tag(first))),
            Head::Message(message) => is_tag(&message.recipient),
        }
    }

    /// The markers between its opener and closer that nothing but a call has.
    pub(super) fn inner_markers(&self) -> Vec<&Marker> {
        let mut markers = vec![&self.tail];
        if let Head::Patterns(patterns) = &self.head {
            markers.extend(patterns.iter().flatten().filter_map(|part| match part {
                Part::Marker(marker) => Some(marker),
                Part::Field(_) => None,
            }));
        }
        markers.extend(self.body.inner_markers());
        markers.retain(|marker| {
            marker.as_str().len() > 3 && marker.as_str().starts_with(['<', '[', ']'])
        });
        markers
    }
}
