//! Reads the files in `registry/` that we write: what `cl.xml` leaves out or gets wrong.
//!
//! Each file explains its own tables.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use toml::Spanned;

use crate::error::{Error, Line, Result, Todos};
use crate::model::Takes;
use crate::text;

/// The version of the files' format that this generator reads.
pub const FORMAT: u32 = 1;

/// Every special case that the generator knows.
#[derive(Debug, Default)]
pub struct Rules {
    pub(crate) types: File<Types>,
    pub(crate) names: File<Names>,
    pub(crate) queries: File<Queries>,
    pub(crate) getters: File<Getters>,
    pub(crate) errors: File<Errors>,
    pub(crate) wrappers: File<Wrappers>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Types {
    format: IgnoredAny,
    pub unreliable_groups: Vec<String>,
    pub plain: Vec<String>,
    pub vector_elements: Vec<String>,
    pub vector_lanes: BTreeSet<u8>,
    pub foreign: Table,
    pub sets: Table,
    pub spellings: Table,
    pub groups: Table,
    pub constants: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Names {
    format: IgnoredAny,
    pub aliases: Table,
    pub prefixes: Table,
    pub links: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Queries {
    format: IgnoredAny,
    pub not_queries: Table,
    pub inputs: Table,
    pub results: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Errors {
    format: IgnoredAny,
    pub codes: Table,
    pub commands: BTreeMap<String, Table>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Getters {
    format: IgnoredAny,
    pub reserved: BTreeSet<String>,
    pub types: Table,
    pub by_hand: Table,
    pub families: Vec<GetterFamily>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GetterFamily {
    pub queries: Row,
    pub prefix: Option<String>,
    pub untyped: Row,
    #[serde(default)]
    pub takes: Takes,
    pub targets: Vec<Row>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Wrappers {
    format: IgnoredAny,
    pub wrapped: Table,
    pub unwrapped: Table,
}

/// A row's value, with its place in the file.
pub(crate) type Row = Spanned<String>;

/// Rows by name, which remember being looked up so that the stale ones can be reported.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Table {
    rows: BTreeMap<String, Row>,
    #[serde(skip)]
    used: RefCell<BTreeSet<String>>,
}

impl Table {
    pub fn get(&self, name: &str) -> Option<&Row> {
        let row = self.rows.get(name)?;
        self.used.borrow_mut().insert(name.to_owned());
        Some(row)
    }

    /// The row for `name`, or else the longest `PREFIX*` that matches it.
    pub fn matching(&self, name: &str) -> Option<&Row> {
        self.get(name).or_else(|| {
            let matches =
                |key: &&String| key.strip_suffix('*').is_some_and(|p| name.starts_with(p));
            self.get(
                self.rows
                    .keys()
                    .filter(matches)
                    .max_by_key(|key| key.len())?,
            )
        })
    }

    /// Every row. This does not count as a use.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &Row)> {
        self.rows.iter().map(|(key, row)| (key.as_str(), row))
    }
}

/// The content of one file, which can point at its own rows.
#[derive(Debug, Default)]
pub(crate) struct File<T> {
    pub name: String,
    text: String,
    content: T,
}

impl<T> std::ops::Deref for File<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.content
    }
}

impl<T> File<T> {
    pub fn error<V>(&self, row: &Spanned<V>, cause: impl std::fmt::Display) -> Error {
        let before = &self.text.as_bytes()[..row.span().start];
        Error::at(&self.name, Line::after(before), cause)
    }

    /// Reports the rows that nothing looked up, and forgets the look-ups.
    fn report_stale<'a>(&self, tables: impl IntoIterator<Item = &'a Table>, todos: &mut Todos) {
        for table in tables {
            let used = table.used.take();
            for (key, row) in table.rows().filter(|(key, _)| !used.contains(*key)) {
                let stale = self.error(row, format!("the row `{key}` no longer applies"));
                todos.insert(stale.to_string());
            }
        }
    }
}

/// Parses one of our TOML files, checking its `format` before anything else in it.
pub fn parse_toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Spanned<i64>,
    }
    let at = |offset: usize, cause: &str| {
        Error::at(file, Line::after(&text.as_bytes()[..offset]), cause)
    };
    let explain =
        |error: toml::de::Error| at(error.span().map_or(0, |span| span.start), error.message());
    let Versioned { format } = toml::from_str(text).map_err(explain)?;
    if *format.get_ref() != FORMAT.into() {
        let cause = format!("this generator reads format {FORMAT}, not {format}");
        return Err(at(format.span().start, &cause));
    }
    toml::from_str(text).map_err(explain)
}

type Source<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

fn file<T: DeserializeOwned>(name: &str, source: Source) -> Result<File<T>> {
    let bytes = source(name)?;
    let name = format!("registry/{name}");
    let text = text::decode(&name, &bytes)?;
    let content = parse_toml(&name, &text)?;
    Ok(File {
        name,
        text,
        content,
    })
}

impl Rules {
    /// Reads the files in a `registry/` folder.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(&|name| text::read_bytes(&folder.join(name)))
    }

    /// Reads the files that `source` gives for names such as `types.toml`.
    pub fn read(source: Source) -> Result<Self> {
        Ok(Self {
            types: file("types.toml", source)?,
            names: file("names.toml", source)?,
            queries: file("queries.toml", source)?,
            getters: file("getters.toml", source)?,
            wrappers: file("wrappers.toml", source)?,
            errors: file("errors.toml", source)?,
        })
    }

    pub(crate) fn report_stale(&self, todos: &mut Todos) {
        let Self {
            types,
            names,
            queries,
            getters,
            errors,
            wrappers,
        } = self;
        let tables = [
            &types.foreign,
            &types.sets,
            &types.spellings,
            &types.groups,
            &types.constants,
        ];
        types.report_stale(tables, todos);
        names.report_stale([&names.aliases, &names.prefixes], todos);
        queries.report_stale(
            [&queries.not_queries, &queries.inputs, &queries.results],
            todos,
        );
        getters.report_stale([&getters.by_hand], todos);
        wrappers.report_stale([&wrappers.wrapped, &wrappers.unwrapped], todos);
        errors.report_stale(errors.commands.values().chain([&errors.codes]), todos);
    }
}
