//! Finding devices, splitting them, and making contexts.

use std::sync::mpsc;
use std::time::Duration;

use cl::flags::{DeviceAffinityDomain, DeviceType};
use cl::{
    Buffer, Context, Device, DeviceFilter, ErrorKind, Partition, Platform, Program, Queue, Version,
};
use cl_tests::isolate::isolated;
use cl_tests::require;

#[test]
fn every_device_belongs_to_the_platform_that_lists_it() {
    let mut listed = Vec::new();
    for platform in Platform::all().unwrap() {
        for device in platform.devices().unwrap() {
            assert_eq!(device.platform().unwrap(), platform);
            listed.push(device);
        }
    }
    assert!(!listed.is_empty());
    assert_eq!(listed, Device::all().unwrap());
}

#[test]
fn text_selects_by_index_platform_type_and_name() {
    let all = Device::all().unwrap();
    let (last, first) = (all.len() - 1, &all[0]);
    assert_eq!(Device::select(&last.to_string()).unwrap(), all[last]);
    assert_eq!(&Device::select(" 0:0 ").unwrap(), first);
    assert_eq!(
        &Device::select(&first.name().unwrap().to_uppercase()).unwrap(),
        first
    );
    let platform = first.platform().unwrap().name().unwrap().to_lowercase();
    assert_eq!(&Device::select(&format!("{platform}:0")).unwrap(), first);
    assert!(
        Device::select("CPU")
            .unwrap()
            .device_type()
            .unwrap()
            .contains(DeviceType::CPU)
    );
}

#[test]
fn text_that_matches_nothing_lists_the_devices() {
    let name = Device::all().unwrap()[0].name().unwrap();
    for text in ["no such thing", "99", "0:99", "99:0"] {
        let error = Device::select(text).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        assert!(error.message().contains(&format!("`{text}`")), "{error}");
        assert!(
            error.message().contains(&format!("0 or 0:0  {name}")),
            "{error}"
        );
    }
}

#[test]
fn auto_follows_the_variable_and_names_it_in_an_error() {
    isolated(
        |child| child.env("CL_DEVICE", "abacus"),
        || {
            let (error, line) = (Context::auto().unwrap_err(), line!());
            assert!(
                error
                    .message()
                    .starts_with("no device matches CL_DEVICE=abacus"),
                "{error}"
            );
            assert_eq!(
                (error.location().file(), error.location().line()),
                (file!(), line)
            );
        },
    );
}

#[test]
fn auto_prefers_a_gpu_and_else_takes_any_device() {
    isolated(
        |child| child.env("CL_DEVICE", ""),
        || {
            let gpus = DeviceFilter::new()
                .device_type(DeviceType::GPU)
                .all()
                .unwrap();
            let all = Device::all().unwrap();
            assert_eq!(&Device::auto().unwrap(), gpus.first().unwrap_or(&all[0]));
        },
    );
}

#[test]
fn a_filter_needs_all_its_conditions() {
    let device = Device::auto().unwrap();
    let filter = DeviceFilter::new()
        .name(&device.name().unwrap().to_uppercase())
        .device_type(device.device_type().unwrap())
        .extension(&device.extensions().unwrap()[0])
        .min_version(Version::new(1, 1, 0));
    assert!(filter.all().unwrap().contains(&device));
    assert_eq!(filter.clone().extension("cl_no_such").all().unwrap(), []);
    let error = filter
        .min_version(Version::new(9, 0, 0))
        .first()
        .unwrap_err();
    assert!(
        error.message().contains("and OpenCL 9.0 or later"),
        "{error}"
    );
}

#[test]
fn a_device_is_found_by_its_uuid() {
    let device = Device::auto().unwrap();
    require!(device.has_extension("cl_khr_device_uuid"), "no UUID");
    let uuid = device.uuid().unwrap();
    assert!(
        DeviceFilter::new()
            .uuid(uuid)
            .all()
            .unwrap()
            .contains(&device)
    );
    assert_eq!(DeviceFilter::new().uuid([0xA5; 16]).all().unwrap(), []);
}

#[test]
fn devices_and_platforms_print_their_names() {
    let device = Device::auto().unwrap();
    let platform = device.platform().unwrap();
    assert_eq!(device.to_string(), device.name().unwrap());
    assert_eq!(platform.to_string(), platform.name().unwrap());
}

#[test]
fn sub_devices_run_kernels_after_their_parent_is_dropped() {
    let device = Device::auto().unwrap();
    require!(
        device.partition_max_sub_devices().unwrap() > 1,
        "cannot be split"
    );
    let units = device.max_compute_units().unwrap();
    let parts = device.partition(Partition::Equally(1)).unwrap();
    assert_eq!(parts.len() as u32, units);
    assert_eq!(parts[1].parent_device().unwrap(), Some(device.clone()));
    assert_eq!(device.parent_device().unwrap(), None);
    let counted = device
        .partition(Partition::ByCounts(&[1, units - 1]))
        .unwrap();
    assert_eq!(counted[1].max_compute_units().unwrap(), units - 1);
    let kinds = device.partition_properties().unwrap();
    assert!(kinds.contains(&cl::info::PartitionKind::BY_COUNTS));
    assert_eq!(device.partition_type().unwrap(), None);
    let how = parts[1].info(cl::info::DeviceInfo::PartitionType).unwrap();
    assert_eq!(
        how.to_string(),
        "{kind: CL_DEVICE_PARTITION_EQUALLY, values: 1}"
    );

    let context = Context::builder().devices(&parts[..2]).build().unwrap();
    let queue = Queue::builder(&context).device(&parts[1]).build().unwrap();
    drop((device, parts));
    let source = "kernel void set(global int *x) { x[0] = 5; }";
    let kernel = Program::from_source(&context, source)
        .unwrap()
        .kernel("set")
        .unwrap();
    let mut x = Buffer::<i32>::zeros(&queue, 1).unwrap();
    launch!(kernel, &queue, 1, (&mut x,)).unwrap();
    assert_eq!(x.to_vec(&queue).unwrap(), [5]);
}

#[test]
fn a_split_that_cannot_be_made_gives_the_figures() {
    let device = Device::auto().unwrap();
    require!(
        device.partition_max_sub_devices().unwrap() > 1,
        "cannot be split"
    );
    let units = device.max_compute_units().unwrap();
    let error = device
        .partition(Partition::ByCounts(&[units, 1]))
        .unwrap_err();
    assert!(
        error
            .message()
            .starts_with(&format!("{} compute units", units + 1)),
        "{error}"
    );
    assert_eq!(
        device.partition(Partition::Equally(0)).unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    let numa = DeviceAffinityDomain::NUMA;
    match device.partition(Partition::ByAffinity(numa)) {
        Ok(parts) => assert!(!parts.is_empty()),
        Err(error) if device.partition_affinity_domain().unwrap().contains(numa) => {
            assert!(error.code().is_some())
        }
        Err(error) => assert!(error.message().contains("cannot be split by"), "{error}"),
    }
}

#[test]
fn timers_advance() {
    let device = Device::auto().unwrap();
    let first = device.device_and_host_timer();
    if let Err(error) = &first {
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
    }
    require!(first.is_ok(), "no timers");
    std::thread::sleep(Duration::from_millis(2));
    assert!(device.host_timer().unwrap() > first.unwrap().1);
}

#[test]
fn a_call_that_is_too_new_names_both_versions() {
    let device = Device::auto().unwrap();
    require!(
        device.version().unwrap() == Version::new(1, 2, 0),
        "not OpenCL 1.2"
    );
    let error = device.host_timer().unwrap_err();
    assert_eq!(
        (error.kind(), error.call()),
        (ErrorKind::Unsupported, Some("clGetHostTimer"))
    );
    assert!(
        error.message().contains("needs OpenCL 2.1") && error.message().ends_with("has OpenCL 1.2")
    );
}

#[test]
fn a_context_by_type_has_all_such_devices_of_one_platform() {
    let context = Context::builder()
        .device_type(DeviceType::CPU)
        .build()
        .unwrap();
    let devices = context.devices().unwrap();
    assert_eq!(devices, devices[0].platform().unwrap().devices().unwrap());
    assert_eq!(Queue::new(&context).unwrap().context().unwrap(), context);
}

#[test]
fn a_context_without_devices_and_a_queue_on_a_foreign_one_are_refused() {
    assert_eq!(
        Context::builder().devices([]).build().unwrap_err().kind(),
        ErrorKind::InvalidInput
    );
    let all = Device::all().unwrap();
    require!(all.len() > 1, "only one device");
    let error = Queue::builder(&Context::new(&all[0]).unwrap())
        .device(&all[1])
        .build()
        .unwrap_err();
    assert!(
        error.message().ends_with("is not in this context"),
        "{error}"
    );
}

#[test]
fn properties_reach_the_driver() {
    let context = Context::builder().interop_user_sync(true).build();
    require!(
        context.is_ok(),
        "the driver refuses CL_CONTEXT_INTEROP_USER_SYNC"
    );
    let properties = context.unwrap().properties().unwrap();
    assert!(
        properties
            .chunks(2)
            .any(|pair| pair == [cl::sys::CL_CONTEXT_INTEROP_USER_SYNC, 1])
    );
}

#[test]
fn the_destructor_callback_runs_after_the_last_child_is_gone() {
    let (sender, receiver) = mpsc::channel();
    let context = cl_tests::context();
    context
        .on_destroy(move || sender.send(()).unwrap())
        .unwrap();
    let buffer = Buffer::<u8>::from_slice(&Queue::new(&context).unwrap(), &[1]).unwrap();
    drop(context);
    assert!(receiver.recv_timeout(Duration::from_millis(50)).is_err());
    drop(buffer);
    receiver.recv_timeout(crate::PATIENCE).unwrap();
}

#[test]
fn the_error_callback_gets_the_drivers_message() {
    let (sender, receiver) = mpsc::channel();
    let context = Context::builder()
        .on_error(move |text| drop(sender.send(text.to_owned())))
        .build()
        .unwrap();
    let api = cl::sys::load().unwrap();
    let (no_such_query, mut size) = (1, 0);
    // SAFETY: the context is live, and only a size is asked for.
    let status = unsafe {
        api.clGetContextInfo(
            context.as_raw(),
            no_such_query,
            0,
            std::ptr::null_mut(),
            &mut size,
        )
    };
    assert_eq!(status.unwrap(), cl::sys::CL_INVALID_VALUE);
    let text = receiver.recv_timeout(Duration::from_millis(500));
    require!(text.is_ok(), "the driver does not report this mistake");
    assert!(!text.unwrap().is_empty());
}

#[test]
fn errors_are_small_and_cross_threads() {
    fn shareable<T: Send + Sync + 'static>() {}
    shareable::<cl::Error>();
    assert_eq!(size_of::<cl::Result<()>>(), size_of::<usize>());
}
