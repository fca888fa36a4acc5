//! An OpenCL library for tests, loaded through `CL_LIBRARY`, that stands before a real one.
//!
//! It counts calls, keeps a ledger of references, fails a chosen call, and imitates the quirks of
//! drivers that the tests cannot install. A test steers it through [`state`].
//!
//! | Variable | Effect |
//! |---|---|
//! | `CL_SHIM_DRIVER` | The library to pass calls to, in place of `libOpenCL.so.1`. |
//! | `CL_SHIM_STUB=1` | For benchmarks: setting an argument and launching succeed at once and do nothing, uncounted. |

mod answers;
mod call;
mod dispatch;
#[allow(non_snake_case, clippy::too_many_arguments)]
#[path = "generated/commands.rs"]
#[rustfmt::skip]
mod generated;
mod imitate;
mod lazy;
mod ledger;
mod quirks;
#[cfg(unix)]
mod semaphores;
mod sharing;
mod stub;
mod vendors;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use call::Command;
pub use generated::COMMANDS;
pub use ledger::Ledger;
pub use quirks::{Answer, Padding, Quirks, Rule};
pub use sharing::{OTHER_API, SHARING_EXTENSIONS};
pub use vendors::{AMD_FREE_MEMORY, Vendor};

/// What the shim has seen, and how it is to behave.
pub struct State {
    /// How often each command was called.
    pub calls: BTreeMap<&'static str, usize>,
    /// While it is `Some`, every call that can fail, in order.
    pub trace: Option<Vec<&'static str>>,
    /// How many commands were asked for an event.
    pub events: usize,
    /// The references that the caller holds.
    pub ledger: Ledger,
    /// Calls that would have crashed some driver. None of them was passed on.
    pub violations: Vec<String>,
    /// How many shared objects are acquired.
    pub acquired: usize,
    /// The failure to inject.
    pub fault: Option<Fault>,
    /// The quirks to imitate.
    pub quirks: Quirks,
}

/// A failure with `CL_OUT_OF_RESOURCES`, some calls from now.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    /// How many more calls succeed.
    pub after: usize,
    /// Whether every later call fails too, as on a device that is lost.
    pub lasting: bool,
    /// The first command that was failed, once one has been.
    pub struck: Option<&'static str>,
}

impl Fault {
    /// Whether this call to `command` is to fail.
    fn strikes(&mut self, command: &'static str) -> bool {
        if self.struck.is_some() {
            return self.lasting;
        }
        match self.after.checked_sub(1) {
            Some(after) => self.after = after,
            None => self.struck = Some(command),
        }
        self.struck.is_some()
    }
}

#[unsafe(no_mangle)]
static CL_SHIM_STATE: Mutex<State> = Mutex::new(State {
    calls: BTreeMap::new(),
    trace: None,
    events: 0,
    ledger: Ledger::new(),
    violations: Vec::new(),
    acquired: 0,
    fault: None,
    quirks: Quirks::NONE,
});

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The shared library, which cargo builds beside any test program that depends on this crate.
pub fn path() -> PathBuf {
    let program = std::env::current_exe().expect("the test program has a path");
    program.with_file_name(libloading::library_filename("cl_shim"))
}

/// The state of the library at [`path`]. Driver calls wait while the guard is held.
pub fn state() -> MutexGuard<'static, State> {
    static LOADED: OnceLock<&'static Mutex<State>> = OnceLock::new();
    lock(LOADED.get_or_init(|| {
        // SAFETY: one run of rustc made both the shared library and the code linked in here, so
        // they agree on the type, and both use the system's allocator. It is never unloaded.
        unsafe {
            let library = libloading::Library::new(path()).expect("the shim is built");
            let library = std::mem::ManuallyDrop::new(library);
            *library
                .get(b"CL_SHIM_STATE")
                .expect("the shim exports its state")
        }
    }))
}
