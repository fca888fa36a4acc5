//! Finds the versions and extensions that bring each item.

use std::collections::BTreeMap;

use super::Input;
use crate::error::Todos;
use crate::facts::{Definition, Facts, Provider, Requirement};
use crate::model::Origin;

/// For each item, the name of every provider that requires it, the provider, and what it says.
pub type Requirers<'a> = BTreeMap<&'a str, Vec<(&'a str, &'a Provider, &'a Requirement)>>;

pub fn requirers<'a>(file: &str, facts: &'a Facts, todos: &mut Todos) -> Requirers<'a> {
    let mut requirers = Requirers::new();
    for (name, provider) in &facts.providers {
        for (item, requirement) in &provider.requires {
            if !facts.items.contains_key(item) {
                let line = provider.line.0;
                todos.insert(format!(
                    "{file}:{line}: {name} requires `{item}`, which is not defined"
                ));
            }
            requirers
                .entry(item)
                .or_default()
                .push((name, provider, requirement));
        }
    }
    requirers
}

/// The vendor's part of an extension's name: `khr` in `cl_khr_fp16`.
pub(crate) fn vendor(extension: &str) -> String {
    extension
        .split('_')
        .nth(1)
        .unwrap_or("")
        .to_ascii_lowercase()
}

impl Input<'_> {
    pub(super) fn origin(&self, name: &str) -> Origin {
        let requirers = self.requirers.get(name).map_or(&[][..], Vec::as_slice);
        let extensions = requirers
            .iter()
            .filter(|(_, provider, _)| provider.core.is_none());
        let mut origin = Origin {
            core: requirers
                .iter()
                .filter_map(|(_, provider, _)| provider.core)
                .min(),
            extensions: extensions.map(|(name, ..)| (*name).to_owned()).collect(),
            deprecated: requirers
                .iter()
                .filter_map(|(.., said)| said.deprecated)
                .min(),
            experimental: !requirers.is_empty() && requirers.iter().all(|(_, p, _)| p.experimental),
            link: None,
        };
        let mut kind = "core";
        if let Some(Definition::Command { deprecated, .. }) = self.definition(name) {
            kind = "core_command";
            if let (None, Some(last)) = (origin.deprecated, deprecated) {
                let versions = self
                    .facts
                    .providers
                    .values()
                    .filter_map(|provider| provider.core);
                origin.deprecated = versions.filter(|version| version > last).min();
            }
        }
        let page = match (origin.core, origin.extensions.first()) {
            (Some(_), _) => kind,
            (None, Some(extension)) => extension,
            (None, None) => "unrequired",
        };
        origin.link = self.rules.names.links.matching(page).map(|row| {
            let link = row.get_ref().replace("{name}", name);
            link.replace("{extension}", page)
                .replace("{vendor}", &vendor(page))
        });
        origin
    }
}
