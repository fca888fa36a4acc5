//! Walks a kernel once, with every call inlined, and notes what has to hold for each claim.

mod control;
mod memory;
mod summary;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::terms::{PathId, Query, Term, TermId, Terms};
use super::{Claim, Duties, Duty, Memory, Place, Reason, Test};
use crate::Scalar;
use crate::checked::passes::Findings;
use crate::checked::tree::{FunctionId, Statement, Tree, Type, VariableId};

/// How many statements a walk may pass and variables it may copy. Past that the kernel keeps all its checks.
const EFFORT: usize = 4_000_000;

/// Stands for a function's result among the variables.
const RESULT: VariableId = VariableId::MAX;

/// An integer, or a pointer's offset in its memory.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Value {
    term: TermId,
    memory: Option<Memory>,
}

/// What is known at a statement that can be reached.
#[derive(Clone, Default)]
struct State {
    path: PathId,
    /// By variable and lane. One that is missing may be anything.
    values: BTreeMap<(VariableId, u8), Value>,
    /// The patches that this work-item has stored to, and those that its whole group has, before a barrier.
    stored: Vec<usize>,
    filled: Vec<usize>,
}

/// What is known at the jumps that have not yet arrived.
#[derive(Default)]
struct Jumps {
    breaks: Option<State>,
    continues: Option<State>,
    returns: Option<State>,
}

struct Planner<'a> {
    tree: &'a Tree,
    findings: &'a Findings<'a>,
    parameters: Range<VariableId>,
    /// The one that is being walked.
    function: FunctionId,
    terms: Terms,
    claims: HashMap<Claim, usize>,
    duties: Vec<Duty>,
    patches: Vec<Place>,
    state: State,
    /// False after a jump, when `state` means nothing.
    is_reached: bool,
    jumps: Jumps,
    /// Whether the expression in hand is one whose loads happen once: see `Flow::steering`.
    is_steering: bool,
    /// The pointers that a loop takes to other memory, as far as they are known.
    wandering: HashSet<VariableId>,
    /// The struct parameters that never change.
    fixed: HashSet<VariableId>,
    /// The kernel's local memory.
    locals: Vec<(VariableId, Memory)>,
    effort: usize,
}

pub(in crate::checked) fn plan(tree: &Tree, findings: &Findings<'_>, kernel: FunctionId) -> Duties {
    let has_goto = (findings.calls.functions.iter()).any(|(_, body)| body.first_goto.is_some());
    let (mut wandering, mut effort) = (HashSet::new(), if has_goto { EFFORT } else { 0 });
    // A walk takes each pointer to stay in its memory. If one does not, it starts again.
    loop {
        let known = wandering.len();
        let mut planner = Planner::new(tree, findings, kernel, wandering, effort);
        planner.kernel(kernel);
        if planner.effort >= EFFORT {
            return Planner::new(tree, findings, kernel, HashSet::new(), 0).finish();
        }
        if planner.wandering.len() == known {
            return planner.finish();
        }
        (wandering, effort) = (planner.wandering, planner.effort);
    }
}

impl<'a> Planner<'a> {
    fn new(
        tree: &'a Tree,
        findings: &'a Findings<'a>,
        kernel: FunctionId,
        wandering: HashSet<VariableId>,
        effort: usize,
    ) -> Self {
        Planner {
            tree,
            findings,
            parameters: tree.parameters(kernel),
            function: kernel,
            terms: Terms::new(),
            claims: HashMap::new(),
            duties: Vec::new(),
            patches: Vec::new(),
            state: State::default(),
            is_reached: true,
            jumps: Jumps::default(),
            is_steering: false,
            wandering,
            fixed: memory::fixed_parameters(tree, findings, kernel),
            locals: Vec::new(),
            effort,
        }
    }

    fn kernel(&mut self, kernel: FunctionId) {
        for (parameter, variable) in self.parameters.clone().enumerate() {
            match self.tree.variables[variable].object.ty {
                Type::Pointer(_) => {
                    let start = self.start_of(Memory::Argument(parameter));
                    self.set(variable, vec![Some(start)]);
                }
                Type::Number(_) => self.set_from_argument(variable, parameter, 0),
                _ => {}
            }
        }
        self.require(Claim::Exclusive, Test::Exclusive);
        let are_small = (self.findings.calls.functions.iter())
            .flat_map(|(_, body)| body.variables.clone())
            .chain(self.findings.origins.addressed.iter().copied())
            .all(|id| self.tree.variables[id].object.ty.size() >> 31 == 0);
        self.require(
            Claim::Small,
            if are_small { Test::Small } else { Test::Never },
        );
        self.require(Claim::Unshifted, Test::Unshifted);
        self.locals = self.local_memory();
        for (variable, _) in self.locals.clone() {
            self.claim(Claim::Filled(variable));
        }
        self.function(kernel);
    }

    fn claim(&mut self, claim: Claim) -> usize {
        let count = self.claims.len();
        *self.claims.entry(claim).or_insert(count)
    }

    /// Notes that `claim` needs `test` to hold here.
    fn require(&mut self, claim: Claim, test: Test) {
        let duty = Duty {
            claim: self.claim(claim),
            path: self.state.path,
            test,
            reason: Reason::Range,
        };
        // The parts of a pointer are walked once for each step.
        let mut recent = self.duties.iter().rev().take(32);
        if !recent.any(|known| {
            (known.claim, known.path, &known.test) == (duty.claim, duty.path, &duty.test)
        }) {
            self.duties.push(duty);
        }
    }

    fn steers(&self, variable: VariableId) -> bool {
        match variable {
            RESULT => self.findings.flow.steering_results.contains(&self.function),
            _ => self.findings.flow.steering.contains(&variable),
        }
    }

    /// Gives each lane of a variable its value. One whose address is taken may change at any time.
    fn set(&mut self, variable: VariableId, lanes: Vec<Option<Value>>) {
        let is_followed = !self.findings.origins.addressed.contains(&variable);
        for (value, lane) in lanes.into_iter().zip(0..) {
            match value.filter(|_| is_followed) {
                Some(value) => self.state.values.insert((variable, lane), value),
                None => self.state.values.remove(&(variable, lane)),
            };
        }
    }

    fn set_numbers(
        &mut self,
        variable: VariableId,
        mut lane: impl FnMut(&mut Terms, Scalar, usize) -> TermId,
    ) {
        let Some(ty) = values::followed(&self.tree.variables[variable].object.ty) else {
            return self.set(variable, vec![None]);
        };
        let terms = (0..ty.lanes.into()).map(|index| lane(&mut self.terms, ty.scalar, index));
        let lanes = terms
            .map(|term| Some(Value { term, memory: None }))
            .collect();
        self.set(variable, lanes);
    }

    fn set_from_argument(&mut self, variable: VariableId, parameter: usize, start: usize) {
        self.set_numbers(variable, |terms, ty, lane| {
            let offset = start + lane * ty.size() as usize;
            terms.add(Term::Argument { parameter, offset }, ty)
        });
    }

    fn set_unknown(&mut self, variable: VariableId, reason: Reason) {
        let is_steady = self.steers(variable);
        self.set_numbers(variable, |terms, ty, _| {
            terms.unknown(ty, reason, is_steady)
        });
    }

    /// Walks a statement that holds no other and is no jump.
    fn effect(&mut self, statement: &Statement) {
        let argument = statement
            .access()
            .and_then(|access| self.access(statement, access));
        match (statement, argument) {
            (Statement::Assign(variable, value), _) => {
                let lanes = self.lanes(value, self.steers(*variable));
                return self.set(*variable, lanes);
            }
            (Statement::Load(into, _), Some((parameter, offset))) => {
                return self.set_from_argument(*into, parameter, offset);
            }
            (Statement::Check { holds, site, .. }, _) => {
                let test = self.test(holds, true);
                self.require(Claim::Holds(*site), Test::Holds(test));
            }
            _ if self.publishes(statement) => self.state.filled = self.state.stored.clone(),
            _ => {}
        }
        for into in statement.targets() {
            self.set_unknown(into, Reason::Data);
        }
    }

    fn finish(mut self) -> Duties {
        let ids = [0, 1, 2].map(|axis| {
            let parts = [Query::GroupId, Query::LocalId].map(|query| Term::Query(query, axis));
            let ty = self
                .terms
                .nodes
                .iter()
                .find(|node| parts.contains(&node.term))?
                .ty;
            Some(parts.map(|part| self.terms.add(part, ty)))
        });
        let mut claims = Vec::from_iter(self.claims.iter().map(|(claim, index)| (*index, *claim)));
        claims.sort_unstable_by_key(|(index, _)| *index);
        let mut duties = Duties {
            checks: summary::checks(self.tree, self.findings, &self.claims),
            terms: self.terms,
            claims: claims.into_iter().map(|(_, claim)| claim).collect(),
            duties: self.duties,
            patches: self.patches,
            ids,
            read: Vec::new(),
        };
        duties.drop_unused();
        duties.find_reasons();
        duties
    }
}
