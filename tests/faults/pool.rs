//! A pool gives way when the device is out of memory.

use cl::{Buffer, BufferPool};
use cl_shim::{Fault, Quirks, state};

use crate::on_shim;

#[test]
fn a_pool_frees_what_it_holds_before_it_reports_no_memory() {
    on_shim(Quirks::NONE, || {
        let queue = cl_tests::queue();
        let pool = BufferPool::new(&queue.context().unwrap(), 1 << 20);
        let pooled = Buffer::<u8>::builder().pool(&pool);
        // A driver runs out either when it creates the buffer or at its first use.
        for after in [0, 1] {
            drop(pooled.zeros(&queue, 1 << 10).unwrap());
            state().fault = Some(Fault {
                after,
                lasting: false,
                struck: None,
            });
            let buffer = pooled.filled(&queue, 8 << 10, 3).unwrap();
            assert!(state().fault.take().unwrap().struck.is_some());
            assert_eq!(pool.idle_bytes(), 0);
            assert!(buffer.to_vec(&queue).unwrap() == [3; 8 << 10]);
            drop(buffer);
            pool.clear();
        }
    });
}
