//! Buffers, pinned memory and shared virtual memory.

use std::sync::Arc;

use cl::flags::MemFlags;
use cl::{Buffer, BufferPool, Context, Grid, Indirect, Pinned, Queue, Result, Svm, SvmKind};

use super::Setup;

pub fn buffers(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let mut x = Buffer::from_iter(&queue, 0..4u32)?;
    x.on_destroy(|| ())?;
    assert_eq!(x.size()?, 16);
    x.slice_mut(1..3)?.write(&queue, &[7, 8])?;
    let mut y = Buffer::<u32>::uninit(&queue, 4)?.fill(&queue, 9)?;
    y.slice_mut(..3)?.copy_from(&queue, &x.slice(1..)?)?;
    let mut host = [0; 4];
    y.read(&queue, &mut host)?;
    assert_eq!(host, [7, 8, 3, 9]);
    assert_eq!(y.cast::<[u32; 2]>()?.to_vec(&queue)?, [[7, 8], [3, 9]]);

    // No driver can fill with a pattern of this size.
    let wide = Buffer::filled(&queue, 5, [1u8, 2, 3])?;
    assert_eq!(wide.to_vec(&queue)?, [[1, 2, 3]; 5]);
    let constant = Buffer::builder()
        .flags(MemFlags::READ_ONLY)
        .from_slice(&queue, &[6u8])?;
    assert_eq!(constant.to_vec(&queue)?, [6]);
    Ok(())
}

pub fn buffer_properties(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    // SAFETY: a key of 0 ends the list, so the driver sees no property.
    let builder = unsafe { Buffer::builder().property(0, &[]) };
    assert_eq!(builder.filled(&queue, 1, 3u8)?.to_vec(&queue)?, [3]);
    Ok(())
}

pub fn migration(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let mut x = Buffer::from_slice(&queue, &[1u8, 2])?;
    x.migrate(&queue)?;
    x.migrate_to_host(&queue)?;
    assert_eq!(x.to_vec(&queue)?, [1, 2]);
    Ok(())
}

pub fn rectangles(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let (grid, column) = (Grid::new([2, 2]), Grid::new([1, 2]));
    let mut x = Buffer::<u16>::zeros(&queue, 4)?;
    let mut y = Buffer::<u16>::zeros(&queue, 4)?;
    x.write_rect(&queue, [1, 2], grid, &[1, 2], column)?;
    y.copy_rect_from(&queue, [1, 2], grid.at([1, 0]), &x, grid)?;
    y.fill_rect(&queue, [1, 2], grid, 7)?;
    let mut host = [0; 4];
    y.read_rect(&queue, [2, 2], grid, &mut host, grid)?;
    assert_eq!(host, [7, 1, 7, 2]);
    Ok(())
}

pub fn mappings(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let mut x = Buffer::from_slice(&queue, &[1, 2])?;
    let mut mapping = x.map_mut(&queue)?;
    mapping[0] = 3;
    mapping.unmap()?;
    x.map_mut(&queue)?[1] = 4;
    assert_eq!(*x.map(&queue)?, [3, 4]);
    assert_eq!(x.to_vec(&queue)?, [3, 4]);
    Ok(())
}

pub fn transfers(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let mut x = Buffer::<u8>::zeros(&queue, 4096)?;
    let data: Arc<[u8]> = Arc::new([5; 4096]);
    drop(x.write_async(&queue, data)?);
    drop(x.read_async(&queue, vec![0; 4096])?);
    assert_eq!(x.read_async(&queue, vec![0; 4096])?.wait()?, [5; 4096]);
    let mut transfer = x.read_async(&queue, vec![0; 4096])?;
    let read =
        super::queues::poll_to_end(|context| std::pin::Pin::new(&mut transfer).poll(context));
    assert_eq!(read?, [5; 4096]);
    Ok(())
}

pub fn host_memory(setup: &Setup) -> Result<()> {
    // A context keeps what it needs for pinning, so this one must not outlive the run.
    let context = Context::new(&setup.device)?;
    let queue = Queue::new(&context)?;
    let mut x = Buffer::in_place(&queue, vec![1u32; 64])?;
    x.write_async(&queue, Pinned::from_slice(&context, &[2; 64])?)?
        .wait()?;
    assert_eq!(
        *x.read_async(&queue, Pinned::zeros(&context, 64)?)?.wait()?,
        [2; 64]
    );
    x.fill(&queue, 3)?;
    Ok(())
}

pub fn pools(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let pool = BufferPool::new(&setup.context, 1 << 20);
    let pooled = Buffer::builder().pool(&pool);
    drop(pooled.filled(&queue, 100, 7u8)?);
    assert_eq!(pooled.zeros(&queue, 99)?.to_vec(&queue)?, [0; 99]);
    pool.clear();
    assert_eq!(pool.idle_bytes(), 0);
    Ok(())
}

pub fn large_transfers(setup: &Setup) -> Result<()> {
    let context = Context::new(&setup.device)?;
    let queue = Queue::new(&context)?;
    // A period that divides no block size, so that a piece in the wrong place shows.
    let data = Vec::from_iter(0..251u8).repeat(101_000);
    let mut x = Buffer::<u8>::zeros(&queue, data.len())?;
    // A context stages only after 256 MiB of large transfers. Cancelled ones count, and copy nothing.
    let cancelled = queue.after([cl::UserEvent::new(&context)?.event()]);
    for _ in 0..10 {
        assert!(x.write(&cancelled, &data).is_err());
    }
    x.write(&queue, &data)?;
    assert!(x.to_vec(&queue)? == data);
    Ok(())
}

pub fn shared_memory(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let mut x = Svm::from_slice(&queue, SvmKind::Coarse, &[1, 2, 3])?;
    let mut y = Svm::<i32>::zeros(&queue, SvmKind::Coarse, 3)?;
    // SAFETY: one work-item for each element.
    unsafe {
        setup
            .program
            .kernel("scale")?
            .launch(&queue, 3, (2, &mut x, Indirect(&y)))?
    };
    y.copy_from(&queue, &x)?;
    y.slice_mut(..1)?.fill(&queue, 9)?;
    y.map_mut(&queue)?[1] += 1;
    y.migrate(&queue)?;
    assert_eq!(y.to_vec(&queue)?, [9, 5, 6]);
    Ok(())
}

pub fn pipes(setup: &Setup) -> Result<()> {
    let pipe = cl::Pipe::<u32>::new(&setup.context, 8)?;
    pipe.on_destroy(|| ())?;
    assert_eq!(pipe.packet_size()?, 4);
    Ok(())
}

pub fn unified_memory(setup: &Setup) -> Result<()> {
    use cl::{Usm, UsmKind};
    let queue = setup.queue()?;
    let host = Usm::from_slice(&queue, UsmKind::Host, &[1, 2])?;
    let mut device = Usm::zeros(&queue, UsmKind::Device, 2)?;
    let mut shared = Usm::filled(&queue, UsmKind::Shared, 2, 7)?;
    device.copy_from(&queue, &host)?;
    // SAFETY: one work-item for each element.
    unsafe {
        setup
            .program
            .kernel("scale")?
            .launch(&queue, 2, (3, &mut device))?
    };
    shared.advise(&queue, 0x4208)?;
    shared.migrate_to_host(&queue)?;
    shared.migrate(&queue)?;
    shared.copy_from(&queue, &device)?;
    assert_eq!(*shared.map(&queue)?, [3, 6]);
    assert_eq!(shared.size_intel()?, 8);
    Ok(())
}

pub fn addresses(setup: &Setup) -> Result<()> {
    let (queue, scale) = (setup.queue()?, setup.program.kernel("scale")?);
    let far = Buffer::builder()
        .device_address(true)
        .from_slice(&queue, &[1, 2])?;
    assert_eq!(
        far.address_of(&setup.device, 1)? - far.address_of(&setup.device, 0)?,
        4
    );
    let mut x = Buffer::from_slice(&queue, &[1])?;
    // SAFETY: one work-item for the one element.
    unsafe {
        scale.launch(&queue, 1, (3, &mut x, cl::Indirect(&far)))?;
        scale.launch(&queue, 1, (3, &mut x))?;
    }
    assert_eq!(x.to_vec(&queue)?, [9]);
    Ok(())
}

pub fn recorded_svm(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let zeros = || cl::Svm::<i32>::zeros(&queue, cl::SvmKind::Coarse, 2);
    let (mut x, mut y) = (zeros()?, zeros()?);
    let steps = cl::CommandBuffer::record(&queue, |queue| {
        x.fill(queue, 7).and_then(|()| y.copy_from(queue, &x))
    })?;
    steps.replay(&queue)?;
    assert_eq!(y.to_vec(&queue)?, [7, 7]);
    Ok(())
}
