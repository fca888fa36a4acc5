//! The 16-bit float, as storage.

use bytemuck::{Pod, Zeroable};

/// OpenCL C's `half`, as its bits.
///
/// For arithmetic use `half::f16`: with the feature `half` it converts to and from this type, and is
/// itself accepted wherever a kernel has a `half`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[doc(alias = "cl_half")]
#[repr(transparent)]
pub struct Half(u16);

// SAFETY: it is a transparent `u16`.
unsafe impl Zeroable for Half {}
// SAFETY: it is a transparent `u16`.
unsafe impl Pod for Half {}

impl Half {
    /// The number with these IEEE 754 binary16 bits.
    pub const fn from_bits(bits: u16) -> Self {
        Self(bits)
    }

    /// Its IEEE 754 binary16 bits.
    pub const fn to_bits(self) -> u16 {
        self.0
    }
}

#[cfg(feature = "half")]
impl From<::half::f16> for Half {
    fn from(value: ::half::f16) -> Self {
        Self(value.to_bits())
    }
}

#[cfg(feature = "half")]
impl From<Half> for ::half::f16 {
    fn from(value: Half) -> Self {
        Self::from_bits(value.0)
    }
}
