//! Drivers that are known only from their sources and trackers.

use cl_sys::*;

use crate::COMMANDS;
use crate::call::{Call, driver, word};

/// A driver to behave like. What it calls itself goes into [`Quirks::answers`](crate::Quirks::answers).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// A fill without an event does nothing, and a tick of the profiling timer is 125/3 ns.
    AppleSilicon,
    /// A value of any size is taken as an argument.
    IntelGpu,
    /// Pipes take no flags, the free memory has a hidden second value, a failed link gives no program, and
    /// sub-groups are asked about through the extension.
    Amd,
    /// Every device has an entry in the list of binaries, which must not be null.
    Rusticl,
    /// A null buffer is no argument. It takes any eight zero bytes for one.
    Clvk,
}

/// What [`Vendor::Amd`] has free, in KiB: in all, and in one block.
pub const AMD_FREE_MEMORY: [usize; 2] = [4096, 1024];

impl Vendor {
    /// The result of `call`, for which `real` asks the real driver.
    pub(crate) fn handle(self, call: Call, real: impl FnOnce() -> u64) -> u64 {
        let query = call.arg("param_name").unwrap_or(0) as cl_uint;
        match (self, call.command.name) {
            (Self::AppleSilicon, "clEnqueueFillBuffer" | "clEnqueueFillImage")
                if !call.wants_event() =>
            {
                0
            }
            (Self::AppleSilicon, "clGetEventProfilingInfo") => {
                let result = real();
                let ticks = call.read::<u64>("param_value").map(|nanos| nanos / 125 * 3);
                call.write("param_value", ticks.as_slice());
                result
            }
            (Self::IntelGpu, "clSetKernelArg") => match real() {
                result if result == word(CL_INVALID_ARG_SIZE) => 0,
                result => result,
            },
            (Self::Amd, "clCreatePipe")
                if call
                    .arg("flags")
                    .is_some_and(|flags| flags.count_ones() > 1) =>
            {
                call.fail(CL_INVALID_VALUE)
            }
            (Self::Amd, "clGetDeviceInfo") if query == CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => {
                let has_room =
                    call.arg("param_value_size") >= Some(size_of_val(&AMD_FREE_MEMORY) as u64);
                let answer = &AMD_FREE_MEMORY[..1 + usize::from(has_room)];
                call.write("param_value", answer);
                call.write("param_value_size_ret", &[size_of_val(answer)]);
                0
            }
            // Its one peer is itself. It gives no size unless it is given room.
            (Self::Amd, "clGetDeviceInfo") if query == CL_DEVICE_P2P_DEVICES_AMD => {
                if call.arg("param_value") == Some(0) {
                    return call.fail(CL_INVALID_VALUE);
                }
                call.write("param_value", &[call.arg("device").unwrap_or(0) as usize]);
                call.write("param_value_size_ret", &[size_of::<usize>()]);
                0
            }
            (Self::Amd, "clLinkProgram") => match (real(), call.read::<cl_int>("errcode_ret")) {
                (failed @ 1.., Some(..0)) => {
                    // SAFETY: the link has given us this reference.
                    let _ = unsafe { driver().clReleaseProgram(failed as _) };
                    0
                }
                (result, _) => result,
            },
            (Self::Amd, _) if call.text("func_name") == Some("clGetKernelSubGroupInfoKHR") => {
                let core = COMMANDS
                    .iter()
                    .find(|known| known.name == "clGetKernelSubGroupInfo");
                core.map_or(0, |core| core.real())
            }
            (Self::Rusticl, "clGetProgramInfo") => binaries(call, query, real),
            (Self::Clvk, "clSetKernelArg")
                if call.arg("arg_size") == Some(8) && call.list::<u8>("arg_value", 8) == [0; 8] =>
            {
                call.fail(CL_INVALID_MEM_OBJECT)
            }
            _ => real(),
        }
    }
}

/// For a context of two devices, and a program that is built for the first.
fn binaries(call: Call, query: cl_uint, real: impl FnOnce() -> u64) -> u64 {
    let entries = call.arg("param_value_size").unwrap_or(0) / size_of::<usize>() as u64;
    if query == CL_PROGRAM_BINARIES && call.list::<usize>("param_value", entries).contains(&0) {
        return call.fail(CL_INVALID_VALUE);
    }
    let result = real();
    if query == CL_PROGRAM_BINARY_SIZES {
        call.write("param_value_size_ret", &[2 * size_of::<usize>()]);
    }
    result
}
