//! A driver's command buffer.

use std::collections::BTreeMap;
use std::mem::take;
use std::ptr;

use cl_sys::*;

use super::mutable::{Change, Mutability};
use crate::base::error::{Res, fault};
use crate::ffi::{call, list, pointer};
use crate::runtime::Queue;
use crate::sched::{Dispatch, Keep, KeptCommand, RecordArgs, Resource, Touch, Usage};
use crate::types::version::Version;

const EXTENSION: &str = "cl_khr_command_buffer";
/// The revisions whose functions are known to have the registry's signatures. The extension is experimental, and
/// 0.9.5 added a parameter to each. The specification's history vouches for those up to 0.9.8, and Intel's CPU
/// driver has run 1.0.0.
const REVISIONS: [Version; 5] = [
    Version::new(0, 9, 5),
    Version::new(0, 9, 6),
    Version::new(0, 9, 7),
    Version::new(0, 9, 8),
    Version::new(1, 0, 0),
];
/// From here on a replay may follow one that is still running, without a flag.
const QUEUES_UP: Version = Version::new(0, 9, 8);

pub(super) struct Native {
    pub raw: cl_command_buffer_khr,
    queue: Queue,
    /// Each range that a step uses.
    pub memory: Vec<(Box<dyn Resource>, Usage)>,
    /// Unless it cannot be changed.
    mutability: Option<Mutability>,
    /// For each step that is a launch, its handle and what the driver has for it. The handle is null unless it can be changed.
    launches: Vec<Option<(cl_mutable_command_khr, Dispatch)>>,
}

// SAFETY: the handle belongs to no thread.
unsafe impl Send for Native {}
// SAFETY: through `&` it is only queried, and enqueued under the scheduler's lock.
unsafe impl Sync for Native {}

impl Native {
    pub(super) fn record(
        queue: &Queue,
        steps: &[KeptCommand],
        mutability: Option<Mutability>,
    ) -> Res<Self> {
        let state = queue.state();
        // Only an in-order queue keeps replays apart, and a timeline wants to see each command.
        if !state.in_order
            || state.observer.is_some()
            || steps.iter().all(|step| step.touches().next().is_none())
        {
            return Err(fault!(Unsupported, "the host replays this command buffer"));
        }
        state
            .support()
            .require_extension("a driver's command buffer", EXTENSION)?;
        let revision = state.device.revision_of(EXTENSION)?;
        let Some(revision) = revision.filter(|revision| REVISIONS.contains(revision)) else {
            return Err(fault!(
                Unsupported,
                "the driver's revision of {EXTENSION} may have other signatures"
            ));
        };
        if state.device.quirks().replayed_fill_leaks
            && !steps
                .iter()
                .all(|step| step.op.is_launch() || step.role.is_fence())
        {
            return Err(fault!(
                Unsupported,
                "this driver records only launches well"
            ));
        }
        let functions = state.device.functions()?;
        let mut flags = mutability.map_or(0, |_| CL_COMMAND_BUFFER_MUTABLE_KHR);
        if revision < QUEUES_UP {
            flags |= CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
        }
        let properties = [CL_COMMAND_BUFFER_FLAGS_KHR as _, flags, 0];
        let properties = if flags == 0 {
            ptr::null()
        } else {
            properties.as_ptr()
        };
        // SAFETY: the queue is live, the driver has these signatures, and the list is null or ends in 0.
        let raw = unsafe {
            pointer!(functions => clCreateCommandBufferKHR(1, &state.raw(), properties))?
        };
        let mut native = Self {
            raw,
            queue: queue.clone(),
            memory: memory_of(steps),
            mutability,
            launches: Vec::new(),
        };
        let mut previous = None::<cl_sync_point_khr>;
        for step in steps {
            let mut scheduler = state.context.scheduler()?;
            step.touches()
                .for_each(|touch| touch.prepare(&mut scheduler));
            let (mut point, mut handle) = (0, ptr::null_mut());
            let on = RecordArgs {
                state,
                functions,
                buffer: raw,
                count: previous.is_some().into(),
                waits: list(previous.as_slice()),
                point: &mut point,
                handle: if mutability.is_some() && step.op.is_launch() {
                    &raw mut handle
                } else {
                    ptr::null_mut()
                },
            };
            // SAFETY: `on` is valid, the step holds its memory, and that is prepared under the lock.
            let dispatch = unsafe { step.op.record(&on)? };
            native
                .launches
                .push(dispatch.map(|dispatch| (handle, dispatch)));
            previous = Some(point);
        }
        // SAFETY: the command buffer is live, and no other thread has it.
        unsafe { call!(functions => clFinalizeCommandBufferKHR(raw))? };
        Ok(native)
    }

    pub(super) fn record_mutable(queue: &Queue, steps: &[KeptCommand]) -> Option<Self> {
        Self::record(queue, steps, Some(Mutability::of(&queue.state().device)?)).ok()
    }

    pub(super) fn is_mutable(&self) -> bool {
        self.mutability.is_some()
    }

    /// Makes it run `steps`, which have changed at `positions`. Gives what only the old ones needed. The error is
    /// `Unsupported` if it can never make such a change.
    pub(super) fn update(
        &mut self,
        steps: &[KeptCommand],
        positions: impl Iterator<Item = usize>,
    ) -> Res<Vec<Keep>> {
        let (state, refused) = (self.queue.state(), || {
            fault!(Unsupported, "the driver cannot change this launch")
        });
        let (mutability, mut changes) = (self.mutability.ok_or_else(refused)?, Vec::new());
        let mut scheduler = state.context.scheduler()?;
        for position in positions {
            let (step, (handle, before)) = (
                &steps[position],
                self.launches[position].as_ref().ok_or_else(refused)?,
            );
            step.touches()
                .for_each(|touch| touch.prepare(&mut scheduler));
            let change = (step.op.dispatch())
                .and_then(|after| Change::new(mutability, *handle, before, after));
            changes.push((position, change.ok_or_else(refused)?));
        }
        // SAFETY: the handles are of this command buffer, `steps` and the changes hold the arguments, and the lock keeps replays out.
        unsafe {
            Change::apply(
                state.device.functions()?,
                self.raw,
                changes.iter().map(|change| &change.1),
            )?
        };
        drop(scheduler);
        self.memory = memory_of(steps);
        let old = changes.into_iter().filter_map(|(position, change)| {
            self.launches[position].replace((change.handle, change.after))
        });
        Ok(old.flat_map(|(_, dispatch)| dispatch.kept).collect())
    }

    /// Takes what keeps the arguments of its launches live, beside the steps.
    pub(super) fn take_arguments(&mut self) -> impl Send + use<> {
        let launches = take(&mut self.launches).into_iter().flatten();
        let kept = Vec::from_iter(launches.flat_map(|(_, dispatch)| dispatch.kept));
        (kept, take(&mut self.memory))
    }
}

/// Each range that `steps` use, once. To the driver a replay is one command on their whole allocations.
fn memory_of(steps: &[KeptCommand]) -> Vec<(Box<dyn Resource>, Usage)> {
    let mut merged = BTreeMap::new();
    for Touch { memory, usage } in steps.iter().flat_map(KeptCommand::touches) {
        let first = || {
            (
                memory.keep(),
                Usage {
                    isolated: false,
                    ..usage.clone()
                },
            )
        };
        let key = (memory.tracking().id, usage.bytes.start, usage.bytes.end);
        let (_, all) = merged.entry(key).or_insert_with(first);
        all.write |= usage.write;
    }
    merged.into_values().collect()
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Ok(functions) = self.queue.state().device.functions() {
            // SAFETY: `self` owns this reference. The driver keeps the object until its replays end.
            let _ = unsafe { call!(functions => clReleaseCommandBufferKHR(self.raw)) };
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_registry_has_one_of_the_accepted_revisions() {
        let (major, minor, patch) = cl_sys::extension_revision(super::EXTENSION).unwrap();
        assert!(super::REVISIONS.contains(&crate::Version::new(major, minor, patch)));
    }
}
