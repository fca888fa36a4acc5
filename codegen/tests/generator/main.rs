//! The generator, tested on small registries written here and on real ones where they are at hand.

mod broken;
mod coverage;
mod fuzz;
mod keeping;
mod odd;
mod output;
mod private;
mod real;
mod releases;
mod saved;
mod scale;
mod support;
mod typos;
mod updates;
