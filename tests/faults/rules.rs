//! Rules of the specification that the installed drivers let pass, so the calls themselves are checked.

use std::sync::mpsc;

use cl::enums::ExecutionStatus;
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

#[test]
fn a_command_is_waited_for_once_before_it_counts_as_complete() {
    on_shim(Quirks::NONE, || {
        let queue = cl_tests::queue();
        let buffer = Buffer::from_slice(&queue, &[7u8; 4]).unwrap();
        let waits = || calls("clWaitForEvents");

        let (before, (sender, receiver)) = (waits(), mpsc::channel());
        let transfer = buffer.read_async(&queue, vec![0; 4]).unwrap();
        let report = move |_| sender.send(waits()).unwrap();
        transfer.event().on_complete(report);
        assert_eq!(receiver.recv().unwrap(), before + 1);

        let marker = queue.marker().unwrap();
        while marker.status().unwrap() != ExecutionStatus::COMPLETE {}
        assert_eq!(waits(), before + 2);
        marker.status().unwrap();
        marker.wait().unwrap();
        assert_eq!(waits(), before + 2);
    });
}
