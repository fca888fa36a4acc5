//! Joins the [`Layers`] with the [`Rules`] into a [`Model`], and finds what is wrong with them.

mod commands;
mod constants;
mod dispatch;
mod errors;
mod getters;
mod macros;
pub(crate) mod names;
mod order;
mod origins;
mod queries;
mod reference;
mod rust_types;
mod scalars;
mod sets;
mod types;

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::error::{Error, Line, Result, Todos};
use crate::facts::{Definition, Facts, Provider, Requirement};
use crate::layers::Layers;
use crate::model::Model;
use crate::rules::{Row, Rules, Table};

/// The name of a provider that requires an item, the provider, and what it says.
type Requirer<'a> = (&'a str, &'a Provider, &'a Requirement);

/// What every pass reads.
struct Input<'a> {
    layers: &'a Layers,
    /// All the layers as one.
    facts: &'a Facts,
    rules: &'a Rules,
    requirers: origins::Requirers<'a>,
    /// The earlier names of each renamed item.
    former: BTreeMap<&'a str, Vec<String>>,
    /// The Rust name of each item whose present form does not have its C name.
    present: BTreeMap<&'a str, &'a str>,
    /// The turn in which each junior constant chooses its short names.
    juniors: BTreeMap<&'a str, usize>,
}

impl Input<'_> {
    /// An error in the definition of `name`. If the cause quotes a word that one of its members
    /// or parameters uses, the line is that one's.
    fn error(&self, name: &str, cause: impl Display) -> Error {
        let cause = cause.to_string();
        let quoted = cause.split('`').nth(1).unwrap_or(name);
        let (file, line) = match self.facts.items.get(name) {
            Some(item) => (item.place.file.as_str(), item.place.line_of(quoted)),
            None => (self.rules.types.name.as_str(), Line(1)),
        };
        Error {
            item: Some(name.to_owned()),
            ..Error::at(file, line, format!("in `{name}`: {cause}"))
        }
    }

    fn definition(&self, name: &str) -> Option<&Definition> {
        self.facts.items.get(name).map(|item| &item.definition)
    }

    /// The row for an item, which may be under its C name or an earlier name of it.
    fn row<'t>(&self, table: &'t Table, name: &str) -> Option<&'t Row> {
        let former = self.former.get(name).into_iter().flatten();
        let c_name = self.layers.c_name(name);
        let mut names = [c_name].into_iter().chain(former.map(String::as_str));
        (table.get(name)).or_else(|| names.find_map(|name| table.matching(name)))
    }

    /// What a name in a row is called in this registry.
    fn current<'n>(&'n self, name: &'n str) -> &'n str {
        let mut renamed = self.former.iter();
        renamed
            .find(|(_, former)| former.iter().any(|old| old == name))
            .map_or(name, |(new, _)| new)
    }

    /// The same, in its present form.
    fn present<'n>(&'n self, name: &'n str) -> &'n str {
        let name = self.current(name);
        self.present.get(name).unwrap_or(&name)
    }

    fn former(&self, name: &str) -> Vec<String> {
        self.former.get(name).cloned().unwrap_or_default()
    }
}

/// Resolves all of `layers`, or fails on the first item that cannot be.
pub fn resolve(layers: &Layers, rules: &Rules, todos: &mut Todos) -> Result<Model> {
    let model = run(layers, rules, todos);
    rules.report_stale(todos);
    model
}

fn run(layers: &Layers, rules: &Rules, todos: &mut Todos) -> Result<Model> {
    let facts = &layers.merged()?;
    let juniors = layers.history.juniors.iter().map(String::as_str);
    let input = &Input {
        layers,
        facts,
        rules,
        requirers: origins::requirers(facts, todos),
        former: names::former_names(facts, layers, rules)?,
        present: layers.present_forms(),
        juniors: juniors.zip(0..).collect(),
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
    dispatch::resolve(input, &mut model, todos)?;
    model.constants = constants::resolve(input, &scalars, &values, todos)?;
    model.macros = macros::resolve(input, &scalars, &values, todos)?;
    let members = sets::members(&model.constants);
    let mut namer = names::Namer::new(input);
    model.errors = errors::resolve(input, &members, todos)?;
    model.families = queries::resolve(&mut namer, &model.commands, &members, &types, todos)?;
    model.sets = sets::resolve(&mut namer, &members, &model.families, &scalars, todos)?;
    (model.getters, model.records) = getters::resolve(&mut namer, &model, &scalars, todos)?;
    model.prefixes = namer.guessed;
    model.extensions = origins::extensions(input);
    reference::report_unexplained(input, &model, todos);
    Ok(model)
}
