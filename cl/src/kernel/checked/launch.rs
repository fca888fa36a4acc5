//! A checked launch as a command.

use std::panic::Location;
use std::sync::Arc;

use cl_lang::Access;
use cl_lang::checked::{Parameter, sampler};
use cl_sys::*;

use super::fault::Caller;
use super::forms::{Form, Forms, extent};
use crate::base::error::{Fault, Res};
use crate::ffi::ask;
use crate::kernel::arg::{ArgRef, KeptArg, Kind};
use crate::kernel::launch::{KeptLaunch, fetch_views};
use crate::kernel::{Kernel, NdRange};
use crate::sched::{EnqueueArgs, KeptOp, Op, QueueState, Ticket, Touch, Witness};
use crate::types::names::RustType;

/// What is worked out for a launch, and holds for every other with the same numbers.
pub(super) struct Prepared {
    pub forms: Arc<Forms>,
    form: Arc<Form>,
    range: NdRange,
    /// The bits of each sampler, by its position.
    samplers: Vec<(usize, u32)>,
    extents: Vec<[u64; 2]>,
    /// If the form has a fault record.
    witness: Option<Arc<dyn Witness>>,
}

impl Prepared {
    /// `args` have been [admitted](crate::Kernel::admit), and `range` has been fitted.
    pub(super) fn new(
        forms: Arc<Forms>,
        queue: &QueueState,
        range: NdRange,
        args: &[ArgRef<'_>],
        launched_at: &'static Location<'static>,
    ) -> Res<Self> {
        let form = forms.form_for(&forms.prove(&range, args)?)?;
        form.kernel.require_local_memory(queue, args)?;
        let mut samplers = Vec::new();
        for (index, (arg, parameter)) in args.iter().zip(forms.parameters()).enumerate() {
            if let (Kind::Object(object), Parameter::Sampler) = (arg.kind, parameter) {
                // SAFETY: it has been admitted as a sampler, and the argument keeps it live.
                samplers.push((index, unsafe { sampler_bits(object.handle.cast())? }));
            }
        }
        let is_null = |index: &usize| matches!(args[*index].kind, Kind::Null);
        let caller = || Caller {
            launched_at,
            axes: range.global.get().len(),
            nulls: (0..args.len()).filter(is_null).collect(),
        };
        Ok(Self {
            witness: form.has_record.then(|| forms.witness(caller())),
            extents: Vec::from_iter(
                form.extents
                    .iter()
                    .map(|index| extent(&args[*index]).unwrap_or_default()),
            ),
            forms,
            form,
            range,
            samplers,
        })
    }

    /// The checker knows what the kernel writes, so the rest is only read, however it is declared or passed.
    #[inline(always)]
    pub(super) fn touch<'a>(&self, index: usize, arg: &ArgRef<'a>) -> Option<Touch<'a>> {
        ArgRef::new(arg.kind, false).touch(match self.forms.parameters()[index] {
            Parameter::Pointer { is_written, .. } => !is_written,
            Parameter::Image { access, .. } => access == Access::ReadOnly,
            Parameter::Value { .. } | Parameter::Sampler => true,
        })
    }

    /// # Safety
    /// `arg` is like the one that this was prepared with. Its memory has been prepared under the scheduler's lock,
    /// which is still held.
    #[inline(always)]
    pub(super) unsafe fn set(&self, index: usize, arg: &ArgRef<'_>) -> Res<()> {
        let (raw, bindings) = (self.form.kernel.handle(), &self.form.kernel.0.bindings);
        let sampler = match arg.kind {
            Kind::Object(_) => self.samplers.iter().find(|sampler| sampler.0 == index),
            _ => None,
        };
        // SAFETY: the form takes a sampler as its bits, and all else as the kernel does.
        unsafe {
            match sampler {
                Some((_, bits)) => bindings.set_one(raw, index, &value(bytemuck::bytes_of(bits))),
                None => bindings.set_one(raw, index, arg),
            }
        }
    }

    /// # Safety
    /// As for [`Op::enqueue`], and every argument has been [set](Self::set) under the lock that is held.
    #[inline]
    pub(super) unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        let (kernel, first) = (&self.form.kernel, self.forms.parameters().len());
        let (raw, bindings, last) = (
            kernel.handle(),
            &kernel.0.bindings,
            first + self.extents.len(),
        );
        // SAFETY: these are the further parameters that `cl_lang::checked::Form` describes. With these numbers the
        // form stays inside the memory of its arguments.
        unsafe {
            for (extent, index) in self.extents.iter().zip(first..) {
                bindings.set_one(raw, index, &value(bytemuck::bytes_of(extent)))?;
            }
            kernel.enqueue_with_record(at, &self.range, self.witness.as_ref(), last)
        }
    }

    #[cold]
    pub(super) fn explain(&self, fault: Fault, queue: &QueueState, args: &[ArgRef<'_>]) -> Fault {
        (self.form.kernel).explain_launch(fault, &queue.device, &self.range, args)
    }
}

impl Kernel {
    /// # Safety
    /// As for [`Kernel::enqueue_bound`], but with a `witness` the parameters from `last` on are those of a fault
    /// record, and are not set yet.
    #[inline(always)]
    pub(super) unsafe fn enqueue_with_record(
        &self,
        at: &EnqueueArgs<'_>,
        range: &NdRange,
        witness: Option<&Arc<dyn Witness>>,
        last: usize,
    ) -> Res<()> {
        let (raw, bindings) = (self.handle(), &self.0.bindings);
        // SAFETY: the caller vouches for the parameters, and the ledger keeps the records live.
        unsafe {
            let Some(witness) = witness else {
                return self.enqueue_bound(at, range);
            };
            at.state.ledger.add(at.state, witness, |ticket: Ticket| {
                bindings.set_buffer(raw, last, ticket.records, ticket.id)?;
                bindings.set_one(raw, last + 1, &value(bytemuck::bytes_of(&ticket.numbers)))?;
                self.enqueue_bound(at, range)
            })
        }
    }
}

#[inline(always)]
pub(super) fn value(bytes: &[u8]) -> ArgRef<'_> {
    ArgRef::new(Kind::Value(bytes, RustType::of::<u8>()), false)
}

/// `args` are like those that it was `prepared` with.
pub(super) struct CheckedLaunch<'a> {
    pub prepared: &'a Arc<Prepared>,
    pub args: &'a [ArgRef<'a>],
}

impl<'a> CheckedLaunch<'a> {
    pub(super) fn touches(&self) -> impl Iterator<Item = Touch<'a>> + Clone {
        (self.args.iter().enumerate()).filter_map(|(index, arg)| self.prepared.touch(index, arg))
    }
}

impl Op for CheckedLaunch<'_> {
    fn name(&self) -> &str {
        self.prepared.form.kernel.name()
    }

    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        let Self { prepared, args } = self;
        // SAFETY: the caller holds the lock, and has prepared the memory.
        let launch = || unsafe {
            fetch_views(at, args)?;
            (args.iter().enumerate()).try_for_each(|(index, arg)| prepared.set(index, arg))?;
            prepared.enqueue(at)
        };
        launch().map_err(|fault| prepared.explain(fault, at.state, args))
    }

    fn has_fault_record(&self) -> bool {
        self.prepared.witness.is_some()
    }

    fn is_launch(&self) -> bool {
        true
    }

    fn keep(&self) -> KeptOp {
        let (prepared, mut args) = (
            Arc::clone(self.prepared),
            Vec::from_iter(self.args.iter().map(ArgRef::keep)),
        );
        if prepared.witness.is_some() {
            return Arc::new(KeptWithRecord { prepared, args });
        }
        // With no fault record it is a plain launch of the form, which a driver can record.
        for (index, bits) in &prepared.samplers {
            args[*index] = value(bytemuck::bytes_of(bits)).keep();
        }
        args.extend(
            prepared
                .extents
                .iter()
                .map(|extent| value(bytemuck::bytes_of(extent)).keep()),
        );
        Arc::new(KeptLaunch::new(
            &prepared.form.kernel,
            &prepared.range,
            args,
        ))
    }
}

/// One that is held or recorded.
#[derive(Clone)]
struct KeptWithRecord {
    prepared: Arc<Prepared>,
    args: Vec<KeptArg>,
}

impl Op for KeptWithRecord {
    fn name(&self) -> &str {
        self.prepared.form.kernel.name()
    }

    unsafe fn enqueue(&self, at: &EnqueueArgs<'_>) -> Res<()> {
        let (prepared, args) = (
            &self.prepared,
            &Vec::from_iter(self.args.iter().map(KeptArg::borrowed)),
        );
        // SAFETY: the caller's promises are passed on.
        unsafe { CheckedLaunch { prepared, args }.enqueue(at) }
    }

    fn has_fault_record(&self) -> bool {
        true
    }

    fn is_launch(&self) -> bool {
        true
    }

    fn keep(&self) -> KeptOp {
        Arc::new(self.clone())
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
