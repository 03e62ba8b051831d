//! The grammar of a name in a header, then the arguments as one object.

use std::ops::Range;

use super::Reader;
use crate::fault::{Cause, Fault};
use crate::format::{CallId, Header};
use crate::text::{Cursor, Unit, Word, set_word, word};
use crate::value::Builder;
use crate::value::lenient::{self, Dialect};

/// What ends a name or an id.
const AFTER_LABEL: &[u8] = b"<[{";

/// Reads a header up to the arguments, and gives the name and the id.
pub(super) fn read_name<U: Unit>(
    cursor: &mut Cursor<U>,
    header: &Header,
    close: &str,
) -> Result<(Range<usize>, Option<Range<usize>>), Fault> {
    if !header.prefix.is_empty() {
        cursor.expect(header.prefix)?;
    }
    let name = cursor.label_before(AFTER_LABEL);
    let id = match header.id {
        CallId::After(marker) if cursor.eat(marker) => Some(cursor.label_before(AFTER_LABEL)),
        CallId::HoldsName => Some(name.clone()),
        _ => None,
    };
    if !header.separator.starts_with('\n') {
        cursor.skip_space();
    }
    if header.separator.is_empty() || !cursor.eat(header.separator) {
        // The arguments' brace ends the name just as well, as does the closer of a call with none.
        let is_one_word = !cursor.units[name.clone()].iter().any(|unit| unit.byte() == b' ');
        if !(cursor.peek() == Some(b'{')
            || (is_one_word && !close.is_empty() && cursor.sees(close)))
        {
            cursor.expect(if header.separator.is_empty() { "{" } else { header.separator })?;
        }
    }
    Ok((name, id))
}

/// The name in an id of the form `functions.NAME:INDEX`, of which one end may be missing.
fn name_in_id(id: &[u8]) -> Option<&[u8]> {
    let unprefixed = id.strip_prefix(b"functions.");
    let rest = unprefixed.unwrap_or(id);
    let index_length = rest.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    rest[..rest.len() - index_length].strip_suffix(b":").or(unprefixed)
}

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    #[inline(never)]
    pub(super) fn header(&mut self, header: &Header) -> Result<(), Fault> {
        let units = self.cursor.units;
        let (name, id) = read_name(self.cursor, header, &self.tags.close)?;
        set_word(&mut self.call.attempt.name, units, name);
        self.call.attempt.id = id.map(|id| word(&units[id])[..].into());
        if header.id == CallId::HoldsName && !self.rules.declares(&self.call.attempt.name) {
            let name = name_in_id(&self.call.attempt.name).unwrap_or_default();
            self.call.attempt.name = Word::from_slice(name);
        }
        self.arguments_after_header(header.dialect)
    }

    /// Reads the arguments of a call whose name has been read.
    pub(super) fn arguments_after_header(&mut self, dialect: Dialect) -> Result<(), Fault> {
        self.call.expect_arguments();
        self.cursor.skip_space();
        self.open_fence();
        self.resync_from = self.cursor.at;
        match dialect {
            _ if self.cursor.starved => Err(self.cursor.fault(Cause::Cut)),
            _ if !self.tags.close.is_empty() && self.cursor.sees(&self.tags.close) => Ok(()),
            Dialect::Json => self.json_value(),
            _ => lenient::read(self.cursor, dialect, &mut self.call),
        }
    }
}
