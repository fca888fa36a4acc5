//! Fails each call of a program's start, where the crate learns what it remembers about a device.

use cl_shim::{Fault, state};
use cl_tests::isolate::{case, rerun};

use crate::sweep::{assert_blames_the_caller, points};
use crate::{assert_holds, assert_no_violation, through_shim};

fn start() -> cl::Result<()> {
    let context = cl::Context::auto()?;
    let queue = cl::Queue::new(&context)?;
    assert_eq!(cl::Buffer::filled(&queue, 2, 7u8)?.to_vec(&queue)?, [7, 7]);
    Ok(())
}

fn child(case: &str) {
    match case.parse() {
        Ok(after) => {
            state().fault = Some(Fault {
                after,
                lasting: false,
                struck: None,
            })
        }
        Err(_) => state().trace = Some(Vec::new()),
    }
    let _ = start().inspect_err(assert_blames_the_caller);
    state().fault = None;
    if let Some(trace) = state().trace.take() {
        println!("points: {:?}", points(&trace));
        return;
    }
    // Nothing wrong may have been remembered.
    start().unwrap();
    assert_no_violation();
    assert_holds(&[]);
}

#[test]
fn a_failure_at_start_up_is_not_remembered() {
    if let Some(case) = case() {
        return child(&case);
    }
    let output = rerun("trace", through_shim);
    let list = output
        .split_once("points: [")
        .unwrap()
        .1
        .split_once(']')
        .unwrap()
        .0;
    for after in list.split(", ") {
        rerun(after, through_shim);
    }
    cl_tests::note(&format!("{} fault points", list.split(", ").count()));
}
