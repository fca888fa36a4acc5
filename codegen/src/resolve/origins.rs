//! Finds the versions and extensions that bring each item.

use std::collections::{BTreeMap, BTreeSet};

use super::{Input, Requirer, reference};
use crate::error::Todos;
use crate::facts::{Definition, Facts, Requirement};
use crate::model::{Extension, Origin};

pub(super) type Requirers<'a> = BTreeMap<&'a str, Vec<Requirer<'a>>>;

pub(super) fn requirers<'a>(facts: &'a Facts, todos: &mut Todos) -> Requirers<'a> {
    let mut requirers = Requirers::new();
    for (name, provider) in &facts.providers {
        for (item, requirement) in &provider.requires {
            if !facts.items.contains_key(item) {
                let cause = format!("{name} requires `{item}`, which is not defined");
                todos.insert(provider.place.error(cause).to_string());
            }
            requirers
                .entry(item)
                .or_default()
                .push((name, provider, requirement));
        }
    }
    requirers
}

pub(super) fn extensions(input: &Input) -> Vec<Extension> {
    let names = input
        .facts
        .items
        .keys()
        .chain(input.former.values().flatten());
    let mut taken: BTreeSet<_> = names.cloned().collect();
    let mut extensions = Vec::new();
    for (name, provider) in &input.facts.providers {
        if provider.core.is_some() {
            continue;
        }
        let upper = name.to_ascii_uppercase();
        let constants = ["NAME", "VERSION"].map(|what| format!("{upper}_EXTENSION_{what}"));
        let is_free = constants.iter().all(|name| taken.insert(name.clone()));
        let requirers = [(name.as_str(), provider, &Requirement::default())];
        extensions.push(Extension {
            name: name.clone(),
            revision: provider.revision,
            constants: is_free.then_some(constants),
            origin: Origin {
                beta: input.layers.history.beta_providers.contains(name),
                link: input.extension_link(name, name),
                remarks: input.provider_remarks(&requirers),
                warning: provider.fate.as_ref().and_then(reference::warning),
                ..brought_by(&requirers)
            },
        });
    }
    extensions
}

fn brought_by(requirers: &[Requirer]) -> Origin {
    let all = || requirers.iter();
    let extensions = all().filter(|(_, provider, _)| provider.core.is_none());
    Origin {
        core: all().filter_map(|(_, provider, _)| provider.core).min(),
        extensions: extensions.map(|(name, ..)| (*name).to_owned()).collect(),
        deprecated: all().filter_map(|(.., said)| said.deprecated).min(),
        experimental: !requirers.is_empty() && all().all(|(_, it, _)| it.experimental),
        ..Origin::default()
    }
}

impl Input<'_> {
    pub(super) fn origin(&self, name: &str) -> Origin {
        let requirers = self.requirers.get(name).map_or(&[][..], Vec::as_slice);
        let mut origin = brought_by(requirers);
        if let Some(Definition::Command {
            deprecated: Some(last),
            ..
        }) = self.definition(name)
        {
            let versions = self.facts.providers.values().filter_map(|it| it.core);
            let next = || versions.filter(|version| version > last).min();
            origin.deprecated = origin.deprecated.or_else(next);
        }
        origin.beta = self.layers.history.beta.contains(name);
        self.add_reference(name, requirers, &mut origin);
        origin
    }
}
