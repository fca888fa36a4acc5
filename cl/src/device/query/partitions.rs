//! The ways that a device can be split, and the way that a sub-device was.

use cl_sys::info::DeviceInfo;

use super::element::IntoValue;
use super::sets::open_enum;
use super::value::Value;
use super::{get, read};
use crate::base::error::Result;
use crate::device::Device;

open_enum! {
    /// A way to split a device. [`Device::partition`] does it.
    #[doc(alias = "cl_device_partition_property")]
    PartitionKind: cl_device_partition_property {
        /// Into parts of one size.
        EQUALLY = CL_DEVICE_PARTITION_EQUALLY,
        /// Into parts of given sizes.
        BY_COUNTS = CL_DEVICE_PARTITION_BY_COUNTS,
        /// By NUMA node or cache.
        BY_AFFINITY_DOMAIN = CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        /// Into one part of given compute units.
        BY_NAMES_INTEL = CL_DEVICE_PARTITION_BY_NAMES_INTEL,
    }
}

/// How a sub-device was made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PartitionType {
    /// The way that its parent was split.
    pub kind: PartitionKind,
    /// The sizes, the bits of the affinity domain, or the indices of the compute units.
    pub values: Vec<usize>,
}

impl PartitionType {
    fn parse(list: &[isize]) -> Option<Self> {
        let (&kind, rest) = list.split_first().filter(|(kind, _)| **kind != 0)?;
        let kind = PartitionKind::from_raw(kind);
        // 0 is the index of a compute unit, so that list has another end.
        let end = match kind {
            PartitionKind::BY_NAMES_INTEL => cl_sys::CL_PARTITION_BY_NAMES_LIST_END_INTEL,
            _ => 0,
        };
        let values = rest.iter().take_while(|&&value| value != end);
        let values = values.map(|&value| value as usize).collect();
        Some(Self { kind, values })
    }
}

impl IntoValue for PartitionType {
    fn into_value(self) -> Value {
        let (kind, values) = (self.kind.into_value(), self.values.into_value());
        Value::Record(vec![("kind", kind), ("values", values)])
    }
}

impl Device {
    /// The ways that it can be split, which may be none. Needs OpenCL 1.2.
    #[doc(alias = "CL_DEVICE_PARTITION_PROPERTIES")]
    #[track_caller]
    pub fn partition_properties(&self) -> Result<Vec<PartitionKind>> {
        let query = DeviceInfo::PartitionProperties;
        let mut kinds: Vec<PartitionKind> = get(self, (), query, read::list)?;
        kinds.retain(|kind| kind.raw() != 0);
        Ok(kinds)
    }

    /// How it was split from its parent, or `None` if it is no sub-device. Needs OpenCL 1.2.
    #[doc(alias = "CL_DEVICE_PARTITION_TYPE")]
    #[track_caller]
    pub fn partition_type(&self) -> Result<Option<PartitionType>> {
        let list: Vec<isize> = get(self, (), DeviceInfo::PartitionType, read::list)?;
        Ok(PartitionType::parse(&list))
    }
}
