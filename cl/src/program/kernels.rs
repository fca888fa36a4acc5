//! What a program has to know of its own kernels: their names and their signatures.

use std::ffi::CString;
use std::ptr::null_mut;

use cl_sys::info::{KernelArgInfo, KernelInfo, ProgramInfo};
use cl_sys::*;

use super::{Parameter, Program, Signature};
use crate::base::error::{ErrorKind, Fault, Res, Result};
use crate::device::Support;
use crate::device::query::source::{Answer, Source, source};
use crate::device::query::{get, read};
use crate::ffi::{Owned, call, create, list_handles};
use crate::types::version::Version;

/// A kernel that can only be asked about.
pub(crate) struct BareKernel<'a> {
    pub raw: &'a Owned<cl_kernel>,
    pub support: &'a Support,
}

source!(for BareKernel<'_>: KernelInfo, clGetKernelInfo, |this| this.raw.raw(), this.support);

impl Source<KernelArgInfo> for BareKernel<'_> {
    type Extra<'a> = u32;

    unsafe fn fetch(&self, index: u32, query: cl_uint, answer: Answer) -> Res<()> {
        self.support.require("clGetKernelArgInfo", Version::V1_2)?;
        let Answer {
            size,
            value,
            size_ret,
        } = answer;
        // SAFETY: the kernel is live and has the call, and the caller vouches for `answer`.
        unsafe {
            call!(clGetKernelArgInfo(
                self.raw.raw(),
                index,
                query,
                size,
                value,
                size_ret
            ))
        }
    }

    fn support(&self) -> &Support {
        self.support
    }
}

/// A program whose queries all go to the driver.
struct AsListed<'a>(&'a Program);

source!(for AsListed<'_>: ProgramInfo, clGetProgramInfo, |this| this.0.handle(), this.0.owner().support());

/// What is known of one kernel of a program, under the driver's name for it.
pub(super) struct Listing {
    pub name: String,
    pub parameters: u32,
    pub signature: Option<Signature>,
}

/// What a driver with the quirk `built_in_names_prefixed` puts before such a name.
const PREFIX: &str = "_cl_";

impl Program {
    /// The names of its kernels are given as the source has them.
    pub(super) fn own_answer(&self, query: cl_uint) -> Res<Option<String>> {
        let is_listed =
            || self.require_executable().is_ok() && self.owner().support().version >= Version::V1_2;
        if query != CL_PROGRAM_KERNEL_NAMES || !is_listed() {
            return Ok(None);
        }
        Ok(Some(self.all_names()?.join(";")))
    }

    /// What the source calls the kernel or parameter that the driver calls `name`.
    pub(crate) fn source_name<'a>(&self, name: &'a str) -> &'a str {
        let is_as_written = || (self.0.recipes.iter()).any(|r| r.mentions(name));
        (name.strip_prefix(PREFIX))
            .filter(|_| self.owner().quirks().built_in_names_prefixed && !is_as_written())
            .unwrap_or(name)
    }

    /// A new handle for the kernel that the source or the driver calls `name`. The program is an executable.
    pub(crate) fn create_kernel(&self, name: &str) -> Res<Owned<cl_kernel>> {
        let create = |name: &str| match CString::new(name) {
            // SAFETY: the program is live, and the name ends in NUL.
            Ok(name) => unsafe { create!(clCreateKernel(self.handle(), name.as_ptr())) },
            Err(_) => Err(Fault::new(ErrorKind::NoKernel, "")),
        };
        let prefixed = [PREFIX, name].concat();
        let created = create(name).or_else(|fault| match fault.kind() {
            ErrorKind::NoKernel if self.source_name(&prefixed) == name => create(&prefixed),
            _ => Err(fault),
        });
        created.map_err(|fault| match fault.kind() {
            ErrorKind::NoKernel => self.explain_missing(fault, name),
            _ => fault,
        })
    }

    fn explain_missing(&self, fault: Fault, name: &str) -> Fault {
        let shown = name.escape_debug();
        let Ok(mut names) = self.all_names() else {
            return fault.with_message(format!("no kernel `{shown}`"));
        };
        if names.iter().any(|listed| listed == name) {
            return fault.with_kind(ErrorKind::Driver).with_message(format!(
                "the driver has built kernel `{shown}`, but cannot create it; try `BuildFlag::OptDisable`"
            ));
        }
        names.sort();
        let names = match names.is_empty() {
            true => "none".to_owned(),
            false => format!("`{}`", names.join("`, `")),
        };
        fault.with_message(format!("no kernel `{shown}`; this program has {names}"))
    }

    /// The source's names of its kernels, on any version. The program is an executable.
    ///
    /// Kernels are created by name, as Oclgrind would hand out a broken handle for one that it cannot create.
    pub(crate) fn all_names(&self) -> Res<Vec<String>> {
        let list = |room, items, count: &mut cl_uint| {
            // SAFETY: the program is live, and `items` is null or has room for `room` handles.
            unsafe { call!(clCreateKernelsInProgram(self.handle(), room, items, count)) }
        };
        let mut count = 0;
        list(0, null_mut(), &mut count)?;
        let names = match count {
            // Asked for the names of no kernels, Intel's driver refuses and NVIDIA's crashes.
            0 => Vec::new(),
            _ if self.owner().support().version >= Version::V1_2 => {
                get(&AsListed(self), (), ProgramInfo::KernelNames, read::names)?
            }
            _ => {
                // SAFETY: each new kernel comes with one reference.
                let adopt = |raw| unsafe { Owned::adopt(raw) };
                let kernels = Vec::from_iter(list_handles(list)?.into_iter().map(adopt));
                let name = |raw| get(&self.bare(raw), (), KernelInfo::FunctionName, read::text);
                kernels.iter().map(name).collect::<Result<_>>()?
            }
        };
        Ok(Vec::from_iter(
            names.iter().map(|name| self.source_name(name).to_owned()),
        ))
    }

    fn bare<'a>(&'a self, raw: &'a Owned<cl_kernel>) -> BareKernel<'a> {
        let support = self.owner().support();
        BareKernel { raw, support }
    }

    /// Leaves out a kernel that the driver cannot create.
    pub(super) fn list_kernels(&self) -> Res<Vec<Listing>> {
        self.require_executable()?;
        let list = |raw: &Owned<cl_kernel>| {
            let kernel = self.bare(raw);
            let name: String = get(&kernel, (), KernelInfo::FunctionName, read::text)?;
            let parameters = get(&kernel, (), KernelInfo::NumArgs, read::one)?;
            let signature = self.signature_of(raw, &name, parameters)?;
            Ok(Listing {
                name,
                parameters,
                signature,
            })
        };
        let names = self.all_names()?;
        (names.iter().map(|name| self.create_kernel(name)))
            .filter(|made| !matches!(made, Err(fault) if fault.code() == Some(ErrorCode::INVALID_KERNEL_NAME)))
            .map(|made| list(&made?))
            .collect()
    }

    /// The signature of this program's kernel `raw`, which has `count` parameters, if it can be known.
    pub(crate) fn signature_of(
        &self,
        raw: &Owned<cl_kernel>,
        name: &str,
        count: u32,
    ) -> Res<Option<Signature>> {
        // Intel's driver has none for a binary, so the cache stores them.
        let stored = self.0.signatures.get().into_iter().flatten();
        let mut stored = stored
            .filter(|(known, stored)| known == name && stored.parameters.len() == count as usize);
        if let Some((_, signature)) = stored.next() {
            return Ok(Some(signature.clone()));
        }
        let kernel = self.bare(raw);
        if kernel.support.version < Version::V1_2 {
            return Ok(None);
        }
        let parameter = |index| -> Result<Parameter> {
            Ok(Parameter {
                name: get(&kernel, index, KernelArgInfo::Name, read::text)?,
                type_name: get(&kernel, index, KernelArgInfo::TypeName, read::text)?,
                address: get(&kernel, index, KernelArgInfo::AddressQualifier, read::one)?,
                access: get(&kernel, index, KernelArgInfo::AccessQualifier, read::one)?,
                qualifiers: get(&kernel, index, KernelArgInfo::TypeQualifier, read::one)?,
            })
        };
        match (0..count).map(parameter).collect() {
            Ok(parameters) => Ok(Some(Signature { parameters })),
            Err(error) if error.code() == Some(ErrorCode::KERNEL_ARG_INFO_NOT_AVAILABLE) => {
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }
}
