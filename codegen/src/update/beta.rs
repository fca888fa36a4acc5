//! Decides what is behind the feature `beta`: whatever only unreleased experimental extensions need.

use std::collections::{BTreeMap, BTreeSet};

use super::keep::Past;
use crate::error::Result;
use crate::facts::{Provider, reachable};
use crate::layers::Layers;
use crate::model::Model;
use crate::rules::Rules;

/// Marks it in the history, and says whether there is any. `model` has nothing marked.
pub(super) fn mark(layers: &mut Layers, model: &Model, past: &Past, rules: &Rules) -> Result<bool> {
    let facts = layers.merged()?;
    let is_beta = |&(name, provider): &(&String, &Provider)| {
        let is_listed = rules.names.visible.iter().any(|row| row.get_ref() == name);
        provider.experimental && provider.core.is_none() && !is_listed && past.is_unreleased(name)
    };
    let (beta, visible): (Vec<_>, Vec<_>) = facts.providers.iter().partition(is_beta);
    if beta.is_empty() {
        return Ok(false);
    }
    // The rules give constants needs that their definitions do not show.
    let mut typed = BTreeMap::<&str, Vec<&str>>::new();
    for constant in &model.constants {
        typed.entry(&constant.name).or_default().push(&constant.ty);
    }
    for function in &model.macros {
        typed.entry(&function.name).or_default().push(&function.ty);
    }
    for query in model.families.iter().flat_map(|family| &family.queries) {
        let needs = typed.entry(&query.variant.constant).or_default();
        if let Some(answer) = &query.answer {
            answer.ty.walk(&mut |ty| needs.extend(ty.name()));
            needs.extend(answer.reading.as_deref());
        }
    }
    let needs = |name: &str| {
        let own = facts.items.get(name).map(|item| item.definition.needs());
        let more = typed.get(name).into_iter().flatten().copied();
        own.into_iter().flatten().chain(more).collect()
    };
    fn listed<'a>(providers: &[(&String, &'a Provider)]) -> Vec<&'a str> {
        let names = providers.iter().flat_map(|(_, it)| it.requires.keys());
        names.map(String::as_str).collect()
    }
    let candidates = reachable(listed(&beta), needs);
    let names = || facts.items.keys().map(String::as_str);
    let others = names().filter(|name| !candidates.contains(name) || past.has(name));
    let needed = reachable(others.chain(listed(&visible)), needs);
    let hidden: BTreeSet<_> = names().filter(|name| !needed.contains(name)).collect();
    layers.history.beta = hidden.into_iter().map(str::to_owned).collect();
    layers.history.beta_providers = beta.iter().map(|(name, _)| (*name).clone()).collect();
    Ok(true)
}
