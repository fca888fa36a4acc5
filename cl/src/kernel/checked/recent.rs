//! A kernel's last few different runs. One that is like any of them needs no check and no proof.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use cl_lang::checked::Parameter;

use super::forms::extent;
use super::launch::Prepared;
use crate::base::error::Res;
use crate::base::sync::lock;
use crate::flags::MemFlags;
use crate::kernel::NdRange;
use crate::kernel::arg::{ArgRef, Args, Kind};
use crate::runtime::Queue;
use crate::sched::{EnqueueArgs, QueueState};

/// A step of a simulation may launch one kernel on each level of a grid, and from several places.
const MOST: usize = 32;

/// Newest first.
#[derive(Default)]
pub(in crate::kernel) struct Recent(Mutex<VecDeque<Run>>);

struct Run {
    queue: usize,
    range: NdRange,
    location: &'static Location<'static>,
    /// Each with its bytes, if it is a value that the proof depends on.
    args: Vec<(Shape, Option<Vec<u8>>)>,
    prepared: Arc<Prepared>,
}

/// All else that the checks and the proof see of an argument.
#[derive(PartialEq)]
struct Shape {
    key: usize,
    write: bool,
    extent: Option<[u64; 2]>,
    /// Its context, its flags, and what its alignment follows from.
    memory: Option<(usize, MemFlags, usize)>,
}

impl Shape {
    #[inline(always)]
    fn of(arg: &ArgRef<'_>) -> Self {
        Self {
            key: arg.key(),
            write: arg.write,
            extent: extent(arg),
            memory: match arg.kind {
                Kind::Span(window, _) => Some((
                    window.memory.tracking.context,
                    window.memory.flags,
                    window.align_key(),
                )),
                _ => None,
            },
        }
    }
}

impl Run {
    #[inline(always)]
    fn is_of(
        &self,
        queue: &QueueState,
        range: &NdRange,
        count: usize,
        location: &'static Location<'static>,
    ) -> bool {
        self.queue == queue.id
            && std::ptr::eq(self.location, location)
            && self.range == *range
            && self.args.len() == count
    }

    #[inline(always)]
    fn has(&self, index: usize, arg: &ArgRef<'_>) -> bool {
        match (arg.kind, &self.args[index]) {
            (Kind::Value(bytes, _), (_, Some(value))) if bytes != value => false,
            (_, (shape, _)) => Shape::of(arg) == *shape,
        }
    }
}

impl Recent {
    /// What `Kernel::relaunch` is to a launch: it is compiled into the caller, and gives `None` unless there is
    /// nothing to order and nothing to refuse.
    #[inline(always)]
    pub(super) fn repeat(
        &self,
        queue: &Queue,
        range: &NdRange,
        args: &impl Args,
        location: &'static Location<'static>,
    ) -> Option<Res<()>> {
        let (state, mut scheduler) = (queue.state(), queue.lock_if_unordered()?);
        let runs = lock(&self.0);
        let Run { prepared, .. } = runs.iter().find(|run| {
            run.is_of(state, range, args.count(), location)
                && args.all(
                    #[inline(always)]
                    |index, arg: ArgRef<'_>| arg.is_initialised && run.has(index, &arg),
                )
        })?;
        let all_set = args.all(
            #[inline(always)]
            |index, arg: ArgRef<'_>| {
                if let Some(touch) = prepared.touch(index, &arg) {
                    if !queue.can_use(&touch)
                        || matches!(arg.kind, Kind::Span(window, _) if window.needs_sub_buffer())
                    {
                        return false;
                    }
                    touch.prepare(&mut scheduler);
                }
                // SAFETY: it is like the argument that was prepared for, its memory is prepared, and the lock is held.
                unsafe { prepared.set(index, &arg) }.is_ok()
            },
        );
        all_set.then(|| {
            // SAFETY: the arguments are set, and borrowed until this returns.
            let result = unsafe { prepared.enqueue(&EnqueueArgs::bare(state, false)) };
            result.map_err(|fault| args.with(|args| prepared.explain(fault, state, args)))
        })
    }

    pub(super) fn find(
        &self,
        queue: &QueueState,
        range: &NdRange,
        args: &[ArgRef<'_>],
        location: &'static Location<'static>,
    ) -> Option<Arc<Prepared>> {
        let runs = lock(&self.0);
        let run = runs.iter().find(|run| {
            run.is_of(queue, range, args.len(), location)
                && (args.iter().enumerate()).all(|(index, arg)| run.has(index, arg))
        });
        run.map(|run| Arc::clone(&run.prepared))
    }

    pub(super) fn add(
        &self,
        queue: &QueueState,
        range: &NdRange,
        args: &[ArgRef<'_>],
        location: &'static Location<'static>,
        prepared: &Arc<Prepared>,
    ) {
        if args.iter().any(|arg| arg.key() == 0) {
            return;
        }
        let note = |(arg, parameter): (&ArgRef<'_>, &Parameter)| match (arg.kind, parameter) {
            (Kind::Value(bytes, _), Parameter::Value { matters: true, .. }) => {
                (Shape::of(arg), Some(bytes.to_vec()))
            }
            _ => (Shape::of(arg), None),
        };
        let run = Run {
            queue: queue.id,
            range: *range,
            location,
            args: args
                .iter()
                .zip(prepared.forms.parameters())
                .map(note)
                .collect(),
            prepared: Arc::clone(prepared),
        };
        // The program keeps every form, so no driver is called under the lock.
        let mut runs = lock(&self.0);
        runs.truncate(MOST - 1);
        runs.push_front(run);
    }
}
