//! Who hears of a fault.

use cl::enums::ExecutionStatus;
use cl::{Buffer, CommandBuffer, Kernel, Queue, Timeline, UserEvent};
use cl_tests::require;

use super::{fault_of, kernel};

/// Sets `x[at]` to 1.
const POKE: &str = "kernel void k(global int *x, int at) { x[at] = 1; }";

struct Rig {
    queue: Queue,
    poke: Kernel,
    x: Buffer<i32>,
}

impl Rig {
    fn new() -> Self {
        Self::on(cl_tests::queue())
    }

    fn on(queue: Queue) -> Self {
        let (poke, x) = (kernel(&queue, POKE), Buffer::zeros(&queue, 2).unwrap());
        Self { queue, poke, x }
    }

    fn poke(&mut self, at: i32) {
        self.poke.run(&self.queue, 1, (&mut self.x, at)).unwrap();
    }

    fn poke_event(&mut self, at: i32) -> cl::Event {
        let run = |queue: &Queue| self.poke.run(queue, 1, (&mut self.x, at));
        self.queue.event_for(run).unwrap()
    }

    fn another_queue(&self) -> Queue {
        Queue::new(&self.queue.context().unwrap()).unwrap()
    }
}

#[test]
fn each_kind_of_blocking_call_reports_a_fault_once() {
    let mut rig = Rig::new();
    let calls: [fn(&mut Rig) -> cl::Result<()>; 8] = [
        |rig| rig.queue.finish(),
        |rig| rig.x.to_vec(&rig.queue).map(drop),
        |rig| rig.x.write(&rig.queue, &[0, 0]),
        |rig| rig.x.map(&rig.queue).map(drop),
        |rig| rig.queue.marker()?.wait(),
        |rig| crate::block_on(rig.queue.marker()?),
        |rig| Ok(rig.x.read_async(&rig.queue, vec![0; 2])?.wait().map(drop)?),
        |rig| Ok(crate::block_on(rig.x.read_async(&rig.queue, vec![0; 2])?).map(drop)?),
    ];
    let mut second = None;
    for _ in 0..2 {
        for (call, at) in calls.iter().zip(2..) {
            rig.poke(at);
            rig.poke(0);
            // Making a buffer waits too, but has nothing to do with the launch.
            Buffer::from_slice(&rig.queue, &[1]).unwrap();
            assert_eq!(fault_of(call(&mut rig)).index(), [i64::from(at)]);
            call(&mut rig).unwrap();
        }
        second.get_or_insert_with(|| rig.another_queue());
    }
}

#[test]
fn a_launchs_own_event_has_its_fault_and_then_the_queue_does_not() {
    let mut rig = Rig::new();
    let (good, bad) = (rig.poke_event(1), rig.poke_event(5));
    good.wait().unwrap();
    assert_eq!(fault_of(bad.wait()).index(), [5]);
    assert!(bad.status().unwrap().raw() < 0);
    assert_eq!(fault_of(crate::block_on(rig.poke_event(6))).index(), [6]);
    let (sender, told) = std::sync::mpsc::channel();
    (rig.poke_event(7)).on_complete(move |result| sender.send(result).unwrap());
    assert_eq!(
        fault_of(told.recv_timeout(crate::PATIENCE).unwrap()).index(),
        [7]
    );
    assert_eq!(rig.x.to_vec(&rig.queue).unwrap(), [0, 1]);
}

#[test]
fn thousands_of_launches_in_flight_each_keep_their_own_fault() {
    let mut rig = Rig::new();
    let events = Vec::from_iter((2..2500).map(|at| (at, rig.poke_event(at))));
    for (at, event) in events {
        assert_eq!(fault_of(event.wait()).index(), [i64::from(at)]);
    }
}

#[test]
fn a_fault_follows_the_data_and_the_wait_lists_to_other_queues_and_nothing_else() {
    let mut rig = Rig::new();
    let [second, third] = [(); 2].map(|()| rig.another_queue());
    let [mut copy, unrelated] = [(); 2].map(|()| Buffer::<i32>::zeros(&second, 2).unwrap());
    for has_ended in [false, true] {
        rig.poke(2);
        if has_ended {
            let marker = rig.queue.marker().unwrap();
            while marker.status().unwrap() != ExecutionStatus::COMPLETE {}
        }
        unrelated.to_vec(&third).unwrap();
        second.finish().unwrap();
        copy.copy_from(&second, &rig.x).unwrap();
        assert_eq!(fault_of(copy.to_vec(&third)).index(), [2]);
    }
    let event = rig.poke_event(3);
    assert_eq!(
        fault_of(unrelated.to_vec(&third.after([&event]))).index(),
        [3]
    );
    for queue in [&rig.queue, &second, &third] {
        queue.finish().unwrap();
    }
}

#[test]
fn a_fault_outlives_its_queue_and_reaches_one_that_is_made_later() {
    let mut rig = Rig::new();
    rig.poke(2);
    let second = rig.another_queue();
    assert_eq!(fault_of(rig.x.to_vec(&second)).index(), [2]);
    rig.poke(3);
    rig.queue = second;
    assert_eq!(fault_of(rig.x.to_vec(&rig.queue)).index(), [3]);

    rig.poke(4);
    let (context, Rig { queue, x, .. }) = (rig.queue.context().unwrap(), rig);
    drop(queue);
    assert_eq!(
        fault_of(x.to_vec(&Queue::new(&context).unwrap())).index(),
        [4]
    );
}

#[test]
fn on_an_out_of_order_queue_a_read_hears_only_of_its_own_memory() {
    let queue = Queue::builder(&cl_tests::context())
        .out_of_order(true)
        .build();
    require!(queue.is_ok(), "no out-of-order queues");
    let mut rig = Rig::on(queue.unwrap());
    let mut other = Buffer::<i32>::zeros(&rig.queue, 2).unwrap();
    for at in 2..5 {
        rig.poke(at);
        rig.poke.run(&rig.queue, 1, (&mut other, 1)).unwrap();
        assert_eq!(other.to_vec(&rig.queue).unwrap(), [0, 1]);
        let result = match at {
            2 => rig.x.to_vec(&rig.queue).map(drop),
            3 => rig.queue.finish(),
            _ => (rig.queue.barrier()).and_then(|()| other.to_vec(&rig.queue).map(drop)),
        };
        assert_eq!(fault_of(result).index(), [i64::from(at)]);
    }
    rig.queue.finish().unwrap();
}

#[test]
fn of_many_faults_the_first_is_reported_and_the_rest_are_mentioned() {
    let mut rig = Rig::new();
    (2..400).for_each(|at| rig.poke(if at % 7 == 0 { at } else { 0 }));
    let error = rig.queue.finish().unwrap_err();
    assert_eq!(error.kernel_fault().unwrap().index(), [7]);
    assert!(
        error
            .message()
            .ends_with("\n  later launches failed too: `k`"),
        "{error}"
    );
    assert_eq!(rig.x.to_vec(&rig.queue).unwrap(), [1, 0]);
}

#[test]
fn a_launch_can_be_held_and_recorded_and_each_replay_reports_for_itself() {
    let mut rig = Rig::new();
    let gate = UserEvent::new(&rig.queue.context().unwrap()).unwrap();
    (rig.poke
        .run(&rig.queue.after([gate.event()]), 1, (&mut rig.x, 2)))
    .unwrap();
    gate.complete().unwrap();
    assert_eq!(fault_of(rig.queue.finish()).index(), [2]);

    let follow = kernel(&rig.queue, "kernel void k(global int *x) { x[x[0]] = 9; }");
    let recorded =
        CommandBuffer::record(&rig.queue, |queue| follow.run(queue, 1, (&mut rig.x,))).unwrap();
    for at in [5, 1, 6] {
        rig.x.write(&rig.queue, &[at, 0]).unwrap();
        recorded.replay(&rig.queue).unwrap();
        match rig.x.to_vec(&rig.queue) {
            Ok(x) => assert_eq!(x, [1, 9]),
            result => assert_eq!(fault_of(result).index(), [i64::from(at)]),
        }
    }
}

#[test]
fn threads_on_their_own_queues_each_hear_of_their_own_faults() {
    let rig = Rig::new();
    let queues = [(); 4].map(|()| rig.another_queue());
    std::thread::scope(|scope| {
        for (queue, own) in queues.iter().zip(10..) {
            let poke = &rig.poke;
            scope.spawn(move || {
                let mut x = Buffer::<i32>::zeros(queue, 2).unwrap();
                for round in 0..50 {
                    let at = if round % 3 == 0 { own } else { 1 };
                    poke.run(queue, 1, (&mut x, at)).unwrap();
                    let index = x
                        .to_vec(queue)
                        .err()
                        .map(|error| error.kernel_fault().unwrap().index()[0]);
                    assert_eq!(index, (at > 1).then_some(own.into()));
                }
            });
        }
    });
}

#[test]
fn the_timeline_and_the_events_timing_show_the_kernel() {
    let body = || {
        let file = tempfile::NamedTempFile::new().unwrap();
        let timeline = Timeline::start(file.path()).unwrap();
        let event = Rig::new().poke_event(0);
        assert_eq!(
            event.command_type().unwrap(),
            cl::enums::CommandType::NDRANGE_KERNEL
        );
        event.timing().unwrap();
        timeline.finish().unwrap();
        let json = std::fs::read_to_string(file.path()).unwrap();
        assert_eq!(
            (
                json.matches("\"k\"").count(),
                json.matches("\"read\"").count()
            ),
            (1, 0)
        );
    };
    cl_tests::isolate::isolated(|child| child, body);
}
