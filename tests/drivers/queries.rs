//! Every query of every object: each is answered or said to be unsupported, and the typed getters
//! give what the object was made with.

use cl::enums::*;
use cl::flags::*;
use cl::info::*;
use cl::{
    Buffer, Device, ErrorKind, Event, Image, ImageFormat, Kernel, Pipe, Platform, Program, Queue,
    Sampler, Version,
};
use cl_tests::require;

/// Asks every query of a family. Only those in `may_fail` may be claimed and then refused.
#[track_caller]
fn sweep<Q: Query>(may_fail: &[&str], ask: impl Fn(Q) -> cl::Result<Value>) {
    let (mut answered, mut failures) = (0, Vec::new());
    for &query in Q::ALL {
        match ask(query) {
            Ok(value) => {
                assert!(
                    !value.to_string().contains('\0'),
                    "{}: {value:?}",
                    query.name()
                );
                answered += 1;
            }
            Err(_) if may_fail.contains(&query.name()) => {}
            // What OpenCL 1.2 has, every driver under test has.
            Err(error)
                if error.kind() == ErrorKind::Unsupported
                    && query.since().is_none_or(|since| since > (1, 2)) => {}
            Err(error) => failures.push(format!("{}: {error}", query.name())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(answered > 0);
}

fn device() -> Device {
    Device::auto().unwrap()
}

fn kernel() -> Kernel {
    let source = "kernel __attribute__((reqd_work_group_size(4, 2, 1)))
        void k(global const float *restrict in, global float *out, local int *tile, uint n) {
            local float shared[64];
            shared[get_local_id(0)] = in[n];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[n] = shared[n];
        }";
    Program::from_source(&cl_tests::context(), source)
        .unwrap()
        .kernel("k")
        .unwrap()
}

fn finished_write(queue: &Queue) -> Event {
    let mut buffer = Buffer::<u8>::zeros(queue, 4).unwrap();
    let event = queue
        .event_for(|queue| buffer.write(queue, &[1, 2, 3, 4]))
        .unwrap();
    queue.finish().unwrap();
    event
}

#[test]
fn platforms_answer() {
    for platform in Platform::all().unwrap() {
        // NVIDIA lists the extension without this query, here and for the device.
        sweep(
            &["CL_PLATFORM_SEMAPHORE_TYPES_KHR"],
            |query: PlatformInfo| platform.info(query),
        );
        assert!(platform.version().unwrap() >= Version::new(1, 2, 0));
        assert_eq!(platform.profile().unwrap(), "FULL_PROFILE");
        assert!(format!("{platform:?}").contains(&platform.name().unwrap()));
    }
}

#[test]
fn devices_answer() {
    for device in Device::all().unwrap() {
        // PoCL 3.1 has a revision of the extension from before this query.
        let newer = "CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR";
        sweep(
            &[newer, "CL_DEVICE_SEMAPHORE_TYPES_KHR"],
            |query: DeviceInfo| device.info(query),
        );
        assert!(format!("{device:?}").contains(&device.name().unwrap()));
    }
}

#[test]
fn device_answers_have_useful_types() {
    let device = device();
    let (name, extensions) = (device.name().unwrap(), device.extensions().unwrap());
    assert_eq!(name, name.trim());
    assert!(
        extensions
            .iter()
            .all(|name| !name.is_empty() && !name.contains(' '))
    );
    assert!(
        extensions
            .iter()
            .any(|name| name == "cl_khr_byte_addressable_store")
    );
    assert!(
        device
            .platform()
            .unwrap()
            .devices()
            .unwrap()
            .contains(&device)
    );
    assert_eq!(device.parent_device().unwrap(), None);
    assert!(device.available().unwrap());
    assert!(
        device
            .single_fp_config()
            .unwrap()
            .contains(DeviceFpConfig::INF_NAN)
    );
    let dimensions = device.max_work_item_dimensions().unwrap() as usize;
    assert_eq!(device.max_work_item_sizes().unwrap().len(), dimensions);
    let units = Value::Unsigned(device.max_compute_units().unwrap().into());
    assert_eq!(device.info(DeviceInfo::MaxComputeUnits).unwrap(), units);
}

#[test]
fn versions_as_numbers_agree_with_versions_as_text() {
    let device = device();
    let stated = device.version().unwrap();
    require!(stated >= Version::new(3, 0, 0), "OpenCL 3.0");
    let numeric = device.numeric_version().unwrap();
    assert_eq!(
        (numeric.major(), numeric.minor()),
        (stated.major(), stated.minor())
    );
    let versioned = device.extensions_with_version().unwrap();
    let store = versioned
        .iter()
        .find(|e| e.name == "cl_khr_byte_addressable_store")
        .unwrap();
    assert_eq!(store.version, Version::new(1, 0, 0));
    // PoCL and NVIDIA answer this one in 4 bytes and not 8.
    let enqueues = !device.device_enqueue_capabilities().unwrap().is_empty();
    assert_eq!(enqueues, device.max_on_device_queues().unwrap() > 0);
}

#[test]
fn any_query_can_be_asked_by_number() {
    let device = device();
    let units = device.max_compute_units().unwrap().to_ne_bytes();
    let asked = device.info_bytes(cl::sys::CL_DEVICE_MAX_COMPUTE_UNITS);
    assert_eq!(asked.unwrap(), units);
    let error = device.info_bytes(0x7ABC).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    assert!(error.message().contains("the query 0x7ABC"), "{error}");

    // Khronos's numbers and the vendors', among which drivers keep queries that nobody lists.
    let (kernel, queue) = (kernel(), cl_tests::queue());
    let (program, event) = (kernel.program().unwrap(), finished_write(&queue));
    let buffer = Buffer::<u8>::zeros(&queue, 4).unwrap();
    let objects: [&dyn Fn(u32) -> cl::Result<Vec<u8>>; 7] = [
        &|number| device.info_bytes(number),
        &|number| queue.info_bytes(number),
        &|number| buffer.info_bytes(number),
        &|number| event.info_bytes(number),
        &|number| program.info_bytes(number),
        &|number| kernel.info_bytes(number),
        &|number| kernel.work_group_info_bytes(&device, number),
    ];
    for ask in objects {
        let numbers = (0x1000..0x1300).chain(0x2000..0x2080).chain(0x4000..0x4300);
        assert!(numbers.filter(|&number| ask(number).is_ok()).count() > 2);
    }
    let binaries = program.info_bytes(cl::sys::CL_PROGRAM_BINARIES);
    assert_eq!(binaries.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_vendors_query_is_answered_or_names_its_extension() {
    let (device, extension) = (device(), "cl_nv_device_attribute_query");
    if device.has_extension(extension) {
        assert_eq!(device.warp_size_nv().unwrap(), 32);
        let pci = device.pci_bus_info_khr().unwrap();
        assert_eq!(device.pci_bus_id_nv().unwrap(), pci.pci_bus);
        assert_eq!(device.pci_domain_id_nv().unwrap(), pci.pci_domain);
    } else {
        assert!(
            device
                .warp_size_nv()
                .unwrap_err()
                .message()
                .contains(extension)
        );
    }
}

#[test]
fn contexts_answer() {
    let context = cl_tests::context();
    sweep(&[], |query: ContextInfo| context.info(query));
    assert_eq!(
        (context.devices().unwrap(), context.num_devices().unwrap()),
        (vec![device()], 1)
    );
    assert!(format!("{context:?}").contains(&device().name().unwrap()));
}

#[test]
fn queues_answer() {
    let context = cl_tests::context();
    let queue = Queue::builder(&context).profiling(true).build().unwrap();
    // Only a queue on the device has a size, and Intel's driver refuses to say that there is none.
    sweep(
        &["CL_QUEUE_SIZE", "CL_QUEUE_DEVICE_DEFAULT"],
        |query: CommandQueueInfo| queue.info(query),
    );
    assert_eq!(
        (queue.context().unwrap(), queue.device().unwrap()),
        (context, device())
    );
    assert_eq!(
        queue.properties().unwrap(),
        CommandQueueProperties::PROFILING_ENABLE
    );
    assert!(format!("{queue:?}").contains(&device().name().unwrap()));
}

#[test]
fn a_handle_in_an_answer_outlives_the_object_that_gave_it() {
    let context = kernel().program().unwrap().context().unwrap();
    assert_eq!(context.devices().unwrap(), [device()]);
    let queue = Queue::new(&context).unwrap();
    let before = queue.reference_count().unwrap();
    for _ in 0..3 {
        assert_eq!(queue.context().unwrap(), context);
    }
    assert_eq!(queue.reference_count().unwrap(), before);
    let event = finished_write(&queue);
    drop((queue, context));
    event.command_queue().unwrap().unwrap().finish().unwrap();
}

#[test]
fn buffers_answer() {
    let queue = cl_tests::queue();
    let buffer = Buffer::<u32>::zeros(&queue, 10).unwrap();
    // Only a buffer that was made to have one has a device address.
    sweep(&["CL_MEM_DEVICE_ADDRESS_EXT"], |query: MemInfo| {
        buffer.info(query)
    });
    assert_eq!((buffer.size().unwrap(), buffer.offset().unwrap()), (40, 0));
    assert_eq!(buffer.mem_type().unwrap(), MemObjectType::BUFFER);
    assert!(buffer.flags().unwrap().contains(MemFlags::READ_WRITE));
    assert_eq!(buffer.context().unwrap(), queue.context().unwrap());
    assert!(buffer.associated_memobject().unwrap().is_none());
    assert!(format!("{buffer:?}").contains("u32"));
}

#[test]
fn programs_and_their_builds_answer() {
    let (program, device) = (kernel().program().unwrap(), device());
    sweep(&[], |query: ProgramInfo| program.info(query));
    sweep(&[], |query: ProgramBuildInfo| {
        program.build_info(&device, query)
    });
    assert_eq!(
        (
            program.num_kernels().unwrap(),
            program.num_devices().unwrap()
        ),
        (1, 1)
    );
    assert_eq!(program.kernel_names().unwrap(), ["k"]);
    assert_eq!(
        program.binary_sizes().unwrap(),
        [program.binaries().unwrap()[0].bytes().len()]
    );
    assert_eq!(program.build_status(&device).unwrap(), BuildStatus::SUCCESS);
    assert_eq!(
        program.binary_type(&device).unwrap(),
        ProgramBinaryType::EXECUTABLE
    );
    assert!(
        program
            .build_options(&device)
            .unwrap()
            .contains("-cl-kernel-arg-info")
    );
}

#[test]
fn kernels_and_their_arguments_answer() {
    let kernel = kernel();
    sweep(&[], |query: KernelInfo| kernel.info(query));
    assert_eq!(
        (kernel.function_name().unwrap(), kernel.num_args().unwrap()),
        ("k".into(), 4)
    );
    assert!(format!("{kernel:?}").contains("tile"));
    let expected = [
        ("in", "float*", KernelArgAddressQualifier::GLOBAL),
        ("out", "float*", KernelArgAddressQualifier::GLOBAL),
        ("tile", "int*", KernelArgAddressQualifier::LOCAL),
        ("n", "uint", KernelArgAddressQualifier::PRIVATE),
    ];
    for (index, (name, type_name, address)) in (0..).zip(expected) {
        sweep(&[], |query: KernelArgInfo| kernel.arg_info(index, query));
        assert_eq!(kernel.arg_name(index).unwrap(), name);
        assert_eq!(kernel.arg_type_name(index).unwrap(), type_name);
        assert_eq!(kernel.arg_address_qualifier(index).unwrap(), address);
        assert_eq!(
            kernel.arg_access_qualifier(index).unwrap(),
            KernelArgAccessQualifier::NONE
        );
    }
    let qualifiers = KernelArgTypeQualifier::CONST | KernelArgTypeQualifier::RESTRICT;
    assert_eq!(kernel.arg_type_qualifier(0).unwrap(), qualifiers);
    assert!(kernel.arg_name(4).is_err());
}

#[test]
fn work_groups_answer() {
    let (kernel, device) = (kernel(), device());
    // Only a built-in kernel has a largest global size.
    let ask = |query: KernelWorkGroupInfo| kernel.work_group_info(&device, query);
    sweep(&["CL_KERNEL_GLOBAL_WORK_SIZE"], ask);
    assert_eq!(kernel.compile_work_group_size(&device).unwrap(), [4, 2, 1]);
    assert!(kernel.local_mem_size(&device).unwrap() >= 256);
    let limit = device.max_work_group_size().unwrap();
    assert!((8..=limit).contains(&kernel.work_group_size(&device).unwrap()));
}

#[test]
fn sub_groups_answer() {
    let (kernel, device) = (kernel(), device());
    if device.max_num_sub_groups().unwrap_or(0) == 0 {
        assert!(
            kernel
                .sub_group_count_for_ndrange(&device, &[4, 2, 1])
                .is_err()
        );
    }
    require!(device.max_num_sub_groups().unwrap_or(0) > 0, "sub-groups");
    // PoCL 7.1 lists Intel's extension without its query.
    sweep(
        &["CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL"],
        |query: KernelSubGroupInfo| {
            let count = query == KernelSubGroupInfo::LocalSizeForSubGroupCount;
            kernel.sub_group_info(&device, query, if count { &[1] } else { &[4, 2, 1] })
        },
    );
    let size = kernel
        .max_sub_group_size_for_ndrange(&device, &[4, 2, 1])
        .unwrap();
    let count = kernel
        .sub_group_count_for_ndrange(&device, &[4, 2, 1])
        .unwrap();
    assert!(
        size * count >= 8 && count <= 8,
        "{count} sub-groups of {size}"
    );
}

#[test]
fn events_and_their_profiles_answer() {
    let context = cl_tests::context();
    let queue = Queue::builder(&context).profiling(true).build().unwrap();
    let event = finished_write(&queue);
    sweep(&[], |query: EventInfo| event.info(query));
    sweep(&[], |query: ProfilingInfo| event.profiling_info(query));
    assert_eq!(event.status().unwrap(), ExecutionStatus::COMPLETE);
    assert_eq!(event.command_type().unwrap(), CommandType::WRITE_BUFFER);
    assert_eq!(
        (event.command_queue().unwrap(), event.context().unwrap()),
        (Some(queue), context)
    );
    let times = [
        event.profiling_command_queued(),
        event.profiling_command_start(),
        event.profiling_command_end(),
    ];
    assert!(times.map(Result::unwrap).is_sorted());
    assert!(format!("{event:?}").contains("COMPLETE"));
}

#[test]
fn images_answer() {
    require!(device().image_support().unwrap(), "images");
    let format = ImageFormat {
        channel_order: ChannelOrder::RGBA,
        channel_type: ChannelType::UNORM_INT8,
    };
    let image = Image::<[u8; 4]>::zeros(&cl_tests::queue(), format, [5, 3]).unwrap();
    sweep(&[], |query: ImageInfo| image.image_info(query));
    sweep(&["CL_MEM_DEVICE_ADDRESS_EXT"], |query: MemInfo| {
        image.info(query)
    });
    assert_eq!(
        (image.format().unwrap(), image.element_size().unwrap()),
        (format, 4)
    );
    assert_eq!(
        [image.width(), image.height(), image.depth()].map(Result::unwrap),
        [5, 3, 0]
    );
    assert_eq!(image.mem_type().unwrap(), MemObjectType::IMAGE2D);
    assert!(image.buffer().unwrap().is_none());
    assert!(format!("{image:?}").contains("RGBA"));
}

#[test]
fn samplers_answer() {
    require!(device().image_support().unwrap(), "images");
    let context = cl_tests::context();
    let builder = Sampler::builder(&context).normalized_coords(true);
    let builder = builder
        .addressing_mode(AddressingMode::REPEAT)
        .filter_mode(FilterMode::LINEAR);
    let sampler = builder.build().unwrap();
    sweep(&[], |query: SamplerInfo| sampler.info(query));
    assert!(sampler.normalized_coords().unwrap());
    assert_eq!(sampler.addressing_mode().unwrap(), AddressingMode::REPEAT);
    assert_eq!(sampler.filter_mode().unwrap(), FilterMode::LINEAR);
    assert_eq!(sampler.context().unwrap(), context);
    assert!(format!("{sampler:?}").contains("LINEAR"));
}

#[test]
fn pipes_answer() {
    require!(device().pipe_support().unwrap_or(false), "pipes");
    let pipe = Pipe::<u64>::new(&cl_tests::context(), 6).unwrap();
    sweep(&[], |query: PipeInfo| pipe.pipe_info(query));
    sweep(&[], |query: MemInfo| pipe.info(query));
    assert_eq!(
        (pipe.packet_size().unwrap(), pipe.max_packets().unwrap()),
        (8, 6)
    );
    assert_eq!(pipe.mem_type().unwrap(), MemObjectType::PIPE);
    assert!(format!("{pipe:?}").contains("u64"));
}
