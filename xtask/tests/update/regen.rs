//! `regen` reproduces the committed files, and changes them only when it may.

use std::fs;

use crate::copy::{Copy, SMALL};
use crate::releases::pinned;

fn delete_generated(copy: &Copy) {
    for folder in codegen::emit::FOLDERS {
        fs::remove_dir_all(copy.path(folder)).unwrap();
    }
}

#[test]
fn the_committed_files_are_up_to_date() {
    let printed = Copy::new().succeeds(&["regen", "--check"]);
    assert!(
        printed.starts_with("reading registry/api.lock\n"),
        "{printed}"
    );
}

#[test]
fn the_lock_alone_restores_deleted_code() {
    let copy = Copy::new();
    copy.unchanged_by(|| {
        delete_generated(&copy);
        copy.succeeds(&["regen"]);
    });
}

#[test]
fn the_pinned_xml_alone_restores_deleted_code_and_locks() {
    let Some(xml) = pinned() else { return };
    let copy = Copy::new();
    fs::copy(xml, copy.path("registry/cl.xml")).unwrap();
    copy.unchanged_by(|| {
        delete_generated(&copy);
        fs::remove_file(copy.path("registry/api.lock")).unwrap();
        fs::remove_file(copy.path("registry/public.lock")).unwrap();
        assert!(
            copy.succeeds(&["regen"])
                .lines()
                .next()
                .unwrap()
                .ends_with("cl.xml")
        );
    });
}

#[test]
fn check_lists_edited_missing_and_stray_files_and_regen_mends_them() {
    let copy = Copy::new();
    copy.unchanged_by(|| {
        copy.edit("cl-sys/src/generated/errors.rs", "Self(-30)", "Self(-31)");
        fs::remove_file(copy.path("cl/src/generated/flags.rs")).unwrap();
        copy.write("cl/src/generated/old/left.rs", "");
        let printed = copy.refuses(&mut copy.command(&["regen", "--check"]), "out of date");
        let faults = "\n  differs: cl-sys/src/generated/errors.rs\n  missing: cl/src/generated/flags.rs\n  stray: cl/src/generated/old/left.rs\n";
        assert!(printed.contains(faults), "{printed}");
        copy.succeeds(&["regen"]);
    });
}

#[test]
fn a_registry_that_cannot_be_used_changes_no_file() {
    let copy = Copy::new();
    copy.write("cut.xml", &SMALL[..SMALL.find("<enums").unwrap()]);
    copy.write(
        "unknown.xml",
        SMALL.replace("<type>cl_lamp<", "<type>cl_torch<"),
    );
    for (file, cause) in [
        ("cut.xml", "cut.xml:29: the file is cut short"),
        (
            "unknown.xml",
            "unknown.xml:52: in `clGetLampInfo`: unknown type `cl_torch`",
        ),
        ("absent.xml", "absent.xml: cannot read it"),
        ("docs", "docs: cannot read it"),
    ] {
        copy.refuses(
            &mut copy.command(&["regen", "--allow-breaking", "--xml", file]),
            cause,
        );
        copy.refuses(&mut copy.command(&["diff", file]), cause);
    }
    copy.refuses(
        &mut copy.command(&["regen", "--chek"]),
        "unexpected argument '--chek'",
    );
    copy.refuses(
        &mut copy.command(&["regen", "--xml"]),
        "a value is required for '--xml",
    );
    copy.refuses(&mut copy.command(&["regen", "."]), "--xml .");
}

#[test]
fn a_file_that_cannot_be_written_leaves_the_others_as_they_were() {
    let copy = Copy::new();
    copy.write("cl-v9.xml", SMALL);
    fs::remove_file(copy.path("docs/coverage.md")).unwrap();
    fs::create_dir(copy.path("docs/coverage.md")).unwrap();
    let args = ["regen", "--allow-breaking", "--xml", "cl-v9.xml"];
    copy.refuses(&mut copy.command(&args), "cannot write docs/coverage.md");
}

#[test]
fn a_break_stops_regen_until_it_is_allowed_and_then_the_pin_moves() {
    let copy = Copy::new();
    copy.write("cl-v9.0.1.xml", SMALL);
    let args = ["regen", "--xml", "cl-v9.0.1.xml", "--allow-breaking"];
    copy.refuses(
        &mut copy.command(&args[..3]),
        "`cl_sys::Api::clFinish` vanishes",
    );
    let diff = copy.unchanged_by(|| copy.succeeds(&["diff", "cl-v9.0.1.xml"]));
    assert!(
        diff.contains("- **Breaking:** removed command `clFinish`"),
        "{diff}"
    );

    assert!(copy.succeeds(&args).contains("the pin moves to v9.0.1"));
    assert!(
        copy.read("registry/pin.toml")
            .contains("/v9.0.1/xml/cl.xml")
    );
    assert!(copy.read("registry/api.lock").contains("clGetLampInfo"));
    copy.succeeds(&["regen", "--check"]);

    // Saved another way it is the same release, and the pin keeps the checksum of the original.
    copy.write("other.xml", SMALL.replace('\n', "\r\n"));
    copy.unchanged_by(|| copy.succeeds(&["regen", "--xml", "other.xml"]));

    copy.write("other.xml", SMALL.replace("0.9.1", "0.9.2"));
    assert!(
        copy.succeeds(&["regen", "--xml", "other.xml"])
            .contains("add its `tag`")
    );
    assert!(!copy.read("registry/pin.toml").contains("v9.0.1"));
}

#[test]
fn an_edit_to_the_rules_that_renames_a_getter_is_a_break_too() {
    let copy = Copy::new();
    copy.edit(
        "registry/getters.toml",
        "\"clone\",",
        "\"clone\", \"vendor\",",
    );
    copy.refuses(
        &mut copy.command(&["regen"]),
        "`cl::Device::vendor` vanishes",
    );
}
