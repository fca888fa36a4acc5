//! `cargo xtask asan` and `oclgrind`: host code and kernels under tools that watch every access.

use anyhow::Result;

use crate::drivers::{Driver, Options};
use crate::report::Report;
use crate::test::{FULL, PER_DRIVER};
use crate::{setup, shell, suite};

/// Runs the driver-dependent tests under AddressSanitizer, with leak detection.
pub fn asan(options: Options) -> Result<()> {
    setup::packages(setup::FOR_TESTS)?;
    let drivers = options.install()?;
    // Naming the target keeps the sanitizer out of procedural macros, which rustc must load.
    let host = shell::rustc("--print=host-tuple")?;
    let mut build = shell::cargo(&["test", "-p", "cl-tests", "--all-features", "--no-run"]);
    build.args(["--target", &host]);
    build.args(PER_DRIVER.iter().flat_map(|name| ["--test", name]));
    build.env("CARGO_TARGET_DIR", shell::scratch("asan")?);
    // Stable toolchains ship the sanitizer's runtime; only the flag is unstable.
    build.env("RUSTC_BOOTSTRAP", "1");
    // The shim is instrumented too, and finds the runtime in the program that loads it.
    build.env(
        "RUSTFLAGS",
        "-Zsanitizer=address -Clink-arg=-Wl,--export-dynamic-symbol=__asan_*",
    );

    let suppressions = crate::root().join("tests/leaks.supp");
    let leaks = format!(
        "suppressions='{}':print_suppressions=0",
        suppressions.display()
    );
    let mut variables = vec![
        // LLVM, inside the drivers, replaces the signal stack that the sanitizer would free.
        (
            "ASAN_OPTIONS",
            "use_sigaltstack=0:detect_leaks=1:allocator_may_return_null=1",
        ),
        ("LSAN_OPTIONS", &leaks),
    ];
    variables.extend(options.full.then_some(FULL));
    let mut report = Report::default();
    for binary in suite::build(&mut build)? {
        for driver in &drivers {
            let outcome = binary.run(driver, &options.filters, &[], &variables)?;
            report.add(&binary.name, &driver.name, outcome);
        }
    }
    report.finish(false)
}

/// The examples that Oclgrind cannot judge. `clinfo` runs no kernel and asks for every query, known
/// or not; LLVM 14 corrupts the heap when Oclgrind frees CLBlast's kernels.
const UNCHECKED: &[&str] = &["clinfo", "clblast"];

/// Runs the examples named, or all, under Oclgrind's checks. Oclgrind exits with 0 whatever it
/// finds, so its output decides.
pub fn oclgrind(args: &[String]) -> Result<()> {
    setup::packages(setup::FOR_TESTS)?;
    let driver = Driver::install("oclgrind")?;
    // The same build as that of `cargo xtask test`, so that nothing is compiled twice.
    let mut build = shell::cargo(&["test", "--workspace", "--all-features", "--no-run"]);
    let variables = [
        ("OCLGRIND_DATA_RACES", "1"),
        ("OCLGRIND_CHECK_API", "1"),
        ("OCLGRIND_MAX_ERRORS", "5"),
    ];
    let mut report = Report::default();
    for example in suite::build(&mut build)? {
        if !example.is_example || UNCHECKED.contains(&example.name.as_str()) {
            continue;
        }
        let mut outcome = example.run(&driver, args, &[], &variables)?;
        if outcome.output.iter().any(|line| is_finding(line)) {
            println!("{}", outcome.output.join("\n"));
            outcome.failure = Some("Oclgrind reported a fault".into());
        }
        report.add(&example.name, &driver.name, outcome);
    }
    report.finish(false)
}

/// Each report names, on an indented line, the kernel or the API function at fault.
fn is_finding(line: &str) -> bool {
    ["\tKernel: ", "\tFunction: ", "OCLGRIND FATAL ERROR"]
        .iter()
        .any(|mark| line.starts_with(mark))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_race_and_a_misused_call_are_findings_and_an_examples_own_output_is_not() {
        let found = |output: &str| output.lines().any(super::is_finding);
        assert!(found(
            "Write-write data race at global memory address 0x10\n\tKernel: k\n"
        ));
        assert!(found(
            "Oclgrind - OpenCL runtime error detected\n\tFunction: clCreateBuffer\n"
        ));
        assert!(!found("Kernel: 3 ms on Oclgrind Simulator\n"));
    }
}
