//! Images and samplers.

mod commands;
mod formats;
mod kernels;

use cl::enums::{ChannelOrder, ChannelType};
use cl::{Image, ImageFormat, ImageShape, Queue};

const BYTES: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);
const FLOATS: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT);

/// One of each kind, with sizes that no driver's pitch equals by chance.
fn shapes() -> [ImageShape; 5] {
    [
        7.into(),
        [7, 5].into(),
        [7, 5, 3].into(),
        ImageShape::array_1d(7, 5),
        ImageShape::array_2d([7, 5], 3),
    ]
}

/// An image whose pixels count from 1, and the same on the host.
fn numbered(queue: &Queue, shape: ImageShape) -> (Image<u32>, Vec<u32>) {
    let pixels: Vec<u32> = (1..).take(shape.size().iter().product()).collect();
    (
        Image::from_slice(queue, BYTES, shape, &pixels).unwrap(),
        pixels,
    )
}

/// The size and origin of a part that avoids the start of each axis, and the indices of its pixels.
fn part(shape: ImageShape) -> ([usize; 3], [usize; 3], Vec<usize>) {
    let [width, height, _] = shape.size();
    let (size, origin) = (
        shape.size().map(|n| n.div_ceil(2)),
        shape.size().map(|n| n / 3),
    );
    let along = |axis: usize| origin[axis]..origin[axis] + size[axis];
    let rows = along(2).flat_map(|z| along(1).map(move |y| (z * height + y) * width));
    (
        size,
        origin,
        rows.flat_map(|row| along(0).map(move |x| row + x))
            .collect(),
    )
}

#[track_caller]
fn refusal<T>(result: cl::Result<T>) -> String {
    let error = result.err().expect("the call is refused");
    assert_eq!(error.code(), None, "the driver was reached: {error}");
    error.message().to_owned()
}
