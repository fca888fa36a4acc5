//! A kernel's integers as terms over what a launch knows, and the conditions on the way to a statement.

use std::collections::HashMap;

use super::Reason;
use crate::Scalar;

/// Indices into [`Terms::nodes`], [`Terms::steps`] and [`Terms::loops`].
pub(super) type TermId = usize;
pub(super) type PathId = usize;
pub(super) type LoopId = usize;

/// The path that has no condition.
pub(super) const START: PathId = 0;

/// A deeper term is not followed, which bounds the recursion of a proof.
const DEEPEST: u8 = 48;

/// One value of one work-item. All arithmetic wraps, as it does in the checked form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Int(i128),
    /// The bytes at `offset` of an argument.
    Argument {
        parameter: usize,
        offset: usize,
    },
    Query(Query, usize),
    /// A value of which only the type is known, unless a [`Loop`] says more. No two have the same number.
    Unknown(usize),
    Convert(TermId),
    Binary(Operator, TermId, TermId),
    /// The first is a test.
    Select(TermId, TermId, TermId),
    // These four are tests, and so is an `Unknown` that `Terms::maybe` has made.
    Less(TermId, TermId),
    Equal(TermId, TermId),
    Both(TermId, TermId),
    Not(TermId),
}

/// A work-item function, which takes an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Query {
    GlobalId,
    LocalId,
    GroupId,
    GlobalSize,
    LocalSize,
    Groups,
    Offset,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Min,
    Max,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub term: Term,
    pub ty: Scalar,
    /// Whether it is 0 or 1.
    pub is_test: bool,
    /// False if it comes from a load that the driver may repeat with another result. Nothing is assumed of it.
    pub is_steady: bool,
    /// Whether one launch may see several values of it.
    pub varies: bool,
    /// What a failed proof is put down to.
    pub reason: Reason,
    depth: u8,
}

/// The end of a path.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub before: PathId,
    pub depth: usize,
    pub passes: Passage,
}

#[derive(Clone, Copy)]
pub(super) enum Passage {
    Start,
    /// This test has held.
    Test(TermId),
    /// Some round of a loop has begun.
    Head(LoopId),
}

pub(super) struct Loop {
    /// How many rounds have come before.
    pub round: TermId,
    pub counters: Vec<Counter>,
    /// The path from its head to the next round, if there is one.
    pub again: Option<PathId>,
}

/// A variable that a loop changes: its value at the head, before the loop, and after a round.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub now: TermId,
    pub first: TermId,
    pub next: TermId,
}

/// Equal terms have one id, so a guard is known to speak of the index that it guards.
pub(super) struct Terms {
    pub nodes: Vec<Node>,
    pub steps: Vec<Step>,
    pub loops: Vec<Loop>,
    ids: HashMap<(Term, Scalar), TermId>,
}

impl Term {
    pub fn operands(self) -> impl Iterator<Item = TermId> {
        use Term::*;
        let (ids, count) = match self {
            Int(_) | Argument { .. } | Query(..) | Unknown(_) => ([0; 3], 0),
            Convert(a) | Not(a) => ([a; 3], 1),
            Binary(_, a, b) | Less(a, b) | Equal(a, b) | Both(a, b) => ([a, b, b], 2),
            Select(test, yes, no) => ([test, yes, no], 3),
        };
        ids.into_iter().take(count)
    }
}

impl Terms {
    pub fn new() -> Self {
        let start = Step {
            before: START,
            depth: 0,
            passes: Passage::Start,
        };
        Terms {
            nodes: Vec::new(),
            steps: vec![start],
            loops: Vec::new(),
            ids: HashMap::new(),
        }
    }

    pub fn unknown(&mut self, ty: Scalar, reason: Reason, is_steady: bool) -> TermId {
        self.nodes.push(Node {
            term: Term::Unknown(self.nodes.len()),
            ty,
            is_test: false,
            is_steady,
            varies: true,
            reason,
            depth: 0,
        });
        self.nodes.len() - 1
    }

    /// A test that may go either way.
    pub fn maybe(&mut self, reason: Reason, is_steady: bool) -> TermId {
        let id = self.unknown(Scalar::Int, reason, is_steady);
        self.nodes[id].is_test = true;
        id
    }

    pub fn add(&mut self, term: Term, ty: Scalar) -> TermId {
        use Operator::*;
        if let Some(known) = self.ids.get(&(term, ty)) {
            return *known;
        }
        let (operands, own) = (
            || term.operands().map(|id| self.nodes[id]),
            |id: TermId| self.nodes[id],
        );
        let is_rough = match term {
            Term::Binary(And | Or | Xor | Multiply, a, b) if own(a).varies && own(b).varies => true,
            Term::Binary(Or | Xor, a, b) => own(a).varies || own(b).varies,
            Term::Binary(Divide | Remainder | ShiftLeft | ShiftRight, _, b) => own(b).varies,
            _ => false,
        };
        let least = if is_rough {
            Reason::NotFollowed
        } else {
            Reason::Range
        };
        let node = Node {
            term,
            ty,
            is_test: matches!(
                term,
                Term::Less(..) | Term::Equal(..) | Term::Both(..) | Term::Not(_)
            ),
            is_steady: operands().all(|node| node.is_steady),
            varies: operands().any(|node| node.varies)
                || matches!(
                    term,
                    Term::Query(Query::GlobalId | Query::LocalId | Query::GroupId, _)
                ),
            reason: operands().map(|node| node.reason).fold(least, Reason::max),
            depth: 1 + operands().map(|node| node.depth).max().unwrap_or(0),
        };
        let is_comparison = matches!(term, Term::Less(..) | Term::Equal(..));
        if node.depth > DEEPEST || (is_comparison && !node.is_steady) {
            let id = self.unknown(ty, node.reason.max(Reason::NotFollowed), node.is_steady);
            self.nodes[id].is_test = node.is_test;
            return id;
        }
        self.nodes.push(node);
        self.ids.insert((term, ty), self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    pub fn as_int(&self, id: TermId) -> Option<i128> {
        match self.nodes[id].term {
            Term::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn int(&mut self, value: i128, ty: Scalar) -> TermId {
        self.add(Term::Int(ty.wrap(value)), ty)
    }

    pub fn convert(&mut self, id: TermId, ty: Scalar) -> TermId {
        match self.nodes[id].ty == ty {
            true => id,
            false => self.add(Term::Convert(id), ty),
        }
    }

    /// `a` and `b` have one type.
    pub fn binary(&mut self, operator: Operator, a: TermId, b: TermId) -> TermId {
        use Operator::*;
        let (left, right) = (self.nodes[a], self.nodes[b]);
        let ty = left.ty;
        match (operator, left.term, self.as_int(b)) {
            (And, ..) if left.is_test && right.is_test => self.both(a, b),
            (Or, ..) if left.is_test && right.is_test => self.either(a, b),
            (Add, Term::Int(0), _) => b,
            // Unrolled code steps a pointer any number of times.
            (Add, Term::Binary(Add, base, earlier), Some(step))
                if self.as_int(earlier).is_some() =>
            {
                let sum = self.int(self.as_int(earlier).unwrap_or(0) + step, ty);
                self.add(Term::Binary(Add, base, sum), ty)
            }
            // Rounding down to a power of two.
            (And, _, Some(mask)) if (ty.wrap(!mask) + 1).count_ones() == 1 && mask != 0 => {
                let bits = self.int(mask.trailing_zeros().into(), ty);
                let quotient = self.add(Term::Binary(ShiftRight, a, bits), ty);
                self.add(Term::Binary(ShiftLeft, quotient, bits), ty)
            }
            _ => self.add(Term::Binary(operator, a, b), ty),
        }
    }

    pub fn less(&mut self, a: TermId, b: TermId) -> TermId {
        self.add(Term::Less(a, b), Scalar::Int)
    }

    pub fn equal(&mut self, a: TermId, b: TermId) -> TermId {
        match self.as_test(a).filter(|_| self.as_int(b) == Some(0)) {
            Some(test) => self.not(test),
            None => self.add(Term::Equal(a, b), Scalar::Int),
        }
    }

    /// The test whose value it is, in whatever type.
    fn as_test(&self, id: TermId) -> Option<TermId> {
        match self.nodes[id].term {
            Term::Convert(inner) => self.as_test(inner),
            _ => self.nodes[id].is_test.then_some(id),
        }
    }

    /// The test that it is not 0.
    pub fn truth(&mut self, id: TermId) -> TermId {
        let zero = self.int(0, self.nodes[id].ty);
        let is_zero = self.equal(id, zero);
        self.not(is_zero)
    }

    pub fn not(&mut self, test: TermId) -> TermId {
        match self.nodes[test].term {
            Term::Not(inner) => inner,
            _ => self.add(Term::Not(test), Scalar::Int),
        }
    }

    pub fn both(&mut self, a: TermId, b: TermId) -> TermId {
        self.add(Term::Both(a, b), Scalar::Int)
    }

    pub fn either(&mut self, a: TermId, b: TermId) -> TermId {
        let (a, b) = (self.not(a), self.not(b));
        let neither = self.both(a, b);
        self.not(neither)
    }

    pub fn select(&mut self, test: TermId, yes: TermId, no: TermId) -> TermId {
        // What the parser makes of `&&` and `||` when their right side has an effect.
        match (self.as_int(yes), self.as_int(no)) {
            _ if yes == no => yes,
            (_, Some(0)) if self.nodes[yes].is_test => self.both(test, yes),
            (Some(1), _) if self.nodes[no].is_test => self.either(test, no),
            _ => self.add(Term::Select(test, yes, no), self.nodes[yes].ty),
        }
    }

    pub fn extend(&mut self, before: PathId, passes: Passage) -> PathId {
        self.steps.push(Step {
            before,
            depth: self.steps[before].depth + 1,
            passes,
        });
        self.steps.len() - 1
    }

    /// The longest path that both begin with.
    pub fn shared(&self, mut a: PathId, mut b: PathId) -> PathId {
        while a != b {
            (a, b) = (self.steps[a.max(b)].before, a.min(b));
        }
        a
    }
}
