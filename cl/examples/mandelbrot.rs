//! Renders the Mandelbrot set to a PNG, with a struct that the host and the kernel share.
//!
//! `cargo run --features macros --example mandelbrot [WIDTH [FILE]]`

#![forbid(unsafe_code)]

#[path = "support/picture.rs"]
mod picture;
mod support;

use cl::vector::Float2;
use cl::{Buffer, Context, DeviceStruct, Queue};
use support::{Outcome, check};

#[derive(Clone, Copy, DeviceStruct)]
#[repr(C)]
struct View {
    /// The point at the first pixel.
    corner: Float2,
    /// The distance between pixels.
    pitch: f32,
    /// The most steps to take.
    limit: i32,
}

#[cl::kernels("examples/kernels/mandelbrot.cl", checked, structs(View))]
struct Mandelbrot;

fn main() -> std::process::ExitCode {
    support::run(960, render)
}

fn render(width: usize) -> Outcome {
    let height = (width * 3).div_ceil(4);
    let view = View {
        corner: [-2.3, -1.2].into(),
        pitch: 3.2 / width as f32,
        limit: 250,
    };

    let context = Context::auto()?;
    let queue = Queue::new(&context)?;
    let mandelbrot = Mandelbrot::new(&context)?;
    let shared = Buffer::from_slice(&queue, &[view])?;
    let mut pixels = Buffer::zeros(&queue, width * height)?;
    let mut counts = Buffer::zeros(&queue, width * height)?;
    mandelbrot.render(&queue, [width, height], &shared, &mut pixels, &mut counts)?;

    // Near the set's edge a rounding decides the count, so only quick escapes are compared,
    // and the disc around -1, which lies inside the set.
    for (index, count) in counts.to_vec(&queue)?.into_iter().enumerate().step_by(37) {
        let x = view.corner[0] + view.pitch * (index % width) as f32;
        let y = view.corner[1] + view.pitch * (index / width) as f32;
        let inside = ((x + 1.0).hypot(y) < 0.24).then_some(view.limit);
        if let Some(expected) = quick_escape(x, y).or(inside) {
            check(
                format_args!("the count at ({x}, {y})"),
                count.into(),
                expected.into(),
                1.0,
            )?;
        }
    }

    println!("rendered on {}", queue.device()?.name()?);
    picture::save("mandelbrot.png", width, &pixels.to_vec(&queue)?)
}

fn quick_escape(cx: f32, cy: f32) -> Option<i32> {
    let (mut x, mut y) = (0.0, 0.0);
    (1..12).find(|_| {
        (x, y) = (x * x - y * y + cx, 2.0 * x * y + cy);
        x * x + y * y >= 256.0
    })
}
