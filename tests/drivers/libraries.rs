//! What a library that is built on the crate needs: a place for its programs, and errors of its own.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use cl::{Buffer, Context, Error, ErrorCode, ErrorKind, Kernel, Program, Queue, sys};

use crate::PATIENCE;

/// Holds one of each kind of thing that holds its context.
fn tools(context: &Context) -> cl::Result<(Kernel, Buffer<i32>, Queue)> {
    let source = "kernel void add(global int *x, global const int *table) { *x += *table; }";
    let queue = Queue::new(context)?;
    let table = Buffer::from_slice(&queue, &[*context.cached(|_| Ok(5))?])?;
    Ok((
        Program::from_source(context, source)?.kernel("add")?,
        table,
        queue,
    ))
}

#[test]
fn a_cached_value_lasts_as_long_as_anything_of_the_context_and_no_longer() {
    let context = cl_tests::context();
    let (sender, destroyed) = mpsc::channel();
    context
        .on_destroy(move || sender.send(()).unwrap())
        .unwrap();
    let queue = Queue::new(&context).unwrap();
    let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
    let first = Arc::downgrade(&context.cached(tools).unwrap());
    drop(context);

    let again = x
        .slice(..)
        .unwrap()
        .context()
        .unwrap()
        .cached(tools)
        .unwrap();
    assert!(Arc::ptr_eq(&again, &first.upgrade().unwrap()));
    again.0.run(&queue, 1, (&mut x, &again.1)).unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [5]);
    drop((again, x, queue));
    destroyed.recv_timeout(PATIENCE).unwrap();
    assert!(first.upgrade().is_none());
}

#[test]
fn each_function_and_each_context_has_its_own_value_and_an_error_is_not_kept() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    fn count<T>(_: &Context) -> cl::Result<usize> {
        match CALLS.fetch_add(1, SeqCst) {
            0 => Err(Error::new(
                ErrorKind::Io,
                format!("no {}", std::any::type_name::<T>()),
            )),
            calls => Ok(calls),
        }
    }
    let (a, b) = (cl_tests::context(), cl_tests::context());
    assert_eq!(a.cached(count::<u8>).unwrap_err().message(), "no u8");
    let values = [
        a.cached(count::<u8>),
        a.cached(count::<i8>),
        b.cached(count::<u8>),
        a.cached(count::<u8>),
    ];
    assert_eq!(values.map(|value| *value.unwrap()), [1, 2, 3, 1]);
}

#[test]
fn a_raw_call_ends_in_one_question_mark() {
    let device = cl::Device::auto().unwrap();
    let ask = |query| -> cl::Result<()> {
        let (api, null) = (sys::load()?, std::ptr::null_mut());
        // SAFETY: the device is live, and no answer is asked for.
        Error::check("clGetDeviceInfo", unsafe {
            api.clGetDeviceInfo(device.as_raw(), query, 0, null, &mut 0)
        })
    };
    ask(sys::CL_DEVICE_NAME).unwrap();
    let error = ask(1).unwrap_err();
    assert_eq!(
        (error.code(), error.call()),
        (Some(ErrorCode::INVALID_VALUE), Some("clGetDeviceInfo"))
    );
    assert_eq!(error.location().file(), file!());

    let error = Error::from(ErrorCode::OUT_OF_HOST_MEMORY);
    assert_eq!(
        (error.kind(), error.location().file()),
        (ErrorKind::OutOfMemory, file!())
    );
    assert_eq!(
        Some(error.message()),
        ErrorCode::OUT_OF_HOST_MEMORY.explanation()
    );
}
