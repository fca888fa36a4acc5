//! What kind of command something is, and all that follows from that.

/// What a command is to the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Works on the device alone.
    Device,
    /// Reads or writes host memory.
    Host,
    /// Maps memory for the host.
    Map,
    /// Runs a closure of the user's on one of the driver's threads.
    Native,
    /// Does nothing but end after other commands.
    Marker,
    /// As `Marker`, and later commands of its queue wait for it.
    Barrier,
    /// Initialises or unmaps memory. It must happen, whatever the user has asked of the queue.
    Upkeep,
    /// Comes from a command buffer.
    Replay,
    /// Takes memory from another API or gives it back, or signals a semaphore.
    #[cfg_attr(not(feature = "sharing"), allow(dead_code))]
    Handover,
    /// Waits for a semaphore that another API may never signal.
    #[cfg_attr(not(feature = "sharing"), allow(dead_code))]
    OpenWait,
}

impl Role {
    /// Whether the user asked for it. Then it takes the queue's wait list and recording, may be held,
    /// and reports earlier failures if it blocks. Upkeep goes ahead of held commands, as none of them
    /// can use its memory.
    #[inline]
    pub(crate) fn is_the_users(self) -> bool {
        self != Self::Upkeep
    }

    /// Whether it only orders other commands. With no wait list it follows all before it on its queue.
    pub(crate) fn is_fence(self) -> bool {
        matches!(self, Self::Marker | Self::Barrier)
    }

    pub(super) fn blocks_its_queue(self) -> bool {
        self == Self::Barrier
    }

    /// Whether another thread's direct transfer must not be enqueued behind it: that could then wait
    /// for user code, or use memory that is mapped.
    pub(super) fn excludes_direct_transfers(self) -> bool {
        matches!(self, Self::Native | Self::Map | Self::OpenWait)
    }

    /// Whether it is an exception to the rule that all that a driver holds ends by itself.
    pub(super) fn may_never_end(self) -> bool {
        self == Self::OpenWait
    }

    /// Whether it is refused while another API has its memory.
    pub(super) fn needs_acquired_memory(self) -> bool {
        !matches!(self, Self::Handover | Self::Upkeep)
    }

    /// Whether it is refused while any part of its memory is mapped.
    pub(super) fn needs_unmapped_memory(self) -> bool {
        !matches!(self, Self::Map | Self::Upkeep)
    }

    /// Whether its caller borrows its memory, which proves that a mapping there was forgotten.
    #[inline]
    pub(crate) fn borrows_its_memory(self) -> bool {
        !matches!(self, Self::Replay | Self::Handover)
    }

    /// Its role in a command buffer, or what keeps it from being part of one.
    pub(crate) fn when_recorded(self) -> Result<Self, &'static str> {
        match self {
            Self::Device | Self::Replay => Ok(Self::Replay),
            Self::Marker | Self::Barrier => Ok(self),
            Self::Host | Self::Map | Self::Native | Self::Upkeep => {
                Err("a transfer between host and device")
            }
            Self::Handover | Self::OpenWait => Err("a semaphore or the acquiring of shared memory"),
        }
    }
}
