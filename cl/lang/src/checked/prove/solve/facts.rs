//! What is known of the atoms on one path, and the bounds of a sum that follow from it.

use super::linear::{Linear, Span, floor, gcd};
use crate::checked::prove::terms::TermId;

/// Only so many of the latest inequalities are looked at, and so many of those used for one bound.
const RECENT: usize = 64;
const MOST_USED: usize = 6;

pub(super) struct Facts {
    /// By atom.
    spans: Vec<Span>,
    /// The spans that have been replaced, oldest first.
    replaced: Vec<(TermId, Span)>,
    /// Each of these is at most 0.
    inequalities: Vec<Linear>,
}

/// A state to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize, usize);

impl Facts {
    pub fn new(atoms: usize) -> Facts {
        Facts {
            spans: vec![Span::default(); atoms],
            replaced: Vec::with_capacity(32),
            inequalities: Vec::with_capacity(8),
        }
    }

    pub fn mark(&self) -> Mark {
        Mark(self.replaced.len(), self.inequalities.len())
    }

    pub fn undo(&mut self, Mark(replaced, inequalities): Mark) {
        for (atom, span) in self.replaced.drain(replaced..).rev() {
            self.spans[atom] = span;
        }
        self.inequalities.truncate(inequalities);
    }

    pub fn confine(&mut self, atom: TermId, span: Span) {
        self.replaced
            .push((atom, std::mem::replace(&mut self.spans[atom], span)));
    }

    /// Its span by those of its atoms alone.
    pub fn rough_span(&self, sum: &Linear) -> Span {
        let mut span = Span::new(sum.constant, sum.constant);
        for (atom, factor) in sum.parts() {
            let Span { least, most } = self.spans[atom];
            let (least, most) = if factor > 0 {
                (least, most)
            } else {
                (most, least)
            };
            span.least += i128::from(factor) * least;
            span.most += i128::from(factor) * most;
        }
        span
    }

    pub fn span(&self, sum: &Linear) -> Span {
        Span::new(
            -self.most(&sum.negated(), i128::MIN),
            self.most(sum, i128::MIN),
        )
    }

    pub fn is_at_most(&self, sum: &Linear, limit: i128) -> bool {
        self.most(sum, limit) <= limit
    }

    pub fn is_within(&self, sum: &Linear, span: Span) -> bool {
        span.contains(self.rough_span(sum))
            || (self.is_at_most(sum, span.most) && self.is_at_most(&sum.negated(), -span.least))
    }

    /// An upper bound. It stops looking for a better one at `enough`.
    ///
    /// Subtracting a multiple of an inequality can only raise the sum, but may cancel atoms, and so lower what
    /// their spans allow. This takes the best such step until none is left.
    pub fn most(&self, sum: &Linear, enough: i128) -> i128 {
        let recent = &self.inequalities[self.inequalities.len().saturating_sub(RECENT)..];
        let mut bound = self.rough_span(sum).most;
        // The bound is that of `sum / scale`.
        let (mut sum, mut scale, mut used) = (*sum, 1i128, 0u64);
        while bound > enough && (used.count_ones() as usize) < MOST_USED {
            let mut best = None;
            for (index, known) in recent
                .iter()
                .enumerate()
                .filter(|(index, _)| used >> index & 1 == 0)
            {
                for (atom, theirs) in known.parts() {
                    let own = sum.factor(atom);
                    if own.signum() != theirs.signum() {
                        continue;
                    }
                    let common = gcd(own, theirs);
                    let (own, theirs) = (
                        i128::from(own.abs() / common),
                        i128::from(theirs.abs() / common),
                    );
                    let scaled = if theirs == 1 {
                        Some(sum)
                    } else {
                        sum.times(theirs)
                    };
                    let Some((rest, scale)) = scaled
                        .and_then(|sum| sum.add(-own, known))
                        .zip(scale.checked_mul(theirs))
                    else {
                        continue;
                    };
                    let most = floor(self.rough_span(&rest).most, scale);
                    if most < bound || (most == bound && best.is_none()) {
                        (bound, best) = (most, Some((rest, scale, index)));
                    }
                }
            }
            let Some((rest, larger, index)) = best else {
                break;
            };
            (sum, scale, used) = (rest, larger, used | 1 << index);
        }
        bound
    }

    /// Takes `sum <= 0` for true. False if it cannot be.
    pub fn assume(&mut self, sum: Linear) -> bool {
        let sum = sum.reduced();
        let rough = self.rough_span(&sum);
        if rough.most <= 0 {
            return true;
        }
        if self.is_at_most(&sum.negated(), -1) {
            return false;
        }
        // No atom can raise the sum by more than the room that the others leave.
        for (atom, factor) in sum.parts() {
            let (Span { least, most }, room) =
                (self.spans[atom], floor(-rough.least, factor.abs().into()));
            if room < most - least {
                self.confine(
                    atom,
                    if factor > 0 {
                        Span::new(least, least + room)
                    } else {
                        Span::new(most - room, most)
                    },
                );
            }
        }
        if sum.parts().count() > 1 {
            self.inequalities.push(sum);
        }
        true
    }
}
