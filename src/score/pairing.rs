//! Finds the pairing of given and expected calls that weighs most.
//!
//! An *edge* says that an expected call could be paired with an attempt, and what that would
//! weigh. Each expected call is compared with each attempt a fixed number of times, and the rest
//! of the work depends on the expected calls alone. So a looping model costs linear time.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::verdict::Pairs;
use super::{Pair, Reason};

pub type Weight = i128;

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub attempt: usize,
    /// Above zero, and greater for a whole match than for any other.
    pub weight: Weight,
    pub reason: Reason,
}

impl Edge {
    /// The edge for counting whole matches, if it is one.
    fn as_match(self) -> Option<Self> {
        (self.reason == Reason::Correct).then_some(Self { weight: 1, ..self })
    }
}

/// Gives the edge from an expected call to an attempt, if they can be paired.
pub type Weigh<'a> = &'a dyn Fn(usize, usize) -> Option<Edge>;

#[derive(Debug, Default)]
pub struct Pairing {
    pub pairs: Pairs,
    pub weight: Weight,
    /// The most whole matches that any pairing has. The heaviest can have fewer.
    pub matches: usize,
}

impl Pairing {
    fn of(edges: impl Iterator<Item = (usize, Edge)>) -> Self {
        let mut pairing = Self::default();
        for (expected, Edge { attempt, weight, reason }) in edges {
            pairing.pairs.push(Pair { attempt, expected, reason });
            pairing.weight += weight;
            pairing.matches += usize::from(reason == Reason::Correct);
        }
        pairing
    }
}

/// The heaviest pairing of `count` expected calls with `attempts`.
pub fn in_any_order(count: usize, attempts: usize, weigh: Weigh) -> Pairing {
    let (mut edges, mut ends) = (Edges::new(), SmallVec::<usize, 8>::new());
    for expected in 0..count {
        let start = edges.len();
        for edge in (0..attempts).filter_map(|attempt| weigh(expected, attempt)) {
            edges.push(edge);
            // The other calls take fewer than `count` attempts, so one of its best is always left.
            if edges.len() - start > 2 * count {
                let rank = |edge: &Edge| (Reverse(edge.weight), edge.attempt);
                edges[start..].sort_unstable_by_key(rank);
                edges.truncate(start + count);
            }
        }
        ends.push(edges.len());
    }
    let row =
        |at: usize| edges[at.checked_sub(1).map_or(0, |at| ends[at])..ends[at]].iter().copied();
    let mut best = assign(count, attempts, row);
    let matches = |at: usize| row(at).filter_map(Edge::as_match);
    if (0..count).filter(|&at| matches(at).next().is_some()).count() > best.matches {
        best.matches = assign(count, attempts, matches).matches;
    }
    best
}

type Edges = SmallVec<Edge, 8>;

/// An expected call, while [`assign`] works.
#[derive(Clone, Copy, Default)]
struct Row {
    held: Option<Edge>,
    /// Its share of the weight of the edge that it holds. The rest is the attempt's price.
    profit: Weight,
    /// The cheapest way found to take its attempt from it.
    threat: Option<Move>,
    is_settled: bool,
}

/// A row takes another edge, or none, as the last of a chain of moves that costs `loss`.
#[derive(Clone, Copy)]
struct Move {
    loss: Weight,
    row: usize,
    edge: Option<Edge>,
}

/// The Hungarian method. Rows join one at a time. Each sets off the cheapest chain of moves, found
/// as in Dijkstra's algorithm, in which a row takes the attempt of the next, until one takes a
/// free attempt or goes without.
fn assign<I: Iterator<Item = Edge>>(
    count: usize,
    attempts: usize,
    edges: impl Fn(usize) -> I,
) -> Pairing {
    let mut rows: SmallVec<Row, 4> = SmallVec::new();
    let mut owners: SmallVec<Option<usize>, 8> = smallvec::from_elem(None, attempts);
    for new in 0..count {
        let profit = edges(new).map(|edge| edge.weight).max().unwrap_or(0);
        let threat = Some(Move { loss: 0, row: new, edge: None });
        rows.push(Row { profit, threat, ..Row::default() });
        let mut last = Move { loss: profit, row: new, edge: None };
        let mut next = Some((0, new));
        while let Some((loss, row)) = next.filter(|&(loss, _)| loss < last.loss) {
            rows[row].is_settled = true;
            let at_stake = loss + rows[row].profit;
            if at_stake < last.loss {
                last = Move { loss: at_stake, row, edge: None };
            }
            for edge in edges(row) {
                let owner = owners[edge.attempt].map(|owner| &mut rows[owner]);
                let price = |owner: &Row| owner.held.map_or(0, |held| held.weight) - owner.profit;
                let loss = at_stake - edge.weight + owner.as_deref().map_or(0, price);
                let step = Move { loss, row, edge: Some(edge) };
                match owner {
                    None if loss < last.loss => last = step,
                    Some(owner) if owner.threat.is_none_or(|known| loss < known.loss) => {
                        owner.threat = Some(step);
                    }
                    _ => {}
                }
            }
            let open = rows.iter().enumerate().filter(|(_, row)| !row.is_settled);
            next = open.filter_map(|(at, row)| Some((row.threat?.loss, at))).min();
        }
        let mut step = Some(last);
        while let Some(Move { row, edge, .. }) = step {
            rows[row].held = edge;
            if let Some(edge) = edge {
                owners[edge.attempt] = Some(row);
            }
            step = rows[row].threat.filter(|_| row != new);
        }
        for row in &mut rows {
            if let Some(threat) = row.threat.take().filter(|_| row.is_settled) {
                row.profit -= last.loss - threat.loss;
            }
            row.is_settled = false;
        }
    }
    Pairing::of(rows.iter().enumerate().filter_map(|(at, row)| Some((at, row.held?))))
}

/// The heaviest pairing in which later expected calls have later attempts.
pub fn in_order(count: usize, attempts: usize, weigh: Weigh) -> Pairing {
    /// A pair, and the link of the pair before it.
    type Link = (usize, Edge, Option<usize>);
    /// The best that the first so many expected calls make of the attempts so far.
    #[derive(Clone, Copy, Default)]
    struct Best {
        weight: Weight,
        link: Option<usize>,
        matches: usize,
    }
    let mut links: SmallVec<Link, 8> = SmallVec::new();
    let mut best: SmallVec<Best, 8> = smallvec::from_elem(Best::default(), count + 1);
    for attempt in 0..attempts {
        let mut without_both = best[0];
        for expected in 0..count {
            let (fewer, cell) = (best[expected], &mut best[expected + 1]);
            let before = std::mem::replace(&mut without_both, *cell);
            cell.matches = cell.matches.max(fewer.matches);
            if fewer.weight > cell.weight {
                (cell.weight, cell.link) = (fewer.weight, fewer.link);
            }
            let Some(edge) = weigh(expected, attempt) else { continue };
            cell.matches =
                cell.matches.max(before.matches + usize::from(edge.as_match().is_some()));
            if before.weight + edge.weight > cell.weight {
                (cell.weight, cell.link) = (before.weight + edge.weight, Some(links.len()));
                links.push((expected, edge, before.link));
            }
        }
    }
    let chain = std::iter::successors(best[count].link, |&link| links[link].2);
    let mut pairing = Pairing::of(chain.map(|link| (links[link].0, links[link].1)));
    pairing.pairs.reverse();
    Pairing { matches: best[count].matches, ..pairing }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The greatest weight, by trying everything. With `keeps_order`, attempts only go up.
    fn naive(weights: &[Vec<Weight>], taken: &mut Vec<usize>, keeps_order: bool) -> Weight {
        let Some((row, rest)) = weights.split_first() else { return 0 };
        let mut best = naive(rest, taken, keeps_order);
        for (attempt, &weight) in row.iter().enumerate() {
            if !taken.iter().any(|&other| other == attempt || (keeps_order && other > attempt)) {
                taken.push(attempt);
                best = best.max(weight + naive(rest, taken, keeps_order));
                taken.pop();
            }
        }
        best
    }

    #[test]
    fn both_searches_equal_trying_everything() {
        const WHOLE: Weight = 6;
        let mut state = 1_usize;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(1_103_515_245).wrapping_add(12_345);
            (state >> 16) % limit
        };
        for _ in 0..1500 {
            let (count, attempts) = (below(5), below(11));
            let weights: Vec<Vec<Weight>> =
                (0..count).map(|_| (0..attempts).map(|_| below(7) as Weight).collect()).collect();
            let are_whole = |row: &Vec<Weight>| row.iter().map(|weight| weight / WHOLE).collect();
            let wholes: Vec<Vec<Weight>> = weights.iter().map(are_whole).collect();
            let weigh = |expected: usize, attempt: usize| {
                let weight = weights[expected][attempt];
                let reason = if weight == WHOLE { Reason::Correct } else { Reason::WrongValue };
                (weight > 0).then_some(Edge { attempt, weight, reason })
            };
            for keeps_order in [false, true] {
                let search = if keeps_order { in_order } else { in_any_order };
                let found = search(count, attempts, &weigh);
                assert_eq!(found.weight, naive(&weights, &mut vec![], keeps_order), "{weights:?}");
                assert_eq!(found.matches as Weight, naive(&wholes, &mut vec![], keeps_order));
                let mut used: Vec<_> = found.pairs.iter().map(|pair| pair.attempt).collect();
                used.sort_unstable();
                assert!(used.windows(2).all(|two| two[0] != two[1]));
            }
        }
    }
}
