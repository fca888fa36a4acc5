//! Images, pipes, samplers and device queues, as a kernel takes them.

use std::ffi::c_void;
use std::sync::Arc;

use super::Memory;
use crate::base::sync::unique;
use crate::ffi::{Handle, Owned};
use crate::runtime::Context;
use crate::sched::Keep;
use crate::types::names::RustType;

/// What a parameter that is neither a value nor a pointer takes.
#[derive(Clone, Copy)]
pub(crate) enum Class {
    /// With its type in OpenCL C, such as `image2d_t`.
    Image(&'static str),
    /// With the type of its packets.
    Pipe(&'static RustType),
    Sampler,
    DeviceQueue,
}

/// An image, pipe, sampler or device queue as an argument. A clone keeps it alive.
#[derive(Clone)]
pub(crate) struct Object {
    pub class: Class,
    pub handle: *mut c_void,
    /// From [`crate::base::sync::unique`].
    pub id: usize,
    /// What orders its commands, and has its access flags.
    pub memory: Option<Arc<Memory>>,
    /// What keeps `handle` live, if `memory` does not.
    pub owner: Option<Keep>,
    pub context: Context,
}

// The owner is only held, never looked into.
impl std::panic::UnwindSafe for Object {}
impl std::panic::RefUnwindSafe for Object {}

// SAFETY: `handle` is an OpenCL object, which belongs to no thread.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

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
        self.context.state().drop_after_commands(self.raw.take());
    }
}

/// An owner of `raw` that releases it only after the commands that may use it.
pub(crate) fn lend<H: Handle + 'static>(raw: Owned<H>, context: &Context) -> Keep {
    Arc::new(Lent {
        raw: Some(raw),
        context: context.clone(),
    })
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
