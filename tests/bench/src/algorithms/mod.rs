//! `cl::algorithms` beside CUB on an NVIDIA card, and beside rayon on anything else. Every result is checked.
//!
//! `CL_BENCH_ROWS=sum,sort:u64` picks rows, and `CL_BENCH_SIZES=12,28` the powers of two. `CL_BENCH_TUNINGS` is a
//! list of values for `CL_TUNING` with `;` between them, to try one after another.

mod cub;
mod host;

use std::time::Duration;

use cl::algorithms::*;
use cl::bytemuck::{Pod, cast_slice};
use cl::{Buffer, CType, Context, Device, Queue};
use rayon::prelude::*;

use self::cub::Cub;
use crate::race::{race, timed};

/// The length of each segment in the row `segments`.
const SEGMENT: usize = 64;

/// What `cl` works on.
struct Gear<T> {
    x: Buffer<T>,
    out: Buffer<T>,
    len: Buffer<u32>,
    starts: Buffer<u32>,
}

struct Row<T> {
    name: &'static str,
    /// An element, from random bits.
    make: fn(u64) -> T,
    /// Whether it changes `x`, which is then restored before each call.
    sorts: bool,
    host: fn(&mut [T], &mut [T]) -> usize,
    device: fn(&Queue, &mut Gear<T>) -> cl::Result<()>,
}

fn setting(name: &str, separator: char) -> Option<Vec<String>> {
    Some(
        std::env::var(name)
            .ok()?
            .split(separator)
            .map(str::to_owned)
            .collect(),
    )
}

fn bits(index: usize) -> u64 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb)
}

fn is_same<T: Pod>(a: &[T], b: &[T]) -> bool {
    cast_slice::<T, u8>(a) == cast_slice::<T, u8>(b)
}

struct Bench<'a> {
    device: &'a Device,
    cub: Option<Cub>,
}

impl Bench<'_> {
    fn row<T: CType + Send + Sync>(&self, row: Row<T>) -> cl::Result<()> {
        let title = format!("{}:{}", row.name, std::any::type_name::<T>());
        let is_named = |name: &String| *name == title || format!("{name}:u32") == title;
        if setting("CL_BENCH_ROWS", ',').is_some_and(|rows| !rows.iter().any(is_named)) {
            return Ok(());
        }
        let usual = if self.cub.is_some() {
            "12,16,20,24,28"
        } else {
            "12,16,20,24"
        };
        let sizes = std::env::var("CL_BENCH_SIZES").unwrap_or(usual.into());
        (sizes.split(',')).try_for_each(|power| {
            self.size(
                &row,
                &format!("{title} 2^{power}"),
                1 << power.parse::<u32>().unwrap(),
            )
        })
    }

    fn size<T: CType + Send + Sync>(
        &self,
        row: &Row<T>,
        title: &str,
        len: usize,
    ) -> cl::Result<()> {
        let data: Vec<T> = (0..len)
            .into_par_iter()
            .map(|index| (row.make)(bits(index)))
            .collect();
        let starts = Vec::from_iter((0..=len as u32).step_by(SEGMENT));
        let (mut x, mut out) = (data.clone(), vec![T::zeroed(); len]);
        let written = (row.host)(&mut x, &mut out);
        let cub = self
            .cub
            .as_ref()
            .map(|cub| cub.prepare(row.name, &data, &starts));
        let run_cub = cub.as_ref().map(|cub| cub.runner());
        let calls = ((1 << 22) / len).clamp(2, 50);

        for tuning in setting("CL_BENCH_TUNINGS", ';')
            .map_or(vec![None], |all| all.into_iter().map(Some).collect())
        {
            if let Some(tuning) = &tuning {
                // SAFETY: the other threads are idle.
                unsafe { std::env::set_var("CL_TUNING", tuning) };
            }
            let queue = Queue::new(&Context::new(self.device)?)?;
            let original = Buffer::from_slice(&queue, &data)?;
            let mut gear = Gear {
                x: original.iter().collect(&queue)?,
                out: Buffer::zeros(&queue, len)?,
                len: Buffer::zeros(&queue, 1)?,
                starts: Buffer::from_slice(&queue, &starts)?,
            };
            let mut call = |who: usize| -> cl::Result<Duration> {
                Ok(match (who, &run_cub) {
                    (0, Some(run)) => timed(run).0,
                    (0, None) => {
                        x.iter_mut()
                            .zip(&data)
                            .take(if row.sorts { len } else { 0 })
                            .for_each(|(x, own)| *x = *own);
                        timed(|| (row.host)(&mut x, &mut out)).0
                    }
                    _ => {
                        if row.sorts {
                            gear.x.copy_from(&queue, &original)?;
                            indices::<u32>(len)
                                .map("x")
                                .collect_into(&queue, &mut gear.out)?;
                            queue.finish()?;
                        }
                        let (time, result) =
                            timed(|| (row.device)(&queue, &mut gear).and_then(|()| queue.finish()));
                        result.map(|()| time)?
                    }
                })
            };
            if let Err(error) = call(1) {
                println!("{title} {}: {error}", tuning.unwrap_or_default());
                continue;
            }
            let names = [if cub.is_some() { "CUB" } else { "rayon" }, "cl"];
            // The first call of a turn pays for the change of context, and is not counted.
            let turn = |who| {
                (0..=calls).map(|_| call(who).unwrap()).collect::<Vec<_>>()[1..]
                    .iter()
                    .sum()
            };
            race(
                &format!("{title} {}", tuning.unwrap_or_default()),
                &names,
                9,
                calls,
                turn,
            );
            assert!(
                is_same(&gear.x.to_vec(&queue)?, &x),
                "{title}: the keys differ"
            );
            assert!(
                is_same(&gear.out.slice(..written)?.to_vec(&queue)?, &out[..written]),
                "{title}: the output differs"
            );
        }
        let expected = if row.sorts { &x[..] } else { &out[..written] };
        assert!(
            cub.as_ref()
                .is_none_or(|cub| is_same(&cub.read(expected.len()), expected)),
            "{title}: CUB differs"
        );
        Ok(())
    }

    /// The rows that every type has. `small` makes numbers whose sums have no rounding.
    fn common<T: Peer>(&self, small: fn(u64) -> T, any: fn(u64) -> T) -> cl::Result<()> {
        let row = |name, make, host, device| {
            self.row(Row {
                name,
                make,
                sorts: name == "sort",
                host,
                device,
            })
        };
        row(
            "sum",
            small,
            |x, out| host::sum(x, out, T::add),
            |queue, gear| gear.x.sum_into(queue, &mut *gear.out.slice_mut(..1)?),
        )?;
        row(
            "scan",
            small,
            |x, out| host::scan(x, out, T::add),
            |queue, gear| gear.x.prefix_sum(queue).map(|sums| gear.out = sums),
        )?;
        row(
            "sort",
            any,
            |x, _| {
                x.par_sort_unstable_by(T::compare);
                0
            },
            |queue, gear| gear.x.sort(queue),
        )
    }
}

trait Peer: Number + Default + Send + Sync {
    fn add(a: Self, b: Self) -> Self;
    fn compare(a: &Self, b: &Self) -> std::cmp::Ordering;
}

macro_rules! peers {
    ($($type:ty: $add:path, $compare:ident;)*) => {$(
        impl Peer for $type {
            fn add(a: Self, b: Self) -> Self {
                $add(a, b)
            }
            fn compare(a: &Self, b: &Self) -> std::cmp::Ordering {
                a.$compare(b)
            }
        }
    )*};
}
peers!(u32: u32::wrapping_add, cmp; u64: u64::wrapping_add, cmp; f32: std::ops::Add::add, total_cmp;);

pub fn run(device: &Device) -> cl::Result<()> {
    let cub = device
        .has_extension("cl_nv_compiler_options")
        .then(Cub::load)
        .flatten();
    let bench = Bench { device, cub };
    let word = |bits: u64| (bits >> 32) as u32;
    bench.common(word, word)?;
    let row = |name, sorts, host, device| {
        bench.row(Row {
            name,
            make: word,
            sorts,
            host,
            device,
        })
    };
    row(
        "filter",
        false,
        |x, out| host::keep_odd(x, out),
        |queue, gear| {
            gear.x
                .filter_into(queue, "x & 1", &mut gear.out, &mut gear.len)
        },
    )?;
    row("pairs", true, host::sort_pairs, |queue, gear| {
        gear.x
            .sort_with_values(queue, &mut gear.out, Order::Ascending)
    })?;
    bench.row(Row {
        name: "histogram",
        make: |bits| (bits >> 33) as u32,
        sorts: false,
        host: |x, out| host::histogram(x, out, |x| (x >> 23).min(256) as usize),
        device: |queue, gear| {
            gear.x
                .histogram(queue, 256, 0..1 << 31)
                .map(|counts| gear.out = counts)
        },
    })?;
    row(
        "bytes",
        false,
        |x, out| host::histogram(cast_slice::<u32, u8>(x), out, usize::from),
        |queue, gear| {
            gear.x
                .view_as::<u8>()?
                .histogram(queue, 256, ..)
                .map(|counts| gear.out = counts)
        },
    )?;
    row(
        "merge",
        true,
        |x, _| {
            x.par_sort();
            0
        },
        |queue, gear| gear.x.sort_by(queue, "a < b"),
    )?;
    row(
        "segments",
        true,
        |x, _| {
            x.par_chunks_mut(SEGMENT).for_each(<[u32]>::sort_unstable);
            0
        },
        |queue, gear| gear.x.sort_segments(queue, &gear.starts, Order::Ascending),
    )?;
    bench.common(|bits| bits, |bits| bits)?;
    bench.common(
        |bits| ((bits >> 32) % 3) as f32 - 1.0,
        |bits| (bits >> 32) as i32 as f32,
    )
}
