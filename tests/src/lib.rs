//! What the test programs share.

mod child;
pub mod counter;
pub mod isolate;
pub mod spirv;

use std::io::Write;

use cl::{Context, Kernel, Program, Queue};

pub use child::command;

/// A new context on the device that `Device::auto` picks.
pub fn context() -> Context {
    Context::auto().expect("the tests need an OpenCL device; `cargo xtask test` installs one")
}

/// A new in-order queue, in a new [`context`].
pub fn queue() -> Queue {
    Queue::new(&context()).expect("a queue can be created")
}

/// A new [`queue`], and the kernel `k` of `source` in its context.
pub fn kernel_of(source: &str) -> (Queue, Kernel) {
    let queue = queue();
    let kernel =
        (queue.context()).and_then(|context| Program::from_source(&context, source)?.kernel("k"));
    (queue, kernel.expect("the source builds, and has `k`"))
}

/// Returns from the test, saying that it skipped, unless `condition` holds.
///
/// `cargo xtask test --drivers all` fails a test that skips on every driver.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($missing:tt)+) => {
        if !$condition {
            $crate::skipped(&format!($($missing)+));
            return Default::default();
        }
    };
}

/// Says that the current test skipped. Use [`require!`].
pub fn skipped(reason: &str) {
    say("SKIPPED", reason);
}

/// Prints a figure that the current test measured, whether or not it passes.
pub fn note(text: &str) {
    say("NOTE", text);
}

/// Writes past the harness's capture, and in one piece, so that threads do not mix their lines.
fn say(marker: &str, text: &str) {
    let line = format!("{marker} {}: {text}\n", test_name());
    let _ = std::io::stderr().write_all(line.as_bytes());
}

/// The harness names each test's thread after the test.
fn test_name() -> String {
    std::thread::current().name().unwrap_or("?").into()
}

/// Whether the long form of a test was asked for, by `cargo xtask test --full`.
pub fn full() -> bool {
    std::env::var_os("CL_TEST_FULL").is_some()
}
