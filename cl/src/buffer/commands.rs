//! Reading, writing, copying and migrating consecutive elements.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use bytemuck::Pod;
use cl_sys::*;

use super::{BufferSlice, fill_bytes, fresh_vec};
use crate::error::{Res, Result, fault};
use crate::ffi::Owned;
use crate::flags::MemMigrationFlags;
use crate::memory::Window;
use crate::order::{Call, Op, Role, Slot, Tape, enqueue, record};
use crate::queue::{Queue, fence};
use crate::svm::is_svm_address;
use crate::version::Version;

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
    #[doc(alias = "clEnqueueFillBuffer", alias = "clEnqueueSVMMemFill")]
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
    /// Either both are SVM or neither is.
    #[doc(alias = "clEnqueueCopyBuffer", alias = "clEnqueueSVMMemcpy")]
    #[track_caller]
    pub fn copy_from(&mut self, queue: &Queue, source: &Self) -> Result<()> {
        require_len("the source", source.len(), self.len())?;
        Ok(copy_bytes(
            queue,
            source.window(),
            self.window(),
            Role::Device,
        )?)
    }

    /// Moves the memory to the queue's device ahead of its use. Does not wait.
    ///
    /// This is only a hint, and does nothing where OpenCL is too old for it.
    #[doc(alias = "clEnqueueMigrateMemObjects", alias = "clEnqueueSVMMigrateMem")]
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
    let (raw, svm, offset, size) = (
        window.memory.raw(),
        window.svm_pointer(),
        window.bytes.start,
        window.size(),
    );
    // SAFETY: the range lies in the memory that is submitted with it, and the caller vouches for `host`.
    unsafe {
        Call::new("read", move |at: &Slot<'_>| match svm {
            Some(from) => enqueue!(at, clEnqueueSVMMemcpy(at.blocking, host, from, size)),
            None => enqueue!(
                at,
                clEnqueueReadBuffer(raw, at.blocking, offset, size, host)
            ),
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
) -> Call<impl Fn(&Slot<'_>) -> Res<()> + Clone + use<>> {
    let (raw, svm, offset, size) = (
        window.memory.raw(),
        window.svm_pointer(),
        window.bytes.start,
        window.size(),
    );
    // SAFETY: the range lies in the memory that is submitted with it, and the caller vouches for `host`.
    unsafe {
        Call::new("write", move |at: &Slot<'_>| match svm {
            Some(to) => enqueue!(at, clEnqueueSVMMemcpy(at.blocking, to, host, size)),
            None => enqueue!(
                at,
                clEnqueueWriteBuffer(raw, at.blocking, offset, size, host)
            ),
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
    if window.is_svm() && is_svm_address(host) {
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
        if queue.owner().staging().read(queue, window, host) {
            return queue.core().take_failure();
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
    if window.is_svm() && is_svm_address(bytes.as_ptr()) {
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
    if queue.owner().staging().write(queue, window, bytes, role) {
        return if role == Role::Upkeep {
            Ok(())
        } else {
            queue.core().take_failure()
        };
    }
    // SAFETY: `bytes` is borrowed until `run` returns, which is after its use has ended.
    queue.run(
        &unsafe { write_op(window, bytes.as_ptr().cast()) },
        window.touch(true),
        role,
    )
}

/// Copies between windows of one size that do not overlap.
pub(super) fn copy_bytes(queue: &Queue, from: &Window, to: &Window, role: Role) -> Res<()> {
    let size = to.size();
    assert_eq!(from.size(), size);
    let touches = [from.touch(false), to.touch(true)];
    match (from.svm_pointer(), to.svm_pointer()) {
        _ if size == 0 => Ok(()),
        (Some(source), Some(target)) => {
            let enqueue = move |at: &Slot<'_>| {
                // SAFETY: both ranges lie in the memory that is submitted with the command.
                unsafe { enqueue!(at, clEnqueueSVMMemcpy(CL_FALSE, target, source, size)) }
            };
            // SAFETY: the closure captures only addresses in that memory.
            queue.submit(&unsafe { Call::new("copy", enqueue) }, touches, role)
        }
        (None, None) => {
            let (source, target) = (from.memory.raw(), to.memory.raw());
            let (start, place) = (from.bytes.start, to.bytes.start);
            // SAFETY: both ranges lie in the memory that is submitted with the command.
            let op = unsafe {
                Call::new("copy", move |at: &Slot<'_>| {
                    enqueue!(at, clEnqueueCopyBuffer(source, target, start, place, size))
                })
                .recordable(move |on: &Tape<'_>| {
                    record!(
                        on,
                        clCommandCopyBufferKHR(source, target, start, place, size)
                    )
                })
            };
            queue.submit(&op, touches, role)
        }
        _ => Err(fault!(
            Unsupported,
            "OpenCL cannot copy between a buffer and SVM: use a kernel, or map one and write the other"
        )),
    }
}

pub(crate) fn migrate(queue: &Queue, window: &Window, flags: MemMigrationFlags) -> Res<()> {
    let (raw, svm, size) = (window.memory.raw(), window.svm_pointer(), window.size());
    let needed = if svm.is_some() {
        Version::V2_1
    } else {
        Version::V1_2
    };
    if size == 0 || queue.core().support().version < needed || window.memory.is_system() {
        return Ok(());
    }
    let enqueue = move |at: &Slot<'_>| {
        // NVIDIA ends a migration that moves nothing at once, before what it waits for. So the event
        // is that of a marker which waits for both.
        let mut moved = std::ptr::null_mut();
        let first = Slot {
            event: if at.event.is_null() {
                at.event
            } else {
                &raw mut moved
            },
            ..*at
        };
        // SAFETY: the device has the calls, the memory is submitted with the command, and the driver
        // gives us a reference to `moved`.
        unsafe {
            match svm {
                Some(pointer) => enqueue!(
                    first,
                    clEnqueueSVMMigrateMem(1, &mut pointer.cast_const(), &size, flags.bits())
                )?,
                None => enqueue!(first, clEnqueueMigrateMemObjects(1, &raw, flags.bits()))?,
            }
            if moved.is_null() {
                return Ok(());
            }
            let moved = Owned::adopt(moved);
            let mut waits = at.wait_list().to_vec();
            waits.extend((!at.core.in_order).then(|| moved.raw()));
            fence(Role::Marker, true, at.queue, &waits, at.event)
        }
    };
    // SAFETY: the closure captures only numbers, and addresses of that memory.
    let op = unsafe { Call::new("migrate", enqueue) };
    queue.submit(&op, [window.touch(true)], Role::Device)
}
