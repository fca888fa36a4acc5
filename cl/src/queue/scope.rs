//! Wait lists and events, for every command alike.

use std::sync::{Arc, Mutex};

use super::Queue;
use crate::command_buffer::Recording;
use crate::error::Result;
use crate::event::Event;
use crate::sync::lock;

/// What a [`Queue`] value adds to each command that goes through it.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub waits: Vec<Event>,
    pub sinks: Vec<Arc<Sink>>,
    pub recording: Option<Arc<Recording>>,
}

/// Collects the events of an [`Queue::event_for`]. A clone of the queue may outlive that call, so
/// it is closed afterwards.
pub(crate) struct Sink(Mutex<Option<Vec<Event>>>);

impl Sink {
    pub(crate) fn add(&self, event: &Event) {
        if let Some(events) = &mut *lock(&self.0) {
            events.push(event.clone());
        }
    }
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
        let events: Vec<Event> = events.into_iter().cloned().collect();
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
        let sink = Arc::new(Sink(Mutex::new(Some(Vec::new()))));
        let result = commands(&self.scoped(|scope| scope.sinks.push(Arc::clone(&sink))));
        let events = lock(&sink.0).take().unwrap_or_default();
        result?;
        Ok(match <[Event; 1]>::try_from(events) {
            Ok([event]) => event,
            Err(events) => self.after(&events).mark()?.spanning(events),
        })
    }

    pub(crate) fn scoped(&self, change: impl FnOnce(&mut Scope)) -> Self {
        let mut scope = self.scope().cloned().unwrap_or_default();
        change(&mut scope);
        Self {
            core: Arc::clone(&self.core),
            scope: Some(Arc::new(scope)),
        }
    }

    pub(crate) fn without_waits(&self) -> Self {
        match self.scope() {
            Some(_) => self.scoped(|scope| scope.waits.clear()),
            None => self.clone(),
        }
    }
}
