//! What a parser is set to, in a form that needs no GIL. Everything that parses is given this.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyString;

use super::builder::Scratch;
use super::result::ParseResult;
use super::tools::{Prepared, ToolList, Validators};
use crate::document::Document;
use crate::format::Format;
use crate::grammar::{Finish, Rules};
use crate::repair::Repairs;
use crate::scan::{self, Context};
use crate::text::Input;
use crate::tools::Tools;

/// See the module.
#[derive(Clone)]
pub struct Settings {
    pub format: Arc<Format>,
    pub allowed: Repairs,
    pub calls_in_reasoning: bool,
    pub validate: bool,
    /// Whether the model knows a tool `a.b` as `a_b`.
    pub uses_underscores: bool,
    /// The parser's own tools.
    pub prepared: Arc<Prepared>,
}

impl Settings {
    #[inline]
    pub fn rules<'a>(&'a self, tools: Option<&'a dyn Tools>, finish: Finish) -> Rules<'a> {
        let Self { allowed, calls_in_reasoning, .. } = *self;
        Rules { tools, allowed, finish, calls_in_reasoning, ..Rules::new(&self.format) }
    }

    /// `tools` prepared for this parser, or else its own.
    pub fn prepare(&self, tools: Option<&Bound<PyAny>>) -> PyResult<Arc<Prepared>> {
        let Some(tools) = tools else { return Ok(self.prepared.clone()) };
        Prepared::new(tools.py(), &self.list(tools)?, self.validate).map(Arc::new)
    }

    /// `tools` by the names that the model knows them by.
    #[inline]
    fn list<'py>(&self, tools: &Bound<'py, PyAny>) -> PyResult<ToolList<'py>> {
        let mut list = ToolList::new(tools)?;
        self.uses_underscores.then(|| list.use_underscores()).transpose()?;
        Ok(list)
    }

    /// Lends `work` the `tools` that were passed for one call, or else the `usual` ones.
    #[inline]
    pub fn with_tools<R>(
        &self,
        tools: Option<&Bound<PyAny>>,
        usual: &Prepared,
        work: impl FnOnce(Option<&dyn Tools>, Option<&Validators>) -> PyResult<R>,
    ) -> PyResult<R> {
        match tools {
            None => work(usual.as_tools(), usual.validators.as_ref()),
            Some(tools) => self.with_given_tools(tools, work),
        }
    }

    #[inline(never)]
    fn with_given_tools<R>(
        &self,
        tools: &Bound<PyAny>,
        work: impl FnOnce(Option<&dyn Tools>, Option<&Validators>) -> PyResult<R>,
    ) -> PyResult<R> {
        let list = self.list(tools)?;
        let validators = self.validate.then(|| list.validators(tools.py())).transpose()?;
        work(list.as_tools(), validators.as_ref())
    }

    /// Parses a whole response into `document`.
    #[inline(always)]
    pub fn parse_into(
        &self,
        input: Input,
        tools: Option<&dyn Tools>,
        context: Context,
        document: &mut Document,
    ) {
        scan::parse(input, context.start, &self.rules(tools, context.finish), document);
    }

    /// Parses a whole response into a result. The tools are as for [`Self::with_tools`].
    #[inline]
    pub fn parse_text<'py>(
        &self,
        text: &Bound<'py, PyString>,
        tools: Option<&Bound<'py, PyAny>>,
        usual: &Prepared,
        context: Context,
    ) -> PyResult<Bound<'py, ParseResult>> {
        self.with_tools(
            tools,
            usual,
            #[inline(always)]
            |tools, validators| {
                let (mut result, rules) =
                    (ParseResult::blank(text)?, self.rules(tools, context.finish));
                Scratch::with(
                    #[inline(always)]
                    |scratch| result.read(text, context.start, &rules, validators, scratch),
                )?;
                Ok(result.finish())
            },
        )
    }
}
