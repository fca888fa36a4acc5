//! Multiplies two matrices in tiles, and takes the rate from the device's own clock.
//!
//! `cargo run --features macros --example matmul [SIDE]`

#![forbid(unsafe_code)]

mod support;

use std::time::Duration;

use cl::{Buffer, Context, NdRange, Program, Queue};
use support::{Outcome, check};

#[cl::kernels("examples/kernels/matmul.cl", checked, assume(TILE = 16))]
struct Matrices;

fn main() -> std::process::ExitCode {
    support::run(512, multiply)
}

fn multiply(side: usize) -> Outcome {
    let n = side.next_multiple_of(8);
    // Small whole numbers keep every sum exact, in whatever order it is taken.
    let matrix = |period: usize| Vec::from_iter((0..n * n).map(|i| (i % period) as f32 - 5.0));
    let (host_a, host_b) = (matrix(11), matrix(13));

    let context = Context::auto()?;
    let queue = Queue::builder(&context).profiling(true).build()?;
    let device = queue.device()?;
    let tile: usize = if device.max_work_group_size()? >= 256 {
        16
    } else {
        4
    };
    let matrices = Matrices::from_builder(Program::builder(&context).define("TILE", tile))?;
    let a = Buffer::from_slice(&queue, &host_a)?;
    let b = Buffer::from_slice(&queue, &host_b)?;
    let mut c = Buffer::<f32>::zeros(&queue, n * n)?;

    let range =
        NdRange::new([n / 8, n].map(|size| size.next_multiple_of(tile))).local([tile, tile]);
    let mut best = Duration::MAX;
    for _ in 0..3 {
        let event = queue.event_for(|queue| {
            matrices.multiply(
                queue,
                range,
                n as i32,
                &a,
                &b.view_as()?,
                &mut c.view_as_mut()?,
            )
        })?;
        best = best.min(event.timing()?.duration());
    }

    let product = c.to_vec(&queue)?;
    for (row, column) in (0..n).flat_map(|i| [(i, i), (i, (i * 7 + 3) % n)]) {
        let expected: f32 = (0..n)
            .map(|k| host_a[row * n + k] * host_b[k * n + column])
            .sum();
        check(
            format_args!("element ({row}, {column})"),
            product[row * n + column].into(),
            expected.into(),
            0.0,
        )?;
    }
    let rate = 2.0 * (n as f64).powi(3) / best.as_secs_f64() / 1e9;
    println!(
        "{n} x {n} in {best:.2?}, best of 3: {rate:.1} GFLOP/s on {}",
        device.name()?
    );
    Ok(())
}
