//! Starting a process that sees the same drivers as this one.

use std::ffi::OsStr;
use std::process::Command;

/// A command for `program`, with the list of drivers that this process was started with.
///
/// Khronos's loader splits `OCL_ICD_FILENAMES` in place, so a child would inherit only the first
/// driver. The rest is still there in memory, as entries that have no `=`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    let environment = std::fs::read("/proc/self/environ").unwrap_or_default();
    let environment = String::from_utf8_lossy(&environment);
    let mut entries = environment.split('\0');
    if let Some(first) = entries.find_map(|entry| entry.strip_prefix("OCL_ICD_FILENAMES=")) {
        let rest = entries.take_while(|entry| !entry.is_empty() && !entry.contains('='));
        let drivers: Vec<_> = [first].into_iter().chain(rest).collect();
        command.env("OCL_ICD_FILENAMES", drivers.join(":"));
    }
    command
}
