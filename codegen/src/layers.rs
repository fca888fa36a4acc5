//! All that the code is generated from, besides the rules: `cl.xml`, and what lies on top of it.

use std::collections::{BTreeMap, BTreeSet};

use crate::c::{Primitive, Type};
use crate::error::{Result, Todos};
use crate::facts::{Definition, Facts, Fate, Item};

/// The content of `api.lock`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layers {
    /// What `cl.xml` says.
    pub registry: Facts,
    /// What `registry/extensions/` adds.
    pub private: Facts,
    /// What was released and the others no longer say. It is written in Rust's names, which keep
    /// their meanings for good, where the other two are written in C's.
    pub kept: Facts,
    /// The choices that earlier updates made.
    pub history: History,
}

/// The choices that follow from the order in which things arrived.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// The Rust name of each later form of an item that changed, and the item's C name.
    pub forms: BTreeMap<String, String>,
    /// The prefix of each set and family that has no row for it.
    pub prefixes: BTreeMap<String, String>,
    /// The type of each kept constant as it was released, and then the sets that it was in.
    pub types: BTreeMap<String, Vec<String>>,
    /// What each kept query gave as it was released, as in `queries.toml`. Empty for bytes.
    pub answers: BTreeMap<String, String>,
    /// The sets that a constant has left while it stays in the registry, each with the release.
    pub lapsed: BTreeMap<String, BTreeMap<String, Option<String>>>,
    /// Constants that found their short names taken, in the order of their arrival.
    pub juniors: Vec<String>,
    /// The items that are behind the feature `beta`.
    pub beta: BTreeSet<String>,
    /// The extensions that are.
    pub beta_providers: BTreeSet<String>,
}

impl From<Facts> for Layers {
    fn from(registry: Facts) -> Self {
        Self {
            registry,
            ..Self::default()
        }
    }
}

impl Layers {
    /// Adds the content of one file of private extensions.
    pub fn add_private(&mut self, file: &Facts, todos: &mut Todos) -> Result<()> {
        for (name, item) in &file.items {
            let Some(public) = self.registry.items.get(name) else {
                self.private.define(name, item.clone())?;
                continue;
            };
            public.check_same(name, item)?;
            let cause = format!("the registry has `{name}` too, so this one can go");
            todos.insert(item.place.error(cause).to_string());
        }
        self.private.add_providers(file);
        Ok(())
    }

    /// The Rust name of each item whose present form does not have its C name.
    pub fn present_forms(&self) -> BTreeMap<&str, &str> {
        let is_present = |name: &str| {
            let fate = self.kept.items.get(name).and_then(|it| it.fate.as_ref());
            !matches!(fate, Some(Fate::Superseded(_)))
        };
        let forms = self.history.forms.iter();
        let present = forms.filter(|(name, _)| is_present(name));
        present.map(|(name, of)| (&**of, &**name)).collect()
    }

    /// The registry and the private extensions, in Rust's names.
    pub(crate) fn live(&self) -> Result<Facts> {
        let mut live = self.registry.clone();
        live.items.extend(self.private.items.clone());
        live.add_providers(&self.private);
        let forms = self.present_forms();
        if forms.is_empty() {
            return Ok(live);
        }
        let rename = |name: String| forms.get(name.as_str()).map_or(name, |&new| new.into());
        for (name, item) in std::mem::take(&mut live.items) {
            let renamed = crate::fact_lines::renamed(&name, &item, &forms)?;
            live.items.extend(renamed.items);
        }
        for provider in live.providers.values_mut() {
            for (item, mut requirement) in std::mem::take(&mut provider.requires) {
                requirement.hints = requirement.hints.into_iter().map(rename).collect();
                provider.requires.insert(rename(item), requirement);
            }
        }
        Ok(live)
    }

    /// All the layers as one, in Rust's names.
    pub(crate) fn merged(&self) -> Result<Facts> {
        let mut merged = self.live()?;
        merged.items.extend(self.kept.items.clone());
        merged.add_providers(&self.kept);
        let foreign = undeclared_foreign(&merged);
        merged.items.extend(foreign);
        Ok(merged)
    }

    /// The C name of the item that Rust calls `name`.
    pub(crate) fn c_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.history.forms.get(name).map_or(name, String::as_str)
    }
}

/// The types of other APIs that are used with no declaration, as some releases do.
fn undeclared_foreign(facts: &Facts) -> BTreeMap<String, Item> {
    let mut foreign = BTreeMap::new();
    for user in facts.items.values() {
        for ty in user.definition.types() {
            if let Type::Named(name) = ty
                && !name.starts_with("cl_")
                && !facts.items.contains_key(name)
                && Primitive::named(name).is_none()
            {
                foreign.entry(name.clone()).or_insert_with(|| Item {
                    place: user.place.clone(),
                    definition: Definition::Foreign,
                    fate: None,
                });
            }
        }
    }
    foreign
}
