//! Typed kernels and shared structs: the macros' documentation, and what their output calls.

// The items without documentation are reachable only through the hidden module.
#![allow(missing_docs)]

mod build;
mod layout;
mod pointers;
mod reading;

pub(crate) mod public {
    pub use super::layout::DeviceStruct;
    pub use super::pointers::{InOut, InputArg, OutputArg};

    /// Makes a unit struct the program in an OpenCL C file, with a typed method for each kernel.
    /// Needs the feature `macros`.
    ///
    /// ```
    /// // kernel void saxpy(float a, global const float *x, global float *y)
    /// #[cl::kernels("examples/kernels/saxpy.cl", checked)]
    /// struct Blas;
    ///
    /// let context = cl::Context::auto()?;
    /// let queue = cl::Queue::new(&context)?;
    /// let blas = Blas::new(&context)?;
    /// let x = cl::Buffer::from_slice(&queue, &[1.0, 2.0, 3.0])?;
    /// let mut y = cl::Buffer::zeros(&queue, x.len())?;
    /// blas.saxpy(&queue, x.len(), 2.0, &x, &mut y)?;
    /// assert_eq!(y.to_vec(&queue)?, [2.0, 4.0, 6.0]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    ///
    /// Paths start at the folder of `Cargo.toml`. The file and its headers are embedded, and editing
    /// one rebuilds the crate. Compiling needs no driver.
    ///
    /// The struct is `Clone`, `Debug`, `Send` and `Sync`, and gets:
    ///
    /// | Method | |
    /// |---|---|
    /// | `new(&Context)` | builds the program; fails if the driver sees a parameter differently |
    /// | `from_builder(ProgramBuilder)` | the same, with further flags, macros, devices or a cache |
    /// | `program()` | the [`Program`](crate::Program) |
    /// | `name(&Queue, range, ..)` | [runs](crate::Kernel::run) the kernel `name`; without `checked`, it is an `unsafe` [launch](crate::Kernel::launch) |
    ///
    /// A pointer that the kernel only reads takes `&`[`BufferSlice`](crate::BufferSlice), another `global`
    /// one `&mut`, and a `local` one [`Local`](crate::Local). A struct that is declared in the file gets a Rust
    /// twin of the same name. Each parameter of a generic struct, as in `struct Ops<T, const N: usize>;`, is a
    /// macro in the file; a type has to be a [`CType`](crate::CType).
    ///
    /// | Option, after the path | Effect |
    /// |---|---|
    /// | `checked` | makes the methods safe; a kernel that cannot be checked is a compile error |
    /// | `defines(TILE = 16, real = float, FAST, "SQ(x)" = "x * x")` | defines macros |
    /// | `defines(TILE = { RUST_CONSTANT })` | defines one as the value of a Rust expression |
    /// | `generic_pointers` | makes pointers take any [`InputArg`] or [`OutputArg`], such as [`Null`](crate::Null) |
    /// | `indirect(walk)` | gives that kernel's method a last parameter, a tuple of [`Indirect`](crate::Indirect) |
    /// | `assume(cl_khr_fp64)` | reads the file as if the device or the builder defined these |
    /// | `include_dirs("kernels/include")` | adds folders to search for headers |
    /// | `language = C2_0` | picks a [`Language`](crate::Language) |
    /// | `structs(Particle)` | declares each [`DeviceStruct`](trait@crate::DeviceStruct) ahead of the file |
    /// | `types(params_t = Params)` | states the Rust type for a C type; the device checks its size |
    /// | `types(blur.weights = Float4)` | states the value or element type of one parameter, unchecked |
    ///
    pub use cl_macros::kernels;

    /// Implements [`DeviceStruct`](trait@crate::DeviceStruct) and [`Pod`](bytemuck::Pod), or refuses
    /// a struct that the device would lay out differently. Needs the feature `macros`.
    ///
    pub use cl_macros::DeviceStruct;

    /// What the macros' output calls. It can change in any release.
    #[doc(hidden)]
    pub mod __macros {
        pub use std::string::String;

        pub use crate::kernel::typed::build::{Claim, Kernels, Source};
        pub use crate::kernel::typed::layout::{Field, Layout, Member, Shape};
        pub use crate::kernel::typed::pointers::Chain;
        pub use crate::kernel::typed::reading::{KernelReading, ParameterReading, Passing};
    }
}
