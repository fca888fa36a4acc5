//! Which checks one launch can do without.
//!
//! ```text
//! tree --plan, once--> what has to hold for each claim --solve, with a launch's numbers--> the claims that hold
//! ```
//!
//! A proof may fail for any reason, but must never succeed wrongly: the form that rests on it has no check there.

mod plan;
mod solve;
mod terms;

use std::collections::HashSet;

pub(super) use self::plan::plan;
use self::terms::{LoopId, Operator, PathId, TermId, Terms};
use super::tree::{Expr, SiteId, VariableId};
use crate::Position;

/// Something that the checked form need not guard against if it is true of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Claim {
    /// An access stays in its allocation.
    Inside(SiteId),
    Aligned(SiteId),
    /// So does each pointer from which its own is derived.
    Stepwise(SiteId),
    /// Each of its subscripts stays in the array of `Expr::as_element`.
    InArrays(SiteId),
    /// A `Check` passes.
    Holds(SiteId),
    /// A loop ends.
    Ends(SiteId),
    /// It does so after a number of rounds that no data can raise.
    Counted(SiteId),
    /// The signed arithmetic at this address in the tree does not overflow.
    Fits(usize),
    /// The work-group writes all of this local memory that it reads.
    Filled(VariableId),
    /// What the kernel writes is passed for no other parameter.
    Exclusive,
    /// No argument or variable has 2^31 bytes.
    Small,
    /// Each argument starts where the memory that is passed for it does.
    Unshifted,
}

impl Claim {
    pub fn fits(arithmetic: &Expr) -> Claim {
        Claim::Fits(std::ptr::from_ref(arithmetic).addr())
    }

    /// Whether a check stays unless it is proved.
    fn is_check(self) -> bool {
        matches!(self, Claim::Inside(_) | Claim::Aligned(_) | Claim::Holds(_))
    }
}

/// Why a check stays. Of two, the later is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// It is proved, but not for the form that runs.
    Fallback,
    /// It stays in its memory, but may be misaligned.
    Alignment,
    /// With these numbers it may fail.
    Range,
    /// It depends on something that the prover does not follow.
    NotFollowed,
    /// It depends on the contents of memory.
    Data,
}

/// Some bytes of an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    memory: Memory,
    offset: TermId,
    size: u64,
    align: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Memory {
    /// That of the parameter at this position.
    Argument(usize),
    /// A variable, and its size.
    Variable(VariableId, u64),
}

/// What has to hold at the end of a path. A claim has one for each call of its function.
struct Duty {
    claim: usize,
    path: PathId,
    test: Test,
    reason: Reason,
}

#[derive(PartialEq)]
enum Test {
    Inside(Place),
    Aligned(Place),
    Holds(TermId),
    /// It is at least 0, and less than this.
    Below(TermId, u64),
    Ends(LoopId),
    Fits(Operator, TermId, TermId),
    /// All work-items have stored to these [`Duties::patches`], and met at a barrier since.
    Filled(Place, Vec<usize>),
    Exclusive,
    Small,
    Unshifted,
    Never,
}

/// All that has to hold for one kernel.
pub struct Duties {
    terms: Terms,
    claims: Vec<Claim>,
    duties: Vec<Duty>,
    /// Stores to local memory.
    patches: Vec<Place>,
    /// For each axis on which the kernel asks for either, its group's id and its local id.
    ids: [Option<[TermId; 2]>; 3],
    /// The parameters whose values matter.
    read: Vec<usize>,
    /// Each check of the fully checked form, with the claims that would remove it.
    checks: Vec<(Position, Vec<usize>)>,
}

/// What is known when a kernel is launched. An axis that it does not have is 1 long.
pub struct Launch<'a> {
    /// The number of work-items, which is not 0.
    pub global: [u64; 3],
    /// The first id.
    pub offset: [u64; 3],
    /// `None` if the driver chooses.
    pub local: Option<[u64; 3]>,
    /// One for each parameter.
    pub arguments: &'a [Given<'a>],
    /// Whether no memory that the kernel writes is in another argument too.
    pub is_exclusive: bool,
}

/// An argument.
#[derive(Clone, Copy)]
pub enum Given<'a> {
    /// In the host's byte order.
    Value(&'a [u8]),
    /// In bytes.
    Memory {
        /// Where it starts in what is passed.
        start: u64,
        /// Its size.
        length: u64,
        /// A power of two that divides its address.
        align: u64,
    },
    /// Anything else.
    Other,
}

/// A choice among a kernel's claims, on which a form rests. The fully checked form rests on none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claims(Vec<bool>);

impl Claims {
    fn has(&self, claim: usize) -> bool {
        self.0.get(claim).is_some_and(|has| *has)
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.iter().filter(|has| **has).count()
    }
}

/// What is true of one launch.
pub struct Proof {
    /// Why each claim is not proved.
    failures: Vec<Option<Reason>>,
    /// The claims that hold only because this launch never gets there, and that the next may well not share.
    idle: Vec<bool>,
}

impl Proof {
    /// Whether the launch may run the form that rests on `claims`.
    pub fn supports(&self, claims: &Claims) -> bool {
        (self.failures.iter().enumerate()).all(|(claim, why)| why.is_none() || !claims.has(claim))
    }
}

impl Duties {
    /// The claims for a form that has fewer checks than the one on `best`. `None` if there is none, or if the
    /// launch seems to be a wrong one, which is not worth a form of its own.
    pub fn improve(&self, proof: &Proof, best: Option<&Claims>) -> Option<Claims> {
        let pairs = proof.failures.iter().zip(&proof.idle);
        let lasting = Claims(pairs.map(|(why, idle)| why.is_none() && !idle).collect());
        let checks = || (0..self.claims.len()).filter(|claim| self.claims[*claim].is_check());
        let is_wrong = checks().any(|claim| proof.failures[claim] == Some(Reason::Range));
        let is_better =
            best.is_none_or(|best| checks().any(|claim| lasting.has(claim) && !best.has(claim)));
        (is_better && !is_wrong && lasting.count() > 0).then_some(lasting)
    }

    /// Each check of the fully checked form, and why the form on `claims` has it too.
    pub fn checks(&self, proof: &Proof, claims: &Claims) -> Vec<(Position, Option<Reason>)> {
        let reason = |own: &[usize]| match own.iter().find(|claim| !claims.has(**claim)) {
            None if !own.is_empty() => None,
            None => Some(Reason::NotFollowed),
            Some(_) => {
                (own.iter().find_map(|claim| proof.failures[*claim])).or(Some(Reason::Fallback))
            }
        };
        Vec::from_iter(self.checks.iter().map(|(at, own)| (*at, reason(own))))
    }

    /// Whether a proof looks at the value of the parameter at this position.
    pub(super) fn reads(&self, position: usize) -> bool {
        self.read.contains(&position)
    }

    pub(super) fn chosen(&self, claims: &Claims) -> HashSet<Claim> {
        let pairs = self.claims.iter().zip(&claims.0);
        pairs
            .filter_map(|(claim, has)| has.then_some(*claim))
            .collect()
    }
}
