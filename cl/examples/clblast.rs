//! Calls the C library CLBlast on this crate's buffers, between two launches of its own kernel.
//!
//! `cargo run --features macros --example clblast [SIDE]`

mod support;

use std::ffi::c_int;
use std::ptr::null_mut;

use cl::sys::{cl_command_queue, cl_event, cl_mem};
use cl::{Buffer, Context, Queue};
use libloading::Library;
use support::{Outcome, check};

#[cl::kernels("examples/kernels/saxpy.cl", checked)]
struct Blas;

/// `CLBlastSgemv`: y = alpha A x + beta y. Each buffer comes with an offset and a stride.
#[rustfmt::skip]
type Sgemv = unsafe extern "C" fn(
    layout: c_int, transpose: c_int, rows: usize, columns: usize,
    alpha: f32, a: cl_mem, usize, usize, x: cl_mem, usize, usize,
    beta: f32, y: cl_mem, usize, usize,
    queue: *mut cl_command_queue, event: *mut cl_event,
) -> c_int;
const ROW_MAJOR: c_int = 101;
const NOT_TRANSPOSED: c_int = 111;

fn main() -> std::process::ExitCode {
    support::run(500, multiply)
}

fn multiply(n: usize) -> Outcome {
    // The driver is loaded first, as it may need a newer C++ library than CLBlast brings in.
    let context = Context::auto()?;
    let names = ["libclblast.so.1", "libclblast.1.dylib", "clblast.dll"];
    // SAFETY: CLBlast's initialisers are harmless.
    let Some(library) = names
        .into_iter()
        .find_map(|name| unsafe { Library::new(name) }.ok())
    else {
        eprintln!("SKIPPED clblast: the library is not installed; Debian's package is libclblast1");
        return Ok(());
    };
    // SAFETY: this is the function's type in clblast_c.h.
    let sgemv = unsafe { *library.get::<Sgemv>("CLBlastSgemv")? };
    // SAFETY: as above.
    let clear_cache = unsafe { *library.get::<extern "C" fn() -> c_int>("CLBlastClearCache")? };

    let queue = Queue::new(&context)?;
    let blas = Blas::new(&context)?;
    let entry = |index: usize| (index % 7) as f32 - 2.0;
    let a = Buffer::from_iter(&queue, (0..n * n).map(entry))?;
    let counting = Buffer::from_iter(&queue, (0..n).map(|i| (i % 10) as f32))?;
    let mut x = Buffer::zeros(&queue, n)?;
    let mut y = Buffer::zeros(&queue, n)?;

    blas.saxpy(&queue, n, 2.0, &counting, &mut x)?;
    let (raw_a, raw_x, raw_y) = (a.as_raw(), x.as_raw(), y.as_raw());
    // Naming the buffers puts the library's commands in order with those on any other queue.
    let status = queue.external((&a, &x, &mut y), |mut raw| {
        // SAFETY: the handles are live, `a` is n x n, and both vectors have n elements.
        unsafe {
            sgemv(
                ROW_MAJOR,
                NOT_TRANSPOSED,
                n,
                n,
                1.0,
                raw_a,
                0,
                n,
                raw_x,
                0,
                1,
                0.0,
                raw_y,
                0,
                1,
                &mut raw,
                null_mut(),
            )
        }
    })?;
    // Its cached programs would otherwise be released at exit, when the driver may be gone.
    queue.finish()?;
    clear_cache();
    if status != 0 {
        return Err(format!("CLBlastSgemv returned {}", cl::ErrorCode(status)).into());
    }
    blas.saxpy(&queue, n, -1.0, &x, &mut y)?;

    let host_x = |i: usize| 2.0 * (i % 10) as f32;
    for (row, value) in y.to_vec(&queue)?.into_iter().enumerate() {
        let product: f32 = (0..n).map(|i| entry(row * n + i) * host_x(i)).sum();
        check(
            format_args!("row {row}"),
            value.into(),
            (product - host_x(row)).into(),
            0.0,
        )?;
    }
    println!(
        "CLBlast multiplied a {n} x {n} matrix by a vector on {}",
        queue.device()?.name()?
    );
    Ok(())
}
