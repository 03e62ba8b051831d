//! The *drop-in* is `parse_tool_call` and `extract_tool_call`, which give the same answers as the
//! Python module that they replace, *the original*. This is its view of a response: the first call
//! in the most preferred tag.

use std::ops::Range;

use crate::builtin;
use crate::call::read_single;
use crate::document::{Attempt, Document, Ending};
use crate::format::declaration::{Declaration, Turns};
use crate::format::{Form, Format, Scope};
use crate::grammar::{ReadArguments, Rules, past_blanks};
use crate::repair::Repairs;
use crate::scan::{Goal, Scanner, Start, usual};
use crate::text::{Cursor, Input, Marker, MarkerSet, Unit, trim};
use crate::with_units;

/// What the drop-in forgives: what the original accepted, or silently got wrong.
const REPAIRS: Repairs = Repairs::PYTHON_LITERAL
    .union(Repairs::CONTROL_CHARACTER)
    .union(Repairs::NON_FINITE_NUMBER)
    .union(Repairs::PARAMETERS_KEY)
    .union(Repairs::ARGUMENTS_STRING)
    .union(Repairs::UNCLOSED_REASONING)
    .union(Repairs::EXTRA_KEYS);

/// What a look at the usual layout shows.
pub enum Glance<C> {
    /// This is the first call.
    Call(C),
    /// There is none.
    NoCall,
    /// It takes the scanner to tell.
    Unsure,
}

/// A list of preferred tags, compiled.
#[derive(Debug)]
pub struct Tags {
    /// Their names.
    pub names: Vec<String>,
    /// It has a form for each.
    format: Format,
    /// For a tag that marks reasoning: a format with no reasoning, in which it is like any other.
    without_reasoning: Option<(usize, Format)>,
    reasoning_opener: Marker,
    /// The closer and the first tag's opener: all that a glance minds in reasoning.
    in_reasoning: MarkerSet<()>,
    reasoning_closer: Marker,
}

impl Tags {
    /// Compiles the tags with these names.
    pub fn new(names: Vec<String>) -> Self {
        // The original knows nothing of turns, so their tokens end nothing here.
        let usual = builtin::with_tags(&names);
        let declaration = Declaration {
            ignored: [&usual.end_of_turn[..], &usual.turns.other]
                .concat()
                .into_iter()
                .filter(|token| token.starts_with("<|"))
                .collect(),
            tool_responses: Vec::new(),
            end_of_turn: Vec::new(),
            weak_end_of_turn: Vec::new(),
            turns: Turns::default(),
            ..usual
        };
        let compile = |declaration: Declaration| {
            Format::of_members(declaration.clone(), &[declaration], Scope::Exact)
        };
        let reasoning = &declaration.reasoning[0];
        let without_reasoning =
            declaration.calls.iter().position(|form| form.open == reasoning.open).map(|index| {
                let calls = vec![declaration.calls[index].clone()];
                (
                    index,
                    compile(Declaration { calls, reasoning: Vec::new(), ..declaration.clone() }),
                )
            });
        Self {
            names,
            in_reasoning: MarkerSet::new(
                vec![
                    (Marker::new(&reasoning.close[0]), ()),
                    (Marker::new(&declaration.calls[0].open), ()),
                ],
                |()| false,
            ),
            reasoning_opener: Marker::new(&reasoning.open),
            reasoning_closer: Marker::new(&reasoning.close[0]),
            without_reasoning,
            format: compile(declaration),
        }
    }

    /// Looks for the first call where nearly every response has it: in the first marker after any
    /// reasoning. That takes none of the scanner's state, which costs as much as a short call does.
    /// A call is given as the range of its name, and its arguments.
    #[inline(always)]
    pub fn glance<U: Unit, A>(
        &self,
        text: &[U],
        arguments: impl ReadArguments<A>,
    ) -> Glance<(Range<usize>, A)> {
        let (form, markers) = (&self.format.forms[0], &self.format.markers);
        let has_reasoning = self.reasoning_opener.is_at(text, 0) == Some(true);
        let mut at = 0;
        if has_reasoning {
            let (start, closer) = (self.reasoning_opener.length::<U>(), &self.reasoning_closer);
            let Ok(end) = usual::reasoning_end(text, start, closer, &self.in_reasoning) else {
                return Glance::Unsure;
            };
            at = end + closer.length::<U>();
        }
        at = past_blanks(text, at).map_or(at, |(_, next)| next);
        if form.open.is_at(text, at) != Some(true) {
            match markers.next(&mut Cursor::new(text, at)) {
                None => return Glance::NoCall,
                // Anywhere but at the start of a line, it could be a mention.
                Some((start, (marker, _)))
                    if *marker == form.open && text[start - 1].byte() == b'\n' =>
                {
                    at = start;
                }
                Some(_) => return Glance::Unsure,
            }
        }
        // A response that was cut off has no closed tag, so its body need not be read.
        let is_cut = || self.names.len() == 1 && !Cursor::new(text, at).seek(&form.close);
        if text[text.len() - 1].byte() != b'>' && is_cut() {
            return Glance::NoCall;
        }
        let Some((object, closer)) =
            read_single(text, at + form.open.length::<U>(), form, arguments)
        else {
            return Glance::Unsure;
        };
        // A later closer would show that the prompt opened reasoning, and that this is a draft.
        let end = closer + form.close.length::<U>();
        let is_draft = !has_reasoning
            && end < text.len()
            && Cursor::new(text, end).seek(&self.reasoning_closer);
        if is_draft || !REPAIRS.contains(object.repairs) {
            Glance::Unsure
        } else {
            Glance::Call((object.name, object.arguments))
        }
    }

    /// Where the body of the first closed tag is, without the white space at its ends.
    #[inline]
    pub fn first_body(&self, input: Input, document: &mut Document) -> Option<Range<usize>> {
        let (_, body) = self.find(input, true, document)?;
        Some(with_units!(input.text, text => trim(text, body)))
    }

    /// Which of the document's attempts is the first in the first closed tag.
    #[inline]
    pub fn first_call(&self, input: Input, document: &mut Document) -> Option<usize> {
        self.find(input, false, document).map(|(first, _)| first)
    }

    /// Tries the tags in order of preference, and gives the attempt, and the body if it is skipped.
    #[inline(always)]
    fn find(
        &self,
        input: Input,
        skips_body: bool,
        document: &mut Document,
    ) -> Option<(usize, Range<usize>)> {
        for tag in 0..self.names.len() {
            let (format, form, start) = match &self.without_reasoning {
                Some((index, format)) if *index == tag => (format, 0, Start::Content),
                _ => (&self.format, tag, Start::Unknown),
            };
            let rules = Rules { allowed: REPAIRS, as_original: true, ..Rules::new(format) };
            let goal =
                Goal::FirstBlock { form, reasoning_closer: &self.reasoning_closer, skips_body };
            document.clear();
            Scanner::new(start).advance(input, goal, &rules, document);
            let Some(first) =
                document.attempts.iter().position(|attempt| attempt.form == Some(form))
            else {
                continue;
            };
            let (attempts, form) = (&document.attempts[first..], &format.forms[form]);
            let body = match attempts[0].ending {
                Ending::Closer(end) if !skips_body => Some(end..end),
                _ => with_units!(input.text, text => body_of(text, attempts, form)),
            };
            if let Some(body) = body {
                return Some((first, body));
            }
        }
        None
    }
}

/// The body of the tag that the first of `attempts` is in, if that is closed.
#[inline(never)]
fn body_of<U: Unit>(text: &[U], attempts: &[Attempt], form: &Form) -> Option<Range<usize>> {
    let last = attempts.iter().find(|attempt| attempt.ending != Ending::Sibling)?;
    let start = attempts[0].span.start + form.open.length::<U>();
    // Where reading found no closer, any closer makes it a tag with a broken body.
    let closer_after = |from: usize| {
        let mut cursor = Cursor::new(text, from);
        cursor.seek(&form.close).then_some(cursor.at)
    };
    match last.ending {
        Ending::Closer(end) => Some(start..end),
        _ => closer_after(last.span.end.max(start))
            .or_else(|| closer_after(start))
            .map(|end| start..end),
    }
}
