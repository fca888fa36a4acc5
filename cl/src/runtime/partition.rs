//! Splitting a device into sub-devices.

use cl_sys::*;

use crate::base::error::{Res, Result, fault};
use crate::device::Device;
use crate::ffi::{Owned, Retain, call, list_handles};
use crate::flags::DeviceAffinityDomain;
use crate::runtime::Context;
use crate::types::version::Version;

/// How [`Device::partition`] shares out the compute units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partition<'a> {
    /// As many sub-devices as fit, each with this many compute units.
    Equally(u32),
    /// One sub-device for each of these numbers of compute units.
    ByCounts(&'a [u32]),
    /// One sub-device for each NUMA node or cache of this level.
    ByAffinity(DeviceAffinityDomain),
}

impl Device {
    /// Splits this device into sub-devices that can be given work separately. Needs OpenCL 1.2.
    #[doc(alias = "clCreateSubDevices")]
    #[track_caller]
    pub fn partition(&self, how: Partition<'_>) -> Result<Vec<Self>> {
        self.support()
            .require("clCreateSubDevices", Version::V1_2)?;
        let properties = self.partition_list(how)?;
        let _awake = match self.quirks().split_races_shutdown {
            true => Some(Context::new(self)?),
            false => None,
        };
        let handles = list_handles(|room, items, count| {
            // SAFETY: the list ends in 0, and `items` is null or has room for `room` handles.
            unsafe {
                call!(clCreateSubDevices(
                    self.as_raw(),
                    properties.as_ptr(),
                    room,
                    items,
                    count
                ))
            }
        })?;
        // SAFETY: each new sub-device comes with one reference.
        let owned: Vec<_> = handles
            .into_iter()
            .map(|raw| unsafe { Owned::adopt(raw) })
            .collect();
        // SAFETY: `owned` keeps the handles live.
        let devices = owned
            .iter()
            .map(|owned| unsafe { Self::retain(owned.raw()) });
        Ok(devices.collect::<Res<_>>()?)
    }

    fn partition_list(&self, how: Partition<'_>) -> Res<Vec<cl_device_partition_property>> {
        let name = &self.facts().name;
        if self.partition_max_sub_devices()? == 0 {
            return Err(fault!(Unsupported, "device `{name}` cannot be split"));
        }
        let units = u64::from(self.max_compute_units()?);
        let check = |counts: &[u32]| {
            let total: u64 = counts.iter().copied().map(u64::from).sum();
            if counts.is_empty() || counts.contains(&0) {
                Err(fault!(
                    InvalidInput,
                    "a sub-device needs at least 1 compute unit"
                ))
            } else if total > units {
                Err(fault!(
                    InvalidInput,
                    "{total} compute units were asked for, device `{name}` has {units}"
                ))
            } else {
                Ok(counts
                    .iter()
                    .map(|&count| count as cl_device_partition_property)
                    .collect())
            }
        };
        let (key, values) = match how {
            Partition::Equally(each) => (CL_DEVICE_PARTITION_EQUALLY, check(&[each])?),
            Partition::ByCounts(counts) => (CL_DEVICE_PARTITION_BY_COUNTS, check(counts)?),
            Partition::ByAffinity(domain) => {
                let offered = self.partition_affinity_domain()?;
                if domain.is_empty() || !offered.contains(domain) {
                    return Err(fault!(
                        Unsupported,
                        "device `{name}` cannot be split by {domain:?}; it offers {offered:?}"
                    ));
                }
                (
                    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
                    vec![domain.bits() as _],
                )
            }
        };
        // One 0 ends a list of counts, and one the properties.
        Ok([vec![key], values, vec![0, 0]].concat())
    }
}
