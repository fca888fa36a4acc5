//! Items of every kind.

use cl::algorithms::*;
use cl::vector::{Float3, Long16};
use cl::{Buffer, ErrorKind, Half};
use half::f16;

use super::{Body, assert_holds, assert_refused, bodies, noise, queue, several_tiles, upload};

#[test]
fn every_number_sorts_both_ways() {
    let queue = queue();
    macro_rules! check {
        ($($type:ty: $compare:ident),*) => {$(
            let mut data = noise::<$type>(6, if crate::is_oclgrind() { 40 } else { several_tiles() });
            let mut x = upload(&queue, &data);
            data.sort_by(<$type>::$compare);
            x.sort(&queue).unwrap();
            assert_holds(&queue, &x, &data);
            data.reverse();
            x.sort_descending(&queue).unwrap();
            assert_holds(&queue, &x, &data);
        )*};
    }
    check!(u8: cmp, i8: cmp, u16: cmp, i16: cmp, u32: cmp, i32: cmp, u64: cmp, i64: cmp, isize: cmp);
    check!(f16: total_cmp, f32: total_cmp, f64: total_cmp);
}

#[test]
fn narrow_and_signed_numbers_wrap_and_compare() {
    let queue = queue();
    let data = noise::<i8>(7, several_tiles());
    let x = upload(&queue, &data);
    assert_eq!(
        x.sum(&queue).unwrap(),
        data.iter().fold(0i8, |a, b| a.wrapping_add(*b))
    );
    assert_eq!(x.min(&queue).unwrap(), Some(-128));
    let mut counts = [0u32; 256];
    data.iter()
        .for_each(|x| counts[(i32::from(*x) + 128) as usize] += 1);
    assert_holds(&queue, &x.histogram(&queue, 256, ..).unwrap(), &counts);
}

#[test]
fn halves_need_their_extension() {
    let queue = queue();
    let x = upload(
        &queue,
        &[1.5, -2.0, 0.25].map(f16::from_f32).map(Half::from),
    );
    let has_halves = queue.device().unwrap().has_extension("cl_khr_fp16");
    if !has_halves {
        assert_refused(
            x.sum(&queue),
            ErrorKind::Unsupported,
            "`half` needs cl_khr_fp16",
        );
    }
    cl_tests::require!(has_halves, "cl_khr_fp16");
    let half = |value: f32| Half::from(f16::from_f32(value));
    assert_eq!(x.sum(&queue).unwrap(), half(-0.25));
    assert_eq!(x.min(&queue).unwrap(), Some(half(-2.0)));
    assert_eq!(x.reduce(&queue, half(1.0), "a * b").unwrap(), half(-0.75));
    assert_holds(
        &queue,
        &x.histogram::<u32>(&queue, 2, half(-2.0)..half(2.0))
            .unwrap(),
        &[1, 2],
    );
}

#[test]
fn vectors_add_by_lane() {
    let (queue, len) = (queue(), several_tiles() / 4);
    let x = Buffer::filled(&queue, len, Float3::from([1.0, 2.0, -0.5])).unwrap();
    let sums =
        Vec::from_iter((1..=len).map(|n| Float3::from([1.0, 2.0, -0.5].map(|x| x * n as f32))));
    assert_holds(&queue, &x.prefix_sum(&queue).unwrap(), &sums);
    let wide = indices::<i64>(len)
        .map::<Long16>("(long16)x")
        .sum(&queue)
        .unwrap();
    assert_eq!(wide[15] as usize, len * (len - 1) / 2);
}

#[test]
fn structs_are_filtered_reduced_and_sorted() {
    let queue = queue();
    let mut data = bodies(several_tiles() / 4);
    let mut x = upload(&queue, &data);
    let heavy = x
        .iter()
        .with("like", data[1])
        .filter(&queue, "x.mass == like.mass")
        .unwrap();
    assert_holds(
        &queue,
        &heavy,
        &Vec::from_iter(data.iter().copied().filter(|body| body.mass == 7.0)),
    );
    assert_eq!(
        x.reduce(&queue, data[0], "b.mass > a.mass ? b : a")
            .unwrap(),
        data[3]
    );

    x.sort_by_key::<f32>(&queue, "x.mass").unwrap();
    data.sort_by(|a, b| a.mass.total_cmp(&b.mass));
    assert_holds(&queue, &x, &data);
    x.sort_by(&queue, "a.id % 3 < b.id % 3").unwrap();
    data.sort_by_key(|body| body.id % 3);
    assert_holds(&queue, &x, &data);
    data.dedup_by_key(|body: &mut Body| body.mass.to_bits());
    assert_holds(
        &queue,
        &x.dedup_by(&queue, "a.mass == b.mass").unwrap(),
        &data,
    );
}

#[test]
fn a_type_that_misstates_its_name_is_refused() {
    macro_rules! named {
        ($type:ident($inner:ty) = $name:literal) => {{
            #[derive(Clone, Copy)]
            #[repr(transparent)]
            struct $type($inner);
            // SAFETY: it is an integer.
            unsafe impl cl::bytemuck::Zeroable for $type {}
            // SAFETY: as above.
            unsafe impl cl::bytemuck::Pod for $type {}
            impl cl::CType for $type {
                const C_NAME: &'static str = $name;
            }
            upload(&queue(), &[$type(1)]).count(&queue(), "1")
        }};
    }
    assert_refused(
        named!(Short(u8) = "ulong"),
        ErrorKind::InvalidInput,
        "8 bytes in OpenCL C, and 1 in Rust",
    );
    assert_refused(
        named!(Pointer(u64) = "global int *"),
        ErrorKind::InvalidInput,
        "is no plain data",
    );
}
