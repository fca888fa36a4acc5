//! Sorting numbers by their digits.

use super::code::Function;
use super::element::{IndexType, Kind, Scalar, Type};
use super::expression::{Expression, Node};
use super::iter::Rows;
use super::job::{Job, Stage};
use super::search::{self, Side};
use super::tuning::{Family, Path};
use super::{map, reduce};
use crate::base::error::{Res, fault};
use crate::kernel::checked::host::HostArgs;
use crate::memory::Window;
use crate::memory::buffer::Buffer;

/// Larger values are not moved in each pass, but gathered once.
const LARGEST_MOVED: usize = 8;

/// Which way to sort. Equal keys keep their order either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// The least comes first.
    #[default]
    Ascending,
    /// The greatest comes first.
    Descending,
}

/// Numbers to sort in place.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a> {
    memory: &'a Window,
    number: &'a Scalar,
    order: Order,
    /// How many of the low bits differ.
    bits: usize,
}

impl<'a> Keys<'a> {
    pub(super) fn new(memory: &'a Window, number: &'a Scalar, order: Order) -> Self {
        let bits = 8 * number.size;
        Self {
            memory,
            number,
            order,
            bits,
        }
    }

    fn rows(&self) -> Rows {
        Rows::of_memory(self.memory, Type::bits(self.number.size))
    }

    /// The bits that make them ascend as unsigned integers.
    fn flip(&self) -> u64 {
        let sign = if self.number.kind == Kind::Unsigned {
            0
        } else {
            self.number.sign()
        };
        if self.order == Order::Ascending {
            sign
        } else {
            !sign
        }
    }
}

/// The items in new memory.
fn copy_of(job: &Job<'_>, rows: &Rows) -> Res<Buffer<u8>> {
    let copy = job.scratch(rows.len()?, rows.item().ty().size.unwrap_or(0))?;
    map::store(job, rows, copy.window())?;
    Ok(copy)
}

fn indices(len: usize, ty: &Type) -> Rows {
    Rows::new(Expression::index().map(ty.clone(), "x"), len)
}

/// Sorts `keys`, and moves the `values` with them. Neither changes unless all memory could be had.
pub(super) fn sort(job: &Job<'_>, keys: Keys<'_>, values: Option<(&Window, &Type)>) -> Res<()> {
    let (rows, tuning) = (keys.rows(), job.tuning());
    let len = rows.len()?;
    if let Some((values, ty)) = values {
        let count = Rows::of_memory(values, ty.clone()).len()?;
        if count != len {
            return Err(fault!(
                InvalidInput,
                "{len} keys cannot be paired with {count} values"
            ));
        }
        if ty.size > Some(LARGEST_MOVED) {
            return sort_and_gather(job, keys, values, ty);
        }
    }
    let counter = reduce::counter(job, &rows)?;
    let [_, identity, join] = reduce::Operator::add(&counter).functions(rows.item());
    let mut functions = vec![Function::of_row("key", rows.item()), identity, join];
    functions.extend(values.map(|(_, ty)| Function::new("value", ty, |[value]| value)));
    // An even number of passes ends where it began.
    let passes = |bits: usize| bits.div_ceil(tuning.digit_bits()).next_multiple_of(2);
    let macros = [
        ("BITS", tuning.digit_bits()),
        ("PASSES", passes(8 * keys.number.size)),
        ("FLOATS", (keys.number.kind == Kind::Float).into()),
    ];
    let family = if values.is_some() {
        Family::SortPairs
    } else {
        Family::Sort
    };
    let stage = job.prepare(family, &macros, &functions, len)?;
    stage.require_in_place(keys.memory, "key")?;
    let values = values.map(|(values, _)| values);
    values.map_or(Ok(()), |values| stage.require_in_place(values, "value"))?;
    if len < 2 {
        return Ok(());
    }
    if tuning.path != Path::Cpu && len <= stage.shape.tile() {
        let args =
            (values.into_iter()).fold(HostArgs::default().writes(keys.memory), HostArgs::writes);
        // SAFETY: both have an element for each row, and the rows fit in a tile.
        return unsafe {
            stage.launch(
                "sort_tile",
                1,
                args.value(keys.flip()).value(keys.bits as u32),
            )
        };
    }

    let spare_keys = job.scratch(len, keys.number.size)?;
    let spare_values = values
        .map(|values| job.scratch(values.size(), 1))
        .transpose()?;
    functions[0] = Function::of_row(
        "key",
        Keys {
            memory: spare_keys.window(),
            ..keys
        }
        .rows()
        .item(),
    );
    let back = job.prepare(family, &macros, &functions, len)?;
    let values = values.zip(spare_values.as_ref().map(|spare| spare.window()));
    let there = Pass {
        from: &stage,
        to: spare_keys.window(),
        values,
    };
    let back = Pass {
        from: &back,
        to: keys.memory,
        values: values.map(|(own, spare)| (spare, own)),
    };
    let passes = [there, back].into_iter().cycle().take(passes(keys.bits));
    run_passes(job, &stage, passes, keys.flip(), macros[1].1)
}

/// Moves keys and values from one place to the other.
#[derive(Clone, Copy)]
struct Pass<'a> {
    from: &'a Stage<'a>,
    to: &'a Window,
    values: Option<(&'a Window, &'a Window)>,
}

/// `counted` is the kernels' `PASSES`, which is no fewer than there are.
fn run_passes<'a>(
    job: &Job<'_>,
    stage: &Stage<'_>,
    passes: impl Iterator<Item = Pass<'a>>,
    flip: u64,
    counted: usize,
) -> Res<()> {
    let (bits, looks_back) = (job.tuning().digit_bits(), job.tuning().looks_back);
    let (tiles, chunks) = (stage.shape.tiles(stage.len), stage.shape.chunks(stage.len));
    let (groups, rows) = if looks_back {
        (tiles, counted + 1 + tiles)
    } else {
        (chunks, chunks)
    };
    let table = job.scratch(rows << bits, stage.size_of("identity"))?;
    if looks_back {
        stage.clear(table.window())?;
    }
    for (Pass { from, to, values }, shift) in passes.zip((0u32..).step_by(bits)) {
        let common = HostArgs::default()
            .writes(table.window())
            .value(flip)
            .value(shift);
        let mut args = HostArgs::default().writes(to);
        if let Some((values, moved)) = values {
            args = args.reads(values).writes(moved);
        }
        // SAFETY: the table is as `radix.cl` asks, and nothing else has it. All other memory has an element for each row.
        // A group waits only for those that have started, and only where the quirks say that they go on.
        unsafe {
            if shift == 0 || !looks_back {
                from.launch("count_digits", chunks, common.clone())?;
            }
            from.launch("move_keys", groups, args.then(&common))?;
        }
    }
    Ok(())
}

/// The items sorted, and where each was, as an `index`.
fn sort_copy<I>(
    job: &Job<'_>,
    rows: &Rows,
    number: &Scalar,
    order: Order,
    index: &Type,
) -> Res<(Buffer<u8>, Buffer<I>)> {
    let (keys, places) = (
        copy_of(job, rows)?,
        job.buffer::<I>(rows.len()? * index.size.unwrap_or(0) / size_of::<I>())?,
    );
    map::store(job, &indices(rows.len()?, index), places.window())?;
    sort(
        job,
        Keys::new(keys.window(), number, order),
        Some((places.window(), index)),
    )?;
    Ok((keys, places))
}

pub(super) fn argsort<I: IndexType>(
    job: &Job<'_>,
    rows: &Rows,
    number: &Scalar,
    order: Order,
) -> Res<Buffer<I>> {
    Scalar::of::<I>().require_holds(rows.len()?.saturating_sub(1))?;
    if rows.limit().is_some() {
        return Err(fault!(
            InvalidInput,
            "a sort needs its length on the host, so it cannot follow `take`"
        ));
    }
    Ok(sort_copy(job, rows, number, order, &Type::of::<I>())?.1)
}

fn sort_and_gather(job: &Job<'_>, keys: Keys<'_>, values: &Window, ty: &Type) -> Res<()> {
    let rows = keys.rows();
    let index = reduce::counter(job, &rows)?;
    let (sorted, places) = sort_copy::<u8>(job, &rows, keys.number, keys.order, &index)?;
    let source = Node::Array(values.clone(), ty.clone(), false).into();
    let moved = copy_of(
        job,
        &map::gather(&source, Rows::of_memory(places.window(), index)),
    )?;
    let sorted = Keys {
        memory: sorted.window(),
        ..keys
    }
    .rows();
    let stores = [
        map::prepare(job, &sorted, keys.memory)?,
        map::prepare(job, &Rows::of_memory(moved.window(), ty.clone()), values)?,
    ];
    stores.into_iter().try_for_each(|store| store())
}

/// Sorts `values` by the items of `keys`.
pub(super) fn sort_by_key(
    job: &Job<'_>,
    values: (&Window, &Type),
    keys: &Rows,
    number: &Scalar,
) -> Res<()> {
    let keys = copy_of(job, keys)?;
    sort(
        job,
        Keys::new(keys.window(), number, Order::Ascending),
        Some(values),
    )
}

/// Sorts all keys with the numbers of their segments, and then stably by those. `starts` is an array with its length.
pub(super) fn sort_segments(
    job: &Job<'_>,
    keys: Keys<'_>,
    index: &Scalar,
    starts: (&Expression, usize),
) -> Res<()> {
    let rows = keys.rows();
    let len = rows.len()?;
    index.require_holds(len)?;
    let segment = search::position(index, starts, indices(len, &index.ty).item(), Side::After);
    let number = if u32::try_from(starts.1).is_ok() {
        Scalar::of::<u32>()
    } else {
        Scalar::of::<u64>()
    };
    let (copy, segments) = (
        copy_of(job, &rows)?,
        copy_of(job, &Rows::new(segment.map(number.ty.clone(), "x"), len))?,
    );
    let copied = Keys {
        memory: copy.window(),
        ..keys
    };
    sort(job, copied, Some((segments.window(), &number.ty)))?;
    let by_segment = Keys {
        bits: starts.1.max(1).ilog2() as usize + 1,
        ..Keys::new(segments.window(), &number, Order::Ascending)
    };
    sort(job, by_segment, Some((copy.window(), &rows.item().ty())))?;
    map::store(job, &copied.rows(), keys.memory)
}
