//! OpenCL C's vector types, with its sizes and alignments.
//!
//! A vector dereferences to an array of its components, and one of up to 4 has the fields `x`, `y`, `z` and `w`.
//! One of 3 takes the room of 4. `+`, `-`, `*` and `/` take a vector or a scalar on their right, and do to each
//! component what Rust does. Vectors of halves have no arithmetic.
//!
//! ```
//! use cl::vector::Float3;
//! const UP: Float3 = Float3::new([0.0, 0.0, 1.0]);
//! assert_eq!((UP[2], UP.len(), size_of::<Float3>()), (1.0, 3, 16));
//! assert_eq!((UP + UP * 0.5).z, 1.5);
//! ```

use std::fmt;
use std::hash::{Hash, Hasher};
use std::iter::Sum;
use std::ops::{
    Add, AddAssign, Deref, DerefMut, Div, DivAssign, Mul, MulAssign, Neg, Sub, SubAssign,
};

use bytemuck::{Pod, Zeroable};

use crate::types::half::Half;
use crate::types::names::with_numbers;

/// Declares a vector's struct, and the function that makes one from all its components.
macro_rules! declare {
    ($(#[$about:meta])* $name:ident $scalar:ty, 2) => { declare!($(#[$about])* $name $scalar, 2: x y;); };
    ($(#[$about:meta])* $name:ident $scalar:ty, 3) => { declare!($(#[$about])* $name $scalar, 3: x y z; room); };
    ($(#[$about:meta])* $name:ident $scalar:ty, 4) => { declare!($(#[$about])* $name $scalar, 4: x y z w;); };
    ($(#[$about:meta])* $name:ident $scalar:ty, $lanes:tt) => {
        $(#[$about])*
        pub struct $name([$scalar; $lanes]);

        impl $name {
            /// The vector with these components.
            #[inline]
            pub const fn new(components: [$scalar; $lanes]) -> Self {
                Self(components)
            }
        }
    };
    ($(#[$about:meta])* $name:ident $scalar:ty, $lanes:tt: $($field:ident)*; $($room:ident)?) => {
        $(#[$about])*
        #[allow(missing_docs)]
        pub struct $name {
            $(pub $field: $scalar,)*
            $($room: $scalar,)?
        }

        impl $name {
            /// The vector with these components.
            #[inline]
            pub const fn new(components: [$scalar; $lanes]) -> Self {
                let [$($field),*] = components;
                Self { $($field,)* $($room: bytemuck::zeroed())? }
            }
        }
    };
}

macro_rules! vectors {
    ($($scalar:ty = $scalar_name:literal: $($name:ident $c_name:literal $lanes:tt $room:literal $align:literal),*;)*) => {
        $($(
            declare! {
            #[doc = concat!("OpenCL C's `", $c_name, "`.")]
            #[derive(Clone, Copy)]
            #[doc(alias = $c_name)]
            #[repr(C, align($align))]
            $name $scalar, $lanes
            }

            const _: () = assert!(size_of::<$name>() == size_of::<[$scalar; $room]>() && size_of::<$name>() == $align);
            // SAFETY: it is plain numbers in the order of C, and the assertion rules out padding.
            unsafe impl Zeroable for $name {}
            // SAFETY: as for `Zeroable`.
            unsafe impl Pod for $name {}

            impl Default for $name {
                #[inline]
                fn default() -> Self {
                    Self::zeroed()
                }
            }
            impl From<[$scalar; $lanes]> for $name {
                #[inline]
                fn from(components: [$scalar; $lanes]) -> Self {
                    Self::new(components)
                }
            }
            /// Sets every component.
            impl From<$scalar> for $name {
                #[inline]
                fn from(value: $scalar) -> Self {
                    Self::new([value; $lanes])
                }
            }
            impl From<$name> for [$scalar; $lanes] {
                #[inline]
                fn from(vector: $name) -> Self {
                    *vector
                }
            }
            impl Deref for $name {
                type Target = [$scalar; $lanes];
                #[inline]
                fn deref(&self) -> &Self::Target {
                    // SAFETY: there are no more lanes than there is room.
                    unsafe { &*std::ptr::from_ref(self).cast() }
                }
            }
            impl DerefMut for $name {
                #[inline]
                fn deref_mut(&mut self) -> &mut Self::Target {
                    // SAFETY: there are no more lanes than there is room.
                    unsafe { &mut *std::ptr::from_mut(self).cast() }
                }
            }
            impl PartialEq for $name {
                #[inline]
                fn eq(&self, other: &Self) -> bool {
                    **self == **other
                }
            }
            impl fmt::Debug for $name {
                #[inline]
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    fmt::Debug::fmt(&self[..], f)
                }
            }
        )*)*

        };
}

with_numbers!(vectors);

macro_rules! operators {
    ($scalar:ty: $($name:ident)*) => {$(
        operators!(@each $name, $scalar: Add add AddAssign add_assign, Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign, Div div DivAssign div_assign);
        impl Mul<$name> for $scalar {
            type Output = $name;
            #[inline]
            fn mul(self, vector: $name) -> $name {
                vector * self
            }
        }
        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(vectors: I) -> Self {
                vectors.fold(Self::default(), Add::add)
            }
        }
    )*};
    (@each $name:ident, $scalar:ty: $($trait:ident $method:ident $assign:ident $assign_method:ident),*) => {$(
        impl<R: Into<Self>> $trait<R> for $name {
            type Output = Self;
            #[inline]
            fn $method(self, other: R) -> Self {
                let other: Self = other.into();
                Self::new(std::array::from_fn(|lane| self[lane].$method(other[lane])))
            }
        }
        impl<R: Into<Self>> $assign<R> for $name {
            #[inline]
            fn $assign_method(&mut self, other: R) {
                *self = self.$method(other);
            }
        }
    )*};
}

macro_rules! signed {
    ($($scalar:ty: $($name:ident)*;)*) => {$(
        operators!($scalar: $($name)*);
        $(impl Neg for $name {
            type Output = Self;
            #[inline]
            fn neg(self) -> Self {
                Self::new((*self).map(Neg::neg))
            }
        })*
    )*};
}

operators!(u8: Uchar2 Uchar3 Uchar4 Uchar8 Uchar16);
operators!(u16: Ushort2 Ushort3 Ushort4 Ushort8 Ushort16);
operators!(u32: Uint2 Uint3 Uint4 Uint8 Uint16);
operators!(u64: Ulong2 Ulong3 Ulong4 Ulong8 Ulong16);
signed! {
    i8: Char2 Char3 Char4 Char8 Char16;
    i16: Short2 Short3 Short4 Short8 Short16;
    i32: Int2 Int3 Int4 Int8 Int16;
    i64: Long2 Long3 Long4 Long8 Long16;
    f32: Float2 Float3 Float4 Float8 Float16;
    f64: Double2 Double3 Double4 Double8 Double16;
}

macro_rules! integers {
    ($($name:ident)*) => {$(
        impl Eq for $name {}
        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                (**self).hash(state);
            }
        }
    )*};
}

integers! {
    Char2 Char3 Char4 Char8 Char16 Uchar2 Uchar3 Uchar4 Uchar8 Uchar16
    Short2 Short3 Short4 Short8 Short16 Ushort2 Ushort3 Ushort4 Ushort8 Ushort16
    Int2 Int3 Int4 Int8 Int16 Uint2 Uint3 Uint4 Uint8 Uint16
    Long2 Long3 Long4 Long8 Long16 Ulong2 Ulong3 Ulong4 Ulong8 Ulong16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_is_by_component_and_leaves_the_room_alone() {
        let mut v = Int3::new([2, 4, 6]) / Int3::new([1, 2, -3]) + 1;
        v.y -= 10;
        v *= 2;
        assert_eq!(bytemuck::cast::<_, [i32; 4]>(-v), [-6, 14, 2, 0]);
        assert_eq!((v.x, v[1], v.z), (6, -14, -2));
        let sum: Float8 = [Float8::from(1.0), 0.5 * Float8::from(3.0)]
            .into_iter()
            .sum();
        assert_eq!(*(sum - 0.5), [2.0; 8]);
    }

    #[test]
    fn the_room_after_three_components_is_zero_and_does_not_count() {
        let clean = Int3::new([1, 2, 3]);
        assert_eq!(bytemuck::cast::<_, [i32; 4]>(clean), [1, 2, 3, 0]);
        let set = std::collections::HashSet::from([clean, bytemuck::cast([1, 2, 3, 9])]);
        assert_eq!(set.len(), 1);
    }
}
