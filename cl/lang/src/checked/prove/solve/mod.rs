//! Tests a kernel's duties against the numbers of one launch.

mod arithmetic;
mod conditions;
mod facts;
mod ids;
mod linear;
mod loops;
mod tiles;

use self::facts::{Facts, Mark};
use self::linear::{Linear, Span};
use self::tiles::Tile;
use super::terms::{Node, Operator, Passage, PathId, START, TermId};
use super::{Claim, Duties, Given, Launch, Memory, Place, Proof, Reason, Test};

/// How many terms a proof may work out, for each that the kernel has. After that it knows no more.
const EFFORT: usize = 64;

/// The two ways in which a term is read as a sum.
#[derive(Clone, Copy)]
enum Reading {
    /// The sum and the term leave the same remainder by 2 to the bits of its type.
    Congruent,
    Exact,
}

struct Solver<'a> {
    duties: &'a Duties,
    launch: &'a Launch<'a>,
    facts: Facts,
    /// The sums that have been worked out on this path, each with its index in `places`.
    sums: Vec<(usize, Linear)>,
    /// Where in `sums` each reading of each term was put last. It may have gone since.
    places: Vec<u32>,
    /// For each loop whose head is on this path, whether it ends.
    ends: Vec<bool>,
    /// Whether to take it that nothing wraps. That is for guesses only.
    is_hopeful: bool,
    effort: usize,
}

#[derive(Clone, Copy)]
struct Scope(Mark, usize);

impl Duties {
    /// Which claims are true of `launch`.
    pub fn prove(&self, launch: &Launch<'_>) -> Proof {
        let (steps, count) = (&self.terms.steps, self.terms.nodes.len());
        let mut solver = Solver {
            duties: self,
            launch,
            facts: Facts::new(count),
            sums: Vec::with_capacity(64),
            places: vec![0; 2 * count],
            ends: vec![false; self.terms.loops.len()],
            is_hopeful: false,
            effort: EFFORT * (count + steps.len()),
        };
        let tiles = Vec::from_iter(self.patches.iter().map(|patch| solver.tile(patch)));
        let mut proof = Proof {
            failures: vec![None; self.claims.len()],
            idle: vec![false; self.claims.len()],
        };
        // The steps of the path in hand, each with the scope before it and whether any work-item gets there.
        let (mut taken, mut ahead) = (vec![(START, solver.scope(), true)], Vec::<PathId>::new());
        for duty in &self.duties {
            let mut path = duty.path;
            while taken
                .get(steps[path].depth)
                .is_none_or(|step| step.0 != path)
            {
                ahead.push(path);
                path = steps[path].before;
            }
            if let Some(&(_, scope, _)) = taken.get(steps[path].depth + 1) {
                solver.undo(scope);
                taken.truncate(steps[path].depth + 1);
            }
            let mut is_reached = taken[steps[path].depth].2;
            for path in ahead.drain(..).rev() {
                let scope = solver.scope();
                is_reached = is_reached && solver.pass(steps[path].passes);
                taken.push((path, scope, is_reached));
            }
            let reason = match self.claims[duty.claim] {
                _ if !is_reached => {
                    proof.idle[duty.claim] |= duty.reason > Reason::Range;
                    continue;
                }
                Claim::Counted(_) if duty.reason == Reason::Data => Reason::Data,
                _ if solver.holds(&duty.test, &tiles) => continue,
                Claim::Aligned(_) => Reason::Alignment,
                _ => duty.reason,
            };
            proof.failures[duty.claim] = proof.failures[duty.claim].max(Some(reason));
        }
        proof
    }
}

impl Solver<'_> {
    fn node(&self, id: TermId) -> Node {
        self.duties.terms.nodes[id]
    }

    fn scope(&self) -> Scope {
        Scope(self.facts.mark(), self.sums.len())
    }

    fn undo(&mut self, Scope(mark, sums): Scope) {
        self.facts.undo(mark);
        self.sums.truncate(sums);
    }

    /// Runs `work`, and forgets all that it has assumed.
    fn aside<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.scope();
        let result = work(self);
        self.undo(scope);
        result
    }

    fn recall(&self, id: TermId, reading: Reading) -> Option<Linear> {
        let place = 2 * id + reading as usize;
        let (own, sum) = self.sums.get(self.places[place] as usize)?;
        (*own == place).then_some(*sum)
    }

    fn remember(&mut self, id: TermId, reading: Reading, sum: Linear) -> Linear {
        let place = 2 * id + reading as usize;
        self.places[place] = self.sums.len() as u32;
        self.sums.push((place, sum));
        sum
    }

    /// Goes one step along a path. False if no work-item can.
    fn pass(&mut self, passage: Passage) -> bool {
        match passage {
            Passage::Start => {}
            Passage::Test(test) => return self.assume(test, true),
            Passage::Head(id) => self.ends[id] = self.enter(&self.duties.terms.loops[id]),
        }
        true
    }

    /// Its length, and a power of two that divides its address.
    fn extent(&self, memory: Memory) -> (u64, u64) {
        match memory {
            // The printer aligns it for any access that fits inside it.
            Memory::Variable(_, size) => (size, u64::MAX),
            Memory::Argument(parameter) => match self.launch.arguments[parameter] {
                Given::Memory { length, align, .. } => (length, align),
                Given::Value(_) | Given::Other => (0, 1),
            },
        }
    }

    fn is_inside(&mut self, place: &Place) -> bool {
        let last = i128::from(self.extent(place.memory).0) - i128::from(place.size);
        let offset = self.exact(place.offset);
        last >= 0 && self.facts.is_within(&offset, Span::new(0, last))
    }

    fn is_aligned(&mut self, place: &Place) -> bool {
        let (offset, mask) = (self.congruent(place.offset), place.align - 1);
        let low_bits = offset
            .parts()
            .fold(offset.constant as u64, |bits, part| bits | part.1 as u64);
        self.extent(place.memory).1 >= place.align && low_bits & mask == 0
    }

    fn holds(&mut self, test: &Test, tiles: &[Option<Tile>]) -> bool {
        match test {
            Test::Inside(place) => self.is_inside(place),
            Test::Aligned(place) => self.is_aligned(place),
            Test::Holds(test) => !self.aside(|this| this.assume(*test, false)),
            &Test::Below(index, count) => {
                let index = self.exact(index);
                self.facts
                    .is_within(&index, Span::new(0, i128::from(count) - 1))
            }
            Test::Ends(id) => self.ends[*id],
            &Test::Fits(operator, a, b) => self.fits(operator, a, b),
            Test::Filled(place, patches) => {
                let mut tiles = patches.iter().filter_map(|patch| tiles[*patch].as_ref());
                tiles.any(|tile| self.is_covered(place, tile))
            }
            Test::Exclusive => self.launch.is_exclusive,
            Test::Small => (self.launch.arguments.iter())
                .all(|given| !matches!(given, Given::Memory { length, .. } if length >> 31 != 0)),
            Test::Unshifted => (self.launch.arguments.iter())
                .all(|given| !matches!(given, Given::Memory { start: 1.., .. })),
            Test::Never => false,
        }
    }

    /// Whether a sum, a difference or a product stays within its type.
    fn fits(&mut self, operator: Operator, a: TermId, b: TermId) -> bool {
        let all = Span::of(self.node(a).ty);
        let (a, b) = (self.exact(a), self.exact(b));
        let result = match (operator, a.as_constant(), b.as_constant()) {
            (Operator::Add, ..) => a.add(1, &b),
            (Operator::Subtract, ..) => a.minus(&b),
            (_, Some(factor), _) => b.times(factor),
            (_, _, Some(factor)) => a.times(factor),
            _ => {
                return all.contains(
                    self.facts
                        .span(&a)
                        .corners(self.facts.span(&b), i128::saturating_mul),
                );
            }
        };
        result.is_some_and(|result| self.facts.is_within(&result, all))
    }
}
