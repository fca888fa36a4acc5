//! The system's loader runs a layer that is written on `cl-sys`.

use cl::{Buffer, Program};
use cl_tests::isolate::{case, rerun};

#[test]
fn a_layer_sees_the_calls_that_it_has_slots_for_and_changes_no_result() {
    if case().is_some() {
        let source = "kernel void k(global uint *x) { x[get_global_id(0)] += 5; }";
        let (queue, kernel) = cl_tests::kernel_of(source);
        let mut x = Buffer::from_slice(&queue, &[1u32, 2]).unwrap();
        // SAFETY: there is one work-item for each element.
        unsafe { kernel.launch(&queue, 2, (&mut x,)) }.unwrap();
        assert_eq!(x.to_vec(&queue).unwrap(), [6, 7]);
        assert!(Program::from_source(&cl_tests::context(), "no program").is_err());
        return;
    }
    let layer = std::env::current_exe().unwrap();
    let layer = layer.with_file_name("libcl_layer.so");
    let printed = rerun("traced", |child| {
        child.env("OPENCL_LAYERS", layer).env_remove("CL_LIBRARY")
    });
    let mut calls = printed.lines().filter_map(|it| it.split_once("trace: "));
    for expected in [
        "clBuildProgram -> CL_SUCCESS",
        "clSetKernelArg -> CL_SUCCESS",
        "clEnqueueNDRangeKernel -> CL_SUCCESS",
        "clBuildProgram -> CL_BUILD_PROGRAM_FAILURE",
    ] {
        let is_next = calls.any(|(_, call)| call.starts_with(expected));
        assert!(is_next, "no {expected} in its place:\n{printed}");
    }
}
