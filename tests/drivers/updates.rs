//! Changing the launches of a command buffer.

use cl::{
    Buffer, CommandBuffer, ErrorKind, Kernel, Local, NdRange, Program, Queue, Svm, SvmKind,
    UserEvent,
};

use crate::ordering::rig::Random;

const SOURCE: &str = "
kernel void mix_in(uint n, global uint *x) { x[get_global_id(0)] = x[get_global_id(0)] * 3 + n; }
kernel void reverse(global uint *x, local uint *all) {
    all[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[get_global_id(0)] = all[get_local_size(0) - 1 - get_local_id(0)];
}";

fn rig() -> (Queue, Kernel, Kernel) {
    let queue = cl_tests::queue();
    let program = Program::from_source(&queue.context().unwrap(), SOURCE).unwrap();
    (
        queue,
        program.kernel("mix_in").unwrap(),
        program.kernel("reverse").unwrap(),
    )
}

#[derive(Clone, Copy)]
struct Step {
    n: u32,
    buffer: usize,
    start: usize,
    len: usize,
    local: Option<usize>,
}

/// Updates what `change` changes at random, also while replays are pending, and says whether the driver still replays.
fn replays_follow(
    change: fn(&mut Step, &mut Random),
    local: Option<usize>,
    is_checked: bool,
) -> bool {
    let (queue, kernel, _) = rig();
    let mut buffers = [(); 2].map(|()| Buffer::<u32>::zeros(&queue, 64).unwrap());
    let mut give = |queue: &Queue, steps: &[Step]| {
        steps.iter().try_for_each(|step| {
            let range = NdRange::new(step.len).offset(step.start);
            let (range, args) = (
                step.local.map_or(range, |size| range.local(size)),
                (step.n, &mut buffers[step.buffer]),
            );
            match is_checked {
                true => kernel.run(queue, range, args),
                // SAFETY: every range ends inside the buffer.
                false => unsafe { kernel.launch(queue, range, args) },
            }
        })
    };
    let mut steps = [Step {
        n: 1,
        buffer: 0,
        start: 0,
        len: 8,
        local,
    }; 4];
    let mut recorded = CommandBuffer::record(&queue, |queue| give(queue, &steps)).unwrap();
    let (mut model, mut dice) = ([[0u32; 64]; 2], Random(5));
    for _ in 0..20 {
        let first = dice.below(4);
        let changed = &mut steps[first..first + 1 + dice.below(4 - first)];
        changed.iter_mut().for_each(|step| change(step, &mut dice));
        recorded
            .update(first, |queue| give(queue, changed))
            .unwrap();
        recorded.replay(&queue).unwrap();
        if dice.below(2) == 0 {
            queue.finish().unwrap();
        }
        for step in steps {
            (model[step.buffer][step.start..][..step.len].iter_mut())
                .for_each(|x| *x = x.wrapping_mul(3).wrapping_add(step.n));
        }
    }
    assert_eq!(buffers.map(|buffer| buffer.to_vec(&queue).unwrap()), model);
    recorded.is_native()
}

/// Whether the driver says that it can change `field`.
fn can_change(field: u64) -> bool {
    let device = cl::Device::auto().unwrap();
    device.has_extension("cl_khr_command_buffer_mutable_dispatch")
        && device.mutable_dispatch_capabilities_khr().unwrap().bits() & field != 0
}

#[test]
fn new_arguments_reach_later_replays_alone() {
    for is_checked in [false, true] {
        let change = |step: &mut Step, dice: &mut Random| {
            (step.n, step.buffer) = (dice.below(100) as u32, dice.below(2))
        };
        assert_eq!(
            replays_follow(change, None, is_checked),
            can_change(cl::sys::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR)
        );
    }
}

#[test]
fn new_ranges_reach_later_replays_alone() {
    let change = |step: &mut Step, dice: &mut Random| {
        (step.start, step.len, step.local) = (
            dice.below(32),
            4 + 4 * dice.below(8),
            Some(1 << dice.below(3)),
        );
    };
    assert_eq!(
        replays_follow(change, Some(4), false),
        can_change(cl::sys::CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR)
    );
    replays_follow(change, Some(4), true);
}

#[test]
fn a_range_may_be_empty_or_leave_its_groups_to_the_driver() {
    replays_follow(|step, dice| step.len = 1 + dice.below(12), None, false);
    replays_follow(
        |step, dice| (step.len, step.local) = (4 * dice.below(3), [None, Some(2)][dice.below(2)]),
        None,
        false,
    );
}

#[test]
fn local_memory_svm_and_barriers_are_recorded_and_updated() {
    let (queue, mix_in, reverse) = rig();
    cl_tests::require!(
        SvmKind::Coarse.is_supported(&queue.context().unwrap()),
        "SVM"
    );
    let [mut x, mut y] =
        [(); 2].map(|()| Svm::from_slice(&queue, SvmKind::Coarse, &[1u32, 2, 3, 4]).unwrap());
    let launches = |queue: &Queue, x: &mut Svm<u32>, group: usize| {
        // SAFETY: one work-item for each element, and one local element for each in a group.
        unsafe {
            reverse.launch(
                queue,
                NdRange::new(4).local(group),
                (&mut *x, Local::<u32>::new(group)),
            )?
        };
        mix_in.run(queue, 4, (0u32, x))
    };
    let mut steps = CommandBuffer::record(&queue, |queue| {
        queue.barrier().and_then(|()| launches(queue, &mut x, 2))
    })
    .unwrap();
    for _ in 0..2 {
        steps.update(0, |queue| launches(queue, &mut x, 2)).unwrap();
        steps.replay(&queue).unwrap();
        steps.update(0, |queue| launches(queue, &mut y, 4)).unwrap();
    }
    steps.replay(&queue).unwrap();
    assert_eq!(
        steps.is_native(),
        can_change(cl::sys::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR)
    );
    assert_eq!(
        [x, y].map(|it| it.to_vec(&queue).unwrap()),
        [[9, 18, 27, 36], [12, 9, 6, 3]]
    );
}

#[test]
fn clones_and_held_replays_keep_what_they_had_and_old_arguments_may_go() {
    let (queue, kernel, _) = rig();
    let (mut x, mut old) = (
        Buffer::<u32>::zeros(&queue, 1).unwrap(),
        Buffer::<u32>::zeros(&queue, 1).unwrap(),
    );
    let mut steps =
        CommandBuffer::record(&queue, |queue| kernel.run(queue, 1, (1u32, &mut old))).unwrap();
    steps.replay(&queue).unwrap();
    drop(old);
    steps
        .update(0, |queue| kernel.run(queue, 1, (1u32, &mut x)))
        .unwrap();
    let go = UserEvent::new(&queue.context().unwrap()).unwrap();
    steps.replay(&queue.after([go.event()])).unwrap();
    steps
        .update(0, |queue| kernel.run(queue, 1, (2u32, &mut x)))
        .unwrap();
    let clone = steps.clone();
    steps
        .update(0, |queue| kernel.run(queue, 1, (0u32, &mut x)))
        .unwrap();
    go.complete().unwrap();
    clone.replay(&queue).unwrap();
    steps.replay(&queue).unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [15]);
}

#[test]
fn an_update_is_checked_and_a_refused_one_changes_nothing() {
    let (queue, kernel, reverse) = rig();
    let mut x = Buffer::<u32>::zeros(&queue, 1).unwrap();
    let mut steps =
        CommandBuffer::record(&queue, |queue| kernel.run(queue, 1, (1u32, &mut x))).unwrap();
    let refusals = [
        (
            steps.update(0, |queue| kernel.run(queue, 1, (1.0f32, &mut x))),
            "`n`",
        ),
        (
            steps.update(0, |queue| x.fill(queue, 1)),
            "`fill` is no launch",
        ),
        (
            steps.update(0, |queue| {
                (0..2).try_for_each(|_| kernel.run(queue, 1, (5u32, &mut x)))
            }),
            "no launch 1 to update",
        ),
        (
            steps.update(0, |queue| {
                reverse.run(
                    queue,
                    NdRange::new(1).local(1),
                    (&mut x, Local::<u32>::new(1)),
                )
            }),
            "is of `mix_in`",
        ),
    ];
    for (result, cause) in refusals {
        assert!(
            result.as_ref().unwrap_err().message().contains(cause),
            "{result:?}"
        );
    }
    steps.replay(&queue).unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [1]);
    steps
        .update(0, |queue| kernel.run(queue, 2, (1u32, &mut x)))
        .unwrap();
    steps.replay(&queue).unwrap();
    assert_eq!(queue.finish().unwrap_err().kind(), ErrorKind::KernelFault);
}

#[test]
fn a_view_outlasts_many_replays_and_an_update() {
    let (queue, kernel, _) = rig();
    let mut x = Buffer::<u32>::zeros(&queue, 1024).unwrap();
    let mut view = x.slice_mut(..512).unwrap();
    let mut steps =
        CommandBuffer::record(&queue, |queue| kernel.run(queue, 1, (0u32, &mut view))).unwrap();
    let mut expected = 0u32;
    for n in 1..=3 {
        steps
            .update(0, |queue| kernel.run(queue, 1, (n, &mut view)))
            .unwrap();
        for _ in 0..12 {
            steps.replay(&queue).unwrap();
            expected = expected.wrapping_mul(3).wrapping_add(n);
        }
        queue.finish().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(30));
    }
    steps.replay(&queue).unwrap();
    assert_eq!(
        view.to_vec(&queue).unwrap()[0],
        expected.wrapping_mul(3).wrapping_add(3)
    );
}
