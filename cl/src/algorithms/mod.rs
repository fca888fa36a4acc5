//! Parallel algorithms on buffers, SVM and views. Needs the feature `algorithms`.
//!
//! ```
//! use cl::algorithms::*;
//!
//! # let queue = cl::Queue::new(&cl::Context::auto()?)?;
//! let mut x = cl::Buffer::from_slice(&queue, &[3u32, 1, 2])?;
//! assert_eq!(x.sum(&queue)?, 6);
//! assert_eq!(x.filter(&queue, "x & 1")?.to_vec(&queue)?, [3, 1]);
//! x.sort(&queue)?;
//! assert_eq!(x.prefix_sum(&queue)?.to_vec(&queue)?, [1, 3, 6]);
//!
//! // One pass, and no temporary.
//! assert_eq!(x.zip(&x).map::<u32>("x * y").sum(&queue)?, 14);
//! # Ok::<(), cl::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | describe items, lazily | [`Iter`], [`indices`], [`Random`], [`with`] |
//! | reduce, scan, filter, count or store them | [`Sequence`] |
//! | sort, change, search or index a buffer | [`SliceExt`] |
//!
//! An expression is OpenCL C, and is checked as a kernel is in [`Kernel::run`](crate::Kernel::run). The manual is
//! `docs/algorithms.md`.

// From the bottom up: what is to be computed, how it becomes a program, each family of kernels, and the entry points.
mod element;

mod expression;

mod code;

mod tuning;

mod program;

mod job;

mod iter;

mod histogram;
mod map;
mod merge;
mod radix;
mod random;
mod reduce;
mod scan;
mod search;
mod select;
mod walk;

mod sequence;
mod slice;

pub use self::element::{Arithmetic, Float, IndexType, Number};
pub use self::iter::{Capture, Iter, indices, with};
pub use self::job::{free_scratch, scratch_bytes};
pub use self::radix::Order;
pub use self::random::Random;
pub use self::sequence::Sequence;
pub use self::slice::SliceExt;
