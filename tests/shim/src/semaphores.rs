//! Imitates binary semaphores. A shared one is a socket, on which a signal is one byte.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::ptr::null_mut;
use std::sync::Mutex;

use cl_sys::*;

use crate::call::{Call, driver};
use crate::imitate::{give, mark, properties};
use crate::lock;

struct Semaphore {
    context: u64,
    /// Where its signals go, and where they come from.
    ends: [UnixStream; 2],
    /// The other end, until it is exported.
    exportable: Option<UnixStream>,
    /// Whether it is signalled, unless it is shared.
    state: Option<bool>,
}

/// A handle is never used again.
static SEMAPHORES: Mutex<(u64, BTreeMap<u64, Semaphore>)> = Mutex::new((0, BTreeMap::new()));

fn create(call: Call) -> u64 {
    let [devices, export] = [
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64,
        CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR,
    ];
    let (all, opaque) = (
        properties(call, "sema_props", &[devices, export]),
        CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR as u64,
    );
    if all.get(&(CL_SEMAPHORE_TYPE_KHR as u64)) != Some(&vec![CL_SEMAPHORE_TYPE_BINARY_KHR as u64])
        || all.get(&devices).is_some_and(|devices| devices.len() != 1)
    {
        return call.fail(CL_INVALID_VALUE);
    }
    let (own, other) = UnixStream::pair().unwrap();
    let both = |end: UnixStream| [end.try_clone().unwrap(), end];
    let (ends, exportable, state) = match (all.get(&opaque), all.get(&export)) {
        (None, None) => ([own, other], None, Some(false)),
        (None, Some(types)) if *types == [opaque] => (both(own), Some(other), None),
        // SAFETY: the caller gives it up if the call succeeds.
        (Some(descriptor), None) => (
            both(unsafe { UnixStream::from_raw_fd(descriptor[0] as _) }),
            None,
            None,
        ),
        _ => return call.fail(CL_INVALID_OPERATION),
    };
    let (last, all) = &mut *lock(&SEMAPHORES);
    *last += 1;
    all.insert(
        *last,
        Semaphore {
            context: call.args[0],
            ends,
            exportable,
            state,
        },
    );
    call.write("errcode_ret", &[CL_SUCCESS]);
    *last
}

fn enqueue(call: Call, semaphore: &mut Semaphore, signals: bool) -> Result<u64, String> {
    if semaphore
        .state
        .as_mut()
        .is_some_and(|state| std::mem::replace(state, signals) == signals)
    {
        return Err("signals and waits do not alternate".into());
    }
    let mut end = semaphore.ends[usize::from(!signals)].try_clone().unwrap();
    let (api, wanted) = (driver(), call.arg("event").unwrap() as *mut cl_event);
    // SAFETY: the context and the queue are the caller's, and each thread owns a reference to its event.
    unsafe {
        let (mut own, result);
        if signals {
            own = null_mut();
            result = mark(call, None, &mut own);
            if !wanted.is_null() {
                api.clRetainEvent(own).unwrap();
                wanted.write(own);
            }
        } else {
            own = api
                .clCreateUserEvent(semaphore.context as _, null_mut())
                .unwrap();
            result = mark(call, Some(own), wanted);
        }
        let own = own as usize;
        std::thread::spawn(move || {
            let own = own as cl_event;
            if signals {
                api.clWaitForEvents(1, &own).unwrap();
                let _ = end.write(&[1]);
            } else if end.read_exact(&mut [0]).is_ok() {
                api.clSetUserEventStatus(own, CL_COMPLETE).unwrap();
            }
            api.clReleaseEvent(own).unwrap();
        });
        Ok(result)
    }
}

/// The result of a call on a semaphore, or the rule that it breaks.
pub(crate) fn handle(call: Call) -> Result<u64, String> {
    let name = call.command.name;
    if name.starts_with("clCreate") {
        return Ok(create(call));
    }
    let (handle, all) = (
        call.read("sema_objects").unwrap_or(call.args[0]),
        &mut lock(&SEMAPHORES).1,
    );
    let semaphore = all.get_mut(&handle).ok_or("there is no such semaphore")?;
    Ok(
        match (name, call.arg("param_name").unwrap_or(0) as cl_uint) {
            ("clEnqueueSignalSemaphoresKHR", _) => enqueue(call, semaphore, true)?,
            ("clEnqueueWaitSemaphoresKHR", _) => enqueue(call, semaphore, false)?,
            ("clGetSemaphoreHandleForTypeKHR", _) => match semaphore.exportable.take() {
                Some(end) => {
                    call.write("handle_ptr", &[end.into_raw_fd()]);
                    0
                }
                None => call.fail(CL_INVALID_VALUE),
            },
            ("clGetSemaphoreInfoKHR", CL_SEMAPHORE_CONTEXT_KHR) => give(call, &[semaphore.context]),
            ("clGetSemaphoreInfoKHR", CL_SEMAPHORE_TYPE_KHR) => {
                give(call, &[CL_SEMAPHORE_TYPE_BINARY_KHR])
            }
            ("clReleaseSemaphoreKHR", _) => {
                all.remove(&handle);
                0
            }
            _ => call.fail(CL_INVALID_VALUE),
        },
    )
}
