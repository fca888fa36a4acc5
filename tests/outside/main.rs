//! The crates as another project sees them: each test writes a small crate and runs cargo on it.

#[path = "../compile_fail/mod.rs"]
mod compile_fail;
mod darktable;
mod library;
mod packages;
mod plugin;
mod rebuilds;
mod refusals;
mod scratch;
