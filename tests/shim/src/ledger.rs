//! Who holds how many references, to find leaks, double releases and uses after release.

use std::collections::BTreeMap;

use crate::call::Call;

/// The types of handle that have a reference count.
const COUNTED: &[&str] = &[
    "cl_accelerator_intel",
    "cl_command_buffer_khr",
    "cl_command_queue",
    "cl_context",
    "cl_device_id",
    "cl_event",
    "cl_kernel",
    "cl_mem",
    "cl_program",
    "cl_sampler",
    "cl_semaphore_khr",
];

struct Entry {
    made_by: &'static str,
    references: usize,
    /// A query has named it since its last release: a child keeps it alive, and it may be retained.
    lent: bool,
}

/// Every object and shared allocation that the caller has made, by address.
///
/// Root devices are made by nobody and never go away, so they are not here.
#[derive(Default)]
pub struct Ledger(BTreeMap<usize, Entry>);

impl Ledger {
    pub(crate) const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// For each reference that is still held, the command that made the object.
    pub fn held(&self) -> Vec<&'static str> {
        let each = |entry: &Entry| std::iter::repeat_n(entry.made_by, entry.references);
        let mut held: Vec<_> = self.0.values().flat_map(each).collect();
        held.sort_unstable();
        held
    }

    /// Checks the handles of a call. A release is booked now, since the driver may give the
    /// address to another thread before the call returns.
    pub(crate) fn before(&mut self, call: Call) -> Result<(), String> {
        let handles = call.params().filter(|param| COUNTED.contains(&param.1));
        let handles = handles.map(|param| param.2 as usize);
        for handle in handles.chain(call.wait_list().iter().copied()) {
            if let Some(Entry {
                made_by,
                references: 0,
                lent: false,
            }) = self.0.get(&handle)
            {
                return Err(format!("the object from {made_by} was released before"));
            }
        }
        match call.command.name {
            "clSVMFree" | "clMemFreeINTEL" => self.release(call.args[1] as usize),
            name if name.starts_with("clRelease") => self.release(call.args[0] as usize),
            _ => Ok(()),
        }
    }

    /// Books what a call created or retained.
    pub(crate) fn after(&mut self, call: Call, result: u64) {
        let name = call.command.name;
        if !call.succeeded(result) {
            return;
        }
        if COUNTED.contains(&call.command.result)
            || name == "clSVMAlloc"
            || name.ends_with("MemAllocINTEL")
        {
            self.create(name, &[result as usize]);
        }
        if call.wants_event() {
            self.create(name, call.list("event", 1));
        }
        let listed = |list, room, count| {
            let room = call.arg(room).unwrap_or(0);
            call.list(
                list,
                call.read::<u32>(count)
                    .map_or(room, |count| room.min(count.into())),
            )
        };
        match name {
            "clCreateKernelsInProgram" => {
                self.create(name, listed("kernels", "num_kernels", "num_kernels_ret"))
            }
            "clCreateSubDevices" => self.create(
                name,
                listed("out_devices", "num_devices", "num_devices_ret"),
            ),
            "clEnqueueSVMFree" if call.arg("pfn_free_func") == Some(0) => {
                for pointer in listed("svm_pointers", "num_svm_pointers", "") {
                    self.0
                        .entry(*pointer)
                        .and_modify(|entry| entry.references = 0);
                }
            }
            _ if name.starts_with("clRetain") => {
                self.0
                    .entry(call.args[0] as usize)
                    .and_modify(|entry| entry.references += 1);
            }
            _ => {
                let answer =
                    call.list::<u8>("param_value", call.arg("param_value_size").unwrap_or(0));
                for bytes in answer.as_chunks().0 {
                    self.0
                        .entry(usize::from_ne_bytes(*bytes))
                        .and_modify(|entry| entry.lent = true);
                }
            }
        }
    }

    fn create(&mut self, made_by: &'static str, handles: &[usize]) {
        for &handle in handles {
            // Creating a device's default queue again gives a further reference to the same one.
            let references = self.0.get(&handle).map_or(0, |entry| entry.references) + 1;
            self.0.insert(
                handle,
                Entry {
                    made_by,
                    references,
                    lent: false,
                },
            );
        }
    }

    fn release(&mut self, handle: usize) -> Result<(), String> {
        let Some(entry) = self.0.get_mut(&handle) else {
            return Ok(());
        };
        let twice = || format!("the object from {} is released too often", entry.made_by);
        entry.references = entry.references.checked_sub(1).ok_or_else(twice)?;
        entry.lent = false;
        Ok(())
    }
}
