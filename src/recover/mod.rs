//! Cold code for damaged text: where a broken call ends, and which repair fits.
//!
//! Nothing here runs for a well-formed call. [`skim`] follows brackets and strings through text
//! that cannot be read; [`extent`] finds the end of a broken item with it; [`brace`] decides on
//! one brace too many or too few; and [`orphan`] deals with what is left of a call with no opener.

mod brace;
mod extent;
mod orphan;
mod skim;

pub use brace::{forgive_lacking_brace, forgive_surplus_brace};
pub use extent::{
    Extent, argument_follows, argument_follows_comma, eat_early_end, eat_later_closer,
    end_of_open_call, skip, skip_broken_item,
};
pub use orphan::{eat_lookalike, eat_orphaned_markup, lacks_only_opener};
pub use skim::{Skim, Token};
