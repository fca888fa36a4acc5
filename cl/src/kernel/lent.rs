//! Handles that kernels use and a driver may not keep: samplers, device queues and images over buffers.

use std::sync::Arc;

use super::arg::{Class, Object};
use crate::context::Context;
use crate::event::RawEvent;
use crate::ffi::{Handle, Owned};
use crate::order::Keep;
use crate::sync::unique;
use crate::worker;

/// Releases a handle only after the commands that its context has been given so far.
///
/// A driver is meant to keep such an object until they end, but setting an argument takes no
/// reference, and nothing shows whether a launch does. PoCL keeps only an image's buffer.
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

/// An owner of `raw` that releases it only after the commands that may use it.
pub(crate) fn lend<H: Handle + 'static>(raw: Owned<H>, context: &Context) -> Keep {
    Arc::new(Lent {
        raw: Some(raw),
        context: context.clone(),
    })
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
            owner: Some(lend(raw, context)),
            context: context.clone(),
        }
    }
}
