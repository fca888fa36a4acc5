//! Lays a new registry over the last release, so that every released name keeps its meaning.
//!
//! The result follows from the two and the rules alone, so running it again changes nothing.

mod beta;
mod keep;
mod typos;

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Result, Todos};
use crate::facts::reachable;
use crate::layers::Layers;
use crate::limits;
use crate::model::Model;
use crate::resolve::resolve;
use crate::rules::Rules;
use crate::surface::{Break, Surface};
use keep::{Keeper, Past};

/// What users may rely on.
#[derive(Clone, Debug)]
pub struct Released {
    /// What it was generated from.
    pub layers: Layers,
    /// The names that must last. With none, nothing is kept.
    pub surface: Surface,
}

/// What a registry gives.
#[derive(Debug)]
pub struct Update {
    /// The content of the lock.
    pub layers: Layers,
    /// What it resolves to.
    pub model: Model,
    /// The public names of the model.
    pub surface: Surface,
    /// The new forms that no row names yet: the name that the model assumes, and the C name.
    pub unnamed: BTreeMap<String, String>,
    /// The released names that cannot be kept, each with the row at fault if one is.
    pub breaks: Vec<(Break, Option<Error>)>,
}

/// Updates `released` to the registry and the private extensions in `next`, which is `release`.
pub fn update(
    mut next: Layers,
    release: Option<&str>,
    released: Option<&Released>,
    rules: &Rules,
    todos: &mut Todos,
) -> Result<Update> {
    typos::check(&next, released, rules)?;
    let past = &Past::new(released, rules)?;
    for _ in 0..=limits::UNRESOLVED {
        let mut found = Todos::new();
        match attempt(&next, release, past, rules, &mut found) {
            Ok(update) => {
                todos.append(&mut found);
                typos::report_shared_values(&update.layers, &update.model, rules, todos);
                typos::report_unknown_commands(&update.layers, rules, todos);
                return Ok(update);
            }
            Err(error) => leave_out(&mut next, error, past, todos)?,
        }
    }
    let cause = format!(
        "more items than the limit of {} make no sense",
        limits::UNRESOLVED
    );
    let file = next
        .registry
        .items
        .values()
        .map(|item| &item.place.file)
        .next();
    Err(Error::in_file(file.map_or("", String::as_str), cause))
}

fn attempt(
    next: &Layers,
    release: Option<&str>,
    past: &Past,
    rules: &Rules,
    todos: &mut Todos,
) -> Result<Update> {
    let mut keeper = Keeper::new(next, release, past, rules)?;
    let (mut model, mut surface) = loop {
        todos.clear();
        let model = resolve(&keeper.layers, rules, todos)?;
        let surface = Surface::of(&model);
        if !keeper.mend(&model, &surface)? {
            break (model, surface);
        }
    };
    let Keeper {
        mut layers,
        unnamed,
        ..
    } = keeper;
    layers.history.prefixes = model.prefixes.clone();
    if beta::mark(&mut layers, &model, past, rules)? {
        model = resolve(&layers, rules, &mut Todos::new())?;
        surface = Surface::of(&model);
    }
    let blame = |broken: Break| {
        let row = typos::row_about(rules, &broken.source);
        (broken, row)
    };
    Ok(Update {
        breaks: past
            .surface
            .breaks(&surface)
            .into_iter()
            .map(blame)
            .collect(),
        layers,
        model,
        surface,
        unnamed,
    })
}

/// Takes the item that `error` is about out of the registry, with all that needs it. Fails with
/// the error if the core needs the item, or if it stands in a file that the maintainer can mend.
fn leave_out(next: &mut Layers, error: Error, past: &Past, todos: &mut Todos) -> Result<()> {
    let Some(name) = error.item.as_deref().filter(|_| error.file != crate::LOCK) else {
        return Err(error);
    };
    let registry = &next.registry;
    let mut users = BTreeMap::<_, Vec<_>>::new();
    for (user, item) in &registry.items {
        for need in item.definition.needs() {
            users.entry(need).or_default().push(user.as_str());
        }
    }
    // What was released will be kept, and so stays there for its users.
    let gone = reachable([name], |name| match past.has(name) {
        true => Vec::new(),
        false => users.get(name).cloned().unwrap_or_default(),
    });
    let gone = gone
        .into_iter()
        .filter(|name| registry.items.contains_key(*name));
    let gone: BTreeSet<_> = gone.map(str::to_owned).collect();
    if gone.is_empty() || next.private.items.contains_key(name) || registry.core().contains(name) {
        return Err(error);
    }
    todos.insert(format!("{error}; it is left out"));
    for (other, item) in gone
        .iter()
        .filter_map(|it| next.registry.items.remove_entry(it))
    {
        if other != name {
            let cause = format!("`{other}` needs `{name}`; it is left out");
            todos.insert(item.place.error(cause).to_string());
        }
    }
    for provider in next.registry.providers.values_mut() {
        provider.requires.retain(|item, _| !gone.contains(item));
    }
    Ok(())
}
