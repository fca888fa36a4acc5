//! An enum for each `clGet*Info` function, listing what it can be asked.
//!
//! ```
//! use cl_sys::info::DeviceInfo;
//!
//! let query = DeviceInfo::MaxComputeUnits;
//! assert_eq!(query.name(), "CL_DEVICE_MAX_COMPUTE_UNITS");
//! assert_eq!(query.raw(), cl_sys::CL_DEVICE_MAX_COMPUTE_UNITS);
//! assert_eq!(query.result_type(), Some("cl_uint"));
//! assert_eq!(query.since(), Some((1, 0)));
//! assert!(DeviceInfo::ALL.contains(&query));
//! ```

use crate::cl_uint;
pub use crate::generated::info::*;

/// What every family of queries can do, for code that works on any of them.
///
/// Each enum has the same methods of its own, so this trait need not be in scope.
pub trait Query: Copy + sealed::Sealed + 'static {
    /// The C name of the function that answers.
    const COMMAND: &'static str;
    /// Every query of the family.
    const ALL: &'static [Self];

    /// The C name.
    fn name(self) -> &'static str;
    /// The value to pass as `param_name`.
    fn raw(self) -> cl_uint;
    /// The C type of the answer, if it is known.
    fn result_type(self) -> Option<&'static str>;
    /// The first core version that has the query.
    fn since(self) -> Option<(u32, u32)>;
    /// The extensions that bring the query.
    fn extensions(self) -> &'static [&'static str];
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// What is known of one query. An empty type is unknown, and version 0.0 is none.
pub(crate) struct Row {
    pub name: &'static str,
    pub raw: cl_uint,
    pub result_type: &'static str,
    pub since: (u32, u32),
    pub extensions: &'static [&'static str],
}

pub(crate) const fn row(
    name: &'static str,
    raw: cl_uint,
    result_type: &'static str,
    since: (u32, u32),
    extensions: &'static [&'static str],
) -> Row {
    Row {
        name,
        raw,
        result_type,
        since,
        extensions,
    }
}

/// Gives an enum its methods, from a table that has a [`Row`] for each variant in order.
macro_rules! family {
    ($family:ident, $command:literal, $rows:ident) => {
        impl $family {
            /// The C name.
            #[inline]
            pub const fn name(self) -> &'static str {
                $rows[self as usize].name
            }

            /// The value to pass as `param_name`.
            #[inline]
            pub const fn raw(self) -> crate::cl_uint {
                $rows[self as usize].raw
            }

            /// The C type of the answer, such as `cl_uint` or `size_t[]`, if it is known.
            #[inline]
            pub const fn result_type(self) -> Option<&'static str> {
                let name = $rows[self as usize].result_type;
                if name.is_empty() { None } else { Some(name) }
            }

            /// The first core version that has the query, as major and minor.
            #[inline]
            pub const fn since(self) -> Option<(u32, u32)> {
                match $rows[self as usize].since {
                    (0, 0) => None,
                    version => Some(version),
                }
            }

            /// The extensions that bring the query.
            #[inline]
            pub const fn extensions(self) -> &'static [&'static str] {
                $rows[self as usize].extensions
            }
        }

        impl crate::info::sealed::Sealed for $family {}

        impl crate::info::Query for $family {
            const COMMAND: &'static str = $command;
            const ALL: &'static [Self] = Self::ALL;

            #[inline]
            fn name(self) -> &'static str {
                self.name()
            }
            #[inline]
            fn raw(self) -> crate::cl_uint {
                self.raw()
            }
            #[inline]
            fn result_type(self) -> Option<&'static str> {
                self.result_type()
            }
            #[inline]
            fn since(self) -> Option<(u32, u32)> {
                self.since()
            }
            #[inline]
            fn extensions(self) -> &'static [&'static str] {
                self.extensions()
            }
        }

        impl core::fmt::Display for $family {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }

        impl core::fmt::Debug for $family {
            #[inline]
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use family;
