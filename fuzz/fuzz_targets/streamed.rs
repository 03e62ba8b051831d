//! A stream gives the result of the whole text, however that is cut.

#![no_main]

use tool_call_parser_fuzz::{Case, check_stream};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&size, bytes)) = bytes.split_first()
        && let Some(case) = Case::new(bytes)
    {
        check_stream(&case, usize::from(size % 16) + 1);
    }
});
