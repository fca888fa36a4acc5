//! Joins the [`Facts`] with the [`Rules`] into a [`Model`], and finds what is wrong with them.

mod commands;
mod constants;
mod errors;
mod getters;
mod macros;
pub(crate) mod names;
mod order;
pub(crate) mod origins;
mod queries;
mod rust_types;
mod scalars;
mod sets;
mod types;

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::error::{Error, Line, Result, Todos};
use crate::facts::{Definition, Facts};
use crate::model::{Extension, Model};
use crate::rules::{Row, Rules, Table};

/// What every pass reads.
struct Input<'a> {
    file: &'a str,
    facts: &'a Facts,
    rules: &'a Rules,
    requirers: origins::Requirers<'a>,
    /// The earlier names of each renamed item.
    former: BTreeMap<&'a str, Vec<String>>,
}

impl Input<'_> {
    /// An error in the definition of `name`. If the cause quotes a word that one of its members
    /// or parameters uses, the line is that one's.
    fn error(&self, name: &str, cause: impl Display) -> Error {
        let cause = cause.to_string();
        let quoted = cause.split('`').nth(1).unwrap_or(name);
        let line = self
            .facts
            .items
            .get(name)
            .map_or(Line(1), |item| item.line_of(quoted));
        Error::at(self.file, line, format!("in `{name}`: {cause}"))
    }

    fn definition(&self, name: &str) -> Option<&Definition> {
        self.facts.items.get(name).map(|item| &item.definition)
    }

    /// The row for an item, which may still be under an earlier name of it.
    fn row<'t>(&self, table: &'t Table, name: &str) -> Option<&'t Row> {
        let mut former = self.former.get(name).into_iter().flatten();
        table
            .matching(name)
            .or_else(|| former.find_map(|name| table.matching(name)))
    }

    /// What a name in a row is called in this registry.
    fn current<'n>(&'n self, name: &'n str) -> &'n str {
        let mut renamed = self.former.iter();
        renamed
            .find(|(_, former)| former.iter().any(|old| old == name))
            .map_or(name, |(new, _)| new)
    }

    fn former(&self, name: &str) -> Vec<String> {
        self.former.get(name).cloned().unwrap_or_default()
    }
}

/// Resolves the registry that was read from `file`.
pub fn resolve(file: &str, facts: &Facts, rules: &Rules, todos: &mut Todos) -> Result<Model> {
    let input = &Input {
        file,
        facts,
        rules,
        requirers: origins::requirers(file, facts, todos),
        former: names::former_names(facts, rules)?,
    };
    names::check(input)?;
    let scalars = scalars::scalars(input)?;
    let values = constants::evaluate(input, &scalars)?;
    let mut types = types::Types::new(input, &scalars, &values);
    let mut model = Model {
        commands: commands::resolve(input, todos)?,
        ..Model::default()
    };
    model.types = types.resolve(&model.commands, todos)?;
    model.constants = constants::resolve(input, &scalars, &values, todos)?;
    model.macros = macros::resolve(input, &scalars, &values, todos)?;
    let members = sets::members(&model.constants);
    let mut namer = names::Namer::new(input);
    model.errors = errors::resolve(input, &members, todos)?;
    model.families = queries::resolve(&mut namer, &model.commands, &members, &types, todos)?;
    model.sets = sets::resolve(&mut namer, &members, &model.families, &scalars, todos)?;
    (model.getters, model.records) = getters::resolve(&mut namer, &model, &scalars, todos)?;
    let extensions = facts
        .providers
        .iter()
        .filter(|(_, provider)| provider.core.is_none());
    model.extensions = extensions
        .map(|(name, provider)| Extension {
            name: name.clone(),
            revision: provider.revision,
            experimental: provider.experimental,
            successor: provider.successor.clone(),
        })
        .collect();
    rules.report_stale(todos);
    Ok(model)
}
