//! Where an attempt ends: at a sibling, at its closers, or, if it is broken, at the first place
//! where reading can safely go on.

use std::ops::Range;

use super::{FENCE, Reader, Skim, Token, starts_item};
use crate::attempt::Ending;
use crate::fault::{Cause, Fault};
use crate::format::{Grammar, Role};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, trim};
use crate::value::Builder;

/// How far to skip broken text.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Skip {
    /// To the end of the item, where its brackets balance.
    Item,
    /// To the next marker.
    Block,
}

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    /// Reads what follows an item, and gives the end of its span. `None` means that a guess at
    /// an unmarked call was wrong.
    #[inline(always)]
    pub(super) fn end(
        &mut self,
        fault: &mut Option<Fault>,
        is_guess: bool,
    ) -> Option<(usize, Ending)> {
        // Nearly every call is whole, alone and closed.
        let close = &*self.tags.close;
        if fault.is_none() && !close.is_empty() && !self.block.in_list && !self.block.in_fence {
            let item_end = self.cursor.at;
            self.cursor.skip_space();
            let closer = self.cursor.at;
            if self.cursor.eat(close) {
                return Some((self.cursor.at, Ending::Closer(closer)));
            }
            self.cursor.at = item_end;
        }
        self.unusual_end(fault, is_guess)
    }

    #[inline(never)]
    fn unusual_end(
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
            // The tagged grammar finds its own way to the end of a broken call.
            Some(_) if !matches!(self.tags.frame.grammar, Grammar::Tagged(_)) => {
                self.cursor.at = self.resync_from;
                self.skip(Skip::Item);
            }
            _ => {}
        }
        let item_end = self.cursor.at;
        if self.eat_separator() {
            self.block.repairs |= Repairs::SEVERAL_CALLS;
            return Some((item_end, Ending::Sibling));
        }

        let (in_list, in_fence, close) =
            (self.block.in_list, self.block.in_fence, &*self.tags.close);
        let mut lacks_closer = in_list && self.eat_closer("]").is_none();
        lacks_closer |= in_fence && self.eat_closer(FENCE).is_none();
        let closer = if close.is_empty() { None } else { self.eat_closer(close) };
        lacks_closer |= !close.is_empty() && closer.is_none();

        let is_bare = self.tags.open.is_empty() && !in_list && !in_fence;
        let ending = match closer {
            Some(closer) => Ending::Closer(closer),
            None if lacks_closer || is_bare => {
                self.end_without_closer(fault, is_guess && is_bare)?
            }
            None => Ending::Open,
        };
        if lacks_closer && fault.is_none() {
            self.call.repairs |= Repairs::MISSING_CLOSER;
        }
        Some((self.cursor.at, ending))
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
                Some(_) => {
                    self.block.in_list && self.rules.layout.sees_marker(self.cursor).is_none()
                }
                None => true,
            };
        if item_is_due || starts_item(self.cursor, grammar) {
            return true;
        }
        if has_comma {
            self.call.repairs |= Repairs::TRAILING_COMMA;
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
        let byte = self.cursor.peek();
        let at_boundary = byte.is_none() || self.rules.layout.sees_marker(self.cursor).is_some();
        let is_prose = match (byte, self.tags.frame.grammar) {
            // `P(X=1) is ...` starts a sentence.
            (_, Grammar::Python) if is_guess && !at_boundary => {
                gap.iter().any(|unit| unit.byte() == b'\n').then_some(true)?
            }
            (Some(byte), _) => !gap.is_empty() && !b"{}[]()\"':,=<".contains(&byte),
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
        let mut skim = Skim::new(self.cursor.at, self.tags.frame.grammar, in_list.into());
        let end = loop {
            match skim.next(self.cursor, self.rules.layout) {
                None => return self.cursor.exhaust(),
                Some(Token::Marker(at)) => break at,
                Some(Token::Balanced(at)) if extent == Skip::Item => {
                    break at + usize::from(!in_list);
                }
                Some(Token::Comma(at)) if in_list => break at,
                Some(Token::Unpaired(string)) => {
                    if let Some(at) = self.last_boundary(string) {
                        break at;
                    }
                }
                Some(_) => {}
            }
        };
        self.cursor.at = end;
    }

    /// Where a string whose closing quote was lost should have ended: at its last closer.
    fn last_boundary(&self, string: Range<usize>) -> Option<usize> {
        let units = &self.cursor.units[..string.end];
        let mut inside = Cursor::new(units, string.start);
        let markers = std::iter::from_fn(|| self.rules.layout.next_marker(&mut inside));
        let ends_call = |&(at, marker): &(usize, &crate::format::Marker)| match marker.role {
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
