//! The table of macros, and their expansion.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::lex::{self, Token};
use crate::source::SourceMap;
use crate::{MAX_DEPTH, Position, Problem};

/// How many tokens all expansions of a text may handle. Macros can double them at each level.
const MAX_TOKENS: usize = 8_000_000;

struct Macro {
    /// `None` for an object-like macro.
    parameters: Option<usize>,
    /// The last parameter takes all remaining arguments.
    variadic: bool,
    /// Each token, with the number of the parameter that it names.
    body: Vec<(Token, Option<usize>)>,
    is_being_expanded: Cell<bool>,
}

#[derive(Default)]
pub struct Macros {
    table: HashMap<Rc<str>, Macro>,
    spent: Cell<usize>,
}

impl Macros {
    /// `line` is what follows `#define`.
    pub fn define(&mut self, line: &[Token], at: Position) -> Result<(), Problem> {
        let Some((name, mut body)) = line.split_first().filter(|(name, _)| name.is_name()) else {
            return Err(at.problem("`#define` needs a name"));
        };
        let (mut parameters, mut variadic) = (None::<HashMap<Rc<str>, usize>>, false);
        if body
            .first()
            .is_some_and(|token| token.is("(") && !token.spaced)
        {
            let list;
            (list, body) = lex::enclosed(body)?;
            variadic = list.last().is_some_and(|token| token.is("..."));
            let names = lex::split_at_commas(list).filter_map(<[Token]>::first);
            let name = |token: &Token| {
                if token.is("...") {
                    "__VA_ARGS__".into()
                } else {
                    token.text.clone()
                }
            };
            parameters = Some(names.map(name).zip(0..).collect());
        }
        let number = |token: &Token| parameters.as_ref()?.get(&token.text).copied();
        self.table.insert(
            name.text.clone(),
            Macro {
                parameters: (parameters.as_ref())
                    .map(|all| all.values().max().map_or(0, |last| last + 1)),
                variadic,
                body: Vec::from_iter(body.iter().map(|token| (token.clone(), number(token)))),
                is_being_expanded: Cell::new(false),
            },
        );
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.table.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.table.contains_key(name)
    }

    pub fn expand(&self, tokens: Vec<Token>, map: &SourceMap) -> Result<Vec<Token>, Problem> {
        Expansion {
            macros: self,
            active: Vec::new(),
            map,
        }
        .run(tokens, 0)
    }
}

struct Expansion<'a> {
    macros: &'a Macros,
    /// The macros being expanded, innermost last.
    active: Vec<&'a Macro>,
    map: &'a SourceMap,
}

/// Input still to scan, last first. `None` marks the end of the innermost active macro's text.
type Pending = Vec<Option<Token>>;

impl Expansion<'_> {
    fn run(&mut self, tokens: Vec<Token>, depth: usize) -> Result<Vec<Token>, Problem> {
        let mut pending: Pending = tokens.into_iter().rev().map(Some).collect();
        let mut output = Vec::new();
        while let Some(token) = self.next(&mut pending) {
            let is_called = || {
                let next = pending.iter().rev().flatten().next();
                next.is_some_and(|next| next.is("("))
            };
            let found = (self.macros.table.get(&token.text))
                .filter(|found| !token.frozen && (found.parameters.is_none() || is_called()));
            let Some(found) = found else {
                let place = || self.map.locate(token.at.line as usize);
                output.push(match &*token.text {
                    "__LINE__" => token.with_text(&place().1.to_string()),
                    "__FILE__" => token.with_text(&format!("{:?}", place().0)),
                    _ => token,
                });
                continue;
            };
            if depth > MAX_DEPTH / 2 || self.active.len() > 5 * MAX_DEPTH {
                return Err(too_large(&token));
            }
            let arguments = self.arguments(&token, found, &mut pending)?;
            let mut body = self.substitute(found, &arguments, &token, depth)?;
            if let Some(first) = body.first_mut() {
                first.spaced = token.spaced;
            }
            found.is_being_expanded.set(true);
            self.active.push(found);
            pending.push(None);
            pending.extend(body.into_iter().rev().map(Some));
        }
        Ok(output)
    }

    /// Counts work done for the macro `name`. A long token counts as several, as `##` doubles them too.
    fn spend(&self, tokens: &[Token], name: &Token) -> Result<(), Problem> {
        let cost: usize = tokens.iter().map(|token| 1 + token.text.len() / 64).sum();
        let spent = self.macros.spent.get() + cost.max(1);
        self.macros.spent.set(spent);
        if spent > MAX_TOKENS {
            return Err(too_large(name));
        }
        Ok(())
    }

    fn next(&mut self, pending: &mut Pending) -> Option<Token> {
        loop {
            match pending.pop()? {
                Some(mut token) => {
                    let known = self.macros.table.get(&token.text);
                    token.frozen |= known.is_some_and(|known| known.is_being_expanded.get());
                    return Some(token);
                }
                None => self.active.pop()?.is_being_expanded.set(false),
            }
        }
    }

    fn arguments(
        &mut self,
        name: &Token,
        called: &Macro,
        pending: &mut Pending,
    ) -> Result<Vec<Vec<Token>>, Problem> {
        let Some(parameters) = called.parameters else {
            return Ok(Vec::new());
        };
        self.next(pending);
        let (mut arguments, mut argument) = (Vec::new(), Vec::new());
        let mut depth = 0;
        loop {
            let Some(token) = self.next(pending) else {
                return Err(name.at.problem(format!(
                    "the arguments of the macro `{}` never end",
                    name.text
                )));
            };
            let in_tail = called.variadic && arguments.len() + 1 == parameters;
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !in_tail => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            self.spend(std::slice::from_ref(&token), name)?;
            argument.push(token);
        }
        if !(parameters == 0 && arguments.is_empty() && argument.is_empty()) {
            arguments.push(argument);
        }
        if called.variadic && arguments.len() + 1 == parameters {
            arguments.push(Vec::new());
        }
        if arguments.len() != parameters {
            let (wanted, given) = (parameters, arguments.len());
            return Err(name.at.problem(format!(
                "the macro `{}` takes {wanted} argument(s), not {given}",
                name.text
            )));
        }
        Ok(arguments)
    }

    /// The macro's body with its arguments in place and `#` and `##` applied, positioned at the call.
    fn substitute(
        &mut self,
        called: &Macro,
        arguments: &[Vec<Token>],
        name: &Token,
        depth: usize,
    ) -> Result<Vec<Token>, Problem> {
        let mut output: Vec<Token> = Vec::new();
        let mut body = called.body.iter().peekable();
        // An empty argument leaves nothing for a following `##` to join.
        let (mut pasting, mut left_is_empty) = (false, true);
        while let Some((token, parameter)) = body.next() {
            self.spend(&[], name)?;
            if token.is("##") {
                pasting = true;
                continue;
            }
            let token = Token {
                at: name.at,
                ..token.clone()
            };
            let quoted = body.next_if(|(_, parameter)| token.is("#") && parameter.is_some());
            let raw = pasting || body.peek().is_some_and(|(next, _)| next.is("##"));
            let mut piece = match (quoted.and_then(|(_, parameter)| *parameter), *parameter) {
                (Some(index), _) => {
                    vec![token.with_text(&format!("{:?}", lex::spell(&arguments[index])))]
                }
                (_, Some(index)) if raw => arguments[index].clone(),
                (_, Some(index)) => self.run(arguments[index].clone(), depth + 1)?,
                _ => vec![token.clone()],
            };
            self.spend(&piece, name)?;
            let is_empty = piece.is_empty();
            if let Some(first) = piece.first_mut() {
                first.spaced = token.spaced;
            }
            if let Some(left) = output.last_mut().filter(|_| pasting && !left_is_empty) {
                match (left.is(","), is_empty) {
                    // `, ## __VA_ARGS__` drops the comma when there are no arguments.
                    (true, true) if called.variadic => drop(output.pop()),
                    (false, false) => {
                        *left = left.with_text(&format!("{}{}", left.text, piece.remove(0).text));
                        self.spend(std::slice::from_ref(left), name)?;
                    }
                    _ => {}
                }
            }
            left_is_empty = is_empty && (left_is_empty || !pasting);
            pasting = false;
            output.append(&mut piece);
        }
        Ok(output)
    }
}

fn too_large(name: &Token) -> Problem {
    (name.at).problem(format!(
        "the expansion of `{}` is too large to read",
        name.text
    ))
}
