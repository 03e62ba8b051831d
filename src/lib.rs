//! The core of tool-call-parser. `docs/architecture.md` maps it.
//!
//! A compiled [`mod@format`] goes in, and one [`document`] comes out. [`scan`] finds the format's
//! markers, [`call`] reads an attempt by a [`grammar`], and [`literal`] puts its values on a
//! [`tape`]. Damaged text is handed to [`recover`]. Only the `python` module knows PyO3.
//!
//! The product is that Python module. The others are public only if the fuzz targets need them.

#[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only the bindings use it"))]
mod batch;
pub mod builtin;
mod call;
pub mod catalog;
pub mod detect;
pub mod document;
pub mod fault;
pub mod first_call;
pub mod format;
pub mod grammar;
pub mod literal;
pub mod message;
pub mod records;
mod recover;
pub mod repair;
pub mod scan;
pub mod score;
pub mod stream;
#[cfg_attr(not(feature = "python"), expect(dead_code, reason = "only the bindings use it"))]
mod table;
pub mod tape;
pub mod text;
pub mod tools;
mod trial;

#[cfg(feature = "python")]
mod python;
#[cfg(test)]
mod tests;
