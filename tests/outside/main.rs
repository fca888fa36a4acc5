//! The crates as another project sees them: each test writes a small crate and runs cargo on it.

mod darktable;
mod packages;
mod rebuilds;
mod refusals;
mod scratch;
