//! Types, with their sizes and alignments.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::{Access, Address, Scalar};

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number {
    pub scalar: Scalar,
    pub lanes: u8,
}

impl Number {
    pub const INT: Number = Number::of(Scalar::Int);
    pub const UINT: Number = Number::of(Scalar::Uint);
    pub const LONG: Number = Number::of(Scalar::Long);
    pub const ULONG: Number = Number::of(Scalar::Ulong);
    pub const FLOAT: Number = Number::of(Scalar::Float);

    pub const fn of(scalar: Scalar) -> Number {
        Number { scalar, lanes: 1 }
    }

    pub fn with_scalar(self, scalar: Scalar) -> Number {
        Number { scalar, ..self }
    }

    pub fn with_lanes(self, lanes: u8) -> Number {
        Number { lanes, ..self }
    }

    /// Three lanes take the room of four.
    pub fn size(self) -> u64 {
        self.scalar.size() * u64::from(self.lanes.next_power_of_two())
    }

    /// The integers of the same width and lanes.
    pub fn integer(self, signed: bool) -> Number {
        let fits =
            |other: &Scalar| other.size() == self.scalar.size() && other.is_signed() == signed;
        self.with_scalar(Scalar::all().find(fits).unwrap_or(self.scalar))
    }

    /// The type of a comparison of two such.
    pub fn truth(self) -> Number {
        match self.lanes {
            1 => Number::INT,
            _ => self.integer(true),
        }
    }

    /// C computes with no scalar narrower than an `int`.
    pub fn promoted(self) -> Number {
        match self.lanes {
            1 => self.with_scalar(self.scalar.max(Scalar::Int)),
            _ => self,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => f.write_str(self.scalar.name()),
            lanes => write!(f, "{}{lanes}", self.scalar.name()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Void,
    /// Kept as a `uchar`, so that no byte is an invalid one.
    Bool,
    /// Kept as a `uint`, with the bits of `predefined.h`.
    Sampler,
    Number(Number),
    /// Never to another pointer, and never part of an array or a record. So no pointer is in memory,
    /// where a kernel could forge one.
    Pointer(Arc<Qualified>),
    /// The length is 0 while it is left open.
    Array(Arc<Type>, u64),
    /// A struct or a union.
    Record(Arc<Record>),
    Image(&'static ImageKind, Access),
}

impl From<Number> for Type {
    fn from(number: Number) -> Type {
        Type::Number(number)
    }
}

impl Type {
    /// The number as which it is kept.
    pub fn number(&self) -> Option<Number> {
        match self {
            Type::Number(number) => Some(*number),
            Type::Bool => Some(Number::of(Scalar::Uchar)),
            Type::Sampler => Some(Number::UINT),
            _ => None,
        }
    }

    pub fn pointee(&self) -> Option<&Qualified> {
        match self {
            Type::Pointer(to) => Some(to),
            _ => None,
        }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Record(_))
    }

    /// Whether it is data of a known size, which can be in memory.
    pub fn is_data(&self) -> bool {
        self.size() > 0
    }

    /// In bytes, or 0 if it is no [data](Self::is_data).
    pub fn size(&self) -> u64 {
        match self {
            Type::Array(element, length) => element.size().saturating_mul(*length),
            Type::Record(record) => record.layout.get().map_or(0, |layout| layout.size),
            _ => self.number().map_or(0, Number::size),
        }
    }

    pub fn align(&self) -> u64 {
        match self {
            Type::Array(element, _) => element.align(),
            Type::Record(record) => record.layout.get().map_or(1, |layout| layout.align),
            _ => self.size().max(1),
        }
    }

    /// How many arrays and records lie inside each other.
    pub fn depth(&self) -> usize {
        match self {
            Type::Array(element, _) => 1 + element.depth(),
            Type::Record(record) => record.layout.get().map_or(0, |layout| layout.depth),
            _ => 0,
        }
    }

    /// What an array of any number of dimensions holds; otherwise itself.
    pub fn innermost(&self) -> &Type {
        match self {
            Type::Array(element, _) => element.innermost(),
            _ => self,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => f.write_str("void"),
            Type::Bool => f.write_str("bool"),
            Type::Sampler => f.write_str("sampler_t"),
            Type::Number(number) => number.fmt(f),
            Type::Pointer(to) => write!(f, "{}{}*", space_prefix(to.space), to.ty),
            Type::Array(element, length) => write!(f, "{element}[{length}]"),
            Type::Record(record) => f.write_str(&record.name),
            Type::Image(kind, _) => f.write_str(kind.name),
        }
    }
}

/// What stands before a type in this address space.
pub fn space_prefix(space: Address) -> &'static str {
    match space {
        Address::Global => "global ",
        Address::Constant => "constant ",
        Address::Local => "local ",
        Address::Private => "",
    }
}

/// The type of an object, as opposed to that of a value.
#[derive(Clone, Debug, PartialEq)]
pub struct Qualified {
    pub ty: Type,
    pub space: Address,
    pub is_const: bool,
    pub is_volatile: bool,
    /// Its alignment, if an attribute has changed that.
    pub align: Option<u64>,
}

impl From<Type> for Qualified {
    fn from(ty: Type) -> Qualified {
        Qualified {
            ty,
            space: Address::Private,
            is_const: false,
            is_volatile: false,
            align: None,
        }
    }
}

impl Qualified {
    pub fn pointer(self) -> Type {
        Type::Pointer(Arc::new(self))
    }

    /// The alignment that an access may rely on, and so has to test.
    pub fn access_align(&self) -> u64 {
        self.ty.align().min(self.align.unwrap_or(u64::MAX))
    }

    /// An element or a field of it, which starts at a multiple of `offset` bytes.
    pub fn part(&self, ty: Type, offset: u64) -> Qualified {
        let by_offset = 1 << offset.trailing_zeros().min(32);
        Qualified {
            ty,
            align: Some(self.access_align().min(by_offset)),
            ..*self
        }
    }
}

#[derive(Debug)]
pub struct Record {
    /// Such as `struct Body`.
    pub name: String,
    pub is_union: bool,
    /// Unset until its braces are closed.
    pub layout: OnceLock<Layout>,
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        std::ptr::eq(self, other)
    }
}

#[derive(Debug)]
pub struct Layout {
    pub fields: Vec<Field>,
    pub size: u64,
    pub align: u64,
    pub depth: usize,
}

#[derive(Debug)]
pub struct Field {
    /// Empty for a record whose own fields count as this one's.
    pub name: String,
    pub ty: Type,
    pub is_volatile: bool,
    pub offset: u64,
}

#[derive(Debug, PartialEq)]
pub struct ImageKind {
    pub name: &'static str,
    /// The function that gives its size along each coordinate.
    pub sizes: &'static [&'static str],
}

const WIDTH: &str = "get_image_width";
const HEIGHT: &str = "get_image_height";
const LAYERS: &str = "get_image_array_size";

#[rustfmt::skip]
pub static IMAGES: [ImageKind; 8] = [
    ImageKind { name: "image1d_t", sizes: &[WIDTH] },
    ImageKind { name: "image1d_buffer_t", sizes: &[WIDTH] },
    ImageKind { name: "image1d_array_t", sizes: &[WIDTH, LAYERS] },
    ImageKind { name: "image2d_t", sizes: &[WIDTH, HEIGHT] },
    ImageKind { name: "image2d_depth_t", sizes: &[WIDTH, HEIGHT] },
    ImageKind { name: "image2d_array_t", sizes: &[WIDTH, HEIGHT, LAYERS] },
    ImageKind { name: "image2d_array_depth_t", sizes: &[WIDTH, HEIGHT, LAYERS] },
    ImageKind { name: "image3d_t", sizes: &[WIDTH, HEIGHT, "get_image_depth"] },
];

impl ImageKind {
    /// Whether its last coordinate picks a layer.
    pub fn is_array(&self) -> bool {
        self.sizes.contains(&LAYERS)
    }
}
