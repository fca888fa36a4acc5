//! The checked launches of one queue whose fault records have yet to be read, and that read.

use std::ptr;
use std::sync::Arc;

use cl_lang::checked::Record;
use cl_sys::*;

use super::shelf::{self, Piece, Shelf};
use crate::base::error::{Fault, Res, fault};
use crate::base::sync::unique;
use crate::ffi::{Owned, call, create};
use crate::sched::pinning::Pinner;
use crate::sched::{QueueState, RawEvent};

/// The records of an in-order queue. A batch ends early if it needs more.
const RECORDS: usize = shelf::RECORDS / 4;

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
    shelf: Arc<Shelf>,
    pinner: Arc<Pinner>,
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
        let witnesses = Vec::from_iter(self.witnesses.drain(..));
        Some(Readback {
            queue: records.queue_id,
            // SAFETY: the caller's promise is passed on, and the result keeps the piece until the read has ended.
            read: unsafe { records.read(witnesses.len(), after) },
            witnesses,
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
            shelf: queue.context.locals.get(),
            pinner: queue.context.pinner()?,
        }))
    }

    /// Enqueues a read of the first `count` records, which the buffer has.
    ///
    /// # Safety
    /// `after` is null or live, and the piece is kept until the event has ended.
    unsafe fn read(&self, count: usize, after: cl_event) -> Res<(RawEvent, Piece)> {
        let piece = self.shelf.take(&self.pinner, count)?;
        let (wait_count, waits) = match self.in_order || after.is_null() {
            true => (0, ptr::null()),
            false => (1, &raw const after),
        };
        let (queue, buffer, mut event) = (self.queue.raw(), self.buffer.raw(), ptr::null_mut());
        let (size, host) = (count * size_of::<Record>(), piece.start().cast());
        // SAFETY: the handles are live, and the piece has room. The read gives us a reference to its event.
        let event = unsafe {
            call!(clEnqueueReadBuffer(
                queue, buffer, CL_FALSE, 0, size, host, wait_count, waits, &mut event
            ))?;
            Owned::adopt_checked(event).inspect_err(|_| drop(call!(clFinish(queue))))?
        };
        Ok((RawEvent::new(event, self.polled), piece))
    }
}

/// The read of a batch's records. It owns the host memory, so it is not dropped before [`Self::faults`].
pub(in crate::sched) struct Readback {
    /// The identity of the queue.
    pub(super) queue: usize,
    /// The read's event and where it goes, or why the driver refused it.
    read: Res<(RawEvent, Piece)>,
    witnesses: Vec<Arc<dyn Witness>>,
    /// The number of the batch's first launch.
    first: u64,
    _records: Arc<Records>,
}

impl Readback {
    pub(super) fn event(&self) -> Option<RawEvent> {
        self.read.as_ref().ok().map(|(event, _)| event.clone())
    }

    /// Waits for the read. Gives each fault with its kernel's name, oldest first.
    pub(super) fn faults(self) -> Vec<(String, Fault)> {
        let piece = match (self.read).and_then(|(event, piece)| event.wait(|| ()).map(|()| piece)) {
            Ok(piece) => piece,
            Err(fault) => {
                let kernel = self.witnesses[0].kernel();
                let what = format_args!("the fault record of kernel `{kernel}` was not read");
                return vec![(kernel.into(), fault.about(what))];
            }
        };
        let mut found = Vec::new();
        for (index, witness) in self.witnesses.iter().enumerate() {
            // SAFETY: the piece has a record for each witness, and the read that filled it has ended.
            let record = &unsafe { piece.start().add(index).read_unaligned() };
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
