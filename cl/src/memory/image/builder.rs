//! Creating an image.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, ptr};

use bytemuck::Pod;
use cl_sys::*;

use super::{Image, ImageShape, Surface};
use crate::base::error::{Rejected, Res, Result, fault};
use crate::device::query::ImageFormat;
use crate::enums::MemObjectType;
use crate::ffi::{Owned, ask, create};
use crate::flags::MemFlags;
use crate::memory::buffer::{Buffer, check_flags};
use crate::memory::{Memory, allocation_size};
use crate::runtime::{Context, Queue};
use crate::sched::Role;
use crate::types::dims::volume;
use crate::types::names::RustType;
use crate::types::version::Version;

/// The options of a new [`Image`]. It ends in the constructors that `Image` has, which ignore a queue's
/// [wait list](Queue::after).
#[derive(Clone)]
#[must_use]
pub struct ImageBuilder<P> {
    flags: MemFlags,
    properties: Vec<cl_mem_properties>,
    pixel: PhantomData<fn() -> P>,
}

impl<P> Default for ImageBuilder<P> {
    fn default() -> Self {
        Self {
            flags: MemFlags::READ_WRITE,
            properties: Vec::new(),
            pixel: PhantomData,
        }
    }
}

// The constructors keep the names that they have on `Image`.
#[allow(clippy::wrong_self_convention)]
impl<P: Pod> ImageBuilder<P> {
    /// As [`BufferBuilder::flags`](crate::BufferBuilder::flags). Some formats need `READ_ONLY`.
    pub fn flags(mut self, flags: MemFlags) -> Self {
        self.flags = flags;
        self
    }

    /// Adds a property, as extensions define them. Needs OpenCL 3.0.
    ///
    /// # Safety
    /// As for [`BufferBuilder::property`](crate::BufferBuilder::property).
    #[doc(alias = "clCreateImageWithProperties")]
    pub unsafe fn property(mut self, key: cl_mem_properties, values: &[cl_mem_properties]) -> Self {
        self.properties.push(key);
        self.properties.extend(values);
        self
    }

    /// See [`Image::from_slice`].
    #[track_caller]
    pub fn from_slice(
        &self,
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
        pixels: &[P],
    ) -> Result<Image<P>> {
        let surface = self.allocate(queue.owner(), format, shape.into())?;
        let whole = surface.shape.whole();
        whole.require_len("the slice", pixels.len())?;
        if surface.memory.require_host_access(true).is_ok() {
            let bytes = bytemuck::cast_slice(pixels);
            surface.write(queue, whole, bytes, surface.packed(whole), Role::Upkeep)?;
        } else {
            let source = Buffer::from_slice(queue, pixels)?;
            surface.copy_from_buffer(queue, whole, source.window(), Role::Upkeep)?;
        }
        Ok(Image::new(surface, None))
    }

    /// See [`Image::zeros`].
    #[track_caller]
    pub fn zeros(
        &self,
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
    ) -> Result<Image<P>> {
        self.filled(queue, format, shape, P::zeroed())
    }

    /// See [`Image::filled`].
    #[track_caller]
    pub fn filled(
        &self,
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
        pixel: P,
    ) -> Result<Image<P>> {
        let image = Image::new(self.allocate(queue.owner(), format, shape.into())?, None);
        image.fill_region(queue, image.shape().whole(), pixel, Role::Upkeep)?;
        Ok(image)
    }

    /// The driver's object alone, with whatever pixels it has.
    #[cfg(feature = "sharing")]
    pub(crate) fn object(
        &self,
        context: &Context,
        format: ImageFormat,
        shape: ImageShape,
    ) -> Res<Owned<cl_mem>> {
        check::<P>(context, format, shape, self.flags)?;
        self.create(context, format, shape)
    }

    /// An image with any contents. The driver gets no pixels until it has said how large one is.
    fn allocate(&self, context: &Context, format: ImageFormat, shape: ImageShape) -> Res<Surface> {
        check_flags(context, self.flags)?;
        if shape.kind == MemObjectType::IMAGE1D_BUFFER {
            return Err(fault!(
                InvalidInput,
                "an {shape} needs a buffer: use `Image::over_buffer`"
            ));
        }
        let bytes = check::<P>(context, format, shape, self.flags)?;
        let raw = self.create(context, format, shape)?;
        confirm::<P>(&raw, format)?;
        let memory = Memory::object(context, raw, bytes, self.flags);
        Ok(Surface::new(memory, None, format, shape, size_of::<P>()))
    }

    #[allow(deprecated)]
    fn create(
        &self,
        context: &Context,
        format: ImageFormat,
        shape: ImageShape,
    ) -> Res<Owned<cl_mem>> {
        let (raw, flags, host) = (context.as_raw(), self.flags.bits(), ptr::null_mut());
        let (format, descriptor, [width, height, depth]) =
            (format.raw(), describe(shape), shape.size);
        // SAFETY: the context is live and has each call, there is no host pointer, and the properties
        // end in 0 and were vouched for.
        unsafe {
            if !self.properties.is_empty() {
                context
                    .support()
                    .require("clCreateImageWithProperties", Version::V3_0)?;
                let list = [&self.properties[..], &[0]].concat();
                create!(clCreateImageWithProperties(
                    raw,
                    list.as_ptr(),
                    flags,
                    &format,
                    &descriptor,
                    host
                ))
            } else if context.support().version >= Version::V1_2 {
                create!(clCreateImage(raw, flags, &format, &descriptor, host))
            } else if shape.kind == MemObjectType::IMAGE2D {
                create!(clCreateImage2D(raw, flags, &format, width, height, 0, host))
            } else {
                create!(clCreateImage3D(
                    raw, flags, &format, width, height, depth, 0, 0, host
                ))
            }
        }
    }
}

impl<P: Pod> Image<P> {
    /// An image whose pixels are `buffer`'s elements, with no copy. It takes the buffer and its flags
    /// over, until [`Self::into_buffer`]. Needs OpenCL 1.2.
    ///
    /// A `width` gives an `image1d_buffer_t` of the first elements. A `[width, height]` gives an
    /// `image2d_t` on devices that can: the buffer is then `height` rows of equal length, which is at
    /// least `width` and a multiple of [`image_pitch_alignment`](crate::Device::image_pitch_alignment).
    #[track_caller]
    pub fn over_buffer(
        buffer: Buffer<P>,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
    ) -> Result<Self, Rejected<Buffer<P>>> {
        match lay_over(&buffer, format, shape.into()) {
            Ok(surface) => Ok(Self::new(surface, Some(buffer))),
            Err(fault) => Err(Rejected::new(fault, buffer)),
        }
    }
}

fn lay_over<P: Pod>(
    buffer: &Buffer<P>,
    format: ImageFormat,
    mut shape: ImageShape,
) -> Res<Surface> {
    let memory = &buffer.window().memory;
    let context = &memory.context;
    match shape.kind {
        MemObjectType::IMAGE2D => {}
        MemObjectType::IMAGE1D | MemObjectType::IMAGE1D_BUFFER => {
            shape.kind = MemObjectType::IMAGE1D_BUFFER
        }
        _ => {
            return Err(fault!(
                Unsupported,
                "only a 1D or 2D image can lie over a buffer, not an {shape}"
            ));
        }
    }
    context
        .support()
        .require("an image over a buffer", Version::V1_2)?;
    if context.quirks().image_over_buffer_crashes {
        return Err(fault!(
            Unsupported,
            "PoCL before version 7 may crash when a kernel gets an image over a buffer"
        ));
    }
    check::<P>(context, format, shape, memory.flags)?;
    shape
        .whole()
        .require_len("the buffer", buffer.len().min(shape.whole().len()))?;
    let mut descriptor = describe(shape);
    descriptor.anonymous.buffer = memory.raw();
    let row = buffer.len() / shape.size[1];
    let mut alignment = size_of::<P>();
    if shape.kind == MemObjectType::IMAGE2D {
        for device in context.require_images()? {
            // OpenCL 3.0 made this optional again, and says so through an alignment of 0.
            let offered = device.support().version >= Version::V2_0
                || device.has_extension("cl_khr_image2d_from_buffer");
            let step = if offered {
                device.image_pitch_alignment()? as usize
            } else {
                0
            };
            let name = &device.facts().name;
            if step == 0 {
                return Err(fault!(
                    Unsupported,
                    "device `{name}` has no 2D images over buffers"
                ));
            }
            if !row.is_multiple_of(step) || row * shape.size[1] != buffer.len() {
                return Err(fault!(
                    InvalidInput,
                    "the buffer's {} elements are not {} rows of a multiple of {step}, as device `{name}` needs",
                    buffer.len(),
                    shape.size[1]
                ));
            }
            let base = device.image_base_address_alignment()? as usize;
            alignment = alignment.max(base.saturating_mul(size_of::<P>()));
        }
        descriptor.image_row_pitch = row * size_of::<P>();
    }
    let host = buffer.host_ptr()?;
    if !host.addr().is_multiple_of(alignment) && buffer.flags()?.contains(MemFlags::USE_HOST_PTR) {
        return Err(fault!(
            InvalidInput,
            "the buffer lives in host memory at {host:p}, but an image needs a multiple of {alignment}"
        ));
    }
    let (flags, host) = (access(memory.flags).bits(), ptr::null_mut());
    // SAFETY: the context and the buffer are live, the driver has the call, and the buffer is large enough.
    let raw = unsafe {
        create!(clCreateImage(
            context.as_raw(),
            flags,
            &format.raw(),
            &descriptor,
            host
        ))?
    };
    confirm::<P>(&raw, format)?;
    let over = Some((raw, row * size_of::<P>()));
    Ok(Surface::new(
        Arc::clone(memory),
        over,
        format,
        shape,
        size_of::<P>(),
    ))
}

/// What kernels may do.
fn access(flags: MemFlags) -> MemFlags {
    match flags & (MemFlags::READ_ONLY | MemFlags::WRITE_ONLY) {
        limited if limited.is_empty() => MemFlags::READ_WRITE,
        limited => limited,
    }
}

/// Everything that can be refused before the image exists. Gives its size in bytes.
fn check<P: Pod>(
    context: &Context,
    format: ImageFormat,
    shape: ImageShape,
    flags: MemFlags,
) -> Res<usize> {
    let devices = context.require_images()?;
    if !matches!(shape.kind, MemObjectType::IMAGE2D | MemObjectType::IMAGE3D) {
        context
            .support()
            .require(shape.type_name(false), Version::V1_2)?;
    }
    if shape.size.contains(&0) {
        return Err(fault!(InvalidInput, "an {shape} has no pixels"));
    }
    devices
        .into_iter()
        .try_for_each(|device| shape.require_fits(device))?;
    format.require_pixel(RustType::of::<P>())?;
    let bytes = allocation_size::<P>(context, volume(&shape.size).unwrap_or(usize::MAX))?;
    let (access, name) = (access(flags), shape.type_name(false));
    if !context
        .supported_image_formats(shape.kind, access)?
        .contains(&format)
    {
        return Err(fault!(
            Unsupported,
            "this context has no {name} of {format} for {access}: see `Context::supported_image_formats`"
        ));
    }
    Ok(bytes)
}

/// The driver's size of a pixel decides how much host memory a transfer touches.
fn confirm<P: Pod>(image: &Owned<cl_mem>, format: ImageFormat) -> Res<()> {
    // SAFETY: the image is live, and the answer is a number.
    let size = unsafe { ask!(clGetImageInfo(image.raw(), CL_IMAGE_ELEMENT_SIZE))? };
    format.require_pixel_size(size, RustType::of::<P>())
}

fn describe(
    ImageShape {
        kind,
        size: [x, y, z],
    }: ImageShape,
) -> cl_image_desc {
    let (image_height, image_depth, image_array_size) = match kind {
        MemObjectType::IMAGE1D_ARRAY => (0, 0, y),
        MemObjectType::IMAGE2D => (y, 0, 0),
        MemObjectType::IMAGE2D_ARRAY => (y, 0, z),
        MemObjectType::IMAGE3D => (y, z, 0),
        _ => (0, 0, 0),
    };
    cl_image_desc {
        image_type: kind.raw(),
        image_width: x,
        image_height,
        image_depth,
        image_array_size,
        ..Default::default()
    }
}

impl<P> fmt::Debug for ImageBuilder<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageBuilder")
            .field("flags", &self.flags)
            .field("properties", &self.properties)
            .finish()
    }
}
