//! Rules of the specification that the installed drivers let pass, so the calls themselves are checked.

use cl::{Buffer, ErrorKind, Indirect, Program, Svm, SvmKind};
use cl_shim::Quirks;
use cl_tests::require;

use crate::{calls, on_shim};

const ADD: &str = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }";

#[test]
fn indirect_svm_of_another_context_never_reaches_the_driver() {
    on_shim(Quirks::NONE, || {
        let (queue, other) = (cl_tests::queue(), cl_tests::queue());
        let context = queue.context().unwrap();
        require!(SvmKind::Coarse.is_supported(&context), "no SVM");
        let program = Program::from_source(&context, ADD).unwrap();
        let mut own = Buffer::<i32>::zeros(&queue, 4).unwrap();
        let foreign = Svm::<i32>::zeros(&other, SvmKind::Coarse, 4).unwrap();
        let add = program.kernel("add").unwrap();
        let outcome = add.suggest_local_size(&queue, 4, (&mut own, Indirect(&foreign)));
        assert_eq!(calls("clSetKernelExecInfo"), 0);
        let error = outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
        assert!(error.message().contains("another context"), "{error}");
    });
}
