//! Short programs that together use the whole safe API, and assert their results.
//!
//! Each passes every error on with `?`, so that a sweep sees where it points.

pub mod algorithms;
pub mod devices;
pub mod images;
pub mod kernels;
pub mod memory;
pub mod programs;
pub mod queues;
pub mod sharing;

use cl::sys::*;
use cl::{Buffer, Context, Device, Program, Queue, Result};
use cl_shim::Answer::{Bytes, Text};
use cl_shim::Quirks;

const SOURCE: &str = "
kernel void scale(int factor, global int *x) { x[get_global_id(0)] *= factor; }
kernel void reverse(global const int *x, global int *y, local int *all) {
    all[get_local_id(0)] = x[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    y[get_global_id(0)] = all[get_local_size(0) - 1 - get_local_id(0)];
}";

/// What is made once, before any call fails, because building is slow.
pub struct Setup {
    pub device: Device,
    pub context: Context,
    pub program: Program,
}

impl Setup {
    pub fn new() -> Result<Self> {
        let device = Device::auto()?;
        let context = Context::new(&device)?;
        let program = Program::from_source(&context, SOURCE)?;
        Ok(Self {
            device,
            context,
            program,
        })
    }

    pub fn queue(&self) -> Result<Queue> {
        Queue::new(&self.context)
    }
}

/// Asserts that `program` has the `scale` of [`SOURCE`], and that it works.
fn assert_scales(queue: &Queue, program: &Program) -> Result<()> {
    let mut x = Buffer::from_slice(queue, &[1, 2])?;
    // SAFETY: one work-item for each element.
    unsafe { program.kernel("scale")?.launch(queue, 2, (3, &mut x))? };
    assert_eq!(x.to_vec(queue)?, [3, 6]);
    Ok(())
}

pub struct Scenario {
    pub name: &'static str,
    pub run: fn(&Setup) -> Result<()>,
    /// The driver to sweep it on.
    pub quirks: Quirks,
    commands: &'static str,
}

impl Scenario {
    /// The commands that it is there to reach.
    pub fn commands(&self) -> impl Iterator<Item = &'static str> {
        self.commands.split_whitespace()
    }

    /// As opposed to being the repeat of another on an imitated driver.
    pub fn is_for_any_driver(&self) -> bool {
        self.quirks.answers.is_empty()
    }
}

const REAL: Quirks = Quirks::NONE;

macro_rules! opencl {
    ($major:literal, $minor:literal) => {{
        const CLAIM: cl_shim::Answer = Text(concat!("OpenCL ", $major, ".", $minor, " shim"));
        Quirks {
            version: Some(($major, $minor)),
            answers: &[(CL_PLATFORM_VERSION, CLAIM), (CL_DEVICE_VERSION, CLAIM)],
            ..REAL
        }
    }};
}
pub const OPENCL_1_1: Quirks = opencl!(1, 1);
pub const OPENCL_1_2: Quirks = opencl!(1, 2);

/// A GPU with memory of its own, to which large transfers are staged.
const DISCRETE: Quirks = Quirks {
    answers: &[
        (CL_DEVICE_TYPE, Bytes(&CL_DEVICE_TYPE_GPU.to_ne_bytes())),
        (
            CL_DEVICE_HOST_UNIFIED_MEMORY,
            Bytes(&CL_FALSE.to_ne_bytes()),
        ),
    ],
    ..REAL
};

/// A device that shares with imagined other APIs.
pub const SHARING: Quirks = Quirks {
    answers: &[
        (CL_DEVICE_EXTENSIONS, Text(cl_shim::SHARING_EXTENSIONS)),
        (
            CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR,
            Bytes(&CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR.to_ne_bytes()),
        ),
    ],
    shares: true,
    ..REAL
};

/// Makes [`ALL`], and a test that sweeps each row.
macro_rules! scenarios {
    ($($name:ident: $run:path, $quirks:expr, $commands:literal;)*) => {
        pub const ALL: &[Scenario] = &[$(
            Scenario { name: stringify!($name), run: $run, quirks: $quirks, commands: $commands }
        ),*];

        mod any_call_may_fail_in {$(
            #[test]
            fn $name() {
                crate::sweep::sweep(super::ALL.iter().find(|row| row.name == stringify!($name)).unwrap());
            }
        )*}
    };
}

scenarios! {
    discovery: devices::discovery, REAL,
        "clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clGetDeviceInfo";
    contexts: devices::contexts, REAL,
        "clCreateContext clGetContextInfo clRetainContext clReleaseContext";
    context_destructors: devices::context_destructors, REAL, "clSetContextDestructorCallback";
    sub_devices: devices::sub_devices, REAL, "clCreateSubDevices clRetainDevice clReleaseDevice";
    timers: devices::timers, REAL, "clGetDeviceAndHostTimer clGetHostTimer";
    raw_handles: devices::raw_handles, REAL,
        "clRetainCommandQueue clRetainMemObject clRetainProgram clRetainKernel clRetainEvent";

    buffers: memory::buffers, REAL,
        "clCreateBuffer clReleaseMemObject clGetMemObjectInfo clSetMemObjectDestructorCallback
        clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer";
    buffers_on_1_1: memory::buffers, OPENCL_1_1, "clCreateCommandQueue";
    buffer_properties: memory::buffer_properties, REAL, "clCreateBufferWithProperties";
    migration: memory::migration, REAL, "clEnqueueMigrateMemObjects";
    rectangles: memory::rectangles, REAL,
        "clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect";
    mappings: memory::mappings, REAL, "clEnqueueMapBuffer clEnqueueUnmapMemObject";
    transfers: memory::transfers, REAL, "";
    host_memory: memory::host_memory, REAL, "";
    pools: memory::pools, REAL, "";
    staged_transfers: memory::large_transfers, DISCRETE, "clEnqueueMapBuffer";
    shared_memory: memory::shared_memory, REAL,
        "clSVMAlloc clSVMFree clSetKernelArgSVMPointer clSetKernelExecInfo clEnqueueSVMMap
        clEnqueueSVMUnmap clEnqueueSVMMemFill clEnqueueSVMMemcpy clEnqueueSVMMigrateMem";

    unified_memory: memory::unified_memory, REAL,
        "clDeviceMemAllocINTEL clHostMemAllocINTEL clSharedMemAllocINTEL clMemFreeINTEL clEnqueueMemFillINTEL
        clEnqueueMemcpyINTEL clEnqueueMigrateMemINTEL clEnqueueMemAdviseINTEL clGetMemAllocInfoINTEL
        clSetKernelArgMemPointerINTEL";
    addresses: memory::addresses, REAL, "clSetKernelExecInfo";

    opengl: sharing::opengl, SHARING,
        "clGetGLContextInfoKHR clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLRenderbuffer
        clGetGLTextureInfo clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects";
    direct3d: sharing::direct3d, SHARING,
        "clGetDeviceIDsFromD3D11KHR clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR
        clCreateFromD3D11Texture3DKHR clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR";
    imports: sharing::imports, SHARING,
        "clEnqueueAcquireExternalMemObjectsKHR clEnqueueReleaseExternalMemObjectsKHR";
    semaphores: sharing::semaphores, SHARING,
        "clCreateSemaphoreWithPropertiesKHR clReleaseSemaphoreKHR clGetSemaphoreHandleForTypeKHR
        clGetSemaphoreInfoKHR clEnqueueSignalSemaphoresKHR clEnqueueWaitSemaphoresKHR";

    images: images::images, REAL,
        "clCreateImage clGetImageInfo clGetSupportedImageFormats clEnqueueReadImage clEnqueueWriteImage
        clEnqueueMapImage";
    images_on_1_1: images::images, OPENCL_1_1, "clCreateImage2D clCreateImage3D";
    image_copies: images::copies, REAL,
        "clEnqueueFillImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage";
    recorded_image_copies: images::recorded_copies, REAL,
        "clCommandFillImageKHR clCommandCopyImageKHR clCommandCopyImageToBufferKHR
        clCommandCopyBufferToImageKHR";
    image_properties: images::properties, REAL, "clCreateImageWithProperties";
    images_over_buffers: images::over_buffers, REAL, "";
    samplers: images::samplers, REAL,
        "clCreateSamplerWithProperties clGetSamplerInfo clRetainSampler clReleaseSampler";
    samplers_on_1_2: images::samplers, OPENCL_1_2, "clCreateSampler";
    pipes: memory::pipes, REAL, "clCreatePipe clGetPipeInfo";
    device_queues: queues::device_queues, REAL, "clSetDefaultDeviceCommandQueue";
    native_kernels: kernels::native, REAL, "clEnqueueNativeKernel";

    events: queues::events, REAL,
        "clFlush clFinish clWaitForEvents clGetEventInfo clGetEventProfilingInfo clReleaseEvent
        clSetEventCallback clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList
        clCreateCommandQueueWithProperties clGetCommandQueueInfo clReleaseCommandQueue";
    events_on_1_1: queues::events, OPENCL_1_1, "clEnqueueMarker clEnqueueBarrier clEnqueueWaitForEvents";
    user_events: queues::user_events, REAL, "clCreateUserEvent clSetUserEventStatus";
    several_queues: queues::several_queues, REAL, "";
    out_of_order: queues::out_of_order, REAL, "";
    timeline: queues::timeline, REAL, "";

    launches: kernels::launches, REAL,
        "clCreateKernel clGetKernelArgInfo clSetKernelArg clEnqueueNDRangeKernel clReleaseKernel";
    checked_launches: kernels::checked_launches, REAL, "";
    sums: algorithms::sums, REAL, "";
    refused_launches: kernels::refused_launches, REAL, "";
    kernel_queries: kernels::queries, REAL,
        "clGetKernelInfo clGetKernelWorkGroupInfo";
    kernel_lists_on_1_1: kernels::lists, OPENCL_1_1, "clCreateKernelsInProgram";
    suggestions: kernels::suggestions, REAL, "clGetKernelSuggestedLocalWorkSize";
    suggestions_on_1_2: kernels::suggestions, OPENCL_1_2, "clGetKernelSuggestedLocalWorkSizeKHR";
    sub_groups: kernels::sub_groups, REAL, "clGetKernelSubGroupInfo";
    views: kernels::views, REAL, "clCreateSubBuffer";
    command_buffers: kernels::command_buffers, REAL,
        "clCreateCommandBufferKHR clFinalizeCommandBufferKHR clEnqueueCommandBufferKHR
        clReleaseCommandBufferKHR clCommandNDRangeKernelKHR clCommandFillBufferKHR
        clCommandCopyBufferKHR clCommandCopyBufferRectKHR clGetCommandBufferInfoKHR
        clRetainCommandBufferKHR";
    updates: kernels::updates, REAL, "clUpdateMutableCommandsKHR clCommandBarrierWithWaitListKHR";
    recorded_svm: memory::recorded_svm, REAL, "clCommandSVMMemFillKHR clCommandSVMMemcpyKHR";

    builds: programs::builds, REAL,
        "clCreateProgramWithSource clBuildProgram clGetProgramInfo clGetProgramBuildInfo clReleaseProgram";
    failed_builds: programs::failed_builds, REAL, "";
    links: programs::links, REAL, "clCompileProgram clLinkProgram";
    binaries: programs::binaries, REAL, "clCreateProgramWithBinary";
    spirv: programs::specialization, REAL, "clCreateProgramWithIL clSetProgramSpecializationConstant";
    spirv_on_1_2: programs::spirv, OPENCL_1_2, "clCreateProgramWithILKHR";
    program_cache: programs::cache, REAL, "clCreateProgramWithBinary";
}
