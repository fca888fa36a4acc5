//! The Vulkan side of the example `vulkan`: a buffer and two semaphores to export, and copies to run on the buffer.

use std::os::fd::{FromRawFd, OwnedFd};

use ash::{khr, vk};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE: vk::ExternalSemaphoreHandleTypeFlags =
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;

#[derive(Clone, Copy)]
pub enum Copy {
    FromHost,
    SecondHalfOverFirst,
    ToHost,
}

/// Its objects last until the process ends.
pub struct Vulkan {
    instance: ash::Instance,
    device: ash::Device,
    queue: vk::Queue,
    memory: vk::DeviceMemory,
    /// The one that Vulkan signals, and the one that it waits for.
    semaphores: [vk::Semaphore; 2],
    /// One for each [`Copy`].
    commands: Vec<vk::CommandBuffer>,
    host: *mut [u32],
}

impl Vulkan {
    /// A buffer of `len` words on the GPU that is `twin` in OpenCL, or else what is missing for that.
    pub fn beside(
        twin: &cl::Device,
        len: usize,
    ) -> Result<std::result::Result<Self, &'static str>> {
        let needed = [
            "cl_khr_device_uuid",
            "cl_khr_external_memory_opaque_fd",
            "cl_khr_external_semaphore_opaque_fd",
        ];
        if let Some(missing) = needed.into_iter().find(|name| !twin.has_extension(name)) {
            return Ok(Err(missing));
        }
        let uuid = twin.uuid_khr()?;
        // SAFETY: the system's Vulkan is never unloaded, and each call gets live objects and complete structures.
        unsafe {
            let Ok(entry) = ash::Entry::load().map(std::mem::ManuallyDrop::new) else {
                return Ok(Err("Vulkan"));
            };
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
            let instance = entry.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let is_twin = |gpu: &vk::PhysicalDevice| {
                let mut id = vk::PhysicalDeviceIDProperties::default();
                instance.get_physical_device_properties2(
                    *gpu,
                    &mut vk::PhysicalDeviceProperties2::default().push_next(&mut id),
                );
                id.device_uuid == *uuid.as_bytes()
            };
            match instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_twin)
            {
                Some(gpu) => Self::on(instance, gpu, len).map(Ok),
                None => Ok(Err("this device in Vulkan too")),
            }
        }
    }

    /// # Safety
    /// `gpu` is of `instance`.
    unsafe fn on(instance: ash::Instance, gpu: vk::PhysicalDevice, len: usize) -> Result<Self> {
        // SAFETY: each call gets live objects and complete structures.
        unsafe {
            let families = instance.get_physical_device_queue_family_properties(gpu);
            let computes = |family: &vk::QueueFamilyProperties| {
                family.queue_flags.contains(vk::QueueFlags::COMPUTE)
            };
            let family = families
                .iter()
                .position(computes)
                .ok_or("Vulkan has no queue that computes")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let extensions = [
                khr::external_memory_fd::NAME.as_ptr(),
                khr::external_semaphore_fd::NAME.as_ptr(),
            ];
            let about = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            let device = instance.create_device(gpu, &about, None)?;

            let (size, types) = (
                4 * len as u64,
                instance.get_physical_device_memory_properties(gpu),
            );
            let allocate = |wanted: vk::MemoryPropertyFlags, handles| -> Result<_> {
                let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
                let mut external =
                    vk::ExternalMemoryBufferCreateInfo::default().handle_types(handles);
                let buffer = device.create_buffer(
                    &vk::BufferCreateInfo::default()
                        .size(size)
                        .usage(usage)
                        .push_next(&mut external),
                    None,
                )?;
                let needs = device.get_buffer_memory_requirements(buffer);
                let suits = |kind: &u32| {
                    needs.memory_type_bits >> kind & 1 == 1
                        && types.memory_types[*kind as usize]
                            .property_flags
                            .contains(wanted)
                };
                let kind = (0..types.memory_type_count)
                    .find(suits)
                    .ok_or("Vulkan has no such memory")?;
                let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(handles);
                let about = vk::MemoryAllocateInfo::default()
                    .allocation_size(needs.size)
                    .memory_type_index(kind);
                let memory = device.allocate_memory(&about.push_next(&mut export), None)?;
                device.bind_buffer_memory(buffer, memory, 0)?;
                Ok((buffer, memory))
            };
            let (shared, memory) = allocate(vk::MemoryPropertyFlags::DEVICE_LOCAL, MEMORY)?;
            let on_host =
                vk::MemoryPropertyFlags::HOST_COHERENT | vk::MemoryPropertyFlags::HOST_CACHED;
            let (staging, mapped) = allocate(on_host, Default::default())?;
            let host = device
                .map_memory(mapped, 0, size, Default::default())?
                .cast::<u32>();
            host.write_bytes(0, len);

            let semaphore = || {
                let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE);
                device.create_semaphore(
                    &vk::SemaphoreCreateInfo::default().push_next(&mut export),
                    None,
                )
            };
            let pool = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(family),
                None,
            )?;
            let commands = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(3),
            )?;
            let copies = [
                (staging, shared, 0),
                (shared, shared, size / 2),
                (shared, staging, 0),
            ];
            for (list, (from, to, start)) in commands.iter().zip(copies) {
                // Between its copies, the buffer is left to other APIs.
                let hand_over = |from: u32, to: u32| {
                    let all = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
                    let memory = vk::MemoryBarrier::default()
                        .src_access_mask(all)
                        .dst_access_mask(all | vk::AccessFlags::HOST_READ);
                    let owner = (vk::BufferMemoryBarrier::default().buffer(shared).size(size))
                        .src_access_mask(all)
                        .dst_access_mask(all)
                        .src_queue_family_index(from)
                        .dst_queue_family_index(to);
                    let stages = vk::PipelineStageFlags::ALL_COMMANDS;
                    device.cmd_pipeline_barrier(
                        *list,
                        stages,
                        stages | vk::PipelineStageFlags::HOST,
                        Default::default(),
                        &[memory],
                        &[owner],
                        &[],
                    );
                };
                device.begin_command_buffer(
                    *list,
                    &vk::CommandBufferBeginInfo::default()
                        .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE),
                )?;
                hand_over(vk::QUEUE_FAMILY_EXTERNAL, family);
                device.cmd_copy_buffer(
                    *list,
                    from,
                    to,
                    &[vk::BufferCopy::default()
                        .src_offset(start)
                        .size(size - start)],
                );
                hand_over(family, vk::QUEUE_FAMILY_EXTERNAL);
                device.end_command_buffer(*list)?;
            }
            Ok(Self {
                semaphores: [semaphore()?, semaphore()?],
                queue: device.get_device_queue(family, 0),
                host: std::ptr::slice_from_raw_parts_mut(host, len),
                instance,
                device,
                memory,
                commands,
            })
        }
    }

    /// The buffer's memory, the semaphore that Vulkan signals, and the one that it waits for.
    pub fn export(&self) -> Result<[OwnedFd; 3]> {
        let memories = khr::external_memory_fd::Device::new(&self.instance, &self.device);
        let semaphores = khr::external_semaphore_fd::Device::new(&self.instance, &self.device);
        // SAFETY: all were made to be exported so, and each call opens a descriptor for us.
        unsafe {
            let memory = memories.get_memory_fd(
                &vk::MemoryGetFdInfoKHR::default()
                    .memory(self.memory)
                    .handle_type(MEMORY),
            )?;
            let [signalled, awaited] = (self.semaphores).map(|it| {
                semaphores.get_semaphore_fd(
                    &vk::SemaphoreGetFdInfoKHR::default()
                        .semaphore(it)
                        .handle_type(SEMAPHORE),
                )
            });
            Ok([memory, signalled?, awaited?].map(|raw| OwnedFd::from_raw_fd(raw)))
        }
    }

    /// Starts `copies`. They may wait for the one semaphore, whose signal is under way, and may signal the other.
    pub fn submit(&mut self, waits: bool, copies: &[Copy], signals: bool) -> Result<()> {
        let commands = Vec::from_iter(copies.iter().map(|copy| self.commands[*copy as usize]));
        let work = vk::SubmitInfo::default()
            .wait_semaphores(&self.semaphores[1..][..waits.into()])
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS][..waits.into()])
            .command_buffers(&commands)
            .signal_semaphores(&self.semaphores[..signals.into()]);
        // SAFETY: the objects are live, and `&mut self` has the queue to itself.
        Ok(unsafe {
            self.device
                .queue_submit(self.queue, &[work], vk::Fence::null())
        }?)
    }

    /// Waits for the copies, and gives the host's words.
    pub fn host(&mut self) -> Result<&mut [u32]> {
        // SAFETY: the words are mapped and initialised, and no copy can start while they are borrowed.
        unsafe {
            self.device.queue_wait_idle(self.queue)?;
            Ok(&mut *self.host)
        }
    }
}
