//! Turns the Khronos OpenCL registry into the generated parts of `cl-sys` and `cl`.
//!
//! ```text
//! cl.xml --parse--> Facts --update--> Layers --resolve--> Model --emit--> files
//!                              ^       |  ^       ^
//!                              |       v  |       |
//!                    the last release  api.lock  Rules (registry/*.toml)
//! ```
//!
//! This library returns files and writes nothing; `cargo xtask regen` puts them in place.

pub mod c;
pub mod diff;
pub mod emit;
mod error;
mod fact_lines;
pub mod facts;
pub mod layers;
pub mod limits;
pub mod lock;
pub mod model;
pub mod parse;
pub mod resolve;
pub mod rules;
pub mod surface;
pub mod text;
pub mod update;

use std::path::Path;

pub use error::{Error, Line, Result, Todos};
pub use model::Model;
pub use rules::Rules;

/// Where the lock is, from the root of the checkout.
pub const LOCK: &str = "registry/api.lock";

/// The model that the committed code was generated from, for the checkout at `root`.
pub fn locked_model(root: &Path) -> Result<Model> {
    let layers = lock::read(LOCK, &text::read_bytes(&root.join(LOCK))?)?;
    let rules = Rules::load(&root.join("registry"))?;
    resolve::resolve(&layers, &rules, &mut Todos::new())
}
