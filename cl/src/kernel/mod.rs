//! Kernels: finding them in a program, and what is read of them once.

mod arg;
mod bind;
mod check;
mod explain;
mod launch;
mod lent;
mod range;
mod relaunch;
mod signature;
mod suggest;
mod types;

use std::ffi::CString;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use cl_sys::info::{KernelArgInfo, KernelSubGroupInfo, KernelWorkGroupInfo};
use cl_sys::*;

pub use self::arg::{Arg, ArgList, Args, Indirect, Local, Null, Reinterpret};
pub(crate) use self::arg::{ArgRef, Class, Kind, Object, object_args, sealed, touches_of};
use self::bind::Guarded;
pub(crate) use self::lent::{drop_after_commands, lend};
pub use self::range::NdRange;
pub use self::signature::{Parameter, Signature};
pub(crate) use self::types::RustType;
use crate::context::Context;
use crate::device::Device;
use crate::error::{ErrorKind, Fault, Res, Result, fault};
use crate::ffi::{Owned, call, create, identity, list_handles, raw_constructors};
use crate::program::Program;
use crate::query::source::{Answer, Retain, Source, source};
use crate::support::Support;
use crate::sync::Wrappers;
use crate::version::Version;

/// A kernel function of a [`Program`].
///
/// Arguments are given with each [launch](Kernel::launch), so clones, which are the same kernel, can
/// be used from any number of threads.
#[derive(Clone)]
#[doc(alias = "cl_kernel")]
pub struct Kernel(Arc<Inner>);

struct Inner {
    raw: Owned<cl_kernel>,
    name: String,
    signature: Option<Signature>,
    /// One for each parameter.
    ports: Box<[Port]>,
    targets: Vec<Target>,
    bindings: Guarded,
    /// Whether other code has the handle, and may have changed the arguments.
    exposed: AtomicBool,
    /// The program's, one step nearer.
    context: Context,
    program: Program,
}

/// What a launch needs of one parameter.
struct Port {
    read_only: bool,
    /// The [key](ArgRef::key) of the last argument that passed the checks.
    accepted: AtomicUsize,
}

/// A device that the kernel was built for.
struct Target {
    device: Device,
    /// The local memory that the kernel declares itself, in bytes.
    declared_local: u64,
}

/// Only those whose handle has been out: no other can come back in.
static KERNELS: Wrappers<Inner> = Wrappers::new();

impl Program {
    /// The kernel called `name`. If there is none, the error lists those that there are.
    #[doc(alias = "clCreateKernel")]
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.require_executable()?;
        let created = match CString::new(name) {
            // SAFETY: the program is live, and the name ends in NUL.
            Ok(name) => unsafe { create!(clCreateKernel(self.handle(), name.as_ptr())) },
            Err(_) => Err(Fault::new(ErrorKind::NoKernel, "")),
        };
        let raw = created.map_err(|fault| match fault.kind() {
            ErrorKind::NoKernel => fault.with_message(self.explain_missing(name)),
            _ => fault,
        })?;
        Ok(Kernel::wrap(raw, self.clone())?)
    }

    /// All kernels of the program.
    #[doc(alias = "clCreateKernelsInProgram")]
    #[track_caller]
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        self.require_executable()?;
        let handles = list_handles(|room, items, count| {
            // SAFETY: the program is live, and `items` is null or has room for `room` handles.
            unsafe { call!(clCreateKernelsInProgram(self.handle(), room, items, count)) }
        })?;
        // SAFETY: each new kernel comes with one reference.
        let owned: Vec<_> = handles
            .into_iter()
            .map(|raw| unsafe { Owned::adopt(raw) })
            .collect();
        Ok(owned
            .into_iter()
            .map(|raw| Kernel::wrap(raw, self.clone()))
            .collect::<Res<_>>()?)
    }

    fn explain_missing(&self, name: &str) -> String {
        let name = name.escape_debug();
        let Ok(kernels) = self.kernels() else {
            return format!("no kernel `{name}`");
        };
        let mut names: Vec<String> = kernels
            .iter()
            .map(|kernel| format!("`{}`", kernel.name()))
            .collect();
        names.sort();
        let names = if names.is_empty() {
            "none".to_owned()
        } else {
            names.join(", ")
        };
        format!("no kernel `{name}`; this program has {names}")
    }
}

impl Kernel {
    /// The name of the function, without a driver call.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The parameters, if the driver knows them. Some do not for a binary or SPIR-V, and none before
    /// OpenCL 1.2; then only the number of arguments and their contexts are checked.
    #[doc(alias = "clGetKernelArgInfo")]
    pub fn signature(&self) -> Option<&Signature> {
        self.0.signature.as_ref()
    }

    /// The program that it belongs to.
    #[doc(alias = "CL_KERNEL_PROGRAM")]
    #[track_caller]
    pub fn program(&self) -> Result<Program> {
        Ok(self.0.program.clone())
    }

    /// An independent kernel object for the same function.
    ///
    /// A kernel skips setting the arguments that are the same as last time, so two that each keep
    /// theirs can be slightly faster than one.
    #[doc(alias = "clCloneKernel")]
    #[track_caller]
    pub fn duplicate(&self) -> Result<Self> {
        // `clCloneKernel` would copy the last launch's arguments, which may be gone.
        self.0.program.kernel(&self.0.name)
    }

    /// The handle, valid while `self` lives. Other code must not use it during a launch.
    pub fn as_raw(&self) -> cl_kernel {
        if !self.0.exposed.swap(true, Relaxed) {
            KERNELS.insert(self.handle().addr(), &self.0);
        }
        self.handle()
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_kernel> {
        self.as_raw();
        Ok(self.0.raw.share()?)
    }

    raw_constructors!(
        cl_kernel,
        "clRetainKernel",
        "clReleaseKernel",
        "Other code does not use it during a launch."
    );

    #[inline]
    fn handle(&self) -> cl_kernel {
        self.0.raw.raw()
    }

    fn wrap(raw: Owned<cl_kernel>, program: Program) -> Res<Self> {
        let mut kernel = Self(Arc::new(Inner {
            raw,
            name: String::new(),
            signature: None,
            ports: Box::default(),
            targets: Vec::new(),
            bindings: Guarded::new(0),
            context: program.owner().clone(),
            exposed: AtomicBool::new(false),
            program,
        }));
        let (name, count) = (kernel.function_name()?, kernel.num_args()?);
        if count > u32::from(u16::MAX) {
            return Err(fault!(
                Driver,
                "the driver claims that kernel `{name}` has {count} parameters"
            ));
        }
        let signature = match kernel.0.program.stored_signature(&name) {
            Some(stored) if stored.parameters.len() == count as usize => Some(stored),
            _ => kernel.read_signature(count)?,
        };
        let targets = kernel.read_targets()?;
        if let Some(inner) = Arc::get_mut(&mut kernel.0) {
            let read_only = |index: usize| {
                signature
                    .as_ref()
                    .is_some_and(|s| s.parameters[index].is_read_only())
            };
            let port = |index| Port {
                read_only: read_only(index),
                accepted: AtomicUsize::new(0),
            };
            inner.ports = (0..count as usize).map(port).collect();
            inner.bindings = Guarded::new(count as usize);
            (inner.name, inner.signature, inner.targets) = (name, signature, targets);
        }
        Ok(kernel)
    }

    fn read_signature(&self, count: u32) -> Res<Option<Signature>> {
        if self.0.context.support().version < Version::V1_2 {
            return Ok(None);
        }
        let parameter = |index| -> Result<Parameter> {
            Ok(Parameter {
                name: self.arg_name(index)?,
                type_name: self.arg_type_name(index)?,
                address: self.arg_address_qualifier(index)?,
                access: self.arg_access_qualifier(index)?,
                qualifiers: self.arg_type_qualifier(index)?,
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

    fn read_targets(&self) -> Res<Vec<Target>> {
        // With no argument set yet, the answer counts only the kernel's own variables.
        let target = |device: &Device| {
            Ok(Target {
                device: device.clone(),
                declared_local: self.local_mem_size(device)?,
            })
        };
        self.0.program.targets().iter().map(target).collect()
    }
}

impl Retain for Kernel {
    type Raw = cl_kernel;

    unsafe fn retain(raw: cl_kernel) -> Res<Self> {
        if let Some(known) = KERNELS.find(raw.addr()) {
            return Ok(Self(known));
        }
        let mut program: cl_program = std::ptr::null_mut();
        let (size, out) = (size_of::<cl_program>(), (&raw mut program).cast());
        // SAFETY: the caller vouches for the handle, which keeps its program live, and `out` has room
        // for one.
        let mut kernel = unsafe {
            let owned = Owned::retain(raw)?;
            call!(clGetKernelInfo(
                raw,
                CL_KERNEL_PROGRAM,
                size,
                out,
                std::ptr::null_mut()
            ))?;
            Self::wrap(owned, Program::retain(program)?)?
        };
        if let Some(inner) = Arc::get_mut(&mut kernel.0) {
            // The figure includes whatever local arguments the other code has set.
            inner
                .targets
                .iter_mut()
                .for_each(|target| target.declared_local = 0);
            inner.exposed = AtomicBool::new(true);
        }
        Ok(Self(KERNELS.insert(raw.addr(), &kernel.0)))
    }
}

source!(for Kernel: KernelInfo, clGetKernelInfo, |this| this.handle(), this.0.context.support());

impl Source<KernelArgInfo> for Kernel {
    type Extra<'a> = u32;

    unsafe fn fetch(&self, index: u32, query: cl_uint, answer: Answer) -> Res<()> {
        self.0
            .context
            .support()
            .require("clGetKernelArgInfo", Version::V1_2)?;
        let Answer {
            size,
            value,
            size_ret,
        } = answer;
        // SAFETY: the kernel is live and has the call, and the caller vouches for `answer`.
        unsafe {
            call!(clGetKernelArgInfo(
                self.handle(),
                index,
                query,
                size,
                value,
                size_ret
            ))
        }
    }

    fn support(&self) -> &Support {
        self.0.context.support()
    }
}

impl Kernel {
    /// Refuses a device that a driver may have no code for, and crash on.
    fn require_built_for(&self, device: &Device) -> Res<()> {
        let program = &self.0.program;
        program.owner().require_member(device)?;
        if program.targets().contains(device) {
            return Ok(());
        }
        Err(fault!(
            InvalidInput,
            "the program was not built for device `{}`",
            device.facts().name
        ))
    }
}

impl Source<KernelWorkGroupInfo> for Kernel {
    type Extra<'a> = &'a Device;

    unsafe fn fetch(&self, device: &Device, query: cl_uint, answer: Answer) -> Res<()> {
        self.require_built_for(device)?;
        let Answer {
            size,
            value,
            size_ret,
        } = answer;
        // SAFETY: the kernel and the device are live, and the caller vouches for `answer`.
        unsafe {
            call!(clGetKernelWorkGroupInfo(
                self.handle(),
                device.as_raw(),
                query,
                size,
                value,
                size_ret
            ))
        }
    }

    fn support(&self) -> &Support {
        self.0.context.support()
    }
}

impl Source<KernelSubGroupInfo> for Kernel {
    type Extra<'a> = (&'a Device, &'a [usize]);

    unsafe fn fetch(
        &self,
        (device, input): Self::Extra<'_>,
        query: cl_uint,
        answer: Answer,
    ) -> Res<()> {
        const CALL: &str = "clGetKernelSubGroupInfo";
        self.require_built_for(device)?;
        device.support().require(CALL, Version::V2_1)?;
        // OpenCL 3.0 made sub-groups optional, and a driver without them may lack the function.
        if device.max_num_sub_groups()? == 0 {
            return Err(fault!(
                Unsupported,
                "device `{}` has no sub-groups",
                device.facts().name
            )
            .with_call(CALL));
        }
        if input.len() > 3 || input.contains(&0) || crate::dims::volume(input).is_none() {
            return Err(fault!(
                InvalidInput,
                "a sub-group query takes up to 3 sizes above 0, not {input:?}"
            ));
        }
        let Answer {
            size,
            value,
            size_ret,
        } = answer;
        let (raw, bytes, input) = (
            self.handle(),
            size_of_val(input),
            crate::ffi::list(input).cast(),
        );
        // SAFETY: the kernel and the device are live and have the call, `input` has `bytes` bytes, and
        // the caller vouches for `answer`.
        unsafe {
            call!(clGetKernelSubGroupInfo(
                raw,
                device.as_raw(),
                query,
                bytes,
                input,
                size,
                value,
                size_ret
            ))
        }
    }

    fn support(&self) -> &Support {
        self.0.context.support()
    }
}

identity!(Kernel, |this| this.handle());

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.signature() {
            Some(signature) => write!(f, "Kernel {}{signature}", self.name()),
            None => write!(
                f,
                "Kernel {}({} parameters)",
                self.name(),
                self.0.ports.len()
            ),
        }
    }
}
