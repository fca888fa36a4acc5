//! Which sub-buffers a driver has when it is given a command.

use cl::{Buffer, Kernel, Program, Queue};
use cl_shim::state;
use cl_tests::isolate::isolated;

use crate::{assert_holds, assert_no_violation, calls, through_shim};

fn live() -> usize {
    let held = state().ledger.held();
    held.iter().filter(|by| **by == "clCreateSubBuffer").count()
}

struct Rig {
    queue: Queue,
    kernel: Kernel,
    x: Buffer<i32>,
}

impl Rig {
    /// Launches on two views, each given as its start and end in steps.
    fn launch(&self, views: [(usize, usize); 2]) {
        let step = self.x.split_step();
        let [a, b] = views.map(|(start, end)| self.x.slice(start * step..end * step).unwrap());
        // SAFETY: the kernel does nothing.
        unsafe { self.kernel.launch(&self.queue, 1, (&a, &b)) }.unwrap();
    }
}

fn with_quirks(quirks: &str, body: impl FnOnce(&Rig)) {
    isolated(
        |child| through_shim(child).env("CL_QUIRKS", quirks),
        || {
            let queue = cl_tests::queue();
            let source = "kernel void k(global const int *a, global const int *b) {}";
            let program = Program::from_source(&queue.context().unwrap(), source);
            let kernel = program.unwrap().kernel("k").unwrap();
            let step = Buffer::<i32>::zeros(&queue, 0).unwrap().split_step();
            let x = Buffer::zeros(&queue, 1200 * step).unwrap();
            body(&Rig { queue, kernel, x });
            assert_no_violation();
            assert_holds(&[]);
        },
    );
}

#[test]
fn a_range_has_one_sub_buffer_and_a_buffer_keeps_a_limited_number() {
    with_quirks("-sub_buffers_upset_their_parent", |rig| {
        (0..3).for_each(|_| rig.launch([(0, 1), (1, 2)]));
        assert_eq!(calls("clCreateSubBuffer"), 2);
        (0..600).for_each(|at| rig.launch([(2 * at, 2 * at + 1), (2 * at + 1, 2 * at + 2)]));
        assert!((1000..=1025).contains(&live()), "{}", live());
        (0..9).for_each(|_| drop(rig.x.slice(..1).unwrap().to_vec(&rig.queue).unwrap()));
        assert_eq!(live(), 0);
    });
}

#[test]
fn a_command_on_the_buffer_meets_no_sub_buffer_where_they_upset_it() {
    with_quirks("+sub_buffers_upset_their_parent", |rig| {
        for views in [1, 100] {
            (0..views).for_each(|at| rig.launch([(at, at + 2), (at, at + 1)]));
            assert_eq!(live(), 2 * views);
            // A driver that is slow to drop its references leaves them for the next command.
            assert!((0..100).any(|_| rig.x.to_vec(&rig.queue).is_ok() && live() == 0));
        }
    });
}

#[test]
fn sub_buffers_overlap_only_for_the_launch_that_needs_them_where_that_crashes() {
    let quirks = "+overlapping_sub_buffers_crash,-sub_buffers_upset_their_parent";
    with_quirks(quirks, |rig| {
        rig.launch([(0, 2), (2, 4)]);
        rig.launch([(4, 6), (6, 8)]);
        rig.x.to_vec(&rig.queue).unwrap();
        assert_eq!(live(), 4);
        rig.launch([(1, 5), (6, 8)]);
        assert_eq!(live(), 2);

        (0..3).for_each(|_| rig.launch([(0, 9), (1, 10)]));
        assert_eq!((live(), calls("clCreateSubBuffer")), (2, 7));
        rig.x.to_vec(&rig.queue).unwrap();
        assert_eq!(live(), 0);
    });
}
