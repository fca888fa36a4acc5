//! Runs other programs: saying what is run, and turning a failure into an error that names it.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::MetadataCommand;

/// A watched program that prints nothing for this long is taken to hang.
const PATIENCE: Duration = Duration::from_secs(300);

/// The cargo that started us, in the root of the checkout.
pub fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(crate::root()).args(args);
    command
}

/// What the checkout's rustc answers to `option`.
pub fn rustc(option: &str) -> Result<String> {
    let mut rustc = Command::new("rustc");
    Ok(read(rustc.current_dir(crate::root()).arg(option))?
        .trim()
        .into())
}

/// A folder for our own files under cargo's target folder, created if need be.
pub fn scratch(name: &str) -> Result<PathBuf> {
    let metadata = MetadataCommand::new()
        .current_dir(crate::root())
        .no_deps()
        .exec()?;
    let folder = PathBuf::from(metadata.target_directory).join(name);
    std::fs::create_dir_all(&folder)
        .with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// Whether `program` is on the search path.
pub fn on_path(program: &str) -> bool {
    let file = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(&file).is_file())
}

/// The command as one would type it.
pub fn show(command: &Command) -> String {
    let program = PathBuf::from(command.get_program());
    let words = program.file_name().into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    words.join(" ")
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start `{}`", show(command))
}

/// Prints the command and runs it on our own output.
pub fn run(command: &mut Command) -> Result<()> {
    println!("$ {}", show(command));
    let status = command.status().with_context(|| cannot_start(command))?;
    ensure!(status.success(), "`{}` failed ({status})", show(command));
    Ok(())
}

/// Runs the command and returns its standard output.
pub fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| cannot_start(command))?;
    let status = output.status;
    ensure!(status.success(), "`{}` failed ({status})", show(command));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Runs the command, hands each line of either output stream to `on_line`, and ends it if it hangs.
pub fn watch(command: &mut Command, mut on_line: impl FnMut(&str)) -> Result<ExitStatus> {
    command.stdin(Stdio::null());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().with_context(|| cannot_start(command))?;
    let (sender, lines) = mpsc::channel();
    send_lines(child.stdout.take().expect("piped"), sender.clone());
    send_lines(child.stderr.take().expect("piped"), sender);
    loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(line) => on_line(&line),
            Err(RecvTimeoutError::Disconnected) => return Ok(child.wait()?),
            Err(RecvTimeoutError::Timeout) => {
                child.kill()?;
                child.wait()?;
                bail!("`{}` was silent for {PATIENCE:?}", show(command));
            }
        }
    }
}

fn send_lines(stream: impl Read + Send + 'static, sender: Sender<String>) {
    std::thread::spawn(move || {
        let mut lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).trim_end().into()))
    });
}
