//! What goes wrong, and where: fatal errors and the to-dos that are only reported.

use std::fmt;

/// A result whose failure names a file, a line and a cause.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the generator cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The file at fault, as the user named it.
    pub file: String,
    /// The line, counted from 1, unless the fault lies with the whole file.
    pub line: Option<u32>,
    /// What is wrong there.
    pub cause: String,
    /// The item of the registry that is at fault, if the rest could do without it.
    pub(crate) item: Option<String>,
}

impl Error {
    pub(crate) fn at(file: &str, line: Line, cause: impl fmt::Display) -> Self {
        Self {
            line: Some(line.0),
            ..Self::in_file(file, cause)
        }
    }

    pub(crate) fn in_file(file: &str, cause: impl fmt::Display) -> Self {
        Self {
            file: file.to_owned(),
            line: None,
            cause: cause.to_string(),
            item: None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.cause),
            None => write!(f, "{}: {}", self.file, self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// A line of a file, counted from 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Line(pub u32);

impl Line {
    /// The line on which the text after `before` starts.
    pub(crate) fn after(before: &[u8]) -> Self {
        Self(1 + before.iter().filter(|&&byte| byte == b'\n').count() as u32)
    }
}

/// Things that a maintainer should look at, none of which stops the generator.
pub type Todos = std::collections::BTreeSet<String>;

/// Text from an input file, made short and harmless enough to print in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut chars = text.trim().chars();
    let start: String = chars.by_ref().take(LONGEST).collect();
    let more = if chars.next().is_some() { "..." } else { "" };
    format!("`{}{more}`", start.escape_debug())
}
