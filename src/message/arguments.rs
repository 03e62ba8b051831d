//! Holds the arguments of a call that was set apart to the rules for those in text.

use super::call::Arguments;
use crate::document::Attempt;
use crate::fault::{Cause, Fault};
use crate::grammar::Finish;
use crate::literal::{self, CALL_DEPTH, OpenMap, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::{MAX_DEPTH, Members, Tape, Token, Value, View};
use crate::text::{Cursor, Text, Unit};
use crate::with_units;

/// Up to this many keys, comparing every pair is quicker than hashing.
const FEW_KEYS: usize = 16;

/// Puts `arguments` on `tape`, and gives them and their repairs to `attempt`.
#[inline]
pub(super) fn read(
    arguments: Arguments,
    finish: Finish,
    attempt: &mut Attempt,
    tape: &mut Tape,
) -> Result<(), Fault> {
    let index = tape.next_index();
    match arguments {
        Arguments::Absent => return Ok(()),
        Arguments::Json(text) => {
            with_units!(text, units => read_json(units, finish, &mut attempt.repairs, tape))?;
        }
        Arguments::Value(value) => copy(value, CALL_DEPTH, attempt, tape)?,
        Arguments::One(key, value) => {
            tape.open();
            tape.push_text(key.into());
            copy(value, CALL_DEPTH + 1, attempt, tape)?;
            tape.close_map(index, 1);
        }
    }
    match tape.tokens().get(index) {
        Some(Token::Map(..)) => attempt.arguments = Some(index),
        Some(Token::Null) | None => {}
        Some(_) => return Err(Cause::NotAnObject.at(attempt.span.start)),
    }
    Ok(())
}

/// A fault's offset is one into `text`.
#[inline]
fn read_json<U: Unit>(
    text: &[U],
    finish: Finish,
    repairs: &mut Repairs,
    tape: &mut Tape,
) -> Result<(), Fault> {
    let mut cursor = Cursor::new(text, 0);
    // Servers write no text for no arguments, but also for those that were cut off before they
    // began.
    if cursor.peek_past_space().is_none() && finish != Finish::Length {
        return Ok(());
    }
    let (index, needed) = literal::read_all(&mut cursor, CALL_DEPTH, RepeatedKeys::Checked, tape)?;
    *repairs |= needed;
    tape.detach(index, text);
    Ok(())
}

/// Copies a value that stands inside `depth` containers.
fn copy(value: Value, depth: usize, attempt: &mut Attempt, tape: &mut Tape) -> Result<(), Fault> {
    let at = attempt.span.start;
    match value.view() {
        View::List(_) | View::Map(_) if depth + 1 >= MAX_DEPTH => return Err(Cause::TooDeep.at(at)),
        View::List(mut items) => {
            let (index, count) = (tape.open(), items.len());
            items.try_for_each(|item| copy(item, depth + 1, attempt, tape))?;
            tape.close_list(index, count);
        }
        View::Map(members) => {
            let (mut map, is_plain) = (OpenMap::new(tape), has_distinct_keys(members.clone()));
            for (key, value) in members {
                tape.push_value(key);
                copy(value, depth + 1, attempt, tape)?;
                map.confirm(tape);
            }
            if is_plain {
                tape.close_map(map.index, map.members);
            } else {
                map.close::<u8>(tape, &[], at)?;
            }
        }
        view => {
            if matches!(view, View::Float(number) if !number.is_finite()) {
                attempt.repairs |= Repairs::NON_FINITE_NUMBER;
            }
            tape.push_value(value);
        }
    }
    Ok(())
}

/// Whether a map surely has no key twice: its keys are a few different strings.
#[inline]
pub fn has_distinct_keys(members: Members) -> bool {
    let mut seen = [Text::from(""); FEW_KEYS];
    members.len() <= FEW_KEYS
        && members.enumerate().all(|(index, (key, _))| {
            key.text().is_some_and(|key| {
                seen[index] = key;
                !seen[..index].contains(&key)
            })
        })
}
