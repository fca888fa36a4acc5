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
        matches!(self, Self::Native | Self::Map)
    }

    /// Whether it is refused while any part of its memory is mapped.
    pub(super) fn needs_unmapped_memory(self) -> bool {
        !matches!(self, Self::Map | Self::Upkeep)
    }

    /// Whether its caller borrows its memory, which proves that a mapping there was forgotten.
    #[inline]
    pub(crate) fn borrows_its_memory(self) -> bool {
        self != Self::Replay
    }

    /// Its role in a command buffer, if it can be part of one.
    pub(crate) fn when_recorded(self) -> Option<Self> {
        match self {
            Self::Device | Self::Replay => Some(Self::Replay),
            Self::Marker | Self::Barrier => Some(self),
            Self::Host | Self::Map | Self::Native | Self::Upkeep => None,
        }
    }
}
