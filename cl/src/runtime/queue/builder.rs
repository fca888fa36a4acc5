//! Creating a queue.

use cl_sys::*;

use super::Queue;
use crate::base::error::{Res, Result, fault};
use crate::device::Device;
use crate::ffi::Owned;
use crate::flags::CommandQueueProperties;
use crate::runtime::{Context, timeline};
use crate::sched::create_queue;

/// How a queue's commands rank against those of other queues on the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "cl_queue_priority_khr")]
pub enum Priority {
    /// They give way.
    Low,
    /// The usual rank.
    Medium,
    /// They go first.
    High,
}

/// The options of a new [`Queue`].
#[derive(Clone, Debug)]
#[must_use]
pub struct QueueBuilder {
    context: Context,
    device: Device,
    flags: CommandQueueProperties,
    priority: Option<Priority>,
    name: Option<String>,
}

impl QueueBuilder {
    pub(super) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            device: context.members()[0].clone(),
            flags: CommandQueueProperties::empty(),
            priority: None,
            name: None,
        }
    }

    /// Uses this device of the context instead of the first.
    pub fn device(mut self, device: &Device) -> Self {
        self.device = device.clone();
        self
    }

    /// Lets commands that do not touch the same memory run in any order. An error if the device
    /// cannot.
    pub fn out_of_order(mut self, enabled: bool) -> Self {
        self.flags.set(
            CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE,
            enabled,
        );
        self
    }

    /// Makes the device time each command, for [`Event::timing`](crate::Event::timing).
    pub fn profiling(mut self, enabled: bool) -> Self {
        self.flags
            .set(CommandQueueProperties::PROFILING_ENABLE, enabled);
        self
    }

    /// Hints at the queue's priority. A device without `cl_khr_priority_hints` ignores it.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.priority = Some(priority);
        self
    }

    /// Names the queue in a [`Timeline`](crate::Timeline).
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Creates the queue.
    #[doc(
        alias = "clCreateCommandQueueWithProperties",
        alias = "clCreateCommandQueue"
    )]
    #[track_caller]
    pub fn build(mut self) -> Result<Queue> {
        self.context.require_member(&self.device)?;
        let unordered = CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        if self.flags.contains(unordered)
            && !self.device.queue_on_host_properties()?.contains(unordered)
        {
            let name = &self.device.facts().name;
            return Err(fault!(Unsupported, "device `{name}` has no out-of-order queues").into());
        }
        let observer = timeline::observer(self.name.take(), &self.device)?;
        if observer.is_some() {
            self.flags |= CommandQueueProperties::PROFILING_ENABLE;
        }
        Ok(Queue::wrap(
            self.create()?,
            &self.context,
            self.device,
            self.flags,
            observer,
        )?)
    }

    fn create(&self) -> Res<Owned<cl_command_queue>> {
        let priority = self.priority.map(|priority| match priority {
            Priority::Low => CL_QUEUE_PRIORITY_LOW_KHR,
            Priority::Medium => CL_QUEUE_PRIORITY_MED_KHR,
            Priority::High => CL_QUEUE_PRIORITY_HIGH_KHR,
        });
        create_queue(
            self.context.state(),
            &self.device,
            self.flags.bits(),
            priority,
        )
    }
}
