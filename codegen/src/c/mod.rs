//! The small part of C that the registry is written in.
//!
//! Registry text reaches the output only through these parsers, as identifiers and numbers.

mod decl;
pub(crate) mod eval;
mod expr;
mod lexer;
mod types;

pub use decl::{parse_declaration, parse_function, parse_member, parse_members, parse_typedef};
pub use expr::{BinaryOp, Expr, Expression, Macro, UnaryOp};
pub use lexer::{is_blank, is_identifier};
pub use types::{Length, Member, Param, Primitive, Scalar, Signature, Type};

/// A parser's result. The caller knows the file and line, and adds them to the cause.
pub type Parsed<T> = Result<T, String>;
