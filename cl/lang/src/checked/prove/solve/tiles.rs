//! Whether a read of local memory finds what the work-group has stored, so that nothing has to clear it.

use super::Solver;
use super::linear::{Linear, Span, floor};
use crate::checked::prove::{Memory, Place};

/// The bytes that a group covers when each work-item stores to one place: `rows` runs of `width` bytes.
pub(super) struct Tile {
    memory: Memory,
    start: i128,
    width: i128,
    rows: i128,
    pitch: i128,
}

impl Solver<'_> {
    /// Nothing may have been assumed yet, as this speaks of all work-items.
    pub(super) fn tile(&mut self, place: &Place) -> Option<Tile> {
        let (offset, is_done) = self.aside(|this| {
            (
                this.exact(place.offset),
                this.is_inside(place) && this.is_aligned(place),
            )
        });
        let count = |atom| {
            let axis = self
                .duties
                .ids
                .iter()
                .position(|ids| ids.is_some_and(|[_, item]| item == atom))?;
            self.group_size(axis)
        };
        let axes = offset
            .parts()
            .map(|(atom, factor)| Some((i128::from(factor), count(atom)?)));
        let mut axes = axes.collect::<Option<Vec<_>>>().filter(|_| is_done)?;
        axes.sort_unstable();
        let mut tile = Tile {
            memory: place.memory,
            start: offset.constant,
            width: place.size.into(),
            rows: 1,
            pitch: 0,
        };
        for (stride, count) in axes {
            match tile.rows {
                1 if stride == tile.width => tile.width *= count,
                1 if stride > tile.width => (tile.rows, tile.pitch) = (count, stride),
                _ => return None,
            }
        }
        Some(tile)
    }

    pub(super) fn is_covered(&mut self, place: &Place, tile: &Tile) -> bool {
        let offset = self.exact(place.offset).plus(-tile.start);
        let mut row = Linear::constant(0);
        if tile.rows > 1 {
            row.constant = floor(offset.constant, tile.pitch);
            for (atom, factor) in offset
                .parts()
                .filter(|part| i128::from(part.1) % tile.pitch == 0)
            {
                row = row
                    .add(i128::from(factor) / tile.pitch, &Linear::atom(atom))
                    .unwrap_or(row);
            }
        }
        let columns = Span::new(0, tile.width - i128::from(place.size));
        place.memory == tile.memory
            && self.facts.is_within(&row, Span::new(0, tile.rows - 1))
            && (offset.add(-tile.pitch, &row))
                .is_some_and(|column| self.facts.is_within(&column, columns))
    }
}
