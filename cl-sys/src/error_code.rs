//! The codes that OpenCL functions return.

use std::fmt;

use crate::cl_int;
use crate::generated::errors::{BY_COMMAND, CODES};

/// A code that a function returned. One that is not in the registry keeps its number.
///
/// ```
/// use cl_sys::ErrorCode;
///
/// assert_eq!(ErrorCode(-30), ErrorCode::INVALID_VALUE);
/// assert_eq!(ErrorCode(-30).to_string(), "CL_INVALID_VALUE");
/// assert_eq!(ErrorCode(-9999).to_string(), "-9999");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ErrorCode(pub cl_int);

impl ErrorCode {
    /// The C name, if the registry has this code.
    pub fn name(self) -> Option<&'static str> {
        CODES.iter().find(|row| row.0 == self.0).map(|row| row.1)
    }

    /// What the code means, whichever function returned it.
    pub fn explanation(self) -> Option<&'static str> {
        let row = CODES
            .iter()
            .find(|row| row.0 == self.0 && !row.2.is_empty());
        row.map(|row| row.2)
    }

    /// What the code means from the function whose C name is `command`, or else in general.
    pub fn explanation_for(self, command: &str) -> Option<&'static str> {
        let row = BY_COMMAND
            .iter()
            .find(|row| (row.0, row.1) == (self.0, command));
        row.map(|row| row.2).or_else(|| self.explanation())
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => fmt::Display::fmt(&self.0, f),
        }
    }
}

impl fmt::Debug for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ErrorCode {}
