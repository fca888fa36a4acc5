//! How OpenCL C lays out a shared struct, and its declaration there.

use std::hash::{DefaultHasher, Hash, Hasher};

use bytemuck::Pod;

use crate::Half;
use crate::types::c_type::pragma_for;
use crate::types::names::with_numbers;
use crate::vector::*;

/// A struct that is written once, in Rust, and has the same layout in OpenCL C.
///
/// It can only be derived. The derive also implements [`Pod`], so the struct can be a buffer's
/// element or a kernel's argument.
///
/// ```
/// use cl::DeviceStruct;
///
/// #[derive(Clone, Copy, DeviceStruct)]
/// #[repr(C)]
/// struct Particle {
///     position: cl::vector::Float2,
///     mass: f32,
///     id: u32,
/// }
///
/// let program = cl::Program::builder(&cl::Context::auto()?)
///     .source(Particle::declaration())
///     .source("kernel void grow(global Particle *p) { p[get_global_id(0)].mass *= 2; }")
///     .build()?;
/// # Ok::<(), cl::Error>(())
/// ```
///
/// Fields are numbers of fixed size, [`Half`], [vectors](crate::vector), other such structs, and
/// arrays of these. They must fill the struct: the compiler's error says where a gap is, and which
/// field would close it.
#[diagnostic::on_unimplemented(note = "add `#[derive(cl::DeviceStruct)]` to `{Self}`")]
pub trait DeviceStruct: Field {
    /// OpenCL C that declares the struct, as `Name` and `struct Name`, after the structs in it.
    /// A program may contain it more than once.
    fn declaration() -> String {
        let mut text = String::new();
        Self::SHAPE.declare(&mut text);
        text
    }
}

/// A type that a shared struct can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no counterpart of the same layout in OpenCL C",
    note = "a shared struct holds `i8` to `u64`, `f32`, `f64`, `cl::Half`, `cl::vector` types, \
            other `DeviceStruct`s, and arrays of these"
)]
pub trait Field: Pod {
    #[doc(hidden)]
    const SHAPE: Shape;
}

pub enum Shape {
    /// A scalar or vector, by name and size. OpenCL C aligns each to its size.
    Number(&'static str, usize),
    Array(&'static Shape, usize),
    Struct(&'static Layout),
}

/// A struct as Rust laid it out.
pub struct Layout {
    pub name: &'static str,
    pub size: usize,
    /// The `N` of `repr(align(N))`, or 1.
    pub stated_alignment: usize,
    pub members: &'static [Member],
}

pub struct Member {
    name: &'static str,
    offset: usize,
    size: usize,
    shape: Shape,
}

impl Member {
    pub const fn new<T: Field>(name: &'static str, offset: usize) -> Self {
        Self {
            name,
            offset,
            size: size_of::<T>(),
            shape: T::SHAPE,
        }
    }
}

macro_rules! fields {
    ($($scalar:ty = $name:literal: $($vector:ident $c_name:literal $lanes:literal $room:literal $size:literal),*;)*) => {$(
        impl Field for $scalar {
            const SHAPE: Shape = Shape::Number($name, size_of::<Self>());
        }
        $(impl Field for $vector {
            const SHAPE: Shape = Shape::Number($c_name, $size);
        })*
    )*};
}
with_numbers!(fields);

#[cfg(feature = "half")]
impl Field for half::f16 {
    const SHAPE: Shape = Half::SHAPE;
}

#[cfg(feature = "num-complex")]
impl Field for num_complex::Complex<f32> {
    const SHAPE: Shape = Float2::SHAPE;
}

#[cfg(feature = "num-complex")]
impl Field for num_complex::Complex<f64> {
    const SHAPE: Shape = Double2::SHAPE;
}

impl<T: Field, const N: usize> Field for [T; N] {
    const SHAPE: Shape = Shape::Array(&T::SHAPE, N);
}

impl Shape {
    /// Its alignment on the device.
    const fn alignment(&self) -> usize {
        match self {
            Self::Number(_, size) => *size,
            Self::Array(element, _) => element.alignment(),
            Self::Struct(layout) => layout.alignment(),
        }
    }

    /// Appends what must come before a use of this type, and gives its name and array suffix.
    fn declare(&self, text: &mut String) -> (&'static str, String) {
        match self {
            Self::Number(name, _) => {
                let pragma = pragma_for(name);
                if !text.contains(&pragma) {
                    *text += &pragma;
                }
                (name, String::new())
            }
            Self::Array(element, length) => {
                let (name, inner) = element.declare(text);
                (name, format!("[{length}]{inner}"))
            }
            Self::Struct(layout) => {
                layout.declare(text);
                (layout.name, String::new())
            }
        }
    }
}

impl Layout {
    const fn alignment(&self) -> usize {
        let (mut alignment, mut members) = (self.stated_alignment, self.members);
        while let [member, rest @ ..] = members {
            if member.shape.alignment() > alignment {
                alignment = member.shape.alignment();
            }
            members = rest;
        }
        alignment
    }

    /// Why the struct cannot be shared. With no gap on either side, the two layouts are the same,
    /// and there is no uninitialised padding to send to the device.
    pub const fn problem(&self) -> Option<Message> {
        let about = Message {
            bytes: [0; 512],
            len: 0,
        }
        .text("`")
        .text(self.name)
        .text("` ");
        let (mut end, mut members) = (0usize, self.members);
        while let [member, rest @ ..] = members {
            if member.size == 0 {
                return Some(
                    about
                        .text("has the empty field `")
                        .text(member.name)
                        .text("`, which OpenCL C does not allow"),
                );
            }
            let alignment = member.shape.alignment();
            if let Some(gap) = gap(end, member.offset, alignment) {
                return Some(
                    about
                        .text("has a gap before `")
                        .text(member.name)
                        .text("`")
                        .advice(alignment, gap),
                );
            }
            (end, members) = (end + member.size, rest);
        }
        match gap(end, self.size, self.alignment()) {
            Some(gap) => Some(
                about
                    .text("has a gap after its last field, before the next element")
                    .advice(self.alignment(), gap),
            ),
            None => None,
        }
    }

    fn declare(&self, text: &mut String) {
        let mut body = String::new();
        for member in self.members {
            let (name, suffix) = member.shape.declare(text);
            body += &format!("    {name} {}{suffix};\n", member.name);
        }
        let attribute = match self.stated_alignment {
            1 => String::new(),
            alignment => format!("__attribute__((aligned({alignment}))) "),
        };
        let name = self.name;
        let declaration = format!("typedef struct {attribute}{name} {{\n{body}}} {name};\n");
        // With the contents in the guard, two different structs of one name are a build error.
        let mut hasher = DefaultHasher::new();
        declaration.hash(&mut hasher);
        let guard = format!("CL_STRUCT_{name}_{:016x}", hasher.finish());
        if !text.contains(&guard) {
            *text += &format!("#ifndef {guard}\n#define {guard}\n{declaration}#endif\n");
        }
    }
}

/// The bytes that Rust or the device leave between `end` and something that Rust put at `start`.
const fn gap(end: usize, start: usize, alignment: usize) -> Option<usize> {
    match start.next_multiple_of(alignment) - end {
        0 => None,
        gap => Some(gap),
    }
}

/// Text put together at compile time, where `format!` cannot run. What does not fit is left out.
pub struct Message {
    bytes: [u8; 512],
    len: usize,
}

impl Message {
    pub const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.len).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }

    const fn text(mut self, text: &str) -> Self {
        if let Some((room, _)) = self
            .bytes
            .split_at_mut(self.len)
            .1
            .split_at_mut_checked(text.len())
        {
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
        }
        self
    }

    const fn number(self, number: usize) -> Self {
        let leading = if number > 9 {
            self.number(number / 10)
        } else {
            self
        };
        leading.text("0123456789".split_at(number % 10).1.split_at(1).0)
    }

    const fn advice(self, alignment: usize, gap: usize) -> Self {
        let cause = self.text(", which OpenCL C aligns to ").number(alignment);
        cause
            .text(" bytes; reorder the fields, or add `_padding: [u8; ")
            .number(gap)
            .text("]` there")
    }
}
