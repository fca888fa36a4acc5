//! Running sums: of all rows, or of each run of equal keys.

use super::code::Function;
use super::element::{IndexType, Scalar, Type};
use super::expression::Expression;
use super::iter::Rows;
use super::job::Job;
use super::reduce::{Operator, counter};
use super::tuning::Family;
use super::{map, walk};
use crate::base::error::Res;
use crate::kernel::checked::host::HostArgs;
use crate::memory::Window;
use crate::memory::buffer::{Buffer, BufferSlice};

/// Whether an item is part of its own sum.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Own {
    Included,
    Excluded,
}

/// What `finish` makes of each row's sums: of all before it, of itself, and of both.
fn run<T>(
    job: &Job<'_>,
    rows: &Rows,
    (lift, operator): (&Expression, &Operator<'_>),
    finish: impl FnOnce([Expression; 3]) -> Expression,
) -> Res<Buffer<T>> {
    let finish = Function::new("finish", &lift.ty(), finish);
    let functions = rows.functions(operator.functions(lift).into_iter().chain([finish]));
    let stage = job.prepare(Family::Scan, &operator.macros(), &functions, rows.len()?)?;
    let out = map::results_for(job, rows)?;
    stage.require_output(out.window(), "finish", stage.len)?;
    // SAFETY: `out` has a result for each row.
    unsafe {
        walk::launch(
            job,
            &stage,
            "scan",
            HostArgs::default().writes(out.window()),
        )?
    };
    Ok(out)
}

pub(super) fn scan<T>(
    job: &Job<'_>,
    rows: &Rows,
    operator: &Operator<'_>,
    own: Own,
) -> Res<Buffer<T>> {
    run(
        job,
        rows,
        (rows.item(), operator),
        |[before, _, through]| match own {
            Own::Included => through,
            Own::Excluded => before,
        },
    )
}

/// Whether a row's `key` starts a run.
pub(super) fn starts_run(key: &Expression) -> Expression {
    let arguments = [
        ("key", key),
        ("before", &key.previous()),
        ("i", &Expression::index()),
    ];
    Expression::of(
        Type::named("bool"),
        "(i == 0) | (key != before)",
        &arguments,
    )
}

/// Sums that start anew with each run of keys, and count the runs.
struct ByKey<'a> {
    rows: Rows,
    key: Expression,
    lift: Expression,
    operator: Operator<'a>,
}

impl<'a> ByKey<'a> {
    fn new(job: &Job<'_>, values: &Rows, keys: Rows, inner: &'a Operator<'a>) -> Res<Self> {
        let (key, value) = (keys.item().clone(), values.item());
        let rows = values.clone().zip(keys);
        let fields = format!(
            "{} value; {} runs;",
            value.ty().name,
            counter(job, &rows)?.name
        );
        let sum = Type {
            preamble: format!("typedef struct {{ {fields} }} cl_keyed;\n"),
            ..Type::named("cl_keyed")
        };
        let pair = move |value: &Expression, runs: &Expression| {
            Expression::of(
                sum.clone(),
                "(cl_keyed){value, runs}",
                &[("value", value), ("runs", runs)],
            )
        };
        let (lift, identity) = (
            pair(value, &starts_run(&key)),
            pair(&inner.identity, &Expression::zero(&Type::bits(4))),
        );
        let join = move |[a, b]: &[Expression; 2]| {
            let joined = (inner.join)(&[a, b].map(|sum| sum.map(inner.identity.ty(), "x.value")));
            let joined = joined.only_if(&b.map(Type::named("bool"), "x.runs == 0"));
            let code = "(cl_keyed){b.runs != 0 ? b.value : joined, a.runs + b.runs}";
            Expression::of(a.ty(), code, &[("a", a), ("b", b), ("joined", &joined)])
        };
        let operator = Operator {
            identity,
            join: Box::new(join),
            commutes: false,
            is_exact: inner.is_exact,
        };
        Ok(Self {
            rows,
            key,
            lift,
            operator,
        })
    }
}

pub(super) fn scan_by_key<T>(
    job: &Job<'_>,
    values: &Rows,
    keys: Rows,
    inner: &Operator<'_>,
    own: Own,
) -> Res<Buffer<T>> {
    let (
        ByKey {
            rows,
            lift,
            operator,
            ..
        },
        ty,
    ) = (ByKey::new(job, values, keys, inner)?, values.item().ty());
    run(
        job,
        &rows,
        (&lift, &operator),
        |[before, row, through]| match own {
            Own::Included => through.map(ty, "x.value"),
            Own::Excluded => {
                let arguments = [
                    ("before", &before),
                    ("row", &row),
                    ("first", &inner.identity),
                ];
                Expression::of(ty, "row.runs != 0 ? first : before.value", &arguments)
            }
        },
    )
}

/// Where the results for runs go.
pub(super) struct Runs<'a> {
    keys: &'a Window,
    sums: &'a Window,
    /// How many there are.
    len: (Scalar, &'a Window),
}

impl<'a> Runs<'a> {
    pub(super) fn new<K, T, I: IndexType>(
        out: (&'a mut BufferSlice<K>, &'a mut BufferSlice<T>),
        len: &'a mut BufferSlice<I>,
    ) -> Self {
        Self {
            keys: out.0.window(),
            sums: out.1.window(),
            len: (Scalar::of::<I>(), len.window()),
        }
    }
}

pub(super) fn reduce_by_key(
    job: &Job<'_>,
    values: &Rows,
    keys: Rows,
    inner: &Operator<'_>,
    out: Runs<'_>,
) -> Res<()> {
    let ByKey {
        rows,
        key,
        lift,
        operator,
    } = ByKey::new(job, values, keys, inner)?;
    let (sum, (count, len)) = (lift.ty(), out.len);
    count.require_holds(rows.len()?)?;
    let functions = rows.functions(operator.functions(&lift).into_iter().chain([
        Function::of_row("key", &key),
        Function::new("finish", &sum, |[sum]| {
            sum.map(values.item().ty(), "x.value")
        }),
        Function::new("runs", &sum, |[sum]| sum.map(Type::bits(8), "x.runs")),
        Function::new("count", &sum, |[sum]| sum.map(count.ty, "x.runs")),
    ]));
    let macros = [&operator.macros()[..], &[("BY_KEY", 1)]].concat();
    let stage = job.prepare(Family::Scan, &macros, &functions, rows.len()?)?;
    let room = out.keys.size() / stage.size_of("key");
    stage.require_output(out.keys, "key", room)?;
    stage.require_output(out.sums, "finish", room)?;
    stage.require_output(len, "count", 1)?;
    let args = HostArgs::default()
        .writes(out.sums)
        .writes(out.keys)
        .size(room)
        .writes(len);
    // SAFETY: both outputs have `room` results, and `len` has one.
    unsafe { walk::launch(job, &stage, "scan", args) }
}

/// The same into new buffers, once it is known how long they are.
pub(super) fn collect_by_key<K: bytemuck::Pod, T: bytemuck::Pod>(
    job: &Job<'_>,
    values: &Rows,
    keys: Rows,
    inner: &Operator<'_>,
) -> Res<(Buffer<K>, Buffer<T>)> {
    let (out_keys, sums) = (
        job.buffer::<K>(values.len()?)?,
        job.buffer::<T>(values.len()?)?,
    );
    let len = job.wait_for(|len| {
        let (out_keys, sums, len) = (out_keys.window(), sums.window(), (Scalar::of::<u64>(), len));
        reduce_by_key(
            job,
            values,
            keys,
            inner,
            Runs {
                keys: out_keys,
                sums,
                len,
            },
        )
    })?;
    Ok((job.truncate(out_keys, len)?, job.truncate(sums, len)?))
}

/// A `count` of 1 for each row, whose sums by key are the lengths of the runs.
pub(super) fn ones(rows: &Rows, count: &Scalar) -> Rows {
    let mut ones = rows
        .clone()
        .replace(Expression::of(count.ty.clone(), "1", &[]));
    ones.refuse(rows.len().and_then(|len| count.require_holds(len)));
    ones
}
