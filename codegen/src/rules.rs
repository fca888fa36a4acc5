//! Reads the files in `registry/` that we write: what `cl.xml` leaves out or gets wrong.
//!
//! Each file explains its own tables.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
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
    pub(crate) reference: File<Reference>,
    pub(crate) dispatch: File<Dispatch>,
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
    pub misplaced: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Names {
    format: IgnoredAny,
    pub aliases: Table,
    pub prefixes: Table,
    pub links: Table,
    pub visible: Vec<Row>,
    pub changed: Option<Table>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Reference {
    format: IgnoredAny,
    pub explain_queries: Vec<String>,
    pub explain_values: Vec<String>,
    #[serde(deserialize_with = "pages")]
    pub pages: Table,
    pub meanings: Table,
}

/// Reads lists of names that share a link as one row for each name.
fn pages<'de, D: Deserializer<'de>>(from: D) -> std::result::Result<Table, D::Error> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Page {
        link: String,
        of: Vec<Row>,
    }
    let mut table = Table::default();
    for Page { link, of } in Vec::deserialize(from)? {
        for name in of {
            let row = Row::new(name.span(), link.clone());
            table.rows.insert(name.into_inner(), row);
        }
    }
    Ok(table)
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Dispatch {
    format: IgnoredAny,
    pub table: String,
    pub slots: Vec<Row>,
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
    pub commands: BTreeMap<Row, Table>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Getters {
    format: IgnoredAny,
    pub reserved: BTreeSet<String>,
    pub padding: BTreeSet<String>,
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
    pub feature: Option<String>,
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
    #[serde(skip)]
    patterns: OnceCell<Vec<String>>,
}

impl Table {
    pub fn get(&self, name: &str) -> Option<&Row> {
        let row = self.rows.get(name)?;
        self.used.borrow_mut().insert(name.to_owned());
        Some(row)
    }

    /// The row for `name`, or else the longest `PREFIX*` that matches it.
    pub fn matching(&self, name: &str) -> Option<&Row> {
        let patterns = self.patterns.get_or_init(|| {
            let keys = self.rows.keys().filter(|key| key.ends_with('*'));
            keys.cloned().collect()
        });
        let matches = |key: &&String| name.starts_with(&key[..key.len() - 1]);
        let longest = || patterns.iter().filter(matches).max_by_key(|key| key.len());
        self.get(name).or_else(|| self.get(longest()?))
    }

    /// The row for `name`. This does not count as a use.
    pub fn peek(&self, name: &str) -> Option<&Row> {
        self.rows.get(name)
    }

    /// Every row. This does not count as a use.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &Row)> + Clone {
        self.rows.iter().map(|(key, row)| (key.as_str(), row))
    }
}

/// The content of one file, which can point at its own rows.
#[derive(Debug, Default)]
pub(crate) struct File<T> {
    pub name: String,
    /// Where each line ends.
    ends: Vec<usize>,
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
        let before = self.ends.partition_point(|&end| end < row.span().start);
        Error::at(&self.name, Line(before as u32 + 1), cause)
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

/// Gives the content of a file, or `None` if there is none.
type Source<'a> = &'a dyn Fn(&str) -> Result<Option<Vec<u8>>>;

/// The files that a `registry/` may be without.
const OPTIONAL: [&str; 2] = ["reference.toml", "dispatch.toml"];

fn file<T: DeserializeOwned>(short: &str, source: Source) -> Result<File<T>> {
    let name = format!("registry/{short}");
    let empty = || format!("format = {FORMAT}").into_bytes();
    let bytes = source(short)?.or_else(|| OPTIONAL.contains(&short).then(empty));
    let bytes = bytes.ok_or_else(|| Error::in_file(&name, "it is missing"))?;
    let text = text::decode(&name, &bytes)?;
    let content = parse_toml(&name, &text)?;
    Ok(File {
        name,
        ends: text.match_indices('\n').map(|(at, _)| at).collect(),
        content,
    })
}

impl Rules {
    /// Reads the files in a `registry/` folder.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::read(&|name| {
            let path = folder.join(name);
            path.exists().then(|| text::read_bytes(&path)).transpose()
        })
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
            reference: file("reference.toml", source)?,
            dispatch: file("dispatch.toml", source)?,
        })
    }

    /// Whether `names.toml` has the table that names new forms.
    pub fn has_changed_table(&self) -> bool {
        self.names.changed.is_some()
    }

    pub(crate) fn report_stale(&self, todos: &mut Todos) {
        let Self {
            types,
            names,
            queries,
            getters,
            errors,
            wrappers,
            reference,
            dispatch: _,
        } = self;
        let tables = [
            &types.foreign,
            &types.sets,
            &types.spellings,
            &types.groups,
            &types.constants,
            &types.misplaced,
        ];
        types.report_stale(tables, todos);
        let tables = [&names.aliases, &names.prefixes].into_iter();
        names.report_stale(tables.chain(&names.changed), todos);
        reference.report_stale([&reference.pages, &reference.meanings], todos);
        queries.report_stale(
            [&queries.not_queries, &queries.inputs, &queries.results],
            todos,
        );
        getters.report_stale([&getters.by_hand], todos);
        wrappers.report_stale([&wrappers.wrapped, &wrappers.unwrapped], todos);
        errors.report_stale(errors.commands.values().chain([&errors.codes]), todos);
    }
}
