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
    let copy = Copy::small();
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
    let twice = ["regen", "--xml", "cut.xml", "--xml", "unknown.xml"];
    copy.refuses(&mut copy.command(&twice), "more than once");
}

#[test]
fn a_file_that_cannot_be_written_leaves_the_others_as_they_were() {
    let copy = Copy::small();
    copy.write("cl-v9.xml", SMALL);
    fs::remove_file(copy.path("docs/coverage.md")).unwrap();
    fs::create_dir(copy.path("docs/coverage.md")).unwrap();
    let args = ["regen", "--allow-breaking", "--xml", "cl-v9.xml"];
    copy.refuses(&mut copy.command(&args), "cannot write docs/coverage.md");
}

#[test]
fn a_dropped_name_stays_until_a_break_is_allowed() {
    let copy = Copy::small();
    copy.write("cl-v9.0.1.xml", SMALL);
    let args = ["regen", "--xml", "cl-v9.0.1.xml", "--allow-breaking"];
    let diff = copy.unchanged_by(|| copy.succeeds(&["diff", "cl-v9.0.1.xml"]));
    assert!(diff.contains("removed command `clFinish`"), "{diff}");
    assert!(!diff.contains("**Breaking:**"), "{diff}");
    copy.succeeds(&args[..3]);
    let has_finish = || copy.read("registry/public.lock").contains("::clFinish ");
    assert!(has_finish());
    copy.succeeds(&args);
    assert!(!has_finish());
    copy.succeeds(&["regen", "--check"]);
}

#[test]
fn the_pin_names_what_the_lock_was_made_from() {
    let copy = Copy::small();
    let pin_after = |file: &str, xml: &str| {
        copy.write(file, xml);
        let printed = copy.succeeds(&["regen", "--allow-breaking", "--xml", file]);
        (printed, copy.read("registry/pin.toml"))
    };
    let (printed, pin) = pin_after("cl-v9.0.1.xml", SMALL);
    assert!(printed.contains("the pin moves to v9.0.1"), "{printed}");
    assert!(pin.contains("/v9.0.1/xml/cl.xml"), "{pin}");
    // Saved another way it is the same release, and the pin keeps the checksum of the original.
    assert_eq!(pin_after("other.xml", &SMALL.replace('\n', "\r\n")).1, pin);

    let same_api = SMALL.replace("Café", "Tea");
    assert!(pin_after("cl-v9.0.2.xml", &same_api).1.contains("v9.0.2"));
    let (_, pin) = pin_after("cl-0a1b2c3d.xml", &SMALL.replace("0.9.1", "0.9.2"));
    assert!(pin.contains("commit = \"0a1b2c3d\"") && !pin.contains("tag ="));
    let (printed, pin) = pin_after("cl-v9.0.2-acme.xml", &SMALL.replace("0.9.1", "0.9.3"));
    assert!(printed.contains("add its `tag`"), "{printed}");
    assert!(!pin.contains("url") && !pin.contains("v9"), "{pin}");
}

#[test]
fn a_mistake_can_be_corrected_until_it_is_committed() {
    let copy = Copy::new();
    copy.commit();
    let file = "registry/extensions/nv.xml";
    let end = "</require>";
    copy.edit(
        file,
        end,
        &format!("<enum value='0x7001' name='CL_OOPS_NV'/>{end}"),
    );
    copy.succeeds(&["regen"]);
    copy.edit(file, "CL_OOPS_NV", "CL_MEANT_NV");
    copy.succeeds(&["regen"]);
    assert!(!copy.read("registry/public.lock").contains("CL_OOPS_NV"));
    copy.commit();
    copy.edit(file, "CL_MEANT_NV", "CL_LATER_NV");
    copy.succeeds(&["regen"]);
    assert!(copy.read("registry/public.lock").contains("CL_MEANT_NV"));
}

#[test]
fn a_typing_mistake_names_its_line_and_changes_nothing() {
    for (file, from, to, cause) in [
        (
            "queries.toml",
            "_UNITS = \"cl_uint",
            "_UNITS = \"cl_unit",
            "mean `cl_uint`?",
        ),
        (
            "errors.toml",
            "s.clBuildProgram]",
            "s.clBuildProgam]",
            "mean `clBuildProgram`?",
        ),
        (
            "names.toml",
            "#{name}",
            "#{nmae}",
            "`{nmae}` does not belong",
        ),
    ] {
        let (copy, file) = (Copy::new(), format!("registry/{file}"));
        let text = copy.read(&file).replacen(from, to, 1);
        let line = 1 + text.lines().position(|it| it.contains(to)).unwrap();
        copy.write(&file, text);
        let printed = copy.refuses(&mut copy.command(&["regen"]), cause);
        assert!(printed.contains(&format!("{file}:{line}: ")), "{printed}");
    }
    let (copy, file) = (Copy::new(), "registry/errors.toml");
    copy.write(file, copy.read(file) + "CL_FAN_STUCK = 'It is stuck.'\n");
    copy.refuses(&mut copy.command(&["regen"]), "no row under [codes]");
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

#[test]
fn neither_a_merge_nor_an_old_file_nor_an_edited_lock_undoes_a_release() {
    let Some(xml) = crate::releases::pinned() else {
        return;
    };
    let (copy, xml) = (Copy::new(), std::fs::read_to_string(xml).unwrap());
    copy.commit();
    let old_lock = copy.read("registry/api.lock");
    copy.write("cl-v9.xml", xml.replace("_SLOTS_ARM", "_PLACES_ARM"));
    copy.succeeds(&["regen", "--xml", "cl-v9.xml"]);
    copy.commit();

    copy.succeeds(&["regen", "--allow-breaking"]);
    assert!(!copy.read("registry/public.lock").contains("_SLOTS_ARM"));
    copy.succeeds(&["regen", "--check"]);
    copy.succeeds(&["regen"]);
    assert!(copy.read("registry/public.lock").contains("_SLOTS_ARM"));

    copy.write("registry/api.lock", old_lock);
    copy.refuses(&mut copy.command(&["regen"]), "take both from one side");
    copy.succeeds(&["regen", "--xml", "cl-v9.xml"]);
    copy.write("registry/cl.xml", xml);
    copy.refuses(&mut copy.command(&["regen"]), "older than the pin");
}
