//! Formats, and the host types that go with them.

use cl::enums::{ChannelOrder, ChannelType, MemObjectType};
use cl::flags::MemFlags;
use cl::{ErrorKind, Image, ImageFormat, Queue};

use super::{BYTES, FLOATS, refusal};

/// Whether the format's pixel has `N` bytes. If so, awkward pixels survive a fill and a write.
fn keeps_bytes<const N: usize>(queue: &Queue, format: ImageFormat) -> bool {
    let mut image = match Image::<[u8; N]>::zeros(queue, format, [3, 2]) {
        Ok(image) => image,
        Err(error)
            if error.message().contains(" bytes, `") || error.message().contains("stored as") =>
        {
            return false;
        }
        Err(error) => panic!("{format}: {error}"),
    };
    assert_eq!(image.to_vec(queue).unwrap(), [[0; N]; 6], "{format}");
    let ramp = std::array::from_fn(|at| 0x31 + 7 * at as u8);
    let least = std::array::from_fn(|at| if at % 2 == 1 { 0x80 } else { 0 });
    for pixel in [
        ramp, least, [0xFF; N], [0x80; N], [0x81; N], [0x7F; N], [1; N],
    ] {
        image.fill(queue, pixel).unwrap();
        assert_eq!(image.to_vec(queue).unwrap(), [pixel; 6], "{format}");
    }
    true
}

#[test]
fn a_fill_is_exact_in_every_supported_format() {
    let queue = cl_tests::queue();
    let context = queue.context().unwrap();
    let formats = context
        .supported_image_formats(MemObjectType::IMAGE2D, MemFlags::READ_WRITE)
        .unwrap();
    assert!(formats.contains(&BYTES) && formats.contains(&FLOATS));
    let sizes = [
        keeps_bytes::<1>,
        keeps_bytes::<2>,
        keeps_bytes::<3>,
        keeps_bytes::<4>,
        keeps_bytes::<6>,
        keeps_bytes::<8>,
        keeps_bytes::<12>,
        keeps_bytes::<16>,
    ];
    for format in formats {
        assert_eq!(
            sizes.iter().filter(|keeps| keeps(&queue, format)).count(),
            1,
            "{format}"
        );
    }
}

#[test]
fn every_normalised_byte_survives_a_fill() {
    let queue = cl_tests::queue();
    let format = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8);
    let mut image = Image::<[u8; 4]>::zeros(&queue, format, [64, 1]).unwrap();
    let pixels: Vec<[u8; 4]> = (0..64)
        .map(|at| [at, at + 64, at + 128, at + 192])
        .collect();
    for (at, pixel) in pixels.iter().enumerate() {
        image.fill_rect(&queue, 1, at, *pixel).unwrap();
    }
    assert_eq!(image.to_vec(&queue).unwrap(), pixels);
}

#[test]
fn a_pixel_type_that_does_not_match_the_format_is_refused() {
    let queue = cl_tests::queue();
    assert_eq!(
        refusal(Image::<[f32; 3]>::zeros(&queue, FLOATS, [2, 2])),
        "a pixel of CL_RGBA of CL_FLOAT has 16 bytes, `[f32; 3]` has 12"
    );
    assert_eq!(
        refusal(Image::<f32>::zeros(&queue, BYTES, [2, 2])),
        "a pixel of CL_RGBA of CL_UNSIGNED_INT8 is stored as 4 of `uchar`, which `f32` is not"
    );
    assert!(refusal(Image::<[i32; 4]>::zeros(&queue, FLOATS, [2, 2])).contains("`float`"));
    assert!(refusal(Image::<()>::zeros(&queue, BYTES, [2, 2])).ends_with("`()` has 0"));
    let image = Image::<cl::vector::Float4>::zeros(&queue, FLOATS, [2, 2]).unwrap();
    assert!(format!("{image:?}").contains("shape: image2d_t of 2x2, format: CL_RGBA of CL_FLOAT"));
}

#[test]
fn a_format_that_is_in_no_registry_is_unsupported() {
    let queue = cl_tests::queue();
    let format = ImageFormat::new(ChannelOrder::from_raw(0x7777), ChannelType::FLOAT);
    assert_eq!(format.pixel_size(), None);
    let error = Image::<f32>::zeros(&queue, format, [2, 2]).unwrap_err();
    assert_eq!((error.kind(), error.code()), (ErrorKind::Unsupported, None));
    let context = queue.context().unwrap();
    let formats = context.supported_image_formats(MemObjectType::BUFFER, MemFlags::READ_ONLY);
    assert_eq!(refusal(formats), "CL_MEM_OBJECT_BUFFER is no kind of image");
}

#[test]
fn a_copy_between_formats_is_refused() {
    let queue = cl_tests::queue();
    let other = ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8);
    let source = Image::<u32>::zeros(&queue, other, [2, 2]).unwrap();
    let mut target = Image::<u32>::zeros(&queue, BYTES, [2, 2]).unwrap();
    assert_eq!(
        refusal(target.copy_from(&queue, &source)),
        "the source has the format CL_RGBA of CL_UNORM_INT8, the target has CL_RGBA of CL_UNSIGNED_INT8"
    );
}
