//! A kernel that safe code may launch, for tests that forbid `unsafe`.

use cl::{BufferSlice, Context, Kernel, Program, Queue};

const SOURCE: &str = "kernel void count(global uint *counts, uint delay) {
    volatile uint spin = 0;
    while (spin < delay) spin++;
    counts[get_global_id(0)] += 1;
}";

/// Adds 1 to every element of a buffer.
#[derive(Clone)]
pub struct Counter(Kernel);

impl Counter {
    /// Builds the kernel.
    pub fn new(context: &Context) -> Self {
        let program = Program::from_source(context, SOURCE).expect("the kernel builds");
        Self(program.kernel("count").expect("the program has it"))
    }

    /// Launches it, with `delay` turns of an idle loop for each element.
    pub fn add(&self, queue: &Queue, counts: &mut BufferSlice<u32>, delay: u32) -> cl::Result<()> {
        // SAFETY: each work-item touches only its own element, and the loop ends.
        unsafe { self.0.launch(queue, counts.len(), (counts, delay)) }
    }
}
