//! Commands on any mix of queues and devices equal the same steps on the host.

use cl::{Buffer, BufferSlice, Context, Device, Kernel, Program, Queue, Svm, SvmKind, UserEvent};
use cl_tests::require;

const SOURCE: &str = "
uint churn(uint x, uint rounds) { while (rounds--) x = x * 1664525u + 1013904223u; return x; }
kernel void mix_in(global uint *out, global const uint *in, uint rounds) {
    size_t i = get_global_id(0);
    out[i] = churn(out[i] ^ in[i], rounds);
}
kernel void sloppy(global uint *out, uint rounds) { size_t i = get_global_id(0); out[i] = churn(out[i], rounds); }";

fn churn(x: u32, rounds: u32) -> u32 {
    (0..rounds).fold(x, |x, _| {
        x.wrapping_mul(1_664_525).wrapping_add(1_013_904_223)
    })
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

struct Rig {
    context: Context,
    queues: Vec<Queue>,
    mix_in: Kernel,
    sloppy: Kernel,
}

impl Rig {
    /// Two in-order queues and, where there are such, an out-of-order one on each device.
    fn new(devices: &[Device]) -> Self {
        let context = Context::builder().devices(devices).build().unwrap();
        let build = |device, unordered| {
            Queue::builder(&context)
                .device(device)
                .out_of_order(unordered)
                .build()
                .ok()
        };
        let queues = devices
            .iter()
            .flat_map(|device| [false, false, true].map(|unordered| build(device, unordered)))
            .flatten()
            .collect();
        let program = Program::from_source(&context, SOURCE).unwrap();
        let [mix_in, sloppy] = ["mix_in", "sloppy"].map(|name| program.kernel(name).unwrap());
        Self {
            context,
            queues,
            mix_in,
            sloppy,
        }
    }

    /// Whether `steps` random commands gave what the host computes.
    ///
    /// Each array is there as one wrapper; or, to switch ordering off, as one wrapper for each queue.
    fn agrees(
        &self,
        seed: u64,
        steps: usize,
        arrays: &mut [Vec<&mut BufferSlice<u32>>; 2],
    ) -> cl::Result<bool> {
        let (len, unit) = (arrays[0][0].len(), arrays[0][0].len() / 4);
        let mut model = [
            arrays[0][0].to_vec(&self.queues[0])?,
            arrays[1][0].to_vec(&self.queues[0])?,
        ];
        let (mut random, mut agrees) = (Random(seed), true);
        let (mut reads, mut gates) = (Vec::new(), Vec::<UserEvent>::new());
        for _ in 0..steps {
            let lane = random.below(self.queues.len());
            let (mut queue, action) = (self.queues[lane].clone(), random.below(12));
            if action < 3 || random.below(6) == 0 {
                // Blocking behind a gate that only this thread can open would never end.
                while !gates.is_empty() {
                    gates.swap_remove(random.below(gates.len())).complete()?;
                }
            } else if random.below(12) == 0 {
                gates.push(UserEvent::new(&self.context)?);
                queue = queue.after(gates.last().map(UserEvent::event));
            }
            let ([a, b], [model_a, model_b]) = (&mut *arrays, &mut model);
            let ((target, model), (source, known)) = match random.below(2) {
                0 => ((a, model_a), (&*b, &*model_b)),
                _ => ((b, model_b), (&*a, &*model_a)),
            };
            let wrapper = lane % target.len();
            let (target, source) = (&mut *target[wrapper], &*source[wrapper]);
            let (value, rounds) = (random.below(1 << 30) as u32, [1, 1, 300][random.below(3)]);
            let start = if action < 9 {
                random.below(len)
            } else {
                random.below(4) * unit
            };
            let end = if action < 9 {
                start + random.below(len - start + 1)
            } else {
                len.min(start + (1 + random.below(4)) * unit)
            };
            let (mut view, from) = (target.slice_mut(start..end)?, source.slice(start..end)?);
            let (part, other) = (&mut model[start..end], &known[start..end]);
            match action {
                0 => {
                    part.fill(value);
                    view.write(&queue, part)?;
                }
                1 => agrees &= view.to_vec(&queue)? == part,
                2 => {
                    let mut mapping = view.map_mut(&queue)?;
                    agrees &= *mapping == *part;
                    part.reverse();
                    mapping.reverse();
                }
                3 => {
                    part.iter_mut()
                        .zip(value..)
                        .for_each(|(x, value)| *x = value);
                    drop(view.write_async(&queue, part.to_vec())?);
                }
                4 => reads.push((view.read_async(&queue, vec![0; part.len()])?, part.to_vec())),
                5 => {
                    part.fill(value);
                    view.fill(&queue, value)?;
                }
                6 | 7 => {
                    part.copy_from_slice(other);
                    view.copy_from(&queue, &from)?;
                }
                8 => view.migrate(&queue)?,
                9 => {
                    part.iter_mut()
                        .zip(other)
                        .for_each(|(x, y)| *x = churn(*x ^ y, rounds));
                    launch!(self.mix_in, &queue, part.len(), (&mut view, &from, rounds))?;
                }
                10 => {
                    part.iter_mut().for_each(|x| *x = churn(*x, rounds));
                    // Shared, but not `const`: it has to count as a write.
                    launch!(self.sloppy, &queue, part.len(), (&view, rounds))?;
                }
                _ => {
                    part.iter_mut().for_each(|x| *x = churn(*x, rounds));
                    let (mut left, mut right) = view.split_at_mut(unit)?;
                    let second = &self.queues[random.below(self.queues.len())];
                    launch!(self.sloppy, &queue, left.len(), (&mut left, rounds))?;
                    launch!(self.sloppy, second, right.len(), (&mut right, rounds))?;
                }
            }
        }
        gates.into_iter().try_for_each(UserEvent::complete)?;
        for (transfer, expected) in reads {
            agrees &= transfer.wait()? == expected;
        }
        for (array, expected) in arrays.iter().zip(&model) {
            agrees &= array[0].to_vec(&self.queues[0])? == *expected;
        }
        Ok(agrees)
    }

    fn buffers(&self) -> [Buffer<u32>; 2] {
        let step = Buffer::<u32>::zeros(&self.queues[0], 0)
            .unwrap()
            .split_step();
        [1, 2].map(|value| Buffer::filled(&self.queues[0], 4 * step.max(64), value).unwrap())
    }

    fn check(&self, [a, b]: [&mut BufferSlice<u32>; 2]) {
        let mut arrays = [vec![a], vec![b]];
        for seed in 0..if cl_tests::full() { 300 } else { 6 } {
            assert!(self.agrees(seed, 150, &mut arrays).unwrap(), "seed {seed}");
        }
    }
}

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
    let rig = one_device();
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
    let rig = one_device();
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
