//! Runs a test again in a process of its own, for what is process-wide or may crash or hang.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

const CASE: &str = "CL_TEST_CASE";

/// A child that prints nothing for this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(60);

/// In a child process, the case that [`rerun`] was given.
pub fn case() -> Option<String> {
    std::env::var(CASE).ok()
}

/// Runs `body` in a new process, which `configure` can give its environment.
#[track_caller]
pub fn isolated(configure: impl FnOnce(&mut Command) -> &mut Command, body: impl FnOnce()) {
    match case() {
        Some(_) => body(),
        None => drop(rerun("only", configure)),
    }
}

/// Runs the current test in a new process, where [`case`] gives `case`, and returns its output.
///
/// Panics with that output unless the child passes and exits cleanly. Skips and notes are passed on.
#[track_caller]
pub fn rerun(case: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> String {
    let (mut reader, writer) = std::io::pipe().expect("a pipe");
    let mut command = crate::command(std::env::current_exe().expect("the test program has a path"));
    command.args(["--exact", &crate::test_name(), "--nocapture"]);
    command.env(CASE, case).stdin(Stdio::null());
    command
        .stdout(writer.try_clone().expect("a pipe"))
        .stderr(writer);
    let mut child = configure(&mut command)
        .spawn()
        .expect("the test program starts");
    // The command holds the pipe's other end, and the reader waits for all of those to close.
    drop(command);

    let (sender, chunks) = mpsc::channel();
    std::thread::spawn(move || {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = reader.read(&mut chunk) {
            let _ = sender.send(chunk[..length].to_vec());
        }
    });
    let mut output = Vec::new();
    let hung = loop {
        match chunks.recv_timeout(PATIENCE) {
            Ok(chunk) => output.extend(chunk),
            Err(error) => break error == mpsc::RecvTimeoutError::Timeout,
        }
    };
    if hung {
        child.kill().expect("the child can be ended");
    }
    let status = child.wait().expect("the child can be waited for");
    let output = String::from_utf8_lossy(&output).into_owned();
    assert!(!hung, "case `{case}` hung after:\n{output}");
    assert!(
        status.success(),
        "case `{case}` ended with {status}:\n{output}"
    );
    assert!(
        output.contains("running 1 test"),
        "case `{case}` ran nothing:\n{output}"
    );
    for line in output.lines() {
        if let Some(start) = line.find("SKIPPED ").or(line.find("NOTE ")) {
            let _ = std::io::stderr().write_all(format!("{}\n", &line[start..]).as_bytes());
        }
    }
    output
}
