//! Ending the process with work in flight. `exiting.rs` is the program.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::{PATIENCE, is_thread_safe};

const WAYS: [&str; 7] = [
    "return",
    "exit",
    "leak",
    "static",
    "thread-local",
    "exit-in-thread",
    "elsewhere",
];

/// Ends the program in each way, at different moments of the `work`.
fn ends_cleanly(work: &str) {
    let rounds = if cl_tests::full() { 10 } else { 1 };
    for (run, way) in WAYS.iter().cycle().take(rounds * WAYS.len()).enumerate() {
        let folder = tempfile::tempdir().unwrap();
        let (pause, log) = ((run * run * 3 % 61).to_string(), folder.path().join("log"));
        let mut command = cl_tests::command(env!("CARGO_BIN_EXE_exiting"));
        command.args([work, way, &pause]);
        // PoCL compiles only what is not in its cache.
        if matches!(work, "compiling" | "building") {
            command.env("POCL_CACHE_DIR", folder.path());
        }
        command
            .stdin(Stdio::null())
            .stderr(std::fs::File::create(&log).unwrap());
        let (mut child, began) = (command.spawn().unwrap(), Instant::now());
        while child.try_wait().unwrap().is_none() && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        child.kill().unwrap();
        let (status, log) = (
            child.wait().unwrap(),
            std::fs::read_to_string(log).unwrap_or_default(),
        );
        assert!(
            status.success() && !log.contains("panicked"),
            "`exiting {work} {way} {pause}`: {status}\n{log}"
        );
    }
}

/// As [`ends_cleanly`], for work that keeps a second thread in the driver.
fn ends_cleanly_with_threads(work: &str) {
    cl_tests::require!(
        is_thread_safe(&cl_tests::context()).unwrap(),
        "the driver is not thread-safe"
    );
    ends_cleanly(work);
}

#[test]
fn the_process_may_end_while_the_driver_compiles_a_launch() {
    ends_cleanly("compiling");
}

#[test]
fn the_process_may_end_while_commands_run_and_are_watched() {
    ends_cleanly_with_threads("running");
}

#[test]
fn the_process_may_end_while_commands_wait_for_a_user_event() {
    ends_cleanly("held");
}

#[test]
fn the_process_may_end_while_a_callback_is_busy() {
    ends_cleanly_with_threads("callback");
}

#[test]
fn the_process_may_end_while_another_thread_launches() {
    ends_cleanly_with_threads("thread");
}

#[test]
fn the_process_may_end_while_another_thread_builds() {
    ends_cleanly_with_threads("building");
}
