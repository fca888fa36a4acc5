//! Images, samplers, pipes and on-device queues as typed arguments.

use cl::enums::{ChannelOrder, ChannelType};
use cl::{Buffer, DeviceQueue, ErrorKind, Image, ImageFormat, Pipe, Program, Sampler};
use cl_tests::{context, queue, skipped};

#[cl::kernels("drivers/typed/kernels/images.cl")]
struct Images;

#[cl::kernels("drivers/typed/kernels/pipes.cl", language = C2_0)]
struct Pipes;

#[test]
fn images_and_a_sampler_reach_the_kernel() -> cl::Result<()> {
    let queue = queue();
    let context = queue.context()?;
    let format = ImageFormat::new(ChannelOrder::RGBA, ChannelType::FLOAT);
    let from = Image::from_slice(&queue, format, [3, 1], &[[1.0f32; 4], [2.0; 4], [3.0; 4]])?;
    let mut to = Image::<[f32; 4]>::zeros(&queue, format, [3, 1])?;
    // SAFETY: one work-item per pixel, and the sampler clamps.
    unsafe { Images::new(&context)?.shift(&queue, 3, &from, &Sampler::new(&context)?, &mut to)? };
    assert_eq!(to.to_vec(&queue)?, [[2.0; 4], [3.0; 4], [3.0; 4]]);
    Ok(())
}

#[test]
fn an_image_that_the_device_would_write_is_not_taken_as_shared() {
    let builder = Program::builder(&context())
        .define("ACCESS", "write_only")
        .define_flag("EMPTY");
    let error = Images::from_builder(builder).unwrap_err();
    assert!(
        error.message().contains("takes `write_only image2d_t in`"),
        "{error}"
    );
}

#[test]
fn pipes_and_a_device_queue_reach_kernels_of_the_stated_language() -> cl::Result<()> {
    let queue = queue();
    let context = queue.context()?;
    let (mut pipe, on_device) = match (Pipe::new(&context, 4), DeviceQueue::new(&context)) {
        (Err(error), _) | (_, Err(error)) if error.kind() == ErrorKind::Unsupported => {
            skipped("no pipes or no on-device queues");
            return Ok(());
        }
        (pipe, on_device) => (pipe?, on_device?),
    };
    let pipes = Pipes::new(&context)?;
    let mut out = Buffer::zeros(&queue, 1)?;
    // SAFETY: one work-item each, which uses one element.
    unsafe {
        pipes.produce(&queue, 1, 41, &mut pipe)?;
        pipes.consume(&queue, 1, &pipe, &mut out)?;
        pipes.spawn(&queue, 1, &on_device, &mut out)?;
    }
    assert_eq!(out.to_vec(&queue)?, [42]);
    Ok(())
}
