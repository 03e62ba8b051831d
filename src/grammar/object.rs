//! The grammar of one JSON object that holds the name and the arguments.
//!
//! The object itself is never built. One that has just those two members, in any order and
//! spacing, is read straight through. Any other, and a broken one, is read member by member in
//! [`super::object_members`].

use std::ops::Range;

use super::{Grammar, Reading, object_members};
use crate::document::{Attempt, Ending};
use crate::fault::Fault;
use crate::format::{Form, JsonBody};
use crate::literal::{self, RepeatedKeys};
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::{Cursor, Unit};

/// What a well-formed object holds.
pub struct WholeObject<A> {
    /// Where the name is in the text.
    pub name: Range<usize>,
    /// What has been made of the arguments.
    pub arguments: A,
    /// Where they are in the text.
    pub arguments_span: Range<usize>,
    /// What had to be forgiven.
    pub repairs: Repairs,
    /// Where the object ends.
    pub end: usize,
}

impl WholeObject<usize> {
    /// Makes it the contents of `attempt`. The arguments are at their index of `tape`.
    #[inline(always)]
    pub fn give_to(self, attempt: &mut Attempt, tape: &mut Tape) {
        (attempt.name, attempt.arguments) =
            (Some(tape.push_source(self.name)), Some(self.arguments));
        attempt.arguments_span = Some(self.arguments_span);
        attempt.repairs |= self.repairs;
    }

    /// Adds it to `attempts` as all that is at `span` of the text: a call in form number `form`,
    /// whose closer starts at offset `closer`.
    #[inline]
    pub fn add_to<'a>(
        self,
        attempts: &'a mut Vec<Attempt>,
        tape: &mut Tape,
        form: usize,
        (span, closer): (Range<usize>, usize),
    ) -> &'a mut Attempt {
        let attempt = attempts.push_mut(Attempt::default());
        (attempt.span, attempt.form) = (span, Some(form));
        (attempt.is_opened, attempt.ending) = (true, Ending::Closer(closer));
        self.give_to(attempt, tape);
        attempt
    }
}

/// Reads the arguments at an offset and notes their repairs. It gives them, and their end.
pub trait ReadArguments<A>: FnMut(usize, &mut Repairs) -> Option<(A, usize)> {}

impl<A, F: FnMut(usize, &mut Repairs) -> Option<(A, usize)>> ReadArguments<A> for F {}

/// Reads arguments onto `tape`, and gives their index. `as_str` is as in [`crate::text::Input`].
#[inline(always)]
pub fn onto_tape<U: Unit>(
    units: &[U],
    as_str: &str,
    keys: RepeatedKeys,
    tape: &mut Tape,
) -> impl ReadArguments<usize> {
    #[inline(always)]
    move |at: usize, repairs: &mut Repairs| {
        let index = tape.next_index();
        Some((index, literal::read_object(units, as_str, at, keys, repairs, tape)?))
    }
}

impl Grammar for JsonBody {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, _form: &Form) -> bool {
        cursor.peek() == Some(b'{')
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        let (start, keys) = (call.tape.next_index(), call.rules.repeated_keys());
        let arguments = onto_tape(call.cursor.units, call.as_str, keys, call.tape);
        // Formats that list their calls give each an id. Elsewhere it could be a stray argument.
        let has_ids = call.form.customary.contains(Repairs::SEVERAL_CALLS);
        let (units, at) = (call.cursor.units, call.cursor.at);
        let id = has_ids.then(|| self.read_id(units, at)).flatten();
        let (at, sign) = id.as_ref().map_or((at, b'{'), |id| (id.end + 1, b','));
        let Some(object) = self.read_members(units, (at, sign), arguments) else {
            call.tape.truncate(start);
            return object_members::read(self, call);
        };
        (call.cursor.at, call.has_arguments) = (object.end, true);
        object.give_to(call.attempt, call.tape);
        call.attempt.id = id.map(|id| call.tape.push_source(id)).or(call.attempt.id);
        Ok(())
    }
}

/// The first unit from offset `at` on that is no blank, and its offset.
#[inline(always)]
pub fn past_blanks<U: Unit>(units: &[U], mut at: usize) -> Option<(u8, usize)> {
    loop {
        match units.get(at)?.byte() {
            next @ b'!'.. => return Some((next, at)),
            b' ' | b'\n' | b'\r' | b'\t' => at += 1,
            _ => return None,
        }
    }
}

/// The text of the string whose `quote` is at offset `at`, if it has some and needs no decoding.
#[inline]
fn plain_text<U: Unit>(units: &[U], at: usize, quote: u8) -> Option<Range<usize>> {
    let mut cursor = Cursor::new(units, at + 1);
    (cursor.seek_string_stop(quote)? == quote && cursor.at > at + 1).then_some(at + 1..cursor.at)
}

impl JsonBody {
    /// Reads the object at offset `at`, if it is well formed.
    #[inline(always)]
    pub fn read_whole<U: Unit, A>(
        &self,
        units: &[U],
        at: usize,
        read_arguments: impl ReadArguments<A>,
    ) -> Option<WholeObject<A>> {
        self.read_members(units, (at, b'{'), read_arguments)
    }

    /// Where the text of the id is, if that is the first member of the object at offset `at`.
    fn read_id<U: Unit>(&self, units: &[U], at: usize) -> Option<Range<usize>> {
        let (key, (_, brace)) =
            (&self.quoted_keys[0][3], past_blanks(units, at).filter(|it| it.0 == b'{')?);
        let (_, at) =
            past_blanks(units, brace + 1).filter(|it| key.is_at(units, it.1) == Some(true))?;
        let (_, start) = past_blanks(units, at + key.length::<U>()).filter(|it| it.0 == b'"')?;
        plain_text(units, start, b'"')
    }

    /// Reads the name and the arguments, which `sign` at offset `at` leads to, and the last brace.
    /// The position is a local, and no cursor, so that it stays in a register.
    #[inline(always)]
    fn read_members<U: Unit, A>(
        &self,
        units: &[U],
        (at, sign): (usize, u8),
        mut read_arguments: impl ReadArguments<A>,
    ) -> Option<WholeObject<A>> {
        let (mut name, mut arguments, mut repairs) = (None, None, Repairs::empty());
        let (mut separator, mut end) = past_blanks(units, at).filter(|_| !self.name_is_key)?;
        for expected in [sign, b','] {
            let (quote, at) = past_blanks(units, end + 1).filter(|_| separator == expected)?;
            let is_python = quote == b'\'';
            if is_python {
                repairs |= Repairs::PYTHON_LITERAL;
            }
            let [name_key, arguments_key, other_key, _] = &self.quoted_keys[usize::from(is_python)];
            if name_key.is_at(units, at)? {
                let (quote, start) = past_blanks(units, at + name_key.length::<U>())?;
                if quote != b'"' {
                    repairs |= (quote == b'\'').then_some(Repairs::PYTHON_LITERAL)?;
                }
                let text = plain_text(units, start, quote)?;
                (end, name) = (text.end + 1, Some(text));
            } else {
                let mut key = arguments_key;
                if !key.is_at(units, at)? {
                    key = other_key.is_at(units, at)?.then_some(other_key)?;
                    repairs |= Repairs::PARAMETERS_KEY;
                }
                let (_, start) =
                    past_blanks(units, at + key.length::<U>()).filter(|&(next, _)| next == b'{')?;
                let (read, arguments_end) = read_arguments(start, &mut repairs)?;
                (arguments, end) = (Some((read, start..arguments_end)), arguments_end);
            }
            (separator, end) = past_blanks(units, end)?;
        }
        (separator == b'}').then_some(())?;
        let (arguments, arguments_span) = arguments?;
        Some(WholeObject { name: name?, arguments, arguments_span, repairs, end: end + 1 })
    }
}
