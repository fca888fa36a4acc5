//! `cargo xtask demo`: from a fresh checkout to real kernels running.

use anyhow::{Result, ensure};

use crate::drivers::Driver;
use crate::{shell, suite};

pub fn run(args: &[String]) -> Result<()> {
    ensure!(args.is_empty(), "`demo` takes no options");
    let driver = Driver::install("system")?;
    crate::run(&["regen".into()])?;
    for (name, args) in [
        ("saxpy", &[][..]),
        ("mandelbrot", &["960", "mandelbrot.png"]),
    ] {
        let build = [
            "build",
            "-p",
            "cl",
            "--features",
            "macros",
            "--example",
            name,
        ];
        for example in suite::build(&mut shell::cargo(&build))? {
            shell::run(example.command(&driver)?.args(args))?;
        }
    }
    let folder = shell::scratch("example-output")?;
    println!("The picture is in {}", folder.display());
    Ok(())
}
