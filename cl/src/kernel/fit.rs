//! Fits a range to a kernel and a device, where the driver would choose badly or fail in silence.

use super::{Kernel, NdRange, Target};
use crate::base::error::{Res, fault};
use crate::device::Device;
use crate::types::dims::{show, volume};

/// A CPU driver keeps the variables of a whole group on one thread's stack, which has 2 MiB or more.
const STACK_BUDGET: u64 = 3 << 19;

/// The most work-items of `private_bytes` each that a CPU's stack has room for, if that is less than the device allows.
pub(super) fn group_for_stack(private_bytes: u64, device: &Device) -> Res<Option<usize>> {
    let fitting = (STACK_BUDGET / private_bytes.max(1)) as usize;
    Ok((fitting < device.max_work_group_size()?).then_some(fitting))
}

impl Target {
    /// Whether a range with no local size is known to need none.
    #[inline(always)]
    pub(super) fn driver_may_group(&self) -> bool {
        self.required_group.is_none() && self.largest_group.get() == Some(&None)
    }
}

impl Kernel {
    /// As [`fit`](Self::fit), for an unchecked launch. A local size that the user gave is left as it is.
    pub(super) fn fit_unchecked(&self, target: &Target, range: &NdRange) -> Res<NdRange> {
        match range.local_size().is_some() || target.required_group.is_some() {
            true => self.fit(target, range, None),
            false => self.fit(target, range, self.largest_group(target)?),
        }
    }

    /// The bound that an unchecked launch has to put on a group that it picks.
    pub(super) fn largest_group(&self, target: &Target) -> Res<Option<usize>> {
        if let Some(known) = target.largest_group.get() {
            return Ok(*known);
        }
        let device = &target.device;
        let bytes = (device.quirks().picks_groups_too_large)
            .then(|| self.0.program.private_bytes(self.name(), device));
        let most = (bytes.flatten()).map_or(Ok(None), |bytes| group_for_stack(bytes, device))?;
        Ok(*target.largest_group.get_or_init(|| most))
    }

    /// `range`, which has work-items, with a local size of at `most` so many if the driver's own choice would not do.
    pub(super) fn fit(
        &self,
        target: &Target,
        range: &NdRange,
        most: Option<usize>,
    ) -> Res<NdRange> {
        let (device, global) = (&target.device, range.global.get());
        let quirks = device.quirks();
        let items = volume(global).unwrap_or(usize::MAX) as u64;
        let may_be_too_many = quirks.many_groups_crash && items >> 32 != 0;
        let range = match (range.local_size(), target.required_group) {
            (None, Some(required)) => range.with_local(required),
            (None, None) if most.is_some() || may_be_too_many => range
                .with_local(self.largest_dividing(device, global, most.unwrap_or(usize::MAX))?),
            _ => *range,
        };
        if quirks.large_ids_cut {
            self.require_small_ids(&range)?;
        }
        let group = volume(range.local.get()).unwrap_or(usize::MAX) as u64;
        if may_be_too_many && (items / group) >> 32 != 0 {
            return Err(fault!(
                WorkSize,
                "{}: global size {} makes 2^32 work-groups or more, which this driver cannot run",
                self.subject(),
                show(global)
            ));
        }
        Ok(range)
    }

    fn require_small_ids(&self, range: &NdRange) -> Res<()> {
        let of = |sizes: &[usize], axis: usize, absent: usize| {
            sizes.get(axis).copied().unwrap_or(absent)
        };
        for (axis, size) in range.global.get().iter().enumerate() {
            let end = size + of(range.offset.get(), axis, 0);
            if end <= NdRange::SAFE_EVERYWHERE {
                continue;
            }
            // A kernel that works its ids out from its group's gets them right.
            let groups = size / of(range.local.get(), axis, 1);
            let asks = [
                "get_global_id",
                "get_global_size",
                "get_global_offset",
                "get_global_linear_id",
            ];
            if groups > NdRange::SAFE_EVERYWHERE
                || asks.iter().any(|name| self.0.program.may_mention(name))
            {
                return Err(fault!(
                    WorkSize,
                    "{}: this driver has only ids below 2^31, and the range goes up to {}; use two dimensions, or \
                     let each work-item do more",
                    self.subject(),
                    end - 1
                ));
            }
        }
        Ok(())
    }
}
