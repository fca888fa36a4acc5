//! Compares two models, and writes the difference as Markdown for a pull request.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::facts::{Definition, Fate, Version};
use crate::model::Origin;
use crate::surface::Break;
use crate::update::Update;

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
    /// An extension, and what marks it as experimental if it is.
    Extension(String, &'static str),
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
    /// What is done so that users' code goes on working.
    pub remedy: Option<String>,
    /// The public Rust names that this breaks all the same.
    pub breaks: Vec<Break>,
}

/// Everything that differs between two registries, in the order that it is printed.
#[derive(Clone, Debug)]
pub struct Diff(pub Vec<Change>);

/// An item, as the aspects of it that can differ. The first is its definition.
struct Described {
    kind: Kind,
    /// Its name in Rust.
    name: String,
    heading: Heading,
    aspects: Vec<(&'static str, String)>,
}

fn heading(origin: &Origin, update: &Update) -> Heading {
    let extension = origin.extensions.first().map(|name| {
        let all = &update.model.extensions;
        let own = all
            .binary_search_by_key(&name, |it| &it.name)
            .map(|at| &all[at].origin);
        let mark = match own.map(|own| (own.beta, own.experimental)) {
            Ok((true, _)) => " (experimental, behind the feature `beta`)",
            Ok((false, true)) => " (experimental)",
            _ => "",
        };
        Heading::Extension(name.clone(), mark)
    });
    let core = origin.core.map(Heading::Core);
    core.or(extension).unwrap_or(Heading::Unrequired)
}

/// Every item of the registry and of the private extensions, by its C name. A provider and an item
/// may share a name, so the key tells them apart.
fn inventory(update: &Update) -> BTreeMap<(bool, &str), Described> {
    let Update { layers, model, .. } = update;
    let definition = |name: &str| {
        let c_name = layers.c_name(name);
        let item = (layers.registry.items.get(c_name)).or(layers.private.items.get(c_name));
        let is_kept = layers.kept.items.contains_key(name);
        item.filter(|_| !is_kept).map(|item| &item.definition)
    };
    let types = model
        .types
        .iter()
        .map(|it| (Kind::Type, &it.name, &it.origin));
    let macros = model
        .macros
        .iter()
        .map(|it| (Kind::Macro, &it.name, &it.origin));
    let commands = model
        .commands
        .iter()
        .map(|it| (Kind::Command, &it.name, &it.origin));
    // Vectors and the like are in the model only.
    let written = types
        .chain(macros)
        .chain(commands)
        .filter_map(|(kind, name, origin)| {
            let text = definition(name)?.c_text(layers.c_name(name));
            Some((kind, name, origin, vec![("definition", text)]))
        });
    let errors: BTreeSet<_> = model.errors.iter().map(|it| &it.variant.constant).collect();
    let queries = model.families.iter().flat_map(|family| &family.queries);
    let queries: BTreeSet<_> = queries.map(|query| &query.variant.constant).collect();
    let constants = model.constants.iter().filter_map(|constant| {
        let name = &constant.name;
        let kind = match definition(name)? {
            Definition::Macro(_) => Kind::Macro,
            _ if errors.contains(name) => Kind::Error,
            _ if queries.contains(name) => Kind::Query,
            _ => Kind::Constant,
        };
        let ty = layers.c_name(&constant.ty).to_owned();
        let aspects = vec![("value", constant.value.to_string()), ("type", ty)];
        Some((kind, name, &constant.origin, aspects))
    });
    let mut items = BTreeMap::new();
    for (kind, name, origin, mut aspects) in written.chain(constants) {
        let version = |version: Version| format!("OpenCL {version}");
        let providers = origin
            .core
            .map(version)
            .into_iter()
            .chain(origin.extensions.clone());
        aspects.push(("provider", providers.collect::<Vec<_>>().join(", ")));
        aspects.push((
            "deprecation",
            origin.deprecated.map(version).unwrap_or_default(),
        ));
        let described = Described {
            kind,
            name: name.clone(),
            heading: heading(origin, update),
            aspects,
        };
        items.insert((false, layers.c_name(name)), described);
    }
    for (name, provider) in layers
        .private
        .providers
        .iter()
        .chain(&layers.registry.providers)
    {
        let revision = provider.revision.map(|[a, b, c]| format!("{a}.{b}.{c}"));
        let status = if provider.experimental {
            "experimental"
        } else {
            "stable"
        };
        let origin = Origin {
            core: provider.core,
            extensions: vec![name.clone()],
            ..Origin::default()
        };
        let described = Described {
            kind: provider.core.map_or(Kind::Extension, |_| Kind::Version),
            name: name.clone(),
            heading: heading(&origin, update),
            aspects: vec![
                ("revision", revision.unwrap_or_default()),
                ("status", status.into()),
                ("successor", provider.successor.clone().unwrap_or_default()),
            ],
        };
        items.insert((true, name.as_str()), described);
    }
    items
}

/// What `update` does for the users of the item that they know as `name`.
fn remedy(name: &str, now: Option<&Described>, [old, new]: [&Update; 2]) -> Option<String> {
    let has_lapsed = |it: &Update| it.layers.history.lapsed.get(name).map(BTreeMap::len);
    match (
        new.layers
            .kept
            .items
            .get(name)
            .and_then(|it| it.fate.as_ref()),
        now,
    ) {
        (Some(Fate::Superseded(_)), Some(now)) => Some(format!(
            "`{name}` keeps its meaning, and the new form is `{}`",
            now.name
        )),
        (Some(_), _) => Some(format!("`{name}` stays, deprecated")),
        (None, _) if has_lapsed(new) > has_lapsed(old) => {
            Some("the flags, variants and getters that it had stay, deprecated".into())
        }
        (None, _) => None,
    }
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
    /// Compares a release with what an update of it gives.
    pub fn between(before: &Update, after: &Update) -> Self {
        let mut breaks = BTreeMap::<_, Vec<_>>::new();
        for (broken, _) in &after.breaks {
            let c_name = after.layers.c_name(&broken.source);
            breaks
                .entry(c_name.to_owned())
                .or_default()
                .push(broken.clone());
        }
        let (old, new) = (inventory(before), inventory(after));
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
            let released = old.get(key).filter(|_| !is_provider);
            let remedy = released.and_then(|it| remedy(&it.name, new.get(key), [before, after]));
            if verb != Verb::Changed || !details.is_empty() || breaks.is_some() || remedy.is_some()
            {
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
                    remedy,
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
            remedy: None,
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
                Heading::Extension(name, mark) => writeln!(f, "\n### {name}{mark}\n")?,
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
        (self.remedy.iter()).try_for_each(|remedy| writeln!(f, "  - {remedy}"))?;
        self.breaks
            .iter()
            .try_for_each(|broken| writeln!(f, "  - {broken}"))
    }
}
