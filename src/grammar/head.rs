//! The *head* stands between a call's opener and its body. This reads one that follows a pattern:
//! markers, and between them fields such as the tool's name.

use std::ops::Range;

use super::Reading;
use crate::fault::{Cause, Fault};
use crate::format::{Field, Form, Part};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, Word, equals, word};

/// What ends a field.
const AFTER_FIELD: &[u8] = b"<>[{}";

/// What the fields of a head hold.
#[derive(Default)]
pub(super) struct Fields {
    name: Range<usize>,
    id: Option<Range<usize>>,
    server: Option<Range<usize>>,
    /// Whether the id is of the form `functions.NAME:INDEX`.
    has_name_in_id: bool,
    /// Whether the head's last markers are lost, or one is doubled.
    is_damaged: bool,
}

impl Fields {
    /// Where the name is. In an id, one of its two ends may be missing.
    fn name_range<U: Unit>(&self, units: &[U]) -> Range<usize> {
        const PREFIX: &str = "functions.";
        let Range { start, end } = self.name;
        if !self.has_name_in_id {
            return start..end;
        }
        let has_prefix =
            units[start..end].get(..PREFIX.len()).is_some_and(|found| equals(found, PREFIX));
        let start = start + if has_prefix { PREFIX.len() } else { 0 };
        match units[start..end].iter().rposition(|unit| !unit.byte().is_ascii_digit()) {
            Some(last) if units[start + last].byte() == b':' => start..start + last,
            _ if has_prefix => start..end,
            _ => start..start,
        }
    }

    pub(super) fn name<U: Unit>(&self, units: &[U]) -> Word {
        word(&units[self.name_range(units)])
    }
}

/// Steps over the first of `patterns` that fits. A head that `is_guess` must fit exactly.
pub(super) fn eat<U: Unit>(
    patterns: &[Vec<Part>],
    cursor: &mut Cursor<U>,
    form: &Form,
    is_guess: bool,
) -> Result<Fields, Option<Fault>> {
    let (start, mut lacking) = (cursor.at, None);
    for pattern in patterns {
        let mut fields = Fields::default();
        cursor.at = start;
        let Err(part) = eat_pattern(pattern, cursor, form, is_guess, &mut fields) else {
            return Ok(fields);
        };
        lacking = lacking.or(Some((cursor.at, part)));
    }
    let Some((at, part)) = lacking.filter(|_| !is_guess) else { return Err(None) };
    cursor.at = at;
    Err(Some(match part {
        Part::Marker(marker) => cursor.lacks(marker),
        Part::Field(_) => cursor.fault(Cause::Expected("the tool's name")),
    }))
}

/// Steps over `pattern`, or gives the part that is lacking.
fn eat_pattern<'p, U: Unit>(
    pattern: &'p [Part],
    cursor: &mut Cursor<U>,
    form: &Form,
    is_guess: bool,
    fields: &mut Fields,
) -> Result<(), &'p Part> {
    for (index, part) in pattern.iter().enumerate() {
        let rest = &pattern[index + 1..];
        let field = match part {
            Part::Field(field) => field,
            Part::Marker(marker) => {
                cursor.skip_space();
                if cursor.eat(marker) {
                    // A second one would pass for the start of the field.
                    fields.is_damaged |= matches!(rest, [Part::Field(_), ..]) && cursor.eat(marker);
                    continue;
                }
                // The arguments' brace ends the name just as well, as does the closer of a call
                // with none.
                fields.is_damaged = !is_guess
                    && !fields.name.is_empty()
                    && rest.iter().all(|part| matches!(part, Part::Marker(_)))
                    && !cursor.units[fields.name.clone()].iter().any(|unit| unit.byte() == b' ')
                    && (cursor.peek() == Some(b'{') || cursor.sees(&form.close));
                return if fields.is_damaged { Ok(()) } else { Err(part) };
            }
        };
        let text = eat_field(cursor, rest.first(), form, is_guess || form.is_tentative);
        match field {
            Field::Name | Field::NameInId if is_guess && text.is_empty() => return Err(part),
            Field::Name => fields.name = text,
            Field::NameInId => {
                (fields.name, fields.id, fields.has_name_in_id) = (text.clone(), Some(text), true);
            }
            Field::Id => fields.id = Some(text),
            Field::Server => fields.server = Some(text),
            Field::Label => {}
        }
    }
    Ok(())
}

fn eat_field<U: Unit>(
    cursor: &mut Cursor<U>,
    next: Option<&Part>,
    form: &Form,
    is_one_word: bool,
) -> Range<usize> {
    if is_one_word {
        cursor.label(|byte| byte == b' ');
    }
    let stops = if is_one_word { b"<>[{} " } else { AFTER_FIELD };
    match next {
        Some(Part::Marker(marker)) if !marker.as_str().starts_with(['<', '>', '[', '{']) => {
            cursor.label_before_marker(stops, [marker, &form.open])
        }
        // With the stops known to the compiler, the search needs no loop.
        _ if !is_one_word => cursor.label_before(AFTER_FIELD),
        _ => cursor.label_before(stops),
    }
}

/// Reads a head, up to the body.
#[inline(never)]
pub(super) fn read<U: Unit>(patterns: &[Vec<Part>], call: &mut Reading<U>) -> Result<(), Fault> {
    let units = call.cursor.units;
    let fields = eat(patterns, &mut call.cursor, call.form, false)
        .map_err(|fault| fault.expect("it is no guess"))?;
    if call.cursor.starved {
        // The name may have been cut short.
        return Err(call.cursor.fault(Cause::Cut));
    }
    if fields.is_damaged {
        call.attempt.repairs |= Repairs::DAMAGED_TAG;
    }
    let is_plain_name = fields.has_name_in_id
        && call.rules.tools.is_some()
        && call.rules.declares(&word(&units[fields.name.clone()]));
    let name =
        call.unquoted(if is_plain_name { fields.name.clone() } else { fields.name_range(units) })?;
    call.set_name(name);
    call.check_name()?;
    call.attempt.id = fields.id.map(|id| call.tape.push_source(id));
    call.attempt.server = fields.server.map(|server| call.tape.push_source(server));
    call.cursor.skip_space();
    Ok(())
}
