//! Quoted strings, in JSON's and Python's spellings.

use super::dialect::{Dialect, skip_blanks};
use super::escapes::{SIMPLE_ESCAPES, copy_escaped, copy_unicode_escapes, hex_value};
use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::tape::Tape;
use crate::text::{Cursor, Text, Unit, word};

/// Whether a string starts at the cursor, with or without Python's `r` or `u` prefix.
#[inline]
pub fn starts_string<U: Unit>(cursor: &mut Cursor<U>) -> bool {
    let has_prefix = matches!(cursor.peek(), Some(b'r' | b'R' | b'u' | b'U'));
    matches!(cursor.peek_at(has_prefix.into()), Some(b'"' | b'\''))
}

/// Reads any string onto `tape`.
///
/// `is_python` says whether the value has shown itself to be Python. Only then are `"a" "b"` one
/// string and `"\a"` a bell: in JSON they are a lost comma and a Windows path.
#[inline(never)]
pub fn read<U: Unit>(
    cursor: &mut Cursor<U>,
    dialect: Dialect,
    is_python: &mut bool,
    repairs: &mut Repairs,
    tape: &mut Tape,
) -> Result<(), Fault> {
    let narrow = tape.pool::<U>();
    let mut decoder = Decoder {
        dialect,
        is_python,
        has_apostrophe: false,
        has_unknown_escape: false,
        start: narrow.len(),
        narrow,
        wide: Vec::new(),
    };
    decoder.decode(cursor, repairs)?;
    if !decoder.wide.is_empty() {
        decoder.widen();
    }
    match decoder {
        Decoder { wide, start, .. } if wide.is_empty() => tape.push_pooled::<U>(start),
        Decoder { wide, .. } => tape.push_text(Text::Ucs4(&wide)),
    };
    Ok(())
}

struct Decoder<'d, U> {
    dialect: Dialect<'d>,
    is_python: &'d mut bool,
    /// Whether the string has an apostrophe, the one reason for which Python's `repr` uses double
    /// quotes. Otherwise `"C:\x64"` in JSON is a Windows path too.
    has_apostrophe: bool,
    has_unknown_escape: bool,
    /// The string is in this pool, from offset `start` on.
    narrow: &'d mut Vec<U>,
    start: usize,
    /// The start of the string, once an escape has named a character too wide for `U`.
    wide: Vec<u32>,
}

/// Whether the text of a string has one of `\b \f \n \r \t`, or in Python also `\a`, `\v` or an
/// octal escape.
fn has_control_escape<U: Unit>(written: &[U], is_python: bool) -> bool {
    let letters: &[u8] = if is_python { b"bfnrtav01234567" } else { b"bfnrt" };
    let mut bytes = written.iter().map(|unit| unit.byte());
    while bytes.any(|byte| byte == b'\\') {
        if bytes.next().is_some_and(|letter| letters.contains(&letter)) {
            return true;
        }
    }
    false
}

impl<U: Unit> Decoder<'_, U> {
    /// Whether another string follows, which Python joins to this one.
    #[inline]
    fn continues(&self, cursor: &mut Cursor<U>) -> bool {
        *self.is_python
            && !matches!(cursor.peek(), Some(b',' | b':' | b'}' | b']' | b')'))
            && cursor
                .look(|ahead| skip_blanks(ahead, self.dialect).is_some() && starts_string(ahead))
    }

    fn decode(&mut self, cursor: &mut Cursor<U>, repairs: &mut Repairs) -> Result<(), Fault> {
        let (start, mut needed) = (cursor.at, Repairs::empty());
        let mut read = self.literal(cursor, &mut needed);
        if needed.contains(Repairs::INVALID_ESCAPE)
            && cursor.units[start..cursor.at].contains(&U::ascii(b'\''))
        {
            self.narrow.truncate(self.start);
            self.wide.clear();
            (self.has_apostrophe, self.has_unknown_escape) = (true, false);
            (cursor.at, needed) = (start, Repairs::empty());
            read = self.literal(cursor, &mut needed);
        }
        *repairs |= needed;
        read?;
        while self.continues(cursor) {
            skip_blanks(cursor, self.dialect);
            self.literal(cursor, repairs)?;
        }
        if self.has_unknown_escape
            && has_control_escape(&cursor.units[start..cursor.at], *self.is_python)
        {
            return Err(Cause::UnclearEscapes.at(start));
        }
        Ok(())
    }

    /// Appends one literal, from its prefix to its closing quote.
    #[inline(never)]
    fn literal(&mut self, cursor: &mut Cursor<U>, repairs: &mut Repairs) -> Result<(), Fault> {
        let prefix = cursor.take_while(|byte| byte.is_ascii_alphabetic());
        let is_raw = !prefix.is_empty() && (cursor.follows("r") || cursor.follows("R"));
        let quote = cursor.units[cursor.at].byte();
        let (single, triple) = if quote == b'"' { ("\"", "\"\"\"") } else { ("'", "'''") };
        let delimiter = if cursor.sees(triple) { triple } else { single };
        cursor.at += delimiter.len();
        if !prefix.is_empty() || delimiter != "\"" {
            *self.is_python = true;
            *repairs |= Repairs::PYTHON_LITERAL;
        }
        loop {
            let stop = self.copy_run(cursor, quote, is_raw);
            match stop {
                None => return Err(cursor.fault(Cause::Cut)),
                Some(b'\\') if is_raw => {
                    // The backslash stays, yet keeps the next character from ending the string.
                    cursor.peek_at(1).ok_or_else(|| cursor.fault(Cause::Cut))?;
                    self.narrow.extend_from_slice(&cursor.units[cursor.at..cursor.at + 2]);
                    cursor.at += 2;
                }
                Some(b'\\') => {
                    self.escape(cursor, repairs);
                    // Text that was escaped to ASCII has one `\u` after another.
                    cursor.at = copy_unicode_escapes(cursor.units, cursor.at, self.narrow);
                }
                Some(_) if cursor.eat(delimiter) => return Ok(()),
                Some(byte) => {
                    let python_allows = self.dialect == Dialect::Python && !b"\r\n".contains(&byte);
                    if delimiter == single && !python_allows {
                        *repairs |= Repairs::CONTROL_CHARACTER;
                    }
                    self.narrow.push(U::ascii(byte));
                    cursor.at += 1;
                }
            }
        }
    }

    /// Copies text and plain escapes up to a unit that needs thought, and returns that unit.
    #[inline]
    fn copy_run(&mut self, cursor: &mut Cursor<U>, quote: u8, is_raw: bool) -> Option<u8> {
        let mut start = cursor.at;
        let mut stop = cursor.seek_string_stop(quote);
        if cursor.at > start {
            self.narrow.extend_from_slice(&cursor.units[start..cursor.at]);
        }
        if stop == Some(b'\\') && !is_raw {
            start = copy_escaped(cursor.units, cursor.at, quote, self.narrow);
            cursor.at = start;
            stop = cursor.seek_string_stop(quote);
            self.narrow.extend_from_slice(&cursor.units[start..cursor.at]);
        }
        stop
    }

    /// Appends what the escape at the cursor stands for, or its backslash if it is none.
    #[inline]
    fn escape(&mut self, cursor: &mut Cursor<U>, repairs: &mut Repairs) {
        let after_backslash = cursor.at + 1;
        let letter = cursor.peek_at(1).unwrap_or(0);
        cursor.at = (after_backslash + 1).min(cursor.units.len());
        let in_python_call = self.dialect == Dialect::Python;
        let code = match letter {
            b'u' if in_python_call => hex(cursor, 4),
            b'u' => hex(cursor, 4).map(|code| join_surrogates(code, cursor)),
            b'/' if !in_python_call => Some(b'/'.into()),
            b'\n' if *self.is_python => return,
            _ => match SIMPLE_ESCAPES[usize::from(letter)] {
                0 => self.python_escape(letter, cursor).inspect(|_| {
                    *repairs |= Repairs::PYTHON_LITERAL;
                }),
                simple => Some(simple.into()),
            },
        };
        let code = code.unwrap_or_else(|| {
            // Python keeps the backslash of an unknown escape, but rejects a broken known one.
            if !in_python_call || b"uUxN".contains(&letter) {
                *repairs |= Repairs::INVALID_ESCAPE;
            }
            (cursor.at, self.has_unknown_escape) = (after_backslash, true);
            b'\\'.into()
        });
        if !U::push(self.narrow, code) {
            self.widen();
            self.wide.push(code);
        }
    }

    /// The character for an escape that only Python has.
    #[cold]
    fn python_escape(&self, letter: u8, cursor: &mut Cursor<U>) -> Option<u32> {
        match letter {
            b'\'' => Some(letter.into()),
            b'x' if *self.is_python || self.has_apostrophe => hex(cursor, 2),
            b'U' => hex(cursor, 8).filter(|&code| code <= char::MAX.into()),
            b'N' if cursor.eat_byte(b'{') => {
                let name =
                    cursor.label(|byte| byte.is_ascii_alphanumeric() || b" -".contains(&byte));
                let name = word(&cursor.units[name]);
                // Every name starts with a letter, and the look-up overflows on a leading hyphen.
                let name =
                    str::from_utf8(&name).ok().filter(|name| name.starts_with(char::is_alphabetic));
                cursor.eat_byte(b'}').then_some(())?;
                unicode_names2::character(name?).map(u32::from)
            }
            b'a' if *self.is_python => Some(0x07),
            b'v' if *self.is_python => Some(0x0B),
            b'0'..=b'7' if *self.is_python => {
                let mut code = u32::from(letter - b'0');
                for _ in 0..2 {
                    let Some(digit @ b'0'..=b'7') = cursor.peek() else { break };
                    code = code * 8 + u32::from(digit - b'0');
                    cursor.at += 1;
                }
                Some(code)
            }
            _ => None,
        }
    }

    #[inline]
    fn widen(&mut self) {
        if self.wide.capacity() == 0 {
            self.wide.reserve(self.narrow.len() - self.start + 128);
        }
        self.wide.extend(self.narrow.drain(self.start..).map(Unit::code));
    }
}

#[inline]
fn hex<U: Unit>(cursor: &mut Cursor<U>, digits: usize) -> Option<u32> {
    let rest = &cursor.units[cursor.at..];
    let Some(units) = rest.get(..digits) else {
        cursor.starved |= hex_value(rest).is_some();
        return None;
    };
    hex_value(units).inspect(|_| cursor.at += digits)
}

/// Joins an escaped high surrogate with an escaped low one. Otherwise it stays lone.
#[inline]
fn join_surrogates<U: Unit>(high: u32, cursor: &mut Cursor<U>) -> u32 {
    let start = cursor.at;
    if (0xD800..0xDC00).contains(&high)
        && cursor.eat("\\u")
        && let Some(low @ 0xDC00..0xE000) = hex(cursor, 4)
    {
        return 0x1_0000 + ((high - 0xD800) << 10) + (low - 0xDC00);
    }
    cursor.at = start;
    high
}
