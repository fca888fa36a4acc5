//! Places in the text, and what is wrong there.

use crate::source::SourceMap;

/// A place in the assembled text of one translation unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Which of the units of a linked program.
    pub unit: u32,
    /// Counted from 0. A [`SourceMap`] leads from it to the user's file.
    pub line: u32,
    /// In characters, counted from 1.
    pub column: u32,
}

/// Something that could not be read or checked, and where.
#[derive(Clone, Debug)]
pub struct Problem {
    /// Where it is.
    pub at: Position,
    /// A clause that needs no context.
    pub message: String,
    /// What might cure it.
    pub cause: Cause,
}

/// What a [`Problem`] may come from, for a caller that has advice to give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The text itself.
    Text,
    /// A macro that is defined elsewhere.
    Macro,
    /// A header that was not found.
    Header,
    /// A type whose declaration is added later.
    LateType,
}

impl Position {
    /// A problem of the text at this place.
    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem {
            at: self,
            message: message.into(),
            cause: Cause::Text,
        }
    }

    /// `file:line`.
    pub fn place(self, map: &SourceMap) -> String {
        let (file, number) = map.locate(self.line as usize);
        format!("{file}:{number}")
    }
}

impl Problem {
    pub(crate) fn because(self, cause: Cause) -> Problem {
        Problem { cause, ..self }
    }
}
