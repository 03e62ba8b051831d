//! Values built without Python, for threads, streams and Arrow.

use std::io::Write;

use num_bigint::BigInt;
use smallvec::SmallVec;

use super::{Builder, Scalar};
use crate::text::{Latin1, Text, Unit, chars, word};
use crate::with_units;

/// A part of one of the arena's pools.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    start: usize,
    end: usize,
}

/// A value. Its contents lie in the [`Arena`] that made it.
#[derive(Clone, Copy, Debug)]
pub enum Node {
    /// A scalar.
    Scalar(Scalar),
    /// An integer past 64 bits.
    BigInt(usize),
    /// A string of UTF-8.
    Utf8(Slice),
    /// A string of one byte a character.
    Latin1(Slice),
    /// A string of two.
    Ucs2(Slice),
    /// A string of four.
    Ucs4(Slice),
    /// A list.
    List(Slice),
    /// A map: keys and values in turn.
    Map(Slice),
}

/// Holds any number of values in a few allocations. Strings keep their width.
#[derive(Debug, Default)]
pub struct Arena {
    stack: Vec<Node>,
    nodes: Vec<Node>,
    big_ints: Vec<BigInt>,
    utf8: Vec<u8>,
    latin1: Vec<Latin1>,
    ucs2: Vec<u16>,
    ucs4: Vec<u32>,
}

fn append<T>(pool: &mut Vec<T>, fill: impl FnOnce(&mut Vec<T>)) -> Slice {
    let start = pool.len();
    fill(pool);
    Slice { start, end: pool.len() }
}

fn copy<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Slice {
    append(pool, |pool| pool.extend_from_slice(items))
}

impl Builder for Arena {
    type Value = Node;

    #[inline]
    fn scalar(&mut self, scalar: Scalar) -> Node {
        Node::Scalar(scalar)
    }

    fn big_int(&mut self, value: &BigInt) -> Node {
        self.big_ints.push(value.clone());
        Node::BigInt(self.big_ints.len() - 1)
    }

    #[inline]
    fn string<U: Unit>(&mut self, units: &[U]) -> Node {
        match U::view(units) {
            Text::Utf8(units) => Node::Utf8(copy(&mut self.utf8, units)),
            Text::Latin1(units) => Node::Latin1(copy(&mut self.latin1, units)),
            Text::Ucs2(units) => Node::Ucs2(copy(&mut self.ucs2, units)),
            Text::Ucs4(units) => Node::Ucs4(copy(&mut self.ucs4, units)),
        }
    }

    #[inline(always)]
    fn stack(&mut self) -> &mut Vec<Node> {
        &mut self.stack
    }

    #[inline]
    fn list(&mut self, start: usize) -> Node {
        Node::List(append(&mut self.nodes, |nodes| nodes.extend(self.stack.drain(start..))))
    }

    #[inline]
    fn map(&mut self, start: usize) -> Node {
        Node::Map(append(&mut self.nodes, |nodes| nodes.extend(self.stack.drain(start..))))
    }
}

impl Arena {
    /// An arena with room for this many bytes of UTF-8.
    pub fn with_utf8_capacity(bytes: usize) -> Self {
        Self { utf8: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// Drops every value and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.big_ints.clear();
        self.utf8.clear();
        self.latin1.clear();
        self.ucs2.clear();
        self.ucs4.clear();
    }

    /// The text of `node`, if it is a string.
    #[inline]
    pub fn text(&self, node: Node) -> Option<Text<'_>> {
        match node {
            Node::Utf8(Slice { start, end }) => Some(Text::Utf8(&self.utf8[start..end])),
            Node::Latin1(Slice { start, end }) => Some(Text::Latin1(&self.latin1[start..end])),
            Node::Ucs2(Slice { start, end }) => Some(Text::Ucs2(&self.ucs2[start..end])),
            Node::Ucs4(Slice { start, end }) => Some(Text::Ucs4(&self.ucs4[start..end])),
            _ => None,
        }
    }

    /// The items of a list, or the keys and values of a map.
    #[inline]
    pub fn children(&self, Slice { start, end }: Slice) -> &[Node] {
        &self.nodes[start..end]
    }

    /// Visits `root` and all within it, in order, without recursion.
    #[inline(always)]
    fn walk(&self, root: Node, mut visit: impl FnMut(Visit)) {
        let mut outer = SmallVec::<[(Node, usize); 8]>::new();
        let (mut node, mut place) = (root, Place::First);
        loop {
            if let Node::List(_) | Node::Map(_) = node {
                visit(Visit::Enter(node, place));
                outer.push((node, 0));
            } else {
                visit(Visit::Leaf(node, place));
            }
            (node, place) = loop {
                let Some((parent @ (Node::List(slice) | Node::Map(slice)), index)) =
                    outer.last_mut().map(|(parent, index)| (*parent, index))
                else {
                    return;
                };
                let Some(&child) = self.children(slice).get(*index) else {
                    visit(Visit::Leave(parent));
                    outer.pop();
                    continue;
                };
                let place = match (parent, *index) {
                    (Node::Map(_), index) if index % 2 == 1 => Place::AfterKey,
                    (Node::Map(_), index) => Place::Key { is_first: index == 0 },
                    (_, 0) => Place::First,
                    _ => Place::Later,
                };
                *index += 1;
                break (child, place);
            };
        }
    }

    /// Makes `root` again with another builder.
    pub fn rebuild<B: Builder>(&self, root: Node, builder: &mut B) -> B::Value {
        self.walk(root, |visit| {
            let height = builder.stack().len();
            let value = match visit {
                Visit::Leaf(Node::Scalar(scalar), _) => builder.scalar(scalar),
                Visit::Leaf(Node::BigInt(index), _) => builder.big_int(&self.big_ints[index]),
                Visit::Leaf(node, place) => {
                    with_units!(self.text(node).expect("other leaves are strings"), units => {
                        if let Place::Key { .. } = place { builder.key(units) } else { builder.string(units) }
                    })
                }
                Visit::Leave(Node::List(Slice { start, end })) => {
                    builder.list(height - (end - start))
                }
                Visit::Leave(Node::Map(Slice { start, end })) => {
                    builder.map(height - (end - start))
                }
                Visit::Enter(..) | Visit::Leave(_) => return,
            };
            builder.stack().push(value);
        });
        builder.stack().pop().expect("the root was built")
    }

    /// Writes `root` as strict JSON. Non-finite numbers, and keys of other types, become strings.
    pub fn write_json(&self, root: Node, out: &mut Vec<u8>) {
        self.walk(root, |visit| {
            let (node, place) = match visit {
                Visit::Leave(node) => {
                    return out.push(if let Node::Map(_) = node { b'}' } else { b']' });
                }
                Visit::Enter(node, place) | Visit::Leaf(node, place) => (node, place),
            };
            match place {
                Place::Later | Place::Key { is_first: false } => out.push(b','),
                Place::AfterKey => out.push(b':'),
                Place::First | Place::Key { .. } => {}
            }
            let needs_quotes = match node {
                Node::Scalar(Scalar::Float(value)) if !value.is_finite() => true,
                Node::Scalar(_) | Node::BigInt(_) => matches!(place, Place::Key { .. }),
                _ => false,
            };
            out.extend(needs_quotes.then_some(b'"'));
            self.write_token(node, out).expect("a vector takes every write");
            out.extend(needs_quotes.then_some(b'"'));
        });
    }

    fn write_token(&self, node: Node, out: &mut Vec<u8>) -> std::io::Result<()> {
        match node {
            Node::List(_) => out.write_all(b"["),
            Node::Map(_) => out.write_all(b"{"),
            Node::BigInt(index) => write!(out, "{}", self.big_ints[index]),
            Node::Scalar(Scalar::Null) => out.write_all(b"null"),
            Node::Scalar(Scalar::Bool(value)) => Ok(serde_json::to_writer(out, &value)?),
            Node::Scalar(Scalar::Int(value)) => Ok(serde_json::to_writer(out, &value)?),
            Node::Scalar(Scalar::Float(value)) => match value {
                f64::INFINITY => out.write_all(b"Infinity"),
                f64::NEG_INFINITY => out.write_all(b"-Infinity"),
                _ if value.is_nan() => out.write_all(b"NaN"),
                _ => Ok(serde_json::to_writer(out, &value)?),
            },
            _ => match self.text(node).expect("every other node is a string") {
                Text::Utf8(bytes) => write_string(bytes, out),
                text => with_units!(text, units => write_string(&word(units), out)),
            },
        }
    }
}

/// Writes a JSON string. One with a lone surrogate, which UTF-8 cannot hold, is all escapes.
fn write_string(bytes: &[u8], out: &mut Vec<u8>) -> std::io::Result<()> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok(serde_json::to_writer(out, text)?);
    }
    out.push(b'"');
    for code in chars(bytes) {
        match char::from_u32(code) {
            Some(char) => {
                for unit in char.encode_utf16(&mut [0; 2]) {
                    write!(out, "\\u{unit:04x}")?;
                }
            }
            None => write!(out, "\\u{code:04x}")?,
        }
    }
    out.write_all(b"\"")
}

/// A step of [`Arena::walk`].
#[derive(Clone, Copy)]
enum Visit {
    Leaf(Node, Place),
    Enter(Node, Place),
    Leave(Node),
}

/// Where a value stands in its container.
#[derive(Clone, Copy)]
enum Place {
    First,
    Later,
    Key { is_first: bool },
    AfterKey,
}
