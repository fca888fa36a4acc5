//! Blurs an image in two passes, with a sampler that repeats the pixels at the edge.
//!
//! `cargo run --features macros --example blur [SIDE]`

#![forbid(unsafe_code)]

mod support;

use cl::enums::{AddressingMode, ChannelOrder, ChannelType};
use cl::{Buffer, Context, Image, ImageFormat, Queue, Sampler};
use support::{Outcome, check};

#[cl::kernels("examples/kernels/blur.cl", checked)]
struct Filters;

const RADIUS: usize = 3;
/// A row of Pascal's triangle, which is close to a Gaussian.
const WEIGHTS: [f32; 2 * RADIUS + 1] = [1.0, 6.0, 15.0, 20.0, 15.0, 6.0, 1.0];

fn main() -> std::process::ExitCode {
    support::run(512, blur)
}

fn blur(side: usize) -> Outcome {
    let size = [side, side];
    let weights = WEIGHTS.map(|weight| weight / 64.0);
    let checks = |x: usize, y: usize| {
        [
            255 * ((x / 5 + y / 3) % 2) as u8,
            (x * 7) as u8,
            (x ^ y) as u8,
            255,
        ]
    };
    let picture = Vec::from_iter((0..side * side).map(|i| checks(i % side, i / side)));

    let context = Context::auto()?;
    let queue = Queue::new(&context)?;
    let filters = Filters::new(&context)?;
    let sampler = Sampler::builder(&context)
        .addressing_mode(AddressingMode::CLAMP_TO_EDGE)
        .build()?;
    let bytes = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8);
    let floats = ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT);
    let mut image = Image::from_slice(&queue, bytes, size, &picture)?;
    let mut halfway = Image::<[f32; 4]>::zeros(&queue, floats, size)?;
    let taps = Buffer::from_slice(&queue, &weights)?;
    let (radius, across, down) = (RADIUS as i32, [1, 0].into(), [0, 1].into());
    filters.blur(
        &queue,
        size,
        &image,
        &sampler,
        &taps,
        radius,
        across,
        &mut halfway,
    )?;
    filters.blur(
        &queue, size, &halfway, &sampler, &taps, radius, down, &mut image,
    )?;

    let blurred = image.to_vec(&queue)?;

    // The diagonals take in all four corners, where the sampler matters most.
    let near = |at: usize, tap: usize| (at + tap).saturating_sub(RADIUS).min(side - 1);
    for (x, y) in (0..side).flat_map(|i| [(i, i), (i, side - 1 - i)]) {
        for (channel, &value) in blurred[y * side + x].iter().enumerate() {
            let mut expected = 0.0;
            for (i, wx) in weights.iter().enumerate() {
                for (j, wy) in weights.iter().enumerate() {
                    expected += wx * wy * f32::from(checks(near(x, i), near(y, j))[channel]);
                }
            }
            check(
                format_args!("pixel ({x}, {y})"),
                value.into(),
                expected.into(),
                1.0,
            )?;
        }
    }
    println!(
        "blurred {side} x {side} pixels on {}",
        queue.device()?.name()?
    );
    Ok(())
}
