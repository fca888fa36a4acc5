//! Views of buffers as the arguments of kernels.

use cl::flags::{DeviceExecCapabilities, MemFlags};
use cl::{Buffer, CommandBuffer, Grid, Program};
use cl_tests::isolate::isolated;
use cl_tests::{queue, require};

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

#[test]
fn one_launch_can_get_views_that_overlap() {
    let queue = queue();
    let source = "kernel void sum(global int *out, global const int *a, global const int *b) {
        *out += a[0] * 1000 + b[0];
    }";
    let sum = Program::from_source(&queue.context().unwrap(), source)
        .unwrap()
        .kernel("sum")
        .unwrap();
    let (mut out, mut expected) = (Buffer::<i32>::zeros(&queue, 1).unwrap(), 0);
    let step = out.split_step();
    let table = Buffer::from_iter(&queue, (0..4 * step).map(|at| (at / step) as i32)).unwrap();
    let ranges = || (0..4).flat_map(|start| (start + 1..=4).map(move |end| (start, end)));
    for (index, (a, b)) in ranges()
        .flat_map(|a| ranges().map(move |b| (a, b)))
        .enumerate()
    {
        let [first, second] =
            [a, b].map(|(start, end)| table.slice(start * step..end * step).unwrap());
        for _ in 0..=index % 2 {
            launch!(sum, &queue, 1, (&mut out, &first, &second)).unwrap();
            expected += (a.0 * 1000 + b.0) as i32;
        }
        if index % 3 == 0 {
            assert_eq!(table.to_vec(&queue).unwrap()[step], 1);
        }
    }
    assert_eq!(out.to_vec(&queue).unwrap(), [expected]);
}

#[test]
fn reading_views_leaves_a_buffer_as_it_was_wherever_its_contents_are() {
    let queue = queue();
    let source =
        "kernel void check(global int *wrong, global const int *x, int at) { *wrong += *x != at; }";
    let check = Program::from_source(&queue.context().unwrap(), source)
        .unwrap()
        .kernel("check")
        .unwrap();
    let mut wrong = Buffer::<i32>::zeros(&queue, 1).unwrap();
    let step = wrong.split_step();
    let data: Vec<i32> = (0..64 * step as i32).collect();
    let mut second = None;
    for round in 0..60 {
        if round == 30 {
            second = Some(cl::Queue::new(&queue.context().unwrap()).unwrap());
        }
        let pinned = Buffer::builder().flags(MemFlags::ALLOC_HOST_PTR);
        let mut x = match round % 5 {
            0 => Buffer::from_slice(&queue, &data).unwrap(),
            1 => Buffer::in_place(&queue, data.clone()).unwrap(),
            2 => pinned.from_slice(&queue, &data).unwrap(),
            _ => Buffer::zeros(&queue, data.len()).unwrap(),
        };
        for pass in 0..2 {
            match round % 5 {
                3 => x
                    .write(&queue, &data)
                    .and(x.migrate_to_host(&queue))
                    .unwrap(),
                4 => x.map_mut(&queue).unwrap().copy_from_slice(&data),
                _ => {}
            }
            for index in pass * 20..pass * 20 + 20 {
                let start = (index * index * 7 + round) % 24 * step;
                let view = x
                    .slice(start..start + 1 + (index * 211 + round * 97) % (8 * step))
                    .unwrap();
                let queue = second.as_ref().filter(|_| index % 2 == 0).unwrap_or(&queue);
                launch!(check, queue, 1, (&mut wrong, &view, start as i32)).unwrap();
            }
            assert!(x.to_vec(&queue).unwrap() == data, "round {round}");
        }
    }
    assert_eq!(wrong.to_vec(&queue).unwrap(), [0]);
}

#[test]
fn more_views_than_a_buffer_keeps_sub_buffers_for_all_reach_their_kernel() {
    let queue = queue();
    let add = add_kernel(&queue);
    let step = Buffer::<i32>::zeros(&queue, 0).unwrap().split_step();
    let mut buffer = Buffer::<i32>::zeros(&queue, 1100 * step).unwrap();
    let mut first = buffer.slice_mut(..step).unwrap();
    let recorded =
        CommandBuffer::record(&queue, |queue| launch!(add, queue, 1, (&mut first, 10))).unwrap();
    for _ in 0..2 {
        for mut chunk in buffer.chunks_mut(step).unwrap() {
            launch!(add, &queue, 1, (&mut chunk, 1)).unwrap();
        }
        recorded.replay(&queue).unwrap();
    }
    let firsts: Vec<i32> = buffer
        .to_vec(&queue)
        .unwrap()
        .into_iter()
        .step_by(step)
        .collect();
    assert_eq!(firsts, [vec![22], vec![2; 1099]].concat());
}

#[test]
fn a_native_kernel_gets_the_buffer_whatever_has_become_of_its_views() {
    isolated(
        |child| child,
        || {
            let queue = queue();
            let offered = queue.device().unwrap().execution_capabilities().unwrap();
            require!(
                offered.contains(DeviceExecCapabilities::NATIVE_KERNEL),
                "no native kernels"
            );
            let add = add_kernel(&queue);
            for case in ["ended", "in flight", "recorded", "alive"] {
                let mut x = Buffer::<i32>::zeros(&queue, 2047).unwrap();
                let (open, gate) = std::sync::mpsc::channel::<()>();
                // Oclgrind would run the closure on this thread.
                if case == "in flight" && !crate::is_oclgrind() {
                    queue
                        .launch_native((), move |()| gate.recv().unwrap_or(()))
                        .unwrap();
                }
                let mut bump = |queue: &cl::Queue| {
                    launch!(add, queue, 1, (&mut x.slice_mut(256..512)?, 1))?;
                    launch!(add, queue, 1, (&mut x.slice_mut(512..515)?, 1))
                };
                let recorded =
                    (case == "recorded").then(|| CommandBuffer::record(&queue, &mut bump).unwrap());
                recorded
                    .as_ref()
                    .map_or_else(|| bump(&queue), |all| all.replay(&queue))
                    .unwrap();
                let mut seen = Buffer::<i32>::zeros(&queue, 1).unwrap();
                if case == "ended" {
                    queue.finish().unwrap();
                } else if case == "alive" {
                    let view = x.slice(256..512).unwrap();
                    launch!(add, &queue, 1, (&view, 0)).unwrap();
                    queue
                        .launch_native((&mut seen, &view), |(seen, view)| seen[0] = view[0])
                        .unwrap();
                    assert_eq!(seen.to_vec(&queue).unwrap(), [1]);
                }
                let five = Buffer::filled(&queue, 1, 5).unwrap();
                queue
                    .launch_native((&five, &mut x), |(five, x)| {
                        x[0] = five[0] + x[256] + x[512]
                    })
                    .unwrap();
                drop(open);
                let x = x.to_vec(&queue).unwrap();
                assert_eq!((x[0], x.iter().sum::<i32>()), (7, 9), "{case}");
            }
        },
    );
}
