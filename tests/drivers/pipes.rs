//! Pipes.

use cl::{Buffer, Context, ErrorKind, Pipe, Program, Queue, UserEvent};
use cl_tests::require;

const SOURCE: &str = "
kernel void produce(write_only pipe int out) {
    int value = get_global_id(0) + 1;
    write_pipe(out, &value);
}
kernel void consume(read_only pipe int in, global int *out) {
    int value = -1;
    read_pipe(in, &value);
    out[get_global_id(0)] = value;
}";

fn has_pipes(context: &Context) -> bool {
    context.devices().unwrap()[0]
        .max_pipe_args()
        .is_ok_and(|count| count > 0)
}

#[test]
fn packets_go_from_kernel_to_kernel_in_order_across_queues() {
    let context = cl_tests::context();
    require!(has_pipes(&context), "no pipes");
    let program = Program::builder(&context)
        .source(SOURCE)
        .options("-cl-std=CL2.0")
        .build()
        .unwrap();
    let (produce, consume) = (
        program.kernel("produce").unwrap(),
        program.kernel("consume").unwrap(),
    );
    let [a, b, c] = [(); 3].map(|()| Queue::new(&context).unwrap());
    let (mut pipe, gate) = (
        Pipe::<i32>::new(&context, 8).unwrap(),
        UserEvent::new(&context).unwrap(),
    );
    let [mut first, mut second] = [6, 3].map(|len| Buffer::<i32>::zeros(&a, len).unwrap());
    launch!(produce, &a, 8, (&mut pipe,)).unwrap();
    launch!(consume, &b.after([gate.event()]), 6, (&pipe, &mut first)).unwrap();
    launch!(consume, &c, 3, (&pipe, &mut second)).unwrap();
    drop(pipe);
    gate.complete().unwrap();
    let (first, second) = (first.to_vec(&a).unwrap(), second.to_vec(&a).unwrap());
    assert!(
        !first.contains(&-1),
        "the later reader came first: {first:?}"
    );
    let mut all = [first, second].concat();
    all.sort();
    assert_eq!(all, [-1, 1, 2, 3, 4, 5, 6, 7, 8]);

    let mut wide = Pipe::<i64>::new(&context, 8).unwrap();
    let error = launch!(produce, &a, 1, (&mut wide,)).unwrap_err();
    assert!(error.message().ends_with("got a pipe of `i64`"), "{error}");
}

#[test]
fn a_pipe_checks_its_sizes_and_survives_as_a_handle() {
    let context = cl_tests::context();
    require!(has_pipes(&context), "no pipes");
    for error in [
        Pipe::<i32>::new(&context, 0).unwrap_err(),
        Pipe::<i32>::new(&context, u32::MAX as usize).unwrap_err(),
        Pipe::<()>::new(&context, 1).unwrap_err(),
        Pipe::<[u8; 1 << 20]>::new(&context, 1).unwrap_err(),
    ] {
        assert_eq!(error.code(), None, "{error}");
    }
    let raw = Pipe::<i32>::new(&context, 8).unwrap().into_raw().unwrap();
    // SAFETY: the handle is live and has no wrapper, and `from_raw` gets our reference.
    let (wrong, pipe) = unsafe {
        (
            Pipe::<u8>::retain_raw(raw),
            Pipe::<i32>::from_raw(raw).unwrap(),
        )
    };
    assert_eq!(
        wrong.unwrap_err().message(),
        "the pipe's packets have 4 bytes, `u8` has 1"
    );
    assert_eq!(format!("{pipe:?}"), "Pipe<i32> { max_packets: 8 }");
}

#[test]
fn a_device_without_pipes_says_so() {
    let context = cl_tests::context();
    require!(!has_pipes(&context), "the device has pipes");
    let error = Pipe::<i32>::new(&context, 8).unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::Unsupported, None));
}
