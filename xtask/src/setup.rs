//! Installs what a command needs and the machine lacks, from Debian or from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::shell;

/// How to tell that a package is installed, on any distribution.
#[derive(Clone, Copy)]
pub enum Probe {
    Program(&'static str),
    File(&'static str),
    Library(&'static str),
}

/// A system package, by its name in Debian.
#[derive(Clone, Copy)]
pub struct Package(pub &'static str, pub Probe);

pub const LOADER: Package = Package("ocl-icd-libopencl1", Probe::Library("libOpenCL.so.1"));

/// What the tests and examples need besides a driver.
pub const FOR_TESTS: &[Package] = &[
    Package("gcc", Probe::Program("cc")),
    Package("opencl-c-headers", Probe::File("/usr/include/CL/cl.h")),
    Package("git", Probe::Program("git")),
    Package("clinfo", Probe::Program("clinfo")),
    Package("curl", Probe::Program("curl")),
    Package("libclblast1", Probe::Library("libclblast.so.1")),
];

impl Probe {
    fn found(self) -> bool {
        match self {
            Probe::Program(name) => shell::on_path(name),
            Probe::File(path) => Path::new(path).exists(),
            Probe::Library(name) => shell::read(Command::new("/sbin/ldconfig").arg("-p"))
                .is_ok_and(|known| known.split_whitespace().any(|word| word == name)),
        }
    }
}

/// Whether packages can be installed without the user's help.
pub fn has_apt() -> bool {
    cfg!(target_os = "linux") && shell::on_path("apt-get")
}

/// Installs those of `packages` that are missing. Without apt, the error says what to install.
pub fn packages(packages: &[Package]) -> Result<()> {
    // macOS and Windows get OpenCL from the system or the GPU's driver, and the tests that need
    // the other packages say there that they skipped.
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    let missing = packages.iter().filter(|package| !package.1.found());
    let mut names: Vec<_> = missing.map(|package| package.0).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        return Ok(());
    }
    let names_text = names.join(" ");
    let advice = format!("on Debian or Ubuntu: sudo apt-get install {names_text}");
    if !has_apt() {
        bail!(
            "some packages are missing. Install them and try again:\n  {advice}\n  \
             on Fedora: sudo dnf install gcc pocl ocl-icd opencl-headers clinfo clblast\n  \
             on Arch: sudo pacman -S gcc pocl ocl-icd opencl-headers clinfo clblast"
        );
    }
    println!("Installing {names_text}");
    // One unreachable source fails the update, though the packages may come from another.
    if let Err(error) = shell::run(apt()?.arg("update")) {
        eprintln!("warning: {error:#}");
    }
    let install = ["install", "-y", "--no-install-recommends"];
    shell::run(apt()?.args(install).args(names)).context(format!("install by hand, {advice}"))
}

fn apt() -> Result<Command> {
    let root = shell::read(Command::new("id").arg("-u"))?.trim() == "0";
    let mut command = Command::new(if root { "env" } else { "sudo" });
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    Ok(command)
}

/// Where drivers and toolchains are kept between checkouts.
pub fn cache() -> Result<PathBuf> {
    let configured = std::env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    let folder = configured.map(PathBuf::from);
    let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(folder
        .context("there is no cache folder; set XDG_CACHE_HOME or HOME")?
        .join("cl-drivers"))
}

/// Unpacks Debian's `package` in the cache folder, without installing it or what it depends on, and
/// returns the path of `wanted` there.
pub fn unpacked(package: &str, wanted: &str) -> Result<PathBuf> {
    let (files, download) = (
        cache()?.join(package).join("root"),
        cache()?.join(package).join("download"),
    );
    if !files.exists() {
        ensure!(
            has_apt(),
            "{package} comes from Debian, which needs apt-get"
        );
        let _ = std::fs::remove_dir_all(&download);
        std::fs::create_dir_all(&download)?;
        let fetch = || {
            shell::run(
                Command::new("apt-get")
                    .args(["-qq", "download", package])
                    .current_dir(&download),
            )
        };
        // The lists of packages may be missing or out of date.
        fetch().or_else(|_| shell::run(apt()?.arg("update")).and_then(|()| fetch()))?;
        let archive = download
            .read_dir()?
            .next()
            .context("apt-get downloaded nothing")??
            .path();
        shell::run(
            Command::new("dpkg")
                .arg("-x")
                .arg(archive)
                .arg(download.join("root")),
        )?;
        std::fs::rename(download.join("root"), &files)?;
        std::fs::remove_dir_all(&download)?;
    }
    Ok(files.join(wanted))
}

/// Installs conda-forge's `spec` in the cache folder `name`, and returns the path of `wanted` there.
pub fn conda(name: &str, spec: &[&str], wanted: &str) -> Result<PathBuf> {
    let prefix = cache()?.join(name);
    let wanted = prefix.join(wanted);
    // The history is written last, so an interrupted installation is done again.
    let history = std::fs::metadata(prefix.join("conda-meta/history"));
    if wanted.exists() && history.is_ok_and(|file| file.len() > 0) {
        return Ok(wanted);
    }
    let spec_text = spec.join(" ");
    let Some(tool) = ["micromamba", "mamba", "conda"]
        .into_iter()
        .find(|tool| shell::on_path(tool))
    else {
        bail!(
            "{spec_text} comes from conda-forge, which needs micromamba, mamba or conda on the \
             PATH. micromamba is a single file: see \
             https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
        );
    };
    shell::run(
        Command::new(tool)
            .args(["create", "-q", "-y", "--override-channels"])
            .args(["-c", "conda-forge", "-p"])
            .arg(&prefix)
            .args(spec),
    )?;
    ensure!(wanted.exists(), "{spec_text} has no {}", wanted.display());
    Ok(wanted)
}
