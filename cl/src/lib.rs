//! Safe, complete and fast OpenCL.
//!
//! ```
//! use cl::{Buffer, Context, Program, Queue};
//!
//! const SOURCE: &str = "kernel void saxpy(float a, global const float *x, global float *y) {
//!     size_t i = get_global_id(0);
//!     y[i] += a * x[i];
//! }";
//!
//! fn main() -> cl::Result<()> {
//!     let context = Context::auto()?;
//!     let queue = Queue::new(&context)?;
//!     let saxpy = Program::from_source(&context, SOURCE)?.kernel("saxpy")?;
//!     let x = Buffer::from_slice(&queue, &[1.0f32, 2.0, 3.0])?;
//!     let mut y = Buffer::<f32>::zeros(&queue, x.len())?;
//!     saxpy.run(&queue, x.len(), (2.0f32, &x, &mut y))?;
//!     assert_eq!(y.to_vec(&queue)?, [2.0, 4.0, 6.0]);
//!     Ok(())
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | choose a device | [`Device::auto`], [`DeviceFilter`], [`Context`] |
//! | build and run code | [`Program`], [`Kernel::run`], [`Arg`], [`KernelFault`], [`Proof`]; unchecked, [`Kernel::launch`] |
//! | hold data | [`Buffer`] and its commands on [`BufferSlice`], [`Svm`], [`Usm`], [`Pinned`], [`BufferPool`] |
//! | work on pixels | [`Image`], [`ImageFormat`], [`Sampler`] |
//! | connect kernels, or run Rust among them | [`Pipe`], [`DeviceQueue`], [`Queue::launch_native`] |
//! | order and time work | [`Queue`], [`Event`], [`Transfer`], [`CommandBuffer`], [`Timeline`] |
//! | reach C libraries | [`sys`], [`Queue::external`] |
//!
//! Searching these pages for a C name, such as `clEnqueueFillBuffer`, finds its wrapper.
//!
//! | Cargo feature | Adds |
//! |---|---|
//! | `checked`, on by default | [`Kernel::run`], which needs no `unsafe` |
//! | `algorithms` | sums, scans, filters, sorts and more, in `cl::algorithms` |
//! | `sharing` | memory and semaphores that are shared with Vulkan, OpenGL or Direct3D 11: `Shared`, `Semaphore`, `Graphics` |
//! | `macros` | `#[kernels]`, which types a file's kernels at compile time, and `#[derive(DeviceStruct)]` |
//! | `half` | `half::f16` for OpenCL C's `half` |
//! | `num-complex` | `Complex<f32>` and `Complex<f64>` for `float2` and `double2` |
//! | `ndarray` | `Buffer::from_array` and `to_array` |
//! | `beta` | experimental extensions, whose names may change or go in any release |
//!
//! | Variable | Effect |
//! |---|---|
//! | `CL_CHECK` | `1` sends every [`Kernel::launch`] through the checks of [`Kernel::run`] |
//! | `CL_DEVICE` | the device that [`Device::auto`] takes |
//! | `CL_LIBRARY` | a library to load in place of the system's |
//! | `CL_QUIRKS` | `+name,-name` switches work-arounds for a driver's defects on and off |
//! | `CL_TIMELINE` | a file to record a [`Timeline`] to |
//! | `CL_TUNING` | which kernels the algorithms use, and their sizes |

// The layers, each of which imports only from those before it: see `docs/architecture.md`.
mod base;

mod types;
// Declared here so that `cl::vector` is the path that messages print.
#[path = "types/vector.rs"]
pub mod vector;

mod ffi;

mod device;

mod sched;

mod runtime;

mod memory;

mod program;

mod kernel;

mod ext;

#[cfg(feature = "algorithms")]
pub mod algorithms;

mod generated;
// What generated code imports, so that the generator need not know the layers.
use self::base::error;
use self::device::query;

/// Makes the code in the manual part of the tests.
#[cfg(all(doctest, feature = "macros"))]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;
    #[cfg(feature = "algorithms")]
    #[doc = include_str!("../../docs/algorithms.md")]
    struct Algorithms;
    #[doc = include_str!("../../docs/debugging.md")]
    struct Debugging;
    #[doc = include_str!("../../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../../docs/moving.md")]
    struct Moving;
    #[doc = include_str!("../../docs/programs.md")]
    struct Programs;
    #[cfg(feature = "sharing")]
    #[doc = include_str!("../../docs/sharing.md")]
    struct Sharing;
    #[doc = include_str!("../../docs/typed-kernels.md")]
    struct TypedKernels;
}

pub use bytemuck;
pub use cl_sys as sys;
pub use cl_sys::ErrorCode;

pub use self::base::error::{Error, ErrorKind, Rejected, Result};
pub use self::device::query::ImageFormat;
pub use self::device::{Device, DeviceFilter, Platform};
pub use self::ext::command_buffer::CommandBuffer;
#[cfg(feature = "sharing")]
pub use self::ext::sharing::{Graphics, MemoryHandle, OsHandle, Semaphore, Shared};
pub use self::generated::{enums, flags};
// By name, so that the compiler tells a user without the feature which one is missing.
#[cfg(feature = "checked")]
pub use self::kernel::checked::{Check, CheckReason, KernelFault, KernelFaultKind, Proof};
#[cfg(feature = "macros")]
#[doc(hidden)]
pub use self::kernel::typed::public::__macros;
#[cfg(feature = "macros")]
pub use self::kernel::typed::public::{DeviceStruct, InOut, InputArg, OutputArg, kernels};
pub use self::kernel::{
    Arg, ArgList, Args, DeviceQueue, DeviceQueueBuilder, Indirect, Kernel, Local, NativeArgs,
    NdRange, Null, Reinterpret,
};
pub use self::memory::MemObject;
pub use self::memory::buffer::{
    Buffer, BufferBuilder, BufferPool, BufferSlice, Grid, HostMemory, HostMemoryMut, Mapping,
    MappingMut, Pinned, Transfer, UninitBuffer, View, ViewMut,
};
pub use self::memory::image::{Image, ImageBuilder, ImageMapping, ImageMappingMut, ImageShape};
pub use self::memory::pipe::Pipe;
pub use self::memory::sampler::{Sampler, SamplerBuilder};
pub use self::memory::svm::{Svm, SvmKind};
pub use self::memory::usm::{Usm, UsmKind};
pub use self::program::public::{
    BuildFlag, BuildLog, Diagnostic, Language, MacroValue, Parameter, Program, ProgramBinary,
    ProgramBuilder, ProgramCache, ProgramLinker, Severity, Signature, SpecConstant,
};
pub use self::runtime::{
    Context, ContextBuilder, Event, Partition, Priority, Queue, QueueBuilder, Timeline, Timing,
    UserEvent,
};
pub use self::types::c_type::CType;
pub use self::types::dims::Dims;
pub use self::types::half::Half;
pub use self::types::version::Version;

/// The info queries of every object, and the types of their answers.
pub mod info {
    pub use crate::device::query::public::*;
}
