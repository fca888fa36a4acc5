//! Telling the driver which memory a kernel reaches through pointers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use cl_sys::*;

use super::arg::{ArgRef, Kind};
use crate::base::error::Res;
use crate::ffi::call;
use crate::memory::{Address, svm};
use crate::runtime::Context;
use crate::sched::QueueState;

/// Each kind of memory has a list of its own.
const LISTS: [cl_kernel_exec_info; 3] = [
    CL_KERNEL_EXEC_INFO_SVM_PTRS,
    CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
    CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT,
];

const ANY_USM: [cl_kernel_exec_info; 3] = [
    CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
    CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
];

/// Which of the [`LISTS`] the driver holds for a kernel. It changes under the scheduler's lock.
#[derive(Default)]
pub(super) struct IndirectLists([AtomicBool; 3]);

impl IndirectLists {
    #[inline]
    pub(super) fn any(&self) -> bool {
        self.0.iter().any(|is_set| is_set.load(Relaxed))
    }

    /// # Safety
    /// `kernel` is the live kernel of these lists, `args` are of its context, and the scheduler's lock is held.
    pub(super) unsafe fn set(
        &self,
        kernel: cl_kernel,
        context: &Context,
        queue: &QueueState,
        args: &[ArgRef<'_>],
    ) -> Res<()> {
        let mut lists = [const { Vec::<u8>::new() }; 3];
        for arg in args {
            let Kind::Indirect(window) = arg.kind else {
                continue;
            };
            match window.address() {
                address if !address.is_the_drivers() => {}
                Address::Svm(start, _) => lists[0].extend(start.expose_provenance().to_ne_bytes()),
                Address::Usm(start, _) => lists[1].extend(start.expose_provenance().to_ne_bytes()),
                Address::Object(..) => {
                    lists[2].extend(window.memory.device_address(&queue.device)?.to_ne_bytes())
                }
            }
        }
        if !lists[1].is_empty() && context.quirks().indirect_usm_needs_flags {
            for flag in ANY_USM {
                // SAFETY: USM exists, so the driver has these flags, and each is a `cl_bool`.
                unsafe {
                    call!(clSetKernelExecInfo(
                        kernel,
                        flag,
                        size_of::<cl_bool>(),
                        std::ptr::from_ref(&CL_TRUE).cast()
                    ))?
                };
            }
        }
        // Those that end go first, as PoCL has one list for all kinds.
        let mut order = [0, 1, 2];
        order.sort_by_key(|kind| !lists[*kind].is_empty());
        for kind in order {
            let (list, is_set) = (&mut lists[kind], &self.0[kind]);
            let is_wanted = !list.is_empty();
            if !is_wanted && !is_set.load(Relaxed) {
                continue;
            }
            // The last launch's pointers may have been freed. NVIDIA crashes on an empty list, and Intel refuses one.
            match LISTS[kind] {
                _ if is_wanted => {}
                CL_KERNEL_EXEC_INFO_SVM_PTRS => {
                    list.extend(svm::placeholder(context)?.expose_provenance().to_ne_bytes())
                }
                CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => list.extend(0usize.to_ne_bytes()),
                _ => {}
            }
            let mut aligned = vec![0u64; list.len() / 8 + 1];
            bytemuck::cast_slice_mut(&mut aligned)[..list.len()].copy_from_slice(list);
            is_set.store(true, Relaxed);
            // SAFETY: such memory exists, so the driver has the call and this list, which has so many bytes.
            unsafe {
                call!(clSetKernelExecInfo(
                    kernel,
                    LISTS[kind],
                    list.len(),
                    aligned.as_ptr().cast()
                ))?
            };
            is_set.store(is_wanted, Relaxed);
        }
        Ok(())
    }
}
