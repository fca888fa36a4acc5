//! The macro against kernels from elsewhere: those of Debian's darktable, read where they lie.

use std::path::PathBuf;

use cl_tests::{full, note, require};

use crate::scratch::Crate;

/// Between them: structs, enums, pointers to arrays, local memory and an included `.cl` file.
const QUICK: [&str; 4] = ["blurs", "demosaic_vng", "lut3d", "rgbcurve"];

/// Building compares each method with the driver's signature; this adds that none was missed.
const LOAD: &str = r#"
fn count(typed: &impl std::fmt::Debug, program: &cl::Program) -> cl::Result<usize> {
    let (methods, kernels) = (format!("{typed:?}"), program.kernels()?);
    for kernel in &kernels {
        assert!(kernel.signature().is_some() && methods.contains(&format!("{kernel:?}")), "{kernel:?}");
    }
    Ok(kernels.len())
}
"#;

#[test]
fn kernels_are_read_as_the_driver_reports_them() {
    let folder = PathBuf::from(std::env::var_os("CL_DARKTABLE_KERNELS").unwrap_or_default());
    require!(
        folder.is_absolute() && folder.is_dir(),
        "CL_DARKTABLE_KERNELS names no folder; `cargo xtask test` sets it"
    );
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let chosen =
        |path: &PathBuf| full() || QUICK.iter().any(|name| path.file_stem().unwrap() == *name);
    let files = Vec::from_iter(
        paths
            .filter(|path| path.extension().is_some_and(|end| end == "cl"))
            .filter(chosen),
    );
    assert!(files.len() >= QUICK.len());

    let declare = |(i, file)| format!("mod m{i} {{ #[cl::kernels({file:?})] pub struct K; }}\n");
    let declarations = String::from_iter(files.iter().enumerate().map(declare));
    let load = |i| format!("let k = m{i}::K::new(&context)?; total += count(&k, k.program())?;\n");
    let main = format!(
        "fn main() -> cl::Result<()> {{ let context = cl::Context::auto()?; let mut total = 0;\n{} print!(\"{{total}}\"); Ok(()) }}",
        String::from_iter((0..files.len()).map(load))
    );
    let user = Crate::new("darktable");
    user.write("src/main.rs", declarations + LOAD + &main);
    let total: usize = user.run().parse().unwrap();
    assert!(total >= files.len());
    note(&format!(
        "{total} kernels in {} files match the driver",
        files.len()
    ));
}
