//! `cl::algorithms` against the standard library.

mod commands;
mod elements;
mod expressions;
mod operations;
mod paths;

use std::sync::LazyLock;

use cl::algorithms::*;
use cl::bytemuck::{Pod, cast_slice};
use cl::{Buffer, Context, ErrorKind, Queue};

use crate::ordering::rig::Random as Dice;

#[derive(Clone, Copy, Debug, PartialEq, cl::DeviceStruct)]
#[repr(C)]
struct Body {
    at: cl::vector::Float2,
    mass: f32,
    id: u32,
    spare: [u32; 2],
}

fn bodies(len: usize) -> Vec<Body> {
    let body = |id: u32| Body {
        at: [id as f32, -(id as f32)].into(),
        mass: (id * 7 % 11) as f32,
        id,
        spare: [id, !id],
    };
    (0..len as u32).map(body).collect()
}

/// On a context that the tests share, so that each program is built once.
fn queue() -> Queue {
    static CONTEXT: LazyLock<Context> = LazyLock::new(cl_tests::context);
    Queue::new(&CONTEXT).unwrap()
}

/// Enough for several tiles on any path, but for Oclgrind's patience.
fn several_tiles() -> usize {
    if crate::is_oclgrind() { 1100 } else { 40_001 }
}

/// Any bits.
fn noise<T: Pod>(seed: u64, len: usize) -> Vec<T> {
    let (mut dice, mut data) = (Dice(seed), vec![T::zeroed(); len]);
    let bytes: &mut [u8] = cl::bytemuck::cast_slice_mut(&mut data);
    bytes.fill_with(|| dice.below(256) as u8);
    data
}

fn upload<T: Pod>(queue: &Queue, data: &[T]) -> Buffer<T> {
    Buffer::from_slice(queue, data).unwrap()
}

/// Compares bits, and names the first difference.
#[track_caller]
fn assert_holds<T: Pod + std::fmt::Debug>(queue: &Queue, got: &cl::BufferSlice<T>, expected: &[T]) {
    let got = got.to_vec(queue).unwrap();
    assert_eq!(got.len(), expected.len());
    let bits = |all: &[T], at: usize| cast_slice::<T, u8>(&all[at..=at]).to_vec();
    if cast_slice::<T, u8>(&got) != cast_slice::<T, u8>(expected) {
        let at = (0..)
            .find(|at| bits(&got, *at) != bits(expected, *at))
            .unwrap();
        panic!(
            "item {at} of {} is {:?}, not {:?}",
            got.len(),
            got[at],
            expected[at]
        );
    }
}

#[track_caller]
fn assert_refused<T>(result: cl::Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.err().expect("an error");
    assert!(
        error.kind() == kind && error.to_string().contains(cause),
        "{:?}: {error}",
        error.kind()
    );
}

fn running<T: Copy>(items: &[T], identity: T, join: impl Fn(T, T) -> T) -> Vec<T> {
    let step = |sum: &mut T, item: &T| {
        *sum = join(*sum, *item);
        Some(*sum)
    };
    items.iter().scan(identity, step).collect()
}

#[test]
fn the_fixed_names_work_on_a_buffer_a_view_and_svm() {
    let queue = queue();
    macro_rules! check {
        ($x:expr) => {{
            let mut x = $x;
            let total: u32 = x.sum(&queue).unwrap();
            let running: Buffer<u32> = x.prefix_sum(&queue).unwrap();
            let odd: Buffer<u32> = x.filter(&queue, "x & 1").unwrap();
            x.sort(&queue).unwrap();
            assert_eq!(total, 4);
            assert_holds(&queue, &running, &[3, 2, 4]);
            assert_holds(&queue, &odd, &[3, u32::MAX]);
            assert_holds(&queue, &x, &[2, 3, u32::MAX]);
            // The trait hides none of a buffer's own methods.
            assert_eq!(x.map(&queue).unwrap()[0], 2);
        }};
    }
    let data = [9, 3, u32::MAX, 2, 9];
    check!(upload(&queue, &data[1..4]));
    let mut whole = upload(&queue, &data);
    check!(whole.slice_mut(1..4).unwrap());
    assert_holds(&queue, &whole, &[9, 2, 3, u32::MAX, 9]);
    let kind = cl::SvmKind::Coarse;
    cl_tests::require!(kind.is_supported(&queue.context().unwrap()), "SVM");
    let mut svm = cl::Svm::from_slice(&queue, kind, &data).unwrap();
    check!(svm.slice_mut(1..4).unwrap());
    assert_eq!(svm.sum(&queue).unwrap(), 22);
}
