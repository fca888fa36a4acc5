//! Running a kernel in its checked form, which `cl-lang` makes. `docs/safety.md` has the promise.

mod admit;
mod fault;
mod launch;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::panic::Location;
use std::sync::{Arc, LazyLock, Mutex};

use cl_lang::checked::Parameter;

pub use self::fault::{KernelFault, KernelFaultKind};
use self::launch::CheckedLaunch;
use super::arg::{ArgRef, Args};
use super::bind::Bindings;
use super::{Kernel, NdRange};
use crate::base::error::{ErrorKind, Res, Result};
use crate::base::sync::lock;
use crate::device::Device;
use crate::flags::DeviceType;
use crate::program::Reading;
use crate::runtime::Queue;
use crate::sched::{Op, Role};

/// Whether `CL_CHECK` asks for every launch to be checked.
pub(super) static CHECKS_ALL: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("CL_CHECK").is_some_and(|value| !value.is_empty() && value != "0")
});

/// A kernel's checked form on one device.
struct Form {
    kernel: Kernel,
    /// Of all its parameters but the last two, which change with every launch.
    bindings: Bindings,
    /// The user's.
    parameters: Vec<Parameter>,
    /// The most work-items that a group can have without overflowing a CPU's stack.
    largest_group: Option<usize>,
    required_group: Option<[usize; 3]>,
    reading: Arc<Reading>,
}

/// What a program keeps, by the name of the kernel.
#[derive(Default)]
struct Forms {
    made: Mutex<BTreeMap<String, Vec<Made>>>,
    /// Those of which `CL_CHECK` has said that it cannot check them.
    excused: Mutex<BTreeSet<String>>,
}

type Made = (Device, Res<Arc<Form>>);

/// A CPU driver keeps the variables of a whole group on one thread's stack, which has 2 MiB or more.
const STACK_BUDGET: u64 = 3 << 19;

impl Kernel {
    /// Runs the kernel over `range` with `args`, checking all that it does. Does not wait.
    ///
    /// It takes what [`launch`](Self::launch) takes, and also a view at any offset, but no
    /// [`UninitBuffer`](crate::UninitBuffer) and no [`Indirect`](crate::Indirect). The first run on a
    /// device builds the kernel's checked form, which takes about as long as building the kernel did.
    ///
    /// A read outside the kernel's memory gives zero, and such a write does nothing. The
    /// [fault](KernelFault) is then an error of the kind [`KernelFault`](ErrorKind::KernelFault), from the
    /// launch's event or from the first blocking call that waits for the launch:
    ///
    /// ```
    /// # let context = cl::Context::auto()?;
    /// # let queue = cl::Queue::new(&context)?;
    /// let source = "kernel void count(global int *x) { x[get_global_id(0)] += 1; }";
    /// let count = cl::Program::from_source(&context, source)?.kernel("count")?;
    /// let mut x = cl::Buffer::<i32>::zeros(&queue, 3)?;
    /// count.run(&queue, 4, (&mut x,))?;
    /// let error = x.to_vec(&queue).unwrap_err();
    /// assert!(error.message().starts_with("kernel `count` read `x[3]`, but `x` has 3 elements"));
    /// assert_eq!(x.to_vec(&queue)?, [1, 1, 1]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    ///
    /// A kernel that cannot be checked, such as one that makes an integer into a pointer, is refused as
    /// [`Uncheckable`](ErrorKind::Uncheckable). A race still gives wrong values, and a loop that never ends
    /// still hangs.
    #[doc(alias = "clEnqueueNDRangeKernel")]
    #[track_caller]
    pub fn run(&self, queue: &Queue, range: impl Into<NdRange>, args: impl Args) -> Result<()> {
        let (range, location) = (range.into(), Location::caller());
        Ok(args.with(|args| {
            self.require_initialised(args)?;
            self.run_erased(queue, &range, args, location)
        })?)
    }

    fn run_erased(
        &self,
        queue: &Queue,
        range: &NdRange,
        args: &[ArgRef<'_>],
        location: &'static Location<'static>,
    ) -> Res<()> {
        let state = queue.state();
        self.require_direct(args)?;
        self.target(state)?;
        let form = self.form(&state.device)?;
        if self.check_launch(state, range, args, |_| Ok(()))? == 0 {
            return Ok(());
        }
        self.admit(&form, args)?;
        form.kernel.require_local_memory(state, args)?;
        let range = form.fit(range, &state.device)?;
        let launch = CheckedLaunch::new(form, range, args, location);
        queue.submit_together([(&launch as &dyn Op, launch.touches(), Role::Device)].into_iter())
    }

    /// A launch under `CL_CHECK`. `None` if it has to run unchecked, which is said once.
    #[cold]
    pub(super) fn launch_checked(
        &self,
        queue: &Queue,
        range: &NdRange,
        args: &[ArgRef<'_>],
        location: &'static Location<'static>,
    ) -> Option<Res<()>> {
        let reason = match self
            .require_direct(args)
            .map(|()| self.run_erased(queue, range, args, location))
        {
            Ok(Err(fault)) if fault.kind() == ErrorKind::Uncheckable => fault,
            Ok(result) => return Some(result),
            Err(fault) => fault,
        };
        if lock(&self.0.program.locals().get::<Forms>().excused).insert(self.name().into()) {
            let reason = reason.to_string();
            let reason = reason
                .rsplit_once("\n  to run it")
                .map_or(&*reason, |(reason, _)| reason);
            let _ = writeln!(
                std::io::stderr(),
                "cl: CL_CHECK leaves a launch unchecked: {reason}"
            );
        }
        None
    }

    fn form(&self, device: &Device) -> Res<Arc<Form>> {
        let forms = self.0.program.locals().get::<Forms>();
        let find = || {
            let made = lock(&forms.made);
            let (_, form) = made
                .get(self.name())?
                .iter()
                .find(|(own, _)| own == device)?;
            Some(form.clone())
        };
        if let Some(known) = find() {
            return known;
        }
        let form = self.make_form(device).map(Arc::new);
        // Another failure may not happen again.
        if form
            .as_ref()
            .err()
            .is_none_or(|fault| fault.kind() == ErrorKind::Uncheckable)
        {
            let mut made = lock(&forms.made);
            made.entry(self.name().into())
                .or_default()
                .push((device.clone(), form.clone()));
        }
        form
    }

    fn make_form(&self, device: &Device) -> Res<Form> {
        let (program, form, reading) = self.0.program.checked_form(self.source_name(), device)?;
        let kernel = program.kernel(self.name())?;
        let fitting = (STACK_BUDGET / form.private_bytes.max(1)) as usize;
        let is_limited = device.device_type()?.contains(DeviceType::CPU)
            && fitting < kernel.work_group_size(device)?;
        Ok(Form {
            bindings: Bindings::new(kernel.0.ports.len().saturating_sub(2)),
            parameters: form.parameters,
            largest_group: is_limited.then_some(fitting),
            required_group: Some(kernel.compile_work_group_size(device)?)
                .filter(|size| !size.contains(&0)),
            kernel,
            reading,
        })
    }

    /// PoCL renames its built-in functions with macros, and with them a kernel called `step`.
    fn source_name(&self) -> &str {
        self.name().strip_prefix("_cl_").unwrap_or(self.name())
    }
}
