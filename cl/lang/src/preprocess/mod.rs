//! Obeys the directives of an assembled text, whose headers are already in place.

mod expand;
pub(crate) mod expression;
pub(crate) mod lex;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use self::expand::Macros;
use self::lex::{Lines, Token};
use crate::source::SourceMap;
use crate::words;
use crate::{Cause, Position, Problem};

/// The longest text that is read. The largest real programs have about 1 MiB.
const MAX_TEXT: usize = 32 << 20;

/// What the text needs to know about a macro that the device may define.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    /// An identifier.
    pub name: String,
    /// Whether its value matters, and not only that it is defined.
    pub needs_value: bool,
}

/// What a device has said of its own macros: the value, or `None` if it does not define one.
pub type Answers = BTreeMap<Question, Option<i128>>;

/// The tokens that a compiler would parse, given these `(name, value)` macros, and the questions that are still
/// open. The tokens count only if there are none. With no `answers`, the device defines nothing.
///
/// A `#pragma` is among the tokens as `_Pragma("..")`.
pub(crate) fn run(
    map: &SourceMap,
    unit: u32,
    macros: &[(String, String)],
    answers: Option<&Answers>,
) -> (Result<Vec<Token>, Problem>, BTreeSet<Question>) {
    let mut open = BTreeSet::new();
    let mut device = |question: Question| {
        let answer = answers?.get(&question).copied();
        open.extend(answer.is_none().then_some(question));
        answer?
    };
    (tokens(map, unit, macros, &mut device), open)
}

pub(crate) fn tokens(
    map: &SourceMap,
    unit: u32,
    macros: &[(String, String)],
    device: &mut dyn FnMut(Question) -> Option<i128>,
) -> Result<Vec<Token>, Problem> {
    if map.text().len() > MAX_TEXT {
        let at = Position {
            unit,
            line: map.text().lines().count() as u32 - 1,
            column: 1,
        };
        return Err(at.problem(format!("the source is larger than {} MiB", MAX_TEXT >> 20)));
    }
    let mut state = Preprocessor {
        map,
        device,
        macros: Macros::default(),
        overridden: HashSet::new(),
        text: Vec::new(),
        output: Vec::new(),
    };
    // Defined as themselves, the driver's constants are seen by `#ifndef`, and keep their names.
    let constants = words::constants().map(|(name, _)| (name.clone(), name));
    let given = constants.chain(macros.iter().cloned());
    let given = String::from_iter(given.map(|(name, value)| format!("#define {name} {value}\n")));
    state.obey(Lines::new(include_str!("predefined.h"), unit))?;
    state.obey(Lines::new(&given, unit))?;
    state.obey(Lines::new(map.text(), unit))?;
    state.flush()?;
    Ok(state.output)
}

struct Preprocessor<'a> {
    map: &'a SourceMap,
    device: &'a mut dyn FnMut(Question) -> Option<i128>,
    macros: Macros,
    /// The names about which the device has no say any more.
    overridden: HashSet<Rc<str>>,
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
    fn obey(&mut self, lines: Lines) -> Result<(), Problem> {
        let mut open: Vec<(Branch, Position)> = Vec::new();
        let mut lines = lines.peekable();
        while let Some(line) = lines.next() {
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
                "if" | "ifdef" | "ifndef" if !is_live => open.push((Branch::Done, at)),
                "if" | "ifdef" | "ifndef" => {
                    // An include guard may look like a device's macro, and asking costs a build.
                    if let ("ifndef", [guard], Some([_, next, name])) =
                        (word, rest, lines.peek().map(Vec::as_slice))
                        && next.is("define")
                        && name.text == guard.text
                    {
                        self.overridden.insert(guard.text.clone());
                    }
                    open.push((self.branch(word, rest, at)?, at));
                }
                "elif" | "elifdef" | "elifndef" | "else" => {
                    let (branch, _) = open.last_mut().ok_or_else(stray)?;
                    *branch = if *branch == Branch::Seeking {
                        self.branch(word, rest, at)?
                    } else {
                        Branch::Done
                    };
                }
                "endif" => _ = open.pop().ok_or_else(stray)?,
                _ if is_live => self.act(hash, word, rest)?,
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |(_, at)| {
            Err(at.problem("this conditional has no `#endif`"))
        })
    }

    /// Obeys a directive that is no conditional.
    fn act(&mut self, hash: &Token, word: &str, rest: &[Token]) -> Result<(), Problem> {
        let (at, operand) = (hash.at, || lex::spell(rest));
        match word {
            "define" => {
                self.flush()?;
                self.macros.define(rest, at)?;
            }
            "undef" => {
                self.flush()?;
                let name = macro_name(word, rest, at)?;
                self.macros.undefine(name);
                self.overridden.insert(name.into());
            }
            "pragma" => {
                let words = match rest {
                    [first, ..] if first.is("unroll") => {
                        self.macros.expand(rest.into(), self.map)?
                    }
                    _ => rest.into(),
                };
                let quoted = format!("{:?}", lex::spell(&words));
                let call = ["_Pragma", "(", &quoted, ")"];
                self.text.extend(call.map(|text| hash.with_text(text)));
            }
            "include" if operand().starts_with(['"', '<']) => {
                let problem = at.problem(format!("cannot find the header {}", operand()));
                return Err(problem.because(Cause::Header));
            }
            "include" | "include_next" | "import" | "embed" => {
                return Err(at.problem(
                    "a header must be named in quotes or angle brackets after `#include`; \
                     choose between headers with `#if`",
                ));
            }
            // The assembler leaves one where it met a problem, which counts only if it is reached.
            "error" if self.map.original(at.line as usize).is_some() => {
                return Err(at.problem(operand().trim_matches('"')));
            }
            "error" => {
                let problem = at.problem(format!("#error {}", operand()));
                return Err(problem.because(Cause::Macro));
            }
            _ => {}
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Problem> {
        let text = std::mem::take(&mut self.text);
        for token in self.macros.expand(text, self.map)? {
            let is_version = token.is("__OPENCL_VERSION__") || token.is("__OPENCL_C_VERSION__");
            let value = is_version.then(|| self.ask(&token.text, true)).flatten();
            self.output.push(match value {
                Some(value) => token.with_text(&value.to_string()),
                None => token,
            });
        }
        Ok(())
    }

    /// The device's value of `name`, if that is spelled as a device's macros are.
    fn ask(&mut self, name: &str, needs_value: bool) -> Option<i128> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let may_be_the_devices = starts(&["_", "cl_", "cles_", "CL_", "CLK_", "FP_", "as_"])
            && !starts(&["__cl_", "__has_"])
            && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
            && !self.overridden.contains(name);
        let name = may_be_the_devices.then(|| name.to_owned())?;
        (self.device)(Question { name, needs_value })
    }

    fn is_defined(&mut self, after: &str, tokens: &[Token], at: Position) -> Result<bool, Problem> {
        let name = macro_name(after, tokens, at)?;
        Ok(self.macros.is_defined(name) || self.ask(name, false).is_some())
    }

    fn branch(&mut self, directive: &str, rest: &[Token], at: Position) -> Result<Branch, Problem> {
        let holds = match directive {
            "else" => true,
            "ifdef" | "elifdef" => self.is_defined(directive, rest, at)?,
            "ifndef" | "elifndef" => !self.is_defined(directive, rest, at)?,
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
        let expanded = self.macros.expand(answered, self.map)?;
        let mut tokens = self.answer_queries(&expanded, at)?;
        for name in tokens.iter_mut().filter(|token| token.is_name()) {
            let value = self.ask(&name.text, true).unwrap_or(name.is("true").into());
            *name = name.with_text(&value.to_string());
        }
        match expression::evaluate(&tokens) {
            Some(value) => Ok(value != 0),
            None => {
                let problem = at.problem(format!("cannot evaluate `{}`", lex::spell(line)));
                Err(problem.because(Cause::Macro))
            }
        }
    }

    /// Replaces `defined X` by its answer, and `__has_x(..)` by 0. The assembler has answered for the
    /// headers that exist.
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
            let answer = token.is("defined") && self.is_defined("defined", operand, at)?;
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
