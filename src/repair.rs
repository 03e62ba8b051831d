//! *Repairs*: deviations from a format that can be forgiven, as they have exactly one reading.

bitflags::bitflags! {
    /// A set of repairs.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Repairs: u32 {
        /// Single quotes, `True`, `None`, tuples and Python's other spellings.
        const PYTHON_LITERAL = 1;
        /// A raw newline, tab or other control character in a string.
        const CONTROL_CHARACTER = 1 << 1;
        /// `NaN`, `Infinity`, or a number too large for a float.
        const NON_FINITE_NUMBER = 1 << 2;
        /// A backslash that starts no escape. It is kept.
        const INVALID_ESCAPE = 1 << 3;
        /// A comma with nothing after it.
        const TRAILING_COMMA = 1 << 4;
        /// `parameters` in place of `arguments`.
        const PARAMETERS_KEY = 1 << 5;
        /// Arguments as a string that holds an object.
        const ARGUMENTS_STRING = 1 << 6;
        /// Several calls, or an array of them, in one tag.
        const SEVERAL_CALLS = 1 << 7;
        /// A Markdown code fence around the body.
        const CODE_FENCE = 1 << 8;
        /// A whole body or value without its closing tag.
        const MISSING_CLOSER = 1 << 9;
        /// A whole call without the tag or brackets that belong around it.
        const MISSING_WRAPPER = 1 << 10;
        /// A call that ends reasoning which was never closed.
        const UNCLOSED_REASONING = 1 << 11;
        /// Keys beside the name and the arguments, other than `id` and `type`. They are left out.
        const EXTRA_KEYS = 1 << 12;
        /// Two calls of a list with no comma between them.
        const MISSING_COMMA = 1 << 13;
        /// One `}` too many or too few at the end of the body.
        const OUTER_BRACE = 1 << 14;
        /// OpenAI's `{"type": "function", "function": {...}}` around the call.
        const FUNCTION_WRAPPER = 1 << 15;
        /// JSON inside the markers of a tagged or Python format.
        const JSON_BODY = 1 << 16;
        /// A tag that is lost, doubled or has a quoted name.
        const DAMAGED_TAG = 1 << 17;
    }
}

/// The public name of each repair, in bit order, and what a model is told when it is refused.
const DESCRIPTIONS: [(&str, &str); 18] = [
    ("python_literal", "uses Python's spelling in place of JSON's"),
    ("control_character", "has an unescaped control character in a string"),
    ("non_finite_number", "has a number that is not finite"),
    ("invalid_escape", "has an invalid backslash escape"),
    ("trailing_comma", "has a trailing comma"),
    ("parameters_key", "says \"parameters\" in place of \"arguments\""),
    ("arguments_string", "gives its arguments as a string"),
    ("several_calls", "is one of a list of calls in one tag"),
    ("code_fence", "is inside a code fence"),
    ("missing_closer", "lacks a closing tag or bracket"),
    ("missing_wrapper", "lacks the tag or brackets that belong around it"),
    ("unclosed_reasoning", "is inside reasoning that was never closed"),
    ("extra_keys", "has other keys beside its name and arguments"),
    ("missing_comma", "lacks a comma before the next call"),
    ("outer_brace", "has one closing brace too many or too few"),
    ("function_wrapper", "is wrapped in a \"function\" object"),
    ("json_body", "is written as JSON in place of its format's own syntax"),
    ("damaged_tag", "has a tag that is lost, doubled or quoted"),
];

impl Repairs {
    /// The repair with this public name.
    pub fn named(name: &str) -> Option<Self> {
        let bit = DESCRIPTIONS.iter().position(|(known, _)| *known == name)?;
        Self::from_bits(1 << bit)
    }

    /// The public names of these repairs.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.descriptions().map(|(name, _)| name)
    }

    /// What is wrong with a call that needs these repairs, a predicate for each.
    pub fn complaints(self) -> impl Iterator<Item = &'static str> {
        self.descriptions().map(|(_, complaint)| complaint)
    }

    fn descriptions(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.iter().map(|repair| DESCRIPTIONS[repair.bits().trailing_zeros() as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_flags() {
        for (constant, repair) in Repairs::all().iter_names() {
            assert_eq!(Repairs::named(&constant.to_lowercase()), Some(repair));
        }
    }
}
