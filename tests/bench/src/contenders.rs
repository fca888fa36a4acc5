//! The same work through each binding, written as its own documentation would.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::null_mut;

use opencl3::types::CL_BLOCKING;

pub const SOURCE: &str =
    "kernel void axpy(float a, global const float *x, global const float *y, global float *out) {
    size_t i = get_global_id(0);
    out[i] = a * x[i] + y[i];
}";
const ITEMS: usize = 256;
const ONES: [f32; ITEMS] = [1.0; ITEMS];

pub trait Contender {
    /// Launches `count` times with a new scalar, and with other buffers each time if `alternate`.
    /// Gives the first element of the last result.
    fn launch(&mut self, count: usize, alternate: bool) -> f32;
    /// The sum of `count` answers for the number of compute units.
    fn query(&mut self, count: usize) -> u64;
    /// Replaces the buffer that the transfers use.
    fn resize(&mut self, len: usize);
    /// Returns when the data is on the device.
    fn write(&mut self, data: &[u32]);
    fn read(&mut self, into: &mut [u32]);
    fn read_fresh(&mut self, len: usize) -> Vec<u32> {
        // Zeroed pages come from the system untouched, as those of `malloc` do.
        let mut fresh = vec![0; len];
        self.read(&mut fresh);
        fresh
    }
}

/// Which of two sets of three buffers launch number `index` uses.
fn first_of_set(index: usize, alternate: bool) -> usize {
    if alternate { index % 2 * 3 } else { 0 }
}

pub struct Ours {
    device: cl::Device,
    pub context: cl::Context,
    pub queue: cl::Queue,
    /// Whether it launches with `run`.
    pub is_checked: bool,
    kernel: cl::Kernel,
    small: [cl::Buffer<f32>; 6],
    large: cl::Buffer<u32>,
}

impl Ours {
    pub fn new(device: &cl::Device) -> cl::Result<Self> {
        let context = cl::Context::new(device)?;
        let queue = cl::Queue::new(&context)?;
        let kernel = cl::Program::from_source(&context, SOURCE)?.kernel("axpy")?;
        let small = [(); 6].map(|()| cl::Buffer::from_slice(&queue, &ONES).unwrap());
        let large = cl::Buffer::zeros(&queue, 0)?;
        Ok(Self {
            device: device.clone(),
            context,
            queue,
            is_checked: false,
            kernel,
            small,
            large,
        })
    }
}

impl Contender for Ours {
    fn launch(&mut self, count: usize, alternate: bool) -> f32 {
        for i in 0..count {
            let [x, y, out, ..] = &mut self.small[first_of_set(i, alternate)..] else {
                unreachable!()
            };
            let args = (i as f32, &*x, &*y, out);
            match self.is_checked {
                true => self.kernel.run(&self.queue, ITEMS, args),
                // SAFETY: one work-item for each element.
                false => unsafe { self.kernel.launch(&self.queue, ITEMS, args) },
            }
            .unwrap();
        }
        let mut out = ONES;
        self.small[first_of_set(count - 1, alternate) + 2]
            .read(&self.queue, &mut out)
            .unwrap();
        out[0]
    }

    fn query(&mut self, count: usize) -> u64 {
        (0..count)
            .map(|_| u64::from(self.device.max_compute_units().unwrap()))
            .sum()
    }

    fn resize(&mut self, len: usize) {
        self.large = cl::Buffer::zeros(&self.queue, len).unwrap();
    }

    fn write(&mut self, data: &[u32]) {
        self.large.write(&self.queue, data).unwrap();
        self.queue.finish().unwrap();
    }

    fn read(&mut self, into: &mut [u32]) {
        self.large.read(&self.queue, into).unwrap();
    }

    fn read_fresh(&mut self, _: usize) -> Vec<u32> {
        self.large.to_vec(&self.queue).unwrap()
    }
}

unsafe extern "C" {
    fn plain_new(device: *mut c_void, source: *const c_char, ones: *const f32) -> Plain;
    fn plain_build(plain: Plain, source: *const c_char);
    fn plain_write(plain: Plain, data: *const u32, size: usize);
    fn plain_read(plain: Plain, into: *mut u32, size: usize);
    safe fn plain_launch(plain: Plain, count: usize, alternate: c_int) -> f32;
    safe fn plain_query(plain: Plain, count: usize) -> u64;
    safe fn plain_resize(plain: Plain, size: usize);
    safe fn plain_finish(plain: Plain);
    pub safe fn plain_pin(plain: Plain, size: usize) -> *mut u32;
    pub safe fn plain_fill(plain: Plain, size: usize, value: f32, fresh: c_int);
    pub safe fn plain_stub(plain: Plain, on: c_int) -> u64;
}

/// The state of `plain.c`, which lives as long as the process.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Plain(*mut c_void);

impl Plain {
    pub fn new(device: &cl::Device) -> Self {
        let source = CString::new(SOURCE).unwrap();
        // SAFETY: the device is live, the source ends in NUL, and `ONES` has the length that C expects.
        unsafe { plain_new(device.as_raw().cast(), source.as_ptr(), ONES.as_ptr()) }
    }

    pub fn build(self, source: &str) {
        // SAFETY: the source ends in NUL.
        unsafe { plain_build(self, CString::new(source).unwrap().as_ptr()) }
    }
}

impl Contender for Plain {
    fn launch(&mut self, count: usize, alternate: bool) -> f32 {
        plain_launch(*self, count, alternate.into())
    }

    fn query(&mut self, count: usize) -> u64 {
        plain_query(*self, count)
    }

    fn resize(&mut self, len: usize) {
        plain_resize(*self, len * 4);
    }

    fn write(&mut self, data: &[u32]) {
        // SAFETY: the size is the slice's, and the call blocks.
        unsafe { plain_write(*self, data.as_ptr(), size_of_val(data)) };
        plain_finish(*self);
    }

    fn read(&mut self, into: &mut [u32]) {
        // SAFETY: the size is the slice's, and the call blocks.
        unsafe { plain_read(*self, into.as_mut_ptr(), size_of_val(into)) }
    }

    fn read_fresh(&mut self, len: usize) -> Vec<u32> {
        let mut fresh = Vec::with_capacity(len);
        // SAFETY: the blocking read fills the `len` elements that there is room for.
        unsafe {
            plain_read(*self, fresh.as_mut_ptr(), len * 4);
            fresh.set_len(len);
        }
        fresh
    }
}

pub struct Opencl3 {
    device: opencl3::device::Device,
    context: opencl3::context::Context,
    queue: opencl3::command_queue::CommandQueue,
    kernel: opencl3::kernel::Kernel,
    small: [opencl3::memory::Buffer<f32>; 6],
    large: Option<opencl3::memory::Buffer<u32>>,
}

impl Opencl3 {
    pub fn new(device: &cl::Device) -> Self {
        let device = opencl3::device::Device::new(device.as_raw().cast());
        let context = opencl3::context::Context::from_device(&device).unwrap();
        let queue = opencl3::command_queue::CommandQueue::create_default(&context, 0).unwrap();
        let program =
            opencl3::program::Program::create_and_build_from_source(&context, SOURCE, "").unwrap();
        let kernel = opencl3::kernel::Kernel::create(&program, "axpy").unwrap();
        let (flags, ones) = (opencl3::memory::CL_MEM_COPY_HOST_PTR, &ONES);
        let small = [(); 6].map(|()| {
            // SAFETY: the driver copies `ITEMS` elements, which there are.
            unsafe { opencl3::memory::Buffer::create(&context, flags, ITEMS, ones.as_ptr() as _) }
                .unwrap()
        });
        Self {
            device,
            context,
            queue,
            kernel,
            small,
            large: None,
        }
    }
}

impl Contender for Opencl3 {
    fn launch(&mut self, count: usize, alternate: bool) -> f32 {
        for i in 0..count {
            let set = &self.small[first_of_set(i, alternate)..];
            // SAFETY: the arguments match the kernel, with one work-item for each element.
            unsafe {
                opencl3::kernel::ExecuteKernel::new(&self.kernel)
                    .set_arg(&(i as f32))
                    .set_arg(&set[0])
                    .set_arg(&set[1])
                    .set_arg(&set[2])
                    .set_global_work_size(ITEMS)
                    .enqueue_nd_range(&self.queue)
                    .unwrap();
            }
        }
        let (mut out, last) = (ONES, &self.small[first_of_set(count - 1, alternate) + 2]);
        // SAFETY: the read blocks.
        unsafe {
            self.queue
                .enqueue_read_buffer(last, CL_BLOCKING, 0, &mut out, &[])
        }
        .unwrap();
        out[0]
    }

    fn query(&mut self, count: usize) -> u64 {
        (0..count)
            .map(|_| u64::from(self.device.max_compute_units().unwrap()))
            .sum()
    }

    fn resize(&mut self, len: usize) {
        // SAFETY: there is no host pointer.
        self.large = Some(
            unsafe { opencl3::memory::Buffer::create(&self.context, 0, len, null_mut()) }.unwrap(),
        );
    }

    fn write(&mut self, data: &[u32]) {
        // SAFETY: the write blocks.
        unsafe {
            self.queue
                .enqueue_write_buffer(self.large.as_mut().unwrap(), CL_BLOCKING, 0, data, &[])
        }
        .unwrap();
        self.queue.finish().unwrap();
    }

    fn read(&mut self, into: &mut [u32]) {
        // SAFETY: the read blocks.
        unsafe {
            self.queue
                .enqueue_read_buffer(self.large.as_ref().unwrap(), CL_BLOCKING, 0, into, &[])
        }
        .unwrap();
    }
}

pub struct Ocl {
    device: ocl::Device,
    queue: ocl::Queue,
    kernel: ocl::Kernel,
    small: [ocl::Buffer<f32>; 6],
    large: Option<ocl::Buffer<u32>>,
}

impl Ocl {
    pub fn new(ours: &cl::Device) -> Self {
        // SAFETY: the handles are live for as long as the process.
        let (platform, device) = unsafe {
            let platform =
                ocl::core::PlatformId::from_raw(ours.platform().unwrap().as_raw().cast());
            (
                ocl::Platform::new(platform),
                ocl::Device::from(ocl::core::DeviceId::from_raw(ours.as_raw().cast())),
            )
        };
        let context = ocl::Context::builder()
            .platform(platform)
            .devices(device)
            .build()
            .unwrap();
        let queue = ocl::Queue::new(&context, device, None).unwrap();
        let program = ocl::Program::builder()
            .src(SOURCE)
            .devices(device)
            .build(&context)
            .unwrap();
        let small = [(); 6].map(|()| {
            ocl::Buffer::builder()
                .queue(queue.clone())
                .len(ITEMS)
                .copy_host_slice(&ONES)
                .build()
                .unwrap()
        });
        let mut kernel = ocl::Kernel::builder();
        kernel
            .program(&program)
            .name("axpy")
            .queue(queue.clone())
            .global_work_size(ITEMS);
        let kernel = kernel
            .arg(0f32)
            .arg(&small[0])
            .arg(&small[1])
            .arg(&small[2])
            .build()
            .unwrap();
        Self {
            device,
            queue,
            kernel,
            small,
            large: None,
        }
    }
}

impl Contender for Ocl {
    fn launch(&mut self, count: usize, alternate: bool) -> f32 {
        for i in 0..count {
            self.kernel.set_arg(0, i as f32).unwrap();
            for n in 0..3 {
                self.kernel
                    .set_arg(n + 1, &self.small[first_of_set(i, alternate) + n])
                    .unwrap();
            }
            // SAFETY: one work-item for each element.
            unsafe { self.kernel.enq() }.unwrap();
        }
        let mut out = ONES;
        self.small[first_of_set(count - 1, alternate) + 2]
            .read(&mut out[..])
            .enq()
            .unwrap();
        out[0]
    }

    fn query(&mut self, count: usize) -> u64 {
        let units = |_| match self
            .device
            .info(ocl::enums::DeviceInfo::MaxComputeUnits)
            .unwrap()
        {
            ocl::enums::DeviceInfoResult::MaxComputeUnits(units) => u64::from(units),
            other => panic!("{other}"),
        };
        (0..count).map(units).sum()
    }

    fn resize(&mut self, len: usize) {
        self.large = Some(
            ocl::Buffer::builder()
                .queue(self.queue.clone())
                .len(len)
                .build()
                .unwrap(),
        );
    }

    fn write(&mut self, data: &[u32]) {
        self.large.as_ref().unwrap().write(data).enq().unwrap();
        self.queue.finish().unwrap();
    }

    fn read(&mut self, into: &mut [u32]) {
        self.large.as_ref().unwrap().read(into).enq().unwrap();
    }
}
