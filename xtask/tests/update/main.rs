//! `regen`, `diff` and `fetch`, run as a maintainer runs them, on copies of the checkout.

mod compile;
mod copy;
mod fetch;
mod regen;
#[path = "../../../codegen/tests/generator/releases.rs"]
mod releases;
