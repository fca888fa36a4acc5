//! What a program has to know of its own kernels: their names and their signatures.

use cl_sys::info::{KernelArgInfo, KernelInfo};
use cl_sys::*;

use super::{Parameter, Program, Signature};
use crate::base::error::{Res, Result};
use crate::device::Support;
use crate::device::query::source::{Answer, Source, source};
use crate::device::query::{get, read};
use crate::ffi::{Owned, call, list_handles};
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

/// What is known of one kernel of a program.
pub(super) struct Listing {
    pub name: String,
    pub parameters: u32,
    pub signature: Option<Signature>,
}

impl Program {
    /// A new handle for each kernel. The program is an executable.
    pub(crate) fn create_kernels(&self) -> Res<Vec<Owned<cl_kernel>>> {
        let handles = list_handles(|room, items, count| {
            // SAFETY: the program is live, and `items` is null or has room for `room` handles.
            unsafe { call!(clCreateKernelsInProgram(self.handle(), room, items, count)) }
        })?;
        // SAFETY: each new kernel comes with one reference.
        Ok(handles
            .into_iter()
            .map(|raw| unsafe { Owned::adopt(raw) })
            .collect())
    }

    pub(super) fn list_kernels(&self) -> Res<Vec<Listing>> {
        self.require_executable()?;
        let list = |raw: &Owned<cl_kernel>| {
            let kernel = BareKernel {
                raw,
                support: self.owner().support(),
            };
            let name: String = get(&kernel, (), KernelInfo::FunctionName, read::text)?;
            let parameters = get(&kernel, (), KernelInfo::NumArgs, read::one)?;
            let signature = self.signature_of(raw, &name, parameters)?;
            Ok(Listing {
                name,
                parameters,
                signature,
            })
        };
        self.create_kernels()?.iter().map(list).collect()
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
        let kernel = BareKernel {
            raw,
            support: self.owner().support(),
        };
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
