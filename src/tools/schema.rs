//! JSON Schemas, reduced to what gives a value its type.
//!
//! Each schema or subschema is a node, and links lead from it to other nodes. A `$ref` is a link
//! like any other, so a recursive schema is a graph with a cycle, and no larger than its text.

use foldhash::{HashMap, HashSet};

use super::Types;
use crate::text::Word;

/// How many `$ref`s and combinations are followed into one another.
const MAX_NESTING: usize = 64;

/// The position of a node among all the nodes.
pub type NodeId = usize;

/// One thing that a schema says besides its own types.
#[derive(Debug)]
pub enum Link {
    /// The schema of the member with this key.
    Property(Word, NodeId),
    /// A schema for members that are not named. Patterns are not matched, so any may apply.
    Others(NodeId),
    /// A schema for items. Positions are not told apart, so any may apply.
    Items(NodeId),
    /// The value itself meets at least one of these. `$ref` and `allOf` give links of one each.
    AnyOf(Vec<NodeId>),
    /// A string that `enum` or `const` lists.
    Choice(Word),
}

/// A schema or subschema.
#[derive(Debug)]
pub struct Node {
    /// What `type`, `enum` and `const` allow.
    pub types: Types,
    /// Whether null is allowed whatever else is said.
    pub is_nullable: bool,
    /// The rest of what it says.
    pub links: Vec<Link>,
}

impl Default for Node {
    fn default() -> Self {
        Self { types: Types::all(), is_nullable: false, links: Vec::new() }
    }
}

impl Node {
    fn unions(&self) -> impl Iterator<Item = &[NodeId]> {
        self.links.iter().filter_map(|link| match link {
            Link::AnyOf(branches) => Some(&branches[..]),
            _ => None,
        })
    }
}

/// The nodes of one or more schemas.
#[derive(Debug)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
}

/// What is known of the value in one place: its types, and the nodes that say more about it.
#[derive(Clone)]
pub(super) struct Place {
    pub types: Types,
    pub nodes: Vec<NodeId>,
}

/// The places directly inside a value.
#[derive(Clone, Default)]
pub(super) struct Places<'s> {
    pub named: HashMap<&'s Word, Place>,
    pub others: Option<Place>,
    pub item: Option<Place>,
}

/// How the types of two descriptions of one place combine.
type Combine = fn(Types, Types) -> Types;

impl Place {
    fn merge(&mut self, other: Self, combine: Combine) {
        self.types = combine(self.types, other.types);
        self.nodes.extend(other.nodes);
    }

    fn merge_into(self, known: &mut Option<Self>, combine: Combine) {
        match known {
            Some(known) => known.merge(self, combine),
            None => *known = Some(self),
        }
    }
}

impl Places<'_> {
    fn merge(&mut self, other: Self, combine: Combine) {
        for (key, place) in other.named {
            if let Some(known) = self.named.get_mut(key) {
                known.merge(place, combine);
            } else {
                self.named.insert(key, place);
            }
        }
        for (place, known) in [(other.others, &mut self.others), (other.item, &mut self.item)] {
            if let Some(place) = place {
                place.merge_into(known, combine);
            }
        }
    }

    /// A node that many branches lead to is listed once, or the lists would double at each level.
    fn drop_repeats(&mut self) {
        for place in self.named.values_mut().chain(&mut self.others).chain(&mut self.item) {
            place.nodes.sort_unstable();
            place.nodes.dedup();
        }
    }
}

impl Graph {
    /// The strings that any of these nodes lists, itself or through its unions.
    pub(super) fn choices(&self, nodes: &[NodeId]) -> HashSet<Word> {
        let (mut choices, mut seen) = (HashSet::default(), HashSet::default());
        let mut pending = nodes.to_vec();
        while let Some(id) = pending.pop() {
            for link in &self.nodes[id].links {
                match link {
                    Link::Choice(text) => drop(choices.insert(text.clone())),
                    Link::AnyOf(ids) => pending.extend(ids.iter().filter(|&&id| seen.insert(id))),
                    _ => {}
                }
            }
        }
        choices
    }

    /// The places inside a value that any of these nodes describes.
    pub(super) fn places(&self, nodes: &[NodeId]) -> Places<'_> {
        let mut walk =
            Walk { nodes: &self.nodes, types: HashMap::default(), places: HashMap::default() };
        match nodes {
            [only] => walk.own_places(*only, 0),
            _ => walk.union_places(nodes, 0),
        }
    }
}

/// Works each node out once. While it does, the node stands for "anything", which ends cycles.
struct Walk<'s> {
    nodes: &'s [Node],
    types: HashMap<NodeId, Types>,
    places: HashMap<NodeId, Places<'s>>,
}

impl<'s> Walk<'s> {
    fn types(&mut self, id: NodeId, nesting: usize) -> Types {
        let node = &self.nodes[id];
        let null = if node.is_nullable { Types::NULL } else { Types::empty() };
        if let Some(&known) = self.types.get(&id) {
            return known;
        }
        let mut types = node.types;
        if nesting > MAX_NESTING || node.unions().next().is_none() {
            return types | null;
        }
        self.types.insert(id, Types::all());
        for branches in node.unions() {
            types &= branches.iter().map(|&branch| self.types(branch, nesting + 1)).collect();
        }
        self.types.insert(id, types | null);
        types | null
    }

    fn place(&mut self, id: NodeId) -> Place {
        let nodes = if self.nodes[id].links.is_empty() { Vec::new() } else { vec![id] };
        Place { types: self.types(id, 0), nodes }
    }

    fn own_places(&mut self, id: NodeId, nesting: usize) -> Places<'s> {
        let (node, mut found) = (&self.nodes[id], Places::default());
        for link in &node.links {
            match link {
                Link::Property(key, id) => drop(found.named.insert(key, self.place(*id))),
                Link::Others(id) => self.place(*id).merge_into(&mut found.others, Types::union),
                Link::Items(id) => self.place(*id).merge_into(&mut found.item, Types::union),
                Link::AnyOf(_) | Link::Choice(_) => {}
            }
        }
        for branches in node.unions().filter(|_| nesting <= MAX_NESTING) {
            found.merge(self.union_places(branches, nesting + 1), Types::intersection);
        }
        found.drop_repeats();
        found
    }

    fn union_places(&mut self, branches: &[NodeId], nesting: usize) -> Places<'s> {
        let mut found = Places::default();
        for &id in branches {
            if !self.places.contains_key(&id) {
                self.places.insert(id, Places::default());
                let places = self.own_places(id, nesting);
                self.places.insert(id, places);
            }
            found.merge(self.places[&id].clone(), Types::union);
        }
        found.drop_repeats();
        found
    }
}
