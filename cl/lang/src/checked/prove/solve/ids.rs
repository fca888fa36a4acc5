//! What the work-item functions give in one launch.

use super::Solver;
use super::linear::{Linear, Span};
use crate::checked::prove::terms::{Query, TermId};

impl Solver<'_> {
    /// The size of every group along an axis, if all have the same and the launch states it.
    pub(super) fn group_size(&self, axis: usize) -> Option<i128> {
        let (global, local) = (self.launch.global[axis], self.launch.local?[axis]);
        global.is_multiple_of(local).then_some(local.into())
    }

    pub(super) fn query(&mut self, id: TermId, query: Query, axis: usize) -> Option<Linear> {
        let (size, first) = (
            i128::from(self.launch.global[axis]),
            i128::from(self.launch.offset[axis]),
        );
        // Drivers work ids out in 32 bits, with or without a sign, so larger ones may be anything.
        if first + size > 1 << 31 {
            return None;
        }
        let local = self.launch.local.map(|local| i128::from(local[axis]));
        let largest = local.unwrap_or(size).min(size);
        let groups = local.map_or(Span::new(1, size), |local| {
            let count = (size + local - 1) / local;
            Span::new(count, count)
        });
        let span = match query {
            Query::GlobalId => match self.duties.ids[axis].zip(local) {
                Some(([group, item], local)) => {
                    let id = self.exact(item).add(local, &self.exact(group))?;
                    self.note(Some(id.plus(1 - size)));
                    return Some(id.plus(first));
                }
                None => Span::new(first, first + size - 1),
            },
            Query::LocalId => Span::new(0, largest - 1),
            Query::GroupId => Span::new(0, groups.most - 1),
            Query::GlobalSize => Span::new(size, size),
            Query::LocalSize => {
                Span::new(self.group_size(axis).unwrap_or(1), local.unwrap_or(size))
            }
            Query::Groups => groups,
            Query::Offset => Span::new(first, first),
        };
        Some(self.atom(id, span))
    }
}
