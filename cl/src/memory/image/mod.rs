//! Images: pixels that kernels reach through samplers and format conversion.

mod builder;
mod copies;
mod format;
mod map;
mod shape;
mod transfers;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;
use cl_sys::*;

pub use self::builder::ImageBuilder;
pub use self::map::{ImageMapping, ImageMappingMut};
pub use self::shape::ImageShape;
use crate::base::error::{Rejected, Res, Result, fault};
use crate::base::sync::unique;
use crate::device::query::ImageFormat;
use crate::device::query::source::source;
use crate::enums::{ChannelOrder, MemObjectType};
use crate::ffi::{Owned, Retain, ask, call, raw_constructors};
use crate::memory::argument::{Class, Object, lend};
use crate::memory::buffer::Buffer;
use crate::memory::{MemObject, Memory};
use crate::runtime::Queue;
use crate::sched::Keep;
use crate::types::dims::volume;
use crate::types::names::RustType;

/// A 1D, 2D or 3D image, or an array of images, whose pixels are a `P` on the host.
///
/// `P` is checked against the format: `[u8; 4]` or `u32` suits `RGBA` of `UNORM_INT8`, and `f32` suits
/// `R` of `FLOAT`. On the host, pixels lie row after row and then plane after plane.
///
/// Like a [`Buffer`] it has one owner, may be dropped at any time, and its commands are ordered by
/// themselves. Pass it by `&` to a `read_only` parameter, and otherwise by `&mut`.
///
/// ```
/// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
/// use cl::enums::{ChannelOrder, ChannelType};
/// let format = cl::ImageFormat::new(ChannelOrder::RGBA, ChannelType::UNORM_INT8);
/// let mut image = cl::Image::<[u8; 4]>::zeros(&queue, format, [2, 2])?;
/// image.fill_rect(&queue, [1, 2], [1, 0], [255; 4])?;
/// assert_eq!(image.to_vec(&queue)?, [[0; 4], [255; 4], [0; 4], [255; 4]]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Image<P> {
    surface: Box<Surface>,
    /// The buffer that has its pixels. The two share one [`Memory`], and so one order.
    buffer: Option<Buffer<P>>,
    pixel: PhantomData<P>,
}

/// An image without its pixel type.
struct Surface {
    object: Object,
    memory: Arc<Memory>,
    format: ImageFormat,
    shape: ImageShape,
    pixel_size: usize,
    /// The bytes from row to row in the buffer, if it lies over one.
    buffer_pitch: Option<usize>,
}

impl Drop for Surface {
    fn drop(&mut self) {
        self.memory.disown_mappings();
    }
}

/// An image's handle for a command to hold. Over a buffer, the command's memory does not keep it live.
#[derive(Clone)]
struct Target(
    cl_mem,
    #[allow(dead_code, reason = "it is only held")] Option<Keep>,
);

impl Target {
    fn raw(&self) -> cl_mem {
        self.0
    }
}

impl Surface {
    /// `over` is the image's handle and row pitch, if `memory` is a buffer.
    fn new(
        memory: Arc<Memory>,
        over: Option<(Owned<cl_mem>, usize)>,
        format: ImageFormat,
        shape: ImageShape,
        pixel_size: usize,
    ) -> Self {
        let (raw, buffer_pitch) = match &over {
            Some((raw, pitch)) => (raw.raw(), Some(*pitch)),
            None => (memory.raw(), None),
        };
        let object = Object {
            class: Class::Image(shape.type_name(format.channel_order == ChannelOrder::DEPTH)),
            handle: raw.cast(),
            id: unique(),
            memory: Some(Arc::clone(&memory)),
            owner: over.map(|(raw, _)| lend(raw, &memory.context)),
            context: memory.context.clone(),
        };
        Self {
            object,
            memory,
            format,
            shape,
            pixel_size,
            buffer_pitch,
        }
    }

    fn target(&self) -> Target {
        Target(self.object.handle.cast(), self.object.owner.clone())
    }
}

impl<P: Pod> Image<P> {
    /// A copy of `pixels`. A `P` is a whole pixel: [`bytemuck::cast_slice`] turns the bytes that a
    /// decoder gives into, say, `[u8; 4]`s.
    #[doc(
        alias = "clCreateImage",
        alias = "clCreateImage2D",
        alias = "clCreateImage3D"
    )]
    #[track_caller]
    pub fn from_slice(
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
        pixels: &[P],
    ) -> Result<Self> {
        Self::builder().from_slice(queue, format, shape, pixels)
    }

    /// An image whose bytes are all 0.
    #[track_caller]
    pub fn zeros(queue: &Queue, format: ImageFormat, shape: impl Into<ImageShape>) -> Result<Self> {
        Self::builder().zeros(queue, format, shape)
    }

    /// An image of which every pixel is `pixel`.
    #[track_caller]
    pub fn filled(
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
        pixel: P,
    ) -> Result<Self> {
        Self::builder().filled(queue, format, shape, pixel)
    }

    /// Starts an image with flags or properties.
    pub fn builder() -> ImageBuilder<P> {
        ImageBuilder::default()
    }

    /// The buffer that it was made [over](Self::over_buffer), or the image again if there is none.
    #[track_caller]
    pub fn into_buffer(mut self) -> Result<Buffer<P>, Rejected<Self>> {
        match self.buffer.take() {
            Some(buffer) => Ok(buffer),
            None => Err(Rejected::new(
                fault!(InvalidInput, "the image does not lie over a buffer"),
                self,
            )),
        }
    }

    /// Calls `callback` on one of this crate's threads when the driver frees the memory, which for an
    /// image over a buffer is the buffer's. Needs OpenCL 1.1.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    #[track_caller]
    pub fn on_destroy(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        Ok(self.surface.memory.on_destroy(Box::new(callback))?)
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(mut self) -> Result<cl_mem, Rejected<Self>> {
        // SAFETY: `self` keeps the handle live.
        if let Err(fault) = unsafe { call!(clRetainMemObject(self.as_raw())) } {
            return Err(Rejected::new(fault, self));
        }
        self.buffer.iter_mut().for_each(Buffer::leave_pool);
        Ok(self.as_raw())
    }

    raw_constructors!(
        cl_mem,
        "clRetainMemObject",
        "clReleaseMemObject",
        "Its pixels are initialised, no other wrapper has any of its memory, and other code uses it only through [`Queue::external`]."
    );
}

impl<P> Image<P> {
    /// Its kind and size, without a driver call.
    pub fn shape(&self) -> ImageShape {
        self.surface.shape
    }

    /// The number of pixels, which is never 0.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.surface.shape.whole().len()
    }

    #[cfg(feature = "sharing")]
    pub(crate) fn memory(&self) -> &Arc<Memory> {
        &self.surface.memory
    }

    #[inline]
    pub(crate) fn object(&self) -> &Object {
        &self.surface.object
    }

    /// The handle, valid while `self` lives. To use it in order with this crate's commands, see
    /// [`Queue::external`].
    pub fn as_raw(&self) -> cl_mem {
        self.surface.object.handle.cast()
    }

    fn new(surface: Surface, buffer: Option<Buffer<P>>) -> Self {
        Self {
            surface: Box::new(surface),
            buffer,
            pixel: PhantomData,
        }
    }
}

impl<P: Pod> Retain for Image<P> {
    type Raw = cl_mem;

    unsafe fn retain(raw: cl_mem) -> Res<Self> {
        // SAFETY: the caller vouches for the handle.
        let object = unsafe { MemObject::retain(raw)? };
        let (kind, flags) = (object.mem_type()?, object.flags()?);
        let (owned, context) = object.into_parts();
        let queries: &[cl_image_info] = match kind {
            MemObjectType::IMAGE1D | MemObjectType::IMAGE1D_BUFFER => &[CL_IMAGE_WIDTH],
            MemObjectType::IMAGE1D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_ARRAY_SIZE],
            MemObjectType::IMAGE2D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT],
            MemObjectType::IMAGE2D_ARRAY => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_ARRAY_SIZE],
            MemObjectType::IMAGE3D => &[CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT, CL_IMAGE_DEPTH],
            _ => return Err(fault!(InvalidInput, "the cl_mem is no image but {kind:?}")),
        };
        let mut shape = ImageShape { kind, size: [1; 3] };
        // SAFETY: `owned` keeps the image live, and the answers are numbers.
        let (format, pixel_size): (cl_image_format, usize) = unsafe {
            for (size, query) in shape.size.iter_mut().zip(queries) {
                *size = ask!(clGetImageInfo(raw, *query))?;
            }
            (
                ask!(clGetImageInfo(raw, CL_IMAGE_FORMAT))?,
                ask!(clGetImageInfo(raw, CL_IMAGE_ELEMENT_SIZE))?,
            )
        };
        let format = ImageFormat::from_raw(format);
        format.require_pixel(RustType::of::<P>())?;
        format.require_pixel_size(pixel_size, RustType::of::<P>())?;
        let bytes = volume(&shape.size).and_then(|len| len.checked_mul(pixel_size));
        let Some(bytes @ 1..) = bytes else {
            return Err(fault!(Driver, "the driver reports an {shape}"));
        };
        let memory = Memory::object(&context, owned, bytes, flags);
        let mut surface = Surface::new(memory, None, format, shape, pixel_size);
        if kind == MemObjectType::IMAGE1D_BUFFER {
            // SAFETY: the surface's memory keeps the image live.
            surface.object.owner = Some(lend(unsafe { Owned::retain(raw)? }, &context));
        }
        Ok(Self::new(surface, None))
    }
}

source!(<P> for Image<P>: MemInfo, clGetMemObjectInfo, |this| this.as_raw(), this.surface.memory.context.support());
source!(<P> for Image<P>: ImageInfo, clGetImageInfo, |this| this.as_raw(), this.surface.memory.context.support());

impl<P> fmt::Debug for Image<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Surface {
            shape,
            format,
            memory,
            ..
        } = &*self.surface;
        f.debug_struct(&format!("Image<{}>", std::any::type_name::<P>()))
            .field("shape", shape)
            .field("format", &format_args!("{format}"))
            .field("flags", &memory.flags)
            .finish()
    }
}
