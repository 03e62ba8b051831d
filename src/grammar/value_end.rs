//! Where a raw value ends.
//!
//! Raw values have no escapes, so the format's own markup in one needs a rule. It is the value's
//! text only where it evidently is: in matched pairs, or set in a line of prose as a word is. Any
//! other markup, or a piece or misspelling of it, is damage. A lost closing tag is repaired where
//! one reading is left; all other damage is a fault.

use std::ops::Range;

use super::tag::{eat_key, eat_opening, sees_call};
use super::{Finish, Reading, raw_value};
use crate::fault::{Cause, Fault};
use crate::format::{Markup, Role, TaggedBody};
use crate::repair::Repairs;
use crate::text::setting::{self, Side};
use crate::text::{Cursor, Resemblance, Unit, trim, word};
use crate::tools::{Parameters, ValueSchema};

/// What is known about the call being read.
pub(super) struct State<'r> {
    pub body: &'r TaggedBody,
    pub parameters: Option<&'r Parameters>,
    /// Whether its tags have lines of their own.
    pub is_on_lines: bool,
    /// Before this offset, a key's tag inside a value is known to start the next argument.
    pub unclosed_until: usize,
    /// The first fault. Reading goes on after it, to find where the call ends.
    pub fault: Option<Fault>,
}

/// The argument whose value is being read.
pub(super) struct Argument<'a> {
    pub key: Range<usize>,
    pub declared: Option<&'a ValueSchema>,
    /// Whether the marker before the value is there, if the format has one.
    pub has_opener: bool,
}

/// What follows a key's tag.
pub(super) enum ValueEnd {
    /// Its value, without the template's white space.
    Value(Range<usize>),
    /// The same tag again, or damage that has been noted as the call's fault.
    Nothing,
}

/// What the search for a value's end has come across.
#[derive(Default)]
struct Seen {
    /// How many quoted elements of each level are open.
    open: [usize; 3],
    /// The first key's tag that is inside no other: the next argument, if the closing tag is lost.
    first_key: Option<usize>,
    /// The first damage.
    damage: Option<usize>,
    /// Whether an element has opened whose name is much like the closing tag's.
    has_similar_element: bool,
    /// Whether the value is known to have tags of its own, so that a closing one proves nothing.
    has_tags: bool,
}

impl State<'_> {
    /// Finds the end of the value at the cursor, and moves to the structure after it.
    pub(super) fn value_end<U: Unit>(
        &mut self,
        argument: &Argument,
        call: &mut Reading<U>,
    ) -> Result<ValueEnd, Fault> {
        let (body, start, mut seen) = (self.body, call.cursor.at, Seen::default());
        if !body.cdata_end.is_empty() && call.cursor.eat(CDATA) {
            return self.cdata(call);
        }
        loop {
            let was_starved = call.cursor.starved;
            if !body.markup.seek_candidate(&mut call.cursor) {
                call.cursor.starved = was_starved;
                call.reach(call.cursor.at);
                call.cursor.exhaust();
                return Err(call.cursor.fault(Cause::Cut));
            }
            let here = call.cursor.at;
            call.reach(here);
            let markup = eat_markup(&mut call.cursor, body);
            let Some(markup) =
                markup.or_else(|| seen.eat_misspelled_closer(&mut call.cursor, body, here))
            else {
                self.note_closer_with_key(argument, start..here, &mut seen, call);
                continue;
            };
            match markup {
                Markup::Close(level) if seen.open[level] > 0 => seen.open[level] -= 1,
                Markup::Close(0) if !self.is_mention_of_closer(start, here, call) => {
                    return Ok(self.closed(argument, start..here, &seen, call));
                }
                _ if setting::is_word(&mut call.cursor, start, here)
                    && !self.starts_declared_key(start, here, call) => {}
                Markup::Call if seen.damage.is_some() => {
                    return Ok(self.damaged(seen.damage.unwrap_or(here), here, call));
                }
                Markup::Key if here < self.unclosed_until => {
                    return Ok(self.unclosed(argument, start..here, true, call));
                }
                Markup::Key => {
                    seen.first_key = seen.first_key.or((seen.open == [0; 3]).then_some(here));
                    seen.open[0] += 1;
                }
                Markup::Call => seen.open[1] += 1,
                Markup::Element(level) | Markup::Open(level) => seen.open[level] += 1,
                Markup::Token if seen.open[1] > 0 => {}
                Markup::Token => _ = seen.damage.get_or_insert(here),
                Markup::OtherCloser => {}
                Markup::Close(_) | Markup::End => {
                    if let Some(found) =
                        self.at_end_of_call(argument, start..here, markup, &mut seen, call)
                    {
                        return Ok(found);
                    }
                }
            }
        }
    }

    /// After a value's closing tag that starts at offset `here`: whether it is only a word.
    fn is_mention_of_closer<U: Unit>(
        &self,
        start: usize,
        here: usize,
        call: &mut Reading<U>,
    ) -> bool {
        let (body, cursor) = (self.body, &mut call.cursor);
        if !setting::is_word(cursor, start, here) {
            return false;
        }
        // Where the template gives the tag a line of its own, one inside a line is not it.
        let is_padded = body.pads_values && matches!(cursor.units[start].byte(), b'\n' | b'\r');
        (is_padded && setting::after(cursor) != Side::LineEnd)
            || !cursor.look(|ahead| {
                ahead.skip_space();
                ahead.peek().is_none()
                    || eat_key(ahead, body).is_some()
                    || body.call.as_ref().is_some_and(|tag| ahead.sees(&tag.close))
                    || ahead.sees(&call.form.close)
            })
    }

    /// Notes damage if a tag such as `</city>` follows `raw` and has closed the value of `city`:
    /// it is the value's first tag, and its end or another argument comes next.
    #[cold]
    fn note_closer_with_key<U: Unit>(
        &self,
        argument: &Argument,
        raw: Range<usize>,
        seen: &mut Seen,
        call: &mut Reading<U>,
    ) {
        let (units, body) = (call.cursor.units, self.body);
        let ends_value = |ahead: &mut Cursor<U>| {
            ahead.at = raw.end;
            ahead.eat("</").then_some(())?;
            let is_key = units[ahead.label_before(b"<>")] == units[argument.key.clone()];
            (is_key && ahead.eat_byte(b'>')).then_some(())?;
            let is_word = setting::is_word(ahead, raw.start, raw.end)
                || matches!(units[raw.end - 1].byte(), b'"' | b'\'');
            ahead.skip_space();
            if ahead.sees(&body.key.open) || (!is_word && ahead.sees(&body.key.close)) {
                return Some(true);
            }
            ahead.eat_byte(b'<').then_some(())?;
            let name = U::view(&units[ahead.label_before(b"<>/= ")]);
            Some(match self.parameters.filter(|parameters| parameters.names_any()) {
                Some(schema) => name.with_utf8(|name| schema.names(name)),
                None => !is_word && !name.is_empty(),
            })
        };
        if seen.damage.is_none() && !seen.has_tags && call.cursor.look(ends_value) == Some(true) {
            let before = &units[trim(units, raw.clone())];
            seen.has_tags = before.is_empty() || before.contains(&U::ascii(b'<'));
            seen.damage = (!seen.has_tags).then_some(raw.end);
        }
    }

    /// Whether the tag of a declared parameter starts a line at offset `here`.
    fn starts_declared_key<U: Unit>(&self, start: usize, here: usize, call: &Reading<U>) -> bool {
        setting::before(call.cursor.units, start, here) == Side::LineEnd
            && self.is_declared_at(here, call.cursor.units) == Some(true)
    }

    /// Whether the tool's schema names the key whose tag is at offset `at`, if it names any.
    fn is_declared_at<U: Unit>(&self, at: usize, units: &[U]) -> Option<bool> {
        let parameters = self.parameters.filter(|parameters| parameters.names_any())?;
        let key = eat_key(&mut Cursor::new(units, at), self.body);
        Some(key.is_some_and(|(key, _)| {
            U::view(&units[key.name]).with_utf8(|key| parameters.names(key))
        }))
    }

    /// The value in `raw`, whose closing tag has been passed.
    #[inline]
    fn closed<U: Unit>(
        &mut self,
        argument: &Argument,
        raw: Range<usize>,
        seen: &Seen,
        call: &mut Reading<U>,
    ) -> ValueEnd {
        let units = call.cursor.units;
        let mut damage = seen.damage.or((seen.open != [0; 3]).then_some(raw.start));
        if self.body.pads_values && self.is_on_lines {
            // A bracket on a tag's own line is a doubled part of that tag.
            let (mut first, last) = (Cursor::new(units, raw.start), Cursor::new(units, raw.end));
            let is_doubled = first.eat(">\n") || first.eat(">\r") || last.follows("\n<");
            damage = damage.or(is_doubled.then_some(raw.start));
        }
        if !argument.has_opener {
            // White space before the value could be the template's, and a tag a piece of the
            // opener.
            let is_clean = trim(units, raw.clone()).start
                == raw.start + usize::from(self.is_on_lines && !raw.is_empty())
                && !has_bracket(units[raw.clone()].iter().skip(usize::from(self.is_on_lines)));
            damage = damage.or((!is_clean).then_some(raw.start));
            call.attempt.repairs |= Repairs::DAMAGED_TAG;
        }
        match damage {
            Some(at) => self.damaged(at, call.cursor.at, call),
            None if !argument.has_opener => ValueEnd::Value(
                raw.start + usize::from(self.is_on_lines && !raw.is_empty())..raw.end,
            ),
            None => ValueEnd::Value(self.unpadded(units, raw)),
        }
    }

    fn unpadded<U: Unit>(&self, units: &[U], raw: Range<usize>) -> Range<usize> {
        if !self.body.pads_values {
            return raw;
        }
        let mut cursor = Cursor::new(&units[..raw.end], raw.start);
        let newline = if cursor.eat("\r\n") { "\r\n" } else { "\n" };
        if newline == "\n" {
            cursor.eat_byte(b'\n');
        }
        let (start, end) =
            (cursor.at, Cursor::new(&units[cursor.at..raw.end], raw.end - cursor.at));
        start
            ..raw.end
                - [newline, "\n"]
                    .into_iter()
                    .find(|newline| end.follows(newline))
                    .map_or(0, str::len)
    }

    /// Notes damage at offset `at`, and goes on from offset `resume`.
    #[cold]
    fn damaged<U: Unit>(&mut self, at: usize, resume: usize, call: &mut Reading<U>) -> ValueEnd {
        self.fault.get_or_insert(Cause::MarkupInValue.at(at));
        call.cursor.at = resume;
        ValueEnd::Nothing
    }

    /// After markup that could end the call, where the value has had no closing tag.
    #[cold]
    fn at_end_of_call<U: Unit>(
        &mut self,
        argument: &Argument,
        raw: Range<usize>,
        markup: Markup,
        seen: &mut Seen,
        call: &mut Reading<U>,
    ) -> Option<ValueEnd> {
        let units = call.cursor.units;
        if let Some(key) =
            seen.first_key.filter(|&key| seen.damage.is_none_or(|damage| damage > key))
        {
            self.unclosed_until = raw.end;
            return Some(self.unclosed(argument, raw.start..key, true, call));
        }
        let value = &units[trim(units, raw.clone())];
        let is_whole = seen.damage.is_none()
            && argument.declared.is_some_and(|declared| raw_value::is_whole(value, declared));
        if markup == Markup::End {
            return Some(self.damaged(raw.end, raw.end, call));
        }
        if !is_whole && !call_ends_here(self.body, call) {
            seen.damage.get_or_insert(raw.end);
            return None;
        }
        Some(match seen.damage.or((seen.open != [0; 3]).then_some(raw.start)) {
            Some(at) => self.damaged(at, raw.end, call),
            None => self.unclosed(argument, raw, false, call),
        })
    }

    /// The value in `raw`, if its closing tag is all that is lost before the next tag.
    #[cold]
    fn unclosed<U: Unit>(
        &mut self,
        argument: &Argument,
        raw: Range<usize>,
        key_follows: bool,
        call: &mut Reading<U>,
    ) -> ValueEnd {
        let (units, body) = (call.cursor.units, self.body);
        let text = trim(units, raw.clone());
        call.cursor.at = raw.end;
        let next_key =
            call.cursor.look(|ahead| eat_key(ahead, body)).map(|(key, _)| &units[key.name]);
        if text.is_empty() && next_key == Some(&units[argument.key.clone()]) {
            call.attempt.repairs |= Repairs::DAMAGED_TAG;
            return ValueEnd::Nothing;
        }
        let starts_line = setting::before(units, 0, raw.end) == Side::LineEnd;
        let is_next_key = match self.is_declared_at(raw.end, units) {
            Some(is_declared) => is_declared && (starts_line || !self.is_on_lines),
            // Three tags in a row are no accident, wherever they stand.
            None => starts_line || !body.value_open.is_empty(),
        };
        // Only the template's own newlines can be told from the value's white space.
        let mut value = self.unpadded(units, raw.clone());
        if self.is_on_lines || starts_line {
            let end = Cursor::new(&units[value.clone()], value.len());
            value.end -=
                ["\r\n", "\n"].into_iter().find(|newline| end.follows(newline)).map_or(0, str::len);
        }
        let last_line =
            units[text.clone()].rsplit(|unit| unit.byte() == b'\n').next().unwrap_or_default();
        let is_clean = value.end == text.end
            && !text.is_empty()
            && !has_bracket(last_line.iter())
            && !body.key.close.has_sign_in(last_line);
        if !is_clean || !argument.has_opener || (key_follows && !is_next_key) {
            return self.damaged(raw.end, raw.end, call);
        }
        call.attempt.repairs |= Repairs::MISSING_CLOSER;
        ValueEnd::Value(value)
    }

    /// Reads a CDATA section whose start has been passed.
    fn cdata<U: Unit>(&mut self, call: &mut Reading<U>) -> Result<ValueEnd, Fault> {
        let (start, body) = (call.cursor.at, self.body);
        call.reach(start);
        if !call.cursor.seek(&body.cdata_end) {
            return Err(call.cursor.fault(Cause::Cut));
        }
        let raw = start..call.cursor.at;
        call.cursor.eat(&body.cdata_end);
        // With its own end lost, a section would reach to the end of a later one.
        let is_later = |at: usize| Cursor::new(call.cursor.units, at).sees(CDATA);
        let later = raw.clone().find(|&at| call.cursor.units[at].byte() == b'<' && is_later(at));
        match later {
            None if call.cursor.eat(&body.key.close) => Ok(ValueEnd::Value(raw)),
            _ if call.cursor.starved => Err(call.cursor.fault(Cause::Cut)),
            _ => Ok(self.damaged(later.unwrap_or(raw.end), call.cursor.at, call)),
        }
    }
}

impl Seen {
    /// Steps over a closing tag at offset `here` whose name is nearly that of the value's own,
    /// unless it may close an element of the value.
    #[cold]
    fn eat_misspelled_closer<U: Unit>(
        &mut self,
        cursor: &mut Cursor<U>,
        body: &TaggedBody,
        here: usize,
    ) -> Option<Markup> {
        let own = body.key.close.as_str().strip_prefix("</")?.strip_suffix('>')?;
        cursor.try_to(|ahead| {
            ahead.at = here;
            ahead.eat_byte(b'<').then_some(())?;
            let is_closer = ahead.eat_byte(b'/');
            let name = ahead.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_');
            let name = Some(name).filter(|name| (5..own.len() + 3).contains(&name.len()))?;
            let name = String::from_utf8_lossy(&word(&ahead.units[name])).into_owned();
            (own.starts_with(&name) || strsim::osa_distance(own, &name) <= 2).then_some(())?;
            self.has_similar_element |= !is_closer;
            (!self.has_similar_element && ahead.eat_byte(b'>')).then_some(Markup::Token)
        })
    }
}

const CDATA: &str = "<![CDATA[";

/// Whether the first line of these units has an angle bracket, which could be left of a tag.
fn has_bracket<'u, U: Unit>(units: impl Iterator<Item = &'u U>) -> bool {
    units
        .map(|unit| unit.byte())
        .take_while(|&byte| byte != b'\n')
        .any(|byte| byte == b'<' || byte == b'>')
}

/// Steps over the candidate at the cursor, and gives what markup it is, if it is any that counts.
#[inline]
fn eat_markup<U: Unit>(cursor: &mut Cursor<U>, body: &TaggedBody) -> Option<Markup> {
    let here = cursor.at;
    let found = match body.markup.eat(cursor) {
        Some(&(_, markup @ (Markup::Key | Markup::Call | Markup::Element(_)))) => {
            eat_opening_markup(cursor, body, here, markup)
        }
        Some((_, Markup::OtherCloser)) | None => None,
        Some(&(_, markup)) => return Some(markup),
    };
    match found {
        Some(markup) => markup,
        None => eat_lookalike(cursor, body, here),
    }
}

/// Steps over the rest of an opening tag at offset `here`. The inner `None` is a tag that needs
/// no closing.
#[cold]
#[expect(clippy::option_option, reason = "see above")]
fn eat_opening_markup<U: Unit>(
    cursor: &mut Cursor<U>,
    body: &TaggedBody,
    here: usize,
    markup: Markup,
) -> Option<Option<Markup>> {
    let marker_end = std::mem::replace(&mut cursor.at, here);
    match (markup, &body.call) {
        (Markup::Key, _) => match eat_key(cursor, body) {
            Some((key, has_opener)) => {
                return Some((has_opener && !key.is_empty).then_some(markup));
            }
            None if !body.value_open.is_empty() => {
                cursor.at = marker_end;
                return Some(Some(Markup::Token));
            }
            None => {}
        },
        (Markup::Call, Some(tag)) if tag.end.is_empty() => {
            cursor.at = marker_end;
            return Some(Some(markup));
        }
        (Markup::Call, Some(tag)) if let Some(opening) = eat_opening(cursor, tag) => {
            return Some((!opening.is_empty).then_some(markup));
        }
        _ => {}
    }
    let level = match markup {
        Markup::Element(level) => level,
        other => usize::from(other == Markup::Call),
    };
    cursor.at = marker_end;
    matches!(cursor.peek()?, b' ' | b'>').then_some(())?;
    cursor.label_before(b"<>");
    let is_empty = cursor.follows("/");
    cursor.eat_byte(b'>').then_some((!is_empty).then_some(Markup::Element(level)))
}

/// Steps over a misspelled marker, or a piece of one that ends at a tag or a line's end.
#[inline(never)]
fn eat_lookalike<U: Unit>(
    cursor: &mut Cursor<U>,
    body: &TaggedBody,
    here: usize,
) -> Option<Markup> {
    cursor.at = here;
    let is_damage = match body.markup.eat_lookalike(cursor) {
        Some((Resemblance::Misspelled, _)) => true,
        Some((Resemblance::Piece, _)) => matches!(cursor.peek(), Some(b'\n' | b'\r' | b'<')),
        None => false,
    };
    if !is_damage {
        cursor.at = here + 1;
    }
    is_damage.then_some(Markup::Token)
}

/// After a closing tag of the call inside a value: whether the call really ends there.
///
/// It does if only closing markup stands between it and the next call or the end. At the end, one
/// closing tag alone could be part of a value that was cut off.
fn call_ends_here<U: Unit>(body: &TaggedBody, call: &mut Reading<U>) -> bool {
    let (markers, has_stopped) = (&call.rules.format.markers, call.rules.finish == Finish::Stop);
    call.cursor.look(|ahead| {
        // No template has more closing markers in a row than this.
        for closers in 0..4 {
            ahead.skip_space();
            if ahead.peek().is_none() {
                return closers > 0 || has_stopped;
            }
            if sees_call(ahead, body) {
                return true;
            }
            match markers.eat(ahead).map(|(_, meaning)| meaning.role) {
                Some(Role::Closer(_) | Role::SectionCloser | Role::Ignored) => {}
                Some(role) => {
                    return role.ends_reply()
                        || matches!(role, Role::Opener(_) | Role::SectionOpener);
                }
                None => return closers > 0,
            }
        }
        true
    })
}
