//! The table of macros, and their expansion.

use super::lex::{self, Token};
use super::{MAX_DEPTH, Position, Problem};
use std::collections::HashMap;
use std::rc::Rc;

/// Macros that double at each level would otherwise exhaust the compiler's memory.
const MAX_TOKENS: usize = 2_000_000;

struct Macro {
    /// `None` for an object-like macro.
    parameters: Option<Vec<Rc<str>>>,
    /// The last parameter takes all remaining arguments.
    variadic: bool,
    body: Vec<Token>,
}

#[derive(Default)]
pub struct Macros(HashMap<Rc<str>, Macro>);

impl Macros {
    /// `line` is what follows `#define`.
    pub fn define(&mut self, line: &[Token], at: Position) -> Result<(), Problem> {
        let Some((name, mut body)) = line.split_first().filter(|(name, _)| name.is_name()) else {
            return Err(at.problem("`#define` needs a name"));
        };
        let (mut parameters, mut variadic) = (None, false);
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
            parameters = Some(names.map(name).collect());
        }
        self.0.insert(
            name.text.clone(),
            Macro {
                parameters,
                variadic,
                body: body.to_vec(),
            },
        );
        Ok(())
    }

    pub fn undefine(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn expand(&self, tokens: Vec<Token>) -> Result<Vec<Token>, Problem> {
        Expansion {
            macros: self,
            active: Vec::new(),
            produced: 0,
        }
        .run(tokens, 0)
    }
}

struct Expansion<'a> {
    macros: &'a Macros,
    /// The macros being expanded, innermost last.
    active: Vec<Rc<str>>,
    produced: usize,
}

/// Input still to scan, last first. `None` marks the end of the innermost active macro's text.
type Pending = Vec<Option<Token>>;

impl Expansion<'_> {
    fn run(&mut self, tokens: Vec<Token>, depth: usize) -> Result<Vec<Token>, Problem> {
        let mut pending: Pending = tokens.into_iter().rev().map(Some).collect();
        let mut output = Vec::new();
        while let Some(token) = self.next(&mut pending) {
            let called = pending
                .iter()
                .rev()
                .flatten()
                .next()
                .is_some_and(|next| next.is("("));
            let found = self.macros.0.get(&token.text);
            let Some(found) =
                found.filter(|found| !token.frozen && (called || found.parameters.is_none()))
            else {
                output.push(if token.is("__LINE__") {
                    token.with_text(&token.at.line.to_string())
                } else {
                    token
                });
                continue;
            };
            if depth > MAX_DEPTH || self.produced > MAX_TOKENS {
                return Err(token.at.problem(format!(
                    "the expansion of `{}` is too large to read",
                    token.text
                )));
            }
            let arguments = self.arguments(&token, found, &mut pending)?;
            let mut body = self.substitute(found, &arguments, token.at, depth)?;
            if let Some(first) = body.first_mut() {
                first.spaced = token.spaced;
            }
            self.produced += body.len() + 1;
            self.active.push(token.text);
            pending.push(None);
            pending.extend(body.into_iter().rev().map(Some));
        }
        Ok(output)
    }

    fn next(&mut self, pending: &mut Pending) -> Option<Token> {
        loop {
            match pending.pop()? {
                Some(mut token) => {
                    token.frozen |= self.active.contains(&token.text);
                    return Some(token);
                }
                None => self.active.pop(),
            };
        }
    }

    fn arguments(
        &mut self,
        name: &Token,
        called: &Macro,
        pending: &mut Pending,
    ) -> Result<Vec<Vec<Token>>, Problem> {
        let Some(parameters) = &called.parameters else {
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
            let in_tail = called.variadic && arguments.len() + 1 == parameters.len();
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
            argument.push(token);
        }
        if !(parameters.is_empty() && arguments.is_empty() && argument.is_empty()) {
            arguments.push(argument);
        }
        if called.variadic && arguments.len() + 1 == parameters.len() {
            arguments.push(Vec::new());
        }
        if arguments.len() != parameters.len() {
            let (wanted, given) = (parameters.len(), arguments.len());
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
        at: Position,
        depth: usize,
    ) -> Result<Vec<Token>, Problem> {
        let parameter = |token: &Token| {
            called
                .parameters
                .as_ref()?
                .iter()
                .position(|name| *name == token.text)
        };
        let mut output: Vec<Token> = Vec::new();
        let mut body = called.body.iter().peekable();
        // An empty argument leaves nothing for a following `##` to join.
        let (mut pasting, mut left_is_empty) = (false, true);
        while let Some(token) = body.next() {
            if token.is("##") {
                pasting = true;
                continue;
            }
            let token = Token {
                at,
                ..token.clone()
            };
            let quoted = body.next_if(|next| token.is("#") && parameter(next).is_some());
            let raw = pasting || body.peek().is_some_and(|next| next.is("##"));
            let mut piece = match (quoted.and_then(parameter), parameter(&token)) {
                (Some(index), _) => {
                    vec![token.with_text(&format!("{:?}", lex::spell(&arguments[index])))]
                }
                (_, Some(index)) if raw => arguments[index].clone(),
                (_, Some(index)) => self.run(arguments[index].clone(), depth + 1)?,
                _ => vec![token.clone()],
            };
            let is_empty = piece.is_empty();
            if let Some(first) = piece.first_mut() {
                first.spaced = token.spaced;
            }
            if let Some(left) = output.last_mut().filter(|_| pasting && !left_is_empty) {
                match (left.is(","), is_empty) {
                    // `, ## __VA_ARGS__` drops the comma when there are no arguments.
                    (true, true) if called.variadic => drop(output.pop()),
                    (false, false) => {
                        *left = left.with_text(&format!("{}{}", left.text, piece.remove(0).text))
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
