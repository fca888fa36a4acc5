//! Raw bindings to all of OpenCL: every version and extension in the Khronos registry.
//!
//! Constants and types have their C names. Nothing is linked: [`load`] finds the library when the
//! program runs and gives its core functions as an [`Api`], and [`Extensions::load`] gives one
//! platform's extension functions.
//!
//! ```no_run
//! use std::ptr::null_mut;
//!
//! let api = cl_sys::load()?;
//! let mut count = 0;
//! // SAFETY: no list is asked for, and `count` is writable.
//! let code = unsafe { api.clGetPlatformIDs(0, null_mut(), &mut count)? };
//! println!("{}: {count} platforms", cl_sys::ErrorCode(code));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error_code;
mod extensions;
mod generated;
pub mod info;
mod loader;
#[cfg(test)]
mod tests;

pub use error_code::ErrorCode;
pub use extensions::extension_revision;
pub use generated::commands::{Api, Extensions};
pub use generated::constants::*;
pub use generated::pfn;
pub use generated::types::*;
pub use loader::{LoadError, MissingSymbol, load, load_from};
