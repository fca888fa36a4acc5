//! The scenarios reach every driver call that the safe crate can make.
//!
//! A sweep says that it skipped unless it made the calls that its scenario lists, and
//! `cargo xtask test --drivers all` fails a test that skips everywhere.

use std::collections::BTreeSet;
use std::path::Path;

use crate::scenarios::ALL;

/// Commands that no driver of ours lets a scenario reach, with the reason.
const OUT_OF_REACH: &[(&str, &str)] = &[
    (
        "clCreateProgramWithBuiltInKernels",
        "the CPU drivers have no built-in kernel in common",
    ),
    (
        "clGetKernelSubGroupInfoKHR",
        "it is for OpenCL 2.0, which `vendors.rs` imitates",
    ),
];

/// The words of the code under `folder`, leaving out comments, strings and tests.
fn words(folder: &Path, found: &mut BTreeSet<String>) {
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            words(&path, found);
            continue;
        }
        let text = std::fs::read_to_string(path).unwrap();
        for line in text.lines().take_while(|line| *line != "#[cfg(test)]") {
            let code = line.split("//").next().unwrap().split('"').step_by(2);
            let parts = code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric()));
            found.extend(parts.map(String::from));
        }
    }
}

#[test]
fn every_command_that_the_crate_calls_is_in_some_scenario() {
    let mut used = BTreeSet::new();
    words(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("../cl/src"),
        &mut used,
    );
    let mut covered: BTreeSet<_> = ALL
        .iter()
        .flat_map(|scenario| scenario.commands())
        .collect();
    covered.extend(OUT_OF_REACH.iter().map(|row| row.0));

    let names = cl_shim::COMMANDS.iter().map(|command| command.name);
    let called: Vec<_> = names.filter(|name| used.contains(*name)).collect();
    let missed: Vec<_> = called
        .iter()
        .filter(|name| !covered.contains(*name))
        .collect();
    assert!(
        called.len() > 80,
        "only {} commands were found",
        called.len()
    );
    assert!(
        missed.is_empty(),
        "add a scenario in tests/faults/scenarios that calls {missed:?}"
    );
    cl_tests::note(&format!(
        "the crate calls {} commands; {} are out of reach",
        called.len(),
        OUT_OF_REACH.len()
    ));
}
