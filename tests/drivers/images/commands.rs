//! Each command, on each kind of image, against a host model.

use std::sync::mpsc;

use cl::flags::MemFlags;
use cl::{Buffer, CommandBuffer, Grid, Image, Queue, UserEvent};

use super::{BYTES, numbered, part, refusal, shapes};
use crate::{PATIENCE, block_on};

#[test]
fn every_kind_of_image_gives_back_what_it_was_given() {
    let queue = cl_tests::queue();
    for shape in shapes() {
        let (mut image, mut pixels) = numbered(&queue, shape);
        assert_eq!((image.shape(), image.len()), (shape, pixels.len()));
        assert_eq!(
            (image.width().unwrap(), image.format().unwrap()),
            (7, BYTES)
        );
        assert_eq!(image.mem_type().unwrap(), shape.kind());
        assert_eq!(image.to_vec(&queue).unwrap(), pixels, "{shape}");
        pixels.reverse();
        image.write(&queue, &pixels).unwrap();
        image.migrate_to_host(&queue).unwrap();
        image.migrate(&queue).unwrap();
        let mut read = vec![0; pixels.len()];
        image.read(&queue, &mut read).unwrap();
        assert_eq!(read, pixels, "{shape}");
        let zeros = Image::<u32>::zeros(&queue, BYTES, shape).unwrap();
        assert_eq!(
            zeros.to_vec(&queue).unwrap(),
            vec![0; pixels.len()],
            "{shape}"
        );
    }
}

#[test]
fn rectangles_follow_the_pitches_of_the_host() {
    let queue = cl_tests::queue();
    for shape in shapes() {
        let ((mut image, mut pixels), (size, origin, inside)) =
            (numbered(&queue, shape), part(shape));
        let (grid, mut host) = (Grid::new([9, 6, 4]).at([2, 1, 1]), vec![0; 9 * 6 * 4]);
        image
            .read_rect(&queue, size, origin, &mut host, grid)
            .unwrap();
        let mut expected = vec![0; host.len()];
        for (at, index) in inside.iter().enumerate() {
            let (x, y, z) = (at % size[0], at / size[0] % size[1], at / size[0] / size[1]);
            expected[((z + 1) * 6 + y + 1) * 9 + x + 2] = pixels[*index];
        }
        assert_eq!(host, expected, "{shape}");

        host.iter_mut().for_each(|pixel| *pixel += 1000);
        inside.iter().for_each(|index| pixels[*index] += 1000);
        image.write_rect(&queue, size, origin, &host, grid).unwrap();
        assert_eq!(image.to_vec(&queue).unwrap(), pixels, "{shape}");
    }
}

/// NVIDIA's driver refuses to copy between a buffer and a 1D array.
fn lacks_layer_copies(queue: &cl::Queue, shape: cl::ImageShape) -> bool {
    shape.kind() == cl::enums::MemObjectType::IMAGE1D_ARRAY
        && queue.device().unwrap().vendor_id().unwrap() == 0x10DE
}

#[test]
fn fills_and_copies_change_only_their_rectangle() {
    let queue = cl_tests::queue();
    for shape in shapes() {
        let ((source, pixels), (size, origin, inside)) = (numbered(&queue, shape), part(shape));
        let mut target = Image::filled(&queue, BYTES, shape, 0x0102_0304u32).unwrap();
        let mut model = vec![0x0102_0304; pixels.len()];
        let mut check = |target: &Image<u32>, new: &dyn Fn(usize) -> u32| {
            inside.iter().for_each(|index| model[*index] = new(*index));
            assert_eq!(target.to_vec(&queue).unwrap(), model, "{shape}");
        };
        target
            .copy_rect_from(&queue, size, origin, &source, origin)
            .unwrap();
        check(&target, &|index| pixels[index]);
        target.fill_rect(&queue, size, origin, 9).unwrap();
        check(&target, &|_| 9);

        let mut buffer = Buffer::<u32>::zeros(&queue, inside.len() + 3).unwrap();
        let copied =
            source.copy_rect_to_buffer(&queue, size, origin, &mut buffer.slice_mut(3..).unwrap());
        if lacks_layer_copies(&queue, shape) {
            assert_eq!(copied.unwrap_err().kind(), cl::ErrorKind::Unsupported);
            continue;
        }
        copied.unwrap();
        let packed = [0; 3]
            .into_iter()
            .chain(inside.iter().map(|index| pixels[*index]));
        assert_eq!(
            buffer.to_vec(&queue).unwrap(),
            packed.collect::<Vec<_>>(),
            "{shape}"
        );
        target
            .copy_rect_from_buffer(&queue, size, origin, &buffer.slice(3..).unwrap())
            .unwrap();
        check(&target, &|index| pixels[index]);

        target.copy_from(&queue, &source).unwrap();
        assert_eq!(target.to_vec(&queue).unwrap(), pixels, "{shape}");
    }
}

#[test]
fn a_mapping_shows_the_rows_of_its_rectangle() {
    let queue = cl_tests::queue();
    for shape in shapes() {
        let ((mut image, mut pixels), (size, origin, inside)) =
            (numbered(&queue, shape), part(shape));
        let mut mapping = image.map_rect_mut(&queue, size, origin).unwrap();
        let expected: Vec<u32> = inside.iter().map(|index| pixels[*index]).collect();
        assert_eq!(
            mapping.rows().collect::<Vec<_>>().concat(),
            expected,
            "{shape}"
        );
        assert_eq!(
            mapping.row(size[1] - 1, size[2] - 1),
            expected.rchunks(size[0]).next()
        );
        assert_eq!(
            (mapping.row(size[1], 0), mapping.row(0, size[2])),
            (None, None)
        );
        mapping
            .rows_mut()
            .flatten()
            .for_each(|pixel| *pixel += 1000);
        mapping.unmap().unwrap();
        inside.iter().for_each(|index| pixels[*index] += 1000);
        std::mem::forget(image.map(&queue).unwrap());
        assert_eq!(image.to_vec(&queue).unwrap(), pixels, "{shape}");
    }
}

#[test]
fn an_empty_rectangle_is_no_error_and_changes_nothing() {
    let queue = cl_tests::queue();
    let (mut image, pixels) = numbered(&queue, [7, 5].into());
    let (other, _) = numbered(&queue, [7, 5].into());
    image.fill_rect(&queue, [0, 5], [7, 0], 0).unwrap();
    image.copy_rect_from(&queue, [3, 0], 1, &other, 0).unwrap();
    image.write_rect(&queue, 0, 0, &[], Grid::new(0)).unwrap();
    image
        .read_rect(&queue, 0, 0, &mut [], Grid::new(0))
        .unwrap();
    assert_eq!(image.map_rect(&queue, [0, 2], 0).unwrap().rows().len(), 0);
    assert_eq!(image.to_vec(&queue).unwrap(), pixels);
}

#[test]
fn what_does_not_fit_is_refused_with_both_figures() {
    let queue = cl_tests::queue();
    let (mut image, pixels) = numbered(&queue, [7, 5].into());
    let (cube, _) = numbered(&queue, [7, 5, 3].into());
    assert_eq!(
        refusal(image.write(&queue, &[0; 34])),
        "the slice has 34 elements, but 7x5 pixels are 35"
    );
    assert_eq!(
        refusal(image.fill_rect(&queue, [2, 2], [6, 0], 0)),
        "a rectangle of 2x2x1 at [6, 0, 0] does not fit in the image2d_t of 7x5"
    );
    assert!(refusal(image.map_rect(&queue, 2, usize::MAX)).contains("does not fit"));
    assert!(refusal(image.fill_rect(&queue, 1, [0, 0, 1], 0)).contains("does not fit"));
    assert_eq!(
        refusal(image.read_rect(&queue, [4, 2], 0, &mut [0; 9], Grid::new([5, 2]))),
        "a grid of 5x2x1 does not fit in the 9 elements of the slice"
    );
    assert_eq!(
        refusal(image.copy_from(&queue, &cube)),
        "the source is an image3d_t of 7x5x3, the target an image2d_t of 7x5"
    );
    let short = Buffer::zeros(&queue, 3).unwrap();
    assert_eq!(
        refusal(image.copy_from_buffer(&queue, &short)),
        "the buffer has 3 elements, but 7x5 pixels are 35"
    );
    assert!(refusal(image.fill(&cl_tests::queue(), 0)).ends_with("belongs to another context"));
    assert_eq!(
        image.read_async(&queue, vec![1]).unwrap_err().into_inner(),
        [1]
    );
    assert_eq!(image.to_vec(&queue).unwrap(), pixels);

    let new = |size: [usize; 2]| refusal(Image::<u32>::zeros(&queue, BYTES, size));
    assert_eq!(new([4, 0]), "an image2d_t of 4x0 has no pixels");
    let limit = queue.device().unwrap().image2d_max_width().unwrap();
    let message = new([limit + 1, 1]);
    assert!(
        message.contains(&format!("of {}x1 is too large", limit + 1)),
        "{message}"
    );
    assert!(message.contains(&format!("allows {limit}x")), "{message}");
    assert!(new([usize::MAX; 2]).contains("too large"));
}

#[test]
fn an_image_that_the_host_cannot_reach_is_still_initialised() {
    let queue = cl_tests::queue();
    let hidden = Image::builder().flags(MemFlags::READ_ONLY | MemFlags::HOST_NO_ACCESS);
    let mut image = hidden
        .from_slice(&queue, BYTES, [2, 2], &[1u32, 2, 3, 4])
        .unwrap();
    assert!(refusal(image.to_vec(&queue)).contains("HOST_NO_ACCESS"));
    assert!(refusal(image.map(&queue)).contains("HOST_NO_ACCESS"));
    let mut buffer = Buffer::zeros(&queue, 4).unwrap();
    image.copy_to_buffer(&queue, &mut buffer).unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap(), [1, 2, 3, 4]);
}

#[test]
fn held_commands_keep_their_order_across_queues_and_their_images_alive() {
    let context = cl_tests::context();
    let (first, second) = (Queue::new(&context).unwrap(), Queue::new(&context).unwrap());
    let gate = UserEvent::new(&context).unwrap();
    let (mut source, _) = numbered(&first, [2, 2].into());
    let mut target = Image::<u32>::zeros(&first.after([gate.event()]), BYTES, [2, 2]).unwrap();
    let (sender, freed) = mpsc::channel();
    source.on_destroy(move || sender.send(()).unwrap()).unwrap();
    drop(
        source
            .write_async(&first.after([gate.event()]), vec![5, 6, 7, 8])
            .unwrap(),
    );
    target.copy_from(&second, &source).unwrap();
    drop(source);
    let transfer = target.read_async(&first, vec![0; 4]).unwrap();
    assert!(freed.try_recv().is_err());
    gate.complete().unwrap();
    assert_eq!(block_on(transfer).unwrap(), [5, 6, 7, 8]);
    drop((target, first, second));
    freed.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn fills_and_copies_can_be_recorded() {
    let queue = cl_tests::queue();
    let mut input = Buffer::<u32>::zeros(&queue, 4).unwrap();
    let mut output = Buffer::<u32>::zeros(&queue, 4).unwrap();
    let commands = CommandBuffer::record(&queue, |queue| {
        let (mut a, mut b) = (
            Image::zeros(queue, BYTES, [2, 2])?,
            Image::zeros(queue, BYTES, [2, 2])?,
        );
        a.copy_from_buffer(queue, &input)?;
        b.copy_from(queue, &a)?;
        b.fill_rect(queue, [1, 1], [1, 1], 9)?;
        b.copy_to_buffer(queue, &mut output)
    })
    .unwrap();
    let plain = CommandBuffer::record(&queue, |queue| output.fill(queue, 0)).unwrap();
    assert_eq!(commands.is_native(), plain.is_native());
    for round in 1..4 {
        input.fill(&queue, round).unwrap();
        commands.replay(&queue).unwrap();
        assert_eq!(output.to_vec(&queue).unwrap(), [round, round, round, 9]);
    }
    match commands.is_native() {
        true => assert_eq!(commands.queues_khr().unwrap(), [queue]),
        false => {
            assert_eq!(
                commands.queues_khr().unwrap_err().kind(),
                cl::ErrorKind::Unsupported
            );
            assert!(refusal(commands.into_raw()).starts_with("the host replays"));
        }
    }
}

#[test]
fn a_handle_can_be_given_up_and_adopted_and_used_by_other_code() {
    let queue = cl_tests::queue();
    for shape in shapes()
        .into_iter()
        .filter(|shape| !lacks_layer_copies(&queue, *shape))
    {
        let (image, pixels) = numbered(&queue, shape);
        let raw = image.into_raw().unwrap();
        // SAFETY: the handle is live and has no wrapper, and `from_raw` gets our reference.
        let image = unsafe {
            assert!(refusal(Image::<u8>::retain_raw(raw)).ends_with("has 4 bytes, `u8` has 1"));
            assert!(refusal(Buffer::<u32>::retain_raw(raw)).contains("no buffer"));
            Image::<u32>::from_raw(raw).unwrap()
        };
        assert_eq!(image.shape(), shape);
        let mut buffer = Buffer::<u32>::zeros(&queue, pixels.len()).unwrap();
        let (api, target, size) = (cl::sys::load().unwrap(), buffer.as_raw(), shape.size());
        let (waits, event) = (std::ptr::null(), std::ptr::null_mut());
        // SAFETY: the handles are live, and the buffer has the image's size.
        let status = queue.external((&image, &mut buffer), |queue| unsafe {
            api.clEnqueueCopyImageToBuffer(
                queue,
                raw,
                target,
                [0; 3].as_ptr(),
                size.as_ptr(),
                0,
                0,
                waits,
                event,
            )
        });
        assert_eq!(status.unwrap().unwrap(), cl::sys::CL_SUCCESS);
        assert_eq!(buffer.to_vec(&queue).unwrap(), pixels);
    }
}
