//! The one reader of chat messages, whichever API or dataset they come from.
//!
//! A *message* is an object that says who speaks: OpenAI's, Anthropic's, TRL's or ShareGPT's. The
//! Responses API splits what the model says into *items*, one for the reasoning, one for the text
//! and one for each call. An *envelope* is what a server returns around those: a completion, one of
//! its choices, or a response. All that the model says before someone else speaks is a [`Turn`].
//!
//! A turn only points at the texts and calls on the tape, until [`Turn::parse`] makes a document of
//! it. A key whose value is null counts as absent, since Arrow fills absent keys so. A shape that
//! is not known is [`Unreadable`], because a turn that seemed to have no call would get a wrong
//! reward.

mod arguments;
mod call;
mod content;
mod fields;
mod joined;
mod parse;
mod shape;
#[cfg(test)]
mod tests;
mod turn;
mod turns;
mod unreadable;

pub use arguments::has_distinct_keys;
pub use call::{ARGUMENT_KEYS, Arguments, Call, read_call};
pub use joined::Joined;
pub use parse::{Apart, begin, is_cut, rules_for_part};
pub use shape::{Speaker, is_others_role, speaker, starts_with_message};
pub use turn::{Part, Turn};
pub use turns::{read_turn, read_turns};
pub use unreadable::Unreadable;
