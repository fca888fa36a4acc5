//! What a registry says, with nothing added: the content of `cl.xml`, or of a layer of `api.lock`.
//!
//! Everything is sorted by name, so neither the order nor the layout of the file reaches the code.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::c::eval::Scope;
use crate::c::{Expression, Length, Macro, Member, Signature, Type, is_identifier};
use crate::error::{Error, Line, Result};

/// The content of a registry.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// Types, constants, macros and commands, which share one namespace as they do in C.
    pub items: BTreeMap<String, Item>,
    /// Versions and extensions.
    pub providers: BTreeMap<String, Provider>,
}

/// A definition and where it stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// Where it was read.
    pub place: Place,
    /// What it defines.
    pub definition: Definition,
    /// Why it is only kept, if the registry no longer says this.
    pub fate: Option<Fate>,
}

/// Where something was read. It is only for messages, so all places compare equal.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The file, as the user named it.
    pub file: String,
    /// The line on which it starts.
    pub line: Line,
    /// The line of each of its members or parameters, with that one's C text.
    pub parts: Vec<(Line, String)>,
}

impl PartialEq for Place {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Place {
    pub(crate) fn new(file: &str, line: Line) -> Self {
        Self {
            file: file.to_owned(),
            line,
            parts: Vec::new(),
        }
    }

    /// The line of the first part that uses the name `word`, or else the first of all.
    pub(crate) fn line_of(&self, word: &str) -> Line {
        let uses = |text: &str| words(text).any(|other| other == word);
        let part = self.parts.iter().find(|(_, text)| uses(text));
        part.map_or(self.line, |(line, _)| *line)
    }

    pub(crate) fn error(&self, cause: impl fmt::Display) -> Error {
        Error::at(&self.file, self.line, cause)
    }

    /// This place, in a message about `here`.
    fn seen_from(&self, here: &Self) -> String {
        match self.file == here.file {
            true => format!("on line {}", self.line.0),
            false => format!("at {}:{}", self.file, self.line.0),
        }
    }
}

/// What became of something that was released, with the release that did it, if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The registry no longer has it.
    Dropped(Option<String>),
    /// The registry gave its name to a different form.
    Superseded(Option<String>),
}

/// ` in v3.0.15`, or nothing if the release is not known.
pub(crate) fn in_release(release: &Option<String>) -> String {
    let words = release.as_ref().map(|tag| format!(" in {tag}"));
    words.unwrap_or_default()
}

/// What a name means.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// A type from another API's header.
    Foreign,
    /// A `typedef`.
    Alias {
        /// What it names.
        ty: Type,
        /// The alignment that an attribute forces.
        align: Option<u64>,
    },
    /// A struct.
    Struct(Vec<Member>),
    /// A union.
    Union(Vec<Member>),
    /// A `#define`.
    Macro(Macro),
    /// An `<enum>`.
    Constant {
        /// Its value.
        value: Expression,
        /// The name of the `<enums>` that holds it.
        group: String,
    },
    /// A function.
    Command {
        /// Its parameters and result.
        signature: Signature,
        /// The version that its attributes say deprecates it.
        deprecated: Option<Version>,
    },
}

/// A core version or an extension.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provider {
    /// Where it was read.
    pub place: Place,
    /// The number of a core version; `None` for an extension.
    pub core: Option<Version>,
    /// The revision of an extension.
    pub revision: Option<[u32; 3]>,
    /// Whether the extension may still change.
    pub experimental: bool,
    /// The version or extension that took it over or replaced it.
    pub successor: Option<String>,
    /// Whether the successor replaces it, and is not merely its promotion.
    pub obsolete: bool,
    /// The versions and extensions that it needs, joined by `+` for "and" and `,` for "or".
    pub depends: Option<String>,
    /// Why it is only kept, if the registry no longer has it.
    pub fate: Option<Fate>,
    /// The items that it brings.
    pub requires: BTreeMap<String, Requirement>,
}

/// What a `<require>` says about one item in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirement {
    /// The words that could name a constant's type, or [`ERROR_HINT`].
    pub hints: BTreeSet<String>,
    /// The version that deprecates the item.
    pub deprecated: Option<Version>,
    /// What the item needs besides its provider, written as [`Provider::depends`] is.
    pub depends: Option<String>,
}

/// The hint that a constant is an error code.
pub const ERROR_HINT: &str = "error";

/// A version of OpenCL: major, then minor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32);

impl Version {
    /// Reads `3.1`.
    pub fn parse(text: &str) -> Option<Self> {
        let [major, minor] = dotted(text)?;
        Some(Self(major, minor))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// Reads exactly `N` numbers joined by dots, each small enough for a `cl_version`.
pub(crate) fn dotted<const N: usize>(text: &str) -> Option<[u32; N]> {
    let number = |part: &str| part.parse().ok().filter(|&number| number < 1024);
    let parts: Option<Vec<u32>> = text.trim().split('.').map(number).collect();
    parts?.try_into().ok()
}

/// The name of a group with anything but letters, digits, `_` and `.` left out.
pub(crate) fn group_name(text: &str) -> String {
    let keep = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    let kept = text.chars().filter(keep);
    kept.take(crate::limits::NAME_BYTES).collect()
}

/// `text` without its spaces, if it is nothing but names and the signs of [`Provider::depends`].
pub(crate) fn dependency(text: &str) -> Option<String> {
    let text: String = text.split_whitespace().collect();
    let is_valid = text.chars().all(|c| is_word(c) || "+,()".contains(c));
    (is_valid && !text.is_empty()).then_some(text)
}

/// Whether `text` can name a release, and stand in a URL or in a file of ours as it is.
pub fn is_tag(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| is_word(c) || ".-".contains(c))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The names and numbers in C text.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

/// `text` with each of its [`words`] replaced.
pub(crate) fn reword<'a>(text: &'a str, new: impl Fn(&'a str) -> &'a str) -> String {
    let pieces = text.split_inclusive(|c| !is_word(c)).flat_map(|piece| {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
        [if word.is_empty() { word } else { new(word) }, rest]
    });
    pieces.collect()
}

pub(crate) fn check_name(place: &Place, name: &str) -> Result<()> {
    if is_identifier(name) {
        return Ok(());
    }
    let name = crate::error::excerpt(name);
    let limit = crate::limits::NAME_BYTES;
    Err(place.error(format!(
        "{name} is not a C identifier of at most {limit} characters"
    )))
}

impl Definition {
    /// The definition of `name` on one line, in C as far as C can say it.
    pub(crate) fn c_text(&self, name: &str) -> String {
        let braced = |members: &[Member]| {
            let members: String = members.iter().map(|member| format!("{member}; ")).collect();
            format!("{name} {{ {members}}}")
        };
        match self {
            Self::Foreign => format!("foreign {name}"),
            Self::Alias { ty, align: None } => format!("typedef {};", ty.declare(name)),
            Self::Alias {
                ty,
                align: Some(bytes),
            } => format!(
                "typedef {} __attribute__((aligned({bytes})));",
                ty.declare(name)
            ),
            Self::Struct(members) => format!("struct {}", braced(members)),
            Self::Union(members) => format!("union {}", braced(members)),
            Self::Macro(definition) => definition.define(name),
            Self::Constant { value, .. } => format!("{name} {value}"),
            Self::Command { signature, .. } => signature.declare(name),
        }
    }

    /// The types that it is written in, each with every type inside it.
    pub(crate) fn types(&self) -> Vec<&Type> {
        let outer = match self {
            Self::Alias { ty, .. } => vec![ty],
            Self::Struct(members) | Self::Union(members) => {
                let fields = members.iter().flat_map(Member::fields);
                fields.map(|field| &field.ty).collect()
            }
            Self::Command { signature, .. } => signature.types().collect(),
            Self::Foreign | Self::Macro(_) | Self::Constant { .. } => Vec::new(),
        };
        let mut types = Vec::new();
        for ty in outer {
            ty.walk(&mut |inner| types.push(inner));
        }
        types
    }

    /// The names of the types and constants that it uses.
    pub(crate) fn needs(&self) -> Vec<&str> {
        let expressions = match self {
            Self::Constant { value, .. } => vec![value],
            Self::Macro(Macro { body, narrow, .. }) => narrow.iter().chain([body]).collect(),
            _ => Vec::new(),
        };
        let named = self.types().into_iter().filter_map(|ty| match ty {
            Type::Named(name) | Type::Tag(name) | Type::Array(_, Length::Constant(name)) => {
                Some(name.as_str())
            }
            _ => None,
        });
        let written = expressions.into_iter().flat_map(|value| words(&value.text));
        named.chain(written).collect()
    }
}

impl Facts {
    /// Adds an item. It may be there already only with the same meaning.
    pub(crate) fn define(&mut self, name: &str, item: Item) -> Result<()> {
        check_name(&item.place, name)?;
        let earlier = match self.items.entry(name.to_owned()) {
            Entry::Vacant(entry) => {
                entry.insert(item);
                return Ok(());
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        earlier.check_same(name, &item)?;
        // Which copy is kept must not depend on their order.
        let rank = |item: &Item| match &item.definition {
            Definition::Constant { value, group } => Some((group.clone(), value.text.clone())),
            _ => None,
        };
        if rank(&item) < rank(earlier) {
            *earlier = item;
        }
        Ok(())
    }

    /// Adds a version or an extension.
    pub(crate) fn provide(&mut self, name: &str, provider: Provider) -> Result<()> {
        check_name(&provider.place, name)?;
        match self.providers.get(name) {
            Some(earlier) if *earlier != provider => {
                let first = earlier.place.seen_from(&provider.place);
                let cause = format!("duplicate `{name}`, defined differently {first}");
                Err(provider.place.error(cause))
            }
            _ => {
                self.providers.insert(name.to_owned(), provider);
                Ok(())
            }
        }
    }

    /// Adds the providers of `more`. One that is here already only gains requirements.
    pub(crate) fn add_providers(&mut self, more: &Self) {
        for (name, provider) in &more.providers {
            let entry = self.providers.entry(name.clone());
            let own = entry.or_insert_with(|| provider.clone());
            for (item, requirement) in &provider.requires {
                let entry = own.requires.entry(item.clone());
                let hints = &mut entry.or_insert_with(|| requirement.clone()).hints;
                hints.extend(requirement.hints.iter().cloned());
            }
        }
    }

    /// `names` and all that they need, however indirectly, whether that is defined or not.
    pub(crate) fn with_needs<'a>(
        &'a self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> BTreeSet<&'a str> {
        reachable(names, |name| {
            let item = self.items.get(name);
            item.map(|item| item.definition.needs()).unwrap_or_default()
        })
    }

    /// What the core versions list, and all that this needs.
    pub(crate) fn core(&self) -> BTreeSet<&str> {
        let versions = self.providers.values().filter(|p| p.core.is_some());
        self.with_needs(versions.flat_map(|p| p.requires.keys().map(String::as_str)))
    }
}

impl Item {
    /// Fails unless `again`, which has the same `name`, means the same.
    pub(crate) fn check_same(&self, name: &str, again: &Self) -> Result<()> {
        let first = self.place.seen_from(&again.place);
        let cause = match (&self.definition, &again.definition) {
            (old, new) if old == new => return Ok(()),
            (Definition::Constant { value: old, .. }, Definition::Constant { value: new, .. }) => {
                let value = |of: &Expression| Scope::EMPTY.evaluate(&of.tree).ok();
                if old.tree == new.tree || value(old).is_some_and(|old| Some(old) == value(new)) {
                    return Ok(());
                }
                format!("duplicate `{name}` with a different value: {new} here, {old} {first}")
            }
            _ => format!("duplicate `{name}`, defined differently {first}"),
        };
        Err(again.place.error(cause))
    }
}

/// `roots`, and all that `next` leads to from them.
pub(crate) fn reachable<'a>(
    roots: impl IntoIterator<Item = &'a str>,
    next: impl Fn(&str) -> Vec<&'a str>,
) -> BTreeSet<&'a str> {
    let (mut found, mut waiting) = (BTreeSet::new(), Vec::from_iter(roots));
    while let Some(name) = waiting.pop() {
        if found.insert(name) {
            waiting.extend(next(name));
        }
    }
    found
}
