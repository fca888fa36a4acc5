//! Plain values: vectors, halves, sizes and versions.

pub(crate) mod c_type;
pub(crate) mod dims;
pub(crate) mod half;
pub(crate) mod names;
pub(crate) mod version;
