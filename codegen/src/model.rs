//! The resolved API: every name, type and value decided, in plain data that emitters only print.

use std::collections::BTreeMap;

use crate::c::{BinaryOp, Member, Param, Scalar, Signature, Type, UnaryOp};
use crate::facts::Version;

/// The whole API. Each list is sorted by name unless it says otherwise.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Every type, including the vectors and what handles point to.
    pub types: Vec<TypeItem>,
    /// Every `<enum>`, and every macro that has no parameters.
    pub constants: Vec<Constant>,
    /// The macros that have parameters.
    pub macros: Vec<MacroFunction>,
    /// Every function.
    pub commands: Vec<Command>,
    /// The error codes, from 0 downwards.
    pub errors: Vec<ErrorCode>,
    /// The bitfields and enumerations.
    pub sets: Vec<Set>,
    /// The families of queries.
    pub families: Vec<Family>,
    /// The methods that `cl` has for each family, in the order of `registry/getters.toml`.
    pub getters: Vec<Getters>,
    /// The structs that getters return.
    pub records: Vec<Record>,
    /// Every extension.
    pub extensions: Vec<Extension>,
    /// The prefix of each set and family that has no row for it.
    pub prefixes: BTreeMap<String, String>,
}

/// Where an item comes from, and what its reference says. With no version and no extension,
/// nothing requires it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The first core version that has it.
    pub core: Option<Version>,
    /// The extensions that have it.
    pub extensions: Vec<String>,
    /// The version that deprecates it.
    pub deprecated: Option<Version>,
    /// Whether only experimental extensions have it.
    pub experimental: bool,
    /// The address of its reference page.
    pub link: Option<String>,
    /// Whether it is behind the feature `beta`.
    pub beta: bool,
    /// What it means, in our words.
    pub meaning: Option<String>,
    /// Sentences on what it depends on and what became of it.
    pub remarks: Vec<String>,
    /// What the compiler tells those who use it.
    pub warning: Option<String>,
}

impl Origin {
    /// `OpenCL 1.2` or the name of an extension, unless nothing requires the item.
    pub fn provider(&self) -> Option<String> {
        let core = self.core.map(|version| format!("OpenCL {version}"));
        core.or_else(|| self.extensions.first().cloned())
    }
}

/// A type.
#[derive(Clone, Debug)]
pub struct TypeItem {
    /// Its name, in C and in `cl-sys`.
    pub name: String,
    /// Earlier names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// What it is.
    pub kind: TypeKind,
}

/// What a type is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// `struct NAME`, which is only pointed to.
    Opaque,
    /// A struct that holds a pointer to each of these commands, and that later releases extend.
    Dispatch(Vec<String>),
    /// Another API's type: what it is the same as, or `None` if it is only pointed to.
    Foreign(Option<Type>),
    /// A `typedef`.
    Alias {
        /// What it names.
        ty: Type,
        /// The kind of number at the end of the chain, if it is one.
        scalar: Option<Scalar>,
    },
    /// A struct or a union.
    Record {
        /// Whether it is a union.
        union: bool,
        /// Its members, in order.
        members: Vec<Member>,
        /// An alignment that C forces and that Rust would not choose on every target.
        align: Option<u64>,
    },
    /// A vector, whose one field `s` is an array and whose alignment is its size.
    Vector {
        /// The name of its element type.
        element: String,
        /// The number of elements.
        lanes: u8,
        /// Its size.
        bytes: u64,
    },
}

/// A constant.
#[derive(Clone, Debug)]
pub struct Constant {
    /// Its name, in C and in `cl-sys`.
    pub name: String,
    /// Earlier names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// The C name of its type.
    pub ty: String,
    /// Its value, which fits that type.
    pub value: Value,
    /// The types and sets that the registry puts it in.
    pub sets: Vec<String>,
}

/// The value of a constant.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// An integer.
    Int(i128),
    /// An integer that depends on the width of a pointer.
    PerTarget {
        /// The value with 32-bit pointers.
        narrow: i128,
        /// The value with 64-bit pointers.
        wide: i128,
    },
    /// A `float`.
    F32(f32),
    /// A `double`.
    F64(f64),
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Int(value @ 256..) => write!(f, "{value:#X}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::PerTarget { narrow, wide } => {
                write!(f, "{} or {}", Self::Int(narrow), Self::Int(wide))
            }
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
        }
    }
}

/// A macro with parameters, as a function whose parameters and result share one integer type.
#[derive(Clone, Debug)]
pub struct MacroFunction {
    /// Its name, in C and in `cl-sys`.
    pub name: String,
    /// Earlier names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// The C name of the type.
    pub ty: String,
    /// The names of the parameters.
    pub params: Vec<String>,
    /// What it computes.
    pub body: Formula,
}

/// An expression in which everything but the parameters is already worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formula {
    /// A number.
    Int(i128),
    /// A parameter.
    Param(String),
    /// An operator with one operand.
    Unary(UnaryOp, Box<Formula>),
    /// An operator with two.
    Binary(BinaryOp, Box<Formula>, Box<Formula>),
}

/// A function. It is exported by the library if `origin.core` is set, else found per platform.
#[derive(Clone, Debug)]
pub struct Command {
    /// Its name in `cl-sys`.
    pub name: String,
    /// Its name in C, which differs for a later form.
    pub symbol: String,
    /// Earlier names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// Its parameters and result.
    pub signature: Signature,
    /// What `cl` has for it, if `registry/wrappers.toml` says.
    pub coverage: Option<Coverage>,
}

/// What the safe crate has for a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The items that call it, as paths in `cl` such as `Queue::finish`.
    Wrapped(Vec<String>),
    /// Why nothing does.
    Unwrapped(String),
}

/// A constant as it appears inside a Rust type, with a shorter name.
#[derive(Clone, Debug)]
pub struct Variant {
    /// Its Rust name.
    pub name: String,
    /// Earlier Rust names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// The C name of the constant.
    pub constant: String,
    /// Its value.
    pub value: i128,
    /// Where it comes from.
    pub origin: Origin,
}

/// An error code.
#[derive(Clone, Debug)]
pub struct ErrorCode {
    /// Its names and value.
    pub variant: Variant,
    /// What it means in general.
    pub explanation: Option<String>,
    /// What it means from particular commands: the command, then the text.
    pub by_command: Vec<(String, String)>,
}

/// A bitfield or an enumeration.
#[derive(Clone, Debug)]
pub struct Set {
    /// Its Rust name.
    pub name: String,
    /// Earlier Rust names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// Its C name, or the name that `registry/types.toml` gives it.
    pub c_name: String,
    /// The C name of the type that holds its values.
    pub raw: String,
    /// Where it comes from.
    pub origin: Origin,
    /// Whether it is a bitfield.
    pub flags: bool,
    /// Its members by value. Where several share one, the name to print comes first.
    pub members: Vec<Variant>,
}

/// The queries of one `clGet*Info` function.
#[derive(Clone, Debug)]
pub struct Family {
    /// The Rust name of its enum.
    pub name: String,
    /// Earlier Rust names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// The C name of the type of `param_name`.
    pub c_name: String,
    /// What the names of its queries lose.
    pub prefix: String,
    /// The function that answers.
    pub command: String,
    /// Where that function comes from.
    pub origin: Origin,
    /// Its queries by value.
    pub queries: Vec<Query>,
}

impl Family {
    /// The name of the modules that are generated for it, which no other family shares.
    pub fn module(&self) -> String {
        let mut module = String::from("cl");
        for c in self.name.chars() {
            if c.is_ascii_uppercase() {
                module.push('_');
            }
            module.push(c.to_ascii_lowercase());
        }
        module
    }
}

/// One value of `param_name`.
#[derive(Clone, Debug)]
pub struct Query {
    /// Its names and value.
    pub variant: Variant,
    /// What it gives, if that is known.
    pub answer: Option<Answer>,
    /// What it reads from `input_value`, if anything.
    pub input: Option<Answer>,
}

/// The type of a query's result or input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The C type, or that of each element of a list.
    pub ty: Type,
    /// Whether it is a list of any length.
    pub list: bool,
    /// A word that says more than the C type does, such as that text holds a version.
    pub reading: Option<String>,
}

impl Answer {
    /// The type as the specification writes it, such as `size_t[]`.
    pub fn c_type(&self) -> String {
        format!("{}{}", self.ty, if self.list { "[]" } else { "" })
    }
}

impl std::fmt::Display for Answer {
    /// As `queries.toml` writes it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.c_type())?;
        (self.reading.iter()).try_for_each(|word| write!(f, " as {word}"))
    }
}

/// The methods for one family of queries.
#[derive(Clone, Debug)]
pub struct Getters {
    /// The index of the family in [`Model::families`].
    pub family: usize,
    /// The head of each `impl` block that gets them.
    pub targets: Vec<String>,
    /// The cargo feature of `cl` that they need.
    pub feature: Option<String>,
    /// The name of the method that takes any query.
    pub untyped: String,
    /// The name of the method that takes any number.
    pub by_number: String,
    /// What the call needs besides the object.
    pub takes: Takes,
    /// One for each of the family's queries, in the same order.
    pub methods: Vec<Getter>,
}

/// What a family's call needs besides the object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Takes {
    /// Nothing.
    #[default]
    Nothing,
    /// A device.
    Device,
    /// The index of an argument.
    Index,
    /// A device and a list of sizes.
    DeviceAndInput,
}

/// The method for one query.
#[derive(Clone, Debug)]
pub struct Getter {
    /// Its name.
    pub name: String,
    /// Earlier names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// How the answer is read, unless the method is written by hand.
    pub reading: Option<Reading>,
}

/// How the bytes of an answer become a Rust value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    /// The Rust type.
    pub ty: String,
    /// The function in `cl::query::read` that gives it.
    pub reader: String,
    /// The function that gives it without losing anything, for the untyped method.
    pub lossless: String,
}

/// A struct that a query returns, in Rust's own types.
#[derive(Clone, Debug)]
pub struct Record {
    /// Its Rust name.
    pub name: String,
    /// Earlier Rust names, kept as deprecated aliases.
    pub former: Vec<String>,
    /// Its C name.
    pub c_name: String,
    /// Where it comes from.
    pub origin: Origin,
    /// Each field as C declares it, and its Rust type.
    pub fields: Vec<(Param, String)>,
}

/// An extension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extension {
    /// Its name.
    pub name: String,
    /// The revision whose interface the registry describes.
    pub revision: Option<[u32; 3]>,
    /// The constants for its name and its revision, unless other items have their names.
    pub constants: Option<[String; 2]>,
    /// Its standing, as for an item that only it brings.
    pub origin: Origin,
}
