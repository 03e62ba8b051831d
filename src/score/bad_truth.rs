//! The error for ground truth that cannot be used.

use std::fmt;

/// The most calls that can be expected of one response. Pairing takes up to the cube of this.
pub const MAX_EXPECTED: usize = 256;

/// Why ground truth cannot be used, as a sentence that says what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadTruth(pub String);

impl fmt::Display for BadTruth {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl BadTruth {
    pub(super) fn wildcard_in_preset() -> Self {
        Self("the preset's original has no such ANY or OneOf: use Scorer() for these".into())
    }

    pub(super) fn check_count(count: usize) -> Result<(), Self> {
        if count > MAX_EXPECTED {
            return Err(Self(format!(
                "{count} calls are expected, and the limit is {MAX_EXPECTED}: score them in parts"
            )));
        }
        Ok(())
    }
}
