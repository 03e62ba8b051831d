//! Names the format of a response, by reading it with `auto`, which knows every built-in one.

use std::cmp::Reverse;

use crate::builtin;
use crate::document::{Attempt, Channel, Document};
use crate::format::{Form, Format, Head, Role};
use crate::grammar::Rules;
use crate::repair::Repairs;
use crate::scan::{Start, parse};
use crate::text::{Cursor, Input, Unit, chars};
use crate::with_units;

/// The format of the first call in the text, or else the only format that has its markup.
pub fn detect_format(input: Input, document: &mut Document) -> Option<&'static str> {
    let auto: &'static Format = builtin::auto();
    parse(input, Start::Unknown, &Rules::new(auto), document);
    let mut attempts = document.attempts.iter().filter(|attempt| attempt.form.is_some());
    let first = attempts.clone().find(|attempt| attempt.is_whole()).or_else(|| attempts.next());
    // JSON in a section looks the same in every format, so the section's marker must tell.
    let form =
        first.and_then(|attempt| attempt.form).filter(|&form| Some(form) != auto.json_in_section);
    let Some(found) = form.map(|form| &auto.forms[form]) else {
        return with_units!(input.text, text => owner_of_markup(text, auto));
    };
    // Formats can share a form. The one that reads the text with the least to forgive is meant.
    let is_alike = |form: &&Form| {
        form.open == found.open
            && std::mem::discriminant(&form.body) == std::mem::discriminant(&found.body)
    };
    let mut names: Vec<_> =
        auto.forms.iter().filter(is_alike).map(|form| &*auto.members[form.owner].name).collect();
    names.dedup();
    if let [name] = names[..] {
        return Some(name);
    }
    names.into_iter().min_by_key(|name| {
        let format = builtin::named(name).expect("a member of auto is built in");
        parse(input, Start::Unknown, &Rules::new(format), document);
        let mut content = 0;
        with_units!(input.text, text => {
            document.pieces.ranges(Channel::Content, text, |range| {
                content += chars(&text[range]).count();
            });
        });
        let sum = |count: fn(&Attempt) -> u32| document.attempts.iter().map(count).sum::<u32>();
        let whole = sum(|attempt| attempt.is_whole().into());
        let repairs =
            sum(|attempt| attempt.repairs.difference(Repairs::SEVERAL_CALLS).bits().count_ones());
        let customary = sum(|attempt| attempt.customary.bits().count_ones());
        (Reverse(whole), document.attempts.len(), repairs, content, customary)
    })
}

fn owner_of_markup<U: Unit>(text: &[U], auto: &'static Format) -> Option<&'static str> {
    let mut cursor = Cursor::new(text, 0);
    let mut markers =
        std::iter::from_fn(|| auto.markers.next(&mut cursor)).map(|(_, (_, meaning))| meaning);
    let found = markers.find(|meaning| match meaning.role {
        Role::ReasoningOpener(_) | Role::ReasoningCloser(_) | Role::SectionOpener => {
            !meaning.is_shared
        }
        Role::Opener(form) => {
            matches!(auto.forms[form].head, Head::Message(_)) && auto.forms[form].leaves_opener
        }
        _ => false,
    });
    found.map(|meaning| &*auto.members[meaning.owner].name)
}
