//! The grammars. Each reads one *item*, a call's head and body, straight through.
//!
//! A grammar stops at the first thing that it cannot read, with a fault. What stands around an
//! item is the business of `call`, and where a broken one ends that of `recover`.

mod arguments;
mod elements;
mod head;
mod message;
mod object;
mod object_members;
mod python_call;
mod raw_value;
mod reading;
mod tag;
mod tagged;
#[cfg(test)]
mod tests;
mod text;
mod value_end;

pub use message::OtherMessage;
pub use object::{ReadArguments, WholeObject, onto_tape, past_blanks};
pub use reading::{Finish, Reading, Rules};

use crate::fault::Fault;
use crate::format::{Body, Form, Head};
use crate::text::{Cursor, Unit};

/// A code fence.
pub const FENCE: &str = "```";

/// What the type of each body does.
trait Grammar {
    /// Whether the text at the cursor starts the way that such a body does. The cursor may move.
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, form: &Form) -> bool;

    /// Reads the body at the cursor.
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault>;
}

/// Evaluates `$run` with `$grammar` bound to the body's own type.
macro_rules! with_grammar {
    ($body:expr, $grammar:ident => $run:expr, else $calls:expr) => {
        match $body {
            Body::Json($grammar) => $run,
            Body::Arguments($grammar) => $run,
            Body::Tagged($grammar) => $run,
            Body::Elements($grammar) => $run,
            Body::Python($grammar) => $run,
            Body::Text($grammar) => $run,
            Body::Calls => $calls,
        }
    };
}

/// Reads the head at the cursor, unless it is that of a message which is no call.
#[inline]
pub fn read_head<U: Unit>(call: &mut Reading<U>) -> Result<Result<(), Fault>, OtherMessage> {
    match &call.form.head {
        Head::None => Ok(Ok(())),
        Head::Patterns(patterns) => Ok(head::read(patterns, call)),
        Head::Message(header) => message::read(header, call),
    }
}

/// Reads the body at the cursor.
#[inline]
pub fn read_body<U: Unit>(call: &mut Reading<U>) -> Result<(), Fault> {
    with_grammar!(&call.form.body, grammar => grammar.read(call), else Ok(()))
}

/// Whether a body of `form` starts at the cursor.
#[inline(never)]
pub fn starts_body<U: Unit>(cursor: &mut Cursor<U>, form: &Form) -> bool {
    cursor.look(|ahead| with_grammar!(&form.body, grammar => grammar.fits(ahead, form), else true))
}

/// Whether the text at the cursor, where the opener has been passed, starts the way that a call of
/// `form` does. If no marker announced it, it `is_guess`, and must fit exactly.
#[inline(never)]
pub fn fits<U: Unit>(cursor: &mut Cursor<U>, form: &Form, is_guess: bool) -> bool {
    cursor.look(|ahead| {
        let has_body = match &form.head {
            Head::None => true,
            Head::Patterns(patterns) => {
                if head::eat(patterns, ahead, form, is_guess).is_err() {
                    return false;
                }
                is_guess || form.is_tentative || form.body.is_raw() || form.body.comes_in_lists()
            }
            Head::Message(header) => match message::fits(header, ahead, form) {
                Some(is_call) => is_call && form.next_with_opener.is_some(),
                None => return false,
            },
        };
        if !has_body {
            return true;
        }
        if !form.body.is_raw() || !matches!(form.head, Head::None) {
            ahead.skip_space();
        }
        if form.body.comes_in_lists() {
            let in_fence = eat_fence(ahead);
            let in_list = ahead.eat_byte(b'[');
            ahead.skip_space();
            // A fenced `f(x=1)` is far more often sample code than a call.
            if in_fence && !in_list && matches!(form.body, Body::Python(_)) {
                return false;
            }
        }
        starts_body(ahead, form)
    })
}

/// The name in the head at the cursor, if the head fits exactly.
pub fn name_in_head<U: Unit>(cursor: &mut Cursor<U>, form: &Form) -> Option<crate::text::Word> {
    let Head::Patterns(patterns) = &form.head else { return None };
    cursor
        .look(|ahead| head::eat(patterns, ahead, form, true).ok())
        .map(|found| found.name(cursor.units))
}

/// Steps over the start of a code fence, its language included.
#[inline]
pub fn eat_fence<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    if cursor.peek() != Some(b'`') || !cursor.eat(FENCE) {
        return false;
    }
    cursor.label(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    cursor.skip_space();
    true
}
