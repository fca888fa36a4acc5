//! `cargo xtask asan` and `oclgrind`: host code and kernels under tools that watch every access.

use anyhow::Result;

use crate::drivers::{Driver, Options};
use crate::report::Report;
use crate::test::{FULL, PER_DRIVER};
use crate::{setup, shell, suite};

/// Runs the driver-dependent tests under AddressSanitizer, with leak detection.
pub fn asan(args: &[String]) -> Result<()> {
    let options = Options::parse(args)?;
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
            let outcome = binary.run(driver, &options.filters, &variables)?;
            report.add(&binary.name, &driver.name, outcome);
        }
    }
    report.finish(false)
}

/// Runs the examples named, or all, under Oclgrind's checks. Oclgrind exits with 0 whatever it
/// finds, so its log decides.
pub fn oclgrind(args: &[String]) -> Result<()> {
    setup::packages(setup::FOR_TESTS)?;
    let driver = Driver::install("oclgrind")?;
    let mut build = shell::cargo(&["build", "--workspace", "--all-features", "--examples"]);
    let mut report = Report::default();
    // LLVM 14 corrupts the heap when Oclgrind frees CLBlast's kernels, which are not ours to check.
    let examples = suite::build(&mut build)?;
    for example in examples.iter().filter(|example| example.name != "clblast") {
        let log = shell::scratch("oclgrind-logs")?.join(&example.name);
        std::fs::write(&log, "")?;
        let variables = [
            ("OCLGRIND_DATA_RACES", "1"),
            ("OCLGRIND_CHECK_API", "1"),
            ("OCLGRIND_MAX_ERRORS", "5"),
            ("OCLGRIND_LOG", &*log.to_string_lossy()),
        ];
        let mut outcome = example.run(&driver, args, &variables)?;
        let findings = std::fs::read_to_string(&log)?;
        if !findings.trim().is_empty() {
            println!("{findings}");
            outcome.failure = Some(format!("Oclgrind's findings are in {}", log.display()));
        }
        report.add(&example.name, &driver.name, outcome);
    }
    report.finish(false)
}
