//! Streams frames through upload, kernel and download queues, three at a time, on one thread.
//!
//! Each lane is a future that reuses its own memory. No event is named: commands that touch the
//! same buffer run in program order on any queues.
//!
//! `cargo run --features macros --example pipeline [SIDE]`

#![forbid(unsafe_code)]

mod support;

use cl::{Buffer, Context, Pinned, Queue};
use futures_lite::future::{block_on, try_zip};
use support::{Outcome, check};

#[cl::kernels("examples/kernels/histogram.cl", checked)]
struct Statistics;

const FRAMES: usize = 12;

struct Pipeline {
    statistics: Statistics,
    upload: Queue,
    compute: Queue,
    download: Queue,
    frame_len: usize,
}

fn main() -> std::process::ExitCode {
    support::run(512, stream)
}

fn stream(side: usize) -> Outcome {
    let context = Context::auto()?;
    let queue = |name| Queue::builder(&context).name(name).build();
    let pipeline = Pipeline {
        statistics: Statistics::new(&context)?,
        upload: queue("upload")?,
        compute: queue("compute")?,
        download: queue("download")?,
        frame_len: side * side,
    };
    let lane = |first| pipeline.lane((first..FRAMES).step_by(3));
    block_on(try_zip(lane(0), try_zip(lane(1), lane(2))))?;
    println!(
        "made the histograms of {FRAMES} frames of {side} x {side} on {}",
        pipeline.compute.device()?.name()?
    );
    Ok(())
}

impl Pipeline {
    async fn lane(&self, frames: impl Iterator<Item = usize>) -> Outcome {
        let mut frame = Pinned::zeros(&self.upload.context()?, self.frame_len)?;
        let mut counts = vec![0; 256];
        let mut bytes = Buffer::zeros(&self.upload, self.frame_len)?;
        let mut bins = Buffer::zeros(&self.compute, 256)?;
        for number in frames {
            let mut expected = [0u32; 256];
            for (index, byte) in frame.iter_mut().enumerate() {
                *byte = (index % (100 + number) + index / 1000) as u8;
                expected[usize::from(*byte)] += 1;
            }

            // A transfer owns its host memory until it is over, and then hands it back.
            let sending = bytes.write_async(&self.upload, frame)?;
            bins.fill(&self.compute, 0)?;
            self.statistics
                .histogram(&self.compute, bytes.len(), &bytes, &mut bins)?;
            let receiving = bins.read_async(&self.download, counts)?;
            (frame, counts) = (sending.await?, receiving.await?);

            for (bin, (&count, expected)) in counts.iter().zip(expected).enumerate() {
                check(
                    format_args!("bin {bin} of frame {number}"),
                    count.into(),
                    expected.into(),
                    0.0,
                )?;
            }
        }
        Ok(())
    }
}
