//! A kernel's last few different runs. One that is like any of them needs no check and no proof.

use std::collections::VecDeque;
use std::panic::Location;
use std::sync::{Arc, Mutex};

use cl_lang::checked::Parameter;

use super::forms::extent;
use super::launch::Prepared;
use crate::base::sync::lock;
use crate::flags::MemFlags;
use crate::kernel::NdRange;
use crate::kernel::arg::{ArgRef, Kind};
use crate::sched::QueueState;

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

impl Recent {
    #[inline]
    pub(super) fn find(
        &self,
        queue: &QueueState,
        range: &NdRange,
        args: &[ArgRef<'_>],
        location: &'static Location<'static>,
    ) -> Option<Arc<Prepared>> {
        let is_like = |(arg, (shape, value)): (&ArgRef<'_>, &(Shape, Option<Vec<u8>>))| match (
            arg.kind, value,
        ) {
            (Kind::Value(bytes, _), Some(value)) if bytes != value => false,
            _ => Shape::of(arg) == *shape,
        };
        let runs = lock(&self.0);
        let run = runs.iter().find(|run| {
            run.queue == queue.id
                && std::ptr::eq(run.location, location)
                && run.range == *range
                && run.args.len() == args.len()
                && args.iter().zip(&run.args).all(is_like)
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
