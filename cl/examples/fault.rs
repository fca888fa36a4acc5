//! Runs a kernel that reads one element too far, prints the report, and carries on.
//!
//! `cargo run --example fault [LENGTH]`

#![forbid(unsafe_code)]

mod support;

use cl::{Buffer, Context, Program, Queue};
use support::{Outcome, check};

const SOURCE: &str = include_str!("kernels/differences.cl");

fn main() -> std::process::ExitCode {
    support::run(1000, overrun)
}

fn overrun(len: usize) -> Outcome {
    let context = Context::auto()?;
    let queue = Queue::new(&context)?;
    let program = Program::builder(&context)
        .named_source("kernels/differences.cl", SOURCE)
        .build()?;
    let differences = program.kernel("differences")?;
    let squares = Buffer::from_iter(&queue, (0..=len as i32).map(|i| i * i))?;
    let mut steps = Buffer::<i32>::zeros(&queue, len)?;

    // `run` does not wait, so the fault comes from the first call that does.
    differences.run(&queue, len, (&squares.slice(..len)?, &mut steps))?;
    let error = queue.finish().err().ok_or("the fault went unnoticed")?;
    let fault = error.kernel_fault().ok_or_else(|| error.to_string())?;
    println!("caught, as intended:\n{error}\n");
    check(
        "the work-item",
        fault.work_item()[0] as f64,
        (len - 1) as f64,
        0.0,
    )?;

    // The queue is as good as before. With one more value, the same kernel is right.
    differences.run(&queue, len, (&squares, &mut steps))?;
    let last = steps.to_vec(&queue)?[len - 1];
    check("the last step", last.into(), (2 * len - 1) as f64, 0.0)?;
    println!(
        "and then ran without a fault on {}",
        queue.device()?.name()?
    );
    Ok(())
}
