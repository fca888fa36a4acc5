//! Links objects and libraries into an executable or another library.

use std::ptr::null_mut;

use cl_sys::*;

use super::log::BuildLog;
use super::options::{ARG_INFO, BuildFlag};
use super::{Inner, Program, Stage, driver};
use crate::base::error::{ErrorKind, Res, Result, fault};
use crate::device::Device;
use crate::ffi::{Owned, invoke, non_null};
use crate::runtime::Context;
use crate::types::version::Version;

/// Describes a link. It comes from [`Program::linker`], and needs OpenCL 1.2.
///
/// The result is for the devices that all the inputs were compiled for.
#[derive(Clone, Debug)]
#[must_use = "a linker does nothing until `link` or `link_library` is called"]
pub struct ProgramLinker {
    context: Context,
    inputs: Vec<Program>,
    flags: Vec<BuildFlag>,
    link_options: bool,
}

impl ProgramLinker {
    pub(super) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            inputs: Vec::new(),
            flags: Vec::new(),
            link_options: false,
        }
    }

    /// Adds an object or a library. Adding it again changes nothing.
    pub fn input(mut self, program: &Program) -> Self {
        if !self.inputs.contains(program) {
            self.inputs.push(program.clone());
        }
        self
    }

    /// Permits an optimisation in the executable, where the driver's linker knows it.
    ///
    /// Linkers take `DenormsAreZero`, `NoSignedZeros`, `UnsafeMathOptimizations`,
    /// `FiniteMathOnly`, `FastRelaxedMath` and `NoSubGroupIfp`.
    pub fn flag(mut self, flag: BuildFlag) -> Self {
        self.flags.push(flag);
        self
    }

    /// Lets the flags of a later link apply to the library that this one makes. An executable is
    /// not affected.
    #[doc(alias = "-enable-link-options")]
    pub fn enable_link_options(mut self, enabled: bool) -> Self {
        self.link_options = enabled;
        self
    }

    /// Links an executable, whose kernels can be launched.
    #[doc(alias = "clLinkProgram")]
    #[track_caller]
    pub fn link(self) -> Result<Program> {
        Ok(self.finish(Stage::Executable, "")?)
    }

    /// Links a library, which can be the input of a later link.
    #[doc(alias = "-create-library")]
    #[track_caller]
    pub fn link_library(self) -> Result<Program> {
        let options = match self.link_options {
            true => "-create-library -enable-link-options",
            false => "-create-library",
        };
        Ok(self.finish(Stage::Library, options)?)
    }

    fn finish(self, stage: Stage, options: &str) -> Res<Program> {
        let targets = self.targets()?;
        let quirks = self.context.quirks();
        let aligned = self
            .inputs
            .iter()
            .all(|input| input.targets().starts_with(&targets));
        if !aligned && quirks.link_pairs_devices_by_position {
            return Err(fault!(
                Unsupported,
                "this version of PoCL links only inputs that were compiled for the same devices"
            ));
        }
        let needed = [
            options,
            if quirks.link_drops_signatures {
                ARG_INFO
            } else {
                ""
            },
        ]
        .join(" ");
        self.flags
            .iter()
            .try_for_each(|flag| require_link_flag(*flag, stage))?;
        let with = |keeps: fn(&BuildFlag) -> bool| {
            let flags = self.flags.iter().copied().filter(keeps);
            let flags = flags.filter(|flag| targets.iter().all(|device| flag.applies_to(device)));
            flags.fold(needed.clone(), |options, flag| {
                [&options, flag.option()].join(" ")
            })
        };
        // Each linker knows other flags, and a flag only permits. So one that refuses gets fewer: first
        // without the two that are least known, then none.
        let is_common =
            |flag: &BuildFlag| !matches!(flag, BuildFlag::NoSignedZeros | BuildFlag::NoSubGroupIfp);
        let mut attempts = vec![with(|_| true), with(is_common), with(|_| false)];
        attempts.dedup();
        let mut recipes = Vec::new();
        if self.inputs.iter().all(|input| !input.0.recipes.is_empty()) {
            recipes.extend(self.inputs.iter().flat_map(|input| input.0.recipes.clone()));
        }
        let run = |inputs: Vec<&Owned<cl_program>>| {
            let attempt = |options: &str| link(&self.context, &targets, &inputs, options.trim());
            attempts[1..]
                .iter()
                .fold(attempt(&attempts[0]), |result, options| match result {
                    Err(fault) if fault.kind() == ErrorKind::Build => attempt(options),
                    result => result,
                })
        };
        let mut lacks_signatures = false;
        let (raw, log) = match run(self.inputs.iter().map(|input| &*input.0.raw).collect()) {
            // With no log, nothing tells that defect from another failure.
            Err(fault)
                if fault.kind() == ErrorKind::Build
                    && quirks.link_fails_on_empty_signature
                    && !recipes.is_empty() =>
            {
                lacks_signatures = true;
                let objects = recipes.iter().map(|recipe| {
                    let options = recipe.options.replace(ARG_INFO, "");
                    Ok(recipe.run(recipe.map.text(), &options, Stage::Object)?.raw)
                });
                run(objects.collect::<Res<Vec<_>>>()?.iter().collect())?
            }
            result => result?,
        };
        let program = Inner {
            log,
            options: attempts.swap_remove(0),
            recipes,
            ..Inner::new(raw, &self.context, &targets, stage)
        }
        .publish();
        if lacks_signatures {
            program.take_signatures_from_twin();
        }
        Ok(program)
    }

    /// Checks the inputs, and gives the devices that they share.
    fn targets(&self) -> Res<Vec<Device>> {
        self.context
            .support()
            .require("clLinkProgram", Version::V1_2)?;
        if self.inputs.is_empty() {
            return Err(fault!(
                InvalidInput,
                "there is nothing to link: add an input"
            ));
        }
        let mut targets = self.context.members().to_vec();
        for (index, input) in self.inputs.iter().enumerate() {
            self.context
                .require_same(input.owner(), &format!("input {index} of the link"))?;
            if !matches!(input.0.stage, Stage::Object | Stage::Library) {
                return Err(fault!(
                    InvalidInput,
                    "input {index} of the link is not an object or a library; make it with \
                     `compile`, not `build`"
                ));
            }
            targets.retain(|device| input.targets().contains(device));
        }
        if targets.is_empty() {
            return Err(fault!(
                InvalidInput,
                "the inputs of the link have no device in common"
            ));
        }
        Ok(targets)
    }
}

fn require_link_flag(flag: BuildFlag, stage: Stage) -> Res<()> {
    use BuildFlag::*;
    let option = flag.option();
    match flag {
        _ if stage == Stage::Library => Err(fault!(
            InvalidInput,
            "`{option}` is for linking an executable, not a library"
        )),
        DenormsAreZero
        | NoSignedZeros
        | UnsafeMathOptimizations
        | FiniteMathOnly
        | FastRelaxedMath
        | NoSubGroupIfp => Ok(()),
        _ => Err(fault!(
            InvalidInput,
            "`{option}` is for compiling, not for linking"
        )),
    }
}

/// `inputs` are objects and libraries of `context`, each compiled for all of `targets`.
pub(super) fn link(
    context: &Context,
    targets: &[Device],
    inputs: &[&Owned<cl_program>],
    options: &str,
) -> Res<(Owned<cl_program>, BuildLog)> {
    let (devices, text) = (driver::handles(targets), driver::c_string(options)?);
    let inputs: Vec<cl_program> = inputs.iter().map(|input| input.raw()).collect();
    let mut status = CL_SUCCESS;
    // SAFETY: the handles are live and of one context, which has the call, since it has compiled
    // or loaded objects. The options are terminated, and there is no callback.
    let raw = unsafe {
        invoke!(clLinkProgram(
            context.as_raw(),
            devices.len() as cl_uint,
            devices.as_ptr(),
            text.as_ptr(),
            inputs.len() as cl_uint,
            inputs.as_ptr(),
            None,
            null_mut(),
            &mut status,
        ))?
    };
    // SAFETY: a link gives its caller a reference, on some drivers also when it fails.
    let program = unsafe { Owned::adopt_checked(raw) };
    let log = program
        .as_ref()
        .map(|program| driver::log(program, targets))
        .unwrap_or_default();
    let log = BuildLog::new(log, &Default::default());
    match non_null("clLinkProgram", raw, status) {
        Ok(_) => Ok((program?, log)),
        Err(mut fault) => {
            if fault.kind() == ErrorKind::Build {
                fault = fault.with_message("look for a function that is defined twice, or nowhere");
            }
            Err(driver::explain(fault, "link", targets, options, log))
        }
    }
}
