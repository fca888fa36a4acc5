//! Loads of many commands that are held, pending or recorded.

use std::iter::repeat_n;
use std::time::Instant;

use cl::enums::ExecutionStatus;
use cl::{Buffer, CommandBuffer, Event, Queue, UserEvent};

use super::rig::{Cost, PROBES, Rig, Stop, Turn, each, folded};

fn cells(queue: &Queue, count: usize) -> cl::Result<Vec<Buffer<u32>>> {
    let cells = (0..count).map(|_| Buffer::zeros(queue, 1)).collect();
    queue.finish().and(cells)
}

pub fn held_by_one(rig: &Rig, turn: Turn) -> Cost {
    held(rig, turn.count, 1)
}

pub fn held_by_each(rig: &Rig, turn: Turn) -> Cost {
    held(rig, turn.count, turn.count)
}

/// Holds a launch on each of `count` buffers, gives each a follower, and then runs them all.
fn held(rig: &Rig, count: usize, gates: usize) -> Cost {
    // Out of order, only its buffer ties a follower to its leader.
    let queue = rig.queue(true)?;
    let mut cells = cells(&queue, count)?;
    let start = Instant::now();
    let gates = (0..gates).map(|_| UserEvent::new(&rig.context));
    let gates = gates.collect::<cl::Result<Vec<_>>>()?;
    for (cell, gate) in cells.iter_mut().zip(gates.iter().cycle()) {
        rig.fold(&queue.after([gate.event()]), cell, 1)?;
    }
    for cell in &mut cells {
        rig.fold(&queue, cell, 2)?;
    }
    gates.into_iter().try_for_each(UserEvent::complete)?;
    queue.finish()?;
    let cost = each(start, count);
    for cell in &cells {
        assert_eq!(cell.to_vec(&queue)?, [folded([1, 2])]);
    }
    Ok(cost)
}

/// Holds each launch on an in-order queue behind an event of its own, and sets those one by one.
pub fn user_events(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    let queue = rig.queue(false)?;
    let cell = &mut cells(&queue, 1)?[0];
    let start = Instant::now();
    let mut gates = Vec::new();
    for _ in 0..count {
        let gate = UserEvent::new(&rig.context)?;
        rig.fold(&queue.after([gate.event()]), cell, 1)?;
        gates.push(gate);
    }
    gates.into_iter().try_for_each(UserEvent::complete)?;
    queue.finish()?;
    let cost = each(start, count);
    assert_eq!(cell.to_vec(&queue)?, [folded(repeat_n(1, count))]);
    Ok(cost)
}

/// Enqueues launches that have nothing to do with the `count` that another queue holds.
pub fn beside_held(rig: &Rig, turn: Turn) -> Cost {
    let queues = [rig.queue(false)?, rig.queue(false)?];
    let mut cells = cells(&queues[0], 2)?;
    let gate = UserEvent::new(&rig.context)?;
    let behind = queues[0].after([gate.event()]);
    (0..turn.count).try_for_each(|_| rig.fold(&behind, &mut cells[0], 1))?;
    // Otherwise a launch wakes a CPU driver's threads in some turns, which costs far more.
    let stall = rig.stall(&queues[1], &mut cells[1], turn.stall)?;
    let start = Instant::now();
    (0..PROBES).try_for_each(|_| rig.fold(&queues[1], &mut cells[1], 1))?;
    let cost = each_pending(start, PROBES, &stall);
    gate.complete()?;
    for (cell, launches) in cells.iter().zip([turn.count, 1 + PROBES]) {
        assert_eq!(cell.to_vec(&queues[0])?, [folded(repeat_n(1, launches))]);
    }
    cost
}

/// As [`each`], if the commands that follow `stall` are still pending.
fn each_pending(start: Instant, count: usize, stall: &Event) -> Cost {
    let cost = each(start, count);
    match stall.status()? {
        ExecutionStatus::COMPLETE => Err(Stop::StallEnded),
        _ => Ok(cost),
    }
}

pub fn readers(rig: &Rig, turn: Turn) -> Cost {
    read(rig, turn, false)
}

pub fn writer(rig: &Rig, turn: Turn) -> Cost {
    read(rig, turn, true)
}

/// Enqueues readers of a buffer that is still being written, out of order. With `write`, it times
/// instead one more writer, for each reader that it has to wait for.
fn read(rig: &Rig, turn: Turn, write: bool) -> Cost {
    let queue = rig.queue(true)?;
    let [shared, seen] = &mut cells(&queue, 2)?[..] else {
        unreachable!()
    };
    let stall = rig.stall(&queue, shared, turn.stall)?;
    let mut start = Instant::now();
    (1..turn.count).try_for_each(|_| rig.peek(&queue, shared, None))?;
    rig.peek(&queue, shared, Some(seen))?;
    if write {
        start = Instant::now();
        rig.fold(&queue, shared, 1)?;
    }
    let cost = each_pending(start, turn.count, &stall);
    queue.finish()?;
    assert_eq!(
        shared.to_vec(&queue)?,
        [if write { folded([1, 1]) } else { 1 }]
    );
    assert_eq!(seen.to_vec(&queue)?, [1]);
    cost
}

/// Enqueues a launch on each chunk of a buffer, out of order, behind a kernel that is still running.
pub fn slices(rig: &Rig, turn: Turn) -> Cost {
    let queue = rig.queue(true)?;
    let cell = &mut cells(&queue, 1)?[0];
    let step = cell.split_step();
    let mut whole = Buffer::zeros(&queue, turn.count * step)?;
    let mut chunks = whole.chunks_mut(step)?;
    queue.finish()?;
    let stall = rig.stall(&queue, cell, turn.stall)?;
    let behind = queue.after([&stall]);
    let start = Instant::now();
    for (chunk, term) in chunks.iter_mut().zip(1..) {
        rig.fold(&behind, chunk, term)?;
    }
    let cost = each_pending(start, turn.count, &stall);
    queue.finish()?;
    drop(chunks);
    let firsts = whole.to_vec(&queue)?.into_iter().step_by(step);
    assert!(firsts.eq(1..=turn.count as u32));
    cost
}

/// Records launches on one buffer. The replay only checks them.
pub fn recording(rig: &Rig, Turn { count, .. }: Turn) -> Cost {
    let queue = rig.queue(false)?;
    let cell = &mut cells(&queue, 1)?[0];
    let start = Instant::now();
    let recorded = CommandBuffer::record(&queue, |queue| {
        (0..count).try_for_each(|_| rig.fold(queue, cell, 1))
    })?;
    let cost = each(start, count);
    recorded.replay(&queue)?;
    assert_eq!(cell.to_vec(&queue)?, [folded(repeat_n(1, count))]);
    Ok(cost)
}
