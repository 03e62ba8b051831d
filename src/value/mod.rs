//! Argument values: two readers, and the builders that they feed.
//!
//! [`json`] hands valid JSON to `serde_json`; [`lenient`] reads whatever that declines. Both
//! report to an [`Assembler`], which sorts out the call's name and arguments and has a
//! [`Builder`] make each value: Python objects directly, or an [`Arena`] away from the GIL.

mod arena;
mod assembler;
pub mod json;
pub mod lenient;
pub mod number;
mod recent_keys;
mod string;

use num_bigint::BigInt;

pub use arena::{Arena, Node};
pub use assembler::{Assembler, Container};

use crate::text::Unit;

/// A call nests fewer levels than this. The call and its arguments are the first two.
pub const MAX_DEPTH: usize = 128;

/// The most digits in an integer. It is Python's own default, as conversion is quadratic.
pub const MAX_DIGITS: usize = 4300;

/// A value that is neither text nor a container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// `null` or `None`.
    Null,
    /// A truth value.
    Bool(bool),
    /// An integer that fits 64 bits.
    Int(i64),
    /// A float.
    Float(f64),
}

/// Makes values, from the leaves up.
pub trait Builder {
    /// A finished value.
    type Value: Clone;

    /// Makes a scalar.
    fn scalar(&mut self, scalar: Scalar) -> Self::Value;

    /// Makes an integer past 64 bits.
    fn big_int(&mut self, value: &BigInt) -> Self::Value;

    /// Makes a string.
    fn string<U: Unit>(&mut self, units: &[U]) -> Self::Value;

    /// Makes a string that is likely to come again.
    fn key<U: Unit>(&mut self, units: &[U]) -> Self::Value {
        self.string(units)
    }

    /// The finished items of every open container. It outlives a call, which saves an allocation.
    fn stack(&mut self) -> &mut Vec<Self::Value>;

    /// Makes a list of the stack from `start` on, and takes those items off it.
    fn list(&mut self, start: usize) -> Self::Value;

    /// As [`Self::list`], of keys and values in turn. A later key replaces an equal earlier one.
    fn map(&mut self, start: usize) -> Self::Value;
}
