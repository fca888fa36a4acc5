//! OpenCL C as text and as a tree. It knows no driver.
//!
//! ```text
//! files --source--> one text --preprocess--> tokens --signatures--> each kernel's parameters
//!                                                   '--checked--> source that cannot leave its memory
//! ```
//!
//! Only `cl` and its macros are meant to use this crate, and any release may change it.

#![forbid(unsafe_code)]

#[cfg(feature = "checked")]
pub mod checked;
mod preprocess;
mod problem;
pub mod signatures;
pub mod source;
mod stack;
mod words;

pub use preprocess::{Answers, Question};
pub use problem::{Cause, Position, Problem};
pub use words::{Access, Address, Scalar};

/// How deep brackets, statements and macro arguments may nest. Clang stops at 256.
const MAX_DEPTH: usize = 200;
