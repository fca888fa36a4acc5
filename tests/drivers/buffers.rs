//! Creating buffers, and the commands on them.

use std::sync::{Arc, mpsc};

use cl::flags::MemFlags;
use cl::{Buffer, ErrorKind, Grid, Kernel, Pinned, Program, Queue, UserEvent};
use cl_tests::queue;

pub fn add_kernel(queue: &Queue) -> Kernel {
    let source = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }";
    Program::from_source(&queue.context().unwrap(), source)
        .unwrap()
        .kernel("add")
        .unwrap()
}

#[test]
fn each_constructor_gives_its_contents() {
    let queue = queue();
    let read = |buffer: cl::Result<Buffer<u16>>| buffer.unwrap().to_vec(&queue).unwrap();
    assert_eq!(read(Buffer::from_slice(&queue, &[1, 2, 3])), [1, 2, 3]);
    assert_eq!(
        read(Buffer::from_iter(&queue, (1..7).filter(|n| n % 2 == 0))),
        [2, 4, 6]
    );
    assert_eq!(read(Buffer::zeros(&queue, 3)), [0; 3]);
    assert_eq!(read(Buffer::filled(&queue, 3, 0x0102)), [0x0102; 3]);
    assert_eq!(
        read(Buffer::uninit(&queue, 2).unwrap().fill(&queue, 9)),
        [9; 2]
    );
    assert_eq!(
        read(Buffer::uninit(&queue, 2).unwrap().write(&queue, &[4, 5])),
        [4, 5]
    );
}

#[test]
fn elements_of_any_size_can_be_filled() {
    fn check<const N: usize>(queue: &Queue, len: usize) {
        let (a, b): ([u8; N], [u8; N]) = (
            std::array::from_fn(|i| i as u8 | 1),
            std::array::from_fn(|i| !(i / 3) as u8),
        );
        let mut buffer = Buffer::filled(queue, len, a).unwrap();
        buffer
            .slice_mut(1..len - 1)
            .unwrap()
            .fill(queue, b)
            .unwrap();
        let mut expected = vec![b; len];
        (expected[0], expected[len - 1]) = (a, a);
        assert!(
            buffer.to_vec(queue).unwrap() == expected,
            "{len} elements of {N} bytes"
        );
    }
    let queue = queue();
    check::<1>(&queue, 7);
    check::<3>(&queue, 50_001);
    check::<12>(&queue, 5);
    check::<48>(&queue, 10_000);
    check::<128>(&queue, 3);
    check::<256>(&queue, 1000);
}

#[test]
fn an_empty_buffer_takes_every_command() {
    let queue = queue();
    let (mut a, b) = (
        Buffer::<i32>::zeros(&queue, 0).unwrap(),
        Buffer::<i32>::from_slice(&queue, &[]).unwrap(),
    );
    a.write(&queue, &[]).unwrap();
    a.fill(&queue, 1).unwrap();
    a.copy_from(&queue, &b).unwrap();
    a.migrate(&queue).unwrap();
    launch!(add_kernel(&queue), &queue, a.len(), (&mut a, 1)).unwrap();
    assert!(a.map_mut(&queue).unwrap().is_empty());
    assert_eq!(
        a.read_async(&queue, Vec::new()).unwrap().wait().unwrap(),
        [0; 0]
    );
    assert!(a.to_vec(&queue).unwrap().is_empty());
    assert!(
        Buffer::<u8>::in_place(&queue, Vec::new())
            .unwrap()
            .is_empty()
    );
}

#[test]
fn ranges_count_elements() {
    let queue = queue();
    let mut buffer = Buffer::from_iter(&queue, 0..8i64).unwrap();
    buffer
        .slice_mut(1..3)
        .unwrap()
        .write(&queue, &[-1, -2])
        .unwrap();
    let (left, mut right) = buffer.split_at_mut(5).unwrap();
    right
        .slice_mut(1..)
        .unwrap()
        .copy_from(&queue, &left.slice(1..=2).unwrap())
        .unwrap();
    let mut part = [0; 3];
    right.read(&queue, &mut part).unwrap();
    assert_eq!(part, [5, -1, -2]);
    drop((left, right));
    assert_eq!(buffer.to_vec(&queue).unwrap(), [0, -1, -2, 3, 4, 5, -1, -2]);
}

#[test]
#[allow(clippy::reversed_empty_ranges)]
fn what_does_not_fit_is_refused_with_both_figures() {
    let queue = queue();
    let mut buffer = Buffer::from_slice(&queue, &[1u32, 2, 3]).unwrap();
    let other = Buffer::<u32>::zeros(&queue, 5).unwrap();
    let check = |error: cl::Error, message: &str| {
        assert_eq!(
            (error.kind(), error.code(), error.message()),
            (ErrorKind::InvalidInput, None, message)
        );
        assert_eq!(error.location().file(), file!());
    };
    check(
        buffer.write(&queue, &[0; 2]).unwrap_err(),
        "the slice has 2 elements, the buffer has 3",
    );
    check(
        buffer.read(&queue, &mut [0; 4]).unwrap_err(),
        "the slice has 4 elements, the buffer has 3",
    );
    check(
        buffer.copy_from(&queue, &other).unwrap_err(),
        "the source has 5 elements, the buffer has 3",
    );
    check(
        buffer.slice(2..4).unwrap_err(),
        "the range 2..4 does not fit in 3 elements",
    );
    check(
        buffer.slice(2..1).unwrap_err(),
        "the range 2..1 ends before it starts",
    );
    check(
        buffer.split_at_mut(4).unwrap_err(),
        "the range 0..4 does not fit in 3 elements",
    );
    check(
        buffer.view_as::<u64>().unwrap_err(),
        "the size of 12 bytes is no multiple of the 8 bytes of `u64`",
    );
    check(
        buffer.fill(&cl_tests::queue(), 0).unwrap_err(),
        "`fill` on this queue: the memory belongs to another context",
    );
    check(
        Buffer::<()>::zeros(&queue, 1).unwrap_err(),
        "`()` has size 0 and cannot be an element",
    );
    assert!(buffer.slice(..=usize::MAX).is_err());
    let rejected = buffer.write_async(&queue, vec![7]).unwrap_err();
    check(
        rejected.error().clone(),
        "the host memory has 1 elements, the buffer has 3",
    );
    assert_eq!(rejected.into_inner(), [7]);
    assert_eq!(buffer.to_vec(&queue).unwrap(), [1, 2, 3]);
}

#[test]
fn a_size_past_the_limit_is_an_error_and_no_abort() {
    let queue = queue();
    let limit = queue.device().unwrap().max_mem_alloc_size().unwrap() as usize;
    assert!(
        Buffer::<u64>::zeros(&queue, usize::MAX / 4)
            .unwrap_err()
            .message()
            .ends_with("overflows")
    );
    let error = Buffer::<u8>::zeros(&queue, limit + 1).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert!(
        error
            .message()
            .contains(&format!("need {} bytes, the device allows", limit + 1)),
        "{error}"
    );
    assert!(Buffer::from_iter(&queue, std::iter::repeat(1u32)).is_err());
    assert!(Pinned::<u64>::zeros(&queue.context().unwrap(), usize::MAX).is_err());
}

#[test]
fn access_flags_are_checked_and_reach_the_driver() {
    let queue = queue();
    let flags = MemFlags::READ_ONLY | MemFlags::HOST_NO_ACCESS;
    let mut hidden = Buffer::builder()
        .flags(flags)
        .filled(&queue, 2, [1u8, 2, 3])
        .unwrap();
    assert!(hidden.flags().unwrap().contains(flags));
    assert!(
        hidden
            .to_vec(&queue)
            .unwrap_err()
            .message()
            .starts_with("the host cannot read")
    );
    assert!(hidden.write(&queue, &[[0; 3]; 2]).is_err() && hidden.map(&queue).is_err());
    let mut open = Buffer::zeros(&queue, 2).unwrap();
    open.copy_from(&queue, &hidden).unwrap();
    assert_eq!(open.to_vec(&queue).unwrap(), [[1, 2, 3]; 2]);
    for bad in [
        MemFlags::USE_HOST_PTR,
        MemFlags::READ_ONLY | MemFlags::WRITE_ONLY,
    ] {
        assert_eq!(
            Buffer::<u8>::builder()
                .flags(bad)
                .zeros(&queue, 1)
                .unwrap_err()
                .kind(),
            ErrorKind::InvalidInput
        );
    }
}

#[test]
fn rectangles_are_read_written_copied_and_filled() {
    let queue = queue();
    let mut whole = Buffer::<u16>::zeros(&queue, 1 + 24).unwrap();
    let mut cube = whole.slice_mut(1..).unwrap();
    let grid = Grid::new([4, 3, 2]);
    cube.write_rect(
        &queue,
        [2, 2],
        grid.at([1, 1, 1]),
        &[9, 1, 2, 9, 3, 4],
        Grid::new([3, 2]).at([1, 0]),
    )
    .unwrap();
    cube.fill_rect(&queue, [1, 2, 2], grid.at([3, 0]), 7)
        .unwrap();
    let source = Buffer::from_iter(&queue, 10..14u16).unwrap();
    cube.copy_rect_from(&queue, [1, 2], grid, &source, Grid::new([2, 2]).at([1, 0]))
        .unwrap();
    let expected = [
        11, 0, 0, 7, 13, 0, 0, 7, 0, 0, 0, 0, 0, 0, 0, 7, 0, 1, 2, 7, 0, 3, 4, 0,
    ];
    assert_eq!(cube.to_vec(&queue).unwrap(), expected);
    let mut host = [5; 6];
    cube.read_rect(
        &queue,
        [2, 2],
        grid.at([2, 1, 1]),
        &mut host,
        Grid::new([3, 2]),
    )
    .unwrap();
    assert_eq!(host, [2, 7, 5, 4, 0, 5]);

    let error = cube
        .fill_rect(&queue, [2, 2], grid.at([3, 0]), 0)
        .unwrap_err();
    assert_eq!(
        error.message(),
        "a rectangle of 2x2x1 at [3, 0, 0] does not fit in the grid of 4x3x2 of the buffer"
    );
    let error = cube
        .read_rect(&queue, [1, 1], grid, &mut host, Grid::new([3, 3]))
        .unwrap_err();
    assert_eq!(
        error.message(),
        "a grid of 3x3x1 does not fit in the 6 elements of the slice"
    );
    assert!(
        cube.fill_rect(&queue, [usize::MAX, 2], Grid::new([usize::MAX, 2]), 0)
            .is_err()
    );
}

#[test]
fn a_cast_keeps_the_bytes_or_hands_the_buffer_back() {
    let queue = queue();
    let floats = Buffer::from_slice(&queue, &[1f32, 2.0, 3.0]).unwrap();
    let mut bits = floats
        .cast::<u64>()
        .unwrap_err()
        .into_inner()
        .cast::<u32>()
        .unwrap();
    bits.view_as_mut::<u8>()
        .unwrap()
        .slice_mut(8..)
        .unwrap()
        .fill(&queue, 0)
        .unwrap();
    assert_eq!(
        bits.to_vec(&queue).unwrap(),
        [1f32.to_bits(), 2f32.to_bits(), 0]
    );
}

#[test]
fn a_mapping_shows_earlier_commands_and_feeds_later_ones() {
    let queue = queue();
    let add = add_kernel(&queue);
    let mut buffer = Buffer::<i32>::zeros(&queue, 4).unwrap();
    launch!(add, &queue, 4, (&mut buffer, 1)).unwrap();
    buffer.slice_mut(2..).unwrap().map_mut(&queue).unwrap()[1] += 10;
    launch!(add, &queue, 4, (&mut buffer, 1)).unwrap();
    let mapping = buffer.map(&queue).unwrap();
    assert_eq!(*mapping, [2, 2, 2, 12]);
    mapping.unmap().unwrap();
}

#[test]
fn a_forgotten_mapping_is_ended_by_the_next_command() {
    let queue = queue();
    let mut buffer = Buffer::<i32>::zeros(&queue, 2).unwrap();
    let mut mapping = buffer.map_mut(&queue).unwrap();
    mapping[0] = 3;
    std::mem::forget(mapping);
    assert_eq!(buffer.to_vec(&queue).unwrap(), [3, 0]);
    queue.finish().unwrap();
    // PoCL lowers the count only after it has reported the command as complete.
    let start = std::time::Instant::now();
    while buffer.map_count().unwrap() > 0 {
        assert!(start.elapsed().as_secs() < 20, "it is still mapped");
        std::thread::yield_now();
    }
}

#[test]
fn while_one_half_is_mapped_the_other_can_only_be_mapped() {
    let queue = queue();
    let mut buffer = Buffer::<i32>::zeros(&queue, 4).unwrap();
    let (mut left, mut right) = buffer.split_at_mut(2).unwrap();
    let mut mapping = left.map_mut(&queue).unwrap();
    assert!(
        right
            .fill(&queue, 1)
            .unwrap_err()
            .message()
            .contains("is mapped")
    );
    right.map_mut(&queue).unwrap()[1] = 4;
    mapping[0] = 1;
    drop(mapping);
    drop((left, right));
    assert_eq!(buffer.to_vec(&queue).unwrap(), [1, 0, 0, 4]);
}

#[test]
fn a_buffer_in_a_vectors_memory_is_mapped_in_place() {
    let queue = queue();
    let data = vec![1i32; 1000];
    let address = data.as_ptr();
    let mut buffer = Buffer::in_place(&queue, data).unwrap();
    launch!(add_kernel(&queue), &queue, 1000, (&mut buffer, 2)).unwrap();
    let mapping = buffer.map(&queue).unwrap();
    assert_eq!((mapping.as_ptr(), mapping[999]), (address, 3));
}

#[test]
fn the_destructor_callback_waits_for_the_last_command() {
    let queue = queue();
    let (sender, receiver) = mpsc::channel();
    let mut buffer = Buffer::from_slice(&queue, &[0u8; 4]).unwrap();
    buffer.on_destroy(move || sender.send(()).unwrap()).unwrap();
    let gate = UserEvent::new(&queue.context().unwrap()).unwrap();
    buffer.fill(&queue.after([gate.event()]), 1).unwrap();
    drop(buffer);
    assert!(
        receiver
            .recv_timeout(std::time::Duration::from_millis(50))
            .is_err()
    );
    gate.complete().unwrap();
    queue.finish().unwrap();
    drop(queue);
    receiver.recv_timeout(crate::PATIENCE).unwrap();
}

#[test]
fn transfers_hand_their_memory_back() {
    let queue = queue();
    let mut buffer = Buffer::<u32>::zeros(&queue, 3).unwrap();
    let pinned = Pinned::from_slice(&queue.context().unwrap(), &[1, 2, 3]).unwrap();
    let pinned = buffer.write_async(&queue, pinned).unwrap();
    let vector = buffer.read_async(&queue, vec![0; 3]).unwrap();
    drop(
        buffer
            .write_async(&queue, Arc::<[u32]>::from([4, 5, 6]))
            .unwrap(),
    );
    buffer.migrate_to_host(&queue).unwrap();
    let pinned = buffer.read_async(&queue, pinned.wait().unwrap()).unwrap();
    assert_eq!(*crate::block_on(pinned).unwrap(), [4, 5, 6]);
    assert_eq!(vector.wait().unwrap(), [1, 2, 3]);
}

#[test]
fn large_transfers_of_odd_size_are_exact() {
    let queue = queue();
    let data: Vec<u32> = (0..9_000_001u32)
        .map(|i| i.wrapping_mul(2_654_435_761))
        .collect();
    let mut buffer = Buffer::from_slice(&queue, &data).unwrap();
    assert!(buffer.to_vec(&queue).unwrap() == data);
    buffer
        .slice_mut(1..)
        .unwrap()
        .write(&queue, &data[..data.len() - 1])
        .unwrap();
    let mut back = vec![0; data.len()];
    buffer.read(&queue, &mut back).unwrap();
    assert!(back[0] == data[0] && back[1..] == data[..data.len() - 1]);
}
