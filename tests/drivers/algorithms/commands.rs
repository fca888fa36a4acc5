//! Algorithms among other commands.

use cl::algorithms::*;
use cl::{Buffer, CommandBuffer, ErrorKind, ProgramCache, Queue, Timeline, UserEvent};

use super::{assert_holds, assert_refused, noise, queue, several_tiles, upload};

#[test]
fn a_loop_of_steps_never_waits_and_can_be_replayed() {
    let (queue, len) = (queue(), several_tiles());
    let mut x = Buffer::from_iter(&queue, 0..len as u32).unwrap();
    let (mut kept, mut total) = (
        Buffer::<u32>::zeros(&queue, len).unwrap(),
        upload(&queue, &[0u32]),
    );
    let mut count = upload(&queue, &[0u64]);
    let step = CommandBuffer::record(&queue, |queue| {
        x.filter_into(queue, "x & 1", &mut kept, &mut count)?;
        kept.iter().take(&count).sum_into(queue, &mut total)?;
        x.update(queue, with("total", &total), "x / 2 + total[0] % 3")
    })
    .unwrap();
    // A call that waited would never return.
    let go = UserEvent::new(&queue.context().unwrap()).unwrap();
    let mut data = Vec::from_iter(0..len as u32);
    for _ in 0..3 {
        step.replay(&queue.after([go.event()])).unwrap();
        let total = data.iter().filter(|x| *x & 1 == 1).sum::<u32>();
        data.iter_mut().for_each(|x| *x = *x / 2 + total % 3);
    }
    go.complete().unwrap();
    assert_holds(&queue, &x, &data);

    let (x, two, none) = (
        upload(&queue, &[5u32, 3, 1]),
        upload(&queue, &[2u64]),
        upload(&queue, &[0u64]),
    );
    assert_holds(
        &queue,
        &x.iter().take(&two).prefix_sum(&queue).unwrap(),
        &[5, 8, 0],
    );
    assert_eq!(x.iter().take(&none).min(&queue).unwrap(), None);
}

#[test]
fn they_follow_other_queues_and_give_events() {
    let (first, second) = (queue(), queue());
    let unordered = Queue::builder(&first.context().unwrap())
        .out_of_order(true)
        .build();
    let third = unordered.unwrap_or_else(|_| queue());
    let mut data = noise::<u32>(8, several_tiles());
    let mut x = upload(&first, &data);
    let sorted = third.event_for(|queue| x.sort(queue)).unwrap();
    let odd = x.filter(&second, "x & 1").unwrap();
    sorted.wait().unwrap();
    data.sort_unstable();
    data.retain(|x| x & 1 == 1);
    assert_holds(&first, &odd, &data);
}

#[test]
fn a_cancelled_call_leaves_its_input_and_the_next_one_works() {
    let queue = queue();
    let data = noise::<u32>(9, several_tiles());
    let mut x = upload(&queue, &data);
    let go = UserEvent::new(&queue.context().unwrap()).unwrap();
    let sorted = queue
        .after([go.event()])
        .event_for(|queue| x.sort(queue))
        .unwrap();
    go.fail("not today").unwrap();
    assert_refused(sorted.wait(), ErrorKind::Execution, "not today");
    let _ = queue.finish();
    assert_holds(&queue, &x, &data);
    assert_eq!(
        x.filter(&queue, "x & 1").unwrap().len(),
        data.iter().filter(|x| *x & 1 == 1).count()
    );
}

#[test]
fn threads_share_the_programs_and_the_scratch_memory() {
    let (queue, len) = (queue(), several_tiles());
    std::thread::scope(|scope| {
        for value in 1..=if crate::is_oclgrind() { 1 } else { 4u32 } {
            let queue = &queue;
            scope.spawn(move || {
                let x = Buffer::filled(queue, len, value).unwrap();
                let expected = Vec::from_iter((1..=len as u32).map(|n| n * value));
                (0..5).for_each(|_| assert_holds(queue, &x.prefix_sum(queue).unwrap(), &expected));
            });
        }
    });
}

#[test]
fn scratch_memory_is_reused_and_goes_with_its_context() {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    let x = Buffer::<u32>::zeros(&queue, 1024).unwrap();
    let sizes = [(); 3].map(|()| {
        drop(x.prefix_sum(&queue).unwrap());
        scratch_bytes(&context).unwrap()
    });
    assert!(
        (4096..8192).contains(&sizes[0]) && sizes[2] == sizes[0],
        "{sizes:?}"
    );
    free_scratch(&context).unwrap();
    assert_eq!(scratch_bytes(&context).unwrap(), 0);

    let (sender, freed) = std::sync::mpsc::channel();
    x.prefix_sum(&queue)
        .unwrap()
        .on_destroy(move || _ = sender.send(()))
        .unwrap();
    queue.finish().unwrap();
    drop((x, queue, context));
    freed.recv_timeout(crate::PATIENCE).unwrap();
}

#[test]
fn a_call_is_on_the_timeline_and_its_program_in_the_cache() {
    let body = || {
        let folder = tempfile::tempdir().unwrap();
        let cache = ProgramCache::open(folder.path()).unwrap();
        ProgramCache::set_default(&cache);
        let trace = folder.path().join("trace.json");
        let timeline = Timeline::start(&trace).unwrap();
        // A miss would put a new file in the entry's place.
        let entries = [(); 2].map(|()| {
            assert_eq!(indices::<u32>(5).sum(&cl_tests::queue()).unwrap(), 10);
            let files = std::fs::read_dir(cache.path()).unwrap();
            Vec::from_iter(files.map(|file| file.unwrap().metadata().unwrap().created().ok()))
        });
        assert!(
            entries[0].len() == 1 && entries[0] == entries[1],
            "{entries:?}"
        );
        timeline.finish().unwrap();
        assert_eq!(
            std::fs::read_to_string(trace)
                .unwrap()
                .matches("\"sum\"")
                .count(),
            2
        );
    };
    cl_tests::isolate::isolated(|child| child, body);
}
