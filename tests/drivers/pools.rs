//! Reusing device memory.

use cl::{Buffer, BufferPool, UserEvent};
use cl_tests::queue;

#[test]
fn a_pool_reuses_memory_without_showing_old_contents() {
    let queue = queue();
    let pool = BufferPool::new(&queue.context().unwrap(), 1 << 20);
    let first = Buffer::builder()
        .pool(&pool)
        .filled(&queue, 1000, 7u32)
        .unwrap();
    let handle = first.as_raw();
    drop(first);
    assert_eq!(pool.idle_bytes(), 4096);
    let second = Buffer::<u8>::builder()
        .pool(&pool)
        .zeros(&queue, 4090)
        .unwrap();
    assert_eq!((second.as_raw(), pool.idle_bytes()), (handle, 0));
    assert_eq!(second.to_vec(&queue).unwrap(), [0; 4090]);
}

#[test]
fn a_pool_does_not_reuse_memory_that_a_held_command_will_write() {
    let queue = queue();
    let context = queue.context().unwrap();
    let builder = Buffer::<u32>::builder().pool(&BufferPool::new(&context, 1 << 20));
    let gate = UserEvent::new(&context).unwrap();
    builder
        .zeros(&queue, 8)
        .unwrap()
        .fill(&queue.after([gate.event()]), 9)
        .unwrap();
    let fresh = builder.from_slice(&queue, &[1; 8]).unwrap();
    gate.complete().unwrap();
    assert_eq!(fresh.to_vec(&queue).unwrap(), [1; 8]);
}

#[test]
fn a_pool_stays_within_its_limit() {
    let queue = queue();
    let pool = BufferPool::new(&queue.context().unwrap(), 10 << 10);
    let builder = Buffer::<u8>::builder().pool(&pool);
    drop([4, 4, 4, 64].map(|kib| builder.zeros(&queue, kib << 10).unwrap()));
    assert_eq!(pool.idle_bytes(), 8 << 10);
    pool.clear();
    assert_eq!(pool.idle_bytes(), 0);
}
