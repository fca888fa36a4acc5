//! The safe crate behind the shim driver: failing calls, other drivers' quirks, and what a call costs.
//!
//! The shim's state and the crate's memory of devices are process-wide, so each test has a process.
#![cfg(target_os = "linux")]

mod algorithms;
mod cost;
mod coverage;
mod pool;
mod quirks;
mod rules;
mod scenarios;
mod semaphores;
mod sharing;
mod shim;
mod start_up;
mod sub_buffers;
mod sweep;
mod vendors;
#[allow(dead_code)]
#[path = "../../cl/examples/support/vulkan.rs"]
mod vulkan;

use std::process::Command;
use std::time::{Duration, Instant};

use cl_shim::{Quirks, state};

fn through_shim(child: &mut Command) -> &mut Command {
    if let Some(library) = std::env::var_os("CL_LIBRARY") {
        child.env("CL_SHIM_DRIVER", library);
    }
    child.env("CL_LIBRARY", cl_shim::path())
}

/// Runs `body` in a new process on a driver with `quirks`. It must leave nothing behind.
#[track_caller]
fn on_shim(quirks: Quirks, body: impl FnOnce()) {
    cl_tests::isolate::isolated(through_shim, || {
        state().quirks = quirks;
        body();
        assert_no_violation();
        assert_holds(&[]);
    });
}

#[track_caller]
fn assert_no_violation() {
    let violations = state().violations.clone();
    assert!(violations.is_empty(), "{violations:#?}");
}

/// Waits for the references held to be just `expected`: the crate's own threads release some.
#[track_caller]
fn assert_holds(expected: &[&str]) {
    let start = Instant::now();
    let held = || state().ledger.held();
    while held() != expected && start.elapsed() < Duration::from_secs(20) {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(held(), expected, "a reference was leaked");
}

/// How often `command` has been called.
fn calls(command: &str) -> usize {
    state().calls.get(command).copied().unwrap_or(0)
}

/// Oclgrind runs commands inside the call that waits for them, and crashes if two threads do.
fn has_threads() -> bool {
    !cl::Device::auto()
        .unwrap()
        .name()
        .unwrap()
        .contains("Oclgrind")
}
