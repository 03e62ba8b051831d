//! Where an attempt ends: at its closers, or at a *sibling*, the next item in the same block. A
//! broken one ends where `recover` finds that reading can safely go on.

use super::Block;
use crate::document::Ending;
use crate::fault::Cause;
use crate::format::Body;
use crate::grammar::{self, FENCE, Finish, Reading};
use crate::recover::{self, Extent};
use crate::repair::Repairs;
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Needle, Unit};

/// Reads what follows an item, and gives the end of its span. `None` means that a guess at an
/// unmarked call was wrong.
pub(super) fn find<U: Unit>(
    call: &mut Reading<U>,
    block: &mut Block,
    is_guess: bool,
) -> Option<(usize, Ending)> {
    // A grammar with a tag of its own for the call has said whether that was closed.
    let own_ending = call.attempt.ending;
    if call.lacks_brace {
        recover::forgive_lacking_brace(call, block.in_list);
    }
    if is_guess && is_aside(call) {
        return None;
    }
    if let Some(fault) = &call.attempt.fault {
        if fault.cause == Cause::Cut {
            return Some((recover::end_of_open_call(call), Ending::Open));
        }
        if !recovers(call) {
            return Some((call.cursor.at, Ending::Open));
        }
        if let Some(end) = recover::skip_broken_item(call, block.in_list) {
            return Some(sibling_after(end, block));
        }
    } else if call.cursor.peek_past_space() == Some(b'}') {
        recover::forgive_surplus_brace(call, block.in_list);
    }
    let item_end = call.cursor.at;
    if eat_separator(call, block) {
        if call.cursor.units[item_end].byte() != b';' && recover::argument_follows(&mut call.cursor)
        {
            call.attempt.fault.get_or_insert_with(|| Cause::TrailingText.at(call.cursor.at));
        }
        return Some(sibling_after(item_end, block));
    }

    let (form, cursor) = (call.form, &mut call.cursor);
    let bracket = block.in_list.then(|| eat_closer(cursor, "]"));
    let fence = block.in_fence.then(|| eat_closer(cursor, FENCE));
    let tail = (!form.tail.is_empty()).then(|| eat_closer(cursor, &form.tail));
    if form
        .body
        .call_tag()
        .is_some_and(|tag| !form.close.is_empty() && eat_repeated(cursor, &tag.close))
    {
        call.attempt.repairs |= Repairs::DAMAGED_TAG;
    }
    let closer = (!form.close.is_empty()).then(|| eat_closer(cursor, &form.close));
    let lacks_closer = [bracket, fence, tail, closer].contains(&Some(None));

    // Where the form has no closer, only what follows can show that the item is not whole.
    let has_own_end =
        [bracket, fence, closer] != [None; 3] || form.body.is_raw() || call.text_key.is_some();
    if matches!((bracket, fence, closer), (Some(Some(_)), None, None))
        && recover::argument_follows_comma(&mut call.cursor)
    {
        call.attempt.fault.get_or_insert_with(|| Cause::TrailingText.at(call.cursor.at));
    } else if !has_own_end
        && matches!(form.body, Body::Arguments(_))
        && call.cursor.peek() == Some(b'{')
    {
        call.attempt
            .fault
            .get_or_insert_with(|| Cause::StrayArgument("arguments".into()).at(call.cursor.at));
    }
    if !has_own_end && recover::eat_early_end(call, item_end) {
        call.attempt.fault.get_or_insert_with(|| Cause::TrailingText.at(item_end));
        if recovers(call) {
            recover::skip(call, Extent::Members);
            let end = call.cursor.at;
            if eat_separator(call, block) {
                return Some(sibling_after(end, block));
            }
        }
        return Some((call.cursor.at, Ending::Open));
    }

    let is_bare = form.open.is_empty() && !block.in_list && !block.in_fence && !form.body.is_raw();
    let ending = match closer.flatten() {
        Some(closer) => Ending::Closer(closer),
        None if lacks_closer || is_bare => end_without_closer(call, block, is_guess && is_bare)?,
        None => bracket.or(fence).flatten().map_or(own_ending, Ending::Closer),
    };
    if lacks_closer && call.attempt.fault.is_none() {
        if call.rules.finish == Finish::Length
            && closer.flatten().is_none()
            && call.cursor.peek_past_space().is_none()
        {
            call.cursor.exhaust();
            call.attempt.fault = Some(Cause::Cut.at(call.cursor.at));
        } else {
            call.attempt.repairs |= Repairs::MISSING_CLOSER;
        }
    }
    Some((call.cursor.at, ending))
}

/// Whether what started as a Python call is a word and its aside, as in `[Note(s): none]`: there
/// are only words in the parentheses, and the line goes on as no list of calls does.
fn is_aside<U: Unit>(call: &mut Reading<U>) -> bool {
    let is_positional = call.attempt.fault.as_ref().is_some_and(|it| it.cause == Cause::Positional);
    if !is_positional || call.has_arguments || call.is_declared() {
        return false;
    }
    let is_word = call.name().with_utf8(|name| !name.contains(&b'_') && !name.contains(&b'.'));
    let (form, markers) = (call.form, &call.rules.format.markers);
    let goes_on_as_prose = |ahead: &mut Cursor<U>| {
        let words = ahead.label_before(b"()[{=\"'");
        // Several numbers are arguments, where one could be a reference.
        let aside = &ahead.units[words];
        let has_letter = aside.iter().any(|unit| unit.byte().is_ascii_alphabetic());
        (has_letter || !aside.contains(&U::ascii(b','))).then_some(())?;
        ahead.eat_byte(b')').then_some(())?;
        if !ahead.eat_byte(b']') {
            _ = ahead.eat_byte(b',') || ahead.eat_byte(b';');
        }
        (setting::after(ahead) != Side::LineEnd).then(|| ahead.skip_space())?;
        let is_bracket = matches!(ahead.peek()?, b'[' | b']' | b')' | b',' | b';');
        Some(!is_bracket && markers.sees(ahead).is_none() && !grammar::starts_body(ahead, form))
    };
    is_word && call.cursor.look(goes_on_as_prose) == Some(true)
}

/// Whether the end of a broken item matters.
fn recovers<U: Unit>(call: &Reading<U>) -> bool {
    !call.is_draft || call.rules.as_original
}

fn sibling_after(end: usize, block: &mut Block) -> (usize, Ending) {
    block.repairs |= Repairs::SEVERAL_CALLS;
    (end, Ending::Sibling)
}

/// Steps to the next item of the block, if there is one, and otherwise over a last comma.
fn eat_separator<U: Unit>(call: &mut Reading<U>, block: &Block) -> bool {
    let (form, cursor) = (call.form, &mut call.cursor);
    let call_tag = form.body.call_tag().filter(|_| !form.close.is_empty());
    if !form.body.comes_in_lists() && call_tag.is_none() {
        return false;
    }
    let mut end = cursor.at;
    cursor.skip_space();
    let has_semicolon = cursor.eat_byte(b';');
    let has_comma = has_semicolon || cursor.eat_byte(b',');
    if has_comma {
        end = cursor.at;
        cursor.skip_space();
    }
    let item_is_due = has_comma
        && match cursor.peek() {
            Some(b']') => false,
            None => block.in_list,
            Some(b'"') if has_semicolon => true,
            Some(b'[') => block.in_list || matches!(form.body, Body::Json(_)),
            Some(_) => block.in_list && call.rules.format.markers.sees(cursor).is_none(),
        };
    let starts_item = |cursor: &mut Cursor<U>| match call_tag {
        Some(tag) => cursor.sees(&tag.open),
        None => grammar::starts_body(cursor, form),
    };
    if item_is_due || starts_item(cursor) {
        if block.in_list && !has_comma {
            call.attempt.repairs |= Repairs::MISSING_COMMA;
        }
        return true;
    }
    if has_comma {
        call.attempt.repairs |= Repairs::TRAILING_COMMA;
    }
    cursor.at = end;
    false
}

/// Steps over `closer` and gives its start. What is left of a cut one is stepped over too.
fn eat_closer<U: Unit>(cursor: &mut Cursor<U>, closer: &(impl Needle + ?Sized)) -> Option<usize> {
    let mut ahead = Cursor::new(cursor.units, cursor.at);
    ahead.skip_space();
    let start = ahead.at;
    if ahead.eat(closer) {
        cursor.at = ahead.at;
        return Some(start);
    }
    if ahead.starved && start < ahead.units.len() {
        cursor.exhaust();
    }
    cursor.starved |= ahead.starved;
    None
}

fn eat_repeated<U: Unit>(cursor: &mut Cursor<U>, closer: &impl Needle) -> bool {
    let eat = |ahead: &mut Cursor<U>| {
        ahead.skip_space();
        ahead.eat(closer).then_some(())
    };
    cursor.try_to(eat).is_some()
}

/// Decides from what comes next whether the item was whole all the same.
#[cold]
fn end_without_closer<U: Unit>(
    call: &mut Reading<U>,
    block: &Block,
    is_guess: bool,
) -> Option<Ending> {
    let body_end = call.cursor.at;
    call.cursor.skip_space();
    let next = call.cursor.at;
    let gap = &call.cursor.units[body_end..next];
    let on_new_line = gap.iter().any(|unit| unit.byte() == b'\n');
    let byte = call.cursor.peek();
    let at_boundary = byte.is_none()
        || call.rules.format.markers.sees(&mut call.cursor).is_some()
        // The text ends in the closer of the section.
        || (call.form.needs_section && call.form.close.is_empty() && call.cursor.starved);
    let is_prose = match (byte, &call.form.body) {
        // `P(X=1) is ...` starts a sentence.
        (_, Body::Python(_)) if is_guess && !at_boundary => on_new_line.then_some(true)?,
        (Some(byte), _) if on_new_line => !b"{}[]()\"':,=<".contains(&byte),
        (Some(byte), _) => {
            !gap.is_empty() && !block.in_list && (byte.is_ascii_alphabetic() || !byte.is_ascii())
        }
        (None, _) => false,
    };

    if !at_boundary && (!is_prose || call.attempt.fault.is_some()) {
        call.attempt.fault.get_or_insert_with(|| Cause::TrailingText.at(next));
        if !recovers(call) {
            return Some(Ending::Open);
        }
        recover::skip(call, Extent::Block);
    }
    let is_broken = call.attempt.fault.is_some();
    let end = if is_broken { call.cursor.at } else { body_end };
    if (is_broken || !at_boundary)
        && let Some(closer) = recover::eat_later_closer(call)
    {
        call.attempt.fault.get_or_insert_with(|| Cause::TrailingText.at(next));
        return Some(Ending::Closer(closer));
    }
    call.cursor.at = end;
    Some(Ending::Open)
}
