//! Upload, compute and download on three queues, against the same code on one.

use std::time::Duration;

use cl::{Buffer, Context, Device, Kernel, Pinned, Program, Queue};

use crate::race::{race, timed};

const SOURCE: &str = "kernel void churn(global uint *x, uint rounds) {
    uint value = x[get_global_id(0)];
    while (rounds--) value = value * 1664525u + (value >> 7);
    x[get_global_id(0)] = value;
}";
const CHUNKS: usize = 16;
const LEN: usize = 4 << 20;

struct Rig {
    queues: [Queue; 3],
    kernel: Kernel,
    buffers: Vec<Buffer<u32>>,
    chunks: Vec<Pinned<u32>>,
    outputs: Vec<Pinned<u32>>,
}

impl Rig {
    fn new(device: &Device, parallel: bool) -> cl::Result<Self> {
        let context = Context::new(device)?;
        let first = Queue::new(&context)?;
        let another = || {
            if parallel {
                Queue::new(&context)
            } else {
                Ok(first.clone())
            }
        };
        let pinned = || {
            (0..CHUNKS)
                .map(|_| Pinned::zeros(&context, LEN))
                .collect::<cl::Result<Vec<_>>>()
        };
        let mut chunks = pinned()?;
        chunks
            .iter_mut()
            .zip(1..)
            .for_each(|(chunk, value)| chunk.fill(value));
        Ok(Self {
            kernel: Program::from_source(&context, SOURCE)?.kernel("churn")?,
            buffers: (0..3)
                .map(|_| Buffer::zeros(&first, LEN))
                .collect::<cl::Result<_>>()?,
            queues: [another()?, another()?, first.clone()],
            chunks,
            outputs: pinned()?,
        })
    }

    /// There is no event here: the buffers order the queues.
    fn run(&mut self, rounds: u32) -> cl::Result<()> {
        let [upload, compute, download] = &self.queues;
        let mut transfers = Vec::new();
        for (index, (chunk, output)) in self
            .chunks
            .drain(..)
            .zip(self.outputs.drain(..))
            .enumerate()
        {
            let buffer = &mut self.buffers[index % 3];
            let up = buffer.write_async(upload, chunk)?;
            // SAFETY: one work-item for each element.
            unsafe { self.kernel.launch(compute, LEN, (&mut *buffer, rounds))? };
            transfers.push((up, buffer.read_async(download, output)?));
        }
        for (up, down) in transfers {
            self.chunks.push(up.wait()?);
            self.outputs.push(down.wait()?);
        }
        Ok(())
    }

    fn checked_run(&mut self, rounds: u32) -> Duration {
        self.outputs
            .iter_mut()
            .for_each(|output| output[LEN - 1] = 0);
        let (time, result) = timed(|| self.run(rounds));
        result.unwrap();
        for (output, start) in self.outputs.iter().zip(1u32..) {
            assert_eq!(
                output[LEN - 1],
                (0..rounds).fold(start, |x, _| x.wrapping_mul(1_664_525).wrapping_add(x >> 7))
            );
        }
        time
    }
}

pub fn run(device: &Device) -> cl::Result<()> {
    let mut rigs = [Rig::new(device, false)?, Rig::new(device, true)?];
    // As much computing as makes the three stages about equally long.
    let mut best = |rounds| {
        (0..3)
            .map(|_| rigs[0].checked_run(rounds))
            .min()
            .unwrap_or_default()
    };
    let transfers = best(0);
    let rounds = (0..16)
        .map(|shift| 1 << shift)
        .find(|rounds| best(*rounds) > transfers.mul_f64(1.35))
        .unwrap_or(1);
    race(
        "pipeline of 16 x 16 MiB",
        &["one queue", "three queues"],
        9,
        1,
        |who| rigs[who].checked_run(rounds),
    );
    Ok(())
}
