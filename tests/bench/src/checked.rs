//! `Kernel::run` against `Kernel::launch`.

use cl::{Buffer, Context, Device, NdRange, Program, Queue};

use crate::race::{race, timed};

pub fn run(device: &Device) -> cl::Result<()> {
    let context = Context::new(device)?;
    let queue = Queue::new(&context)?;
    let program = Program::from_source(&context, include_str!("checked.cl"))?;
    let square = |side: usize| NdRange::new([side; 2]).local([16; 2]);
    // A kernel, the side of its data, its range, and the launches in a turn.
    for (name, side, range, count) in [
        ("saxpy", 1, NdRange::new(1), 1000),
        ("saxpy", 4096, NdRange::new(4096 * 4096), 5),
        ("saxpy", 4096, NdRange::new(4096 * 4096).local(256), 5),
        ("stencil", 2048, square(2048), 5),
        ("matmul", 512, square(512), 5),
    ] {
        let kernel = program.kernel(name)?;
        let input = Buffer::from_iter(&queue, (0..side * side).map(|i| (i % 7) as f32))?;
        let mut outputs = [
            Buffer::<f32>::zeros(&queue, input.len())?,
            Buffer::zeros(&queue, input.len())?,
        ];
        race(
            &format!("{name}, {side} x {side}, groups {:?}", range.local_size()),
            &["launch", "run"],
            9,
            count,
            |who| {
                let (time, result) = timed(|| {
                    for _ in 0..count {
                        let args = (side, &input, &mut outputs[who]);
                        match who {
                            // SAFETY: each kernel stays inside `side` x `side` elements.
                            0 => unsafe { kernel.launch(&queue, range, args)? },
                            _ => kernel.run(&queue, range, args)?,
                        }
                    }
                    queue.finish()
                });
                result.map(|()| time).unwrap()
            },
        );
        assert!(outputs[0].to_vec(&queue)? == outputs[1].to_vec(&queue)?);
    }
    Ok(())
}
