//! Every constant, type, field and function of `cl-sys` is what the Khronos headers say in C.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cl_tests::require;

use crate::headers::Headers;
use crate::rust_side::{self, Fact};

const SYSTEM: &str = "/usr/include";
const KNOWN: &str = include_str!("known-differences.txt");
const C_ONLY: &str = include_str!("c-only.txt");

struct Comparison {
    /// How many items of each kind were compared.
    compared: BTreeMap<&'static str, usize>,
    /// How many the headers do not have.
    newer: usize,
    differences: Vec<String>,
}

fn compare(include: &Path, edit: impl Fn(String) -> String) -> Comparison {
    let folder = crate::scratch();
    let model = codegen::locked_model(crate::root()).unwrap();
    let facts = rust_side::facts(&model, &folder, edit);
    let headers = Headers::read(include, &folder);

    let (mut compared, mut newer, mut checks) = (BTreeMap::new(), 0, Vec::new());
    for fact in &facts {
        let own = fact.checks(&headers);
        match own.is_empty() {
            true => newer += 1,
            false => *compared.entry(fact.kind()).or_default() += 1,
        }
        checks.extend(own);
    }
    let failed = headers.failures(&checks).into_iter();
    let failed = failed.map(|index| checks[index].subject.clone());
    let differences = failed.chain(missing(&facts, &headers)).collect();
    Comparison {
        compared,
        newer,
        differences,
    }
}

/// What the headers have and `cl-sys` lacks.
fn missing(facts: &[Fact], headers: &Headers) -> Vec<String> {
    let ours: BTreeSet<_> = facts.iter().map(Fact::name).collect();
    let constants = headers
        .macros
        .iter()
        .filter(|name| name.starts_with("CL_") && !matches(C_ONLY, name));
    let is_api = |word: &&String| {
        word.strip_prefix("cl")
            .is_some_and(|rest| rest.starts_with(|c: char| !c.is_lowercase()))
    };
    let declared = headers
        .words
        .iter()
        .filter(is_api)
        .filter(|name| !matches(C_ONLY, name));
    let theirs = constants
        .chain(declared)
        .filter(|name| !ours.contains(name.as_str()));
    theirs.map(|name| format!("{name} missing")).collect()
}

/// Whether `subject` is on a list, in which `*` stands for any text.
fn matches(list: &str, subject: &str) -> bool {
    let mut patterns = list.lines().filter(|line| !line.starts_with('#'));
    patterns.any(|pattern| fits(pattern, subject))
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let tail = text.strip_prefix(start);
    tail.is_some_and(|tail| (0..=tail.len()).any(|skipped| fits(rest, &tail[skipped..])))
}

fn agrees_with(include: &Path, excused: &str) {
    let Comparison {
        compared,
        newer,
        differences,
    } = compare(include, |text| text);
    let (known, unexplained): (Vec<_>, Vec<_>) = differences
        .into_iter()
        .partition(|subject| matches(excused, subject));
    let known = known.len();
    cl_tests::note(&format!(
        "compared {compared:?}; {known} known differences; {newer} items are not in these headers"
    ));
    assert!(
        unexplained.is_empty(),
        "cl-sys and the headers differ:\n{}",
        unexplained.join("\n")
    );
    // A mistake in reading the headers must not pass as there being nothing to compare.
    for (kind, least) in [
        ("constants", 900),
        ("types", 150),
        ("fields", 70),
        ("functions", 180),
    ] {
        assert!(
            compared[kind] >= least,
            "only {} {kind} were compared",
            compared[kind]
        );
    }
}

#[test]
fn the_bindings_agree_with_the_systems_headers() {
    require!(
        Path::new(SYSTEM).join("CL/cl.h").exists(),
        "the OpenCL headers"
    );
    agrees_with(Path::new(SYSTEM), KNOWN);
}

#[test]
fn the_bindings_agree_with_newer_headers() {
    let include = std::env::var_os("CL_HEADERS_DIR");
    require!(
        include.is_some(),
        "CL_HEADERS_DIR, which `--drivers all` sets"
    );
    // Only the first section applies, so what the older headers excuse is compared here.
    let (recent, _) = KNOWN.split_once("## Before").unwrap();
    agrees_with(Path::new(&include.unwrap()), recent);
}

#[test]
fn the_proof_notices_each_kind_of_change() {
    require!(
        Path::new(SYSTEM).join("CL/cl.h").exists(),
        "the OpenCL headers"
    );
    require!(
        cfg!(target_arch = "x86_64"),
        "a C compiler for 32 bits as well"
    );
    let changes = [
        (
            "CL_DEVICE_NAME: cl_device_info = 0x102B",
            "CL_DEVICE_NAME: cl_device_info = 0x102C",
        ),
        (
            "CL_M_PI: cl_double = 3.141592653589793",
            "CL_M_PI: cl_double = 3.141592653589794",
        ),
        (
            "type clFinish = unsafe extern \"system\" fn(command_queue: cl_command_queue",
            "type clFinish = unsafe extern \"system\" fn(command_queue: cl_context",
        ),
        // The same on 64 bits, so only the 32-bit pass can tell.
        ("pub origin: usize", "pub origin: u64"),
        (
            "pub type cl_channel_type = cl_uint",
            "pub type cl_channel_type = cl_int",
        ),
        ("align(64)", "align(32)"),
        ("    pub clFlush:", "    pub extra: usize, pub clFlush:"),
        (" clFlush: None,", " extra: 0, clFlush: None,"),
        (
            "    pub pci_bus: cl_uint,",
            "    pub extra: cl_uint, pub pci_bus: cl_uint,",
        ),
    ];
    let edit = |text: String| {
        changes
            .iter()
            .fold(text, |text, (from, to)| text.replace(from, to))
    };
    let found = compare(Path::new(SYSTEM), edit).differences;
    for expected in [
        "CL_DEVICE_NAME value",
        "CL_M_PI value",
        "clFinish signature",
        "cl_buffer_region.origin type",
        "cl_channel_type type",
        "cl_double8 alignment",
        "_cl_icd_dispatch.clFlush offset",
        "cl_device_pci_bus_info_khr size",
        "cl_device_pci_bus_info_khr.pci_bus offset",
    ] {
        assert!(
            found.iter().any(|subject| subject == expected),
            "{expected} is not in {found:?}"
        );
        assert!(!matches(KNOWN, expected));
    }
}
