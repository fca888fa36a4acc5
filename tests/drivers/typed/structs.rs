//! A shared struct has the same layout on the device.

use std::mem::offset_of;

use cl::bytemuck::Zeroable;
use cl::vector::{Float3, Half4, Int8, Uchar4};
use cl::{Buffer, DeviceStruct, Half, Program};
use cl_tests::{context, queue, skipped};

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
#[repr(C, align(8))]
struct Tag {
    r#type: u16,
    length: [u8; 6],
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
#[repr(C)]
struct Body {
    flag: u8,
    code: [i8; 3],
    count: u32,
    id: i64,
    position: Float3,
    tags: [Tag; 2],
    grid: [[f32; 3]; 2],
    color: Uchar4,
    _padding: [u8; 20],
    wide: Int8,
}

#[cl::kernels("drivers/typed/kernels/structs.cl", structs(Body, Tag))]
struct Bodies;

#[test]
fn sizes_alignments_and_offsets_are_the_devices() -> cl::Result<()> {
    let queue = queue();
    let (mut body, mut out) = (Buffer::zeros(&queue, 1)?, Buffer::zeros(&queue, 14)?);
    // SAFETY: one work-item, which writes 14 numbers.
    unsafe { Bodies::new(&queue.context()?)?.measure(&queue, 1, &mut body, &mut out)? };
    macro_rules! offsets {
        ($($field:ident)*) => { [$(offset_of!(Body, $field)),*] };
    }
    let sizes = [
        size_of::<Body>(),
        align_of::<Body>(),
        size_of::<Tag>(),
        align_of::<Tag>(),
    ];
    let offsets = offsets!(flag code count id position tags grid color _padding wide);
    let expected = Vec::from_iter(sizes.iter().chain(&offsets).map(|&n| n as u32));
    assert_eq!(out.to_vec(&queue)?, expected);
    Ok(())
}

#[test]
fn structs_pass_by_value_and_in_buffers() -> cl::Result<()> {
    let queue = queue();
    let mut body = Body {
        id: -7,
        grid: [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]],
        ..Body::zeroed()
    };
    let tag = Tag {
        r#type: 513,
        length: *b"abcdef",
    };
    let mut bodies = Buffer::from_slice(&queue, &[body; 3])?;
    // SAFETY: one work-item per element.
    unsafe { Bodies::new(&queue.context()?)?.retag(&queue, 3, &mut bodies, tag)? };
    (body.tags[1], body.position[2]) = (tag, 6.0);
    assert_eq!(bodies.to_vec(&queue)?, [body; 3]);
    Ok(())
}

#[test]
fn halves_and_doubles_enable_their_extensions() -> cl::Result<()> {
    #[derive(Clone, Copy, DeviceStruct)]
    #[repr(C)]
    struct Sample {
        precise: f64,
        color: Half4,
        level: [Half; 4],
    }
    #[cl::kernels("drivers/typed/kernels/halves.cl", structs(Sample))]
    struct Samples;

    let queue = queue();
    let device = queue.device()?;
    if !device.has_extension("cl_khr_fp16") || !device.has_extension("cl_khr_fp64") {
        skipped("no half or no double");
        return Ok(());
    }
    let two = [Half::from_bits(0x4000); 4];
    let mut sample = Buffer::from_slice(
        &queue,
        &[Sample {
            precise: 5.0,
            color: two.into(),
            level: two,
        }],
    )?;
    let mut out = Buffer::zeros(&queue, 3)?;
    // SAFETY: one work-item, which writes 3 numbers.
    unsafe { Samples::new(&queue.context()?)?.measure(&queue, 1, &mut sample, &mut out)? };
    assert_eq!(out.to_vec(&queue)?, [24, 16, 9]);
    Ok(())
}

#[test]
fn two_different_structs_of_one_name_do_not_build() {
    #[derive(Clone, Copy, DeviceStruct)]
    #[repr(C)]
    struct Tag {
        other: u64,
    }
    let builder = Program::builder(&context())
        .source(Body::declaration())
        .source(Tag::declaration());
    let error = builder.build().unwrap_err();
    assert!(error.message().contains("redefinition of 'Tag'"), "{error}");
}
