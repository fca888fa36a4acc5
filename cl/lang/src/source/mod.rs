//! Makes one self-contained text out of a build's sources, headers and macros.

mod expand;
mod files;
mod map;
mod scan;
mod text;

use std::path::PathBuf;

pub use map::{Line, SourceMap};
use scan::split_word;

/// One of the sources of a program.
#[derive(Clone, Debug)]
pub enum Piece {
    /// Text from memory.
    #[allow(missing_docs)]
    Text { name: Option<String>, text: String },
    /// A file on disk.
    File(PathBuf),
}

/// A macro to define, or with no value to undefine, ahead of the first source.
///
/// It goes into the text and not the options, which every driver splits and unquotes differently.
#[derive(Clone, Debug)]
pub struct Macro {
    /// An identifier, with any parameter list.
    pub name: String,
    /// `None` undefines it.
    pub value: Option<String>,
}

/// Everything that the preprocessor reads.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// The sources, in order.
    pub pieces: Vec<Piece>,
    /// Headers in memory, by name.
    pub headers: Vec<(String, String)>,
    /// Where else headers are looked for.
    pub include_dirs: Vec<PathBuf>,
    /// Set to read files that will be embedded, and then found by their names alone. It is the folder
    /// at which those names start.
    pub embedding_root: Option<PathBuf>,
    macros: Vec<Macro>,
}

/// A translation unit, ready for the driver.
#[derive(Debug)]
pub struct Unit {
    /// Its text.
    pub map: SourceMap,
    /// The name and the text of each source and header, in any branch of any conditional.
    pub files: Vec<(String, String)>,
    /// Whether the text alone decides what is built.
    pub self_contained: bool,
    /// Where the compiler should look for the includes that are left in the text.
    pub search: Vec<PathBuf>,
}

/// Why there is no [`Unit`].
#[derive(Debug)]
pub enum Refusal {
    /// A file cannot be read, or is no text.
    File(String),
    /// Something else is wrong with the inputs.
    Invalid(String),
}

impl Inputs {
    /// Sets a macro, in place of any earlier one of that name.
    pub fn set_macro(&mut self, name: &str, value: Option<String>) {
        self.macros
            .retain(|old| split_word(&old.name).0 != split_word(name).0 || old.check().is_err());
        self.macros.push(Macro {
            name: name.to_owned(),
            value,
        });
    }

    /// The macro of this name, if one has been set.
    pub fn find_macro(&self, name: &str) -> Option<&Macro> {
        self.macros
            .iter()
            .find(|known| split_word(&known.name).0 == split_word(name).0)
    }

    /// Reads the files, and pastes them together.
    pub fn assemble(&self) -> Result<Unit, Refusal> {
        let refuse = Refusal::Invalid;
        self.macros
            .iter()
            .try_for_each(Macro::check)
            .map_err(refuse)?;
        let files = files::load(self)?;
        let map = expand::expand(&files, &self.macros).map_err(refuse)?;
        let dated = ["__DATE__", "__TIME__", "__TIMESTAMP__"]
            .iter()
            .any(|m| map.text().contains(m));
        let mut search = files.search;
        if files.computed {
            search.extend_from_slice(&self.include_dirs);
        }
        let readable = |file: files::File| Some((file.name, file.text.ok()?));
        Ok(Unit {
            map,
            files: files.all.into_iter().filter_map(readable).collect(),
            self_contained: !files.open_ended && !dated,
            search,
        })
    }
}

impl Macro {
    /// Refuses what would not stay on one `#define` line.
    fn check(&self) -> Result<(), String> {
        let Self { name, value } = self;
        let word = split_word(name).0;
        let parameter = |c: char| c.is_ascii_alphanumeric() || "_,. ".contains(c);
        let well_formed = name.strip_prefix(word).is_some_and(|rest| {
            let list = rest
                .strip_prefix('(')
                .and_then(|rest| rest.strip_suffix(')'));
            rest.is_empty() || list.is_some_and(|list| list.chars().all(parameter))
        });
        if !well_formed || !word.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(format!("{name:?} is not a macro name"));
        }
        let value = value.as_deref().unwrap_or_default();
        let line = scan::scan(&format!("#define A {value}\n#undef A\n"));
        let problem = if value.contains(['\n', '\r', '\0']) {
            "has a line break or a NUL character"
        } else if line.unbalanced.is_some() {
            "opens a comment that it does not close"
        } else if line.directives.len() != 2 {
            "ends in a backslash"
        } else {
            return Ok(());
        };
        Err(format!(
            "the value of the macro `{name}` {problem}: {value:?}"
        ))
    }
}
