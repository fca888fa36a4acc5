//! What a compiler had to say: its raw log, and diagnostics that point into the user's files.

mod parse;

use std::fmt;

use cl_lang::source::SourceMap;

use super::options::Warnings;
use crate::Error;

/// The compiler's output for one build, compilation or link, over all of its devices.
///
/// It comes from [`Program::log`](crate::Program::log) after a success and from
/// [`Error::build_log`] after a failure. `Display` prints every diagnostic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BuildLog {
    raw: String,
    diagnostics: Vec<Diagnostic>,
}

impl BuildLog {
    pub(super) fn new(raw: String, map: &SourceMap) -> Self {
        Self {
            diagnostics: parse::parse(&raw, map),
            raw,
        }
    }

    /// The log as the driver wrote it. Its line numbers may be those of the text that the driver
    /// was given, with the headers pasted in.
    pub fn raw(&self) -> &str {
        &self.raw
    }

    /// Errors, warnings and notes, in the compiler's order and without repeats.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The errors among the diagnostics.
    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics
            .iter()
            .filter(|d| d.severity == Severity::Error)
    }

    /// The warnings among the diagnostics.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics
            .iter()
            .filter(|d| d.severity == Severity::Warning)
    }

    /// Applies the warning options, which some drivers ignore, to the diagnostics.
    pub(super) fn with(mut self, warnings: Warnings) -> Self {
        let mut in_warning = false;
        self.diagnostics.retain_mut(
            |Diagnostic {
                 severity, position, ..
             }| {
                if *severity != Severity::Note {
                    in_warning = *severity == Severity::Warning;
                }
                // A warning with no position is about the driver, and not about the code.
                if *severity == Severity::Warning
                    && warnings == Warnings::Fail
                    && position.is_some()
                {
                    *severity = Severity::Error;
                }
                !(in_warning && warnings == Warnings::Drop)
            },
        );
        self
    }

    /// The text that best explains a failure. Linkers and option parsers write in no common
    /// format, so without an error in the source that is the raw log.
    pub(super) fn explanation(&self) -> String {
        if self.errors().any(|error| error.position.is_some()) {
            self.to_string()
        } else {
            self.raw.trim().to_owned()
        }
    }
}

impl fmt::Display for BuildLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(f, "{}{diagnostic}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl Error {
    /// The compiler's log, if this error is a build, compilation or link that the driver failed.
    pub fn build_log(&self) -> Option<&BuildLog> {
        self.detail()
    }
}

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// It fails the build.
    Error,
    /// It points at a likely mistake.
    Warning,
    /// It adds to the diagnostic before it.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

/// One message of the compiler.
///
/// `Display` prints `file:line:column`, the message, the source line and a caret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    message: String,
    position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Position {
    file: String,
    line: usize,
    column: usize,
    text: Option<String>,
}

impl Diagnostic {
    /// Whether this is an error, a warning or a note.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// The compiler's words.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The path or name of the source or header; `<source>` for text that was given no name.
    pub fn file(&self) -> Option<&str> {
        Some(&self.position.as_ref()?.file)
    }

    /// The line in that file, counted from 1.
    pub fn line(&self) -> Option<usize> {
        Some(self.position.as_ref()?.line)
    }

    /// The character in that line, counted from 1.
    pub fn column(&self) -> Option<usize> {
        Some(self.position.as_ref()?.column)
    }

    /// The text of that line, unless it is in a file that only the driver read.
    pub fn source_line(&self) -> Option<&str> {
        self.position.as_ref()?.text.as_deref()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            severity,
            message,
            position,
        } = self;
        let Some(Position {
            file,
            line,
            column,
            text,
        }) = position
        else {
            return write!(f, "{severity}: {message}");
        };
        write!(f, "{file}:{line}:{column}: {severity}: {message}")?;
        let Some(text) = text else { return Ok(()) };
        let (line, column) = (*line, *column);
        write!(f, "\n{}", Excerpt { line, column, text })
    }
}

/// A line of source behind its number, and a caret beneath one of its characters.
pub(super) struct Excerpt<'a> {
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
    pub text: &'a str,
}

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column, text } = self;
        // Generated code can put a whole program on one line: show the part around the caret.
        let skipped = if *column > 160 { column - 80 } else { 0 };
        let shown: String = text.chars().skip(skipped).take(240).collect();
        let before = shown.chars().take(column - 1 - skipped);
        let indent: String = before.map(|c| if c == '\t' { c } else { ' ' }).collect();
        let margin = " ".repeat(line.to_string().len());
        write!(f, " {line} | {shown}\n {margin} | {indent}^")
    }
}
