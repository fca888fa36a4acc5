//! Programs: code that has been compiled for the devices of a context.

mod binary;
mod builder;
mod cache;
#[cfg(feature = "checked")]
mod checked;
mod driver;
mod kernels;
mod learned;
#[cfg(feature = "algorithms")]
mod library;
mod link;
mod log;
mod macro_value;
mod notes;
mod options;
mod predefined;
mod probe;
mod recipe;
mod record;
mod signature;
mod spirv;
mod twin;

/// What the crate root exports.
pub(crate) mod public {
    pub use super::Program;
    pub use super::binary::ProgramBinary;
    pub use super::builder::ProgramBuilder;
    pub use super::cache::ProgramCache;
    pub use super::link::ProgramLinker;
    pub use super::log::{BuildLog, Diagnostic, Severity};
    pub use super::macro_value::MacroValue;
    pub use super::options::{BuildFlag, Language};
    pub use super::signature::{Parameter, Signature};
    pub use super::spirv::SpecConstant;
}

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use cl_sys::info::ProgramBuildInfo;
use cl_sys::*;

#[cfg(feature = "checked")]
pub(crate) use self::checked::{Planned, Reading};
pub(crate) use self::kernels::BareKernel;
use self::learned::Learned;
#[cfg(feature = "algorithms")]
pub(crate) use self::library::{Library, Part};
pub(crate) use self::public::*;
use self::recipe::Recipe;
use crate::base::error::{Res, Result, fault};
use crate::base::sync::Wrappers;
use crate::device::query::element::IntoValue;
use crate::device::query::source::{Answer, Source, source};
use crate::device::{Device, Support};
use crate::enums::BuildStatus;
use crate::ffi::{Owned, Retain, call, identity, raw_constructors};
use crate::info::Value;
use crate::runtime::Context;
use crate::sched::Lingering;
use crate::types::version::Version;

/// Compiled code: an executable that has kernels, or an object or library to link into one.
///
/// A program never changes once it is made. Clones are the same program.
#[derive(Clone)]
#[doc(alias = "cl_program")]
pub struct Program(Arc<Inner>);

/// The handle drops before the context that it belongs to.
struct Inner {
    raw: Lingering<cl_program>,
    context: Context,
    /// The devices that it was built for, in the context's order.
    targets: Vec<Device>,
    stage: Stage,
    log: BuildLog,
    /// What its binary has to be loaded with. PoCL reports options that it does not take back.
    options: String,
    /// How each of its translation units was compiled; empty unless all came from source.
    recipes: Vec<Arc<Recipe>>,
    is_from_cache: bool,
    /// The signatures of its kernels, if they come from a cache, [`notes`] or a [`twin`] and not from the driver.
    signatures: OnceLock<Vec<(String, Signature)>>,
    /// Whether it is a binary of a program for which [`Program::has_exact_signs`] held.
    had_exact_signs: bool,
    learned: Mutex<Learned>,
    /// Its reading and its kernels' checked forms.
    #[cfg(feature = "checked")]
    locals: crate::base::locals::Locals,
}

/// How far a program has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// Only a handle from other code can be in this state.
    Unbuilt,
    Object,
    Library,
    Executable,
}

static PROGRAMS: Wrappers<Inner> = Wrappers::new();

impl Inner {
    fn new(raw: Owned<cl_program>, context: &Context, targets: &[Device], stage: Stage) -> Self {
        Self {
            raw: Lingering::new(raw, context.state()),
            context: context.clone(),
            targets: targets.to_vec(),
            stage,
            log: BuildLog::default(),
            options: String::new(),
            recipes: Vec::new(),
            is_from_cache: false,
            signatures: OnceLock::new(),
            had_exact_signs: false,
            learned: Mutex::default(),
            #[cfg(feature = "checked")]
            locals: Default::default(),
        }
    }

    /// Registers the program, so that its handle leads back to this state.
    fn publish(self) -> Program {
        Program(PROGRAMS.insert(self.raw.raw().addr(), &Arc::new(self)))
    }
}

impl Program {
    /// Builds OpenCL C text for every device of `context`.
    #[doc(alias = "clCreateProgramWithSource")]
    #[track_caller]
    pub fn from_source(context: &Context, source: impl AsRef<str>) -> Result<Self> {
        Self::builder(context).source(source).build()
    }

    /// Builds a file of OpenCL C for every device of `context`.
    #[track_caller]
    pub fn from_file(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        Self::builder(context).file(path).build()
    }

    /// Starts a program with several sources, headers, macros, options or SPIR-V.
    pub fn builder(context: &Context) -> ProgramBuilder {
        ProgramBuilder::new(context)
    }

    /// Starts to link objects from [`ProgramBuilder::compile`] and libraries.
    pub fn linker(context: &Context) -> ProgramLinker {
        ProgramLinker::new(context)
    }

    /// What the compiler said, with its warnings. A program from a cache has the log of the build
    /// that was stored.
    pub fn log(&self) -> &BuildLog {
        &self.0.log
    }

    /// Whether the program was loaded from a [`ProgramCache`] and not compiled.
    pub fn is_from_cache(&self) -> bool {
        self.0.is_from_cache
    }

    /// The handle, valid while `self` lives. It must not be built or compiled again.
    pub fn as_raw(&self) -> cl_program {
        self.0.raw.raw()
    }

    /// The handle, with a reference for the caller to release.
    #[track_caller]
    pub fn into_raw(self) -> Result<cl_program> {
        Ok(self.0.raw.share()?)
    }

    raw_constructors!(
        cl_program,
        "clRetainProgram",
        "clReleaseProgram",
        "Nothing builds or compiles it while the wrapper lives."
    );

    pub(crate) fn owner(&self) -> &Context {
        &self.0.context
    }

    #[cfg(feature = "checked")]
    pub(crate) fn locals(&self) -> &crate::base::locals::Locals {
        &self.0.locals
    }

    pub(crate) fn handle(&self) -> cl_program {
        self.as_raw()
    }

    /// The devices that the program was built for. Its kernels run on no other.
    pub(crate) fn targets(&self) -> &[Device] {
        &self.0.targets
    }

    /// Whether its signatures tell signed from unsigned. SPIR-V does not, and a binary may have been made from that.
    pub(crate) fn has_exact_signs(&self) -> bool {
        !self.0.recipes.is_empty() || self.0.had_exact_signs
    }

    /// Whether its source has the identifier `name`, or is not known.
    pub(crate) fn may_mention(&self, name: &str) -> bool {
        self.0.recipes.is_empty() || self.0.recipes.iter().any(|recipe| recipe.mentions(name))
    }

    /// Refuses a program that has no kernels to launch yet. Oclgrind would hand them out.
    pub(crate) fn require_executable(&self) -> Res<()> {
        let what = match self.0.stage {
            Stage::Executable => return Ok(()),
            Stage::Unbuilt => return Err(fault!(InvalidInput, "this program has not been built")),
            Stage::Object => "a compiled object",
            Stage::Library => "a library",
        };
        Err(fault!(
            InvalidInput,
            "this program is {what}, whose kernels cannot be launched; link it into an executable \
             with `Program::linker`"
        ))
    }

    /// Finds out from the driver which devices have code, and of which kind.
    fn survey(&self) -> Res<(Vec<Device>, Stage)> {
        let (mut targets, mut stage) = (Vec::new(), Stage::Unbuilt);
        for device in self.owner().members() {
            if self
                .build_status(device)
                .is_ok_and(|status| status == BuildStatus::SUCCESS)
            {
                stage = driver::stage(&self.0.raw, device)?;
                targets.push(device.clone());
            }
        }
        Ok((targets, stage))
    }
}

impl Retain for Program {
    type Raw = cl_program;

    unsafe fn retain(raw: cl_program) -> Res<Self> {
        if let Some(known) = PROGRAMS.find(raw.addr()) {
            return Ok(Self(known));
        }
        // SAFETY: the caller vouches for the handle.
        let (first, second) = unsafe { (Owned::retain(raw)?, Owned::retain(raw)?) };
        let context = driver::context(&first)?;
        let bare = Self(Arc::new(Inner::new(first, &context, &[], Stage::Unbuilt)));
        let (targets, stage) = bare.survey()?;
        let log = BuildLog::new(driver::log(&second, &targets), &Default::default());
        Ok(Inner {
            log,
            ..Inner::new(second, &context, &targets, stage)
        }
        .publish())
    }
}

source!(for Program: ProgramInfo, clGetProgramInfo, |this| this.as_raw(), this.owner().support(), own_answer);
identity!(Program, |this| this.as_raw());

impl IntoValue for Program {
    fn into_value(self) -> Value {
        Value::Address(self.as_raw().addr())
    }
}

impl Source<ProgramBuildInfo> for Program {
    type Extra<'a> = &'a Device;

    unsafe fn fetch(&self, device: &Device, query: cl_uint, answer: Answer) -> Res<()> {
        self.owner().require_member(device)?;
        let Answer {
            size,
            value,
            size_ret,
        } = answer;
        let (program, device) = (self.as_raw(), device.as_raw());
        // SAFETY: both handles are live and of one context, and the caller vouches for `answer`.
        unsafe {
            call!(clGetProgramBuildInfo(
                program, device, query, size, value, size_ret
            ))
        }
    }

    fn support(&self) -> &Support {
        self.owner().support()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Program");
        out.field("stage", &self.0.stage);
        if self.0.stage == Stage::Executable
            && self.owner().support().version >= Version::V1_2
            && let Ok(names) = self.kernel_names()
        {
            out.field("kernels", &names);
        }
        let devices: Vec<&str> = self
            .targets()
            .iter()
            .map(|d| d.facts().name.as_str())
            .collect();
        out.field("devices", &devices)
            .field("warnings", &self.log().warnings().count())
            .finish()
    }
}
