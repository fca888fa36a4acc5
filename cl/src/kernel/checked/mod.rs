//! Running a kernel in its checked form, which `cl-lang` makes. `docs/safety.md` has the promise.

mod admit;
mod fault;
mod forms;
#[cfg(feature = "algorithms")]
pub(crate) mod host;
mod launch;
mod proof;
mod recent;

use std::collections::BTreeSet;
use std::io::Write;
use std::panic::Location;
use std::sync::{Arc, LazyLock, Mutex};

pub use self::fault::{KernelFault, KernelFaultKind};
use self::forms::Forms;
use self::launch::{CheckedLaunch, Prepared};
pub use self::proof::{Check, CheckReason, Proof};
pub(super) use self::recent::Recent;
use super::arg::{ArgRef, Args};
use super::{Kernel, NdRange};
use crate::base::error::{ErrorKind, Res, Result};
use crate::base::sync::lock;
use crate::runtime::Queue;
use crate::sched::{QueueState, Role};

/// Whether `CL_CHECK` asks for every launch to be checked.
pub(super) static CHECKS_ALL: LazyLock<bool> = LazyLock::new(|| {
    std::env::var_os("CL_CHECK").is_some_and(|value| !value.is_empty() && value != "0")
});

/// The kernels of a program of which `CL_CHECK` has said that it cannot check them.
#[derive(Default)]
struct Excused(Mutex<BTreeSet<String>>);

impl Kernel {
    /// Runs the kernel over `range` with `args`, checking all that it does. Does not wait.
    ///
    /// It takes what [`launch`](Self::launch) takes, and also a view at any offset, but no
    /// [`UninitBuffer`](crate::UninitBuffer) and no [`Indirect`](crate::Indirect). The first run on a
    /// device builds a checked form of the kernel, which takes about as long as building the kernel did. What
    /// the range and the arguments [prove](Self::prove) is not checked again on the device.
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
        if let Some(result) = self.0.recent_runs.repeat(queue, &range, &args, location) {
            return Ok(result?);
        }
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
        let (state, recent) = (queue.state(), &self.0.recent_runs);
        let prepared = match recent.find(state, range, args, location) {
            Some(prepared) => prepared,
            None => {
                let Some((forms, fitted)) = self.check_run(state, range, args)? else {
                    return self.launch_nothing(queue);
                };
                let prepared = Arc::new(Prepared::new(forms, state, fitted, args, location)?);
                recent.add(state, range, args, location, &prepared);
                prepared
            }
        };
        let launch = CheckedLaunch {
            prepared: &prepared,
            args,
        };
        queue.submit(&launch, launch.touches(), Role::Device)
    }

    /// All that can be refused before a form is chosen. Gives the range to launch, unless it is empty.
    fn check_run(
        &self,
        queue: &QueueState,
        range: &NdRange,
        args: &[ArgRef<'_>],
    ) -> Res<Option<(Arc<Forms>, NdRange)>> {
        self.require_direct(args)?;
        let target = self.target(queue)?;
        let forms = self.forms(&queue.device)?;
        if self.check_launch(queue, range, args, |_| Ok(()))? == 0 {
            return Ok(None);
        }
        self.admit(forms.parameters(), args)?;
        let fitted = self.fit(target, range, forms.largest_group)?;
        self.require_stack(&forms, &fitted)?;
        Ok(Some((forms, fitted)))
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
        if lock(&self.0.program.locals().get::<Excused>().0).insert(self.name().into()) {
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
}
