//! `cargo xtask demo`: from a fresh checkout to real kernels running.

use anyhow::Result;

use crate::drivers::Driver;
use crate::{regen, shell, suite};

pub fn run() -> Result<()> {
    let driver = Driver::install("system")?;
    regen::run(regen::Options::default())?;
    for (name, args) in [
        ("saxpy", &[][..]),
        ("fault", &[]),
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
