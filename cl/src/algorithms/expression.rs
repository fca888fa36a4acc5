//! What is computed for each row of the input, as a tree.

use std::borrow::Cow;
use std::sync::Arc;

use super::element::{Kind, Scalar, Type};
use crate::memory::Window;
use crate::types::c_type::CType;

pub(super) type Name = Cow<'static, str>;

/// A call whose first argument has this name is made only if that is true, and is otherwise zero.
pub(super) const WANTED: &str = "cl_wanted";

/// Clones are the same value, which a kernel loads or computes once.
#[derive(Clone)]
pub(super) struct Expression(pub Arc<Node>);

pub(super) enum Node {
    /// The row's element of this memory.
    Element(Window, Type),
    /// The row's index.
    Index,
    /// The same for the row before; in the first row, for itself.
    Previous(Expression),
    /// A scalar argument.
    Value(Vec<u8>, Type),
    /// All of this memory, and whether it may be written.
    Array(Window, Type, bool),
    /// What the kernel passes at this position.
    Operand(usize, Type),
    Call(Text, Vec<(Name, Expression)>),
}

/// An expression or a block of OpenCL C.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Text {
    pub code: Cow<'static, str>,
    pub result: Type,
    pub is_users: bool,
}

impl From<Node> for Expression {
    fn from(node: Node) -> Self {
        Self(Arc::new(node))
    }
}

impl Expression {
    pub(super) fn index() -> Self {
        Node::Index.into()
    }

    pub(super) fn value<T: CType>(value: T) -> Self {
        Node::Value(bytemuck::bytes_of(&value).into(), Type::of::<T>()).into()
    }

    /// The first `N` things that a kernel passes.
    pub(super) fn operands<const N: usize>(ty: &Type) -> [Self; N] {
        std::array::from_fn(|position| Node::Operand(position, ty.clone()).into())
    }

    /// Our own `code`, over the named `arguments`.
    pub(super) fn of(
        result: Type,
        code: impl Into<Cow<'static, str>>,
        arguments: &[(&'static str, &Self)],
    ) -> Self {
        let arguments = arguments
            .iter()
            .map(|&(name, value)| (name.into(), value.clone()));
        let (code, is_users) = (code.into(), false);
        Node::Call(
            Text {
                code,
                result,
                is_users,
            },
            arguments.collect(),
        )
        .into()
    }

    /// Our own `code`, in which this is `x`.
    pub(super) fn map(&self, result: Type, code: impl Into<Cow<'static, str>>) -> Self {
        Self::of(result, code, &[("x", self)])
    }

    pub(super) fn zero(ty: &Type) -> Self {
        Self::of(ty.clone(), format!("({})0", ty.name), &[])
    }

    /// Keeps a user's code from running, and so from faulting, where its result is not `wanted`.
    pub(super) fn only_if(self, wanted: &Self) -> Self {
        match &*self.0 {
            Node::Call(text, arguments) if text.is_users => {
                let arguments = [&[(WANTED.into(), wanted.clone())], &arguments[..]].concat();
                Node::Call(text.clone(), arguments).into()
            }
            _ => self,
        }
    }

    pub(super) fn previous(&self) -> Self {
        Node::Previous(self.clone()).into()
    }

    pub(super) fn ty(&self) -> Type {
        match &*self.0 {
            Node::Element(_, ty)
            | Node::Value(_, ty)
            | Node::Array(_, ty, _)
            | Node::Operand(_, ty) => ty.clone(),
            Node::Index => Type::named("ulong"),
            Node::Previous(inner) => inner.ty(),
            Node::Call(text, _) => text.result.clone(),
        }
    }

    /// An unsigned integer that is ordered as this `number` is.
    pub(super) fn ordered(&self, number: &Scalar) -> Self {
        self.map(Type::bits(number.size), number.ordered())
    }

    /// The `number` of which this is the [ordered](Self::ordered) form.
    pub(super) fn unordered(&self, number: &Scalar) -> Self {
        let (bits, sign) = (Type::bits(number.size).name, number.sign());
        let flipped = match number.kind {
            Kind::Unsigned => return self.clone(),
            Kind::Signed => format!("x ^ {sign:#x}"),
            Kind::Float => format!("x & {sign:#x} ? x ^ {sign:#x} : ~x"),
        };
        self.map(
            number.ty.clone(),
            format!("as_{}(({bits})({flipped}))", number.ty.name),
        )
    }
}

/// The values that a user's expressions may name. Of two with one name, the later counts.
#[derive(Clone, Default)]
pub(super) struct Scope(pub Vec<(Name, Expression)>);

impl Scope {
    /// The user's `code`, over these and its `own` variables, which hide them.
    pub(super) fn call(
        &self,
        result: Type,
        code: &str,
        own: &[(&'static str, &Expression)],
    ) -> Expression {
        let mut arguments: Vec<(Name, _)> = Vec::from_iter(
            own.iter()
                .map(|&(name, value)| (name.into(), value.clone())),
        );
        for (name, value) in self.0.iter().rev() {
            if arguments.iter().all(|(taken, _)| taken != name) {
                arguments.push((name.clone(), value.clone()));
            }
        }
        let (code, is_users) = (code.to_owned().into(), true);
        Node::Call(
            Text {
                code,
                result,
                is_users,
            },
            arguments,
        )
        .into()
    }
}
