//! What SVM, USM and buffers with an address have in common.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;

use bytemuck::Pod;

use super::buffer::BufferSlice;
use crate::base::error::{Res, fault};
use crate::base::sync::lock;

/// The alignment of the largest OpenCL C type.
const ALIGNMENT: usize = 128;

/// The size of each [`Registered`] block, by its address.
static BLOCKS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// What to ask a driver for. It refuses a size of 0.
pub(super) fn layout(size: usize, alignment: usize) -> Res<Layout> {
    Layout::from_size_align(size.max(1), alignment.max(ALIGNMENT))
        .map_err(|error| fault!(InvalidInput, "{error}"))
}

/// Memory that a driver has allocated and the host can map. Drop it before that is freed.
pub(super) struct Registered(usize);

impl Registered {
    pub(super) fn new(start: *mut c_void, size: usize) -> Self {
        lock(&BLOCKS).insert(start.addr(), size);
        Self(start.addr())
    }
}

impl Drop for Registered {
    fn drop(&mut self) {
        lock(&BLOCKS).remove(&self.0);
    }
}

/// Whether a slice that starts at `host` is a mapping of SVM or USM, in any context.
///
/// A driver knows such an address, and takes it for memory of the queue's context that is not mapped.
pub(super) fn is_registered(host: *const u8) -> bool {
    let blocks = lock(&BLOCKS);
    let below = blocks.range(..=host.addr()).next_back();
    below.is_some_and(|(start, size)| host.addr() - start < *size)
}

impl<T: Pod> BufferSlice<T> {
    /// The bytes before element `index`.
    pub(super) fn offset_of(&self, index: usize) -> Res<usize> {
        match index < self.len() {
            true => Ok(index * size_of::<T>()),
            false => Err(fault!(
                InvalidInput,
                "there is no element {index} in {} elements",
                self.len()
            )),
        }
    }

    /// The element that starts after so many bytes.
    pub(super) fn index_at(&self, offset: usize) -> Option<usize> {
        (offset < self.window().size() && offset.is_multiple_of(size_of::<T>()))
            .then(|| offset / size_of::<T>())
    }
}
