//! Programs: sources, includes, options, diagnostics, linking, binaries, SPIR-V and the cache.

mod binaries;
mod cache;
mod diagnostics;
mod includes;
mod kernels;
mod link;
mod options;
mod sources;
mod spirv;

use std::fs;
use std::path::PathBuf;

use cl::{Buffer, Context, Device, Error, ErrorKind, Program, ProgramBuilder, Queue};

fn builder() -> ProgramBuilder {
    Program::builder(&cl_tests::context())
}

/// A comment that no earlier build had. When NVIDIA's own cache answers, there is no log.
fn unseen() -> String {
    format!("// {:?}", std::time::SystemTime::now())
}

/// A kernel `result` that stores `expression`.
fn storing(expression: &str) -> String {
    format!("kernel void result(global int *out) {{ *out = {expression}; }}\n")
}

/// What the kernel `result` of `program` stores.
fn result(program: &Program) -> i32 {
    result_on(&Queue::new(&program.context().unwrap()).unwrap(), program).unwrap()
}

fn queue_on(context: &Context, device: &Device) -> Queue {
    Queue::builder(context).device(device).build().unwrap()
}

fn result_on(queue: &Queue, program: &Program) -> cl::Result<i32> {
    let mut out = Buffer::<i32>::zeros(queue, 1)?;
    // SAFETY: the one work-item writes the one element.
    unsafe { program.kernel("result")?.launch(queue, 1, (&mut out,))? };
    Ok(out.to_vec(queue)?[0])
}

/// The value of `expression` after the sources of `builder`.
#[track_caller]
fn evaluate(builder: ProgramBuilder, expression: &str) -> i32 {
    result(&builder.source(storing(expression)).build().unwrap())
}

#[track_caller]
fn assert_fails(result: cl::Result<Program>, kind: ErrorKind, cause: &str) -> Error {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(
        error.message().contains(cause),
        "`{cause}` is not in: {error}"
    );
    error
}

fn platform_is(name: &str) -> bool {
    Device::auto()
        .unwrap()
        .platform()
        .unwrap()
        .name()
        .unwrap()
        .contains(name)
}

fn is_pocl_3() -> bool {
    platform_is("Portable")
        && Device::auto()
            .unwrap()
            .driver_version()
            .unwrap()
            .starts_with("3.")
}

/// A context on two devices of the platform under test, if it has two.
fn two_devices() -> Option<(Context, [Device; 2])> {
    let devices = Device::auto()
        .unwrap()
        .platform()
        .unwrap()
        .devices()
        .unwrap();
    let pair = devices.first_chunk::<2>()?.clone();
    Some((Context::builder().devices(&pair).build().unwrap(), pair))
}

/// A temporary folder whose name has a space and an accent.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(
            tempfile::Builder::new()
                .prefix("mes données ")
                .tempdir()
                .unwrap(),
        )
    }

    /// For paths that are handed to the driver.
    fn plain() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}
