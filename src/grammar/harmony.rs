//! Harmony's message header. A recipient makes the message a call, whatever its channel.

use super::{Outcome, Reader};
use crate::fault::{Cause, Fault};
use crate::text::{Unit, Word, equals, word};
use crate::value::Builder;
use crate::value::lenient::Dialect;

/// More words and tokens than any header has, a garbled one included.
const MAX_HEADER_PARTS: usize = 16;

impl<U: Unit, B: Builder> Reader<'_, '_, U, B> {
    /// Reads a call, or else gives what other kind of message this is.
    #[inline(never)]
    pub(super) fn harmony(&mut self) -> Result<Result<(), Fault>, Outcome> {
        let units = self.cursor.units;
        let (mut is_analysis, mut has_recipient) = (false, false);
        // Should the header never end, the text after its last token's word is content.
        let mut markup_end = self.cursor.at;
        for part in 0..MAX_HEADER_PARTS {
            self.cursor.label(|byte| byte == b' ');
            if self.cursor.eat("<|message|>") {
                return match (has_recipient, is_analysis) {
                    (true, _) => Ok(self.arguments_after_header(Dialect::Json)),
                    (_, true) => Err(Outcome::ReasoningHeader(&self.tags.format.reasoning[0])),
                    _ => Err(Outcome::ContentHeader),
                };
            }
            let is_channel = self.cursor.eat("<|channel|>");
            let has_token = is_channel
                || self.cursor.eat("<|constrain|>")
                || (part == 0 && self.cursor.eat("<|start|>"));
            let is_recipient = self.cursor.eat("to=");
            let label = &units[self.cursor.label_before(b" <{")];
            if is_recipient && !equals(label, "assistant") {
                // A name at the end of the text may have been cut short.
                let name = word(if self.cursor.starved { &[] } else { label });
                self.call.attempt.name =
                    Word::from_slice(name.strip_prefix(b"functions.").unwrap_or(&name));
                has_recipient = true;
            }
            is_analysis = if is_channel { equals(label, "analysis") } else { is_analysis };
            if has_token || is_recipient {
                markup_end = self.cursor.at;
            } else if label.is_empty() {
                break;
            }
        }
        if has_recipient {
            self.resync_from = self.cursor.at;
            return Ok(Err(self.cursor.fault(Cause::ExpectedMarker("<|message|>"))));
        }
        self.cursor.at = markup_end;
        Err(Outcome::ContentHeader)
    }
}
