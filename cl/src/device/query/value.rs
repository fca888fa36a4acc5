//! The answer to any query, for code that handles them all alike.

use std::fmt;

use super::results::{NameVersion, Uuid};
use crate::device::{Device, Platform};
use crate::types::version::Version;

/// The answer to any query. It prints on one line, unless it is text that has several.
///
/// ```no_run
/// let device = cl::Device::auto()?;
/// for query in cl::info::DeviceInfo::ALL {
///     if let Ok(value) = device.info(query) {
///         println!("{} = {value}", query.name());
///     }
/// }
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A null handle.
    None,
    /// A `cl_bool`.
    Bool(bool),
    /// An unsigned integer.
    Unsigned(u64),
    /// A signed integer.
    Signed(i64),
    /// A floating-point number.
    Float(f64),
    /// Text. A version that the driver gives as text is here whole, with the vendor's part.
    Text(String),
    /// A `cl_version`.
    Version(Version),
    /// A name with a version.
    NameVersion(NameVersion),
    /// A UUID.
    Uuid(Uuid),
    /// A member of an enumeration.
    #[non_exhaustive]
    Enum {
        /// Its value.
        raw: i64,
        /// Its C name, if the registry has one.
        name: Option<&'static str>,
    },
    /// A bitfield.
    #[non_exhaustive]
    Flags {
        /// Its value.
        bits: u64,
        /// The C names of the flags that are set.
        names: Vec<&'static str>,
        /// The bits that are set and have no name.
        unnamed: u64,
    },
    /// A platform.
    Platform(Platform),
    /// A device.
    Device(Device),
    /// A pointer, or the handle of another kind of object. The typed getter gives the object.
    Address(usize),
    /// Binary data, or the answer to a query whose type is not known.
    Bytes(Vec<u8>),
    /// A list.
    List(Vec<Value>),
    /// A struct: the name and value of each field.
    Record(Vec<(&'static str, Value)>),
}

impl Value {
    /// Names the bits, from a table of C names and masks that has single bits first.
    pub(crate) fn flags(bits: u64, table: &[(&'static str, u64)]) -> Self {
        let exact = table.iter().find(|(_, mask)| *mask == bits);
        let (mut names, mut unnamed) = (Vec::new(), bits);
        for &(name, mask) in exact.map_or(table, std::slice::from_ref) {
            if mask == bits || (mask != 0 && unnamed & mask == mask) {
                names.push(name);
                unnamed &= !mask;
            }
        }
        Self::Flags {
            bits,
            names,
            unnamed,
        }
    }

    fn write(&self, f: &mut dyn fmt::Write) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Unsigned(value) => write!(f, "{value}"),
            Self::Signed(value)
            | Self::Enum {
                raw: value,
                name: None,
            } => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value}"),
            Self::Text(text) => f.write_str(text),
            Self::Version(version) => write!(f, "{version}"),
            Self::NameVersion(named) => write!(f, "{named}"),
            Self::Uuid(uuid) => write!(f, "{uuid}"),
            Self::Enum {
                name: Some(name), ..
            } => f.write_str(name),
            Self::Flags { names, unnamed, .. } => match (names.join(" | "), unnamed) {
                (names, 0) if names.is_empty() => f.write_str("0"),
                (names, 0) => f.write_str(&names),
                (names, _) if names.is_empty() => write!(f, "{unnamed:#x}"),
                (names, _) => write!(f, "{names} | {unnamed:#x}"),
            },
            Self::Platform(platform) => write!(f, "{platform}"),
            Self::Device(device) => write!(f, "{device}"),
            Self::Address(address) => write!(f, "{address:#x}"),
            Self::Bytes(bytes) => bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}")),
            Self::List(items) => items.iter().enumerate().try_for_each(|(at, item)| {
                f.write_str(if at == 0 { "" } else { ", " })?;
                item.write(f)
            }),
            Self::Record(fields) => {
                f.write_str("{")?;
                for (at, (name, value)) in fields.iter().enumerate() {
                    write!(f, "{}{name}: {value}", if at == 0 { "" } else { ", " })?;
                }
                f.write_str("}")
            }
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text)?;
        f.pad(&text)
    }
}
