//! What each marker means to the scanner.

use super::declaration::Declaration;
use super::form::Form;
use super::{Body, Scope};
use crate::text::{Marker, MarkerSet};

/// What a marker does. Of several roles for one marker, the one that is listed first counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Opens this kind of reasoning.
    ReasoningOpener(usize),
    /// Opens a call in this form, or in a later one with the same opener.
    Opener(usize),
    /// Opens a run of calls.
    SectionOpener,
    /// Closes one.
    SectionCloser,
    /// Closes a call of this form.
    Closer(usize),
    /// Closes this kind of reasoning.
    ReasoningCloser(usize),
    /// Means nothing.
    Ignored,
    /// Ends the reply.
    End,
    /// Starts someone else's turn.
    OtherTurn,
    /// Ends the reply, unless ordinary text follows.
    WeakEnd,
    /// Opens this kind of tool response.
    ResponseOpener(usize),
    /// Closes one.
    ResponseCloser,
    /// Starts a turn of the model's own.
    OwnTurn,
    /// Belongs inside a call.
    Inner,
    /// Is no marker, but the start of a body of this form, whose opener may have been lost.
    BareBody(usize),
}

/// All that a marker means.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Meaning {
    /// Its main role.
    pub role: Role,
    /// A bit for each kind of reasoning that it closes.
    pub closes: u128,
    /// Whether it is harmless where its role does not apply.
    pub is_ignorable: bool,
    /// Whether it opens a section where it opens no call.
    pub opens_section: bool,
    /// Whether it counts only at the start of a line.
    pub starts_line: bool,
    /// Whether several members have it. Otherwise only `owner` has.
    pub is_shared: bool,
    /// The first member that has it.
    pub owner: usize,
}

/// What a marker does between two of the model's turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TurnRole {
    /// Starts a turn of the model's.
    Own,
    /// Starts someone else's, or the conversation.
    Other,
    /// Opens this kind of tool response.
    ResponseOpener(usize),
    /// Closes a call, and with its last character opens the square brackets around responses.
    BareResponses,
}

impl Role {
    /// Whether only a call has such a marker.
    pub fn is_call_markup(self) -> bool {
        use Role::{Closer, Inner, Opener, SectionCloser, SectionOpener};
        matches!(self, Opener(_) | Closer(_) | SectionOpener | SectionCloser | Inner)
    }

    /// Whether it can end the reply.
    pub fn ends_reply(self) -> bool {
        matches!(self, Self::End | Self::WeakEnd | Self::OtherTurn)
    }
}

/// Gathers the meanings of markers.
pub(super) struct Roles<'m> {
    pub members: &'m [Declaration],
    pub entries: Vec<(Marker, Meaning)>,
}

/// Whether `marker` looks like an HTML tag, as `</s>` does.
pub fn is_plain_tag(marker: &str) -> bool {
    let name = marker.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    name.is_some_and(|name| {
        name.trim_start_matches('/').bytes().all(|byte| byte.is_ascii_lowercase())
    })
}

impl Roles<'_> {
    pub fn add(&mut self, text: &str, role: Role, owner: usize) -> Option<&mut Meaning> {
        let is_mixture = self.members.iter().any(|member| member.name != self.members[0].name);
        // Among many formats, what could be prose counts only where it must be markup.
        let role = if role == Role::End && is_mixture && is_plain_tag(text) {
            Role::WeakEnd
        } else {
            role
        };
        let is_prose = match (text.chars().next()?, role) {
            // A header such as ` ASSISTANT:` is looked for only between turns.
            (' ', Role::OwnTurn) => true,
            ('<' | '[' | ']' | '{', _) | ('\r' | '\n', Role::OtherTurn) => false,
            _ => is_mixture,
        };
        if is_prose {
            return None;
        }
        // Inner tags such as `<arguments>` are common in XML, too.
        if is_mixture && role == Role::Inner && !text.contains(['|', '｜', '=', ':', '[']) {
            return None;
        }
        let known = self.entries.iter().position(|(marker, _)| marker.as_str() == text);
        let index = known.unwrap_or_else(|| {
            let starts_line = self.members[owner].line_markers.iter().any(|marker| marker == text);
            let meaning = Meaning {
                role,
                closes: 0,
                is_ignorable: false,
                opens_section: false,
                starts_line,
                is_shared: false,
                owner,
            };
            self.entries.push((Marker::new(text), meaning));
            self.entries.len() - 1
        });
        let meaning = &mut self.entries[index].1;
        meaning.role = meaning.role.min(role);
        meaning.is_ignorable |= role == Role::Ignored;
        meaning.opens_section |= role == Role::SectionOpener;
        meaning.is_shared |= self.members[meaning.owner].name != self.members[owner].name;
        Some(meaning)
    }

    pub fn add_calls(&mut self, forms: &[Form]) {
        for (index, form) in forms.iter().enumerate() {
            self.add(form.open.as_str(), Role::Opener(index), form.owner);
            // A tentative form's closer, such as a code fence, is ordinary text anywhere else.
            let closer =
                (!form.is_tentative || form.close.as_str().starts_with('<')).then_some(&form.close);
            for close in closer.into_iter().chain(form.body.call_tag().map(|tag| &tag.close)) {
                let is_markup = close.as_str().trim().chars().any(|char| char != '`');
                self.add(
                    if is_markup { close.as_str() } else { "" },
                    Role::Closer(index),
                    form.owner,
                );
            }
        }
    }

    pub fn add_turns(&mut self) {
        for (owner, member) in self.members.iter().enumerate() {
            for (open, close) in &member.sections {
                self.add(open, Role::SectionOpener, owner);
                self.add(close, Role::SectionCloser, owner);
            }
            let lists = [
                (&member.ignored, Role::Ignored),
                (&member.end_of_turn, Role::End),
                (&member.weak_end_of_turn, Role::WeakEnd),
                (&member.turns.other, Role::OtherTurn),
                (&member.turns.assistant, Role::OwnTurn),
                // A marker for lines that has no other role is a part of a head.
                (&member.line_markers, Role::Inner),
            ];
            for (markers, role) in lists {
                for marker in markers {
                    self.add(marker, role, owner);
                }
            }
        }
    }

    /// The set of the markers so far.
    pub fn exact_set(&self) -> MarkerSet<Meaning> {
        MarkerSet::new(self.entries.clone(), |_| false)
    }

    /// That set, with what shows a damaged call.
    pub fn content_set(
        mut self,
        forms: &[Form],
        recoverable: &[usize],
        scope: Scope,
    ) -> MarkerSet<Meaning> {
        if scope == Scope::Exact {
            return self.exact_set();
        }
        for form in forms {
            for marker in form.inner_markers() {
                self.add(marker.as_str(), Role::Inner, form.owner);
            }
        }
        for &index in recoverable {
            let Body::Json(json) = &forms[index].body else { continue };
            for key in [&json.name_key, &json.arguments_key].map(Marker::as_str) {
                for start in [format!("{{\"{key}\""), format!("{{'{key}'")] {
                    self.add(&start, Role::BareBody(index), forms[index].owner);
                }
            }
        }
        MarkerSet::new(self.entries, |meaning| {
            meaning.role.is_call_markup() && !meaning.is_ignorable
        })
    }
}
