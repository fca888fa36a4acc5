//! Rust's and OpenCL C's number types, in terms that can be compared.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;

use crate::half::Half;

/// What is known of a Rust type at run time. Its address stands for the type on the fast path, where
/// the low bits are free for a tag.
#[repr(align(16))]
pub struct RustType {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
    pub(crate) size: usize,
}

struct Of<T>(PhantomData<T>);

impl<T: 'static> Of<T> {
    const TYPE: &'static RustType = &RustType {
        id: TypeId::of::<T>,
        name: type_name::<T>,
        size: size_of::<T>(),
    };
}

/// A scalar or vector type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Numeric {
    /// Its component's name in OpenCL C.
    pub scalar: &'static str,
    pub lanes: usize,
    pub size: usize,
}

const SCALARS: [(&str, usize); 11] = [
    ("char", 1),
    ("uchar", 1),
    ("short", 2),
    ("ushort", 2),
    ("int", 4),
    ("uint", 4),
    ("long", 8),
    ("ulong", 8),
    ("half", 2),
    ("float", 4),
    ("double", 8),
];

impl Numeric {
    /// Reads a built-in type's name. Any other name may be a typedef of anything.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let name = match name.strip_prefix("unsigned ") {
            Some(rest) => format!("u{rest}"),
            None => name.to_owned(),
        };
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (scalar, size) = SCALARS.into_iter().find(|(scalar, _)| *scalar == stem)?;
        let (lanes, room) = match &name[stem.len()..] {
            "" => (1, 1),
            "2" => (2, 2),
            "3" => (3, 4),
            "4" => (4, 4),
            "8" => (8, 8),
            "16" => (16, 16),
            _ => return None,
        };
        Some(Self {
            scalar,
            lanes,
            size: size * room,
        })
    }
}

impl RustType {
    #[inline]
    pub(crate) fn of<T: 'static>() -> &'static Self {
        Of::<T>::TYPE
    }

    /// The name without its modules, as the user wrote it.
    pub(crate) fn name(&self) -> String {
        let pieces =
            (self.name)().split_inclusive(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
        pieces
            .map(|piece| piece.rsplit("::").next().unwrap_or(piece))
            .collect()
    }

    /// The OpenCL C type that this stands for, or `None` for a struct, which may stand for any.
    pub(crate) fn numeric(&self) -> Option<Numeric> {
        let id = (self.id)();
        if let Some((_, name)) = crate::vector::ALL.iter().find(|(vector, _)| vector() == id) {
            return Numeric::parse(name);
        }
        macro_rules! find {
            ($($(#[$meta:meta])* $type:ty => $scalar:expr),* $(,)?) => {$(
                $(#[$meta])*
                if let Some(lanes) = lanes_of::<$type>(id) {
                    return Some(Numeric { scalar: $scalar, lanes, size: self.size });
                }
            )*};
        }
        find! {
            i8 => "char", u8 => "uchar", i16 => "short", u16 => "ushort", i32 => "int", u32 => "uint",
            i64 => "long", u64 => "ulong", f32 => "float", f64 => "double", Half => "half",
            isize => if isize::BITS == 64 { "long" } else { "int" },
            usize => if usize::BITS == 64 { "ulong" } else { "uint" },
            #[cfg(feature = "half")]
            ::half::f16 => "half",
        }
        None
    }
}

/// How many `T` the type `id` is made of, if it is `T` or a vector's worth of them.
fn lanes_of<T: 'static>(id: TypeId) -> Option<usize> {
    [
        (TypeId::of::<T>(), 1),
        (TypeId::of::<[T; 2]>(), 2),
        (TypeId::of::<[T; 3]>(), 3),
        (TypeId::of::<[T; 4]>(), 4),
        (TypeId::of::<[T; 8]>(), 8),
        (TypeId::of::<[T; 16]>(), 16),
        #[cfg(feature = "num-complex")]
        (TypeId::of::<num_complex::Complex<T>>(), 2),
    ]
    .into_iter()
    .find_map(|(candidate, lanes)| (candidate == id).then_some(lanes))
}
