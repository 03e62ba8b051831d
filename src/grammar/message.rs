//! In some formats a turn is several messages, and each has a header that says where it goes: a
//! *channel*, such as the one for reasoning, and perhaps a *recipient*. This reads that header. A
//! tool as the recipient makes the message a call, whatever its channel.

use std::ops::Range;

use super::Reading;
use crate::fault::{Cause, Fault};
use crate::format::{Body, Form, MessageHead};
use crate::text::{Cursor, Text, Unit, word};

/// More words and tokens than any header has, a garbled one included.
const MAX_PARTS: usize = 16;

/// A message that is no call itself. Its header ends at the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OtherMessage {
    /// It is content.
    Content,
    /// It is this kind of reasoning.
    Reasoning(usize),
    /// It holds calls.
    Calls,
}

#[derive(Default)]
struct Header {
    channel: Option<Range<usize>>,
    /// The recipient, unless it counts as none.
    recipient: Option<Range<usize>>,
    /// Whether it names another before that.
    has_two_recipients: bool,
    is_whole: bool,
    /// Should the header never end, the text after this offset is no markup.
    markup_end: usize,
}

fn is_among<U: Unit>(units: &[U], label: Option<&Range<usize>>, words: &[String]) -> bool {
    label.is_some_and(|label| {
        words.iter().any(|word| U::view(&units[label.clone()]) == Text::from(&**word))
    })
}

fn eat<U: Unit>(syntax: &MessageHead, cursor: &mut Cursor<U>) -> Header {
    let mut header = Header { markup_end: cursor.at, ..Header::default() };
    for _ in 0..MAX_PARTS {
        cursor.label(|byte| byte == b' ');
        if cursor.eat(&syntax.body) {
            header.is_whole = true;
            break;
        }
        let is_channel = cursor.eat_any(&syntax.channel);
        let has_token = is_channel || syntax.attributes.iter().any(|token| cursor.eat(token));
        if has_token {
            cursor.label(|byte| byte == b' ');
        }
        let is_recipient = cursor.eat(&syntax.recipient);
        let label = cursor.label_before(b" <{");
        if is_recipient
            && !is_among(cursor.units, Some(&label), &syntax.declared.content_recipients)
        {
            let differs =
                |first: &Range<usize>| cursor.units[first.clone()] != cursor.units[label.clone()];
            header.has_two_recipients |= header.recipient.as_ref().is_some_and(differs);
            // A name at the end of the text may have been cut short.
            header.recipient =
                Some(if cursor.starved { label.start..label.start } else { label.clone() });
        } else if is_channel {
            header.channel = Some(label.clone());
        }
        if is_channel && !is_recipient {
            // With the body's token lost, the text's first word has run into the channel.
            let mut word = Cursor::new(&cursor.units[..cursor.at], label.start);
            word.take_while(|byte| byte.is_ascii_lowercase() || byte == b'_');
            header.markup_end =
                if (label.start + 1..label.end).contains(&word.at) { word.at } else { cursor.at };
        } else if has_token || is_recipient {
            header.markup_end = cursor.at;
        } else if label.is_empty() {
            break;
        }
    }
    header
}

/// Steps over a header and says whether it is a call's, if it is surely one of this kind.
pub(super) fn fits<U: Unit>(
    syntax: &MessageHead,
    cursor: &mut Cursor<U>,
    form: &Form,
) -> Option<bool> {
    if form.open.is_empty() && !cursor.sees(&syntax.recipient) {
        return None;
    }
    let header = eat(syntax, cursor);
    let prefix = syntax.declared.name_prefix.as_bytes();
    let has_prefix = |name: &Range<usize>| {
        !prefix.is_empty() && word(&cursor.units[name.clone()]).starts_with(prefix)
    };
    let is_sure = header.channel.is_some()
        || header.recipient.as_ref().is_some_and(has_prefix)
        || (syntax.channel.is_empty() && header.is_whole)
        || (cursor.starved && header.recipient.is_some());
    is_sure.then_some(header.is_whole && header.recipient.is_some())
}

/// Whether the word before the cursor names a tool as the recipient, so that the start of the
/// header is damaged.
fn recipient_precedes<U: Unit>(syntax: &MessageHead, cursor: &Cursor<U>) -> bool {
    let before = &cursor.units[..cursor.at];
    let ends_word = |unit: &U| unit.byte() <= b' ' || unit.byte() == b'>';
    let length = before.iter().rev().take_while(|unit| !ends_word(unit)).count();
    let mut last = Cursor::new(before, before.len() - length);
    last.eat(&syntax.recipient)
        && !is_among(before, Some(&(last.at..before.len())), &syntax.declared.content_recipients)
}

/// Reads the header of a call, or else gives what other kind of message this is.
#[inline(never)]
pub(super) fn read<'r, U: Unit>(
    syntax: &'r MessageHead,
    call: &mut Reading<'r, '_, U>,
) -> Result<Result<(), Fault>, OtherMessage> {
    let (units, words) = (call.cursor.units, &syntax.declared);
    let is_stranded = call.form.leaves_opener && recipient_precedes(syntax, &call.cursor);
    let header = eat(syntax, &mut call.cursor);
    if is_stranded && header.recipient.is_none() {
        call.resync_from = call.cursor.at;
        return Ok(Err(Cause::StrayMarkup.at(call.attempt.span.start)));
    }
    let is_reasoning = is_among(units, header.recipient.as_ref(), &words.reasoning_recipients)
        || (header.recipient.is_none()
            && is_among(units, header.channel.as_ref(), &words.reasoning_channels));
    let Some(recipient) = header.recipient.filter(|_| !is_reasoning) else {
        if !header.is_whole {
            call.cursor.at = header.markup_end;
        }
        let kind = syntax.reasoning.filter(|_| is_reasoning && header.is_whole);
        return Err(kind.map_or(OtherMessage::Content, OtherMessage::Reasoning));
    };
    if header.is_whole && matches!(call.form.body, Body::Calls) {
        return Err(OtherMessage::Calls);
    }
    call.resync_from = call.cursor.at;
    Ok(call.unquoted(recipient).and_then(|recipient| {
        let prefix = &words.name_prefix;
        let has_prefix = word(&units[recipient.clone()]).starts_with(prefix.as_bytes());
        let length = if U::IS_UTF8 { prefix.len() } else { prefix.chars().count() };
        call.set_name(recipient.start + if has_prefix { length } else { 0 }..recipient.end);
        if !header.is_whole {
            return Err(call.cursor.lacks(&syntax.body));
        } else if header.has_two_recipients {
            return Err(Cause::Expected("one recipient").at(recipient.start));
        }
        call.check_name()?;
        // With the channel's token lost, the channel has run into the name before it.
        let name = word(&units[recipient.clone()]);
        let has_channel_in_name =
            words.call_channels.iter().any(|channel| name.ends_with(channel.as_bytes()));
        if header.channel.is_none()
            && !syntax.channel.is_empty()
            && has_channel_in_name
            && !call.is_declared()
        {
            return Err(Cause::ExpectedMarker(syntax.channel.as_str().into()).at(recipient.end));
        }
        call.text_key = str::from_utf8(&name)
            .ok()
            .and_then(|name| words.text_recipients.get(name))
            .map(String::as_str);
        Ok(())
    }))
}
