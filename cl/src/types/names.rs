//! A Rust type's name in OpenCL C.

use std::any::{TypeId, type_name};
use std::fmt;
use std::marker::PhantomData;

use crate::types::half::Half;
use crate::vector::*;

/// Gives the macro `$then` the one table of number types. A row is a scalar and its name in OpenCL C,
/// then each of its vectors with its name, its lanes, the lanes that it has room for, and its size.
#[rustfmt::skip]
macro_rules! with_numbers {
    ($then:ident) => { $then! {
        i8 = "char": Char2 "char2" 2 2 2, Char3 "char3" 3 4 4, Char4 "char4" 4 4 4,
            Char8 "char8" 8 8 8, Char16 "char16" 16 16 16;
        u8 = "uchar": Uchar2 "uchar2" 2 2 2, Uchar3 "uchar3" 3 4 4, Uchar4 "uchar4" 4 4 4,
            Uchar8 "uchar8" 8 8 8, Uchar16 "uchar16" 16 16 16;
        i16 = "short": Short2 "short2" 2 2 4, Short3 "short3" 3 4 8, Short4 "short4" 4 4 8,
            Short8 "short8" 8 8 16, Short16 "short16" 16 16 32;
        u16 = "ushort": Ushort2 "ushort2" 2 2 4, Ushort3 "ushort3" 3 4 8, Ushort4 "ushort4" 4 4 8,
            Ushort8 "ushort8" 8 8 16, Ushort16 "ushort16" 16 16 32;
        i32 = "int": Int2 "int2" 2 2 8, Int3 "int3" 3 4 16, Int4 "int4" 4 4 16,
            Int8 "int8" 8 8 32, Int16 "int16" 16 16 64;
        u32 = "uint": Uint2 "uint2" 2 2 8, Uint3 "uint3" 3 4 16, Uint4 "uint4" 4 4 16,
            Uint8 "uint8" 8 8 32, Uint16 "uint16" 16 16 64;
        i64 = "long": Long2 "long2" 2 2 16, Long3 "long3" 3 4 32, Long4 "long4" 4 4 32,
            Long8 "long8" 8 8 64, Long16 "long16" 16 16 128;
        u64 = "ulong": Ulong2 "ulong2" 2 2 16, Ulong3 "ulong3" 3 4 32, Ulong4 "ulong4" 4 4 32,
            Ulong8 "ulong8" 8 8 64, Ulong16 "ulong16" 16 16 128;
        Half = "half": Half2 "half2" 2 2 4, Half3 "half3" 3 4 8, Half4 "half4" 4 4 8,
            Half8 "half8" 8 8 16, Half16 "half16" 16 16 32;
        f32 = "float": Float2 "float2" 2 2 8, Float3 "float3" 3 4 16, Float4 "float4" 4 4 16,
            Float8 "float8" 8 8 32, Float16 "float16" 16 16 64;
        f64 = "double": Double2 "double2" 2 2 16, Double3 "double3" 3 4 32, Double4 "double4" 4 4 32,
            Double8 "double8" 8 8 64, Double16 "double16" 16 16 128;
    }};
}
pub(crate) use with_numbers;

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

/// One row of the table, for use at run time.
struct Row {
    name: &'static str,
    numeric: Numeric,
    count: Count,
}

/// How many of a row's type the type with this identity is made of.
type Count = fn(TypeId) -> Option<usize>;

macro_rules! rows {
    ($($scalar:ty = $name:literal: $($vector:ident $c_name:literal $lanes:literal $room:literal $size:literal),*;)*) => {
        const ROWS: &[Row] = &[$(
            Row {
                name: $name,
                numeric: Numeric { scalar: $name, lanes: 1, size: size_of::<$scalar>() },
                count: lanes_of::<$scalar>,
            },
            $(Row {
                name: $c_name,
                numeric: Numeric { scalar: $name, lanes: $lanes, size: $size },
                count: |id| (id == TypeId::of::<$vector>()).then_some(1),
            },)*
        )*];
    };
}
with_numbers!(rows);

impl Numeric {
    /// Reads a built-in type's name. Any other name may be a typedef of anything.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let name = name.replace("unsigned ", "u");
        Some(ROWS.iter().find(|row| row.name == name)?.numeric)
    }

    /// Whether both are made of the same scalar, or, unless `signs` count, of integers of one width.
    pub(crate) fn has_component_of(self, other: Self, signs: bool) -> bool {
        let signed = |number: Self| number.scalar.trim_start_matches('u');
        self.scalar == other.scalar || (!signs && signed(self) == signed(other))
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => f.write_str(self.scalar),
            lanes => write!(f, "{}{lanes}", self.scalar),
        }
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
        let mut known = ROWS.iter().map(|row| (row, row.count)).chain(aliases());
        known.find_map(|(row, count)| {
            Some(Numeric {
                lanes: row.numeric.lanes * count(id)?,
                size: self.size,
                ..row.numeric
            })
        })
    }
}

/// The Rust types that stand for the same as another.
fn aliases() -> impl Iterator<Item = (&'static Row, Count)> {
    let (signed, unsigned) = match usize::BITS {
        64 => (TypeId::of::<i64>(), TypeId::of::<u64>()),
        _ => (TypeId::of::<i32>(), TypeId::of::<u32>()),
    };
    let aliases = [
        (signed, lanes_of::<isize> as Count),
        (unsigned, lanes_of::<usize>),
        #[cfg(feature = "half")]
        (TypeId::of::<Half>(), lanes_of::<half::f16>),
    ];
    let row_of = |id| ROWS.iter().find(|row| (row.count)(id).is_some());
    (aliases.into_iter()).filter_map(move |(id, count)| Some((row_of(id)?, count)))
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
