//! Platforms, devices, contexts, and handles that cross to C and back.

use cl::flags::DeviceType;
use cl::info::DeviceInfo;
use cl::{
    Buffer, Context, Device, DeviceFilter, Event, Kernel, Partition, Platform, Program, Queue,
    Result,
};

use super::{Setup, assert_scales};

pub fn discovery(setup: &Setup) -> Result<()> {
    let platform = setup.device.platform()?;
    assert!(Platform::all()?.contains(&platform));
    assert!(platform.devices()?.contains(&setup.device));
    assert!(Device::all()?.contains(&setup.device));
    assert_eq!(Device::auto()?, setup.device);
    let name = setup.device.name()?;
    assert_eq!(setup.device.info(DeviceInfo::Name)?.to_string(), name);
    assert_eq!(Device::select(&name)?.name()?, name);
    let filter = DeviceFilter::new()
        .device_type(setup.device.device_type()?)
        .name(&name);
    assert!(filter.all()?.contains(&setup.device));
    assert!(format!("{platform:?} {:?}", setup.device).contains("Device"));
    assert!(!platform.name()?.is_empty());
    Ok(())
}

pub fn contexts(setup: &Setup) -> Result<()> {
    let devices = setup.device.platform()?.devices()?;
    let context = Context::builder()
        .devices(&devices)
        .on_error(|_| ())
        .build()?;
    assert_eq!(context.devices()?, devices);
    assert!(
        Context::builder()
            .device_type(DeviceType::ALL)
            .build()?
            .num_devices()?
            > 0
    );
    let raw = context.clone().into_raw()?;
    // SAFETY: `into_raw` gave us the reference, and after an error it is still ours.
    let again = unsafe { Context::from_raw(raw).inspect_err(|_| _ = sys().clReleaseContext(raw))? };
    assert_eq!(again, context);
    Ok(())
}

pub fn context_destructors(setup: &Setup) -> Result<()> {
    let (sender, destroyed) = std::sync::mpsc::channel();
    Context::new(&setup.device)?.on_destroy(move || sender.send(()).unwrap())?;
    destroyed.recv().unwrap();
    Ok(())
}

pub fn sub_devices(setup: &Setup) -> Result<()> {
    let parts = setup.device.partition(Partition::Equally(1))?;
    assert_eq!(parts[0].max_compute_units()?, 1);
    assert_eq!(parts[0].parent_device()?.as_ref(), Some(&setup.device));
    Ok(())
}

pub fn timers(setup: &Setup) -> Result<()> {
    let (_, before) = setup.device.device_and_host_timer()?;
    assert!(setup.device.host_timer()? >= before);
    Ok(())
}

fn sys() -> &'static cl::sys::Api {
    cl::sys::load().unwrap()
}

pub fn raw_handles(setup: &Setup) -> Result<()> {
    let queue = setup.queue()?;
    let (kernel, marker) = (setup.program.kernel("scale")?, queue.marker()?);
    // SAFETY: each handle is live, and each reference from `into_raw` is released once.
    unsafe {
        assert_eq!(Queue::retain_raw(queue.as_raw())?.as_raw(), queue.as_raw());
        assert_eq!(Kernel::retain_raw(kernel.as_raw())?.name(), "scale");
        Event::retain_raw(marker.as_raw())?.wait()?;
        assert_scales(&queue, &Program::retain_raw(setup.program.as_raw())?)?;

        let _ = sys().clReleaseCommandQueue(queue.clone().into_raw()?);
        let _ = sys().clReleaseProgram(setup.program.clone().into_raw()?);
        let _ = sys().clReleaseKernel(kernel.into_raw()?);
        let _ = sys().clReleaseEvent(marker.into_raw()?);

        let raw = Buffer::filled(&queue, 2, 5u8)?.into_raw()?;
        let buffer =
            Buffer::<u8>::from_raw(raw).inspect_err(|_| _ = sys().clReleaseMemObject(raw))?;
        assert_eq!(queue.external((&buffer,), |raw| raw)?, queue.as_raw());
        assert_eq!(buffer.to_vec(&queue)?, [5, 5]);
    }
    Ok(())
}
