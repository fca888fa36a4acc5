//! Checks functions around a user's expressions, and builds them into a kernel of this crate's.

use std::sync::Arc;

use cl_lang::Problem;
use cl_lang::source::{Inputs, Piece};

use super::checked::Reading;
use super::log::Excerpt;
use super::options::Options;
use super::recipe::Recipe;
use super::{Program, ProgramCache};
use crate::base::error::{Fault, Res, fault};
use crate::device::Device;
use crate::runtime::Context;

/// The name of a user's text in messages.
const EXPRESSION: &str = "<expression>";

/// Some of the source of a [`Library`].
pub(crate) enum Part<'a> {
    Ours(String),
    /// An expression or a block.
    Users(&'a str),
}

pub(crate) struct Library {
    pub printed: cl_lang::checked::Library,
    pub reading: Arc<Reading>,
    recipe: Arc<Recipe>,
}

/// The error for a `problem` whose position is in `text`. One past its end is shown at the end.
fn mistake(text: &str, Problem { at, message, .. }: Problem) -> Fault {
    let last = text.lines().enumerate().last().unwrap_or_default();
    let (index, line, column) = match text.lines().nth(at.line as usize) {
        Some(line) => (at.line as usize, line, at.column.max(1) as usize),
        None => (last.0, last.1, last.1.chars().count() + 1),
    };
    let excerpt = Excerpt {
        line: index + 1,
        column,
        text: line,
    };
    fault!(
        Build,
        "{message}\n{EXPRESSION}:{}:{column}\n{excerpt}",
        index + 1
    )
}

impl Library {
    /// What the kernel `entry` of `parts` calls. No driver sees their text.
    pub(crate) fn read(
        context: &Context,
        device: &Device,
        parts: &[Part<'_>],
        entry: &str,
    ) -> Res<Self> {
        let mut inputs = Inputs::default();
        for (index, part) in parts.iter().enumerate() {
            let (name, text) = match part {
                Part::Ours(text) => (format!("<part {index}>"), text.clone()),
                Part::Users(text) => {
                    let text = text.replace("\r\n", "\n").replace('\r', "\n");
                    cl_lang::checked::require_enclosed(&text).map_err(|it| mistake(&text, it))?;
                    (EXPRESSION.into(), text)
                }
            };
            let name = Some(name);
            inputs.pieces.push(Piece::Text { name, text });
        }
        let (targets, cache) = (vec![device.clone()], ProgramCache::current());
        let recipe = Recipe::new(
            context.clone(),
            targets,
            &inputs,
            &Options::default(),
            cache,
        )?;
        let recipe = Arc::new(recipe);
        let reading = Arc::new(Reading::new(vec![Arc::clone(&recipe)], device)?);
        let printed = (reading.module.library(entry)).map_err(|it| locate(&reading, parts, it))?;
        Ok(Self {
            printed,
            reading,
            recipe,
        })
    }

    /// Builds `kernels` after the functions.
    pub(crate) fn build(&self, kernels: &str) -> Res<Program> {
        let (text, device) = (
            self.printed.source.clone() + kernels,
            &self.recipe.targets[0],
        );
        self.recipe.build_beside(text, &Options::default(), device)
    }
}

/// A problem in our own text comes from the expression that it stands around, if there is one.
fn locate(reading: &Reading, parts: &[Part<'_>], mut problem: Problem) -> Fault {
    let (line, excerpt) = reading.locate(problem.at);
    let (number, column) = (line.number, problem.at.column);
    let index =
        (line.file.strip_prefix("<part ")).and_then(|rest| rest.trim_end_matches('>').parse().ok());
    let Some(index): Option<usize> = index else {
        return fault!(
            Build,
            "{}\n{}:{number}:{column}\n{excerpt}",
            problem.message,
            line.file
        );
    };
    problem.at.column = 1;
    match (
        index.checked_sub(1).map(|before| &parts[before]),
        parts.get(index + 1),
    ) {
        (Some(Part::Users(text)), _) => {
            problem.at.line = u32::MAX;
            mistake(text, problem)
        }
        (_, Some(Part::Users(text))) => {
            problem.at.line = 0;
            mistake(text, problem)
        }
        _ => fault!(Build, "{}\n{excerpt}", problem.message),
    }
}
