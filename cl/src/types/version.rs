//! Version numbers that compare.

use std::fmt;

use cl_sys::{CL_VERSION_MINOR_BITS, CL_VERSION_PATCH_BITS, cl_version};

/// The version of OpenCL, of a language or of an extension.
///
/// ```
/// assert!(cl::Version::new(1, 2, 0) < cl::Version::new(3, 0, 0));
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "cl_version")]
pub struct Version {
    major: u32,
    minor: u32,
    patch: u32,
}

impl Version {
    pub(crate) const V1_0: Self = Self::new(1, 0, 0);
    pub(crate) const V1_1: Self = Self::new(1, 1, 0);
    pub(crate) const V1_2: Self = Self::new(1, 2, 0);
    pub(crate) const V2_0: Self = Self::new(2, 0, 0);
    pub(crate) const V2_1: Self = Self::new(2, 1, 0);
    pub(crate) const V2_2: Self = Self::new(2, 2, 0);
    pub(crate) const V3_0: Self = Self::new(3, 0, 0);
    pub(crate) const V3_1: Self = Self::new(3, 1, 0);

    /// The version `major.minor.patch`.
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self {
            major,
            minor,
            patch,
        }
    }

    /// Unpacks a `cl_version`.
    pub const fn from_raw(raw: cl_version) -> Self {
        Self::new(
            raw >> (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS),
            (raw >> CL_VERSION_PATCH_BITS) & ((1 << CL_VERSION_MINOR_BITS) - 1),
            raw & ((1 << CL_VERSION_PATCH_BITS) - 1),
        )
    }

    /// The first number.
    pub const fn major(self) -> u32 {
        self.major
    }

    /// The second number.
    pub const fn minor(self) -> u32 {
        self.minor
    }

    /// The third number, which is 0 where a driver gives only two.
    pub const fn patch(self) -> u32 {
        self.patch
    }

    /// Reads text such as `OpenCL 3.0 PoCL 7.1` or `OpenCL C 1.2`.
    ///
    /// A number that does not follow the word OpenCL may be the vendor's own, and believing it
    /// would call functions that the driver lacks.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let rest = text
            .split_once("opencl")?
            .1
            .trim_start_matches([' ', 'c', 'v', '-', '_']);
        let (major, rest) = rest.split_once('.')?;
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        Some(Self::new(
            major.parse().ok()?,
            rest[..digits].parse().ok()?,
            0,
        ))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        if self.patch != 0 {
            write!(f, ".{}", self.patch)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn only_the_number_after_the_word_opencl_counts() {
        assert_eq!(Version::parse("OpenCL 3.0 PoCL 7.1"), Some(Version::V3_0));
        assert_eq!(Version::parse("OpenCL C 1.2 "), Some(Version::V1_2));
        assert_eq!(
            Version::parse("Acme 9.4 opencl2.1(beta)"),
            Some(Version::V2_1)
        );
        assert_eq!(Version::parse("Acme 9.4"), None);
        assert_eq!(Version::parse(""), None);
    }
}
