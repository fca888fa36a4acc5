//! Writes and reads `registry/api.lock`: the [`Facts`], one to a line.
//!
//! A line is a kind, C text or a name, and then `key=value` notes after an `@`.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::c::{self, Expression, Macro, Parsed, is_identifier};
use crate::error::{Error, Line, Result, excerpt};
use crate::facts::{self, Definition, Facts, Item, Parts, Provider, Requirement, Version};

/// The version of the format that this generator reads and writes.
pub const FORMAT: u32 = 1;

/// The last line, whose absence shows that the file was cut short.
const END: &str = "end";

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

/// A definition on one line, in C as far as C can say it.
pub(crate) fn c_text(name: &str, definition: &Definition) -> String {
    let braced = |members: &[c::Member]| {
        let members: String = members.iter().map(|member| format!("{member}; ")).collect();
        format!("{name} {{ {members}}}")
    };
    match definition {
        Definition::Foreign => format!("foreign {name}"),
        Definition::Alias { ty, align: None } => format!("typedef {};", ty.declare(name)),
        Definition::Alias {
            ty,
            align: Some(bytes),
        } => {
            format!(
                "typedef {} __attribute__((aligned({bytes})));",
                ty.declare(name)
            )
        }
        Definition::Struct(members) => format!("struct {}", braced(members)),
        Definition::Union(members) => format!("union {}", braced(members)),
        Definition::Macro(definition) => definition.define(name),
        Definition::Constant { value, .. } => format!("{name} {value}"),
        Definition::Command { signature, .. } => signature.declare(name),
    }
}

fn item_line(name: &str, definition: &Definition) -> String {
    let text = c_text(name, definition);
    match definition {
        Definition::Macro(_) => format!("macro {text}"),
        Definition::Constant { group, .. } => line(
            format!("constant {text}"),
            &[("group", non_empty(group.clone()))],
        ),
        Definition::Command { deprecated, .. } => line(
            format!("command {text}"),
            &[("deprecated-after", deprecated.map(|v| v.to_string()))],
        ),
        _ => text,
    }
}

/// Puts the banner and the format before `lines`, and the end mark after.
pub(crate) fn frame(lines: impl Iterator<Item = String>) -> String {
    let body: String = lines.map(|line| line + "\n").collect();
    format!("# {}\nformat {FORMAT}\n{body}{END}\n", crate::emit::BANNER)
}

/// Checks what [`frame`] adds, and hands every other line to `read`.
pub(crate) fn unframe(
    file: &str,
    bytes: &[u8],
    mut read: impl FnMut(Line, &str) -> Result<()>,
) -> Result<()> {
    let text = crate::text::decode(file, bytes)?;
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .map(|(number, text)| (Line(number), text.trim()))
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
        .collect();
    let fail = |line, cause: &str| Err(Error::at(file, line, cause));
    if let Some(&(line, _)) = lines.iter().find(|(_, text)| text.starts_with("<<<<<<<")) {
        return fail(
            line,
            "a merge conflict is left here; take either side and regenerate",
        );
    }
    let (line, first) = lines.first().copied().unwrap_or((Line(1), ""));
    match first.strip_prefix("format ") {
        Some(format) if format == FORMAT.to_string() => {}
        Some(format) => {
            return fail(
                line,
                &format!(
                    "this generator reads format {FORMAT}, not {}",
                    excerpt(format)
                ),
            );
        }
        None => return fail(line, "not a lock: it does not start with `format`"),
    }
    match &lines[1..] {
        [body @ .., (_, END)] => body.iter().try_for_each(|&(line, text)| read(line, text)),
        _ => fail(
            lines[lines.len() - 1].0,
            "the file is cut short: its last line is not `end`",
        ),
    }
}

/// The text of the lock.
pub fn write(facts: &Facts) -> String {
    let mut lines = Vec::new();
    for (name, item) in &facts.items {
        lines.push(item_line(name, &item.definition));
    }
    for (name, provider) in &facts.providers {
        let notes = [
            ("core", provider.core.map(|v| v.to_string())),
            (
                "revision",
                provider.revision.map(|[a, b, c]| format!("{a}.{b}.{c}")),
            ),
            ("experimental", provider.experimental.then(|| "true".into())),
            ("successor", provider.successor.clone()),
        ];
        lines.push(line(format!("provider {name}"), &notes));
        for (item, Requirement { hints, deprecated }) in &provider.requires {
            let hints: Vec<_> = hints.iter().map(String::as_str).collect();
            let notes = [
                ("hints", non_empty(hints.join(","))),
                ("deprecated", deprecated.map(|v| v.to_string())),
            ];
            lines.push(line(format!("require {name} {item}"), &notes));
        }
    }
    frame(lines.into_iter())
}

/// Reads a lock. `file` is its name in messages.
pub fn read(file: &str, bytes: &[u8]) -> Result<Facts> {
    let mut facts = Facts::default();
    unframe(file, bytes, |line, text| {
        match read_line(text, line, &mut facts).map_err(|cause| Error::at(file, line, cause))? {
            Fact::Item(name, definition) => facts.define(
                file,
                &name,
                Item {
                    line,
                    parts: Parts::default(),
                    definition,
                },
            ),
            Fact::Provider(name, provider) => facts.provide(file, &name, provider),
            Fact::Requirement => Ok(()),
        }
    })?;
    Ok(facts)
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

fn identifier(text: &str) -> Option<String> {
    is_identifier(text).then(|| text.to_owned())
}

fn read_line(text: &str, line: Line, facts: &mut Facts) -> Parsed<Fact> {
    let (text, notes) = text.split_once('@').unwrap_or((text, ""));
    let pairs = notes.split_whitespace();
    let notes = &mut pairs
        .map(|note| note.split_once('=').unwrap_or((note, "")))
        .collect();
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
                line,
                core: take(notes, "core", Version::parse)?,
                revision: take(notes, "revision", facts::dotted)?,
                experimental: take(notes, "experimental", |text| text.parse().ok())? == Some(true),
                successor: take(notes, "successor", identifier)?,
                requires: BTreeMap::new(),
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
            };
            provider.requires.insert(item, requirement);
            Fact::Requirement
        }
        _ => return Err(format!("unknown kind of line {}", excerpt(kind))),
    };
    match notes.keys().next() {
        Some(key) => Err(format!("unknown note {}", excerpt(key))),
        None => Ok(fact),
    }
}
