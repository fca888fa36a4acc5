//! `Kernel::run`: what it reports and to whom, what it keeps a kernel from, and that it changes no result.

mod arguments;
mod delivery;
mod environment;
mod examples;
mod generator;
mod hazards;
mod images;
mod indices;
mod language;
mod mazes;
mod proofs;
mod random;
mod real;
mod refusals;
mod reports;
mod soundness;

use cl::{
    Buffer, BuildFlag, ErrorKind, Kernel, KernelFault, Language, Program, ProgramBuilder, Queue,
    ViewMut,
};
use cl_tests::isolate;

/// The kernel `k` of `source`.
fn kernel(queue: &Queue, source: &str) -> Kernel {
    builder(queue)
        .source(source)
        .build()
        .unwrap()
        .kernel("k")
        .unwrap()
}

/// Oclgrind cannot run all that its own optimiser makes.
fn builder(queue: &Queue) -> ProgramBuilder {
    let builder = Program::builder(&queue.context().unwrap()).flag(BuildFlag::NoWarnings);
    match crate::is_oclgrind() {
        true => builder.flag(BuildFlag::OptDisable),
        false => builder,
    }
}

/// The kernel `k` of `source` in OpenCL C 2.0 or 3.0, if the device can build it.
fn modern_kernel(queue: &Queue, source: &str) -> Option<Kernel> {
    let build = |language| {
        let builder = Program::builder(&queue.context().unwrap());
        builder.language(language).source(source).build().ok()
    };
    let is_modern = queue.device().unwrap().version().unwrap() >= cl::Version::new(2, 0, 0);
    let program = is_modern.then(|| build(Language::C3_0).or_else(|| build(Language::C2_0)))??;
    Some(program.kernel("k").unwrap())
}

#[track_caller]
fn fault_of<T>(result: cl::Result<T>) -> KernelFault {
    let error = result.err().expect("a fault is reported");
    assert_eq!(error.kind(), ErrorKind::KernelFault, "{error}");
    error.kernel_fault().unwrap().clone()
}

/// The first line of the fault that `finish` reports, without the kernel's name.
#[track_caller]
fn complaint(queue: &Queue) -> String {
    let text = fault_of(queue.finish()).to_string();
    let first = text.lines().next().unwrap();
    first.split_once("` ").unwrap().1.to_owned()
}

const GUARD: u32 = 0xA5A5_A5A5;
const MARGIN: usize = 1024 + 32;

/// Elements with others on both sides that no kernel may touch.
struct Guarded(Buffer<u32>);

impl Guarded {
    fn new(queue: &Queue, elements: &[u32]) -> Self {
        let all = [&[GUARD; MARGIN], elements, &[GUARD; MARGIN]].concat();
        Self(Buffer::from_slice(queue, &all).unwrap())
    }

    fn view(&mut self) -> ViewMut<'_, u32> {
        let end = self.0.len() - MARGIN;
        self.0.slice_mut(MARGIN..end).unwrap()
    }

    #[track_caller]
    fn elements(&self, queue: &Queue) -> Vec<u32> {
        let all = self.0.to_vec(queue).unwrap();
        let (before, rest) = all.split_at(MARGIN);
        let (elements, after) = rest.split_at(rest.len() - MARGIN);
        let is_untouched = before.iter().chain(after).all(|word| *word == GUARD);
        assert!(is_untouched, "memory outside an argument was written");
        elements.to_vec()
    }
}

/// What Oclgrind looks for. Its search for uninitialised values loses track of images in unoptimised code,
/// crashes on a vector that is made of shorter ones, and fails on a built-in function's private output.
#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Accesses,
    AccessesAndValues,
}

/// Runs `body` in a process of its own, and fails if Oclgrind finds anything.
#[track_caller]
fn watched(watch: Watch, body: impl FnOnce()) {
    match isolate::case() {
        Some(_) => body(),
        None => drop(rerun_watched(watch, "only")),
    }
}

#[track_caller]
fn rerun_watched(watch: Watch, case: &str) -> String {
    let values = (watch == Watch::AccessesAndValues).then_some(("OCLGRIND_UNINITIALIZED", "1"));
    let output = isolate::rerun(case, |child| child.envs(values));
    let is_finding = |line: &str| line.starts_with("\tKernel: ") || line.contains("OCLGRIND FATAL");
    assert!(!output.lines().any(is_finding), "{output}");
    output
}
