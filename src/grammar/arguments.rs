//! The grammar of the arguments as one object, after a head that has the name.

use super::{Grammar, Reading, eat_fence, object_members, text};
use crate::fault::{Cause, Fault};
use crate::format::{ArgumentsBody, Form};
use crate::literal::{CALL_DEPTH, Dialect};
use crate::repair::Repairs;
use crate::tape::Token;
use crate::text::{Cursor, Unit, setting};

impl Grammar for ArgumentsBody {
    fn fits<U: Unit>(&self, cursor: &mut Cursor<U>, _form: &Form) -> bool {
        eat_fence(cursor);
        cursor.peek() == Some(b'{') || !self.text_key.is_empty()
    }

    #[inline(never)]
    fn read<U: Unit>(&self, call: &mut Reading<U>) -> Result<(), Fault> {
        let text_key = call.text_key.or((!self.text_key.is_empty()).then_some(&self.text_key));
        if let Some(key) = text_key
            && !call.cursor.look(text::resembles_json)
        {
            return text::read_as_argument(key, call);
        }
        call.cursor.skip_space();
        if eat_fence(&mut call.cursor) {
            call.in_fence = true;
            call.attempt.repairs |= Repairs::CODE_FENCE;
        }
        call.resync_from = call.cursor.at;
        let dialect =
            if self.quote.is_empty() { Dialect::Json } else { Dialect::Quoted(&self.quote) };
        match call.cursor.peek() {
            _ if call.cursor.starved => Err(call.cursor.fault(Cause::Cut)),
            Some(b'{') if self.quote.is_empty() => read_object(dialect, call),
            Some(b'{') => {
                let (start, index) = (call.cursor.at, call.tape.next_index());
                let read = read_object(dialect, call);
                if (read.is_ok() || call.lacks_brace) && self.may_have_piece(index, call) {
                    call.objection = self.broken_quote(&call.cursor.units[..call.cursor.at], start);
                }
                read
            }
            _ if call.cursor.sees(&call.form.close) || call.cursor.sees(&call.form.tail) => Ok(()),
            _ if !self.quote.is_empty() => {
                Err(call.cursor.fault(Cause::ExpectedMarker("{".into())))
            }
            _ => {
                let index = call.tape.next_index();
                call.literals(dialect).value(CALL_DEPTH)?;
                let taken = object_members::take_as_arguments(index, call);
                call.objection = taken.err().map(|cause| cause.at(call.attempt.span.start));
                Ok(())
            }
        }
    }
}

impl ArgumentsBody {
    /// Finds a piece of the quote token, from offset `start` on. Where the token that ends a string
    /// and the one that starts the next are both broken, the two read as one string.
    #[cold]
    fn broken_quote<U: Unit>(&self, units: &[U], start: usize) -> Option<Fault> {
        let mut cursor = Cursor::new(units, start);
        let is_in_key = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        while let Some((at, &(_, lost))) = self.quote_pieces.next(&mut cursor) {
            // Code can have a short piece too, so that counts only where a token would stand.
            let mut back = units[start..at].iter().rev().map(|unit| unit.byte());
            let follows_key = back.next() == Some(b':')
                && matches!(back.find(|&byte| !is_in_key(byte)), Some(b'{' | b','));
            let key_follows = cursor.look(|ahead| {
                ahead.eat_byte(b',') && !ahead.label(is_in_key).is_empty() && ahead.sees(":")
            });
            if (lost > 0 && (follows_key || key_follows))
                || (lost == 1 && !setting::is_word(&mut cursor, start, at))
            {
                return Some(Cause::MarkupInValue.at(at));
            }
        }
        None
    }

    /// Whether a string on the tape, from `index` on, may have a piece of the quote token in it.
    fn may_have_piece<U: Unit>(&self, index: usize, call: &Reading<U>) -> bool {
        // Few strings have an angle bracket. With no early exit, the look for one is vector code.
        let or_bracket = |found, unit: &U| found | matches!(unit.byte(), b'<' | b'>');
        let units = call.cursor.units;
        call.tape.tokens()[index..].iter().any(|token| match *token {
            // A plain quote on either side may be a part of the piece.
            Token::Source(start, end) => {
                units[start..end].iter().fold(false, or_bracket)
                    && self
                        .quote_ends
                        .next(&mut Cursor::new(&units[..units.len().min(end + 1)], start - 1))
                        .is_some()
            }
            other => matches!(other, Token::Pooled(..)),
        })
    }
}

/// Reads the object at the cursor as the arguments, and notes if only its last brace is lacking.
pub(super) fn read_object<U: Unit>(dialect: Dialect, call: &mut Reading<U>) -> Result<(), Fault> {
    let (start, index) = (call.cursor.at, call.tape.next_index());
    let fault = match call.read_arguments(dialect) {
        Err(fault) if matches!(fault.cause, Cause::Expected(_)) && call.cursor.at == fault.at => {
            fault
        }
        read => return read,
    };
    // Read again, to have the last member too.
    let (partial, again) = (call.attempt.arguments, call.tape.next_index());
    call.cursor.at = start;
    let mut reader = call.literals(dialect);
    reader.may_stay_open = true;
    call.lacks_brace = reader.value(CALL_DEPTH).is_ok() && call.cursor.at == fault.at;
    call.cursor.at = fault.at;
    call.attempt.arguments = if call.lacks_brace { Some(again) } else { partial.map(|_| index) };
    Err(fault)
}
