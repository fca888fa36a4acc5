//! Where the barriers and the other group functions are. `print::lockstep` has all work-items reach each.

use std::collections::HashSet;

use super::Calls;
use crate::Problem;
use crate::checked::tree::{FunctionId, SiteId, Statement};

#[derive(Default)]
pub(in crate::checked) struct Collectives {
    /// The functions that have one, themselves or in a call.
    pub functions: HashSet<FunctionId>,
    /// The same for each `If`, `Switch` and `Loop`.
    branches: HashSet<SiteId>,
}

pub(super) fn find(calls: &Calls<'_>) -> Result<Collectives, Problem> {
    let mut found = Collectives::default();
    for &(id, body) in &calls.functions {
        if found.search(&body.statements) {
            if let Some(at) = body.first_goto {
                return Err(at.problem("a function has both a `goto` and a barrier"));
            }
            found.functions.insert(id);
        }
    }
    Ok(found)
}

impl Collectives {
    /// Whether `statement` is one, or has one inside it.
    pub fn is_in(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Collective { .. } | Statement::Agree { .. } => true,
            Statement::Call { function, .. } => self.functions.contains(function),
            _ => statement
                .branch()
                .is_some_and(|site| self.branches.contains(&site)),
        }
    }

    fn search(&mut self, block: &[Statement]) -> bool {
        let mut has_one = false;
        for statement in block {
            if statement
                .blocks()
                .map(|inner| self.search(inner))
                .contains(&true)
            {
                self.branches.extend(statement.branch());
            }
            has_one |= self.is_in(statement);
        }
        has_one
    }
}
