//! A checked launch as a command: the kernel, and then a read of its fault record.

use std::panic::Location;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use cl_lang::Access;
use cl_lang::checked::{Parameter, Record, sampler};
use cl_sys::*;

use super::{Form, KernelFault};
use crate::base::error::{Res, fault};
use crate::base::sync::unique;
use crate::ffi::{Owned, ask, call, create};
use crate::kernel::NdRange;
use crate::kernel::arg::{ArgRef, KeptArg, Kind};
use crate::kernel::launch::fetch_views;
use crate::sched::{EnqueueArgs, KeptOp, Op, QueueState, RawEvent, Readback, Touch};
use crate::types::names::RustType;

#[derive(Clone)]
pub(super) struct CheckedLaunch(Arc<Inner>);

struct Inner {
    form: Arc<Form>,
    range: NdRange,
    args: Vec<KeptArg>,
    location: &'static Location<'static>,
}

impl CheckedLaunch {
    /// `args` have been [admitted](crate::Kernel::admit) for `form`.
    pub(super) fn new(
        form: Arc<Form>,
        range: NdRange,
        args: &[ArgRef<'_>],
        location: &'static Location<'static>,
    ) -> Self {
        Self(Arc::new(Inner {
            form,
            range,
            args: args.iter().map(ArgRef::keep).collect(),
            location,
        }))
    }

    /// The checker knows what the kernel writes, so the rest is only read, however it is declared.
    pub(super) fn touches(&self) -> Vec<Touch<'_>> {
        let pairs = self.0.args.iter().zip(&self.0.form.parameters);
        let touches = pairs.filter_map(|(arg, parameter)| {
            arg.borrowed().touch(match *parameter {
                Parameter::Pointer { is_written, .. } => !is_written,
                Parameter::Image { access, .. } => access == Access::ReadOnly,
                Parameter::Value { .. } | Parameter::Sampler => true,
            })
        });
        touches.collect()
    }

    /// Sets all arguments of the checked form.
    ///
    /// # Safety
    /// As for [`Op::enqueue`], and `record` is a live buffer of the queue's context that holds a [`Record`].
    unsafe fn bind(&self, at: &EnqueueArgs<'_>, record: cl_mem, launch: u64) -> Res<()> {
        let Inner { form, args, .. } = &*self.0;
        let (mut samplers, mut extents) = (vec![0u32; args.len()], Vec::<[u64; 2]>::new());
        for ((arg, parameter), bits) in args.iter().zip(&form.parameters).zip(&mut samplers) {
            match (arg, parameter) {
                (Kind::Span(window, _), _) => {
                    extents.push([window.start_as_argument() as u64, window.size() as u64])
                }
                (Kind::Local(size, _), _) => extents.push([0, *size as u64]),
                (Kind::Null, _) => extents.push([0, 0]),
                (Kind::Object(object), Parameter::Sampler) => {
                    // SAFETY: it has been admitted as a sampler, and the argument keeps it live.
                    *bits = unsafe { sampler_bits(object.handle.cast())? }
                }
                _ => {}
            }
        }
        let value = |bytes| ArgRef::new(Kind::Value(bytes, RustType::of::<u8>()), false);
        let own =
            (args.iter().zip(&form.parameters).zip(&samplers)).map(|((arg, parameter), bits)| {
                match parameter {
                    Parameter::Sampler => value(bytemuck::bytes_of(bits)),
                    _ => arg.borrowed(),
                }
            });
        let all = Vec::from_iter(
            own.chain(
                extents
                    .iter()
                    .map(|extent| value(bytemuck::bytes_of(extent))),
            ),
        );
        let (kernel, last) = (&form.kernel, all.len() as cl_uint);
        if kernel.0.ports.len() != all.len() + 2 {
            return Err(fault!(
                Driver,
                "the driver miscounts the parameters of {}",
                kernel.subject()
            ));
        }
        // SAFETY: these are the parameters that `Form::source` describes, and the caller holds the lock
        // and has prepared the memory.
        unsafe {
            fetch_views(at, &all)?;
            (form
                .bindings
                .set(kernel.handle(), &kernel.0.context, at.state, &all))
            .map_err(|(_, fault)| fault.about(kernel.subject()))?;
            call!(clSetKernelArg(
                kernel.handle(),
                last,
                size_of_val(&record),
                (&raw const record).cast()
            ))?;
            call!(clSetKernelArg(
                kernel.handle(),
                last + 1,
                size_of_val(&launch),
                (&raw const launch).cast()
            ))
        }
    }
}

impl Op for CheckedLaunch {
    fn name(&self) -> &str {
        self.0.form.kernel.name()
    }

    unsafe fn enqueue(&self, _: &EnqueueArgs<'_>) -> Res<()> {
        Err(fault!(
            Unsupported,
            "a checked launch has a record to be read"
        ))
    }

    unsafe fn enqueue_audited(&self, at: &EnqueueArgs<'_>) -> Res<Option<Readback>> {
        let Inner {
            form,
            range,
            args,
            location,
        } = &*self.0;
        let (record, launch) = (record_for(at.state)?, 2 * unique() as u64 + 1);
        // On an out-of-order queue the read has to name the kernel's event.
        let mut own = ptr::null_mut();
        let event = if at.event.is_null() && !at.state.in_order {
            &raw mut own
        } else {
            at.event
        };
        // SAFETY: the caller vouches for `at` and the memory. The checked form stays inside what its
        // arguments describe, whatever the range.
        unsafe {
            (self.bind(at, record.raw(), launch)).and_then(|()| {
                form.kernel
                    .enqueue_bound(&EnqueueArgs { event, ..*at }, range)
            })
        }
        .map_err(|fault| {
            let args = Vec::from_iter(args.iter().map(KeptArg::borrowed));
            form.kernel
                .explain_launch(fault, &at.state.device, range, &args)
        })?;
        // SAFETY: the launch has given us a reference to its event, if it was asked for one.
        let _own = (!own.is_null()).then(|| unsafe { Owned::adopt(own) });

        let (copy, mut read) = (HostRecord::new(), ptr::null_mut());
        let (count, after) = if at.state.in_order {
            (0, ptr::null())
        } else {
            (1, event.cast_const())
        };
        // SAFETY: the queue, the buffer and the kernel's event are live. `copy` has the buffer's size, and
        // the judge owns it until the read has ended. The read gives us a reference to its event.
        let read = unsafe {
            let host = copy.0.as_ptr().cast();
            call!(clEnqueueReadBuffer(
                at.queue,
                record.raw(),
                CL_FALSE,
                0,
                size_of::<Record>(),
                host,
                count,
                after,
                &mut read
            ))
            .and_then(|()| Owned::adopt_checked(read).inspect_err(|_| drop(at.state.finish())))
        };
        let nulls =
            Vec::from_iter((0..args.len()).filter(|index| matches!(args[*index], Kind::Null)));
        let (form, axes, location) = (Arc::clone(form), range.global.get().len(), *location);
        Ok(Some(Readback {
            subject: self.name().into(),
            event: read.map(|read| RawEvent::new(read, at.state.polled)),
            judge: Box::new(move || {
                let (name, _held) = (form.kernel.source_name(), record);
                // SAFETY: a judge is called only after the read has ended.
                let copy = unsafe { copy.read() };
                let report = (form.reading.module)
                    .report(name, &copy, launch, |index| nulls.contains(&index))?;
                Some(KernelFault::new(name, report, &form.reading, axes, location).into_fault())
            }),
        }))
    }

    fn is_launch(&self) -> bool {
        true
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
    }
}

/// A buffer that no other launch uses until this one's record has been read.
fn record_for(queue: &QueueState) -> Res<Arc<Owned<cl_mem>>> {
    if let Some(shared) = queue.ledger.record.get() {
        return Ok(Arc::clone(shared));
    }
    let (mut zeros, flags) = (Record::default(), CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR);
    // SAFETY: the context is live, and the driver copies `zeros`, which has that size.
    let record = Arc::new(unsafe {
        create!(clCreateBuffer(
            queue.context.raw.raw(),
            flags,
            size_of::<Record>(),
            (&raw mut zeros).cast()
        ))?
    });
    if queue.in_order {
        let _ = queue.ledger.record.set(Arc::clone(&record));
    }
    Ok(record)
}

/// Where a record is read to. Not a `Box`, as moving one asserts that nothing else points into it.
struct HostRecord(NonNull<Record>);

// SAFETY: it owns plain numbers.
unsafe impl Send for HostRecord {}

impl HostRecord {
    fn new() -> Self {
        Self(NonNull::from(Box::leak(Box::default())))
    }

    /// # Safety
    /// The driver is not writing it.
    unsafe fn read(&self) -> Record {
        // SAFETY: it is allocated and initialised, and the caller rules out a writer.
        unsafe { self.0.read() }
    }
}

impl Drop for HostRecord {
    fn drop(&mut self) {
        // SAFETY: it came from a box, and a `Readback` is dropped only after its read.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// # Safety
/// `raw` is live.
unsafe fn sampler_bits(raw: cl_sampler) -> Res<u32> {
    let answer = |query: cl_sampler_info| -> Res<cl_uint> {
        // SAFETY: the caller vouches for the handle, and each of these answers is a `cl_uint`.
        unsafe { ask!(clGetSamplerInfo(raw, query)) }
    };
    let address = match answer(CL_SAMPLER_ADDRESSING_MODE)? {
        CL_ADDRESS_CLAMP_TO_EDGE => sampler::CLAMP_TO_EDGE,
        CL_ADDRESS_CLAMP => sampler::CLAMP,
        CL_ADDRESS_REPEAT => sampler::REPEAT,
        CL_ADDRESS_MIRRORED_REPEAT => sampler::MIRRORED_REPEAT,
        _ => 0,
    };
    let normalized = if answer(CL_SAMPLER_NORMALIZED_COORDS)? == CL_FALSE {
        0
    } else {
        sampler::NORMALIZED
    };
    let linear = if answer(CL_SAMPLER_FILTER_MODE)? == CL_FILTER_LINEAR {
        sampler::LINEAR
    } else {
        0
    };
    Ok(address | normalized | linear)
}
