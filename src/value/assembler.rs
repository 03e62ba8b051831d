//! Turns what the readers report into a call's name, id and arguments.

use num_bigint::BigInt;

use super::lenient::{self, Dialect};
use super::{Builder, MAX_DEPTH, Scalar};
use crate::attempt::Attempt;
use crate::fault::{Cause, Fault};
use crate::repair::Repairs;
use crate::text::{Cursor, Unit, Word, chars, equals, word};

/// The depth of the keys `name` and `arguments`.
const CALL: usize = 1;
/// The depth of the arguments' own keys.
const ARGUMENTS: usize = 2;

/// What a pair of brackets turned out to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// An array, list or tuple.
    List,
    /// An object or dict.
    Map,
    /// One value in parentheses.
    Group,
}

/// Which of the call's keys is being read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Name,
    Id,
    Arguments,
    Parameters,
    Other,
}

/// What stands under an arguments key.
#[repr(u8)]
enum Given<V> {
    Nothing,
    Null,
    Object(V),
    Encoded(Box<[u32]>),
    Unusable,
}

/// Collects one call. The object around `name` and `arguments` is never built.
pub struct Assembler<'b, B: Builder> {
    builder: &'b mut B,
    depth: usize,
    field: Field,
    /// How much of the stack is whole arguments, should the rest turn out broken.
    confirmed: usize,
    arguments: Given<B::Value>,
    parameters: Given<B::Value>,
    has_stray_keys: bool,
    /// Whether the text showed that it means to pass arguments.
    pub has_arguments: bool,
    /// Takes the name, the id, the place of the arguments and every deviation met so far.
    pub attempt: &'b mut Attempt<B::Value>,
}

/// A state to go back to when a raw value turns out to be plain text.
#[derive(Clone, Copy)]
pub struct Checkpoint {
    height: usize,
    depth: usize,
    /// The repairs at that time.
    pub repairs: Repairs,
}

impl<'b, B: Builder> Assembler<'b, B> {
    /// Ready for an object that holds `name` and `arguments`. This empties the builder's stack.
    #[inline(always)]
    pub fn new(builder: &'b mut B, attempt: &'b mut Attempt<B::Value>) -> Self {
        if !builder.stack().is_empty() {
            builder.stack().clear();
        }
        Self {
            builder,
            depth: 0,
            field: Field::Other,
            confirmed: 0,
            arguments: Given::Nothing,
            parameters: Given::Nothing,
            has_stray_keys: false,
            has_arguments: false,
            attempt,
        }
    }

    /// Says that the next value is the arguments, for grammars that give the name elsewhere.
    pub fn expect_arguments(&mut self) {
        (self.depth, self.field) = (CALL, Field::Arguments);
    }

    /// As [`Self::expect_arguments`], in an object that has just had the key for them.
    #[inline(always)]
    pub fn resume_at_arguments(&mut self, key_is_parameters: bool) {
        let field = if key_is_parameters { Field::Parameters } else { Field::Arguments };
        (self.depth, self.field, self.has_arguments) = (CALL, field, true);
    }

    /// Forgets the value that a reader gave up on, so that another can start again.
    #[cold]
    pub fn restart(&mut self, checkpoint: Checkpoint) {
        self.rewind(checkpoint);
        (self.arguments, self.parameters) = (Given::Nothing, Given::Nothing);
        if checkpoint.depth < CALL {
            (self.has_stray_keys, self.has_arguments) = (false, false);
            (self.attempt.name, self.attempt.id, self.field) = (Word::new(), None, Field::Other);
        }
    }

    /// The present state.
    #[inline(always)]
    pub fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint {
            height: self.builder.stack().len(),
            depth: self.depth,
            repairs: self.attempt.repairs,
        }
    }

    /// Drops every value since `checkpoint`.
    pub fn rewind(&mut self, checkpoint: Checkpoint) {
        self.builder.stack().truncate(checkpoint.height);
        (self.depth, self.attempt.repairs) = (checkpoint.depth, checkpoint.repairs);
    }

    /// How many containers are open.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The finished items of every open container.
    #[inline(always)]
    pub(super) fn stack(&mut self) -> &mut Vec<B::Value> {
        self.builder.stack()
    }

    /// Reports a key.
    #[inline(always)]
    pub fn key<U: Unit>(&mut self, units: &[U]) {
        if self.depth > CALL {
            self.push(|builder| builder.key(units));
        } else {
            self.call_key(units);
        }
    }

    #[inline]
    fn call_key<U: Unit>(&mut self, units: &[U]) {
        self.field = if equals(units, "name") {
            self.attempt.name.clear();
            Field::Name
        } else if equals(units, "arguments") {
            Field::Arguments
        } else if equals(units, "parameters") {
            Field::Parameters
        } else if equals(units, "id") {
            Field::Id
        } else {
            self.has_stray_keys |= !equals(units, "type");
            Field::Other
        };
        self.has_arguments |= self.reads_arguments();
    }

    /// Says that the scalar which comes next is a key.
    pub fn scalar_key(&mut self) {
        if self.depth <= CALL {
            (self.field, self.has_stray_keys) = (Field::Other, true);
        }
    }

    /// Reports a string.
    #[inline(always)]
    pub fn string<U: Unit>(&mut self, units: &[U]) {
        if self.depth > CALL {
            self.push(|builder| builder.string(units));
        } else {
            self.call_string(units);
        }
    }

    #[inline]
    fn call_string<U: Unit>(&mut self, units: &[U]) {
        match self.field {
            Field::Name => self.attempt.name = word(units),
            Field::Id => self.attempt.id = Some(word(units)[..].into()),
            Field::Other => {}
            _ => self.give(Given::Encoded(chars(units).collect())),
        }
    }

    /// Reports a scalar.
    #[inline(always)]
    pub fn scalar(&mut self, scalar: Scalar) {
        if self.depth > CALL {
            self.push(|builder| builder.scalar(scalar));
        } else if let (Field::Id, Scalar::Int(id)) = (self.field, scalar) {
            self.attempt.id = Some(id.to_string().as_bytes().into());
        } else {
            self.give(if scalar == Scalar::Null { Given::Null } else { Given::Unusable });
        }
    }

    /// Reports an integer past 64 bits.
    pub fn big_int(&mut self, value: &BigInt) {
        if self.depth > CALL {
            self.push(|builder| builder.big_int(value));
        } else {
            self.give(Given::Unusable);
        }
    }

    /// Opens a container, unless that is one too many. The result is for [`Self::close`].
    #[inline(always)]
    pub fn open(&mut self) -> Option<usize> {
        self.depth += 1;
        (self.depth < MAX_DEPTH).then_some(self.builder.stack().len())
    }

    /// Closes the innermost container.
    #[inline(always)]
    pub fn close(&mut self, container: Container, start: usize) {
        self.depth -= 1;
        if self.depth > CALL {
            let value = match container {
                Container::List => self.builder.list(start),
                Container::Map => self.builder.map(start),
                Container::Group => return,
            };
            self.builder.stack().push(value);
        } else if self.depth == CALL {
            self.close_field(container);
        }
    }

    #[inline(always)]
    fn close_field(&mut self, container: Container) {
        if container == Container::Map && self.reads_arguments() {
            let object = self.builder.map(0);
            self.give(Given::Object(object));
        } else {
            self.builder.stack().clear();
            self.give(Given::Unusable);
        }
        self.confirmed = 0;
    }

    /// Says that the last member of a map is whole: what follows it cannot change it.
    #[inline(always)]
    pub fn confirm(&mut self) {
        if self.depth == ARGUMENTS {
            self.confirmed = self.builder.stack().len();
        }
    }

    /// Says that a value starts at offset `at`.
    #[inline(always)]
    pub fn value_starts(&mut self, at: usize) {
        if self.depth == CALL && self.reads_arguments() && self.attempt.arguments_span.is_none() {
            self.attempt.arguments_span = Some(at..at);
        }
    }

    /// Says that a value ends at offset `at`.
    #[inline(always)]
    pub fn value_ends(&mut self, at: usize) {
        if self.depth == CALL
            && let Some(span) = &mut self.attempt.arguments_span
            && span.start == span.end
        {
            span.end = at;
        }
    }

    #[inline(always)]
    fn push(&mut self, make: impl FnOnce(&mut B) -> B::Value) {
        let value = make(self.builder);
        self.builder.stack().push(value);
    }

    fn reads_arguments(&self) -> bool {
        matches!(self.field, Field::Arguments | Field::Parameters)
    }

    #[inline(always)]
    fn give(&mut self, given: Given<B::Value>) {
        match self.field {
            Field::Arguments => self.arguments = given,
            Field::Parameters => self.parameters = given,
            _ => {}
        }
    }

    /// The arguments, or why they are unusable. A broken call gives those that are whole.
    #[inline(always)]
    pub fn take_arguments(&mut self) -> Result<Option<B::Value>, Cause> {
        if self.depth <= CALL
            && !self.has_stray_keys
            && let Given::Nothing = self.parameters
            && let Given::Object(_) = self.arguments
            && let Given::Object(object) = std::mem::replace(&mut self.arguments, Given::Nothing)
        {
            return Ok(Some(object));
        }
        self.take_unusual_arguments()
    }

    #[inline(never)]
    fn take_unusual_arguments(&mut self) -> Result<Option<B::Value>, Cause> {
        if self.depth > CALL {
            self.builder.stack().truncate(self.confirmed);
            self.close_field(Container::Map);
        }
        let mut given = std::mem::replace(&mut self.arguments, Given::Nothing);
        if matches!(given, Given::Nothing | Given::Null)
            && !matches!(self.parameters, Given::Nothing)
        {
            self.attempt.repairs |= Repairs::PARAMETERS_KEY;
            given = std::mem::replace(&mut self.parameters, Given::Nothing);
        }
        let has_extra_keys = self.has_stray_keys || !matches!(self.parameters, Given::Nothing);
        if has_extra_keys && !matches!(given, Given::Nothing) {
            self.attempt.repairs |= Repairs::EXTRA_KEYS;
        }
        match given {
            Given::Object(object) => Ok(Some(object)),
            Given::Nothing if self.has_stray_keys => Err(Cause::FlatArguments),
            Given::Nothing | Given::Null => Ok(None),
            Given::Encoded(text) => self.decode_arguments(&text).map(Some),
            Given::Unusable => Err(Cause::NotAnObject),
        }
    }

    /// Reads arguments that were given as a string, once.
    #[cold]
    fn decode_arguments(&mut self, text: &[u32]) -> Result<B::Value, Cause> {
        self.expect_arguments();
        let checkpoint = self.checkpoint();
        let span = self.attempt.arguments_span.clone();
        let read = lenient::read_all(text, Dialect::Json, self);
        self.attempt.arguments_span = span;
        match (read, std::mem::replace(&mut self.arguments, Given::Nothing)) {
            (Ok(()), Given::Object(object)) => {
                self.attempt.repairs |= Repairs::ARGUMENTS_STRING;
                Ok(object)
            }
            (Err(Fault { cause: Cause::TooDeep, .. }), _) => Err(Cause::TooDeep),
            _ => {
                self.rewind(checkpoint);
                Err(Cause::NotAnObject)
            }
        }
    }

    /// Reads a value that is no call, such as a record of a file.
    pub fn read_data<U: Unit>(
        cursor: &mut Cursor<U>,
        builder: &mut B,
    ) -> Result<(B::Value, Repairs), Fault> {
        let mut attempt = Attempt::blank();
        let mut this = Assembler::new(builder, &mut attempt);
        this.depth = ARGUMENTS;
        lenient::read(cursor, Dialect::Json, &mut this)?;
        Ok((this.builder.stack().pop().expect("a value was read"), this.attempt.repairs))
    }
}
