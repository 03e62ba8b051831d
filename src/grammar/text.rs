//! The grammar of plain text as a tool's one argument, such as `<search>tides</search>`.

use super::raw_value::{self, Stated};
use super::{Finish, Grammar, Reading, eat_fence};
use crate::fault::{Cause, Fault};
use crate::format::declaration::Plain;
use crate::format::{Form, Role};
use crate::literal::ARGUMENT_DEPTH;
use crate::repair::Repairs;
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Unit, trim};
use crate::tools::Types;

impl Grammar for Plain {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, form: &Form) -> bool {
        form.is_first_with_opener || !resembles_json(cursor)
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        if call.attempt.name.is_none() {
            call.attempt.name = Some(call.tape.push_text(self.name.as_str().into()));
        }
        read_as_argument(&self.key, call)
    }
}

/// Whether the text at the cursor is meant as a JSON object, though its first brace may be lost.
pub(super) fn resembles_json<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    cursor.skip_space();
    eat_fence(cursor);
    cursor.eat_byte(b'`');
    if !cursor.eat_byte(b'"') {
        return matches!(cursor.peek(), Some(b'{' | b'}'));
    }
    cursor.label_before(b"\"");
    cursor.eat("\":")
}

/// Reads the text up to the closer, or the end of the reply, as the argument `key`.
pub(super) fn read_as_argument<U: Unit>(key: &str, call: &mut Reading<U>) -> Result<(), Fault> {
    let (start, form) = (call.cursor.at, call.form);
    call.attempt.arguments_span = Some(start..start);
    let is_padded = call.cursor.follows(" ");
    let ends_with_text = form.close.is_empty() || form.customary.contains(Repairs::MISSING_CLOSER);
    let end = loop {
        let Some((at, (marker, meaning))) =
            call.rules.format.content_markers.next(&mut call.cursor)
        else {
            let end = call.cursor.at;
            let is_whole = match call.rules.finish {
                // Nothing in plain text shows that it is whole.
                Finish::Unknown => form.close.is_empty(),
                finish => finish == Finish::Stop,
            };
            if !is_whole || trim(call.cursor.units, start..end).is_empty() {
                return Err(Cause::Cut.at(end));
            }
            break end;
        };
        call.reach(at);
        if *marker == form.close
            && !setting::is_quoted(&mut call.cursor, at..at + marker.length::<U>())
        {
            break at;
        }
        let is_markup = if meaning.starts_line {
            setting::before(call.cursor.units, start, at) == Side::LineEnd
        } else if is_padded && !form.close.is_empty() {
            // Where the markers themselves are set off by spaces, those prove nothing.
            !setting::is_quoted(&mut call.cursor, at..at + marker.length::<U>())
        } else {
            !setting::is_word(&mut call.cursor, start, at)
        };
        match meaning.role {
            _ if !is_markup => {}
            Role::End | Role::OtherTurn => break at,
            role if ends_with_text
                && role != Role::Inner
                && (meaning.starts_line || meaning.closes != 0) =>
            {
                break at;
            }
            Role::Opener(_) if ends_with_text => break at,
            // This could be the text's own markup, or show that the closer is lost.
            role if role.is_call_markup() || meaning.closes != 0 => {
                call.cursor.at = at;
                call.resync_from = at;
                return Err(call.cursor.lacks(&form.close));
            }
            _ => {}
        }
    };
    let units = call.cursor.units;
    let text = trim(units, start..end);
    // What is left of a cut closer is no part of the text.
    let has_piece = |at: usize| {
        form.close.sign().is_some() && {
            let mut tail = Cursor::new(&units[..text.end], at);
            !tail.eat(&form.close) && tail.starved
        }
    };
    let is_closed = Cursor::new(units, end).sees(&form.close);
    let piece =
        (text.start..text.end).rev().take(form.close.as_str().len()).find(|&at| has_piece(at));
    call.cursor.at = end;
    if text.is_empty() && !is_closed {
        call.resync_from = end;
        return Err(Cause::Expected("a value").at(end));
    } else if let Some(at) = piece.filter(|at| !is_closed || text.end - at > 2) {
        call.resync_from = end;
        return Err(Cause::MarkupInValue.at(at));
    }
    let index = call.tape.open();
    call.tape.push_text(key.into());
    // A raw value is text, unless the tool's schema rules that out.
    let parameters = call.parameters().filter(|_| form.body.is_raw());
    let declared = parameters.and_then(|parameters| parameters.get(key.as_bytes()));
    let stated = declared.is_none_or(|it| it.types.contains(Types::STRING)).then_some(Stated::Text);
    raw_value::read(text, stated, declared, ARGUMENT_DEPTH, call).inspect_err(|_| {
        call.tape.truncate(index);
        call.resync_from = end;
    })?;
    call.tape.close_map(index, 1);
    (call.attempt.arguments, call.has_arguments) = (Some(index), true);
    call.attempt.arguments_span = Some(start..end);
    Ok(())
}
