//! Makes the objects of well-formed calls while they are read, with no document between.

use std::ops::Range;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::builder::Scratch;
use super::instance::Unshared;
use super::tool_call::{Attempts, ToolCall};
use crate::document::Pieces;
use crate::grammar::{Rules, WholeObject};
use crate::literal::RepeatedKeys;
use crate::repair::Repairs;
use crate::scan::Start;
use crate::scan::usual::{self, Calls, Rest};
use crate::text::Unit;

/// Takes only calls with which nothing is wrong. If it cannot make an object, it leaves the error.
pub struct UsualCalls<'a, 'py, U> {
    pub response: &'a Bound<'py, PyString>,
    pub text: &'a [U],
    pub as_str: &'a str,
    pub rules: &'a Rules<'a>,
    /// False where calls must be validated, which is left to the scanner.
    pub takes_calls: bool,
    pub scratch: &'a mut Scratch,
    pub attempts: &'a mut Attempts,
}

impl<U: Unit> UsualCalls<'_, '_, U> {
    /// See [`usual::read`].
    #[inline(never)]
    pub fn read(&mut self, start: Start, pieces: &mut Pieces) -> Result<(), Rest> {
        usual::read(self.text, start, self.rules, pieces, self)
    }
}

impl<'py, U: Unit> Calls for UsualCalls<'_, 'py, U> {
    type Arguments = Bound<'py, PyAny>;

    #[inline]
    fn arguments(&mut self, at: usize, repairs: &mut Repairs) -> Option<(Self::Arguments, usize)> {
        let py = self.takes_calls.then_some(self.response.py())?;
        self.scratch.read_object(py, (self.text, self.as_str), at, RepeatedKeys::Checked, repairs)
    }

    #[inline]
    fn add(
        &mut self,
        span: Range<usize>,
        _closer: usize,
        object: WholeObject<Self::Arguments>,
    ) -> Option<()> {
        let (py, repairs) = (self.response.py(), usual::accept(self.text, &object, self.rules)?);
        let name = self.scratch.keys.get(py, self.text, object.name)?;
        let call = || ToolCall::sound(name, object.arguments, repairs, self.response, span);
        self.attempts.push(Unshared::new(py, call)?.finish().unbind());
        Some(())
    }
}
