//! The kind and size of an image, and the parts of one that commands work on.

use std::fmt;

use crate::base::error::{Res, fault};
use crate::device::Device;
use crate::enums::MemObjectType;
use crate::types::dims::{Dims, show};

/// The kind of an [`Image`](crate::Image), and its size in pixels.
///
/// A `width`, a `[width, height]` or a `[width, height, depth]` converts to one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "cl_image_desc")]
pub struct ImageShape {
    pub(super) kind: MemObjectType,
    pub(super) size: [usize; 3],
}

impl<D: Dims> From<D> for ImageShape {
    fn from(size: D) -> Self {
        let kind = match D::COUNT {
            1 => MemObjectType::IMAGE1D,
            2 => MemObjectType::IMAGE2D,
            _ => MemObjectType::IMAGE3D,
        };
        Self {
            kind,
            size: size.padded(1),
        }
    }
}

impl ImageShape {
    /// An `image1d_array_t`. Its positions are `[x, layer]`.
    pub const fn array_1d(width: usize, layers: usize) -> Self {
        Self {
            kind: MemObjectType::IMAGE1D_ARRAY,
            size: [width, layers, 1],
        }
    }

    /// An `image2d_array_t`. Its positions are `[x, y, layer]`.
    pub const fn array_2d([width, height]: [usize; 2], layers: usize) -> Self {
        Self {
            kind: MemObjectType::IMAGE2D_ARRAY,
            size: [width, height, layers],
        }
    }

    /// Which kind of image it is.
    pub const fn kind(&self) -> MemObjectType {
        self.kind
    }

    /// The size along each axis, which is 1 for an axis that this kind lacks. Layers are an axis.
    pub const fn size(&self) -> [usize; 3] {
        self.size
    }

    pub(super) fn axes(&self) -> usize {
        match self.kind {
            MemObjectType::IMAGE2D | MemObjectType::IMAGE1D_ARRAY => 2,
            MemObjectType::IMAGE3D | MemObjectType::IMAGE2D_ARRAY => 3,
            _ => 1,
        }
    }

    /// The type in OpenCL C.
    pub(super) fn type_name(&self, depth: bool) -> &'static str {
        match self.kind {
            MemObjectType::IMAGE2D if depth => "image2d_depth_t",
            MemObjectType::IMAGE2D_ARRAY if depth => "image2d_array_depth_t",
            MemObjectType::IMAGE2D => "image2d_t",
            MemObjectType::IMAGE2D_ARRAY => "image2d_array_t",
            MemObjectType::IMAGE3D => "image3d_t",
            MemObjectType::IMAGE1D_ARRAY => "image1d_array_t",
            MemObjectType::IMAGE1D_BUFFER => "image1d_buffer_t",
            _ => "image1d_t",
        }
    }

    pub(super) fn require_fits(&self, device: &Device) -> Res<()> {
        let (width, height) = (device.image2d_max_width()?, device.image2d_max_height()?);
        let limits = match self.kind {
            MemObjectType::IMAGE3D => [
                device.image3d_max_width()?,
                device.image3d_max_height()?,
                device.image3d_max_depth()?,
            ],
            MemObjectType::IMAGE2D_ARRAY => [width, height, device.image_max_array_size()?],
            MemObjectType::IMAGE1D_ARRAY => [width, device.image_max_array_size()?, 1],
            MemObjectType::IMAGE1D_BUFFER => [device.image_max_buffer_size()?, 1, 1],
            _ => [width, height, 1],
        };
        if (0..3).any(|axis| self.size[axis] > limits[axis]) {
            let (name, limits) = (&device.facts().name, show(&limits[..self.axes()]));
            return Err(fault!(
                InvalidInput,
                "an {self} is too large: device `{name}` allows {limits}"
            ));
        }
        Ok(())
    }

    pub(super) fn whole(&self) -> Region {
        Region {
            origin: [0; 4],
            size: self.size,
        }
    }

    /// The part of `size` at `origin`, if it lies inside.
    pub(super) fn region(&self, size: impl Dims, origin: impl Dims) -> Res<Region> {
        let (size, origin) = (size.padded(1), origin.padded(0));
        let outside = |axis: usize| {
            origin[axis]
                .checked_add(size[axis])
                .is_none_or(|end| end > self.size[axis])
        };
        if (0..3).any(outside) {
            return Err(fault!(
                InvalidInput,
                "a rectangle of {} at {origin:?} does not fit in the {self}",
                show(&size)
            ));
        }
        let origin = [origin[0], origin[1], origin[2], 0];
        Ok(Region { origin, size })
    }
}

impl fmt::Display for ImageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} of {}",
            self.type_name(false),
            show(&self.size[..self.axes()])
        )
    }
}

impl fmt::Debug for ImageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Pixels that lie inside an image.
#[derive(Clone, Copy)]
pub(super) struct Region {
    /// Ends in the mip level, 0, which drivers read for a mipmapped image with three axes.
    pub origin: [usize; 4],
    pub size: [usize; 3],
}

impl Region {
    /// The number of pixels. Drivers refuse a region that has none.
    pub(super) fn len(&self) -> usize {
        self.size.iter().product()
    }

    pub(super) fn require_len(&self, what: &str, given: usize) -> Res<()> {
        if given == self.len() {
            return Ok(());
        }
        let axes = self.size.iter().rposition(|size| *size != 1).unwrap_or(0) + 1;
        Err(fault!(
            InvalidInput,
            "{what} has {given} elements, but {} pixels are {}",
            show(&self.size[..axes]),
            self.len()
        ))
    }
}
