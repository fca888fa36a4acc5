//! What holds at the head of a loop in every round. Each such fact is guessed, and then proved by induction.

use super::arithmetic::smallest;
use super::linear::{Linear, Span};
use super::{Reading, Solver};
use crate::checked::prove::terms::{Counter, Loop, Passage, PathId};

/// No guess is larger.
const MOST_ROUNDS: i128 = 1 << 40;

impl Solver<'_> {
    /// Gives the counters their values at the head. True if the loop ends.
    pub(super) fn enter(&mut self, own: &Loop) -> bool {
        // With every counter an atom, a step that is a constant is the same in all rounds.
        let steps = self
            .aside(|this| Vec::from_iter(own.counters.iter().map(|counter| this.step(counter))));
        let pairs = || own.counters.iter().zip(&steps);
        let even =
            Vec::from_iter(pairs().filter_map(|(counter, step)| {
                Some((*counter, self.exact(counter.first), (*step)?))
            }));
        let last = self.last_round(own, &even);
        if let Some(last) = last {
            self.count(own, &even, last);
        }
        let others = pairs().filter(|(_, step)| step.and(last).is_none());
        let others = Vec::from_iter(others.map(|(counter, _)| *counter));
        self.bound(own, &others);
        last.is_some()
            || self.aside(|this| {
                !this.go_round(own) || others.iter().any(|counter| this.always_moves(counter))
            })
    }

    fn step(&mut self, counter: &Counter) -> Option<i128> {
        let step = self
            .congruent(counter.next)
            .minus(&self.congruent(counter.now))?;
        Some(smallest(step.as_constant()?, self.node(counter.now).ty))
    }

    /// Assumes all tests between the head and the next round. False if there is none.
    fn go_round(&mut self, own: &Loop) -> bool {
        own.again.is_some_and(|again| self.follow(own, again))
    }

    fn follow(&mut self, own: &Loop, mut path: PathId) -> bool {
        let (terms, mut tests) = (&self.duties.terms, Vec::new());
        loop {
            self.effort = self.effort.saturating_sub(1);
            match terms.steps[path].passes {
                Passage::Test(test) => tests.push(test),
                // The counters of a loop inside it stay unknown here.
                Passage::Head(id) if terms.loops[id].round != own.round && self.effort > 0 => {}
                Passage::Head(_) | Passage::Start => break,
            }
            path = terms.steps[path].before;
        }
        tests.into_iter().rev().all(|test| self.assume(test, true))
    }

    /// Makes each counter `first + step * round`, where no round is after `last`.
    fn count(&mut self, own: &Loop, counters: &[(Counter, Linear, i128)], last: i128) -> Linear {
        let round = self.atom(own.round, Span::new(0, last));
        for (counter, first, step) in counters {
            if let Some(now) = first.add(*step, &round) {
                self.remember(counter.now, Reading::Congruent, now);
            }
        }
        round
    }

    /// The number of the last round that can begin.
    fn last_round(&mut self, own: &Loop, counters: &[(Counter, Linear, i128)]) -> Option<i128> {
        // The last round that can begin, if none after `last` has.
        let after = |this: &mut Self, last: i128| {
            this.aside(|this| {
                let round = this.count(own, counters, last);
                if this.go_round(own) {
                    this.facts.most(&round, i128::MIN) + 1
                } else {
                    0
                }
            })
        };
        self.is_hopeful = true;
        let guess = after(self, MOST_ROUNDS);
        self.is_hopeful = false;
        ((0..MOST_ROUNDS).contains(&guess) && after(self, guess) <= guess).then_some(guess)
    }

    /// Gives each counter a span: its first one, opened on each side that a round goes past, and then closed as
    /// far as a round allows.
    fn bound(&mut self, own: &Loop, counters: &[Counter]) {
        if counters.is_empty() {
            return;
        }
        let firsts = Vec::from_iter(
            counters
                .iter()
                .map(|counter| self.exact_span(counter.first)),
        );
        let mut spans = firsts.clone();
        while self.effort > 0 {
            let reached = self.aside(|this| {
                this.confine(counters, &spans);
                if !this.go_round(own) {
                    return firsts.clone();
                }
                let pairs = counters.iter().zip(&firsts);
                pairs
                    .map(|(counter, first)| this.exact_span(counter.next).union(*first))
                    .collect()
            });
            if spans
                .iter()
                .zip(&reached)
                .all(|(span, reached)| span.contains(*reached))
            {
                return self.confine(counters, &reached);
            }
            for ((span, reached), counter) in spans.iter_mut().zip(reached).zip(counters) {
                let all = Span::of(self.node(counter.now).ty);
                span.least = if reached.least < span.least {
                    all.least
                } else {
                    span.least
                };
                span.most = if reached.most > span.most {
                    all.most
                } else {
                    span.most
                };
            }
        }
    }

    fn confine(&mut self, counters: &[Counter], spans: &[Span]) {
        for (counter, span) in counters.iter().zip(spans) {
            let now = self.atom(counter.now, *span);
            self.remember(counter.now, Reading::Congruent, now);
        }
    }

    /// Whether it rises in every round, or falls in every round, which no integer can do for ever.
    fn always_moves(&mut self, counter: &Counter) -> bool {
        let change = self.exact(counter.next).minus(&self.exact(counter.now));
        change.is_some_and(|change| {
            self.facts.is_at_most(&change, -1) || self.facts.is_at_most(&change.negated(), -1)
        })
    }
}
