//! Safe programs that try to crash, hang or leak. Each runs in a process of its own, with a time limit.

#![forbid(unsafe_code)]

/// Defines tests that run in a child process.
macro_rules! isolated {
    ($(fn $name:ident() $body:block)*) => {$(
        #[test]
        fn $name() {
            fn body() -> cl::Result<()> $body
            cl_tests::isolate::isolated(|child| child, || body().unwrap());
        }
    )*};
}

mod abandon;
mod callbacks;
mod exit;
mod mixing;
mod soak;
mod threads;

use cl::flags::DeviceExecCapabilities;
use cl::{Context, ImageFormat, Queue, enums};

/// How long a test waits for something that has to happen.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(60);

const PIXELS: ImageFormat =
    ImageFormat::new(enums::ChannelOrder::RGBA, enums::ChannelType::UNSIGNED_INT8);

fn is_simulated(context: &Context) -> cl::Result<bool> {
    Ok(context.devices()?[0].name()?.starts_with("Oclgrind"))
}

fn has_native_kernels(queue: &Queue) -> cl::Result<bool> {
    Ok(queue
        .device()?
        .execution_capabilities()?
        .contains(DeviceExecCapabilities::NATIVE_KERNEL))
}

/// As `cl_tests::require!`, in a body that gives a result.
macro_rules! require {
    ($condition:expr, $missing:literal) => {
        if !$condition {
            cl_tests::skipped($missing);
            return Ok(());
        }
    };
}
use require;
