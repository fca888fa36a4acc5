//! `cargo xtask demo`: from a fresh checkout to real kernels running.

use anyhow::{Result, ensure};

use crate::drivers::Driver;
use crate::{shell, suite};

pub fn run(args: &[String]) -> Result<()> {
    ensure!(args.is_empty(), "`demo` takes no options");
    let driver = Driver::install("system")?;
    crate::run(&["regen".into()])?;
    for name in ["saxpy", "mandelbrot"] {
        for example in suite::build(&mut shell::cargo(&["build", "-p", "cl", "--example", name]))? {
            shell::run(&mut example.command(&driver)?)?;
        }
    }
    let folder = shell::scratch("example-output")?;
    println!("The picture is in {}", folder.display());
    Ok(())
}
