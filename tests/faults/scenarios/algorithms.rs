//! Algorithms, whose programs and scratch memory belong to a context.

use cl::algorithms::*;
use cl::{Buffer, Context, Queue, Result};

use super::Setup;

pub fn sums(setup: &Setup) -> Result<()> {
    let queue = Queue::new(&Context::new(&setup.device)?)?;
    assert_eq!(Buffer::filled(&queue, 5000, 2u32)?.sum(&queue)?, 10_000);
    Ok(())
}
