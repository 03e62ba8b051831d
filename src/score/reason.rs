//! The reasons that a score can have.

/// Why a response got its score. Of several that apply, the first is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// The response is right.
    Correct,
    /// It has no attempt, and a call is expected.
    NoCall,
    /// It has an attempt, and none is expected.
    UnwantedCall,
    /// An attempt is not a call.
    FailedAttempt,
    /// One tool is called in place of another.
    WrongTool,
    /// An expected call is left over.
    MissingCall,
    /// A given call is left over.
    ExtraCall,
    /// A key is left out.
    MissingArgument,
    /// A key is not expected.
    ExtraArgument,
    /// A value is of another type.
    WrongType,
    /// A value is of the right type, but differs.
    WrongValue,
    /// The calls are right but for their order.
    WrongOrder,
}

impl Reason {
    /// Every reason, in order of declaration.
    pub const ALL: [Self; 12] = [
        Self::Correct,
        Self::NoCall,
        Self::UnwantedCall,
        Self::FailedAttempt,
        Self::WrongTool,
        Self::MissingCall,
        Self::ExtraCall,
        Self::MissingArgument,
        Self::ExtraArgument,
        Self::WrongType,
        Self::WrongValue,
        Self::WrongOrder,
    ];

    /// The public name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Correct => "correct",
            Self::NoCall => "no_call",
            Self::UnwantedCall => "unwanted_call",
            Self::FailedAttempt => "failed_attempt",
            Self::WrongTool => "wrong_tool",
            Self::MissingCall => "missing_call",
            Self::ExtraCall => "extra_call",
            Self::MissingArgument => "missing_argument",
            Self::ExtraArgument => "extra_argument",
            Self::WrongType => "wrong_type",
            Self::WrongValue => "wrong_value",
            Self::WrongOrder => "wrong_order",
        }
    }
}
