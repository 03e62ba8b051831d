//! Dotted paths into a record, and the responses that they lead to.

use std::fmt::Write;

use crate::text::{Cursor, Text};
use crate::value::{Arena, Assembler, Builder, Node, Scalar};

/// The roles that a model's own messages have.
const MODEL_ROLES: [&[u8]; 2] = [b"assistant", b"agent"];

/// A path such as `choices.*.message`. The empty path is the record itself.
#[derive(Debug)]
pub struct FieldPath<'p>(pub &'p str);

fn bytes(arena: &Arena, node: Node) -> Option<&[u8]> {
    match arena.text(node)? {
        Text::Utf8(bytes) => Some(bytes),
        _ => None,
    }
}

fn member(arena: &Arena, map: Node, key: &str) -> Option<Node> {
    let Node::Map(entries) = map else { return None };
    let mut entries = arena.children(entries).chunks_exact(2);
    entries.rfind(|entry| bytes(arena, entry[0]) == Some(key.as_bytes())).map(|entry| entry[1])
}

/// Runs `visit` with one more step at the end of `path`.
fn with_step<R>(
    path: &mut String,
    step: impl std::fmt::Display,
    visit: impl FnOnce(&mut String) -> R,
) -> R {
    let length = path.len();
    write!(path, "{}{step}", if length == 0 { "" } else { "." })
        .expect("a string takes every write");
    let result = visit(path);
    path.truncate(length);
    result
}

impl FieldPath<'_> {
    /// Every value at this path, with the path that leads to it alone.
    pub fn values(&self, record: Node, arena: &Arena) -> Vec<(String, Node)> {
        let mut found = Vec::new();
        descend(record, self.0, arena, &mut String::new(), &mut found);
        found
    }

    /// Reports the path and text of each response at this path. A message may have no text.
    pub fn responses(
        &self,
        record: Node,
        arena: &mut Arena,
        report: &mut dyn FnMut(&str, Option<Node>),
    ) -> Result<(), String> {
        let values = self.values(record, arena);
        if values.is_empty() {
            return Err(format!("the record has no field {:?}", self.0));
        }
        values
            .into_iter()
            .try_for_each(|(mut path, value)| responses(value, arena, &mut path, report))
    }
}

fn descend(
    node: Node,
    rest: &str,
    arena: &Arena,
    path: &mut String,
    found: &mut Vec<(String, Node)>,
) {
    if rest.is_empty() {
        return found.push((path.clone(), node));
    }
    // A key may have dots of its own, as flattened records' keys do.
    let (step, rest) = match rest.split_once('.') {
        Some(split) if member(arena, node, rest).is_none() => split,
        _ => (rest, ""),
    };
    let mut enter = |step: &dyn std::fmt::Display, child: Node| {
        with_step(path, step, |path| descend(child, rest, arena, path, found));
    };
    match (node, step) {
        (Node::List(items), "*") => {
            arena.children(items).iter().enumerate().for_each(|(index, &item)| enter(&index, item));
        }
        (Node::List(items), _) => {
            let items = arena.children(items);
            let index = match step.strip_prefix('-') {
                Some(back) => back.parse().ok().and_then(|back| items.len().checked_sub(back)),
                None => step.parse().ok(),
            };
            if let Some(index) = index.filter(|&index| index < items.len()) {
                enter(&index, items[index]);
            }
        }
        (Node::Map(entries), "*") => {
            for entry in arena.children(entries).chunks_exact(2) {
                enter(
                    &String::from_utf8_lossy(bytes(arena, entry[0]).unwrap_or_default()),
                    entry[1],
                );
            }
        }
        _ => member(arena, node, step).into_iter().for_each(|child| enter(&step, child)),
    }
}

/// Text is one response, a message of the model's is one, and a list has those of its items.
fn responses(
    value: Node,
    arena: &mut Arena,
    path: &mut String,
    report: &mut dyn FnMut(&str, Option<Node>),
) -> Result<(), String> {
    if let Node::List(items) = value {
        for index in 0..arena.children(items).len() {
            let item = arena.children(items)[index];
            with_step(path, index, |path| responses(item, arena, path, report))?;
        }
    } else if let Some(messages) = encoded_messages(value, arena, path) {
        responses(messages, arena, path, report)?;
    } else if arena.text(value).is_some() {
        report(path, Some(value));
    } else if let Some(role) = member(arena, value, "role").and_then(|role| bytes(arena, role)) {
        if MODEL_ROLES.iter().any(|model| model.eq_ignore_ascii_case(role)) {
            report(path, message_text(value, arena));
        }
    } else {
        let kind = match value {
            Node::Scalar(Scalar::Null) => "null",
            Node::Map(_) => "an object with no \"role\"",
            _ => "a number or truth value",
        };
        return Err(format!("{path:?} is {kind}, not text or a message"));
    }
    Ok(())
}

/// Datasets often store the field `messages` as JSON text.
fn encoded_messages(value: Node, arena: &mut Arena, path: &str) -> Option<Node> {
    let text = bytes(arena, value).filter(|_| path.ends_with("messages"))?.to_vec();
    let (messages, _) = Assembler::read_data(&mut Cursor::new(&text, 0), arena).ok()?;
    let Node::List(items) = messages else { return None };
    member(arena, *arena.children(items).first()?, "role").map(|_| messages)
}

/// A message's content: text, or parts, of which those with text are joined.
fn message_text(message: Node, arena: &mut Arena) -> Option<Node> {
    let joined: Vec<u8> = match member(arena, message, "content")? {
        Node::List(parts) => {
            let texts = arena
                .children(parts)
                .iter()
                .map(|&part| member(arena, part, "text").unwrap_or(part));
            texts.filter_map(|text| bytes(arena, text)).collect::<Vec<_>>().concat()
        }
        content => return arena.text(content).map(|_| content),
    };
    Some(arena.string(&joined))
}
