//! The macro against kernels from elsewhere: those of Debian's darktable, read where they lie.

use std::collections::{BTreeMap, BTreeSet};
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
fn kernels_are_read_as_the_driver_reports_them_or_refused_clearly() {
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

    // File number `i` is on line `i + 1`.
    let declare = |types: &[String]| -> String {
        let line = |(i, (file, types))| {
            format!("#[cl::kernels({file:?}, types({types}))] pub struct K{i};\n")
        };
        files.iter().zip(types).enumerate().map(line).collect()
    };
    let user = Crate::new("darktable");
    let mut types = vec![String::new(); files.len()];
    user.write("src/main.rs", declare(&types) + "fn main() {}");
    let mut refused = BTreeSet::new();
    let mut causes = BTreeMap::<String, usize>::new();
    for complaint in user.complaints() {
        let message = &complaint.message;
        let [place, declaration, _, kernel, cause, remedy, ..] =
            Vec::from_iter(message.split('`'))[..]
        else {
            panic!("{}", complaint.rendered);
        };
        assert!(
            place.contains(".cl:") && cause.contains("its struct is declared in OpenCL C alone"),
            "{message}"
        );
        let parameter = declaration.rsplit([' ', '*']).next().unwrap();
        types[complaint.line - 1] += &format!("{kernel}.{parameter} = u8, ");
        refused.insert((complaint.line, kernel.to_owned()));
        *causes.entry(remedy.into()).or_default() += 1;
    }

    let load = |i| format!("let k = K{i}::new(&context)?; total += count(&k, k.program())?;\n");
    let main = format!(
        "fn main() -> cl::Result<()> {{ let context = cl::Context::auto()?; let mut total = 0;\n{} print!(\"{{total}}\"); Ok(()) }}",
        String::from_iter((0..files.len()).map(load))
    );
    user.write("src/main.rs", declare(&types) + LOAD + &main);
    let total: usize = user.run().parse().unwrap();
    assert!(!refused.is_empty() && total > refused.len());
    note(&format!(
        "{total} kernels in {} files match the driver: {} unaided, {} once a struct's type is stated. Parameters refused, by remedy: {causes:?}",
        files.len(),
        total - refused.len(),
        refused.len()
    ));
}
