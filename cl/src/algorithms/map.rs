//! What is done for each row alone.

use super::code::Function;
use super::element::Type;
use super::expression::{Expression, Node};
use super::iter::Rows;
use super::job::Job;
use super::tuning::Family;
use crate::base::error::Res;
use crate::kernel::checked::host::HostArgs;
use crate::memory::Window;
use crate::memory::buffer::Buffer;
use crate::sched::Role;

/// Gives what stores the items in `out`, which may be one of their sources. All that can be refused has been by then.
pub(super) fn prepare<'a>(
    job: &'a Job<'a>,
    rows: &Rows,
    out: &'a Window,
) -> Res<impl FnOnce() -> Res<()> + use<'a>> {
    let len = rows.len()?;
    let stage = job.prepare(
        Family::Map,
        &[],
        &rows.functions([Function::of_row("item", rows.item())]),
        len,
    )?;
    stage.require_output(out, "item", len)?;
    // SAFETY: `out` has an element for each row.
    Ok(move || unsafe {
        stage.launch(
            "map",
            stage.shape.chunks(len),
            HostArgs::default().writes(out),
        )
    })
}

pub(super) fn store(job: &Job<'_>, rows: &Rows, out: &Window) -> Res<()> {
    prepare(job, rows, out)?()
}

/// Room for a result for each row. That of a row which the device leaves out is zero.
pub(super) fn results_for<T>(job: &Job<'_>, rows: &Rows) -> Res<Buffer<T>> {
    let out = job.buffer::<T>(rows.len()?)?;
    if rows.limit().is_some() {
        crate::memory::buffer::fill_bytes(job.queue, out.window(), &[0], Role::Device)?;
    }
    Ok(out)
}

pub(super) fn collect<T>(job: &Job<'_>, rows: &Rows) -> Res<Buffer<T>> {
    let out = results_for(job, rows)?;
    store(job, rows, out.window())?;
    Ok(out)
}

/// The elements of `source`, an array, at the items of `indices`.
pub(super) fn gather(source: &Expression, indices: Rows) -> Rows {
    let item = Expression::of(
        source.ty(),
        "source[index] /* in `gather` */",
        &[("source", source), ("index", indices.item())],
    );
    indices.replace(item)
}

pub(super) fn scatter(job: &Job<'_>, out: &Window, indices: Rows, values: Rows) -> Res<()> {
    let target = Node::Array(out.clone(), values.item().ty(), true).into();
    let arguments = [
        ("target", &target),
        ("index", indices.item()),
        ("value", values.item()),
    ];
    let effect = Expression::of(Type::named("int"), "target[index] = value, 0", &arguments);
    let rows = indices.zip(values);
    let len = rows.len()?;
    let stage = job.prepare(
        Family::Map,
        &[],
        &rows.functions([Function::of_row("effect", &effect)]),
        len,
    )?;
    // SAFETY: it has no arguments of its own.
    unsafe { stage.launch("visit", stage.shape.chunks(len), HostArgs::default()) }
}
