//! The features `half`, `num-complex` and `ndarray`.

use cl::{Buffer, DeviceStruct, ErrorKind, Half, Kernel, Program, Queue};
use cl_tests::queue;
use half::f16;
use ndarray::{Array, Array2, array, s};
use num_complex::Complex32;

fn kernel(queue: &Queue, source: &str) -> Kernel {
    let program = Program::from_source(&queue.context().unwrap(), source).unwrap();
    program.kernel("k").unwrap()
}

/// Stores and loads need no `cl_khr_fp16`.
const DOUBLE_HALVES: &str = "kernel void k(global half *x) {
    size_t i = get_global_id(0);
    vstore_half(2 * vload_half(i, x), i, x);
}";

const MULTIPLY: &str = "kernel void k(float2 a, global float2 *z) {
    float2 b = z[get_global_id(0)];
    z[get_global_id(0)] = (float2)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}";

#[test]
fn f16_is_the_device_s_half() {
    let queue = queue();
    let kernel = kernel(&queue, DOUBLE_HALVES);
    let mut x = Buffer::from_iter(&queue, [0.25, -1.5, 1000.0].map(f16::from_f32)).unwrap();
    launch!(kernel, &queue, 3, (&mut x,)).unwrap();
    let doubled = [0.5, -3.0, 2000.0].map(f16::from_f32);
    assert_eq!(x.to_vec(&queue).unwrap(), doubled);
}

#[test]
fn half_converts_to_and_from_f16() {
    let queue = queue();
    let kernel = kernel(&queue, DOUBLE_HALVES);
    let mut x = Buffer::filled(&queue, 1, Half::from(f16::from_f32(1.5))).unwrap();
    launch!(kernel, &queue, 1, (&mut x,)).unwrap();
    assert_eq!(f16::from(x.to_vec(&queue).unwrap()[0]).to_f32(), 3.0);
}

#[test]
fn a_complex_number_is_a_float2_by_value_and_in_a_buffer() {
    let queue = queue();
    let kernel = kernel(&queue, MULTIPLY);
    let factor = Complex32::new(2.0, -3.0);
    let numbers = [Complex32::I, Complex32::new(4.0, 5.0)];
    let mut z = Buffer::from_slice(&queue, &numbers).unwrap();
    launch!(kernel, &queue, 2, (factor, &mut z)).unwrap();
    assert_eq!(z.to_vec(&queue).unwrap(), numbers.map(|z| factor * z));
}

#[test]
fn a_number_of_the_same_size_and_another_type_is_refused() {
    let queue = queue();
    let source = "kernel void k(global ushort *x, int2 y) { x[0] = y.x; }";
    let kernel = kernel(&queue, source);
    cl_tests::require!(kernel.signature().is_some(), "argument info");
    let mut halves = Buffer::<f16>::zeros(&queue, 1).unwrap();
    let mut shorts = Buffer::<u16>::zeros(&queue, 1).unwrap();
    let error = launch!(kernel, &queue, 1, (&mut halves, [0i32; 2])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    assert!(error.message().contains("f16"), "{error}");
    let error = launch!(kernel, &queue, 1, (&mut shorts, Complex32::I)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    assert!(error.message().contains("Complex<f32>"), "{error}");
}

#[test]
fn a_shared_struct_holds_a_complex_number() {
    #[derive(Clone, Copy, DeviceStruct)]
    #[repr(C, align(8))]
    struct Wave {
        phase: Complex32,
        gains: [f32; 2],
    }
    let queue = queue();
    let body = "kernel void k(global const Wave *w, global float2 *z) {
        *z = w[1].phase * w[1].gains[1];
    }";
    let kernel = kernel(&queue, &(Wave::declaration() + body));
    let wave = Wave {
        phase: Complex32::new(1.0, 2.0),
        gains: [0.0, 3.0],
    };
    let waves = Buffer::filled(&queue, 2, wave).unwrap();
    let mut z = Buffer::<Complex32>::zeros(&queue, 1).unwrap();
    launch!(kernel, &queue, 1, (&waves, &mut z)).unwrap();
    assert_eq!(z.to_vec(&queue).unwrap(), [Complex32::new(3.0, 6.0)]);
}

#[test]
fn an_array_of_any_layout_arrives_row_by_row() {
    let queue = queue();
    let matrix = array![[1, 2, 3], [4, 5, 6]];
    for (view, elements) in [
        (matrix.view(), &[1, 2, 3, 4, 5, 6][..]),
        (matrix.t(), &[1, 4, 2, 5, 3, 6]),
        (matrix.slice(s![..;-1, ..;2]), &[4, 6, 1, 3]),
        (matrix.slice(s![..0, ..]), &[]),
    ] {
        let buffer = Buffer::from_array(&queue, &view).unwrap();
        assert_eq!(buffer.to_vec(&queue).unwrap(), elements);
        assert_eq!(buffer.to_array(&queue, view.dim()).unwrap(), view);
    }
}

#[test]
fn a_kernel_s_result_becomes_an_array() {
    let queue = queue();
    let source = "kernel void k(global uint *out) {
        size_t x = get_global_id(0), y = get_global_id(1);
        out[y * get_global_size(0) + x] = 10 * y + x;
    }";
    let kernel = kernel(&queue, source);
    let mut out = Buffer::<u32>::zeros(&queue, 6).unwrap();
    launch!(kernel, &queue, [3, 2], (&mut out,)).unwrap();
    let expected = Array2::from_shape_fn((2, 3), |(y, x)| (10 * y + x) as u32);
    assert_eq!(out.to_array(&queue, (2, 3)).unwrap(), expected);
    let last_row = out.slice(3..).unwrap().to_array(&queue, vec![3]).unwrap();
    assert_eq!(last_row, Array::from(vec![10, 11, 12]).into_dyn());
}

#[test]
fn a_shape_that_does_not_fit_is_refused() {
    let queue = queue();
    let buffer = Buffer::<u8>::zeros(&queue, 6).unwrap();
    // The last has 6 elements if the product wraps.
    for shape in [(2, 2), (0, 6), (usize::MAX / 2 + 4, 2)] {
        let error = buffer.to_array(&queue, shape).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.message().contains("6 elements"), "{error}");
    }
}
