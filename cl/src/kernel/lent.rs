//! Handles that kernels use but that have no memory to order them by: samplers and device queues.

use std::sync::Arc;

use super::arg::{Class, Object};
use crate::context::Context;
use crate::event::RawEvent;
use crate::ffi::{Handle, Owned};
use crate::sync::unique;
use crate::worker;

/// Releases a handle only after the commands that its context has been given so far.
///
/// A driver is meant to keep such an object until they end, but setting an argument takes no
/// reference, and nothing shows whether a launch does.
struct Lent<H: Handle + 'static> {
    /// `None` only while dropping.
    raw: Option<Owned<H>>,
    context: Context,
}

impl<H: Handle + 'static> Drop for Lent<H> {
    fn drop(&mut self) {
        drop_after_commands(&self.context, self.raw.take());
    }
}

/// Drops `value` once the commands that `context` has been given so far have ended.
pub(crate) fn drop_after_commands(context: &Context, value: impl Send + 'static) {
    let context = context.clone();
    worker::outside_driver(move || {
        let pending = || context.order()?.mark_all();
        match pending().or_else(|_| pending()) {
            Ok(events) => {
                let version = context.support().version;
                RawEvent::after_all(events, version, Box::new(move || drop((value, context))));
            }
            Err(_) => std::mem::forget(value),
        }
    });
}

impl Object {
    pub(crate) fn lent<T: 'static>(class: Class, raw: Owned<*mut T>, context: &Context) -> Self
    where
        *mut T: Handle,
    {
        Self {
            class,
            handle: raw.raw().cast(),
            id: unique(),
            memory: None,
            owner: Some(Arc::new(Lent {
                raw: Some(raw),
                context: context.clone(),
            })),
            context: context.clone(),
        }
    }
}
