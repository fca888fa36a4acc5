//! A program as the checker understands it.
//!
//! Every effect and every access to memory is a statement of its own, in a fixed order. Every variable
//! lives as long as its function runs, and starts as zero. So the tree cannot express an unsequenced
//! write, a jump past an initialiser, or a pointer to a variable whose block has ended.

mod expr;
mod subscripts;
mod types;

use std::collections::BTreeMap;
use std::ops::Range;

pub use self::expr::{Expr, Op};
pub use self::types::{
    Field, IMAGES, ImageKind, Layout, Number, Qualified, Record, Type, space_prefix,
};
use crate::{Position, Problem};

/// Indices into the lists of a [`Tree`].
pub type VariableId = usize;
pub type FunctionId = usize;
pub type SiteId = usize;

#[derive(Default)]
pub struct Tree {
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    pub sites: Vec<Site>,
    /// What each function that has a body is called, or why not even its head could be read.
    pub defined: BTreeMap<String, Result<FunctionId, Problem>>,
}

impl Tree {
    /// The variables that are a function's parameters, if it has a body.
    pub fn parameters(&self, function: FunctionId) -> Range<VariableId> {
        let function = &self.functions[function];
        match &function.body {
            Some(Ok(body)) => {
                body.variables.start..body.variables.start + function.parameters.len()
            }
            _ => 0..0,
        }
    }
}

pub struct Variable {
    /// Empty for one that the parser has made.
    pub name: String,
    pub object: Qualified,
    /// Its values by offset, if it never changes. The rest of it is zero.
    pub contents: Option<BTreeMap<u64, Expr>>,
}

pub struct Function {
    pub name: String,
    pub at: Position,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub is_kernel: bool,
    pub is_static: bool,
    /// The attributes that a kernel keeps, with their arguments.
    pub attributes: Vec<(&'static str, Vec<u64>)>,
    /// `None` while it is only declared.
    pub body: Option<Result<Body, Problem>>,
}

impl Function {
    /// Whether a call that was made for these types is sound for it. Each unit has its own records, and
    /// every access is tested whatever a pointer is said to point to.
    pub fn is_called_like(&self, parameters: &[Type], result: &Type) -> bool {
        let are_alike = |a: &Type, b: &Type| match (a, b) {
            (Type::Pointer(a), Type::Pointer(b)) => a.space == b.space,
            (Type::Record(_), Type::Record(_)) => (a.size(), a.align()) == (b.size(), b.align()),
            _ => a == b,
        };
        self.parameters.len() == parameters.len()
            && (self.parameters.iter().zip(parameters)).all(|(a, b)| are_alike(a, b))
            && are_alike(&self.result, result)
    }
}

pub struct Body {
    /// The parameters come first.
    pub variables: Range<VariableId>,
    pub statements: Block,
    /// What `#pragma OPENCL FP_CONTRACT` says.
    pub contracts: Option<bool>,
    pub first_goto: Option<Position>,
}

pub type Block = Vec<Statement>;

#[derive(Debug)]
pub enum Statement {
    /// Sets a variable that is not in shared memory.
    Assign(VariableId, Expr),
    Load(VariableId, MemoryAccess),
    Store(MemoryAccess, Expr),
    /// Records a fault with these values unless `holds`.
    Check {
        holds: Expr,
        site: SiteId,
        values: Vec<Expr>,
    },
    /// Gives all work-items the first one's `uint`, and records a fault in those that had another.
    Agree {
        into: VariableId,
        value: VariableId,
        among: Together,
        site: SiteId,
    },
    /// A barrier or another function that a group calls together. Its arguments are defined even for a
    /// work-item that has run none of the statements before it.
    Collective {
        into: Option<VariableId>,
        name: String,
        arguments: Vec<Expr>,
        among: Together,
        site: SiteId,
    },
    Call {
        into: Option<VariableId>,
        function: FunctionId,
        arguments: Vec<Expr>,
        at: Position,
    },
    /// A built-in function that has an effect or reads memory.
    Builtin {
        into: Option<VariableId>,
        name: String,
        arguments: Vec<Argument>,
    },
    If {
        condition: Expr,
        site: SiteId,
        then: Block,
        otherwise: Block,
    },
    /// Repeats until a `Break`. `Continue` goes on with `step`.
    Loop {
        site: SiteId,
        unroll: Option<Unroll>,
        body: Block,
        step: Block,
    },
    /// Its `Case`s are directly in `body`.
    Switch {
        value: Expr,
        site: SiteId,
        body: Block,
    },
    /// `None` is `default`.
    Case(Option<Expr>),
    Break,
    Continue,
    Return(Option<Expr>),
    Label(usize),
    Goto(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Unroll {
    Fully,
    By(u32),
}

/// Which work-items have to reach a statement together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Together {
    SubGroup,
    WorkGroup,
}

#[derive(Debug)]
pub enum Argument {
    Value(Expr),
    /// The address of a variable of the parser's, which the function may change.
    Output(VariableId),
    /// A tested address, as a pointer to the type with this name. A call has at most one.
    Memory(MemoryAccess, String),
    /// A sampler with these bits.
    Sampler(u32),
    Text(Vec<u8>),
}

impl Argument {
    pub fn sampler(&self) -> Option<u32> {
        match self {
            Argument::Sampler(bits) => Some(*bits),
            _ => None,
        }
    }
}

/// The bytes at a pointer. They are touched only if all are inside its allocation.
#[derive(Debug)]
pub struct MemoryAccess {
    pub pointer: Expr,
    pub size: u64,
    pub align: u64,
    pub purpose: Purpose,
    pub site: SiteId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Write,
    Atomic,
}

/// A place in the source where something can go wrong.
#[derive(Clone, Debug)]
pub struct Site {
    pub at: Position,
    pub hazard: Hazard,
}

/// What can go wrong at a site. Its comment names the values that a fault there records.
#[derive(Clone, Debug)]
pub enum Hazard {
    /// The offset, the allocation's length, and the allocation's variable plus 1.
    Memory {
        purpose: Purpose,
        size: u64,
        align: u64,
    },
    /// The index.
    Lane { lanes: u8, purpose: Purpose },
    /// For each of the `axes`, the coordinate and the image's size, packed into one value.
    Pixel {
        image: VariableId,
        axes: usize,
        purpose: Purpose,
    },
    /// None. The function does not fit the image's channels.
    Channels { image: VariableId, function: String },
    /// None.
    Division,
    /// Nothing: the site only names a branch, a loop or a shuffle.
    Branch,
    /// None. Only some work-items of a group call it.
    Divergence { function: String },
    /// None. Work-items that have to name the same one name different ones.
    Disagreement { function: String },
    /// The id and the group's size.
    WorkItem { function: String },
}

impl Statement {
    /// The blocks directly inside it.
    pub fn blocks(&self) -> [&[Statement]; 2] {
        match self {
            Statement::If {
                then, otherwise, ..
            } => [then, otherwise],
            Statement::Loop { body, step, .. } => [body, step],
            Statement::Switch { body, .. } => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// The site of an `If`, a `Switch` or a `Loop`.
    pub fn branch(&self) -> Option<SiteId> {
        match self {
            Statement::If { site, .. }
            | Statement::Switch { site, .. }
            | Statement::Loop { site, .. } => Some(*site),
            _ => None,
        }
    }

    /// The variable that it sets by name.
    pub fn target(&self) -> Option<VariableId> {
        match *self {
            Statement::Assign(into, _)
            | Statement::Load(into, _)
            | Statement::Agree { into, .. } => Some(into),
            Statement::Collective { into, .. }
            | Statement::Call { into, .. }
            | Statement::Builtin { into, .. } => into,
            _ => None,
        }
    }

    /// That variable, and any that a built-in function sets.
    pub fn targets(&self) -> impl Iterator<Item = VariableId> {
        let arguments = match self {
            Statement::Builtin { arguments, .. } => &arguments[..],
            _ => &[],
        };
        let outputs = arguments.iter().filter_map(|argument| match argument {
            Argument::Output(variable) => Some(*variable),
            _ => None,
        });
        outputs.chain(self.target())
    }

    pub fn access(&self) -> Option<&MemoryAccess> {
        match self {
            Statement::Load(_, access) | Statement::Store(access, _) => Some(access),
            Statement::Builtin { arguments, .. } => {
                arguments.iter().find_map(|argument| match argument {
                    Argument::Memory(access, _) => Some(access),
                    _ => None,
                })
            }
            _ => None,
        }
    }

    /// The values that it uses itself, but for the pointer of its [access](Self::access).
    pub fn values(&self) -> Vec<&Expr> {
        match self {
            Statement::Assign(_, value)
            | Statement::Store(_, value)
            | Statement::If {
                condition: value, ..
            }
            | Statement::Switch { value, .. }
            | Statement::Return(Some(value)) => vec![value],
            Statement::Check { holds, values, .. } => values.iter().chain([holds]).collect(),
            Statement::Call { arguments, .. } | Statement::Collective { arguments, .. } => {
                arguments.iter().collect()
            }
            Statement::Builtin { arguments, .. } => (arguments.iter())
                .filter_map(|argument| match argument {
                    Argument::Value(value) => Some(value),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }
}

/// Calls `visit` with every statement, at any depth.
pub fn walk<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        for inner in statement.blocks() {
            walk(inner, visit);
        }
    }
}

impl MemoryAccess {
    /// The variable and the offset, if it is at a fixed place where it fits. Then no form checks it.
    pub fn fixed_place(&self, tree: &Tree) -> Option<(VariableId, u64)> {
        let (mut pointer, mut offset) = (&self.pointer, 0);
        while let (Op::Offset, [base, bytes]) = (&pointer.op, &pointer.operands[..])
            && let Some(bytes) = bytes.as_int()
        {
            (pointer, offset) = (base, offset + bytes);
        }
        let Op::AddressOf(variable) = pointer.op else {
            return None;
        };
        let offset = u64::try_from(offset).ok()?;
        let room = (tree.variables[variable].object.ty.size()).checked_sub(offset)?;
        (offset.is_multiple_of(self.align) && room >= self.size).then_some((variable, offset))
    }

    /// The variable that it is in, if that is plain from its pointer.
    pub fn variable(&self) -> Option<VariableId> {
        match self.pointer.root().op {
            Op::AddressOf(variable) => Some(variable),
            _ => None,
        }
    }
}
