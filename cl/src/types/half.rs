//! The 16-bit float, as storage.

use std::fmt;

use bytemuck::{Pod, Zeroable};

/// OpenCL C's `half`, as its bits.
///
/// For arithmetic use `half::f16`: with the feature `half` it converts to and from this type, and is
/// itself accepted wherever a kernel has a `half`.
#[derive(Clone, Copy, Default)]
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

/// As for other floats, NaN equals nothing, and the two zeros are equal.
impl PartialEq for Half {
    fn eq(&self, other: &Self) -> bool {
        const MAGNITUDE: u16 = 0x7fff;
        const INFINITY: u16 = 0x7c00;
        (self.0 == other.0 && self.0 & MAGNITUDE <= INFINITY) || (self.0 | other.0) & MAGNITUDE == 0
    }
}

impl fmt::Debug for Half {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Half({:#06x})", self.0)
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

#[cfg(all(test, feature = "half"))]
mod tests {
    use ::half::f16;

    use super::Half;

    #[test]
    fn equality_is_that_of_floats() {
        for a in 0..=u16::MAX {
            for b in [a, a ^ 0x8000, a ^ 1, 0] {
                let expected = f16::from_bits(a) == f16::from_bits(b);
                assert_eq!(Half(a) == Half(b), expected, "{a:#x}, {b:#x}");
            }
        }
    }
}
