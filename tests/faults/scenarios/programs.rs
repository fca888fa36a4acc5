//! Building, linking, saving and caching programs.

use cl::{Buffer, ErrorKind, Program, ProgramBuilder, ProgramCache, Result};

use super::{SOURCE, Setup, assert_scales};

pub fn builds(setup: &Setup) -> Result<()> {
    let builder = Program::builder(&setup.context).header("kernels.h", SOURCE);
    let program = builder
        .source("#include \"kernels.h\"")
        .define("N", 4)
        .build()?;
    assert_eq!(program.num_devices()?, 1);
    assert_eq!(program.log().errors().count(), 0);
    assert_eq!(program.kernel("scale")?.name(), "scale");
    Ok(())
}

pub fn failed_builds(setup: &Setup) -> Result<()> {
    let error = Program::from_source(&setup.context, "kernel void k() { oops; }").unwrap_err();
    if error.kind() == ErrorKind::Build {
        Ok(())
    } else {
        Err(error)
    }
}

pub fn links(setup: &Setup) -> Result<()> {
    let object = Program::builder(&setup.context).source(SOURCE).compile()?;
    let program = Program::linker(&setup.context).input(&object).link()?;
    assert_scales(&setup.queue()?, &program)
}

pub fn binaries(setup: &Setup) -> Result<()> {
    // SAFETY: this driver has just made the binaries.
    let program = unsafe { Program::from_binaries(&setup.context, &setup.program.binaries()?)? };
    assert_scales(&setup.queue()?, &program)
}

pub fn spirv(setup: &Setup) -> Result<()> {
    assert_eq!(spirv_result(setup, |builder| builder)?, 5);
    Ok(())
}

pub fn specialization(setup: &Setup) -> Result<()> {
    assert_eq!(
        spirv_result(setup, |builder| builder.specialize(7, -9))?,
        -9
    );
    Ok(())
}

fn spirv_result(setup: &Setup, configure: fn(ProgramBuilder) -> ProgramBuilder) -> Result<i32> {
    let (module, queue) = (cl_tests::spirv::module(), setup.queue()?);
    let mut out = Buffer::<i32>::zeros(&queue, 1)?;
    // SAFETY: the module is valid, and its kernel writes one `int`.
    unsafe {
        let builder = Program::builder(&setup.context).spirv(cl::bytemuck::cast_slice(&module));
        configure(builder)
            .build()?
            .kernel("result")?
            .launch(&queue, 1, (&mut out,))?;
    }
    Ok(out.to_vec(&queue)?[0])
}

/// A fault while an entry is stored must not leave one that fails the next build.
pub fn cache(setup: &Setup) -> Result<()> {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(format!("cache-{}", std::process::id()));
    let cache = ProgramCache::open(&folder)?;
    let build = || {
        Program::builder(&setup.context)
            .source(SOURCE)
            .cache(&cache)
            .build()
    };
    let (_, second) = (build(), build());
    std::fs::remove_dir_all(folder).unwrap();
    assert_scales(&setup.queue()?, &second?)
}
