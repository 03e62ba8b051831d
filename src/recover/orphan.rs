//! What is left of a call whose opener is lost or misspelled. It must not vanish into the content.

use super::skim::{Skim, Token};
use crate::format::{Body, Form, Format, Head, Role};
use crate::grammar::{self, Rules};
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Resemblance, Unit};

/// Whether a call of `form` stands at the cursor, with only its opener lost. The cursor is left as
/// far as that took reading.
#[inline(never)]
pub fn lacks_only_opener<U: Unit>(
    cursor: &mut Cursor<U>,
    form: &Form,
    rules: &Rules,
    in_section: bool,
) -> bool {
    if let Head::Patterns(_) = form.head {
        // Where nothing marks the start of the name, prose before it would pass for a part of it.
        let is_bounded = in_section || form.head_starts_with_marker();
        if !(is_bounded || rules.tools.is_some()) || !grammar::fits(cursor, form, true) {
            return false;
        }
        let is_declared =
            grammar::name_in_head(cursor, form).is_some_and(|name| rules.declares(&name));
        if form.close.is_empty() {
            return is_declared;
        }
        return (is_declared || is_bounded) && closer_comes_next(cursor, form, rules.format, true);
    }
    let starts_call = match &form.body {
        Body::Json(json) if !json.name_is_key => cursor.look(|ahead| {
            ahead.eat_byte(b'[');
            ahead.skip_space();
            ahead.eat_byte(b'{') && {
                ahead.skip_space();
                let keys = [&json.name_key, &json.arguments_key, &json.id_key];
                (ahead.eat("\"") || ahead.eat("'")) && keys.into_iter().any(|key| ahead.eat(key))
            }
        }),
        _ => grammar::fits(cursor, form, true),
    };
    starts_call && closer_comes_next(cursor, form, rules.format, false)
}

/// Whether the closer of `form` follows the brackets that start at the cursor, or after a head.
fn closer_comes_next<U: Unit>(
    cursor: &mut Cursor<U>,
    form: &Form,
    format: &Format,
    has_head: bool,
) -> bool {
    if has_head {
        cursor.label_before(b"{");
        if cursor.peek() == Some(b'\n') {
            cursor.skip_space();
            grammar::eat_fence(cursor);
        }
    }
    let mut skim = Skim::new(cursor.at, 0);
    loop {
        match skim.next(cursor, format, form) {
            None => return cursor.go_to(None),
            Some(Token::Marker(at)) => return cursor.go_to(Some(at)) && cursor.sees(&form.close),
            Some(Token::Balanced(at)) => {
                cursor.at = at + 1;
                let goes_on = cursor.look(|ahead| {
                    ahead.take_while(|byte| b" \r\n,;`".contains(&byte));
                    ahead.sees(&form.close)
                        || ahead.sees(&form.tail)
                        || grammar::starts_body(ahead, form)
                });
                if !goes_on {
                    return false;
                }
            }
            Some(_) => {}
        }
    }
}

/// Steps over what resembles call markup at the cursor, unless it is prose, and gives its role.
/// The text around it starts at offset `from`.
#[inline]
pub fn eat_lookalike<U: Unit>(
    cursor: &mut Cursor<U>,
    format: &Format,
    from: usize,
) -> Option<Role> {
    let start = cursor.at;
    cursor.try_to(|ahead| {
        let (resemblance, meaning) = format.content_markers.eat_lookalike(ahead)?;
        let next = ahead.peek_past_space();
        let counts = match resemblance {
            Resemblance::Piece => {
                matches!(meaning.role, Role::Opener(_)) && matches!(next, Some(b'{' | b'['))
            }
            Resemblance::Misspelled => {
                let is_in_sentence = setting::before(ahead.units, from, start) == Side::Space
                    && setting::is_word(ahead, from, start)
                    && !matches!(next, Some(b'<' | b'{' | b'['));
                !is_in_sentence && !setting::is_quoted(ahead, start..ahead.at)
            }
        };
        counts.then_some(meaning.role)
    })
}

/// After stray markup of this `role`: steps over the rest of the call that it belongs to.
#[cold]
pub fn eat_orphaned_markup<U: Unit>(cursor: &mut Cursor<U>, format: &Format, mut role: Role) {
    let markers = &format.content_markers;
    let is_closer = |role| matches!(role, Role::Closer(_) | Role::SectionCloser);
    let mut end = cursor.at;
    'call: loop {
        cursor.skip_space();
        if !is_closer(role)
            && matches!(cursor.peek(), Some(b'{' | b'['))
            && markers.sees(cursor).is_none_or(|next| !next.role.is_call_markup())
        {
            let mut skim = Skim::new(cursor.at, 0);
            end = loop {
                match skim.next(cursor, format, &format.forms[0]) {
                    None => break cursor.units.len(),
                    Some(Token::Marker(at)) => break at,
                    Some(Token::Balanced(at)) => break at + 1,
                    Some(_) => {}
                }
            };
            cursor.at = end;
            cursor.skip_space();
        }
        // After a closer only more closers belong to the call, and they come at once.
        let (was_closed, next) = (is_closer(role), cursor.at);
        role = loop {
            if (was_closed && cursor.at > next) || !markers.seek_candidate(cursor) {
                break 'call;
            }
            let start = cursor.at;
            match markers.eat(cursor).map(|(_, meaning)| meaning.role) {
                Some(Role::BareBody(_)) => {}
                Some(Role::Inner) if !was_closed => break Role::Inner,
                Some(role) if is_closer(role) && (!was_closed || start == next) => break role,
                Some(_) => break 'call,
                None => match eat_lookalike(cursor, format, start) {
                    Some(role) if !was_closed || (is_closer(role) && start == next) => break role,
                    _ => cursor.at = start + 1,
                },
            }
        };
        end = cursor.at;
    }
    cursor.at = end;
}
