//! The pragmas that are known. The driver sees only what they come to in the tree.

use std::collections::BTreeMap;

use super::{Parsed, Parser};
use crate::Problem;
use crate::checked::tree::Unroll;
use crate::preprocess::expression;
use crate::preprocess::lex::{Lines, Token};

pub(super) enum Pragma {
    Unroll(Unroll),
    /// `OPENCL FP_CONTRACT`, with `None` for `DEFAULT`.
    Contract(Option<bool>, crate::Position),
    Unknown(Problem),
}

/// What the pragmas at file scope have said so far.
#[derive(Default)]
pub(super) struct FileState {
    contracts: Option<bool>,
    /// It may change the meaning of all that follows, as `pack` does.
    unknown: Option<Problem>,
}

/// These start hints and messages, and change no result. Every extension is enabled anyway.
const HARMLESS: [&[&str]; 10] = [
    &["OPENCL", "EXTENSION"],
    &["once"],
    &["message"],
    &["warning"],
    &["ivdep"],
    &["clang", "loop"],
    &["clang", "diagnostic"],
    &["GCC", "diagnostic"],
    &["GCC", "unroll"],
    // CLBlast's, for a preprocessor of its own.
    &["promote_to_registers"],
];

/// A driver would run out of memory unrolling further.
const MOST_UNROLLED: i64 = 1024;

/// The other tokens, and the pragmas by the index of the token that follows them.
pub(super) fn extract(all: Vec<Token>) -> (Vec<Token>, BTreeMap<usize, Vec<Pragma>>) {
    let (mut tokens, mut pragmas) = (Vec::<Token>::new(), BTreeMap::<usize, Vec<Pragma>>::new());
    for token in all {
        tokens.push(token);
        if let [.., word, open, text, close] = &tokens[..]
            && close.is(")")
            && open.is("(")
            && word.is("_Pragma")
        {
            let pragma = read(text);
            tokens.truncate(tokens.len() - 4);
            pragmas.entry(tokens.len()).or_default().extend(pragma);
        }
    }
    (tokens, pragmas)
}

fn read(quoted: &Token) -> Option<Pragma> {
    let text = quoted.text.trim_matches('"');
    let tokens = Lines::new(text, 0).next()?;
    let words = Vec::from_iter(tokens.iter().map(|token| &*token.text));
    Some(match words[..] {
        ["unroll"] => Pragma::Unroll(Unroll::Fully),
        ["nounroll"] => Pragma::Unroll(Unroll::By(1)),
        ["unroll", ..] => Pragma::Unroll(unroll_by(expression::evaluate(&tokens[1..])?)),
        ["OPENCL" | "STDC", "FP_CONTRACT", state] => {
            Pragma::Contract((state != "DEFAULT").then_some(state == "ON"), quoted.at)
        }
        _ if HARMLESS.iter().any(|start| words.starts_with(start)) => return None,
        _ => Pragma::Unknown((quoted.at).problem(format!("`#pragma {text}` is not known"))),
    })
}

pub(super) fn unroll_by(count: i64) -> Unroll {
    Unroll::By(count.clamp(1, MOST_UNROLLED) as u32)
}

impl Parser<'_> {
    /// Applies the pragmas that stand before the next declaration at file scope.
    pub(super) fn apply_file_pragmas(&mut self) {
        for pragma in self.pragmas.remove(&self.next).unwrap_or_default() {
            match pragma {
                Pragma::Contract(state, _) => self.file.contracts = state,
                Pragma::Unknown(problem) => _ = self.file.unknown.get_or_insert(problem),
                Pragma::Unroll(_) => {}
            }
        }
    }

    /// Whether the function whose body starts at the next token may fuse multiplications and additions.
    pub(super) fn take_contraction(&mut self) -> Option<bool> {
        let mut contracts = self.file.contracts;
        if let Some(pragmas) = self.pragmas.get_mut(&(self.next + 1)) {
            pragmas.retain(|pragma| match pragma {
                Pragma::Contract(state, _) => {
                    contracts = *state;
                    false
                }
                _ => true,
            });
        }
        contracts
    }

    /// Refuses the declaration that began at the token `start` if it is under a pragma that is not obeyed.
    pub(super) fn require_known_pragmas(&self, start: usize) -> Parsed<()> {
        let inside = self.pragmas.range(start..self.next.max(start));
        let mut problems = inside
            .flat_map(|(_, all)| all)
            .filter_map(|pragma| match pragma {
                Pragma::Unknown(problem) => Some(problem.clone()),
                Pragma::Contract(_, at) => Some(at.problem(
                    "`FP_CONTRACT` is obeyed only outside functions, or at the very start of one",
                )),
                Pragma::Unroll(_) => None,
            });
        (self.file.unknown.clone().or_else(|| problems.next())).map_or(Ok(()), Err)
    }

    /// The hint for a loop that starts at the next token.
    pub(super) fn unroll_hint(&self) -> Option<Unroll> {
        (self.pragmas.get(&self.next)?.iter()).find_map(|pragma| match pragma {
            Pragma::Unroll(unroll) => Some(*unroll),
            _ => None,
        })
    }
}
