//! What is generated from other registries compiles.

use std::process::Command;

use crate::copy::{Copy, outcome};
use crate::releases::{release, root};

/// A copy that is a workspace of its own, with `members`.
fn workspace(members: &[&str]) -> Copy {
    let copy = Copy::with(members);
    let manifest = std::fs::read_to_string(root().join("Cargo.toml")).unwrap();
    let shared = &manifest[manifest.find("[workspace.package]").unwrap()..];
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

fn check(copy: &Copy, target: &[&str]) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(copy.path(""))
        .args(["check", "--offline", "--quiet"])
        .args(target);
    cargo.env("CARGO_TARGET_DIR", copy.path("target"));
    outcome(cargo.env("CARGO_INCREMENTAL", "0"), true);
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

const NEW_EXTENSION: &str = "
typedef cl_bitfield cl_fan_flags_acme;
typedef cl_uint cl_fan_mode_acme;
struct cl_fan_acme { cl_fan_mode_acme type; char self[8]; cl_fan_flags_acme flags; cl_device_id owner; cl_float speeds[2]; }
command cl_int clSpinACME(cl_device_id in, const cl_fan_acme* fn, void (CL_CALLBACK* move)(cl_int))
constant CL_FAN_2X_ACME (1 << 33)
constant CL_FAN_QUIET_ACME 1
constant CL_FAN_MODE_3D_ACME 0x7000
constant CL_DEVICE_FANS_ACME 0x7001
constant CL_DEVICE_LOOP 0x7002
constant CL_DEVICE_3D_ACME 0x7003
constant CL_FAN_STUCK_ACME -7000
provider cl_acme_fan @ revision=1.0.0
require cl_acme_fan clSpinACME
require cl_acme_fan CL_FAN_2X_ACME @ hints=cl_fan_flags_acme
require cl_acme_fan CL_FAN_QUIET_ACME @ hints=cl_fan_flags_acme
require cl_acme_fan CL_FAN_MODE_3D_ACME @ hints=cl_fan_mode_acme
require cl_acme_fan CL_DEVICE_FANS_ACME @ hints=cl_device_info
require cl_acme_fan CL_DEVICE_LOOP @ hints=cl_device_info
require cl_acme_fan CL_DEVICE_3D_ACME @ hints=cl_device_info
require cl_acme_fan CL_FAN_STUCK_ACME @ hints=error
end
";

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
    copy.edit("registry/api.lock", "\nend\n", NEW_EXTENSION);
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
