//! Keeping some of the items.

use bytemuck::Pod;

use super::code::Function;
use super::element::{Scalar, Type};
use super::expression::Expression;
use super::iter::Rows;
use super::job::Job;
use super::reduce::{Operator, counter};
use super::tuning::Family;
use super::walk;
use crate::base::error::Res;
use crate::kernel::checked::host::HostArgs;
use crate::memory::Window;
use crate::memory::buffer::Buffer;

/// Gives what does [`store`]. All that can be refused has been by then.
pub(super) fn prepare<'a>(
    job: &'a Job<'a>,
    rows: &Rows,
    keep: &Expression,
    out: &'a Window,
    (count, len): (Scalar, &'a Window),
) -> Res<impl FnOnce() -> Res<()> + use<'a>> {
    count.require_holds(rows.len()?)?;
    let lift = keep.map(counter(job, rows)?, "x");
    let operator = Operator::add(&lift.ty());
    let functions = rows.functions(operator.functions(&lift).into_iter().chain([
        Function::of_row("item", rows.item()),
        Function::new("count", &lift.ty(), |[sum]| sum.map(count.ty, "x")),
    ]));
    let stage = job.prepare(Family::Select, &operator.macros(), &functions, rows.len()?)?;
    let room = out.size() / stage.size_of("item");
    stage.require_output(out, "item", room)?;
    stage.require_output(len, "count", 1)?;
    // SAFETY: `out` has `room` items, and `len` has one count.
    Ok(move || unsafe {
        walk::launch(
            job,
            &stage,
            "keep",
            HostArgs::default().writes(out).size(room).writes(len),
        )
    })
}

/// Stores the items for which `keep`, a `bool`, is true, as far as `out` has room, and their number in `len`.
pub(super) fn store(
    job: &Job<'_>,
    rows: &Rows,
    keep: &Expression,
    out: &Window,
    len: (Scalar, &Window),
) -> Res<()> {
    prepare(job, rows, keep, out, len)?()
}

/// The same into a new buffer, once it is known how long that is.
pub(super) fn collect<T: Pod>(job: &Job<'_>, rows: &Rows, keep: &Expression) -> Res<Buffer<T>> {
    let out = job.buffer::<T>(rows.len()?)?;
    let len =
        job.wait_for(|len| store(job, rows, keep, out.window(), (Scalar::of::<u64>(), len)))?;
    job.truncate(out, len)
}

/// Whether the user's `predicate` is true of a row.
pub(super) fn passes(rows: &Rows, predicate: &str) -> Expression {
    rows.call(Type::named("bool"), predicate)
}

/// Whether the user's code finds an item unlike the one before it.
pub(super) fn differs(rows: &Rows, same: &str) -> Expression {
    let same = rows.call_on(
        Type::named("bool"),
        same,
        &[rows.item().previous(), rows.item().clone()],
    );
    let has_previous = Expression::index().map(Type::named("bool"), "x != 0");
    same.only_if(&has_previous).map(Type::named("bool"), "!x")
}

/// Whether `predicate` is true of a row, and whether it is not. One program serves both.
pub(super) fn sides(rows: &Rows, predicate: &str) -> [Expression; 2] {
    let passes = passes(rows, predicate);
    [1u32, 0].map(|wanted| {
        let arguments = [("passes", &passes), ("wanted", &Expression::value(wanted))];
        Expression::of(Type::named("bool"), "passes == wanted", &arguments)
    })
}
