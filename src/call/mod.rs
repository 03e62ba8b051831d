//! Reads one attempt: its opener, its item by a grammar, and how it ends.
//!
//! A *block* is what one opener starts. It usually holds one item, but may hold a list of them.
//! A whole item with its closer after it is done at once; all else goes to [`ending`].

mod ending;

use crate::document::Ending;
use crate::fault::{Cause, Fault};
use crate::format::{Body, Form, Role};
use crate::grammar::{self, OtherMessage, ReadArguments, Reading, WholeObject, eat_fence};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit};

/// How many times an opener may be repeated in a row, and still open one call.
const MAX_REPEATS: usize = 8;

/// The state of a block between its items.
#[derive(Clone, Copy, Debug)]
#[expect(clippy::struct_excessive_bools, reason = "the flags are independent")]
pub struct Block {
    /// Which of the format's forms it is in.
    pub form: usize,
    /// Repairs that every item needs.
    pub repairs: Repairs,
    /// Whether nothing of it has been read.
    pub is_new: bool,
    /// Whether it starts with its form's opener.
    pub has_opener: bool,
    /// Whether nothing but its first item can show that it is a call.
    pub is_guess: bool,
    in_list: bool,
    in_fence: bool,
}

impl Block {
    /// A block whose opener comes next.
    #[inline]
    pub fn new(form: usize, repairs: Repairs) -> Self {
        Self {
            form,
            repairs,
            is_new: true,
            has_opener: true,
            is_guess: false,
            in_list: false,
            in_fence: false,
        }
    }

    /// The same block, as a guess.
    #[must_use]
    pub fn guessed(self) -> Self {
        Self { is_guess: true, ..self }
    }

    /// The same block, with no opener.
    #[must_use]
    pub fn without_opener(self) -> Self {
        Self { has_opener: false, ..self }
    }
}

/// What an opener turned out to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// An attempt. The cursor is where scanning goes on.
    Attempt,
    /// Ordinary text. The cursor is as far as it was read.
    Text,
    /// A whole value that is no call, and ends at the cursor. Markers in its strings are data.
    Answer,
    /// The header of a message, which ends at the cursor.
    Message(OtherMessage),
}

/// Whether the text at the cursor starts the way that a call of `form` does, opener and all.
#[inline(never)]
pub fn fits<U: Unit>(cursor: &mut Cursor<U>, form: &Form) -> bool {
    cursor.look(|ahead| {
        (form.open.is_empty() || ahead.sees(&form.open)) && {
            eat_opener(ahead, form);
            grammar::fits(ahead, form, form.open.is_empty())
        }
    })
}

/// Steps over the opener at the cursor, unless the item reads it, and says whether it is doubled.
#[inline]
fn eat_opener<U: Unit>(cursor: &mut Cursor<U>, form: &Form) -> bool {
    let start = cursor.at;
    if !form.leaves_opener {
        cursor.at += form.open.length::<U>();
        cursor.skip_space();
        if cursor.peek() == Some(b'{') {
            return false;
        }
    }
    eat_doubled_opener(cursor, form, start)
}

#[inline(never)]
fn eat_doubled_opener<U: Unit>(cursor: &mut Cursor<U>, form: &Form, start: usize) -> bool {
    if form.leaves_opener {
        return form.body.call_tag().is_some_and(|tag| tag.end.is_empty())
            && eat_repeats(cursor, form);
    }
    if !cursor.sees(&form.open) {
        return false;
    }
    cursor.at = start;
    eat_repeats(cursor, form);
    cursor.at += form.open.length::<U>();
    cursor.skip_space();
    true
}

/// Moves to the last of the openers in a row at the cursor, and says whether there are several.
#[inline(never)]
fn eat_repeats<U: Unit>(cursor: &mut Cursor<U>, form: &Form) -> bool {
    let start = cursor.at;
    let next = |ahead: &mut Cursor<U>| {
        ahead.at += form.open.length::<U>();
        ahead.skip_space();
        ahead.sees(&form.open).then_some(())
    };
    // With no limit, each opener of a long run would look through the rest of it.
    for _ in 0..MAX_REPEATS {
        if cursor.try_to(next).is_none() {
            break;
        }
    }
    cursor.at > start
}

/// Reads a block that is one well-formed JSON call between its two markers, as nearly all are, and
/// so needs no state. The opener ends at offset `at`. This also gives where the closer starts.
#[inline(always)]
pub fn read_single<U: Unit, A>(
    units: &[U],
    at: usize,
    form: &Form,
    arguments: impl ReadArguments<A>,
) -> Option<(WholeObject<A>, usize)> {
    let Body::Json(json) = &form.body else { return None };
    let object = json.read_whole(units, at, arguments)?;
    let (_, closer) = grammar::past_blanks(units, object.end)?;
    form.close.is_at(units, closer)?.then_some((object, closer))
}

/// Reads the next attempt of `block`, which starts at the cursor.
#[inline]
pub fn read<U: Unit>(call: &mut Reading<U>, block: &mut Block) -> Outcome {
    let (form, start) = (call.form, call.cursor.at);
    (call.attempt.span, call.attempt.form) = (start..start, Some(block.form));
    let is_first = std::mem::take(&mut block.is_new);
    if is_first && block.has_opener {
        call.attempt.is_opened = !form.open.is_empty();
        if eat_opener(&mut call.cursor, form) {
            block.repairs |= Repairs::DAMAGED_TAG;
        }
    }
    call.resync_from = call.cursor.at;
    let mut read = Ok(());
    if is_first {
        read = match grammar::read_head(call) {
            Ok(read) => read,
            Err(other) => return Outcome::Message(other),
        };
        if form.body.comes_in_lists() && call.cursor.peek() != Some(b'{') && read.is_ok() {
            open_brackets(call, block);
        }
    }
    let item_start = call.cursor.at;
    if read.is_ok() {
        call.resync_from = item_start;
        read = grammar::read_body(call);
    }
    block.in_fence |= call.in_fence;
    let is_guess = is_first && block.is_guess;
    let is_plain = !(is_guess || block.in_list || block.in_fence);
    if read.is_ok()
        && is_plain
        && call.objection.is_none()
        && call.attempt.name.is_some()
        && eat_closer(call)
    {
        call.attempt.span.end = call.cursor.at;
    } else if let Some(other) = conclude(call, block, is_guess.then_some(item_start), read) {
        return other;
    }
    call.attempt.note_deviations(block.repairs, form.customary);
    Outcome::Attempt
}

/// Steps over the closer, if it comes next or the item has read it.
#[inline]
fn eat_closer<U: Unit>(call: &mut Reading<U>) -> bool {
    let form = call.form;
    if form.close.is_empty() || !form.tail.is_empty() {
        return form.close.is_empty() && call.attempt.ending != Ending::Open;
    }
    let closer = call.cursor.try_to(|ahead| {
        ahead.skip_space();
        let closer = ahead.at;
        ahead.eat(&form.close).then_some(closer)
    });
    closer.inspect(|&at| call.attempt.ending = Ending::Closer(at)).is_some()
}

/// Steps over the fence and the bracket that a list of items may start with.
#[inline(never)]
fn open_brackets<U: Unit>(call: &mut Reading<U>, block: &mut Block) {
    let (cursor, form) = (&mut call.cursor, call.form);
    if eat_fence(cursor) {
        block.in_fence = true;
        block.repairs |= Repairs::CODE_FENCE;
    }
    let bracket = cursor.at;
    if cursor.eat_byte(b'[') {
        cursor.skip_space();
        block.in_list = grammar::starts_body(cursor, form) || cursor.starved;
        if block.in_list {
            block.repairs |= Repairs::SEVERAL_CALLS;
        } else {
            cursor.at = bracket;
        }
    } else if let Body::Python(_) = form.body {
        block.repairs |= Repairs::MISSING_WRAPPER;
    }
}

/// Ends any attempt, or gives what else it is. `guess` is the start of an item that no marker
/// announced.
#[inline(never)]
fn conclude<U: Unit>(
    call: &mut Reading<U>,
    block: &mut Block,
    guess: Option<usize>,
    read: Result<(), Fault>,
) -> Option<Outcome> {
    if guess.is_some_and(|at| !is_meant_as_call(call, block, at, read.is_ok())) {
        return Some(if read.is_ok() { Outcome::Answer } else { Outcome::Text });
    }
    call.attempt.fault = read.err();
    let Some((end, ending)) = ending::find(call, block, guess.is_some()) else {
        return Some(Outcome::Text);
    };
    (call.attempt.span.end, call.attempt.ending) = (end, ending);
    if call.attempt.fault.is_none() {
        let nameless =
            call.attempt.name.is_none().then(|| Cause::MissingName.at(call.attempt.span.start));
        call.attempt.fault = nameless.or(call.objection.take());
    }
    None
}

/// With no marker to go by: whether this is a call, rather than prose or a JSON answer.
fn is_meant_as_call<U: Unit>(
    call: &Reading<U>,
    block: &Block,
    item_start: usize,
    is_whole: bool,
) -> bool {
    let is_unusable =
        call.objection.as_ref().is_some_and(|fault| fault.cause == Cause::NotAnObject);
    call.attempt.name.is_some()
        && match call.form.body {
            Body::Json(ref json) if json.name_is_key => call.is_declared(),
            Body::Json(_) => (call.has_arguments && !is_unusable) || call.is_declared(),
            Body::Python(_) => {
                // `[Note (see below)]` is prose, but `[note(below)]` is a broken call.
                let head = &call.cursor.units[item_start..call.resync_from];
                let is_tight = head.last().is_some_and(|unit| unit.byte() != b' ');
                is_whole || call.has_arguments || (block.in_list && is_tight) || call.is_declared()
            }
            _ => true,
        }
}

/// Steps over a block whose closer is the last marker that means anything, without reading it.
/// Whatever its body says, it can end nowhere else.
pub fn skip_last_block<U: Unit>(call: &mut Reading<U>, block: &Block) -> bool {
    let (markers, start) = (&call.rules.format.markers, call.cursor.at);
    let mut ahead = Cursor::new(call.cursor.units, start + 1);
    let Some((closer, _)) =
        markers.next(&mut ahead).filter(|(_, (next, _))| *next == call.form.close)
    else {
        return false;
    };
    let end = ahead.at;
    if !std::iter::from_fn(|| markers.next(&mut ahead))
        .all(|(_, (_, meaning))| meaning.role == Role::Ignored)
    {
        return false;
    }
    (call.cursor.at, call.attempt.span) = (end, start..end);
    (call.attempt.form, call.attempt.ending) = (Some(block.form), Ending::Closer(closer));
    true
}
