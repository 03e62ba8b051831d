//! Where an attempt ends: at a sibling, at its closers, or, if it is broken, at the first place
//! where reading can safely go on.

use std::ops::Range;

use super::{FENCE, Reader, Skim, Token, starts_item};
use crate::attempt::Ending;
use crate::fault::{Cause, Fault};
use crate::format::{Grammar, Marker, Role};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, trim};
use crate::value::Builder;

/// How far to skip broken text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Skip {
    /// To the end of the item, where its brackets balance.
    Item,
    /// To the bracket that closes an item which was closed too early.
    Members,
    /// To the next marker.
    Block,
}

/// If `range` ends in a closing brace and what may separate two objects, the offset after the brace.
fn separator_before<U: Unit>(units: &[U], range: Range<usize>) -> Option<usize> {
    let length =
        units[range.clone()].iter().rposition(|unit| !b" \r\n\t,;".contains(&unit.byte()))?;
    Some(range.start + length + 1).filter(|&end| units[end - 1].byte() == b'}')
}

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    /// Steps over the closer and gives its start, if the item needs no other end and it comes next.
    #[inline(always)]
    pub(super) fn eat_usual_closer(&mut self) -> Option<usize> {
        if self.tags.close.is_empty() || self.block.in_list || self.block.in_fence {
            return None;
        }
        let item_end = self.cursor.at;
        self.cursor.skip_space();
        let closer = self.cursor.at;
        if self.cursor.eat(&self.tags.close) {
            return Some(closer);
        }
        self.cursor.at = item_end;
        None
    }

    /// Reads what follows an item, and gives the end of its span. `None` means that a guess at
    /// an unmarked call was wrong.
    pub(super) fn end(
        &mut self,
        fault: &mut Option<Fault>,
        is_guess: bool,
    ) -> Option<(usize, Ending)> {
        match fault {
            Some(Fault { cause: Cause::Cut, .. }) => {
                self.cursor.exhaust();
                return Some((self.cursor.at, Ending::Open));
            }
            Some(_) if !self.recovers() => return Some((self.cursor.at, Ending::Open)),
            Some(Fault { at, .. }) if self.sibling_starts_at(*at) => {
                self.cursor.at = *at;
                return Some(
                    self.sibling_after(trim(self.cursor.units, self.resync_from..*at).end),
                );
            }
            // The tagged grammar finds its own way to the end of a broken call.
            Some(_) if !matches!(self.tags.frame.grammar, Grammar::Tagged(_)) => {
                self.cursor.at = self.resync_from;
                self.skip(Skip::Item);
            }
            _ => {}
        }
        let item_end = self.cursor.at;
        if self.eat_separator() {
            if self.argument_follows() {
                fault.get_or_insert(Cause::TrailingText.at(self.cursor.at));
            }
            return Some(self.sibling_after(item_end));
        }

        let (in_list, in_fence, close) =
            (self.block.in_list, self.block.in_fence, &*self.tags.close);
        let mut lacks_closer = in_list && self.eat_closer("]").is_none();
        lacks_closer |= in_fence && self.eat_closer(FENCE).is_none();
        let closer = if close.is_empty() { None } else { self.eat_closer(close) };
        lacks_closer |= !close.is_empty() && closer.is_none();

        // Where the format has no closer, only what follows can show that the item is not whole.
        let has_own_end = in_list
            || in_fence
            || !close.is_empty()
            || matches!(self.tags.frame.grammar, Grammar::Tagged(_));
        if !has_own_end && !is_guess && self.eat_early_end(item_end) {
            fault.get_or_insert(Cause::TrailingText.at(item_end));
            if self.recovers() {
                self.skip(Skip::Members);
            }
            return Some((self.cursor.at, Ending::Open));
        }

        let is_bare = self.tags.open.is_empty() && !in_list && !in_fence;
        let ending = match closer {
            Some(closer) => Ending::Closer(closer),
            None if lacks_closer || is_bare => {
                self.end_without_closer(fault, is_guess && is_bare)?
            }
            None => Ending::Open,
        };
        if lacks_closer && fault.is_none() {
            self.call.attempt.repairs |= Repairs::MISSING_CLOSER;
        }
        Some((self.cursor.at, ending))
    }

    fn sibling_after(&mut self, end: usize) -> (usize, Ending) {
        self.block.repairs |= Repairs::SEVERAL_CALLS;
        (end, Ending::Sibling)
    }

    /// Whether an object starts where the call lacks only its last brace.
    fn sibling_starts_at(&self, at: usize) -> bool {
        let units = self.cursor.units;
        matches!(self.tags.frame.grammar, Grammar::Object)
            && self.call.depth() == 1
            && units.get(at).is_some_and(|unit| unit.byte() == b'{')
            && separator_before(units, self.resync_from..at).is_some()
    }

    /// Whether `"key":` or `key=` comes next, which shows that the item was closed too early.
    fn argument_follows(&mut self) -> bool {
        self.cursor.look(|ahead| {
            ahead.label(|byte| byte.is_ascii_alphanumeric() || b"_-\"' ".contains(&byte));
            matches!(ahead.peek(), Some(b':' | b'='))
        })
    }

    /// Whether the item that ends at `item_end` was closed too early. If so, the cursor moves to
    /// the rest of it.
    fn eat_early_end(&mut self, item_end: usize) -> bool {
        let end = std::mem::replace(&mut self.cursor.at, item_end);
        // With a brace left over, keys beside the arguments were meant to be among them.
        let has_extra_keys = self.call.attempt.repairs.contains(Repairs::EXTRA_KEYS);
        if has_extra_keys && self.cursor.peek() == Some(b'}') {
            return true;
        }
        self.cursor.take_while(|byte| byte == b'}' || byte == b' ');
        let sees_quote = |cursor: &mut Cursor<U>| matches!(cursor.peek(), Some(b'"' | b'\''));
        // Prose may follow a call, so with no comma only a quoted key on the same line counts.
        let goes_on = if sees_quote(self.cursor) {
            self.argument_follows()
        } else {
            self.cursor.skip_space();
            self.cursor.eat_byte(b',') && {
                self.cursor.skip_space();
                sees_quote(self.cursor) || self.argument_follows()
            }
        };
        if !goes_on {
            self.cursor.at = end;
        }
        goes_on
    }

    fn recovers(&self) -> bool {
        !self.is_draft || self.rules.reads_any_body
    }

    /// Steps to the next item of the block, if there is one, and otherwise over a last comma.
    fn eat_separator(&mut self) -> bool {
        let grammar = self.tags.frame.grammar;
        let holds_one = match grammar {
            Grammar::Object | Grammar::Python => false,
            Grammar::Tagged(_) => self.tags.close.is_empty(),
            Grammar::Header(_) | Grammar::Harmony => true,
        };
        if holds_one {
            return false;
        }
        let mut end = self.cursor.at;
        self.cursor.skip_space();
        let has_comma = self.cursor.eat_byte(b',') || self.cursor.eat_byte(b';');
        if has_comma {
            end = self.cursor.at;
            self.cursor.skip_space();
        }
        let item_is_due = has_comma
            && match self.cursor.peek() {
                Some(b']') => false,
                Some(b'[') | None => true,
                Some(_) => {
                    self.block.in_list && self.rules.layout.sees_marker(self.cursor).is_none()
                }
            };
        if item_is_due || starts_item(self.cursor, grammar) {
            if self.block.in_list && !has_comma {
                self.call.attempt.repairs |= Repairs::MISSING_COMMA;
            }
            return true;
        }
        if has_comma {
            self.call.attempt.repairs |= Repairs::TRAILING_COMMA;
        }
        self.cursor.at = end;
        false
    }

    /// Steps over `closer` and gives its start. What is left of a cut one is stepped over too.
    fn eat_closer(&mut self, closer: &str) -> Option<usize> {
        let mut ahead = Cursor::new(self.cursor.units, self.cursor.at);
        ahead.skip_space();
        let start = ahead.at;
        if ahead.eat(closer) {
            self.cursor.at = ahead.at;
            return Some(start);
        }
        if ahead.starved && start < ahead.units.len() {
            self.cursor.exhaust();
        }
        self.cursor.starved |= ahead.starved;
        None
    }

    /// Decides from what comes next whether the item was whole all the same.
    fn end_without_closer(&mut self, fault: &mut Option<Fault>, is_guess: bool) -> Option<Ending> {
        let body_end = self.cursor.at;
        self.cursor.skip_space();
        let next = self.cursor.at;
        let gap = &self.cursor.units[body_end..next];
        let on_new_line = gap.iter().any(|unit| unit.byte() == b'\n');
        let byte = self.cursor.peek();
        let at_boundary = byte.is_none() || self.rules.layout.sees_marker(self.cursor).is_some();
        let is_prose = match (byte, self.tags.frame.grammar) {
            // `P(X=1) is ...` starts a sentence.
            (_, Grammar::Python) if is_guess && !at_boundary => on_new_line.then_some(true)?,
            (Some(byte), _) if on_new_line => !b"{}[]()\"':,=<".contains(&byte),
            (Some(byte), _) => {
                !gap.is_empty()
                    && !self.block.in_list
                    && (byte.is_ascii_alphabetic() || !byte.is_ascii())
            }
            (None, _) => false,
        };

        if !at_boundary && (!is_prose || fault.is_some()) {
            fault.get_or_insert(Cause::TrailingText.at(next));
            if !self.recovers() {
                return Some(Ending::Open);
            }
            self.skip(Skip::Block);
        }
        let end = if fault.is_some() { self.cursor.at } else { body_end };
        if (fault.is_some() || !at_boundary)
            && let Some(closer) = self.eat_later_closer()
        {
            fault.get_or_insert(Cause::TrailingText.at(next));
            return Some(Ending::Closer(closer));
        }
        self.cursor.at = end;
        Some(Ending::Open)
    }

    /// Steps over this block's closer and gives its start, if no other call starts before it.
    fn eat_later_closer(&mut self) -> Option<usize> {
        if self.tags.close.is_empty() {
            return None;
        }
        loop {
            let (start, marker) = self.rules.layout.next_marker(self.cursor)?;
            match marker.role {
                _ if marker.text == self.tags.close => return Some(start),
                Role::Opener(_) | Role::SectionOpener | Role::SectionCloser => return None,
                // The reasoning that a draft stands in ends at its marker, whatever follows.
                _ if self.is_draft => return None,
                _ => {}
            }
        }
    }

    /// Skips broken text. Markers in its strings are data, as they are in a whole call.
    fn skip(&mut self, extent: Skip) {
        let in_list = self.block.in_list && extent == Skip::Item;
        let depth = usize::from(in_list || extent == Skip::Members);
        let mut skim = Skim::new(self.cursor.at, self.tags.frame.grammar, depth);
        let end = loop {
            match skim.next(self.cursor, self.rules.layout) {
                None => return self.cursor.exhaust(),
                Some(Token::Marker(at)) => break at,
                Some(Token::Balanced(at)) if extent != Skip::Block => {
                    break at + usize::from(!in_list);
                }
                Some(Token::Comma(at)) if in_list => break at,
                Some(Token::Unpaired(string)) => {
                    let sibling =
                        (extent == Skip::Item).then(|| self.swallowed_sibling(string.clone()));
                    if let Some(at) = sibling.flatten().or_else(|| self.last_boundary(string)) {
                        break at;
                    }
                }
                Some(_) => {}
            }
        };
        self.cursor.at = end;
    }

    /// The end of a call whose last string, its quote lost, runs on into `}}, {"name"`.
    fn swallowed_sibling(&mut self, string: Range<usize>) -> Option<usize> {
        let units = self.cursor.units;
        let brace = string.end.checked_sub(1).filter(|&at| units[at].byte() == b'{')?;
        let end = separator_before(units, string.start..brace)?;
        self.cursor.at = string.end;
        self.cursor.sees("\"name\"").then_some(end)
    }

    /// Where a string whose closing quote was lost should have ended: at its last closer.
    fn last_boundary(&self, string: Range<usize>) -> Option<usize> {
        let units = &self.cursor.units[..string.end];
        let mut inside = Cursor::new(units, string.start);
        let markers = std::iter::from_fn(|| self.rules.layout.next_marker(&mut inside));
        let ends_call = |&(at, marker): &(usize, &Marker)| match marker.role {
            Role::ReasoningCloser(_) => true,
            // Where calls have no closer, the next opener ends one, after its last bracket.
            Role::Opener(_) if self.tags.close.is_empty() => {
                let before = trim(units, string.start..at);
                units[before].last().is_some_and(|unit| b"}])".contains(&unit.byte()))
            }
            _ => marker.text == self.tags.close,
        };
        markers.filter(ends_call).last().map(|(at, _)| at)
    }
}
