//! The order of exit handlers, which takes `unsafe` to see. `hostile` has the other tests of exit.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use cl_tests::isolate::isolated;
use cl_tests::require;

static ENDED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

/// Stands for a destructor of the driver's, which must not run during a command.
extern "C" fn destructor() {
    assert!(ENDED.load(SeqCst), "a command is still running");
}

#[test]
fn commands_end_before_a_destructor_that_was_registered_after_the_last_call() {
    isolated(
        |child| child,
        || {
            // The harness's main thread ends the process, and has never called the crate.
            let (sender, launched) = mpsc::channel();
            thread::spawn(move || {
                let queue = cl_tests::queue();
                let launch = queue.launch_native((), |()| {
                    thread::sleep(Duration::from_millis(300));
                    ENDED.store(true, SeqCst);
                });
                sender.send(launch.map_err(|error| error.kind())).unwrap();
                thread::sleep(Duration::MAX);
            });
            let launch = launched.recv().unwrap();
            require!(launch != Err(cl::ErrorKind::Unsupported), "native kernels");
            launch.unwrap();
            // SAFETY: C gives `atexit` this signature, and a panic in the handler aborts.
            assert_eq!(unsafe { atexit(destructor) }, 0);
        },
    );
}
