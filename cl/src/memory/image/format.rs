//! What a format means for the bytes of a pixel, and which formats a context has.

use std::ptr;

use cl_sys::*;

use crate::base::error::{Res, Result, fault};
use crate::device::query::ImageFormat;
use crate::enums::{
    ChannelOrder, ChannelOrder as Order, ChannelType, ChannelType as Type, MemObjectType,
};
use crate::ffi::call;
use crate::flags::MemFlags;
use crate::runtime::Context;
use crate::types::names::RustType;
use crate::types::version::Version;

/// Far more formats than there are pairs of order and type.
const MAX_FORMATS: cl_uint = 1 << 16;

impl ImageFormat {
    /// The format with these channels, each stored as `channel_type`.
    pub const fn new(channel_order: ChannelOrder, channel_type: ChannelType) -> Self {
        Self {
            channel_order,
            channel_type,
        }
    }

    /// The bytes in a pixel, or `None` where only the driver knows.
    pub fn pixel_size(&self) -> Option<usize> {
        self.layout().map(|(_, size, count)| size * count)
    }

    /// The OpenCL C type of the numbers that a pixel is stored as, their size, and their count.
    fn layout(&self) -> Option<(&'static str, usize, usize)> {
        let (scalar, size) = match self.channel_type {
            Type::UNORM_SHORT_565 | Type::UNORM_SHORT_555 => return Some(("ushort", 2, 1)),
            Type::UNORM_INT_101010 | Type::UNORM_INT_101010_2 | Type::UNORM_INT_2_101010_EXT => {
                return Some(("uint", 4, 1));
            }
            Type::SNORM_INT8 | Type::SIGNED_INT8 => ("char", 1),
            Type::UNORM_INT8 | Type::UNSIGNED_INT8 => ("uchar", 1),
            Type::SNORM_INT16 | Type::SIGNED_INT16 => ("short", 2),
            Type::UNORM_INT16 | Type::UNSIGNED_INT16 => ("ushort", 2),
            Type::SIGNED_INT32 => ("int", 4),
            Type::UNSIGNED_INT32 => ("uint", 4),
            Type::HALF_FLOAT => ("half", 2),
            Type::FLOAT => ("float", 4),
            _ => return None,
        };
        // Drivers disagree on whether the `x` of `Rx` and its kin takes room.
        let count = match self.channel_order {
            Order::R | Order::A | Order::DEPTH | Order::INTENSITY | Order::LUMINANCE => 1,
            Order::RG | Order::RA => 2,
            Order::RGBA | Order::BGRA | Order::ARGB | Order::ABGR | Order::SRGBA | Order::SBGRA => {
                4
            }
            _ => return None,
        };
        Some((scalar, size, count))
    }

    /// Refuses a host type that is known not to be this format's pixel.
    pub(super) fn require_pixel(&self, pixel: &RustType) -> Res<()> {
        if matches!(
            self.channel_order,
            Order::NV12_INTEL | Order::NV21_IMG | Order::YV12_IMG
        ) || matches!(
            self.channel_type,
            Type::UNSIGNED_INT_RAW10_EXT | Type::UNSIGNED_INT_RAW12_EXT
        ) {
            return Err(fault!(
                Unsupported,
                "{self} shares bytes between pixels, so no Rust type is its pixel: use `cl::sys`"
            ));
        }
        let Some((scalar, size, count)) = self.layout() else {
            return Ok(());
        };
        self.require_pixel_size(size * count, pixel)?;
        // Bytes and one unsigned word are the usual ways to leave a pixel unread.
        let fits = pixel.numeric().is_none_or(|given| {
            given.scalar == scalar
                || given.scalar == "uchar"
                || given.scalar.starts_with('u') && given.lanes == 1 && count > 1
                || (scalar, given.scalar) == ("half", "ushort")
        });
        if fits {
            return Ok(());
        }
        Err(fault!(
            InvalidInput,
            "a pixel of {self} is stored as {count} of `{scalar}`, which `{}` is not",
            pixel.name()
        ))
    }

    pub(super) fn require_pixel_size(&self, size: usize, pixel: &RustType) -> Res<()> {
        if size == pixel.size && size > 0 {
            return Ok(());
        }
        Err(fault!(
            InvalidInput,
            "a pixel of {self} has {size} bytes, `{}` has {}",
            pixel.name(),
            pixel.size
        ))
    }

    /// The colour that a driver turns into exactly the bytes of `pixel`, if there surely is one.
    pub(super) fn color_of(&self, pixel: &[u8]) -> Option<[u32; 4]> {
        // Drivers get other orders wrong, or leave their unused bits as they were.
        if !matches!(self.channel_order, Order::R | Order::RG | Order::RGBA) {
            return None;
        }
        let (_, size, _) = self.layout()?;
        // The least signed value has no fraction of its own.
        let fraction =
            |value: i32, one: i32| (value >= -one).then(|| (value as f32 / one as f32).to_bits());
        let mut color = [0; 4];
        for (channel, bytes) in color.iter_mut().zip(pixel.chunks(size)) {
            let (unsigned, signed): (u32, i32) = match *bytes {
                [a] => (a.into(), (a as i8).into()),
                [a, b] => (
                    u16::from_ne_bytes([a, b]).into(),
                    i16::from_ne_bytes([a, b]).into(),
                ),
                [a, b, c, d] => (
                    u32::from_ne_bytes([a, b, c, d]),
                    i32::from_ne_bytes([a, b, c, d]),
                ),
                _ => return None,
            };
            *channel = match self.channel_type {
                Type::UNSIGNED_INT8 | Type::UNSIGNED_INT16 | Type::UNSIGNED_INT32 => unsigned,
                Type::SIGNED_INT8 | Type::SIGNED_INT16 | Type::SIGNED_INT32 => signed as u32,
                Type::UNORM_INT8 => fraction(unsigned as i32, 0xFF)?,
                Type::UNORM_INT16 => fraction(unsigned as i32, 0xFFFF)?,
                Type::SNORM_INT8 => fraction(signed, 0x7F)?,
                Type::SNORM_INT16 => fraction(signed, 0x7FFF)?,
                // A device may flush a subnormal number, and change the bits of a NaN.
                Type::FLOAT if f32::from_bits(unsigned).is_normal() => unsigned,
                Type::FLOAT | Type::HALF_FLOAT if unsigned == 0 => 0,
                _ => return None,
            };
        }
        Some(color)
    }

    pub(super) fn from_raw(raw: cl_image_format) -> Self {
        Self::new(
            Order::from_raw(raw.image_channel_order),
            Type::from_raw(raw.image_channel_data_type),
        )
    }

    pub(super) fn raw(&self) -> cl_image_format {
        cl_image_format {
            image_channel_order: self.channel_order.raw(),
            image_channel_data_type: self.channel_type.raw(),
        }
    }
}

impl Context {
    /// The formats that an image of this `kind` can have, if kernels use it as `flags` say.
    ///
    /// The list is empty if no device has such images, and may hold formats that are in no registry.
    #[doc(alias = "clGetSupportedImageFormats")]
    #[track_caller]
    pub fn supported_image_formats(
        &self,
        kind: MemObjectType,
        flags: MemFlags,
    ) -> Result<Vec<ImageFormat>> {
        let since = match kind {
            MemObjectType::IMAGE2D | MemObjectType::IMAGE3D => Version::V1_0,
            MemObjectType::IMAGE1D
            | MemObjectType::IMAGE1D_ARRAY
            | MemObjectType::IMAGE1D_BUFFER
            | MemObjectType::IMAGE2D_ARRAY => Version::V1_2,
            _ => return Err(fault!(InvalidInput, "{kind} is no kind of image").into()),
        };
        if self.support().version < since || self.image_devices()?.is_empty() {
            return Ok(Vec::new());
        }
        let list = |formats: &mut [cl_image_format]| {
            let (room, mut count) = (formats.len() as cl_uint, 0);
            let out = if room == 0 {
                ptr::null_mut()
            } else {
                formats.as_mut_ptr()
            };
            // SAFETY: the context is live, and `out` has room for `room` formats.
            unsafe {
                call!(clGetSupportedImageFormats(
                    self.as_raw(),
                    flags.bits(),
                    kind.raw(),
                    room,
                    out,
                    &mut count
                ))
            }
            .map(|()| count)
        };
        let count = list(&mut [])?;
        if count > MAX_FORMATS {
            return Err(fault!(Driver, "the driver claims to have {count} image formats").into());
        }
        let mut formats = vec![cl_image_format::default(); count as usize];
        let count = list(&mut formats)?;
        formats.truncate(count as usize);
        Ok(formats.into_iter().map(ImageFormat::from_raw).collect())
    }

    fn image_devices(&self) -> Res<Vec<&crate::Device>> {
        let mut devices = Vec::new();
        for device in self.members() {
            devices.extend(device.image_support()?.then_some(device));
        }
        Ok(devices)
    }

    /// The devices that have images and samplers. There is at least one.
    pub(crate) fn require_images(&self) -> Res<Vec<&crate::Device>> {
        let devices = self.image_devices()?;
        if devices.is_empty() {
            let name = &self.members()[0].facts().name;
            return Err(fault!(
                Unsupported,
                "device `{name}` has no images or samplers"
            ));
        }
        Ok(devices)
    }
}
