//! What follows from a test.

use super::Solver;
use super::linear::Span;
use crate::checked::prove::terms::{Term, TermId};

impl Solver<'_> {
    /// What `work` gives if the test holds and if it fails. `None` for an outcome that it cannot have.
    pub(super) fn outcomes<T>(
        &mut self,
        test: TermId,
        work: impl Fn(&mut Self, bool) -> T,
    ) -> [Option<T>; 2] {
        self.read_operands(test);
        [true, false]
            .map(|holds| self.aside(|this| this.assume(test, holds).then(|| work(this, holds))))
    }

    /// Works out all that a test compares, so that it is remembered beyond one outcome.
    fn read_operands(&mut self, test: TermId) {
        self.effort = self.effort.saturating_sub(1);
        let term = self.node(test).term;
        for operand in term.operands() {
            match term {
                _ if self.effort == 0 => {}
                Term::Less(..) | Term::Equal(..) => _ = self.congruent(operand),
                _ => self.read_operands(operand),
            }
        }
    }

    /// Takes it that a test has this outcome. False if it cannot have.
    pub(super) fn assume(&mut self, test: TermId, holds: bool) -> bool {
        self.effort = self.effort.saturating_sub(1);
        match (self.node(test).term, holds) {
            _ if self.effort == 0 => true,
            (Term::Not(inner), _) => self.assume(inner, !holds),
            (Term::Both(a, b), true) => self.assume(a, true) && self.assume(b, true),
            (Term::Both(a, b), false) => {
                self.read_operands(test);
                match [a, b].map(|part| self.aside(|this| this.assume(part, false))) {
                    [true, true] => true,
                    [true, false] => self.assume(a, false),
                    [false, may_fail] => may_fail && self.assume(b, false),
                }
            }
            (Term::Less(a, b), true) => self.assume_order(a, 1, b),
            (Term::Less(a, b), false) => self.assume_order(b, 0, a),
            (Term::Equal(a, b), true) => self.assume_order(a, 0, b) && self.assume_order(b, 0, a),
            (Term::Equal(a, b), false) => {
                let Some(difference) = self.exact(a).minus(&self.exact(b)) else {
                    return true;
                };
                let mut sides = [difference, difference.negated()].into_iter();
                (sides.find(|side| self.facts.is_at_most(side, 0)))
                    .is_none_or(|side| self.facts.assume(side.plus(1)))
            }
            _ => true,
        }
    }

    /// Takes it that `lesser + gap <= greater`.
    fn assume_order(&mut self, lesser: TermId, gap: i128, greater: TermId) -> bool {
        let (limit, ty) = (self.exact(greater), self.node(lesser).ty);
        // One unsigned comparison tests both ends, if a negative sum would wrap to more than the limit.
        let sum = self.congruent(lesser);
        let Span { least, .. } = self.facts.rough_span(&sum);
        let has_not_wrapped = !ty.is_signed()
            && least < 0
            && least + Span::of(ty).most + 1 + gap > self.facts.rough_span(&limit).most;
        if has_not_wrapped && !self.facts.assume(sum.negated()) {
            return false;
        }
        (self.exact(lesser).minus(&limit)).is_none_or(|excess| self.facts.assume(excess.plus(gap)))
    }
}
