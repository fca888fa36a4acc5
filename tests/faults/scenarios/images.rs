//! Images and samplers.

use cl::enums::{ChannelOrder, ChannelType, FilterMode, MemObjectType};
use cl::flags::MemFlags;
use cl::{Buffer, CommandBuffer, Image, ImageFormat, ImageShape, Queue, Result, Sampler};

use super::Setup;

const FORMAT: ImageFormat = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);

type Pixel = [u8; 4];

fn grey<const N: usize>(levels: [u8; N]) -> [Pixel; N] {
    levels.map(|level| [level; 4])
}

pub fn images(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let formats = setup
        .context
        .supported_image_formats(MemObjectType::IMAGE2D, MemFlags::READ_WRITE)?;
    assert!(formats.contains(&FORMAT));
    let mut image = Image::zeros(&queue, FORMAT, [2, 2])?;
    assert_eq!(image.width()?, 2);
    image.write(&queue, &grey([1, 2, 3, 4]))?;
    image.map_mut(&queue)?.row_mut(1, 0).unwrap()[0] = [9; 4];
    assert_eq!(
        image.read_async(&queue, vec![[0; 4]; 4])?.wait()?,
        grey([1, 2, 9, 4])
    );
    let volume = Image::from_slice(&queue, FORMAT, [1, 1, 2], &grey([5, 6]))?;
    assert_eq!(volume.to_vec(&queue)?, grey([5, 6]));
    Ok(())
}

/// Has `run` enqueue a chain of every kind of copy, and checks what comes out at its end.
fn copy_chain(
    setup: &Setup,
    run: impl FnOnce(&Queue, &mut dyn FnMut(&Queue) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let queue = setup.queue()?;
    let source = Buffer::from_slice(&queue, &grey([1, 2, 3, 4]))?;
    let mut target = Buffer::<Pixel>::zeros(&queue, 4)?;
    let mut first = Image::zeros(&queue, FORMAT, [2, 2])?;
    let mut second = Image::zeros(&queue, FORMAT, [2, 2])?;
    run(&queue, &mut |queue| {
        first.copy_from_buffer(queue, &source)?;
        first.fill_rect(queue, [1, 2], [1, 0], [7; 4])?;
        second.copy_from(queue, &first)?;
        second.copy_to_buffer(queue, &mut target)
    })?;
    assert_eq!(target.to_vec(&queue)?, grey([1, 7, 3, 7]));
    Ok(())
}

pub fn copies(setup: &Setup) -> Result<()> {
    copy_chain(setup, |queue, commands| commands(queue))
}

pub fn recorded_copies(setup: &Setup) -> Result<()> {
    copy_chain(setup, |queue, commands| {
        CommandBuffer::record(queue, commands)?.replay(queue)
    })
}

pub fn properties(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    // SAFETY: a key of 0 ends the list, so the driver sees no property.
    let builder = unsafe { Image::builder().property(0, &[]) };
    assert_eq!(
        builder
            .filled(&queue, FORMAT, [1, 1], [3u8; 4])?
            .to_vec(&queue)?,
        grey([3])
    );
    Ok(())
}

pub fn over_buffers(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let buffer = Buffer::from_slice(&queue, &grey([1, 2]))?;
    let mut image = Image::over_buffer(buffer, FORMAT, ImageShape::from(2))?;
    image.fill_rect(&queue, 1, 1, [7; 4])?;
    assert_eq!(image.into_buffer()?.to_vec(&queue)?, grey([1, 7]));
    Ok(())
}

pub fn samplers(setup: &Setup) -> Result<()> {
    let sampler = Sampler::builder(&setup.context)
        .filter_mode(FilterMode::LINEAR)
        .build()?;
    // SAFETY: the handle is live.
    let again = unsafe { Sampler::retain_raw(sampler.as_raw())? };
    assert_eq!(again.filter_mode()?, FilterMode::LINEAR);
    Ok(())
}
