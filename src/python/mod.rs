//! The extension module `tool_call_parser._core`. Its types are in `_core.pyi`.

// PyO3 passes some arguments by value only.
#![allow(clippy::needless_pass_by_value)]

mod arrow;
mod arrow_import;
mod arrow_rows;
mod available;
mod batch;
mod builder;
mod chat_message;
mod containers;
mod drop_in;
mod export;
mod format;
mod instance;
mod key_cache;
mod log;
mod memory;
mod message;
mod options;
mod parser;
mod plain;
mod records;
mod result;
mod rows;
mod schema;
mod schema_parts;
mod score;
mod segment;
mod settings;
mod stream;
mod strings;
mod to_tape;
mod tool_call;
mod tools;
mod usual_calls;
mod usual_message;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::catalog::{self, AUTO};
use crate::repair::Repairs;

#[pymodule]
mod _core {
    use super::instance::adopt;
    use super::{AUTO, Bound, PyModule, PyModuleMethods, PyResult, PyTuple, Repairs, catalog};
    #[pymodule_export]
    use super::{
        arrow::ArrowResults,
        drop_in::{extract_tool_call, parse_tool_call},
        format::Format,
        parser::{Parser, detect_format},
        plain::strict_json,
        records::{Diff, Framer, Join, Reader, Records},
        result::ParseResult,
        score::{Expected, Score, Scorer},
        segment::Segment,
        stream::{Event, Stream},
        tool_call::ToolCall,
    };

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        adopt::<Event>(module.py());
        adopt::<ParseResult>(module.py());
        adopt::<Score>(module.py());
        adopt::<ToolCall>(module.py());
        let formats: Vec<_> = catalog::names().chain([AUTO]).collect();
        let repairs: Vec<_> = Repairs::all().names().collect();
        module.add("FORMATS", PyTuple::new(module.py(), formats)?)?;
        module.add("REPAIRS", PyTuple::new(module.py(), repairs)?)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}

/// A `TypeError` that says what was expected, and what was given.
fn wrong_type(expectation: &str, given: &Bound<PyAny>) -> PyErr {
    match given.get_type().name() {
        Ok(name) => pyo3::exceptions::PyTypeError::new_err(format!("{expectation}, not {name}")),
        Err(error) => error,
    }
}
