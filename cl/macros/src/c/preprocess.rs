//! Obeys directives: conditionals, includes and macro definitions.

use super::expand::Macros;
use super::files::Files;
use super::lex::{self, Token};
use super::{MAX_DEPTH, Position, Problem, expression};
use std::collections::HashSet;

/// What a little-endian device with images defines when it compiles OpenCL C 1.2, the default.
const PREDEFINED: &str = "
    CL_VERSION_1_0 100
    CL_VERSION_1_1 110
    CL_VERSION_1_2 120
    CL_VERSION_2_0 200
    CL_VERSION_3_0 300
    CL_VERSION_3_1 310
    __OPENCL_C_VERSION__ 120
    __OPENCL_VERSION__ __OPENCL_C_VERSION__
    __ENDIAN_LITTLE__ 1
    __IMAGE_SUPPORT__ 1
    __kernel_exec(size, type) __kernel
    kernel_exec(size, type) __kernel
";

/// The tokens that a compiler would parse for the first of `files`.
pub fn run(files: &mut Files, macros: &[(String, String)]) -> Result<Vec<Token>, Problem> {
    let mut state = Preprocessor {
        files,
        macros: Macros::default(),
        once: HashSet::new(),
        text: Vec::new(),
        output: Vec::new(),
    };
    let given: String = macros
        .iter()
        .map(|(name, value)| format!("{name} {value}\n"))
        .collect();
    for line in lex::lines(&format!("{PREDEFINED}{given}"), 0)? {
        state.macros.define(&line, Position { file: 0, line: 1 })?;
    }
    state.file(0, 0)?;
    state.flush()?;
    Ok(state.output)
}

struct Preprocessor<'a> {
    files: &'a mut Files,
    macros: Macros,
    /// The files that said `#pragma once`.
    once: HashSet<usize>,
    /// Held back from expansion, because a macro's arguments may span lines.
    text: Vec<Token>,
    output: Vec<Token>,
}

/// Where an open `#if` stands.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Seeking,
    /// An earlier branch was taken, or the whole `#if` is inside skipped text.
    Done,
}

impl Preprocessor<'_> {
    fn file(&mut self, file: usize, depth: usize) -> Result<(), Problem> {
        let mut open: Vec<(Branch, Position)> = Vec::new();
        for line in lex::lines(self.files.text(file), file)? {
            let is_live = open
                .last()
                .is_none_or(|(branch, _)| *branch == Branch::Taken);
            if !line[0].is("#") {
                self.text.extend(line.into_iter().filter(|_| is_live));
                continue;
            }
            let [hash, directive, rest @ ..] = &line[..] else {
                continue;
            };
            let (at, word) = (hash.at, &*directive.text);
            let stray = || at.problem(format!("this `#{word}` follows no `#if`"));
            match word {
                "if" | "ifdef" | "ifndef" => open.push((
                    if is_live {
                        self.branch(word, rest, at)?
                    } else {
                        Branch::Done
                    },
                    at,
                )),
                "elif" | "elifdef" | "elifndef" | "else" => {
                    let (branch, _) = open.last_mut().ok_or_else(stray)?;
                    *branch = if *branch == Branch::Seeking {
                        self.branch(word, rest, at)?
                    } else {
                        Branch::Done
                    };
                }
                "endif" => _ = open.pop().ok_or_else(stray)?,
                // The device may take a branch that is skipped here, and then needs the header.
                "include" if !is_live => self.files.include_if_present(rest, at),
                _ if !is_live => {}
                "include" => {
                    if depth > MAX_DEPTH {
                        return Err(at.problem("this `#include` leads back to itself; the header needs an include guard"));
                    }
                    let header = self.files.include(rest, at)?;
                    if !self.once.contains(&header) {
                        self.file(header, depth + 1)?;
                    }
                }
                "define" => {
                    self.flush()?;
                    self.macros.define(rest, at)?;
                }
                "undef" => {
                    self.flush()?;
                    self.macros.undefine(macro_name(word, rest, at)?);
                }
                "pragma" if rest.first().is_some_and(|token| token.is("once")) => {
                    self.once.insert(file);
                }
                "error" => {
                    return Err(at.problem(format!(
                        "#error {}\nif this depends on a macro that the device defines, give that in `assume(..)`",
                        lex::spell(rest)
                    )));
                }
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |(_, at)| {
            Err(at.problem("this conditional has no `#endif`"))
        })
    }

    fn flush(&mut self) -> Result<(), Problem> {
        self.output
            .extend(self.macros.expand(std::mem::take(&mut self.text))?);
        Ok(())
    }

    fn branch(&mut self, directive: &str, rest: &[Token], at: Position) -> Result<Branch, Problem> {
        let holds = match directive {
            "else" => true,
            "ifdef" | "elifdef" => self.macros.is_defined(macro_name(directive, rest, at)?),
            "ifndef" | "elifndef" => !self.macros.is_defined(macro_name(directive, rest, at)?),
            _ => self.condition(rest, at)?,
        };
        Ok(if holds {
            Branch::Taken
        } else {
            Branch::Seeking
        })
    }

    fn condition(&mut self, line: &[Token], at: Position) -> Result<bool, Problem> {
        // `defined` is resolved on both sides of expansion, since macros may produce it.
        let answered = self.answer_queries(line, at)?;
        let expanded = self.macros.expand(answered)?;
        let mut tokens = self.answer_queries(&expanded, at)?;
        for name in tokens.iter_mut().filter(|token| token.is_name()) {
            *name = name.with_text(if name.is("true") { "1" } else { "0" });
        }
        match expression::evaluate(&tokens) {
            Some(value) => Ok(value != 0),
            None => Err(at.problem(format!(
                "cannot evaluate `{}`; if it uses a macro that is defined elsewhere, give that in `defines(..)` or `assume(..)`",
                lex::spell(line)
            ))),
        }
    }

    /// Replaces `defined X` and `__has_include(..)` by their answers, and other `__has_x(..)` by 0.
    fn answer_queries(
        &mut self,
        mut tokens: &[Token],
        at: Position,
    ) -> Result<Vec<Token>, Problem> {
        let mut output = Vec::new();
        while let Some(token) = tokens.split_off_first() {
            let is_called = tokens.first().is_some_and(|next| next.is("("));
            let is_compiler_query = is_called
                && token.text.starts_with("__has_")
                && !self.macros.is_defined(&token.text);
            if !token.is("defined") && !is_compiler_query {
                output.push(token.clone());
                continue;
            }
            let operand;
            (operand, tokens) = if is_called {
                lex::enclosed(tokens)?
            } else {
                tokens.split_at(tokens.len().min(1))
            };
            let answer = match &*token.text {
                "defined" => self.macros.is_defined(macro_name("defined", operand, at)?),
                "__has_include" => self.files.include(operand, at).is_ok(),
                _ => false,
            };
            output.push(token.with_text(if answer { "1" } else { "0" }));
        }
        Ok(output)
    }
}

fn macro_name<'a>(after: &str, tokens: &'a [Token], at: Position) -> Result<&'a str, Problem> {
    let name = tokens.first().filter(|token| token.is_name());
    name.map(|name| &*name.text)
        .ok_or_else(|| at.problem(format!("expected a macro's name after `{after}`")))
}
