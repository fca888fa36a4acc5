//! Queues on the device.

use cl::{Buffer, Context, DeviceQueue, ErrorKind, Program, Queue};
use cl_tests::require;

const SOURCE: &str = "
void spawn(queue_t queue, global int *out) {
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4), ^{ out[get_global_id(0)] += get_global_id(0); });
}
kernel void by_default(global int *out) { spawn(get_default_queue(), out); }
kernel void by_argument(queue_t queue, global int *out) { spawn(queue, out); }";

fn can_enqueue(context: &Context) -> bool {
    context.devices().unwrap()[0]
        .max_on_device_queues()
        .is_ok_and(|count| count > 0)
}

#[test]
fn kernels_enqueue_kernels_on_queues_that_may_be_dropped_meanwhile() {
    let context = cl_tests::context();
    require!(can_enqueue(&context), "no on-device queues");
    let program = Program::builder(&context)
        .source(SOURCE)
        .options("-cl-std=CL2.0")
        .build()
        .unwrap();
    let queue = Queue::new(&context).unwrap();
    let mut out = Buffer::<i32>::zeros(&queue, 4).unwrap();
    let default = DeviceQueue::new(&context).unwrap();
    let other = DeviceQueue::builder(&context)
        .default_queue(false)
        .size(1 << 16)
        .build()
        .unwrap();
    launch!(
        program.kernel("by_default").unwrap(),
        &queue,
        1,
        (&mut out,)
    )
    .unwrap();
    launch!(
        program.kernel("by_argument").unwrap(),
        &queue,
        1,
        (&other, &mut out)
    )
    .unwrap();
    drop((default, other));
    assert_eq!(out.to_vec(&queue).unwrap(), [0, 2, 4, 6]);
}

#[test]
fn the_default_queue_can_be_asked_for_replaced_and_dropped() {
    let context = cl_tests::context();
    require!(can_enqueue(&context), "no on-device queues");
    let queue = Queue::new(&context).unwrap();

    let first = DeviceQueue::new(&context).unwrap();
    assert_eq!(DeviceQueue::new(&context).unwrap(), first);
    assert_eq!(first.device_default().unwrap().as_ref(), Some(&first));
    let second = DeviceQueue::builder(&context)
        .default_queue(false)
        .size(4096)
        .build()
        .unwrap();
    second.make_default().unwrap();
    assert_eq!(
        first.device_default().unwrap().unwrap().size().unwrap(),
        4096
    );
    // SAFETY: both handles are live.
    unsafe {
        assert!(Queue::retain_raw(first.as_raw()).is_err());
        assert!(DeviceQueue::retain_raw(queue.as_raw()).is_err());
    }
    drop((first, second));
    queue.finish().unwrap();
    let third = DeviceQueue::builder(&context)
        .default_queue(false)
        .build()
        .unwrap();
    assert_eq!(
        third.device_default().unwrap().unwrap().size().unwrap(),
        4096
    );
    assert_eq!(
        DeviceQueue::builder(&context)
            .size(0)
            .build()
            .unwrap_err()
            .kind(),
        ErrorKind::InvalidInput
    );
}

#[test]
fn a_device_that_cannot_enqueue_says_so() {
    let context = cl_tests::context();
    require!(!can_enqueue(&context), "the device has on-device queues");
    let error = DeviceQueue::new(&context).unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::Unsupported, None));
}
