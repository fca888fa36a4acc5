//! Code around barriers, printed so that no barrier is under a condition.
//!
//! Every work-item goes through every barrier and group function. One that the source would have led
//! elsewhere goes through idle: its `skip` is not 0, but names the place at which it is to take part again.
//! A loop goes round until all are idle. So a barrier that only some would reach hangs nothing and can be
//! reported, and PoCL, which miscompiles the code after a conditional barrier, is never given one.
//!
//! ```text
//! if (c) { a; barrier(); b; }      if (!skip && !c) skip = 7;
//!                                  if (!skip) { a; }  barrier();  if (!skip) { b; }
//!                                  if (skip == 7) skip = 0;
//! ```

use super::{Jumps, Printer, emit};
use crate::checked::passes::{Collectives, Findings};
use crate::checked::tree::{Expr, Hazard, SiteId, Statement, Together, Type};

/// The `skip` of a work-item that has returned, or came idle into the function.
pub(super) const RETURNED: usize = 1;

/// Whether the whole group reaches each barrier, under nothing but loops that are left only by their test.
/// Every driver compiles that, and those for CPUs do better without `skip`.
pub(super) fn is_needless(findings: &Findings<'_>) -> bool {
    let mut bodies = findings.calls.functions.iter();
    findings.flow.doubtful.is_empty()
        && bodies.all(|(_, body)| is_straight(&body.statements, &findings.collectives))
}

/// Whether no jump leads past a barrier in `block`, and no branch has one.
fn is_straight(block: &[Statement], collectives: &Collectives) -> bool {
    let end = block
        .iter()
        .rposition(|statement| collectives.is_in(statement));
    block[..end.map_or(0, |last| last + 1)]
        .iter()
        .all(|statement| match statement {
            Statement::Agree { .. } => false,
            Statement::Collective { .. } | Statement::Call { .. } => true,
            Statement::Loop { body, step, .. } if collectives.is_in(statement) => {
                let is_test =
                    |first: &Statement| matches!(first.blocks(), [[], [Statement::Break]]);
                let rest = &body[usize::from(body.first().is_some_and(is_test))..];
                [rest, step]
                    .iter()
                    .all(|part| !leaves(part, true) && is_straight(part, collectives))
            }
            _ => !collectives.is_in(statement) && !leaves(std::slice::from_ref(statement), false),
        })
}

/// Whether `block` has a `Return` or, if it `is_round` of a loop, another jump out of itself.
fn leaves(block: &[Statement], is_round: bool) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Return(_) => true,
        Statement::Break | Statement::Continue => is_round,
        _ => {
            let is_round = is_round && !matches!(statement, Statement::Loop { .. });
            statement
                .blocks()
                .iter()
                .any(|inner| leaves(inner, is_round))
        }
    })
}

impl Printer<'_> {
    /// A number that no other label or place has.
    fn new_place(&mut self) -> usize {
        self.places += 1;
        RETURNED + self.places
    }

    fn resume(&mut self, place: usize) {
        emit!(self, "if (skip == {place}) skip = 0;");
    }

    /// `jumps` has the places that `Break` and `Continue` lead to.
    pub(super) fn in_lockstep(&mut self, block: &[Statement], jumps: Jumps) {
        let collectives = &self.findings.collectives;
        for run in block.chunk_by(|a, b| !collectives.is_in(a) && !collectives.is_in(b)) {
            match run {
                [statement] if collectives.is_in(statement) => self.collective(statement, jumps),
                _ => {
                    let end = self.new_place();
                    self.line("if (!skip) {");
                    self.block(
                        run,
                        Jumps {
                            idle_at: Some(end),
                            ..jumps
                        },
                    );
                    self.line("}");
                    emit!(self, "idle{end}:;");
                }
            }
        }
    }

    /// The value of the first work-item of the group.
    fn first(&mut self, value: &str, among: Together) -> String {
        match among {
            Together::SubGroup => format!("sub_group_broadcast((uint){value}, 0u)"),
            Together::WorkGroup => {
                self.has_votes = true;
                format!("__cl_first(ballot, {value})")
            }
        }
    }

    fn collective(&mut self, statement: &Statement, jumps: Jumps) {
        let is_doubtful = |site: &SiteId| self.findings.flow.doubtful.contains(site);
        match statement {
            Statement::Collective { among, site, .. } => {
                let needs_all = matches!(self.tree.sites[*site].hazard, Hazard::Divergence { .. });
                if needs_all && is_doubtful(site) {
                    let first = self.first("!skip", *among);
                    self.fault_if(&format!("{first} != !skip"), *site, "0, 0, 0");
                }
                self.statement(statement, jumps);
            }
            Statement::Agree {
                into,
                value,
                among,
                site,
            } => {
                emit!(
                    self,
                    "v{into} = {};",
                    self.first(&format!("v{value}"), *among)
                );
                self.fault_if(&format!("!skip && v{into} != v{value}"), *site, "0, 0, 0");
            }
            Statement::Call {
                into,
                function,
                arguments,
                ..
            } => {
                // An idle work-item must not work an argument out: it has passed no check of a divisor.
                let list = String::from_iter(arguments.iter().map(|value| match value.ty {
                    Type::Image(..) => format!(", {}", self.expr(value)),
                    _ => format!(
                        ", skip ? {} : {}",
                        self.expr(&Expr::zero(value.ty.clone())),
                        self.expr(value)
                    ),
                }));
                self.call(
                    *into,
                    format!("__cl_f{function}(faults, ballot, skip != 0{list})"),
                );
            }
            Statement::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                let (middle, end) = (self.new_place(), self.new_place());
                emit!(
                    self,
                    "if (!skip && !{}) skip = {middle};",
                    self.expr(condition)
                );
                self.in_lockstep(then, jumps);
                if otherwise.is_empty() {
                    return self.resume(middle);
                }
                emit!(self, "skip = skip == {middle} ? 0 : skip ? skip : {end};");
                self.in_lockstep(otherwise, jumps);
                self.resume(end);
            }
            Statement::Loop {
                site,
                unroll,
                body,
                step,
            } => {
                let goes_on = if is_doubtful(site) {
                    "__cl_any(ballot, !skip)"
                } else {
                    "!skip"
                };
                self.has_votes |= is_doubtful(site);
                let (next, end) = (self.new_place(), self.new_place());
                let inside = Jumps {
                    resume_after_break: Some(end),
                    resume_after_continue: Some(next),
                    ..jumps
                };
                self.loop_head(*site, *unroll, "do {");
                self.in_lockstep(body, inside);
                self.resume(next);
                self.in_lockstep(step, inside);
                emit!(self, "}} while ({goes_on} && ++rounds{site} != 0);");
                self.resume(end);
            }
            Statement::Switch { value, body, .. } => self.switch_in_lockstep(value, body, jumps),
            _ => {}
        }
    }

    fn switch_in_lockstep(&mut self, value: &Expr, body: &[Statement], jumps: Jumps) {
        let is_case = |statement: &Statement| matches!(statement, Statement::Case(_));
        let (end, arms) = (self.new_place(), body.chunk_by(|_, next| !is_case(next)));
        let arms = Vec::from_iter(
            arms.filter(|arm| is_case(&arm[0]))
                .map(|arm| (self.new_place(), arm)),
        );
        self.line("if (!skip) {");
        emit!(self, "skip = {end};");
        emit!(self, "switch ({}) {{", self.expr(value));
        for (place, arm) in &arms {
            self.block(&arm[..1], jumps);
            emit!(self, "skip = {place}; break;");
        }
        self.line("}");
        self.line("}");
        for (place, arm) in arms {
            self.resume(place);
            self.in_lockstep(
                &arm[1..],
                Jumps {
                    resume_after_break: Some(end),
                    ..jumps
                },
            );
        }
        self.resume(end);
    }
}
