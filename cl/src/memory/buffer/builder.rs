//! Creating a buffer.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex};
use std::{fmt, ptr};

use bytemuck::Pod;
use cl_sys::*;

use super::{Allocation, Buffer, BufferPool, UninitBuffer, fill_bytes, staging, write_bytes};
use crate::base::error::{ErrorKind, Rejected, Res, Result, fault};
use crate::base::sync::lock;
use crate::ffi::create;
use crate::flags::MemFlags;
use crate::memory::{ADDRESS_EXTENSION, Memory, Window, allocation_size};
use crate::runtime::{Context, Queue};
use crate::sched::Role;
use crate::types::version::Version;

/// The options of a new [`Buffer`]. It ends in the constructors that `Buffer` has.
///
/// ```
/// # let queue = cl::Queue::new(&cl::Context::auto()?)?;
/// use cl::{Buffer, flags::MemFlags};
/// let table = Buffer::builder().flags(MemFlags::READ_ONLY).from_slice(&queue, &[1u32, 2, 3])?;
/// assert_eq!(table.flags()? & MemFlags::READ_ONLY, MemFlags::READ_ONLY);
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct BufferBuilder<T> {
    options: Options,
    element: PhantomData<fn() -> T>,
}

#[derive(Clone, Debug)]
pub(super) struct Options {
    pub flags: MemFlags,
    properties: Vec<cl_mem_properties>,
    has_address: bool,
    pool: Option<BufferPool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            flags: MemFlags::READ_WRITE,
            properties: Vec::new(),
            has_address: false,
            pool: None,
        }
    }
}

impl<T> Default for BufferBuilder<T> {
    fn default() -> Self {
        Self {
            options: Options::default(),
            element: PhantomData,
        }
    }
}

// The constructors keep the names that they have on `Buffer`.
#[allow(clippy::wrong_self_convention)]
impl<T: Pod> BufferBuilder<T> {
    /// What kernels may do (`READ_ONLY`, `WRITE_ONLY`), what the host may do (`HOST_READ_ONLY`, ...),
    /// and `ALLOC_HOST_PTR`. The flags that take a host pointer are set by the constructors.
    pub fn flags(mut self, flags: MemFlags) -> Self {
        self.options.flags = flags;
        self
    }

    /// Adds a property, as extensions define them. Needs OpenCL 3.0.
    ///
    /// # Safety
    /// `values` is what the specification of `key` demands, with the end mark if it is a list. Memory
    /// that it imports is not used elsewhere while this crate uses it.
    #[doc(alias = "clCreateBufferWithProperties")]
    pub unsafe fn property(mut self, key: cl_mem_properties, values: &[cl_mem_properties]) -> Self {
        self.options.properties.push(key);
        self.options.properties.extend(values);
        self
    }

    /// Gives it a fixed [address](Buffer::address_of) on each device, so that kernels can reach it through pointers, as
    /// [`Indirect`](crate::Indirect) memory. Needs `cl_ext_buffer_device_address`.
    #[doc(alias = "CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT")]
    pub fn device_address(mut self, enabled: bool) -> Self {
        self.options.has_address = enabled;
        self
    }

    /// Takes the memory from `pool`, and gives it back on drop.
    pub fn pool(mut self, pool: &BufferPool) -> Self {
        self.options.pool = Some(pool.clone());
        self
    }

    /// See [`Buffer::from_slice`].
    #[track_caller]
    pub fn from_slice(&self, queue: &Queue, data: &[T]) -> Result<Buffer<T>> {
        allocation_size::<T>(queue.owner(), data.len())?;
        Ok(Buffer::wrap(
            self.options.copy_of(queue, bytemuck::cast_slice(data))?,
        ))
    }

    /// See [`Buffer::from_iter`].
    #[track_caller]
    pub fn from_iter(
        &self,
        queue: &Queue,
        items: impl IntoIterator<Item = T>,
    ) -> Result<Buffer<T>> {
        let mut items = items.into_iter();
        let mut data = Vec::new();
        // `collect` would abort on an iterator that is too long, or never return.
        while let Some(item) = items.next() {
            if data.len() == data.capacity() || size_of::<T>() == 0 {
                let more = items.size_hint().0.saturating_add(1);
                allocation_size::<T>(queue.owner(), data.len().saturating_add(more))?;
                data.try_reserve(more)
                    .map_err(|error| fault!(OutOfMemory, "{error}"))?;
            }
            data.push(item);
        }
        self.from_slice(queue, &data)
    }

    /// See [`Buffer::zeros`].
    #[track_caller]
    pub fn zeros(&self, queue: &Queue, len: usize) -> Result<Buffer<T>> {
        self.repeating(queue, len, &[0])
    }

    /// See [`Buffer::filled`].
    #[track_caller]
    pub fn filled(&self, queue: &Queue, len: usize, value: T) -> Result<Buffer<T>> {
        self.repeating(queue, len, bytemuck::bytes_of(&value))
    }

    #[track_caller]
    fn repeating(&self, queue: &Queue, len: usize, pattern: &[u8]) -> Result<Buffer<T>> {
        let size = allocation_size::<T>(queue.owner(), len)?;
        let fill = |window: &Window| fill_bytes(queue, window, pattern, Role::Upkeep);
        Ok(Buffer::wrap(self.options.allocate(
            queue.owner(),
            size,
            &fill,
        )?))
    }

    /// See [`Buffer::uninit`].
    #[track_caller]
    pub fn uninit(&self, queue: &Queue, len: usize) -> Result<UninitBuffer<T>> {
        let size = allocation_size::<T>(queue.owner(), len)?;
        Ok(UninitBuffer(Buffer::wrap(self.options.allocate(
            queue.owner(),
            size,
            &|_| Ok(()),
        )?)))
    }

    /// A buffer that lives in `data`'s memory, and owns it until the driver is done with it.
    ///
    /// A device that shares the host's memory then needs no copy, if the vector's alignment suits its
    /// driver; [map](crate::BufferSlice::map) the buffer to see the elements. Kernels may access it
    /// through types that are aligned no more strictly than the vector is. Needs OpenCL 1.1.
    #[doc(alias = "CL_MEM_USE_HOST_PTR")]
    #[track_caller]
    pub fn in_place(&self, queue: &Queue, mut data: Vec<T>) -> Result<Buffer<T>, Rejected<Vec<T>>> {
        let context = queue.owner();
        let created = allocation_size::<T>(context, data.len()).and_then(|size| {
            context
                .support()
                .require("clSetMemObjectDestructorCallback", Version::V1_1)?;
            if self.options.pool.is_some() {
                return Err(fault!(
                    InvalidInput,
                    "a buffer in a vector's memory cannot come from a pool"
                ));
            }
            let host = (size > 0).then_some((MemFlags::USE_HOST_PTR, data.as_mut_ptr().cast()));
            // SAFETY: the vector has `size` bytes, and is kept until the driver has freed the object.
            unsafe { self.options.create(context, size, size, host) }
        });
        let memory = match created {
            Ok(memory) => memory,
            Err(fault) => return Err(Rejected::new(fault, data)),
        };
        let keeper = Arc::new(Mutex::new(ManuallyDrop::new(data)));
        let take = |keeper: &Mutex<ManuallyDrop<Vec<T>>>| std::mem::take(&mut **lock(keeper));
        let theirs = SendPod(Arc::clone(&keeper));
        match memory.on_destroy(Box::new(move || drop(take(&{ theirs }.0)))) {
            Ok(()) => Ok(Buffer::wrap(Allocation::new(memory))),
            Err(fault) => {
                // No command has used the object, so releasing it ends the driver's claim.
                drop(memory);
                Err(Rejected::new(fault, take(&keeper)))
            }
        }
    }
}

/// `Pod` does not imply `Send`, though plain bytes can be freed anywhere.
struct SendPod<T: Pod>(Arc<Mutex<ManuallyDrop<Vec<T>>>>);

// SAFETY: the other thread only frees the vector, and a `Pod` type has no destructor.
unsafe impl<T: Pod> Send for SendPod<T> {}

impl Options {
    /// Memory of `size` bytes that `initialise` has succeeded on.
    fn allocate(
        &self,
        context: &Context,
        size: usize,
        initialise: &dyn Fn(&Window) -> Res<()>,
    ) -> Res<Allocation> {
        let attempt = || {
            let allocation = match &self.pool {
                Some(_) if !self.properties.is_empty() || self.has_address => {
                    return Err(fault!(
                        InvalidInput,
                        "a buffer with properties cannot come from a pool, nor can one with an address"
                    ));
                }
                Some(pool) => pool.allocate(context, self, size)?,
                None => Allocation::new(self.create_empty(context, size, size)?),
            };
            initialise(&allocation.window).map(|()| allocation)
        };
        // Some drivers allocate only at the first use, so that is part of the attempt.
        match (attempt(), &self.pool) {
            (Err(fault), Some(pool)) if fault.kind() == ErrorKind::OutOfMemory => {
                pool.clear();
                attempt()
            }
            (result, _) => result,
        }
    }

    pub(super) fn copy_of(&self, queue: &Queue, bytes: &[u8]) -> Res<Allocation> {
        let (context, size) = (queue.owner(), bytes.len());
        let host_writes = !self
            .flags
            .intersects(MemFlags::HOST_READ_ONLY | MemFlags::HOST_NO_ACCESS);
        if size == 0 || (host_writes && (self.pool.is_some() || staging::choose(queue, size))) {
            return self.allocate(context, size, &|window| {
                write_bytes(queue, window, bytes, Role::Upkeep)
            });
        }
        let host = Some((MemFlags::COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast()));
        // SAFETY: the driver only reads `size` bytes, and does so before it returns.
        let memory = unsafe { self.create(context, size, size, host)? };
        Ok(Allocation::new(memory))
    }

    pub(super) fn create_empty(
        &self,
        context: &Context,
        size: usize,
        capacity: usize,
    ) -> Res<Arc<Memory>> {
        // SAFETY: there is no host pointer.
        unsafe { self.create(context, size, capacity, None) }
    }

    /// # Safety
    /// `host` is `None`, or a flag with a pointer to `capacity` bytes, valid as the flag demands.
    unsafe fn create(
        &self,
        context: &Context,
        size: usize,
        capacity: usize,
        host: Option<(MemFlags, *mut c_void)>,
    ) -> Res<Arc<Memory>> {
        check_flags(context, self.flags)?;
        let (how, host) = host.unwrap_or((MemFlags::empty(), ptr::null_mut()));
        // Drivers refuse a size of 0, and an empty buffer still needs a handle.
        let (raw, flags, capacity) = (context.as_raw(), (self.flags | how).bits(), capacity.max(1));
        let mut properties = self.properties.clone();
        if self.has_address {
            context
                .support()
                .require_extension("a buffer with an address", ADDRESS_EXTENSION)?;
            properties.extend([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, CL_TRUE.into()]);
        }
        let object = if properties.is_empty() {
            // SAFETY: the context is live, and the caller vouches for `host`.
            unsafe { create!(clCreateBuffer(raw, flags, capacity, host))? }
        } else {
            context
                .support()
                .require("clCreateBufferWithProperties", Version::V3_0)?;
            properties.push(0);
            // SAFETY: as above; the list ends in 0, and its values were vouched for.
            unsafe {
                create!(clCreateBufferWithProperties(
                    raw,
                    properties.as_ptr(),
                    flags,
                    capacity,
                    host
                ))?
            }
        };
        let memory = Memory::object(context, object, size, self.flags);
        if !host.is_null() {
            memory.note_on_host();
        }
        Ok(memory)
    }
}

/// Refuses flags that contradict each other, or could make a driver use a pointer that it was not given.
pub(crate) fn check_flags(context: &Context, flags: MemFlags) -> Res<()> {
    let kernel = MemFlags::READ_WRITE | MemFlags::READ_ONLY | MemFlags::WRITE_ONLY;
    let host = MemFlags::HOST_READ_ONLY | MemFlags::HOST_WRITE_ONLY | MemFlags::HOST_NO_ACCESS;
    let other = flags - kernel - host - MemFlags::ALLOC_HOST_PTR;
    if !other.is_empty() {
        return Err(fault!(
            InvalidInput,
            "{other:?} cannot be chosen here: only the access flags and ALLOC_HOST_PTR can"
        ));
    }
    if let Some(clash) = [flags & kernel, flags & host]
        .into_iter()
        .find(|set| set.bits().count_ones() > 1)
    {
        return Err(fault!(
            InvalidInput,
            "the flags {clash:?} exclude each other"
        ));
    }
    if flags.intersects(host) {
        context
            .support()
            .require("a host access flag", Version::V1_2)?;
    }
    Ok(())
}

impl<T> fmt::Debug for BufferBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options {
            flags,
            properties,
            has_address,
            pool,
        } = &self.options;
        f.debug_struct("BufferBuilder")
            .field("flags", flags)
            .field("properties", properties)
            .field("device_address", has_address)
            .field("pool", pool)
            .finish()
    }
}
