//! What the loads share.

use std::error::Error;
use std::time::Instant;

use cl::{Buffer, BufferSlice, Context, Device, Event, Kernel, Program, Queue};

use super::cache::Folders;

pub const SOURCE: &str = include_str!("kernels.cl");
/// How many operations are timed where the count is that of the bystanders. `growth.c` has the same.
pub const PROBES: usize = 50;

/// One run of a load.
#[derive(Clone, Copy)]
pub struct Turn {
    pub count: usize,
    /// How many seconds a kernel runs that keeps later commands pending.
    pub stall: f64,
}

impl Turn {
    pub fn new(count: usize) -> Self {
        let stall = count as f64 * 4e-6;
        Self { count, stall }
    }
}

/// The seconds that one operation took.
pub type Cost = Result<f64, Stop>;

pub enum Stop {
    /// The commands were not all pending at once, so the turn does not count.
    StallEnded,
    Cannot(String),
}

impl<E: Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Cannot(error.to_string())
    }
}

/// The time since `start` for each of `count` operations.
pub fn each(start: Instant, count: usize) -> f64 {
    start.elapsed().as_secs_f64() / count as f64
}

/// What the kernel `fold` makes of 0 with these terms.
pub fn folded(terms: impl IntoIterator<Item = u32>) -> u32 {
    let fold = |x: u32, term| x.wrapping_mul(3).wrapping_add(term);
    terms.into_iter().fold(0, fold)
}

/// It has no queue, as the queues of a context decide how its commands are ordered.
pub struct Rig {
    pub context: Context,
    pub folders: Folders,
    fold: Kernel,
    peek: Kernel,
    stall: Kernel,
    steps_per_second: f64,
}

impl Rig {
    pub fn new(device: &Device) -> cl::Result<Self> {
        let context = Context::new(device)?;
        let program = Program::from_source(&context, SOURCE)?;
        let mut rig = Self {
            folders: Folders::default(),
            fold: program.kernel("fold")?,
            peek: program.kernel("peek")?,
            stall: program.kernel("stall")?,
            // A guess that is too low for any device, until it is measured below.
            steps_per_second: 2e6,
            context,
        };
        let queue = rig.queue(false)?;
        let mut x = Buffer::zeros(&queue, 1)?;
        let mut fastest = f64::MAX;
        for _ in 0..4 {
            let start = Instant::now();
            rig.stall(&queue, &mut x, 1.0)?.wait()?;
            fastest = fastest.min(each(start, 1));
        }
        rig.steps_per_second /= fastest;
        Ok(rig)
    }

    pub fn queue(&self, out_of_order: bool) -> cl::Result<Queue> {
        Queue::builder(&self.context)
            .out_of_order(out_of_order)
            .build()
    }

    /// The argument that makes the kernel `stall` last about so long.
    pub fn steps(&self, seconds: f64) -> u32 {
        (seconds * self.steps_per_second) as u32
    }

    pub fn fold(&self, queue: &Queue, x: &mut BufferSlice<u32>, term: u32) -> cl::Result<()> {
        assert!(!x.is_empty());
        // SAFETY: one work-item uses the first element, which is there.
        unsafe { self.fold.launch(queue, 1, (x, term)) }
    }

    pub fn peek(
        &self,
        queue: &Queue,
        from: &Buffer<u32>,
        to: Option<&mut Buffer<u32>>,
    ) -> cl::Result<()> {
        assert!(!from.is_empty() && to.as_ref().is_none_or(|to| !to.is_empty()));
        // SAFETY: one work-item uses the first elements, which are there, and checks for null.
        unsafe {
            match to {
                Some(to) => self.peek.launch(queue, 1, (from, to)),
                None => self.peek.launch(queue, 1, (from, cl::Null)),
            }
        }
    }

    /// Starts adding 1 to the first element of `x`.
    pub fn stall(
        &self,
        queue: &Queue,
        x: &mut BufferSlice<u32>,
        seconds: f64,
    ) -> cl::Result<Event> {
        assert!(!x.is_empty());
        // SAFETY: one work-item uses the first element, which is there, and counts down to its end.
        let launch =
            |queue: &Queue| unsafe { self.stall.launch(queue, 1, (x, self.steps(seconds))) };
        let event = queue.event_for(launch)?;
        queue.flush()?;
        Ok(event)
    }
}
