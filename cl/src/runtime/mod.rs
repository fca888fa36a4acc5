//! Contexts, queues and events as the user sees them, and the timeline.

mod context;
mod event;
mod partition;
mod queue;
mod timeline;

pub(crate) use self::context::StagingLimit;
pub use self::context::{Context, ContextBuilder};
pub use self::event::{Event, Timing, UserEvent};
pub use self::partition::Partition;
pub use self::queue::{Priority, Queue, QueueBuilder};
pub use self::timeline::Timeline;
