//! `cargo xtask test`: every test once, and those that depend on the driver once for each driver.

use anyhow::Result;

use crate::drivers::Options;
use crate::report::Report;
use crate::{setup, shell, suite};

/// The test programs whose results depend on the driver.
pub const PER_DRIVER: &[&str] = &["drivers", "hostile", "faults"];

/// Tells a test that has a quick and a long form to take the long one.
pub const FULL: (&str, &str) = ("CL_TEST_FULL", "1");

pub fn run(options: Options) -> Result<()> {
    setup::packages(setup::FOR_TESTS)?;
    let drivers = options.install()?;
    let cargo_test = |option| shell::cargo(&["test", "--workspace", "--all-features", option]);
    let binaries = suite::build(&mut cargo_test("--no-run"))?;

    let mut variables = Vec::from_iter(options.full.then_some(FULL));
    let headers;
    if options.all_drivers() {
        // Debian's headers predate a tenth of the registry.
        headers = setup::conda(
            "headers",
            &["--no-deps", "opencl-headers=2025.06.13"],
            "include",
        )?;
        variables.extend(headers.to_str().map(|path| ("CL_HEADERS_DIR", path)));
    }
    let darktable = setup::unpacked("darktable", "usr/share/darktable/kernels");
    match &darktable {
        Ok(path) => variables.extend(path.to_str().map(|path| ("CL_DARKTABLE_KERNELS", path))),
        Err(error) => eprintln!("warning: darktable's kernels are not available: {error:#}"),
    }
    let mut report = Report::default();
    let quick = !options.full && options.filters.is_empty();
    for binary in &binaries {
        let name = binary.name.as_str();
        let per_driver = PER_DRIVER.contains(&name) || binary.is_example && !quick;
        for (index, driver) in drivers[..if per_driver { drivers.len() } else { 1 }]
            .iter()
            .enumerate()
        {
            let mut filters = options.filters.clone();
            // What the shim does depends little on the driver behind it.
            if quick && index > 0 && name == "faults" {
                filters = report.skipped_everywhere(name);
                if filters.is_empty() {
                    break;
                }
            }
            let outcome = binary.run(driver, &filters, &variables)?;
            report.add(name, &driver.name, outcome);
        }
    }
    let docs = match options.filters.is_empty() {
        true => shell::run(drivers[0].select(&mut cargo_test("--doc")).arg("--quiet")),
        false => Ok(()),
    };
    report.finish(options.all_drivers()).and(docs)
}

/// `cargo xtask soak`: the long form of the soak tests alone.
pub fn soak(mut options: Options) -> Result<()> {
    options.full = true;
    options.filters.push("soak::".into());
    run(options)
}
