//! What is worked out when the walk is over.

use std::collections::HashMap;

use crate::Position;
use crate::checked::passes::Findings;
use crate::checked::prove::terms::{Operator, Passage, Term, TermId};
use crate::checked::prove::{Claim, Duties, Reason, Test};
use crate::checked::tree::{Hazard, Statement, Tree, walk};

/// Each check of the fully checked form in the order of the source, with the claims that would remove it.
pub(super) fn checks(
    tree: &Tree,
    findings: &Findings<'_>,
    claims: &HashMap<Claim, usize>,
) -> Vec<(Position, Vec<usize>)> {
    let mut checks = Vec::new();
    for (_, body) in &findings.calls.functions {
        walk(&body.statements, &mut |statement| {
            let (site, own) = match (statement, statement.access()) {
                (_, Some(access)) if access.fixed_place(tree).is_none() => (
                    access.site,
                    vec![Claim::Inside(access.site), Claim::Aligned(access.site)],
                ),
                (Statement::Check { site, .. }, _) => (*site, vec![Claim::Holds(*site)]),
                (Statement::Agree { site, .. }, _) => (*site, Vec::new()),
                (Statement::Collective { site, .. }, _)
                    if findings.flow.doubtful.contains(site)
                        && matches!(tree.sites[*site].hazard, Hazard::Divergence { .. }) =>
                {
                    (*site, Vec::new())
                }
                _ => return,
            };
            let own = own.iter().filter_map(|claim| claims.get(claim).copied());
            checks.push((tree.sites[site].at, own.collect()));
        });
    }
    checks.sort_by_key(|(at, _): &(Position, _)| (at.unit, at.line, at.column));
    checks
}

impl Test {
    fn terms(&self) -> Vec<TermId> {
        match *self {
            Test::Inside(place) | Test::Aligned(place) | Test::Filled(place, _) => {
                vec![place.offset]
            }
            Test::Holds(term) | Test::Below(term, _) => vec![term],
            Test::Fits(_, a, b) => vec![a, b],
            Test::Ends(_) | Test::Exclusive | Test::Small | Test::Unshifted | Test::Never => {
                Vec::new()
            }
        }
    }
}

impl Duties {
    /// Forgets the counters that no duty depends on, and notes the arguments that some do.
    pub(super) fn drop_unused(&mut self) {
        let terms = &mut self.terms;
        let counters = terms.loops.iter().flat_map(|own| &own.counters);
        let sources = HashMap::<_, _>::from_iter(
            counters.map(|counter| (counter.now, [counter.first, counter.next])),
        );
        let tests = terms.steps.iter().filter_map(|step| match step.passes {
            Passage::Test(test) => Some(test),
            _ => None,
        });
        let mut pending = Vec::from_iter(
            (self.duties.iter().flat_map(|duty| duty.test.terms()))
                .chain(self.patches.iter().map(|patch| patch.offset))
                .chain(tests),
        );
        let mut is_used = vec![false; terms.nodes.len()];
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_used[id], true) {
                let term = terms.nodes[id].term;
                pending.extend(
                    term.operands()
                        .chain(sources.get(&id).into_iter().flatten().copied()),
                );
                if let Term::Argument { parameter, .. } = term {
                    self.read.push(parameter);
                }
            }
        }
        for own in &mut terms.loops {
            own.counters.retain(|counter| is_used[counter.now]);
        }
    }

    /// Gives each duty the reason that its terms and its path have.
    pub(super) fn find_reasons(&mut self) {
        let terms = &mut self.terms;
        for counter in terms.loops.iter().flat_map(|own| &own.counters) {
            let mut next = terms.nodes[counter.next];
            while let Term::Convert(inner) = next.term {
                next = terms.nodes[inner];
            }
            let least = match next.term {
                Term::Binary(Operator::Add | Operator::Subtract, ..) => Reason::Range,
                _ => Reason::NotFollowed,
            };
            let own = &mut terms.nodes[counter.now].reason;
            *own = (*own).max(next.reason).max(least);
        }
        // A term comes after its operands, and a path after its beginning.
        for id in 0..terms.nodes.len() {
            let operands = terms.nodes[id]
                .term
                .operands()
                .map(|operand| terms.nodes[operand].reason);
            terms.nodes[id].reason = operands.fold(terms.nodes[id].reason, Reason::max);
        }
        let mut paths = Vec::<Reason>::new();
        for step in &terms.steps {
            paths.push(match step.passes {
                Passage::Start => Reason::Range,
                Passage::Test(test) => paths[step.before].max(terms.nodes[test].reason),
                Passage::Head(_) => paths[step.before],
            });
        }
        for duty in &mut self.duties {
            let own = duty
                .test
                .terms()
                .into_iter()
                .map(|id| terms.nodes[id].reason);
            duty.reason = match duty.test {
                Test::Never => Reason::NotFollowed,
                Test::Ends(id) => paths[terms.loops[id].again.unwrap_or(duty.path)],
                _ => own.fold(paths[duty.path], Reason::max),
            };
        }
    }
}
