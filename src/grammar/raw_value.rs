//! Gives a raw value its type. A value that fits no allowed type stays text.

use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, trim, word};
use crate::tools::{Declaration, Types};
use crate::value::lenient::{self, Dialect};
use crate::value::number::{self, Number};
use crate::value::{Arena, Assembler, Builder, Scalar};

/// What a value's own tag says about its type. It outranks the schema.
#[derive(Clone, Copy)]
pub(super) enum Stated {
    Text,
    Json,
    Types(Types),
}

fn is_choice<U: Unit>(raw: &[U], declared: &Declaration) -> bool {
    declared.has_choices() && declared.is_choice(&word(raw))
}

/// Whether the schema shows that `raw` is not just the start of a longer value.
pub(super) fn is_whole<U: Unit>(raw: &[U], declared: &Declaration) -> bool {
    if declared.types.contains(Types::STRING) {
        return is_choice(raw, declared);
    }
    let mut cursor = Cursor::new(raw, 0);
    Assembler::read_data(&mut cursor, &mut Arena::default()).is_ok()
        && lenient::skip_blanks(&mut cursor, Dialect::Json).is_none()
}

/// Reports `raw` as the value that it stands for.
#[inline(never)]
pub(super) fn read<U: Unit, B: Builder>(
    raw: &[U],
    stated: Option<Stated>,
    declared: Option<&Declaration>,
    customs: Repairs,
    call: &mut Assembler<B>,
) -> Result<(), Fault> {
    let types = match (stated, declared) {
        (Some(Stated::Text), _) => Types::STRING,
        (Some(Stated::Json), _) => Types::STRING.complement(),
        (Some(Stated::Types(types)), _) => types,
        (None, Some(declared)) if is_choice(raw, declared) => Types::STRING,
        (None, Some(declared)) => declared.types,
        (None, None) => Types::all(),
    };
    let is_json = matches!(stated, Some(Stated::Json));
    if types == Types::STRING || !read_literal(raw, types, is_json, customs, call)? {
        call.string(raw);
    }
    Ok(())
}

/// Reports `raw` if it is a literal of one of `types`.
fn read_literal<U: Unit, B: Builder>(
    raw: &[U],
    types: Types,
    may_be_quoted: bool,
    customs: Repairs,
    call: &mut Assembler<B>,
) -> Result<bool, Fault> {
    // Where text is allowed too, only an exact literal is more than text.
    let may_be_text = types.contains(Types::STRING);
    let literal = if may_be_text { raw } else { &raw[trim(raw, 0..raw.len())] };
    let ends_like =
        |closer: &[u8]| literal.last().is_some_and(|unit| closer.contains(&unit.byte()));
    let is_allowed = match literal.first().map(|unit| unit.byte()) {
        Some(b'{') => types.contains(Types::OBJECT) && ends_like(b"}"),
        Some(b'[') => types.contains(Types::ARRAY) && ends_like(b"]"),
        Some(b'"') => may_be_quoted,
        _ => return Ok(read_scalar(literal, types, call)),
    };
    if !is_allowed {
        return Ok(false);
    }
    let before = call.checkpoint();
    call.attempt.repairs = Repairs::empty();
    match lenient::read_all(literal, Dialect::Json, call) {
        Ok(()) if !may_be_text || customs.contains(call.attempt.repairs) => {
            call.attempt.repairs |= before.repairs;
            Ok(true)
        }
        failed => {
            call.rewind(before);
            failed.or_else(|fault| match fault.cause {
                Cause::TooDeep if !may_be_text => Err(fault),
                _ => Ok(()),
            })?;
            Ok(false)
        }
    }
}

/// Reports `literal` if it is a finite JSON number, or a keyword as JSON or Python spells it.
fn read_scalar<U: Unit, B: Builder>(literal: &[U], types: Types, call: &mut Assembler<B>) -> bool {
    let (cursor, mut repairs) = (&mut Cursor::new(literal, 0), Repairs::empty());
    let value = match lenient::keyword(cursor) {
        Some((scalar, _)) => Number::Small(scalar),
        None => match number::read(cursor, &mut repairs) {
            Ok(number) => number,
            Err(_) => return false,
        },
    };
    let needed = match value {
        Number::Small(Scalar::Null) => Types::NULL,
        Number::Small(Scalar::Bool(_)) => Types::BOOLEAN,
        Number::Small(Scalar::Float(value)) if !value.is_finite() => return false,
        // JSON Schema counts 3.0 as an integer, but past 2^53 a float would change its digits.
        Number::Small(Scalar::Float(value))
            if value.fract() != 0.0 || value.abs() >= 2_f64.powi(53) =>
        {
            Types::NUMBER
        }
        _ => Types::INTEGER,
    };
    if cursor.at < literal.len() || !repairs.is_empty() || !types.contains(needed) {
        return false;
    }
    match value {
        Number::Small(scalar) => call.scalar(scalar),
        Number::Big(value) => call.big_int(&value),
    }
    true
}
