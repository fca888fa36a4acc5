//! Compares two models, and writes the difference as Markdown for a pull request.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::facts::{Definition, Facts, Version};
use crate::model::{Model, Origin};
use crate::surface::{Break, Surface};

/// What kind of item changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A core version.
    Version,
    /// An extension.
    Extension,
    /// A function.
    Command,
    /// A type.
    Type,
    /// An error code.
    Error,
    /// A query.
    Query,
    /// Any other constant.
    Constant,
    /// A `#define`.
    Macro,
}

/// What happened to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verb {
    /// It is only in the new registry.
    Added,
    /// It is only in the old one.
    Removed,
    /// It is in both, differently.
    Changed,
}

/// The version or extension that a change is listed under.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Heading {
    /// A core version.
    Core(Version),
    /// An extension.
    Extension(String),
    /// Nothing requires the item.
    Unrequired,
}

/// One item that differs.
#[derive(Clone, Debug)]
pub struct Change {
    /// Where it is listed.
    pub heading: Heading,
    /// What happened.
    pub verb: Verb,
    /// What it is.
    pub kind: Kind,
    /// Its C name.
    pub name: String,
    /// Its definition if it was added, or else each way in which it differs.
    pub details: Vec<String>,
    /// The public Rust names that this breaks.
    pub breaks: Vec<Break>,
}

/// Everything that differs between two registries, in the order that it is printed.
#[derive(Clone, Debug)]
pub struct Diff(pub Vec<Change>);

/// An item, as the aspects of it that can differ. The first is its definition.
struct Described {
    kind: Kind,
    heading: Heading,
    aspects: Vec<(&'static str, String)>,
}

fn describe(kind: Kind, origin: &Origin, mut aspects: Vec<(&'static str, String)>) -> Described {
    let core = origin.core.map(|version| format!("OpenCL {version}"));
    let providers: Vec<_> = core.into_iter().chain(origin.extensions.clone()).collect();
    aspects.push(("provider", providers.join(", ")));
    aspects.push((
        "deprecation",
        origin
            .deprecated
            .map(|v| format!("OpenCL {v}"))
            .unwrap_or_default(),
    ));
    let extension = || origin.extensions.first().cloned().map(Heading::Extension);
    let heading = origin
        .core
        .map(Heading::Core)
        .or_else(extension)
        .unwrap_or(Heading::Unrequired);
    Described {
        kind,
        heading,
        aspects,
    }
}

/// Every item of the registry. A provider and an item may share a name, so the key tells them apart.
fn inventory<'a>(facts: &'a Facts, model: &'a Model) -> BTreeMap<(bool, &'a str), Described> {
    let mut items = BTreeMap::new();
    let mut add = |name: &'a String, described| items.insert((false, name.as_str()), described);
    // The definition as the lock has it. Vectors and the like are in the model only.
    let written = |name: &str| {
        Some((
            "definition",
            crate::lock::c_text(name, &facts.items.get(name)?.definition),
        ))
    };
    let types = model
        .types
        .iter()
        .map(|item| (Kind::Type, &item.name, &item.origin));
    let macros = model
        .macros
        .iter()
        .map(|item| (Kind::Macro, &item.name, &item.origin));
    let commands = model
        .commands
        .iter()
        .map(|item| (Kind::Command, &item.name, &item.origin));
    for (kind, name, origin) in types.chain(macros).chain(commands) {
        if let Some(definition) = written(name) {
            add(name, describe(kind, origin, vec![definition]));
        }
    }
    let errors: BTreeSet<_> = model
        .errors
        .iter()
        .map(|error| &error.variant.constant)
        .collect();
    let queries = model.families.iter().flat_map(|family| &family.queries);
    let queries: BTreeSet<_> = queries.map(|query| &query.variant.constant).collect();
    for constant in &model.constants {
        let name = &constant.name;
        let kind = match facts.items[name].definition {
            Definition::Macro(_) => Kind::Macro,
            _ if errors.contains(name) => Kind::Error,
            _ if queries.contains(name) => Kind::Query,
            _ => Kind::Constant,
        };
        let aspects = vec![
            ("value", constant.value.to_string()),
            ("type", constant.ty.clone()),
        ];
        add(name, describe(kind, &constant.origin, aspects));
    }
    for (name, provider) in &facts.providers {
        let (kind, heading) = match provider.core {
            Some(version) => (Kind::Version, Heading::Core(version)),
            None => (Kind::Extension, Heading::Extension(name.clone())),
        };
        let aspects = vec![
            (
                "revision",
                provider
                    .revision
                    .map(|[a, b, c]| format!("{a}.{b}.{c}"))
                    .unwrap_or_default(),
            ),
            (
                "status",
                if provider.experimental {
                    "experimental"
                } else {
                    "stable"
                }
                .into(),
            ),
            ("successor", provider.successor.clone().unwrap_or_default()),
        ];
        items.insert(
            (true, name.as_str()),
            Described {
                kind,
                heading,
                aspects,
            },
        );
    }
    items
}

fn differences(old: &Described, new: &Described) -> Vec<String> {
    let quoted = |text: &str| {
        if text.is_empty() {
            "none".into()
        } else {
            format!("`{text}`")
        }
    };
    let pairs = old
        .aspects
        .iter()
        .zip(&new.aspects)
        .filter(|(old, new)| old != new);
    pairs
        .map(|((what, old), (_, new))| format!("{what} was {}, is {}", quoted(old), quoted(new)))
        .collect()
}

impl Diff {
    /// Compares two registries, each with the model that it resolves to.
    pub fn between(old: (&Facts, &Model), new: (&Facts, &Model)) -> Self {
        let mut breaks = BTreeMap::<_, Vec<_>>::new();
        for broken in Surface::of(old.1).breaks(&Surface::of(new.1)) {
            breaks
                .entry(broken.source.clone())
                .or_default()
                .push(broken);
        }
        let (old, new) = (inventory(old.0, old.1), inventory(new.0, new.1));
        let mut changes = Vec::new();
        for key @ (is_provider, name) in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let breaks = if *is_provider {
                None
            } else {
                breaks.remove(*name)
            };
            let (verb, item, details) = match (old.get(key), new.get(key)) {
                (Some(old), Some(new)) => (Verb::Changed, new, differences(old, new)),
                (Some(old), None) => (Verb::Removed, old, Vec::new()),
                (None, Some(new)) => {
                    let definition = Some(&new.aspects[0].1).filter(|text| !text.is_empty());
                    (
                        Verb::Added,
                        new,
                        definition
                            .map(|text| format!("`{text}`"))
                            .into_iter()
                            .collect(),
                    )
                }
                (None, None) => continue,
            };
            if verb != Verb::Changed || !details.is_empty() || breaks.is_some() {
                let (heading, name, breaks) = (
                    item.heading.clone(),
                    (*name).to_owned(),
                    breaks.unwrap_or_default(),
                );
                changes.push(Change {
                    heading,
                    verb,
                    kind: item.kind,
                    name,
                    details,
                    breaks,
                });
            }
        }
        // What is left was made up for Rust, such as the struct behind a handle.
        changes.extend(breaks.into_iter().map(|(name, breaks)| Change {
            heading: Heading::Unrequired,
            verb: Verb::Changed,
            kind: Kind::Type,
            name,
            details: Vec::new(),
            breaks,
        }));
        changes.sort_by(|a, b| {
            (&a.heading, a.verb, a.kind, &a.name).cmp(&(&b.heading, b.verb, b.kind, &b.name))
        });
        Self(changes)
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "No changes.");
        }
        writeln!(f, "| Kind | Added | Removed | Changed |\n|---|--:|--:|--:|")?;
        for kind in self
            .0
            .iter()
            .map(|change| change.kind)
            .collect::<BTreeSet<_>>()
        {
            let count = |verb| {
                self.0
                    .iter()
                    .filter(|c| (c.kind, c.verb) == (kind, verb))
                    .count()
            };
            let [added, removed, changed] = [Verb::Added, Verb::Removed, Verb::Changed].map(count);
            writeln!(f, "| {kind:?} | {added} | {removed} | {changed} |")?;
        }
        match self
            .0
            .iter()
            .filter(|change| !change.breaks.is_empty())
            .count()
        {
            0 => writeln!(f, "\nNo public name vanishes or changes.")?,
            count => writeln!(f, "\nChanges that can break a user's build: **{count}**.")?,
        }
        for group in self.0.chunk_by(|a, b| a.heading == b.heading) {
            match &group[0].heading {
                Heading::Core(version) => writeln!(f, "\n### OpenCL {version}\n")?,
                Heading::Extension(name) => writeln!(f, "\n### {name}\n")?,
                Heading::Unrequired => writeln!(f, "\n### In no version or extension\n")?,
            }
            group.iter().try_for_each(|change| change.fmt(f))?;
        }
        Ok(())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.breaks.is_empty() {
            ""
        } else {
            "**Breaking:** "
        };
        let what = format!("{:?} {:?}", self.verb, self.kind).to_lowercase();
        write!(f, "- {mark}{what} `{}`", self.name)?;
        match self.details.is_empty() {
            true => writeln!(f)?,
            false => writeln!(f, ": {}", self.details.join("; "))?,
        }
        self.breaks
            .iter()
            .try_for_each(|broken| writeln!(f, "  - {broken}"))
    }
}
