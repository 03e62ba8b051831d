//! Finds the tokens that fill a short row of a batch on the left, before a conversation.

use crate::format::{Format, Role, TurnRole};
use crate::text::{Cursor, Marker, Unit};

/// Where the padding ends, or 0. Many tokenizers pad with a token that also ends a turn. If the text
/// `follows_prompt`, or has nothing else, that token ends an empty one.
pub(super) fn end<U: Unit>(text: &[U], format: &Format, follows_prompt: bool) -> usize {
    let mut cursor = Cursor::new(text, 0);
    let end_of_turn = format.turn_tokens.eat(&mut cursor).filter(|(_, it)| it.role == Role::End);
    let Some(token) = end_of_turn.map(|_| &text[..cursor.at]).or_else(|| pad_token(text)) else {
        return 0;
    };
    let count = text.chunks(token.len()).take_while(|&chunk| chunk == token).count();
    let end = count * token.len();
    match end_of_turn {
        _ if Cursor::new(text, end).peek_past_space().is_none() => 0,
        Some((marker, _))
            if count == 1 && (follows_prompt || !pads_alone(text, marker, format)) =>
        {
            0
        }
        // The last may be a header too, as GLM's `<|user|>` is.
        Some(_) if count > 1 && starts_with_header(text, format) => end - token.len(),
        _ => end,
    }
}

/// Whether the one `token` at the start of `text` is padding, rather than the end of an empty turn
/// or a header. It is if the conversation's first token follows, or turns end in another one here.
fn pads_alone<U: Unit>(text: &[U], token: &Marker, format: &Format) -> bool {
    let mut cursor = Cursor::new(text, token.length::<U>());
    let mut starts = format.members.iter().flat_map(|member| &member.turns.start);
    if starts.any(|start| cursor.eat_chars(start)) {
        return true;
    }
    let mut later = std::iter::from_fn(|| format.turn_tokens.next(&mut cursor)).map(|(_, it)| it);
    !starts_with_header(text, format)
        && later.find(|(_, it)| it.role == Role::End).is_some_and(|(next, _)| next != token)
}

fn starts_with_header<U: Unit>(text: &[U], format: &Format) -> bool {
    format.turn_markers.sees(&mut Cursor::new(text, 0)) == Some(&TurnRole::Other)
}

/// The token that `text` starts with, if it is like `<pad>`, `[PAD]`, `<|pad_id|>` or `<unk>`.
fn pad_token<U: Unit>(text: &[U]) -> Option<&[U]> {
    const LONGEST: usize = 32;
    text.first().filter(|unit| b"<[".contains(&unit.byte()))?;
    let token =
        &text[..=text.iter().take(LONGEST).position(|unit| b">]".contains(&unit.byte()))?];
    let is_name = |word: &[U]| {
        let letters = || word.iter().map(|unit| unit.byte().to_ascii_lowercase());
        letters().eq(*b"pad") || letters().eq(*b"unk")
    };
    token.split(|unit| !unit.byte().is_ascii_alphabetic()).any(is_name).then_some(token)
}
