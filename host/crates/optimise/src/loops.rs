//! Orders a function's segments, and finds its loops.

use crate::segments::Graph;

pub struct Loops {
    /// For each segment that can be reached, the head of the innermost loop around it. A head is not around itself.
    pub parent: Vec<Option<usize>>,
    pub is_head: Vec<bool>,
    /// The segments that can be reached. Every jump goes forward in it, but for those to the head of a loop from within.
    pub order: Vec<usize>,
}

impl Loops {
    /// `None` if some loop has two ways in, as `goto` can make. Resuming a goroutine does not count as one.
    pub fn of(graph: &Graph) -> Option<Loops> {
        let (count, order) = (graph.segments.len(), reverse_postorder(graph));
        let (mut rank, mut predecessors) = (vec![0; count], vec![Vec::new(); count]);
        for (position, &segment) in order.iter().enumerate() {
            rank[segment] = position;
            graph.segments[segment].successors().for_each(|to| predecessors[to].push(segment));
        }
        let mut loops = Loops { parent: vec![None; count], is_head: vec![false; count], order };
        // Inner loops come later in the order, and then stand for all that is in them.
        for &head in loops.order.iter().rev() {
            let mut pending: Vec<_> =
                predecessors[head].iter().copied().filter(|from| rank[*from] >= rank[head]).collect();
            loops.is_head[head] = !pending.is_empty();
            while let Some(member) = pending.pop() {
                let outermost = loops.outwards(member).last()?;
                if rank[outermost] < rank[head] {
                    return None;
                }
                if outermost != head {
                    loops.parent[outermost] = Some(head);
                    pending.extend(&predecessors[outermost]);
                }
            }
        }
        Some(loops)
    }

    /// `segment`, and then the head of each loop around it.
    pub fn outwards(&self, segment: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(segment), |inner| self.parent[*inner])
    }
}

/// What only a recovered panic reaches comes first.
fn reverse_postorder(graph: &Graph) -> Vec<usize> {
    let (mut is_seen, mut order) = (vec![false; graph.segments.len()], Vec::new());
    for root in (0..graph.segments.len()).filter(|root| graph.segments[*root].is_restarted) {
        let mut path = Vec::from_iter(
            (!std::mem::replace(&mut is_seen[root], true)).then(|| (root, graph.segments[root].successors())),
        );
        while let Some((segment, successors)) = path.last_mut() {
            // The last successor, which Go expects to be taken, is visited last and so comes next in the order.
            match successors.find(|to| !std::mem::replace(&mut is_seen[*to], true)) {
                Some(next) => path.push((next, graph.segments[next].successors())),
                None => {
                    order.push(*segment);
                    path.pop();
                }
            }
        }
    }
    order.reverse();
    order
}
