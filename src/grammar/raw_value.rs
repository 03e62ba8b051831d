//! Gives a type to a *raw value*: the text between an argument's tags, with no quotes or escapes.
//! A value that fits no allowed type stays text.

use std::ops::Range;

use super::Reading;
use crate::fault::{Cause, Fault};
use crate::literal::number::{self, Number};
use crate::literal::{self, ARGUMENT_DEPTH, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::{Tape, Token};
use crate::text::{Cursor, Unit, trim};
use crate::tools::{Types, ValueSchema};

/// What a value's own tag says about its type. It outranks the schema.
#[derive(Clone, Copy)]
pub(super) enum Stated {
    Text,
    Json,
    Types(Types),
}

fn is_choice<U: Unit>(raw: &[U], declared: &ValueSchema) -> bool {
    declared.has_choices() && U::view(raw).with_utf8(|text| declared.is_choice(text))
}

/// Whether the schema shows that `raw` is not just the start of a longer value.
#[cold]
pub(super) fn is_whole<U: Unit>(raw: &[U], declared: &ValueSchema) -> bool {
    if declared.types.contains(Types::STRING) {
        return is_choice(raw, declared);
    }
    literal::read_all(
        &mut Cursor::new(raw, 0),
        ARGUMENT_DEPTH,
        RepeatedKeys::Kept,
        &mut Tape::default(),
    )
    .is_ok()
}

/// Puts the value that the text in `raw` stands for on the tape, inside `depth` containers.
#[inline(never)]
pub(super) fn read<U: Unit>(
    raw: Range<usize>,
    stated: Option<Stated>,
    declared: Option<&ValueSchema>,
    depth: usize,
    call: &mut Reading<U>,
) -> Result<(), Fault> {
    let types = match (stated, declared) {
        (Some(Stated::Text), _) => Types::STRING,
        (Some(Stated::Json), _) => Types::STRING.complement(),
        (Some(Stated::Types(types)), _) => types,
        (None, Some(declared)) if declared.types == Types::STRING => Types::STRING,
        (None, Some(declared)) if is_choice(&call.cursor.units[raw.clone()], declared) => {
            Types::STRING
        }
        (None, Some(declared)) => declared.types,
        (None, None) => Types::all(),
    };
    let may_be_quoted = matches!(stated, Some(Stated::Json));
    if types == Types::STRING || !read_literal(raw.clone(), types, may_be_quoted, depth, call)? {
        call.tape.push_source(raw);
    }
    Ok(())
}

/// Reads `raw` if it is a literal of one of `types`.
fn read_literal<U: Unit>(
    raw: Range<usize>,
    types: Types,
    may_be_quoted: bool,
    depth: usize,
    call: &mut Reading<U>,
) -> Result<bool, Fault> {
    // Where text is allowed too, only an exact literal is more than text.
    let may_be_text = types.contains(Types::STRING);
    let range = if may_be_text { raw } else { trim(call.cursor.units, raw) };
    let cursor = &mut Cursor::new(&call.cursor.units[..range.end], range.start);
    let is_allowed = match (cursor.peek(), cursor.units.last().map(|unit| unit.byte())) {
        (Some(b'{'), last) => types.contains(Types::OBJECT) && last == Some(b'}'),
        (Some(b'['), last) => types.contains(Types::ARRAY) && last == Some(b']'),
        (Some(b'"'), _) => may_be_quoted,
        _ => return Ok(read_scalar(cursor, types, call.tape)),
    };
    if !is_allowed {
        return Ok(false);
    }
    match literal::read_all(cursor, depth, RepeatedKeys::Checked, call.tape) {
        Ok((_, repairs)) if !may_be_text || call.form.customary.contains(repairs) => {
            call.attempt.repairs |= repairs;
            Ok(true)
        }
        Ok((index, _)) => {
            call.tape.truncate(index);
            Ok(false)
        }
        // These are literals of the right type, which have no one value.
        Err(fault) => match fault.cause {
            Cause::TooDeep | Cause::UnclearEscapes if !may_be_text => Err(fault),
            Cause::RepeatedKey => Err(fault),
            _ => Ok(false),
        },
    }
}

/// Reads the rest of the text if it is a finite JSON number, or a keyword as JSON or Python
/// spells it.
fn read_scalar<U: Unit>(cursor: &mut Cursor<U>, types: Types, tape: &mut Tape) -> bool {
    let mut repairs = Repairs::empty();
    let value = match literal::keyword(cursor) {
        Some((token, _)) => Number::Small(token),
        None if !matches!(cursor.peek(), Some(b'-' | b'0'..=b'9')) => return false,
        None => match number::read(cursor, &mut repairs) {
            Ok(number) => number,
            Err(_) => return false,
        },
    };
    let needed = match value {
        Number::Small(Token::Null) => Types::NULL,
        Number::Small(Token::Bool(_)) => Types::BOOLEAN,
        Number::Small(Token::Float(value)) if !value.is_finite() => return false,
        // JSON Schema counts 3.0 as an integer, but past 2^53 a float would change its digits.
        Number::Small(Token::Float(value))
            if value.fract() != 0.0 || value.abs() >= 2_f64.powi(53) =>
        {
            Types::NUMBER
        }
        _ => Types::INTEGER,
    };
    let fits = cursor.peek().is_none() && repairs.is_empty() && types.contains(needed);
    if fits {
        value.push_to(tape);
    }
    fits
}
