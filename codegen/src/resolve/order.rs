//! Sorts definitions so that each follows those it needs, and finds cycles.

use std::collections::{BTreeMap, BTreeSet};

use super::Input;
use crate::error::Result;

/// Each name and the names that it needs. Needs outside the graph are ignored.
pub type Graph<'a> = BTreeMap<&'a str, Vec<&'a str>>;

/// Uses a stack of its own, so that no length of chain can overflow the real one.
pub fn sorted<'a>(input: &Input, graph: &Graph<'a>) -> Result<Vec<&'a str>> {
    let mut order = Vec::new();
    let (mut started, mut finished) = (BTreeSet::new(), BTreeSet::new());
    for (&root, needs) in graph {
        if !started.insert(root) {
            continue;
        }
        let mut path = vec![(root, needs.iter())];
        while let Some((name, needs)) = path.last_mut() {
            let Some(&next) = needs.next() else {
                finished.insert(*name);
                order.push(*name);
                path.pop();
                continue;
            };
            let Some(needs) = graph.get(next).filter(|_| !finished.contains(next)) else {
                continue;
            };
            if !started.insert(next) {
                let mut cycle: Vec<_> = path
                    .iter()
                    .map(|step| step.0)
                    .skip_while(|&n| n != next)
                    .collect();
                if cycle.len() > 8 {
                    cycle.splice(8.., ["..."]);
                }
                let cause = format!("a cycle of definitions: {} -> {next}", cycle.join(" -> "));
                return Err(input.error(next, cause));
            }
            path.push((next, needs.iter()));
        }
    }
    Ok(order)
}
