//! The limits past which an input is refused at once. Each is far above what `cl.xml` needs.

/// The size of an input file in bytes.
pub const FILE_BYTES: u64 = 32 << 20;

/// The number of XML elements.
pub const ELEMENTS: usize = 1_000_000;

/// How deeply XML elements, parentheses, pointers and unions may nest.
pub const DEPTH: usize = 32;

/// The number of attributes on one XML element.
pub const ATTRIBUTES: usize = 64;

/// The length of a name or a number.
pub const NAME_BYTES: usize = 255;

/// The number of tokens in one C expression.
pub const EXPRESSION_TOKENS: usize = 512;

/// The number of parameters of a function, or members of a struct.
pub const FIELDS: usize = 1024;

/// The number of items that can be read and not resolved, not counting those that need them.
pub const UNRESOLVED: usize = 50;

/// The size of a C array, struct or union in bytes.
pub const TYPE_BYTES: u64 = 1 << 24;
