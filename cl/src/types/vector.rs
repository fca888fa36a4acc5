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

use crate::types::half::Half;
use crate::types::names::with_numbers;

/// `components`, then zeros.
const fn padded<T: Pod, const LANES: usize, const ROOM: usize>(
    components: [T; LANES],
) -> [T; ROOM] {
    let mut room = [bytemuck::zeroed(); ROOM];
    room.split_at_mut(LANES).0.copy_from_slice(&components);
    room
}

macro_rules! vectors {
    ($($scalar:ty = $scalar_name:literal: $($name:ident $c_name:literal $lanes:literal $room:literal $align:literal),*;)*) => {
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

        };
}

with_numbers!(vectors);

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
