//! Operators, and reducing all rows to one value.

use super::code::Function;
use super::element::{Number, Scalar, Type};
use super::expression::Expression;
use super::iter::Rows;
use super::job::Job;
use super::tuning::Family;
use crate::base::error::Res;
use crate::kernel::checked::host::HostArgs;
use crate::memory::Window;
use crate::types::c_type::CType;
use crate::types::names::Numeric;

type Join<'a> = dyn Fn(&[Expression; 2]) -> Expression + 'a;

/// An associative operator with its identity.
pub(super) struct Operator<'a> {
    pub identity: Expression,
    pub join: Box<Join<'a>>,
    /// Whether its operands may be swapped.
    pub commutes: bool,
    /// Whether no grouping of them changes a bit of the result.
    pub is_exact: bool,
}

impl<'a> Operator<'a> {
    /// Our own `code` over `a` and `b`, which has no rounding and commutes.
    fn exact(identity: Expression, code: &'static str) -> Self {
        Self {
            identity,
            join: Box::new(move |[a, b]| Expression::of(a.ty(), code, &[("a", a), ("b", b)])),
            commutes: true,
            is_exact: true,
        }
    }

    pub(super) fn add(ty: &Type) -> Self {
        let is_integer = |number: Numeric| !["half", "float", "double"].contains(&number.scalar);
        Self {
            is_exact: Numeric::parse(&ty.name).is_some_and(is_integer),
            ..Self::exact(Expression::zero(ty), "a + b")
        }
    }

    pub(super) fn users(rows: &'a Rows, identity: impl CType, code: &'a str) -> Self {
        Self {
            identity: Expression::value(identity),
            join: Box::new(move |operands| rows.call_on(operands[0].ty(), code, operands)),
            commutes: false,
            is_exact: false,
        }
    }

    /// What `sums.cl` and `totals.cl` need, to add up `lift`.
    pub(super) fn functions(&self, lift: &Expression) -> [Function; 3] {
        let sum = self.identity.ty();
        [
            Function::of_row("lift", lift),
            Function::new("identity", &sum, |[]| self.identity.clone()),
            Function::new("join", &sum, |operands| (self.join)(&operands)),
        ]
    }

    pub(super) fn macros(&self) -> [(&'static str, usize); 2] {
        [
            ("COMMUTES", self.commutes.into()),
            ("IS_EXACT", self.is_exact.into()),
        ]
    }
}

/// Stores what `finish` makes of the sum of `lift`.
fn reduce(
    job: &Job<'_>,
    rows: &Rows,
    (lift, operator): (&Expression, &Operator<'_>),
    finish: impl FnOnce(Expression) -> Expression,
    out: &Window,
) -> Res<()> {
    let finish = Function::new("finish", &lift.ty(), |[sum]| finish(sum));
    let functions = rows.functions(operator.functions(lift).into_iter().chain([finish]));
    let stage = job.prepare(Family::Reduce, &operator.macros(), &functions, rows.len()?)?;
    stage.require_output(out, "finish", 1)?;
    let (chunks, args) = (stage.shape.chunks(stage.len), HostArgs::default);
    if chunks == 1 {
        // SAFETY: `out` has one result.
        return unsafe { stage.launch("reduce_rows", 1, args().writes(out)) };
    }
    let totals = job.scratch(chunks, stage.size_of("identity"))?;
    // SAFETY: so it has, and `totals` has a sum for each chunk.
    unsafe {
        stage.launch("total_chunks", chunks, args().writes(totals.window()))?;
        stage.launch(
            "reduce_totals",
            1,
            args()
                .reads(totals.window())
                .value(chunks as u32)
                .writes(out),
        )
    }
}

pub(super) fn fold(job: &Job<'_>, rows: &Rows, operator: &Operator<'_>, out: &Window) -> Res<()> {
    reduce(job, rows, (rows.item(), operator), |sum| sum, out)
}

pub(super) fn sum(job: &Job<'_>, rows: &Rows, out: &Window) -> Res<()> {
    fold(job, rows, &Operator::add(&rows.item().ty()), out)
}

/// The narrowest type that can count the rows.
pub(super) fn counter(job: &Job<'_>, rows: &Rows) -> Res<Type> {
    Ok(Type::bits(if job.tuning().is_wide(rows.len()?) {
        8
    } else {
        4
    }))
}

/// Stores how many rows the user's `predicate` is true of.
pub(super) fn count(
    job: &Job<'_>,
    rows: &Rows,
    predicate: &str,
    count: &Scalar,
    out: &Window,
) -> Res<()> {
    count.require_holds(rows.len()?)?;
    let lift = rows
        .call(Type::named("bool"), predicate)
        .map(counter(job, rows)?, "x");
    reduce(
        job,
        rows,
        (&lift, &Operator::add(&lift.ty())),
        |sum| sum.map(count.ty.clone(), "x"),
        out,
    )
}

/// Stores a `uint`: 1 if it is true of any row or of `all`, and else 0.
pub(super) fn test(
    job: &Job<'_>,
    rows: &Rows,
    predicate: &str,
    all: bool,
    out: &Window,
) -> Res<()> {
    let (word, code) = (Type::bits(4), if all { "!x" } else { "x" });
    let lift = rows
        .call(Type::named("bool"), predicate)
        .map(word.clone(), code);
    let operator = Operator::exact(Expression::zero(&word), "a | b");
    reduce(
        job,
        rows,
        (&lift, &operator),
        |sum| sum.map(word, code),
        out,
    )
}

/// Which end of the order is sought.
#[derive(Clone, Copy)]
pub(super) enum Extreme {
    Least,
    Greatest,
}

impl Extreme {
    /// Turns the order so that this end is the greatest, or back.
    fn turn(self, key: Expression) -> Expression {
        match self {
            Self::Least => key.map(key.ty(), "~x"),
            Self::Greatest => key,
        }
    }
}

pub(super) fn extreme(
    job: &Job<'_>,
    rows: &Rows,
    number: &Scalar,
    end: Extreme,
    out: &Window,
) -> Res<()> {
    let lift = end.turn(rows.item().ordered(number));
    let operator = Operator::exact(Expression::zero(&lift.ty()), "max(a, b)");
    reduce(
        job,
        rows,
        (&lift, &operator),
        |key| end.turn(key).unordered(number),
        out,
    )
}

/// Stores the first position of that end. With no rows, it has all bits set.
pub(super) fn position(
    job: &Job<'_>,
    rows: &Rows,
    number: &Scalar,
    end: Extreme,
    (index, out): (&Scalar, &Window),
) -> Res<()> {
    index.require_holds(rows.len()?)?;
    let key = end.turn(rows.item().ordered(number));
    let pair = [("key", &key), ("i", &Expression::index())];
    // The index is flipped, so that the first is the greatest.
    let (ty, lift, join, finish) = match number.size <= 4 && !job.tuning().is_wide(rows.len()?) {
        true => (
            "ulong",
            "upsample((uint)key, ~(uint)i)",
            "max(a, b)",
            "(int)~x",
        ),
        false => (
            "ulong2",
            "(ulong2)((ulong)key, ~i)",
            "b.x > a.x || (b.x == a.x && b.y > a.y) ? b : a",
            "~x.y",
        ),
    };
    let lift = Expression::of(Type::named(ty), lift, &pair);
    let operator = Operator::exact(Expression::zero(&lift.ty()), join);
    reduce(
        job,
        rows,
        (&lift, &operator),
        |sum| sum.map(index.ty.clone(), finish),
        out,
    )
}

pub(super) fn wait_for_extreme<T: Number>(
    job: &Job<'_>,
    rows: &Rows,
    end: Extreme,
) -> Res<Option<T>> {
    let value = job.wait_for(|out| extreme(job, rows, &Scalar::of::<T>(), end, out))?;
    let has_items = match rows.limit() {
        Some(_) => job.wait_for::<u32>(|out| test(job, rows, "1", false, out))? != 0,
        None => rows.len()? != 0,
    };
    Ok(has_items.then_some(value))
}

pub(super) fn wait_for_position(
    job: &Job<'_>,
    rows: &Rows,
    number: &Scalar,
    end: Extreme,
) -> Res<Option<usize>> {
    let found =
        job.wait_for(|out| position(job, rows, number, end, (&Scalar::of::<usize>(), out)))?;
    Ok((found != usize::MAX).then_some(found))
}
