//! Commands on any mix of queues and devices equal the same steps on the host.

pub mod rig;
mod threads;

use cl::{Buffer, Device, Queue, Svm, SvmKind, UserEvent};
use cl_tests::require;

use self::rig::{Rig, churn};

fn one_device() -> Rig {
    Rig::new(&[Device::auto().unwrap()])
}

#[test]
fn random_commands_on_one_queue_equal_the_host_model() {
    let mut rig = one_device();
    rig.queues.truncate(1);
    let [mut a, mut b] = rig.buffers();
    rig.check([&mut a, &mut b]);
}

#[test]
fn random_commands_on_several_queues_equal_the_host_model() {
    let rig = one_device();
    let [mut a, mut b] = rig.buffers();
    rig.check([&mut a, &mut b]);
}

#[test]
fn random_commands_on_two_devices_equal_the_host_model() {
    let devices = Device::auto()
        .unwrap()
        .platform()
        .unwrap()
        .devices()
        .unwrap();
    require!(devices.len() > 1, "only one device");
    let rig = Rig::new(&devices[..2]);
    let [mut a, mut b] = rig.buffers();
    rig.check([&mut a, &mut b]);
}

fn check_svm(kind: SvmKind) {
    let mut rig = one_device();
    rig.has_native_kernels = false;
    require!(kind.is_supported(&rig.context), "no {kind:?} SVM");
    let [mut a, mut b] = [(); 2].map(|()| Svm::zeros(&rig.queues[0], kind, 256).unwrap());
    rig.check([&mut a, &mut b]);
}

#[test]
fn random_commands_on_coarse_svm_equal_the_host_model() {
    check_svm(SvmKind::Coarse);
}

#[test]
fn random_commands_on_fine_svm_equal_the_host_model() {
    check_svm(SvmKind::Fine);
}

#[test]
fn random_commands_on_system_memory_equal_the_host_model() {
    check_svm(SvmKind::System);
}

#[test]
fn with_ordering_switched_off_the_same_commands_go_wrong() {
    require!(
        !crate::is_oclgrind(),
        "the driver reports each wrong access"
    );
    let mut rig = one_device();
    // A closure that races on its slices would be undefined behaviour of this program's own.
    rig.has_native_kernels = false;
    // Each wrapper would make sub-buffers that overlap the others', which crashes NVIDIA.
    rig.has_views = false;
    // Each wrapper has a history of its own, so commands through different ones are not ordered.
    // SAFETY: this breaks the contract on purpose, but only the contents of live buffers can suffer.
    let twin =
        |buffer: &Buffer<u32>| unsafe { Buffer::<u32>::retain_raw(buffer.as_raw()) }.unwrap();
    let originals = rig.buffers();
    rig.queues[0].finish().unwrap();
    let mut twins = originals
        .each_ref()
        .map(|buffer| rig.queues.iter().map(|_| twin(buffer)).collect::<Vec<_>>());
    let mut arrays = twins
        .each_mut()
        .map(|twins| twins.iter_mut().map(|twin| &mut **twin).collect());
    assert!((0..20).any(|seed| !rig.agrees(seed, 150, &mut arrays).unwrap()));
}

#[test]
fn a_queue_that_is_created_later_follows_the_commands_before_it() {
    let mut rig = one_device();
    rig.queues.truncate(1);
    let [mut a, _] = rig.buffers();
    launch!(rig.sloppy, &rig.queues[0], a.len(), (&mut a, 20_000u32)).unwrap();
    let (_second, third) = (
        Queue::new(&rig.context).unwrap(),
        Queue::new(&rig.context).unwrap(),
    );
    assert_eq!(a.to_vec(&third).unwrap(), vec![churn(1, 20_000); a.len()]);
}

#[test]
fn a_migration_that_moves_nothing_still_carries_the_order() {
    let rig = one_device();
    let ([mut a, _], mut expected) = (rig.buffers(), 1);
    for mover in &rig.queues {
        launch!(rig.sloppy, &rig.queues[0], a.len(), (&mut a, 5_000u32)).unwrap();
        a.migrate(mover).unwrap();
        expected = churn(expected, 5_000);
        assert_eq!(a.to_vec(&rig.queues[1]).unwrap()[0], expected);
    }
}

#[test]
fn readers_and_disjoint_splits_do_not_wait_for_each_other() {
    let rig = one_device();
    let (first, second) = (&rig.queues[0], &rig.queues[1]);
    let ([mut a, mut b], gate) = (rig.buffers(), UserEvent::new(&rig.context).unwrap());
    let (held, half) = (first.after([gate.event()]), a.len() / 2);
    let (mut left, mut right) = b.split_at_mut(half).unwrap();
    launch!(rig.mix_in, &held, half, (&mut left, &a, 1u32)).unwrap();
    second
        .event_for(|queue| launch!(rig.mix_in, queue, half, (&mut right, &a, 1u32)))
        .unwrap()
        .wait()
        .unwrap();
    assert_eq!(a.to_vec(second).unwrap()[0], 1);
    let write = second.event_for(|queue| a.fill(queue, 0)).unwrap();
    assert_eq!(write.status().unwrap(), cl::enums::ExecutionStatus::QUEUED);
    gate.complete().unwrap();
    drop((left, right));
    assert_eq!(b.to_vec(second).unwrap(), vec![churn(3, 1); 2 * half]);
}

/// Holds a fill of the front half, and expects commands on the back half to end meanwhile.
fn halves_are_held_apart(rig: &Rig, whole: &mut cl::BufferSlice<u32>) {
    let (first, second) = (&rig.queues[0], &rig.queues[1]);
    let (gate, half) = (UserEvent::new(&rig.context).unwrap(), whole.len() / 2);
    let (mut front, mut back) = whole.split_at_mut(half).unwrap();
    front.fill(&first.after([gate.event()]), 1).unwrap();
    let free = second.event_for(|queue| {
        back.fill(queue, 2)?;
        launch!(rig.sloppy, queue, half, (&mut back, 1u32))?;
        back.migrate(queue)
    });
    let (free, (sender, ended)) = (free.unwrap(), std::sync::mpsc::channel());
    free.on_complete(move |result| sender.send(result.is_ok()).unwrap());
    assert!(ended.recv_timeout(crate::PATIENCE).unwrap());
    assert_eq!(back.to_vec(second).unwrap(), vec![churn(2, 1); half]);
    back.write(second, &vec![3; half]).unwrap();

    // One element in common is enough to be held.
    let mut across = whole.slice_mut(half - 1..=half).unwrap();
    let held = second.event_for(|queue| across.fill(queue, 4)).unwrap();
    assert_eq!(held.status().unwrap(), cl::enums::ExecutionStatus::QUEUED);
    gate.complete().unwrap();
    let expected = [vec![1; half - 1], vec![4; 2], vec![3; half - 1]].concat();
    assert_eq!(whole.to_vec(first).unwrap(), expected);
}

#[test]
fn a_command_is_held_only_behind_one_that_it_overlaps() {
    let rig = one_device();
    halves_are_held_apart(&rig, &mut rig.buffers()[0]);
}

#[test]
fn a_command_on_svm_is_held_only_behind_one_that_it_overlaps() {
    let rig = one_device();
    require!(SvmKind::Coarse.is_supported(&rig.context), "no SVM");
    halves_are_held_apart(
        &rig,
        &mut Svm::zeros(&rig.queues[0], SvmKind::Coarse, 256).unwrap(),
    );
}

#[test]
fn a_mapping_waits_for_held_commands_on_any_part() {
    let rig = one_device();
    let ([mut a, _], gate) = (rig.buffers(), UserEvent::new(&rig.context).unwrap());
    let (mut front, mut back) = a.split_at_mut(1).unwrap();
    let held = rig.queues[0].after([gate.event()]);
    let fill = held.event_for(|queue| front.fill(queue, 5)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            gate.complete().unwrap();
        });
        let _mapping = back.map(&rig.queues[1]).unwrap();
        assert_eq!(fill.status().unwrap(), cl::enums::ExecutionStatus::COMPLETE);
    });
}

#[test]
fn native_kernels_and_replays_are_held_only_behind_what_they_overlap() {
    let rig = one_device();
    let (first, second) = (&rig.queues[0], &rig.queues[1]);
    let ([mut a, b], gate) = (rig.buffers(), UserEvent::new(&rig.context).unwrap());
    let quarter = a.len() / 4;
    let [left, middle, right, _] = &mut a.chunks_mut(quarter).unwrap()[..] else {
        unreachable!()
    };
    let around = cl::CommandBuffer::record(second, |queue| {
        left.fill(queue, 5).and(right.fill(queue, 6))
    })
    .unwrap();
    middle.fill(&first.after([gate.event()]), 9).unwrap();
    let (sender, ended) = std::sync::mpsc::channel();
    let free = second.event_for(|queue| {
        around.replay(queue)?;
        match rig.has_native_kernels {
            true => queue.launch_native((&mut *left, &b), |(left, b)| left[0] += b[0]),
            false => left.slice_mut(..1)?.fill(queue, 7),
        }
    });
    free.unwrap()
        .on_complete(move |result| sender.send(result.is_ok()).unwrap());
    assert!(ended.recv_timeout(crate::PATIENCE).unwrap());
    gate.complete().unwrap();
    let firsts = a.to_vec(first).unwrap().into_iter().step_by(quarter);
    assert_eq!(Vec::from_iter(firsts), [7, 9, 6, 1]);
}
