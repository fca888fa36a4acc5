//! Adds up SIDE x SIDE numbers in local memory: first to one sum for each group, then to one.
//!
//! `cargo run --features macros --example reduce [SIDE]`

#![forbid(unsafe_code)]

mod support;

use cl::{Buffer, Context, Local, NdRange, Queue};
use support::{Outcome, check};

#[cl::kernels("examples/kernels/reduce.cl", checked)]
struct Reduction;

fn main() -> std::process::ExitCode {
    support::run(1500, reduce)
}

fn reduce(side: usize) -> Outcome {
    let numbers = Vec::from_iter((0..(side * side) as u64).map(|i| i * i % 1_000_003));

    let context = Context::auto()?;
    let queue = Queue::new(&context)?;
    let device = queue.device()?;
    let reduction = Reduction::new(&context)?;
    let largest = reduction
        .program()
        .kernel("sum")?
        .work_group_size(&device)?;
    let group: usize = 1 << largest.min(256).ilog2();

    let mut values = Buffer::from_slice(&queue, &numbers)?;
    for groups in [numbers.len().div_ceil(group).min(1024), 1] {
        let mut sums = Buffer::zeros(&queue, groups)?;
        let range = NdRange::new(groups * group).local(group);
        reduction.sum(
            &queue,
            range,
            values.len() as u32,
            &values,
            Local::new(group),
            &mut sums,
        )?;
        values = sums;
    }

    let (total, expected) = (values.to_vec(&queue)?[0], numbers.iter().sum::<u64>());
    check("the sum", total as f64, expected as f64, 0.0)?;
    println!(
        "{} numbers add up to {total} on {}",
        numbers.len(),
        device.name()?
    );
    Ok(())
}
