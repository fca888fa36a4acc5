//! Finds the kernels in preprocessed tokens, following typedefs and skipping all else.
//!
//! Unlike the parser of checked kernels it needs no function body to make sense, so a file may use any
//! vendor's extension and still get typed methods.

#![allow(missing_docs)]

mod records;
#[cfg(test)]
mod tests;
mod types;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

pub use self::records::{Field, Record};
pub use self::types::{Definition, Kind, Type, Typedef, advice_on_word, is_reserved};
use crate::preprocess::lex::{self, Token};
use crate::preprocess::{self, expression};
use crate::source::SourceMap;
use crate::stack::with_room;
use crate::{Answers, Cause, MAX_DEPTH, Position, Problem, Question, Scalar};

#[derive(Debug)]
pub struct Kernel {
    pub name: String,
    pub at: Position,
    pub parameters: Vec<Parameter>,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub at: Position,
    /// The declaration, macros expanded.
    pub text: String,
    pub ty: Type,
}

/// The kernels that have a body, in source order, given these `(name, value)` macros and no device's.
pub fn read(map: &SourceMap, macros: &[(String, String)]) -> Result<Vec<Kernel>, Problem> {
    kernels(&preprocess::run(map, 0, macros, None).0?)
}

/// The built-in number behind each typedef that a kernel's parameter is, or points to, as a device sees it; or what
/// that device has to be asked first. Text that cannot be read has none.
pub fn typedefs_of_numbers(
    map: &SourceMap,
    answers: &Answers,
) -> Result<BTreeMap<String, String>, BTreeSet<Question>> {
    let read = || {
        let (tokens, open) = preprocess::run(map, 0, &[], Some(answers));
        if !open.is_empty() {
            return Err(open);
        }
        let kernels = tokens.and_then(|tokens| kernels(&tokens));
        let parameters = kernels.iter().flatten().flat_map(|k| &k.parameters);
        Ok(parameters.filter_map(|p| p.ty.renamed_number()).collect())
    };
    with_room(read).unwrap_or(Ok(BTreeMap::new()))
}

fn kernels(mut tokens: &[Token]) -> Result<Vec<Kernel>, Problem> {
    // It would spoil the declaration that follows, and be blamed on whatever uses that.
    let is_stray = |c: char| c.is_control() || c == '`';
    if let Some(stray) = tokens.iter().find(|token| token.text.starts_with(is_stray)) {
        let hint = match &*stray.text {
            "\u{1B}" => ", which starts a terminal's colour code,",
            _ => "",
        };
        return Err(stray.at.problem(format!(
            "the character {:?}{hint} is not OpenCL C",
            stray.text
        )));
    }
    let mut names = HashSet::new();
    let mut scope = Scope::default();
    let mut kernels: Vec<Kernel> = Vec::new();
    while !tokens.is_empty() {
        let item = Item::take(&mut tokens)?;
        let says = |word| item.head.iter().any(|token| token.is(word));
        if item.is_function && (says("kernel") || says("__kernel")) {
            let kernel = scope.kernel(&item.head)?;
            if !names.insert(kernel.name.clone()) {
                return Err(kernel
                    .at
                    .problem(format!("the kernel `{}` is defined twice", kernel.name)));
            }
            kernels.push(kernel);
        } else if says("typedef") {
            // One that cannot be read matters only if a kernel uses it, and is reported there.
            let _ = scope.typedef(&item);
        } else if !item.is_function && (says("struct") || says("union")) {
            scope.specifiers(&mut &item.head[..], &item.attributes);
        }
    }
    Ok(kernels)
}

/// One declaration at file scope.
#[derive(Default)]
struct Item {
    /// All but attributes, the final `;` and a function's body. What is in other braces stays as it is.
    head: Vec<Token>,
    is_function: bool,
    /// What its attributes have in their brackets.
    attributes: Vec<Token>,
}

impl Item {
    /// Whether an attribute makes the type other than it is spelled.
    fn is_reshaped(&self) -> bool {
        let mut words = self
            .attributes
            .iter()
            .map(|word| word.text.trim_matches('_'));
        words.any(|word| matches!(word, "ext_vector_type" | "vector_size" | "mode"))
    }

    fn take(tokens: &mut &[Token]) -> Result<Item, Problem> {
        let mut item = Item::default();
        while let [token, rest @ ..] = *tokens {
            match &*token.text {
                "__attribute__" | "__attribute" | "_Pragma"
                    if rest.first().is_some_and(|next| next.is("(")) =>
                {
                    let inside;
                    (inside, *tokens) = lex::enclosed(rest)?;
                    item.attributes.extend_from_slice(inside);
                }
                "{" => {
                    let (all, after) = (*tokens, lex::enclosed(tokens)?.1);
                    *tokens = after;
                    if item.head.last().is_some_and(|last| last.is(")")) {
                        item.is_function = true;
                        break;
                    }
                    item.head.extend_from_slice(&all[..all.len() - after.len()]);
                }
                "}" => return Err(token.at.problem("this `}` closes nothing")),
                ";" => {
                    *tokens = rest;
                    break;
                }
                _ => {
                    item.head.push(token.clone());
                    *tokens = rest;
                }
            }
        }
        Ok(item)
    }
}

/// What has been declared so far.
#[derive(Default)]
struct Scope {
    typedefs: HashMap<Rc<str>, Type>,
    tags: HashMap<Rc<str>, Definition>,
    /// How many records are being read, one inside the other.
    nesting: usize,
}

impl Scope {
    fn kernel(&mut self, head: &[Token]) -> Result<Kernel, Problem> {
        // Whatever precedes `void name(` is a qualifier, or a macro that only the driver knows.
        let start = head
            .windows(2)
            .position(|pair| pair[0].is("void") && pair[1].is_name());
        let open = start
            .and_then(|start| Some(start + head[start..].iter().position(|token| token.is("("))?));
        let Some(open) = open else {
            return Err(head[0]
                .at
                .problem("expected a kernel of the form `kernel void name(parameters)`"));
        };
        let name = &head[open - 1];
        let list = lex::enclosed(&head[open..])?.0;
        let mut parameters = Vec::new();
        if !list.iter().all(|token| token.is("void")) {
            for tokens in lex::split_at_commas(list) {
                let at = tokens.last().unwrap_or(name).at;
                let text = lex::spell(tokens);
                let mut rest = tokens;
                let Some((declared, ty)) = self
                    .specifiers(&mut rest, &[])
                    .and_then(|base| declarator(base, rest, 0))
                else {
                    return Err(at
                        .problem(format!(
                            "cannot read the parameter `{text}` of `{}`",
                            name.text
                        ))
                        .because(Cause::Macro));
                };
                parameters.push(Parameter {
                    name: declared.text.to_string(),
                    at,
                    text,
                    ty,
                });
            }
        }
        Ok(Kernel {
            name: name.text.to_string(),
            at: name.at,
            parameters,
        })
    }

    fn typedef(&mut self, item: &Item) -> Option<()> {
        let tokens: Vec<Token> = item
            .head
            .iter()
            .filter(|token| !token.is("typedef"))
            .cloned()
            .collect();
        let mut rest = &tokens[..];
        let base = self.specifiers(&mut rest, &item.attributes)?;
        let specifiers = &tokens[..tokens.len() - rest.len()];
        for tokens in lex::split_at_commas(rest) {
            let (name, mut ty) = declarator(base.clone(), tokens, 0)?;
            if item.is_reshaped() {
                ty = Type::new(Kind::Unknown, None).qualified_like(&ty);
            } else if !specifiers.iter().any(|token| token.is("{")) {
                let split = tokens.iter().position(|token| std::ptr::eq(token, name))?;
                ty.typedefs.push(Rc::new(Typedef {
                    name: name.text.to_string(),
                    before: lex::spell(&[specifiers, &tokens[..split]].concat()),
                    after: lex::spell(&tokens[split + 1..]),
                }));
            }
            ty.names.insert(0, name.text.to_string());
            self.typedefs.insert(name.text.clone(), ty);
        }
        Some(())
    }

    /// A tag may be used before its `body` is given.
    fn define(
        &mut self,
        tag: Option<&Token>,
        body: Option<&[Token]>,
        is_union: bool,
        attributes: &[Token],
    ) -> Definition {
        let known = tag.map(|tag| self.tags.entry(tag.text.clone()).or_default().clone());
        let definition = known.unwrap_or_default();
        // Each level copies the tokens inside it.
        if let Some(body) = body.filter(|_| self.nesting < 16) {
            self.nesting += 1;
            let _ = definition.set(self.record(body, is_union, attributes));
            self.nesting -= 1;
        }
        definition
    }

    /// Reads the qualifiers and the type's name from the front of `tokens`.
    fn specifiers(&mut self, tokens: &mut &[Token], attributes: &[Token]) -> Option<Type> {
        let mut qualifiers = Type::new(Kind::Void, None);
        let mut base = None;
        let mut integer = Vec::new();
        while let Some((token, mut rest)) = tokens.split_first() {
            match &*token.text {
                word if qualifiers.qualify(word) => {}
                word @ ("signed" | "unsigned" | "char" | "short" | "int" | "long")
                    if base.is_none() =>
                {
                    integer.push(word)
                }
                _ if base.is_some() || !integer.is_empty() || !token.is_name() => break,
                word @ ("struct" | "union" | "enum") => {
                    let tag = rest.first().filter(|tag| tag.is_name());
                    rest = &rest[usize::from(tag.is_some())..];
                    let mut body = None;
                    if rest.first().is_some_and(|next| next.is("{")) {
                        let inside;
                        (inside, rest) = lex::enclosed(rest).ok()?;
                        body = Some(inside);
                    }
                    let kind = match word {
                        "enum" => Kind::Enum,
                        _ => Kind::Record(self.define(tag, body, word == "union", attributes)),
                    };
                    base = Some(Type::new(
                        kind,
                        tag.map(|tag| format!("{word} {}", tag.text)),
                    ));
                }
                word => {
                    base = Some(
                        self.typedefs
                            .get(word)
                            .cloned()
                            .unwrap_or_else(|| built_in(word)),
                    )
                }
            }
            *tokens = rest;
        }
        Some(
            base.or_else(|| Some(built_in(Scalar::of_integer_words(&integer)?.name())))?
                .qualified_like(&qualifiers),
        )
    }
}

fn built_in(name: &str) -> Type {
    Type::new(
        Kind::named(name).unwrap_or(Kind::Unknown),
        Some(name.to_string()),
    )
}

/// The name that `tokens` declare, and its type given the specifiers' `ty`.
fn declarator(mut ty: Type, mut tokens: &[Token], depth: usize) -> Option<(&Token, Type)> {
    if depth + tokens.len() > 5 * MAX_DEPTH {
        return None;
    }
    while let [first, rest @ ..] = tokens {
        if first.is("*") {
            ty = Type::new(Kind::Pointer(Box::new(ty)), None);
        } else if !ty.qualify(&first.text) {
            break;
        }
        tokens = rest;
    }
    let first = tokens.first()?;
    let (inner, mut rest) = if first.is("(") {
        lex::enclosed(tokens).ok()?
    } else {
        tokens.split_at(1)
    };
    let mut lengths = Vec::new();
    while let Some(open) = rest.first() {
        let length;
        (length, rest) = open.is("[").then(|| lex::enclosed(rest).ok())??;
        lengths.push(expression::evaluate(length).and_then(|length| usize::try_from(length).ok()));
    }
    for length in lengths.into_iter().rev() {
        // C qualifies an array by qualifying its elements.
        ty = Type::new(Kind::Array(Box::new(ty.clone()), length), None).qualified_like(&ty);
    }
    if first.is("(") {
        declarator(ty, inner, depth + 1)
    } else {
        first.is_name().then_some((first, ty))
    }
}
