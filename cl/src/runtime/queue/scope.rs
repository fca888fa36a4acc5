//! Wait lists, events and recordings, for every command alike.

use std::sync::{Arc, Mutex};

use super::Queue;
use crate::base::error::{Fault, Result, fault};
use crate::base::sync::lock;
use crate::runtime::Event;
use crate::sched::{EventState, KeptCommand};

/// What a [`Queue`] value adds to each command that goes through it.
#[derive(Clone, Default)]
pub(super) struct Scope {
    pub waits: Vec<Arc<EventState>>,
    /// One for each [`Queue::event_for`] that it is inside.
    pub events: Vec<Arc<Collector<Arc<EventState>>>>,
    pub recording: Option<Arc<Collector<KeptCommand>>>,
}

/// Collects during one call. A clone of the queue may outlive that call, so it is closed afterwards.
pub(super) struct Collector<T>(Mutex<Option<Vec<T>>>);

impl<T> Collector<T> {
    fn open() -> Arc<Self> {
        Arc::new(Self(Mutex::new(Some(Vec::new()))))
    }

    /// Gives `item` back if it is too late.
    pub(super) fn add(&self, item: T) -> Result<(), T> {
        match &mut *lock(&self.0) {
            Some(items) => items.push(item),
            None => return Err(item),
        }
        Ok(())
    }

    fn close(&self) -> Vec<T> {
        lock(&self.0).take().unwrap_or_default()
    }
}

pub(super) fn unrecordable(what: &str) -> Fault {
    fault!(InvalidInput, "{what} cannot be part of a command buffer")
}

impl Queue {
    /// This same queue, but each command given to the returned value also waits for `events`.
    ///
    /// If one of them fails, those commands do not run, and their own events fail.
    ///
    /// ```
    /// # let context = cl::Context::auto()?;
    /// # let queue = cl::Queue::new(&context)?;
    /// let mut buffer = cl::Buffer::<i32>::zeros(&queue, 2)?;
    /// let go = cl::UserEvent::new(&context)?;
    /// buffer.fill(&queue.after([go.event()]), 7)?;
    /// go.complete()?;
    /// assert_eq!(buffer.to_vec(&queue)?, [7, 7]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[must_use = "only commands given to the returned queue wait"]
    pub fn after<'a>(&self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        let events: Vec<_> = events.into_iter().map(|event| event.0.clone()).collect();
        if events.is_empty() {
            return self.clone();
        }
        self.scoped(|scope| scope.waits.extend(events))
    }

    /// The event of the commands that `commands` gives to its argument, which is this same queue.
    ///
    /// For several commands it completes after all of them and its [timing](Event::timing) spans
    /// them. For none it is a [marker](Queue::marker). A command given to `self`, and not to the
    /// argument, does not count.
    ///
    /// ```
    /// # let context = cl::Context::auto()?;
    /// let queue = cl::Queue::builder(&context).profiling(true).build()?;
    /// let mut buffer = cl::Buffer::<f32>::zeros(&queue, 1 << 20)?;
    /// let event = queue.event_for(|queue| buffer.fill(queue, 1.0))?;
    /// println!("the fill took {:?}", event.timing()?.duration());
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    pub fn event_for(&self, commands: impl FnOnce(&Self) -> Result<()>) -> Result<Event> {
        Ok(self.with_event(commands)?.1)
    }

    /// As [`event_for`](Self::event_for), with the value that `commands` gives.
    ///
    /// ```
    /// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
    /// let (ones, filled) = queue.with_event(|queue| cl::Buffer::filled(queue, 64, 1u8))?;
    /// filled.wait()?;
    /// # assert_eq!(ones.len(), 64);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[track_caller]
    pub fn with_event<T>(&self, commands: impl FnOnce(&Self) -> Result<T>) -> Result<(T, Event)> {
        let collector = Collector::open();
        let result = commands(&self.scoped(|scope| scope.events.push(Arc::clone(&collector))));
        let events = collector.close();
        let value = result?;
        let event = Event(match &events[..] {
            [] => self.mark()?,
            [event] => Arc::clone(event),
            several => {
                let marker = self
                    .scoped(|scope| scope.waits.extend_from_slice(several))
                    .mark()?;
                let _ = marker.parts.set(events);
                marker
            }
        });
        Ok((value, event))
    }

    /// The commands that `commands` gives to its argument, none of which is run.
    #[track_caller]
    pub(crate) fn record(
        &self,
        commands: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Vec<KeptCommand>> {
        if self
            .scope
            .as_ref()
            .is_some_and(|scope| !scope.waits.is_empty())
        {
            return Err(unrecordable("a wait list").into());
        }
        let collector = Collector::open();
        let recording = Some(Arc::clone(&collector));
        let result = commands(&self.unscoped().scoped(|scope| scope.recording = recording));
        let steps = collector.close();
        result.map(|()| steps)
    }

    pub(crate) fn is_recording(&self) -> bool {
        (self.scope.as_ref()).is_some_and(|scope| scope.recording.is_some())
    }

    fn scoped(&self, change: impl FnOnce(&mut Scope)) -> Self {
        let mut scope = self.scope.as_deref().cloned().unwrap_or_default();
        change(&mut scope);
        Self {
            scope: Some(Arc::new(scope)),
            ..self.unscoped()
        }
    }

    pub(crate) fn without_waits(&self) -> Self {
        match self.scope {
            Some(_) => self.scoped(|scope| scope.waits.clear()),
            None => self.clone(),
        }
    }
}
