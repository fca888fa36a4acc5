//! Accesses to memory: where they are, and whether local memory has been written before it is read.

use std::collections::HashSet;

use super::Planner;
use crate::Address;
use crate::checked::passes::Findings;
use crate::checked::prove::{Claim, Memory, Place, Test};
use crate::checked::tree::{
    Expr, FunctionId, MemoryAccess, Op, Purpose, Statement, Together, Tree, VariableId, walk,
};

/// A tile is filled by a few stores. A work-item's later ones are not remembered.
const MOST_PATCHES: usize = 16;

/// The kernel's struct parameters that nothing writes.
pub(super) fn fixed_parameters(
    tree: &Tree,
    findings: &Findings<'_>,
    kernel: FunctionId,
) -> HashSet<VariableId> {
    let mut fixed = HashSet::from_iter(tree.parameters(kernel).filter(|parameter| {
        tree.variables[*parameter].object.ty.is_aggregate()
            && !findings.origins.escaped.contains(parameter)
    }));
    if let Some((_, body)) = findings.calls.functions.last() {
        walk(&body.statements, &mut |statement| {
            let store = statement
                .access()
                .filter(|access| access.purpose != Purpose::Read);
            for changed in statement
                .targets()
                .chain(store.and_then(MemoryAccess::variable))
            {
                fixed.remove(&changed);
            }
        });
    }
    fixed
}

fn fences_local_memory(flags: &Expr) -> bool {
    match &flags.op {
        Op::Literal(name) => &**name == "CLK_LOCAL_MEM_FENCE",
        Op::Binary("|") | Op::Convert => flags.operands.iter().any(fences_local_memory),
        _ => false,
    }
}

impl Planner<'_> {
    /// The kernel's `local` variables and parameters.
    pub(super) fn local_memory(&self) -> Vec<(VariableId, Memory)> {
        let kernel = self.findings.calls.functions.last();
        let variables = kernel
            .into_iter()
            .flat_map(|(_, body)| body.variables.clone());
        Vec::from_iter(variables.filter_map(|id| {
            let object = &self.tree.variables[id].object;
            match object.ty.pointee() {
                Some(to) if to.space == Address::Local && self.parameters.contains(&id) => {
                    Some((id, Memory::Argument(id - self.parameters.start)))
                }
                None if object.space == Address::Local => {
                    Some((id, Memory::Variable(id, object.ty.size())))
                }
                _ => None,
            }
        }))
    }

    /// Whether it is a barrier after which each work-item sees what all have stored to local memory.
    pub(super) fn publishes(&self, statement: &Statement) -> bool {
        matches!(
            statement,
            Statement::Collective { name, arguments, among: Together::WorkGroup, site, .. }
                if name.ends_with("barrier")
                    && matches!(&arguments[..], [flags] if fences_local_memory(flags))
                    && !self.findings.flow.doubtful.contains(site)
        )
    }

    /// Notes the duties of an access. Gives the parameter and the offset if it is to a struct argument.
    pub(super) fn access(
        &mut self,
        statement: &Statement,
        access: &MemoryAccess,
    ) -> Option<(usize, usize)> {
        let MemoryAccess {
            size, align, site, ..
        } = *access;
        let place = self.place(&access.pointer, size, align);
        self.follow_local_memory(statement, access, place);
        if let Some((variable, offset)) = access.fixed_place(self.tree) {
            let is_argument = self.fixed.contains(&variable);
            return is_argument.then(|| (variable - self.parameters.start, offset as usize));
        }
        self.require_steps(access);
        self.require_arrays(access);
        self.require(Claim::Inside(site), place.map_or(Test::Never, Test::Inside));
        self.require(
            Claim::Aligned(site),
            place.map_or(Test::Never, Test::Aligned),
        );
        None
    }

    fn require_steps(&mut self, access: &MemoryAccess) {
        let (claim, mut pointer) = (Claim::Stepwise(access.site), &access.pointer);
        self.claim(claim);
        while let (Op::Offset | Op::Convert, [inner, ..]) = (&pointer.op, &pointer.operands[..]) {
            pointer = inner;
            match self.place(pointer, 0, 1) {
                Some(place) if self.terms.as_int(place.offset) == Some(0) => {}
                place => self.require(claim, place.map_or(Test::Never, Test::Inside)),
            }
        }
    }

    fn require_arrays(&mut self, access: &MemoryAccess) {
        for subscript in access.pointer.as_element().1 {
            let test = match self.lanes(subscript.index, true)[0] {
                Some(index) => Test::Below(index.term, subscript.count),
                None => Test::Never,
            };
            self.require(Claim::InArrays(access.site), test);
        }
    }

    fn place(&mut self, pointer: &Expr, size: u64, align: u64) -> Option<Place> {
        let to = self.lanes(pointer, true)[0]?;
        Some(Place {
            memory: to.memory?,
            offset: to.term,
            size,
            align,
        })
    }

    fn follow_local_memory(
        &mut self,
        statement: &Statement,
        access: &MemoryAccess,
        place: Option<Place>,
    ) {
        let may_be_local = match access.pointer.ty.pointee().map(|to| to.space) {
            Some(Address::Private) => self.findings.origins.has_generic,
            space => space == Some(Address::Local),
        };
        if !may_be_local {
            return;
        }
        let stored = |this: &Self| {
            (this.state.stored.iter()).any(|patch| Some(this.patches[*patch]) == place)
        };
        match (statement, place) {
            _ if stored(self) => {}
            // A vector of three lanes may leave a gap.
            (Statement::Store(_, value), Some(place)) if value.number().lanes != 3 => {
                if self.state.stored.len() < MOST_PATCHES {
                    self.effort += self.patches.len();
                    let known = self.patches.iter().position(|patch| *patch == place);
                    self.state.stored.push(known.unwrap_or(self.patches.len()));
                    self.patches.extend(known.is_none().then_some(place));
                }
            }
            _ if access.purpose == Purpose::Write => {}
            _ => {
                for (variable, memory) in self.locals.clone() {
                    let test = match place {
                        Some(place) if place.memory != memory => continue,
                        Some(place) => Test::Filled(place, self.state.filled.clone()),
                        None => Test::Never,
                    };
                    self.require(Claim::Filled(variable), test);
                }
            }
        }
    }
}
