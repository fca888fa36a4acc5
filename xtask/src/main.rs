//! The project's command line, `cargo xtask`: picks a command and reports its failure.

mod api;
mod bench;
mod checkout;
mod demo;
mod diff;
mod drivers;
mod fetch;
mod pin;
mod portability;
mod regen;
mod report;
mod sanitize;
mod setup;
mod shell;
mod suite;
mod test;

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};

/// A command: how it is typed, what it does, and the function that gets the words after its name.
type Task = (&'static str, &'static str, fn(&[String]) -> Result<()>);

const TASKS: &[Task] = &[
    (
        "regen [--xml FILE] [--check] [--allow-breaking]",
        "Generates the bindings from FILE, else registry/cl.xml, else the lock.",
        regen::run,
    ),
    (
        "fetch [TAG] [--base-url URL]",
        "Downloads the pinned cl.xml, or another release, to registry/cl.xml.",
        fetch::run,
    ),
    (
        "diff [OLD.xml] NEW.xml",
        "Lists what changes in the API, as Markdown. OLD defaults to the lock.",
        diff::run,
    ),
    (
        "demo",
        "Sets up a driver if there is none, regenerates, and runs real kernels.",
        demo::run,
    ),
    (
        "test [--drivers all|LIST] [--full] [FILTER]...",
        "Sets up what is missing and runs every test. Drivers: system,pocl,pocl7,intel,oclgrind.",
        test::run,
    ),
    (
        "soak [--drivers all|LIST]",
        "Runs a million launches and 100,000 create-and-drop cycles, and watches memory.",
        test::soak,
    ),
    (
        "bench [GROUP]...",
        "Measures beside C, opencl3 and ocl. Groups: launch small transfer pinned pipeline pool cache stub sweep build.",
        bench::run,
    ),
    (
        "asan [--drivers all|LIST] [--full] [FILTER]...",
        "Runs the tests that use a driver under AddressSanitizer.",
        sanitize::asan,
    ),
    (
        "oclgrind [EXAMPLE]...",
        "Runs the examples under Oclgrind's race, bounds and API checks.",
        sanitize::oclgrind,
    ),
    (
        "targets [TARGET]...",
        "Checks that the crates compile for Windows, macOS, Android, 32 bits and Arm.",
        portability::targets,
    ),
    (
        "msrv",
        "Checks that the crates compile with the oldest Rust they support.",
        portability::msrv,
    ),
    (
        "api [--check]",
        "Writes the public API to tests/public-api.txt, or compares it with that file.",
        api::run,
    ),
    ("help", "Lists the commands.", help),
];

/// The root of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is a folder of the checkout")
}

fn help(_: &[String]) -> Result<()> {
    for (usage, summary, _) in TASKS {
        println!("cargo xtask {usage}\n    {summary}");
    }
    Ok(())
}

fn run(args: &[String]) -> Result<()> {
    let Some((name, args)) = args.split_first() else {
        return help(args);
    };
    if name == "--help" || name == "-h" {
        return help(args);
    }
    let named = |task: &&Task| task.0.split(' ').next() == Some(name);
    match TASKS.iter().find(named) {
        Some((_, _, task)) => task(args),
        None => bail!("there is no command `{name}`; `cargo xtask help` lists them"),
    }
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match run(&args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
