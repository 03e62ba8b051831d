//! What the engine needs to know about the declared tools: names, and the types of arguments.

mod schema;
mod value_schema;

use foldhash::HashMap;

use crate::text::Text;
pub use schema::{Link, Node, NodeId};
pub use value_schema::{Parameters, Schemas, ValueSchema};

bitflags::bitflags! {
    /// The JSON types that a value may have.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Types: u8 {
        /// Any text.
        const STRING = 1;
        /// A whole number.
        const INTEGER = 1 << 1;
        /// Any number. It includes the integers, so that `allOf` is an intersection of bits.
        const NUMBER = 1 << 1 | 1 << 2;
        /// `true` or `false`.
        const BOOLEAN = 1 << 3;
        /// `null`.
        const NULL = 1 << 4;
        /// An array.
        const ARRAY = 1 << 5;
        /// An object.
        const OBJECT = 1 << 6;
    }
}

/// JSON Schema's name for a type, given that name or one of BFCL's spellings of it, in any case.
///
/// `None` stands for `any` and for names that constrain nothing.
pub fn schema_type(spelling: &str) -> Option<(&'static str, Types)> {
    const SPELLINGS: [(&[&str], Types); 7] = [
        (&["string", "str", "char"], Types::STRING),
        (&["integer", "int", "byte", "short", "long", "bigint"], Types::INTEGER),
        (&["number", "float", "double"], Types::NUMBER),
        (&["boolean", "bool"], Types::BOOLEAN),
        (&["array", "list", "tuple", "arraylist", "queue", "stack", "set"], Types::ARRAY),
        (&["object", "dict", "hashmap", "hashtable"], Types::OBJECT),
        (&["null"], Types::NULL),
    ];
    let is_meant = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(spelling));
    SPELLINGS.iter().find(|(names, _)| is_meant(names)).map(|&(names, types)| (names[0], types))
}

/// A non-empty list of tools.
pub trait Tools {
    /// Whether a tool has this name.
    fn declares(&self, name: &[u8]) -> bool;

    /// The same for a name of any width.
    fn has(&self, name: Text) -> bool {
        name.with_utf8(|name| self.declares(name))
    }

    /// The arguments of the tool with this name, if it has a schema.
    fn parameters(&self, name: &[u8]) -> Option<&Parameters>;
}

/// Tools whose parameters are all known beforehand.
pub type Toolset = HashMap<Box<[u8]>, Parameters>;

impl Tools for Toolset {
    fn declares(&self, name: &[u8]) -> bool {
        self.contains_key(name)
    }

    fn parameters(&self, name: &[u8]) -> Option<&Parameters> {
        self.get(name)
    }
}
