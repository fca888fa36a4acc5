//! The sub-buffers that stand for a buffer's views in kernels.
//!
//! A view is only a range, and owns nothing in the driver. A sub-buffer is made for it as a launch is
//! enqueued, and goes into a cache of the buffer's that can be emptied before any command. All of that
//! happens under the scheduler's lock, so each command meets only the sub-buffers that its driver can
//! stand: none that overlap on NVIDIA, and none at all on PoCL 7 if it uses the buffer itself. Those two
//! also need a quiet moment for the change.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cl_sys::*;

use super::Memory;
use crate::base::error::Res;
use crate::base::intervals::Intervals;
use crate::base::sync::{lock, unique};
use crate::ffi::{Owned, ask, create};
use crate::sched::{EnqueueArgs, RawEvent, Scheduler, fence};

/// How many a buffer keeps. NVIDIA's release waits for the launches that use one, so this is also how
/// far the host can run ahead there.
const CAPACITY: usize = 1024;
/// After this many commands in a row on the buffer itself, its views count as gone. Each sub-buffer slows
/// such a command a little, and by then their launches have mostly ended.
const IDLE: usize = 8;
/// How long a driver gets to drop the references of commands that have ended.
const PATIENCE: Duration = Duration::from_millis(20);

pub(crate) struct SubBuffer {
    pub raw: Owned<cl_mem>,
    /// Its identity, which is greater for a newer one.
    pub id: usize,
}

impl SubBuffer {
    /// Whether no command has a reference, on a driver that counts those.
    fn is_unused(&self) -> bool {
        // SAFETY: `self` keeps the object live, and the answer is a `cl_uint`.
        let count = unsafe { ask!(clGetMemObjectInfo(self.raw.raw(), CL_MEM_REFERENCE_COUNT)) };
        count.is_ok_and(|count: cl_uint| count == 1)
    }
}

#[derive(Default)]
pub(super) struct SubBuffers {
    /// Shared only with a driver's command buffer.
    by_range: Intervals<Arc<SubBuffer>>,
    by_id: BTreeMap<usize, Range<usize>>,
    /// Whether one launch needed views that overlap, though the driver is bad at that.
    has_overlap: bool,
    /// How many commands have used the buffer itself since one used a view.
    idle: usize,
}

impl SubBuffers {
    fn remove(&mut self, id: usize) {
        if let Some(range) = self.by_id.remove(&id) {
            self.by_range.remove(&range);
        }
        self.has_overlap &= !self.by_id.is_empty();
    }

    fn is_unused(&self, id: usize) -> bool {
        (self.by_range.get(&self.by_id[&id])).is_some_and(|sub| sub.is_unused())
    }
}

impl Drop for SubBuffers {
    fn drop(&mut self) {
        // NVIDIA can release those that overlap in no other order.
        while let Some((&newest, _)) = self.by_id.last_key_value() {
            self.remove(newest);
        }
    }
}

impl Memory {
    /// Whether the driver has a sub-buffer of it. The answer holds while the scheduler's lock is held.
    pub(crate) fn has_sub_buffers(&self) -> bool {
        (self.sub_buffers.get()).is_some_and(|subs| !lock(subs).by_range.is_empty())
    }

    /// Notes that the driver may have the contents only on the host.
    pub(super) fn note_on_host(&self) {
        self.may_be_on_host.store(true, Relaxed);
    }

    /// Moves the whole buffer to the device ahead of the launch `at`, which gets a view of it, if the
    /// driver would otherwise move it piece by piece and mix the pieces up.
    ///
    /// # Safety
    /// `at` is valid, and the scheduler's lock is held.
    pub(crate) unsafe fn fetch_for_view(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        if !self.may_be_on_host.load(Relaxed)
            || !self.context.quirks().sub_buffers_scramble_host_data
            || !self.address(0).can_migrate(at.state)
        {
            return Ok(());
        }
        let enqueue_until = |stage, command: &dyn Fn(&EnqueueArgs<'_>) -> Res<()>| {
            let mut event = std::ptr::null_mut();
            command(&EnqueueArgs {
                event: &raw mut event,
                ..*at
            })?;
            // SAFETY: the command has given us a reference to its event.
            let event = RawEvent::new(unsafe { Owned::adopt_checked(event)? }, at.state.polled);
            if !self.context.state().user_waits.any() {
                at.state.flush()?;
                event.poll_until(stage);
            }
            Res::Ok(())
        };
        // A launch with no event is on the only queue, which keeps later ones behind the move by itself.
        let stage = if at.event.is_null() {
            CL_SUBMITTED
        } else {
            CL_COMPLETE
        };
        // SAFETY: the device has both calls, and the launch holds the memory.
        unsafe {
            // The same driver lets a migration overtake commands that it has not submitted yet.
            enqueue_until(CL_SUBMITTED, &|at| {
                fence::marker(true, at.queue, at.wait_list(), at.event)
            })?;
            enqueue_until(stage, &|at| self.address(0).migrate(at, 0, self.size))?;
        }
        self.may_be_on_host.store(false, Relaxed);
        Ok(())
    }

    /// The range of the sub-buffer for a view of `bytes`.
    fn sub_buffer_range(&self, bytes: &Range<usize>) -> Range<usize> {
        if !self.context.quirks().sub_buffers_upset_their_parent {
            return bytes.clone();
        }
        // For one that ends between two multiples PoCL adds another of its own, and never frees that.
        let end = bytes
            .end
            .next_multiple_of(self.context.sub_buffer_alignment());
        bytes.start..end.min(self.size)
    }

    /// The sub-buffer for a view of `bytes`, which starts where one may. The scheduler's lock is held,
    /// and has been since [`Self::make_room`].
    pub(super) fn sub_buffer(&self, handle: cl_mem, bytes: &Range<usize>) -> Res<Arc<SubBuffer>> {
        let range = self.sub_buffer_range(bytes);
        let mut subs = lock(self.sub_buffers.get_or_init(Default::default));
        if let Some(known) = subs.by_range.get(&range) {
            return Ok(Arc::clone(known));
        }
        let region = cl_buffer_region {
            origin: range.start,
            size: range.len(),
        };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the buffer is live, its driver has the call, and the region lies inside it.
        let raw = unsafe { create!(clCreateSubBuffer(handle, 0, kind, region))? };
        let sub = Arc::new(SubBuffer { raw, id: unique() });
        subs.has_overlap |= self.context.quirks().overlapping_sub_buffers_crash
            && subs.by_range.overlapping(&range).next().is_some();
        subs.by_range.insert(&range, Arc::clone(&sub));
        subs.by_id.insert(sub.id, range);
        Ok(sub)
    }

    /// Releases the sub-buffers that are in the way of a command on `view`, or with `None` on the buffer.
    pub(super) fn make_room(&self, view: Option<&Range<usize>>, scheduler: &mut Scheduler) {
        let quirks = self.context.quirks();
        let mut subs = lock(self.sub_buffers.get_or_init(Default::default));
        subs.idle = view.map_or(subs.idle.saturating_add(1), |_| 0);
        let are_unwanted = subs.idle > IDLE || quirks.sub_buffers_upset_their_parent;
        let all = || subs.by_id.keys().copied().collect();
        let mut in_the_way: Vec<usize> = match view.map(|bytes| self.sub_buffer_range(bytes)) {
            Some(range) if subs.by_range.get(&range).is_some() => return,
            _ if subs.has_overlap => all(),
            None if are_unwanted && !subs.by_id.is_empty() => all(),
            None => return,
            Some(range) => {
                // One launch may add several, so taking one for each would let the number creep up.
                let oldest =
                    subs.by_id
                        .keys()
                        .take(if subs.by_id.len() >= CAPACITY { 2 } else { 0 });
                let overlapping = quirks
                    .overlapping_sub_buffers_crash
                    .then(|| subs.by_range.overlapping(&range));
                let overlapping = overlapping.into_iter().flatten().map(|(_, sub)| &sub.id);
                oldest.chain(overlapping).copied().collect()
            }
        };
        self.context.state().direct_transfers.wait(scheduler);
        self.wait_until_submitted(scheduler);
        in_the_way.sort_unstable();
        in_the_way.dedup();
        if quirks.sub_buffers_upset_their_parent {
            // A command's end must not be what frees one, as that would not be under the lock.
            self.wait_until_unused(&subs, &in_the_way, scheduler);
            in_the_way.retain(|id| subs.is_unused(*id));
        }
        in_the_way.into_iter().rev().for_each(|id| subs.remove(id));
    }

    /// For `Drop`, which is about to release the sub-buffers.
    pub(super) fn await_last_release(&self) {
        if self.context.quirks().sub_buffer_changes_race_submission
            && self.has_sub_buffers()
            && let Ok(mut scheduler) = self.context.state().scheduler()
        {
            self.wait_until_submitted(&mut scheduler);
        }
    }

    /// Waits until the driver has passed all commands on this memory on to the device, if it needs that
    /// for a change of sub-buffers.
    fn wait_until_submitted(&self, scheduler: &mut Scheduler) {
        if !self.context.quirks().sub_buffer_changes_race_submission
            || self.context.state().user_waits.any()
        {
            return;
        }
        let last_uses = scheduler.last_uses(&lock(&self.tracking.history));
        for event in last_uses.unwrap_or_default() {
            event.poll_until(CL_SUBMITTED);
        }
    }

    /// Does not wait if that might never end. A sub-buffer that stays costs time, but does no harm.
    fn wait_until_unused(&self, subs: &SubBuffers, ids: &[usize], scheduler: &mut Scheduler) {
        if self.context.state().user_waits.any() || ids.iter().all(|id| subs.is_unused(*id)) {
            return;
        }
        let last_uses = scheduler.last_uses(&lock(&self.tracking.history));
        for event in last_uses.unwrap_or_default() {
            // A command that failed has ended too.
            let _ = event.wait(|| ());
        }
        let deadline = Instant::now() + PATIENCE;
        for id in ids {
            while !subs.is_unused(*id) && Instant::now() < deadline {
                std::thread::yield_now();
            }
        }
    }
}
