//! The checked launches of one queue whose fault records have yet to be read, and that read.

use std::ptr::{self, NonNull};
use std::sync::Arc;

use cl_lang::checked::Record;
use cl_sys::*;

use crate::base::error::{Fault, Res, fault};
use crate::base::sync::unique;
use crate::ffi::{Owned, call, create};
use crate::sched::{QueueState, RawEvent};

/// The records of an in-order queue. A batch ends early if it needs more.
const RECORDS: usize = 256;

/// Puts a record into words. The launches that have the same one share a record.
pub(crate) trait Witness: Send + Sync {
    /// The kernel's name.
    fn kernel(&self) -> &str;

    fn describe(&self, record: &Record) -> Option<Fault>;
}

/// The last two arguments of a checked form, and the identity of the first.
pub(crate) struct Ticket {
    pub records: cl_mem,
    pub id: usize,
    pub numbers: [u64; 4],
}

/// A queue's records on the device, and what it takes to read them.
struct Records {
    buffer: Owned<cl_mem>,
    id: usize,
    queue: Arc<Owned<cl_command_queue>>,
    queue_id: usize,
    in_order: bool,
    polled: bool,
}

#[derive(Default)]
pub(super) struct Batch {
    records: Option<Arc<Records>>,
    /// One for each record that is in use.
    witnesses: Vec<Arc<dyn Witness>>,
    /// How many launches the queue has had, and how many of them before this batch.
    launches: u64,
    earlier: u64,
}

/// The number of a launch that has so many before it.
fn number(before: u64) -> u64 {
    2 * before + 1
}

impl Batch {
    pub(super) fn is_new(&self) -> bool {
        self.launches == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.witnesses.len() == RECORDS
    }

    /// Lets go of the queue, unless a launch has come since the last read.
    pub(super) fn release(&mut self) {
        self.records.take_if(|_| self.witnesses.is_empty());
    }

    /// It is not full.
    #[inline]
    pub(super) fn add(
        &mut self,
        queue: &QueueState,
        witness: &Arc<dyn Witness>,
        enqueue: impl FnOnce(Ticket) -> Res<()>,
    ) -> Res<()> {
        let records = match &mut self.records {
            Some(records) => records,
            none => none.insert(Records::new(queue)?),
        };
        let known = self
            .witnesses
            .iter()
            .rposition(|known| Arc::ptr_eq(known, witness));
        let index = known.unwrap_or(self.witnesses.len());
        enqueue(Ticket {
            records: records.buffer.raw(),
            id: records.id,
            numbers: [index as u64, number(self.earlier), number(self.launches), 0],
        })?;
        self.launches += 1;
        self.witnesses
            .extend(known.is_none().then(|| Arc::clone(witness)));
        Ok(())
    }

    /// Enqueues the read, unless it has no launch, and begins the next batch.
    ///
    /// # Safety
    /// `after` is null, or the live event of its only launch. An out-of-order queue needs that.
    pub(super) unsafe fn read(&mut self, after: cl_event) -> Option<Readback> {
        let records = self
            .records
            .clone()
            .filter(|_| !self.witnesses.is_empty())?;
        // The next launch of an out-of-order queue may run beside this read.
        self.records.take_if(|records| !records.in_order);
        let copy = HostRecords::new(self.witnesses.len());
        let (count, waits) = match records.in_order || after.is_null() {
            true => (0, ptr::null()),
            false => (1, &raw const after),
        };
        let (queue, mut event) = (records.queue.raw(), ptr::null_mut());
        // SAFETY: the queue, the buffer and `after` are live, and the buffer has as many records as `copy`, which
        // the result owns until the read has ended. The read gives us a reference to its event.
        let event = unsafe {
            let (size, host) = (copy.0.len() * size_of::<Record>(), copy.0.as_ptr().cast());
            call!(clEnqueueReadBuffer(
                queue,
                records.buffer.raw(),
                CL_FALSE,
                0,
                size,
                host,
                count,
                waits,
                &mut event
            ))
            .and_then(|()| {
                Owned::adopt_checked(event).inspect_err(|_| drop(call!(clFinish(queue))))
            })
        };
        Some(Readback {
            queue: records.queue_id,
            event: event.map(|event| RawEvent::new(event, records.polled)),
            copy,
            witnesses: self.witnesses.drain(..).collect(),
            first: number(std::mem::replace(&mut self.earlier, self.launches)),
            _records: records,
        })
    }
}

impl Records {
    #[cold]
    fn new(queue: &QueueState) -> Res<Arc<Self>> {
        let mut zeros = vec![Record::default(); if queue.in_order { RECORDS } else { 1 }];
        let (flags, size) = (
            CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
            size_of_val(&zeros[..]),
        );
        // SAFETY: the context is live, and the driver copies `zeros`, which has that size.
        let buffer = unsafe {
            create!(clCreateBuffer(
                queue.context.raw.raw(),
                flags,
                size,
                zeros.as_mut_ptr().cast()
            ))?
        };
        Ok(Arc::new(Self {
            buffer,
            id: unique(),
            queue: Arc::clone(&queue.raw),
            queue_id: queue.id,
            in_order: queue.in_order,
            polled: queue.polled,
        }))
    }
}

/// The read of a batch's records. It owns the host memory, so it is not dropped before [`Self::faults`].
pub(in crate::sched) struct Readback {
    /// The identity of the queue.
    pub(super) queue: usize,
    /// The read's event, or why the driver refused it.
    event: Res<RawEvent>,
    copy: HostRecords,
    witnesses: Vec<Arc<dyn Witness>>,
    /// The number of the batch's first launch.
    first: u64,
    _records: Arc<Records>,
}

impl Readback {
    pub(super) fn event(&self) -> Option<RawEvent> {
        self.event.clone().ok()
    }

    /// Waits for the read. Gives each fault with its kernel's name, oldest first.
    pub(super) fn faults(self) -> Vec<(String, Fault)> {
        if let Err(fault) = self.event.and_then(|event| event.wait(|| ())) {
            let kernel = self.witnesses[0].kernel();
            let fault = fault.about(format_args!(
                "the fault record of kernel `{kernel}` was not read"
            ));
            return vec![(kernel.into(), fault)];
        }
        // SAFETY: they are allocated and initialised, and the read has ended.
        let (records, mut found) = (unsafe { self.copy.0.as_ref() }, Vec::new());
        for (record, witness) in records.iter().zip(&self.witnesses) {
            let kernel = witness.kernel();
            if record.launch >= self.first {
                found.extend(
                    witness
                        .describe(record)
                        .map(|fault| (record.launch, kernel, fault)),
                );
                let again = || {
                    fault!(
                        KernelFault,
                        "kernel `{kernel}` had a fault in a later launch too"
                    )
                };
                found.extend(
                    (record.latest > record.launch).then(|| (record.latest, kernel, again())),
                );
            }
        }
        found.sort_by_key(|(launch, ..)| *launch);
        Vec::from_iter(
            found
                .into_iter()
                .map(|(_, kernel, fault)| (kernel.into(), fault)),
        )
    }
}

/// Where records are read to. Not a `Box`, as moving one asserts that nothing else points into it.
struct HostRecords(NonNull<[Record]>);

// SAFETY: it owns plain numbers.
unsafe impl Send for HostRecords {}

impl HostRecords {
    fn new(count: usize) -> Self {
        Self(NonNull::from(Box::leak(
            vec![Record::default(); count].into(),
        )))
    }
}

impl Drop for HostRecords {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and a `Readback` is dropped only after its read.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
