//! What depends on what.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

pub(super) struct Graph<N> {
    sources: HashMap<N, Vec<N>>,
    users: HashMap<N, Vec<N>>,
}

impl<N: Copy + Eq + Hash> Graph<N> {
    pub fn new() -> Self {
        Graph {
            sources: HashMap::new(),
            users: HashMap::new(),
        }
    }

    pub fn add(&mut self, user: N, sources: impl IntoIterator<Item = N>) {
        for source in sources {
            self.sources.entry(user).or_default().push(source);
            self.users.entry(source).or_default().push(user);
        }
    }

    /// These, and all that they depend on.
    pub fn upstream(&self, nodes: impl IntoIterator<Item = N>) -> HashSet<N> {
        reach(&self.sources, nodes)
    }

    /// These, and all that depends on them.
    pub fn downstream(&self, nodes: impl IntoIterator<Item = N>) -> HashSet<N> {
        reach(&self.users, nodes)
    }
}

fn reach<N: Copy + Eq + Hash>(
    edges: &HashMap<N, Vec<N>>,
    start: impl IntoIterator<Item = N>,
) -> HashSet<N> {
    let (mut pending, mut found) = (Vec::from_iter(start), HashSet::new());
    while let Some(node) = pending.pop() {
        if found.insert(node) {
            pending.extend(edges.get(&node).into_iter().flatten());
        }
    }
    found
}
