//! Splits expressions into their arguments and their code, and writes that as functions for the checker.

use std::fmt::Write;
use std::sync::Arc;

use super::element::Type;
use super::expression::{Expression, Name, Node, Text, WANTED};
use crate::memory::Window;
use crate::program::Part;

/// The kernel that shows the checker how the functions are called.
pub(super) const ENTRY: &str = "cl_entry";

/// A function that a kernel calls by `name`.
pub(super) struct Function {
    pub name: &'static str,
    pub takes: Takes,
    pub body: Expression,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Takes {
    Row,
    /// So many of this type.
    Operands(usize, Type),
}

impl Function {
    pub(super) fn of_row(name: &'static str, body: &Expression) -> Self {
        let (takes, body) = (Takes::Row, body.clone());
        Self { name, takes, body }
    }

    pub(super) fn new<const N: usize>(
        name: &'static str,
        ty: &Type,
        body: impl FnOnce([Expression; N]) -> Expression,
    ) -> Self {
        let (takes, body) = (
            Takes::Operands(N, ty.clone()),
            body(Expression::operands(ty)),
        );
        Self { name, takes, body }
    }
}

/// A place in one of the lists of a [`Code`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Source(usize),
    Value(usize),
    Array(usize),
    Operand(usize),
    Index { lags: bool },
    Call(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Export {
    pub name: &'static str,
    pub takes: Takes,
    pub result: Type,
    body: Place,
}

type Argument = (Name, Place, Type);

/// All that decides what is built.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Code {
    /// With whether each gives the element before.
    pub sources: Vec<(Type, bool)>,
    pub values: Vec<Type>,
    /// With the name under which each is first used, and whether it is written.
    pub arrays: Vec<(Type, Name, bool)>,
    /// Each comes after those that it uses.
    calls: Vec<(Text, Vec<Argument>)>,
    pub exports: Vec<Export>,
}

/// What the lists of a [`Code`] stand for in one launch.
#[derive(Default)]
pub(super) struct Bindings<'a> {
    pub sources: Vec<&'a Window>,
    pub values: Vec<&'a [u8]>,
    pub arrays: Vec<&'a Window>,
}

#[derive(Default)]
struct Splitter<'a> {
    code: Code,
    bindings: Bindings<'a>,
    seen: Vec<(*const Node, bool, Place)>,
}

fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}

impl<'a> Splitter<'a> {
    fn place(&mut self, expression: &'a Expression, name: &Name, lags: bool) -> Place {
        let node = &*expression.0;
        let lags = lags && !matches!(node, Node::Value(..) | Node::Array(..));
        let key = (Arc::as_ptr(&expression.0), lags);
        if let Some((.., place)) = self.seen.iter().find(|seen| (seen.0, seen.1) == key) {
            return *place;
        }
        let Self { code, bindings, .. } = self;
        let place = match node {
            Node::Element(window, ty) => {
                bindings.sources.push(window);
                Place::Source(push(&mut code.sources, (ty.clone(), lags)))
            }
            Node::Index => Place::Index { lags },
            Node::Previous(inner) => self.place(inner, name, true),
            Node::Value(bytes, ty) => {
                bindings.values.push(bytes);
                Place::Value(push(&mut code.values, ty.clone()))
            }
            Node::Array(window, ty, write) => {
                bindings.arrays.push(window);
                Place::Array(push(&mut code.arrays, (ty.clone(), name.clone(), *write)))
            }
            Node::Operand(position, _) => Place::Operand(*position),
            Node::Call(text, arguments) => {
                let mut placed = Vec::with_capacity(arguments.len());
                for (name, value) in arguments {
                    placed.push((name.clone(), self.place(value, name, lags), value.ty()));
                }
                Place::Call(push(&mut self.code.calls, (text.clone(), placed)))
            }
        };
        self.seen.push((key.0, lags, place));
        place
    }
}

/// The name of a type as kernels have it.
fn kept(ty: &Type) -> String {
    ty.widened()
        .map_or_else(|| ty.name.to_string(), |wide| wide.to_string())
}

impl Code {
    pub(super) fn split(functions: &[Function]) -> (Self, Bindings<'_>) {
        let mut splitter = Splitter::default();
        for Function { name, takes, body } in functions {
            let export = Export {
                name,
                takes: takes.clone(),
                result: body.ty(),
                body: splitter.place(body, &"".into(), false),
            };
            splitter.code.exports.push(export);
        }
        (splitter.code, splitter.bindings)
    }

    /// Every type that it uses, once.
    pub(super) fn types(&self) -> Vec<&Type> {
        let mut types = Vec::new();
        let leaves = (self.sources.iter().map(|source| &source.0)).chain(&self.values);
        let calls = self.calls.iter().flat_map(|(text, arguments)| {
            (arguments.iter().map(|argument| &argument.2)).chain([&text.result])
        });
        for ty in leaves
            .chain(calls)
            .chain(self.exports.iter().map(|export| &export.result))
        {
            types.extend((!types.contains(&ty)).then_some(ty));
        }
        // Our own structs hold the user's.
        types.sort_by_key(|ty| ty.size.is_none());
        types
    }

    /// The types of an export's parameters. After them it has a pointer for each array.
    pub(super) fn parameters(&self, takes: &Takes) -> Vec<(String, Type)> {
        let mut list = Vec::new();
        match takes {
            Takes::Row => {
                list.extend(
                    (self.sources.iter().zip(0..))
                        .map(|((ty, _), n)| (format!("s{n}"), ty.clone())),
                );
                list.push(("i".into(), Type::bits(8)));
            }
            Takes::Operands(count, ty) => {
                list.extend((0..*count).map(|n| (format!("p{n}"), ty.clone())))
            }
        }
        list.extend((self.values.iter().zip(0..)).map(|(ty, n)| (format!("v{n}"), ty.clone())));
        list
    }

    fn pointer(&self, array: usize) -> String {
        let (ty, _, write) = &self.arrays[array];
        format!("global {}{} *", if *write { "" } else { "const " }, ty.name)
    }

    /// A translation unit with a function `cl_NAME` for each export, and the kernel [`ENTRY`].
    pub(super) fn write(&self) -> Vec<Part<'_>> {
        let mut preambles = Vec::from_iter(self.types().into_iter().map(|ty| &*ty.preamble));
        preambles.dedup();
        // Two passes over the same rows have to agree, and so do two devices.
        let mut parts = vec![Part::Ours(
            preambles.join("\n") + "\n#pragma OPENCL FP_CONTRACT OFF\n",
        )];
        for (n, (text, arguments)) in self.calls.iter().enumerate() {
            let list = Vec::from_iter(arguments.iter().map(|(name, place, ty)| match place {
                Place::Array(array) => format!("{}{name}", self.pointer(*array)),
                _ => format!("{} {name}", ty.name),
            }));
            let (open, close) = match cl_lang::checked::is_block(&text.code) {
                true => ("", ""),
                false => ("{ return (", "); }"),
            };
            parts.push(Part::Ours(format!(
                "{} cl_call{n}({}) {open}\n",
                text.result.name,
                list.join(", ")
            )));
            parts.push(match text.is_users {
                true => Part::Users(&text.code),
                false => Part::Ours(text.code.to_string()),
            });
            parts.push(Part::Ours(format!("{close}\n")));
        }
        let exports =
            String::from_iter(self.exports.iter().map(|export| self.write_export(export)));
        parts.push(Part::Ours(exports + &self.write_entry()));
        parts
    }

    fn write_export(&self, export: &Export) -> String {
        let spell = |place: Place, ty: &Type| {
            let lanes = if ty.widened().is_some() { ".xyz" } else { "" };
            match place {
                Place::Source(n) => format!("s{n}{lanes}"),
                Place::Value(n) => format!("v{n}{lanes}"),
                Place::Operand(n) => format!("p{n}{lanes}"),
                Place::Array(n) => format!("a{n}"),
                Place::Index { lags: false } => "i".into(),
                Place::Index { lags: true } => "(i - (i != 0))".into(),
                Place::Call(n) => format!("t{n}"),
            }
        };
        let (mut needed, mut lines) = (vec![export.body], Vec::new());
        for (n, (text, arguments)) in self.calls.iter().enumerate().rev() {
            if needed.contains(&Place::Call(n)) {
                needed.extend(arguments.iter().map(|argument| argument.1));
                let list = Vec::from_iter(arguments.iter().map(|(_, place, ty)| spell(*place, ty)));
                let (ty, call) = (
                    &text.result.name,
                    format!("cl_call{n}({})", list.join(", ")),
                );
                lines.push(match arguments.first().filter(|first| first.0 == WANTED) {
                    Some(_) => format!("{ty} t{n}; if ({}) t{n} = {call};\n", list[0]),
                    None => format!("{ty} t{n} = {call};\n"),
                });
            }
        }
        let mut result = spell(export.body, &export.result);
        if let Some(wide) = export.result.widened() {
            result = format!("({wide})({result}, ({})0)", wide.scalar);
        }
        let parameters = self.parameters(&export.takes).into_iter();
        let list = (parameters.map(|(name, ty)| format!("{} {name}", kept(&ty))))
            .chain((0..self.arrays.len()).map(|n| format!("{}a{n}", self.pointer(n))));
        format!(
            "{} cl_{}({}) {{\n{}return {result};\n}}\n",
            kept(&export.result),
            export.name,
            Vec::from_iter(list).join(", "),
            String::from_iter(lines.into_iter().rev())
        )
    }

    /// Its parameters are the arrays, and give them their names in reports.
    fn write_entry(&self) -> String {
        let mut names = Vec::<String>::new();
        for (_, name, _) in &self.arrays {
            let mut name = name.to_string();
            while names.contains(&name) {
                name += "_";
            }
            names.push(name);
        }
        let list = Vec::from_iter(
            names
                .iter()
                .zip(0..)
                .map(|(name, n)| self.pointer(n) + name),
        );
        let mut text = format!("kernel void {ENTRY}({}) {{\n", list.join(", "));
        for Export { name, takes, .. } in &self.exports {
            let mut arguments = Vec::new();
            for (parameter, ty) in self.parameters(takes) {
                let _ = writeln!(text, "{} cl_{name}_{parameter};", kept(&ty));
                arguments.push(format!("cl_{name}_{parameter}"));
            }
            let _ = writeln!(
                text,
                "cl_{name}({});",
                [&arguments[..], &names].concat().join(", ")
            );
        }
        text + "}\n"
    }
}
