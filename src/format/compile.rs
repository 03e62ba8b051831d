//! From declarations to a [`Format`].

use std::sync::OnceLock;

use super::check::check;
use super::declaration::{self, Declaration, Reasoning, Turns};
use super::roles::{Meaning, Role, Roles, TurnRole};
use super::{Body, Form, Format, Head, ReasoningKind, Scope};
use crate::text::{Marker, MarkerSet};

impl Format {
    /// Compiles a declaration, or says why it cannot work.
    pub fn compile(declaration: Declaration) -> Result<Self, String> {
        check(&declaration)?;
        Ok(Self::of_members(declaration.clone(), &[declaration], Scope::Damage))
    }

    /// The format that reads all of `members`, which are known to work.
    pub fn of_members(declaration: Declaration, members: &[Declaration], scope: Scope) -> Self {
        let is_mixture = members.len() > 1;
        let mut members: Vec<_> = members.iter().flat_map(with_each_suffix).collect();
        members.iter_mut().filter(|_| scope == Scope::Damage).for_each(add_crlf_spellings);
        let mut roles = Roles { members: &members, entries: Vec::new() };
        let kinds = reasoning_kinds(&mut roles);
        let (forms, json_in_section) = forms(&members, &kinds, scope);
        roles.add_calls(&forms);
        roles.add_turns();

        let (mut response_closers, mut turn_markers) = (Vec::new(), Vec::new());
        for (owner, member) in members.iter().enumerate() {
            for (open, close) in &member.tool_responses {
                roles.add(open, Role::ResponseOpener(response_closers.len()), owner);
                roles.add(close, Role::ResponseCloser, owner);
                turn_markers
                    .push((Marker::new(open), TurnRole::ResponseOpener(response_closers.len())));
                response_closers.push(Marker::new(close));
            }
            let turns = &member.turns;
            turn_markers
                .extend(turns.assistant.iter().map(|text| (Marker::new(text), TurnRole::Own)));
            let with_bracket =
                |closer| (Marker::new(&format!("{closer}[")), TurnRole::BareResponses);
            turn_markers.extend(turns.before_responses.iter().map(with_bracket));
            let others = turns.other.iter().chain(&turns.start);
            turn_markers.extend(others.map(|text| (Marker::new(text), TurnRole::Other)));
        }

        let has_marker = |form: &Form| roles.entries.iter().any(|(marker, _)| *marker == form.open);
        let declared = || (0..forms.len()).filter(|&index| Some(index) != json_in_section);
        let unmarked: Vec<_> = declared().filter(|&index| !has_marker(&forms[index])).collect();
        let is_recoverable = |&index: &usize| {
            let form: &Form = &forms[index];
            let has_evidence = match (&form.head, &form.body) {
                (Head::None, Body::Json(_) | Body::Python(_)) => !form.close.is_empty(),
                (Head::Patterns(_), Body::Arguments(body)) => body.text_key.is_empty(),
                _ => false,
            };
            // Among many formats, trying each would take long, and the first would take them all.
            let is_worth_it = !is_mixture || index == 0 || form.body.quote().is_some();
            has_evidence
                && is_worth_it
                && has_marker(form)
                && !form.is_tentative
                && form.needs.is_empty()
        };
        let recoverable: Vec<_> =
            declared().filter(|_| scope == Scope::Damage).filter(is_recoverable).collect();

        let kind = |kind: &&Reasoning| ReasoningKind {
            may_open_in_prompt: !kind.shares_closers,
            ends_at_call: kind.ends_at_call,
        };
        let at_start =
            members.iter().filter(|_| !is_mixture).flat_map(|member| &member.ignored_at_start);
        let markers = roles.exact_set();
        let mut turn_tokens = roles.entries.clone();
        turn_tokens
            .retain(|(_, it)| matches!(it.role, Role::OtherTurn | Role::OwnTurn | Role::End));
        let content_markers = roles.content_set(&forms, &recoverable, scope);
        let has_usual_calls = forms.first().is_some_and(|form| {
            let meaning = content_markers.sure_meaning(&form.open);
            form.is_plain_json && meaning.is_some_and(|meaning| meaning.role == Role::Opener(0))
        });
        Self {
            declaration,
            usual_reasoning: kinds.first().and_then(|kind| usual_reasoning(kind, &content_markers)),
            has_usual_calls,
            has_usual_prose: unmarked.len() + at_start.clone().count() == 0
                && recoverable.iter().all(|&index| matches!(forms[index].body, Body::Json(_))),
            guesses: unmarked.len() + recoverable.len() + at_start.clone().count() > 0
                || json_in_section.is_some()
                || (scope == Scope::Damage && forms.iter().any(|form| form.body.comes_in_lists())),
            guesses_at_tags: at_start.clone().count() > 0
                || unmarked
                    .iter()
                    .chain(&recoverable)
                    .any(|&index| forms[index].may_go_on_with_tag()),
            markers,
            content_markers,
            turn_tokens: MarkerSet::new(turn_tokens, |_| false),
            turn_markers: MarkerSet::new(turn_markers, |_| false),
            reasoning: kinds.iter().map(kind).collect(),
            response_closers,
            ignored_at_start: at_start.map(|text| Marker::new(text)).collect(),
            unmarked,
            recoverable,
            json_in_section,
            forms,
            stripped: OnceLock::new(),
            members,
        }
    }

    /// This format for a conversation whose special tokens were stripped, if it declares that.
    pub fn stripped(&self) -> Option<&Self> {
        let compile = || {
            let mut members = self.members.clone();
            members.iter().find(|member| !member.turns.stripped_assistant.is_empty())?;
            for Declaration { turns, suffixes, .. } in &mut members {
                // With no token to end a turn, the next header does, whoever's it is.
                turns.assistant.clone_from(&turns.stripped_assistant);
                turns.other = [&turns.stripped_other[..], &turns.stripped_assistant].concat();
                suffixes.clear();
            }
            Some(Box::new(Self::of_members(self.declaration.clone(), &members, Scope::Damage)))
        };
        self.stripped.get_or_init(compile).as_deref()
    }
}

/// `declaration`, and a copy for each suffix that its markers can carry.
fn with_each_suffix(declaration: &Declaration) -> impl Iterator<Item = Declaration> {
    let with_suffix = |suffix: &String| {
        let mut copy = declaration.clone();
        copy.for_each_marker(&mut |marker| {
            let stem = ["|>", "｜>", ">"].into_iter().find_map(|end| marker.strip_suffix(end));
            if let Some(length) = stem.map(str::len).filter(|&length| length > 0) {
                marker.insert_str(length, suffix);
            }
        });
        copy
    };
    [declaration.clone()].into_iter().chain(declaration.suffixes.iter().map(with_suffix))
}

/// Adds a spelling with CRLF for the headers and openers that have a line break in them.
fn add_crlf_spellings(member: &mut Declaration) {
    let with_crlf = |marker: &String| {
        (marker.contains('\n') && !marker.contains('\r')).then(|| marker.replace('\n', "\r\n"))
    };
    let Declaration { turns, ignored, ignored_at_start, reasoning, calls, .. } = member;
    let Turns { assistant, other, start, stripped_other, .. } = turns;
    let lists = [assistant, other, start, stripped_other, ignored, ignored_at_start];
    for list in lists.into_iter().chain(reasoning.iter_mut().map(|kind| &mut kind.close)) {
        list.extend(list.iter().filter_map(with_crlf).collect::<Vec<_>>());
    }
    let respelled = |form: &declaration::Form| {
        let close = with_crlf(&form.close).unwrap_or_else(|| form.close.clone());
        Some(declaration::Form { open: with_crlf(&form.open)?, close, ..form.clone() })
    };
    calls.extend(calls.iter().filter_map(respelled).collect::<Vec<_>>());
}

/// The distinct kinds of reasoning. Their markers are added to `roles`.
fn reasoning_kinds<'m>(roles: &mut Roles<'m>) -> Vec<&'m Reasoning> {
    let mut kinds = Vec::new();
    for (owner, member) in roles.members.iter().enumerate() {
        for kind in &member.reasoning {
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
            // Kinds with one opener cannot be told apart, so the closers of each close the first.
            let is_alike = |known: &&Reasoning| {
                *known == kind || (known.open == kind.open && !kind.open.is_empty())
            };
            let number = kinds.iter().position(is_alike).expect("the kind has been added");
            roles.add(&kind.open, Role::ReasoningOpener(number), owner);
            for (index, close) in kind.close.iter().enumerate() {
                if let Some(meaning) = roles.add(close, Role::ReasoningCloser(number), owner) {
                    meaning.closes |= 1 << number;
                    // A later closer is what starts the answer, and so may follow the first.
                    meaning.is_ignorable |= kind.shares_closers || index > 0;
                }
            }
        }
    }
    kinds
}

/// See [`Format::usual_reasoning`].
fn usual_reasoning(first: &Reasoning, markers: &MarkerSet<Meaning>) -> Option<[Marker; 2]> {
    let [open, close] = [&first.open, first.close.first()?].map(|text| Marker::new(text));
    let means = |marker, role| {
        markers.sure_meaning(marker).is_some_and(|it| it.role == role && !it.starts_line)
    };
    (means(&open, Role::ReasoningOpener(0)) && means(&close, Role::ReasoningCloser(0)))
        .then_some([open, close])
}

/// The declared forms, and then those for JSON in their markers. Of those, the number of the
/// one for sections is given too.
fn forms(
    members: &[Declaration],
    kinds: &[&Reasoning],
    scope: Scope,
) -> (Vec<Form>, Option<usize>) {
    let declared = || {
        members
            .iter()
            .enumerate()
            .flat_map(|(owner, member)| member.calls.iter().map(move |form| (owner, form)))
    };
    let for_json = |(owner, form): (usize, &declaration::Form)| Some((owner, json_twin(form)?));
    let mut all: Vec<_> = declared().map(|(owner, form)| (owner, form.clone())).collect();
    all.extend(declared().filter(|_| scope == Scope::Damage).filter_map(for_json));

    let is_tagged = |form: &declaration::Form| {
        matches!(form.body, declaration::Body::Tagged(_) | declaration::Body::Elements(_))
    };
    let in_section =
        declared().find(|&(owner, form)| is_tagged(form) && !members[owner].sections.is_empty());
    let json_in_section = in_section.map(|(owner, form)| {
        all.push((owner, json_form("", "", form)));
        all.len() - 1
    });

    let compile = |(owner, form): &(usize, declaration::Form)| {
        let member = &members[*owner];
        let reasoning = member.reasoning.first().and_then(|first| {
            kinds.iter().position(|kind| {
                *kind == first || (kind.open == first.open && !first.open.is_empty())
            })
        });
        Form::new(form, member, *owner, reasoning)
    };
    let mut forms: Vec<_> = all.iter().map(compile).collect();
    for index in 0..forms.len() {
        forms[index].next_with_opener =
            (index + 1..forms.len()).find(|&later| forms[later].open == forms[index].open);
        if let Some(next) = forms[index].next_with_opener {
            forms[next].is_first_with_opener = false;
        }
    }
    (forms, json_in_section)
}

/// The form that reads a JSON call in the markers of a tagged or Python form.
fn json_twin(form: &declaration::Form) -> Option<declaration::Form> {
    let close = match &form.body {
        _ if form.open.is_empty() || form.routed || !form.head.is_empty() || form.tentative => {
            return None;
        }
        declaration::Body::Tagged(_) => match form.opening_tag() {
            Some(tag) => tag.end.is_empty().then_some(&tag.close)?,
            None => &form.close,
        },
        declaration::Body::Python(_) => &form.close,
        _ => return None,
    };
    Some(json_form(&form.open, close, form))
}

fn json_form(open: &str, close: &str, like: &declaration::Form) -> declaration::Form {
    let applies = |name: &&String| ["json_body", "several_calls"].contains(&name.as_str());
    declaration::Form {
        open: open.into(),
        close: close.into(),
        customary: like.customary.iter().filter(applies).cloned().collect(),
        needs: vec!["json_body".into()],
        ..declaration::Form::default()
    }
}
