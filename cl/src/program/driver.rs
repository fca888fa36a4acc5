//! The calls that take a bare `cl_program` through the compiler.

use std::ffi::CString;
use std::ptr::null_mut;

use cl_lang::source::SourceMap;
use cl_sys::*;

use super::Stage;
use super::log::BuildLog;
use crate::base::error::{ErrorKind, Fault, Res, fault};
use crate::device::Device;
use crate::ffi::{Owned, Retain, ask, call, create};
use crate::runtime::Context;
use crate::types::version::Version;

/// The devices that were asked for, or else all: in the context's order, and each once.
pub(super) fn targets(context: &Context, wanted: &[Device]) -> Res<Vec<Device>> {
    wanted
        .iter()
        .try_for_each(|device| context.require_member(device))?;
    let members = context.members().iter();
    Ok(members
        .filter(|device| wanted.is_empty() || wanted.contains(device))
        .cloned()
        .collect())
}

pub(super) fn handles(devices: &[Device]) -> Vec<cl_device_id> {
    devices.iter().map(Device::as_raw).collect()
}

pub(super) fn c_string(text: &str) -> Res<CString> {
    CString::new(text).map_err(|_| fault!(InvalidInput, "{text:?} has a NUL character"))
}

pub(super) fn from_text(context: &Context, text: &str) -> Res<Owned<cl_program>> {
    // Terminated as well as measured, for drivers that go by either.
    let terminated = c_string(text)?;
    let mut strings = [terminated.as_ptr()];
    let (context, length) = (context.as_raw(), text.len());
    // SAFETY: the context is live, and there is one string of that length.
    unsafe {
        create!(clCreateProgramWithSource(
            context,
            1,
            strings.as_mut_ptr(),
            &length
        ))
    }
}

/// Compiles `program` into an object, or builds it into an executable. The program is new, so
/// nobody else is using it, and `targets` are devices that it was created for.
pub(super) fn translate(
    program: &Owned<cl_program>,
    targets: &[Device],
    stage: Stage,
    options: &str,
    map: &SourceMap,
) -> Res<BuildLog> {
    let (options, devices) = (c_string(options)?, handles(targets));
    let (raw, count, list) = (program.raw(), devices.len() as cl_uint, devices.as_ptr());
    let result = if stage == Stage::Executable {
        // SAFETY: the handles are live, the options are terminated, and there is no callback.
        unsafe {
            call!(clBuildProgram(
                raw,
                count,
                list,
                options.as_ptr(),
                None,
                null_mut()
            ))
        }
    } else {
        targets
            .iter()
            .try_for_each(|d| d.support().require("clCompileProgram", Version::V1_2))?;
        let (options, headers, names) = (options.as_ptr(), std::ptr::null(), null_mut());
        // SAFETY: as above; the devices have the call, and there are no headers.
        unsafe {
            call!(clCompileProgram(
                raw,
                count,
                list,
                options,
                0,
                headers,
                names,
                None,
                null_mut()
            ))
        }
    };
    // A compiler registers many destructors when it first runs.
    crate::ffi::exit::arm();
    let log = BuildLog::new(log(program, targets), map);
    match result {
        Ok(()) => Ok(log),
        Err(fault) => {
            let verb = if stage == Stage::Executable {
                "build"
            } else {
                "compile"
            };
            Err(explain(
                fault,
                verb,
                targets,
                &options.to_string_lossy(),
                log,
            ))
        }
    }
}

/// Puts what the compiler said into the fault of a call that ran it.
pub(super) fn explain(
    fault: Fault,
    verb: &str,
    targets: &[Device],
    options: &str,
    log: BuildLog,
) -> Fault {
    let mut names: Vec<String> = targets
        .iter()
        .map(|d| format!("`{}`", d.facts().name))
        .collect();
    names.dedup();
    let (names, explanation) = (names.join(", "), log.explanation());
    let fault = match fault.code() {
        Some(
            ErrorCode::INVALID_BUILD_OPTIONS
            | ErrorCode::INVALID_COMPILER_OPTIONS
            | ErrorCode::INVALID_LINKER_OPTIONS,
        ) => fault.with_kind(ErrorKind::Build).with_message(format!(
            "{names} refused the options `{options}`\n{explanation}"
        )),
        // What is said of these codes in general points to the log.
        Some(ErrorCode::BUILD_PROGRAM_FAILURE | ErrorCode::COMPILE_PROGRAM_FAILURE)
            if explanation.is_empty() =>
        {
            fault.with_message(format!(
                "the program did not {verb} for {names}, and there is no log"
            ))
        }
        _ if explanation.is_empty() => fault.about(format_args!(
            "the program did not {verb} for {names}, and there is no log"
        )),
        _ => fault.with_message(format!(
            "the program did not {verb} for {names}\n{explanation}"
        )),
    };
    fault.with_detail(log)
}

/// The logs of `targets`, each different one once. A log that cannot be had is left out: it must
/// not hide the result of the build.
pub(super) fn log(program: &Owned<cl_program>, targets: &[Device]) -> String {
    let mut logs: Vec<String> = Vec::new();
    for log in targets
        .iter()
        .filter_map(|device| device_log(program, device).ok())
    {
        if !log.is_empty() && !logs.contains(&log) {
            logs.push(log);
        }
    }
    logs.join("\n")
}

fn device_log(program: &Owned<cl_program>, device: &Device) -> Res<String> {
    let (raw, device, query) = (program.raw(), device.as_raw(), CL_PROGRAM_BUILD_LOG);
    let mut size = 0;
    // SAFETY: the handles are live, and only the size is written.
    unsafe {
        call!(clGetProgramBuildInfo(
            raw,
            device,
            query,
            0,
            null_mut(),
            &mut size
        ))?
    };
    let mut bytes = zeroed(size)?;
    if size > 0 {
        let value = bytes.as_mut_ptr().cast();
        // SAFETY: `value` has room for `size` bytes.
        unsafe {
            call!(clGetProgramBuildInfo(
                raw,
                device,
                query,
                size,
                value,
                null_mut()
            ))?
        };
    }
    Ok(String::from_utf8_lossy(&bytes)
        .replace('\0', "")
        .trim()
        .to_owned())
}

/// Room for an answer whose size the driver gave, which may be nonsense.
pub(super) fn zeroed(size: usize) -> Res<Vec<u8>> {
    let mut bytes = Vec::new();
    if size > i32::MAX as usize || bytes.try_reserve_exact(size).is_err() {
        return Err(fault!(
            Driver,
            "the driver claims to have {size} bytes for this program"
        ));
    }
    bytes.resize(size, 0);
    Ok(bytes)
}

/// The kind of binary that `program` holds for `device`.
pub(super) fn stage(program: &Owned<cl_program>, device: &Device) -> Res<Stage> {
    if device.support().version < Version::V1_2 {
        return Ok(Stage::Executable);
    }
    let (raw, device) = (program.raw(), device.as_raw());
    // SAFETY: the handles are live, and the answer is a number.
    let kind: cl_program_binary_type =
        unsafe { ask!(clGetProgramBuildInfo(raw, device, CL_PROGRAM_BINARY_TYPE))? };
    Ok(match kind {
        CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT => Stage::Object,
        CL_PROGRAM_BINARY_TYPE_LIBRARY => Stage::Library,
        _ => Stage::Executable,
    })
}

pub(super) fn context(program: &Owned<cl_program>) -> Res<Context> {
    // SAFETY: the program is live and keeps its context so, and the answer is a handle.
    unsafe { Context::retain(ask!(clGetProgramInfo(program.raw(), CL_PROGRAM_CONTEXT))?) }
}
