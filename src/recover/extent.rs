//! How far a broken call reaches. Markers in its strings are data, as they are in a whole call.

use std::ops::Range;

use super::skim::{Skim, Token};
use crate::document::Ending;
use crate::fault::Cause;
use crate::format::{Body, Meaning, Role};
use crate::grammar::{Finish, Reading};
use crate::literal::keyword;
use crate::repair::Repairs;
use crate::text::{Cursor, Marker, Unit, trim};

/// How far to skip broken text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// To the end of the item, where its brackets balance.
    Item,
    /// The same in a list, where a comma ends it too.
    ListItem,
    /// To the bracket that closes an item which was closed too early.
    Members,
    /// To the next marker.
    Block,
}

/// The end of a call that is still open where the text ends. Unless the text may have been cut off
/// there, the model has left it unfinished.
#[cold]
pub fn end_of_open_call<U: Unit>(call: &mut Reading<U>) -> usize {
    let (markers, finish) = (&call.rules.format.markers, call.rules.finish);
    call.cursor.exhaust();
    if finish == Finish::Length || call.is_draft || call.is_past_end {
        return call.cursor.at;
    }
    // A string that lost its quote has swallowed the end of the turn.
    let mut inside = Cursor::new(
        call.cursor.units,
        call.attempt.span.start + 1.min(call.cursor.at - call.attempt.span.start),
    );
    let end_of_turn = loop {
        let Some((at, (_, meaning))) = markers.next(&mut inside) else { break None };
        let is_last = inside.look(|ahead| {
            ahead.skip_space();
            ahead.peek().is_none()
                || markers
                    .sees(ahead)
                    .is_some_and(|next| next.role.ends_reply() || next.role == Role::OwnTurn)
        });
        if matches!(meaning.role, Role::End | Role::WeakEnd) && is_last {
            break Some(at);
        }
    };
    call.cursor.at = end_of_turn.unwrap_or(call.cursor.at);
    if end_of_turn.is_some() || finish == Finish::Stop {
        call.attempt.fault = Some(Cause::Unfinished.at(call.cursor.at));
    }
    call.cursor.at
}

/// Moves to the end of a broken item. If a sibling starts there, this gives the item's own end.
#[cold]
pub fn skip_broken_item<U: Unit>(call: &mut Reading<U>, in_list: bool) -> Option<usize> {
    let (units, form, at) = (call.cursor.units, call.form, call.attempt.fault.as_ref()?.at);
    let is_json = units.get(call.resync_from).is_some_and(|unit| unit.byte() == b'{');
    if (form.body.is_raw() || call.text_key.is_some()) && !is_json {
        skip_raw(call);
    } else if call.lacks_brace
        && matches!(form.body, Body::Json(_))
        && units.get(at).is_some_and(|unit| unit.byte() == b'{')
        || sibling_follows_comma(call, at)
    {
        call.cursor.at = at;
        return Some(trim(units, call.resync_from..at).end);
    } else {
        call.cursor.at = call.resync_from;
        skip(call, if in_list { Extent::ListItem } else { Extent::Item });
        if form.body.is_raw() {
            skip_raw(call);
        }
    }
    None
}

/// Whether an object starts at offset `at`, where the call lacks its last brace before a comma.
fn sibling_follows_comma<U: Unit>(call: &mut Reading<U>, at: usize) -> bool {
    let units = call.cursor.units;
    matches!(call.form.body, Body::Json(_))
        && call.attempt.arguments_span.as_ref().is_some_and(|span| {
            separator_before(units, span.start..at.max(span.start)) == Some(span.end)
        })
        && units.get(at).is_some_and(|unit| unit.byte() == b'{')
}

/// Moves to the next marker, and over it if it closes the call's own tag.
fn skip_raw<U: Unit>(call: &mut Reading<U>) {
    if call.attempt.ending != Ending::Open {
        return;
    }
    if let Some((at, (marker, _))) = call.rules.format.markers.next(&mut call.cursor) {
        if call.form.body.call_tag().is_some_and(|tag| tag.close == *marker) {
            call.attempt.ending = Ending::Closer(at);
        } else {
            call.cursor.at = at;
        }
    }
}

/// If `range` ends in a closing brace and what may separate two objects, the offset after the
/// brace.
fn separator_before<U: Unit>(units: &[U], range: Range<usize>) -> Option<usize> {
    let length =
        units[range.clone()].iter().rposition(|unit| !b" \r\n\t,;".contains(&unit.byte()))?;
    Some(range.start + length + 1).filter(|&end| units[end - 1].byte() == b'}')
}

/// Whether `"key":` or `key=` comes next, which shows that the item was closed too early.
pub fn argument_follows<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    cursor.look(|ahead| {
        if ahead.peek() == Some(b'{') {
            return false;
        }
        ahead.label(|byte| byte.is_ascii_alphanumeric() || b"_-\"' ".contains(&byte));
        matches!(ahead.peek(), Some(b':' | b'='))
    })
}

/// The same after a comma.
pub fn argument_follows_comma<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    cursor.look(|ahead| ahead.eat_byte(b',') && argument_follows(ahead))
}

/// Whether the item that ends at `item_end` was closed too early. If so, the cursor moves to the
/// rest of it.
pub fn eat_early_end<U: Unit>(call: &mut Reading<U>, item_end: usize) -> bool {
    let (cursor, is_python) = (&mut call.cursor, matches!(call.form.body, Body::Python(_)));
    let end = std::mem::replace(&mut cursor.at, item_end);
    // With a brace left over, something in the body is not where it was meant to be.
    if cursor.peek() == Some(b'}') && call.attempt.repairs.contains(Repairs::EXTRA_KEYS) {
        return true;
    }
    let has_brace = cursor.peek() == Some(b'}') && !is_python;
    cursor.take_while(|byte| byte == b'}' || byte == b' ');
    let same_line = cursor.at;
    cursor.skip_space();
    let sees_quote = |cursor: &mut Cursor<U>| matches!(cursor.peek(), Some(b'"' | b'\''));
    // Prose may follow a call. On a new line, only a key and then a literal are no prose.
    let goes_on = if sees_quote(cursor) {
        argument_follows(cursor) && (cursor.at == same_line || literal_follows_key(cursor))
    } else {
        cursor.eat_byte(b',') && {
            cursor.skip_space();
            sees_quote(cursor) || argument_follows(cursor)
        }
    };
    if !goes_on {
        cursor.at = if has_brace { item_end } else { end };
    }
    goes_on || has_brace
}

fn literal_follows_key<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    cursor.look(|ahead| {
        ahead.label_before(b":=");
        ahead.at += usize::from(ahead.peek().is_some());
        ahead.skip_space();
        matches!(ahead.peek(), Some(b'"' | b'\'' | b'{' | b'[' | b'-' | b'0'..=b'9'))
            || keyword(ahead).is_some()
    })
}

/// Steps over the call's closer and gives its start, if no other call starts before it.
#[cold]
pub fn eat_later_closer<U: Unit>(call: &mut Reading<U>) -> Option<usize> {
    if call.form.close.is_empty() {
        return None;
    }
    loop {
        let (from, next) = (call.cursor.at, call.rules.format.markers.next(&mut call.cursor));
        // A closer such as a fence is too common to be among the markers.
        let mut between =
            Cursor::new(&call.cursor.units[..next.map_or(call.cursor.at, |(at, _)| at)], from);
        if between.seek(&call.form.close) {
            call.cursor.at = between.at + call.form.close.length::<U>();
            return Some(between.at);
        }
        let (start, (marker, meaning)) = next?;
        match meaning.role {
            _ if *marker == call.form.close => return Some(start),
            Role::Opener(_)
            | Role::SectionOpener
            | Role::SectionCloser
            | Role::ResponseOpener(_)
            | Role::End
            | Role::OtherTurn => return None,
            // The reasoning that a call stands in ends at its marker, whatever follows.
            _ if call.is_draft || (call.rules.calls_in_reasoning && meaning.closes != 0) => {
                return None;
            }
            _ => {}
        }
    }
}

/// Skips broken text.
#[cold]
pub fn skip<U: Unit>(call: &mut Reading<U>, extent: Extent) {
    let in_list = extent == Extent::ListItem;
    let is_item = in_list || extent == Extent::Item;
    let mut skim = Skim::new(call.cursor.at, usize::from(in_list || extent == Extent::Members));
    call.cursor.at = loop {
        match skim.next(&mut call.cursor, call.rules.format, call.form) {
            None => return call.cursor.exhaust(),
            Some(Token::Marker(at)) => break at,
            Some(Token::Balanced(at)) if extent != Extent::Block => {
                break at + usize::from(!in_list);
            }
            Some(Token::Comma(at)) if in_list => break at,
            Some(Token::Unpaired(string)) => {
                let sibling = is_item.then(|| swallowed_sibling(call, string.clone()));
                if let Some(at) = sibling.flatten().or_else(|| last_boundary(call, string)) {
                    break at;
                }
            }
            Some(_) => {}
        }
    };
}

/// The end of a call whose last string, its quote lost, runs on into `}}, {"name"`.
fn swallowed_sibling<U: Unit>(call: &mut Reading<U>, string: Range<usize>) -> Option<usize> {
    let (units, Body::Json(json)) = (call.cursor.units, &call.form.body) else { return None };
    let brace = string.end.checked_sub(1).filter(|&at| units[at].byte() == b'{')?;
    let end = separator_before(units, string.start..brace)?;
    call.cursor.at = string.end;
    (call.cursor.eat("\"") && call.cursor.eat(&json.name_key) && call.cursor.eat("\""))
        .then_some(end)
}

/// Where a string whose closing quote was lost should have ended: at its last closer.
fn last_boundary<U: Unit>(call: &Reading<U>, string: Range<usize>) -> Option<usize> {
    let units = &call.cursor.units[..string.end];
    let mut inside = Cursor::new(units, string.start);
    let markers = std::iter::from_fn(|| call.rules.format.markers.next(&mut inside));
    let ends_call = |&(at, (marker, meaning)): &(usize, &(Marker, Meaning))| match meaning.role {
        Role::ReasoningCloser(_) => true,
        // Where calls have no closer, the next opener ends one, after its last bracket.
        Role::Opener(_) if call.form.close.is_empty() => {
            let before = trim(units, string.start..at);
            units[before].last().is_some_and(|unit| b"}])".contains(&unit.byte()))
        }
        _ => *marker == call.form.close,
    };
    markers.filter(ends_call).last().map(|(at, _)| at)
}
