//! What each value depends on. Forwards that shows which values a whole work-group shares; backwards,
//! which loads decide what a check lets through.
//!
//! A variable has one node for all its assignments, and a function one for all its calls. That errs only
//! towards doing more at run time.

use std::collections::HashSet;

use super::graph::Graph;
use super::{Calls, Collectives, Origins};
use crate::Address;
use crate::checked::tree::{
    Expr, FunctionId, MemoryAccess, Op, SiteId, Statement, Tree, VariableId,
};

pub(in crate::checked) struct Flow {
    /// The group functions, and the loops around one, at which only some work-items may be idle.
    pub doubtful: HashSet<SiteId>,
    /// The loops that the others depend on, so that one work-item must not leave them on its own.
    pub relied_on: HashSet<SiteId>,
    /// The variables on which an address, a divisor or a jump table depends. If one is loaded from memory
    /// that others write, the driver must not load it a second time after the check.
    pub steering: HashSet<VariableId>,
    /// The functions of whose results that is true.
    pub steering_results: HashSet<FunctionId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Variable(VariableId),
    /// Whether and how often the inside of a branch or a loop runs.
    Control(SiteId),
    /// Whether a work-item takes part in a function after so many of its `Return`s.
    Present(FunctionId, usize),
    Result(FunctionId),
    /// The contents of all private variables whose address is passed on.
    Escaped,
    /// Whatever differs between work-items.
    WorkItem,
}

/// The branches around a statement.
#[derive(Clone, Copy)]
struct Around {
    control: Option<Node>,
    left_by_break: Option<Node>,
}

struct Tracer<'a> {
    tree: &'a Tree,
    collectives: &'a Collectives,
    graph: Graph<Node>,
    guarded: Vec<Node>,
    /// What decides whether a work-item is idle, at each place where that matters.
    meetings: Vec<(SiteId, Vec<Node>)>,
    function: FunctionId,
    /// How many `Return`s of the function have been passed, and the loops around the statement.
    returns: usize,
    loops: Vec<Node>,
}

pub(super) fn trace(
    tree: &Tree,
    calls: &Calls<'_>,
    origins: &Origins,
    collectives: &Collectives,
) -> Flow {
    let mut tracer = Tracer {
        tree,
        collectives,
        graph: Graph::new(),
        guarded: Vec::new(),
        meetings: Vec::new(),
        function: 0,
        returns: 0,
        loops: Vec::new(),
    };
    for &variable in (origins.escaped.iter())
        .filter(|own| tree.variables[**own].object.space == Address::Private)
    {
        tracer.graph.add(Node::Variable(variable), [Node::Escaped]);
        tracer.graph.add(Node::Escaped, [Node::Variable(variable)]);
    }
    tracer.graph.add(Node::Escaped, [Node::WorkItem]);
    for &(function, body) in &calls.functions {
        (tracer.function, tracer.returns) = (function, 0);
        // Nothing here follows a `goto`, so nothing in its function counts as shared.
        let control = body.first_goto.map(|_| Node::WorkItem);
        tracer.graph.add(Node::Result(function), control);
        tracer.block(
            &body.statements,
            Around {
                control,
                left_by_break: None,
            },
        );
    }

    let varying = tracer.graph.downstream([Node::WorkItem]);
    let (doubtful, certain): (Vec<_>, Vec<_>) = (tracer.meetings.into_iter())
        .partition(|(_, sources)| sources.iter().any(|source| varying.contains(source)));
    let relied_on = tracer
        .graph
        .upstream(certain.into_iter().flat_map(|(_, sources)| sources));
    let controls = relied_on.into_iter().filter_map(|node| match node {
        Node::Control(site) => Some(site),
        _ => None,
    });
    let (mut steering, mut steering_results) = (HashSet::new(), HashSet::new());
    for node in tracer.graph.upstream(tracer.guarded) {
        match node {
            Node::Variable(variable) => steering.insert(variable),
            Node::Result(function) => steering_results.insert(function),
            _ => false,
        };
    }
    Flow {
        doubtful: doubtful.into_iter().map(|(site, _)| site).collect(),
        relied_on: controls.collect(),
        steering,
        steering_results,
    }
}

fn sources(value: &Expr) -> Vec<Node> {
    let mut nodes = Vec::new();
    value.walk(&mut |part| match part.op {
        Op::Variable(variable) => nodes.push(Node::Variable(variable)),
        Op::Identity(_) => nodes.push(Node::WorkItem),
        // Each work-item's variables may have addresses of their own.
        Op::Address
            if part.operands[0]
                .ty
                .pointee()
                .is_some_and(|to| to.space == Address::Private) =>
        {
            nodes.push(Node::WorkItem);
        }
        _ => {}
    });
    nodes
}

impl Tracer<'_> {
    fn block(&mut self, block: &[Statement], around: Around) {
        block
            .iter()
            .for_each(|statement| self.statement(statement, around));
    }

    /// What decides whether a work-item takes part here.
    fn presence(&self, control: Option<Node>) -> Vec<Node> {
        [Node::Present(self.function, self.returns)]
            .into_iter()
            .chain(control)
            .collect()
    }

    /// What holds the memory that `access` touches, unless that is shared.
    fn holder(&self, access: &MemoryAccess) -> Option<Node> {
        match (access.variable(), access.pointer.root().ty.pointee()?.space) {
            (Some(variable), Address::Private | Address::Constant) => {
                Some(Node::Variable(variable))
            }
            (None, Address::Private) => Some(Node::Escaped),
            _ => None,
        }
    }

    fn statement(&mut self, statement: &Statement, around: Around) {
        let values = Vec::from_iter(statement.values().into_iter().flat_map(sources));
        let pointer = statement
            .access()
            .map(|access| sources(&access.pointer))
            .unwrap_or_default();
        self.guarded.extend(&pointer);
        let holder = statement.access().and_then(|access| self.holder(access));
        let mut inputs = [&values[..], &pointer, around.control.as_slice()].concat();
        let users = match statement {
            Statement::Assign(variable, _) => vec![Node::Variable(*variable)],
            Statement::Load(into, _) => {
                inputs.push(holder.unwrap_or(Node::WorkItem));
                vec![Node::Variable(*into)]
            }
            Statement::Store(..) => Vec::from_iter(holder),
            Statement::Check { .. } => return self.guarded.extend(values),
            Statement::Agree { into, value, .. } => {
                inputs.extend([Node::WorkItem, Node::Variable(*value)]);
                vec![Node::Variable(*into)]
            }
            Statement::Collective { into, site, .. } => {
                self.meetings.push((*site, self.presence(around.control)));
                inputs.push(Node::WorkItem);
                Vec::from_iter(into.map(Node::Variable))
            }
            Statement::Builtin {
                into, arguments, ..
            } => {
                inputs.extend([Node::WorkItem].into_iter().chain(holder));
                if arguments
                    .iter()
                    .any(|argument| argument.sampler().is_some())
                {
                    self.guarded.extend(&values);
                }
                let stored = holder.filter(|_| into.is_none());
                Vec::from_iter(statement.targets().map(Node::Variable).chain(stored))
            }
            Statement::Call {
                into,
                function,
                arguments,
                ..
            } => {
                for (parameter, value) in self.tree.parameters(*function).zip(arguments) {
                    self.graph.add(Node::Variable(parameter), sources(value));
                }
                self.graph
                    .add(Node::Present(*function, 0), self.presence(around.control));
                inputs = [Node::Result(*function)]
                    .into_iter()
                    .chain(around.control)
                    .collect();
                Vec::from_iter(into.map(Node::Variable))
            }
            // It leaves what follows, and what comes before it in a loop.
            Statement::Return(_) => {
                let before = self.presence(around.control);
                self.returns += 1;
                self.graph
                    .add(Node::Present(self.function, self.returns), before);
                self.loops
                    .iter()
                    .for_each(|outer| self.graph.add(*outer, around.control));
                vec![Node::Result(self.function)]
            }
            Statement::Break => Vec::from_iter(around.left_by_break),
            Statement::Continue => Vec::from_iter(self.loops.last().copied()),
            Statement::If { site, .. }
            | Statement::Switch { site, .. }
            | Statement::Loop { site, .. } => {
                self.graph.add(Node::Control(*site), inputs);
                return self.branch(statement, *site, values, around);
            }
            Statement::Case(_) | Statement::Label(_) | Statement::Goto(_) => return,
        };
        users
            .into_iter()
            .for_each(|user| self.graph.add(user, inputs.iter().copied()));
    }

    fn branch(
        &mut self,
        statement: &Statement,
        site: SiteId,
        condition: Vec<Node>,
        around: Around,
    ) {
        let (own, is_loop) = (
            Node::Control(site),
            matches!(statement, Statement::Loop { .. }),
        );
        let left_by_break = match statement {
            Statement::If { .. } => around.left_by_break,
            _ => Some(own),
        };
        if matches!(statement, Statement::Switch { .. }) {
            self.guarded.extend(condition);
        }
        if is_loop && self.collectives.is_in(statement) {
            self.meetings.push((site, self.presence(Some(own))));
        }
        self.loops.extend(is_loop.then_some(own));
        let inside = Around {
            control: Some(own),
            left_by_break,
        };
        statement
            .blocks()
            .into_iter()
            .for_each(|block| self.block(block, inside));
        self.loops.pop_if(|_| is_loop);
    }
}
