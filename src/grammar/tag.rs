//! Opening tags: the name in them, and the type that they state.

use std::ops::Range;

use super::Reading;
use super::raw_value::Stated;
use crate::fault::Fault;
use crate::format::{Tag, TaggedBody};
use crate::text::{Cursor, Unit, equals};
use crate::tools::schema_type;

/// More attributes than any tag has.
const MAX_ATTRIBUTES: usize = 8;

/// An opening tag.
#[derive(Clone)]
pub(super) struct Opening {
    pub name: Range<usize>,
    pub stated: Option<Stated>,
    /// Whether the tag closes itself, as `<invoke name="f"/>` does.
    pub is_empty: bool,
}

/// Steps over an opening tag, if one comes next.
#[inline]
pub(super) fn eat_opening<U: Unit>(cursor: &mut Cursor<U>, tag: &Tag) -> Option<Opening> {
    cursor.try_to(|ahead| ahead.eat(&tag.open).then(|| rest_of_opening(ahead, tag))?)
}

#[inline(never)]
fn rest_of_opening<U: Unit>(cursor: &mut Cursor<U>, tag: &Tag) -> Option<Opening> {
    let mut opening = Opening { name: 0..0, stated: None, is_empty: false };
    if tag.attribute.is_empty() {
        opening.name = match tag.end.as_str().as_bytes().first() {
            // With nothing to end the name, a JSON body in the same tag must not pass for one.
            None => {
                cursor.eat("\r");
                cursor.eat_byte(b'\n');
                cursor.label_before(b"<>{[(")
            }
            Some(b'>') if tag.open.as_str().ends_with('=') => cursor.label_before(b"<>="),
            Some(b'<' | b'>') => cursor.label_before(b"<>"),
            Some(_) => {
                Some(cursor.label_before_marker(b"<>", [&tag.end, &tag.open])).filter(|name| {
                    let name = &cursor.units[name.clone()];
                    !tag.open.has_sign_in(name) && !tag.end.has_sign_in(name)
                })?
            }
        };
        return (tag.end.is_empty() || cursor.eat(&tag.end)).then_some(opening);
    }
    let units = cursor.units;
    for _ in 0..MAX_ATTRIBUTES {
        if cursor.eat_byte(b' ') && cursor.peek() == Some(b' ') {
            cursor.label(|byte| byte == b' ');
        }
        opening.is_empty = cursor.eat_byte(b'/');
        if cursor.eat(&tag.end) {
            return Some(opening);
        }
        if cursor
            .try_to(|ahead| (ahead.eat(&tag.attribute) && ahead.eat_byte(b'=')).then_some(()))
            .is_some()
        {
            opening.name = attribute_value(cursor)?;
            continue;
        }
        // The usual spellings are told at a glance.
        if cursor.eat("string=\"true\"") {
            opening.stated = Some(Stated::Text);
            continue;
        } else if cursor.eat("string=\"false\"") {
            opening.stated = Some(Stated::Json);
            continue;
        }
        let attribute = &units[cursor.label(|byte| byte.is_ascii_lowercase())];
        cursor.eat_byte(b'=').then_some(())?;
        let value = &units[attribute_value(cursor)?];
        if equals(attribute, "string") {
            opening.stated = Some(if equals(value, "false") { Stated::Json } else { Stated::Text });
        } else if equals(attribute, "type") {
            opening.stated = stated_type(value);
        } else if !(equals(attribute, "index") || equals(attribute, "id")) {
            // Any other attribute may hold a value, which must not be dropped.
            return None;
        }
    }
    None
}

fn stated_type<U: Unit>(name: &[U]) -> Option<Stated> {
    U::view(name).with_utf8(|name| Some(Stated::Types(schema_type(str::from_utf8(name).ok()?)?.1)))
}

fn attribute_value<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let Some(quote @ (b'"' | b'\'')) = cursor.peek() else {
        return Some(cursor.label_before(b" <>/"));
    };
    cursor.at += 1;
    let start = cursor.at;
    cursor.label_before(&[quote]);
    let value = start..cursor.at;
    // With its quote lost, a value would run on into the next tag.
    let has_tag = |pair: &[U]| pair[0].byte() == b'<' && matches!(pair[1].byte(), b'/' | b'|');
    (cursor.eat_byte(quote) && !cursor.units[value.clone()].windows(2).any(has_tag))
        .then_some(value)
}

/// Steps over the tag that names an argument. Also says whether the value's opener, if there is
/// such a marker, has been passed too.
#[inline(never)]
pub(super) fn eat_key<U: Unit>(
    cursor: &mut Cursor<U>,
    body: &TaggedBody,
) -> Option<(Opening, bool)> {
    let mut opening = eat_opening(cursor, &body.key)?;
    let (type_open, type_close) = &body.type_markers;
    if !type_open.is_empty() {
        cursor.try_to(|ahead| {
            ahead.skip_space();
            let name = ahead
                .eat(type_open)
                .then(|| ahead.label_before_marker(b"<", [type_close, type_open]))?;
            ahead.eat(type_close).then(|| opening.stated = stated_type(&ahead.units[name]))
        });
    }
    let eat_opener = |ahead: &mut Cursor<U>| {
        ahead.skip_space();
        ahead.eat(&body.value_open).then_some(())
    };
    Some((opening, body.value_open.is_empty() || cursor.try_to(eat_opener).is_some()))
}

/// Whether a call starts at the cursor: its opening tag and then an argument or its end, which a
/// mere mention lacks.
pub(super) fn sees_call<U: Unit>(cursor: &mut Cursor<U>, body: &TaggedBody) -> bool {
    let Some(tag) = &body.call else { return false };
    cursor.look(|ahead| {
        eat_opening(ahead, tag).is_some_and(|opening| {
            ahead.skip_space();
            ahead.eat_any(&body.after_name);
            ahead.skip_space();
            opening.is_empty
                || ahead.sees(&body.key.open)
                || ahead.sees(&tag.close)
                || body.json_tag.as_ref().is_some_and(|json| ahead.sees(&json.open))
                || (!opening.name.is_empty() && !tag.attribute.is_empty() && ahead.sees("{"))
        })
    })
}

/// Puts the name that a tag gives on the tape, with its entities turned back if it has any.
#[inline]
pub(super) fn push_name<U: Unit>(
    name: Range<usize>,
    entities: bool,
    call: &mut Reading<U>,
) -> Result<usize, Fault> {
    const ENTITIES: [(&str, u8); 5] =
        [("&amp;", b'&'), ("&quot;", b'"'), ("&lt;", b'<'), ("&gt;", b'>'), ("&apos;", b'\'')];
    let name = call.unquoted(name)?;
    let units = &call.cursor.units[name.clone()];
    if !entities || !units.contains(&U::ascii(b'&')) {
        return Ok(call.tape.push_source(name));
    }
    let (mut cursor, start) = (Cursor::new(units, 0), call.tape.pool::<U>().len());
    while let Some(&unit) = units.get(cursor.at) {
        let entity = ENTITIES.into_iter().find(|(spelling, _)| cursor.eat(*spelling));
        cursor.at += usize::from(entity.is_none());
        call.tape.pool().push(entity.map_or(unit, |(_, byte)| U::ascii(byte)));
    }
    Ok(call.tape.push_pooled::<U>(start))
}
