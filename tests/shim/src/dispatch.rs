//! The way of every call: counted, checked, perhaps failed or answered here, else passed on.

use std::sync::atomic::Ordering;

use cl_sys::*;

use crate::call::{Call, word};
use crate::{CL_SHIM_STATE, COMMANDS, answers, lazy, lock, sharing};

/// Handles `call`; `forward` makes the same call to the function at an address.
#[inline(never)]
pub(crate) fn dispatch(call: Call, forward: &dyn Fn(u64) -> u64) -> u64 {
    let name = call.command.name;
    let is_release = name.starts_with("clRelease");
    // The lock is never held across the driver, which may block or call back.
    let (quirks, fails) = {
        let state = &mut *lock(&CL_SHIM_STATE);
        *state.calls.entry(name).or_default() += 1;
        state.events += usize::from(call.wants_event());
        if let Err(violation) = state
            .quirks
            .check(call)
            .and_then(|()| state.ledger.before(call))
        {
            state.violations.push(format!("{name}: {violation}"));
            return call.fail(CL_INVALID_OPERATION);
        }
        let can_fail = call.command.result != "()";
        if let Some(trace) = state.trace.as_mut().filter(|_| can_fail) {
            trace.push(name);
        }
        let struck = can_fail
            && state
                .fault
                .as_mut()
                .is_some_and(|fault| fault.strikes(name));
        (
            state.quirks,
            struck || (is_release && state.quirks.releases_fail),
        )
    };
    // A caller cannot try a release again, so one that fails must still take effect.
    if fails && !is_release {
        return call.fail(CL_OUT_OF_RESOURCES);
    }
    if let Some(code) = quirks.refusal(call) {
        return call.fail(code);
    }
    if quirks.lazy {
        lazy::before(call);
    }

    let real = || match (call.command.real(), answers::answer(&quirks, call)) {
        (_, Some(code)) => call.fail(code),
        (0, None) => call.fail(CL_INVALID_OPERATION),
        (real, None) => match quirks.vendor {
            Some(vendor) => vendor.handle(call, || forward(real)),
            None => forward(real),
        },
    };
    let result = match quirks.shares {
        false => real(),
        true => sharing::handle(call, real).unwrap_or_else(|violation| {
            lock(&CL_SHIM_STATE)
                .violations
                .push(format!("{name}: {violation}"));
            call.fail(CL_INVALID_OPERATION)
        }),
    };
    lock(&CL_SHIM_STATE).ledger.after(call, result);
    match call.text("func_name") {
        Some(wanted) if result != 0 => interpose(wanted, result),
        _ if fails => call.fail(CL_OUT_OF_RESOURCES),
        _ => result,
    }
}

/// Hands out the shim's own extension function in place of the driver's at `real`.
fn interpose(name: &str, real: u64) -> u64 {
    let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
        return real;
    };
    command.real.store(real as usize, Ordering::Relaxed);
    word((command.entry)())
}
