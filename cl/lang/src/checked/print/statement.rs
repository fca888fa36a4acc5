//! Statements as the source has them.

use super::lockstep::RETURNED;
use super::{Jumps, Printer, emit};
use crate::checked::prove::Claim;
use crate::checked::tree::{SiteId, Statement, Unroll, VariableId, walk};

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &[Statement], jumps: Jumps) {
        block
            .iter()
            .for_each(|statement| self.statement(statement, jumps));
    }

    pub(super) fn assign(&mut self, variable: VariableId, value: String) {
        emit!(self, "v{variable} = {};", self.kept(variable, value));
    }

    pub(super) fn call(&mut self, into: Option<VariableId>, call: String) {
        match into {
            Some(into) => self.assign(into, call),
            None => emit!(self, "{call};"),
        }
    }

    pub(super) fn statement(&mut self, statement: &Statement, jumps: Jumps) {
        match statement {
            Statement::Assign(variable, value) => {
                let value = self.expr(value);
                self.assign(*variable, value);
            }
            Statement::Load(into, access) => self.load(*into, access),
            Statement::Store(access, value) => self.store(access, value),
            Statement::Check { site, .. } if self.is_proved(Claim::Holds(*site)) => {}
            Statement::Check {
                holds,
                site,
                values,
            } => {
                let mut values = Vec::from_iter(values.iter().map(|value| self.expr(value)));
                values.resize(3, "0".into());
                let fails = format!("!{}", self.expr(holds));
                self.fault_if(&fails, *site, &values.join(", "));
            }
            Statement::Call {
                into,
                function,
                arguments,
                ..
            } => {
                let list = String::from_iter(
                    arguments
                        .iter()
                        .map(|value| format!(", {}", self.expr(value))),
                );
                self.call(*into, format!("__cl_f{function}(faults, ballot{list})"));
            }
            Statement::Builtin {
                into,
                name,
                arguments,
            } => self.built_in(*into, name, arguments, statement.access()),
            Statement::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                emit!(self, "if ({}) {{", self.expr(condition));
                self.block(then, jumps);
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.block(otherwise, jumps);
                }
                self.line("}");
            }
            Statement::Loop {
                site,
                unroll,
                body,
                step,
            } => self.repeat(*site, *unroll, [body, step], jumps),
            Statement::Switch { value, body, .. } => {
                emit!(self, "switch ({}) {{", self.expr(value));
                self.block(
                    body,
                    Jumps {
                        resume_after_break: None,
                        ..jumps
                    },
                );
                self.line("}");
            }
            Statement::Case(Some(value)) => emit!(self, "case {}:;", self.expr(value)),
            Statement::Case(None) => self.line("default:;"),
            Statement::Break => self.jump("break;", jumps.resume_after_break, jumps),
            Statement::Continue => {
                self.jump(
                    &format!("goto step{};", jumps.plain_loop),
                    jumps.resume_after_continue,
                    jumps,
                );
            }
            Statement::Return(value) => {
                let value = value
                    .as_ref()
                    .map(|value| self.expr(value))
                    .unwrap_or_default();
                if jumps.idle_at.is_some() && !value.is_empty() {
                    emit!(self, "result = {value};");
                }
                self.jump(&format!("return {value};"), Some(RETURNED), jumps);
            }
            Statement::Label(number) => {
                self.labels.insert(*number);
                emit!(self, "label{number}:;");
            }
            Statement::Goto(number) => {
                // A jump backwards makes a loop, which has to end like any other.
                if self.labels.contains(number) {
                    emit!(
                        self,
                        "if (++jumps == 0 || faults->count == __cl_too_many) return {};",
                        self.fallback
                    );
                }
                emit!(self, "goto label{number};");
            }
            Statement::Collective {
                into,
                name,
                arguments,
                ..
            } => {
                let arguments = Vec::from_iter(arguments.iter().map(|value| self.expr(value)));
                self.call(*into, format!("{name}({})", arguments.join(", ")));
            }
            Statement::Agree { .. } => unreachable!("it is printed in lockstep"),
        }
    }

    /// Prints the `plain` jump, unless the work-item has to go idle until `resume`.
    fn jump(&mut self, plain: &str, resume: Option<usize>, jumps: Jumps) {
        match resume.zip(jumps.idle_at) {
            Some((place, label)) => emit!(self, "skip = {place}; goto idle{label};"),
            None => self.line(plain),
        }
    }

    /// A compiler may take a loop that cannot end for code that is never reached, and drop the checks that
    /// lead to it. So each that is not proved to end counts its rounds, and ends after 2^64.
    pub(super) fn loop_head(&mut self, site: SiteId, unroll: Option<Unroll>, head: &str) {
        emit!(self, "rounds{site} = 0;");
        match unroll {
            Some(Unroll::Fully) => self.line("#pragma unroll"),
            Some(Unroll::By(count)) => emit!(self, "#pragma unroll {count}"),
            None => {}
        }
        self.line(head);
    }

    fn repeat(
        &mut self,
        site: SiteId,
        unroll: Option<Unroll>,
        [body, step]: [&[Statement]; 2],
        jumps: Jumps,
    ) {
        let mut may_fault = false;
        for block in [body, step] {
            walk(block, &mut |statement| {
                may_fault |= match statement {
                    Statement::Check { site, .. } => !self.is_proved(Claim::Holds(*site)),
                    Statement::Call { .. } => true,
                    _ => (statement.access()).is_some_and(|access| self.is_checked(access)),
                };
            });
        }
        let inside = Jumps {
            plain_loop: site,
            idle_at: jumps.idle_at,
            ..Jumps::default()
        };
        self.loop_head(site, unroll, "for (;;) {");
        self.block(body, inside);
        emit!(self, "step{site}:;");
        self.block(step, inside);
        if !self.is_proved(Claim::Ends(site)) {
            emit!(self, "if (++rounds{site} == 0) break;");
        }
        if may_fault
            && !self.is_proved(Claim::Counted(site))
            && unroll.is_none()
            && !self.findings.flow.relied_on.contains(&site)
        {
            self.line("if (faults->count == __cl_too_many) break;");
        }
        self.line("}");
    }
}
