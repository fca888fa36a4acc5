//! A layer that prints the calls that build and run a kernel, each with its result.
//!
//! ```sh
//! cargo build -p cl-layer
//! OPENCL_LAYERS=target/debug/libcl_layer.so cargo run --example saxpy
//! ```

use std::ffi::{c_char, c_void};
use std::io::Write;
use std::sync::OnceLock;

use cl_sys::*;

/// The functions of the next layer, or of the loader.
static NEXT: OnceLock<cl_icd_dispatch> = OnceLock::new();

/// Makes the table of this layer. The loader passes an empty slot's calls straight on.
macro_rules! traced {
    ($($name:ident($($param:ident: $ty:ty),*);)*) => {
        static OWN: cl_icd_dispatch = {
            let mut table = cl_icd_dispatch::EMPTY;
            $(
                #[allow(non_snake_case)]
                unsafe extern "system" fn $name($($param: $ty),*) -> cl_int {
                    let Some(next) = NEXT.get().and_then(|next| next.$name) else {
                        return CL_INVALID_OPERATION;
                    };
                    // SAFETY: the arguments are the caller's, for the same function.
                    let code = unsafe { next($($param),*) };
                    // A closed stream must not panic inside someone else's program.
                    let name = stringify!($name);
                    let _ = writeln!(std::io::stderr(), "trace: {name} -> {}", ErrorCode(code));
                    code
                }
                table.$name = Some($name);
            )*
            table
        };
    };
}

traced! {
    clBuildProgram(
        program: cl_program, count: cl_uint, devices: *const cl_device_id, options: *const c_char,
        notify: Option<unsafe extern "system" fn(cl_program, *mut c_void)>, data: *mut c_void
    );
    clSetKernelArg(kernel: cl_kernel, index: cl_uint, size: usize, value: *const c_void);
    clEnqueueNDRangeKernel(
        queue: cl_command_queue, kernel: cl_kernel, dimensions: cl_uint,
        offset: *const usize, global: *const usize, local: *const usize,
        waits: cl_uint, wait_list: *const cl_event, event: *mut cl_event
    );
    clFinish(queue: cl_command_queue);
}

// The loader finds these two by name, so nothing else checks their types.
const _: (pfn::clGetLayerInfo, pfn::clInitLayer) = (clGetLayerInfo, clInitLayer);

/// Tells the loader which interface the layer has, and its name.
///
/// # Safety
/// `value` is null or writable for `size` bytes, and `size_ret` is null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clGetLayerInfo(
    query: cl_layer_info,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> cl_int {
    let answer: &[u8] = match query {
        CL_LAYER_API_VERSION => &CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => c"trace".to_bytes_with_nul(),
        _ => return CL_INVALID_VALUE,
    };
    if !value.is_null() {
        if size < answer.len() {
            return CL_INVALID_VALUE;
        }
        // SAFETY: the caller vouches for `size` bytes, and the answer is no longer.
        unsafe { value.copy_from(answer.as_ptr().cast(), answer.len()) };
    }
    // SAFETY: the caller vouches for it.
    if let Some(size_ret) = unsafe { size_ret.as_mut() } {
        *size_ret = answer.len();
    }
    CL_SUCCESS
}

/// Takes the table that calls go on to, and gives the layer's own.
///
/// # Safety
/// `next` is readable for `entries` slots, and the other two are writable.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn clInitLayer(
    entries: cl_uint,
    next: *const cl_icd_dispatch,
    entries_ret: *mut cl_uint,
    table_ret: *mut *const cl_icd_dispatch,
) -> cl_int {
    // SAFETY: the caller vouches for `next`.
    let next = unsafe { cl_icd_dispatch::read(next, entries) };
    // Loaded twice, the layer would be its own next one.
    if NEXT.set(next).is_err() {
        return CL_INVALID_OPERATION;
    }
    // SAFETY: the caller vouches for both.
    unsafe {
        entries_ret.write(cl_icd_dispatch::ENTRIES.min(entries));
        table_ret.write(&OWN);
    }
    CL_SUCCESS
}
