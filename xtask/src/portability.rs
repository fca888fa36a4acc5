//! `cargo xtask targets` and `msrv`: the published crates compile for other systems and an old Rust.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{setup, shell};

/// The first differs most from where the tests run: Windows, 32 bits, and `extern "system"` is not C's.
const TARGETS: &[&str] = &[
    "i686-pc-windows-msvc",
    "x86_64-pc-windows-msvc",
    "i686-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "aarch64-linux-android",
];

const CHECK: &[&str] = &[
    "check",
    "--locked",
    "-p",
    "cl",
    "-p",
    "cl-sys",
    "--all-features",
];

/// Checks the crates for each target named, or for all of [`TARGETS`].
pub fn targets(args: &[String]) -> Result<()> {
    let named: Vec<_> = args.iter().map(String::as_str).collect();
    let libraries = PathBuf::from(shell::rustc("--print=sysroot")?).join("lib/rustlib");
    for target in if named.is_empty() { TARGETS } else { &named } {
        let mut check = shell::cargo(CHECK);
        check.args(["--quiet", "--target", target]);
        check.env("CARGO_TARGET_DIR", shell::scratch("targets")?);
        if !libraries.join(target).exists() {
            // Without `rustup target add`, the standard library is checked from its source.
            check.arg("-Zbuild-std=std").env("RUSTC_BOOTSTRAP", "1");
            if !libraries.join("src").exists() {
                check.env("__CARGO_TESTS_ONLY_SRC_ROOT", library_source()?);
            }
        }
        shell::run(&mut check)?;
    }
    Ok(())
}

fn library_source() -> Result<PathBuf> {
    let version = shell::rustc("--version")?;
    let version = version.split(' ').nth(1).context("rustc gave no version")?;
    let spec = ["--no-deps", &format!("rust-src={version}")];
    setup::conda(
        &format!("rust-src-{version}"),
        &spec,
        "lib/rustlib/src/rust/library",
    )
    .context("`rustup component add rust-src` also provides the standard library's source")
}

/// Checks the crates with the oldest Rust that their manifests promise.
pub fn msrv(args: &[String]) -> Result<()> {
    ensure!(args.is_empty(), "`msrv` takes no options");
    let version = env!("CARGO_PKG_RUST_VERSION");
    let installed = shell::on_path("rustup")
        && shell::read(Command::new("rustup").args(["toolchain", "list"]))?
            .lines()
            .any(|name| name.starts_with(&format!("{version}-")));
    let mut check;
    if installed {
        check = Command::new("rustup");
        check.args(["run", version, "cargo"]);
    } else {
        let spec = format!("rust={version}");
        let cargo = setup::conda(&format!("rust-{version}"), &[&spec], "bin/cargo")
            .with_context(|| format!("`rustup toolchain install {version}` also provides it"))?;
        check = Command::new(&cargo);
        check.env("RUSTC", cargo.with_file_name("rustc"));
    }
    println!("With Rust {version}:");
    check.current_dir(crate::root()).args(CHECK).arg("--quiet");
    shell::run(check.env("CARGO_TARGET_DIR", shell::scratch("msrv")?))
}
