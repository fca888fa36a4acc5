//! The drivers that the tests run on: how each is installed and selected.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, bail};

use crate::setup::{self, LOADER, Package, Probe};
use crate::shell;

const VENDORS: &str = "/etc/OpenCL/vendors";
const POCL_ICD: &str = "/etc/OpenCL/vendors/pocl.icd";
const OCLGRIND_ICD: &str = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
const POCL: Package = Package("pocl-opencl-icd", Probe::File(POCL_ICD));
const OCLGRIND: Package = Package("oclgrind", Probe::File(OCLGRIND_ICD));

/// What `--drivers all` stands for.
const ALL: &str = "pocl,pocl7,intel,oclgrind,quirks";

/// An installed driver.
pub struct Driver {
    pub name: String,
    variables: Vec<(&'static str, OsString)>,
}

impl Driver {
    /// Installs the driver called `name` if it is missing.
    pub fn install(name: &str) -> Result<Driver> {
        let conda = |spec| setup::conda(name, &[spec], "etc/OpenCL/vendors");
        let (icd, settings): (PathBuf, &[_]) = match name {
            "system" => return Driver::system(),
            // PoCL with every work-around on, which runs the code for drivers that are not here.
            "quirks" => {
                let mut driver = Driver::install("pocl")?;
                // That one would make the times wrong.
                let all = "+all,-timer_counts_ticks";
                driver.variables.push(("CL_QUIRKS", all.into()));
                return Ok(Driver {
                    name: name.into(),
                    ..driver
                });
            }
            "pocl" => {
                setup::packages(&[LOADER, POCL])?;
                (POCL_ICD.into(), &[("POCL_DEVICES", "pthread pthread")])
            }
            "pocl7" => (conda("pocl-cpu=7.1")?, &[("POCL_DEVICES", "cpu cpu")]),
            "intel" => (conda("intel-opencl-rt=2026.2")?, &[]),
            "oclgrind" => {
                setup::packages(&[OCLGRIND])?;
                let folder = shell::scratch("oclgrind-vendors")?;
                std::fs::write(folder.join("oclgrind.icd"), OCLGRIND_ICD)?;
                // Oclgrind's runtime is not thread-safe.
                (folder, &[("RUST_TEST_THREADS", "1")])
            }
            _ => bail!("there is no driver `{name}`; choose all, or from system,{ALL}"),
        };
        setup::packages(&[LOADER])?;
        let mut variables = vec![("OCL_ICD_VENDORS", icd.into())];
        variables.extend(settings.iter().map(|&(key, value)| (key, value.into())));
        Ok(Driver {
            name: name.into(),
            variables,
        })
    }

    /// Whatever the machine has and the user's variables select; PoCL is installed if that is nothing.
    fn system() -> Result<Driver> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let listed = std::fs::read_dir(VENDORS).is_ok_and(|mut files| files.next().is_some());
        if !is_set("CL_LIBRARY") {
            let has_driver = listed || is_set("OCL_ICD_VENDORS");
            setup::packages(if has_driver {
                &[LOADER]
            } else {
                &[LOADER, POCL]
            })?;
        }
        Ok(Driver {
            name: "system".into(),
            variables: Vec::new(),
        })
    }

    /// Makes `command` see this driver and no other.
    pub fn select<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        if !self.variables.is_empty() {
            for name in ["CL_LIBRARY", "CL_DEVICE", "CL_QUIRKS"] {
                command.env_remove(name);
            }
        }
        command.envs(self.variables.iter().cloned())
    }
}

/// The options of the commands that run tests.
#[derive(clap::Args)]
pub struct Options {
    /// `all`, or some of system,pocl,pocl7,intel,oclgrind,quirks
    #[arg(long = "drivers", default_value = if setup::has_apt() { "pocl" } else { "system" })]
    list: String,
    /// Take the long form of each test that has one
    #[arg(long)]
    pub full: bool,
    /// Run only the tests whose names contain one of these
    pub filters: Vec<String>,
}

impl Options {
    /// Whether every driver was asked for, so that no test has an excuse to skip everywhere.
    pub fn all_drivers(&self) -> bool {
        self.list == "all"
    }

    /// Installs the drivers asked for. There is at least one.
    pub fn install(&self) -> Result<Vec<Driver>> {
        let list = if self.all_drivers() { ALL } else { &self.list };
        list.split(',')
            .map(|name| Driver::install(name.trim()))
            .collect()
    }
}
