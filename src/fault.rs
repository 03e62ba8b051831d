//! Why something that was meant as a call is none. A *fault* is a cause and an offset; its message
//! is made only on demand.

use crate::repair::Repairs;
use crate::tape::MAX_DEPTH;
use crate::text::{Cursor, Marker, Text, Unit};

/// The most digits in an integer. It is Python's own default, as conversion is quadratic.
pub const MAX_DIGITS: usize = 4300;

/// The verdict on an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A call.
    Ok,
    /// The text ends inside the attempt.
    Truncated,
    /// The attempt cannot be read, or needs a repair that is switched off.
    Malformed,
    /// It names no tool.
    MissingName,
    /// Its arguments are not an object.
    BadArguments,
    /// It names a tool that was not declared.
    UnknownTool,
    /// Its arguments break the tool's schema.
    SchemaError,
    /// It nests past the limit.
    TooDeep,
    /// It comes after the reply's end.
    OutOfTurn,
}

impl Status {
    /// The status with this name.
    pub fn named(name: Text) -> Option<Self> {
        Self::ALL.into_iter().find(|known| name == known.name().into())
    }

    /// Every status, in order of declaration.
    pub const ALL: [Self; 9] = [
        Self::Ok,
        Self::Truncated,
        Self::Malformed,
        Self::MissingName,
        Self::BadArguments,
        Self::UnknownTool,
        Self::SchemaError,
        Self::TooDeep,
        Self::OutOfTurn,
    ];

    /// The public name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Truncated => "truncated",
            Self::Malformed => "malformed",
            Self::MissingName => "missing_name",
            Self::BadArguments => "bad_arguments",
            Self::UnknownTool => "unknown_tool",
            Self::SchemaError => "schema_error",
            Self::TooDeep => "too_deep",
            Self::OutOfTurn => "out_of_turn",
        }
    }
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The text ends too early.
    Cut,
    /// The model ends its reply too early.
    Unfinished,
    /// Something, described in words, is missing.
    Expected(&'static str),
    /// This exact text is missing.
    ExpectedMarker(Box<str>),
    /// A value is a name or an expression.
    NotLiteral,
    /// An argument of a Python call has no keyword.
    Positional,
    /// A key is given twice, with different values.
    RepeatedKey,
    /// A string has an invalid escape, so its `\n` or the like may be no escape either.
    UnclearEscapes,
    /// A raw value has markup in it that could be damage, or its own text.
    MarkupInValue,
    /// Markup of a call stands where no call was opened, or is misspelled.
    StrayMarkup,
    /// An integer has more than [`MAX_DIGITS`] digits.
    HugeInteger,
    /// Nesting reaches [`MAX_DEPTH`].
    TooDeep,
    /// A whole call is followed by something that does not end it.
    TrailingText,
    /// These repairs are needed, but switched off.
    Refused(Repairs),
    /// The name is absent, empty or no string.
    MissingName,
    /// The arguments are no object.
    NotAnObject,
    /// There is no arguments key, but there are others.
    FlatArguments,
    /// A parameter, or a second set of arguments, stands beside the arguments.
    StrayArgument(Box<str>),
    /// The reply had ended before it.
    OutOfTurn,
    /// The name is not among the tools.
    UnknownTool,
    /// The schema validator's complaint.
    Schema(Box<str>),
}

impl Cause {
    /// This cause at offset `at`.
    #[cold]
    pub fn at(self, at: usize) -> Fault {
        Box::new(Located { cause: self, at })
    }
}

impl<U: Unit> Cursor<'_, U> {
    /// A fault at the cursor: `cause`, unless the text may simply have been cut off.
    #[cold]
    pub fn fault(&self, cause: Cause) -> Fault {
        if self.starved { Cause::Cut.at(self.units.len()) } else { cause.at(self.at) }
    }

    /// The fault of a text that lacks `marker` at the cursor.
    #[cold]
    pub fn lacks(&self, marker: &Marker) -> Fault {
        self.fault(Cause::ExpectedMarker(marker.as_str().into()))
    }
}

/// Boxed, so that a good call carries no room for one, and a `Result` fits a register.
pub type Fault = Box<Located>;

/// A cause, and where in the text it lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// What went wrong.
    pub cause: Cause,
    /// The offset, in code units.
    pub at: usize,
}

impl Located {
    /// The status of an attempt with this fault.
    pub fn status(&self) -> Status {
        match self.cause {
            Cause::Cut => Status::Truncated,
            Cause::TooDeep => Status::TooDeep,
            Cause::MissingName => Status::MissingName,
            Cause::NotAnObject | Cause::FlatArguments | Cause::StrayArgument(_) => {
                Status::BadArguments
            }
            Cause::OutOfTurn => Status::OutOfTurn,
            Cause::UnknownTool => Status::UnknownTool,
            Cause::Schema(_) => Status::SchemaError,
            _ => Status::Malformed,
        }
    }

    /// Whether the text could not be read, as opposed to saying the wrong thing.
    pub fn is_syntax(&self) -> bool {
        matches!(self.status(), Status::Truncated | Status::Malformed | Status::TooDeep)
    }

    /// A sentence for the model that called the tool `name`.
    pub fn message(&self, name: &[u8]) -> String {
        let (at, name) = (self.at, String::from_utf8_lossy(name));
        match &self.cause {
            Cause::Cut => format!("The text ends at position {at}, before the call is complete."),
            Cause::Unfinished => {
                format!("The reply ends at position {at}, before the call is complete.")
            }
            Cause::UnclearEscapes => format!(
                "The string at position {at} has both valid and invalid escapes: write each \
                 backslash as two."
            ),
            Cause::MarkupInValue => format!("A value has a stray or broken tag at position {at}."),
            Cause::StrayMarkup => {
                format!("The markup at position {at} is misspelled, or belongs to no open call.")
            }
            Cause::StrayArgument(key) => format!(
                "The call at position {at} has {key:?} beside its arguments: put it among them."
            ),
            Cause::OutOfTurn => format!("The call at position {at} comes after the reply's end."),
            Cause::Expected(what) => format!("Expected {what} at position {at}."),
            Cause::ExpectedMarker(marker) => format!("Expected {marker:?} at position {at}."),
            Cause::NotLiteral => {
                format!("Expected a literal at position {at}: expressions are not evaluated.")
            }
            Cause::Positional => format!(
                "The argument at position {at} is positional: write every argument as name=value."
            ),
            Cause::RepeatedKey => format!("The argument at position {at} was already given."),
            Cause::HugeInteger => {
                format!("The integer at position {at} has more than {MAX_DIGITS} digits.")
            }
            Cause::TooDeep => format!("Nesting reaches {MAX_DEPTH} levels at position {at}."),
            Cause::TrailingText => format!("Unexpected text after the call at position {at}."),
            Cause::Refused(repairs) => {
                let complaints: Vec<_> = repairs.complaints().collect();
                format!("The call at position {at} {}.", complaints.join(", and "))
            }
            Cause::MissingName => format!("The call at position {at} does not name a tool."),
            Cause::NotAnObject => {
                format!("The arguments of the call at position {at} are not an object.")
            }
            Cause::FlatArguments => format!(
                "The call at position {at} has no \"arguments\" key: put its arguments under one."
            ),
            Cause::UnknownTool => {
                format!("The call at position {at} names {name:?}, which is not an available tool.")
            }
            Cause::Schema(complaint) => {
                format!("The call to {name:?} at position {at} has {complaint}.")
            }
        }
    }
}
