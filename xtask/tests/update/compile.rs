//! What is generated from other registries compiles.

use std::process::Command;

use crate::copy::{Copy, outcome};
use crate::releases::{all, release, root};

const PRIVATE: &str = "registry/extensions/acme.xml";

/// A copy that is a workspace of its own, with `members`.
fn workspace(members: &[&str]) -> Copy {
    let copy = Copy::with(members);
    let manifest = std::fs::read_to_string(root().join("Cargo.toml")).unwrap();
    // With one version, cargo would take another copy's build for this one's.
    let version = env!("CARGO_PKG_VERSION");
    let test = std::thread::current()
        .name()
        .unwrap()
        .replace([':', '_'], "-");
    let shared = manifest[manifest.find("[workspace.package]").unwrap()..].replacen(
        version,
        &format!("{version}+{test}"),
        1,
    );
    copy.write(
        "Cargo.toml",
        format!("[workspace]\nresolver = \"3\"\nmembers = {members:?}\n{shared}"),
    );
    copy.write(
        "Cargo.lock",
        std::fs::read(root().join("Cargo.lock")).unwrap(),
    );
    copy
}

fn cargo_check(copy: &Copy, target: &[&str]) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(copy.path(""))
        .args(["check", "--offline", "--quiet"])
        .args(target);
    // The copies share the builds of their dependencies.
    cargo.env("CARGO_TARGET_DIR", copy.path("../target"));
    cargo.env("CARGO_INCREMENTAL", "0");
    cargo
}

#[track_caller]
fn check(copy: &Copy, target: &[&str]) {
    outcome(&mut cargo_check(copy, target), true);
}

#[test]
fn each_release_gives_a_cl_sys_that_compiles() {
    let copy = workspace(&["cl-sys"]);
    for xml in ["v3.0.6", "v3.0.14", "v3.0.19", "v3.1.1"]
        .into_iter()
        .filter_map(release)
    {
        copy.succeeds(&["regen", "--allow-breaking", "--xml", xml.to_str().unwrap()]);
        check(&copy, &["-p", "cl-sys"]);
    }
}

/// Uses every name of `cl-sys` that a `public.lock` lists.
fn user_of(public: &str) -> String {
    let paths = public.lines().filter_map(|line| line.split(' ').next());
    let uses = paths
        .filter(|path| path.starts_with("cl_sys::"))
        .map(|path| match path.split("::").collect::<Vec<_>>()[1..] {
            [_] | ["pfn" | "info", _] => format!("{{ use {path}; }}\n"),
            ["Api" | "Extensions" | "ErrorCode", _] | ["info", ..] => format!("let _ = {path};\n"),
            [ty, field] => format!("let _ = std::mem::offset_of!(cl_sys::{ty}, {field});\n"),
            _ => panic!("no use for {path}"),
        });
    format!(
        "#![allow(warnings)]\nfn main() {{\n{}}}",
        uses.collect::<String>()
    )
}

#[test]
fn a_program_and_a_private_extension_outlast_every_update_from_v3_0_14_on() {
    let Some(first) = release("v3.0.14") else {
        return;
    };
    let copy = workspace(&["cl-sys", "cl"]);
    copy.write(PRIVATE, NEW_EXTENSION);
    copy.succeeds(&[
        "regen",
        "--allow-breaking",
        "--xml",
        first.to_str().unwrap(),
    ]);
    let user = user_of(&copy.read("registry/public.lock"));
    assert!(user.lines().count() > 2000 && user.contains("clSpinACME"));
    copy.write("cl-sys/examples/user.rs", user);
    let mut rows = 0;
    for xml in all().iter().skip_while(|xml| **xml != first).skip(1) {
        copy.commit();
        rows += copy.update(xml);
        copy.succeeds(&["regen", "--check"]);
    }
    assert!(rows > 0, "the recording calls of command buffers changed");
    check(&copy, &["-p", "cl-sys", "--example", "user"]);
    check(&copy, &["-p", "cl-sys", "--features", "beta"]);
}

#[test]
fn the_wrappers_compile_when_a_command_that_they_call_changes_or_goes() {
    let copy = workspace(&["cl-sys", "cl"]);
    let Some(xml) = crate::releases::pinned() else {
        return;
    };
    let xml = std::fs::read_to_string(xml).unwrap();
    let proto = "<name>clFlush</name></proto>";
    let changed = xml.replace(
        proto,
        &format!("{proto}<param>int <name>how</name></param>"),
    );
    copy.write("cl-v9.xml", changed.replace("clFinish", "clComplete"));
    assert_eq!(copy.update(&copy.path("cl-v9.xml")), 1);
    check(&copy, &["-p", "cl"]);
}

#[test]
fn the_registry_folder_of_the_first_release_still_regenerates() {
    let copy = workspace(&["cl-sys", "cl"]);
    let mut git = Command::new("git");
    git.current_dir(root())
        .args(["archive", "0daa4a0", "registry", "-o"]);
    if !git
        .arg(copy.path("old.tar"))
        .output()
        .unwrap()
        .status
        .success()
    {
        return crate::releases::skip("the history of this repository");
    }
    std::fs::remove_dir_all(copy.path("registry")).unwrap();
    let mut tar = Command::new("tar");
    outcome(tar.current_dir(copy.path("")).args(["xf", "old.tar"]), true);
    let user = user_of(&copy.read("registry/public.lock"));
    copy.write("cl-sys/examples/user.rs", user);
    copy.succeeds(&["regen"]);
    copy.succeeds(&["regen", "--check"]);
    check(
        &copy,
        &["-p", "cl", "-p", "cl-sys", "--lib", "--example", "user"],
    );
}

const NEW_EXTENSION: &str = "<registry>
<types>
  <type category='define'>typedef cl_bitfield <name>cl_fan_flags_acme</name>;</type>
  <type category='define'>typedef cl_uint <name>cl_fan_mode_acme</name>;</type>
  <type category='struct' name='cl_fan_acme'>
    <member>cl_fan_mode_acme <name>type</name></member>
    <member>char <name>self</name>[8]</member>
    <member>cl_fan_flags_acme <name>flags</name></member>
    <member>cl_device_id <name>owner</name></member>
    <member>cl_float <name>speeds</name>[2]</member>
  </type>
</types>
<commands><command>
  <proto>cl_int <name>clSpinACME</name></proto>
  <param>cl_device_id <name>in</name></param>
  <param>const cl_fan_acme* <name>fn</name></param>
  <param>void (CL_CALLBACK* <name>move</name>)(cl_int)</param>
</command></commands>
<extensions><extension name='cl_acme_fan' revision='1.0.0'>
  <require><command name='clSpinACME'/></require>
  <require comment='cl_fan_flags_acme'>
    <enum name='CL_FAN_2X_ACME' bitpos='33'/><enum name='CL_FAN_QUIET_ACME' bitpos='0'/>
  </require>
  <require comment='cl_fan_mode_acme'><enum name='CL_FAN_MODE_3D_ACME' value='0x7000'/></require>
  <require comment='cl_device_info'>
    <enum name='CL_DEVICE_FANS_ACME' value='0x7001'/>
    <enum name='CL_DEVICE_LOOP' value='0x7002'/>
    <enum name='CL_DEVICE_3D_ACME' value='0x7003'/>
  </require>
  <require comment='Error codes'><enum name='CL_FAN_STUCK_ACME' value='-7000'/></require>
</extension></extensions>
</registry>";

const USER: &str = "
#![allow(deprecated, unused)]
use cl::{enums::FanModeAcme, flags::*, info::*};

fn new(device: &cl::Device) -> cl::Result<()> {
    let fan: &FanAcme = &device.fans_acme()?[0];
    let _: (FanModeAcme, &String, &cl::Device, [f32; 2]) = (fan.type_, &fan.self_, &fan.owner, fan.speeds);
    let _ = (fan.flags | FanFlagsAcme::FAN_2X_ACME, FanModeAcme::MODE_3D_ACME);
    let _: [Vec<u8>; 2] = [device.device_loop()?, device.device_3d_acme()?];
    let _ = (DeviceInfo::Loop, cl::ErrorCode::FAN_STUCK_ACME, cl::sys::Extensions::clSpinACME);
    Ok(())
}

fn renamed(device: &cl::Device) -> cl::Result<()> {
    let _: [u32; 2] = [device.warp_size_nv()?, device.warp_width_nv()?];
    let _ = (matches!(DeviceInfo::WarpWidthNv, DeviceInfo::WarpSizeNv), cl::sys::CL_DEVICE_WARP_SIZE_NV);
    let _ = (MemFlags::FORCE_HOST_MEMORY_INTEL, cl::sys::Extensions::clSVMFreeARM);
    Ok(())
}

fn main() {}
";

#[test]
fn a_new_extension_and_renamed_items_reach_a_user_of_cl_with_no_edit_to_rust() {
    let copy = workspace(&["cl-sys", "cl"]);
    copy.write(PRIVATE, NEW_EXTENSION);
    copy.edit(
        "registry/queries.toml",
        "[results]",
        "[results]\nCL_DEVICE_FANS_ACME = 'cl_fan_acme[]'",
    );
    for (old, new) in [
        ("CL_DEVICE_WARP_SIZE_NV", "CL_DEVICE_WARP_WIDTH_NV"),
        ("CL_MEM_FORCE_HOST_MEMORY_INTEL", "CL_MEM_ON_HOST_INTEL"),
        ("clSVMFreeARM", "clSVMReleaseARM"),
    ] {
        copy.edit("registry/api.lock", old, new);
        copy.edit(
            "registry/names.toml",
            "\n[aliases]",
            &format!("\n[aliases]\n{old} = '{new}'"),
        );
    }
    let printed = copy.succeeds(&["regen"]);
    assert!(
        printed.contains("the query `CL_DEVICE_LOOP` has no result type"),
        "{printed}"
    );
    copy.write("cl/examples/user.rs", USER);
    check(&copy, &["-p", "cl", "--example", "user"]);
}

#[test]
fn a_new_experimental_extension_is_there_only_with_the_feature_beta() {
    let copy = workspace(&["cl-sys", "cl"]);
    copy.write(
        PRIVATE,
        NEW_EXTENSION.replace("revision=", "experimental='true' revision="),
    );
    let row = "[results]\nCL_DEVICE_FANS_ACME = 'cl_fan_acme[]'";
    copy.edit("registry/queries.toml", "[results]", row);
    copy.succeeds(&["regen"]);
    let (new, _) = USER.split_once("fn renamed").unwrap();
    copy.write("cl/examples/user.rs", format!("{new} fn main() {{}}"));
    let args = ["-p", "cl", "--example", "user", "--features", "beta"];
    check(&copy, &args);
    let printed = outcome(&mut cargo_check(&copy, &args[..4]), false);
    assert!(printed.contains("(example \"user\")"), "{printed}");
    assert!(printed.contains("FanModeAcme"), "{printed}");
}
