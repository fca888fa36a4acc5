//! A hundred launches with a new scalar each time: one by one, and as a command buffer that is updated.

use cl::{Buffer, CommandBuffer, Context, Device, Program, Queue};

use crate::race::{race, timed};

const LAUNCHES: u32 = 100;
const SOURCE: &str = "kernel void add(uint n, global uint *x) { x[get_global_id(0)] += n; }";

pub fn run(device: &Device) -> cl::Result<()> {
    let context = Context::new(device)?;
    let (queue, add) = (
        Queue::new(&context)?,
        Program::from_source(&context, SOURCE)?.kernel("add")?,
    );
    let mut x = Buffer::<u32>::zeros(&queue, 64)?;
    let mut launch = |queue: &Queue, count: u32, n: u32| {
        (0..count).try_for_each(|_| add.run(queue, 64, (n, &mut x)))
    };
    let mut record = || CommandBuffer::record(&queue, |queue| launch(queue, LAUNCHES, 0));
    let (mut all, mut one, same) = (record()?, record()?, record()?);
    let (mut n, mut total) = (0, 0u32);
    let names = ["one by one", "all updated", "one updated", "none updated"];
    race("100 launches and a wait", &names, 101, 1, |who| {
        n += 1;
        total += n * [LAUNCHES, LAUNCHES, 1, 0][who];
        let (time, result) = timed(|| {
            match who {
                0 => launch(&queue, LAUNCHES, n),
                1 => all
                    .update(0, |queue| launch(queue, LAUNCHES, n))
                    .and_then(|()| all.replay(&queue)),
                2 => one
                    .update(50, |queue| launch(queue, 1, n))
                    .and_then(|()| one.replay(&queue)),
                _ => same.replay(&queue),
            }?;
            queue.finish()
        });
        result.map(|()| time).unwrap()
    });
    assert_eq!(x.to_vec(&queue)?, [total; 64]);
    let by = |it: &CommandBuffer| {
        if it.is_native() {
            "the driver"
        } else {
            "the host"
        }
    };
    println!(
        "{:<40} | updated: {} | not updated: {}",
        "  replayed by",
        by(&all),
        by(&same)
    );
    Ok(())
}
