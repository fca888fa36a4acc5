//! Checked functions for a kernel that is not checked, and calls them.

use std::collections::BTreeMap;

use super::Module;
use super::tree::Type;
use super::{passes, print};
use crate::preprocess::lex::Lines;
use crate::stack::with_room;
use crate::{Address, Problem};

/// The functions that a kernel calls, in their fully checked form.
///
/// Each takes a `private __cl_faults *` and a 0 before its own parameters. A pointer is a `__cl_global`. The caller
/// passes the faults on to `__cl_report`: see `print/prelude.cl`.
pub struct Library {
    /// Their definitions.
    pub source: String,
    /// Whether any can have a fault.
    pub has_checks: bool,
    /// An upper bound of the bytes that their variables take.
    pub private_bytes: u64,
    /// By their names in the source.
    pub functions: BTreeMap<String, Export>,
    /// The `origin` of a pointer that stands for the kernel's first parameter. Those of the others follow it.
    pub first_origin: usize,
}

/// A function of a [`Library`].
pub struct Export {
    /// Its name there.
    pub symbol: String,
    #[allow(missing_docs)]
    pub parameters: Vec<Passed>,
    #[allow(missing_docs)]
    pub result: Passed,
}

/// How something is passed to or from an [`Export`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Passed {
    /// Plain bytes, as the type with this name.
    Data {
        name: String,
        size: u64,
        align: u64,
    },
    GlobalPointer,
    Other,
}

impl Module {
    /// All that `kernel` calls. The kernel itself only shows which memory they are given, and is left out.
    pub fn library(&self, kernel: &str) -> Result<Library, Problem> {
        with_room(|| {
            let (tree, id) = (&self.tree, self.find(kernel)?);
            let findings = passes::run(tree, id)?;
            let mut called = findings.calls.functions.iter().map(|(id, _)| *id);
            if let Some(id) = called.find(|id| findings.collectives.functions.contains(id)) {
                let message =
                    "it has a barrier or a group function, but runs for one element at a time";
                return Err(tree.functions[id].at.problem(message));
            }
            Ok(print::library(tree, &findings, id))
        })?
    }
}

impl Passed {
    pub(super) fn of(ty: &Type, name: String) -> Self {
        match ty {
            Type::Pointer(to) if to.space == Address::Global => Self::GlobalPointer,
            Type::Bool | Type::Number(_) | Type::Record(_) => Self::Data {
                name,
                size: ty.size(),
                align: ty.align(),
            },
            _ => Self::Other,
        }
    }
}

/// Refuses an expression or a block that would change the meaning of the text around it.
pub fn require_enclosed(text: &str) -> Result<(), Problem> {
    let tokens = Vec::from_iter(Lines::new(&format!("{text}\n@"), 0).flatten());
    let (mut open, mut at) = (Vec::new(), crate::Position::default());
    let own = tokens.split_last().filter(|(last, _)| last.is("@"));
    let Some((_, own)) = own else {
        return Err(at.problem("a comment is not closed"));
    };
    for (index, token) in own.iter().enumerate() {
        at = token.at;
        let closes = |opener: &str| open.last().is_some_and(|(last, _)| *last == opener);
        match &*token.text {
            "#" | "##" => return Err(at.problem("there is no preprocessor here")),
            ";" if open.is_empty() => return Err(at.problem("statements go in braces")),
            _ if index > 0 && open.is_empty() && own[0].is("{") => {
                return Err(at.problem("nothing can follow the block"));
            }
            name if name.starts_with("get_")
                && own.get(index + 1).is_some_and(|next| next.is("(")) =>
            {
                return Err(at.problem(
                    "an expression has no work-item of its own; the index of its item is `i`",
                ));
            }
            opener @ ("(" | "[" | "{") => open.push((opener, at)),
            ")" if closes("(") => _ = open.pop(),
            "]" if closes("[") => _ = open.pop(),
            "}" if closes("{") => _ = open.pop(),
            ")" | "]" | "}" => return Err(at.problem("this bracket closes nothing")),
            _ => {}
        }
    }
    match open.pop() {
        Some((_, at)) => Err(at.problem("this bracket is not closed")),
        None if own.is_empty() => Err(at.problem("the expression is empty")),
        None if own[0].is("{") && !own.iter().any(|token| token.is("return")) => {
            Err(at.problem("the block ends without a `return`"))
        }
        None => Ok(()),
    }
}

/// Whether `text` is a block, and no expression.
pub fn is_block(text: &str) -> bool {
    let first = Lines::new(text, 0).flatten().next();
    first.is_some_and(|token| token.is("{"))
}
