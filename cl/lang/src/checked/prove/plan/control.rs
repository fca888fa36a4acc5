//! Branches, loops, jumps and calls.

use std::collections::HashSet;
use std::mem::{replace, take};

use super::{EFFORT, Jumps, Planner, RESULT, State, Value};
use crate::Scalar;
use crate::checked::prove::terms::{Counter, Loop, Passage, TermId};
use crate::checked::prove::{Claim, Reason, Test};
use crate::checked::tree::{Expr, FunctionId, SiteId, Statement, VariableId, walk};

impl Planner<'_> {
    /// Takes the state away, as a jump does.
    fn leave(&mut self) -> Option<State> {
        replace(&mut self.is_reached, false).then(|| take(&mut self.state))
    }

    fn arrive(&mut self, state: Option<State>) {
        self.is_reached = state.is_some();
        self.state = state.unwrap_or_default();
    }

    fn copy(&mut self) -> State {
        self.effort += self.state.values.len();
        self.state.clone()
    }

    /// What is known where two ways meet. `test` holds on the first and not on the second.
    fn join(
        &mut self,
        first: Option<State>,
        second: Option<State>,
        test: Option<TermId>,
    ) -> Option<State> {
        let (mut joined, other) = match (first, second) {
            (Some(first), Some(second)) => (first, second),
            (first, second) => return first.or(second),
        };
        self.effort += joined.values.len() + self.terms.steps[joined.path].depth;
        joined.path = self.terms.shared(joined.path, other.path);
        joined.stored.retain(|patch| other.stored.contains(patch));
        joined.filled.retain(|patch| other.filled.contains(patch));
        joined.values.retain(|key, own| {
            let Some(other) = other
                .values
                .get(key)
                .filter(|other| other.memory == own.memory)
            else {
                return false;
            };
            if own.term != other.term {
                let is_steady = self.steers(key.0);
                let test = test.unwrap_or_else(|| self.terms.maybe(Reason::NotFollowed, is_steady));
                own.term = self.terms.select(test, own.term, other.term);
            }
            true
        });
        Some(joined)
    }

    /// Lets the way in hand meet `other`.
    fn merge(&mut self, other: Option<State>) -> Option<State> {
        let own = self.leave();
        self.join(other, own, None)
    }

    fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        self.effort += 1;
        match statement {
            _ if !self.is_reached || self.effort >= EFFORT => {}
            Statement::If {
                condition,
                then,
                otherwise,
                ..
            } => self.branch(condition, [then, otherwise]),
            Statement::Loop {
                site, body, step, ..
            } => self.repeat(*site, body, step),
            Statement::Switch { body, .. } => self.switch(body),
            Statement::Call {
                into,
                function,
                arguments,
                ..
            } => self.call(*into, *function, arguments),
            Statement::Break => {
                let earlier = self.jumps.breaks.take();
                self.jumps.breaks = self.merge(earlier);
            }
            Statement::Continue => {
                let earlier = self.jumps.continues.take();
                self.jumps.continues = self.merge(earlier);
            }
            Statement::Return(value) => {
                if let Some(value) = value {
                    let lanes = self.lanes(value, self.steers(RESULT));
                    self.set(RESULT, lanes);
                }
                let earlier = self.jumps.returns.take();
                self.jumps.returns = self.merge(earlier);
            }
            _ => self.effect(statement),
        }
    }

    fn branch(&mut self, condition: &Expr, [then, otherwise]: [&[Statement]; 2]) {
        let test = self.test(condition, false);
        let (opposite, before) = (self.terms.not(test), self.copy());
        self.state.path = self.terms.extend(before.path, Passage::Test(test));
        self.block(then);
        let first = self.leave();
        let path = self.terms.extend(before.path, Passage::Test(opposite));
        self.arrive(Some(State { path, ..before }));
        self.block(otherwise);
        let second = self.leave();
        let joined = self.join(first, second, Some(test));
        self.arrive(joined);
    }

    fn switch(&mut self, body: &[Statement]) {
        let (before, outer) = (self.leave(), self.jumps.breaks.take());
        for statement in body {
            if let Statement::Case(_) = statement {
                let joined = self.merge(before.clone());
                self.arrive(joined);
            } else {
                self.statement(statement);
            }
        }
        let has_default = body
            .iter()
            .any(|case| matches!(case, Statement::Case(None)));
        let breaks = replace(&mut self.jumps.breaks, outer);
        let left = self.merge(breaks);
        let joined = self.join(left, before.filter(|_| !has_default), None);
        self.arrive(joined);
    }

    fn repeat(&mut self, site: SiteId, body: &[Statement], step: &[Statement]) {
        let mut changed = HashSet::new();
        for block in [body, step] {
            walk(block, &mut |statement| {
                self.effort += 1;
                changed.extend(statement.targets());
            });
        }
        (self.state.values).retain(|(variable, _), _| {
            !(changed.contains(variable) && self.wandering.contains(variable))
        });
        let mut counters = Vec::new();
        for (key, value) in self
            .state
            .values
            .iter_mut()
            .filter(|(key, _)| changed.contains(&key.0))
        {
            let (first, node) = (value.term, self.terms.nodes[value.term]);
            value.term = self.terms.unknown(node.ty, node.reason, node.is_steady);
            counters.push((*key, *value, first));
        }
        let (id, round) = (
            self.terms.loops.len(),
            self.terms.unknown(Scalar::Ulong, Reason::Range, true),
        );
        self.terms.loops.push(Loop {
            round,
            counters: Vec::new(),
            again: None,
        });
        self.state.path = self.terms.extend(self.state.path, Passage::Head(id));
        self.require(Claim::Ends(site), Test::Ends(id));
        self.require(Claim::Counted(site), Test::Ends(id));

        let mut head = self.copy();
        let outer = (self.jumps.breaks.take(), self.jumps.continues.take());
        self.block(body);
        let continues = self.jumps.continues.take();
        let joined = self.merge(continues);
        self.arrive(joined);
        self.block(step);
        let (again, breaks) = (self.leave(), self.jumps.breaks.take());
        (self.jumps.breaks, self.jumps.continues) = outer;

        self.terms.loops[id].again = again.as_ref().map(|state| state.path);
        for (key, now, first) in counters {
            let next = again
                .as_ref()
                .map_or(Some(&now), |state| state.values.get(&key));
            match next.filter(|next| next.memory == now.memory) {
                Some(next) => self.terms.loops[id].counters.push(Counter {
                    now: now.term,
                    first,
                    next: next.term,
                }),
                None => self.wandering.extend(now.memory.map(|_| key.0)),
            }
            // The checked form may leave a loop between any two rounds, so only what holds at the head is left.
            if breaks
                .as_ref()
                .is_some_and(|state| state.values.get(&key) != Some(&now))
            {
                head.values.remove(&key);
            }
        }
        self.arrive(Some(head));
    }

    fn call(&mut self, into: Option<VariableId>, function: FunctionId, arguments: &[Expr]) {
        for (parameter, value) in self.tree.parameters(function).zip(arguments) {
            let lanes = self.lanes(value, self.steers(parameter));
            self.set(parameter, lanes);
        }
        let result = self.function(function);
        if let Some(into) = into {
            self.set(into, result.into());
        }
    }

    /// Walks a function whose parameters are set, and gives the lanes of its result.
    pub(super) fn function(&mut self, function: FunctionId) -> [Option<Value>; 4] {
        let Some(Ok(body)) = &self.tree.functions[function].body else {
            return [None; 4];
        };
        let (outer, caller): (Jumps, _) =
            (take(&mut self.jumps), replace(&mut self.function, function));
        self.block(&body.statements);
        let returns = replace(&mut self.jumps, outer).returns;
        let joined = self.merge(returns);
        self.function = caller;
        self.arrive(joined);
        self.effort += self.state.values.len();
        (self.state.values).retain(|(variable, _), _| !body.variables.contains(variable));
        [0, 1, 2, 3].map(|lane| self.state.values.remove(&(RESULT, lane)))
    }
}
