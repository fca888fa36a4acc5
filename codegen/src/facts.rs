//! What a registry says, with nothing added: the content of both `cl.xml` and `api.lock`.
//!
//! Everything is sorted by name, so neither the order nor the layout of the file reaches the code.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::c::eval::Scope;
use crate::c::{Expression, Macro, Member, Signature, Type, is_identifier};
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
    /// Its line.
    pub line: Line,
    /// The line of each of its members or parameters, with that one's C text. Only for messages.
    pub parts: Parts,
    /// What it defines.
    pub definition: Definition,
}

/// The lines and C text of the parts of a definition. Like lines, all of them compare equal.
#[derive(Clone, Debug, Default)]
pub struct Parts(pub Vec<(Line, String)>);

impl PartialEq for Parts {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Item {
    /// The line of the first part that uses the name `word`, or else the item's own.
    pub fn line_of(&self, word: &str) -> Line {
        let uses = |text: &str| {
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .any(|w| w == word)
        };
        let part = self.parts.0.iter().find(|(_, text)| uses(text));
        part.map_or(self.line, |(line, _)| *line)
    }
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
    /// Its line.
    pub line: Line,
    /// The number of a core version; `None` for an extension.
    pub core: Option<Version>,
    /// The revision of an extension.
    pub revision: Option<[u32; 3]>,
    /// Whether the extension may still change.
    pub experimental: bool,
    /// The version or extension that took it over or replaced it.
    pub successor: Option<String>,
    /// The items that it brings.
    pub requires: BTreeMap<String, Requirement>,
}

/// What the comment on a `<require>` says about one item in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Requirement {
    /// The words that could name a constant's type, or [`ERROR_HINT`].
    pub hints: BTreeSet<String>,
    /// The version that deprecates the item.
    pub deprecated: Option<Version>,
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

fn check_name(file: &str, line: Line, name: &str) -> Result<()> {
    if is_identifier(name) {
        return Ok(());
    }
    let name = crate::error::excerpt(name);
    let limit = crate::limits::NAME_BYTES;
    let cause = format!("{name} is not a C identifier of at most {limit} characters");
    Err(Error::at(file, line, cause))
}

impl Facts {
    /// Adds an item. It may be there already only with the same meaning.
    pub(crate) fn define(&mut self, file: &str, name: &str, item: Item) -> Result<()> {
        check_name(file, item.line, name)?;
        let earlier = match self.items.entry(name.to_owned()) {
            Entry::Vacant(entry) => {
                entry.insert(item);
                return Ok(());
            }
            Entry::Occupied(entry) => entry.into_mut(),
        };
        let first = earlier.line.0;
        let cause = match (&earlier.definition, &item.definition) {
            (old, new) if old == new => return Ok(()),
            (
                Definition::Constant {
                    value: old,
                    group: old_group,
                },
                Definition::Constant {
                    value: new,
                    group: new_group,
                },
            ) => {
                let value = |of: &Expression| Scope::EMPTY.evaluate(&of.tree).ok();
                if old.tree == new.tree || value(old).is_some_and(|old| Some(old) == value(new)) {
                    // Which copy is kept must not depend on their order.
                    if (new_group, &new.text) < (old_group, &old.text) {
                        *earlier = item;
                    }
                    return Ok(());
                }
                format!(
                    "duplicate `{name}` with a different value: {new} here, {old} on line {first}"
                )
            }
            _ => format!("duplicate `{name}`, defined differently on line {first}"),
        };
        Err(Error::at(file, item.line, cause))
    }

    /// Adds a version or an extension.
    pub(crate) fn provide(&mut self, file: &str, name: &str, provider: Provider) -> Result<()> {
        check_name(file, provider.line, name)?;
        match self.providers.get(name) {
            Some(earlier) if *earlier != provider => {
                let first = earlier.line.0;
                let cause = format!("duplicate `{name}`, defined differently on line {first}");
                Err(Error::at(file, provider.line, cause))
            }
            _ => {
                self.providers.insert(name.to_owned(), provider);
                Ok(())
            }
        }
    }
}
