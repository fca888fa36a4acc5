//! What a checked launch refuses beyond what every launch does.
//!
//! The checks of every launch go by the driver's signature, and pass what that leaves open. These go by the
//! checked form's own parameters, so nothing is left open.

use cl_lang::checked::Parameter;
use cl_lang::{Access, Address};

use super::Forms;
use crate::base::error::{Res, fault};
use crate::flags::MemFlags;
use crate::kernel::arg::{ArgRef, Kind};
use crate::kernel::{Kernel, NdRange, check};
use crate::memory::argument::Class;
use crate::types::dims::volume;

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
    /// `range` has been [fitted](Kernel::fit).
    pub(super) fn require_stack(&self, forms: &Forms, range: &NdRange) -> Res<()> {
        let group = volume(range.local.get()).unwrap_or(usize::MAX);
        match forms.largest_group.filter(|most| group > *most) {
            Some(most) => Err(fault!(
                WorkSize,
                "{}: the private variables of {group} work-items would overflow the device's stack, which has room for {most}",
                self.subject()
            )),
            None => Ok(()),
        }
    }
}
