//! OpenCL C's vector types, with its sizes and alignments.
//!
//! A vector dereferences to an array of its components. One of 3 takes the room of 4.
//!
//! ```
//! use cl::vector::Float3;
//! const UP: Float3 = Float3::new([0.0, 0.0, 1.0]);
//! assert_eq!((UP[2], UP.len(), size_of::<Float3>()), (1.0, 3, 16));
//! ```

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::half::Half;

/// `components`, then zeros.
const fn padded<T: Pod, const LANES: usize, const ROOM: usize>(
    components: [T; LANES],
) -> [T; ROOM] {
    let mut room = [bytemuck::zeroed(); ROOM];
    room.split_at_mut(LANES).0.copy_from_slice(&components);
    room
}

macro_rules! vectors {
    ($($scalar:ty: $($name:ident $c_name:literal $lanes:literal $room:literal $align:literal),*;)*) => {
        $($(
            #[doc = concat!("OpenCL C's `", $c_name, "`.")]
            #[derive(Clone, Copy)]
            #[doc(alias = $c_name)]
            #[repr(C, align($align))]
            pub struct $name([$scalar; $room]);

            const _: () = assert!(size_of::<$name>() == size_of::<[$scalar; $room]>() && size_of::<$name>() == $align);
            // SAFETY: it is an array of plain numbers, and the assertion rules out padding.
            unsafe impl Zeroable for $name {}
            // SAFETY: as for `Zeroable`.
            unsafe impl Pod for $name {}

            impl $name {
                /// The vector with these components.
                #[inline]
                pub const fn new(components: [$scalar; $lanes]) -> Self {
                    Self(padded(components))
                }
            }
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
                    unsafe { &*self.0.as_ptr().cast() }
                }
            }
            impl DerefMut for $name {
                #[inline]
                fn deref_mut(&mut self) -> &mut Self::Target {
                    // SAFETY: there are no more lanes than there is room.
                    unsafe { &mut *self.0.as_mut_ptr().cast() }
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

        /// Each vector's identity and its name in OpenCL C.
        pub(crate) const ALL: &[(fn() -> std::any::TypeId, &str)] = &[$($((std::any::TypeId::of::<$name>, $c_name),)*)*];
    };
}

#[rustfmt::skip]
vectors! {
    i8: Char2 "char2" 2 2 2, Char3 "char3" 3 4 4, Char4 "char4" 4 4 4,
        Char8 "char8" 8 8 8, Char16 "char16" 16 16 16;
    u8: Uchar2 "uchar2" 2 2 2, Uchar3 "uchar3" 3 4 4, Uchar4 "uchar4" 4 4 4,
        Uchar8 "uchar8" 8 8 8, Uchar16 "uchar16" 16 16 16;
    i16: Short2 "short2" 2 2 4, Short3 "short3" 3 4 8, Short4 "short4" 4 4 8,
        Short8 "short8" 8 8 16, Short16 "short16" 16 16 32;
    u16: Ushort2 "ushort2" 2 2 4, Ushort3 "ushort3" 3 4 8, Ushort4 "ushort4" 4 4 8,
        Ushort8 "ushort8" 8 8 16, Ushort16 "ushort16" 16 16 32;
    i32: Int2 "int2" 2 2 8, Int3 "int3" 3 4 16, Int4 "int4" 4 4 16,
        Int8 "int8" 8 8 32, Int16 "int16" 16 16 64;
    u32: Uint2 "uint2" 2 2 8, Uint3 "uint3" 3 4 16, Uint4 "uint4" 4 4 16,
        Uint8 "uint8" 8 8 32, Uint16 "uint16" 16 16 64;
    i64: Long2 "long2" 2 2 16, Long3 "long3" 3 4 32, Long4 "long4" 4 4 32,
        Long8 "long8" 8 8 64, Long16 "long16" 16 16 128;
    u64: Ulong2 "ulong2" 2 2 16, Ulong3 "ulong3" 3 4 32, Ulong4 "ulong4" 4 4 32,
        Ulong8 "ulong8" 8 8 64, Ulong16 "ulong16" 16 16 128;
    Half: Half2 "half2" 2 2 4, Half3 "half3" 3 4 8, Half4 "half4" 4 4 8,
        Half8 "half8" 8 8 16, Half16 "half16" 16 16 32;
    f32: Float2 "float2" 2 2 8, Float3 "float3" 3 4 16, Float4 "float4" 4 4 16,
        Float8 "float8" 8 8 32, Float16 "float16" 16 16 64;
    f64: Double2 "double2" 2 2 16, Double3 "double3" 3 4 32, Double4 "double4" 4 4 32,
        Double8 "double8" 8 8 64, Double16 "double16" 16 16 128;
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
    fn the_room_after_three_components_is_zero_and_does_not_count() {
        let clean = Int3::new([1, 2, 3]);
        assert_eq!(bytemuck::cast::<_, [i32; 4]>(clean), [1, 2, 3, 0]);
        let set = std::collections::HashSet::from([clean, bytemuck::cast([1, 2, 3, 9])]);
        assert_eq!(set.len(), 1);
    }
}
