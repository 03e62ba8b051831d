//! One `}` too many or too few at the end of a body.
//!
//! The brace could really have been lost, or doubled, anywhere before. So it is forgiven only where
//! no other place for it gives other arguments. Those places are along the *spine*: the arguments,
//! their last value if that is an object, its last value, and so on.

use crate::fault::Cause;
use crate::format::Body;
use crate::grammar::{FENCE, Reading};
use crate::repair::Repairs;
use crate::tape::Members;
use crate::text::{Cursor, Unit};

fn spine<'a, U: Unit>(call: &'a Reading<U>) -> impl Iterator<Item = Members<'a>> {
    let arguments = call.attempt.arguments.and_then(|index| call.value(index).members());
    std::iter::successors(arguments, |members| members.clone().last()?.1.members())
}

/// Whether what closes the body comes next.
fn closer_follows<U: Unit>(call: &mut Reading<U>, in_list: bool) -> bool {
    let (form, in_fence) = (call.form, call.in_fence);
    call.cursor.look(|ahead| {
        ahead.skip_space();
        ahead.sees(&form.close)
            || ahead.sees(&form.tail)
            || (in_list && ahead.look(ends_list))
            || (in_fence && ahead.sees(FENCE))
    })
}

/// Whether a bracket comes next, and then nothing that could belong to the list.
fn ends_list<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    cursor.eat_byte(b']')
        && cursor.peek_past_space().is_none_or(|next| !b",:\"'{}]".contains(&next))
}

/// Takes back the fault of a body that lacks nothing but its last brace, if that has one reading.
#[cold]
pub fn forgive_lacking_brace<U: Unit>(call: &mut Reading<U>, in_list: bool) {
    // A fence is no marker of the call's: it can end a body that was cut short just as well.
    if call.rules.as_original || call.in_fence || !closer_follows(call, in_list) {
        return;
    }
    // Closed earlier, an inner object would leave its later members to the one around it.
    let can_split = spine(call).skip(1).any(|members| members.len() > 1);
    let may_end_in_id = matches!(call.form.body, Body::Json(_))
        && spine(call)
            .next()
            .filter(|members| members.len() > 1)
            .and_then(Iterator::last)
            .is_some_and(|(key, _)| {
                key.text() == Some("id".into())
                    && !call.parameters().is_some_and(|all| all.names(b"id"))
            });
    if !(can_split || may_end_in_id || call.attempt.repairs.contains(Repairs::EXTRA_KEYS)) {
        call.attempt.fault = None;
        call.attempt.repairs |= Repairs::OUTER_BRACE;
    }
}

/// After a whole item that a brace follows: steps over that, if it is the last of the body.
#[cold]
pub fn forgive_surplus_brace<U: Unit>(call: &mut Reading<U>, in_list: bool) {
    if call.rules.as_original || !matches!(call.form.body, Body::Json(_) | Body::Arguments(_)) {
        return;
    }
    let item_end = call.cursor.at;
    call.cursor.skip_space();
    let brace = call.cursor.at;
    call.cursor.at += 1;
    let markers = &call.rules.format.markers;
    let is_last = closer_follows(call, in_list)
        || (call.form.close.is_empty()
            && !in_list
            && call.cursor.look(|ahead| {
                ahead.skip_space();
                ahead.peek().is_none() || markers.sees(ahead).is_some()
            }));
    if !is_last {
        call.cursor.at = item_end;
        return;
    }
    // Closed later, an inner object would take in the members after it.
    let can_merge = spine(call).any(|members| {
        let count = members.len().saturating_sub(1);
        members.take(count).any(|(_, value)| value.members().is_some())
    });
    if can_merge || call.attempt.repairs.contains(Repairs::EXTRA_KEYS) {
        call.attempt.fault = Some(Cause::TrailingText.at(brace));
    } else {
        call.attempt.repairs |= Repairs::OUTER_BRACE;
    }
}
