//! Apple, AMD, Intel's GPUs, Rusticl and clvk, as the shim imitates them.

use std::time::{Duration, Instant};

use cl::sys::*;
use cl::{Buffer, CommandBuffer, Context, Device, ErrorKind, Null, Pipe, Program, Queue};
use cl_shim::Answer::{self, Bytes, Text};
use cl_shim::{AMD_FREE_MEMORY, Quirks, Vendor, state};
use cl_tests::require;

use crate::{calls, on_shim};

fn like(vendor: Vendor, answers: &'static [(cl_uint, Answer)], body: impl FnOnce()) {
    let vendor = Some(vendor);
    on_shim(Quirks::NONE, || {
        // Under another name Oclgrind would be entered by several threads.
        require!(crate::has_threads(), "a thread-safe driver");
        state().quirks = Quirks {
            vendor,
            answers,
            ..Quirks::NONE
        };
        body()
    });
}

const APPLE: &[(cl_uint, Answer)] = &[
    (CL_PLATFORM_NAME, Text("Apple")),
    (CL_DEVICE_NAME, Text("Apple M2")),
];

#[test]
fn apple_fills_memory() {
    like(Vendor::AppleSilicon, APPLE, || {
        let queue = cl_tests::queue();
        let mut x = Buffer::from_slice(&queue, &[1; 64]).unwrap();
        x.fill(&queue, 7).unwrap();
        assert_eq!(x.to_vec(&queue).unwrap(), [7; 64]);
    });
}

#[test]
fn apples_ticks_become_time() {
    const PAUSE: Duration = Duration::from_millis(50);
    like(Vendor::AppleSilicon, APPLE, || {
        require!(
            std::env::var_os("CL_QUIRKS").is_none(),
            "quirks as they are detected"
        );
        let queue = Queue::builder(&cl_tests::context())
            .profiling(true)
            .build()
            .unwrap();
        let (mut x, began) = (Buffer::<u8>::zeros(&queue, 4).unwrap(), Instant::now());
        let mut stamp = || {
            queue
                .event_for(|queue| x.fill(queue, 1))
                .unwrap()
                .timing()
                .unwrap()
                .ended
        };
        let first = stamp();
        std::thread::sleep(PAUSE);
        let between = stamp() - first;
        assert!(
            PAUSE / 2 < between && between < 2 * began.elapsed(),
            "{between:?}"
        );
    });
}

#[test]
fn a_struct_of_the_wrong_size_is_refused_on_an_intel_gpu() {
    const GPU: [u8; 8] = CL_DEVICE_TYPE_GPU.to_ne_bytes();
    let answers = &[
        (CL_PLATFORM_NAME, Text("Intel(R) OpenCL Graphics")),
        (CL_DEVICE_TYPE, Bytes(&GPU)),
    ];
    like(Vendor::IntelGpu, answers, || {
        let source = "typedef struct { int a[16]; } S; kernel void k(S s) {}";
        let (queue, k) = cl_tests::kernel_of(source);
        // SAFETY: the kernel does nothing.
        let error = unsafe { k.launch(&queue, 1, ([1, 2],)) }.unwrap_err();
        assert!(
            error.message().contains("expects `S` (64 bytes)"),
            "{error}"
        );
    });
}

#[test]
fn amd_makes_pipes() {
    like(Vendor::Amd, &[], || {
        match Pipe::<i32>::new(&cl_tests::context(), 4) {
            Ok(pipe) => assert_eq!(pipe.max_packets().unwrap(), 4),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Unsupported);
                cl_tests::skipped("pipes");
            }
        }
    });
}

#[test]
fn amd_gives_both_figures_of_its_free_memory() {
    like(Vendor::Amd, &[], || {
        assert_eq!(
            Device::auto().unwrap().global_free_memory_amd().unwrap(),
            AMD_FREE_MEMORY
        );
    });
}

#[test]
fn amd_gives_its_peers_and_its_place_on_the_bus() {
    const TOPOLOGY: [u8; 24] = {
        let mut bytes = [0; 24];
        (bytes[0], bytes[21], bytes[22], bytes[23]) = (1, 0xC3, 2, 1);
        bytes
    };
    const ANSWERS: &[(cl_uint, Answer)] = &[
        (CL_DEVICE_TOPOLOGY_AMD, Bytes(&TOPOLOGY)),
        (CL_DEVICE_EXTENSIONS, Text("cl_amd_copy_buffer_p2p")),
    ];
    like(Vendor::Amd, ANSWERS, || {
        let device = Device::auto().unwrap();
        let place = device.topology_pcie_amd().unwrap();
        assert_eq!((place.bus, place.device, place.function), (0xC3, 2, 1));
        assert_eq!(place.type_, CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD);
        assert_eq!(device.topology_amd().unwrap(), TOPOLOGY);
        assert_eq!(device.p2p_devices_amd().unwrap(), [device]);
    });
}

#[test]
fn amds_failed_link_says_what_to_look_for() {
    like(Vendor::Amd, &[], || {
        let context = cl_tests::context();
        let object = || {
            Program::builder(&context)
                .source("int f(void) { return 1; }")
                .compile()
                .unwrap()
        };
        let error = Program::linker(&context)
            .input(&object())
            .input(&object())
            .link()
            .unwrap_err();
        assert!(
            error.message().ends_with(
                "there is no log: look for a function that is defined twice, or nowhere"
            ),
            "{error}"
        );
    });
}

#[test]
fn amd_answers_about_sub_groups_as_opencl_2_0() {
    like(Vendor::Amd, &[], || {
        let sizes = || {
            let (context, device) = (cl_tests::context(), Device::auto().unwrap());
            let k = Program::from_source(&context, "kernel void k(int a) {}")?.kernel("k")?;
            k.sub_group_count_for_ndrange(&device, &[64])
        };
        let Ok(count) = sizes() else {
            return cl_tests::skipped("sub-groups");
        };
        crate::assert_holds(&[]);
        state().quirks.version = Some((2, 0));
        state().quirks.answers = &[
            (CL_DEVICE_VERSION, Text("OpenCL 2.0 ")),
            (CL_DEVICE_EXTENSIONS, Text("cl_khr_subgroups")),
        ];
        assert_eq!(sizes().unwrap(), count);
        assert_eq!(calls("clGetKernelSubGroupInfoKHR"), 1);
    });
}

#[test]
fn rusticl_gives_the_binary_of_a_program_for_one_of_two_devices() {
    like(Vendor::Rusticl, &[], || {
        let devices = Device::auto()
            .unwrap()
            .platform()
            .unwrap()
            .devices()
            .unwrap();
        require!(devices.len() == 2, "two devices");
        let context = Context::builder().devices(&devices).build().unwrap();
        let builder = Program::builder(&context).source("kernel void k(int a) {}");
        let binaries = builder
            .devices(&devices[..1])
            .build()
            .unwrap()
            .binaries()
            .unwrap();
        assert_eq!(
            Vec::from_iter(binaries.iter().map(|binary| binary.device())),
            [&devices[0]]
        );
    });
}

#[test]
fn clvk_takes_empty_memory_and_explains_null() {
    like(Vendor::Clvk, &[(CL_PLATFORM_NAME, Text("clvk"))], || {
        let source = "kernel void k(global int *x, global const int *unused) { *x += 1; }";
        let (queue, k) = cl_tests::kernel_of(source);
        let [mut x, empty, full] = [1, 0, 4].map(|len| Buffer::<i32>::zeros(&queue, len).unwrap());
        // SAFETY: the kernel uses one element of `x`.
        let error = unsafe {
            k.launch(&queue, 1, (&mut x, &empty)).unwrap();
            k.launch(&queue, 1, (&mut x, &full.slice(0..0).unwrap()))
                .unwrap();
            k.launch(&queue, 1, (&mut x, Null)).unwrap_err()
        };
        assert!(error.message().contains("takes no `Null`"), "{error}");
        assert_eq!(x.to_vec(&queue).unwrap(), [2]);
    });
}

#[test]
fn the_host_replays_for_a_revision_of_command_buffers_that_is_not_known() {
    let mut entry = [0; 68];
    entry[..4].copy_from_slice(&(1u32 << 22 | 1 << 12).to_ne_bytes());
    entry[4..25].copy_from_slice(b"cl_khr_command_buffer");
    let answers = vec![
        (CL_DEVICE_EXTENSIONS, Text("cl_khr_command_buffer")),
        (
            CL_DEVICE_EXTENSIONS_WITH_VERSION,
            Bytes(entry.to_vec().leak()),
        ),
    ];
    on_shim(
        Quirks {
            answers: answers.leak(),
            ..Quirks::NONE
        },
        || {
            let source = "kernel void k(global int *x) { *x += 1; }";
            let (queue, k) = cl_tests::kernel_of(source);
            let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
            // SAFETY: the kernel uses one element.
            let recorded =
                CommandBuffer::record(&queue, |queue| unsafe { k.launch(queue, 1, (&mut x,)) })
                    .unwrap();
            recorded.replay(&queue).unwrap();
            assert_eq!(
                (x.to_vec(&queue).unwrap(), calls("clCreateCommandBufferKHR")),
                (vec![1], 0)
            );
        },
    );
}

#[test]
fn a_signature_from_spirv_that_calls_an_integer_signed_takes_an_unsigned_one() {
    let answers = const {
        &[
            (CL_KERNEL_ARG_NAME, Text("out")),
            (CL_KERNEL_ARG_TYPE_NAME, Text("int*")),
            (
                CL_KERNEL_ARG_ADDRESS_QUALIFIER,
                Bytes(&CL_KERNEL_ARG_ADDRESS_GLOBAL.to_ne_bytes()),
            ),
            (
                CL_KERNEL_ARG_ACCESS_QUALIFIER,
                Bytes(&CL_KERNEL_ARG_ACCESS_NONE.to_ne_bytes()),
            ),
            (CL_KERNEL_ARG_TYPE_QUALIFIER, Bytes(&[0; 8])),
        ]
    };
    on_shim(
        Quirks {
            answers,
            ..Quirks::NONE
        },
        || {
            let (queue, module) = (cl_tests::queue(), cl_tests::spirv::module());
            let builder = Program::builder(&queue.context().unwrap());
            // SAFETY: the module is valid.
            let Ok(program) = unsafe { builder.spirv(cl::bytemuck::cast_slice(&module)) }.build()
            else {
                return cl_tests::skipped("SPIR-V");
            };
            let result = program.kernel("result").unwrap();
            let mut out = Buffer::<u32>::zeros(&queue, 1).unwrap();
            // SAFETY: the kernel writes one element.
            unsafe {
                result.launch(&queue, 1, (&mut out,)).unwrap();
                result
                    .launch(&queue, 1, (&mut out.view_as_mut::<f32>().unwrap(),))
                    .unwrap_err();
            }
            assert_eq!(out.to_vec(&queue).unwrap(), [5]);
        },
    );
}
