//! C types as data, and how they are written back as C.

use std::fmt;

/// A C type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// A [`Primitive`] or a type of the registry.
    Named(String),
    /// `struct NAME`, which is never defined: what a handle points to.
    Tag(String),
    /// A pointer to data.
    Pointer {
        /// What it points to.
        to: Box<Type>,
        /// Whether that is `const`.
        constant: bool,
    },
    /// An array in a struct. As a parameter it is a pointer.
    Array(Box<Type>, Length),
    /// A pointer to a function.
    Callback(Box<Signature>),
}

/// The length of an array. In a resolved model it is always a number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Length {
    /// A literal.
    Number(u64),
    /// The name of a constant.
    Constant(String),
}

/// What a function takes and returns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The return type.
    pub result: Type,
    /// The parameters, in order.
    pub params: Vec<Param>,
}

/// A parameter of a function, or a member of a struct or union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    /// Its C name. Empty for an unnamed parameter of a callback.
    pub name: String,
    /// Its type.
    pub ty: Type,
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Member {
    /// An ordinary one.
    Field(Param),
    /// An anonymous union.
    Union(Vec<Param>),
}

impl Member {
    /// The field, or the fields of the union.
    pub fn fields(&self) -> &[Param] {
        match self {
            Self::Field(field) => std::slice::from_ref(field),
            Self::Union(fields) => fields,
        }
    }
}

/// What kind of number a type holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// An integer.
    Int {
        /// Its width, or `None` for that of a pointer.
        bits: Option<u32>,
        /// Whether it is signed.
        signed: bool,
    },
    /// `float`.
    F32,
    /// `double`.
    F64,
}

/// A type that C itself provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    /// The same type in Rust.
    pub rust: &'static str,
    /// What it holds; `None` for `void`.
    pub scalar: Option<Scalar>,
}

impl Primitive {
    /// Looks a type up by its C name. `long` is absent: its width depends on the system.
    pub fn named(name: &str) -> Option<Self> {
        let int = |bits, signed| Some(Scalar::Int { bits, signed });
        let (rust, scalar) = match name {
            "void" => ("c_void", None),
            "char" => ("c_char", int(Some(8), true)),
            "signed char" | "int8_t" => ("i8", int(Some(8), true)),
            "unsigned char" | "uint8_t" => ("u8", int(Some(8), false)),
            "short" | "int16_t" => ("i16", int(Some(16), true)),
            "unsigned short" | "uint16_t" => ("u16", int(Some(16), false)),
            "int" | "int32_t" => ("i32", int(Some(32), true)),
            "unsigned" | "unsigned int" | "uint32_t" => ("u32", int(Some(32), false)),
            "long long" | "int64_t" => ("i64", int(Some(64), true)),
            "unsigned long long" | "uint64_t" => ("u64", int(Some(64), false)),
            "intptr_t" | "ptrdiff_t" => ("isize", int(None, true)),
            "size_t" | "uintptr_t" => ("usize", int(None, false)),
            "float" => ("f32", Some(Scalar::F32)),
            "double" => ("f64", Some(Scalar::F64)),
            _ => return None,
        };
        Some(Self { rust, scalar })
    }
}

impl Type {
    /// The name, if this is a plain named type.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Named(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this is `void` itself.
    pub fn is_void(&self) -> bool {
        self.name() == Some("void")
    }

    /// Calls `visit` on this type and on every type inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Type)) {
        visit(self);
        match self {
            Self::Named(_) | Self::Tag(_) => {}
            Self::Pointer { to: inner, .. } | Self::Array(inner, _) => inner.walk(visit),
            Self::Callback(signature) => signature.types().for_each(|ty| ty.walk(visit)),
        }
    }

    /// A C declaration of `name` with this type. An empty name gives the type alone.
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Callback(signature) => signature.declare(&format!("(CL_CALLBACK* {name})")),
            _ if name.is_empty() || name.starts_with('[') => self.specifier() + name,
            _ => format!("{} {name}", self.specifier()),
        }
    }

    fn specifier(&self) -> String {
        match self {
            Self::Named(name) => name.clone(),
            Self::Tag(name) => format!("struct {name}"),
            Self::Pointer { to, constant } => match (constant, &**to) {
                (false, _) => format!("{to}*"),
                (true, Self::Pointer { .. }) => format!("{to} const*"),
                (true, _) => format!("const {to}*"),
            },
            Self::Array(..) | Self::Callback(_) => self.declare(""),
        }
    }
}

impl Signature {
    /// The return type, then the type of each parameter.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        std::iter::once(&self.result).chain(self.params.iter().map(|param| &param.ty))
    }

    /// A C prototype of the function `name`, with no semicolon.
    pub fn declare(&self, name: &str) -> String {
        let params: Vec<_> = self.params.iter().map(Param::to_string).collect();
        match params.is_empty() {
            true => format!("{} {name}(void)", self.result),
            false => format!("{} {name}({})", self.result, params.join(", ")),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.declare(""))
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Constant(name) => name.fmt(f),
        }
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.ty.declare(&self.name))
    }
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(field) => field.fmt(f),
            Self::Union(fields) => {
                f.write_str("union { ")?;
                fields.iter().try_for_each(|field| write!(f, "{field}; "))?;
                f.write_str("}")
            }
        }
    }
}
