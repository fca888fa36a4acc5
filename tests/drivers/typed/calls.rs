//! Methods made from a file launch its kernels with the right arguments.

use cl::vector::Float3;
use cl::{Buffer, ErrorKind, Half, Local, NdRange, Program, Queue, Svm, SvmKind};
use cl_tests::{queue, skipped};

#[cl::kernels(
    "drivers/typed/kernels/basics.cl",
    include_dirs("drivers/typed/kernels/include"),
    defines(GROUP = 4)
)]
struct Basics;

fn basics() -> cl::Result<(Queue, Basics)> {
    let queue = queue();
    let basics = Basics::new(&queue.context()?)?;
    Ok((queue, basics))
}

#[test]
fn buffers_and_views_are_passed_for_pointers() -> cl::Result<()> {
    let (queue, basics) = basics()?;
    let x = Buffer::from_slice(&queue, &[1.0, 2.0, 3.0])?;
    let mut y = Buffer::zeros(&queue, 3)?;
    // SAFETY: one work-item per element.
    unsafe {
        basics.axpy(&queue, 3, 2.0, &x, &mut y)?;
        basics
            .clone()
            .axpy(&queue, 2, 10.0, &x.slice(..2)?, &mut y.slice_mut(..2)?)?;
    }
    assert_eq!(y.to_vec(&queue)?, [12.0, 24.0, 6.0]);
    Ok(())
}

#[test]
fn shared_virtual_memory_is_passed_for_a_pointer() -> cl::Result<()> {
    let (queue, basics) = basics()?;
    if !SvmKind::Coarse.is_supported(&queue.context()?) {
        skipped("no SVM");
        return Ok(());
    }
    let mut out = Svm::zeros(&queue, SvmKind::Coarse, 2)?;
    // SAFETY: one work-item per element.
    unsafe { basics.fill_long(&queue, 2, &mut out, -1 << 40)? };
    assert_eq!(out.to_vec(&queue)?, [-1 << 40; 2]);
    Ok(())
}

#[test]
fn each_kind_of_parameter_reaches_the_kernel() -> cl::Result<()> {
    let (queue, basics) = basics()?;
    let mut bytes = Buffer::zeros(&queue, 2)?;
    let mut vectors = Buffer::zeros(&queue, 2)?;
    let mut shorts = Buffer::zeros(&queue, 4)?;
    let mut picked = Buffer::<i32>::zeros(&queue, 2)?;
    let mut widened = Buffer::zeros(&queue, 1)?;
    let vector = Float3::from([1.0, 2.0, 3.0]);
    let counting = Buffer::from_slice(&queue, &[1, 2, 3, 4])?;
    let rows = Buffer::from_slice(&queue, &[[1, 2], [3, 4]])?;
    let one_and_a_half = Buffer::from_slice(&queue, &[Half::from_bits(0x3E00)])?;
    // SAFETY: one work-item per element, and local memory for one group.
    unsafe {
        basics.fill_uchar(&queue, 2, &mut bytes, 200)?;
        basics.fill_float3(&queue, 2, &mut vectors, vector)?;
        basics.reverse(
            &queue,
            NdRange::new(4).local(4),
            &counting,
            Local::new(4),
            &mut shorts,
        )?;
        basics.pick(&queue, 2, &rows, &rows, 1, &mut picked)?;
        basics.widen(&queue, 1, &one_and_a_half, &mut widened)?;
    }
    assert_eq!(bytes.to_vec(&queue)?, [200; 2]);
    assert_eq!(vectors.to_vec(&queue)?, [vector; 2]);
    assert_eq!(shorts.to_vec(&queue)?, [4, 3, 2, 1]);
    assert_eq!(picked.to_vec(&queue)?, [4, 8]);
    assert_eq!(widened.to_vec(&queue)?, [1.5]);
    Ok(())
}

#[test]
fn names_that_clash_with_rust_or_the_macro_still_work() -> cl::Result<()> {
    let (queue, basics) = basics()?;
    let mut out = Buffer::zeros(&queue, 1)?;
    // SAFETY: one work-item, which writes one element.
    unsafe {
        basics.r#match(&queue, 1)?;
        basics.new_(&queue, 1, &mut out, 1, 2, 3, 4, 5, 6)?;
    }
    assert_eq!(out.to_vec(&queue)?, [123456]);
    Ok(())
}

#[test]
#[rustfmt::skip]
fn a_kernel_may_have_more_parameters_than_a_tuple() -> cl::Result<()> {
    let (queue, basics) = basics()?;
    let mut out = Buffer::zeros(&queue, 1)?;
    // SAFETY: one work-item, which writes one element.
    unsafe {
        basics.many(&queue, 1,
            1, 0, 0, 0, 0, 0, 0, 0, 0, 0,  0, 20, 0, 0, 0, 0, 0, 0, 0, 0,
            0, 0, 300, 0, 0, 0, 0, 0, 0, 0,  0, 0, 0, 0, 0, 0, 0, 0, 0, 4000, &mut out)?;
    }
    assert_eq!(out.to_vec(&queue)?, [4321]);
    Ok(())
}

#[test]
fn a_builder_cannot_change_a_macro_that_the_attribute_fixes() -> cl::Result<()> {
    let builder = Program::builder(&queue().context()?);
    let error = Basics::from_builder(builder.clone().define("GROUP", 8)).unwrap_err();
    assert!(error.message().contains("fixes `GROUP` as `4`"), "{error}");
    Basics::from_builder(builder.define("GROUP", 4)).map(drop)
}

#[test]
fn a_builder_adds_its_macros() -> cl::Result<()> {
    let queue = queue();
    let basics = Basics::from_builder(Program::builder(&queue.context()?).define("SCALE", 100))?;
    let x = Buffer::from_slice(&queue, &[1.0])?;
    let mut y = Buffer::zeros(&queue, 1)?;
    // SAFETY: one work-item per element.
    unsafe { basics.axpy(&queue, 1, 2.0, &x, &mut y)? };
    assert_eq!(y.to_vec(&queue)?, [200.0]);
    assert_eq!(basics.program().kernels()?.len(), 10);
    assert_eq!(basics.program().log().warnings().count(), 0);
    Ok(())
}

#[test]
fn a_failed_launch_names_the_line_of_the_call() -> cl::Result<()> {
    let (queue, basics) = basics()?;
    let range = NdRange::new(1 << 30).local(1 << 30);
    // SAFETY: the kernel is empty.
    let (result, line) = (unsafe { basics.r#match(&queue, range) }, line!());
    let error = result.unwrap_err();
    assert_eq!(
        (
            error.kind(),
            error.location().file(),
            error.location().line()
        ),
        (ErrorKind::WorkSize, file!(), line)
    );
    Ok(())
}
