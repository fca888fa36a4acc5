//! The examples' kernels give the same bytes through `run` and through `launch`.

use cl::enums::{AddressingMode, ChannelOrder, ChannelType};
use cl::vector::{Float8, Int2, Uchar4};
use cl::{Buffer, Image, ImageFormat, Kernel, Local, NdRange, Queue, Reinterpret, Sampler};

fn example(queue: &Queue, file: &str, name: &str) -> Kernel {
    let view = "typedef struct { float2 corner; float pitch; int limit; } View;";
    let builder = super::builder(queue).define("TILE", 4).source(view);
    let program = builder
        .file(format!("../cl/examples/kernels/{file}.cl"))
        .build();
    program.unwrap().kernel(name).unwrap()
}

/// Runs the kernel both ways, each time on an output from `$make`.
macro_rules! assert_same {
    ($k:expr, $queue:expr, $range:expr, $out:ident = $make:expr, $arguments:expr) => {{
        let (k, bytes) = ($k, |values: &[_]| {
            cl::bytemuck::cast_slice::<_, u8>(values).to_vec()
        });
        let mut $out = $make.unwrap();
        k.run($queue, $range, $arguments).unwrap();
        let checked = bytes(&$out.to_vec($queue).unwrap());
        let mut $out = $make.unwrap();
        launch!(k, $queue, $range, $arguments).unwrap();
        let pairs = checked.iter().zip(bytes(&$out.to_vec($queue).unwrap()));
        let differing = Vec::from_iter(pairs.enumerate().filter(|(_, (a, b))| *a != b));
        assert_eq!(differing, [], "{k:?}");
        assert!(checked.iter().any(|byte| *byte != 0), "{k:?}");
    }};
}

fn waves(queue: &Queue, len: usize) -> Buffer<f32> {
    Buffer::from_iter(queue, (0..len).map(|i| (i as f32).sin())).unwrap()
}

#[test]
fn those_on_floats() {
    let queue = &cl_tests::queue();
    let x = waves(queue, 16 * 16);
    assert_same!(
        example(queue, "saxpy", "saxpy"),
        queue,
        256,
        y = Buffer::filled(queue, 256, 0.3f32),
        (0.7f32, &x, &mut y)
    );
    assert_same!(
        example(queue, "matmul", "multiply"),
        queue,
        NdRange::new([4, 16]).local([4, 4]),
        c = Buffer::<Float8>::zeros(queue, 32),
        (16, &x, Reinterpret(&x), &mut c)
    );
    let view = Buffer::from_slice(queue, &[-2.3f32, -1.2, 0.2, f32::from_bits(30)]).unwrap();
    // Intel's vectoriser gives the unchecked kernel wrong colours, so the counts are compared.
    let mut pixels = Buffer::<Uchar4>::zeros(queue, 16 * 12).unwrap();
    assert_same!(
        example(queue, "mandelbrot", "render"),
        queue,
        [16, 12],
        counts = Buffer::<i32>::zeros(queue, 16 * 12),
        (Reinterpret(&view), &mut pixels, &mut counts)
    );
}

#[test]
fn those_on_integers() {
    let queue = &cl_tests::queue();
    let bytes = Buffer::from_iter(queue, (0..500u32).map(|i| (i * i) as u8)).unwrap();
    assert_same!(
        example(queue, "histogram", "histogram"),
        queue,
        500,
        bins = Buffer::<u32>::zeros(queue, 256),
        (&bytes, &mut bins)
    );
    assert_same!(
        example(queue, "primes", "count_primes"),
        queue,
        200,
        count = Buffer::<u32>::zeros(queue, 1),
        (1000u32, &mut count)
    );
    let values = Buffer::from_iter(queue, (0..500u64).map(|i| i << 40)).unwrap();
    assert_same!(
        example(queue, "reduce", "sum"),
        queue,
        NdRange::new(32).local(8),
        sums = Buffer::<u64>::zeros(queue, 4),
        (500u32, &values, Local::<u64>::new(8), &mut sums)
    );
}

#[test]
fn the_one_on_images() {
    let queue = &cl_tests::queue();
    let floats = ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT);
    let pixels =
        Vec::from_iter((0..64u8).map(|i| [1.0, 2.0, 3.0, 4.0].map(|by| (f32::from(i) * by).sin())));
    let image = Image::from_slice(queue, floats, [8, 8], &pixels).unwrap();
    let sampler = Sampler::builder(&queue.context().unwrap());
    let sampler = sampler
        .addressing_mode(AddressingMode::CLAMP_TO_EDGE)
        .build()
        .unwrap();
    let taps = waves(queue, 5);
    assert_same!(
        example(queue, "blur", "blur"),
        queue,
        [8, 8],
        out = Image::<[f32; 4]>::zeros(queue, floats, [8, 8]),
        (&image, &sampler, &taps, 2, Int2::from([1, 0]), &mut out)
    );
}
