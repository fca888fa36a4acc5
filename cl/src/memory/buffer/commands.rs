//! Reading, writing, copying and migrating consecutive elements.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use bytemuck::Pod;

use super::{BufferSlice, fill_bytes, fresh_vec, staging};
use crate::base::error::{Res, Result, fault};
use crate::flags::MemMigrationFlags;
use crate::memory::Window;
use crate::runtime::Queue;
use crate::sched::{Call, EnqueueArgs, Op, RecordArgs, Role, fence};

impl<T: Pod> BufferSlice<T> {
    /// Copies the elements into `into`, which has the same length, and waits for that.
    #[doc(alias = "clEnqueueReadBuffer")]
    #[track_caller]
    pub fn read(&self, queue: &Queue, into: &mut [T]) -> Result<()> {
        require_len("the slice", into.len(), self.len())?;
        // SAFETY: the slice has the window's size, and any bytes are a `T`.
        Ok(unsafe { read_bytes(queue, self.window(), into.as_mut_ptr().cast()) }?)
    }

    /// The elements, once the commands that write them have run.
    #[track_caller]
    pub fn to_vec(&self, queue: &Queue) -> Result<Vec<T>> {
        let fill = |room: &mut [MaybeUninit<T>]| {
            // SAFETY: `room` has the window's size.
            unsafe { read_bytes(queue, self.window(), room.as_mut_ptr().cast()) }
        };
        // SAFETY: a read that succeeds has written every byte, and any bytes are a `T`.
        Ok(unsafe { fresh_vec(queue, self.len(), fill)? })
    }

    /// Copies `data`, which has the same length, into the elements, and waits until `data` is free.
    #[doc(alias = "clEnqueueWriteBuffer")]
    #[track_caller]
    pub fn write(&mut self, queue: &Queue, data: &[T]) -> Result<()> {
        require_len("the slice", data.len(), self.len())?;
        Ok(write_bytes(
            queue,
            self.window(),
            bytemuck::cast_slice(data),
            Role::Host,
        )?)
    }

    /// Sets every element to `value`. Does not wait.
    #[doc(
        alias = "clEnqueueFillBuffer",
        alias = "clEnqueueSVMMemFill",
        alias = "clEnqueueMemFillINTEL"
    )]
    #[track_caller]
    pub fn fill(&mut self, queue: &Queue, value: T) -> Result<()> {
        Ok(fill_bytes(
            queue,
            self.window(),
            bytemuck::bytes_of(&value),
            Role::Device,
        )?)
    }

    /// Copies `source`, which has the same length, on the device. Does not wait.
    ///
    /// Both are buffers, both SVM or both USM.
    #[doc(
        alias = "clEnqueueCopyBuffer",
        alias = "clEnqueueSVMMemcpy",
        alias = "clEnqueueMemcpyINTEL"
    )]
    #[track_caller]
    pub fn copy_from(&mut self, queue: &Queue, source: &Self) -> Result<()> {
        require_len("the source", source.len(), self.len())?;
        Ok(copy_bytes(queue, source.window(), self.window())?)
    }

    /// Moves the memory to the queue's device ahead of its use. Does not wait.
    ///
    /// This is only a hint, and does nothing where OpenCL is too old for it, on NVIDIA, or for USM that is not shared.
    #[doc(
        alias = "clEnqueueMigrateMemObjects",
        alias = "clEnqueueSVMMigrateMem",
        alias = "clEnqueueMigrateMemINTEL"
    )]
    #[track_caller]
    pub fn migrate(&mut self, queue: &Queue) -> Result<()> {
        Ok(migrate(queue, self.window(), MemMigrationFlags::empty())?)
    }

    /// As [`Self::migrate`], but to the host.
    #[track_caller]
    pub fn migrate_to_host(&mut self, queue: &Queue) -> Result<()> {
        Ok(migrate(queue, self.window(), MemMigrationFlags::HOST)?)
    }
}

#[inline]
pub(super) fn require_len(what: &str, given: usize, len: usize) -> Res<()> {
    if given == len {
        return Ok(());
    }
    Err(fault!(
        InvalidInput,
        "{what} has {given} elements, the buffer has {len}"
    ))
}

/// The command that copies `window` to `host`.
///
/// # Safety
/// `host` is writable for the window's size until the command has ended.
#[inline]
pub(super) unsafe fn read_op(window: &Window, host: *mut c_void) -> impl Op + use<> {
    let (address, size) = (window.address(), window.size());
    // SAFETY: the range lies in the memory that is submitted with it, and the caller vouches for `host`.
    unsafe {
        Call::new("read", move |at: &EnqueueArgs<'_>| {
            address.read(at, host, size)
        })
    }
}

/// The command that copies `host` to `window`.
///
/// # Safety
/// `host` is readable for the window's size, and unchanged, until the command has ended.
#[inline]
pub(super) unsafe fn write_op(
    window: &Window,
    host: *const c_void,
) -> Call<impl Fn(&EnqueueArgs<'_>) -> Res<()> + Clone + use<>> {
    let (address, size) = (window.address(), window.size());
    // SAFETY: the range lies in the memory that is submitted with it, and the caller vouches for `host`.
    unsafe {
        Call::new("write", move |at: &EnqueueArgs<'_>| {
            address.write(at, host, size)
        })
    }
}

/// # Safety
/// `host` is writable for the window's size.
unsafe fn read_bytes(queue: &Queue, window: &Window, host: *mut u8) -> Res<()> {
    window.memory.require_host_access(false)?;
    // Before OpenCL 2.1 an empty transfer is an error.
    if window.size() == 0 {
        return Ok(());
    }
    if window.address().would_mistake(host) {
        // SAFETY: `room` and `host` have the window's size, and a read that succeeds fills `room`.
        unsafe {
            let fill =
                |room: &mut [MaybeUninit<u8>]| read_bytes(queue, window, room.as_mut_ptr().cast());
            let copy = fresh_vec(queue, window.size(), fill)?;
            host.copy_from_nonoverlapping(copy.as_ptr(), copy.len());
        }
        return Ok(());
    }
    // SAFETY: the caller vouches for `host`, and both ways end their use of it before they return.
    unsafe {
        if let Some(suspects) = staging::read(queue, window, host) {
            return queue.after_blocking(Role::Host, &suspects);
        }
        queue.run(
            &read_op(window, host.cast()),
            window.touch(false),
            Role::Host,
        )
    }
}

/// Writes `bytes`, which has the window's size.
pub(crate) fn write_bytes(queue: &Queue, window: &Window, bytes: &[u8], role: Role) -> Res<()> {
    assert_eq!(bytes.len(), window.size());
    if bytes.is_empty() {
        return Ok(());
    }
    window.memory.require_host_access(true)?;
    if window.address().would_mistake(bytes.as_ptr()) {
        let fill = |room: &mut [MaybeUninit<u8>]| {
            room.iter_mut()
                .zip(bytes)
                .for_each(|(to, from)| *to = MaybeUninit::new(*from));
            Ok(())
        };
        // SAFETY: `fill` writes all of its argument, which is as long as `bytes`.
        let copy = unsafe { fresh_vec(queue, bytes.len(), fill)? };
        return write_bytes(queue, window, &copy, role);
    }
    if let Some(suspects) = staging::write(queue, window, bytes, role) {
        return queue.after_blocking(role, &suspects);
    }
    // SAFETY: `bytes` is borrowed until `run` returns, which is after its use has ended.
    queue.run(
        &unsafe { write_op(window, bytes.as_ptr().cast()) },
        window.touch(true),
        role,
    )
}

/// Copies between windows of one size that do not overlap.
fn copy_bytes(queue: &Queue, from: &Window, to: &Window) -> Res<()> {
    let size = to.size();
    assert_eq!(from.size(), size);
    if size == 0 {
        return Ok(());
    }
    to.address().require_copy_from(from.address())?;
    // SAFETY: both ranges lie in the memory that is submitted with the command.
    let op = unsafe { copy_op(from, to) };
    queue.submit(&op, [from.touch(false), to.touch(true)], Role::Device)
}

/// # Safety
/// The windows have one size and one kind, do not overlap, and are submitted with the command.
pub(super) unsafe fn copy_op(from: &Window, to: &Window) -> impl Op + use<> {
    let (source, target, size) = (from.address(), to.address(), to.size());
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        Call::new("copy", move |at: &EnqueueArgs<'_>| {
            target.copy_from(at, source, size)
        })
        .recordable(move |on: &RecordArgs<'_>| target.record_copy_from(on, source, size))
    }
}

pub(crate) fn migrate(queue: &Queue, window: &Window, flags: MemMigrationFlags) -> Res<()> {
    let (address, size) = (window.address(), window.size());
    if size == 0 || !address.can_migrate(queue.state()) {
        return Ok(());
    }
    // A migration is only a hint, so a marker can take its place.
    let is_avoided = queue.state().device.quirks().migration_breaks_order;
    // SAFETY: the device has both calls, and the closure captures only numbers and an address in the
    // memory that is submitted with it.
    let op = unsafe {
        Call::new("migrate", move |at: &EnqueueArgs<'_>| match is_avoided {
            true => fence::marker(true, at.queue, at.wait_list(), at.event),
            false => address.migrate(at, flags.bits(), size),
        })
    };
    // A driver may move all of the allocation.
    let mut touch = window.touch(true);
    touch.usage.isolated = false;
    queue.submit(&op, [touch], Role::Device)
}
