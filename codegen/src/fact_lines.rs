//! One fact as one line: a kind, C text or a name, and then `key=value` notes after an `@`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::c::{self, Expression, Macro, Parsed, is_identifier};
use crate::error::{Result, excerpt};
use crate::facts::{self, Definition, Facts, Fate, Item, Place, Provider, Requirement, Version};

type Notes<'a> = BTreeMap<&'a str, &'a str>;

fn line(text: String, notes: &[(&str, Option<String>)]) -> String {
    let mut line = text;
    let present = notes
        .iter()
        .filter_map(|(key, value)| Some((key, value.as_ref()?)));
    for (index, (key, value)) in present.enumerate() {
        let separator = if index == 0 { " @ " } else { " " };
        let _ = write!(line, "{separator}{key}={value}");
    }
    line
}

fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn fate_note(fate: &Option<Fate>) -> (&'static str, Option<String>) {
    let release = |release: &Option<String>| Some(release.clone().unwrap_or_default());
    match fate {
        Some(Fate::Dropped(by)) => ("dropped", release(by)),
        Some(Fate::Superseded(by)) => ("superseded", release(by)),
        None => ("", None),
    }
}

fn item_line(name: &str, item: &Item) -> String {
    let (kind, note) = match &item.definition {
        Definition::Macro(_) => ("macro ", ("", None)),
        Definition::Constant { group, .. } => ("constant ", ("group", non_empty(group.clone()))),
        Definition::Command { deprecated, .. } => (
            "command ",
            ("deprecated-after", deprecated.map(|v| v.to_string())),
        ),
        _ => ("", ("", None)),
    };
    let text = format!("{kind}{}", item.definition.c_text(name));
    line(text, &[note, fate_note(&item.fate)])
}

/// The item `name` with every name in it replaced, its own too.
pub(crate) fn renamed(name: &str, item: &Item, new: &BTreeMap<&str, &str>) -> Result<Facts> {
    let text = item_line(name, item);
    let text = facts::reword(&text, |word| new.get(word).unwrap_or(&word));
    let mut facts = Facts::default();
    read(&text, item.place.clone(), &mut facts)?;
    Ok(facts)
}

pub(crate) fn write(facts: &Facts, lines: &mut Vec<String>) {
    lines.extend(facts.items.iter().map(|(name, item)| item_line(name, item)));
    for (name, provider) in &facts.providers {
        let notes = [
            ("core", provider.core.map(|v| v.to_string())),
            (
                "revision",
                provider.revision.map(|[a, b, c]| format!("{a}.{b}.{c}")),
            ),
            ("experimental", provider.experimental.then(|| "true".into())),
            ("successor", provider.successor.clone()),
            ("obsolete", provider.obsolete.then(|| "true".into())),
            ("depends", provider.depends.clone()),
            fate_note(&provider.fate),
        ];
        lines.push(line(format!("provider {name}"), &notes));
        for (item, requirement) in &provider.requires {
            let hints: Vec<_> = requirement.hints.iter().map(String::as_str).collect();
            let notes = [
                ("hints", non_empty(hints.join(","))),
                ("deprecated", requirement.deprecated.map(|v| v.to_string())),
                ("depends", requirement.depends.clone()),
            ];
            lines.push(line(format!("require {name} {item}"), &notes));
        }
    }
}

pub(crate) fn read(text: &str, place: Place, facts: &mut Facts) -> Result<()> {
    match read_line(text, facts).map_err(|cause| place.error(cause))? {
        (Fact::Item(name, definition), fate) => {
            let item = Item {
                place,
                definition,
                fate,
            };
            facts.define(&name, item)
        }
        (Fact::Provider(name, provider), fate) => {
            let provider = Provider {
                place,
                fate,
                ..provider
            };
            facts.provide(&name, provider)
        }
        (Fact::Requirement, _) => Ok(()),
    }
}

enum Fact {
    Item(String, Definition),
    Provider(String, Provider),
    Requirement,
}

fn take<T>(notes: &mut Notes, key: &str, read: impl Fn(&str) -> Option<T>) -> Parsed<Option<T>> {
    let read = |text| read(text).ok_or_else(|| format!("{} is not a valid `{key}`", excerpt(text)));
    notes.remove(key).map(read).transpose()
}

pub(crate) fn identifier(text: &str) -> Option<String> {
    is_identifier(text).then(|| text.to_owned())
}

fn take_fate(notes: &mut Notes) -> Parsed<Option<Fate>> {
    let release = |text: &str| match text {
        "" => Some(None),
        _ => facts::is_tag(text).then(|| Some(text.to_owned())),
    };
    let dropped = take(notes, "dropped", release)?.map(Fate::Dropped);
    let superseded = take(notes, "superseded", release)?.map(Fate::Superseded);
    Ok(dropped.or(superseded))
}

fn read_line(text: &str, facts: &mut Facts) -> Parsed<(Fact, Option<Fate>)> {
    let (text, notes) = text.split_once('@').unwrap_or((text, ""));
    let pairs = notes.split_whitespace();
    let notes = &mut pairs
        .map(|note| note.split_once('=').unwrap_or((note, "")))
        .collect();
    let fate = take_fate(notes)?;
    let (kind, rest) = text.trim().split_once(' ').unwrap_or((text, ""));
    let (name, after_name) = rest.split_once(' ').unwrap_or((rest, ""));
    let item = |definition| Fact::Item(name.to_owned(), definition);
    let fact = match kind {
        "foreign" => Fact::Item(rest.to_owned(), Definition::Foreign),
        "struct" => item(Definition::Struct(c::parse_members(after_name)?)),
        "union" => item(Definition::Union(c::parse_members(after_name)?)),
        "constant" => item(Definition::Constant {
            value: Expression::parse(after_name)?,
            group: facts::group_name(Notes::remove(notes, "group").unwrap_or("")),
        }),
        "typedef" => {
            let (c::Param { name, ty }, align) = c::parse_typedef(text)?;
            Fact::Item(name, Definition::Alias { ty, align })
        }
        "macro" => {
            let (name, definition) = Macro::parse(rest)?;
            Fact::Item(name, Definition::Macro(definition))
        }
        "command" => {
            let (name, signature) = c::parse_function(rest)?;
            let deprecated = take(notes, "deprecated-after", Version::parse)?;
            Fact::Item(
                name,
                Definition::Command {
                    signature,
                    deprecated,
                },
            )
        }
        "provider" => {
            let provider = Provider {
                core: take(notes, "core", Version::parse)?,
                revision: take(notes, "revision", facts::dotted)?,
                experimental: take(notes, "experimental", |text| text.parse().ok())? == Some(true),
                successor: take(notes, "successor", identifier)?,
                obsolete: take(notes, "obsolete", |text| text.parse().ok())? == Some(true),
                depends: take(notes, "depends", facts::dependency)?,
                ..Provider::default()
            };
            Fact::Provider(rest.to_owned(), provider)
        }
        "require" => {
            let provider = facts.providers.get_mut(name);
            let provider = provider.ok_or_else(|| format!("unknown provider {}", excerpt(name)))?;
            let item = identifier(after_name).ok_or("expected the name of one item")?;
            let hints = take(notes, "hints", |list| {
                list.split(',').map(identifier).collect()
            })?;
            let requirement = Requirement {
                hints: hints.unwrap_or_default(),
                deprecated: take(notes, "deprecated", Version::parse)?,
                depends: take(notes, "depends", facts::dependency)?,
            };
            provider.requires.insert(item, requirement);
            Fact::Requirement
        }
        _ => return Err(format!("unknown kind of line {}", excerpt(kind))),
    };
    match notes.keys().next() {
        Some(key) => Err(format!("unknown note {}", excerpt(key))),
        None => Ok((fact, fate)),
    }
}
