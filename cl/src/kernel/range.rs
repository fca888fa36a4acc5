//! The work-items of a launch.

use crate::base::error::{Res, fault};
use crate::ffi::list;
use crate::types::dims::{Dims, Padded, show, volume};

/// How many work-items a launch has in each of one to three dimensions, and how they are grouped.
///
/// A bare `usize` or array converts to one that leaves the grouping to the driver, or to the
/// kernel's `reqd_work_group_size`.
///
/// ```
/// let tiles = cl::NdRange::new([1920, 1080]).local([8, 8]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct NdRange {
    pub(super) global: Sizes,
    pub(super) local: Sizes,
    pub(super) offset: Sizes,
}

/// Up to three numbers. None means that they were not given.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Sizes {
    values: [usize; 3],
    count: usize,
}

impl Sizes {
    #[inline]
    fn new<D: Dims>(dims: D) -> Self {
        Self {
            values: dims.padded(1),
            count: <D as Padded>::COUNT,
        }
    }

    #[inline]
    pub(super) fn get(&self) -> &[usize] {
        &self.values[..self.count.min(3)]
    }
}

impl std::fmt::Debug for Sizes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

impl NdRange {
    /// Up to this many work-items meet no driver's limit.
    pub(super) const SAFE_EVERYWHERE: usize = 1 << 31;

    /// This many work-items. If any number is 0, a launch does nothing.
    #[inline]
    pub fn new(global: impl Dims) -> Self {
        Self {
            global: Sizes::new(global),
            local: Sizes::default(),
            offset: Sizes::default(),
        }
    }

    /// The size of a work-group, in as many dimensions.
    #[inline]
    pub fn local(self, size: impl Dims) -> Self {
        Self {
            local: Sizes::new(size),
            ..self
        }
    }

    /// Groups of `size`, with each global size rounded up to a whole number of them.
    ///
    /// The kernel has to leave out the work-items past the end of its data.
    ///
    /// ```
    /// let range = cl::NdRange::new([1000, 30]).round_up([64, 4]);
    /// assert_eq!(range, cl::NdRange::new([1024, 32]).local([64, 4]));
    /// ```
    #[inline]
    pub fn round_up(self, size: impl Dims) -> Self {
        let mut range = self.local(size);
        // What cannot be rounded is left for the launch to refuse.
        for (global, local) in range.global.values.iter_mut().zip(range.local.values) {
            *global = global.checked_next_multiple_of(local).unwrap_or(*global);
        }
        range
    }

    /// The first global id, in as many dimensions. Needs OpenCL 1.1.
    #[inline]
    pub fn offset(self, offset: impl Dims) -> Self {
        Self {
            offset: Sizes::new(offset),
            ..self
        }
    }

    /// The number of work-items in each dimension.
    pub fn global_size(&self) -> &[usize] {
        self.global.get()
    }

    /// The size of a work-group, if it is set.
    pub fn local_size(&self) -> Option<&[usize]> {
        Some(self.local.get()).filter(|sizes| !sizes.is_empty())
    }

    pub(super) fn with_local(self, values: [usize; 3]) -> Self {
        let count = self.global.count;
        let values = std::array::from_fn(|axis| if axis < count { values[axis] } else { 1 });
        Self {
            local: Sizes { values, count },
            ..self
        }
    }

    /// The dimensions, offset, global size and local size, as the driver takes them.
    #[inline(always)]
    pub(super) fn raw(&self) -> (u32, *const usize, *const usize, *const usize) {
        // OpenCL 1.0 refuses even an offset of 0.
        let offset = if self.offset.get().iter().all(|offset| *offset == 0) {
            &[]
        } else {
            self.offset.get()
        };
        (
            self.global.count as u32,
            list(offset),
            self.global.values.as_ptr(),
            list(self.local.get()),
        )
    }

    /// Whether it has work-items, but not too many for any driver, and no offset, and passes [`Self::check`].
    #[inline(always)]
    pub(super) fn is_plain(&self) -> bool {
        let Self {
            global,
            local,
            offset,
        } = self;
        offset.count == 0
            && (local.count == 0
                || (local.count == global.count && local.values.iter().all(|size| *size != 0)))
            && volume(&global.values)
                .is_some_and(|count| (1..=Self::SAFE_EVERYWHERE).contains(&count))
    }

    /// The number of work-items. Refuses what a driver would read past, divide by or wrap.
    #[inline]
    pub(super) fn check(&self) -> Res<usize> {
        if self.local.count | self.offset.count != 0 {
            self.check_options()?;
        }
        match volume(&self.global.values) {
            Some(count) => Ok(count),
            None if self.global.values.contains(&0) => Ok(0),
            None => Err(fault!(
                WorkSize,
                "global size {} overflows",
                show(self.global.get())
            )),
        }
    }

    fn check_options(&self) -> Res<()> {
        let (global, count) = (self.global.get(), self.global.count);
        for (what, sizes) in [("local size", self.local), ("offset", self.offset)] {
            if sizes.count != 0 && sizes.count != count {
                let (given, plural) = (sizes.count, if sizes.count == 1 { "" } else { "s" });
                return Err(fault!(
                    WorkSize,
                    "the {what} has {given} dimension{plural}, the global size has {count}"
                ));
            }
        }
        if self.local.get().contains(&0) {
            return Err(fault!(
                WorkSize,
                "local size {} has a 0",
                show(self.local.get())
            ));
        }
        if global
            .iter()
            .zip(self.offset.get())
            .any(|(size, offset)| size.checked_add(*offset).is_none())
        {
            return Err(fault!(
                WorkSize,
                "offset {} plus global size {} overflows",
                show(self.offset.get()),
                show(global)
            ));
        }
        Ok(())
    }
}

impl<D: Dims> From<D> for NdRange {
    #[inline]
    fn from(global: D) -> Self {
        Self::new(global)
    }
}
