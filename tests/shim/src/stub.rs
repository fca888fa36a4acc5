//! `CL_SHIM_STUB=1`: launches that never reach the driver, so that a benchmark times the caller.
//!
//! Everything else is real, which lets any binding make its objects and read signatures as usual.

use std::sync::atomic::{AtomicBool, Ordering};

static ENABLED: AtomicBool = AtomicBool::new(false);

/// Its address is the event of every stubbed launch.
static EVENT: u8 = 0;

/// Reads the variable. Any program makes a real call, which does this, before its first launch.
pub(crate) fn configure() {
    let enabled = std::env::var_os("CL_SHIM_STUB").is_some_and(|value| value == "1");
    ENABLED.store(enabled, Ordering::Relaxed);
}

/// What a command does in stub mode. It is picked at compile time, so a stub costs one load.
#[derive(Clone, Copy)]
pub(crate) enum Stub {
    None,
    Succeed,
    Launch,
    OnStubEvent,
}

impl Stub {
    pub(crate) const fn of(command: &str) -> Self {
        match command.as_bytes() {
            b"clSetKernelArg" | b"clSetKernelArgSVMPointer" => Self::Succeed,
            b"clEnqueueNDRangeKernel" => Self::Launch,
            b"clRetainEvent" | b"clReleaseEvent" => Self::OnStubEvent,
            _ => Self::None,
        }
    }

    /// Whether the call has been dealt with, and is to report success.
    ///
    /// # Safety
    /// `args` are those of a valid call to the command that `self` is for.
    #[inline(always)]
    pub(crate) unsafe fn answers(self, args: &[u64]) -> bool {
        let event = &raw const EVENT;
        match (self, args) {
            (Self::None, _) => false,
            _ if !ENABLED.load(Ordering::Relaxed) => false,
            (Self::OnStubEvent, _) => args == [event as u64],
            (Self::Launch, &[.., out @ 1..=u64::MAX]) => {
                // SAFETY: the last argument is where the caller wants the event.
                unsafe { (out as *mut *const u8).write(event) };
                true
            }
            _ => true,
        }
    }
}
