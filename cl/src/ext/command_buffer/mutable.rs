//! Changing a launch inside a driver's command buffer.

use std::ffi::c_void;
use std::ptr;

use cl_sys::*;

use crate::base::error::Res;
use crate::device::Device;
use crate::ffi::{call, list};
use crate::sched::{Argument, Dispatch};
use crate::types::version::Version;

const EXTENSION: &str = "cl_khr_command_buffer_mutable_dispatch";
/// The extension is experimental. Its update call got its present form in the first of these, and the last is the registry's.
const REVISIONS: std::ops::RangeInclusive<Version> = Version::new(0, 9, 2)..=Version::new(0, 9, 5);
/// A range is changed as a whole, as PoCL takes a part that is left out for one that is not set.
const RANGE: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR;

/// What a device can change of a recorded launch.
#[derive(Clone, Copy)]
pub(super) struct Mutability(cl_mutable_dispatch_fields_khr);

impl Mutability {
    pub(super) fn of(device: &Device) -> Option<Self> {
        (device.revision_of(EXTENSION).ok()?).filter(|revision| REVISIONS.contains(revision))?;
        Some(Self(
            device.mutable_dispatch_capabilities_khr().ok()?.bits(),
        ))
    }
}

/// What makes one launch into another.
pub(super) struct Change {
    pub handle: cl_mutable_command_khr,
    pub after: Dispatch,
    /// The positions of the arguments that differ.
    args: Vec<usize>,
    /// Whether the range does.
    range: bool,
}

impl Change {
    /// `None` if the driver cannot make it.
    pub(super) fn new(
        can: Mutability,
        handle: cl_mutable_command_khr,
        before: &Dispatch,
        after: Dispatch,
    ) -> Option<Self> {
        let args = Vec::from_iter(
            (0..after.args.len()).filter(|at| before.args.get(*at) != Some(&after.args[*at])),
        );
        let (range, [_, global, local]) = (before.range != after.range, &after.range);
        let is_possible = !handle.is_null()
            && before.kernel == after.kernel
            && (args.is_empty() || can.0 & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0)
            // With no local size, the driver would keep the old one.
            && (!range || (can.0 & RANGE == RANGE && !local.is_empty() && before.range[1].len() == global.len()));
        is_possible.then_some(Self {
            handle,
            after,
            args,
            range,
        })
    }

    /// The arguments that differ: those that are SVM, or the others.
    fn arguments(&self, svm: bool) -> Vec<cl_mutable_dispatch_arg_khr> {
        let wanted = self
            .args
            .iter()
            .filter(|at| matches!(self.after.args[**at], Argument::Svm(_)) == svm);
        Vec::from_iter(wanted.map(|at| {
            let (arg_size, arg_value) = match &self.after.args[*at] {
                Argument::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Argument::Local(size) => (*size, ptr::null()),
                Argument::Handle(raw) => (size_of_val(raw), ptr::from_ref(raw).cast()),
                Argument::Svm(start) => (0, start.cast_const()),
            };
            cl_mutable_dispatch_arg_khr {
                arg_index: *at as cl_uint,
                arg_size,
                arg_value,
            }
        }))
    }

    /// # Safety
    /// `buffer` is live and mutable, the changes are to its commands, and no other thread uses it.
    pub(super) unsafe fn apply<'a>(
        functions: &Extensions,
        buffer: cl_command_buffer_khr,
        changes: impl Iterator<Item = &'a Self>,
    ) -> Res<()> {
        let changes = Vec::from_iter(
            changes
                .filter(|change| change.range || !change.args.is_empty())
                .map(|change| (change, change.arguments(false), change.arguments(true))),
        );
        let configs = Vec::from_iter(changes.iter().map(|(change, plain, svm)| {
            let part = |at: usize| {
                if change.range {
                    change.after.range[at].as_ptr()
                } else {
                    ptr::null()
                }
            };
            cl_mutable_dispatch_config_khr {
                command: change.handle,
                num_args: plain.len() as cl_uint,
                num_svm_args: svm.len() as cl_uint,
                num_exec_infos: 0,
                work_dim: change.after.range[1].len() as cl_uint,
                arg_list: list(plain),
                arg_svm_list: list(svm),
                exec_info_list: ptr::null(),
                global_work_offset: part(0),
                global_work_size: part(1),
                local_work_size: part(2),
            }
        }));
        let mut pointers = Vec::from_iter(
            configs
                .iter()
                .map(|config| ptr::from_ref(config).cast::<c_void>()),
        );
        let types = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; configs.len()];
        if configs.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller vouches for the handles, and every list has its stated length and outlives the call.
        unsafe {
            call!(functions => clUpdateMutableCommandsKHR(buffer, types.len() as cl_uint, types.as_ptr(), pointers.as_mut_ptr()))
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_registry_has_the_last_of_the_accepted_revisions() {
        let (major, minor, patch) = cl_sys::extension_revision(super::EXTENSION).unwrap();
        assert_eq!(
            *super::REVISIONS.end(),
            crate::Version::new(major, minor, patch)
        );
    }
}
