//! Parses the responses of records.

use super::response::input;
use super::{Body, Response, Row};
use crate::document::Document;
use crate::grammar::Rules;
use crate::scan::{self, Context, Start};
use crate::text::Input;

/// Fails the calls of a document that break their schemas.
pub type Validate<'a> = &'a dyn Fn(&Row, &mut Document, Input) -> Result<(), String>;

/// How responses are parsed.
#[derive(Clone, Copy)]
pub struct Parsing<'a> {
    /// The rules for a record, which may have its own tools.
    pub rules: &'a dyn Fn(&Row) -> Rules<'a>,
    /// See [`Validate`].
    pub validate: Option<Validate<'a>>,
    /// Where each response starts.
    pub start: Start,
    /// Whether a text is a whole conversation.
    pub by_turns: bool,
}

impl Parsing<'_> {
    /// Gives `take` each of the model's turns in `response`, with the text that it points into.
    /// `document` is room to work in.
    #[inline]
    pub fn parse(
        &self,
        row: &Row,
        response: &Response,
        document: &mut Document,
        take: &mut dyn FnMut(&Document, Input),
    ) -> Result<(), String> {
        let mut rules = (self.rules)(row);
        let Context { start, finish } =
            response.context(Context { start: self.start, finish: rules.finish });
        rules.finish = finish;
        let mut finish = |document: &mut Document, input: Input| {
            self.validate.map_or(Ok(()), |validate| validate(row, document, input))?;
            take(document, input);
            Ok(())
        };
        match &response.body {
            Body::Text(input) if self.by_turns => {
                let take = &mut |turn: &mut Document, _| finish(turn, *input);
                scan::parse_turns(*input, start, &rules, document, take)
            }
            Body::Text(input) => {
                scan::parse(*input, start, &rules, document);
                finish(document, *input)
            }
            Body::Turn(turn) => {
                let content = turn.content();
                let content = input(content.text());
                turn.parse(content, start, &rules, document);
                finish(document, content)
            }
        }
    }
}
