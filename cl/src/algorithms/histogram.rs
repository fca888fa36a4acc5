//! Counting the items in each bin.

use std::ops::{Bound, RangeBounds};

use super::code::Function;
use super::element::{IndexType, Kind, Number, Scalar, Type, bits_of};
use super::expression::Expression;
use super::iter::{Rows, array};
use super::job::Job;
use super::tuning::Family;
use crate::base::error::{Res, fault};
use crate::kernel::checked::host::HostArgs;
use crate::memory::buffer::{Buffer, BufferSlice};

/// A group counts for itself if there are at most so many bins. The last is 16 KiB.
const LOCAL_BINS: [usize; 2] = [512, 4096];
const MOST_BINS: usize = 1 << 31;

/// Counts the rows by `bin`, a `uint`. One that is no bin is not counted.
fn count<C: IndexType>(
    job: &Job<'_>,
    rows: &Rows,
    bins: usize,
    bin: impl FnOnce() -> Res<Expression>,
) -> Res<Buffer<C>> {
    Scalar::of::<C>().require_holds(rows.len()?)?;
    if !(1..=MOST_BINS).contains(&bins) {
        return Err(fault!(
            InvalidInput,
            "a histogram has from 1 to 2^31 bins, not {bins}"
        ));
    }
    let bin = &bin()?;
    let local = LOCAL_BINS
        .into_iter()
        .find(|room| bins <= *room)
        .unwrap_or(0);
    let macros = [("LOCAL_BINS", local), ("COUNTER", size_of::<C>())];
    let stage = job.prepare(
        Family::Histogram,
        &macros,
        &rows.functions([Function::of_row("bin", bin)]),
        rows.len()?,
    )?;
    let counters = job.buffer::<C>(bins)?;
    stage.clear(counters.window())?;
    let args = HostArgs::default()
        .writes(counters.window())
        .value(bins as u32);
    // SAFETY: there are so many counters of that size, in global memory and in local.
    unsafe { stage.launch("histogram", stage.shape.chunks(stage.len), args)? };
    Ok(counters)
}

pub(super) fn even<T: Number, C: IndexType>(
    job: &Job<'_>,
    rows: &Rows,
    bins: usize,
    range: impl RangeBounds<T>,
) -> Res<Buffer<C>> {
    let range = [range.start_bound(), range.end_bound()].map(|end| end.cloned().map(bits_of));
    count(job, rows, bins, || {
        even_bin(rows.item(), &Scalar::of::<T>(), bins, range)
    })
}

/// The bin of `item`, among `bins` of one width. The ends of the range are the bits of numbers.
fn even_bin(
    item: &Expression,
    number: &Scalar,
    bins: usize,
    range: [Bound<u64>; 2],
) -> Res<Expression> {
    let bin = match number.kind {
        Kind::Float => float_bin(item, number, bins, range),
        Kind::Signed | Kind::Unsigned => integer_bin(item, number, bins, range),
    };
    bin.ok_or_else(|| fault!(InvalidInput, "the range of a histogram must not be empty, and one of floats is `low..high` or `low..=high` with finite ends"))
}

/// Exactly `(item - low) * bins / width`, by a multiplication.
fn integer_bin(
    item: &Expression,
    number: &Scalar,
    bins: usize,
    range: [Bound<u64>; 2],
) -> Option<Expression> {
    let (least, most) = number.bounds();
    let end = |bound: Bound<u64>, open: i128, inwards: i128| {
        let value = |bits: u64| {
            i128::from(bits)
                + if i128::from(bits) > most {
                    2 * least
                } else {
                    0
                }
        };
        match bound {
            Bound::Included(bits) => value(bits),
            Bound::Excluded(bits) => value(bits) + inwards,
            Bound::Unbounded => open,
        }
    };
    let low = end(range[0], least, 1);
    let last = u64::try_from(end(range[1], most, -1) - low).ok()?;
    let (width, bins) = (u128::from(last) + 1, bins as u128);
    if width == bins && number.size <= 4 {
        let low = Expression::value(low as u32);
        return Some(Expression::of(
            Type::bits(4),
            "(uint)x - low",
            &[("x", item), ("low", &low)],
        ));
    }
    // `bins / width`, rounded up, as a whole part and two words of fraction. The error stays under `1 / width`.
    let (whole, upper) = (bins / width, (bins % width) << 64);
    let lower = ((upper % width) << 64).div_ceil(width);
    let (bits, upper, code) = match number.size {
        8 => (
            "ulong",
            upper / width,
            "mul_hi(d, upper) + (d * upper + mul_hi(d, lower) < d * upper)",
        ),
        _ => ("uint", upper.div_ceil(width), "mul_hi((ulong)d, upper)"),
    };
    let [low, last, whole, upper, lower] =
        [low as u64, last, whole as u64, upper as u64, lower as u64].map(Expression::value);
    Some(Expression::of(
        Type::bits(4),
        format!(
            "{{ {bits} d = ({bits})x - ({bits})low; return d <= ({bits})last ? (uint)(d * whole + {code}) : ~0u; }}"
        ),
        &[
            ("x", item),
            ("low", &low),
            ("last", &last),
            ("whole", &whole),
            ("upper", &upper),
            ("lower", &lower),
        ],
    ))
}

fn float_value(bits: u64, size: usize) -> f64 {
    match size {
        8 => f64::from_bits(bits),
        4 => f32::from_bits(bits as u32).into(),
        _ if bits & 0x7c00 == 0x7c00 => f64::NAN,
        // The exponent of a half is 112 below that of a float with the same bits.
        _ => {
            f64::from(f32::from_bits(
                ((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) as u32,
            )) * 2f64.powi(112)
        }
    }
}

/// Bin `k` starts where `(x - low) * bins` reaches `k * width`, so an edge that the type can hold is met exactly.
/// All is scaled by a power of two, which keeps the products in range.
fn float_bin(
    item: &Expression,
    number: &Scalar,
    bins: usize,
    range: [Bound<u64>; 2],
) -> Option<Expression> {
    let (Bound::Included(low), Bound::Included(high) | Bound::Excluded(high)) =
        (range[0], range[1])
    else {
        return None;
    };
    let [low, high] = [low, high].map(|bits| float_value(bits, number.size));
    let is_filled = low < high || (low == high && matches!(range[1], Bound::Included(_)));
    if !(is_filled && low.is_finite() && high.is_finite()) {
        return None;
    }
    let (most, exponent) = (
        if number.size == 8 { 1022.0 } else { 126.0 },
        (high - low).log2(),
    );
    let unit = 2f64.powi(if low == high {
        0
    } else {
        -exponent.clamp(-most, most) as i32
    });
    let width = if low == high {
        1.0
    } else {
        high * unit - low * unit
    };
    let [low, high, unit, width, bins_as_float, scale] =
        [low, high, unit, width, bins as f64, bins as f64 / width].map(|value| match number.size {
            8 => Expression::value(value),
            _ => Expression::value(value as f32),
        });
    let float = low.ty().name;
    let comparison = if matches!(range[1], Bound::Included(_)) {
        "<="
    } else {
        "<"
    };
    let code = format!(
        "{{ {float} d = x * unit - low * unit;
        uint k = min((uint)(d * scale), last);
        k = k - (d * bins < k * width) + (d * bins >= (k + 1) * width);
        return (x >= low) & (x {comparison} high) ? min(k, last) : ~0u; }}"
    );
    let last = Expression::value((bins as u32).wrapping_sub(1));
    let arguments = [
        ("x", item),
        ("low", &low),
        ("high", &high),
        ("unit", &unit),
        ("width", &width),
        ("bins", &bins_as_float),
        ("scale", &scale),
        ("last", &last),
    ];
    Some(Expression::of(Type::bits(4), code, &arguments))
}

/// Floats compare as with `<` here, so both zeros are in one bin.
pub(super) fn between<T: Number, C: IndexType>(
    job: &Job<'_>,
    rows: &Rows,
    edges: &BufferSlice<T>,
) -> Res<Buffer<C>> {
    const CODE: &str = "{ uint low = 0, len = bins + 1;
        while (len != 0) {
            uint rest = len / 2;
            if (edges[low + rest] <= x) low += len - rest;
            len = rest;
        }
        return low - 1; }";
    let bins = edges.len().saturating_sub(1);
    let arguments = [
        ("x", rows.item()),
        ("edges", &array(edges)),
        ("bins", &Expression::value(bins as u32)),
    ];
    count(job, rows, bins, || {
        Ok(Expression::of(Type::bits(4), CODE, &arguments))
    })
}
