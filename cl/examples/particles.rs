//! Soft discs that fall to the middle of a box, with a uniform grid to find their neighbours. Draws them to a PNG.
//!
//! `cargo run --features algorithms,macros --example particles [COUNT [FILE]]`

#![forbid(unsafe_code)]

#[path = "support/picture.rs"]
mod picture;
mod support;

use cl::algorithms::*;
use cl::vector::Float2;
use cl::{Buffer, Context, DeviceStruct, Queue};
use support::{Outcome, check};

const PIXELS_PER_CELL: usize = 6;
const LAW: Law = Law {
    dt: 0.02,
    pull: 0.2,
    stiffness: 60.0,
};

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C)]
struct Law {
    dt: f32,
    pull: f32,
    stiffness: f32,
}

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C)]
struct Disc {
    at: Float2,
    speed: Float2,
}

#[cl::kernels("examples/kernels/particles.cl", checked, structs(Disc, Law))]
struct Particles;

fn main() -> std::process::ExitCode {
    support::run(3000, simulate)
}

/// The discs in the order of their cells, and where each cell starts.
fn sort_into_cells(
    queue: &Queue,
    discs: &Buffer<Disc>,
    side: usize,
) -> cl::Result<(Buffer<Disc>, Buffer<u32>)> {
    let cell = discs
        .iter()
        .with("side", side as u32)
        .map::<u32>("(uint)x.at.y * side + (uint)x.at.x");
    let (mut cells, mut sorted) = (cell.collect(queue)?, discs.collect(queue)?);
    cells.sort_with_values(queue, &mut sorted, Order::Ascending)?;
    let starts = cells.lower_bound(indices::<u32>(side * side + 1));
    Ok((sorted, starts.collect(queue)?))
}

fn simulate(count: usize) -> Outcome {
    let (side, steps) = (2 * count.isqrt(), 1 + count / 20);
    let context = Context::auto()?;
    let queue = Queue::new(&context)?;
    let particles = Particles::new(&context)?;

    // They start in a band across the box, which turns.
    let [x, y] = [0, 1].map(|stream| Random::new(1).stream(stream).uniform::<f32>(count));
    let place = "{ float2 at = (float2)(x - 0.5f, (y - 0.5f) * 0.4f) * 0.9f * side;
        return (Disc){at + 0.5f * side, (float2)(-at.y, at.x) * 0.3f}; }";
    let mut discs = x
        .zip(y)
        .with("side", side as f32)
        .map::<Disc>(place)
        .collect(&queue)?;

    // Only the last step waits.
    for step in 1..=steps {
        let (sorted, starts) = sort_into_cells(&queue, &discs, side)?;
        particles.advance(
            &queue,
            count,
            &sorted,
            &starts,
            side as i32,
            LAW,
            &mut discs,
        )?;
        if step == steps {
            compare(&sorted.to_vec(&queue)?, &discs.to_vec(&queue)?, side)?;
        }
    }

    let (sorted, starts) = sort_into_cells(&queue, &discs, side)?;
    let speeds = discs.iter().map::<f32>("length(x.speed)");
    let mut fastest = Buffer::zeros(&queue, 1)?;
    speeds.clone().max_into(&queue, &mut fastest)?;
    let width = side * PIXELS_PER_CELL;
    let mut pixels = Buffer::zeros(&queue, width * width)?;
    particles.draw(
        &queue,
        [width, width],
        &sorted,
        &starts,
        side as i32,
        &fastest,
        &mut pixels,
    )?;

    let mean = speeds.sum(&queue)? / count as f32;
    println!(
        "{count} discs have a mean speed of {mean:.2} after {steps} steps on {}",
        queue.device()?.name()?
    );
    picture::save("particles.png", width, &pixels.to_vec(&queue)?)
}

/// Takes the same step for some discs on the host, which looks at all the others and needs no grid.
fn compare(before: &[Disc], after: &[Disc], side: usize) -> Outcome {
    for (index, own) in before.iter().enumerate().step_by(1 + before.len() / 200) {
        for axis in 0..2 {
            let push = |other: &Disc| {
                let apart = [0, 1].map(|axis| own.at[axis] - other.at[axis]);
                apart[axis] * LAW.stiffness * (1.0 - apart[0].powi(2) - apart[1].powi(2)).max(0.0)
            };
            let force = (side as f32 / 2.0 - own.at[axis]) * LAW.pull
                + before.iter().map(push).sum::<f32>();
            let (device, host) = (after[index].speed[axis], own.speed[axis] + force * LAW.dt);
            check(
                format_args!("the speed of disc {index}"),
                device.into(),
                host.into(),
                1e-3,
            )?;
        }
    }
    Ok(())
}
