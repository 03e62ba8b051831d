//! The opening tags of the tagged grammar: the name in them, and the type that they state.

use std::ops::Range;

use super::raw_value::Stated;
use crate::format::{Tag, Tagged};
use crate::text::{Cursor, Unit, equals, word};
use crate::tools::schema_type;

/// More attributes than any tag has.
const MAX_ATTRIBUTES: usize = 8;

/// An opening tag.
pub(super) struct Head {
    pub name: Range<usize>,
    pub stated: Option<Stated>,
    /// Whether the tag closes itself, as `<invoke name="f"/>` does.
    pub is_empty: bool,
}

/// Steps over an opening tag, if one comes next.
#[inline(never)]
pub(super) fn eat_head<U: Unit>(cursor: &mut Cursor<U>, tag: &Tag) -> Option<Head> {
    let start = cursor.at;
    let head = cursor.eat(tag.open).then(|| rest_of_head(cursor, tag)).flatten();
    if head.is_none() {
        cursor.at = start;
    }
    head
}

fn rest_of_head<U: Unit>(cursor: &mut Cursor<U>, tag: &Tag) -> Option<Head> {
    let mut head = Head { name: 0..0, stated: None, is_empty: false };
    if tag.attribute.is_empty() {
        // With nothing to end the name, a JSON body in the same tag must not pass for one.
        let stops: &[u8] = if tag.end.is_empty() { b"<>{[(\"" } else { b"<>" };
        if tag.end.is_empty() {
            cursor.eat_byte(b'\n');
        }
        let stops = if tag.end.starts_with('<') { &stops[..1] } else { stops };
        head.name = cursor.label_before(stops);
        return cursor.eat(tag.end).then_some(head);
    }
    let units = cursor.units;
    for _ in 0..MAX_ATTRIBUTES {
        cursor.label(|byte| byte == b' ');
        head.is_empty = cursor.eat_byte(b'/');
        if cursor.eat(tag.end) {
            return Some(head);
        }
        let attribute = &units[cursor.label(|byte| byte.is_ascii_lowercase())];
        cursor.eat_byte(b'=').then_some(())?;
        let value = attribute_value(cursor)?;
        if equals(attribute, tag.attribute) {
            head.name = value;
        } else if equals(attribute, "string") {
            head.stated =
                Some(if equals(&units[value], "false") { Stated::Json } else { Stated::Text });
        } else if equals(attribute, "type") {
            let spelling = word(&units[value]);
            let named = str::from_utf8(&spelling).ok().and_then(schema_type);
            head.stated = named.map(|(_, types)| Stated::Types(types));
        }
    }
    None
}

fn attribute_value<U: Unit>(cursor: &mut Cursor<U>) -> Option<Range<usize>> {
    let Some(quote @ (b'"' | b'\'')) = cursor.peek() else {
        return Some(cursor.label_before(b" <>/"));
    };
    cursor.at += 1;
    let start = cursor.at;
    cursor.label_before(&[quote]);
    let value = start..cursor.at;
    cursor.eat_byte(quote).then_some(value)
}

/// Steps over the tag that names an argument, up to the start of its value.
#[inline(never)]
pub(super) fn eat_key<U: Unit>(cursor: &mut Cursor<U>, tagged: &Tagged) -> Option<Head> {
    let start = cursor.at;
    let head = eat_head(cursor, &tagged.key)?;
    if !tagged.value_open.is_empty() {
        cursor.skip_space();
        if !cursor.eat(tagged.value_open) {
            cursor.at = start;
            return None;
        }
    }
    Some(head)
}

/// Whether a call starts at the cursor: its opening tag and then an argument or its end, which a
/// mere mention lacks.
pub(super) fn sees_call<U: Unit>(cursor: &mut Cursor<U>, tagged: &Tagged) -> bool {
    cursor.look(|ahead| {
        eat_head(ahead, &tagged.call).is_some_and(|head| {
            head.is_empty || {
                ahead.skip_space();
                ahead.sees(tagged.key.open) || ahead.sees(tagged.call.close)
            }
        })
    })
}

/// An attribute's text with the two entities that Kimi K3's encoder writes turned back.
pub(super) fn unescape<U: Unit>(units: &[U]) -> Vec<U> {
    let (mut cursor, mut out) = (Cursor::new(units, 0), Vec::new());
    while let Some(&unit) = units.get(cursor.at) {
        if cursor.eat("&quot;") {
            out.push(U::ascii(b'"'));
            continue;
        }
        if !cursor.eat("&amp;") {
            cursor.at += 1;
        }
        out.push(unit);
    }
    out
}
