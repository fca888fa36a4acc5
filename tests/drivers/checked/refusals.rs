//! Kernels that cannot be checked. `cl-lang`'s own tests have every reason.

use cl::{Buffer, ErrorKind, Program};

use super::kernel;

#[track_caller]
fn reason(result: cl::Result<()>) -> String {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Uncheckable, "{error}");
    error.message().to_owned()
}

#[test]
fn a_refusal_has_the_place_the_reason_and_the_advice_and_spares_the_other_kernels() {
    let queue = cl_tests::queue();
    let source = "kernel void forge(ulong address) {
    *(global int *)address = 1;
}
kernel void plain(global int *x) { *x = 1; }";
    let builder = Program::builder(&queue.context().unwrap());
    let program = builder.named_source("k.cl", source).build().unwrap();
    let expected = "kernel `forge` cannot be checked: an integer is made into a pointer
k.cl:2:6
 2 |     *(global int *)address = 1;
   |      ^
  to run it unchecked, use `launch`, which is `unsafe`";
    assert_eq!(
        reason(program.kernel("forge").unwrap().run(&queue, 1, (8u64,))),
        expected
    );
    let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
    program
        .kernel("plain")
        .unwrap()
        .run(&queue, 1, (&mut x,))
        .unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [1]);
}

#[test]
fn a_program_with_no_source_is_refused() {
    let queue = cl_tests::queue();
    let program = kernel(&queue, "kernel void k(int a) {}").program().unwrap();
    // SAFETY: the driver has just made the binaries.
    let loaded =
        unsafe { Program::from_binaries(&queue.context().unwrap(), &program.binaries().unwrap()) };
    let message = reason(loaded.unwrap().kernel("k").unwrap().run(&queue, 1, (1,)));
    assert!(
        message.contains("has no source") && message.contains("use `launch`"),
        "{message}"
    );
}

#[test]
fn an_option_that_is_not_known_is_refused() {
    let queue = cl_tests::queue();
    let builder = Program::builder(&queue.context().unwrap()).source("kernel void k(int a) {}");
    let unusual = [
        "-cl-nv-cstd=CL1.2",
        "-fno-builtin",
        "-cl-intel-greater-than-4GB-buffer-required",
        "-cl-ext=+all",
    ];
    let built = unusual.map(|option| (option, builder.clone().options(option).build()));
    let taken = built
        .into_iter()
        .find_map(|(option, program)| Some((option, program.ok()?)));
    cl_tests::require!(taken.is_some(), "the driver takes no unusual option");
    let (option, program) = taken.unwrap();
    let message = reason(program.kernel("k").unwrap().run(&queue, 1, (1,)));
    assert!(
        message.contains(&format!("the option `{option}` is not known")),
        "{message}"
    );
}
