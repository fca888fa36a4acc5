//! Typed kernels and shared structs.

mod calls;
mod mismatches;
mod objects;
mod structs;
