//! Which allocation each pointer may come from, whatever it has been cast to.
//!
//! No pointer is ever in memory, so assignments, arguments and results are all the ways that one takes.

use std::collections::HashSet;

use super::Calls;
use super::graph::Graph;
use crate::checked::tree::{Expr, FunctionId, Op, Purpose, Statement, Tree, VariableId, walk};
use crate::{Address, Problem};

pub(in crate::checked) struct Origins {
    /// The pointer variables through whose value something may be read, and written.
    pub read: HashSet<VariableId>,
    pub written: HashSet<VariableId>,
    /// The pointer variables that may point to a variable, or to an argument that the kernel writes.
    pub changing: HashSet<VariableId>,
    /// The variables whose address is taken, and those among them whose address is passed on.
    pub addressed: HashSet<VariableId>,
    pub escaped: HashSet<VariableId>,
    /// Whether a pointer that names no address space may point to shared memory.
    pub has_generic: bool,
    /// The largest alignment that an access needs.
    pub largest_align: u64,
    graph: Graph<Node>,
}

impl Origins {
    /// The pointer variables from which any of these may get its value, and these themselves.
    pub fn sources(&self, variables: impl IntoIterator<Item = VariableId>) -> HashSet<VariableId> {
        pointers(
            self.graph
                .upstream(variables.into_iter().map(Node::Pointer)),
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Pointer(VariableId),
    Storage(VariableId),
    Result(FunctionId),
}

fn node(pointer: &Expr) -> Option<Node> {
    match pointer.ty.pointee().map(|_| &pointer.root().op)? {
        Op::Variable(variable) => Some(Node::Pointer(*variable)),
        Op::AddressOf(variable) => Some(Node::Storage(*variable)),
        _ => None,
    }
}

fn pointers(nodes: HashSet<Node>) -> HashSet<VariableId> {
    HashSet::from_iter(nodes.into_iter().filter_map(|node| match node {
        Node::Pointer(variable) => Some(variable),
        _ => None,
    }))
}

pub(super) fn trace(tree: &Tree, calls: &Calls<'_>) -> Result<Origins, Problem> {
    let (mut graph, mut accesses) = (Graph::new(), Vec::new());
    let (mut addressed, mut escaped, mut has_generic) = (HashSet::new(), HashSet::new(), false);
    for &(id, body) in &calls.functions {
        walk(&body.statements, &mut |statement| {
            match statement {
                Statement::Assign(variable, value) => {
                    graph.add(Node::Pointer(*variable), node(value))
                }
                Statement::Return(Some(value)) => graph.add(Node::Result(id), node(value)),
                Statement::Call {
                    into,
                    function,
                    arguments,
                    ..
                } => {
                    for (parameter, value) in tree.parameters(*function).zip(arguments) {
                        graph.add(Node::Pointer(parameter), node(value));
                    }
                    into.inspect(|into| graph.add(Node::Pointer(*into), [Node::Result(*function)]));
                }
                _ => {}
            }
            let access = statement.access().inspect(|access| accesses.push(*access));
            escaped.extend(
                statement
                    .values()
                    .into_iter()
                    .filter_map(|value| match node(value)? {
                        Node::Storage(variable) => Some(variable),
                        _ => None,
                    }),
            );
            for value in statement
                .values()
                .into_iter()
                .chain(access.map(|access| &access.pointer))
            {
                value.walk(&mut |part| match part.op {
                    Op::AddressOf(variable) => _ = addressed.insert(variable),
                    Op::Convert => has_generic |= part.ty.pointee().is_some(),
                    _ => {}
                });
            }
        });
    }

    let is_private =
        |variable: &VariableId| tree.variables[*variable].object.space == Address::Private;
    for &(id, body) in &calls.functions {
        let function = &tree.functions[id];
        let may_be_private = function
            .result
            .pointee()
            .is_some_and(|to| to.space == Address::Private);
        if may_be_private
            && (body.variables.clone()).any(|own| escaped.contains(&own) && is_private(&own))
        {
            let message = format!(
                "`{}` may return a pointer to a variable of its own",
                function.name
            );
            return Err(function.at.problem(message));
        }
    }

    let refuse = |origins: Vec<Node>, is_forbidden: fn(Purpose) -> bool, what: &str| {
        let derived = graph.downstream(origins.iter().copied());
        let mut culprits = accesses
            .iter()
            .filter(|access| is_forbidden(access.purpose));
        let Some(access) = culprits
            .find(|access| node(&access.pointer).is_some_and(|root| derived.contains(&root)))
        else {
            return Ok(());
        };
        let sources = graph.upstream(node(&access.pointer));
        let name = match origins.into_iter().find(|origin| sources.contains(origin)) {
            Some(Node::Pointer(variable) | Node::Storage(variable)) => {
                &*tree.variables[variable].name
            }
            _ => "",
        };
        Err(tree.sites[access.site].at.problem(what.replace("{}", name)))
    };
    let mut variables = Vec::from_iter(addressed.iter().copied());
    variables.sort_unstable();
    let kernel = calls
        .functions
        .last()
        .map(|(id, _)| tree.parameters(*id))
        .unwrap_or_default();
    let read_only_parameters = kernel.clone().filter(|parameter| {
        let to = tree.variables[*parameter].object.ty.pointee();
        to.is_some_and(|to| {
            to.space == Address::Constant || (to.is_const && to.space == Address::Global)
        })
    });
    let fixed = variables
        .iter()
        .filter(|variable| tree.variables[**variable].contents.is_some());
    let read_only = read_only_parameters
        .map(Node::Pointer)
        .chain(fixed.copied().map(Node::Storage));
    refuse(
        read_only.collect(),
        |purpose| purpose != Purpose::Read,
        "this may write to `{}`, which is constant",
    )?;
    // A GPU has no atomics there, and ends the whole context.
    let private = variables.into_iter().filter(is_private).map(Node::Storage);
    refuse(
        private.collect(),
        |purpose| purpose == Purpose::Atomic,
        "this atomic function may be given `{}`, which is private",
    )?;

    let used_unless = |other: Purpose| {
        let roots = accesses.iter().filter(|access| access.purpose != other);
        pointers(graph.upstream(roots.filter_map(|access| node(&access.pointer))))
    };
    let written = used_unless(Purpose::Read);
    let changed = kernel.filter(|parameter| written.contains(parameter));
    let changed = (changed.map(Node::Pointer)).chain(addressed.iter().copied().map(Node::Storage));
    Ok(Origins {
        read: used_unless(Purpose::Write),
        changing: pointers(graph.downstream(changed)),
        written,
        addressed,
        escaped,
        has_generic,
        largest_align: accesses
            .iter()
            .map(|access| access.align)
            .max()
            .unwrap_or(1),
        graph,
    })
}
