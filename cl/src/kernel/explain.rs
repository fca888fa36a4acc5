//! Finding out why a driver refused a launch. None of this runs when it succeeds.

use cl_sys::ErrorCode;

use super::arg::{ArgRef, Kind};
use super::{Kernel, NdRange};
use crate::base::error::{Bytes, ErrorKind, Fault};
use crate::device::Device;
use crate::enums::KernelArgAddressQualifier;
use crate::types::dims::{show, volume};

impl Kernel {
    pub(super) fn subject(&self) -> String {
        format!("kernel `{}`", self.name())
    }

    pub(super) fn argument(&self, index: usize) -> String {
        match self
            .signature()
            .and_then(|signature| signature.parameters.get(index))
        {
            Some(parameter) => format!("{}, argument {index} `{}`", self.subject(), parameter.name),
            None => format!("{}, argument {index}", self.subject()),
        }
    }

    #[cold]
    pub(super) fn explain_argument(
        &self,
        fault: Fault,
        index: usize,
        arg: Option<&ArgRef<'_>>,
    ) -> Fault {
        let parameter = self
            .signature()
            .and_then(|signature| signature.parameters.get(index));
        let fault = match (arg.map(|arg| arg.kind), parameter) {
            (Some(Kind::Value(_, rust)), Some(parameter))
                if fault.code() == Some(ErrorCode::INVALID_ARG_SIZE) =>
            {
                let name = &parameter.type_name;
                let size = self
                    .0
                    .program
                    .size_of_type(name)
                    .map_or("another size".to_owned(), |size| format!("{size} bytes"));
                fault.with_message(format!(
                    "expects `{name}` ({size}), got `{}` ({} bytes)",
                    rust.name(),
                    rust.size
                ))
            }
            (Some(Kind::Null), _) if fault.code() == Some(ErrorCode::INVALID_MEM_OBJECT) => fault
                .with_kind(ErrorKind::Unsupported)
                .with_message("this driver takes no `Null`; pass a buffer, and a flag that says not to use it"),
            _ => fault,
        };
        fault.about(self.argument(index))
    }

    #[cold]
    pub(super) fn explain_launch(
        &self,
        fault: Fault,
        device: &Device,
        range: &NdRange,
        args: &[ArgRef<'_>],
    ) -> Fault {
        // NVIDIA answers `CL_OUT_OF_RESOURCES` or `CL_INVALID_VALUE` to some sizes.
        let about_sizes = fault.kind() == ErrorKind::WorkSize
            || matches!(
                fault.code(),
                Some(ErrorCode::OUT_OF_RESOURCES | ErrorCode::INVALID_VALUE)
            );
        let divides = fault.code() == Some(ErrorCode::INVALID_WORK_GROUP_SIZE);
        let cause = self
            .size_problem(device, range, divides)
            .or_else(|| self.constant_problem(device, args));
        match cause.filter(|_| about_sizes) {
            Some(cause) => fault.with_kind(ErrorKind::WorkSize).with_message(cause),
            None => fault,
        }
        .about(self.subject())
    }

    /// Groups that do not divide the range are legal on some devices, so that is named only if it `may`.
    fn size_problem(&self, device: &Device, range: &NdRange, may: bool) -> Option<String> {
        let (global, local) = (range.global.get(), range.local.get());
        let target = (self.0.targets.iter()).find(|target| target.device == *device)?;
        if let Some(required) = target.required_group
            && (0..3).any(|axis| local.get(axis).copied().unwrap_or(1) != required[axis])
        {
            return Some(format!(
                "requires local size {}, got {}",
                show(&required),
                show(local)
            ));
        }
        let (items, limit) = (
            volume(local).unwrap_or(usize::MAX),
            self.work_group_size(device).ok()?,
        );
        if items > limit {
            let shape = if local.len() > 1 {
                format!(" ({})", show(local))
            } else {
                String::new()
            };
            return Some(format!(
                "{items} work-items{shape} exceed this kernel's limit of {limit}"
            ));
        }
        #[allow(deprecated)]
        let limits = device.max_work_item_sizes().ok()?;
        if let Some((axis, (size, limit))) = local
            .iter()
            .zip(limits)
            .enumerate()
            .find(|(_, (size, limit))| *size > limit)
        {
            return Some(format!(
                "local size {size} in dimension {axis} exceeds the device's limit of {limit}"
            ));
        }
        let uneven = global
            .iter()
            .zip(local)
            .any(|(global, local)| global % local != 0);
        (may && uneven).then(|| {
            format!(
                "local size {} does not divide global size {}",
                show(local),
                show(global)
            )
        })
    }

    fn constant_problem(&self, device: &Device, args: &[ArgRef<'_>]) -> Option<String> {
        let limit = device.max_constant_buffer_size().ok()?;
        self.signature()?
            .parameters
            .iter()
            .zip(args)
            .find_map(|(parameter, arg)| match arg.kind {
                Kind::Span(window, _)
                    if parameter.address == KernelArgAddressQualifier::CONSTANT
                        && window.size() as u64 > limit =>
                {
                    let (name, [size, limit]) = (
                        &parameter.name,
                        Bytes::over_limit(window.size() as u64, limit),
                    );
                    Some(format!(
                        "`{name}` needs {size} of constant memory, the device has {limit}"
                    ))
                }
                _ => None,
            })
    }
}
