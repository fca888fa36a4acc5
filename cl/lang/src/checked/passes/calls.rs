//! The functions that a kernel uses. Recursion is refused, and so is what would overflow a stack or
//! the driver's compiler once all of them are inlined.

use std::collections::{HashMap, HashSet};

use crate::checked::tree::{Body, Function, FunctionId, Op, Statement, Tree, walk};
use crate::{Address, MAX_DEPTH, Position, Problem};

/// The private memory of one work-item, in bytes. NVIDIA allows 512 KiB, which includes its own use.
const MAX_PRIVATE: u64 = 256 << 10;
/// Statements, counting a function once for each call. The largest real kernels have a fiftieth of that.
const MAX_STATEMENTS: u64 = 1_000_000;

pub(in crate::checked) struct Calls<'a> {
    /// Each comes after those that it calls, so the kernel is last.
    pub functions: Vec<(FunctionId, &'a Body)>,
    /// An upper bound of the bytes that the variables of one work-item take.
    pub private_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    bytes: u64,
    statements: u64,
    has_barrier: bool,
}

struct Search<'a> {
    tree: &'a Tree,
    functions: Vec<(FunctionId, &'a Body)>,
    /// `None` while a function's own calls are being followed.
    costs: HashMap<FunctionId, Option<Cost>>,
}

pub(in crate::checked) fn follow(tree: &Tree, kernel: FunctionId) -> Result<Calls<'_>, Problem> {
    let mut search = Search {
        tree,
        functions: Vec::new(),
        costs: HashMap::new(),
    };
    let cost = search.visit(kernel, tree.functions[kernel].at, 0)?;
    Ok(Calls {
        functions: search.functions,
        private_bytes: cost.bytes,
    })
}

impl Calls<'_> {
    pub(super) fn require_room(&self, kernel: &Function) -> Result<(), Problem> {
        if self.private_bytes <= MAX_PRIVATE {
            return Ok(());
        }
        Err(kernel.at.problem(format!(
            "`{}` needs {} bytes of private memory, and the limit is {} KiB",
            kernel.name,
            self.private_bytes,
            MAX_PRIVATE >> 10
        )))
    }
}

impl Search<'_> {
    fn visit(&mut self, id: FunctionId, at: Position, depth: usize) -> Result<Cost, Problem> {
        let function = &self.tree.functions[id];
        let name = &function.name;
        match self.costs.get(&id) {
            Some(Some(cost)) => return Ok(*cost),
            Some(None) => return Err(at.problem(format!("`{name}` is recursive"))),
            None if depth > MAX_DEPTH => {
                return Err(at.problem(format!("calls are nested more than {MAX_DEPTH} deep")));
            }
            None => self.costs.insert(id, None),
        };
        let body = function
            .body
            .as_ref()
            .ok_or_else(|| at.problem(format!("`{name}` is not defined")))?;
        let body = body.as_ref().map_err(Problem::clone)?;

        let mut statements = Vec::new();
        walk(&body.statements, &mut |statement| {
            statements.push(statement)
        });
        // The parser's own numbers share registers, unless they have an address or outlast a barrier.
        let (mut cost, mut fresh, mut lasting) = (Cost::default(), HashSet::new(), HashSet::new());
        for statement in statements {
            let pointer = statement.access().map(|access| &access.pointer);
            for value in statement.values().into_iter().chain(pointer) {
                value.walk(&mut |node| match node.op {
                    Op::Variable(id) if fresh.contains(&id) => {}
                    Op::Variable(id) | Op::AddressOf(id) => _ = lasting.insert(id),
                    _ => {}
                });
            }
            let inner = match statement {
                Statement::Call { function, at, .. } => self.visit(*function, *at, depth + 1)?,
                _ => Cost::default(),
            };
            cost.bytes = cost.bytes.saturating_add(inner.bytes);
            cost.statements += inner.statements + 1;
            if inner.has_barrier
                || matches!(
                    statement,
                    Statement::Collective { .. } | Statement::Agree { .. }
                )
            {
                (cost.has_barrier, fresh) = (true, HashSet::new());
            }
            fresh.extend(statement.target());
        }
        for id in body.variables.clone() {
            let variable = &self.tree.variables[id];
            let object = &variable.object;
            let bytes = match object.space {
                Address::Local if depth > 0 => {
                    return Err(at.problem(format!(
                        "`{name}` has `local` variables, and is called by another function"
                    )));
                }
                Address::Private
                    if variable.name.is_empty()
                        && !object.ty.is_aggregate()
                        && !lasting.contains(&id) =>
                {
                    0
                }
                Address::Private if object.ty.pointee().is_some() => 32,
                Address::Private => object.ty.size(),
                _ => 0,
            };
            cost.bytes = cost.bytes.saturating_add(bytes);
        }
        if cost.statements > MAX_STATEMENTS {
            return Err(function.at.problem(format!(
                "with its calls, `{name}` has more than {MAX_STATEMENTS} statements"
            )));
        }
        self.costs.insert(id, Some(cost));
        self.functions.push((id, body));
        Ok(cost)
    }
}
