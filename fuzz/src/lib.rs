//! What the fuzz targets share: responses made from a fuzzer's bytes, and what must hold of them.

mod case;
mod checks;

pub use case::{Case, markup};
pub use checks::{check_stream, check_turns, check_widths};
