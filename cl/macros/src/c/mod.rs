//! Reads as much OpenCL C as it takes to know each kernel's parameters.
//!
//! The stages are `files`, `lex`, `preprocess` (with `expand` and `expression`) and `declarations`.

mod declarations;
mod expand;
mod expression;
mod files;
mod lex;
mod preprocess;
#[cfg(test)]
mod tests;
mod types;

pub use declarations::{Kernel, Parameter};
pub use files::Files;
pub use types::{Access, Address, Kind, Scalar, Type, is_reserved};

/// A line of one of the [`Files`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Position {
    pub file: usize,
    /// Counted from 1.
    pub line: usize,
}

/// Something that could not be read, and where.
#[derive(Debug)]
pub struct Problem {
    pub at: Position,
    pub message: String,
}

impl Position {
    pub fn problem(self, message: impl Into<String>) -> Problem {
        Problem {
            at: self,
            message: message.into(),
        }
    }
}

/// How deep includes, macro arguments and brackets may nest: beyond it the compiler's stack is at risk.
const MAX_DEPTH: usize = 100;

/// The kernels defined by the first of `files`, given these `(name, value)` macros.
pub fn read(files: &mut Files, macros: &[(String, String)]) -> Result<Vec<Kernel>, Problem> {
    declarations::kernels(&preprocess::run(files, macros)?)
}
