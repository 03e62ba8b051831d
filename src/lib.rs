//! The core of tool-call-parser. `docs/architecture.md` maps it.
//!
//! Text flows one way: [`scan`] finds a [`mod@format`]'s markers, a [`grammar`] reads the call
//! between them, [`value`] reads and builds its arguments, and the [`attempt`] is checked against
//! the [`tools`]. Only the `python` module knows PyO3.

pub mod attempt;
pub mod batch;
pub mod catalog;
pub mod fault;
pub mod first_call;
pub mod format;
pub mod grammar;
pub mod message;
pub mod records;
pub mod repair;
pub mod scan;
pub mod score;
pub mod stream;
pub mod table;
pub mod tape;
pub mod text;
pub mod tools;
pub mod value;

#[cfg(feature = "python")]
mod python;
