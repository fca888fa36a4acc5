//! Views of buffers as the arguments of kernels.

use cl::{Buffer, Grid};
use cl_tests::queue;

use crate::buffers::add_kernel;

#[test]
fn kernels_run_on_splits_and_misalignment_is_explained() {
    let queue = queue();
    let add = add_kernel(&queue);
    let step = Buffer::<i32>::zeros(&queue, 0).unwrap().split_step();
    let mut buffer = Buffer::<i32>::zeros(&queue, 2 * step + 3).unwrap();
    for (index, mut chunk) in buffer.chunks_mut(step).unwrap().into_iter().enumerate() {
        launch!(add, &queue, chunk.len(), (&mut chunk, index as i32 + 1)).unwrap();
    }
    assert_eq!(
        buffer.to_vec(&queue).unwrap(),
        [vec![1; step], vec![2; step], vec![3; 3]].concat()
    );
    let error = launch!(add, &queue, 1, (&mut buffer.slice_mut(1..).unwrap(), 1)).unwrap_err();
    let expected = format!(
        "multiple of {0} bytes on this device, but starts at byte 4; the nearest are 0 and {0} \
         (`split_step()` gives the multiple in elements)",
        step * 4
    );
    assert!(
        error.message().starts_with("kernel `add`, argument 0 `x`")
            && error.message().ends_with(&expected),
        "{error}"
    );
}

#[test]
fn a_window_can_slide_over_a_buffer_between_commands_on_all_of_it() {
    let queue = queue();
    let add = add_kernel(&queue);
    let step = Buffer::<i32>::zeros(&queue, 0).unwrap().split_step();
    let mut buffer = Buffer::<i32>::zeros(&queue, 100 * step).unwrap();
    for start in (0..100).map(|index| index * step) {
        launch!(
            add,
            &queue,
            step,
            (&mut buffer.slice_mut(start..start + step).unwrap(), 1000)
        )
        .unwrap();
        launch!(add, &queue, step, (&mut buffer, 1)).unwrap();
        if start % (7 * step) == 0 {
            queue.finish().unwrap();
        }
    }
    assert_eq!(
        buffer.to_vec(&queue).unwrap(),
        [vec![1100; step], vec![1000; 99 * step]].concat()
    );
}

#[test]
fn a_buffer_with_overlapping_views_can_be_dropped_while_they_are_in_use() {
    let queue = queue();
    let add = add_kernel(&queue);
    let mut total = Buffer::<i32>::zeros(&queue, 1).unwrap();
    let step = total.split_step();
    // Past the number at which old sub-buffers are freed, and short of it.
    for (round, views) in [150, 9, 30, 70].into_iter().cycle().take(8).enumerate() {
        let mut buffer = Buffer::<i32>::zeros(&queue, 32 * step).unwrap();
        for index in 0..views {
            let (start, end) = ((index * 7 + round) % 16, 17 + index * 5 % 13);
            let mut view = buffer.slice_mut(start * step..end * step).unwrap();
            launch!(add, &queue, view.len(), (&mut view, 1)).unwrap();
        }
        total
            .copy_from(&queue, &buffer.slice(16 * step..=16 * step).unwrap())
            .unwrap();
        drop(buffer);
        assert_eq!(total.to_vec(&queue).unwrap(), [views as i32]);
    }
}

#[test]
fn a_rectangle_is_copied_between_halves_whose_grids_differ() {
    let queue = queue();
    let mut buffer = Buffer::from_iter(&queue, 0..10i32).unwrap();
    let (left, mut right) = buffer.split_at_mut(6).unwrap();
    let (from, to) = (Grid::new([3, 2]).at([1, 0]), Grid::new([2, 2]));
    right
        .copy_rect_from(&queue, [2, 2], to, &left, from)
        .unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap()[6..], [1, 2, 4, 5]);
}
