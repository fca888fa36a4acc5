//! The answers that deserve more than a generated struct.

use std::fmt;

use cl_sys::{CL_UUID_SIZE, cl_image_format, cl_name_version};

use super::element::{Element, IntoValue, field};
use super::value::Value;
use crate::base::error::Res;
use crate::enums::{ChannelOrder, ChannelType};
use crate::types::version::Version;

/// An extension, feature, language or built-in kernel, with its version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "cl_name_version")]
#[non_exhaustive]
pub struct NameVersion {
    /// The name, such as `cl_khr_fp64`.
    pub name: String,
    /// The version.
    pub version: Version,
}

impl fmt::Display for NameVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

impl Element for NameVersion {
    const SIZE: usize = size_of::<cl_name_version>();

    unsafe fn decode(bytes: &[u8]) -> Res<Self> {
        // SAFETY: neither field is a handle.
        unsafe {
            Ok(Self {
                name: field!(bytes, cl_name_version, name)?,
                version: field!(bytes, cl_name_version, version)?,
            })
        }
    }
}

/// The identity of a device or a driver, which is the same in Vulkan and CUDA.
///
/// ```
/// let uuid = cl::info::Uuid::from([0xAB; 16]);
/// assert_eq!(uuid.to_string(), "abababab-abab-abab-abab-abababababab");
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid([u8; CL_UUID_SIZE]);

impl Uuid {
    /// The bytes, in the order that they are printed.
    pub const fn as_bytes(&self) -> &[u8; 16] {
        &self.0
    }
}

impl From<[u8; 16]> for Uuid {
    fn from(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }
}

impl From<Uuid> for [u8; 16] {
    fn from(uuid: Uuid) -> Self {
        uuid.0
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, byte) in self.0.iter().enumerate() {
            let dash = if matches!(at, 4 | 6 | 8 | 10) {
                "-"
            } else {
                ""
            };
            write!(f, "{dash}{byte:02x}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Element for Uuid {
    const SIZE: usize = CL_UUID_SIZE;

    unsafe fn decode(bytes: &[u8]) -> Res<Self> {
        // SAFETY: bytes hold no handle.
        unsafe { Element::decode(bytes) }.map(Self)
    }
}

/// The channels of an image's pixels, and how each is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "cl_image_format")]
pub struct ImageFormat {
    /// Which channels there are, in order.
    pub channel_order: ChannelOrder,
    /// How each channel is stored.
    pub channel_type: ChannelType,
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", self.channel_order, self.channel_type)
    }
}

impl Element for ImageFormat {
    const SIZE: usize = size_of::<cl_image_format>();

    unsafe fn decode(bytes: &[u8]) -> Res<Self> {
        // SAFETY: neither field is a handle.
        unsafe {
            Ok(Self {
                channel_order: field!(bytes, cl_image_format, image_channel_order)?,
                channel_type: field!(bytes, cl_image_format, image_channel_data_type)?,
            })
        }
    }
}

impl IntoValue for ImageFormat {
    fn into_value(self) -> Value {
        Value::Record(vec![
            ("channel_order", self.channel_order.into_value()),
            ("channel_type", self.channel_type.into_value()),
        ])
    }
}
