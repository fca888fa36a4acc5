//! Intel's unified shared memory, and buffers with an address.

use cl::algorithms::*;
use cl::enums::UnifiedSharedMemoryTypeIntel as Type;
use cl::{
    Buffer, CommandBuffer, Context, Device, ErrorKind, Indirect, Program, Queue, Usm, UsmKind,
};
use cl_tests::require;

const KINDS: [(UsmKind, Type); 3] = [
    (UsmKind::Device, Type::DEVICE_INTEL),
    (UsmKind::Host, Type::HOST_INTEL),
    (UsmKind::Shared, Type::SHARED_INTEL),
];
const SOURCE: &str = "
kernel void add(int n, global int *x) { x[get_global_id(0)] += n; }
kernel void follow(global const ulong *links, global int *out) {
    out[get_global_id(0)] = *(global const int *)links[get_global_id(0)];
}";

fn has_usm(context: &Context) -> bool {
    KINDS.iter().all(|kind| kind.0.is_supported(context))
}

#[test]
fn every_kind_takes_the_commands_of_a_buffer() {
    let context = cl_tests::context();
    require!(has_usm(&context), "USM");
    let (queue, other) = (Queue::new(&context).unwrap(), Queue::new(&context).unwrap());
    let add = Program::from_source(&context, SOURCE)
        .unwrap()
        .kernel("add")
        .unwrap();
    for (kind, own_type) in KINDS {
        let mut x = Usm::from_slice(&queue, kind, &[1, 2, 3, 4]).unwrap();
        add.run(&other, 2, (10, &mut x.slice_mut(1..3).unwrap()))
            .unwrap();
        x.slice_mut(3..).unwrap().fill(&queue, -1).unwrap();
        x.migrate(&other).unwrap();
        x.advise(&queue, 0x4208).unwrap();
        assert_eq!(
            (x.to_vec(&queue).unwrap(), x.sum(&other).unwrap()),
            (vec![1, 12, 13, -1], 25)
        );
        for (kind, _) in KINDS {
            let mut y = Usm::zeros(&queue, kind, 4).unwrap();
            let copy = CommandBuffer::record(&queue, |queue| y.copy_from(queue, &x)).unwrap();
            copy.replay(&queue).unwrap();
            assert_eq!(y.to_vec(&other).unwrap(), [1, 12, 13, -1]);
        }
        match x.map_mut(&queue) {
            Ok(mut mapped) => assert_eq!(
                (
                    std::mem::replace(&mut mapped[0], 5),
                    kind == UsmKind::Device
                ),
                (1, false)
            ),
            Err(error) => assert!(
                kind == UsmKind::Device && error.message().contains("cannot map"),
                "{error}"
            ),
        }
        assert_eq!(
            (x.type_intel().unwrap(), x.size_intel().unwrap(), x.kind()),
            (own_type, 16, kind)
        );
        assert_eq!(x.index_of(x.address_of(3).unwrap()), Some(3));
        add.run(&queue, 5, (1, &mut x)).unwrap();
        assert_eq!(queue.finish().unwrap_err().kind(), ErrorKind::KernelFault);

        let odd = Usm::filled(&queue, kind, 30_000, [1u8, 2, 3]).unwrap();
        assert!(odd.to_vec(&queue).unwrap() == [[1, 2, 3]; 30_000]);
        assert_eq!(
            Usm::<u8>::zeros(&queue, kind, 0)
                .unwrap()
                .to_vec(&queue)
                .unwrap(),
            [0u8; 0]
        );
        let mixed = Buffer::zeros(&queue, 4)
            .unwrap()
            .copy_from(&queue, &x)
            .unwrap_err();
        assert!(
            mixed.message().contains("between a buffer and USM"),
            "{mixed}"
        );
    }
}

#[test]
fn a_kernel_follows_addresses_into_indirect_usm() {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    require!(has_usm(&context), "USM");
    let follow = Program::from_source(&context, SOURCE)
        .unwrap()
        .kernel("follow")
        .unwrap();
    let mut out = Buffer::<i32>::zeros(&queue, 2).unwrap();
    for ((kind, _), n) in KINDS.into_iter().zip(0..) {
        let far = Usm::from_slice(&queue, kind, &[n, n + 10]).unwrap();
        let links =
            Buffer::from_slice(&queue, &[1, 0].map(|at| far.address_of(at).unwrap() as u64))
                .unwrap();
        // SAFETY: both links are to elements of `far`.
        unsafe { follow.launch(&queue, 2, (&links, &mut out, Indirect(&far))) }.unwrap();
        drop(far);
        assert_eq!(out.to_vec(&queue).unwrap(), [n + 10, n]);
    }
    let mut own = Usm::from_slice(&queue, UsmKind::Host, &[0u64; 2]).unwrap();
    let addresses = [own.address_of(1).unwrap() as u64, 0];
    own.write(&queue, &addresses).unwrap();
    // SAFETY: the link is into the argument itself. The list of the last launch has been freed.
    unsafe { follow.launch(&queue, 1, (&own, &mut out)) }.unwrap();
    assert_eq!(out.to_vec(&queue).unwrap()[0], 0);
}

#[test]
fn only_host_usm_serves_a_second_device() {
    let devices = Device::auto()
        .unwrap()
        .platform()
        .unwrap()
        .devices()
        .unwrap();
    let context = Context::builder().devices(&devices).build().unwrap();
    require!(
        devices.len() > 1 && has_usm(&context),
        "two devices with USM"
    );
    let [first, second] = [0, 1].map(|at| {
        Queue::builder(&context)
            .device(&devices[at])
            .build()
            .unwrap()
    });
    for (kind, _) in KINDS {
        let x = Usm::filled(&first, kind, 2, 7u8).unwrap();
        match x.to_vec(&second) {
            Ok(all) => assert_eq!((kind, all), (UsmKind::Host, vec![7, 7])),
            Err(error) => assert!(
                kind != UsmKind::Host && error.message().contains("another device"),
                "{error}"
            ),
        }
    }
}

#[test]
fn a_kernel_follows_addresses_into_a_buffer() {
    let queue = cl_tests::queue();
    let (context, device) = (queue.context().unwrap(), queue.device().unwrap());
    require!(
        device.has_extension("cl_ext_buffer_device_address"),
        "cl_ext_buffer_device_address"
    );
    let follow = Program::from_source(&context, SOURCE)
        .unwrap()
        .kernel("follow")
        .unwrap();
    let mut far = Buffer::builder()
        .device_address(true)
        .from_slice(&queue, &[5, 6, 7])
        .unwrap();
    let links = Buffer::from_slice(
        &queue,
        &[2, 0].map(|at| far.address_of(&device, at).unwrap()),
    )
    .unwrap();
    let mut out = Buffer::<i32>::zeros(&queue, 2).unwrap();
    far.slice_mut(..1)
        .unwrap()
        .fill(&Queue::new(&context).unwrap(), 8)
        .unwrap();
    // SAFETY: both links are to elements of `far`.
    unsafe { follow.launch(&queue, 2, (&links, &mut out, Indirect(&far))) }.unwrap();
    assert_eq!(out.to_vec(&queue).unwrap(), [7, 8]);
    assert!(
        far.address_of(&device, 3)
            .unwrap_err()
            .message()
            .contains("no element 3")
    );
    assert!(
        out.address_of(&device, 0)
            .unwrap_err()
            .message()
            .contains("`device_address`")
    );
    // SAFETY: it is refused.
    let refused = unsafe { follow.launch(&queue, 2, (&links, &mut far, Indirect(&out))) };
    assert!(refused.unwrap_err().message().contains("`device_address`"));
}
