//! What a schema says about an argument, and about the values nested in it.
//!
//! A recursive schema describes values of any depth, so whatever is nested is worked out when it
//! is first asked for, and kept.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use foldhash::{HashMap, HashSet};

use super::Types;
use super::schema::{Graph, Node, NodeId, Place};
use crate::tape::MAX_DEPTH;
use crate::text::Word;

/// The schemas of one or more tools, and what has been worked out from them so far.
#[derive(Debug)]
pub struct Schemas {
    graph: Graph,
    details: Details,
}

impl Schemas {
    /// Every link must lead to one of `nodes`.
    pub fn new(nodes: Vec<Node>) -> Self {
        Self { graph: Graph { nodes }, details: Details::default() }
    }
}

/// What a schema says about one value.
#[derive(Clone, Debug)]
pub struct ValueSchema {
    /// The types that it may have.
    pub types: Types,
    detail: Option<Arc<Detail>>,
}

/// What a schema says besides the types.
#[derive(Debug)]
struct Detail {
    schemas: Arc<Schemas>,
    nodes: Vec<NodeId>,
    depth: usize,
    choices: OnceLock<HashSet<Word>>,
    inside: OnceLock<Box<Inside>>,
}

/// Details by their nodes and depth. Every path to the same nodes shares one, so what is kept
/// does not grow with the paths that responses take. The depth keeps them from owning each other.
type Details = Mutex<HashMap<(Vec<NodeId>, usize), Weak<Detail>>>;

#[derive(Debug)]
struct Inside {
    members: Parameters,
    item: Option<ValueSchema>,
}

impl Inside {
    fn of(schemas: &Arc<Schemas>, nodes: &[NodeId], depth: usize) -> Self {
        let places = schemas.graph.places(nodes);
        let declare = |place| ValueSchema::at(place, schemas, depth);
        let named = places.named.into_iter().map(|(key, place)| (key.clone(), declare(place)));
        Self {
            members: Parameters { named: named.collect(), others: places.others.map(declare) },
            item: places.item.map(declare),
        }
    }
}

impl ValueSchema {
    /// Any value of these types.
    pub const fn of(types: Types) -> Self {
        Self { types, detail: None }
    }

    fn at(Place { types, nodes }: Place, schemas: &Arc<Schemas>, depth: usize) -> Self {
        if nodes.is_empty() || depth > MAX_DEPTH {
            return Self::of(types);
        }
        let mut details = schemas.details.lock().unwrap_or_else(PoisonError::into_inner);
        let known = details.entry((nodes.clone(), depth)).or_default();
        let detail = known.upgrade().unwrap_or_else(|| {
            let (choices, inside) = Default::default();
            Arc::new(Detail { schemas: schemas.clone(), nodes, depth, choices, inside })
        });
        *known = Arc::downgrade(&detail);
        Self { types, detail: Some(detail) }
    }

    fn choices(&self) -> Option<&HashSet<Word>> {
        let detail = self.detail.as_ref()?;
        Some(detail.choices.get_or_init(|| detail.schemas.graph.choices(&detail.nodes)))
    }

    /// Whether its `enum` or `const` lists any string. If not, no text need be encoded to ask.
    pub fn has_choices(&self) -> bool {
        self.choices().is_some_and(|choices| !choices.is_empty())
    }

    /// Whether its `enum` or `const` lists this string, given in UTF-8.
    pub fn is_choice(&self, text: &[u8]) -> bool {
        self.choices().is_some_and(|choices| choices.contains(text))
    }

    fn inside(&self) -> Option<&Inside> {
        let Detail { schemas, nodes, depth, inside, .. } = &**self.detail.as_ref()?;
        Some(inside.get_or_init(|| Box::new(Inside::of(schemas, nodes, depth + 1))))
    }

    /// What is said of its member with this key, should it be an object.
    pub fn member(&self, key: &[u8]) -> Option<&Self> {
        self.inside()?.members.get(key)
    }

    /// What is said of its items, should it be an array.
    pub fn item(&self) -> Option<&Self> {
        self.inside()?.item.as_ref()
    }
}

/// What a tool's schema says about its arguments.
#[derive(Clone, Debug, Default)]
pub struct Parameters {
    /// The arguments that it names.
    pub named: HashMap<Word, ValueSchema>,
    /// All the others, if the schema describes them.
    pub others: Option<ValueSchema>,
}

impl Parameters {
    /// The parameters of the tool whose schema is the node `root`.
    pub fn of(schemas: &Arc<Schemas>, root: NodeId) -> Self {
        Inside::of(schemas, &[root], 0).members
    }

    /// What is said of the argument with this key, by name or else as one of the others.
    pub fn get(&self, key: &[u8]) -> Option<&ValueSchema> {
        self.named.get(key).or(self.others.as_ref())
    }

    /// Whether it names an argument with this key.
    pub fn names(&self, key: &[u8]) -> bool {
        self.named.contains_key(key)
    }

    /// Whether it names any argument.
    pub fn names_any(&self) -> bool {
        !self.named.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::word;
    use crate::tools::Link;

    fn node(types: Types, links: Vec<Link>) -> Node {
        Node { types, links, ..Node::default() }
    }

    fn property(key: &str, id: NodeId) -> Link {
        Link::Property(word(key.as_bytes()), id)
    }

    #[test]
    fn a_recursive_schema_is_followed_and_its_paths_share_what_is_kept() {
        let schemas = Arc::new(Schemas::new(vec![
            node(Types::OBJECT, vec![property("a", 1), property("b", 1), property("tags", 3)]),
            node(Types::all(), vec![Link::AnyOf(vec![0, 2])]),
            node(Types::NULL, vec![]),
            node(Types::ARRAY, vec![Link::Items(4)]),
            node(Types::STRING, vec![Link::Choice(word(b"7"))]),
        ]));
        let parameters = Parameters::of(&schemas, 0);
        for path in 0..1024_usize {
            let mut keys = (0..100_usize).map(|level| [b"a", b"b"][(path >> (level % 10)) & 1]);
            let deep = keys.try_fold(parameters.get(b"a").unwrap(), |at, key| at.member(key));
            assert_eq!(deep.unwrap().types, Types::OBJECT | Types::NULL);
            let tag = deep.unwrap().member(b"tags").unwrap().item().unwrap();
            assert!(tag.is_choice(b"7") && !tag.is_choice(b"8") && tag.item().is_none());
        }
        assert!(schemas.details.lock().unwrap().len() < 400);
        drop(parameters);
        assert_eq!(Arc::strong_count(&schemas), 1);
    }

    #[test]
    fn unions_that_fan_out_are_worked_out_once() {
        let fan = |id: NodeId| node(Types::all(), vec![Link::AnyOf(vec![id + 1, id + 1])]);
        let mut nodes: Vec<_> = (0..60).map(fan).collect();
        nodes.push(node(Types::OBJECT, vec![property("x", 0), Link::Others(61)]));
        nodes.push(node(Types::INTEGER, vec![]));
        let parameters = Parameters::of(&Arc::new(Schemas::new(nodes)), 0);
        let inner = parameters.get(b"x").unwrap().member(b"x").unwrap();
        assert_eq!(inner.types, Types::OBJECT);
        assert_eq!(inner.member(b"other").unwrap().types, Types::INTEGER);
    }
}
