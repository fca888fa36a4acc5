//! Typed kernels and shared structs.

mod calls;
mod generic;
mod mismatches;
mod objects;
mod structs;
mod twins;
