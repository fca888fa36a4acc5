//! What is built on all the rest.

pub(crate) mod command_buffer;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "sharing")]
pub(crate) mod sharing;
