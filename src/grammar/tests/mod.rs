//! A file for each grammar. Each reads it through a built-in format that uses it.

mod arguments;
mod elements;
mod head;
mod message;
mod object;
mod python_call;
mod tagged;
mod text;
