//! What a checked launch refuses beyond what every launch does.
//!
//! The checks of every launch go by the driver's signature, and pass what that leaves open. These go by the
//! checked form's own parameters, so nothing is left open.

use cl_lang::checked::Parameter;
use cl_lang::{Access, Address};

use super::Forms;
use crate::base::error::{Res, fault};
use crate::device::Device;
use crate::flags::MemFlags;
use crate::kernel::arg::{ArgRef, Kind};
use crate::kernel::{Kernel, NdRange, check};
use crate::memory::argument::Class;
use crate::types::dims::{show, volume};

impl Kernel {
    pub(super) fn require_initialised(&self, args: &[ArgRef<'_>]) -> Res<()> {
        match args.iter().position(|arg| !arg.is_initialised) {
            Some(index) => Err(fault!(
                Argument,
                "{}: `run` takes no `UninitBuffer`, which the kernel could read; use `Buffer::zeros`",
                self.argument(index)
            )),
            None => Ok(()),
        }
    }

    pub(super) fn require_direct(&self, args: &[ArgRef<'_>]) -> Res<()> {
        if args.iter().all(ArgRef::is_parameter) {
            return Ok(());
        }
        Err(fault!(
            Argument,
            "{}: `Indirect` memory is reached through pointers that cannot be checked; use `launch`",
            self.subject()
        ))
    }

    pub(super) fn admit(&self, parameters: &[Parameter], args: &[ArgRef<'_>]) -> Res<()> {
        if args.len() != parameters.len() {
            let (subject, count) = (self.subject(), parameters.len());
            return Err(fault!(
                Uncheckable,
                "{subject} cannot be checked: its source has {count} parameters, but not for the driver"
            ));
        }
        for (index, (parameter, arg)) in parameters.iter().zip(args).enumerate() {
            if let Some(problem) = misfit(*parameter, arg) {
                return Err(fault!(Argument, "{}: {problem}", self.argument(index)));
            }
        }
        Ok(())
    }
}

fn misfit(parameter: Parameter, arg: &ArgRef<'_>) -> Option<String> {
    let forbidden = |flags: MemFlags, is_read: bool, is_written: bool| match flags {
        _ if is_written && flags.contains(MemFlags::READ_ONLY) => {
            Some("the kernel may write it, but it was created READ_ONLY".into())
        }
        _ if is_read && flags.contains(MemFlags::WRITE_ONLY) => {
            Some("the kernel may read it, but it was created WRITE_ONLY".into())
        }
        _ => None,
    };
    let wanted = match (parameter, arg.kind) {
        (Parameter::Value { size, .. }, Kind::Value(bytes, _)) if bytes.len() as u64 == size => {
            return None;
        }
        (Parameter::Value { size, .. }, _) => format!("a value of {size} bytes"),
        (
            Parameter::Pointer {
                space: Address::Local,
                ..
            },
            Kind::Local(..),
        ) => return None,
        (
            Parameter::Pointer {
                space: Address::Local,
                ..
            },
            _,
        ) => "`Local`".into(),
        (Parameter::Pointer { .. }, Kind::Null) => return None,
        (
            Parameter::Pointer {
                is_read,
                is_written,
                ..
            },
            Kind::Span(window, _),
        ) => {
            return forbidden(window.memory.flags, is_read, is_written);
        }
        (Parameter::Pointer { .. }, _) => "a buffer".into(),
        (Parameter::Sampler, Kind::Object(object)) if matches!(object.class, Class::Sampler) => {
            return None;
        }
        (Parameter::Sampler, _) => "a sampler".into(),
        (Parameter::Image { type_name, access }, Kind::Object(object)) if matches!(object.class, Class::Image(own) if own == type_name) =>
        {
            return forbidden(
                object.memory.as_ref()?.flags,
                access != Access::WriteOnly,
                access != Access::ReadOnly,
            );
        }
        (Parameter::Image { type_name, .. }, _) => format!("an `{type_name}`"),
    };
    Some(format!("expects {wanted}, got {}", check::describe(arg)))
}

impl Kernel {
    /// `range` with a local size, if the driver's own choice would not do.
    pub(super) fn fit(&self, forms: &Forms, range: &NdRange, device: &Device) -> Res<NdRange> {
        let (quirks, global, subject) = (device.quirks(), range.global.get(), || self.subject());
        let items = volume(global).unwrap_or(usize::MAX) as u64;
        let may_be_too_many = quirks.many_groups_crash && items >> 32 != 0;
        let range = match (
            range.local_size(),
            forms.required_group,
            forms.largest_group,
        ) {
            (None, Some(required), _) => range.with_local(required),
            (None, None, most) if most.is_some() || may_be_too_many => range
                .with_local(self.largest_dividing(device, global, most.unwrap_or(usize::MAX))?),
            _ => *range,
        };
        let group = volume(range.local.get()).unwrap_or(usize::MAX);
        if let Some(most) = forms.largest_group.filter(|most| group > *most) {
            return Err(fault!(
                WorkSize,
                "{}: the private variables of {group} work-items would overflow the device's stack, which has room for {most}",
                subject()
            ));
        }
        let ends = global
            .iter()
            .zip(range.offset.get())
            .map(|(size, offset)| (size + offset) as u64);
        if quirks.many_work_items_skipped && ends.chain([items]).any(|count| count > 1 << 31) {
            return Err(fault!(
                WorkSize,
                "{}: this driver runs at most 2^31 work-items, with ids below that",
                subject()
            ));
        }
        if may_be_too_many && (items / group as u64) >> 32 != 0 {
            return Err(fault!(
                WorkSize,
                "{}: global size {} makes 2^32 work-groups or more, which this driver cannot run",
                subject(),
                show(global)
            ));
        }
        Ok(range)
    }
}
